"""One offline HTML page in the house style, from sections that hold only plain text and numbers."""

import html
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from numbers import Real
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

import jinja2
import numpy as np
from markupsafe import Markup

from railwright.base.files import PathLike
from railwright.base.outputs import writing
from railwright.base.sheets import as_text
from railwright.report.figures import decimals_for, described, magnitude, shown

_DASH = "\N{EN DASH}"
_CODE = re.compile(r"(?<![^\s(])`([^`]+)`(?=[\s).,;:?!]|'s\b|$)")  # backticks within a word belong to a name
_GROUPED = re.compile(r"-?\d{1,3}(,\d{3})*(\.\d+)?%?")
_SHORT_TABLE_ROWS = 50
_FIRST_ROWS = 25  # of a longer table, until the reader asks for more
_SHORT_PHRASE, _SHORT_NAME = 23, 32  # characters that stay on one line in a cell or a link
_VIEWERS_SHARE = ("viewer.js", "views.js", "map_model.js", "search.js")
_SCRIPTS = {"map": ("map_stage.js", "map_panel.js", "map.js"), "floor": ("floor.js",)}
_TEMPLATES = ("hovertemplate", "texttemplate")


@dataclass(frozen=True)
class Link:
    """A link to a place on the same page: a part's anchor, or a view of a viewer."""

    text: str
    anchor: str


def view_link(text: str, viewer: str, name: str) -> Link:
    """A link that opens `name` in the map or the floor plan, as their search boxes do."""
    return Link(text, f"{viewer}={quote(name, safe=':')}")


@dataclass(frozen=True)
class Number:
    """A cell that shows `text`, and sorts and downloads as `value`."""

    value: float
    text: str


def number_cell(value: float | None, pattern: str = ",.0f") -> Number | None:
    """A cell that shows a value in a format, or is unknown."""
    return None if value is None else Number(value, format(value, pattern))


Text: TypeAlias = str | Link | tuple[str | Link, ...]
Cell: TypeAlias = Text | Number | int | float | None


@dataclass(frozen=True)
class Table:
    """A table that sorts, filters, prints and downloads. None and NaN are unknown, and show as a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    total: Sequence[Cell] = ()  # a last row, which is not sorted or downloaded
    anchors: Sequence[str] = ()  # each row's id, for links to it


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    label: str
    value: str
    note: str = ""
    tone: str = ""  # error, warning, info or good


@dataclass(frozen=True)
class Viewer:
    """An interactive drawing: the name of its template, and the data for its scripts."""

    name: str
    data: Mapping[str, Any]


@dataclass(frozen=True)
class Section:
    """A section of a page, or a part of one. `figure` is a plotly figure as plain JSON: `data` and `layout`.

    A figure's text is shown as it is, and a newline breaks a line. The exceptions are `hovertemplate` and
    `texttemplate`, which are plotly's markup: put names in `text` or `customdata`, never in them.
    """

    heading: str
    paragraphs: Sequence[Text] = ()
    figure: dict[str, Any] | None = None
    table: Table | None = None
    tiles: Sequence[Tile] = ()
    fields: Sequence[tuple[str, Text]] = ()  # an empty label continues the last; empty text is left out
    items: Sequence[Text] = ()
    viewer: Viewer | None = None
    parts: Sequence["Section"] = ()
    folded: bool = False  # a part that opens on a click
    tone: str = ""  # as a tile's; it sets a part off as a card
    badges: Sequence[str] = ()
    anchor: str = ""  # its id, for links to it; by default, the words of its heading
    lead: Text = ""  # the answer: an opening sentence, set large

    def walk(self) -> Iterator["Section"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def labelled(label: str, lines: Iterable[Text]) -> list[tuple[str, Text]]:
    """A section's fields for several lines under one label."""
    return [("" if index else label, line) for index, line in enumerate(lines)]


def horizontal_bars(**trace: Any) -> dict[str, Any]:
    """A plotly trace of horizontal bars."""
    return {"type": "bar", "orientation": "h", **trace}


def write_page(path: PathLike, title: str, sections: Sequence[Section]) -> None:
    """Write the page whole or not at all. It fetches nothing: plotly is in it if a section has a figure."""
    every = [part for section in sections for part in section.walk()]
    drawn = [name for part in every if part.viewer for name in _SCRIPTS[part.viewer.name]]
    scripts = ["page.js"]
    if any(part.table for part in every):
        scripts.append("tables.js")
    if drawn:
        scripts += [*_VIEWERS_SHARE, *drawn]
    if any(part.figure for part in every):
        scripts.append("charts.js")
    taken = {"content", *_SCRIPTS, *(part.anchor for part in every)}
    taken.update(anchor for part in every if part.table for anchor in part.table.anchors)
    sections = _anchored(sections, taken)
    template = _environment().get_template("page.html")
    text = template.render(title=title, sections=sections, scripts=scripts, version=version("railwright"))
    with writing(path) as file:
        file.write(text.encode(errors="replace"))


def _anchored(sections: Sequence[Section], taken: set[str]) -> list[Section]:
    """The sections and their parts, each with an id. Sections choose before their parts do."""

    def anchor_for(heading: str) -> str:
        anchor = words = "-".join(re.findall(r"[a-z0-9]+", heading.lower())[:8]) or "section"
        repeats = 1
        while anchor in taken:
            repeats += 1
            anchor = f"{words}-{repeats}"
        taken.add(anchor)
        return anchor

    named = [replace(section, anchor=section.anchor or anchor_for(section.heading)) for section in sections]
    return [replace(section, parts=_anchored(section.parts, taken)) for section in named]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("railwright.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        columns=_columns, cells=_cells, described=described, embedded=_embedded, inert=_inert, prose=_prose
    )
    environment.globals.update(asset=_asset, plotly=_plotly, first_rows=_first_rows)
    return environment


def _asset(name: str) -> Markup:
    return Markup((files("railwright.report") / "assets" / name).read_text(encoding="utf-8"))


def _plotly() -> Markup:
    source = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return Markup(source.replace("</script", r"<\/script"))


def _prose(text: Text) -> Markup:
    """Text between backticks is a command, and is set as one."""
    if isinstance(text, tuple):
        return Markup().join(map(_prose, text))
    if isinstance(text, Link):
        style = Markup(' class="short"') if len(text.text) <= _SHORT_PHRASE else ""
        return Markup('<a href="#{}"{}>{}</a>').format(text.anchor, style, text.text)
    pieces = enumerate(_CODE.split(text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if i % 2 else piece for i, piece in pieces)


def _first_rows(table: Table) -> int:
    return len(table.rows) if len(table.rows) <= _SHORT_TABLE_ROWS else _FIRST_ROWS


class _Column(NamedTuple):
    name: str
    in_csv: str
    has_figures: bool
    decimals: int


def _columns(table: Table) -> list[_Column]:
    """A column holds figures if it has a number, or if most of its text reads as figures."""
    columns = []
    for index, name in enumerate(table.header):
        known = [row[index] for row in table.rows if not _is_unknown(row[index])]
        figures = [cell for cell in known if _order(cell) is not None]
        has_figures = 2 * len(figures) > len(known) or any(
            isinstance(cell, Number | Real) for cell in figures
        )
        decimals = decimals_for([cell for cell in known if isinstance(cell, float)])
        columns.append(_Column(name, str(as_text(name)), has_figures, decimals))
    return columns


def _is_unknown(cell: Cell) -> bool:
    if isinstance(cell, Number):
        return not math.isfinite(cell.value)
    if isinstance(cell, str | Link | tuple):
        return _words(cell) in ("", "-", _DASH)
    return cell is None or not math.isfinite(cell)


def _words(text: Text) -> str:
    if isinstance(text, tuple):
        return "".join(map(_words, text))
    return text.text if isinstance(text, Link) else text


def _order(cell: Cell) -> float | None:
    """The number that a cell sorts by, if it has one."""
    if isinstance(cell, Number):
        return cell.value
    if isinstance(cell, str | Link | tuple):
        return magnitude(_words(cell))
    return None if isinstance(cell, bool | np.bool_) else cell


def _cell_text(cell: Cell, decimals: int) -> Text:
    if isinstance(cell, Number):
        return cell.text
    if isinstance(cell, str | Link | tuple):
        return cell
    if cell is None or not math.isfinite(cell):
        return _DASH
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    return shown(cell, decimals)


def _in_csv(cell: Cell, words: str, column: _Column) -> str:
    """Numbers are plain and whole. Text is guarded against formulas, as in every sheet."""
    if _is_unknown(cell):
        return ""
    if not isinstance(cell, str | Link | tuple) and (value := _order(cell)) is not None:
        return str(value) if isinstance(value, int) else np.format_float_positional(value, trim="-")
    if column.has_figures and _GROUPED.fullmatch(words.removeprefix("+")):
        return words.removeprefix("+").replace(",", "")
    return str(as_text(words))


def _cells(row: Sequence[Cell], columns: Sequence[_Column]) -> Markup:
    """A row's cells, with attributes for what tables.js sorts by and downloads."""
    cells = []
    for cell, column in zip(row, columns, strict=True):
        text = _cell_text(cell, column.decimals)
        words = _words(text)
        wraps = len(words) > (_SHORT_PHRASE if " " in words else _SHORT_NAME)
        style = "long" if wraps else "figure" if column.has_figures else "short"
        attributes = f'class="{style}"'
        if column.has_figures and not _is_unknown(cell) and (order := _order(cell)) is not None:
            attributes += f' data-order="{float(order)!r}"'
        if (in_csv := _in_csv(cell, words, column)) != words:
            attributes += f' data-csv="{html.escape(in_csv)}"'
        cells.append(f"<td {attributes}>{_literal(text)}</td>")
    return Markup("".join(cells))


def _literal(text: Text) -> str:
    """A cell's markup. Cells hold names, so their backticks stay."""
    if isinstance(text, tuple):
        return "".join(map(_literal, text))
    return _prose(text) if isinstance(text, Link) else html.escape(text)


def _inert(value: Any) -> Any:
    """A figure whose text plotly will not take for its own markup."""
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("\n", "<br>")
    if isinstance(value, Mapping):
        return {key: item if key in _TEMPLATES else _inert(item) for key, item in value.items()}
    return [_inert(item) for item in value] if isinstance(value, list | tuple | np.ndarray) else value


def _plain(value: Any) -> Any:
    """NaN is no JSON, and means unknown."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "iub" else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _embedded(value: Any) -> Markup:
    """JSON that cannot end the script element which holds it."""
    return Markup(json.dumps(_plain(value), separators=(",", ":")).replace("<", r"\u003c"))

"""One offline HTML page in the house style, from sections that hold only plain text and numbers."""

import html
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any, TypeAlias
from urllib.parse import quote

import jinja2
import numpy as np
from markupsafe import Markup

from railwright.base.files import PathLike
from railwright.base.outputs import writing

_DASH = "\N{EN DASH}"
_FIGURE = re.compile(r"[-+~$\N{ALMOST EQUAL TO} ]*[\d,]*\.?\d+ ?(?:%|[a-zA-Z/]{1,4})?|included|no price")
_CODE = re.compile(r"`([^`]+)`")
_SCRIPTS = {"map": ("map_model.js", "map_stage.js", "map_panel.js", "map.js"), "floor": ("floor.js",)}
_TEMPLATES = ("hovertemplate", "texttemplate")


@dataclass(frozen=True)
class Link:
    """A link to a place on the same page: a part's anchor, or a view of a viewer."""

    text: str
    anchor: str


def view_link(text: str, viewer: str, name: str) -> Link:
    """A link that opens `name` in the map or the floor plan, as their search boxes do."""
    return Link(text, f"{viewer}={quote(name, safe=':')}")


Text: TypeAlias = str | Link | tuple[str | Link, ...]
Cell: TypeAlias = Text | int | float | None


@dataclass(frozen=True)
class Table:
    """A table. None and NaN show as a dash, and columns of figures are aligned right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    total: Sequence[Cell] = ()  # a last row, which is not sorted or filtered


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
    anchor: str = ""  # a part's id, for links to it
    lead: Text = ""  # the answer: an opening sentence, set large

    def walk(self) -> Iterator["Section"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def horizontal_bars(**trace: Any) -> dict[str, Any]:
    """A plotly trace of horizontal bars."""
    return {"type": "bar", "orientation": "h", **trace}


def write_page(path: PathLike, title: str, sections: Sequence[Section]) -> None:
    """Write the page whole or not at all. It fetches nothing: plotly is in it if a section has a figure."""
    every = [part for section in sections for part in section.walk()]
    drawn = [name for part in every if part.viewer for name in _SCRIPTS[part.viewer.name]]
    scripts = ["page.js", "viewer.js", *drawn] if drawn else ["page.js"]
    if any(part.figure for part in every):
        scripts.append("charts.js")
    template = _environment().get_template("page.html")
    text = template.render(title=title, sections=sections, scripts=scripts, version=version("railwright"))
    with writing(path) as file:
        file.write(text.encode(errors="replace"))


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
        cell=_cell, embedded=_embedded, inert=_inert, figures=_columns_of_figures, prose=_prose
    )
    environment.globals.update(asset=_asset, plotly=_plotly)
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
        return Markup('<a href="#{}">{}</a>').format(text.anchor, text.text)
    pieces = enumerate(_CODE.split(text))
    return Markup().join(Markup("<code>{}</code>").format(piece) if i % 2 else piece for i, piece in pieces)


def _cell(value: Cell) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Link | tuple):
        return _prose(value)
    if value is None or not math.isfinite(value):
        return _DASH
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _columns_of_figures(table: Table) -> list[bool]:
    def shown(column: int) -> Iterator[str]:
        return (text for row in table.rows if (text := _cell(row[column])) not in ("", _DASH))

    return [all(map(_FIGURE.fullmatch, shown(column))) for column in range(len(table.header))]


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

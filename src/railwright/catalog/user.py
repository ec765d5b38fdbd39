"""The catalogue with an overlay of a user's own parts and prices."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from railwright.base.document import Document, Key, plain_name
from railwright.base.errors import RailwrightError, quoted, unknown
from railwright.base.files import ZIP_MAGIC, PathLike, Text, decode_document, read_bytes
from railwright.base.sheet_reader.delimited import text_tab
from railwright.base.sheet_reader.workbook import workbook_tabs
from railwright.catalog.entries import Entry
from railwright.catalog.price_sheet import has_price_header, read_price_sheet
from railwright.catalog.prices import Currency, Price, Prices, amount_in, currency_of
from railwright.catalog.products import part_ordered_by
from railwright.catalog.sections import Catalog, Section
from railwright.fabric.model import Fabric, writable

_PRICE_KEYS = ("prices", "currency", "price_date", "price_note")
_YAML_KEY = re.compile(r"""^[ \t{]*["']?[\w -]+["']? *:""", re.MULTILINE)
_POINTS_TO = {  # the figures that name another entry, and its section
    "gpu": "gpus",
    "architecture": "architectures",
    "tuner": "tuners",
    "cpu": "cpus",
    "nic": "nics",
    "frontend_nic": "nics",
    "switch": "switches",
    "scale_up": "scale_up",
    "pcie": "buses",
    "c2c": "buses",
    "nvlink": "buses",
}
_NCCL_CONSTANTS = ("transports", "protocols", "architectures", "tuners", "tuning", "data-paths")
_CONSTANTS = (*_NCCL_CONSTANTS, "congestion-controls", "cpus", "exchanges", "kernels", "frameworks", "models")


def load_catalog(path: PathLike | None) -> Catalog:
    """The built-in catalogue, with a user's file applied if one is given."""
    catalog = Catalog()
    if path is not None:
        document = Document.parse(read_catalog(path))
        apply_overlay(catalog, document, document.data)
    return catalog


def read_catalog(path: PathLike) -> Text:
    """A catalogue file as YAML. A price list in CSV or a workbook is converted."""
    content, name = read_bytes(path), str(path)
    if content.startswith(ZIP_MAGIC):
        tabs = workbook_tabs(name, content)
    else:
        text = decode_document(content, name)
        tabs = [text_tab(text)]
        is_named_a_sheet = name.lower().endswith((".csv", ".tsv"))
        if not is_named_a_sheet and not has_price_header(tabs[0]) and _YAML_KEY.search(text.content):
            return text
    prices = read_price_sheet(name, tabs)
    amounts = {part: f"{amount:.6f}" for part, amount in prices.by_part.items()}  # 1.125 has two meanings
    data = {"currency": prices.currency, "prices": amounts, "price_note": prices.note}
    return Text(name, json.dumps(data, ensure_ascii=False))


def apply_overlay(catalog: Catalog, document: Document, data: object, *keys: Key) -> None:
    """Add and change the entries and prices in `data`, which stands at `keys` in the document."""
    given = document.read(dict[str, Any], data, *keys)
    sections = {section.name: section for section in catalog.sections}
    added: list[tuple[Entry, tuple[Key, ...]]] = []
    for heading, entries in given.items():
        if heading in _PRICE_KEYS:
            continue
        if plain_name(heading) not in sections:
            with document.at(*keys, heading):
                raise unknown("section", heading, [*sections, *_PRICE_KEYS])
        section = sections[plain_name(heading)]
        for name, figures in document.read(dict[Any, dict[str, Any]], entries or {}, *keys, heading).items():
            place = (*keys, heading, name)
            section.put(entry := _entry(section, plain_name(name), figures, document, place))
            added.append((entry, place))
            if section.name in (*_CONSTANTS, "products"):
                catalog.own_constants.append(entry)
    for entry, place in added:
        for figure, target in _POINTS_TO.items():
            if name := getattr(entry, figure, None):
                with document.at(*place, figure):
                    getattr(catalog, target)[name]

    prices = _prices(catalog, document, given, keys)
    with document.at(*keys, "prices"):
        catalog.prices = catalog.prices.under(prices)


def _prices(catalog: Catalog, document: Document, given: Mapping[str, Any], keys: tuple[Key, ...]) -> Prices:
    written = document.read(dict[str, Price], given.get("prices") or {}, *keys, "prices")
    stated = given.get("currency") or currency_of(written.values())
    currency: str = document.read(Currency, stated, *keys, "currency")
    by_part: dict[str, float] = {}
    for part, price in written.items():
        with document.at(*keys, "prices", part):
            if (name := part_ordered_by(catalog, part) or plain_name(part)) in by_part:
                raise RailwrightError(f"{quoted(name)} is priced twice.")
            by_part[name] = amount_in(price, currency)
    return Prices(by_part, currency, str(given.get("price_date") or ""), str(given.get("price_note") or ""))


def _entry(
    section: Section[Any], name: str, figures: dict[str, Any], document: Document, place: tuple[Key, ...]
) -> Entry:
    """A new entry starts from its `base`, and one with a known name from that entry."""
    with document.at(*place, "base"):
        base = section[str(figures.pop("base"))] if "base" in figures else section.get(name)
    file = document.name.rpartition("/")[2]
    source = f"{figures.pop('source')} ({file})" if "source" in figures else file
    title = base.title if base and base.name == name else name
    values = (vars(base) if base else {}) | {"title": title} | figures | {"name": name}
    values["sources"] = base.sources if base else {}
    entry: Entry = restated(document.read(section.kind, values, *place), source, figures)
    return entry


def restated(entry: Any, source: str, figures: Mapping[str, Any]) -> Any:
    """An entry that cites `source` for these figures."""
    kept = {key: tuple(f for f in cited if f not in figures) for key, cited in entry.sources.items()}
    return replace(entry, sources={**kept, source: (*kept.get(source, ()), *figures)})


def own_figures(part: Mapping[str, Any]) -> dict[str, Any]:
    """The figures of one of `Fabric.parts` that come from a user's catalogue."""
    own = [figure for figure, source in part.get("sources", {}).items() if source["grade"] == "user"]
    return {figure: writable(part["figures"])[figure] for figure in own}


def laid_over(part: Mapping[str, Any], saved: Mapping[str, Any]) -> dict[str, Any]:
    """A user's entry of `Fabric.parts`, with their earlier figures from `saved` where it gives none."""
    given = own_figures(part)
    kept = {figure: value for figure, value in own_figures(saved).items() if figure not in given}
    sources = {figure: writable(saved["sources"][figure]) for figure in kept}
    return {**part, "figures": part["figures"] | kept, "sources": part["sources"] | sources}


def own_constants(fabric: Fabric) -> list[str]:
    """The names of the constants, of collectives and of training, that a user has set for a fabric."""
    sections = set(_CONSTANTS) - {"models"}
    parts = (part for key, part in fabric.parts.items() if key.partition("/")[0] in sections)
    return list(dict.fromkeys(figure for part in parts for figure in own_figures(part)))


def catalog_of(fabric: Fabric) -> Catalog:
    """The running version's catalogue, with the user's figures that a fabric was built from."""
    catalog = Catalog()
    sections = {section.name: section for section in catalog.sections}
    for key, part in fabric.parts.items():
        section = sections.get(key.partition("/")[0])
        if section and ((own := own_figures(part)) or not section.get(part["name"])):
            base = section.get(part["name"])
            values = vars(base) | own if base else writable(part["figures"])
            values |= {"name": part["name"], "title": part["title"]}
            section.put(Document(fabric.name, {}).read(section.kind, values))
    return catalog

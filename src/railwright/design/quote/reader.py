"""The lines of a quote, as vendors lay them out in CSV or a workbook."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from unicodedata import normalize

from railwright.base.errors import RailwrightError, at, listed, quoted
from railwright.base.files import PathLike
from railwright.base.limits import MOST_QUOTE_LINES
from railwright.base.notes import warning
from railwright.base.numerals import ONE_GROUP, read_quantity
from railwright.base.sheet_reader import read_tabs
from railwright.base.sheet_reader.rows import Row, Tab, number_or_text, refuse_formula_errors
from railwright.base.sheet_reader.tables import Header, Wanted, no_table, table_rows
from railwright.catalog import price_sheet
from railwright.catalog.price_sheet import common_currency, key_without_currency, row_price, stated_currency
from railwright.catalog.prices import WrittenPrice

_LONGEST_TEXT = 500  # of a cell that is searched
_NUMBER_TITLE = re.compile(
    r"(?:mfr|mfg|manufacturers?|vendor|supplier|nvidia|mellanox|legacy|oem|our|hersteller)*"
    r"(?:(?:part|product|item|model|article|artikel|order|stock|material|catalog(?:ue)?)"
    r"(?:number|nummer|num|no|nr|code|id)?|[mo]?pn|sku|code|ref|reference)"
)
_DESCRIPTION_TITLE = re.compile(
    r"(?:part|product|item|long|short|artikel)?(?:description|desc|name|details|beschreibung|bezeichnung)"
    r"|dsignation|designation|component"
)
_TITLES = {  # those of an earlier group win
    "quantity": (
        ("totalqty", "totalquantity", "extqty", "extendedqty", "extendedquantity"),
        (*price_sheet.QUANTITY_TITLES[:2], "orderqty", "qtyordered", "quotedqty", "qtyquoted", "qtypcs"),
        ("qtyea", "qnty", "menge", "anzahl", "qt", "quantit", "pcs", *price_sheet.QUANTITY_TITLES[2:]),
    ),
    "price": (*price_sheet.TITLES["price"][:-1], ("einzelpreis", "prixunitaire", "rate", "unitlist")),
    "total": (
        ("extendednetprice", "extnetprice", "nettotal", "totalnet", "netamount", "extnet"),
        ("linetotal", "extendedprice", "extprice", "totalprice", "total", "amount", "extended", "ext"),
        ("gesamtpreis", "gesamt", "totalcost", "extcost", "subtotal"),
    ),
    "currency": price_sheet.TITLES["currency"],
    "discount": (("discount", "disc", "rabatt"),),
    "unit": (("uom", "unit", "unitofmeasure", "einheit"),),
}
_PIECE = r"(?:ea|each|pcs?|pce|pieces?|units?|x|st|stk|stück|nos?|off)\.?"
_QUANTITY = re.compile(rf"(?:x ?)?(?P<number>[0-9][0-9.,'\u2019_ ]*?) ?(?:{_PIECE})?", re.IGNORECASE)
_PER_PIECE = re.compile(rf"^in | ?(?:/|per) ?{_PIECE}$", re.IGNORECASE)
_PACK = re.compile(r"pack|pk|box|carton|case|pair|tray|bag|bundle", re.IGNORECASE)
_SUM = re.compile(r"sub[- ]?total|\btotal\b|summe\b|carried forward", re.IGNORECASE)
_OPTION = re.compile(
    r"\W*(?:optional|options?\W*$|alternat)|.*\((?:option(?:al)?|alternat\w*)\)", re.IGNORECASE
)
_UNIT_PRICE_STEP = 0.01  # a printed unit price may be rounded by this much


@dataclass(frozen=True)
class QuoteLine:
    """A row of a quote that is neither a header nor a sum."""

    place: str
    text: str
    numbers: tuple[str, ...]  # the cells that may be part numbers
    description: str
    quantity: int | None = None  # None if it is missing or is not a number of pieces
    unit_price: float | None = None  # after any discount
    has_figures: bool = False  # anything as its quantity, or a price: else it may be a title or a remark
    is_option: bool = False
    is_in_table: bool = True


@dataclass(frozen=True)
class Quote:
    """A vendor's quote."""

    lines: tuple[QuoteLine, ...]
    currency: str  # empty if it names none
    notes: tuple[str, ...]


def _columns_titled(pattern: re.Pattern[str], titles: Sequence[str]) -> list[int]:
    return [column for column, title in enumerate(titles) if pattern.fullmatch(key_without_currency(title))]


def _columns_of(titles: Sequence[str]) -> dict[str, int]:
    naming = _columns_titled(_NUMBER_TITLE, titles) or _columns_titled(_DESCRIPTION_TITLE, titles)
    if not naming:
        return {}
    keys, columns = [key_without_currency(title) for title in titles], {"part": naming[0]}
    for role, groups in _TITLES.items():
        for group in groups:
            if found := [column for column, key in enumerate(keys) if key in group]:
                if role == "quantity" and len(found) > 1:
                    one, other = (quoted(titles[column]) for column in found[:2])
                    raise RailwrightError(f"both {one} and {other} could be the quantity. Rename one.")
                columns[role] = found[0]
                break
    return columns


_COLUMNS = Wanted(
    _columns_of, ("part", "quantity"), "A quote needs the columns Part number, or Description, and Qty."
)


def read_quote(path: PathLike) -> Quote:
    """Read every tab of a quote. Rows outside its tables are kept as lines without a quantity."""
    tabs = read_tabs(path)
    lines: list[QuoteLine] = []
    prices: list[tuple[str, WrittenPrice]] = []
    notes: list[str] = []
    without_table = []
    for tab in tabs:
        first_line = next((header.row.line for header, _ in table_rows(tab, _COLUMNS)), math.inf)
        if first_line == math.inf:
            without_table.append(tab.name)
        for line in (*_rows_above(tab, first_line), *_table_lines(tab, prices, notes)):
            lines.append(line)
    if len(without_table) == len(tabs):
        raise no_table(str(path), tabs, _COLUMNS)
    if not any(line.has_figures for line in lines):
        raise RailwrightError(f"{path}: there are no lines with a quantity under the header.")
    if without_table:
        notes.append(f"Tabs without a table of parts and quantities: {listed(without_table)}.")
    return Quote(tuple(lines), common_currency(prices), tuple(notes))


def _place(tab: Tab, row: Row) -> str:
    if row.line > MOST_QUOTE_LINES:
        raise RailwrightError(f"{tab.name}: a quote may have at most {MOST_QUOTE_LINES:,} lines.")
    return f"{tab.name}:{row.line}"


def _text(row: Row) -> str:
    return ", ".join(filter(None, row.cells))[:_LONGEST_TEXT]


def _rows_above(tab: Tab, line: float) -> Iterator[QuoteLine]:
    for row in takewhile(lambda row: row.line < line, tab.rows):
        cells = tuple(cell[:_LONGEST_TEXT] for cell in row.cells)
        yield QuoteLine(_place(tab, row), _text(row), cells, "", is_in_table=False)


def _table_lines(tab: Tab, prices: list[tuple[str, WrittenPrice]], notes: list[str]) -> Iterator[QuoteLine]:
    """The lines under a tab's headers. Their prices are added to `prices`, for the quote's currency."""
    in_options = False
    for header, row in table_rows(tab, _COLUMNS):
        if row is header.row:
            number_columns = _columns_titled(_NUMBER_TITLE, header.titles)
            description_columns = _columns_titled(_DESCRIPTION_TITLE, header.titles)
            roles = [role for role in ("price", "total") if role in header.columns]
            stated = next(filter(None, (stated_currency(tab, header, role) for role in roles)), "")
            continue
        if (currency := _currency_of_units(header, row)) is not None:
            stated = currency or stated
            continue
        place, cells = _place(tab, row), [normalize("NFKC", cell[:_LONGEST_TEXT]) for cell in row.cells]
        cells += [""] * (len(header.titles) - len(cells))
        written_quantity = header.cell(row, "quantity")
        is_sum = row.is_total or (not written_quantity and _SUM.search(_text(row)))
        if is_sum and not (written_quantity and header.cell(row, "price")):
            continue
        is_option = any(_OPTION.match(cell) for cell in cells)
        if not written_quantity and row.is_title:
            in_options = is_option
        with at(place):
            quantity = _quantity(header, row) if written_quantity else None
            written = {role: _price(header, row, stated, role, quantity) for role in roles}
        amounts = {role: price.amount for role, price in written.items() if price}
        prices += [(place, price) for price in written.values() if price]
        yield QuoteLine(
            place,
            _text(row),
            numbers=tuple(cells[column] for column in number_columns if cells[column]),
            description=" ".join(cells[column] for column in description_columns).strip(),
            quantity=quantity,
            unit_price=_unit_price(header, place, quantity, amounts, notes),
            has_figures=bool(written_quantity or amounts),
            is_option=in_options or is_option,
        )


def _currency_of_units(header: Header, row: Row) -> str | None:
    """The currency, or "", in a row of units under the header, such as `pcs, EUR`. None for any other row."""
    if row.line != header.row.last_line + 1:
        return None
    units = {_PER_PIECE.sub("", cell.strip(" -()[]")) for cell in row.cells} - {"", "%"}
    currencies = {unit for unit in units if not re.fullmatch(_PIECE, unit, re.IGNORECASE)}
    if len(currencies) > 1 or not all(map(price_sheet.CURRENCY.fullmatch, currencies)):
        return None
    return next(iter(currencies), "")


def _quantity(header: Header, row: Row) -> int | None:
    """A number of pieces, such as `46 ea` or `1,024`."""
    cell, unit = header.cells(row, "quantity", "unit")
    refuse_formula_errors([cell])
    header.refuse_split_cells(row, "quantity", "part")
    found = _QUANTITY.fullmatch(cell[:_LONGEST_TEXT])
    if not found or _PACK.search(unit):
        return None
    written = number_or_text(cell)
    if isinstance(written, str):
        written = found["number"]
        if ONE_GROUP.fullmatch(written) and not written.endswith("000"):  # 1.024 pieces cannot be a fraction
            written = written.replace(".", "")
    number, _ = read_quantity(written, "a quantity", ("",))
    return int(number) if number == int(number) else None


def _price(header: Header, row: Row, stated: str, role: str, quantity: int | None) -> WrittenPrice | None:
    """None for `included`, `TBD` and the like, and for a credit."""
    cell = header.cell(row, role)
    if not any(map(str.isdigit, cell)) or re.match(r"\D{0,4}[-(\u2212]", cell):
        return None
    try:
        return row_price(header, row, stated, role)
    except RailwrightError:
        if quantity is None:  # a remark or a tax rate, which nothing is counted from
            return None
        raise


def _unit_price(
    header: Header, place: str, quantity: int | None, amounts: dict[str, float], notes: list[str]
) -> float | None:
    """The line's total has the discount in it, so it wins over the unit price."""
    price, total = amounts.get("price"), amounts.get("total")
    if total is None or not quantity:
        return total if price is None else price
    is_off = price is not None and abs(total / quantity - price) > _UNIT_PRICE_STEP
    if is_off and "discount" not in header.columns:
        notes.append(
            warning(f"{place}: {quantity:,} x {price:,.2f} is not the line's total of {total:,.2f}.")
        )
    return total / quantity

"""What a quote is short of, has to spare, gets wrong or replaces, and the money at stake."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from difflib import SequenceMatcher

from railwright.base.errors import listed, quoted
from railwright.base.files import PathLike
from railwright.base.notes import warning
from railwright.base.result import Result
from railwright.base.sheets import Sheet
from railwright.base.units import parse_share
from railwright.catalog.products import Article, split_length
from railwright.catalog.sections import Catalog
from railwright.catalog.user import catalog_of
from railwright.design.bill import Bill, bill_of_materials
from railwright.design.quote.identify import NOT_COUNTED, Identifier, has_part_number, is_service
from railwright.design.quote.matching import Lot, Swap, match
from railwright.design.quote.needs import Need, find_needs
from railwright.design.quote.reader import QuoteLine, read_quote
from railwright.fabric.model import Fabric

KINDS = ("short", "incompatible", "unknown", "spare")


@dataclass(frozen=True)
class Difference:
    """A part that a quote has too few or too many of, or a line that is of no use or was not understood."""

    kind: str  # one of `KINDS`
    part: str  # as the bill names it; for an unknown line, as the quote does
    part_number: str | None
    needed: int  # without spares
    quoted: int | None  # for a shortage, with the substitutes; None if it could not be read
    amount: float | None  # of the pieces that make the difference, in the quote's currency
    is_estimate: bool = False  # the amount is from a built-in price
    accepted: bool = False  # the pieces are within the share of spares that was asked for
    places: tuple[str, ...] = ()  # in the quote
    reason: str = ""


@dataclass(frozen=True)
class Substitution:
    """Pieces of the bill that the quote replaces with others that work."""

    part: str
    quantity: int
    instead: str
    amount: float | None  # of what is quoted instead
    places: tuple[str, ...]


@dataclass(frozen=True)
class UncheckedLine:
    """A line that no bill counts, such as support, a server or an option."""

    place: str
    text: str


@dataclass(frozen=True)
class QuoteCheck(Result):
    """A vendor's quote against a design's bill of materials."""

    name: str
    quote: str
    matches: bool  # every difference is accepted
    lines: int
    currency: str
    total: float  # of the lines that have a price, without the options
    at_stake: dict[str, float]  # by kind of difference
    differences: tuple[Difference, ...]
    substitutions: tuple[Substitution, ...]
    not_checked: tuple[UncheckedLine, ...]
    notes: tuple[str, ...]

    _TABLES = ("differences", "substitutions", "not_checked")


def check_quote(fabric: Fabric, quote: PathLike, *, spares: str | float = "2%") -> QuoteCheck:
    """Compare a quote in CSV or a workbook with a design. It may have `spares` more of each part."""
    bill, catalog, read = bill_of_materials(fabric, spares=spares), catalog_of(fabric), read_quote(quote)
    needs, parts = find_needs(fabric, bill.items, catalog), {item.part for item in bill.items}
    uncounted = parts - {need.part for need in needs.all} | {NOT_COUNTED}
    lots, unknown, not_checked = _sort_lines(read.lines, Identifier(catalog, parts), uncounted)
    swaps = match(needs, lots, catalog)

    currency = read.currency or bill.currency
    short = list(_shortages(needs.all, lots, bill, currency))
    differences = [*short, *unknown, *_surpluses(needs.all, lots, bill, parse_share(spares), catalog)]
    differences.sort(key=lambda row: (KINDS.index(row.kind), row.accepted, -(row.amount or 0)))
    notes = [*read.notes, *_airflow_notes(lots)]
    if not read.currency and any(line.unit_price for line in read.lines):
        notes.append(warning(f"The quote names no currency, and is taken to be in {currency}."))
    if any(row.is_estimate for row in short):
        notes.append("~ is a built-in estimate, for a part that the quote does not price.")
    if any(row.amount is None for row in differences):
        notes.append(warning(f"The money at stake leaves out what has no price in {currency}."))
    if unknown:
        notes.append(
            warning(
                "An unknown line may hold a part that is listed as short. To say what it is, add its number "
                "under `products` in a --catalog file."
            )
        )
    counted = [line for line in read.lines if line.quantity is not None and not line.is_option]
    return QuoteCheck(
        name=bill.name,
        quote=str(quote),
        matches=all(row.accepted for row in differences),
        lines=len(lots) + len(unknown) + len(not_checked),
        currency=currency,
        total=round(sum(_line_amount(line) or 0 for line in counted), 2),
        at_stake={k: sum(row.amount or 0 for row in differences if row.kind == k) for k in KINDS},
        differences=tuple(differences),
        substitutions=tuple(map(_substitution, swaps)),
        not_checked=tuple(not_checked),
        notes=tuple(notes),
    )


def _sort_lines(
    lines: Iterable[QuoteLine], identifier: Identifier, uncounted: Collection[str]
) -> tuple[list[Lot], list[Difference], list[UncheckedLine]]:
    """Each line is a lot of a known product, unknown, or outside the bill. Titles and remarks are dropped."""
    lots, unknown, not_checked = [], [], []
    for line in lines:
        articles = identifier.by_number(line)
        if not (line.has_figures or articles or (line.is_in_table and has_part_number(line))):
            continue
        is_outside = is_service(line, bool(articles)) or line.is_option
        if not articles and not is_outside:
            articles = list(filter(None, [identifier.by_description(line)]))
            is_outside = not articles and identifier.is_node(line)
        if is_outside or (len(articles) == 1 and articles[0].part in uncounted):
            not_checked.append(
                UncheckedLine(line.place, f"{'option: ' if line.is_option else ''}{line.text}")
            )
        elif len(articles) == 1 and line.quantity is not None:
            pieces = line.quantity * articles[0].product.legs
            lots.append(Lot(line, articles[0], pieces, pieces))
        else:
            unknown.append(_unknown(line, articles))
    return lots, unknown, not_checked


def _label(line: QuoteLine) -> str:
    """What a quote calls a line. A column named Item may hold only the line's number."""
    names = (cell for cell in line.numbers if len(cell) > 3)
    return quoted(next(names, line.description or line.text))[1:-1]


def _line_amount(line: QuoteLine) -> float | None:
    if line.unit_price is None:
        return None
    return round(line.unit_price * (1 if line.quantity is None else line.quantity), 2)


def _unknown(line: QuoteLine, articles: Sequence[Article]) -> Difference:
    if len(articles) > 1:
        reason = f"its part numbers disagree: they are {' and '.join(a.part for a in articles)}."
    elif articles:
        reason = f"no number of pieces was found in {quoted(line.text)}."
    else:
        reason = f"the catalogue has nothing like {quoted(line.description or line.text)}."
    amount = None if line.quantity is None else _line_amount(line)
    return Difference(
        "unknown", _label(line), None, 0, line.quantity, amount, places=(line.place,), reason=reason
    )


def _amount(pieces: Mapping[Lot, int]) -> float | None:
    """What some pieces of each lot cost, if all have a price."""
    if any(lot.piece_price is None for lot in pieces):
        return None
    return round(sum((lot.piece_price or 0) * count for lot, count in pieces.items()), 2)


def _places(lots: Iterable[Lot]) -> tuple[str, ...]:
    return tuple(lot.line.place for lot in lots)


def _is_short(need: Need) -> bool:
    """Adapters come with the nodes, unless the quote lists some."""
    return need.missing > 0 and not (need.is_included and need.missing == need.quantity)


def _shortages(needs: Sequence[Need], lots: Sequence[Lot], bill: Bill, currency: str) -> Iterator[Difference]:
    for part in dict.fromkeys(need.part for need in needs if _is_short(need)):
        counted = [n for n in needs if n.part == part and (_is_short(n) or not n.missing)]
        needed, missing = sum(n.quantity for n in counted), sum(n.missing for n in counted)
        item = next(item for item in bill.items if item.part == part)
        same = [lot for lot in lots if lot.article.part == part]
        priced = {lot: lot.pieces for lot in same if lot.piece_price and lot.pieces}
        price, is_estimate = None, False
        if priced:
            price = (_amount(priced) or 0) / sum(priced.values())
        elif currency == bill.currency and item.price_source in ("user", "estimate"):
            price, is_estimate = item.unit_price, item.price_source == "estimate"
        amount = None if price is None else round(missing * price, 2)
        yield Difference(
            "short",
            part,
            item.part_number,
            needed,
            needed - missing,
            amount,
            is_estimate,
            places=_places(same),
        )


def _surpluses(
    needs: Sequence[Need], lots: Sequence[Lot], bill: Bill, spare_share: float, catalog: Catalog
) -> Iterator[Difference]:
    """The pieces that no need took. Those that seem meant for something that is missing are incompatible."""
    by_product: dict[tuple[str, bool], list[Lot]] = defaultdict(list)
    for lot in lots:
        by_product[lot.article.part, lot.article.product.ethernet_only].append(lot)
    allowed: Counter[str] = Counter()
    for item in bill.items:
        allowed[item.part] += item.spares
    for (part, _), same in by_product.items():
        left = {lot: lot.left for lot in same if lot.left}
        if not left:
            continue
        count, pieces = sum(left.values()), sum(lot.pieces for lot in same)
        is_on_bill = part in allowed
        accepted = count <= max(allowed[part], math.ceil(round((pieces - count) * spare_share, 9)))
        first = next(iter(left))
        reason = "" if accepted else _why_not(first.article, needs, is_on_bill, catalog)
        kind = "incompatible" if reason else "spare"
        if not reason and count == pieces:
            reason = "the design has no use for it."
        number, amount = _label(first.line), _amount(left)
        yield Difference(
            kind, part, number, pieces - count, pieces, amount, False, accepted, _places(left), reason
        )


def _sort_of(part: str, catalog: Catalog) -> str:
    """What a part is, as far as one might be quoted by mistake for another."""
    family, length_m = split_length(part)
    if length_m:
        return "cable" if family.startswith(tuple(f"{m.name}-" for m in catalog.media)) else "fibre"
    if catalog.switches.get(family):
        return "switch"
    return "module" if family.startswith(tuple(f"{m.name}-" for m in catalog.media)) else family


def _why_not(article: Article, needs: Sequence[Need], is_on_bill: bool, catalog: Catalog) -> str:
    """Why an article cannot be the missing part that is most like it. It is empty if none is like it."""
    family, sort = article.product.part, _sort_of(article.part, catalog)
    for need in sorted(needs, key=lambda need: need.run_m):
        if need.missing and split_length(need.part)[0] == family:
            return f"it cannot replace {need.part}: {need.objection(article)}."
    missing = dict.fromkeys(n.part for n in needs if _is_short(n) and _sort_of(n.part, catalog) == sort)
    for part in missing:
        if split_length(part)[0].replace("finned", "flat") == family.replace("finned", "flat"):
            return f"it cannot replace {part}: finned and flat tops do not fit each other's cages."
    if is_on_bill or not missing:
        return ""
    nearest = max(missing, key=lambda part: SequenceMatcher(None, part, article.part).ratio())
    causes = {
        "switch": "it is another model",
        "fibre": "its mode or its connectors do not suit the modules",
        "cable": "its speed, its ends or its length do not suit the link",
        "module": "it has another speed or cage, or lacks the fibre and the module that go with it",
    }
    return f"it cannot replace {nearest}: {causes[sort]}."


def _substitution(swap: Swap) -> Substitution:
    family, others = swap.family, dict(swap.replaced)
    alike = [name for name in swap.replaced if split_length(name)[0] == family]
    quantity = sum(others.pop(name) for name in alike)
    pieces: Counter[str] = Counter()
    for lot, count in swap.taken.items():
        pieces[_label(lot.line)] += count
    instead = listed([f"{count:,} x {label}" for label, count in pieces.items()])
    if remarks := dict.fromkeys(filter(None, (lot.article.product.differs for lot in swap.taken))):
        instead += f" (which {' and '.join(remarks)})"
    if others:
        instead += f", also in place of {listed([f'{count:,} x {name}' for name, count in others.items()])}"
    return Substitution(
        alike[0] if len(alike) == 1 else family, quantity, instead, _amount(swap.taken), _places(swap.taken)
    )


def _airflow_notes(lots: Iterable[Lot]) -> Iterator[str]:
    if places := _places(lot for lot in lots if lot.article.is_c2p):
        yield warning(
            f"{listed(places)}: these switches draw air at their connectors (C2P). Check that their ports "
            "will face the cold aisle."
        )


def check_sheets(check: QuoteCheck) -> list[Sheet]:
    """The sheets that `bom --against -o` writes."""
    tables = (
        ("Differences", Difference, check.differences),
        ("Substitutions", Substitution, check.substitutions),
        ("Not checked", UncheckedLine, check.not_checked),
    )
    sheets = [
        Sheet(
            name,
            [field.name for field in fields(kind)],
            [[" ".join(v) if isinstance(v, tuple) else v for v in astuple(row)] for row in rows],
        )
        for name, kind, rows in tables
    ]
    return [
        *sheets,
        Sheet("Notes", ["note"], [[f"Amounts are in {check.currency}."], *([n] for n in check.notes)]),
    ]

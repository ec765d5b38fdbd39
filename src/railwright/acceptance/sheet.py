"""The sheet to sign."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from railwright.acceptance.result import CABLING, Acceptance, Check, LinkVerdict
from railwright.base.errors import counted
from railwright.base.files import PathLike
from railwright.base.sheets import Cell, Sheet, is_xlsx, write_sheets

_SUMMARY_WIDTHS = 22, 84, 10, 10, 10
_NUMBER_WIDTH, _END_WIDTH, _PLACE_WIDTH, _VERDICT_WIDTH, _CHECK_WIDTH, _REMARKS_WIDTH = 6, 15, 10, 9, 10, 26
_SIGNERS = "for the supplier", "for the customer"
_LINE = "_" * 20


def tally(result: Acceptance) -> str:
    """The conclusion, as a sentence."""
    total = result.total
    if result.passed:
        return f"The criteria are met: {counted(total.passed, 'link passes', 'links pass')}."
    return (
        f"The criteria are not {'met' if total.failed else 'shown to be met'}. Of "
        f"{counted(len(result.links), 'link')}: {total.passed:,} pass, {total.failed:,} fail, "
        f"{total.untested:,} untested."
    )


def _remarks(link: LinkVerdict) -> str:
    """Why a link's measured values do not pass. The first page says why others were not measured."""
    names = defaultdict(list)
    for verdict in ("fail", "untested"):
        for name, check in link.checks.items():
            if check.verdict == verdict and check.reason and (check.evidence or name == CABLING):
                names[check.reason].append(name)
    return " ".join(f"{', '.join(own)}: {reason}." for reason, own in names.items())


def untested_reasons(result: Acceptance) -> list[str]:
    """The commonest reasons that links are untested. Criteria with the same reasons share a sentence."""
    criteria = defaultdict(list)
    for name in (one.name for one in result.criteria if one.untested):
        checks = (link.checks[name] for link in result.links if name in link.checks)
        reasons = Counter(one.reason for one in checks if one.verdict == "untested" and one.reason)
        if reasons:
            told = "; ".join(f"{why} ({counted(n, 'link')})" for why, n in reasons.most_common(3))
            criteria[told].append(name)
    return [f"{', '.join(names)}: {told}." for told, names in criteria.items()]


def write_sheet(result: Acceptance, path: PathLike) -> None:
    """A workbook has the page to sign and then the links. A CSV file has one under the other."""
    header = "acceptance", "requirement", "pass", "fail", "untested"
    summary = Sheet("Acceptance", header, _summary(result), _SUMMARY_WIDTHS)
    names = [one.name for one in result.criteria]
    columns = "link", "end A", "place A", "end B", "place B", "verdict", *names, "remarks", "evidence"
    widths = [_NUMBER_WIDTH, *[_END_WIDTH, _PLACE_WIDTH] * 2, _VERDICT_WIDTH, *[_CHECK_WIDTH] * len(names)]
    rows = (_row(number, link, names) for number, link in enumerate(result.links, 1))
    if is_xlsx(path):
        write_sheets(path, [summary, Sheet("Links", columns, rows, [*widths, _REMARKS_WIDTH])])
    else:
        write_sheets(path, [Sheet("Acceptance", header, chain(summary.rows, [[], columns], rows))])


def _summary(result: Acceptance) -> Iterator[Sequence[Cell]]:
    for one in (*result.criteria, result.total):
        yield [one.name, one.requirement, one.passed, one.failed, one.untested]
    yield []
    if result.title:
        yield ["title", result.title]
    yield ["result", tally(result)]
    yield from (["untested", reasons] for reasons in untested_reasons(result))
    yield from (["note", note] for note in result.notes)
    yield []
    yield from ([signer, f"\nName {_LINE}  Date {_LINE[:12]}  Signature {_LINE}\n"] for signer in _SIGNERS)


def _row(number: int, link: LinkVerdict, names: list[str]) -> list[Cell]:
    lines = dict.fromkeys(
        f"{one.file}:{one.line}" for check in link.checks.values() for one in check.evidence
    )
    cells = [_cell(link.checks.get(name)) for name in names]
    ends = link.ends[0], link.places[0], link.ends[1], link.places[1]
    return [number, *ends, link.verdict, *cells, _remarks(link), "; ".join(lines)]


def _cell(check: Check | None) -> str:
    if check is None:
        return "n/a"
    return f"{check.verdict}: {check.measured}" if check.measured else check.verdict

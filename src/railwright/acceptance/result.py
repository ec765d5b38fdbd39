"""What `accept` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from railwright.base.result import Result
from railwright.snapshot.citation import Evidence

Verdict: TypeAlias = Literal["pass", "fail", "untested"]

CABLING = "cabling"  # the criterion that comes with a plan
WORST_FIRST: tuple[Verdict, ...] = ("fail", "untested", "pass")


@dataclass(frozen=True, slots=True)
class Check:
    """One link against one criterion."""

    verdict: Verdict
    measured: str = ""  # with its unit; the worse, if both ends were read
    reason: str = ""  # why it does not pass
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True, slots=True)
class LinkVerdict:
    """One link against all the criteria."""

    ends: tuple[str, str]
    places: tuple[str, str]  # their racks and units, where the plan gives them
    verdict: Verdict
    checks: Mapping[str, Check]  # by criterion, of those that apply to it


@dataclass(frozen=True)
class Total:
    """A criterion, and how many links have each verdict."""

    name: str
    requirement: str
    passed: int
    failed: int
    untested: int


@dataclass(frozen=True)
class Acceptance(Result):
    """Each link's verdicts against the written criteria."""

    title: str
    passed: bool  # every link passes every criterion
    total: Total
    criteria: tuple[Total, ...]
    links: tuple[LinkVerdict, ...]  # the worst first
    notes: tuple[str, ...]

    _TABLES = ("links", "criteria")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        links = [
            {
                "ends": link.ends,
                "places": link.places,
                "verdict": link.verdict,
                "checks": {name: _plain(check) for name, check in link.checks.items()},
            }
            for link in self.links
        ]
        criteria = [dict(vars(one)) for one in self.criteria]
        return {**vars(self), "total": dict(vars(self.total)), "criteria": criteria, "links": links}


def _plain(check: Check) -> dict[str, Any]:
    evidence = [{"file": one.file, "line": one.line} for one in check.evidence]
    return {
        "verdict": check.verdict,
        "measured": check.measured,
        "reason": check.reason,
        "evidence": evidence,
    }

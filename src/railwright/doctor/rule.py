"""What a rule is, and what its check yields. A rule's file documents it in its docstring."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeAlias, TypedDict, Unpack

from railwright.base.errors import unknown
from railwright.doctor.effects import Effect
from railwright.doctor.evidence import COLLECT_FROM_SWITCHES, EvidenceKind, Needs, Transport
from railwright.doctor.facts.case import Case
from railwright.doctor.result import Severity, Silence, Suspect
from railwright.records.reading import Time
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host
from railwright.snapshot.places import PortId

AREAS = {
    "job": "Crashed and hung jobs",
    "host": "Hosts",
    "nccl": "NCCL",
    "fabric": "The fabric",
    "physical": "Cables and optics",
    "results": "Benchmark results",
}
SECTIONS = ("What", "Why", "Confirm", "Fix")
UNCONFIRMED = "unconfirmed"  # the code of a hit that neither proves nor clears its rule


class Origin(Enum):
    """Where a fault comes from, which decides what to do about it."""

    HARDWARE = "hardware"  # a broken GPU, adapter, cable or switch, or a host that died or stalled
    SETUP = "setup"  # how a host, an image or the fabric is configured
    PROGRAM = "program"  # the job's own code, arguments or settings
    ELSEWHERE = "elsewhere"  # this place only suffered from a fault in another
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Hit:
    """A fault at one place. Hits with equal summaries merge, so figures that vary go in the evidence."""

    severity: Severity
    host: str
    part: str
    summary: str
    evidence: Iterable[Evidence]
    effects: Iterable[Effect] = ()
    fix: str = ""  # where the rule's own text is too general
    stops_job: bool = False
    suspects: tuple[Suspect, ...] = ()
    impact_note: str = ""  # why there is no slowdown, or what it rests on
    separate: bool = False  # a fault of its own, as each cable's is, unless there are many alike
    code: str = ""  # which of its rule's kinds of fault this is, where the rule has several
    origin: Origin = Origin.UNKNOWN
    ranks: tuple[int, ...] = ()  # the global ranks at fault, and not those that waited for them
    time: Time | None = None  # when it happened, for an event in a log
    can_wait: bool = False  # the hardware still runs jobs, so its repair needs no drain
    port: PortId | None = None  # whose link is at fault, where the effects may not say
    commands: tuple[str, ...] = ()  # that repair it, where one setting does
    undo: tuple[str, ...] = ()
    uplink_ports: frozenset[int] = frozenset()  # the numbers that the uplinks of its switch would be on
    silenced: Silence | None = None  # set after the check, from the known issues


@dataclass(frozen=True)
class Unchecked:
    """What a check yields where it cannot tell."""

    reason: str = ""  # by default, that it lacks what the rule needs
    host: str | None = None


def lacks(needs: Needs) -> Unchecked:
    """The outcome of a check that cannot go on without that evidence."""
    return Unchecked(f"It needs {needs.words}.")


Outcomes: TypeAlias = Iterator[Hit | Unchecked]


@dataclass(frozen=True)
class Rule:
    """One check, with the evidence that it needs. `host_rule` and `case_rule` make one."""

    id: str
    check: Callable[..., Outcomes]
    is_per_host: bool
    needs: Needs  # to rule the fault out
    partly: Needs | None = None  # other evidence that can show the fault. The check runs on that too.
    only_if: Callable[[Any], object] | None = None  # whether the host's or case's evidence has enough detail
    only_on: Transport | None = None  # the fault cannot occur on the other
    confirmed_by: EvidenceKind | None = None  # settles its findings that have the code `UNCONFIRMED`
    fine_without: EvidenceKind | None = None  # there is no fault if the command for this prints nothing
    # A host rule's check of the error lines, which may come from a host that has no other evidence.
    of_errors: Callable[[Case], Iterable[Hit]] | None = None
    is_last: bool = False  # it runs after the others, and its check is given their hits too

    @property
    def area(self) -> str:
        return self.check.__module__.split(".")[-2]

    @cached_property
    def text(self) -> dict[str, str]:
        """The title, and each of `SECTIONS`."""
        docstring = sys.modules[self.check.__module__].__doc__ or ""
        title, *pieces = re.split(rf"\n\n({'|'.join(SECTIONS)}): ", docstring)
        sections = zip(("Title", *pieces[::2]), (title, *pieces[1::2]), strict=True)
        return {name: " ".join(words.split()) for name, words in sections}

    @property
    def kinds(self) -> tuple[EvidenceKind, ...]:
        """Every kind of evidence that it declares."""
        declared = (self.needs, self.partly, self.confirmed_by)
        return tuple(kind for part in declared if part for kind in part.kinds)

    @cached_property
    def needs_text(self) -> str:
        """The words that follow "It needs", with the other outputs that are worth giving."""
        kinds = self.partly.kinds if self.partly else ()
        others = [kind.words for kind in kinds if kind.command and kind not in self.needs.kinds]
        if not others:
            return self.needs.words
        return f"{self.needs.words}. It checks what it can from {' or '.join(others)}"

    def why_unchecked(self, transport: Transport | None) -> str:
        """The reason when it lacks its evidence, on a fabric of that transport."""
        if transport != "RoCE":
            return f"It needs {self.needs_text}."
        if self.only_on == "InfiniBand":
            return "It applies only to InfiniBand."
        if any(kind.is_from_switches for kind in self.kinds):
            return f"It needs {self.needs.on_roce().words}. For the switches, see `{COLLECT_FROM_SWITCHES}`."
        return f"It needs {replace(self, needs=self.needs.on_roce()).needs_text}."

    def run(self, case: Case, earlier: Sequence[Hit] = ()) -> tuple[bool, list[Hit | Unchecked]]:
        """Whether it had evidence for at least one host, and its outcomes."""
        had_evidence, outcomes = self._run_check(case, earlier)
        hits = list(self.of_errors(case)) if self.of_errors else []
        if hits and not had_evidence:
            return True, [*hits]
        return had_evidence, [*hits, *outcomes]

    def _run_check(self, case: Case, earlier: Sequence[Hit]) -> tuple[bool, list[Hit | Unchecked]]:
        if self.is_per_host and case.snapshot.hosts:
            by_host = [self._run_on(host, case) for host in case.snapshot.hosts.values()]
            return not all(map(_all_unchecked, by_host)), [one for own in by_host for one in own]
        if self.is_per_host or not self._can_run(case, lambda kind: kind.is_in(case)):
            return False, [Unchecked()]
        outcomes = list(self.check(case, earlier) if self.is_last else self.check(case))
        is_whole = any(isinstance(one, Unchecked) and one.host is None for one in outcomes)
        return not (is_whole and _all_unchecked(outcomes)), outcomes

    def _run_on(self, host: Host, case: Case) -> list[Hit | Unchecked]:
        if not self._can_run(host, lambda kind: kind.is_on(host, case)):
            return [Unchecked(host=host.name)]
        outcomes = self.check(host, case)
        return [one if isinstance(one, Hit) else Unchecked(one.reason, host.name) for one in outcomes]

    def _can_run(self, subject: Host | Case, is_there: Callable[[EvidenceKind], bool]) -> bool:
        if self.needs.share(is_there) < 1 and not (self.partly and self.partly.share(is_there) == 1):
            return False
        return self.only_if is None or bool(self.only_if(subject))


class _Options(TypedDict, total=False):
    """The optional fields of `Rule`."""

    partly: Needs
    only_on: Transport
    confirmed_by: EvidenceKind
    fine_without: EvidenceKind
    of_errors: Callable[[Case], Iterable[Hit]]


def host_rule(
    id: str, needs: Needs, *, only_if: Callable[[Host], object] | None = None, **options: Unpack[_Options]
) -> Callable[[Callable[[Host, Case], Outcomes]], Rule]:
    """Declares a check of each host that has the evidence."""
    return lambda check: Rule(id, check, True, needs, only_if=only_if, **options)


def case_rule(
    id: str, needs: Needs, *, only_if: Callable[[Case], object] | None = None, **options: Unpack[_Options]
) -> Callable[[Callable[[Case], Outcomes]], Rule]:
    """Declares a check of all the evidence at once. An `Unchecked` with no host stands for the whole rule."""
    return lambda check: Rule(id, check, False, needs, only_if=only_if, **options)


def last_rule(
    id: str, needs: Needs, **options: Unpack[_Options]
) -> Callable[[Callable[[Case, Sequence[Hit]], Outcomes]], Rule]:
    """Declares a check of what the other rules' hits leave unexplained."""
    return lambda check: Rule(id, check, False, needs, is_last=True, **options)


def _all_unchecked(outcomes: Sequence[Hit | Unchecked]) -> bool:
    return bool(outcomes) and all(isinstance(outcome, Unchecked) for outcome in outcomes)


@cache
def all_rules() -> dict[str, Rule]:
    """Every file under `rules/` holds one, named `check`."""
    rules = {}
    for area in AREAS:
        package = import_module(f"railwright.doctor.rules.{area}")
        for module in iter_modules(package.__path__):
            rule: Rule = import_module(f"{package.__name__}.{module.name}").check
            rules[rule.id] = rule
    return rules


def rule_named(id: str) -> Rule:
    """The rule with that id, however the user cased it."""
    rules = all_rules()
    if (name := id.lower().replace("_", "-")) not in rules:
        raise unknown("rule", id, rules, "`railwright explain` lists them all.")
    return rules[name]

"""The state of the search: what is found, what is ruled out, and the weight of what is still open.

A good all-reduce inside a host rules out NVLink and the GPUs as limits on bandwidth. A good one across hosts
rules out the causes of low bandwidth, but not those of hangs and crashes, nor a throttled GPU.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from railwright.base import hostlist
from railwright.doctor import needs
from railwright.doctor.dialogue.leads import LEADS, Lead, hosts_of, is_explained, lead_of, sites_of
from railwright.doctor.dialogue.symptoms import ACROSS, RARE, SYMPTOMS, Symptom, Weights, strongest
from railwright.doctor.evidence import EvidenceKind, Site, transport_of
from railwright.doctor.facts.case import Case
from railwright.doctor.grading.expectations import Graded, graded_results
from railwright.doctor.result import Diagnosis, Finding, Step
from railwright.doctor.rule import UNCONFIRMED, all_rules

_TESTED_INSIDE = ("nvlink-down", "gpu-health")  # an all-reduce over NVLink does not test the way to the NICs
_URGENT = 24  # the weight of an output that would settle a finding or grade a run
_PARTLY_SETTLED = 0.25  # by evidence that can show a fault, and cannot rule it out
_MOST_SITES = 3


@dataclass(frozen=True)
class Search:
    """The evidence so far, with its diagnosis, and what the user has said."""

    case: Case
    diagnosis: Diagnosis
    symptom: Symptom = SYMPTOMS["unsure"]
    answered: frozenset[tuple[EvidenceKind, Site]] = frozenset()
    skipped: frozenset[EvidenceKind] = frozenset()
    empty: frozenset[EvidenceKind] = frozenset()  # their commands printed nothing

    @cached_property
    def has(self) -> Callable[[EvidenceKind, Site], bool]:
        """Whether there is a kind of evidence at a site."""
        return cache(lambda kind, site: kind.is_in(self.case, site))

    @cached_property
    def unconfirmed(self) -> list[Finding]:
        """Findings that neither prove nor clear their rule, until one more output is given."""
        return [
            one
            for one in self.diagnosis.findings
            if one.code == UNCONFIRMED
            and (kind := all_rules()[one.rule].confirmed_by)
            and not self.has(kind, hosts_of(one))
        ]

    @cached_property
    def alarms(self) -> list[Finding]:
        """The confirmed warnings and errors."""
        findings = self.diagnosis.findings
        return [one for one in findings if one.is_alarm and one not in self.unconfirmed]

    @cached_property
    def leads(self) -> list[tuple[Finding, Lead]]:
        """Effects whose causes are still to be found."""
        pairs = ((one, lead_of(one)) for one in self.alarms)
        return [(one, lead) for one, lead in pairs if lead and not is_explained(one, lead, self.alarms)]

    def fits(self, finding: Finding) -> bool:
        """Whether it could give the symptom."""
        if self.symptom.thorough or (finding.stops_job and not self.symptom.is_slowness):
            return True
        if self.symptom.is_slowness and finding.has_no_impact:
            return False
        behind = (lead.causes for one in self.alarms if (lead := lead_of(one)) and self._is_suspect(one))
        return self._is_suspect(finding) or any(finding.rule in causes for causes in behind)

    def _is_suspect(self, finding: Finding) -> bool:
        is_result = all_rules()[finding.rule].area == "results"
        shows_it = is_result and (self.symptom.is_slowness or finding.rule == "test-failed")
        return shows_it or finding.rule in self._symptom_suspects

    @cached_property
    def _symptom_suspects(self) -> Weights:
        """A rule that no table weighs is a rare cause of every symptom."""
        tables = [one.suspects for one in SYMPTOMS.values()] + [lead.causes for lead in LEADS.values()]
        weighed = strongest(*tables)
        rules = (rule for rule in all_rules().values() if rule.area != "results")
        return {**self.symptom.suspects, **{rule.id: RARE for rule in rules if rule.id not in weighed}}

    @cached_property
    def causes(self) -> list[Finding]:
        return [one for one in self.alarms if not lead_of(one) and self.fits(one)]

    @cached_property
    def is_solved(self) -> bool:
        if not self.causes or self.leads or self.symptom.thorough:
            return False
        falls_short = any(one.is_unexplained for one in self.diagnosis.shortfalls)
        return not falls_short and all(one.severity == "info" for one in self.unconfirmed)

    @cached_property
    def sites(self) -> list[Site]:
        """Where to look, the likeliest first."""
        sites = [site for one, lead in self.leads for site in sites_of(one, lead, self.case)]
        return list(dict.fromkeys(filter(None, sites)))[:_MOST_SITES] or [()]

    @cached_property
    def _is_narrowed(self) -> bool:
        """Whether a lead fits the symptom, and so takes the place of the symptom's own suspects."""
        return not self.symptom.thorough and any(self.fits(one) for one, _ in self.leads)

    @cached_property
    def suspects(self) -> Weights:
        tables = [lead.causes for _, lead in self.leads]
        if not self._is_narrowed:
            tables.append(self._symptom_suspects)
        table = strongest(*tables, {one.rule: _URGENT for one in self.unconfirmed})
        return {rule: table[rule] for rule in self._undecided(table)}

    @cached_property
    def measurements(self) -> dict[EvidenceKind, float]:
        """The weight of the outputs that are worth having for their own sake."""
        tables = [lead.measurements for _, lead in self.leads]
        if not self._is_narrowed:
            tables.append(self.symptom.measurements)
        if any(one.expected is None for one in self.runs(Step.ACROSS_HOSTS)):
            tables.append({needs.PORTS: _URGENT})  # the NICs' rates give the expected bandwidth
        return strongest(*tables)

    def runs(self, step: Step, site: Site = ()) -> list[Graded]:
        """The runs of one of `bench`'s steps that involve a site."""
        runs = (one for one in graded_results(self.case) if one.result.step == step)
        return [one for one in runs if not site or any(needs.is_at(host, site) for host in one.result.hosts)]

    @cached_property
    def host_names(self) -> list[str]:
        """The hosts that outputs, logs and benchmarks name."""
        names = [host.name for host in self.case.snapshot.hosts.values()]
        names += [one.port.host for one in self.case.counts if one.port.host]
        names += [host for one in graded_results(self.case) for host in one.result.hosts]
        return list({hostlist.short_name(name): name for name in names if name}.values())

    def _undecided(self, rules: Iterable[str]) -> list[str]:
        decided = self.case.ignored | {one.rule for one in self.alarms}
        return [rule for rule in rules if rule not in decided]

    def open_at(self, site: Site) -> list[str]:
        ruled_out = self.ruled_out_at(site)
        return [rule for rule in self.suspects if rule not in ruled_out]

    @cached_property
    def open(self) -> list[str]:
        """The suspects that are not ruled out at every site, the heaviest first."""
        rules = {rule: None for site in self.sites for rule in self.open_at(site)}
        return sorted(rules, key=lambda rule: -self.suspects[rule])

    def ruled_out_at(self, site: Site) -> dict[str, str]:
        """Each rule with the reason, which is empty where the rule simply passed."""
        rules = self._undecided(strongest(self._symptom_suspects, self.suspects))
        reasons = {rule: "" for rule in rules if self._has_passed(rule, site)} | dict(self._inferences(site))
        return {rule: reasons[rule] for rule in rules if rule in reasons}

    def settled_share(self, rule_id: str, site: Site, more: tuple[EvidenceKind, ...] = ()) -> float:
        """How far the evidence at a site, with `more`, settles a rule: from 0 to 1."""
        rule = all_rules()[rule_id]

        def is_there(kind: EvidenceKind) -> bool:
            return kind in more or self.has(kind, site)

        if any(one.rule == rule_id for one in self.unconfirmed):
            return float(rule.confirmed_by in more)
        has_part = rule.partly is not None and rule.partly.share(is_there) == 1
        return max(rule.needs.share(is_there), _PARTLY_SETTLED if has_part else 0)

    def _has_passed(self, rule: str, site: Site) -> bool:
        """A rule runs on partial evidence too, so it is cleared only by all that it needs."""
        if rule not in self.diagnosis.checked or self.settled_share(rule, site) < 1:
            return False
        gaps = {host for gap in self.diagnosis.not_checked if gap.rule == rule for host in gap.hosts}
        return not site or any(not any(hostlist.same_host(gap, host) for gap in gaps) for host in site)

    def _inferences(self, site: Site) -> Iterator[tuple[str, str]]:
        """Rules that are cleared without their own evidence. The last reason for a rule is the one given."""
        if all(one.rule in ("slow-job", "low-bandwidth") for one, _ in self.leads):
            yield from self._cleared_by_runs(site)
        transport = transport_of(self.case)
        for rule in all_rules().values():
            if rule.fine_without in self.empty:
                yield rule.id, "that printed nothing"
            if transport and rule.only_on not in (None, transport):
                yield rule.id, f"the fabric is {transport}"

    def _cleared_by_runs(self, site: Site) -> Iterator[tuple[str, str]]:
        kept = self.symptom.despite | {one.rule for one in self.unconfirmed if one.severity != "info"}
        steps = ((Step.ACROSS_HOSTS, "across", ACROSS), (Step.INSIDE_HOST, "inside", _TESTED_INSIDE))
        for step, where, rules in steps:
            runs = self.runs(step, site)
            if runs and all(one.expected and not one.is_short for one in runs):
                hosts = hostlist.brief(list({host: None for one in runs for host in one.result.hosts}))
                reason = f"NCCL {where} {hosts} reaches its expected bandwidth"
                yield from ((rule, reason) for rule in rules if rule not in kept)

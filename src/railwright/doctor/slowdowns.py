"""Each finding's slowdown, the order of harm, and what repairing them in that order gives."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from railwright.base.errors import RailwrightError
from railwright.base.notes import NoteCode, code_of
from railwright.base.progress import tracked
from railwright.doctor.effects import (
    RINGS_KEEP_TO_RAILS,
    DeadLink,
    Effect,
    LossyLink,
    SlowLink,
    UnevenTables,
    WrongLeaf,
    depends_on_routing,
)
from railwright.doctor.facts.case import Case
from railwright.doctor.grading.expectations import Graded, graded_results, timer_for
from railwright.doctor.impact.timer import Timer, all_reduce_of, ring_timer_of, timer_of
from railwright.doctor.merging import Fault
from railwright.doctor.result import NOTICEABLE, SEVERITIES, Finding, RepairStep, Share, Shortfall, Step
from railwright.doctor.rule import Origin, rule_named
from railwright.doctor.workings import FaultyPort, Setups, Workings

_MOST_STEPS = 12
_MOST_SHORTFALLS = 3
_WORTH_A_RESTART = 1.05


def with_slowdowns(case: Case, faults: Sequence[Fault]) -> list[Fault]:
    """The faults with their slowdowns. Each is timed alone, as two in one ring would hide each other."""
    lost = lost_adapters(case, timer_of(case), faults)
    return [
        replace(fault, finding=_with_slowdown(case, fault, lost))
        for fault in tracked(faults, "Timing faults")
    ]


def lost_adapters(case: Case, timer: Timer | None, faults: Sequence[Fault]) -> list[Effect]:
    """The job's dead NICs that the fabric lacks. Unless they are put back, they hide other hosts' faults."""
    if not timer or not (locator := case.locator):
        return []
    dead = [one for fault in faults for one in fault.effects if isinstance(one, DeadLink) and one.port.host]
    return [one for one in dead if not locator.rows(one.port) and not timer.leaves_out(one.port.host)]


def timed_alone(
    timer: Timer, finding: Finding, effects: Sequence[Effect], lost: Sequence[Effect]
) -> tuple[float | None, str | None, bool]:
    """The slowdown of a finding's effects, a note on it, and whether they leave the job without a route."""
    slowdown, note = timer.slowdown(effects, _put_back(effects, lost))
    # A setting that one host's evidence shows may be on all, and then the rails still match.
    is_hardware = finding.origin == Origin.HARDWARE.value
    return slowdown, note, is_hardware and note is not None and code_of(note) is NoteCode.NO_ROUTE


def _put_back(effects: Sequence[Effect], lost: Sequence[Effect]) -> Sequence[Effect]:
    """Putting a cable back voids the fabric's own tables, on which a fault between switches depends."""
    needs_tables = any(depends_on_routing(one) or one == UnevenTables() for one in effects)
    return () if needs_tables else lost


def _with_slowdown(case: Case, fault: Fault, lost: Sequence[Effect]) -> Finding:
    finding, timer = fault.finding, ring_timer_of(case) if fault.is_symptom else timer_of(case)
    if not timer:
        return replace(finding, price_note=None)
    if fault.effects:
        slowdown, note, has_no_route = timed_alone(timer, finding, fault.effects, lost)
        if has_no_route:
            return replace(finding, stops_job=True, price_note=note)
        note = note or finding.price_note
        if slowdown and any(map(_is_lost_nic, fault.effects)):
            repaired = _put_back(fault.effects, lost)
            note = " ".join(filter(None, (note, _rings_note(case, fault.effects, repaired)))) or None
        return replace(finding, slowdown=slowdown, price_note=note)
    if finding.stops_job:
        return replace(finding, price_note=None)
    if finding.severity == "info":
        return finding
    # A fault of the fabric, such as a pause storm, reaches beyond the host that shows it.
    is_local = rule_named(finding.rule).area != "fabric" or finding.rule == "host-missing"
    if is_local and all(timer.leaves_out(place.host) for place in finding.places):
        return replace(finding, slowdown=1.0, price_note="The job does not run there.")
    return replace(finding, price_note=finding.price_note or "The model cannot predict its impact.")


def _is_lost_nic(effect: Effect) -> bool:
    return isinstance(effect, DeadLink) and bool(effect.port.host) and not effect.port.is_non_backend


def _rings_note(case: Case, effects: Sequence[Effect], repaired: Sequence[Effect]) -> str:
    """What NCCL_CROSS_NIC=0 wins back of a lost NIC, if that is worth a restart."""
    with suppress(RailwrightError):
        if timer := ring_timer_of(case):
            healthy_s = timer.time((), [*effects, *repaired]).time_s
            as_set = timer.time(effects, repaired).time_s / healthy_s
            pinned = timer.time([*effects, RINGS_KEEP_TO_RAILS], repaired).time_s / healthy_s
            if as_set >= _WORTH_A_RESTART * pinned:
                what = "the job" if case.job is not None else "a ring, as in an all-gather,"
                return (
                    f"Until the repair, set NCCL_CROSS_NIC=0: {what} then takes {pinned:.2f} times as long "
                    f"as on a healthy fabric, and not {as_set:.2f}."
                )
    return ""


def by_harm(faults: Sequence[Fault]) -> list[Fault]:
    """The faults in order: what stops the job, causes by slowdown, symptoms, and what does not slow it."""

    def harm(fault: Fault) -> tuple[object, ...]:
        finding = fault.finding
        stops = finding.stops_job and finding.severity == "error"
        level = SEVERITIES.index(finding.severity)
        is_info, slowdown = finding.severity == "info", finding.slowdown or 0
        return is_info, not stops, finding.has_no_impact, fault.is_symptom, -slowdown, level

    return sorted(faults, key=harm)


def _causes(faults: Sequence[Fault]) -> dict[int, Fault]:
    return {i: f for i, f in enumerate(faults) if not f.is_symptom and f.finding.slowdown is not None}


def _harmful(faults: Sequence[Fault]) -> dict[int, Fault]:
    return {i: one for i, one in _causes(faults).items() if not one.finding.has_no_impact}


def workings_of(case: Case, faults: Sequence[Fault]) -> Workings:
    """The ports at fault, and the job with the faults and without them, as `repair_steps` times it."""
    ports = tuple(tuple(_faulty_ports(fault)) for fault in faults)
    causes, timer = _causes(faults), timer_of(case)
    every = [effect for one in causes.values() for effect in one.effects]
    harmful = [effect for one in _harmful(faults).values() for effect in one.effects]
    if not timer or not every:
        return Workings(ports)
    if harmful:
        timer = timer.at_worst(harmful)
    with_all = with_harmful = Setups(timer.setup(every), timer.setup((), every))
    if harmful and harmful != every:
        with_harmful = Setups(timer.setup(harmful), timer.setup((), harmful))
    nccl = all_reduce_of(case)
    return Workings(
        ports, tuple(causes), with_all, with_harmful, timer.is_training, nccl.algorithm, nccl.has_nvls
    )


def _faulty_ports(fault: Fault) -> Iterator[FaultyPort]:
    if rule_named(fault.finding.rule).area not in ("fabric", "physical"):
        return
    for hit in fault.hits:
        effects = [one for one in hit.effects if isinstance(one, SlowLink | LossyLink | DeadLink | WrongLeaf)]
        yield from (FaultyPort((hit.host, hit.part), one.port, one) for one in effects)
        if hit.port and not effects:
            yield FaultyPort((hit.host, hit.part), hit.port, None)


def repair_steps(faults: Sequence[Fault], timer: Timer | None) -> tuple[RepairStep, ...]:
    """The job after each repair in turn. The last step repairs all that is left."""
    causes = _harmful(faults)
    if not timer or not causes:
        return ()
    order = list(causes)
    timer = timer.at_worst([effect for one in causes.values() for effect in one.effects])
    timings = []
    for done in [*range(min(len(order), _MOST_STEPS)), len(order)]:
        repaired = [effect for index in order[:done] for effect in causes[index].effects]
        present = [effect for index in order[done:] for effect in causes[index].effects]
        try:
            timings.append((order[done - 1] if done else None, timer.time(present, repaired)))
        except RailwrightError:
            return ()  # together they cut the job in two
    best_s = timings[-1][1].time_s
    return tuple(
        RepairStep(index, one.time_s, one.time_s / best_s, one.busbw_gbs, one.scaling_efficiency)
        for index, one in timings
    )


def shortfalls(case: Case, faults: Sequence[Fault]) -> tuple[Shortfall, ...]:
    """The largest runs that fall short, and how far the faults explain them."""
    short = [one for one in graded_results(case) if one.is_short and not (one.result.ends or one.is_floor)]
    short.sort(key=lambda one: (-one.result.step, -len(one.result.hosts), one.share))
    return tuple(filter(None, (_shortfall(case, one, faults) for one in short[:_MOST_SHORTFALLS])))


def _timer_like(case: Case, graded: Graded) -> Timer | None:
    """The model's figure is the ring's, and the baseline's is that of whatever NCCL chose."""
    if graded.result.step is Step.TRAINING:
        return timer_of(case) if case.job is not None else None
    try:
        as_tuned = graded.source == "baseline" and not graded.result.variant
        return timer_for(case, graded.result, as_tuned=as_tuned)
    except RailwrightError:
        return None


def _shortfall(case: Case, graded: Graded, faults: Sequence[Fault]) -> Shortfall | None:
    result, causes = graded.result, _causes(faults)
    if graded.source == "baseline":  # what was there before is in the baseline's time already
        causes = {i: one for i, one in causes.items() if one.finding.is_new}
    timer = _timer_like(case, graded)
    if not timer:
        return None
    alone = {i: timer.slowdown(one.effects)[0] or 1 for i, one in causes.items()}
    shares = [Share(i, 100 * (slowdown - 1)) for i, slowdown in alone.items() if slowdown >= NOTICEABLE]
    together = timer.slowdown([effect for share in shares for effect in causes[share.finding].effects])[0]
    percent = 100 * (1 / graded.share - 1)
    return Shortfall(
        result.test,
        result.evidence,
        result.time_s,
        result.time_s * graded.share,
        graded.source,
        percent,
        min(percent, 100 * ((together or max(alone.values(), default=1)) - 1)),
        tuple(sorted(shares, key=lambda share: -share.percent)),
    )

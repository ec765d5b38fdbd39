"""Every benchmark run in the evidence, in one shape."""

from dataclasses import dataclass
from itertools import chain

from railwright.base.units import format_size, format_time
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.facts.manager import routing_of
from railwright.doctor.grading.layout import Layout, layout_of
from railwright.doctor.result import Step
from railwright.records import nccl_tests, perftest
from railwright.records.reading import Reading
from railwright.records.step_times import StepTimes
from railwright.snapshot.citation import Evidence
from railwright.snapshot.places import Locator, PortId

STEPS = {
    Step.LINK: "One RDMA link",
    Step.INSIDE_HOST: "NCCL inside a node",
    Step.ACROSS_HOSTS: "NCCL across nodes",
    Step.TRAINING: "The training job",
}
TRAINING = "a training step"
RINGS = ("all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce")
SPLIT = "Its ranks are split into groups. `railwright predict --against` compares such a log."

_LEAST_POINT_BYTES = 2**24
_FEWEST_BARS = 5  # readings of a progress bar. Fewer are only what a paste began with.
_HASHED_QUEUE_PAIRS = 16  # as `bench` uses between the leaves of an ECMP fabric
_HASHED = "ECMP's hash sets the figure of one run between leaves, so such runs are judged together, by leaf."


@dataclass(frozen=True)
class Point:
    """A collective's bus bandwidth at one message size."""

    size_bytes: int
    busbw_gbs: float
    evidence: Evidence


@dataclass(frozen=True, eq=False)
class Result:
    """One benchmark run, or the steps of one training log."""

    step: Step
    test: str
    hosts: tuple[str, ...]
    size_bytes: int
    speed: float  # busbw in GB/s, a link's Gb/s, or what a training log counts a second
    time_s: float
    evidence: Evidence
    ends: tuple[PortId, ...] = ()  # of a link test
    ranks: int = 0
    host_count: int = 0  # of a collective, where it is known; `hosts` may name fewer
    per_host: int = 0  # its ranks on a host, or the least that they can be
    title: str = ""  # where `test` is only the slowest collective that it can be
    gpu: str | None = None
    link_layer: str | None = None  # of a link test
    variant: str = ""  # a forced algorithm, the memory that a link test used, or what a training log counts
    why_ungraded: str = ""  # empty if it can be graded
    leaves: tuple[PortId, ...] = ()  # of a link test's ends, if they differ and no table gives its path
    is_hashed: bool = False  # ECMP chose its paths, so it may fall short with no fault
    points: tuple[Point, ...] = ()  # of a collective, at the sizes where bandwidth counts

    @property
    def kind(self) -> object:
        """Equal for runs that should give the same figure on similar hardware."""
        hosts = self.host_count or len(self.hosts)
        return self.test, hosts, self.ranks, self.size_bytes, self.gpu, self.variant


@once_per_case
def results_of(case: Case) -> list[Result]:
    """Every run that measured something."""
    runs = case.snapshot.runs
    results = [link_result(case, one) for one in runs.links if one.data.best_gbps]
    for reading in runs.collectives:
        if reading.data.is_mixed:
            continue
        if any(row.size_bytes and one.busbw_gbs for row in reading.data.rows for one in row.timings):
            results.append(_collective(case, reading))
    training = (
        one for one in runs.training if not one.data.is_smoothed or len(one.data.steps) >= _FEWEST_BARS
    )
    return [*results, *map(_steps, training)]


def link_result(case: Case, reading: Reading[perftest.Run]) -> Result:
    """A perftest run that measured a bandwidth."""
    run = reading.data
    rows = [row for row in run.bandwidths if row.average_gbps]
    row = max(rows, key=lambda row: row.average_gbps or 0)
    gbps = (row.average_gbps or 0) / (2 if run.bidirectional else 1)
    ends = [_end(case, reading.host, run.device)]
    if run.server:
        ends.append(_end(case, run.server, run.server_device or run.device))
    size_bytes = max(row.size_bytes for row in rows)
    leaves = _leaves(case, ends, (run.port, run.server_port or run.port))
    is_hashed = _is_hashed(case, run, leaves)
    why_ungraded = _HASHED if is_hashed else ""
    return Result(
        Step.LINK,
        f"ib_{run.verb or 'write'}_bw",
        tuple(end.host for end in ends),
        size_bytes,
        gbps,
        8 * row.size_bytes / gbps / 1e9,
        Evidence(reading.file, row.line, f"{gbps:,.1f} Gb/s at {format_size(row.size_bytes)}"),
        tuple(ends),
        ranks=run.queue_pairs or 1,
        link_layer={"IB": "InfiniBand"}.get(run.link_type or "", run.link_type),
        variant="GPU memory" if run.gpu_memory else "",
        why_ungraded="It needs messages of 64K or more." if size_bytes < 2**16 else why_ungraded,
        leaves=() if tables_locator(case) or not leaves else leaves,
        is_hashed=is_hashed,
    )


def wiring_locator(case: Case) -> Locator | None:
    """The locator of the user's fabric, or else of the dump."""
    return case.locator or (case.snapshot.cabling.locator if case.snapshot.cabling else None)


def tables_locator(case: Case) -> Locator | None:
    """The locator of the fabric whose static tables the runs followed."""
    if routing_of(case) not in (None, "static"):
        return None
    locators = case.locator, case.snapshot.cabling.locator if case.snapshot.cabling else None
    return next((locator for locator in locators if locator and locator.fabric.routes), None)


def _leaves(case: Case, ends: list[PortId], numbers: tuple[int | None, ...]) -> tuple[PortId, ...] | None:
    """Empty for two ends on one leaf, and None where the wiring does not tell."""
    if not (locator := wiring_locator(case)):
        return None
    leaves = []
    for end, number in zip(ends, numbers, strict=False):
        rows = sorted(locator.rows(end), key=lambda row: locator.fabric.ports.number[row] != number)
        leaves += [locator.device_id(int(locator.fabric.ports.device[row ^ 1])) for row in rows[:1]]
    if len(leaves) < 2 or any(leaf.host for leaf in leaves):
        return None
    return tuple(leaves) if leaves[0] != leaves[1] else ()


def _is_hashed(case: Case, run: perftest.Run, leaves: tuple[PortId, ...] | None) -> bool:
    is_roce = case.fabric.transport == "roce" if case.fabric else run.link_type == "Ethernet"
    crosses = (run.queue_pairs or 1) >= _HASHED_QUEUE_PAIRS if leaves is None else bool(leaves)
    return is_roce and crosses and case.routing in (None, "ecmp")


def _end(case: Case, name: str, device: str | None) -> PortId:
    host = case.snapshot.host(name)
    known = [port.id for port in host.ports if port.id.device == device] if host else []
    return known[0] if known else PortId(name, device or "")


def _collective(case: Case, reading: Reading[nccl_tests.Run]) -> Result:
    run = reading.data
    timings = [(row, one) for row in run.rows for one in row.timings if one.busbw_gbs]
    largest = max(row.size_bytes for row, _ in timings)
    # The best of the large sizes, so that one disturbed row does not count. The average never does.
    row, timing = max(
        ((row, one) for row, one in timings if 4 * row.size_bytes >= largest),
        key=lambda pair: (pair[1].busbw_gbs, pair[0].size_bytes),
    )
    layout = layout_of(case, reading)
    test = run.collective or _slowest_candidate(run, layout)
    note = f"busbw {timing.busbw_gbs:,.1f} GB/s at {format_size(row.size_bytes)}"
    return Result(
        Step.INSIDE_HOST if layout.host_count == 1 else Step.ACROSS_HOSTS,
        test or "nccl-tests",
        layout.hosts,
        largest,
        timing.busbw_gbs,
        largest / max(timing.algbw_gbs, 1e-3) / 1e9,
        Evidence(reading.file, row.line, f"{note} ({layout.assumed})" if layout.assumed else note),
        ranks=layout.ranks or 0,
        host_count=layout.host_count or 0,
        per_host=layout.per_host,
        title=" or ".join(run.candidates),
        gpu=_gpu_of(case, run, layout),
        variant=next((s.value or "" for s in run.settings if s.name == "NCCL_ALGO"), "").lower(),
        why_ungraded=_why_ungraded(run, layout, test),
        points=_points(reading),
    )


def _points(reading: Reading[nccl_tests.Run]) -> tuple[Point, ...]:
    """The best figure at each size."""
    best: dict[int, Point] = {}
    for row in reading.data.rows:
        size, busbw_gbs = row.size_bytes, max((one.busbw_gbs for one in row.timings), default=0)
        if size >= _LEAST_POINT_BYTES and busbw_gbs > (best[size].busbw_gbs if size in best else 0):
            note = f"busbw {busbw_gbs:,.1f} GB/s at {format_size(size)}"
            best[size] = Point(size, busbw_gbs, Evidence(reading.file, row.line, note))
    return tuple(best.values())


def _slowest_candidate(run: nccl_tests.Run, layout: Layout) -> str | None:
    """Older tables do not name their collective. Inside a host, those that fit give much the same."""
    if layout.host_count != 1 or not run.candidates or not set(run.candidates) <= {*RINGS, "alltoall"}:
        return None
    return "alltoall" if "alltoall" in run.candidates else run.candidates[0]


def _gpu_of(case: Case, run: nccl_tests.Run, layout: Layout) -> str | None:
    hosts = filter(None, map(case.snapshot.host, layout.hosts))
    names = chain((rank.gpu for rank in run.ranks), (gpu.name for host in hosts for _, gpu in host.gpus))
    return next(filter(None, names), None)


def _why_ungraded(run: nccl_tests.Run, layout: Layout, test: str | None) -> str:
    if layout.ranks and layout.ranks < len(run.ranks):
        return SPLIT
    if not test:
        return "Nothing says which collective it is. Name the file after it, as in all_gather.log."
    if not layout.is_known:
        return "It does not list all its ranks. --fabric with --hosts says where it ran."
    return ""


def _steps(reading: Reading[StepTimes]) -> Result:
    step, work = reading.data.typical, reading.data.work
    verb = "takes" if work == "step" else "runs at"
    evidence = Evidence(reading.file, step.line, f"a typical step {verb} {pace_words(step.time_s, work)}")
    return Result(Step.TRAINING, TRAINING, (), 0, 1 / step.time_s, step.time_s, evidence, variant=work)


def pace_words(time_s: float, work: str) -> str:
    """A step's time, or the rate of tokens or samples, as the log gives it."""
    return format_time(time_s) if work == "step" else f"{1 / time_s:,.{int(time_s > 0.01)}f} {work}s/s"

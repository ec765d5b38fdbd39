"""The figure that each result should reach: the baseline's, the fabric's, or a similar cluster's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from railwright.base.errors import RailwrightError, counted
from railwright.base.hostlist import short_name
from railwright.base.units import format_rate
from railwright.catalog.sections import built_in_catalog
from railwright.doctor.effects import RINGS_KEEP_TO_RAILS
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.facts.nccl_choices import has_nvls
from railwright.doctor.facts.placement import logged_world
from railwright.doctor.grading.floors import floor_of
from railwright.doctor.grading.results import RINGS, SPLIT, Point, Result, results_of, wiring_locator
from railwright.doctor.grading.similar_cluster import on_similar_cluster
from railwright.doctor.impact.timer import Collective, Timer, Timing, timer_of
from railwright.doctor.result import Outcome, Step
from railwright.fabric.table import NONE
from railwright.snapshot.places import PortId

_LEAST_BYTES = 2**27  # below this, healthy sites differ by a factor of two
_LEAST_FLOOR_BYTES = 2**25  # nccl-tests' default size
PAYLOAD_SHARE = 0.97  # of a link's rate
_ONE_QUEUE_GBPS = 400
# The share of the expected speed that passes: wider than the model's error on 90% of healthy runs.
_PASS = {"baseline": 0.9, "link": 0.85, "large": 0.75, "medium": 0.6, "training": 0.8, "floor": 0.5}
_FINE = 0.9  # between this and the pass mark, a fault cannot be told from the model's error
# At the other sizes: the share that is low, below and from 256M, and the share that no healthy run falls to.
_LOW_SMALL, _LOW_LARGE, _COLLAPSED = 0.6, 0.75, 0.4
_TUNED = (
    0.8  # of the figure with NCCL's own choice of algorithm, which the model knows less well than a ring's
)
_MESH_PEERS = 3  # on a board of four GPUs without switches, each peer has a third of the NVLinks


@dataclass(frozen=True)
class Dip:
    """A message size at which a collective is well below the model."""

    point: Point
    expected_gbs: float
    is_collapsed: bool

    @property
    def share(self) -> float:
        return self.point.busbw_gbs / self.expected_gbs


@dataclass(frozen=True)
class Graded:
    """A run beside the speed that it should reach."""

    result: Result
    expected: float | None  # as `Result.speed`
    basis: str  # where that comes from, or why there is none
    passing: float = 0
    source: Literal["model", "baseline"] = "model"
    is_floor: bool = False  # the right figure is unknown, and at least this
    fine: float = 0  # the share from which it counts towards the verdict "fine"
    dips: tuple[Dip, ...] = ()  # the deepest first
    tuned_gbs: float | None = None  # the figure with NVLS or a tree, if the run is well below that

    @property
    def share(self) -> float:
        return self.result.speed / (self.expected or self.result.speed)

    @property
    def is_short(self) -> bool:
        return self.share < self.passing

    @property
    def outcome(self) -> Outcome:
        """One low size may be a disturbance, so it takes two."""
        if self.expected is None:
            return "not-graded"
        collapsed = sum(dip.is_collapsed for dip in self.dips)
        if self.is_short or collapsed > 1:
            return "short"
        is_low = self.share < self.fine or self.tuned_gbs is not None
        return "unclear" if is_low or collapsed or len(self.dips) > 1 else "ok"


@once_per_case
def graded_results(case: Case) -> list[Graded]:
    """Each run beside what it should have given."""
    earlier = {_identity(one): one for one in results_of(case.baseline)} if case.baseline else {}
    return [grade(case, one, earlier.get(_identity(one))) for one in results_of(case)]


@once_per_case
def _predictions(case: Case) -> dict[object, Timing]:
    """The model's timings, filled in as runs are graded. Runs of one kind on similar hosts share an entry."""
    return {}


def _identity(result: Result) -> object:
    return result.kind, frozenset(map(short_name, result.hosts)), tuple(end.device for end in result.ends)


def grade(case: Case, result: Result, earlier: Result | None = None) -> Graded:
    """A run beside what it should have given, by the model and by the same run in the baseline."""
    earlier = None if result.is_hashed else earlier
    passing = _PASS["baseline"] if result.step is Step.TRAINING else case.min_share or _PASS["baseline"]
    before = earlier and Graded(result, earlier.speed, "the baseline", min(passing, 1), "baseline")
    if before and before.is_short:
        return before
    try:
        if result.why_ungraded:
            raise RailwrightError(result.why_ungraded)
        return {Step.LINK: _link, Step.TRAINING: _training}.get(result.step, _collective)(case, result)
    except RailwrightError as error:
        return before or _below_floor(case, result) or Graded(result, None, str(error))


def _below_floor(case: Case, result: Result) -> Graded | None:
    is_collective = result.step in (Step.INSIDE_HOST, Step.ACROSS_HOSTS)
    is_judged = is_collective and result.size_bytes >= _LEAST_FLOOR_BYTES and result.why_ungraded != SPLIT
    floor = floor_of(case, result) if is_judged else None
    graded = floor and Graded(result, floor.busbw_gbs, floor.basis, _PASS["floor"], is_floor=True)
    return graded if graded and graded.is_short else None


def _rate_gbps(case: Case, result: Result, end: PortId) -> float:
    """0 if it is unknown. An adapter that the host does not list is taken to be its slowest."""
    host, locator = case.snapshot.host(end.host), wiring_locator(case)
    ports = host.ports if host else []
    # A run uses one plane of a design's adapter, unless the host shows them as one port.
    rates = [float(locator.fabric.links.rate_gbps[row // 2]) for row in locator.rows(end)] if locator else []
    rates += [port.values.rate_gbps or 0 for port in ports if port.id == end]
    if known := [rate for rate in rates if rate > 0]:
        return max(known)
    usable = [port for port in ports if port.is_up and result.link_layer in (None, port.values.link_layer)]
    return min((port.values.rate_gbps or 0 for port in usable), default=0)


def _link(case: Case, result: Result) -> Graded:
    rates = [rate for end in result.ends if (rate := _rate_gbps(case, result, end))]
    if not rates:
        raise RailwrightError("It needs the link's rate, from `ibstat` or --fabric.")
    reach = min(*rates, _ONE_QUEUE_GBPS * result.ranks)
    passing, fine = case.min_share or _PASS["link"], case.min_share or _FINE
    return Graded(result, PAYLOAD_SHARE * reach, f"a link of {format_rate(min(rates))}", passing, fine=fine)


def _training(case: Case, result: Result) -> Graded:
    if result.variant != "step":
        raise RailwrightError(f"The log gives {result.variant}s a second, so it needs --baseline.")
    if case.job is None or not (timer := timer_of(case)):
        raise RailwrightError("It needs --fabric and --job, or --baseline.")
    if not case.hosts and (world := logged_world(case)) and world.size != timer.ranks:
        raise RailwrightError(f"The log is of {counted(world.size, 'rank')}. --hosts says where they ran.")
    return Graded(result, 1 / timer.time().time_s, "the model of this job", _PASS["training"])


def collective_of(result: Result, *, as_tuned: bool = False) -> Collective:
    """The collective to predict for a run: a ring, which any NCCL should reach, or else NCCL's own choice."""
    if as_tuned:
        return Collective(result.test, result.size_bytes)
    forced = result.variant if result.variant == "tree" and result.test == "all_reduce" else "ring"
    return Collective(result.test, result.size_bytes, forced if result.test in RINGS else None)


def _rows_of(case: Case, result: Result) -> list[int]:
    """The run's hosts in the user's fabric; empty unless all are GPU hosts there."""
    if not case.fabric or not case.locator or result.host_count != len(result.hosts):
        return []
    rows = [row for name in result.hosts if (row := case.locator.host(name)) is not None]
    are_gpu_hosts = len(rows) == result.host_count and (case.fabric.hosts.node_topology[rows] != NONE).all()
    return rows if are_gpu_hosts else []


def timer_for(case: Case, result: Result, *, as_tuned: bool = False) -> Timer | None:
    """A timer of the run on the user's fabric, if that has its hosts. `as_tuned` lets NCCL choose."""
    if not case.fabric or not (rows := _rows_of(case, result)):
        return None
    hosts = [case.fabric.hosts.name[row] for row in rows]
    return Timer(case, collective_of(result, as_tuned=as_tuned), hosts=hosts, gpus_per_node=result.per_host)


def _collective(case: Case, result: Result) -> Graded:
    if result.size_bytes < _LEAST_BYTES:
        raise RailwrightError("It needs messages of 128M or more, as with `-e 8G`.")
    if result.test not in (*RINGS, "alltoall") or result.ranks % result.host_count:
        raise RailwrightError("Only ring collectives and alltoall with equal ranks per host are graded.")
    # With one rank per host NCCL opens few channels, and healthy sites differ more.
    is_steady = result.size_bytes >= 2**30 and result.test != "alltoall" and result.per_host > 1
    passing, fine = case.min_share or _PASS["large" if is_steady else "medium"], case.min_share or _FINE
    timing, basis = _modelled(case, result)
    if not case.min_share:
        passing = _mark_when_calibrated(passing, timing, result.size_bytes)
    if result.host_count == 1 and not case.snapshot.node and not _rows_of(case, result):
        on_a_mesh = min(1, (result.ranks - 1) / _MESH_PEERS)
        passing, fine = passing * on_a_mesh, fine * on_a_mesh
    dips = sorted(_dips(result, timing, min(1, fine / _FINE)), key=lambda dip: dip.share)
    graded = Graded(result, timing.busbw_gbs, basis, passing, fine=fine, dips=tuple(dips))
    if graded.outcome == "ok" and is_steady and _may_beat_ring(case, result):
        tuned_gbs = _modelled(case, result, as_tuned=True)[0].busbw_gbs
        if tuned_gbs and result.speed < min(fine, _TUNED) * tuned_gbs:
            return replace(graded, tuned_gbs=tuned_gbs)
    return graded


def _mark_when_calibrated(passing: float, timing: Timing, size_bytes: int) -> float:
    """A site's constants lower the expected bandwidth, but not the bandwidth below which it is a fault.

    Constants that expect less than that are not from `calibrate`, and are taken at the user's word.
    """
    assert timing.curve
    built_in_gbs = timing.curve.with_constants_of(built_in_catalog()).busbw_gbs(size_bytes)
    share = timing.busbw_at(size_bytes) / built_in_gbs
    return passing / share if passing <= share < 1 else passing


def _modelled(case: Case, result: Result, *, as_tuned: bool = False) -> tuple[Timing, str]:
    """The run's timing on the user's fabric, or else on a similar cluster, and what gives it."""
    if not (rows := _rows_of(case, result)):
        return on_similar_cluster(case, result, collective_of(result, as_tuned=as_tuned))
    predicted, key = _predictions(case), (result.kind, _hardware_signature(case, rows), as_tuned)
    if key not in predicted and (timer := timer_for(case, result, as_tuned=as_tuned)):
        predicted[key] = timer.time([RINGS_KEEP_TO_RAILS], with_curve=True)  # as any NCCL can run it
    return predicted[key], "the model of this fabric"


def _may_beat_ring(case: Case, result: Result) -> bool:
    """Whether NCCL was free to choose a faster algorithm, as far as the evidence shows."""
    hosts = list(filter(None, map(case.snapshot.host, result.hosts)))
    is_forced = result.variant or any("NCCL_ALGO" in host.variables for host in hosts)
    return result.test == "all_reduce" and not is_forced and has_nvls(hosts)


def _dips(result: Result, timing: Timing, leniency: float) -> Iterator[Dip]:
    for point in result.points:
        expected_gbs = timing.busbw_at(point.size_bytes)
        share = point.busbw_gbs / expected_gbs / leniency if leniency else 1
        if share < (_LOW_LARGE if point.size_bytes >= 2**28 else _LOW_SMALL):
            yield Dip(point, expected_gbs, share < _COLLAPSED)


def _hardware_signature(case: Case, hosts: list[int]) -> object:
    """Pairwise runs come by the thousand. They differ in what their hosts are, and in what those share."""
    assert case.fabric and case.locator
    if len(hosts) > 2:
        return tuple(hosts)
    fabric, locator = case.fabric, case.locator
    firsts = (locator.ports_of.get(locator.by_slot.get((host, 0), NONE), [])[:1] for host in hosts)
    leaves = {int(fabric.ports.device[row ^ 1]) for rows in firsts for row in rows}
    return tuple(fabric.hosts.node_topology[hosts]), len(set(fabric.hosts.domain[hosts])), len(leaves)

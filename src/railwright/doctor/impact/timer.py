"""The user's job, or a large all-reduce, timed with some faults and without others.

The models load Numba, which a diagnosis with nothing to time should not wait for, so they are imported late.
"""

import gc
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from railwright.base.errors import NoRouteError, RailwrightError, counted
from railwright.base.notes import Note, NoteCode
from railwright.doctor.effects import Choice, Effect, depends_on_routing
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.facts.manager import routing_of
from railwright.doctor.facts.nccl_choices import forced_algorithm, has_nvls, usual_number
from railwright.doctor.facts.placement import placement_of
from railwright.doctor.impact.applying import health_with
from railwright.doctor.impact.restoring import restored
from railwright.doctor.result import NOTICEABLE
from railwright.doctor.workings import Setup
from railwright.fabric.model import Fabric

if TYPE_CHECKING:
    from railwright.collectives.timing import Curve


@dataclass(frozen=True)
class Collective:
    """A collective to time. Without an `algorithm`, NCCL chooses."""

    name: str = "all_reduce"
    size_bytes: int = 2**33
    algorithm: str | None = None
    has_nvls: bool = True


@dataclass(frozen=True)
class Timing:
    """The time of a collective or of a training step."""

    time_s: float
    busbw_gbs: float | None = None
    scaling_efficiency: float | None = None
    curve: "Curve | None" = None  # of a collective, if asked for. It holds arrays the size of the fabric

    def busbw_at(self, size_bytes: int) -> float:
        """The collective's bus bandwidth in GB/s at any size."""
        assert self.curve
        return self.curve.busbw_gbs(size_bytes)


class Timer:
    """Times a collective on the case's fabric, or without one, the case's training job."""

    def __init__(self, case: Case, collective: Collective | None, **placement: Any) -> None:
        from railwright.collectives.network import Network
        from railwright.collectives.options import Options

        assert case.locator
        self._job, self._locator, self._collective = case.job, case.locator, collective
        self._placement = _settings_of(case) | placement
        self._timings: dict[object, Timing] = {}
        healthy = Network(
            self._locator.fabric, replace(Options(**self._placement), cross_nic=None), hash_seeds=1
        )
        if healthy.setting.nccl.cross_nic == 0:  # no other value has a route, which is a finding of its own
            self._placement["cross_nic"] = 0
        job, self.routing = healthy.job, healthy.routing
        self.hosts: tuple[str, ...] = tuple(self._locator.fabric.hosts.name[host] for host in job.hosts)
        self._host_set = frozenset(self.hosts)
        self.ranks: int = job.ranks
        self.size = f"{counted(job.ranks, 'GPU')} of {counted(len(job.hosts), 'host')}"

    @property
    def is_training(self) -> bool:
        return self._collective is None

    def leaves_out(self, host: str) -> bool:
        """Whether the fabric has this host, and the job does not."""
        row = self._locator.host(host) if host else None
        return row is not None and self._locator.fabric.hosts.name[row] not in self._host_set

    def setup(self, present: Sequence[Effect] = (), repaired: Sequence[Effect] = ()) -> Setup:
        """What `time` runs the job on."""
        locator = restored(self._locator, present, repaired)
        health = health_with(present, locator, self.hosts[0])
        options = self._placement | {one.name: one.repaired for one in repaired if isinstance(one, Choice)}
        options |= {one.name: one.faulty for one in present if isinstance(one, Choice)}
        if locator is not self._locator and self._locator.fabric.routes and not options.get("routing"):
            options["routing"] = "static"
        return Setup(locator.fabric, health, options)

    def time(
        self, present: Sequence[Effect] = (), repaired: Sequence[Effect] = (), *, with_curve: bool = False
    ) -> Timing:
        setup = self.setup(present, repaired)
        wiring = setup.fabric is self._locator.fabric or (present, repaired)
        key = setup.health.digest(), with_curve, repr((setup.options, wiring))
        if key not in self._timings:
            options = {**setup.options, "conditions": setup.health}
            self._timings[key] = self._run(setup.fabric, options, with_curve)
            gc.collect(0)  # the collector may be paused, and the model's arrays are held in cycles
        return self._timings[key]

    def slowdown(
        self, effects: Sequence[Effect], repaired: Sequence[Effect] = ()
    ) -> tuple[float | None, str | None]:
        """The slowdown and a note on it, or why there is none. `repaired` are other faults to put right."""
        try:
            slowdowns = self._slowdowns(effects, repaired)
        except NoRouteError as error:
            return None, Note(f"The job cannot run: {error}", NoteCode.NO_ROUTE)
        except RailwrightError as error:
            return None, f"Its impact cannot be predicted: {error}"
        worse = max(slowdowns.values())
        if worse < NOTICEABLE * min(slowdowns.values()):
            return worse, None
        both = ", and ".join(f"{figure:.2f} with {routing} routing" for routing, figure in slowdowns.items())
        note = f"The slowdown is {both}. The worse counts until opensm.conf or --routing says which."
        return worse, Note(note, NoteCode.ROUTING)

    def at_worst(self, effects: Sequence[Effect]) -> "Timer":
        """This timer, with the routing under which the effects cost most, if the routing is unknown."""
        with suppress(RailwrightError):
            slowdowns = self._slowdowns(effects)
            if max(slowdowns.values()) >= NOTICEABLE * slowdowns[self.routing]:
                return self._routed(max(slowdowns, key=slowdowns.__getitem__))
        return self

    def on_hosts(self, hosts: Sequence[str]) -> "Timer":
        """The same job, on as many other hosts."""
        timer = copy(self)
        timer.hosts = tuple(hosts)
        timer._placement = self._placement | {"hosts": list(hosts), "placement": "packed"}
        timer._host_set = frozenset(hosts)
        return timer

    def _slowdowns(self, effects: Sequence[Effect], repaired: Sequence[Effect] = ()) -> dict[str, float]:
        """By routing: the one in use, and InfiniBand's other one if nothing says which is in use."""
        slowdowns = {self.routing: self._ratio(effects, repaired)}
        is_open = self._locator.fabric.transport == "infiniband" and "routing" not in self._placement
        if is_open and any(map(depends_on_routing, effects)):
            other = "static" if self.routing == "adaptive" else "adaptive"
            with suppress(RailwrightError):  # no engine can route this fabric, so it is not routed so
                slowdowns[other] = self._routed(other)._ratio(effects, repaired)
        return slowdowns

    def _ratio(self, effects: Sequence[Effect], repaired: Sequence[Effect]) -> float:
        """Routes around a fault may be luckier, which is no gain."""
        return max(1.0, self.time(effects, repaired).time_s / self.time((), [*effects, *repaired]).time_s)

    def _routed(self, routing: str) -> "Timer":
        timer = copy(self)  # which shares the timings, whose keys include the routing
        timer.routing, timer._placement = routing, self._placement | {"routing": routing}
        return timer

    def _run(self, fabric: Fabric, options: Mapping[str, Any], with_curve: bool) -> Timing:
        from railwright.collectives.network import Network
        from railwright.collectives.options import Options
        from railwright.training.train import train

        if not (one := self._collective):
            assert self._job is not None
            step = train(fabric, self._job, **options)
            return Timing(step.step_time_s, scaling_efficiency=step.scaling_efficiency)
        network = Network(fabric, Options(**options))
        curve = network.curve(one.name, None, one.algorithm)
        if not one.has_nvls:
            curve = curve.among(lambda algorithm: not algorithm.uses_nvls)
        best = curve.at(one.size_bytes)
        busbw_gbs = best.shape.busbw_gbs(one.size_bytes, best.time_us)
        return Timing(best.time_us / 1e6, busbw_gbs, curve=curve if with_curve else None)


@once_per_case
def _settings_of(case: Case) -> dict[str, Any]:
    hosts = list(case.snapshot.hosts.values())
    queue_pairs, cross_nic = (
        usual_number(hosts, name) for name in ("NCCL_IB_QPS_PER_CONNECTION", "NCCL_CROSS_NIC")
    )
    options = {
        "queue_pairs": min(max(queue_pairs, 1), 128) if queue_pairs else None,
        "cross_nic": cross_nic if cross_nic in (0, 1, 2) else None,
        "routing": routing_of(case),
    }
    return {name: value for name, value in options.items() if value is not None}


@once_per_case
def timer_of(case: Case) -> Timer | None:
    """The timer of the job that slowdowns refer to. None without a fabric."""
    if not case.fabric:
        return None
    return _job_timer(case, all_reduce_of(case) if case.job is None else None)


@once_per_case
def all_reduce_of(case: Case) -> Collective:
    """A large all-reduce, as the hosts' settings let NCCL run it."""
    hosts = list(case.snapshot.hosts.values())
    return Collective(algorithm=forced_algorithm(hosts), has_nvls=has_nvls(hosts))


@once_per_case
def ring_timer_of(case: Case) -> Timer | None:
    """The timer for measured shortfalls, which are shares of the ring's figure. A tree could hide them."""
    if case.fabric and case.job is None:
        return _job_timer(case, Collective(algorithm="ring"))
    return timer_of(case)


def _job_timer(case: Case, collective: Collective | None) -> Timer:
    """On the job's hosts, less any that the fabric lacks. A log that does not fit the job is another's."""
    assert case.locator
    placement, options = placement_of(case), case.job_options
    if not placement or (placement.is_logged and "nodes" in options):
        return Timer(case, collective, **options)
    hosts = [name for name in placement.hosts if case.locator.host(name) is not None]
    try:
        timer = Timer(case, collective, hosts=hosts, **{"gpus_per_node": placement.gpus_per_host, **options})
        with suppress(NoRouteError):
            timer.time()
    except RailwrightError:
        if not placement.is_logged and len(hosts) == len(placement.hosts):
            raise
        return Timer(case, collective, **options)
    return timer

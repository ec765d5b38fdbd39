"""Where a job runs and how it is routed, as the user asks for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from railwright.base.errors import RailwrightError, counted, unknown
from railwright.base.notes import Note, NoteCode
from railwright.catalog.entries import CongestionControl
from railwright.catalog.user import catalog_of
from railwright.fabric.conditions import Conditions
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric
from railwright.fabric.routes import Routes
from railwright.fabric.table import Flags
from railwright.routing.paths import Paths
from railwright.routing.route import tables_for

ROUTINGS = ("static", "adaptive", "ecmp", "spray", "oblivious")
HASHED_ROUTINGS = ("ecmp", "oblivious")
CONGESTION_CONTROLS = ("ideal", "pfc", "dcqcn", "uet")
HASH_SEEDS = 15
MTUS = (256, 512, 1024, 2048, 4096)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Where a job runs, and how its traffic is routed."""

    hosts: str | Iterable[str] | None = None
    nodes: int | None = None
    gpus_per_node: int | None = None
    placement: str = "packed"
    seed: int = 0
    routing: str | None = None
    congestion_control: str | None = None
    queue_pairs: int = 1
    mtu: int = 4096
    retimers: int = 0
    sharp: bool = False
    cross_nic: int | None = None  # NCCL_CROSS_NIC
    other_jobs: Sequence[str] = ()
    conditions: Conditions | Health | None = None

    def __post_init__(self) -> None:
        if not (self.hosts is None or isinstance(self.hosts, str)):
            object.__setattr__(self, "hosts", tuple(self.hosts))
        if isinstance(self.other_jobs, str):
            object.__setattr__(self, "other_jobs", (self.other_jobs,))


def routing_of(fabric: Fabric, options: Options) -> str:
    """The routing that the options ask for, or the fabric's default. Options out of range are refused."""
    multipath = "adaptive" if fabric.transport == "infiniband" else "ecmp"
    routing = options.routing or ("static" if fabric.routes else multipath)
    if routing not in ROUTINGS:
        raise unknown("routing", routing, ROUTINGS)
    if routing == "static" and fabric.transport != "infiniband":
        raise RailwrightError(
            f"static routing is InfiniBand's, and {fabric.name} is RoCE. Its single-path routing is ecmp."
        )
    if routing == "ecmp" and fabric.transport != "roce":
        raise RailwrightError(
            f"ECMP is Ethernet's, and {fabric.name} is InfiniBand. Its single-path routing is static."
        )
    control_of(fabric, options.congestion_control)
    limits = ("queue pairs", options.queue_pairs, 1, 128), ("retimers", options.retimers, 0, 8)
    for what, value, least, most in limits:
        if value not in range(least, most + 1):
            raise RailwrightError(f"the number of {what} is {value}, and must be from {least} to {most}.")
    if options.cross_nic not in (None, 0, 1, 2):
        raise RailwrightError(f"NCCL_CROSS_NIC is 0, 1 or 2, and not {options.cross_nic}.")
    if not 0 <= options.seed < 2**32:
        raise RailwrightError(f"the seed is {options.seed}, and must be from 0 to {2**32 - 1:,}.")
    if options.mtu not in MTUS:
        raise RailwrightError(f"RDMA's MTU is one of {', '.join(map(str, MTUS))}, and not {options.mtu}.")
    return routing


def control_of(fabric: Fabric, name: str | None) -> CongestionControl:
    """The congestion control of this name. Without one it is ideal."""
    name = name or "ideal"
    if name not in CONGESTION_CONTROLS:
        raise unknown("congestion control", name, CONGESTION_CONTROLS)
    if name in ("dcqcn", "uet") and fabric.transport != "roce":
        raise RailwrightError(
            f"{name} is Ethernet's, and {fabric.name} is InfiniBand. Choose pfc for its credits alone, "
            "or ideal for congestion control that works well."
        )
    return catalog_of(fabric).congestion_controls[name]


def paths_of(
    fabric: Fabric, health: Health, routing: str, seed: int, hash_seeds: int, control: str | None = None
) -> Paths:
    """The paths that traffic takes. A hashed routing is worked out under `hash_seeds` seeds."""
    transport, is_hashed = catalog_of(fabric).transports[fabric.transport], routing in HASHED_ROUTINGS
    steering = control_of(fabric, control).steering
    if steering is None or routing not in ("oblivious", "adaptive"):
        steering = 0 if is_hashed else 1
    return Paths(
        fabric,
        fabric.links.rate_gbps * health.links,
        transport.switch_us,
        _tables(fabric, health.links > 0) if routing == "static" else None,
        range(seed * hash_seeds, (seed + 1) * hash_seeds) if is_hashed else range(0),
        transport.entropy_values if routing == "oblivious" else 1,
        steering,
    )


_NEW_TABLES: WeakKeyDictionary[Fabric, Routes] = WeakKeyDictionary()  # many jobs may be timed on one fabric


def _tables(fabric: Fabric, working: Flags) -> Routes:
    """New tables are made for the whole fabric and then repaired, or a fault would change every route."""
    if fabric.routes is None:
        if fabric not in _NEW_TABLES:
            _NEW_TABLES[fabric] = tables_for(fabric, np.ones_like(working))
        if working.all():
            return _NEW_TABLES[fabric]
        fabric = replace(fabric, routes=_NEW_TABLES[fabric])
    return tables_for(fabric, working)


def routing_note(paths: Paths, queue_pairs: int, *, any_seed: bool = False, average: str = "median") -> Note:
    """How the traffic was routed. With `any_seed`, the note holds for runs under other seeds too."""
    if paths.routes and paths.routes is paths.fabric.routes:
        text = "Static routing, by the fabric's own tables."
    elif paths.routes and paths.fabric.routes:
        text = "Static routing, by the fabric's own tables, repaired; a subnet manager's repair may differ."
    elif paths.routes:
        text = f"Static routing, by new tables of the {paths.routes.engine} engine; the real ones may differ."
    elif not paths.seeds:
        text = "Each connection spreads over all its shortest paths, as in adaptive routing or spraying."
    else:
        text = f"ECMP hashes {counted(queue_pairs, 'queue pair')} per connection."
        if paths.entropy_values > 1:
            text = f"Oblivious spraying hashes each queue pair as {paths.entropy_values:,} equal flows."
        if len(paths.seeds) > 1:
            text += f" This is the {average} of {len(paths.seeds)} seeds."
        elif not any_seed:
            text += " This is one seed; others differ."
        if paths.hashed_evenly:
            text += " With so many flows, an even spread stands in for hashing them."
    return Note(text, NoteCode.ROUTING)


def control_note(fabric: Fabric, control: CongestionControl) -> str:
    """How congestion was taken to be handled."""
    flow_control = "PFC" if fabric.transport == "roce" else "credits"
    if control.name == "ideal":
        return (
            "Congestion control is ideal: full links are shared fairly and pause no others. "
            f"--congestion-control pfc shows {flow_control} alone."
        )
    if control.pauses:
        text = (
            f"Flow control by {flow_control} works alone: a full link pauses those that feed it, and "
            "holds up all traffic of that priority on them."
        )
    elif control.name == "dcqcn":
        text = (
            f"DCQCN keeps {control.contended_efficiency:.0%} of an overloaded link busy; tuning changes that."
        )
    else:
        text = "Ultra Ethernet shares full links fairly, and moves part of the traffic off a slow one."
    return f"{text} This follows packet-level simulations, not measurements."

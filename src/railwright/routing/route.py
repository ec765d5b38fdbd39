"""Route a fabric as a subnet manager does, and grade the result."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted
from railwright.base.notes import warning
from railwright.base.result import Result
from railwright.fabric.conditions import Conditions, describe, health_under
from railwright.fabric.model import Fabric
from railwright.fabric.routes import Routes
from railwright.fabric.table import NONE, Ints
from railwright.routing.discovery import Sweep, sweep
from railwright.routing.engines.choice import AUTO, engine_named
from railwright.routing.grade import Grade, grade_tables, least_max_load
from railwright.routing.lids import changed_lids, missed_by, with_lids, with_lids_from
from railwright.routing.manager import Manager, load_kernels
from railwright.routing.repair import moved_pairs
from railwright.routing.weak_points import WeakPoint
from railwright.routing.weak_points import weak_points as find_weak_points

_UNEVEN = 1.3  # times the lower bound


@dataclass(frozen=True)
class Routing(Grade, Result):
    """What `route` returns: the routed fabric, and the grade of its tables."""

    engine: str
    reason: str  # for that engine, or what was done to the tables
    least_max_link_load: int  # a lower bound; the best possible tables may exceed it
    routing_s: float  # from the loaded fabric to the finished tables
    changed_entries: int | None  # by a repair
    rebalanced_entries: int | None  # those of them that changed only to spread the load
    moved_pairs: int | None  # that the repair gave another route
    lost_adapters: tuple[str, ...]  # that the failures cut off, and that no pair counts
    lost_hosts: tuple[str, ...]  # that have no adapter left
    sweep: Sweep | None
    weak_points: tuple[WeakPoint, ...] | None
    notes: tuple[str, ...]
    fabric: Fabric = field(repr=False)  # with its LIDs, and the tables as `routes`

    _TABLES = ("hottest_links", "weak_points")


def route(
    fabric: Fabric,
    *,
    engine: str | None = None,
    conditions: Conditions | None = None,
    start: str | None = None,
    lids_from: Fabric | None = None,
    hosts: str | Iterable[str] | None = None,
    weak_points: bool = False,
) -> Routing:
    """Give LIDs, fill every switch's forwarding table, and grade the tables.

    A fabric that has tables keeps them, repaired for what has failed, unless an `engine` is named. `start` is
    where the sweep begins, and only its subnet is graded. `lids_from` is an earlier fabric whose LIDs are
    kept. `hosts` limits the grading to their adapters.
    """
    require_infiniband(fabric)
    name = engine_named(engine or AUTO)
    old = fabric.routes if engine is None and start is None and lids_from is None else None
    given, fabric = fabric, fabric if lids_from is None else with_lids_from(fabric, lids_from)
    manager = Manager(fabric, health_under(conditions, fabric).links > 0)
    swept, found, repair = None, None, None
    load_kernels(for_repair=old is not None and not manager.working.all())
    started = time.perf_counter()
    if start is not None:
        swept, found = sweep(fabric, manager.graph, start)
    if old is None:
        routes, reason = manager.new_routes(name, found)
    elif len(old.failed) < (~manager.working).sum():
        if (old.known < old.tables.shape[1]).any():
            raise RailwrightError(
                f"cannot tell: {fabric.name} lacks some forwarding tables, so they cannot be repaired. "
                "Dump them again, or start over with --engine auto."
            )
        repair = manager.repaired(old)
        routes, reason = repair.routes, repair.how
    else:
        routes, reason = old, "the fabric's own tables"
    routing_s = time.perf_counter() - started

    graph = manager.graph
    lost_ports, lost_hosts = _lost(manager, found)
    adapters = _graded(manager, lost_ports, found, hosts)
    grade = grade_tables(fabric, graph, routes, adapters)[0]
    least = least_max_load(graph, manager.tier, np.bincount(graph.far_switch[adapters], minlength=len(graph)))
    notes = [*describe(conditions, fabric), *_notes(manager, routes, grade, swept)]
    changed, moved = None, None
    if old and repair:
        changed = int(np.count_nonzero(routes.tables != old.tables))
        moved = moved_pairs(fabric, graph, old, routes, adapters)
    if changed and grade.max_link_load > _UNEVEN * least:
        notes.append("A repair moves few routes. --engine auto starts over, and may balance better.")
    if old is None and (renumbered := changed_lids(given, routes)):
        notes.append(f"{counted(renumbered, 'switch or port gets', 'switches or ports get')} another LID.")
    if not fabric.spec:
        notes += fabric.notes
    return Routing(
        **{spec.name: getattr(grade, spec.name) for spec in fields(Grade)},
        engine=routes.engine,
        reason=reason,
        least_max_link_load=least,
        routing_s=routing_s,
        changed_entries=changed,
        rebalanced_entries=repair.rebalanced_entries if repair else None,
        moved_pairs=moved,
        lost_adapters=tuple(map(fabric.port_name, lost_ports)),
        lost_hosts=tuple(fabric.hosts.name[lost_hosts].tolist()),
        sweep=swept,
        weak_points=find_weak_points(fabric, graph, manager.tier) if weak_points else None,
        notes=tuple(notes),
        fabric=with_lids(fabric, routes),
    )


def require_infiniband(fabric: Fabric) -> None:
    """Refuse a fabric that has no forwarding tables because it is RoCE."""
    if fabric.transport != "infiniband":
        raise RailwrightError(
            f"forwarding tables are InfiniBand's, and {fabric.name} is a RoCE fabric. `railwright trace` "
            "shows its equal-cost paths."
        )


def problems_of(result: Routing) -> list[str]:
    """What makes the routes unfit for use, as phrases. Empty if nothing does."""
    counts = {
        "adapters are lost": len(result.lost_adapters),
        "some pairs of adapters cannot reach each other": result.unreachable_pairs,
        "routes to further LIDs are broken": result.broken_lmc_routes,
        "the routes can deadlock": result.credit_loop,
        "some routes cannot be checked": result.unknown_pairs,
    }
    return [problem for problem, count in counts.items() if count]


def tables_for(fabric: Fabric, working: np.ndarray) -> Routes:
    """The fabric's own tables, repaired if more has failed, or else new ones."""
    require_infiniband(fabric)
    manager, old = Manager(fabric, working), fabric.routes
    if old is None:
        return manager.new_routes()[0]
    whole = (old.known == old.tables.shape[1]).all()
    return manager.repaired(old).routes if whole and len(old.failed) < (~working).sum() else old


def _lost(manager: Manager, found: Ints | None) -> tuple[Ints, Ints]:
    """The adapter ports cut off from the sweep or from most of their component, and the hosts with none."""
    fabric, whole, graph = manager.fabric, manager.whole, manager.graph
    ports = manager.adapters(whole)
    if graph is whole and found is None:
        return ports[:0], ports[:0]
    size, missed = np.bincount(graph.component, graph.adapters)[graph.component], np.zeros(len(graph), bool)
    if found is not None:
        size[found != NONE], missed = np.inf, missed_by(found, fabric.devices.subnet[graph.devices])
    by_size = np.lexsort((-size, whole.component))
    largest = graph.component[by_size[np.unique(whole.component[by_size], return_index=True)[1]]]
    kept = (graph.far_switch[ports] != NONE) & np.isin(graph.component[whole.far_switch[ports]], largest)
    kept &= ~missed[whole.far_switch[ports]]
    host = fabric.devices.host[fabric.ports.device[ports]]
    return ports[~kept], np.setdiff1d(host[~kept], [*host[kept], NONE])


def _graded(manager: Manager, lost: Ints, found: Ints | None, hosts: str | Iterable[str] | None) -> Ints:
    """The adapter ports whose pairs are counted."""
    fabric, ports = manager.fabric, np.setdiff1d(manager.adapters(), lost)
    if found is not None:
        ports = ports[found[manager.graph.far_switch[ports]] != NONE]
    if hosts is not None:
        chosen = hostlist.select(hosts, fabric.hosts.name.tolist())
        ports = ports[np.isin(fabric.devices.host[fabric.ports.device[ports]], chosen)]
    return ports


def _notes(manager: Manager, routes: Routes, grade: Grade, swept: Sweep | None) -> list[str]:
    notes = []
    if routes.lanes:
        notes.append(
            warning(
                "These routes are free of deadlock only on two virtual lanes. Forwarding tables do not set "
                "lanes, so loading them alone is not safe."
            )
        )
    if routes.engine == "imported":
        notes.append(
            "A dump of tables shows neither virtual lanes nor adaptive routing, so one lane is assumed."
        )
    if grade.unknown_pairs:
        notes.append(warning("The dump is incomplete, so loads are too low and a credit loop may be hidden."))
    subnets = len(np.unique(manager.fabric.devices.subnet[manager.graph.devices]))
    if subnets > 1:
        graded = "on its own, and only the swept one is graded" if swept else "and graded on its own"
        notes.append(f"Each of the {counted(subnets, 'subnet')} is routed {graded}.")
    if not subnets:
        notes.append("There is no switch to route.")
    return notes

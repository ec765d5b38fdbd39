"""The subnet manager's work: LIDs, then tables made or repaired."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from railwright.base.errors import RailwrightError
from railwright.fabric.graph import SwitchGraph, switch_graph
from railwright.fabric.model import Devices, Fabric, Hosts, Kind, Links, Ports
from railwright.fabric.routes import Routes
from railwright.fabric.table import NONE, Flags, Ints
from railwright.fabric.tiers import infer_tiers
from railwright.routing.balance import balance, fair_shares
from railwright.routing.endpoints import endpoints_of, wiring_of
from railwright.routing.engines import dimension_order, fat_tree, min_hop, sites, up_down
from railwright.routing.engines.choice import AUTO, ENGINES, best_scheme, is_tree, scheme_of
from railwright.routing.fill import fill_tables, route_further_lids
from railwright.routing.grade import credit_cycle
from railwright.routing.lids import assign_lids
from railwright.routing.nexthops import Scheme, Unsuited
from railwright.routing.repair import repair_tables
from railwright.routing.walk import walk

# A repair may change this many entries for balance: so many for each that had to change, or else a few.
_MOVES_PER_FORCED = 2
_FEW_ENTRIES = 100


@dataclass(frozen=True)
class Repair:
    """Tables repaired after a failure."""

    routes: Routes
    how: str
    rebalanced_entries: int  # that still worked, and changed only to spread the load


@dataclass(frozen=True)
class Manager:
    """A subnet manager, for a fabric in which some links may have failed."""

    fabric: Fabric
    working: Flags  # by link

    @cached_property
    def whole(self) -> SwitchGraph:
        return switch_graph(self.fabric)

    @cached_property
    def graph(self) -> SwitchGraph:
        return self.whole if self.working.all() else switch_graph(self.fabric, self.working)

    @cached_property
    def tier(self) -> Ints:
        """A design knows its tiers. Otherwise they are inferred from the wiring, as a real manager must."""
        known: Ints = self.fabric.devices.tier[self.whole.devices]
        return np.asarray(known if self.fabric.spec else infer_tiers(self.whole))

    def adapters(self, graph: SwitchGraph | None = None) -> Ints:
        """The host adapters' ports that have a working link to a switch."""
        ports = self.fabric.adapter_ports()
        return np.compress((self.graph if graph is None else graph).far_switch[ports] != NONE, ports)

    def new_routes(self, engine: str = AUTO, found: Ints | None = None) -> tuple[Routes, str]:
        """New tables, and why this engine. `found` is a sweep's order, in which new LIDs are then given."""
        fabric, graph = self.fabric, self.graph
        if engine == AUTO:
            scheme, reason = best_scheme(self.whole, graph, self.tier)
        else:
            try:
                scheme, reason = scheme_of(engine, self.whole, graph, self.tier), "as asked"
            except Unsuited as fault:
                problem = f"{engine} cannot route {fabric.name}: {fault}."
                raise RailwrightError(f"{problem} updn routes any wiring.") from None
        lids = assign_lids(fabric, self.whole, found)
        endpoints, wiring = endpoints_of(fabric, graph, *lids), wiring_of(fabric, graph)
        ends = lids[1] + (1 << fabric.ports.lmc.astype(int))  # of failed ports too, which keep their LIDs
        width = max(endpoints.width, int(ends[lids[1] > 0].max(initial=0)))
        tables, pairs = fill_tables(graph, scheme, endpoints, wiring, width)
        if scheme.engine != dimension_order.NAME:
            balance(graph, scheme, endpoints, wiring, tables, pairs, fair_shares(graph, scheme.tier, pairs))
        route_further_lids(graph, scheme, endpoints, wiring, tables)
        return self._routes(scheme, lids, tables), reason

    def _routes(self, scheme: Scheme, lids: tuple[Ints, Ints], tables: Ints) -> Routes:
        known = np.full(len(self.graph), len(tables))
        tops = np.zeros(0, int) if scheme.top is None else scheme.top
        failed = np.flatnonzero(~self.working)
        routes = Routes(scheme.engine, self.graph.devices, *lids, tables.T, known, failed, tops, scheme.lanes)
        if scheme.engine == sites.NAME and not self._has_credit_loop(one_lane := replace(routes, lanes=None)):
            return one_lane
        return routes

    def _has_credit_loop(self, routes: Routes) -> bool:
        return bool(credit_cycle(self.graph, walk(self.fabric, self.graph, routes, self.adapters()).waits))

    def repaired(self, old: Routes) -> Repair:
        """A small repair that makes no new credit loop."""
        fabric, graph = self.fabric, self.graph
        was_working = np.ones(len(fabric.links), bool)
        was_working[old.failed] = False
        before = switch_graph(fabric, was_working)
        walked = walk(fabric, before, old, self.adapters(before))
        load = np.zeros(len(fabric.ports), np.int64)
        load[before.directed_link] = walked.pairs
        had_loop = bool(credit_cycle(before, walked.waits))
        routes, scheme, how = self._rerouted(old, load[graph.directed_link], had_loop)
        forced = int(np.count_nonzero(routes.tables != old.tables))
        if not forced:
            return Repair(routes, how, 0)
        most_moves = max(_FEW_ENTRIES, _MOVES_PER_FORCED * forced)
        balanced = self._rebalanced(routes, scheme, load[graph.directed_link], most_moves, had_loop)
        unforced = (balanced.tables != old.tables) & (routes.tables == old.tables)
        return Repair(balanced, how, int(np.count_nonzero(unforced)))

    def _rerouted(self, old: Routes, load: Ints, had_loop: bool) -> tuple[Routes, Scheme, str]:
        """Tables in which only what must change has changed, the scheme of the new entries, and how."""
        graph, lids = self.graph, (old.switch_lids, old.port_lids)
        endpoints, wiring = endpoints_of(self.fabric, graph, *lids), wiring_of(self.fabric, graph)

        def attempt(scheme: Scheme, *, strict: bool) -> Routes:
            tables = np.array(old.tables.T, order="C")
            repair_tables(scheme, endpoints, wiring, tables, load.copy(), strict=strict)
            routes = self._routes(scheme, lids, tables)
            return routes if strict else replace(routes, engine=old.engine, lanes=old.lanes)

        why_not = ""
        if old.engine in ENGINES:
            try:
                scheme = scheme_of(old.engine, self.whole, graph, self.tier, old.tops)
                routes = attempt(scheme, strict=True)
                if old.lanes or not routes.lanes:
                    return routes, scheme, "repaired"
                why_not = f"{old.engine} would need a second virtual lane; "
            except Unsuited as fault:
                why_not = f"{fault}; "
        safe = fat_tree.NAME if is_tree(self.whole, self.tier) else up_down.NAME
        scheme = scheme_of(safe, self.whole, graph, self.tier)
        for detours in (scheme, min_hop.scheme(graph)):
            routes = attempt(detours, strict=False)
            if had_loop or not self._has_credit_loop(routes):
                return routes, detours, f"{why_not}repaired by detours"
        done = f"{why_not}detours would deadlock, so the tables are brought into line with {safe}"
        return attempt(scheme, strict=True), scheme, done

    def _rebalanced(
        self, routes: Routes, scheme: Scheme, load: Ints, most_moves: int, had_loop: bool
    ) -> Routes:
        """Relieve the edges that carry more than their share, and more than their `load` before the failure.

        The moves are kept only if the busiest of those edges gains, and they make no new credit loop.
        """
        fabric, graph, adapters = self.fabric, self.graph, self.adapters()
        pairs = walk(fabric, graph, routes, adapters).pairs
        limit = np.maximum(fair_shares(graph, scheme.tier, pairs), load)
        if (pairs <= limit).all():
            return routes
        tables = np.array(routes.tables.T, order="C")
        endpoints = endpoints_of(fabric, graph, routes.switch_lids, routes.port_lids)
        balance(graph, scheme, endpoints, wiring_of(fabric, graph), tables, pairs.copy(), limit, most_moves)
        balanced = replace(routes, tables=tables.T)
        after = walk(fabric, graph, balanced, adapters)
        gains = after.pairs[after.pairs > limit].max(initial=0) < pairs[pairs > limit].max()
        gains &= after.pairs.max() <= pairs.max()
        return balanced if gains and (had_loop or not credit_cycle(graph, after.waits)) else routes


@cache
def load_kernels(*, for_repair: bool = False) -> None:
    """Route three switches, so that a timing leaves out the loading of kernels."""
    kinds = [Kind.SWITCH] * 3 + [Kind.ADAPTER] * 4
    devices = 0, 2, 0, 2, 1, 2, 3, 0, 4, 1, 5, 1, 6, 0  # by port, so each two are a link
    numbers = 1, 1, 2, 2, 1, 3, 1, 3, 1, 2, 1, 3, 1, 4
    table = Devices.of(7, name=list("abcdefg"), kind=kinds)
    tiny = Fabric("tiny", Hosts.of(0), table, Ports.of(14, device=devices, number=numbers), Links.of(7))
    routes, _ = Manager(tiny, np.ones(7, bool)).new_routes(min_hop.NAME)
    if for_repair:
        Manager(tiny, np.arange(7) > 0).repaired(routes)

"""A link's bandwidth, from the perftest runs that are known to have crossed it.

One good run shows that a directed link can carry that much. A slow run shows only that something on its
path cannot, so it fails a link when the other runs leave no other suspect.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from railwright.acceptance.criteria import Bandwidth
from railwright.acceptance.links import Site, Subject
from railwright.acceptance.result import Check
from railwright.base.units import format_rate
from railwright.doctor.facts.manager import routing_of
from railwright.doctor.grading.results import Result, link_result
from railwright.fabric.graph import switch_graph
from railwright.fabric.table import NONE
from railwright.records.perftest import Run
from railwright.snapshot.rates import is_slow


@dataclass(frozen=True, eq=False)
class _Flow:
    """One direction of a run."""

    result: Result
    rows: tuple[int, ...]  # the directed links that it is known to cross
    is_whole: bool  # it crosses no others


class Flows:
    """The runs in the evidence, by the directed links that they cross."""

    def __init__(self, site: Site) -> None:
        self._site, self._rates_gbps = site, site.fabric.links.rate_gbps.tolist()
        self._has_tables = bool(site.case.snapshot.cabling and site.fabric.routes)
        self._is_pinned = self._has_tables and routing_of(site.case) == "static"
        self._over: dict[int, list[_Flow]] = defaultdict(list)
        for flow in self._flows():
            if any(is_slow(self._rates_gbps[row // 2], flow.result.speed) for row in flow.rows):
                site.unplaced[flow.result.evidence.file] = None  # too quick for these links as they are now
                continue
            for row in flow.rows:
                self._over[row].append(flow)
        self._best = {
            row: max(flows, key=lambda flow: flow.result.speed) for row, flows in self._over.items()
        }

    def _flows(self) -> Iterator[_Flow]:
        site, apart = self._site, []
        devices = site.fabric.ports.device.tolist()
        for reading in site.case.snapshot.runs.links:
            if not reading.data.best_gbps:
                continue
            run, result = reading.data, link_result(site.case, reading)
            if not (ends := self._ends(run, result)):
                site.unplaced[reading.file] = None
                continue
            server_sends = (run.verb == "read") != run.is_reversed
            ways = [ends, ends[::-1]] if run.bidirectional else [ends[::-1] if server_sends else ends]
            for source, target in ways:
                if source is None or target is None:
                    yield _Flow(result, (ends[0] if target is None else ends[0] ^ 1,), False)
                elif source == target ^ 1 or devices[source ^ 1] == devices[target ^ 1]:
                    yield _Flow(result, tuple({source, target ^ 1}), True)
                else:
                    apart.append((result, source, target))
        paths = self._paths([(source, target) for _, source, target in apart])
        for (result, source, target), path in zip(apart, paths, strict=True):
            yield _Flow(result, path or (source, target ^ 1), bool(path))

    def _ends(self, run: Run, result: Result) -> tuple[int, int | None] | None:
        """The client's port, and the server's if the log names it. None for a loopback or two ports."""
        site = self._site
        if len(result.ends) < 2 or not run.device or run.parameters.get("dual port") == "ON":
            return None
        client, server = result.ends
        own = site.row_of(replace(client, number=run.port or 1))
        other = site.row_of(replace(server, number=run.server_port or 1)) if run.server_device else None
        is_remote = site.locator.host(server.host) not in (None, site.locator.host(client.host))
        return (own, other) if own is not None and (is_remote or other not in (None, own)) else None

    def _paths(self, pairs: list[tuple[int, int]]) -> list[tuple[int, ...]]:
        """The directed links between each two adapters' ports, or none where no table gives them."""
        fabric = self._site.fabric
        if not (self._is_pinned and pairs and fabric.routes):
            return [() for _ in pairs]
        from railwright.probe.bench.survey import follow_tables  # these load Numba
        from railwright.routing.endpoints import wiring_of

        graph, (sources, targets) = switch_graph(fabric), np.array(pairs).T
        first = graph.far_switch[sources]
        hops, arrives = follow_tables(graph, fabric.routes, wiring_of(fabric, graph).edge_at, first, targets)
        arrives &= (first != NONE) & (graph.far_switch[targets] != NONE)
        return [
            (source, *(row for row in path if row != NONE), target ^ 1) if has_path else ()
            for (source, target), path, has_path in zip(pairs, hops.tolist(), arrives, strict=True)
        ]

    def check(self, least: Bandwidth, link: Subject) -> Check:
        """A link passes when a run in each direction reaches the figure."""
        best = [self._best[row].result for row in link.rows if row in self._best]
        if not best:
            return Check("untested", reason=self._why_no_run(link))
        gbps, least_gbps = min(one.speed for one in best), least.gbps or least.share * link.rate_gbps
        check = Check(
            "untested", format_rate(gbps), evidence=tuple(dict.fromkeys(one.evidence for one in best))
        )
        if not least_gbps > 0:
            return replace(check, reason="the line rate is unknown")
        if gbps >= least_gbps:
            is_both = len(best) == len(link.rows)
            return replace(check, verdict="pass") if is_both else replace(check, reason="tested one way only")
        if any(self._is_to_blame(row, least_gbps) for row in link.rows):
            return replace(check, verdict="fail", reason=f"below {format_rate(least_gbps)}")
        return replace(check, reason="its runs are slow, but the cause may be elsewhere")

    def _why_no_run(self, link: Subject) -> str:
        fabric = self._site.fabric
        if self._is_pinned or (fabric.devices.host[fabric.ports.device[list(link.rows)]] != NONE).any():
            return "no run is known to cross it"
        if self._has_tables and routing_of(self._site.case) is None:
            return "the tables give a run's path only with --routing static"
        return "only static tables show which runs cross it"

    def _carries(self, row: int, gbps: float) -> bool:
        return row in self._best and self._best[row].result.speed >= gbps

    def _is_to_blame(self, row: int, gbps: float) -> bool:
        if self._carries(row, gbps):
            return False
        partners: set[int] = set()
        for flow in self._over.get(row, ()):
            others = [other for other in flow.rows if other != row]
            is_too_much = any(self._rates_gbps[other // 2] < gbps for other in others)
            if flow.result.why_ungraded or is_too_much or not flow.is_whole:
                continue
            if all(self._carries(other, gbps) for other in others):
                return True
        # A host's link that is slow both ways, with different partners on its own leaf, is what they share.
        for own in () if self._carries(row ^ 1, gbps) else (row, row ^ 1):
            for flow in self._over.get(own, ()):
                others = [other // 2 for other in flow.rows if other != own]
                if flow.is_whole and len(others) == 1 and not flow.result.why_ungraded:
                    partners.update(link for link in others if not self._rates_gbps[link] < gbps)
        return len(partners) > 1

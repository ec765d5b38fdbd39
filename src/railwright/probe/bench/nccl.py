"""Steps 2 and 3: all_reduce_perf in each node, between pairs of nodes, and over the whole job."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from railwright.base import hostlist
from railwright.base.errors import RailwrightError
from railwright.base.notes import warning
from railwright.fabric.graph import components
from railwright.probe.bench.pairing import Pair, partners, rounds_of
from railwright.probe.bench.result import BenchRun, Part
from railwright.probe.bench.survey import Survey

LARGEST_BYTES = 8 * 2**30


def nccl_parts(survey: Survey) -> tuple[list[Part], list[str]]:
    """The parts of steps 2 and 3, and notes."""
    planner = _Planner(survey)
    parts = [
        Part(id, name, title, "all_reduce_perf", "GB/s", tuple(sorted(runs, key=lambda run: run.round)))
        for id, name, title, runs in (
            ("2", "inside-nodes", "NCCL inside each node", planner.inside()),
            ("3a", "node-pairs", "NCCL between pairs of nodes", planner.pairs()),
            ("3b", "whole-job", "NCCL over all the nodes", planner.whole()),
        )
    ]
    return parts, planner.notes


class _Planner:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.job = survey, survey.network.job
        self.names: list[str] = survey.fabric.hosts.name[self.job.hosts].tolist()
        self.gpus = int(self.job.gpus[0])
        self.notes: list[str] = []
        self._expected: dict[Hashable, float | None] = {}
        self._own: list[dict[Pair, int]] = [{} for _ in self.names]  # by node: its ends, by NIC and plane
        for i, end in enumerate(survey.ends):
            self._own[end.node][end.nic, end.plane] = i
        kinds = survey.fabric.hosts.node_topology[self.job.hosts].tolist()
        self._hardware = [  # by node: all of a host that its bandwidth depends on
            (kind, *((rail, str(survey.ends[i].gpu_gbs)) for rail, i in own.items()))
            for kind, own in zip(kinds, self._own, strict=True)
        ]

    def _run(self, round: int, nodes: Sequence[int], algorithm: str | None, signature: Hashable) -> BenchRun:
        """Runs with the same `signature` have the same figure, so the model is asked once for them all."""
        if signature not in self._expected:
            ranks = (np.array(nodes)[:, None] * self.gpus + np.arange(self.gpus)).reshape(1, -1)
            try:
                curve = self.survey.network.curve("all_reduce", ranks, algorithm)
                self._expected[signature] = curve.busbw_gbs(LARGEST_BYTES)
            except RailwrightError as error:
                if None not in self._expected.values():
                    self.notes.append(warning(f"Some NCCL runs have no expected figure: {error}"))
                self._expected[signature] = None
        hosts = tuple(self.names[node] for node in nodes)
        return BenchRun(round, hosts, self._expected[signature], gpus_per_node=self.gpus, algorithm=algorithm)

    def inside(self) -> list[BenchRun]:
        if self.gpus < 2:
            return []
        return [self._run(1, [node], None, hardware[0]) for node, hardware in enumerate(self._hardware)]

    def whole(self) -> list[BenchRun]:
        if len(self.names) < 2:
            return []
        two = len(self.names) == 2 or len(np.unique(self.job.nvlink_domain)) == 2
        return [self._run(1, range(len(self.names)), "Ring" if two else None, "whole")]

    def pairs(self) -> list[BenchRun]:
        survey, domain = self.survey, self.job.nvlink_domain.tolist()
        node_pairs = self._node_pairs()
        flows = [self._flows(a, b) if domain[a] != domain[b] else [] for a, b in node_pairs]
        paths = iter(survey.paths([flow for own in flows for flow in own]))
        loads = []
        for own in flows:
            loads.append(Counter[int]())
            for _ in own:
                loads[-1].update(next(paths).shares)
        rounds = rounds_of(
            [*load, *(("node", node) for node in pair)] for pair, load in zip(node_pairs, loads, strict=True)
        )
        runs, length_m = [], np.nan_to_num(survey.fabric.links.length_m)
        for (a, b), load, round in zip(node_pairs, loads, rounds, strict=True):
            ports, flows_on = np.array(list(load), int), np.array(list(load.values()))
            fullest = (flows_on / survey.capacity_gbs[ports]).max(initial=0)
            longest_km = length_m[ports // 2].max(initial=0) // 1000
            signature = (
                self._hardware[a],
                self._hardware[b],
                domain[a] == domain[b],
                f"{fullest:.4g}",
                longest_km,
            )
            runs.append(self._run(round, (a, b), "Ring", signature))
        return runs

    def _node_pairs(self) -> list[Pair]:
        """Nodes that share all their leaves are paired first. NVLink would bypass the NICs, so never those
        of one NVLink domain, unless there is no other."""
        ends, nodes = self.survey.ends, len(self.names)
        owner = self.job.nvlink_domain.tolist()
        home = [frozenset(ends[i].switch for i in own.values()) for own in self._own]
        if nodes > 1 and len(set(owner)) == 1:
            self.notes.append(
                warning("The hosts are in one NVLink domain, so steps 3 and 4 test NVLink and no NIC.")
            )
            owner, pool = list(range(nodes)), [0] * nodes
        else:
            component = np.unique([end.component for end in ends], return_inverse=True)[1]
            hosts = np.array([end.node for end in ends], int)
            pool = components(nodes + len(ends), hosts, nodes + component)[:nodes].tolist()
        node_pairs = list(dict.fromkeys((min(pair), max(pair)) for pair in partners(home, pool, owner, 2)))
        count = Counter(node for pair in node_pairs for node in pair)
        if nodes > 1 and (short := [name for node, name in enumerate(self.names) if count[node] < 2]):
            self.notes.append(
                f"NCCL finds fewer than two partners for {hostlist.brief(short)}, so a slow pair there does "
                "not say which node is slow."
            )
        return node_pairs

    def _flows(self, a: int, b: int) -> list[Pair]:
        """The ends that may talk: rail to rail, and any to any among those whose rail one node lacks."""
        near, far, ends = self._own[a], self._own[b], self.survey.ends
        pairs = [(i, far[rail]) for rail, i in near.items() if rail in far]
        spare = [j for rail, j in far.items() if rail not in near]
        pairs += [(i, j) for rail, i in near.items() if rail not in far for j in spare]
        return [flow for i, j in pairs if ends[i].component == ends[j].component for flow in ((i, j), (j, i))]

"""The uplinks that each switch has, against those of its peers, of the plan or of the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railwright.base.hostlist import name_shape
from railwright.fabric.graph import switch_graph
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE
from railwright.records.plans import Aliases
from railwright.verify.match import best_matching
from railwright.verify.side import Side

_MOST_SIDEWAYS = 0.1  # of a tree's cables
_LEAST_AGREEMENT = 0.8  # of the cables, for two fabrics to be the same one
_FEW = 1 / 4  # of the usual uplinks
_COMMON = 1 / 3  # of the peers


class Tree:
    """The uplinks and downlinks of each switch. Switches are rows of `Fabric.devices`."""

    def __init__(self, fabric: Fabric) -> None:
        self.fabric, graph, tier = fabric, switch_graph(fabric), fabric.devices.tier.tolist()
        self.up: dict[int, Counter[int]] = {switch: Counter() for switch in graph.devices.tolist()}
        self.down = Counter(dict(zip(graph.devices.tolist(), graph.adapters.tolist(), strict=True)))
        self.below: dict[int, set[int]] = defaultdict(set)
        self.up_ports: dict[int, list[int]] = defaultdict(list)  # their numbers
        ports, sideways = fabric.ports, 0
        rows = graph.directed_link
        ends = ports.device[rows], ports.device[rows ^ 1], ports.number[rows]
        for near, far, number in zip(*(column.tolist() for column in ends), strict=True):
            sideways += tier[near] == tier[far]
            if tier[near] < tier[far]:
                self.up[near][far] += 1
                self.down[far] += 1
                self.below[far].add(near)
                self.up_ports[near].append(number)
        self.is_tree = sideways <= _MOST_SIDEWAYS * len(graph.directed_link)

    @cached_property
    def serves(self) -> dict[int, str]:
        """For each leaf, how most of its hosts are named."""
        fabric, ports = self.fabric, self.fabric.adapter_ports()
        stems = [name_shape(name) for name in fabric.hosts.name]
        hosts, leaves = fabric.devices.host[fabric.ports.device[ports]], fabric.ports.device[ports ^ 1]
        counts = Counter(
            (leaf, stems[host]) for leaf, host in zip(leaves.tolist(), hosts, strict=True) if host != NONE
        )
        return {leaf: stem for (leaf, stem), _ in reversed(counts.most_common())}


@dataclass(frozen=True)
class Lack:
    """The uplinks that one switch is missing."""

    switch: int
    wanted: int  # uplinks in all
    cables: dict[int, int]  # that it should have, to each switch that it has too few to
    absent: dict[str, int]  # likewise, to the switches that the wiring lacks altogether
    ports: frozenset[int]  # the numbers that its uplinks would be on
    against: str  # a clause with a place for `wanted`
    may_be_meant: bool


def against_peers(tree: Tree) -> Iterator[Lack]:
    """The switches with fewer uplinks than their peers, which share half or more of their upper switches."""
    peers_by_uppers: dict[frozenset[int], list[int]] = {}
    totals = {switch: own.total() for switch, own in tree.up.items()}
    for switch, own in tree.up.items():
        if not own or not tree.down[switch]:
            continue
        if (uppers := frozenset(own)) not in peers_by_uppers:
            shared = Counter(other for upper in uppers for other in tree.below[upper])
            found = (one for one, count in shared.items() if 2 * count >= len(uppers) and tree.down[one])
            peers_by_uppers[uppers] = sorted(found, key=totals.__getitem__)
        peers = peers_by_uppers[uppers]
        wanted = totals[peers[len(peers) // 2]]
        if totals[switch] < wanted:
            alike = sum(totals[peer] == totals[switch] for peer in peers)
            models = [peer for peer in peers if totals[peer] == wanted]
            yield from _lack(tree, switch, models, alike > 1 and alike >= _COMMON * len(peers))


def _lack(tree: Tree, switch: int, models: list[int], is_common: bool) -> Iterator[Lack]:
    own, wanted = tree.up[switch], tree.up[models[0]].total()
    load = sorted(tree.down[model] for model in models)[len(models) // 2]
    has_enough = own.total() * load >= wanted * tree.down[switch]
    is_other_kind = tree.serves.get(switch) not in {tree.serves.get(model) for model in models}
    lacks_many = wanted - own.total() > _FEW * wanted
    if lacks_many and (has_enough or 2 * tree.down[switch] <= load or is_other_kind):
        return  # a leaf for management or storage, or one that is half built
    nearest = min(models, key=lambda model: (tree.up[model] - own).total())
    spread = [own[upper] for upper in tree.up[nearest]]
    numbers = Counter(number for model in models for number in tree.up_ports[model])
    yield Lack(
        switch,
        wanted,
        {upper: tree.up[nearest][upper] for upper in tree.up[nearest] - own},
        {},
        frozenset(number for number, count in numbers.items() if 2 * count > len(models)),
        "its peers have {}",
        (has_enough and max(spread) - min(spread) <= 1) or is_common,
    )


def counterparts(reference: Fabric, actual: Fabric) -> dict[int, int]:
    """The reference's device for each real one, as `verify` finds them. Empty if they differ too much."""
    if _is_same_wiring(reference, actual):  # as when one dump is both the fabric and the evidence
        return {device: device for device in range(len(actual.devices))}
    sides = Side(reference), Side(actual)
    if not sides[0].far:
        return {}
    matching = best_matching(*sides, Aliases())
    cables = min(len(side.far) for side in sides) // 2
    return matching.planned if matching.agreement() >= _LEAST_AGREEMENT * cables else {}


def _is_same_wiring(a: Fabric, b: Fabric) -> bool:
    return np.array_equal(a.ports.device, b.ports.device) and np.array_equal(a.devices.name, b.devices.name)


def against_reference(tree: Tree, reference: Tree, planned: dict[int, int], against: str) -> Iterator[Lack]:
    """The switches with fewer uplinks than in the reference, whose tiers hold, as lost cables alter ours."""
    real = {theirs: own for own, theirs in planned.items()}
    for switch in tree.up.keys() & planned.keys():
        wanted = reference.up.get(planned[switch], Counter())
        own = tree.up[switch] + Counter({low: tree.up[low][switch] for low in tree.below.get(switch, ())})
        present = Counter({upper: own[real[upper]] for upper in wanted if upper in real})
        if not tree.down[switch] or max(present.total(), tree.up[switch].total()) >= wanted.total():
            continue
        short = wanted - present
        yield Lack(
            switch,
            wanted.total(),
            {real[upper]: wanted[upper] for upper in short if upper in real},
            {reference.fabric.devices.name[upper]: wanted[upper] for upper in short if upper not in real},
            frozenset(reference.up_ports[planned[switch]]),
            against,
            reference.fabric.spec is not None
            and present.total() * reference.down[planned[switch]] >= wanted.total() * tree.down[switch],
        )

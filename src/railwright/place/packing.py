"""The hosts that lie in the fewest groups of a tree, found exactly as a knapsack on that tree."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from railwright.fabric.grouping import Items, zones_of
from railwright.fabric.model import Fabric
from railwright.fabric.table import NONE, Floats


class Position(NamedTuple):
    """A host's groups, from the widest. Each lies within those before it."""

    zone: int  # a site, a subnet or an unconnected network
    node_type: int
    pod: int
    unit: int  # the leaves that serve the same hosts
    block: int  # its NVLink domain, or else its unit again


@dataclass(frozen=True)
class Tree:
    """Where each host of a fabric is. A host with no cable to a leaf is not in it."""

    positions: dict[int, Position]  # by host
    units: dict[int, int]  # by host: its own unit, where its position has that of its domain's first host
    switches: dict[int, list[int]]  # by unit: its leaves and its pod's spines, as devices
    is_flat: bool = False  # there are no spines, as in a torus or a dragonfly


def tree_of(fabric: Fabric) -> Tree:
    """The tree of a fabric's wiring."""
    items = Items(fabric)
    tree = Tree({}, {}, {}, is_flat=bool(items.tier.max() <= 1))
    domains, node_types = fabric.hosts.domain.tolist(), fabric.hosts.node_topology.tolist()
    blocks: dict[tuple[int, int], Position] = {}
    pods = [(zone, pod) for zone, one in enumerate(zones_of(items)[0]) for pod in one.pods]
    units = [(zone, number, pod, unit) for number, (zone, pod) in enumerate(pods) for unit in pod.units]
    for number, (zone, pod_number, pod, unit) in enumerate(units):
        tree.switches[number] = [int(items.devices[item - items.hosts]) for item in unit.leaves + pod.spines]
        for host in unit.hosts:
            block = number if domains[host] == NONE else len(units) + domains[host]
            own = Position(zone, node_types[host], pod_number, number, block)
            tree.positions[host], tree.units[host] = blocks.setdefault((block, node_types[host]), own), number
    return tree


# The least cost of 0, 1, 2, ... hosts of a group, and a function that gives so many.
_Offer: TypeAlias = tuple[Floats, Callable[[int], list[int]]]


def pack(
    tree: Tree,
    free: Sequence[int],
    count: int,
    priorities: Sequence[str],
    takes: Collection[int],
    weak_units: Collection[int] = (),
) -> list[int] | None:
    """`count` of the free hosts, in the tree's order. None if no such choice keeps to `takes`.

    `takes` are the numbers of hosts that one block may give. The choice has the fewest groups of each of the
    `priorities` in turn, which are the fields of `Position`, and `weak`. Of equal choices it has the groups
    with the fewest free hosts, which leaves the large ones whole.
    """
    positions = [tree.positions[host] for host in free]
    most = {name: len({one[level] for one in positions}) for level, name in enumerate(Position._fields)}
    most["weak"] = len(weak_units)
    outer_fit = len(Position._fields) * len(free)  # more than the sizes of all the groups above the blocks
    prices, price = {}, float(outer_fit * (len(free) + 1))
    for name in reversed(priorities):
        prices[name], price = price, price * (most[name] + 1)

    def offer(hosts: list[int], level: int) -> _Offer:
        groups = defaultdict(list)
        for host in hosts:
            groups[tree.positions[host][level]].append(host)
        name, offers = Position._fields[level], []
        for key, members in sorted(groups.items(), key=lambda pair: (len(pair[1]), pair[0])):
            if name == "block":
                costs, choose = _block_offer(tree, members, count, takes, prices["unit"])
            else:
                costs, choose = offer(members, level + 1)
            costs[1:] += prices[name] + len(members) * (outer_fit if name == "block" else 1)
            if name == "unit" and key in weak_units:
                costs[1:] += prices["weak"]
            offers.append((costs, choose))
        return _together(offers, count)

    costs, choose = offer(list(free), 0)
    if len(costs) <= count or np.isinf(costs[count]):
        return None
    return sorted(choose(count), key=lambda host: (tree.positions[host], tree.units[host]))


def _block_offer(
    tree: Tree, hosts: list[int], count: int, takes: Collection[int], unit_price: float
) -> _Offer:
    """An NVLink domain may span units, and then gives its fullest first."""
    by_unit = defaultdict(list)
    for host in hosts:
        by_unit[tree.units[host]].append(host)
    units = sorted(by_unit.values(), key=len, reverse=True)
    ordered = [host for unit in units for host in unit][:count]
    costs = np.array(
        [0, *(extra * unit_price for extra, unit in enumerate(units) for _ in unit)][: count + 1]
    )
    allowed = [not taken or taken in takes for taken in range(len(costs))]
    return np.where(allowed, costs, np.inf), lambda taken: ordered[:taken]


def _together(offers: list[_Offer], count: int) -> _Offer:
    """Several groups as one, up to `count` hosts. In a tie the earlier groups give more."""
    least, shares = offers[0][0], []
    for costs, _ in offers[1:]:
        merged = np.full(min(len(least) + len(costs) - 1, count + 1), np.inf)
        share = np.zeros(len(merged), np.int32)  # this group's, of each total
        for taken in np.flatnonzero(np.isfinite(costs)).tolist():
            totals = least[: len(merged) - taken] + costs[taken]
            span = slice(taken, taken + len(totals))
            better = totals < merged[span]
            merged[span][better], share[span][better] = totals[better], taken
        least = merged
        shares.append(share)

    def choose(total: int) -> list[int]:
        hosts: list[int] = []
        for (_, choose_there), share in zip(offers[:0:-1], shares[::-1], strict=True):
            taken = int(share[total])
            hosts += choose_there(taken)
            total -= taken
        return hosts + offers[0][1](total)

    return least, choose

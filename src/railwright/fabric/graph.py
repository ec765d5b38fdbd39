"""One network's switches and the cables among them, as arrays for graph searches."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from railwright.fabric.model import Fabric, Kind, Network
from railwright.fabric.table import NONE, Flags, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class SwitchGraph:
    """One network's switches, and the directed edges between them.

    An edge is one direction of one cable, so parallel cables stay apart. Loopback cables are left out.
    The edges that leave switch s are `start[s]` to `start[s + 1]`, in order of port number.
    """

    devices: Ints  # (switches,) the row of each in `Fabric.devices`
    start: Ints  # (switches + 1,)
    peer: Ints  # (edges,) the switch at the far end
    directed_link: Ints  # (edges,) the row in `Fabric.ports` that it leaves by
    reverse: Ints  # (edges,) the same cable's other direction
    far_switch: Ints  # (ports,) the switch at the other end of each port's cable, if that works
    adapters: Ints  # (switches,) host adapter ports on each
    long_haul: Flags  # (edges,) between two sites

    def __len__(self) -> int:
        return len(self.devices)

    @cached_property
    def adjacency(self) -> tuple[Ints, Ints]:
        """Like `start` and `peer`, but with each neighbour once, in ascending order."""
        count = len(self)
        pairs = np.sort(self.near.astype(np.int64) * count + self.peer)
        near, peer = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
        return np.searchsorted(near, np.arange(count + 1)).astype(np.int32), peer.astype(np.int32)

    @cached_property
    def neighbours(self) -> "csr_array[Any, tuple[int, int]]":
        """1 where at least one cable joins two switches."""
        from scipy.sparse import csr_array  # takes longer to import than a small fabric takes to design

        start, peer = self.adjacency
        return csr_array((np.ones(len(peer), np.int32), peer, start), shape=(len(self), len(self)))

    @cached_property
    def near(self) -> Ints:
        """By edge, the switch that it leaves."""
        return self.peer[self.reverse]

    @cached_property
    def degree(self) -> Ints:
        """By switch, the number of its neighbours."""
        return np.diff(self.adjacency[0])

    def without(self, edges: Flags) -> "SwitchGraph":
        """The graph without these edges, which must include both directions of each cable."""
        kept = ~edges
        before = np.append(0, np.cumsum(kept)).astype(np.int32)
        return replace(
            self,
            start=before[self.start],
            peer=self.peer[kept],
            directed_link=self.directed_link[kept],
            reverse=before[self.reverse[kept]],
            long_haul=self.long_haul[kept],
        )

    def component_at(self, ports: Ints) -> Ints:
        """The connected component that each port is cabled to, or `NONE`."""
        return np.append(self.component, NONE)[self.far_switch[ports]]

    def around(self, switch: int) -> Ints:
        """The switches that one is cabled to, each once."""
        start, peer = self.adjacency
        return peer[start[switch] : start[switch + 1]]

    @cached_property
    def component(self) -> Ints:
        """By switch, the number of its connected component."""
        return components(len(self), self.near, self.peer)


def switch_graph(
    fabric: Fabric, working: Flags | None = None, network: Network = Network.BACKEND
) -> SwitchGraph:
    """The graph over all links, or over those marked as `working`."""
    ports = fabric.ports
    devices = np.flatnonzero(fabric.has_kind(Kind.SWITCH, network))
    index = np.full(len(fabric.devices), NONE, np.int32)
    index[devices] = np.arange(len(devices))
    near = index[ports.device]
    if working is not None:
        near[~np.repeat(working, 2)] = NONE
    far = near.reshape(-1, 2)[:, ::-1].flatten()

    directed_link = np.flatnonzero((near != NONE) & (far != NONE) & (near != far))
    directed_link = directed_link[np.lexsort((ports.number[directed_link], near[directed_link]))]
    edge_of = np.empty(len(ports), np.int32)
    edge_of[directed_link] = np.arange(len(directed_link))
    homes = far[fabric.adapter_ports(network)]
    return SwitchGraph(
        devices=devices,
        start=np.searchsorted(near[directed_link], np.arange(len(devices) + 1)).astype(np.int32),
        peer=far[directed_link],
        directed_link=directed_link,
        reverse=edge_of[directed_link ^ 1],
        far_switch=far,
        adapters=np.bincount(homes[homes != NONE], minlength=len(devices)),
        long_haul=fabric.links.network[directed_link // 2] == Network.DCI,
    )


def components(count: int, a: Ints, b: Ints) -> Ints:
    """The connected component of each of `count` vertices, where an edge joins each `a` to its `b`.

    Components are numbered in order of their first vertex. In each round, every tree joins the lowest
    tree beside it. This is as quick as SciPy's search, and spares small fabrics its import.
    """
    root = np.arange(count, dtype=np.int32)
    a, b = root[a], root[b]
    while len(a):
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(higher := root[root], root):
            root = higher
        a, b = root[a], root[b]
        apart = a != b
        a, b = a[apart], b[apart]
    return (np.cumsum(root == np.arange(count), dtype=np.int32) - 1)[root]

"""The paths of flows on any of a cluster's networks, and through the gateways between two of them."""

import numpy as np
from scipy.sparse import coo_array

from railwright.fabric.model import Network
from railwright.fabric.table import Flags, Floats, Ints
from railwright.routing.crossings import gateway_crossings
from railwright.routing.paths import Connections, Paths
from railwright.routing.spreads import Crossed, between_switches


class Legs:
    """Flows between ports, cut at gateways into legs that each stay on one network.

    `paths` has the backend, and each other network that an end is on.
    """

    def __init__(self, paths: dict[Network, Paths], sources: Ints, targets: Ints, queue_pairs: int) -> None:
        self._paths, self._queue_pairs = paths, queue_pairs
        fabric = paths[Network.BACKEND].fabric
        self._network = fabric.devices.network[fabric.ports.device]  # by port
        self._flows = len(sources)
        self.crossing, entry, exit = self._gateway_ports(sources, targets)
        first_targets = targets.copy()
        first_targets[self.crossing] = entry
        self._owner = np.append(np.arange(self._flows), self.crossing)
        self._sources = np.append(sources, exit)
        self._targets = np.append(first_targets, targets[self.crossing])

    def _gateway_ports(self, sources: Ints, targets: Ints) -> tuple[Ints, Ints, Ints]:
        """The flows that cross a gateway, and the ports by which they enter and leave, in turn."""
        found = [np.zeros((3, 0), np.int64)]
        for near, far in ((Network.BACKEND, Network.FRONTEND), (Network.FRONTEND, Network.BACKEND)):
            flows = np.flatnonzero((self._network[sources] == near) & (self._network[targets] == far))
            if not len(flows):
                continue
            start, end = self._paths[near], self._paths[far]
            first, last = start.components(sources[flows]), end.components(targets[flows])
            for a, b in np.unique([first, last], axis=1).T.tolist():
                if crossings := gateway_crossings(start.fabric, start.graph, a, end.graph, b):
                    chosen = flows[(first == a) & (last == b)]
                    ports = np.array(crossings)[np.arange(len(chosen)) % len(crossings)]
                    found.append(np.vstack([chosen, ports.T]))
        flows, entry, exit = np.hstack(found)
        return flows, entry, exit

    def _on(self, network: Network) -> Ints:
        return np.flatnonzero(
            (self._network[self._sources] == network) & (self._network[self._targets] == network)
        )

    def joined(self) -> Flags:
        """By flow, whether working cables lead all the way."""
        joined = np.zeros(len(self._owner), bool)
        for network, paths in self._paths.items():
            legs = self._on(network)
            joined[legs] = paths.joined(self._sources[legs], self._targets[legs])
        return np.asarray(np.bincount(self._owner[~joined], minlength=self._flows) == 0)

    def crossed(self, seed_index: int, capacity: Floats) -> Crossed:
        """What each flow crosses, its own links too. Hops are counted within each leg."""
        parts: list[tuple[Ints, Ints, Floats, Ints]] = []
        delay_us = np.zeros(self._flows)
        for network, paths in self._paths.items():
            if not len(legs := self._on(network)):
                continue
            owner, near, far = self._owner[legs], self._sources[legs], self._targets[legs]
            ones, switched = np.ones(len(legs)), near != far ^ 1
            # Two flows between the same adapters have their own queue pairs, and are hashed apart.
            asked = Connections(near, far, ones, np.full(len(legs), self._queue_pairs), owner << 32)
            between, hop, leg_us = between_switches(paths, asked, seed_index, capacity)
            leg, last_hop = between.tocoo().row, np.ones(len(legs), np.int64)
            np.maximum.at(last_hop, leg, hop + 2)
            parts.append((owner, near, ones, np.zeros(len(legs), np.int64)))
            parts.append((owner[leg], between.indices, between.data, hop + 1))
            parts.append((owner[switched], far[switched] ^ 1, ones[switched], last_hop[switched]))
            delay_us += np.bincount(owner, leg_us + paths.cable_us(near) + paths.cable_us(far), self._flows)
        flow, port, share, hop = map(np.concatenate, zip(*parts, strict=True))
        shape = self._flows, len(self._network)
        shares, hops = (coo_array((values, (flow, port)), shape).tocsr() for values in (share, hop))
        return Crossed(shares, hops.data, delay_us)

"""Faults by row of a fabric's tables: the form that routing and predictions work from."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

import numpy as np

from railwright.fabric.model import Fabric
from railwright.fabric.table import Flags, Floats

HOST_STATES = {  # each is a field of `Conditions`
    "no_gdr": "Staged through host memory, without GPUDirect RDMA",
    "acs": "Redirected through the CPU by ACS",
    "far_nics": "With their NICs across the CPUs' link",
    "sockets": "On TCP sockets",
}
LEAST_SHARE = 1e-6  # the smallest share of its rate that a working link can have


@dataclass(frozen=True)
class NodeLinkSlowdown:
    """PCIe or NVLink links inside some hosts, and the share of their rate that they keep."""

    hosts: list[int]
    bus: str
    part: str | None  # such as gpu3; None for all on that bus
    share: float


@dataclass(frozen=True, eq=False)
class Health:
    """A fabric's faults. `links` and `hosts` have the share of its rate that each keeps; 0 is failed."""

    links: Floats
    hosts: Floats
    loss: Floats  # by link
    gpu_speed: Floats  # by host
    states: dict[str, Flags]  # by host, for each of `HOST_STATES`
    inner: tuple[NodeLinkSlowdown, ...] = ()

    @classmethod
    def of(cls, fabric: Fabric) -> Self:
        """New arrays, with no fault but the links that the fabric's saved routes do without."""
        hosts, links = len(fabric.hosts), np.ones(len(fabric.links))
        if fabric.routes:
            links[fabric.routes.failed] = 0
        states = {state: np.zeros(hosts, bool) for state in HOST_STATES}
        return cls(links, np.ones(hosts), np.zeros(len(links)), np.ones(hosts), states)

    def on_data_path(self, path: str) -> Self:
        """With every host on one data path: `gdr`, `no_gdr` or `sockets`."""
        states = {state: np.full(len(self.hosts), state == path) for state in ("no_gdr", "sockets")}
        return replace(self, states=self.states | states)

    def combined_with(self, other: "Health") -> "Health":
        """With another's faults too. Shares that meet multiply, as those of `Conditions` do."""
        return Health(
            self.links * other.links,
            self.hosts * other.hosts,
            1 - (1 - self.loss) * (1 - other.loss),
            self.gpu_speed * other.gpu_speed,
            {state: flags | other.states[state] for state, flags in self.states.items()},
            (*self.inner, *other.inner),
        )

    def digest(self) -> bytes:
        """Equal for equal faults, as a key for results already worked out."""
        arrays = self.links, self.hosts, self.loss, self.gpu_speed, *self.states.values()
        return sha256(b"".join(array.tobytes() for array in arrays) + repr(self.inner).encode()).digest()

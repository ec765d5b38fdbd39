"""What a run would give on a non-blocking cluster of its GPUs and its hosts' NICs."""

from collections import Counter
from dataclasses import dataclass

from railwright.base.errors import RailwrightError, counted
from railwright.base.units import format_rate
from railwright.catalog.entries import Node
from railwright.catalog.node_topology import domain_gpus
from railwright.design.build import design_fabric
from railwright.doctor.facts.case import Case, once_per_case
from railwright.doctor.grading.results import Result
from railwright.doctor.impact.timer import Collective, Timer, Timing
from railwright.snapshot.host import Host
from railwright.snapshot.model import read_snapshot
from railwright.snapshot.node_topology.hardware import model_named


@dataclass(frozen=True)
class Nics:
    """A host's backend NICs."""

    count: int
    rate_gbps: float

    def __str__(self) -> str:
        return f"{counted(self.count, 'NIC')} of {format_rate(self.rate_gbps)} per host"


def nics_of(case: Case, result: Result) -> Nics | None:
    """The NICs of the run's poorest host. If only other hosts list theirs, the commonest."""
    if own := [nics for name in result.hosts if (nics := _nics(case.snapshot.host(name)))]:
        return min(own, key=lambda nics: nics.count * nics.rate_gbps)
    others = Counter(filter(None, map(_nics, case.snapshot.hosts.values())))
    return max(others, key=others.__getitem__, default=None) or _of_fabric(case)


def _of_fabric(case: Case) -> Nics | None:
    """A design need not give its hosts the names that a log has."""
    if not case.fabric or len(case.fabric.node_topologies) != 1:
        return None
    ports = case.fabric.adapter_ports()
    adapters = len(set(case.fabric.ports.device[ports].tolist()))
    rate_gbps = float(case.fabric.links.rate_gbps[ports // 2].sum()) / max(adapters, 1)
    return Nics(case.fabric.node_topologies[0].nics, round(rate_gbps)) if rate_gbps > 0 else None


def _nics(host: Host | None) -> Nics | None:
    rates = [port.values.rate_gbps or 0 for port in host.backend] if host else []
    return Nics(len(rates), max(rates)) if any(rates) else None


def on_similar_cluster(case: Case, result: Result, collective: Collective) -> tuple[Timing, str]:
    """The timing, and what gives it."""
    node = _node(case, result)
    nics = nics_of(case, result) if result.host_count > 1 else None
    if result.host_count > 1 and result.test == "alltoall":
        raise RailwrightError("An alltoall across hosts depends on the wiring. It needs --fabric.")
    if result.host_count > 1 and not nics and node is not case.snapshot.node:
        usual = Nics(node.nics, case.snapshot.catalog.nics[node.nic].rate_gbps)
        raise RailwrightError(
            f"It needs the hosts' NICs, from `ibstat`, --node or --fabric. A {node.name} has {usual}, which "
            f"carry up to {min(usual.count, result.per_host) * usual.rate_gbps / 8:,.0f} GB/s."
        )
    timing = _timing(case, collective, node.name, nics, result.host_count, result.per_host)
    return timing, f"a ring over {nics}" if nics else f"a {node.name}"


@once_per_case
def _timing(
    case: Case, collective: Collective, node: str, nics: Nics | None, hosts: int, per_host: int
) -> Timing:
    entry = case.snapshot.catalog.nodes[node]
    in_host = min(entry.gpus, domain_gpus(entry, case.snapshot.catalog))
    fabric = design_fabric(_spec(entry, in_host, nics, hosts), catalog=case.catalog_file)
    like = Case(read_snapshot([], case.snapshot.catalog), fabric)
    timer = Timer(like, collective, gpus_per_node=per_host, routing="adaptive", cross_nic=0)
    return timer.time(with_curve=True)


def _node(case: Case, result: Result) -> Node:
    gpu = model_named(result.gpu or "", case.snapshot.catalog)
    if case.snapshot.node and gpu in (None, case.snapshot.node.gpu):
        return case.snapshot.node
    for node in case.snapshot.catalog.nodes:
        if node.gpu == gpu:
            if not case.snapshot.catalog.gpus[node.gpu].nvlinks:
                raise RailwrightError("Servers with its GPU differ in PCIe. It needs --fabric or --node.")
            return node
    lack = "Its GPU is not in the catalogue." if result.gpu else "Nothing names its GPU."
    raise RailwrightError(f"{lack} It needs --fabric or --node.")


def _spec(node: Node, nvlink_domain: int, nics: Nics | None, hosts: int) -> dict[str, object]:
    topology: dict[str, object] = {"base": node.name, "nvlink_domain": nvlink_domain}
    spec: dict[str, object] = {"node": topology, "nodes": hosts, "frontend": "none", "out_of_band": "none"}
    if nics:
        rate = f"{nics.rate_gbps:g}G"
        topology |= {"nics": nics.count, "nic_rate": rate}
        spec["backend"] = {"switch": {"ports": 512, "rate": rate}}
    return spec

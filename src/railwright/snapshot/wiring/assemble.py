"""Merged records to a `Fabric`, with hosts, subnets, tiers and rails inferred."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from railwright.base.errors import counted
from railwright.base.hostlist import natural_key
from railwright.base.notes import warning
from railwright.fabric.graph import switch_graph
from railwright.fabric.model import Devices, Fabric, Hosts, Kind, Links, Ports
from railwright.fabric.rails import infer_rails
from railwright.fabric.slots import infer_slots
from railwright.fabric.table import NONE
from railwright.fabric.tiers import infer_tiers
from railwright.snapshot.wiring.merge import Cable, Merged
from railwright.snapshot.wiring.naming import identify


def assemble(name: str, merged: Merged, names: Mapping[int, str]) -> Fabric:
    """The fabric of some merged dumps. Rows are sorted by name, wherever the discovery started.

    `names`, by GUID, replace the descriptions that nodes report.
    """
    found = list(merged.nodes.values())
    renamed = [node._replace(description=names[node.guid]) if node.guid in names else node for node in found]
    pairs = zip(identify(renamed), found, strict=True)
    named = sorted(pairs, key=lambda pair: (pair[0].kind, natural_key(pair[0].name), pair[0].name))
    identities, nodes = [identity for identity, _ in named], [node for _, node in named]
    host_names = sorted({i.host for i in identities if i.host}, key=lambda host: (natural_key(host), host))
    host_index = {host: i for i, host in enumerate(host_names)}
    hosts = Hosts.of(len(host_names), name=host_names)
    copied = ("port_count", "description", "system_guid", "vendor_id", "device_id", "system")
    devices = Devices.of(
        len(nodes),
        name=[identity.name for identity in identities],
        kind=[identity.kind for identity in identities],
        host=[host_index.get(identity.host, NONE) for identity in identities],
        guid=[max(node.guid, 0) for node in nodes],
        lid=[node.lid if node.kind == Kind.SWITCH else 0 for node in nodes],
        **{column: [getattr(node, column) for node in nodes] for column in copied},
    )
    ports, links = _cabling(merged.cables, devices, [node.guid for node in nodes])
    notes = tuple(merged.notes)
    return with_structure(Fabric(name, hosts, devices, ports, links, transport=merged.transport, notes=notes))


def _cabling(cables: list[Cable], devices: Devices, guids: list[int]) -> tuple[Ports, Links]:
    row = {guid: i for i, guid in enumerate(guids)}
    ends = [end for cable in cables for end in (cable.a, cable.b)]
    device = np.array([row[end.guid] for end in ends], np.int64)
    ports = Ports.of(
        len(ends),
        device=device,
        number=[end.port for end in ends],
        guid=[end.port_guid for end in ends],
        lid=np.where(devices.kind[device] == Kind.SWITCH, 0, [end.lid for end in ends]),
        lmc=[end.lmc for end in ends],
        interface=[end.interface for end in ends],
        alias=[end.alias for end in ends],
    )
    links = Links.of(
        len(cables), **{c: [getattr(x, c) for x in cables] for c in ("lanes", "speed", "rate_gbps")}
    )
    keys = (device << 16 | ports.number).reshape(-1, 2)
    order = np.argsort(keys.min(axis=1))
    return ports.take((2 * order[:, None] + np.argsort(keys, axis=1)[order]).ravel()), links.take(order)


def with_structure(fabric: Fabric) -> Fabric:
    """Infer slots, tiers, rails and subnets."""
    fabric = replace(fabric, devices=replace(fabric.devices, slot=infer_slots(fabric.hosts, fabric.devices)))
    devices, graph = fabric.devices, switch_graph(fabric)
    tier, rail, subnet = devices.tier.copy(), devices.rail.copy(), devices.subnet.copy()
    tier[graph.devices], rail[graph.devices] = infer_tiers(graph), infer_rails(fabric, graph)
    # No subnet manager reaches past its cables, so every connected component is a subnet.
    attached = graph.far_switch != NONE
    subnet[fabric.ports.device[attached]] = graph.component[graph.far_switch[attached]]
    subnet[graph.devices] = graph.component

    notes = list(fabric.notes)
    if not len(fabric.links):
        notes.append(
            warning("There are no links. A list of nodes has none, nor has a dump from a port that is down.")
        )
    hostless = int((fabric.has_kind(Kind.ADAPTER) & (devices.host == NONE)).sum())
    if hostless and fabric.transport == "infiniband":
        notes.append(
            warning(
                f"{counted(hostless, 'adapter is', 'adapters are')} in no host: the description is the "
                "factory's, or several machines share it. rdma-ndd on a host sets it from the host's name."
            )
        )
    return replace(fabric, devices=replace(devices, tier=tier, rail=rail, subnet=subnet), notes=tuple(notes))

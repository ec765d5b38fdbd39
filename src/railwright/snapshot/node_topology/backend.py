"""The backend NICs of a node topology."""

from collections.abc import Collection
from dataclasses import replace

from railwright.base.errors import counted, listed
from railwright.base.hostlist import natural_key
from railwright.base.notes import warning
from railwright.catalog.entries import Node
from railwright.records.topology import PCIE_DISTANCES
from railwright.snapshot.backend import Nic, choose_backend
from railwright.snapshot.node_topology.layout import Device, Hop, Layout

_CELLS = ("SYS", "NODE", "PXB", "PIX")  # by `Device.nearness`


def backend_nics(
    layout: Layout, cabled: Collection[str] | None, base: Node | None, notes: list[str]
) -> list[Device]:
    """A layout's backend NICs, in order of name, or else of PCI address. Assumptions go to `notes`."""
    if not layout.nics:
        return _assumed(layout, cabled, base, notes)
    if cabled and (chosen := [nic for nic in layout.nics if nic.label and nic.label in cabled]):
        if absent := sorted(set(cabled) - {nic.label for nic in chosen}, key=natural_key):
            notes.append(warning(f"Left out, as {layout.tool} does not show them: {listed(absent)}."))
    else:
        if cabled and any(nic.label for nic in layout.nics):
            notes.append(warning(f"No cabled adapter has the name of a NIC in {layout.tool}."))
        cards = _cards(layout.nics)
        backend = choose_backend([_nic(layout, i, card) for i, card in enumerate(cards)], len(layout.gpus))
        chosen = [cards[int(name)] for name in backend.devices]
        ports = [nic for nic in layout.nics if nic.card in {card.card for card in chosen} - {""}]
        if len(chosen) < min(len(ports), len(cabled or ())):
            chosen = ports
        elif len(chosen) < len(ports):
            notes.append("A NIC with several ports is taken to use one.")
        basis = f": those that are {backend.basis}" if backend.basis else ""
        notes.append(f"The backend is taken to be {counted(len(chosen), 'NIC')}{basis}.")
    return sorted(chosen, key=lambda nic: natural_key(nic.label))


def _nic(layout: Layout, number: int, card: Device) -> Nic:
    """A card as `choose_backend` takes it, named by its number."""
    nearness = [min(gpu.nearness(card), len(_CELLS) - 1) for gpu in layout.gpus] if layout.placed else []
    return Nic(
        str(number),
        model=card.kind,
        link_layer="InfiniBand" if card.infiniband else "Ethernet",
        card=str(number),
        distances=tuple(PCIE_DISTANCES.index(_CELLS[near]) for near in nearness),
    )


def _cards(nics: list[Device]) -> list[Device]:
    """The first port of each card."""
    first: dict[object, Device] = {}
    for i, nic in enumerate(nics):
        first.setdefault(nic.card or i, nic)
    return list(first.values())


def _assumed(
    layout: Layout, cabled: Collection[str] | None, base: Node | None, notes: list[str]
) -> list[Device]:
    labels = sorted(set(cabled or ()), key=natural_key) or [""] * (base.nics if base else 0)
    if not labels:
        notes.append(warning(f"{layout.tool} shows no NIC, so the host is taken to have none."))
        return []
    notes.append(f"{layout.tool} shows no NIC; {len(labels)} are taken to be spread evenly beside the GPUs.")
    beside = (layout.gpus[i * len(layout.gpus) // len(labels)] for i in range(len(labels)))
    return [
        replace(gpu, hops=(*gpu.hops[:-1], Hop(f"assumed{i}")), label=label)
        for i, (gpu, label) in enumerate(zip(beside, labels, strict=True))
    ]

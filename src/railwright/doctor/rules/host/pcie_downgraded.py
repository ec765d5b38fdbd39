"""A GPU's or a NIC's PCIe link is narrower or slower than it can be.

What: The link of a GPU, an RDMA NIC or a switch above one runs below what both its ends can do, or a NIC sits
in a poorer slot than the others of its kind. An idle GPU slows its link on purpose, and cloud T4 and A10G
cards have eight lanes by design. LnkCap and LnkSta lines without their headings give a warning if they are of
one kind of card, and otherwise a note. lspci's label "downgraded" counts only where LnkCap is missing.

Why: A 400G NIC needs all of PCIe 5 x16. Half the lanes, or one generation less, halves its bandwidth, and a
ring runs at the speed of its slowest NIC.

Confirm: Read `lspci -vv -s ADDRESS` while the GPU is busy, and compare LnkSta with LnkCap.

Fix: Drain the host, and reseat the card and its riser or cable. If the link stays low, check the slot's
setting in the BIOS, then try the card in another slot.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from railwright.doctor import needs
from railwright.doctor.effects import SlowPcie
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.gpus import is_module
from railwright.doctor.kernel_hits import PAYLOAD_SHARE, slow_pcie_hits
from railwright.doctor.rule import Hit, Origin, Outcomes, host_rule, lacks
from railwright.records.gpus import GpuState
from railwright.records.pci import GENERATIONS, RDMA_VENDORS, PciFunction, PciLink
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host
from railwright.snapshot.pcie import Listing

_IDLE_GTS = 5.0  # an idle GPU drops to the first or second generation
_AWAKE = ("P0", "P2")
_FEWEST_LANES = 8  # that a card is given by design
_FEWEST_NIC_LANES = 4
_GTS = {generation: speed for speed, generation in GENERATIONS.items()}
_SWITCH_NOTE = "GPUDirect stays below this link. It slows the loading of data, which is not modelled."
_LIST_CARDS = "Give the doctor the whole of `sudo lspci -vvv`, which says what each device is."
_UNLISTED_SLOT = "A NIC runs below its own PCIe generation. Its slot is not listed, and may be the limit."


class _Rate(NamedTuple):
    speed_gts: float
    lanes: int

    @property
    def gbps(self) -> float:
        return self.speed_gts * self.lanes * (0.8 if self.speed_gts <= 5 else 1)

    def __str__(self) -> str:
        return f"{self.speed_gts:g} GT/s x{self.lanes}"


def _has_links(host: Host) -> bool:
    listing = host.listing
    seen = listing is not None and any(f.link_status for f in (*listing.gpus, *listing.nics))
    seen = seen or any(function.link_status for _, function in host.pci_excerpt)
    return seen or any(gpu.pcie_lanes for _, gpu in host.gpus) or any(slow_pcie_hits(host))


@host_rule(
    "pcie-downgraded",
    needs.PCI_LINKS,
    partly=needs.GPU_STATE | needs.PCI_DEVICES | needs.KERNEL_EVENTS,
    only_if=_has_links,
)
def check(host: Host, case: Case) -> Outcomes:
    hits = list(_from_lspci(host, host.listing)) if host.listing else []
    told = {hit.part for hit in hits}
    yield from hits
    yield from slow_pcie_hits(host)
    yield from (hit for hit in _from_excerpt(host) if not hit.part or hit.part not in told)
    if host.pci_excerpt and not host.listing:
        yield lacks(needs.PCI_LINKS)
    if not host.is_grace:  # whose GPUs' data goes by NVLink-C2C
        yield from (hit for hit in _from_smi(host, case) if hit.part not in told)


def _hit(host: Host, part: str, role: str, now: _Rate, best: _Rate, cite: Evidence) -> Hit:
    summary = f"The PCIe link of {role} runs at {now}, and should run at {best}."
    return Hit("warning", host.name, part, summary, [cite], separate=True, origin=Origin.HARDWARE)


def _least(*links: PciLink | None) -> _Rate | None:
    known = [_Rate(link.speed_gts, link.lanes) for link in links if link and link.speed_gts and link.lanes]
    return _Rate(min(one.speed_gts for one in known), min(one.lanes for one in known)) if known else None


def _slot(listing: Listing, end: PciFunction) -> _Rate | None:
    port = listing.devices.by_address.get(end.parent or "")
    return _least(end.link_capability, port.link_capability if port else None)


def _devices_below(listing: Listing) -> dict[str, list[PciFunction]]:
    """Each link once, by its lower end: the device itself, and the upstream port of each switch."""
    below: dict[str, list[PciFunction]] = {}
    for device in (*listing.gpus, *listing.nics):
        for end in (device, *listing.devices.bridges_above(device)[1::2]):
            below.setdefault(end.address, []).append(device)
    return below


def _may_idle(host: Host, listing: Listing, devices: list[PciFunction]) -> bool:
    """GPUs on NVSwitches stay awake."""
    states = {gpu.address: gpu.performance_state for _, gpu in host.gpus}
    only_gpus = all(device.role == "gpu" for device in devices)
    return only_gpus and not listing.having("nvswitch") and states.get(devices[0].address) not in _AWAKE


def _from_lspci(host: Host, listing: Listing) -> Iterator[Hit]:
    slots = sorted(filter(None, (_slot(listing, nic) for nic in listing.backend)), key=lambda one: one.gbps)
    for address, devices in _devices_below(listing).items():
        end = listing.devices.by_address[address]
        now, best = _least(end.link_status), _slot(listing, end)
        if end in listing.backend and len(slots) > 2:
            best = max(best or slots[0], slots[len(slots) // 2], key=lambda one: one.gbps)
        if not now or not best or (host.virtual and end.role == "bridge"):
            continue  # a hypervisor makes up its bridges' figures
        if now.speed_gts <= _IDLE_GTS and _may_idle(host, listing, devices):
            best = _Rate(now.speed_gts, best.lanes)
        if now.gbps < best.gbps:
            yield _listed_hit(host, listing, end, devices, now, best)


def _listed_hit(
    host: Host, listing: Listing, end: PciFunction, devices: list[PciFunction], now: _Rate, best: _Rate
) -> Hit:
    role = {"gpu": "a GPU", "nic": "a NIC"}.get(end.role, "a PCIe switch")
    hit = _hit(host, end.address, role, now, best, listing.cite(end, "link_status", f"runs at {now}"))
    is_bypassed = {device.role for device in devices} == {"gpu", "nic"}
    share = 1 if is_bypassed else now.gbps / best.gbps
    effects = [
        SlowPcie(host.name, part, group.index(device) / len(group), share)
        for part, group in (("gpu", listing.gpus), ("nic", listing.backend))
        for device in devices
        if device in group
    ]
    if not effects:
        return replace(hit, impact_note="The NIC is not of the kind that the GPUs use.")
    if end.role == "nic" and not end.parent and now.lanes == best.lanes and now.speed_gts >= 16:
        ports_gbps = max((port.values.rate_gbps or 0 for port in host.backend), default=0)
        is_enough = 0 < ports_gbps <= PAYLOAD_SHARE * now.gbps
        hit = replace(hit, severity="info" if is_enough else "warning", summary=_UNLISTED_SLOT)
        hit = replace(hit, origin=Origin.UNKNOWN)
    return replace(hit, effects=effects, impact_note=_SWITCH_NOTE if is_bypassed else "")


def _from_excerpt(host: Host) -> Iterator[Hit]:
    """Judge links that lack their heading or their LnkCap.

    Drives and bridges often run below their capability. Links that are all alike were picked by kind.
    """
    links = [(file, one) for file, one in host.pci_excerpt if one.link_status and not one.is_root_port]
    kinds = {_least(one.link_capability) for _, one in links}
    is_picked = len(links) == 1 or (len(kinds) == 1 and None not in kinds)
    if listing := host.listing:
        cards = (*listing.gpus, *listing.nics)
        links += [(listing.file, card) for card in cards if card.link_status and not card.link_capability]
    for file, function in links:
        now, best = _least(function.link_status), _least(function.link_capability)
        lost = _lost(function)
        if not now or not lost or not function.link_status:
            continue
        note = f"{function.address or 'a link'} runs at {now}" + (f", and can do {best}" if best else "")
        evidence = [Evidence(file, function.link_status.line, note)]
        if is_picked or function.vendor_id in (*RDMA_VENDORS, "10de"):
            summary = (
                f"A PCIe link runs below its card's {lost}. Its slot is not listed, and may be the limit."
            )
            yield Hit("warning", host.name, function.address, summary, evidence)
        else:
            summary = "PCIe links run below their capability. That matters only if they are GPUs' or NICs'."
            yield Hit("info", host.name, function.address, summary, evidence, fix=_LIST_CARDS)


def _lost(function: PciFunction) -> str:
    """ "width" or "speed" if a link that may be a GPU's or a NIC's has too little of it. Else empty."""
    now, best = _least(function.link_status), _least(function.link_capability)
    if not now or not function.link_status or (best and best.lanes < _FEWEST_NIC_LANES):
        return ""
    labels = function.link_status.downgraded
    is_narrow = now.lanes < best.lanes if best else "Width" in labels
    is_slow = now.speed_gts < best.speed_gts if best else "Speed" in labels
    if is_narrow:
        return "width"
    may_idle = now.speed_gts <= _IDLE_GTS and function.vendor_id not in RDMA_VENDORS
    return "speed" if is_slow and not may_idle and now.lanes >= _FEWEST_LANES else ""


def _from_smi(host: Host, case: Case) -> Iterator[Hit]:
    for index, (file, gpu) in enumerate(host.gpus):
        if not gpu.pcie_lanes or gpu.pcie_generation not in _GTS:
            continue
        now = _Rate(_GTS[gpu.pcie_generation], gpu.pcie_lanes)
        alike = [other for _, other in host.gpus if other.name == gpu.name]
        best = _proper(gpu, now, alike, is_module(gpu.name or "", case.snapshot.catalog))
        if now.gbps < best.gbps:
            line = gpu.value_lines["pcie_lanes" if now.lanes < best.lanes else "pcie_generation"]
            cite = Evidence(file, line, f"GPU {index} runs at Gen{gpu.pcie_generation} x{now.lanes}")
            slow = SlowPcie(host.name, "gpu", index / len(host.gpus), now.gbps / best.gbps)
            yield replace(_hit(host, gpu.address or f"GPU{index}", "a GPU", now, best, cite), effects=[slow])


def _proper(gpu: GpuState, now: _Rate, alike: list[GpuState], on_board: bool) -> _Rate:
    """A card may be idle, or in a narrow slot, so it is judged by its load and by the cards like it."""
    most_lanes = gpu.max_pcie_lanes or max(other.pcie_lanes or 0 for other in alike)
    peers_lanes = max(min(_FEWEST_LANES, most_lanes), *(other.pcie_lanes or 0 for other in alike))
    peers = [other for other in alike if other.performance_state == gpu.performance_state]
    lags = any((other.pcie_generation or 0) > (gpu.pcie_generation or 0) for other in peers)
    is_awake = gpu.performance_state in _AWAKE and (on_board or lags or bool(gpu.utilization_percent))
    speed_gts = _GTS.get(gpu.max_pcie_generation or 0, now.speed_gts) if is_awake else now.speed_gts
    return _Rate(speed_gts, most_lanes if on_board else peers_lanes)

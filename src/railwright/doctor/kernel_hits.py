"""Kernel events as hits, for the rules that share them."""

from collections.abc import Iterator
from dataclasses import replace

from railwright.doctor.facts.xids import xid_of, xids_in
from railwright.doctor.result import Severity
from railwright.doctor.rule import Hit, Origin
from railwright.records.metrics import LastXids
from railwright.snapshot.host import Host
from railwright.snapshot.kernel_events import Burst

_SANITIZE = "Run the program under `compute-sanitizer`. Suspect the GPU only if other programs fail on it."
PAYLOAD_SHARE = 0.85  # of a PCIe link's rate


def event_hit(
    host: Host, burst: Burst, severity: Severity, summary: str, origin: Origin, fix: str = ""
) -> Hit:
    """A hit on the device that logged an event. An event that is an error stops the job."""
    event = burst.first
    return Hit(
        severity,
        host.name,
        event.address,
        summary,
        burst.evidence,
        fix=fix,
        stops_job=severity == "error",
        origin=origin,
        time=event.time,
    )


def is_other_device(host: Host, address: str) -> bool:
    """Whether `lspci` shows that the device is no GPU, NVSwitch or RDMA NIC, nor a bridge above one."""
    listing = host.listing
    if not listing or address not in listing.devices.by_address:
        return False
    devices = (*listing.gpus, *listing.nics, *listing.having("nvswitch"))
    used = [one for device in devices for one in (device, *listing.devices.bridges_above(device))]
    is_bridge = listing.devices.by_address[address].role == "bridge"
    if is_bridge and not any(device.parent for device in devices):
        return False  # the listing does not show the tree
    return all(one.address[:-2] != address[:-2] for one in used)


def program_xid_hits(host: Host, has_job_failed: bool) -> Iterator[Hit]:
    """The Xids that a program causes.

    Among a host's other outputs, with no failed job, they are some user's bugs, and only noted.
    """
    is_log_alone = len(host.readings) == len(host.kernel_logs)
    xids = [(burst, xid_of(burst)) for burst in xids_in(host.kernel)]
    has_gpu_failed = any(xid.group in ("reset", "contained", "nvlink") for _, xid in xids)
    for burst, xid in xids:
        if xid.group == "program":
            summary = f"A program met {xid.meaning} (Xid {burst.first.values['code']})."
            hit = event_hit(host, burst, "info", summary, Origin.PROGRAM, _SANITIZE)
            is_alarm = (has_job_failed or is_log_alone) and not has_gpu_failed
            yield replace(hit, severity="warning", stops_job=True) if is_alarm else hit


def nvlink_hits(host: Host) -> Iterator[Hit]:
    """The errors that NVSwitches (SXid) and NVLink 5 ports (Xid) logged."""
    switches = [(one, "An NVSwitch") for one in host.kernel.of("sxid") if "severity" in one.first.values]
    ports = [(one, "A GPU") for one in xids_in(host.kernel) if xid_of(one).group == "nvlink"]
    for burst, device in (*switches, *ports):
        if cause := burst.first.values.get("cause"):
            fix = f"Drain the host, and read the Xid {cause} lines in `dmesg -T` and `nvidia-smi nvlink -s`."
            summary = f"An earlier NVLink error (Xid {cause}) ended the programs on a GPU."
            yield event_hit(host, burst, "error", summary, Origin.HARDWARE, fix)
        elif isinstance(burst.log.data, LastXids):
            fix = "Read the Xid's line in `dmesg -T`, which says whether it was fatal."
            yield event_hit(host, burst, "warning", "A GPU logged an NVLink error.", Origin.UNKNOWN, fix)
        elif burst.first.values.get("severity", "Fatal") == "Fatal":
            fix = "Drain the host, and reset all its GPUs or reboot. If it returns, reseat the tray."
            summary = f"{device} logged a fatal NVLink error."
            yield event_hit(host, burst, "error", summary, Origin.HARDWARE, fix)
        else:
            fix = "Look for a fatal error on the link's other end, and watch `nvidia-smi nvlink -e`."
            summary = f"{device} logged an NVLink error that is not fatal."
            yield event_hit(host, burst, "warning", summary, Origin.UNKNOWN, fix)


def slow_pcie_hits(host: Host) -> Iterator[Hit]:
    """The RDMA NICs whose drivers found a narrow or slow link on the way to the CPU."""
    listed = host.listing.devices.by_address if host.listing else {}
    ports_gbps = max((port.values.rate_gbps or 0 for port in host.backend), default=0)
    for burst in host.kernel.of("pcie-limited"):
        event, link = burst.first, burst.first.values
        if link.get("driver", "mlx5_core") not in ("mlx5_core", "mlx4_core", "bnxt_en"):
            continue  # the PCI core prints it for any device, such as an idle GPU
        if event.address in listed and listed[event.address].link_status:
            continue  # lspci is the later reading, and shows the slot too
        now = f"{float(link['speed']):g} GT/s x{link['lanes']}"
        best = f"{float(link['best_speed']):g} GT/s x{link['best_lanes']}"
        summary = f"The PCIe link of a NIC runs at {now}, and the NIC can run at {best}."
        is_enough = 0 < ports_gbps <= PAYLOAD_SHARE * float(link["gbps"])
        hit = event_hit(host, burst, "info" if is_enough else "warning", summary, Origin.HARDWARE)
        yield replace(hit, time=None)  # the link stays as the driver found it

"""A GPU has failed, or is held back by heat or power.

What: nvidia-smi fails, a GPU needs a reset, CUDA or the kernel (in an Xid) reported a hardware fault, or the
clock is held down by heat or a power brake. The software power cap is normal under load. Xids that a program
causes, such as 13, 31 and 43, are under job-error.

Why: A failed GPU ends the job, and the other ranks report timeouts. Every rank waits for the slowest GPU,
which looks like a slow network.

Confirm: `nvidia-smi -q -d PERFORMANCE,TEMPERATURE,ROW_REMAPPER` under load, and `dcgmi diag -r 3`.

Fix: Drain the host. For heat, check its fans, air or coolant; for a power brake, its supplies; otherwise
reset the GPU, and replace it if the fault returns. A single contained ECC error, or wear, needs no drain.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from railwright.doctor import needs
from railwright.doctor.effects import SlowGpus
from railwright.doctor.error_hits import error_hit
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.clocks import CLOCK_NOTE, low_clocks
from railwright.doctor.facts.xids import xid_of, xids_in
from railwright.doctor.kernel_hits import event_hit
from railwright.doctor.result import Severity
from railwright.doctor.rule import Hit, Origin, Outcomes, Unchecked, case_rule, lacks
from railwright.records.gpus import SmiFailures
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host

_SLOWDOWN_EVENTS = ("hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown")
_HEALTH_VALUES = frozenset(
    ("clock_events", "row_remap_failed", "row_remap_pending", "recovery_action", "uncorrectable_dram_errors")
)
_RESET = "Drain the host, and reset the GPU or reboot. Replace the GPU if the fault returns."
_CONTAINED = "Restart the job, and reset the GPU when it is next free."
_WATCH = "Restart the job. If it returns on this GPU, drain the host and run `dcgmi diag -r 3`."
_XID_GROUPS: dict[str, tuple[Severity, Origin, str]] = {  # the groups of `facts/xids.yaml`
    "reset": ("error", Origin.HARDWARE, _RESET),
    "contained": ("error", Origin.HARDWARE, _CONTAINED),
    "wear": ("warning", Origin.HARDWARE, "Run `dcgmi diag -r 3` when the host is next free."),
    "other": ("warning", Origin.UNKNOWN, _WATCH),
    "notice": ("info", Origin.HARDWARE, "Nothing, unless another Xid follows."),
    "follower": ("info", Origin.ELSEWHERE, "Look at what came before it."),
}
_RECOVERY_ACTIONS = {  # NVML's nvmlDeviceGpuRecoveryAction_t
    "1": "a reset of the GPU",
    "2": "a reboot of the host",
    "3": "an end to its peer-to-peer traffic",
    "4": "a drain, and then a reset of the GPU",
}


@case_rule(
    "gpu-health",
    needs.GPU_STATE & needs.KERNEL_LOG,
    partly=needs.GPU_STATE | needs.KERNEL_LOG | needs.GPU_ERRORS,
)
def check(case: Case) -> Outcomes:
    for error in case.snapshot.errors.of(*needs.GPU_ERROR_KINDS):
        hit = error_hit(error, "CUDA reported an uncorrectable ECC error.", Origin.HARDWARE, _RESET)
        if (own := case.snapshot.host(error.host)) and _is_contained(own):
            hit = replace(hit, fix=_CONTAINED, can_wait=True)
        yield replace(hit, part="" if error.gpu is None else f"GPU{error.gpu}")
    has_states = needs.GPU_STATE.is_in(case)
    has_health = any(map(_shows_health, case.snapshot.hosts.values()))
    for host in case.snapshot.hosts.values():
        yield from _from_kernel(host)
        yield from _from_smi(host, case)
        if not needs.GPU_STATE.is_on(host, case):
            has_log = needs.KERNEL_LOG.is_on(host, case)
            gap = lacks(needs.GPU_STATE) if has_log else Unchecked()
            yield replace(gap, host=host.name)
            if not has_states:
                yield gap
        elif not _shows_health(host):
            yield Unchecked(host=host.name if has_health else None)


def _shows_health(host: Host) -> bool:
    """Whether anything was read that could show a fault. A scrape may have only clocks and temperatures."""
    has_values = any(not _HEALTH_VALUES.isdisjoint(gpu.value_lines) for _, gpu in host.gpus)
    return has_values or bool(host.kernel.logs or host.of(SmiFailures))


def _is_contained(host: Host) -> bool:
    """Whether the kernel logged a contained ECC error, and nothing that needs a reset."""
    groups = {xid_of(burst).group for burst in xids_in(host.kernel)}
    return "contained" in groups and "reset" not in groups


def _from_kernel(host: Host) -> Iterator[Hit]:
    bursts = list(xids_in(host.kernel))
    contained = Counter(
        (one.log.file, one.first.address) for one in bursts if xid_of(one).group == "contained"
    )
    recoveries = [burst for burst in bursts if xid_of(burst).group == "recovery"]
    last_recovery = {
        (one.log.file, one.first.address): one for one in sorted(recoveries, key=lambda one: one.last.line)
    }
    for burst in bursts:
        gpu = burst.log.file, burst.first.address
        xid, values = xid_of(burst), burst.first.values
        if xid.group == "contained" and contained[gpu] > 1:
            summary = f"The kernel logged {xid.meaning} (Xid {values['code']}), more than once on one GPU."
            yield event_hit(host, burst, "error", summary, Origin.HARDWARE, _RESET)
        elif xid.group in _XID_GROUPS:
            severity, origin, fix = _XID_GROUPS[xid.group]
            summary = f"The kernel logged {xid.meaning} (Xid {values['code']})."
            hit = event_hit(host, burst, severity, summary, origin, fix)
            yield replace(hit, can_wait=xid.group in ("contained", "wear"))
        elif xid.group == "recovery" and values.get("recovery") != "0":
            action = _RECOVERY_ACTIONS.get(values.get("recovery", ""), "the recovery of a GPU")
            if last_recovery[gpu].last.values.get("recovery") == "0":
                summary = f"The driver asked for {action} (Xid 154), and no longer does."
                yield event_hit(host, burst, "info", summary, Origin.HARDWARE, "Nothing.")
            else:
                summary = f"The driver asks for {action} (Xid 154)."
                yield event_hit(host, burst, "error", summary, Origin.HARDWARE, _RESET)
    for burst in host.kernel.of("gpu-lost"):
        summary = "The kernel logged a GPU that has fallen off the bus (Xid 79)."
        yield event_hit(host, burst, "error", summary, Origin.HARDWARE, _RESET)
    for burst in host.kernel.of("gpu-init-failed"):
        fix = (
            "Check that the driver supports the GPU, and power-cycle the host. If one GPU fails, replace it."
        )
        yield event_hit(host, burst, "error", "The driver could not start a GPU.", Origin.UNKNOWN, fix)


def _smi_advice(message: str) -> tuple[Origin, str]:
    """The origin and the fix of an error of nvidia-smi. Only one that names a GPU shows broken hardware."""
    if "device handle" in message:
        return Origin.HARDWARE, "Drain the host and read `dmesg`."
    if "version mismatch" in message:
        return Origin.SETUP, "The loaded driver is not the libraries' version. After an upgrade, reboot."
    return Origin.UNKNOWN, (
        "Read `dmesg`, and check that the nvidia module is loaded. If it fails only in a container, the "
        "container has lost its access to the GPUs: restart it."
    )


def _from_smi(host: Host, case: Case) -> Iterator[Hit]:
    for failed in host.of(SmiFailures):
        first = failed.data.failures[0]
        evidence = [Evidence(failed.file, first.line, first.message)]
        origin, fix = _smi_advice(first.message)
        summary = "nvidia-smi cannot reach the driver or a GPU."
        yield Hit("error", host.name, "", summary, evidence, fix=fix, stops_job=True, origin=origin)
    for index, (file, gpu) in enumerate(host.gpus):
        part = f"GPU{index}"
        if slowdowns := [event for event in gpu.clock_events or () if event in _SLOWDOWN_EVENTS]:
            evidence = [Evidence(file, gpu.value_lines["clock_events"], f"{part}: {', '.join(slowdowns)}")]
            summary = "Heat or power holds a GPU's clock down."
            hit = Hit("warning", host.name, part, summary, evidence, origin=Origin.HARDWARE)
            if (host.name, index) in low_clocks(case):
                hit = replace(hit, impact_note="The slow-gpu finding gives its slowdown.")
            elif gpu.sm_clock_mhz and gpu.max_sm_clock_mhz:
                share = min(1, gpu.sm_clock_mhz / gpu.max_sm_clock_mhz)
                hit = replace(hit, effects=[SlowGpus(host.name, share)], impact_note=CLOCK_NOTE)
            yield hit
        for name, bad in (
            ("row_remap_failed", gpu.row_remap_failed == "Yes"),
            ("row_remap_pending", gpu.row_remap_pending == "Yes"),
            ("recovery_action", gpu.recovery_action not in (None, "None")),
            ("uncorrectable_dram_errors", bool(gpu.uncorrectable_dram_errors)),
        ):
            if bad:
                note = f"{part}: {name.replace('_', ' ')} {getattr(gpu, name)}"
                evidence = [Evidence(file, gpu.value_lines[name], note)]
                summary = "A GPU needs a reset or a repair."
                yield Hit(
                    "warning", host.name, part, summary, evidence, stops_job=True, origin=Origin.HARDWARE
                )

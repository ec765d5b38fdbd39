"""A busy GPU runs at a low clock.

What: A GPU that is at least half busy runs below 90% of the usual clock of its model's other busy GPUs, or
below 65% of its own maximum. Under the normal power cap the limits are 65% and 35%. An idle GPU is no fault.

Why: Every rank waits for the slowest in each collective, so one slow GPU slows the whole job, and the time
shows up as communication on all the others.

Confirm: `nvidia-smi -q -d CLOCK,PERFORMANCE,POWER,TEMPERATURE` under load, a few times.

Fix: Undo any locked clocks with `nvidia-smi -rgc` and `nvidia-smi -rac`. If the clock stays low, drain the
host, reset the GPU and run `dcgmi diag -r 3`.
"""

from railwright.doctor import needs
from railwright.doctor.effects import SlowGpus
from railwright.doctor.facts.case import Case
from railwright.doctor.facts.clocks import CLOCK_NOTE, LowClock, low_clocks
from railwright.doctor.rule import Hit, Origin, Outcomes, host_rule
from railwright.records.gpus import GpuState
from railwright.snapshot.citation import Evidence
from railwright.snapshot.host import Host


def _has_clocks(host: Host) -> bool:
    return any(gpu.sm_clock_mhz and gpu.utilization_percent is not None for _, gpu in host.gpus)


@host_rule("slow-gpu", needs.GPU_STATE, only_if=_has_clocks)
def check(host: Host, case: Case) -> Outcomes:
    for index, (file, gpu) in enumerate(host.gpus):
        if low := low_clocks(case).get((host.name, index)):
            reason, origin, fix = _reason(gpu, low)
            against = "its peers run at" if low.is_against_peers else "its maximum is"
            note = f"GPU{index} runs at {low.mhz} MHz, and {against} {low.expected_mhz} MHz"
            yield Hit(
                "warning",
                host.name,
                f"GPU{index}",
                f"A busy GPU runs at a low clock, {reason}.",
                [Evidence(file, gpu.value_lines["sm_clock_mhz"], note)],
                [SlowGpus(host.name, low.mhz / low.expected_mhz)],
                fix=fix,
                impact_note=CLOCK_NOTE,
                origin=origin,
            )


def _reason(gpu: GpuState, low: LowClock) -> tuple[str, Origin, str]:
    """Why the clock is low, where that comes from, and the fix."""
    events = " ".join(gpu.clock_events or ())
    if "thermal" in events:
        return "because it is too hot", Origin.HARDWARE, "Drain the host, and check its fans, air or coolant."
    if "hw_" in events:
        fix = "Drain the host, and check its power supplies and their cables."
        return "because the hardware brakes it", Origin.HARDWARE, fix
    if low.peers_power_limit_w:
        fix = f"Raise its limit: `nvidia-smi -i INDEX -pl {low.peers_power_limit_w:g}`."
        return "because its power limit is below its peers'", Origin.SETUP, fix
    if "application" in events:
        return "because its clocks were set low", Origin.SETUP, ""
    origin = Origin.HARDWARE if low.is_against_peers else Origin.UNKNOWN
    if "sw_power_cap" in events:
        return "at its power cap", origin, "Compare its power draw and limit with its model's. Then reset it."
    if gpu.clock_events is None:
        return "and its reasons were not read", origin, ""
    return "and the driver gives no reason", origin, ""

"""Busy GPUs whose clocks are low, against their peers' or their own maximum."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median_high

from railwright.doctor.facts.case import Case, once_per_case
from railwright.records.gpus import GpuState

CLOCK_NOTE = "It takes the GPU's speed to follow its clock, which slows compute and not an all-reduce."

_BUSY_PERCENT = 50
# The shares below which a clock is low. Under the usual power cap the clock falls as the work gets heavier,
# so a GPU that computes runs well below one that only waits in a collective.
_OF_PEERS, _OF_PEERS_CAPPED = 0.9, 0.65
_OF_MAXIMUM, _OF_MAXIMUM_CAPPED = 0.65, 0.35


@dataclass(frozen=True)
class LowClock:
    """A busy GPU's clock, and what it should be."""

    mhz: int
    expected_mhz: int
    is_against_peers: bool
    peers_power_limit_w: float | None  # where that is above its own


@once_per_case
def low_clocks(case: Case) -> dict[tuple[str, int], LowClock]:
    """By host and GPU index. A GPU's peers are the other busy GPUs of its model, on any host."""
    by_model: dict[str | None, dict[tuple[str, int], GpuState]] = defaultdict(dict)
    for host in case.snapshot.hosts.values():
        for index, (_, gpu) in enumerate(host.gpus):
            if _is_busy(gpu):
                by_model[gpu.name][host.name, index] = gpu
    found = {}
    for gpus in by_model.values():
        usual_mhz = median_high(gpu.sm_clock_mhz or 0 for gpu in gpus.values())
        usual_limit_w = median_high(gpu.power_limit_w or 0 for gpu in gpus.values())
        for place, gpu in gpus.items():
            if low := _low_clock(gpu, usual_mhz, usual_limit_w):
                found[place] = low
    return found


def _is_busy(gpu: GpuState) -> bool:
    is_idle = "idle" in (gpu.clock_events or ())
    return bool(gpu.sm_clock_mhz) and (gpu.utilization_percent or 0) >= _BUSY_PERCENT and not is_idle


def _low_clock(gpu: GpuState, usual_mhz: int, usual_limit_w: float) -> LowClock | None:
    mhz = gpu.sm_clock_mhz or 0
    higher_limit_w = usual_limit_w if 0 < (gpu.power_limit_w or 0) < usual_limit_w else None
    # Where the reasons were not read, as by dcgm-exporter's defaults, the cap may be one.
    is_capped = gpu.clock_events in (None, ("sw_power_cap",)) and not higher_limit_w
    if mhz < usual_mhz * (_OF_PEERS_CAPPED if is_capped else _OF_PEERS):
        return LowClock(mhz, usual_mhz, True, higher_limit_w)
    most_mhz = gpu.max_sm_clock_mhz or 0
    if mhz < most_mhz * (_OF_MAXIMUM_CAPPED if is_capped else _OF_MAXIMUM):
        return LowClock(mhz, most_mhz, False, higher_limit_w)
    return None

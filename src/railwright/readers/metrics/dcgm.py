"""dcgm-exporter: a host's GPUs, and the last Xid of each."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from railwright.base.limits import MOST_NODE_GPUS
from railwright.readers.metrics.names import METRICS
from railwright.readers.metrics.values import gauges_in, number_in
from railwright.records.gpus import GpuReport, GpuState
from railwright.records.kernel_log import KernelEvent
from railwright.records.metrics import LastXids, Sample, ScrapedGpus
from railwright.records.pci import full_address

_FIRST_BLANK = 0x7FFFFFF0  # DCGM_INT32_BLANK. Those of 64 bits and of floats are larger still.
# NVML's nvmlClocksEventReasons, from the lowest bit, in the words of `nvidia-smi -q`.
_CLOCK_EVENTS = (
    *("idle", "applications_clocks_setting", "sw_power_cap", "hw_slowdown", "sync_boost"),
    *("sw_thermal_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "display_clocks_setting"),
)


def gpu_records(samples: list[Sample]) -> Iterator[object]:
    """The records in one host's samples. A GPU's MIG instances repeat its values."""
    by_gpu = defaultdict(list)
    for sample in samples:
        index = number_in(sample.labels, "gpu")
        if index is not None and index < MOST_NODE_GPUS and 0 <= sample.value < _FIRST_BLANK:
            by_gpu[index].append(sample)
    if not by_gpu:
        return
    labels, line = samples[0].labels, samples[0].line
    # GPUs are numbered by their places, so one that an excerpt lacks keeps its place, with no values.
    unseen = GpuState(line, {}, None, labels.get("modelName"))
    gpus = [_gpu(by_gpu[index]) if index in by_gpu else unseen for index in range(max(by_gpu) + 1)]
    yield ScrapedGpus((GpuReport(line, labels.get("DCGM_FI_DRIVER_VERSION"), None, tuple(gpus)),))
    xids = {
        (index, int(sample.value)): sample.line
        for index, own in by_gpu.items()
        for sample in own
        if METRICS[sample.name].field == "xid"
    }
    if xids:
        events = (_xid(line, index, gpus[index], code) for (index, code), line in xids.items() if code)
        yield LastXids(tuple(events))


def _xid(line: int, index: int, gpu: GpuState, code: int) -> KernelEvent:
    text = f"the last Xid of GPU{index} is {code}, of unknown age"
    return KernelEvent(line, "xid", text, gpu.address or f"GPU{index}", values={"code": str(code)})


def _gpu(samples: list[Sample]) -> GpuState:
    gauges, labels = gauges_in(samples), samples[0].labels
    gauges.pop("xid", None)
    return GpuState(
        samples[0].line,
        {field: line for field, (_, line) in gauges.items()},
        full_address(labels.get("pci_bus_id", "")),
        labels.get("modelName"),
        labels.get("UUID"),
        **{field: _value(field, value) for field, (value, _) in gauges.items()},
    )


def _value(field: str, value: float) -> Any:
    if field == "clock_events":
        return tuple(event for bit, event in enumerate(_CLOCK_EVENTS) if int(value) >> bit & 1)
    if field == "performance_state":
        return f"P{value:.0f}"
    if field.startswith("row_remap"):
        return "Yes" if value else "No"
    return value if field.endswith("_w") else int(value)

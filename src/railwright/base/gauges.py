"""Gauges in Prometheus's text format, for node_exporter's textfile collector."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector


def gauge(name: str, help: str, samples: Iterable[tuple[Mapping[str, str], float]]) -> Metric:
    """The gauge `railwright_NAME`. Samples with the same labels are one series, with the largest value."""
    series: dict[tuple[tuple[str, str], ...], float] = {}
    for labels, value in samples:
        key = tuple((label, text.encode(errors="replace").decode()) for label, text in labels.items())
        series[key] = max(series.get(key, 0), value)
    metric = Metric(f"railwright_{name}", help, "gauge")
    for key, value in series.items():
        metric.add_sample(metric.name, dict(key), value)
    return metric


def gauges_text(gauges: list[Metric]) -> bytes:
    """The text of a `.prom` file."""
    registry = CollectorRegistry()
    registry.register(_Gauges(gauges))
    return generate_latest(registry)


@dataclass(eq=False)
class _Gauges(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics

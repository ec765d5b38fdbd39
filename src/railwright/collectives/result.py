"""What `predict` returns."""

from dataclasses import dataclass

from railwright.base.notes import warning
from railwright.base.result import Result


@dataclass(frozen=True)
class Row:
    """One line of an nccl-tests or perftest table. Bandwidths are in 10**9 bytes a second."""

    size_bytes: int
    time_us: float
    algbw_gbs: float
    busbw_gbs: float
    algorithm: str
    protocol: str
    latency_us: float  # the part of `time_us` that no wider link would shorten
    transfer_us: float  # the rest
    bottleneck: str
    next_bottleneck: str | None  # what would limit it if that did not
    busbw_range_gbs: tuple[float, float] | None = None  # the worst and best seed of ECMP's hash
    measured_time_us: float | None = None  # these two are from a log
    measured_busbw_gbs: float | None = None
    time_range_us: tuple[float, float] | None = None  # from the measured errors of its kind


@dataclass(frozen=True)
class Accuracy:
    """What a prediction's range rests on."""

    basis: str
    not_measured: tuple[str, ...] = ()  # what this case has and no measured run has, so it may fall outside

    @property
    def notes(self) -> list[str]:
        """The basis, and a warning of what no measurement covers."""
        if not self.not_measured:
            return [self.basis]
        return [self.basis, warning(f"No measurement covers {'; '.join(self.not_measured)}.")]

    @property
    def text(self) -> str:
        return " ".join(self.notes)


@dataclass(frozen=True)
class DataPath:
    """The same job with every host on one path between GPU and NIC."""

    name: str
    smallest_time_us: float
    largest_busbw_gbs: float
    copies: int  # through host memory, at each end
    cpu_cores: float  # kept busy on each host at the largest size


@dataclass(frozen=True)
class Prediction(Result):
    """A collective's predicted times, and what limits them."""

    collective: str
    ranks: int
    nodes: int
    routing: str
    rows: tuple[Row, ...]
    bottleneck: str  # the link that limits the largest messages
    next_bottleneck: str | None
    data_paths: tuple[DataPath, ...]
    assumptions: tuple[str, ...]
    token_floor_us: float | None = None  # dispatch and combine in every layer of experts
    accuracy: Accuracy | None = None

    _TABLES = ("rows", "data_paths")

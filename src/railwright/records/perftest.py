"""The runs of perftest programs, such as ib_write_bw."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bandwidth:
    """One row of a bandwidth test."""

    size_bytes: int
    average_gbps: float | None  # of both directions together in a bidirectional test
    line: int


@dataclass(frozen=True)
class Latency:
    """One row of a latency test: half a round trip for write and send, a whole one for read and atomic."""

    size_bytes: int
    typical_us: float | None
    average_us: float | None
    line: int


@dataclass(frozen=True)
class Run:
    """One run of a perftest program."""

    line: int
    verb: str | None  # write, read, send or atomic
    bidirectional: bool | None
    device: str | None
    port: int | None  # of that device. This and the next three are known only from a command
    server: str | None  # as the client named it: a host or an address. None in a server's own output
    server_device: str | None
    server_port: int | None
    link_type: str | None  # IB or Ethernet
    queue_pairs: int | None
    mtu_bytes: int | None
    gpu_memory: bool | None  # None where the start of the output, which would say so, may be missing
    parameters: dict[str, str]  # all that it printed, by names such as "tx depth"
    bandwidths: tuple[Bandwidth, ...]
    latencies: tuple[Latency, ...]
    failures: tuple[str, ...]
    failure_lines: tuple[int, ...]
    gid: int | None = None  # the local one, where it prints that
    is_reversed: bool = False  # by `--reversed`, with which the server takes the client's part

    @property
    def best_gbps(self) -> float | None:
        return max(
            (row.average_gbps for row in self.bandwidths if row.average_gbps is not None), default=None
        )


@dataclass(frozen=True)
class Perftest:
    """The runs of perftest in one text."""

    runs: tuple[Run, ...]

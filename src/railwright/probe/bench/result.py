"""What `plan_benchmarks` returns."""

from dataclasses import dataclass
from typing import Any

from railwright.base.result import Result


@dataclass(frozen=True)
class Adapter:
    """One end of an RDMA run."""

    device: str  # as its host names it, such as mlx5_0
    port: int
    gpu: int | None  # whose memory it uses; None for the host's


@dataclass(frozen=True)
class BenchRun:
    """One benchmark run and its expected result."""

    round: int  # from 1. A round's runs share no adapter, and no direction of a link
    hosts: tuple[str, ...]  # of an RDMA run, the client, which sends, and then the server
    expected: float | None  # in its part's unit; None where the model cannot tell
    adapters: tuple[Adapter, ...] = ()  # of an RDMA run, the client's and the server's
    queue_pairs: int | None = None
    group: int | None = None  # shared by the runs that fill one leaf's uplinks, which must overlap in time
    path: tuple[str, ...] = ()  # the ports by which it leaves one switch for another, where tables tell
    gpus_per_node: int | None = None
    algorithm: str | None = None  # NCCL_ALGO, where it is pinned


@dataclass(frozen=True)
class Query:
    """A command that only reads, which a retest saves beside its runs."""

    host: str
    name: str  # of its log
    command: tuple[str, ...]
    is_repeated: bool = True  # taken before the runs too, and not only after them


@dataclass(frozen=True)
class Part:
    """One script."""

    id: str  # the step's number, and a letter if it has several parts
    name: str
    title: str
    tool: str  # ib_write_bw, all_reduce_perf or training
    unit: str
    runs: tuple[BenchRun, ...]  # in order of round
    queries: tuple[Query, ...] = ()

    @property
    def script(self) -> str:
        return f"{self.id}-{self.name}.sh"

    @property
    def rounds(self) -> int:
        return self.runs[-1].round if self.runs else 0

    @property
    def expected_range(self) -> tuple[float, float] | None:
        figures = [run.expected for run in self.runs if run.expected is not None]
        return (min(figures), max(figures)) if figures else None

    def log(self, index: int) -> str:
        """The name of a run's log."""
        hosts = self.runs[index].hosts
        named = hosts if len(hosts) <= 2 else ()
        return "-".join((self.id, f"{index + 1:05}", self.tool, *named)) + ".log"


@dataclass(frozen=True)
class Coverage:
    """What step 1 does to each of the hosts' links, and to each link between two switches."""

    host_links: int
    host_links_twice: int  # in runs with two different partners, sending in one and receiving in another
    host_links_untested: tuple[str, ...]
    switch_links: int
    switch_links_pinned: int  # on the known path of a run, in each direction
    switch_links_told_apart: int  # of those: no other link is in just the same runs
    switch_links_filled: int  # a group of runs takes 90% of its rate
    switch_links_partly: int  # crossed in one direction alone, or by a thin share of traffic
    switch_links_untested: tuple[str, ...]


@dataclass(frozen=True)
class BenchPlan(Result):
    """The runs that test a cluster, in parts, and the links that they cover."""

    fabric: str
    hosts: tuple[str, ...]
    gpus_per_node: int  # the fewest that any of them has
    routing: str
    parts: tuple[Part, ...]
    coverage: Coverage
    notes: tuple[str, ...]
    files: tuple[str, ...] = ()  # written

    _TABLES = ("parts",)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        parts = [
            {
                **vars(part),
                "script": part.script,
                "rounds": part.rounds,
                "queries": [dict(vars(query)) for query in part.queries],
                "runs": [
                    {"log": part.log(i), **vars(run), "adapters": [dict(vars(end)) for end in run.adapters]}
                    for i, run in enumerate(part.runs)
                ],
            }
            for part in self.parts
        ]
        return {**vars(self), "parts": parts, "coverage": dict(vars(self.coverage))}

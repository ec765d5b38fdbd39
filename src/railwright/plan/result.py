"""What `plan_cluster` returns."""

from dataclasses import dataclass
from typing import Any

from railwright.base.result import Result
from railwright.sweep.verdict import Verdict


@dataclass(frozen=True)
class PlannedJob:
    """One job of the brief on one design, in its quickest layout."""

    model: str
    share: float  # of the cluster's time
    job: dict[str, Any]  # its keys with that layout, as `train` takes them
    layout: str
    nodes: int  # that it runs on
    gpus: int
    step_time_s: float
    mfu: float
    goodput: float | None  # None if the job gives no failures
    tokens_per_s: float  # after goodput, while it runs
    worst_tokens_per_s: float | None  # on scattered hosts; None if it cannot run there

    @property
    def summary(self) -> str:
        goodput = "" if self.goodput is None else f", goodput {self.goodput:.1%}"
        return f"{self.model} on {self.gpus:,} GPUs: {self.layout}; MFU {self.mfu:.1%}{goodput}"


@dataclass(frozen=True)
class Candidate:
    """One design that is the best at something."""

    spec: dict[str, Any]
    why: tuple[str, ...]
    ties_with_best: bool  # its range holds the first candidate's prediction. False for the first.
    node: str
    nodes: int
    gpus: int
    switches: int  # of the backend
    routing: str
    queue_pairs: int
    bisection: float  # as a share of what the NICs of half the cluster could send
    cost: float
    network_cost: float
    power_kw: float
    tokens_per_s: float  # after goodput; of a mix, the mean by the jobs' shares
    tokens_per_s_range: tuple[float, float]  # from the model's measured errors
    worst_tokens_per_s: float | None  # on scattered hosts
    alltoall_busbw_gbs: float | None  # among all its GPUs
    jobs: tuple[PlannedJob, ...]
    name: str  # its nodes and its backend network
    cost_range: tuple[float, float]  # with the built-in prices from half to double


@dataclass(frozen=True)
class Shortlist(Result):
    """The best designs for a brief, the quickest first."""

    name: str
    currency: str
    budget: float | None
    power_kw: float | None
    limit: str  # `budget` or `power_kw`: the one that the first candidate is nearer to
    designs: int  # that the brief allows, before their networks are priced
    timed_designs: int  # bounds or limits ruled out the rest
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...]
    assumptions: tuple[str, ...]
    verdict: Verdict  # on the candidates
    warnings: tuple[str, ...]  # what could change the answer

    _TABLES = ("candidates",)

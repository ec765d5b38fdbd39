"""What `run_sweep` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from railwright.base.result import Result
from railwright.base.sheets import Cell
from railwright.sweep.verdict import Verdict

SPREAD = (
    *("step_time_s", "tokens_per_s", "mfu", "scaling_efficiency", "busbw_gbs"),
    *("network_cost_per_billion_tokens", "cost_per_billion_tokens", "network_cost_per_gbs"),
)


@dataclass(frozen=True)
class Run:
    """A point under one seed. A figure is None where it is not known."""

    seed: int | None
    reason: str | None = None  # why the job cannot run
    step_time_s: float | None = None
    tokens_per_s: float | None = None
    mfu: float | None = None
    scaling_efficiency: float | None = None
    busbw_gbs: float | None = None
    network_cost_per_billion_tokens: float | None = None
    cost_per_billion_tokens: float | None = None  # with the nodes
    network_cost_per_gbs: float | None = None  # of busbw
    bottleneck: str | None = None


@dataclass(frozen=True)
class Spread:
    """A figure over the seeds. A seed under which the job cannot run counts as the worst, with no figure."""

    median: float | None = None  # with an even number of seeds, the worse of the middle two
    worst: float | None = None
    best: float | None = None


@dataclass(frozen=True, kw_only=True)
class Row:
    """The results of one point. A figure is None where it is not known."""

    number: int  # from 1
    point: dict[str, str | int | float]  # the value of each axis
    status: str  # ok, sometimes (it runs under some seeds), impossible, or unfinished (its worker died)
    pareto: bool = False
    reason: str | None = None
    notes: tuple[str, ...] = ()  # why a figure is missing
    node: str | None = None
    nodes: int | None = None
    gpus: int | None = None
    transport: str | None = None  # this and the next five are of the backend
    switches: int | None = None
    leaves: int | None = None
    spines: int | None = None
    cores: int | None = None
    links: int | None = None
    transceivers: int | None = None  # this, the costs and the power are of all the networks
    currency: str | None = None
    network_cost: float | None = None
    network_cost_low: float | None = None
    network_cost_high: float | None = None
    backend_cost: float | None = None
    network_power_w: float | None = None
    cost: float | None = None  # this and the power are of the nodes too
    power_w: float | None = None
    routing: str | None = None
    queue_pairs: int | None = None
    job_gpus: int | None = None
    layout: str | None = None
    fits_in_memory: bool | None = None
    memory_gib: float | None = None
    goodput: float | None = None
    seeds: int = 0  # that were run: one, where nothing is random
    stopped_seeds: int = 0
    step_time_s: Spread = Spread()
    tokens_per_s: Spread = Spread()
    mfu: Spread = Spread()
    scaling_efficiency: Spread = Spread()
    busbw_gbs: Spread = Spread()
    network_cost_per_billion_tokens: Spread = Spread()
    cost_per_billion_tokens: Spread = Spread()
    network_cost_per_gbs: Spread = Spread()
    bottleneck: str | None = None
    design_name: str = ""  # its values on the axes that are a buyer's choice
    scenario_name: str = ""  # and on the others
    rank: int | None = None  # in its scenario. 1 is the best.
    throughput_low: float | None = None  # the model's range around the median tokens/s, or else busbw
    throughput_high: float | None = None
    cost_per_billion_tokens_low: float | None = None  # the median, at network_cost_low
    cost_per_billion_tokens_high: float | None = None
    not_measured: tuple[str, ...] = ()  # what no measurement of the model covers
    runs: tuple[Run, ...] = ()

    def spread(self, figure: str) -> Spread:
        """One of the figures in `SPREAD`, by its name."""
        spread: Spread = getattr(self, figure)
        return spread


@dataclass(frozen=True)
class Sweep(Result):
    """The results of a sweep, with one row per point."""

    name: str
    axes: tuple[str, ...]
    scenario_axes: tuple[str, ...]  # each combination of their values has its own front
    throughput: str  # the figure that the front weighs against cost: tokens_per_s or busbw_gbs
    cost: str  # and that cost: `cost` if every priced row has one, or else network_cost
    seeds: tuple[int, ...]
    rows: tuple[Row, ...]
    assumptions: tuple[str, ...]
    conclusion: str
    verdicts: tuple[Verdict, ...]  # one for each scenario with designs to compare
    warnings: tuple[str, ...]  # what could change the answer, and why figures are missing

    _TABLES = ("rows",)

    def records(self) -> list[dict[str, Cell]]:
        """The rows with a plain value in each column, as in the CSV."""
        return [_record(row) for row in self.rows]

    def _records(self, answer: Mapping[str, Any], table: str) -> list[dict[str, Any]]:
        return self.records() if table == "rows" else super()._records(answer, table)


def _record(row: Row) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    for field in fields(row):
        if isinstance(value := getattr(row, field.name), Spread):
            cells[field.name] = value.median
            cells |= {f"{field.name}_worst": value.worst, f"{field.name}_best": value.best}
        elif field.name not in ("number", "point", "runs"):
            separator = " " if field.name == "notes" else "; "
            cells[field.name] = separator.join(value) if isinstance(value, tuple) else value
    point = {f"vary.{name}" if name in (*cells, "number") else name: v for name, v in row.point.items()}
    return {"number": row.number, **point, **cells}

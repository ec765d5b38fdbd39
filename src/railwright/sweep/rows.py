"""A point's outcomes as one row: the spread over its seeds, and its cost for each token."""

from collections.abc import Mapping, Sequence

from railwright.sweep.plan import Point
from railwright.sweep.result import SPREAD, Row, Run, Spread
from railwright.sweep.task import Outcome, Plain

HOURS_PER_YEAR = 8766

_FROM_MEDIAN_RUN = (
    "routing",
    "queue_pairs",
    "job_gpus",
    "layout",
    "fits_in_memory",
    "memory_gib",
    "goodput",
    "bottleneck",
    "throughput_low",
    "throughput_high",
)


def row_of(number: int, point: Point, outcomes: Mapping[int | None, Outcome]) -> Row:
    """Combine a point's outcomes, keyed by seed, into its row."""
    design = next((outcome.design for outcome in outcomes.values() if outcome.design), {})
    notes = tuple(dict.fromkeys(note for outcome in outcomes.values() for note in outcome.notes))
    known: Plain = {"number": number, "point": point.labels, "notes": notes, **design}
    known |= {"design_name": point.design_name, "scenario_name": point.scenario_name}
    if lost := next((outcome for outcome in outcomes.values() if outcome.is_lost), None):
        return Row(status="unfinished", reason=lost.reason, **known)  # the other seeds may be the lucky ones

    runs = tuple(_run(seed, point, outcome) for seed, outcome in outcomes.items())
    stopped = [run for run in runs if run.reason]
    known |= {"seeds": len(runs), "stopped_seeds": len(stopped), "runs": runs}
    if len(stopped) == len(runs):
        return Row(status="impossible", reason=stopped[0].reason, **known)
    if stopped:
        first = stopped[0]
        known["reason"] = (
            f"Cannot run under {len(stopped)} of {len(runs)} seeds. Seed {first.seed}: {first.reason}"
        )
    key = "tokens_per_s" if point.job.keys else "busbw_gbs"
    ran = sorted((o.figures for o in outcomes.values() if o.figures), key=lambda figures: -figures[key])
    middle = ran[min(len(runs) // 2, len(ran) - 1)]
    known |= {key: middle.get(key) for key in _FROM_MEDIAN_RUN}
    known["not_measured"] = tuple(middle["not_measured"])
    known |= _price_range(point, design, middle)
    for key in SPREAD:
        known[key] = spread_of([getattr(run, key) for run in runs], "cost" in key or key == "step_time_s")
    return Row(status="sometimes" if stopped else "ok", **known)


def spread_of(values: Sequence[float | None], less_is_better: bool) -> Spread:
    """The median, worst and best of the values. None ranks as the worst."""
    ranked: list[float | None] = [*sorted((v for v in values if v is not None), reverse=not less_is_better)]
    ranked += [None] * (len(values) - len(ranked))
    return Spread(median=ranked[len(ranked) // 2], worst=ranked[-1], best=ranked[0])


def _run(seed: int | None, point: Point, outcome: Outcome) -> Run:
    if outcome.reason:
        return Run(seed, outcome.reason)
    figures = {key: value for key, value in outcome.figures.items() if key in (*SPREAD, "bottleneck")}
    return Run(seed, **figures, **_costs(point, outcome.design, outcome.figures))


def _price_range(point: Point, design: Plain, figures: Plain) -> Plain:
    """The whole cost of a token, with the network's estimated prices at each end of their range."""
    ends = {}
    for end in ("low", "high"):
        if price := design.get(f"network_cost_{end}"):
            whole = design.get("cost") and design["cost"] - design["network_cost"] + price
            costs = _costs(point, design | {"network_cost": price, "cost": whole}, figures)
            ends[f"cost_per_billion_tokens_{end}"] = costs.get("cost_per_billion_tokens")
    return ends


def _costs(point: Point, design: Plain, figures: Plain) -> Plain:
    """The costs per token or per GB/s. A job that does not fit in memory has none."""
    if (price := design.get("network_cost")) is None:
        return {}
    share = figures["job_gpus"] / design["gpus"]
    if not point.job.keys:
        return {"network_cost_per_gbs": share * price / figures["busbw_gbs"]}
    if not figures["fits_in_memory"]:
        return {}

    def hourly(cost: float, power_w: float) -> float:
        power = power_w / 1e3 * (point.cost.kwh_price or 0)
        return float(share * (cost / point.cost.years / HOURS_PER_YEAR + power))

    network_hourly = hourly(price, design["network_power_w"])
    billions = figures["tokens_per_s"] * (figures["goodput"] or 1) * 3600 / 1e9  # of tokens in an hour
    costs = {"network_cost_per_billion_tokens": network_hourly / billions}
    if design.get("cost") is not None:
        costs["cost_per_billion_tokens"] = hourly(design["cost"], design["power_w"]) / billions
    elif point.job.gpu_hour_price is not None:
        gpus_hourly = figures["job_gpus"] * point.job.gpu_hour_price
        costs["cost_per_billion_tokens"] = (network_hourly + gpus_hourly) / billions
    return costs

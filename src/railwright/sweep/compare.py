"""Compare a sweep's rows: rank them, find the Pareto fronts, and list the warnings and assumptions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from railwright.base.errors import listed
from railwright.base.notes import warning
from railwright.base.units import format_size
from railwright.sweep.pareto import pareto_front
from railwright.sweep.plan import Plan, Point
from railwright.sweep.ranking import conclusion_of, ranking_warnings, scenarios, verdicts_of
from railwright.sweep.result import Row, Sweep
from railwright.sweep.routing import USUAL_ROUTING
from railwright.sweep.rows import row_of
from railwright.sweep.task import Outcome
from railwright.sweep.verdict import BUSBW, MARGIN, TOKENS

COST_TITLES = {"cost": "Cost of nodes and networks", "network_cost": "Network cost"}


def compare(plan: Plan, outcomes: Sequence[Mapping[int | None, Outcome]]) -> Sweep:
    """Build the result from `outcomes`, which are indexed by point and then by seed."""
    rows = [row_of(i + 1, point, outcomes[i]) for i, point in enumerate(plan.points)]
    rows = _without_shared_gpu_price(plan, rows, outcomes)
    priced = [row for row in rows if row.network_cost is not None]
    cost = "cost" if priced and all(row.cost is not None for row in priced) else "network_cost"
    speed = TOKENS if plan.points[0].job.keys else BUSBW
    throughput = speed.key
    front = set[int]()
    for group in scenarios(rows).values():
        candidates = [row for row in group if can_compete(row, throughput)]
        if len({row.currency for row in candidates}) == 1:
            pairs = [(getattr(row, cost), row.spread(throughput).median or 0) for row in candidates]
            front |= {candidates[i].number for i in pareto_front(pairs, MARGIN)}
    verdicts = verdicts_of(rows, speed)
    ranks = {one.number: rank for verdict in verdicts for rank, one in enumerate(verdict.ranking, 1)}
    rows = [replace(row, pareto=row.number in front, rank=ranks.get(row.number)) for row in rows]
    assumptions = (*_sweep_assumptions(plan, rows, throughput, cost), *_row_assumptions(plan, rows, outcomes))
    return Sweep(
        plan.name,
        plan.axes,
        plan.scenario_axes,
        throughput,
        cost,
        plan.seeds,
        tuple(rows),
        assumptions,
        conclusion=conclusion_of(rows, verdicts, speed),
        verdicts=tuple(verdicts),
        warnings=(*ranking_warnings(rows, verdicts), *_row_warnings(rows, outcomes)),
    )


def _without_shared_gpu_price(
    plan: Plan, rows: Sequence[Row], outcomes: Sequence[Mapping[int | None, Outcome]]
) -> list[Row]:
    """One price per GPU-hour for several types of node would favour the quickest, so it is not used."""
    nodes_at: dict[float | None, set[str]] = {}
    for point, row in zip(plan.points, rows, strict=True):
        if row.node:
            nodes_at.setdefault(point.job.gpu_hour_price, set()).add(row.node)
    fair = []
    for point, row, own in zip(plan.points, rows, outcomes, strict=True):
        is_shared = len(nodes_at.get(point.job.gpu_hour_price, ())) > 1
        if is_shared and point.job.keys and row.network_cost is not None and row.cost is None:
            unpriced = replace(point, job=replace(point.job, gpu_hour_price=None))
            note = (
                f"No whole cost per token: the nodes differ, and {row.node} has no price of its own. Give "
                f"one in the catalogue, like `prices: {{{row.node}: 250000}}`, or vary gpu_hour_price with "
                "the node."
            )
            row = replace(row_of(row.number, unpriced, own), notes=(*row.notes, note))
        fair.append(row)
    return fair


def can_compete(row: Row, throughput: str) -> bool:
    """Whether a row can be on a front: it has a cost and a throughput, and fits in memory."""
    has_figures = row.network_cost is not None and row.spread(throughput).median is not None
    return has_figures and row.fits_in_memory is not False


def row_numbers(numbers: Sequence[int]) -> str:
    """Format row numbers as `Row 3` or `Rows 1-4, 7`."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"{'Rows' if len(numbers) > 1 else 'Row'} {listed(spans, most=12)}"


def _row_warnings(rows: Sequence[Row], outcomes: Sequence[Mapping[int | None, Outcome]]) -> list[str]:
    """Why figures are missing or uncertain: each reason once, with its rows."""
    rows_of: dict[str, list[int]] = {}
    for row, own in zip(rows, outcomes, strict=True):
        texts = [row.reason, *row.notes]
        if row.fits_in_memory is False:
            texts.append(f"Does not fit in memory: it needs {row.memory_gib or 0:,.0f} GiB per GPU.")
        if row.seeds == 1 and any(outcome.is_random for outcome in own.values()):
            texts.append("The result depends on chance. `--seeds 9` shows the spread.")
        for text in filter(None, texts):
            rows_of.setdefault(text, []).append(row.number)
    return [f"{row_numbers(numbers)}: {text}" for text, numbers in rows_of.items()]


def _sweep_assumptions(plan: Plan, rows: Sequence[Row], throughput: str, cost: str) -> Iterator[str]:
    if priced := [row for row in rows if row.network_cost is not None]:
        yield (
            "Network cost and power are of the switches, cables and transceivers of every network outside "
            "the nodes. NVLink's switches count with the nodes, be they inside them or in their rack. "
            "No figure counts spares, storage servers, racks, cooling, licences, support or staff."
        )
        figure = "tokens/s" if throughput == "tokens_per_s" else "busbw"
        text = (
            f"The Pareto front weighs {COST_TITLES[cost].lower()} against {'median ' if plan.seeds else ''}"
            f"{figure}. A more expensive point must be more than {MARGIN:.1%} faster to be on it."
        )
        if plan.scenario_axes:
            text += f" Each value of {' and '.join(plan.scenario_axes)} has its own front."
        yield text
    if len({row.currency for row in priced}) > 1:
        yield "The prices are in several currencies, and points in different currencies have no front."
    if cost == "network_cost" and len({(row.node, row.gpus) for row in priced}) > 1:
        yield (
            "The points differ in their nodes, which cost far more than the network. They are not in the "
            "front until the catalogue has a price for each."
        )
    if any(row.seeds > 1 for row in rows):
        yield (
            f"Figures are the median of {len(plan.seeds):,} seeds, each with its own random placement, ECMP "
            "hash and random failures, where a point has them. More seeds may find a worse case."
        )


def _row_assumptions(
    plan: Plan, rows: Sequence[Row], outcomes: Sequence[Mapping[int | None, Outcome]]
) -> Iterator[str]:
    """Each assumption once, with the rows that it applies to unless it applies to all."""
    rows_of: dict[str, list[int]] = {}
    ran = [row for row in rows if row.status in ("ok", "sometimes")]
    for row in ran:
        point = plan.points[row.number - 1]
        reported = [text for outcome in outcomes[row.number - 1].values() for text in outcome.assumptions]
        for text in dict.fromkeys((*_point_assumptions(point, row), *point.job.notes, *reported)):
            rows_of.setdefault(text, []).append(row.number)
    decisive = {text for own in outcomes for outcome in own.values() for text in outcome.warnings}
    for text, numbers in sorted(rows_of.items(), key=lambda pair: (len(pair[1]) < len(ran), pair[1][0])):
        line = text if len(numbers) == len(ran) else f"{row_numbers(numbers)}: {text}"
        yield warning(line) if text in decisive else line


def _point_assumptions(point: Point, row: Row) -> Iterator[str]:
    if (
        point.run.routing is None
        and "queue_pairs" not in point.run.model_fields_set
        and row.routing != "static"
    ):
        yield USUAL_ROUTING
    if row.network_cost_per_billion_tokens.best is not None:
        cost, price = point.cost, point.job.gpu_hour_price
        power = "without its power" if cost.kwh_price is None else f"with power at {cost.kwh_price:g} per kWh"
        if row.cost is not None:
            gpus = "The whole cost adds the nodes in the same way, at your prices and their most power."
        elif row.cost_per_billion_tokens.best is not None:
            gpus = (
                f"The whole cost adds {price:g} {row.currency} per GPU-hour, assumed to exclude the network."
            )
        else:
            gpus = "It leaves out the nodes, so it favours a slow network. Price them in the catalogue."
        yield (
            f"The cost of a token spreads the network over {cost.years:g} years of constant training, {power}"
            f"{', and counts the time lost to failures' if row.goodput else ''}. {gpus}"
        )
    if row.network_cost is not None and row.job_gpus != row.gpus:
        yield "The job uses part of the cluster. The cost of its work has its GPUs' share of the network."
    yield (
        f"busbw is that of {point.run.collective} at {format_size(point.run.message_size)} among all the "
        "job's GPUs."
    )

"""Plan a cluster from a brief."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from railwright.base.errors import RailwrightError, counted
from railwright.base.files import PathLike
from railwright.base.outputs import one_run
from railwright.plan import work
from railwright.plan.brief import Brief, read_brief
from railwright.plan.choose import quickest, shortlist, verdict_on
from railwright.plan.limits import binding_limit
from railwright.plan.result import Candidate, PlannedJob, Shortlist
from railwright.plan.search import Search, Timed
from railwright.plan.space import spec_of
from railwright.sweep.routing import USUAL_ROUTING
from railwright.sweep.runner import USUAL_WAIT_S, open_runner
from railwright.sweep.tables import money
from railwright.sweep.task import Task
from railwright.sweep.verdict import TOKENS, model_covers

_MOSTLY_USED = 0.9  # of a limit


@one_run()
def plan_cluster(
    brief: PathLike | Mapping[str, Any],
    *,
    catalog: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    wait_s: float = USUAL_WAIT_S,
) -> Shortlist:
    """Find the designs with the most tokens per second within a brief's budget and power.

    `brief` is a YAML or JSON file, or the same keys in a mapping. The other arguments are those of
    `run_sweep`. A brief that no design meets is refused, with the limit that binds.
    """
    read = read_brief(brief, catalog)
    with open_runner(workers, scheduler, wait_s) as runner:
        search = Search(read, runner)
        search.run()
        found = {one.design.node for one in search.timed}
        ruled_out = {node.name: binding_limit(search, node) for node in read.nodes if node.name not in found}
        if not found:
            lines = "".join(f"\n  {name}: {why}" for name, (_, why) in ruled_out.items())
            key = next(iter(ruled_out.values()))[0]
            raise RailwrightError(f"no design fits.{lines}", read.document.place(key))
        best = quickest(search.timed)
        ties = [one for one in search.timed if model_covers(_range(read, one), best.tokens_per_s, TOKENS)]
        chosen = shortlist(search.timed, ties)
        search.finish((task for one, _ in chosen for task in _worst_cases(search, one)), "Worst cases")
        candidates = [_candidate(search, one, why, one is not best and one in ties) for one, why in chosen]

    used = _shares_used(read, candidates[0])
    notes = [f"No design with {name} fits: {why}" for name, (_, why) in ruled_out.items()]
    unmeasured = dict.fromkeys(text for one, _ in chosen for job in one.jobs for text in job["not_measured"])
    return Shortlist(
        name=read.name,
        currency=read.catalog.prices.currency,
        budget=read.budget,
        power_kw=read.keys.power_kw,
        limit=max(used, key=used.__getitem__),
        designs=search.designs,
        timed_designs=len(search.timed),
        candidates=tuple(candidates),
        notes=(*_notes(search, used), *notes),
        assumptions=tuple(dict.fromkeys(_assumptions(read, [one for one, _ in chosen]))),
        verdict=verdict_on(candidates, list(unmeasured)),
        warnings=tuple(_warnings(read, candidates[0])),
    )


def _range(brief: Brief, timed: Timed) -> tuple[float, float]:
    low, high = (
        sum(job.share * figures["range"][end] for job, figures in zip(brief.jobs, timed.jobs, strict=True))
        for end in (0, 1)
    )
    return low, high


def _worst_cases(search: Search, timed: Timed) -> list[Task]:
    """A task for the all-to-all, and then one for each job on scattered hosts."""
    tasks = [search.task(work.alltoall, timed.design)]
    for job, figures in zip(search.brief.jobs, timed.jobs, strict=True):
        keys = json.dumps(json.loads(job.keys) | figures["keys"])
        tasks.append(search.task(work.scattered, timed.design, keys, nodes=figures["nodes"]))
    return tasks


def _candidate(search: Search, timed: Timed, why: list[str], ties_with_best: bool) -> Candidate:
    brief, price = search.brief, timed.price.figures
    alltoall, *scattered = search.finish(_worst_cases(search, timed), "Worst cases")
    jobs = []
    for job, figures, outcome in zip(brief.jobs, timed.jobs, scattered, strict=True):
        worst = outcome.figures.get("tokens_per_s")
        copied = "layout", "nodes", "gpus", "step_time_s", "mfu", "goodput", "tokens_per_s"
        jobs.append(
            PlannedJob(
                model=job.workload.model.title,
                share=job.share,
                job=job.written | figures["keys"],
                worst_tokens_per_s=worst and min(worst, figures["tokens_per_s"]),
                **{key: figures[key] for key in copied},
            )
        )
    worst_mean = sum(job.share * (job.worst_tokens_per_s or 0) for job in jobs)
    spec, cost_of_nodes = spec_of(brief, timed.design), price["cost"] - price["network_cost"]
    network = " ".join(str(spec["backend"][key]) for key in ("switch", "topology", "oversubscription"))
    return Candidate(
        name=f"{price['nodes']:,} x {price['node']} on {network}",
        cost_range=(cost_of_nodes + price["network_cost_low"], cost_of_nodes + price["network_cost_high"]),
        spec=spec,
        why=tuple(why),
        ties_with_best=ties_with_best,
        routing=timed.jobs[0]["routing"],
        queue_pairs=timed.jobs[0]["queue_pairs"],
        power_kw=price["power_w"] / 1e3,
        tokens_per_s=timed.tokens_per_s,
        tokens_per_s_range=_range(brief, timed),
        worst_tokens_per_s=worst_mean if all(job.worst_tokens_per_s for job in jobs) else None,
        alltoall_busbw_gbs=alltoall.figures.get("busbw_gbs"),
        jobs=tuple(jobs),
        **{
            key: price[key]
            for key in ("node", "nodes", "gpus", "switches", "bisection", "cost", "network_cost")
        },
    )


def _shares_used(brief: Brief, candidate: Candidate) -> dict[str, float]:
    limits = {"budget": (candidate.cost, brief.budget), "power_kw": (candidate.power_kw, brief.keys.power_kw)}
    return {key: used / limit for key, (used, limit) in limits.items() if limit}


def _warnings(brief: Brief, best: Candidate) -> Iterator[str]:
    if brief.budget and best.cost_range[1] > brief.budget:
        low, high = map(money, best.cost_range)
        room = (brief.budget - best.cost) / best.network_cost
        yield (
            f"The best design goes over the budget if its network costs {room:.0%} more than estimated. "
            f"The estimates allow a total of {low} to {high} "
            f"{brief.catalog.prices.currency}. Give quoted prices with `--catalog`."
        )
    if best.worst_tokens_per_s is None:
        yield "The best design cannot run the job on hosts in random order."


def _notes(search: Search, used: dict[str, float]) -> Iterator[str]:
    words = {"budget": "the budget", "power_kw": "the power"}
    shares = " and ".join(f"{share:.0%} of {words[key]}" for key, share in used.items())
    text = f"The first design uses {shares}."
    if max(used.values()) < _MOSTLY_USED:
        text += (
            " No larger cluster within the limits is quicker, as the global_batch and the layers must divide "
            "among the GPUs. Another global_batch may use more."
        )
    yield text
    found = {one.design.node for one in search.timed}
    for node, reasons in search.refusals.items():
        if node in found and reasons:
            more = f" There were {counted(len(reasons) - 1, 'other reason')}." if len(reasons) > 1 else ""
            yield f"Some designs with {node} were left out: {next(iter(reasons))}{more}"


def _assumptions(brief: Brief, chosen: Sequence[Timed]) -> Iterator[str]:
    yield (
        "Cost and power are of the nodes, at your prices and their most power, and of every network. They "
        "leave out spares, storage servers, racks, cooling, licences, support and staff."
    )
    yield USUAL_ROUTING
    yield (
        f"The figure for scattered hosts keeps each job's layout and takes the worst of "
        f"{work.SCATTER_SEEDS} random orders of its hosts. The all-to-all is among all GPUs, and shows what "
        "experts on scattered hosts meet."
    )
    if len(brief.jobs) > 1:
        yield "The jobs take turns on the cluster. Tokens/s is their mean, by their shares of the time."
    for job in brief.jobs:
        spec, model = job.workload.spec, job.workload.model.title
        yield from job.notes
        if not spec.failures:
            yield f"{model} loses no time to failures. Give the job's `failures` to count goodput."
        if spec.model_fields_set & {"parallel", "micro_batch", "zero_stage", "recompute"}:
            yield f"The layout of {model} is searched for, so its own is not used."
    yield from (text for one in chosen for text in one.price.assumptions)

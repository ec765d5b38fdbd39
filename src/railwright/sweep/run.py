"""Run a sweep."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from railwright.base.errors import counted
from railwright.base.files import PathLike
from railwright.base.outputs import one_run
from railwright.sweep.compare import compare
from railwright.sweep.plan import Plan, Source, plan_sweep
from railwright.sweep.result import Sweep
from railwright.sweep.runner import USUAL_WAIT_S, open_runner


@one_run()
def run_sweep(
    sweep: Source,
    job: Source | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    node: str | None = None,
    catalog: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    wait_s: float = USUAL_WAIT_S,
    journal: PathLike | None = None,
) -> Sweep:
    """Work out every point of a grid, name the best design, and mark the Pareto front.

    `sweep` is a sweep file, a spec or a real fabric's file; the first two may be mappings. `vary` adds axes,
    and `fixed` sets keys for every point. The work runs in `workers` new processes, or with 0 in this one,
    or on the Dask cluster at `scheduler`, which may be without workers for `wait_s`. Finished runs are
    kept in the file `journal`, and are not run again.
    """
    plan = plan_sweep(sweep, job, vary=vary, fixed=fixed, seeds=seeds, node=node, catalog=catalog)
    return run_plan(plan, workers, scheduler, wait_s, journal)


def run_plan(
    plan: Plan, workers: int | None, scheduler: str | None, wait_s: float, journal: PathLike | None
) -> Sweep:
    """Every point runs under the first seed, which tells whether the others could change anything."""
    tasks = [[replace(point.task, seed=seed) for seed in plan.seeds or (None,)] for point in plan.points]
    with open_runner(workers, scheduler, wait_s, journal) as runner:
        if kept := runner.resume([task for own in tasks for task in own]):
            logging.getLogger("railwright").info(f"Resuming with {counted(kept, 'run')} from {journal}.")
        firsts = runner.finish([own[0] for own in tasks], "Points")
        tasks = [own if first.is_random else own[:1] for own, first in zip(tasks, firsts, strict=True)]
        outcomes = iter(runner.finish([task for own in tasks for task in own], "Seeds"))
    return compare(plan, [{task.seed: next(outcomes) for task in own} for own in tasks])

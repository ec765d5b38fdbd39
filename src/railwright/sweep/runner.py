"""Run tasks in this process, on this machine's cores or on Dask, each only once."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TypeAlias

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.base.limits import MOST_WORKERS
from railwright.base.pool import usual_workers
from railwright.base.progress import tracked
from railwright.sweep.cluster import Cluster
from railwright.sweep.journal import Journal, open_journal
from railwright.sweep.local import Processes, ThisProcess
from railwright.sweep.task import Outcome, Task

Pool: TypeAlias = Processes | ThisProcess | Cluster

USUAL_WAIT_S = 600.0


class Runner:
    """A pool of workers, and the outcomes that it has so far."""

    def __init__(self, pool: Pool, journal: Journal) -> None:
        self._pool, self._journal = pool, journal
        self._done: dict[str, Outcome] = {}

    def resume(self, tasks: Sequence[Task]) -> int:
        """Take the outcomes that the journal has for these tasks, and count them."""
        kept = self._journal.read({task.key for task in tasks})
        self._done |= kept
        return len(kept)

    def finish(self, tasks: Sequence[Task], work: str) -> list[Outcome]:
        """The outcome of each task, in order. `work` names them in the progress bar."""
        if left := list({task.key: task for task in tasks if task.key not in self._done}.values()):
            for task, outcome in tracked(_with_a_retry(self._pool, left), work, len(left)):
                self._journal.add(task.key, outcome)
                self._done[task.key] = outcome
        return [self._done[task.key] for task in tasks]


@contextmanager
def open_runner(
    workers: int | None, scheduler: str | None, wait_s: float, journal: PathLike | None = None
) -> Iterator[Runner]:
    """A runner on `workers` processes, on this one if that is 0, or on the Dask cluster at `scheduler`."""
    with closing(_pool(workers, scheduler, wait_s)) as pool, open_journal(journal) as kept:
        yield Runner(pool, kept)


def _pool(workers: int | None, scheduler: str | None, wait_s: float) -> Pool:
    if scheduler is not None:
        if workers is not None:
            raise RailwrightError("give a number of local workers or a scheduler, not both.")
        return Cluster(scheduler, wait_s)
    if workers is not None and workers not in range(MOST_WORKERS + 1):
        raise RailwrightError(f"the number of workers is {workers}, and must be from 0 to {MOST_WORKERS}.")
    workers = usual_workers() if workers is None else workers
    return Processes(workers) if workers else ThisProcess()


def _with_a_retry(pool: Pool, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
    """A run that was lost may have died of its neighbours' use of memory, so it runs again alone."""
    lost = []
    for task, outcome in pool.run(tasks):
        if outcome.is_lost:
            lost.append(task)
        else:
            yield task, outcome
    if lost:
        yield from pool.run(lost, alone=True)

"""Where ranks ran, from what torchrun and srun print when some of them fail.

The sources are torch/distributed/elastic/multiprocessing/errors/__init__.py and Slurm's src/srun/launch.c.
"""

import re

from railwright.readers.format import Format, Parsed, Source
from railwright.records.progress import Placement, Placements

_HOST = re.compile(r"\bhost +: +([A-Za-z0-9][\w.-]*)$")
_RANK = re.compile(r"\brank +: +([0-9]{1,7}) \(local_rank: ([0-9]{1,3})\)")
_TASK = re.compile(r"srun: error: ([A-Za-z0-9][\w.-]*): tasks? ([0-9]{1,7})(?:-([0-9]{1,7}))?: ")
MARKERS = ("host  ", "host :", "(local_rank: ", "srun: error: ")  # one of these is in every line that matters


def matters(line: str) -> bool:
    """Whether `parse` may understand a line."""
    return any(pattern.search(line.rstrip()) for pattern in (_HOST, _RANK, _TASK))


def parse(source: Source) -> Parsed[Placements] | None:
    ranks, tasks, understood = [], [], set()
    host = None  # on the line before, with that line's number
    for number, line in source.rows():
        if host and (rank := _RANK.search(line)):
            first = max(0, int(rank[1]) - int(rank[2]))  # the lower local ranks are on its host too
            ranks.append(Placement(number, host[0], first, int(rank[1])))
            understood.update((host[1], number))
        elif task := _TASK.search(line):
            tasks.append(Placement(number, task[1], int(task[2]), int(task[3] or task[2])))
            understood.add(number)
        named = _HOST.search(line)
        host = (named[1], number) if named else None
    return Parsed(Placements(tuple(ranks), tuple(tasks)), understood) if understood else None


FORMAT = Format(
    "launchers",
    "The hosts of the ranks and tasks that torchrun or srun saw fail",
    "srun --label torchrun JOB",
    "documentation",
    re.compile(r"r(?:ank: (?<=\(local_rank: )|un: error: )"),
    parse,
    is_log=True,
)

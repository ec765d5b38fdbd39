"""The running jobs and the free hosts, from what Slurm or Kubernetes printed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.base.hostlist import HostNames
from railwright.readers.evidence import UnknownFormat, read_paths
from railwright.readers.schedulers.slurm import SINFO, SQUEUE
from railwright.records.reading import Reading, Readings
from railwright.records.scheduler import Jobs, Nodes, ScheduledJob
from railwright.snapshot.citation import Evidence


@dataclass(frozen=True)
class Schedule:
    """The scheduler's lists of jobs and of nodes. Either kind may be missing."""

    job_lists: Sequence[Reading[Jobs]]
    node_lists: Sequence[Reading[Nodes]]
    skipped: Sequence[Evidence] = ()  # the other lines of a file that should hold nothing else

    @property
    def running(self) -> list[ScheduledJob]:
        """The running jobs, each once and with the hosts of all its parts."""
        parts: dict[str, list[ScheduledJob]] = {}
        for job in (job for one in self.job_lists for job in one.data.jobs if job.is_running):
            parts.setdefault(job.id, []).append(job)
        return [
            replace(own[0], hosts=tuple(dict.fromkeys(host for part in own for host in part.hosts)))
            for own in parts.values()
        ]

    @property
    def warnings(self) -> list[Evidence]:
        """The rows that were left out, as they are cut short or damaged."""
        lists: list[Reading[Any]] = [*self.job_lists, *self.node_lists]
        return [Evidence(one.file, *warning) for one in lists for warning in one.warnings]

    @property
    def taken(self) -> dict[str, str]:
        """Why, for each host on which a new job cannot start."""
        nodes = (node for one in self.node_lists for node in one.data.nodes if not node.is_available)
        jobs = (job for one in self.job_lists for job in one.data.jobs)
        return {node.name: node.state for node in nodes} | {
            host: f"job {job.id} has it" for job in jobs for host in job.hosts
        }

    def free_hosts(self, hosts: Sequence[str]) -> list[str]:
        """The hosts on which a job can start now. `hosts` are the cluster's, in case only jobs are listed.

        The scheduler may name hosts that are not among them. Output with a row missing is refused.
        """
        if self.warnings:
            raise RailwrightError(f"{self.warnings[0].sentence} The free hosts cannot be told without it.")
        listing = [one.data for one in self.node_lists if one.data.lists_available]
        if not self.job_lists and not any(one.shows_use for one in listing):
            raise RailwrightError(
                f"this does not say which hosts are in use. Add the output of `{SINFO}` or of "
                "`kubectl get pods -A -o json`.",
                self.node_lists[0].file,
            )
        if listing:
            hosts = list(dict.fromkeys(node.name for one in listing for node in one.nodes))
        names = HostNames(hosts)
        taken = {position for name in self.taken for position in names.matches(name)}
        return [name for position, name in enumerate(hosts) if position not in taken]


def schedule_of(readings: Readings) -> Schedule:
    """The scheduler's output among some readings."""
    return Schedule(readings.of(Jobs), readings.of(Nodes))


def read_jobs(path: PathLike) -> Schedule:
    """`read_schedule`, of a path that must list jobs."""
    schedule = read_schedule(path)
    if not schedule.job_lists:
        raise RailwrightError(f"this lists nodes, and no jobs. Save the output of `{SQUEUE}`.", str(path))
    return schedule


def read_schedule(path: PathLike, content: bytes | None = None) -> Schedule:
    """The output of squeue, scontrol, sinfo or kubectl in a file or a folder. Anything else is refused."""
    try:
        readings = read_paths([path], content)
    except UnknownFormat:
        readings = Readings()
    schedule = schedule_of(readings)
    if not schedule.job_lists and not schedule.node_lists:
        raise RailwrightError(
            "this is not the output of squeue, scontrol, sinfo or kubectl get, or it is cut short. "
            f"Save it with its header, as in `{SQUEUE}`.",
            str(path),
        )
    return replace(schedule, skipped=[Evidence(*line) for line in readings.skipped])

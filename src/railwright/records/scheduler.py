"""What Slurm or Kubernetes says of its jobs and its nodes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScheduledJob:
    """A job that holds hosts, or one part of it: a pod, or a component of a heterogeneous job."""

    line: int
    id: str  # the same for all its parts. Each task of an array has its own.
    name: str
    user: str  # in Kubernetes, the namespace
    hosts: tuple[str, ...]
    is_running: bool = True  # and not starting, suspended or ending


@dataclass(frozen=True)
class ScheduledNode:
    """A host, as the scheduler sees it."""

    line: int
    name: str
    state: str  # in the scheduler's words, with its reason if it gives one
    is_available: bool  # Slurm has it idle, or Kubernetes would put a pod on it


@dataclass(frozen=True)
class Jobs:
    """A list of jobs, which may be empty. One whose hosts cannot all be read is left out, with a warning."""

    jobs: tuple[ScheduledJob, ...]


@dataclass(frozen=True)
class Nodes:
    """A list of nodes."""

    nodes: tuple[ScheduledNode, ...]
    lists_available: bool = True  # `sinfo -R` lists only those that are out of service
    shows_use: bool = True  # Kubernetes calls a node ready whether or not a job is on it

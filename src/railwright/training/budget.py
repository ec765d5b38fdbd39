"""A whole run: its days and cost, and what failures take from it."""

from dataclasses import dataclass
from math import exp, expm1

import numpy as np
from scipy.special import lambertw

from railwright.base.errors import RailwrightError
from railwright.collectives.job import Job
from railwright.fabric.table import NONE, Ints
from railwright.training.spec import Failures, JobSpec

_CHECKPOINT_BYTES = 14  # for each parameter: its 16-bit weight, and the 32-bit weight and two moments of Adam


@dataclass(frozen=True)
class Goodput:
    """How much of a run's time survives failures and checkpoints."""

    share: float  # of the time that goes to steps that are kept
    mtbf_s: float  # of the whole job
    checkpoint_interval_s: float
    best_interval_s: float


@dataclass(frozen=True)
class Budget:
    """The duration and cost of a whole run."""

    tokens: float
    days: float  # with failures, where their rates are given
    gpu_hours: float
    cost: float | None


def with_defaults(failures: Failures, parameters: float, job: Job) -> tuple[Failures, list[str]]:
    """The failures with the times that the job does not give, and notes of what was assumed for those.

    The storage's bandwidth gives them, where it is known. A restart reads a checkpoint.
    """
    storage_gbs, given, notes = job.fabric.storage_gbs, failures.model_fields_set, []
    unsaid = {"checkpoint_time", "restart_time"} - given
    if storage_gbs and unsaid:
        checkpoint_gb = parameters * _CHECKPOINT_BYTES / 1e9
        transfer_s = checkpoint_gb / storage_gbs
        times = {"checkpoint_time": transfer_s, "restart_time": failures.restart_time + transfer_s}
        failures = failures.model_copy(update={key: times[key] for key in unsaid})
        notes.append(
            f"Training stops while a checkpoint of {checkpoint_gb:,.0f} GB is written "
            f"or read, at the storage's {storage_gbs:,.4g} GB/s."
        )
    if failures.link_mtbf and len(redundant_ports(job)):
        notes.append(
            "A NIC that loses one plane slows the job until the repair. NCCL is taken to survive that."
        )
        unsaid |= {"link_repair_time"} - given
    if unsaid:
        notes.append(
            " ".join(f"The {key} is taken to be {getattr(failures, key):,.0f} s." for key in sorted(unsaid))
        )
    return failures, notes


def redundant_ports(job: Job) -> Ints:
    """The working ports of the NICs that have several, one on each plane. A job outlives the loss of one."""
    working = job.nic_ports != NONE
    return np.asarray(job.nic_ports[working & (working.sum(axis=2, keepdims=True) > 1)])


def goodput_of(failures: Failures, job: Job, degraded_slowdown: float) -> Goodput:
    """The goodput, if failures come at random and each loses the work since the last checkpoint.

    From Daly, "A higher order estimate of the optimum checkpoint interval for restart dumps" (2006).
    Steps take `degraded_slowdown` times as long while any NIC has lost one of its planes.
    """
    parts = (job.ranks, failures.gpu_mtbf), (len(job.hosts), failures.node_mtbf)
    rate, degraded_share = sum(count / mtbf_s for count, mtbf_s in parts if mtbf_s), 0.0
    if failures.link_mtbf:
        planes = np.count_nonzero(job.nic_ports != NONE, axis=2)
        planes = planes[planes > 0]
        down_share = failures.link_repair_time / (failures.link_mtbf + failures.link_repair_time)
        # A NIC is cut off when one of its links fails while all its others are down.
        rate += float((planes * down_share ** (planes - 1)).sum()) / failures.link_mtbf
        degraded_share = 1 - (1 - down_share) ** len(redundant_ports(job))
    if not rate:
        raise RailwrightError("give a gpu_mtbf, a node_mtbf or a link_mtbf, such as 50000h.")
    best_s = (1 + float(lambertw(-exp(-1 - max(rate * failures.checkpoint_time, 1e-12))).real)) / rate
    interval_s = failures.checkpoint_interval or best_s
    if rate * (interval_s + failures.checkpoint_time + failures.restart_time) > 30:
        raise RailwrightError(f"the job fails every {1 / rate:,.0f} s, and would never reach a checkpoint.")
    taken_s = exp(rate * failures.restart_time) * expm1(rate * (interval_s + failures.checkpoint_time)) / rate
    pace = 1 - degraded_share + degraded_share / degraded_slowdown
    return Goodput(pace * interval_s / taken_s, 1 / rate, interval_s, best_s)


def budget_of(spec: JobSpec, gpus: int, tokens_per_s: float, goodput: Goodput | None) -> Budget | None:
    """The run's budget, if the job gives its tokens."""
    if not spec.tokens:
        return None
    hours = spec.tokens / tokens_per_s / (goodput.share if goodput else 1) / 3600
    price = spec.gpu_hour_price
    return Budget(spec.tokens, hours / 24, hours * gpus, None if price is None else hours * gpus * price)

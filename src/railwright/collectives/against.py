"""A real nccl-tests log, to compare with a prediction."""

import re
from dataclasses import replace
from math import ceil, floor

import numpy as np

from railwright.base.errors import RailwrightError, counted, listed
from railwright.base.files import PathLike
from railwright.base.notes import warning
from railwright.catalog.sections import built_in_catalog
from railwright.collectives.job import Job
from railwright.collectives.options import Options
from railwright.fabric.model import Fabric
from railwright.fabric.table import Ints
from railwright.records.nccl_tests import Run, Timing
from railwright.snapshot.model import read_snapshot

_ROUNDING_GBS = 0.00501  # nccl-tests prints two decimals
_ANY = range(2, 2**31)


def measured_run(log: PathLike, collective: str) -> Run:
    """The first run in the log that is, or could be, this collective."""
    snapshot = read_snapshot([log], built_in_catalog())
    runs = [reading.data for reading in snapshot.runs.collectives if timings(reading.data)]
    if not runs:
        raise RailwrightError(f"{log}: there is no table of nccl-tests results in it.")
    named = [run for run in runs if run.collective == collective]
    if fitting := named or [run for run in runs if collective in run.candidates]:
        return fitting[0]
    found = {name for run in runs for name in ([run.collective] if run.collective else run.candidates)}
    held = listed(sorted(found)) or "another test"
    raise RailwrightError(f"{log}:{runs[0].line}: it holds {held}, and not {collective}.")


def timings(run: Run) -> dict[int, Timing]:
    """A run's timings by size: out of place, where the run has that."""
    timed = (row for row in run.rows if row.size_bytes and row.timings)
    return {row.size_bytes: row.timings[0] for row in timed if row.timings[0].time_us}


def possible_ranks(run: Run, collective: str) -> range:
    """The rank counts that fit a log. Without a list of ranks, busbw over algbw still gives (n - 1) / n."""
    if run.rank_count:
        return range(len(run.ranks), len(run.ranks) + 1)
    best = max(timings(run).values(), key=lambda timing: timing.algbw_gbs)
    if collective in ("broadcast", "reduce", "sendrecv") or best.algbw_gbs <= _ROUNDING_GBS:
        return _ANY
    laps = 2 if collective == "all_reduce" else 1
    # The bounds of 1 / n, as far as the rounding of the two figures leaves it open.
    most, least = (
        1 - (best.busbw_gbs + slack) / (best.algbw_gbs - slack) / laps
        for slack in (-_ROUNDING_GBS, _ROUNDING_GBS)
    )
    if most <= 0:
        return _ANY
    return range(max(2, ceil(1 / most)), floor(1 / least) + 1 if least > 0 else _ANY.stop) or _ANY


def as_it_ran(fabric: Fabric, run: Run, collective: str, options: Options) -> tuple[Options, list[str]]:
    """The options, with the log's hosts and GPUs wherever they leave those open."""
    is_open = options.hosts is None and options.nodes is None
    if not (run.hosts and run.rank_count):
        if len(possible := possible_ranks(run, collective)) > 1:
            return options, ["The log does not list its hosts or ranks, so check the size of the job."]
        ranks, per_node = possible[0], options.gpus_per_node or int(fabric.host_gpus.max(initial=1))
        if is_open:
            options = replace(options, nodes=-(-ranks // per_node), gpus_per_node=min(per_node, ranks))
        return options, [f"The log does not list all its hosts, but shows that it had {ranks:,} ranks."]

    hosts, notes = [fabric.names.hosts.get(host) for host in run.hosts], []
    if is_open and (None in hosts or len(set(hosts)) < len(hosts)):
        options = replace(options, nodes=len(hosts))
        others = counted(len(hosts), "other stands", "others stand")
        notes.append(warning(f"The log's hosts are not all in the fabric, so {others} in for them."))
    elif is_open:
        options = replace(options, hosts=[fabric.hosts.name[host] for host in hosts if host is not None])
    per_node = options.gpus_per_node or max(1, len(run.ranks) // len(hosts))
    return replace(options, gpus_per_node=per_node), notes


def groups_in(run: Run, collective: str, job: Job) -> Ints | None:
    """The job's ranks in the log's order, a row for each group that NCCL_TESTS_SPLIT made."""
    if job.ranks not in (possible := possible_ranks(run, collective)):
        had = f"{possible[0]:,}"
        if len(possible) > 1:
            had += " or more" if possible.stop == _ANY.stop else f" to {possible[-1]:,}"
        raise RailwrightError(
            f"this run had {had} ranks, and the job has {job.ranks:,}. "
            "Match it with --hosts, --nodes or --gpus-per-node."
        )
    if not run.rank_count:
        return None
    index_of = {host: node_index for node_index, host in enumerate(run.hosts)}
    node_index = np.array([index_of.get(rank.host or "", 0) for rank in run.ranks])
    if index_of and not np.array_equal(np.bincount(node_index), job.gpus):
        shares = " or ".join(map(str, np.unique(np.bincount(node_index))))
        raise RailwrightError(
            f"this run had {shares} ranks on each of {counted(len(index_of), 'host')}, and the job does not."
        )
    in_job = np.argsort(np.argsort(node_index, kind="stable"))
    by_group = np.argsort([rank.group or 0 for rank in run.ranks], kind="stable")
    return in_job[by_group].reshape(-1, run.rank_count)


def differences(run: Run, job: Job) -> list[str]:
    """Notes on how the log's run differs from what is predicted."""
    notes = []
    if run.rank_count and (groups := len(run.ranks) // run.rank_count) > 1:
        notes.append(f"As in the log, {groups} groups of {counted(run.rank_count, 'rank')} run at once.")
    models = {topology.gpu.partition("-")[0].upper() for topology in job.node_topologies}
    named = sorted({rank.gpu for rank in run.ranks if rank.gpu})
    if others := [gpu for gpu in named if not models & set(re.split(r"[\s_-]", gpu.upper()))]:
        notes.append(
            warning(f"The log ran on {listed(others)}, and the prediction is for {listed(sorted(models))}.")
        )
    notes += [
        warning(
            f"The log's command sets {setting.name}={setting.value}, which the prediction does not take from "
            "it."
        )
        for setting in run.settings
        if setting.name in ("NCCL_ALGO", "NCCL_PROTO") and setting.value
    ]
    return notes

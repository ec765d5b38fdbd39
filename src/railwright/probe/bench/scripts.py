"""A plan as shell scripts and a sheet. Each script stands alone, as sbatch runs a copy of it."""

import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby
from shlex import join, quote

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.base.notes import warning
from railwright.base.secret_filter import shell_filter
from railwright.base.sheets import Cell, Sheet
from railwright.exports.names import comment, require_host_names
from railwright.exports.request import Files, Rows
from railwright.probe.bench.nccl import LARGEST_BYTES
from railwright.probe.bench.result import BenchPlan, BenchRun, Part, Query

LAUNCHERS = ("slurm", "ssh")
SHEET = "runs.csv"

_AT_ONCE = 64
_FIRST_TCP_PORT = 18515  # perftest's own
_SECONDS, _GROUP_SECONDS = 8, 40  # perftest measures the middle half, which a group's runs must all share
_BATCH_MINUTES = {"ib_write_bw": 1, "all_reduce_perf": 5, "training": 60}  # for Slurm's time limit
_MOST_SLURM_STEPS = 40_000  # the default of MaxStepCount
_HEADER = (
    *("part", "round", "log", "expected", "unit", "hosts"),
    *(f"{side}_{column}" for side in ("client", "server") for column in ("device", "port", "gpu")),
    *("group", "nccl_algo", "path"),
)


def launcher_notes(launcher: str, hosts: Sequence[str], parts: Sequence[Part]) -> list[str]:
    """Warnings about the launcher's limits."""
    if launcher != "slurm":
        return []
    notes = []
    if long := [p.script for p in parts if p.tool == "ib_write_bw" and 2 * len(p.runs) > _MOST_SLURM_STEPS]:
        notes.append(
            warning(
                f"Slurm allows a job {_MOST_SLURM_STEPS:,} steps by default, too few for {listed(long)}. "
                "Raise MaxStepCount, or plan for part of the cluster with --hosts."
            )
        )
    if list(hosts) != sorted(hosts, key=hostlist.natural_key):
        notes.append("The whole job's figure is for the hosts in the order given, and Slurm uses its own.")
    return notes


def scripts(plan: BenchPlan, launcher: str, doctor_options: Sequence[str]) -> Files:
    """The scripts and the sheet. A part with no runs has a script too, to replace an earlier plan's."""
    rule = "ssh and srun take up to 80 letters, digits, dots, hyphens and underscores, with no hyphen first"
    require_host_names(plan.hosts, r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}", rule)
    plan_id = hashlib.sha256(repr((plan.fabric, plan.parts)).encode()).hexdigest()[:16]
    written = {part.script: _script(plan, plan_id, part, launcher, doctor_options) for part in plan.parts}
    return {**written, SHEET: Rows(Sheet("Runs", _HEADER, _rows(plan)))}


def _rows(plan: BenchPlan) -> Iterator[list[Cell]]:
    for part in plan.parts:
        for i, run in enumerate(part.runs):
            expected = None if run.expected is None else float(f"{run.expected:.4g}")
            hosts = ",".join(run.hosts) if len(run.hosts) <= 2 else hostlist.compress(run.hosts)
            ends = [cell for end in run.adapters for cell in vars(end).values()] or [None] * 6
            about: list[Cell] = [part.id, run.round, part.log(i), expected, part.unit, hosts]
            yield [*about, *ends, run.group, run.algorithm, " > ".join(run.path)]


def _shell(name: str) -> str:
    return (files(__package__) / "shell" / f"{name}.sh").read_text(encoding="utf-8")


def _script(
    plan: BenchPlan, plan_id: str, part: Part, launcher: str, doctor_options: Sequence[str]
) -> Iterator[str]:
    yield "#!/bin/sh"
    has_work = part.runs or part.queries
    if launcher == "slurm" and has_work:
        yield from _allocation(plan, part)
    yield comment(f"{part.title}: part {part.id} of railwright's benchmarks for {plan.fabric}.")
    yield comment(f"{counted(len(part.runs), 'run')}. {SHEET} has the figure to expect of each.")
    yield f"doctor_options={quote(join(doctor_options))}"
    yield f"plan={plan_id}"
    yield f': "${{AT_ONCE:={_AT_ONCE}}}"\n'
    yield shell_filter()
    yield _shell("common")
    if has_work:
        yield _shell(launcher)
        if part.tool == "ib_write_bw":
            has_groups = any(run.group for run in part.runs)
            yield f': "${{RDMA_SECONDS:={_GROUP_SECONDS if has_groups else _SECONDS}}}"'
        elif part.tool == "all_reduce_perf":
            yield f"sizes='-b 128M -e {LARGEST_BYTES >> 30}G -f 4'"
        yield _shell(part.tool)
    if part.queries:
        yield _shell("queries")
        yield from (_query(one, "before") for one in part.queries if one.is_repeated)
    tcp_ports: dict[str, dict[tuple[str, int], int]] = {}  # by server and adapter
    for round, own in groupby(enumerate(part.runs), lambda item: item[1].round):
        yield f"round 'Part {part.id}, round {round} of {part.rounds}'"
        for group, members in groupby(own, lambda item: item[1].group):
            lines = [join(("start", part.log(i), *_command(part, run, tcp_ports))) for i, run in members]
            if group is not None:
                yield f"together {len(lines)}"
            yield from lines
    if part.queries:
        yield "soak"
        yield from (_query(one, "after") for one in part.queries)
    yield "conclude"


def _query(query: Query, when: str) -> str:
    return join(("query", query.host, f"{query.name}-{when}.txt", *query.command))


def _allocation(plan: BenchPlan, part: Part) -> Iterator[str]:
    hosts = {host for run in part.runs for host in run.hosts} | {query.host for query in part.queries}
    batches = part.rounds + 2 * len(part.runs) // _AT_ONCE
    options = [
        f"--job-name=bench-{part.id}",
        f"--nodes={len(hosts)}",
        f"--nodelist={hostlist.compress(hosts)}",
        "--exclusive",
        "--mem=0",
        f"--gpus-per-node={plan.gpus_per_node}",
        f"--time={10 + batches * _BATCH_MINUTES[part.tool]}",
    ]
    yield from (f"#SBATCH {option}" for option in options)


def _command(part: Part, run: BenchRun, tcp_ports: dict[str, dict[tuple[str, int], int]]) -> list[str]:
    hosts = ",".join(run.hosts)
    if part.tool == "training":
        return ["training", hosts]
    if part.tool == "all_reduce_perf":
        return ["nccl", hosts, str(len(run.hosts)), str(run.gpus_per_node), run.algorithm or "-"]
    words = ["rdma"]
    for host, end in zip(run.hosts, run.adapters, strict=True):
        words += [host, end.device, str(end.port), "-" if end.gpu is None else str(end.gpu)]
    own, server = tcp_ports.setdefault(run.hosts[1], {}), run.adapters[1]
    tcp_port = own.setdefault((server.device, server.port), _FIRST_TCP_PORT + len(own))
    return [*words, str(tcp_port), str(run.queue_pairs)]

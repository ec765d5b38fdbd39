"""Plan the benchmarks of a cluster."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted, unknown
from railwright.base.files import PathLike
from railwright.base.notes import warning
from railwright.base.outputs import one_run
from railwright.collectives.job import place
from railwright.collectives.network import Network
from railwright.collectives.options import Options, routing_of
from railwright.exports.destination import write_path
from railwright.fabric.conditions import health_under
from railwright.fabric.lookup import chosen_links
from railwright.fabric.model import Fabric
from railwright.fabric.table import Ints
from railwright.probe.bench.links import link_parts
from railwright.probe.bench.nccl import nccl_parts
from railwright.probe.bench.result import BenchPlan, BenchRun, Coverage, Part
from railwright.probe.bench.retest import as_repaired, retest_plan
from railwright.probe.bench.scripts import LAUNCHERS, launcher_notes, scripts
from railwright.probe.bench.survey import Survey


@one_run()
def plan_benchmarks(
    fabric: Fabric,
    *,
    hosts: str | Iterable[str] | None = None,
    links: str | Iterable[str] = (),
    job: PathLike | Mapping[str, Any] | None = None,
    routing: str | None = None,
    launcher: str = "slurm",
    output: PathLike | None = None,
    doctor_options: Sequence[str] = ("--fabric", "FABRIC"),
) -> BenchPlan:
    """Choose the runs that test `hosts` and their links, each with the figure to expect. Nothing is run.

    With `links`, each named by a port, the plan only retests those, and `hosts` are the ones that it may use.
    `job` is a training job, as for `train`. `output` is a folder or a zip archive for the scripts and the
    sheet of runs. The scripts end by printing a `railwright doctor` command, with `doctor_options`.
    """
    if launcher not in LAUNCHERS:
        raise unknown("launcher", launcher, LAUNCHERS)
    retested = chosen_links(fabric, links)
    if retested and job is not None:
        raise RailwrightError("a retest of a link runs no training job. Leave out --job or --link.")
    if retested:
        fabric = as_repaired(fabric, retested)
    options = Options(hosts=hosts, routing=routing)
    if routing_of(fabric, options) == "static" and not fabric.routes:
        raise RailwrightError(
            f"{fabric.name} holds no forwarding tables, so no path is known. Import the output of dump_fts "
            "with the wiring, or leave out --routing."
        )
    gpus = place(fabric, health_under(None, fabric), options.hosts).gpus
    # The doctor holds runs to rings that keep to their rails, which any NCCL can reach.
    survey = Survey(Network(fabric, replace(options, gpus_per_node=int(gpus.min()), cross_nic=0)))
    plan = retest_plan(survey, retested) if retested else _whole_plan(survey, job, options, gpus, launcher)
    if output is None:
        return plan
    return replace(plan, files=tuple(write_path(scripts(plan, launcher, doctor_options), output, "a plan")))


def _whole_plan(
    survey: Survey, job: PathLike | Mapping[str, Any] | None, options: Options, gpus: Ints, launcher: str
) -> BenchPlan:
    fabric = survey.fabric
    names = tuple(fabric.hosts.name[survey.network.job.hosts].tolist())
    training, training_notes = _training(fabric, job, options, names)
    links, coverage, link_notes = link_parts(survey)
    collectives, nccl_notes = nccl_parts(survey)
    parts = (*links, *collectives, training)
    notes = [
        *_routing_notes(survey, coverage),
        *link_notes,
        *_host_notes(survey),
        *nccl_notes,
        *training_notes,
    ]
    if gpus.min() < gpus.max():
        notes.append(f"The nodes differ, so NCCL runs on {counted(gpus.min(), 'GPU')} of each.")
    notes += [
        "Figures are for the fabric as given, with nothing else running: a link that it shows as slow is "
        "expected to be slow.",
        *launcher_notes(launcher, names, parts),
        *fabric.notes,
    ]
    return BenchPlan(
        fabric.name, names, int(gpus.min()), survey.network.routing, parts, coverage, tuple(notes)
    )


def _training(
    fabric: Fabric, job: PathLike | Mapping[str, Any] | None, options: Options, hosts: tuple[str, ...]
) -> tuple[Part, list[str]]:
    time_s, notes = None, ["Step 4 has no expected figure. --job gives one."]
    if job is not None:
        from railwright.training.train import train  # its specs take a while to import

        step = train(fabric, job, hosts=options.hosts, routing=options.routing)
        time_s = step.step_time_s
        notes = []
        if not step.fits_in_memory:
            notes.append(warning("The training job is predicted not to fit in GPU memory."))
    run = BenchRun(1, hosts, time_s)
    return Part("4", "training", "Your training job", "training", "s a step", (run,)), notes


def _routing_notes(survey: Survey, coverage: Coverage) -> list[str]:
    if not coverage.switch_links:
        return []
    if survey.routes:
        notes = [
            "Paths follow the fabric's forwarding tables. They hold only while the switches have those same "
            "tables, with adaptive routing off."
        ]
        fastest_gbs = max((end.host_gbs for end in survey.ends), default=0)
        if (survey.capacity_gbs[survey.graph.directed_link] > 1.5 * fastest_gbs).any():
            notes.append(
                warning("Some switch links are faster than any one run, which may miss a loss of rate there.")
            )
        return notes
    how = {"ecmp": "ECMP", "oblivious": "spraying"}.get(survey.network.routing, "adaptive routing")
    notes = [
        f"With {how} a pair of hosts does not pin a switch link. Part 1c loads all of a leaf's uplinks at "
        "once, so a shortfall names the leaf; its port counters then name the link."
    ]
    if how == "ECMP":
        notes.append("Part 1c's figures are for an even spread. An uneven hash gives less with no fault.")
    else:
        notes.append(
            "If routing is in fact static, runs of part 1c collide and fall short with no fault. Import the "
            "output of dump_fts, and each link gets a run of its own."
        )
    return notes


def _host_notes(survey: Survey) -> list[str]:
    fabric, job, notes = survey.fabric, survey.network.job, []
    working = (job.nic_ports >= 0).any(axis=2).sum(axis=1).tolist()
    kinds, names = fabric.hosts.node_topology[job.hosts].tolist(), fabric.hosts.name[job.hosts].tolist()
    if short := [
        name
        for name, kind, n in zip(names, kinds, working, strict=True)
        if n < fabric.node_topologies[kind].nics
    ]:
        notes.append(warning(f"An adapter with no working link is in no run: see {hostlist.brief(short)}."))
    if len(names) == 1:
        notes.append(warning("One host has no partner, so steps 1 and 3 have no runs."))
    elif len({end.node for end in survey.ends}) == 2:
        notes.append("With two hosts, runs can tell a slow adapter from its partner but not a slow host.")
    if any(math.isnan(end.host_gbs) for end in survey.ends):
        notes.append(warning("A run over a link of unknown rate has no expected figure."))
    if survey.network.paths.has_routers:
        notes.append("Pairs stay within a subnet, so only the whole job crosses a router.")
    return notes

from pathlib import Path
from shlex import quote
from typing import Any

import click

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.cli import options
from railwright.cli.output import (
    print_columns,
    print_fields,
    print_heading,
    print_result,
    print_routine,
    print_warnings,
)
from railwright.load import load_fabric
from railwright.probe.bench.plan import plan_benchmarks
from railwright.probe.bench.result import BenchPlan, Coverage, Part
from railwright.probe.bench.scripts import LAUNCHERS, SHEET


@click.command("bench")
@click.argument("fabric")
@options.node
@click.option("--hosts", metavar="LIST", help="The hosts to test, like gpu[001-032].  [default: all]")
@click.option("--link", "links", multiple=True, metavar="PORT", help="Only retest the link at DEVICE:PORT.")
@click.option("--job", metavar="JOB", help="A training job, whose step time step 4 should reach.")
@options.routing
@click.option(
    "--launcher",
    type=click.Choice(LAUNCHERS),
    default="slurm",
    show_default=True,
    help="srun in batch scripts, or ssh and Open MPI's mpirun.",
)
@options.output("-o", "--output", kind="folder", help="Write the scripts, and a sheet of every run.")
@options.catalog
@options.as_json
def command(fabric: str, node: str | None, catalog: str | None, as_json: bool, **given: Any) -> None:
    """Plan the benchmarks that test FABRIC, with the expected result of each. Nothing is run.

    The four steps are one RDMA link at a time, NCCL inside each node, NCCL across nodes, and your training
    job. `railwright doctor` grades their logs. After a repair, --link writes one short script for that link.
    """
    hosts, output = given["hosts"], given["output"]
    paths = {"--fabric": fabric, "--job": given["job"], "--catalog": catalog}
    doctor = {name: str(Path(path).absolute()) for name, path in paths.items() if path}
    doctor |= {"--node": node or "", "--hosts": hosts, "--routing": given["routing"]}
    words = [word for name, value in doctor.items() if value for word in (name, value)]
    loaded = load_fabric(fabric, node=node, node_hosts=hosts, catalog=catalog)
    plan = plan_benchmarks(loaded, doctor_options=words, **given)
    print_result(plan, as_json, _print)
    if output is None:
        click.echo("\n-o DIR writes the scripts, and a sheet of every run.", err=True)
    elif len(plan.files) == 1:
        click.echo(f"\nSaved {output}", err=True)
    else:
        parts = zip(plan.files, plan.parts, strict=False)
        first = next(path for path, part in parts if part.runs or part.queries)
        start = f"{'sbatch' if given['launcher'] == 'slurm' else 'sh'} {quote(first)}"
        click.echo(f"\nSaved the scripts and {SHEET} in {output}. Run them in order, from: {start}", err=True)


def _print(plan: BenchPlan) -> None:
    hosts = f"{counted(len(plan.hosts), 'host')} ({hostlist.brief(plan.hosts, 40)})"
    print_heading(f"{plan.fabric}: {hosts}, {plan.routing} routing")
    rows = [[p.id, p.title, f"{len(p.runs):,}", f"{p.rounds:,}", _expected(p)] for p in plan.parts]
    print_columns(["step", "", "runs", "rounds", "expected per run"], rows, text=2, optional=["rounds"])
    print_warnings(plan.notes)
    print_heading("\nWhat step 1 covers")
    print_fields(_covered(plan.coverage))
    print_routine("Notes", plan.notes)


def _expected(part: Part) -> str:
    if not (ends := part.expected_range):
        return "-"
    figures = dict.fromkeys(f"{end:,.{3 if part.tool == 'training' else 1}f}" for end in ends)
    return f"{' to '.join(figures)} {part.unit}{' busbw' if part.tool == 'all_reduce_perf' else ''}"


def _covered(coverage: Coverage) -> list[tuple[str, str]]:
    def counts(total: int, untested: tuple[str, ...], *kinds: tuple[int, str]) -> str:
        kinds += ((len(untested), f"not tested ({listed(untested, 3)})"),)
        told = "; ".join(f"{count:,} {words}" for count, words in kinds if count)
        return f"{total:,}: {told}" if total else "none"

    c = coverage
    once = c.host_links - c.host_links_twice - len(c.host_links_untested)
    hosts = (c.host_links_twice, "with two partners"), (once, "with one partner")
    switches = (
        (c.switch_links_told_apart, "on known paths both ways, and distinguished from every other"),
        (c.switch_links_pinned - c.switch_links_told_apart, "on known paths, but always with another link"),
        (c.switch_links_filled, "filled, together with others"),
        (c.switch_links_partly, "crossed only lightly or one way, which may hide a fault"),
    )
    return [
        ("Host links", counts(c.host_links, c.host_links_untested, *hosts)),
        ("Switch links", counts(c.switch_links, c.switch_links_untested, *switches)),
    ]

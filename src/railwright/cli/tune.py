from functools import partial
from typing import Any

import click

from railwright.base.notes import reworded
from railwright.base.outputs import write_files
from railwright.cli import options
from railwright.cli.output import (
    print_fields,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
    print_wrapped,
)
from railwright.fabric.wording import TRANSPORT_NAMES
from railwright.tune.recommend import recommend_settings
from railwright.tune.result import Comparison, Recommendation, printable


@click.command("tune")
@click.argument("fabric")
@options.node
@click.option("--hosts", metavar="LIST", help="The hosts to tune. By default, all that have GPUs.")
@click.option("--evidence", multiple=True, metavar="PATH", help="Hosts' saved output, settings or NCCL logs.")
@click.option("--nccl-version", metavar="V", help="Such as 2.21.5. By default the logs', or a recent one.")
@click.option("--vm", is_flag=True, help="The hosts are virtual machines.")
@click.option("--all", "in_full", is_flag=True, help="Also say why each other variable is left unset.")
@options.output("-o", "--output", help="Write an nccl.conf, with the reasons as comments.")
@options.output("--topology", metavar="FILE.xml", help="Write NCCL's topology file for a VM.")
@options.catalog
@options.as_json
def command(
    fabric: str, output: str | None, topology: str | None, in_full: bool, as_json: bool, **given: Any
) -> None:
    """Recommend NCCL settings for FABRIC, with a reason for each. Nothing is applied.

    Hosts' saved output in FABRIC is also used as evidence.
    """
    result = recommend_settings(fabric, topology_file=topology, **given)
    texts = ((output, result.conf), (topology, result.topology.xml or ""))
    files = {path: text.encode() for path, text in texts if path is not None}
    write_files(files)
    print_result(result, as_json, partial(_print, in_full=in_full), *files)


def _print(result: Recommendation, in_full: bool) -> None:
    layout = "wiring unknown" if result.layout == "unknown" else result.layout
    backend = [TRANSPORT_NAMES[result.transport] if result.transport else "transport unknown", layout]
    if result.planes > 1:
        backend.append(f"{result.planes} planes")
    if result.oversubscription:
        backend.append(f"{max(1, result.oversubscription):.3g}:1")

    print_heading(printable(f"NCCL settings for {result.fabric}"))
    print_fields(
        [
            ("Hosts", printable(f"{result.hosts} ({', '.join(result.node_types)})")),
            ("Backend", ", ".join(backend)),
            ("NCCL", result.nccl_version or "assumed to be recent"),
        ]
    )
    notes = [reworded(note, printable(note)) for note in result.notes]
    print_warnings(notes)
    _print_advice("Set", result, "set")
    print_heading("\nIn a shell or a job script")
    for line in result.exports:
        click.echo(f"  {line}")
    if result.current:
        print_heading("\nCurrent against recommended")
        print_fields([(row.verdict.replace("-", " "), printable(_compared(row))) for row in result.current])
    _print_advice("Only your site can tell", result, "ask")
    print_list("When launching", map(printable, result.launch))
    unset = [advice for advice in result.settings if advice.action == "leave"]
    if in_full:
        print_list("Leave unset", (printable(f"{advice.name}: {advice.reason}") for advice in unset))
    elif unset:
        print_heading("\nLeave unset")
        print_wrapped(f"{', '.join(advice.name for advice in unset)}. --all says why.", first="  ")
    print_routine("The topology file assumes", map(printable, result.topology.assumptions))
    print_routine("Notes", notes)


def _print_advice(heading: str, result: Recommendation, action: str) -> None:
    if settings := [advice for advice in result.settings if advice.action == action]:
        print_heading(f"\n{heading}")
    confirm = "   (confirm first)" if action == "ask" else ""
    for advice in settings:
        click.echo(f"  {advice.name}" + ("" if advice.value is None else f"={advice.value}{confirm}"))
        print_wrapped(printable(advice.reason), first="      ")


def _compared(row: Comparison) -> str:
    text = f"{row.name}={row.recommended if row.current is None else row.current}"
    if row.verdict == "change":
        text += f" to {row.recommended}"
    if row.hosts:
        text += f" on {row.hosts}"
    return f"{text} ({row.file}:{row.line})" if row.file else text

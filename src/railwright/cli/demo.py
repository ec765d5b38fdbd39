import shlex
from pathlib import Path

import click

from railwright.base.errors import counted
from railwright.base.result import Result
from railwright.cli import options
from railwright.cli.diagnosis import print_answer
from railwright.cli.output import print_fields, print_heading, print_json, print_wrapped
from railwright.demo import Story, run_demo
from railwright.doctor import wording
from railwright.training.result import Training


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    default="railwright-demo",
    metavar="DIR",
    show_default=True,
    help="For its files.",
)
@options.as_json
def command(folder: str, as_json: bool) -> None:
    """Find the cable that slows a job on a generated cluster, repair it, and write the report."""
    story = run_demo(folder)
    if as_json:
        parts = {key: part for key, part in vars(story).items() if key != "fabric"}
        print_json({key: part.to_dict() if isinstance(part, Result) else part for key, part in parts.items()})
        return
    spec, job, evidence, repaired, sweep = (
        shlex.quote(str(Path(folder, name)))
        for name in ("pod.yaml", "job.yaml", "evidence", "repaired", "buy-4096.yaml")
    )
    print_wrapped("This cluster and its evidence are generated. Every time is a prediction.")

    print_heading("\n1. A training job has slowed down")
    _print_symptom(story)

    print_heading("\n2. The doctor reads a dump of the fabric and the job's log")
    _print_commands(f"doctor {evidence} --fabric {spec} --job {job}")
    print_answer(story.diagnosis, story.fabric, indent="  ")

    print_heading("\n3. That cable is repaired, and the doctor reads a new dump")
    _print_commands(f"doctor {repaired} --fabric {spec} --job {job}")
    _print_outcome(story)

    print_heading(f"\nOpen the report in a browser: {story.report}")
    click.echo("\nThen list every repair, price the network, or compare ten designs:")
    _print_commands(f"verify {spec} {evidence}", f"bom {spec}", f"sweep {sweep}")


def _print_commands(*commands: str) -> None:
    for typed in commands:
        click.secho(f"  $ railwright {typed}", fg="cyan")


def _step_words(training: Training) -> str:
    return f"{training.step_time_s:.2f} s a step, at {training.mfu:.0%} MFU"


def _print_symptom(story: Story) -> None:
    summary, planned = story.summary, story.training
    print_fields(
        [
            ("Cluster", f"{summary.nodes} x {summary.node_types[0]} on InfiniBand"),
            ("Job", f"{planned.model} with FSDP on {counted(planned.gpus, 'GPU')}"),
            ("As designed", _step_words(planned)),
            ("Today", _step_words(story.training_before_repair)),
        ]
    )


def _print_outcome(story: Story) -> None:
    left = story.diagnosis_after_repair
    faults = [f"{one.summary} [{wording.brief_subject(one)}]" for one in left.findings]
    print_fields([("Now", _step_words(story.training_after_repair)), ("Left", left.conclusion)])
    for fault in faults:
        print_wrapped(fault, first="        - ")

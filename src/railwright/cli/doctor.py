import sys
import time
from contextlib import redirect_stdout
from typing import Any

import click

from railwright.base.outputs import writing
from railwright.cli import options
from railwright.cli.diagnosis import print_diagnosis
from railwright.cli.dialogue import converse
from railwright.cli.output import print_json
from railwright.doctor.diagnose import case_of, diagnosis_of, require_evidence
from railwright.doctor.dialogue.consultation import Consultation
from railwright.load import load_fabric


@click.command("doctor")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("--fabric", metavar="FABRIC", help="Predict the impact of each fault on this fabric.")
@options.node
@click.option("--job", metavar="FILE", help="Time this training job, and not a large all-reduce.")
@click.option(
    "--hosts", metavar="LIST", help="The job's hosts, like gpu[001-032].  [default: its log's, or all]"
)
@click.option(
    "--jobs", metavar="FILE", help="Name the jobs that each fault hurts, from squeue, scontrol or kubectl."
)
@options.routing
@click.option("--baseline", metavar="PATH", help="Earlier evidence to compare with.")
@click.option(
    "--interval", metavar="TIME", help="Between two snapshots of counters that do not say, like 12h."
)
@click.option("--ignore", multiple=True, metavar="RULE", help="Skip a rule.")
@options.known
@click.option(
    "--min-share",
    type=float,
    metavar="SHARE",
    help="Pass a run at this share of its expected bandwidth, like 0.85, and fail it below.",
)
@click.option("--strict", is_flag=True, help="Exit with 1 unless the verdict is fine.")
@click.option("--all", "in_full", is_flag=True, help="Print every finding in full, and what was not checked.")
@options.output("--prometheus", help="Also write metrics, for node_exporter's textfile collector.")
@click.option("--interactive", is_flag=True, help="Start from the symptom, and ask for one output at a time.")
@options.output("--save", kind="folder", help="With --interactive, keep what is pasted as a bundle.")
@options.output("--report", help="Also write the diagnosis as one offline HTML page.")
@options.catalog
@options.as_json
def command(
    paths: tuple[str, ...],
    fabric: str | None,
    in_full: bool,
    prometheus: str | None,
    interactive: bool,
    save: str | None,
    as_json: bool,
    report: str | None,
    **given: Any,
) -> None:
    """Diagnose saved output: files, folders or archives. A sub-folder holds one host's files.

    It exits with 1 if there is a warning or an error. It never changes the cluster.
    """
    if save is not None and not interactive:
        raise click.UsageError("--save keeps the pastes of --interactive. Give both.")
    loaded = load_fabric(fabric, node=given["node"], catalog=given["catalog"]) if fabric else None
    if interactive:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            consultation = Consultation(paths, save=save, fabric=loaded, **given)
            diagnosis, snapshot = converse(consultation), consultation.snapshot
    else:
        require_evidence(paths)
        case = case_of(paths, fabric=loaded, **given)
        diagnosis, snapshot = diagnosis_of(case), case.snapshot
    if prometheus is not None:
        from railwright.doctor.prometheus import prometheus_text  # its library is slow to import

        with writing(prometheus) as file:
            file.write(prometheus_text(diagnosis, time.time()))
    if report is not None:
        from railwright.report.report import write_report

        about = {key: given[key] for key in ("node", "job", "hosts", "routing", "catalog")}
        write_report(loaded, report, diagnosis=diagnosis, evidence=snapshot, **about)
        click.echo(f"Saved {report}", err=True)
    if as_json:
        print_json(diagnosis.to_dict())
    else:
        print_diagnosis(diagnosis, loaded, in_full=in_full)
    if not diagnosis.passed:
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)

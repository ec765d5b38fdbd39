import time
from typing import Any

import click

from railwright.base.outputs import writing
from railwright.cli import options
from railwright.cli.output import (
    first_few,
    print_heading,
    print_list,
    print_result,
    print_warnings,
    print_wrapped,
)
from railwright.cli.server_options import server_of, server_options
from railwright.history import wording
from railwright.history.prometheus import prometheus_text
from railwright.history.result import History
from railwright.history.run import read_history
from railwright.load import load_fabric

_MOST_SHOWN = 20  # lines under each heading


@click.command("history")
@click.argument("paths", nargs=-1, metavar="PATH...")
@server_options
@click.option("--since", metavar="TIME", help="How far back from now to look, like 6h or 30d.")
@click.option("--fabric", metavar="FABRIC", help="The wiring that there should be.")
@options.node
@click.option("--ignore", multiple=True, metavar="RULE", help="Skip a rule.")
@options.known
@click.option("--all", "in_full", is_flag=True, help="Print every issue, every fix and the notes.")
@options.output("--metrics", help="Also write metrics, for node_exporter's textfile collector.")
@options.output("--report", help="Also write the history as one offline HTML page.")
@options.catalog
@options.as_json
def command(
    paths: tuple[str, ...],
    fabric: str | None,
    metrics: str | None,
    report: str | None,
    in_full: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Follow faults through dated folders, archives or bundles, or through a Prometheus.

    It exits with 1 if a warning or an error is new or ongoing, and is not silenced.
    """
    loaded = load_fabric(fabric, node=given["node"], catalog=given["catalog"]) if fabric else None
    server = server_of(*map(given.pop, ("prometheus", "selector", "token_file", "ca_file", "timeout")))
    history = read_history(*paths, prometheus=server, fabric=loaded, **given)
    if metrics is not None:
        with writing(metrics) as file:
            file.write(prometheus_text(history, time.time()))
    if report is not None:
        from railwright.report.history import write_history_report  # Jinja takes a while to import

        write_history_report(history, report)
    print_result(history, as_json, lambda one: _print_history(one, in_full), report)
    if not history.passed:
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _print_history(history: History, in_full: bool) -> None:
    most = None if in_full else _MOST_SHOWN
    print_heading(history.conclusion)
    print_wrapped(wording.span_words(history))
    print_warnings((), *first_few(history.warnings, most))
    groups = wording.grouped(history.issues)
    for heading, issues in groups.items():
        lines = wording.issue_lines(issues, history, in_full=in_full)
        print_list(heading, first_few(lines, 3 if heading == wording.NOTES and not in_full else most))
    to_fix = [
        one for own in groups.values() for one in own if one.is_alarm or (in_full and one.state != "resolved")
    ]
    print_list("Fixes", first_few(wording.fixes(to_fix, len(to_fix) if in_full else 3), most))
    offenders = [
        f"{one.subject}: {one.episodes} episodes ({', '.join(one.rules)})" for one in history.offenders
    ]
    print_list("Repeat offenders", first_few(offenders, most))
    swaps = [
        f"{one.subject}: {one.old_serial} became {one.new_serial} by {one.time}" for one in history.swaps
    ]
    print_list("Swapped modules", first_few(swaps, most))
    print_list("Known issues to review", history.stale_known_issues)

import time
from itertools import groupby
from typing import Any

import click

from railwright.base.errors import counted, listed
from railwright.base.outputs import writing
from railwright.cli import options
from railwright.cli.output import first_few, print_heading, print_list, print_result, print_wrapped
from railwright.cli.server_options import server_of, server_options
from railwright.history.prometheus import prometheus_text
from railwright.history.result import History, Issue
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
@click.option("--all", "in_full", is_flag=True, help="Print every issue with its fix, and the notes.")
@options.output("--metrics", help="Also write metrics, for node_exporter's textfile collector.")
@options.catalog
@options.as_json
def command(
    paths: tuple[str, ...],
    fabric: str | None,
    metrics: str | None,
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
    print_result(history, as_json, lambda one: _print_history(one, in_full))
    if not history.passed:
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _print_history(history: History, in_full: bool) -> None:
    most, intervals = None if in_full else _MOST_SHOWN, history.intervals
    print_heading(history.conclusion)
    span = f"{counted(len(intervals), 'interval')}, from {intervals[0]} to {intervals[-1]}."
    print_wrapped(span + (f" No data: {listed(history.gaps)}." if history.gaps else ""))
    for heading, issues in groupby(history.issues, _heading):
        lines = [_line(issue, intervals[-1], in_full) for issue in issues]
        print_list(heading, first_few(lines, most) if in_full or heading != "Notes" else first_few(lines, 3))
    offenders = [
        f"{one.subject}: {one.episodes} episodes ({', '.join(one.rules)})" for one in history.offenders
    ]
    print_list("Repeat offenders", first_few(offenders, most))
    swaps = [
        f"{one.subject}: {one.old_serial} became {one.new_serial} by {one.time}" for one in history.swaps
    ]
    print_list("Swapped modules", first_few(swaps, most))
    print_list("Known issues to review", history.stale_known_issues)
    print_list("Warnings", first_few(history.warnings, most))


def _heading(issue: Issue) -> str:
    if issue.severity == "info":
        return "Notes"
    return "Silenced" if issue.silenced and issue.state != "resolved" else issue.state.capitalize()


def _line(issue: Issue, now: str, in_full: bool) -> str:
    facts = [f"since {issue.first_seen}"]
    if issue.state == "resolved":
        facts = [" to ".join(dict.fromkeys((issue.first_seen, issue.last_seen)))]
    elif issue.last_observed != now:
        facts.append(f"not observed after {issue.last_observed}")
    elif issue.trend != "unknown":
        facts.append(issue.trend)
    if issue.silenced:
        facts.append(issue.silenced.ticket)
    line = f"{issue.severity} {issue.rule} at {issue.subject} ({', '.join(facts)}): {issue.summary}"
    return f"{line} Fix: {issue.fix}" if in_full and issue.state != "resolved" else line

"""The answer of `sweep` and `plan` in a terminal."""

from collections.abc import Sequence

import click

from railwright.base.errors import counted
from railwright.cli.output import print_fields, print_heading, print_wrapped
from railwright.sweep.verdict import Verdict, shared_reasons

_MOST_SCENARIOS = 4


def print_verdicts(conclusion: str, verdicts: Sequence[Verdict]) -> None:
    """Print the conclusion, and then each scenario's reasons. Those that all share are printed once."""
    print_wrapped(conclusion)
    shared = shared_reasons(verdicts)
    for verdict in verdicts[:_MOST_SCENARIOS]:
        fields = list(verdict.reasons(without=shared).items())
        if verdict.scenario:
            print_heading(f"\n{verdict.scenario}")
            print_wrapped(verdict.conclusion, first="  ")
        if fields:
            print_fields(fields)
    if rest := verdicts[_MOST_SCENARIOS:]:
        click.echo(f"\nThe table marks the best of {counted(len(rest), 'more scenario')}.")
    if shared:
        print_heading("\nIn every scenario")
        print_fields(list(shared.items()))

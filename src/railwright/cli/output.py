"""Plain terminal output that stays readable in a pipe or a ticket.

A command prints its answer, then `print_warnings`, then the detail, and last `print_routine`.
"""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import TypeVar

import click

from railwright.base.notes import is_warning
from railwright.base.result import Result

_NARROWEST, _WIDEST = 30, 110

R = TypeVar("R", bound=Result)


def print_json(answer: object) -> None:
    """Print one JSON document."""
    click.echo(json.dumps(answer, indent=2, allow_nan=False))


def print_result(result: R, as_json: bool, print_text: Callable[[R], None], *saved: str | None) -> None:
    """Print a command's result as JSON or as text, and then name the files that it saved."""
    if as_json:
        print_json(result.to_dict())
    else:
        print_text(result)
    for path in filter(None, saved):
        click.echo(f"Saved {path}", err=True)


def _width() -> int | None:
    """The terminal's width. None for a pipe, so that whole lines can be searched."""
    return max(_NARROWEST, shutil.get_terminal_size().columns) if sys.stdout.isatty() else None


def print_wrapped(text: str, first: str = "", rest: str = "", *, dim: bool = False) -> None:
    """Print a paragraph, with `first` before its first line and `rest` before the others."""
    click.secho(_wrapped(text, first, rest), dim=dim or None)


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    if not (width := _width()):
        return first + text
    rest, label = rest or " " * len(first), []
    if 2 * len(rest) > width:  # a wide label gets a line of its own
        if first.strip():
            label.append(first.rstrip())
        first = rest = " " * 6
    wrapper = textwrap.TextWrapper(min(width, _WIDEST), first, rest, break_on_hyphens=False)
    wrapper.break_long_words = False  # a setting or a host list is copied whole
    lines = wrapper.wrap(text)
    return "\n".join([*label, *(lines or [first])]) + ("\n" if text.endswith("\n") else "")


def print_heading(text: str) -> None:
    """Print a line in bold, after a blank one if it starts with a newline."""
    if text.startswith("\n"):
        click.echo()
    click.secho(_wrapped(text.removeprefix("\n")), bold=True)


def print_fields(fields: Sequence[tuple[str, str]]) -> None:
    """Print labels and their values in two columns."""
    width = max(len(label) for label, _ in fields)
    for label, value in fields:
        print_wrapped(value, first=f"  {label:<{width}}  ")


def first_few(lines: Sequence[str], most: int | None) -> Sequence[str]:
    """At most so many lines, and then one that counts the rest."""
    if most is None or len(lines) <= most:
        return lines
    return [*lines[:most], f"... and {len(lines) - most:,} more."]


def print_list(heading: str, sentences: Iterable[str]) -> None:
    """Print a heading and a bulleted list, or nothing if the list is empty."""
    if sentences := list(sentences):
        click.echo()
        print_heading(heading)
        for sentence in sentences:
            print_wrapped(sentence, first="  - ")


def print_warnings(notes: Iterable[str], *others: str) -> None:
    """Print the notes that `base.notes` marks as warnings, after any `others`, each once."""
    if warnings := dict.fromkeys((*others, *filter(is_warning, notes))):
        click.secho("\nWarnings", bold=True, fg="yellow")
        for text in warnings:
            print_wrapped(text, first="  - ")


def print_routine(heading: str, notes: Iterable[str]) -> None:
    """Print the closing block: the notes that are not warnings, dimmed, each once."""
    if routine := dict.fromkeys(note for note in notes if not is_warning(note)):
        click.secho(f"\n{heading}", dim=True)
        for text in routine:
            print_wrapped(text, first="  - ", dim=True)


def cut_to_width(line: str) -> str:
    """A line, cut to fit a terminal."""
    width = _width()
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def print_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], text: int = 1, optional: Sequence[str] = ()
) -> None:
    """Print a table. The first `text` columns are words, and the rest numbers.

    A table that is wider than the terminal loses its `optional` columns, in that order. If it is still too
    wide, it is printed in parts, each of which starts with the first column.
    """
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    kept, dropped, limit = list(range(len(header))), [], _width() or inf
    for name in optional:
        if sum(widths[i] + 2 for i in kept) > limit:
            kept.remove(header.index(name))
            dropped.append(name)
    _print_in_parts([[row[i] for i in kept] for row in (header, *rows)], sum(i < text for i in kept))
    if dropped:
        print_wrapped(f"A wider terminal, or a pipe, also shows: {', '.join(dropped)}.", first="  ", dim=True)


def _print_in_parts(rows: Sequence[Sequence[str]], text: int) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    parts, limit = [[0]], _width() or inf
    for column in range(1, len(widths)):
        if len(parts[-1]) > 1 and sum(widths[i] + 2 for i in (*parts[-1], column)) > limit:
            parts.append([0])
        parts[-1].append(column)
    for part in parts:
        if part is not parts[0]:
            click.echo()
        for number, row in enumerate(rows):
            cells = (row[i].ljust(widths[i]) if i < text else row[i].rjust(widths[i]) for i in part)
            click.secho("  " + "  ".join(cells).rstrip(), bold=not number or None)

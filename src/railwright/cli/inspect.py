from collections import Counter
from collections.abc import Sized
from dataclasses import fields, is_dataclass
from itertools import groupby
from typing import Any

import click

from railwright.base.errors import counted, quoted
from railwright.cli import options
from railwright.cli.output import (
    cut_to_width,
    first_few,
    print_columns,
    print_heading,
    print_json,
    print_list,
    print_warnings,
    print_wrapped,
)
from railwright.readers.evidence import Inspection, inspect, plain
from railwright.readers.reading import FORMATS

_RECORDS_SHOWN = 3
_RUNS_SHOWN = 10
_LONGEST_RECORD = 200


@click.command("inspect")
@click.argument("files", nargs=-1)
@click.option("--formats", is_flag=True, help="List the formats, and the command that captures each.")
@click.option("--all", "everything", is_flag=True, help="Print every record and every skipped line.")
@options.as_json
def command(files: tuple[str, ...], formats: bool, everything: bool, as_json: bool) -> None:
    """Show what is read from FILES (or folders and archives), and which lines are skipped."""
    if formats:
        rows = list(dict.fromkeys((one.name, one.title, one.command, one.tried_on) for one in FORMATS))
        header = ["format", "title", "command", "tried_on"]
        if as_json:
            print_json({"formats": [dict(zip(header, row, strict=True)) for row in rows]})
        else:
            print_columns(
                ["format", "reads", "captured by"], [row[:3] for row in rows], text=3, optional=["reads"]
            )
    elif not files:
        raise click.UsageError("Name a file to inspect, or ask for --formats.")
    elif as_json:
        print_json(inspect(*files).to_dict())
    else:
        _print(inspect(*files), everything)


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        said = ((key, _brief(item)) for key, item in value.items() if not key.endswith(("line", "lines")))
        return "(" + ", ".join(f"{key} {text}" for key, text in said if text not in ("", "()")) + ")"
    if isinstance(value, list):
        return " ".join(map(_brief, value))
    return "" if value is None or value is False else str(value)


def _print_data(data: Any, everything: bool) -> None:
    for field in fields(data) if is_dataclass(data) else ():
        value, label = getattr(data, field.name), field.name.replace("_", " ")
        if field.name.endswith(("line", "lines")) or value is None or value is False:
            continue
        if isinstance(value, str) or not isinstance(value, Sized):
            print_wrapped(_brief(plain(value, field.name))[:_LONGEST_RECORD], first=f"  {label}: ")
        elif len(value):
            click.echo(f"  {label}: {len(value):,}")
            records = [dict([pair]) for pair in value.items()] if hasattr(value, "items") else list(value)  # type: ignore[call-overload]
            for record in map(plain, records if everything else records[:_RECORDS_SHOWN]):
                line = f"line {record['line']}: " if isinstance(record, dict) and record.get("line") else ""
                text = _brief(record).removeprefix("(").removesuffix(")")
                if not everything and len(text) > _LONGEST_RECORD:
                    text = text[:_LONGEST_RECORD] + "..."
                click.echo(f"    {line}{text}" if everything else cut_to_width(f"    {line}{text}"))


def _print(inspection: Inspection, everything: bool) -> None:
    formats = Counter(reading.format for reading in inspection.readings)
    read = ", ".join(f"{count:,} x {name}" for name, count in formats.items()) or "nothing"
    print_heading(f"Read {read}." + ("" if inspection.skipped_lines else " No line was skipped."))
    warnings = [
        f"{reading.file}:{line}: {warning}"
        for reading in inspection.readings
        for line, warning in reading.warnings
    ]
    print_warnings((), *first_few(warnings, None if everything else _RUNS_SHOWN))
    print_list("Not read", inspection.unread)
    print_list(f"Skipped {counted(inspection.skipped_lines, 'line')}", _skipped_runs(inspection, everything))
    for reading in inspection.readings:
        host = f", from {reading.host}" if reading.host else ""
        print_heading(f"\n{reading.file}:{reading.first_line}-{reading.last_line}: {reading.format}{host}")
        _print_data(reading.data, everything)


def _skipped_runs(inspection: Inspection, everything: bool) -> list[str]:
    runs = []
    for _, numbered in groupby(
        enumerate(inspection.skipped), lambda p: (p[1].file, p[1].line - p[0], everything and p[0])
    ):
        first, *rest = (skipped for _, skipped in numbered)
        runs.append(f"{first.file}:{first.line}{f'-{rest[-1].line}' if rest else ''}: {quoted(first.text)}")
    if not everything and len(runs) > _RUNS_SHOWN:
        runs[_RUNS_SHOWN:] = [f"and {len(runs) - _RUNS_SHOWN:,} more; --all lists them"]
    if unlisted := inspection.skipped_lines - len(inspection.skipped):
        runs.append(f"{counted(unlisted, 'line')} of long logs, which are not listed")
    return runs

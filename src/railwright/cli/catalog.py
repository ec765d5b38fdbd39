from typing import Any

import click

from railwright.catalog.user import load_catalog
from railwright.cli import options
from railwright.cli.output import print_fields, print_heading, print_json, print_wrapped

_MARKS = {"unverified": "?", "estimate": "~"}


@click.command("catalog")
@click.argument("name", default="")
@click.option(
    "--catalog", "own", metavar="FILE", envvar="RAILWRIGHT_CATALOG", help="Your own parts, which override it."
)
@options.as_json
def command(name: str, own: str | None, as_json: bool) -> None:
    """List the catalogue, or the section or entry NAME. An entry shows the source of each figure."""
    catalog = load_catalog(own)
    found = {
        section.name: [catalog.cited(entry) for entry in entries] for section, entries in catalog.find(name)
    }
    if as_json:
        print_json(found)
    elif not name:
        print_fields([(section, ", ".join(one["name"] for one in own)) for section, own in found.items()])
        click.echo()
        print_wrapped(
            "`railwright catalog NAME` gives a section's figures, or an entry's with their sources."
        )
    elif name.lower() not in found:
        for entries in found.values():
            _print_entry(entries[0])
    else:
        for section, entries in found.items():
            print_heading(section)
            print_fields([(entry["name"], _in_brief(entry)) for entry in entries])
            click.echo()
        click.echo("? unverified, ~ estimate. `railwright catalog NAME` gives an entry's sources.")


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_text(inner)}" for key, inner in value.items())
    if isinstance(value, tuple):
        return " ".join(map(_text, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _in_brief(entry: dict[str, Any]) -> str:
    figures = [
        f"{figure} {_text(value)}{_MARKS.get(entry['sources'][figure]['grade'], '')}"
        for figure, value in entry["figures"].items()
        if not isinstance(value, tuple | dict)
    ]
    return f"{entry['title']}: {', '.join(figures)}"


def _print_entry(entry: dict[str, Any]) -> None:
    print_heading(f"{entry['name']}: {entry['title']}")
    print_fields(
        [
            (figure, "{}  [{grade}: {where}]".format(_text(value), **entry["sources"][figure]))
            for figure, value in entry["figures"].items()
        ]
    )

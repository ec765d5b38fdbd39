from importlib.resources import files

import click

from railwright.base.outputs import write_folder
from railwright.cli import options
from railwright.cli.output import print_json


@click.command("monitoring")
@options.output("-o", "--output", kind="folder", required=True, help="The folder to write them in.")
@options.as_json
def command(output: str, as_json: bool) -> None:
    """Write Prometheus alert rules and a Grafana dashboard.

    They are for the metrics of `history --metrics` and `doctor --prometheus`.
    """
    shipped = files("railwright.history").joinpath("monitoring").iterdir()
    paths = sorted(write_folder(output, {file.name: file.read_bytes() for file in shipped}))
    if as_json:
        print_json({"files": paths})
    else:
        click.echo("\n".join(f"Saved {path}" for path in paths))

"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import click

from railwright.base.errors import RailwrightError
from railwright.base.outputs import reserve
from railwright.base.sheets import is_xlsx
from railwright.base.units import parse_number, parse_whole

F = TypeVar("F", bound=Callable[..., Any])

PROBLEMS_FOUND = 1  # the exit code of a check


def _one_catalog(_ctx: click.Context, _option: click.Parameter, files: tuple[str, ...]) -> str | None:
    """click would keep only the last, and the bill would lack the prices of the others."""
    if len(files) > 1:
        raise click.BadParameter("give it once. Name the other file in the spec's `catalog` key.")
    return files[0] if files else None


def _number_type(parse: Callable[[str], float]) -> Callable[[str], float]:
    """An option's type that reads a number as a spec does."""

    def number(value: str) -> float:
        try:
            return parse(value)
        except RailwrightError as error:
            raise click.BadParameter(str(error)) from None

    return number


WHOLE, NUMBER = _number_type(parse_whole), _number_type(parse_number)

fail = click.option("--fail", multiple=True, metavar="NAME", help="Fail a host, a device or a DEVICE:PORT.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
node = click.option("--node", metavar="TYPE", help="What is inside the hosts of a dump, such as dgx-a100.")
catalog = click.option(
    "--catalog",
    metavar="FILE",
    type=click.Path(readable=False),
    multiple=True,
    callback=_one_catalog,
    envvar="RAILWRIGHT_CATALOG",
    help="Your own parts and prices.",
)
known = click.option("--known", metavar="FILE", help="Known issues, which raise no alarm until they expire.")
routing = click.option(
    "--routing",
    metavar="NAME",
    help="static, adaptive, ecmp, spray or oblivious.  [default: the fabric's usual]",
)


def output(
    *names: str, kind: Literal["file", "sheet", "folder"] = "file", **settings: Any
) -> Callable[[F], F]:
    """An option that names an output, which is checked and reserved before the command starts its work."""

    def check(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path is not None and not context.resilient_parsing:
            if kind != "file" and path.lower().endswith((".html", ".htm")):
                has_report = any("--report" in one.opts for one in context.command.params)
                how = f"`--report {path}`" if has_report else "`railwright report`"
                raise click.UsageError(f"{option.opts[0]} writes a {kind}, not a page. {how} writes a page.")
            if kind == "sheet":
                is_xlsx(path)  # refuses the names of other kinds of workbook
            reserve(path, option.opts[-1], may_be_folder=kind == "folder")
        return path

    metavar = settings.pop("metavar", "DIR" if kind == "folder" else "FILE")
    # A folder is reserved first, as another output may lie in it.
    return click.option(*names, metavar=metavar, callback=check, is_eager=kind == "folder", **settings)


save_as = output("-o", "--output", help="Save the fabric, as a .fabric file.")

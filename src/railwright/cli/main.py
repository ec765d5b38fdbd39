"""The `railwright` command. It imports a command's module only to run it, so `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module
from keyword import iskeyword
from typing import Any

import click
from click.shell_completion import CompletionItem

from railwright.base.errors import RailwrightError, unknown
from railwright.cli.interrupt import INTERRUPTED, exit_on_ctrl_c
from railwright.cli.status import status_line

BAD_INPUT = 2
CLOSED_PIPE = 141  # as shells report SIGPIPE

_COMMANDS = {
    "demo": "Find the cable that slows a job, on a generated cluster.",
    "design": "Build a fabric from a spec.",
    "import": "Build a fabric from saved tool output.",
    "inspect": "Show what is read from a tool's output, and what is skipped.",
    "verify": "Check the cabling against a plan, and list the repairs.",
    "show": "Describe a fabric.",
    "bom": "List a design's parts, power and cost.",
    "expand": "Plan growth: what to buy, and which live cables move.",
    "route": "Compute or repair forwarding tables, and grade them.",
    "trace": "Print the path between two adapters, hop by hop.",
    "predict": "Predict an nccl-tests table, and the link that limits it.",
    "flows": "Predict when each of your own flows finishes.",
    "train": "Predict a training step, and what the network costs it.",
    "calibrate": "Fit a site's constants to its own benchmarks or step times.",
    "collect": "Save this host's read-only diagnostics in a bundle.",
    "bench": "Write the benchmarks that test a cluster, with their expected results.",
    "doctor": "Say why a cluster is slow, the impact of each fault, and what to do.",
    "history": "Follow faults over time: what is new, getting worse or resolved.",
    "monitoring": "Write alert rules and a Grafana dashboard for railwright's metrics.",
    "accept": "Hold each link to written criteria, and write the sheet to sign.",
    "explain": "Explain one of the doctor's rules, or list them.",
    "place": "Choose the best of the free hosts for a job, in order of rank.",
    "tune": "Recommend NCCL settings, with a reason for each.",
    "report": "Write one offline HTML page for a fabric, a job or a diagnosis.",
    "sweep": "Compare a grid of designs and jobs by cost and training throughput.",
    "plan": "Find the clusters that train quickest within a budget and a limit on power.",
    "export": "Write a cut sheet, or files for schedulers, simulators and other tools.",
    "catalog": "List the hardware and constants, with their sources.",
    "schema": "Print the JSON Schema of a spec, a job or criteria, for editors.",
    "completion": "Print the script for completion in bash, zsh or fish.",
}


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(str(unknown("command", cmd_name, _COMMANDS)))
        module = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        command: click.Command = import_module(f"railwright.cli.{module}").command
        if ctx.resilient_parsing:
            import_module("railwright.cli.completion").add_completions(command)
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """click's own would import every command."""
        names = [CompletionItem(n, help=words) for n, words in _COMMANDS.items() if n.startswith(incomplete)]
        return [*names, *click.Command.shell_complete(self, ctx, incomplete)]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from railwright.base.outputs import one_run  # here, as --help does not need it

        logger, notices = logging.getLogger("railwright"), _Notices()
        logger.setLevel(logging.INFO)
        logger.addHandler(notices)
        if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
            ctx.color = False
        try:
            with one_run(), status_line():
                return super().invoke(ctx)
        except RailwrightError as error:
            cause = str(error)
        except MemoryError:
            cause = "this machine has too little memory for that."
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
            ctx.exit(CLOSED_PIPE)
        except OSError as error:  # such as a full disk under standard output
            cause = f"{error.filename or 'output'}: {(error.strerror or str(error)).lower()}."
        finally:
            logger.removeHandler(notices)
        click.echo(f"Error: {cause}", err=True)
        raise click.exceptions.Exit(BAD_INPUT)


@click.group("railwright", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="railwright", prog_name="railwright")
def main() -> None:
    """Design, check, route, predict and diagnose the networks of GPU clusters.

    FABRIC is a saved .fabric file, a design spec, a cabling plan, or tools' output in a file, a folder
    or an archive.
    """
    if hasattr(sys.stdout, "reconfigure"):  # a name that the terminal cannot show is no reason to stop
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> None:
    """The entry point. Imports and parsers make many objects and few cycles, so collections are rare."""
    exit_on_ctrl_c()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs its threads, which start slowly
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it searches every installed package
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main()

"""The options that name a Prometheus server."""

import click

from railwright.base.units import parse_time_s
from railwright.cli.options import F
from railwright.snapshot.server import TOKEN_VARIABLE, USUAL_TIMEOUT_S, Server

_OPTIONS = (
    click.option("--prometheus", metavar="URL", help="Read from this server, like http://HOST:9090."),
    click.option("--selector", metavar="LABELS", help='Read only the series that match, like cluster="a".'),
    click.option(
        "--token-file",
        metavar="FILE",
        help=f"Holds a bearer token.  [default: the token in {TOKEN_VARIABLE}]",
    ),
    click.option("--ca-file", metavar="FILE", help="The certificate of the server's CA."),
    click.option("--timeout", metavar="TIME", help=f"For each query.  [default: {USUAL_TIMEOUT_S:g}s]"),
)


def server_options(command: F) -> F:
    """Add `--prometheus`, `--selector`, `--token-file`, `--ca-file` and `--timeout`, for `server_of`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def server_of(
    prometheus: str | None,
    selector: str | None,
    token_file: str | None,
    ca_file: str | None,
    timeout: str | None,
) -> Server | None:
    """The server that the options name, if they name one."""
    if prometheus is None:
        if selector or token_file or ca_file or timeout:
            raise click.UsageError("--selector, --token-file, --ca-file and --timeout need --prometheus.")
        return None
    timeout_s = USUAL_TIMEOUT_S if timeout is None else parse_time_s(timeout)
    return Server(prometheus, token_file, ca_file, timeout_s, selector or "")

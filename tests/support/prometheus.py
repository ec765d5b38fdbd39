"""A real Prometheus on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager

import httpx

from support.tools import require_tools


def openmetrics(series):
    """`series` maps `name{labels}` to its (time, value) points, oldest first."""
    lines = (f"{name} {value} {time_s}\n" for name in sorted(series) for time_s, value in series[name])
    return "".join(lines) + "# EOF\n"


@contextmanager
def prometheus(folder, series, *flags):
    """The URL of a server that holds `series`, as `openmetrics` takes them. Its files go in `folder`."""
    [promtool] = require_tools("promtool")
    (folder / "samples.txt").write_text(openmetrics(series))
    backfill = ["tsdb", "create-blocks-from", "--max-block-duration=1000h", "openmetrics"]
    subprocess.run(
        [promtool, *backfill, folder / "samples.txt", folder / "data"], check=True, capture_output=True
    )
    with serving(folder, *flags) as url:
        yield url


@contextmanager
def serving(folder, *flags):
    """The URL of a server on `folder`/data. It scrapes nothing."""
    [program] = require_tools("prometheus")
    (folder / "prometheus.yml").write_text("{}")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [
        program,
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address={address}",
        *flags,
    ]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while "Server is ready" not in (folder / "log").read_text():
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
            httpx.get(f"http://{address}/-/ready", trust_env=False).raise_for_status()
            yield f"http://{address}"
        finally:
            server.terminate()

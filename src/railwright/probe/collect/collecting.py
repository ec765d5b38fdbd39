"""Run the collector on this host, or redact a bundle that was collected before."""

import logging
import math
import secrets
import shutil
import subprocess
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from railwright.base.errors import RailwrightError
from railwright.base.files import PathLike
from railwright.base.result import Result
from railwright.base.termination import cleanup_on_termination
from railwright.probe.collect.bundles import is_archive_name, must_be_new, write_bundle
from railwright.probe.collect.redaction import read_bundle, redacted
from railwright.probe.collect.script import DEFAULT_OUTPUT, DEFAULT_TIMEOUT_S, collector_script
from railwright.records.collected import Collected, CollectedCommand

_LONGEST_S = 7 * 86400

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bundle(Result):
    """What `collect` saved, and what it left out."""

    path: Path  # the folder of hosts, or the archive
    hosts: tuple[str, ...]  # as the bundle names them
    commands: tuple[CollectedCommand, ...] = ()  # that were run now
    aliases: dict[str, str] = field(default_factory=dict)  # of redacted hosts and switches; never saved
    left_out: tuple[str, ...] = ()  # why, for each file that could not be redacted
    lines_left_out: int = 0  # of the redacted files, as no reader needs them
    words_left_out: int = 0  # of the lines that stay

    _TABLES = ("commands",)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"path": str(self.path)}


def collect(
    output: PathLike = DEFAULT_OUTPUT,
    *,
    subnet: bool = False,
    subnet_device: str | None = None,
    interval_s: float | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    host: str | None = None,
    root: PathLike | None = None,
    redact: bool = False,
    redact_key: str | None = None,
    source: PathLike | None = None,
) -> Bundle:
    """Save this host's read-only diagnostics in `output`/HOST, or in an `output` that ends in .tar.gz.

    With `source`, nothing is run, and `output` is a redacted copy of that bundle. A `redact_key` implies
    `redact`, and gives the same aliases wherever it is used. `root` is where /sys, /proc and /etc are.
    """
    if not str(output):
        raise RailwrightError("the output has no name.")
    if redact_key == "":
        raise RailwrightError("the key for redaction is empty. Give a long random one, or none.")
    key = redact_key or secrets.token_hex(16)
    if source is not None:
        if Path(output).resolve().is_relative_to(Path(source).resolve()):
            raise RailwrightError(f"{output}: the copy must lie outside {source}. Give another name with -o.")
        return _redact(source, str(output), key, ())

    options = ["--timeout", _seconds(timeout_s, "time limit")]
    if subnet:
        options.append("--subnet")
    if interval_s is not None:
        options += ["--interval", _seconds(interval_s, "interval")]
    for flag, value in (("--subnet-device", subnet_device), ("--host", host), ("--root", root)):
        if value is not None:
            options += [flag, str(value)]
    with cleanup_on_termination(), tempfile.TemporaryDirectory(prefix="railwright-") as private:
        if not redact and redact_key is None:
            manifest = _run(Path(private), ["-o", str(output), *options])
            path = Path(str(output).replace("{host}", manifest.host, 1))
            return Bundle(path, (manifest.host,), manifest.commands)
        if is_archive_name(str(output)):
            must_be_new(Path(output))
        manifest = _run(Path(private), ["-o", f"{private}/bundle", *options])
        return _redact(f"{private}/bundle", str(output), key, manifest.commands)


def _seconds(time_s: float, what: str) -> str:
    if not 0 < time_s <= _LONGEST_S:
        raise RailwrightError(f"the {what} must be more than 0 s, and no more than a week.")
    return f"{math.ceil(time_s)}s"


def _run(private: Path, options: list[str]) -> Collected:
    from railwright.load import load_manifest  # slow to import

    if not (shell := shutil.which("sh")):
        raise RailwrightError("collecting needs a Linux host, with sh on its PATH.")
    script = private / "collect.sh"
    script.write_text(collector_script(), encoding="ascii")
    with subprocess.Popen(
        [shell, script, "--manifest", *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            printed, complaints = process.communicate()
        except BaseException:
            process.terminate()  # unlike a kill, this lets it stop its command and remove its draft
            process.wait()
            raise
    manifest = load_manifest(printed)
    if process.returncode or manifest is None:
        cause = complaints.rpartition("Error: ")[2].strip()
        raise RailwrightError(cause or f"the collector was stopped, with status {process.returncode}.")
    for complaint in complaints.splitlines():
        _log.warning(complaint)
    return manifest


def _redact(source: PathLike, output: str, key: str, commands: tuple[CollectedCommand, ...]) -> Bundle:
    members, unread = read_bundle(source)
    result = redacted(members, key)
    if not result.members:
        raise RailwrightError(f"{source}: it holds no output that can be redacted.")
    hosts = tuple(dict.fromkeys(member.host for member in result.members if member.host))
    path = write_bundle(output.replace("{host}", hosts[0], 1) if len(hosts) == 1 else output, result.members)
    left_out = (*unread, *result.left_out)
    return Bundle(
        path, hosts, commands, result.aliases, left_out, result.lines_left_out, result.words_left_out
    )

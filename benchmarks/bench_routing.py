"""Routing beside OpenSM's ftree engine on ibsim, on the same full fat-trees of 64-port switches."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import COMMAND, report, run

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.ibsim import simulated

TIMES_AS_FAST = {2048: 15, 8192: 50, 16384: 100}

if not shutil.which("ibsim"):
    sys.exit(print("skipped: ibsim and opensm are not installed"))


def opensm(dump, folder):
    """The seconds of its routing phase, from its log, and its peak memory in MiB."""
    with simulated(dump.read_text(), folder) as simulator:
        (folder / "modules").write_text("osm_ucast_mgr.c 0x04\n")
        (folder / "conf").write_text(f"per_module_logging_file {folder}/modules\n")
        command = ["ibsim-run", "opensm", "-o", "-F", "conf", "-R", "ftree", "-f", folder / "log"]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        child = subprocess.Popen(command, cwd=folder, env=simulator.environment, **quiet)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
    log, times = (folder / "log").read_text(errors="replace"), []
    for marker in ("building routing with", "ftree tables configured"):
        hours, minutes, seconds, micro = map(
            int, re.search(rf"(\d+):(\d+):(\d+) (\d+) .*{marker}", log).groups()
        )
        times.append(3600 * hours + 60 * minutes + seconds + micro / 1e6)
    return (times[1] - times[0]) % 86400, usage.ru_maxrss / 1024


figures = []
for endpoints in map(int, sys.argv[1:] or TIMES_AS_FAST):
    with tempfile.TemporaryDirectory() as name:
        dump, node = Path(name, "dump"), {"base": "dgx-a100"}
        spec = {"node": node, "gpus": endpoints, "backend": {"switch": {"ports": 64, "rate": "200G"}}}
        Path(name, "spec").write_text(json.dumps(spec))
        subprocess.run(
            [COMMAND, "export", Path(name, "spec"), "-f", "ibnetdiscover", "-o", dump],
            capture_output=True,
            check=True,
        )
        whole = run("route", dump)
        ours = sorted(
            json.loads(subprocess.check_output([COMMAND, "route", dump, "--json"]))["routing_s"]
            for _ in range(3)
        )[1]
        theirs, their_mib = opensm(dump, Path(name, "sim"))
    print(
        f"{endpoints:,}: {ours:.4f} s, the whole command {whole.seconds:.2f} s and {whole.peak_mib:.0f} MiB; "
        f"OpenSM {theirs:.2f} s and {their_mib:.0f} MiB, {theirs / ours:.0f} times as long"
    )
    size = f"{endpoints:,} endpoints"
    figures.append((f"{size}, share of OpenSM's time", ours / theirs, 1 / TIMES_AS_FAST.get(endpoints, 10)))
    if endpoints == 8192:
        figures.append(
            (f"{size}, the whole command's share of OpenSM's routing", whole.seconds / theirs, 0.5)
        )
    if endpoints > 2048:
        figures.append((f"{endpoints:,} endpoints, share of OpenSM's memory", whole.peak_mib / their_mib, 1))
report(figures)

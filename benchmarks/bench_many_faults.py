"""`doctor`, `place` and `accept` on a cluster with many faults, at a usual size and at ten times that.

One link in 25 runs at half its rate, and one uplink in 50 is gone. For `doctor` and `accept`, a whole rail is
down too, in the dump and in each host's `ibstat`. The larger cluster has a third tier, so growth is by link.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import COMMAND, report

import railwright as rw

HOSTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1280
CRITERIA = Path(__file__).parents[1] / "examples/criteria.yaml"
NODE = re.compile(r'(?:Switch|Ca)\s+\d+ "(\S+)"')
CABLE = re.compile(r'\[(\d+)\]\S*\s+"(\S+)"\[(\d+)\]')
ADAPTER = "CA 'mlx5_{}'\n\tCA type: MT4129\n\tPort 1:\n\t\tState: {}\n\t\tPhysical state: {}\n\t\tRate: 400\n"
DEAD_RAIL = 3


def damaged(dump):
    for line in dump.splitlines(keepends=True):
        if found := NODE.match(line):
            node = found[1]
        elif found := CABLE.match(line):
            luck = random.Random(min(f"{node} {found[1]}", f"{found[2]} {found[3]}")).random()
            if luck < 1 / 50 and node[0] == found[2][0] == "S":
                continue
            if luck > 24 / 25:
                line = line.replace("4xNDR", "2xNDR")
        yield line


def without_rail(dump):
    name = f'mlx5_{DEAD_RAIL}"'
    blocks = (block for block in dump.split("\n\n") if not re.search(f"^Ca.*{name}", block, re.MULTILINE))
    return "".join(line for line in "\n\n".join(blocks).splitlines(keepends=True) if name not in line)


def seconds_of(*arguments):
    start = time.perf_counter()
    done = subprocess.run([COMMAND, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode > 1 or not done.stdout:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def measured(hosts):
    """The links of the cluster, and the seconds that each command takes."""
    with tempfile.TemporaryDirectory() as folder:
        spec, plan, dump, bundle = (Path(folder, name) for name in ("a.yaml", "a.csv", "a.txt", "bundle"))
        spec.write_text(json.dumps({"node": "dgx-h100", "nodes": hosts}))
        fabric = rw.load_fabric(spec)
        rw.export(fabric, "cables", plan)
        rw.export(fabric, "ibnetdiscover", dump)
        links = len(CABLE.findall(dump.read_text())) // 2
        dump.write_text("".join(damaged(dump.read_text())))
        states = [("Down", "Polling") if rail == DEAD_RAIL else ("Active", "LinkUp") for rail in range(8)]
        ibstat = "".join(ADAPTER.format(rail, *state) for rail, state in enumerate(states))
        for name in set(re.findall(r"gpu\d+", dump.read_text())):
            (bundle / name).mkdir(parents=True)
            (bundle / name / "ibstat.txt").write_text(ibstat)
        (bundle / "dump.txt").write_text(without_rail(dump.read_text()))
        return links, {
            "doctor": seconds_of("doctor", bundle, "--node", "dgx-h100"),
            "place": seconds_of("place", dump, "--node", "dgx-h100", "--nodes", hosts // 4),
            "accept": seconds_of("accept", bundle, "--criteria", CRITERIA, "--fabric", plan),
        }


measured(64)  # compiles the kernels
(few_links, small), (many_links, large) = measured(HOSTS // 10), measured(HOSTS)
report(
    [
        (
            f"{name}, per link: {many_links:,} in {large[name]:.1f} s, over {few_links:,} in {one:.1f} s",
            large[name] / many_links / (one / few_links),
            1.1,
        )
        for name, one in small.items()
    ]
)

"""`doctor --jobs` with 500 jobs on 1,000 hosts and 50 findings, of which some are between switches."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import COMMAND, report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.dumps import rail_tree

# Many links at one rate would merge into one finding.
RATES = ("1xHDR", "2xHDR", "1xFDR", "2xFDR", "1xEDR", "4xFDR", "4xQDR", "4xDDR")

dump = rail_tree(groups=25, hosts=40, spines=40)
for index in range(50):
    place = f"n{20 * index + 1} mlx5_{index % 8}" if index % 5 else f"l{index // 2}-0"
    last = max(i for i, (a, b, _) in enumerate(dump.cables) if place in (a[0], b[0]))
    dump.cables[last] = (*dump.cables[last][:2], RATES[index % len(RATES)])
rows = [f"{job}|RUNNING|n[{job},{job + 500}]" for job in range(1, 501)]

with tempfile.TemporaryDirectory() as scratch:
    wiring, squeue = Path(scratch, "dump.txt"), Path(scratch, "squeue.txt")
    wiring.write_text(dump.text())
    squeue.write_text("\n".join(["JOBID|STATE|NODELIST", *rows, ""]))
    seconds = []
    for more in ([], ["--jobs", squeue]):
        start = time.perf_counter()
        done = subprocess.run(
            [COMMAND, "doctor", wiring, "--node", "dgx-a100", "--json", *more], capture_output=True
        )
        seconds.append(time.perf_counter() - start)
found = [one for one in json.loads(done.stdout)["findings"] if one["rule"] == "link-degraded"]
if len(found) != 50 or sum(bool(one["jobs"]) for one in found) < 40:
    sys.exit(f"the planted faults gave {len(found)} findings, or hurt too few jobs")
pairs = sum(len(one["jobs"]) for one in found)
report([(f"{len(found)} findings, {pairs} hurt jobs, seconds that --jobs adds", seconds[1] - seconds[0], 60)])

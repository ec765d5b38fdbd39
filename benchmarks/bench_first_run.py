"""Start-up, and a prediction on the real wiring of a 3,664-GPU cluster."""

import subprocess
import sys
from pathlib import Path

from measure import SELENE, report, run

imports = subprocess.check_output(
    [sys.executable, "-X", "importtime", "-m", "railwright", "--help"], stderr=subprocess.STDOUT, text=True
)
figures = [
    ("--help, seconds", run("--help", repeats=7).seconds, 0.3),
    ("--help, NumPy and Numba modules imported", imports.count(" numpy") + imports.count(" numba"), 1),
]
spec = Path(__file__).parents[1] / "examples/256-nodes.yaml"
for command in ("show", "bom"):
    figures.append((f"{command} of 256 nodes, seconds", run(command, spec, repeats=7).seconds, 0.5))
if SELENE.exists():
    for routing in ("adaptive", "static"):
        cost = run(
            "predict", SELENE, "all_reduce", "--node", "dgx-a100", "--hosts", "luna-*", "--routing", routing
        )
        figures += [
            (f"Selene, {routing}, seconds", cost.seconds, 10),
            (f"Selene, {routing}, MiB", cost.peak_mib, 1024),
        ]
else:
    print(f"skipped Selene: there is no {SELENE}")
report(figures)

"""Every export of a saved 131,072-GPU design, each as a whole process."""

import tempfile
from pathlib import Path

from measure import report, run

from railwright import design_fabric, save_fabric
from railwright.exports.export import FORMATS

SPEC = {
    "node": "dgx-b300",
    "gpus": 131072,
    "backend": {"switch": "q3400"},
    "catalog": {"media": {"dr100": {"single_reach_m": 500}}},  # some frontend links pass 100 m
}

with tempfile.TemporaryDirectory() as scratch:
    saved = Path(scratch, "large.fabric")
    save_fabric(design_fabric(SPEC), saved)
    names = [name for name in FORMATS if name != "ptm"]  # which is for Ethernet
    costs = {name: run("export", saved, "-f", name, "-o", Path(scratch, name), repeats=1) for name in names}
report([(f"{name}, seconds", cost.seconds, 30) for name, cost in costs.items()])

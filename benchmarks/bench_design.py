"""A design of 131,072 GPUs with its parts, and how the time grows from a tenth of that size."""

import json
import tempfile
import timeit
from pathlib import Path

from measure import report, run

import railwright as rw

FAR_MODULES = {"catalog": {"media": {"dr100": {"single_reach_m": 500}}}}  # some frontend links pass 100 m


def seconds(node, gpus):
    """In this process, as start-up would hide the time of the smaller design."""
    spec = {"node": node, "gpus": gpus} | FAR_MODULES
    return min(timeit.repeat(lambda: rw.bill_of_materials(rw.design_fabric(spec)), number=1, repeat=3))


figures = []
with tempfile.TemporaryDirectory() as folder:
    for node in ("dgx-b300", "gb300-nvl72"):
        spec = Path(folder, "spec.json")
        spec.write_text(json.dumps({"node": node, "gpus": 131072} | FAR_MODULES))
        for command in (["bom", spec], ["design", spec, "-o", Path(folder, "big.fabric")]):
            cost = run(*command)
            figures += [
                (f"{node}, {command[0]}, seconds", cost.seconds, 20),
                (f"{node}, {command[0]}, MiB", cost.peak_mib, 2048),
            ]
for node in ("dgx-b300", "gb300-nvl72"):
    figures.append((f"{node}, time of ten times the GPUs", seconds(node, 131072) / seconds(node, 13104), 20))
report(figures)

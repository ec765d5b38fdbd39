"""How each command's CPU time grows when the cluster grows ten times.

    python bench_scaling.py [GPUS [PART_OF_A_NAME ...]]

Commands run in this process, after a small run that imports and compiles, so that start-up hides no growth.
Both sizes have three tiers of switches. A time under a tenth of a second counts as that much.
"""

import contextlib
import io
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from measure import report

from railwright.cli.main import run
from railwright.collectives.algorithms.pattern import COLLECTIVES
from railwright.exports.export import FORMATS

USUAL_GPUS = 2560
MOST_TIMES = 20  # linear work that outgrows the processor's caches takes up to this
LEAST_S = 0.1
# These fill forwarding tables, which have an entry for each switch and LID, so they grow a hundred times.
WITH_TABLES = ("predict, static", "export lfts", "trace")

COMMANDS = {
    "design -o": "design ib.json -o ib.fabric",
    "design -o, RoCE": "design roce.json -o roce.fabric",
    "show, from a .fabric": "show ib.fabric",
    "bom": "bom ib.json",
    **{f"predict {name}": f"predict roce.fabric {name}" for name in COLLECTIVES},
    "predict, adaptive": "predict ib.fabric all_reduce",
    "predict, adaptive, random order": "predict ib.fabric all_reduce --placement random",
    "predict, static": "predict ib.fabric all_reduce --routing static",
    "predict, SHARP": "predict ib.fabric all_reduce --sharp",
    "predict alltoall, adaptive": "predict ib.fabric alltoall",
    "predict dispatch": "predict ib.fabric dispatch --model deepseek-v3 --tokens 128 --ep 64",
    "train": "train ib.fabric job.json",
    "train --search": "train ib.fabric job.json --search",
    **{f"export {name}": f"export ib.fabric -f {name} -o {name}" for name in FORMATS},
    "export ptm": "export roce.fabric -f ptm -o ptm",
    "export lfts": "export ib.fabric -f lfts",  # gigabytes, which need no disk this way
    "expand": "expand half.json ib.json",
    "bench": "bench ib.fabric -o bench",
    "tune": "tune ib.fabric",
    "trace": "trace ib.fabric gpu001 gpu{nodes:03}",
    "report": "report ib.fabric -o report.html",
}


def write_inputs(gpus):
    cluster = {"node": "dgx-h100", "gpus": gpus}
    job = {"model": "llama3-70b", "seq_len": 8192, "global_batch": gpus, "parallel": {"tp": 8, "pp": 4}}
    roce = cluster | {"backend": {"switch": {"ports": 64, "rate": "400G"}, "transport": "roce"}}
    inputs = {"ib": cluster, "half": cluster | {"gpus": gpus // 2}, "roce": roce, "job": job}
    for name, content in inputs.items():
        Path(f"{name}.json").write_text(json.dumps(content))


def cpu_seconds(command):
    start, errors = time.process_time(), io.StringIO()
    with (
        Path(os.devnull).open("w") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(errors),
    ):
        sys.argv = ["railwright", *command.split()]
        try:
            run()
        except SystemExit as end:
            if end.code:
                sys.exit(f"railwright {command} exited with {end.code}: {errors.getvalue()}")
    return time.process_time() - start


def time_at(gpus, command, scratch):
    folder = Path(scratch, str(gpus))
    folder.mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        write_inputs(gpus)
        return cpu_seconds(command.format(nodes=gpus // 8))


def growths(usual, parts, scratch):
    for name, command in COMMANDS.items():
        if name.startswith("design") or any(part in name for part in parts):  # the others read the designs
            _, small, large = (time_at(gpus, command, scratch) for gpus in (512, usual, 10 * usual))
            most = 10 * MOST_TIMES if name in WITH_TABLES else MOST_TIMES
            yield f"{name}, {small:.2f} s then {large:.2f} s, times", large / max(small, LEAST_S), most


if __name__ == "__main__":
    usual = int(sys.argv[1]) if sys.argv[1:] else USUAL_GPUS
    print(f"{usual:,} GPUs, then {10 * usual:,}")
    with tempfile.TemporaryDirectory() as scratch:
        report(growths(usual, sys.argv[2:] or [""], scratch))

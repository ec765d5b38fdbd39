"""Half of a cluster of 16,384 GPUs, chosen from a random three quarters of its hosts."""

import json
import random
import tempfile
from pathlib import Path

from measure import report, run

import railwright as rw

LLAMA = {
    "model": "llama3-405b",
    "seq_len": 8192,
    "global_batch": 2048,
    "zero_stage": 1,
    "parallel": {"tp": 8, "pp": 16},
}

figures = []
with tempfile.TemporaryDirectory() as folder:
    spec, job, free = (Path(folder, name) for name in ("spec.yaml", "job.yaml", "free.txt"))
    job.write_text(json.dumps(LLAMA))
    for name, node, hosts, backend, options in (
        ("an all-reduce", "dgx-h100", 2048, {}, ()),
        ("an all-reduce with ECMP", "dgx-h100", 2048, {"transport": "roce", "switch": "sn5600"}, ()),
        ("an all-reduce in NVL72 racks", "gb200-nvl72", 4104, {}, ()),
        ("Llama 3 405B", "dgx-h100", 2048, {}, ("--job", job)),
    ):
        spec.write_text(json.dumps({"node": node, "nodes": hosts, "backend": backend}))
        numbers = sorted(random.Random(0).sample(range(1, hosts + 1), hosts * 3 // 4))
        free.write_text("".join(f"gpu{number:03}\n" for number in numbers))
        cost = run("place", spec, "--nodes", hosts // 2, "--free", free, *options)
        figures.append((f"{name} ({cost.cpu_seconds:.1f} s of CPU), seconds", cost.seconds, 5))
    dump = Path(folder, "dump.txt")
    spec.write_text(json.dumps({"node": "dgx-h100", "nodes": 2048}))
    rw.export(rw.load_fabric(spec), "ibnetdiscover", dump)
    cost = run("place", dump, "--node", "dgx-h100", "--nodes", 1024, "--free", free)
    figures.append(
        (f"an all-reduce on a raw dump ({cost.cpu_seconds:.1f} s of CPU), seconds", cost.seconds, 5)
    )
report(figures)

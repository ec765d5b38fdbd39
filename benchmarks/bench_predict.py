"""Design and one collective, on the largest clusters."""

import json
import tempfile
from pathlib import Path

from measure import report, run

B300 = {"node": "dgx-b300", "backend": {"switch": {"ports": 128, "rate": "800G"}, "transport": "roce"}}
H100 = {
    "node": "dgx-h100",
    "backend": {"switch": {"ports": 256, "rate": "400G"}, "transport": "roce"},
    "frontend": "none",
    "out_of_band": "none",
}

figures = []
with tempfile.TemporaryDirectory() as folder:
    for cluster, gpus, collective, routing, most_s, most_mib in (
        (B300, 131_072, "all_reduce", "ecmp", 30, 4096),
        (B300, 131_072, "all_reduce", "adaptive", 30, 4096),
        (B300, 16_384, "alltoall", "ecmp", 30, 4096),
        (H100, 104_800, "all_reduce", "ecmp", 60, 8192),
        (H100, 1_048_000, "all_reduce", "ecmp", 60, 8192),
    ):
        spec = Path(folder, "spec.yaml")
        spec.write_text(json.dumps(cluster | {"gpus": gpus}))
        cost = run("predict", spec, collective, "--sizes", "8G", "--routing", routing, repeats=1)
        name = f"{collective} on {gpus:,} GPUs, {routing}"
        figures += [(f"{name}, seconds", cost.seconds, most_s), (f"{name}, MiB", cost.peak_mib, most_mib)]
report(figures)

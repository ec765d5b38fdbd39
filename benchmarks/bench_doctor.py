"""A bundle of 1,000 hosts, of real outputs at their full size, with each host's own identifiers."""

import json
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from measure import COMMAND, SHARED, report

HOSTS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
CAPTURES = SHARED / "captures"
OUTPUTS = (
    "lspci-vvv/hgx-h100-8cx7.txt",
    "nvidia-smi-q/gpud-535-a.txt",
    "nvidia-smi-topo/gke-8gpu-8nic-spaces.txt",
    "nvidia-smi-nvlink/h200.txt",
    "ibstat/gpud-h100-some-down-0.txt",
    "lsmod/ubuntu18.txt",
    "numactl/epyc-2node.txt",
)
# Serial numbers, GUIDs and UUIDs, up to their last four digits.
IDENTIFIER = re.compile(r"((?:Serial [Nn]umber|GUID:|UUID)[^\n)]*?)[-\w]{4}(?=\)? *$)", re.MULTILINE)


def counters():
    with tarfile.open(CAPTURES / "sysfs/gpud-h100.tar.gz") as archive:
        files = [member for member in archive if member.isfile() and "counters/" in member.name]
        values = {member.name: archive.extractfile(member).read().decode().strip() for member in files}
    return "".join(f"{name[name.index('mlx5') :]}:{value}\n" for name, value in values.items())


def write_bundle(folder, hosts):
    texts = {name.partition("/")[0]: (CAPTURES / name).read_text() for name in OUTPUTS}
    link = (CAPTURES / "mlxlink-text/gb300-xdr-first-port.txt").read_text().partition("\n")[2]
    texts |= {f"mlxlink-{n}": f"$ mlxlink -d mlx5_{n} -m\n{link}" for n in (0, 3, 4, 5, 6, 9, 10, 11)}
    pieces = {name: IDENTIFIER.sub("\\1\0", text).split("\0") for name, text in texts.items()}
    clean = re.sub(r"(errors?|downed):\d+", r"\1:0", counters())
    for number in range(1, hosts + 1):
        host = folder / f"gpu{number:04}"
        host.mkdir(parents=True)
        for name, parts in pieces.items():
            text = f"{number:04}".join(parts)
            if number % 10 == 0 and name == "lspci-vvv":
                text = text.replace("ReqRedir- CmpltRedir-", "ReqRedir+ CmpltRedir+")
            (host / f"{name}.txt").write_text(text)
        (host / "counters.txt").write_text(re.sub(r"_data:(\d+)", rf"_data:\g<1>{number}", clean))
        (host / "environment.txt").write_text("export NCCL_DEBUG=WARN\n")


def diagnosis(hosts):
    """The seconds that the doctor takes, and the megabytes that it reads."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle, spec = Path(scratch, "bundle"), Path(scratch, "spec.yaml")
        write_bundle(bundle, hosts)
        names = f"gpu[0001-{hosts:04}]"
        spec.write_text(json.dumps({"node": "dgx-h100", "nodes": hosts, "host_names": names}))
        size_mb = sum(path.stat().st_size for path in bundle.rglob("*")) / 1e6
        start = time.perf_counter()
        done = subprocess.run([COMMAND, "doctor", bundle, "--fabric", spec, "--json"], capture_output=True)
        seconds = time.perf_counter() - start
    found = [one for one in json.loads(done.stdout)["findings"] if one["severity"] != "info"]
    if [(one["rule"], one["subject"].count("gpu")) for one in found] != [("acs-redirect", hosts // 10)]:
        sys.exit(f"the planted fault was not the one finding: {[one['rule'] for one in found]}")
    return seconds, size_mb


diagnosis(300)  # compiles the kernels, some of which only a fabric of three tiers needs
(small_s, _), (large_s, large_mb) = diagnosis(HOSTS // 10), diagnosis(HOSTS)
report(
    [
        (f"{HOSTS:,} hosts and {large_mb:,.0f} MB, with slowdowns, seconds", large_s, 20),
        (f"times as long as a tenth of them, which take {small_s:.1f} s", large_s / small_s, 10),
    ]
)

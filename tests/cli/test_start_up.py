"""What a command imports and parses, which is most of the time that a small input takes."""

import subprocess
import sys

import pytest
from support.paths import ROOT

HEAVY = {"scipy", "numba", "pandas", "httpx", "jinja2", "plotly", "loky", "xlsxwriter"}
HEAVY |= {f"railwright.{name}" for name in ("readers", "snapshot", "routing", "doctor", "design.quote")}


@pytest.mark.parametrize("spec", ["256-nodes", "superpod-h100"])
@pytest.mark.parametrize("command", ["show", "bom"])
def test_a_small_spec_needs_no_heavy_module(command, spec):
    arguments = ["-X", "importtime", "-m", "railwright", command, ROOT / f"examples/{spec}.yaml"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "railwright.design.build" in imported
    assert imported & HEAVY == set()


@pytest.mark.parametrize("gpus", [64, 8192])
def test_a_plain_dump_needs_no_other_family_of_parsers(gpus, cli, write, tmp_path):
    dump = tmp_path / "dump.txt"
    cli("export", write(f"{{node: dgx-h100, gpus: {gpus}}}"), "-f", "ibnetdiscover", "-o", dump)
    arguments = ["-X", "importtime", "-m", "railwright", "show", dump]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "railwright.readers.wiring" in imported
    assert not imported & {f"railwright.readers.{name}" for name in ("hosts", "jobs", "switches")}

"""Run railwright as a whole process, and hold its time and memory against a target."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

COMMAND = Path(sys.executable).with_name("railwright")
SHARED = Path(os.environ.get("RAILWRIGHT_SHARED", Path(__file__).parents[2] / "shared"))
SELENE = SHARED / "captures/ibnetdiscover/selene-compute-hdr.txt.gz"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # with its workers'
    peak_mib: float


def run(*arguments, repeats=3):
    """The median time and the highest memory, after one run that compiles and warms the caches."""
    costs = [run_once(arguments) for _ in range(repeats + 1)][1:]
    middle = sorted(costs, key=lambda cost: cost.seconds)[repeats // 2]
    return Cost(middle.seconds, middle.cpu_seconds, max(cost.peak_mib for cost in costs))


def run_once(arguments):
    start = time.perf_counter()
    command = [COMMAND, *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    errors = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"railwright {arguments[0]} exited with {child.returncode}: {errors}")
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_mib)


def report(figures):
    """Print (name, figure, limit) rows, and exit with 1 if a figure is past its limit."""
    is_short = False
    for name, figure, limit in figures:
        print(f"{'ok   ' if figure < limit else 'SHORT'} {name}: {figure:.3g} (limit {limit:g})", flush=True)
        is_short |= figure >= limit
    sys.exit(int(is_short))

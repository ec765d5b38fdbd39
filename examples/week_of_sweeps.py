"""Write a generated week of daily sweeps of a 64-node cluster, for docs/guides/every-day.md.

    python examples/week_of_sweeps.py FOLDER

Nothing here was captured from a real machine.
"""

import io
import re
import sys
from datetime import date, timedelta
from pathlib import Path

import railwright as rw

SPEC = "node: dgx-h100\nnodes: 64\n"
DAYS = [date(2026, 3, 2) + timedelta(days) for days in range(7)]
COUNTERS = {  # each day's totals
    ("leaf003", 35): ("SymbolErrorCounter", [0, 0, 200, 900, 4000, 18000, 60000]),
    ("leaf010", 5): ("LinkDownedCounter", [0, 6, 6, 6, 11, 11, 11]),
}
SLOW_ON_THE_LAST_DAY = "gpu007 mlx5_4"
KNOWN = f"""issues:
  - where: leaf003:35 to spine001:11
    ticket: OPS-1412
    expires: {date.today() + timedelta(14)}
"""
SQUEUE = """JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)
 4411     batch pretrain    user1  R    9:02:03     16 gpu[001-016]
 4412     batch finetune    user2  R      12:03      8 gpu[033-040]
"""


def wiring():
    dump = io.BytesIO()
    rw.export(rw.design_fabric({"node": "dgx-h100", "nodes": 64}), "ibnetdiscover", dump)
    return dump.getvalue().decode()


def with_slow_link(dump, adapter):
    """The dump with an adapter's link at half its width, at both ends."""
    dump = re.sub(rf'(# "{adapter}" lid \d+) 4x', r"\1 2x", dump)
    return re.sub(rf'(# "{adapter}"\n\[1\].*) 4x', r"\1 2x", dump)


def ibqueryerrors(dump, day):
    lines = []
    for (switch, port), (counter, totals) in COUNTERS.items():
        guid = int(re.search(rf'"S-(\w+)"\s+# "{switch}"', dump)[1], 16)
        if totals[day]:
            lines.append(f'Errors for {guid:#x} "{switch}"')
            lines.append(f"   GUID {guid:#x} port {port}: [{counter} == {totals[day]}]")
    bad = len(lines) // 2
    lines.append(f"\n## Summary: 536 nodes checked, {bad} bad nodes found")
    lines.append(f"##          2048 ports checked, {bad} ports have errors beyond threshold\n")
    return "\n".join(lines)


def write(folder):
    dump = wiring()
    files = {"cluster.yaml": SPEC, "known.yaml": KNOWN, "squeue.txt": SQUEUE}
    for number, day in enumerate(DAYS):
        own = with_slow_link(dump, SLOW_ON_THE_LAST_DAY) if day == DAYS[-1] else dump
        files[f"sweeps/{day}/ibnetdiscover.txt"] = own
        files[f"sweeps/{day}/ibqueryerrors.txt"] = ibqueryerrors(dump, number)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


if __name__ == "__main__":
    write(Path(sys.argv[1]))

"""`nvidia-smi -q`: an indented tree, in which a value's meaning is its whole path."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from railwright.readers.format import Format, Parsed, Source
from railwright.readers.hosts.gpus import gpu_report, gpu_state
from railwright.records.gpus import GpuQuery

_BANNER = re.compile(r"=+NVSMI LOG=+")
_HEAD = re.compile(r"(Timestamp|(?:Driver|CUDA|KMD|CUDA UMD) Version|Attached GPUs) : (.*)")
_GPU = re.compile(r"GPU ([0-9A-Fa-f]{4,8}:[0-9A-Fa-f]{2}:[0-9A-Fa-f]{2}\.[0-7])")
_ENTRY = re.compile(r"([A-Za-z][\w .()/-]{0,79}?)(?: :(?: (.*))?)?")
_DEEPEST = 8


@dataclass
class _Block:
    line: int
    address: str = ""
    indent: int = 0
    values: dict[str, tuple[int, str]] = field(default_factory=dict)


@lru_cache(8192)
def _cut(raw: str) -> tuple[str, int, str, str | None]:
    """A line with single spaces, its indent, its name and any value. Most lines recur for every GPU."""
    line, raw = " ".join(raw.split()), raw.expandtabs()
    name, value = entry.groups("") if (entry := _ENTRY.fullmatch(line)) else ("", "")
    return line, len(raw) - len(raw.lstrip()), name, value if " :" in line else None


def parse(source: Source) -> Parsed[GpuQuery] | None:
    runs: list[tuple[_Block, list[_Block]]] = []
    lines: set[int] = set()
    warnings: list[tuple[int, str]] = []
    gpu = None
    path: list[tuple[int, str]] = []  # the indent and path of each open section
    headings: list[int] = []  # understood only once a value follows, as any short line looks like one
    in_head = False
    for number, raw in source:
        line, indent, name, value = _cut(raw)
        if not line:
            continue
        if line[0] == "=" and _BANNER.fullmatch(line):
            runs.append((_Block(number), []))
            gpu, in_head = None, True
        elif in_head and (found := _HEAD.fullmatch(line)):
            runs[-1][0].values[found[1]] = number, found[2]
        elif value is None and (found := _GPU.fullmatch(line)):
            if not runs or any(other.address == found[1] for other in runs[-1][1][:64]):
                runs.append((_Block(number), []))
            runs[-1][1].append(gpu := _Block(number, found[1], indent))
            path, headings, in_head = [], [], False
        elif gpu and indent > gpu.indent:
            if not name:
                continue
            while path and (path[-1][0] >= indent or len(path) > _DEEPEST):
                path.pop()
            key = f"{path[-1][1]}/{name}" if path else name
            if value is None:
                path.append((indent, key))
                headings.append(number)
                continue
            gpu.values.setdefault(key, (number, value))
            if headings:
                lines.update(headings)
                headings = []
        else:
            gpu = None
            continue
        lines.add(number)

    reports = []
    for head, blocks in runs:
        for block in blocks:
            if not block.values:
                warnings.append(
                    (block.line, "Nothing is indented under this GPU, so its values are unknown.")
                )
            elif "Product Name" in block.values and not any(k.startswith("Clocks/") for k in block.values):
                warnings.append((block.line, "This GPU's report is cut short."))
        gpus = [gpu_state(block.line, block.address, block.values, warnings) for block in blocks]
        reports.append(gpu_report(head.line, head.values, gpus, warnings))
    return Parsed(GpuQuery(tuple(reports)), lines, warnings) if reports else None


FORMAT = Format(
    "nvidia-smi-q",
    "The state of each GPU",
    "nvidia-smi -q",
    "real output",
    re.compile(_GPU.pattern + r"[ \t]*$", re.MULTILINE),
    parse,
    is_bulky=True,
)

"""`nvidia-smi topo -m`: how far each GPU and NIC is from each other one."""

import re
from dataclasses import dataclass, field, replace

from railwright.base.errors import listed
from railwright.base.limits import LONGEST_LINE
from railwright.readers.format import Format, Parsed, Source
from railwright.records.topology import GPU_NAME, GpuTopology, TopoDevice, TopoMatrix

_CELL = re.compile(r"X|NV[0-9]{1,3}|PIX|PXB|PHB|NODE|SYS|SOC|C2C")
_CELLS = re.compile(f"(?:{_CELL.pattern})+")  # cells fuse at a terminal's edge
_DECORATION = re.compile(r"\[[04]m|[|`]")  # what is left of the heading's escape codes, and Markdown
_TRAILING = re.compile(r"CPU Affinity|NUMA Affinity|GPU NUMA ID")
_NAME = re.compile(r"[A-Za-z][\w.-]{0,63}")
_RANGES = re.compile(r"[0-9]{1,5}(?:[-,][0-9]{1,5})*")
_LEGEND = re.compile(r"(?:NIC )?Legend:$|(?:X|NV#|PIX|PXB|PHB|NODE|SYS|SOC|C2C) = (?:Self|Connection)")
_NIC_NAME = re.compile(r"(NIC[0-9]{1,4}): (\S{1,64})")
_ROW_START = re.compile(rf" (?=(?:GPU|NIC|mlx[45]_\w*?)[0-9]+ (?:{_CELL.pattern})+(?: |$))")
_REST_OF_ROW = re.compile(rf"(?:(?:(?:{_CELL.pattern})+|[0-9][-,0-9]*|N/A)(?: |$))+")
_REST_OF_HEADING = re.compile(r"(?:(?:(?:GPU|NIC|mlx[45]_\w*?)[0-9]+|CPU|GPU|NUMA|Affinity|ID)(?: |$))+")
_MOST_DEVICES = 1024


@dataclass
class _Draft:
    line: int
    names: list[str]
    trailing: list[str]
    rows: dict[str, TopoDevice] = field(default_factory=dict)
    adapters: dict[str, str] = field(default_factory=dict)
    lines: set[int] = field(default_factory=set)
    warnings: list[tuple[int, str]] = field(default_factory=list)


def _unwrapped(source: Source) -> list[tuple[list[int], str]]:
    """The heading and each row as one text with its line numbers, however a paste broke or joined them."""
    pieces: list[tuple[list[int], str]] = []
    for number, raw in source:
        for piece in _ROW_START.split(" ".join(_DECORATION.sub(" ", raw).split())):
            numbers, before = pieces[-1] if pieces else ([], "")
            is_row = bool(_CELL.match(before.partition(" ")[2]))
            is_heading = before.startswith("GPU0 ") and not is_row and not piece.startswith("GPU0")
            if (is_row and _REST_OF_ROW.fullmatch(piece)) or (
                is_heading and _REST_OF_HEADING.fullmatch(piece)
            ):
                numbers.append(number)
                pieces[-1] = numbers, f"{before} {piece}"[:LONGEST_LINE]
            else:
                pieces.append(([number], piece))
    return pieces


def _inferred_heading(rows: list[tuple[list[int], str]]) -> _Draft | None:
    """The heading of a matrix that lost it. The rows name the columns, if none of them is lost too."""
    (number, *_), first = rows[0]
    words = first.split()[1:]
    count = sum(len(_CELL.findall(word)) for word in words if _CELLS.fullmatch(word))
    names = [row.partition(" ")[0] for _, row in rows[:count] if _CELL.match(row.partition(" ")[2])]
    affinities = sum(not _CELLS.fullmatch(word) for word in words)
    if len(set(names)) != count or count > _MOST_DEVICES:
        return None
    return _Draft(number, names, _TRAILING.pattern.split("|")[:affinities])


def parse(source: Source) -> Parsed[GpuTopology] | None:
    drafts: list[_Draft] = []
    draft = None
    pieces = _unwrapped(source)
    for index, (numbers, line) in enumerate(pieces):
        number = numbers[0]
        if (
            not draft
            and line.startswith("GPU0 X ")
            and (draft := _inferred_heading(pieces[index : index + _MOST_DEVICES]))
        ):
            drafts.append(draft)
        if line.startswith("GPU") and (heading := _heading(number, line)):
            drafts.append(draft := heading)
            draft.lines.update(numbers)
        elif draft and line:
            name, *words = line.split()
            if named := _NIC_NAME.fullmatch(line):
                draft.adapters.setdefault(named[1], named[2])
            elif _LEGEND.match(line):
                pass
            elif name in draft.names and name not in draft.rows and words and _CELL.match(words[0]):
                draft.rows[name] = _row(draft, number, name, words)
            else:
                continue
            draft.lines.update(numbers)

    # The matrix of `topo -p2p` has the same heading, less the affinities, and other cells.
    drafts = [d for d in drafts if d.trailing or any(row.cells for row in d.rows.values())]
    if not drafts:
        return None
    topology = GpuTopology(tuple(_matrix(draft) for draft in drafts))
    lines = {number for draft in drafts for number in (draft.line, *draft.lines)}
    return Parsed(topology, lines, [warning for draft in drafts for warning in draft.warnings])


def _heading(number: int, line: str) -> _Draft | None:
    names = _TRAILING.sub("", line).split()
    if not names or len(names) > _MOST_DEVICES or len(set(names)) < len(names):
        return None
    if not GPU_NAME.fullmatch(names[0]) or any(not _NAME.fullmatch(n) or _CELLS.fullmatch(n) for n in names):
        return None
    trailing = _TRAILING.findall(line)
    if not trailing and not all(name[-1].isdigit() for name in names):
        return None
    return _Draft(number, names, trailing)


def _row(draft: _Draft, number: int, name: str, words: list[str]) -> TopoDevice:
    count = next((i for i, word in enumerate(words) if not _CELLS.fullmatch(word)), len(words))
    cells = [cell for word in words[:count] for cell in _CELL.findall(word)]
    cells = ["SYS" if cell == "SOC" else cell for cell in cells]  # its name in old drivers
    diagonal = [i for i, cell in enumerate(cells) if cell == "X"]
    if len(cells) != len(draft.names) or diagonal != [draft.names.index(name)]:
        draft.warnings.append((number, f"The row of {name} does not fit the heading, so it is left out."))
        return TopoDevice(number, name, None)
    rest = words[count:]
    if GPU_NAME.fullmatch(name) and len(rest) != len(draft.trailing):
        if rest != ["N/A"]:  # some VMs leave both affinities blank
            draft.warnings.append((number, f"The affinities of {name} do not fit the heading."))
        rest = []
    values = {key: word for key, word in zip(draft.trailing, rest, strict=False) if _RANGES.fullmatch(word)}
    return TopoDevice(
        number, name, tuple(cells), None, values.get("CPU Affinity"), values.get("NUMA Affinity")
    )


def _matrix(draft: _Draft) -> TopoMatrix:
    devices = []
    for name in draft.names:
        device = draft.rows.get(name) or TopoDevice(draft.line, name, None)
        if not device.is_gpu:
            device = replace(device, adapter=draft.adapters.get(name) if name.startswith("NIC") else name)
        devices.append(device)
    if lost := [name for name in draft.names if name not in draft.rows]:
        draft.warnings.append((draft.line, f"The matrix is cut short: it has no row for {listed(lost)}."))
    if unnamed := [device.name for device in devices if not device.is_gpu and not device.adapter]:
        draft.warnings.append((draft.line, f"No NIC legend names {listed(unnamed)}."))
    for i, a in enumerate(devices):
        if a.cells and any(b.cells and b.cells[i] != a.cells[j] for j, b in enumerate(devices[:i])):
            draft.warnings.append((a.line, f"The row of {a.name} disagrees with its column."))
    return TopoMatrix(draft.line, tuple(devices))


FORMAT = Format(
    "nvidia-smi-topo",
    "Distances among GPUs and NICs",
    "nvidia-smi topo -m",
    "real output",
    re.compile(r"GPU[0-9]{1,3}[ \t|]{1,40}X[\s|]"),
    parse,
    is_bulky=True,
)

"""`lsmod`, whole or through `grep`: the kernel modules that are loaded."""

import re

from railwright.readers.format import Format, Parsed, Source
from railwright.records.system import KernelModule, KernelModules

_HEADING = re.compile(r"Module Size Used by(?: Not tainted| Tainted: .*)?")
_ROW = re.compile(r"([A-Za-z0-9][\w-]{0,63}) ([0-9]{3,10}) (-?[0-9]{1,7})(?: ([\w,\[\]-]+))?")
# Without a heading, three columns could be anything, so rows must start with a module that matters here.
_KNOWN = re.compile(r"nvidia(?:_[a-z_]+)?|nv_peer_mem|gdrdrv|ib_[a-z]+|mlx[45]_(?:core|ib)|rdma_u?cm|amdgpu")


def parse(source: Source) -> Parsed[KernelModules] | None:
    modules: list[KernelModule] = []
    lines: set[int] = set()
    warnings: list[tuple[int, str]] = []
    within = headed = False
    for number, line in source.single_spaced():
        if _HEADING.fullmatch(line):
            within = headed = True
            lines.add(number)
        elif (row := _ROW.fullmatch(line)) and (within or _KNOWN.fullmatch(row[1])):
            within = True
            users = tuple(user for user in (row[4] or "").split(",") if user and user[0] not in "[-")
            modules.append(KernelModule(number, row[1], int(row[2]), users))
            lines.add(number)
        elif line:
            within = False
    if not lines:
        return None
    complete = headed and bool(modules) and "|" not in source.command
    names = {module.name for module in modules}
    if complete and (gap := next((m for m in modules if not names.issuperset(m.used_by)), None)):
        warnings.append((gap.line, f"A user of {gap.name} is not listed: the list is filtered or damaged."))
        complete = False
    return Parsed(KernelModules(tuple(modules), complete), lines, warnings)


FORMAT = Format(
    "lsmod",
    "The loaded kernel modules",
    "lsmod",
    "real output",
    # A search is quick only if it starts with a literal, so this starts at the letter that each case has.
    re.compile(
        r"e(?:(?<=Module)[ \t]+Size[ \t]+Used by"
        r"|(?:ermem|r_mem|(?<=ib_core)|(?<=mlx5_core)|set(?<=nvidia_modeset))[ \t]+[0-9]{3,10}[ \t]+[0-9])"
    ),
    parse,
    is_bulky=True,
)

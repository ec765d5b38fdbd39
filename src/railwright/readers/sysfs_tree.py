"""A copy of `/sys/class/infiniband` among the files of a folder or an archive."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import TypeVar

T = TypeVar("T")

_SYSFS_PORT = re.compile(r"(.*?)/ports/\d+/(?:state|rate|phys_state|(?:hw_)?counters/)")
_SYSFS_ROOT = re.compile(r"(?:^|/)(?:sys/class/|class/|sysfs/)?infiniband$|(?:^|/)sys(?:fs)?$")


def fold_sysfs(members: list[tuple[str, bytes | T]]) -> list[tuple[str, bytes | T]]:
    """A tree of one-value files becomes one text, as `grep -r .` would print it."""
    devices = {found[1] for path, _ in members if (found := _SYSFS_PORT.match(path))}
    trees: dict[str, list[bytes]] = defaultdict(list)
    others = []
    for path, content in members:
        device = _device_of(path, devices) if devices else None
        if device is None or not isinstance(content, bytes):
            others.append((path, content))
        elif b"\0" not in content:
            root = device.rpartition("/")[0]
            inner = path[len(root) :].lstrip("/").encode(errors="replace")
            trees[_SYSFS_ROOT.sub("", root)] += [
                inner + b":" + line for line in content.splitlines()[:1] if line.strip()
            ]
    return [
        *others,
        *((f"{root}/sysfs".lstrip("/"), b"\n".join(sorted(lines))) for root, lines in trees.items()),
    ]


def _device_of(path: str, devices: set[str]) -> str | None:
    return next((str(parent) for parent in PurePosixPath(path).parents if str(parent) in devices), None)

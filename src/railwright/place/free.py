"""The free hosts that the user gives, on the rows of a fabric."""

import os
import re
from collections.abc import Iterable

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, at
from railwright.base.files import PathLike, decode_document, is_folder, read_bytes
from railwright.fabric.model import Fabric
from railwright.place.result import Exclusion
from railwright.snapshot.scheduler import read_schedule

# A comment, a hostfile's slots, and the prefix of `kubectl get nodes -o name`.
_BESIDE_NAMES = re.compile(r"#.*|\b(?:max_)?slots=\d+|^node/")
_STATE = re.compile(r",[a-z]+\W?(?:,|$)", re.IGNORECASE)  # as `sinfo -o %n,%t` prints it
_HOST_LIST = re.compile(r"[\w.,*?\[\]-]+")
_ONLY_JOBS = (
    "lists jobs and no nodes, so hosts that are drained or down count as free. "
    "Add the output of `sinfo` or `kubectl get nodes`."
)


def free_hosts(
    fabric: Fabric, free: PathLike | Iterable[str] | None
) -> tuple[dict[int, str], list[Exclusion], list[str]]:
    """The free GPU hosts in the order given and as the user spells them, the other names, and warnings."""
    known, names = fabric.names.hosts, fabric.hosts.name
    if free is None:
        return {host: names[host] for host in known.glob("*") if fabric.host_gpus[host]}, [], []
    items, warnings = _items(fabric, free)
    if not items:
        raise RailwrightError("no host is free: the list of free hosts is empty.")
    hosts: dict[int, str] = {}
    excluded = []
    for item in dict.fromkeys(items):
        host = known.find(item)
        if host is not None:
            hosts.setdefault(host, item)
        elif hostlist.is_glob(item):
            hosts |= {host: names[host] for host in known.select([item]) if host not in hosts}
        else:
            excluded.append(Exclusion(item, "not-in-fabric", "The fabric has no host of this name."))
    if not hosts:
        raise RailwrightError(
            f"no free host is in the fabric. The list has {hostlist.brief(items)}, and the fabric has "
            f"{hostlist.brief(names.tolist())}."
        )
    bare = [name for host, name in hosts.items() if not fabric.host_gpus[host]]
    excluded += [Exclusion(name, "no-gpus", "It is not one of the fabric's GPU hosts.") for name in bare]
    return {host: name for host, name in hosts.items() if fabric.host_gpus[host]}, excluded, warnings


def _items(fabric: Fabric, free: PathLike | Iterable[str]) -> tuple[list[str], list[str]]:
    """Names and globs, and warnings. A host's name comes before a file that is named after it."""
    if isinstance(free, os.PathLike):
        return _in_file(fabric, free)
    if not isinstance(free, str):
        return list(free), []
    if free.startswith(("/", ".")) or (os.path.lexists(free) and not fabric.names.hosts.matches(free)):
        return _in_file(fabric, free)
    return [name for line in free.splitlines() for name in _on_line(line)], []


def _on_line(line: str) -> list[str]:
    text = _BESIDE_NAMES.sub("", line.strip()).strip(", \t")
    return hostlist.expand(text) if text else []


def _in_file(fabric: Fabric, path: PathLike) -> tuple[list[str], list[str]]:
    """A word beside a name may be its state, so several on a line are names only if all are hosts."""
    content = None if is_folder(path) else read_bytes(path)
    if content is not None:
        lines = decode_document(content, str(path)).content.splitlines()
        rows = (_BESIDE_NAMES.sub("", line.strip()).split() for line in lines)
        if all(_is_names(fabric, words) for words in rows):
            names = []
            for number, line in enumerate(lines, 1):
                with at(f"{path}:{number}"):
                    names += _on_line(line)
            return names, []
    schedule = read_schedule(path, content)
    free = schedule.free_hosts(fabric.hosts.name[fabric.host_gpus > 0].tolist())
    return free, [] if schedule.node_lists else [f"{path} {_ONLY_JOBS}"]


def _is_names(fabric: Fabric, words: list[str]) -> bool:
    if len(words) == 1 and not _STATE.search(words[0]):
        return bool(_HOST_LIST.fullmatch(words[0]))
    return all(fabric.names.hosts.matches(name) for word in words for name in word.split(",") if name)

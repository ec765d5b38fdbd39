"""The two ends of a perftest run, from the commands that started it. Its output names neither host."""

import re
from dataclasses import dataclass

from railwright.readers.jobs.cells import whole
from railwright.readers.jobs.shell import words

_PROGRAM = re.compile(r"(?:^|/)ib_(?:write|read|send|atomic)_(?:bw|lat)$")
_HOST = re.compile(r"(?![0-9]+[KMG]?$)[\w.:%-]{1,255}")
_REDIRECTION = re.compile(r"[0-9]?[<>]")
_WITH_VALUE = "wypdimsntuSxcqIoMrQAlDfBTLEJjKkXWG"  # from perftest's getopt string
_SHORT = re.compile(f"-[^{_WITH_VALUE}]*(.?)(.*)")
_LONG_FLAG = re.compile(
    r"--(?:all|bidirectional|CPU-freq|rdma_cm|comm_rdma_cm|events|noPeak|dualport|mcg|report[_-].*|out_json"
    r"|run_infinitely|cpu_util|reversed|odp|mr_per_qp|perform_warm_up|dont_xchg_versions|ipv6.*|raw_.*"
    r"|use_(?:cuda_dmabuf|rocm_dmabuf|hugepages|old_post_send|data_direct)|use-(?:srq|null-mr)"
    r"|disable_\w+|write_with_imm)"
)
_NAMES = {"--ib-dev": "d", "--ib-port": "i"}


@dataclass(frozen=True)
class End:
    """The client's or the server's side of a run, as its command line gives it."""

    server: str | None  # None in the server's own command, and empty where a variable hides it
    device: str | None
    port: int | None
    is_reversed: bool


def ends_in(line: str) -> list[End]:
    """Find each perftest command in a line, even after a launcher, in quotes or in a comment."""
    found: list[list[str]] = []
    is_open = False
    for part in re.sub("['\"]", "", line[:2000]).split("#"):
        for _, word in (*words(0, part), (0, ";")):
            if _PROGRAM.search(word):
                found.append([])
                is_open = True
            elif word[0] in ";|&" or _REDIRECTION.match(word):
                is_open = False
            elif is_open:
                found[-1].append(word)
    return [_end(arguments) for arguments in found]


def _end(arguments: list[str]) -> End:
    options: dict[str, str] = {}
    positional = []
    rest = iter(arguments)
    for word in rest:
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            if not equals and not _LONG_FLAG.fullmatch(name):
                value = next(rest, "")
            options[_NAMES.get(name, name)] = value
        elif short := _SHORT.match(word):
            if short[1]:
                options[short[1]] = short[2] or next(rest, "")
        else:
            positional.append(word)
    server = positional[-1] if positional else None
    device = options.get("d", "")
    return End(
        server if server is None or _HOST.fullmatch(server) else "",
        device if _HOST.fullmatch(device) else None,
        whole(options.get("i", 1)),
        "--reversed" in options,
    )

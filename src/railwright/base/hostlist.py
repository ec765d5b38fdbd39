"""Host names, Slurm host lists (`gpu[001-032,040],login1`) and globs (`luna-*`)."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cached_property
from itertools import groupby, product
from math import prod

from railwright.base.errors import RailwrightError, ambiguous, quoted, unknown
from railwright.base.limits import MOST_NAMES

# In a file's or a folder's name, these number a step of the work or a part of one host.
NOT_A_HOST = re.compile(
    r"(?:step|run|test|try|day|part|page|file|paste|out|output|log|case|ticket|v|rank|job|sample|snapshot"
    r"|ib|eth|ens|port|nic|hca|rail|mlx)[-_]?\d.*",
    re.IGNORECASE,
)

_ITEM = re.compile(r"(?:[^\s,\[\]]|\[[^\[\]]*\])+")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_RANGE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?")
_DIGITS = re.compile(r"([0-9]{1,18})")
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,18})")
_QUALIFIED = re.compile(r"(?!\d+\.)([\w-]+)\.([\w.-]*)")  # an address has no domain


def short_name(host: str) -> str:
    """A host's name in lower case and without its domain: the same for all its spellings."""
    qualified = _QUALIFIED.fullmatch(host)
    return (qualified[1] if qualified else host).lower()


def same_host(one: str, other: str) -> bool:
    """Whether two names could be one host's: equal but for case, or for a domain that one leaves off."""
    shorter, longer = sorted((name.lower().rstrip(".") + "." for name in (one, other)), key=len)
    return short_name(one) == short_name(other) and longer.startswith(shorter)


def natural_key(name: str) -> list[str | int]:
    """A sort key that puts `gpu9` before `gpu10`."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(_DIGITS.split(name))]


def name_shape(name: str) -> str:
    """A name with 0 for each number, so that `gpu01` and `gpu17` have one shape."""
    return re.sub(r"\d+", "0", name)


def expand(hostlist: str) -> list[str]:
    """Every name in a host list, in the order written."""
    if _ITEM.sub("", hostlist).strip(", \t\r\n"):
        raise RailwrightError(f"the brackets in the host list {quoted(hostlist)} do not pair up.")
    names: list[str] = []
    for item in _ITEM.findall(hostlist):
        pieces = _BRACKETS.split(item)  # text, ranges, text, ...
        ranges = [_ranges(piece, item) for piece in pieces[1::2]]
        if len(names) + prod(sum(len(numbers) for numbers, _ in one) for one in ranges) > MOST_NAMES:
            raise RailwrightError(f"the host list {quoted(hostlist)} holds more than {MOST_NAMES:,} names.")
        choices = [[piece] for piece in pieces]
        choices[1::2] = [[f"{n:0{width}}" for numbers, width in one for n in numbers] for one in ranges]
        names += map("".join, product(*choices))
    if not names:
        raise RailwrightError("the host list is empty.")
    return names


def _ranges(text: str, item: str) -> list[tuple[range, int]]:
    """The numbers inside one pair of brackets, each run with its zero-padded width."""
    ranges = []
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not match or not numbers:
            raise RailwrightError(f"{quoted(part)} in {quoted(item)} is not a rising range like 001-032.")
        ranges.append((numbers, len(match[1])))
    return ranges


class HostNames:
    """Finds hosts in a list of names, whatever the letter case, and with or without their domain."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.exact = {name: position for position, name in enumerate(names)}

    def matches(self, name: str) -> list[int]:
        """The positions of the hosts that a name could mean. A closer spelling rules out the others."""
        if name in self.exact:
            return [self.exact[name]]
        alike = [i for i in self._by_short_name.get(short_name(name), ()) if same_host(name, self._names[i])]
        return [i for i in alike if self._names[i].lower() == name.lower()] or alike

    def get(self, name: str) -> int | None:
        """The host that evidence names. A name that fits several refers to none."""
        found = self.matches(name)
        return found[0] if len(found) == 1 else None

    def find(self, name: str) -> int | None:
        """The host that a user names. A name that fits several is refused."""
        found = self.matches(name)
        if len(found) > 1:
            raise ambiguous(name, [self._names[i] for i in found])
        return found[0] if found else None

    def glob(self, pattern: str) -> list[int]:
        """The hosts that match, in natural order. Domains are dropped only if none matches in full."""
        fits = re.compile(translate(pattern), re.IGNORECASE).match
        found = list(filter(fits, self._names)) or [name for name in self._names if fits(short_name(name))]
        return [self.exact[name] for name in sorted(found, key=natural_key)]

    def select(self, hosts: str | Iterable[str]) -> list[int]:
        """The positions of a host list, or of plain names, in the order given and without repeats."""
        chosen: list[int] = []
        for item in expand(hosts) if isinstance(hosts, str) else hosts:
            if (position := self.find(item)) is not None:
                chosen.append(position)
            elif not is_glob(item):
                raise unknown("host", item, self._names, _known(self._names))
            elif matches := self.glob(item):
                chosen += matches
            else:
                raise RailwrightError(f"no host matches {quoted(item)}. {_known(self._names)}")
        return list(dict.fromkeys(chosen))

    @cached_property
    def _by_short_name(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self._names):
            positions.setdefault(short_name(name), []).append(position)
        return positions


def is_glob(item: str) -> bool:
    """Whether an item of a host list has a wildcard."""
    return "*" in item or "?" in item


def select(hosts: str | Iterable[str], names: Sequence[str]) -> list[int]:
    """`HostNames.select`, for one look-up."""
    return HostNames(names).select(hosts)


def _known(names: Sequence[str]) -> str:
    return f"The fabric has {brief(names)}." if names else "The fabric has no named hosts."


def compress(names: Iterable[str]) -> str:
    """The host list that expands to these names, in natural order."""
    items = []
    split = [(name, _LAST_NUMBER.fullmatch(name)) for name in sorted(set(names), key=natural_key)]
    for (stem, numbered), group in groupby(split, lambda s: (s[1][1], True) if s[1] else (s[0], False)):
        numbers = [match[2] for _, match in group if match]
        if not numbered or len(numbers) == 1:
            items.append(stem + "".join(numbers))
            continue
        runs = [[numbers[0], numbers[0]]]
        for number in numbers[1:]:
            first, last = runs[-1]
            if number == f"{int(last) + 1:0{len(first)}}":
                runs[-1][1] = number
            else:
                runs.append([number, number])
        items.append(f"{stem}[{','.join(a if a == b else f'{a}-{b}' for a, b in runs)}]")
    return ",".join(items)


def brief(names: Sequence[str], width: int = 70) -> str:
    """A host list for a message, cut short if it is long."""
    text = compress(names)
    return text if len(text) <= width else f"{text[:width].rpartition(',')[0]},... ({len(names):,} in all)"

"""Split a pasted file into what each host printed for each command."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, at
from railwright.base.files import Text
from railwright.base.hostlist import name_shape
from railwright.base.limits import MOST_REPEATED_LINES
from railwright.readers.format import LONGEST_ROW, Excerpt, FileLines, Repeats, Source
from railwright.readers.prefixes import LABEL, MAYBE_TAGS, TAG, is_host

SAMPLE_LINES = 400
BANNER_LINES = 3
# One of these, digits aside, is in every prompt and in the first line of every banner or title.
BOUNDARY_MARKERS = ("@", "$", "#", "PS ", ">sh", "> sh", "-" * 15, "- show ", "`show ")
_MOST_NAME_SHAPES = 4
_OPENING_LINES = 8

# A bare # is also a comment, so it is a prompt only before a tool that takes the name of a device.
_AS_ROOT = r"#(?= (?:sudo )?(?:mlxlink|mlxcables|mlnx_qos|ethtool|perfquery|ibv_devinfo|ulimit) -)"
# After a switch's name in its prompt: leaf01#sh int, leaf01(config)# show, leaf01>en, or a bare leaf01#.
_ON_SWITCH = (
    r"(?:\([\w/.:-]{1,60}\)| \[[\w: -]{1,60}\] (?:\(config\) )?)?"
    r"(?:[#>](?= *(?:do )?(?:sh|sho|show|dis|disp|display|en|enable|term\w*|conf\w*|clear|bash|exit)(?!\S))"
    r"|#(?= *(?:\n|$)))"
)
_PROMPT = re.compile(
    r"[ \t]*(?:\([\w.-]{1,40}\) )?"
    r"(?:\[[\w.-]{1,40}@([\w.-]{1,80})[^\]\n]{0,200}\] ?[$#%]"  # [root@head ~]#
    r"|[\w.-]{1,40}@([\w.-]{1,80})(?::[^\s$#]{0,200} ?| [^\s$#]{1,200} ?)?[$#%]"  # admin@head:~$
    r"|(?:ba|z)?sh-[\d.]{1,9}[$#]|PS [^>\n]{1,200}>|\$|" + _AS_ROOT + r")(?: +(.*))?$"
)
_SWITCH_PROMPT = re.compile(
    r"[ \t]*(?:[\w.-]{1,40}@([\w.-]{1,80})(?::[\w-]{1,20})?>(?= |$)"  # Junos: admin@leaf01>
    r"|<?((?:[0-9][0-9_-]{0,20})?[A-Za-z][\w.-]{0,80})" + _ON_SWITCH + r") *(.*)$"
)
_ANY_COMMAND = re.compile(r"\n[ \t]*+([\w.-]{1,100}+)(?:\([\w/.:-]{1,60}\))?#(.*)")
# How `show tech-support` heads each command's output, on EOS and on NX-OS.
_TECH_SUPPORT = re.compile(r"-{5,} (show [^\n]{1,200}?) -{5,}|`(show [^`]{1,200})`")
_ROUTING_ENGINE = re.compile(r"\{(?:master|backup|primary|linecard)[\w:]{0,8}\}")  # above a Junos prompt
_MAYBE_PROMPT = re.compile(
    r"\n[ \t]*+(?:\$|[\[(<\w][\w.-]{0,80}+(?:(?:\) [\[\w][\w.-]{0,40}+)?@|" + _ON_SWITCH + ")"
    r"|(?:ba|z)?sh-\d|PS |\{[mbpl]|(?:-{5,}+ |`)show |" + _AS_ROOT + ")"
)
_SETTING = re.compile(r"\bNCCL_\w+=")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[\w-]*[ \t]*$", re.MULTILINE)
_QUOTED = re.compile(r"[ \t]*(?:> ?)+")
_STAMP = re.compile(
    r"\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?(?: (?:stdout|stderr) "
    r"[FP])?(?: |$)"
)
# dshbak and clush -b, which print identical output from several hosts only once.
_BANNER = re.compile(r"\n-{15,16}\n([\w.-][\w.,\[\]-]{0,4000})(?: \(\d{1,6}\))?\n-{15,16}(?=\n)")
_DUMP_HEADER = re.compile(r"\n#\n# Topology file: generated on ")  # of which one file may hold several
_MAYBE_HEADER = re.compile(r"\n(?:-{15}|# Topology file)")  # the last line of either


@dataclass
class _Stream:
    host: str
    command: str
    lines: list[str] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)


def split(text: Text, host: str = "") -> list[Source]:
    """Split a text at prompts, banners and launchers' prefixes. `host` is the one that its folder names."""
    written = text.content.split("\n")
    content, lines = _unwrapped(text.content, written)
    numbers = text.numbers or range(1, len(lines) + 1)
    file_lines = FileLines(numbers, written)
    repeats = text.repeats if isinstance(text, Excerpt) else Repeats()
    starts = [(0, host, "")]  # the first line of each part, its host and its command
    separators: set[int] = set()
    gathered: set[int] = set()  # the first lines under banners
    content = "\n" + content  # so that a boundary starts with a newline, which is quick to find
    typed = []
    searchable = _searchable(content, lines)
    prompts = list(_MAYBE_PROMPT.finditer(searchable))
    boundaries = [*prompts, *_other_commands(content, prompts)]
    boundaries += [*_BANNER.finditer(searchable), *_DUMP_HEADER.finditer(searchable)]
    boundaries.sort(key=re.Match.start)
    position = line = part_with_dump = 0
    for boundary in boundaries:
        line, position = line + content.count("\n", position, boundary.start()), boundary.start()
        if boundary.re is _BANNER:
            starts.append((line + BANNER_LINES, boundary[1], starts[-1][2]))
            separators.update(range(line, line + BANNER_LINES))
            gathered.add(line + BANNER_LINES)
        elif boundary.re is _DUMP_HEADER:
            if part_with_dump == len(starts):
                starts.append((line, *starts[-1][1:]))
            part_with_dump = len(starts)
        elif boundary.re is _ANY_COMMAND:
            starts.append((line + 1, host or boundary[1], boundary[2].strip()[:LONGEST_ROW]))
            separators.add(line)
        elif _ROUTING_ENGINE.fullmatch(lines[line].strip()):
            separators.add(line)
        elif title := _TECH_SUPPORT.fullmatch(lines[line].strip()):
            starts.append((line + 1, starts[-1][1], title[1] or title[2]))
            separators.add(line)
        elif prompt := _prompt(lines[line]):
            command = (prompt[3] or "").strip()
            starts.append((line + 1, _remote(command) or host or prompt[1] or prompt[2] or "", command))
            separators.add(line)
            if _SETTING.search(command):  # a variable set for one command is evidence too
                typed.append(Source(text.name, [command], [numbers[line]], starts[-1][1], "", file_lines))
    for line in separators:
        lines[line] = ""

    sources, repeated = [], 0
    tagged = any(tag.search(searchable) for tag in MAYBE_TAGS)
    for (first, owner, command), (last, _, _) in zip(
        starts, [*starts[1:], (len(lines), "", "")], strict=True
    ):
        whole = Source(text.name, lines[first:last], numbers[first:last], owner, command, file_lines, repeats)
        with at(f"{text.name}:{first - 1}"):
            owners = hostlist.expand(owner) if first in gathered else [owner]
            repeated += (len(owners) - 1) * (last - first + 1)
            if repeated > MOST_REPEATED_LINES:
                raise RailwrightError(
                    f"the hosts' outputs are past the limit of {MOST_REPEATED_LINES:,} lines."
                )
        for own in (replace(whole, host=name) for name in owners):
            sources += [source for source in _streams(own, tagged) if any(map(str.strip, source.lines))]
    return [*typed, *sources]


def _searchable(content: str, lines: list[str]) -> str:
    """The text, or only its first lines if no other can be part of a prompt, a banner or a tag.

    That is quick to tell where lines repeat, as nine in ten of lspci's do.
    """
    distinct = set(lines[_OPENING_LINES:])
    if not distinct or 2 * len(distinct) > len(lines):
        return content
    rest = "\n".join(["", *distinct])
    if any(pattern.search(rest) for pattern in (_MAYBE_PROMPT, _MAYBE_HEADER, *MAYBE_TAGS)):
        return content
    return "\n".join(["", *lines[:_OPENING_LINES], ""])


def _other_commands(content: str, prompts: list[re.Match[str]]) -> list[re.Match[str]]:
    """Prompts with an unknown command, such as an alias, on the switches that other prompts name."""
    lines = (content[one.start() + 1 : one.start() + LONGEST_ROW].partition("\n")[0] for one in prompts)
    switches = {found[2] for found in map(_SWITCH_PROMPT.match, lines) if found and found[2]}
    if not switches:
        return []
    known = {one.start() for one in prompts}
    return [one for one in _ANY_COMMAND.finditer(content) if one[1] in switches and one.start() not in known]


def is_prompt(line: str) -> bool:
    """Whether the line is a shell's or a switch's prompt, with or without a command."""
    return bool(_prompt(line))


def _prompt(line: str) -> re.Match[str] | None:
    """A prompt, whose groups are two places for the host's name, and the command."""
    return _PROMPT.match(line[:LONGEST_ROW]) or _SWITCH_PROMPT.match(line[:LONGEST_ROW])


def _unwrapped(content: str, written: list[str]) -> tuple[str, list[str]]:
    """The text and its lines, without the fences, quote marks and time stamps of a chat, a mail or a log."""
    lines = written.copy()
    if any(mark in content and 3 * mark in content for mark in "`~"):  # one character is the quicker search
        content = _FENCE.sub("", content)
        lines = content.split("\n")
    for prefix in _wrappers(lines):
        lines = _without(prefix, lines)
        content = "\n".join(lines)
    return content, lines


def _wrappers(lines: list[str]) -> list[re.Pattern[str]]:
    """The quote marks and time stamps that start most of the first lines, outermost first."""
    lines, found = lines[:SAMPLE_LINES], []
    for prefix in (_QUOTED, _STAMP):
        if not any(map(prefix.match, lines)):
            continue
        sample = [line for line in lines if line.strip() and not is_prompt(line)]
        if sample and 2 * sum(bool(prefix.match(line)) for line in sample) > len(sample):
            lines = _without(prefix, lines)
            found.append(prefix)
    return found


def _without(prefix: re.Pattern[str], lines: list[str]) -> list[str]:
    return [line[found.end() :] if (found := prefix.match(line)) else line for line in lines]


class Splitter:
    """What `split` would do with a text that starts with these lines, for one who sees a few at a time."""

    def __init__(self, first_lines: list[str]) -> None:
        self._wrappers = _wrappers(first_lines)

    def heading_lines(self, lines: list[str]) -> int:
        """How many of these lines, from the first, are a prompt or a banner that starts a part."""
        lines = self._unwrapped(lines)
        if is_prompt(lines[0]) or _TECH_SUPPORT.fullmatch(lines[0].strip()):
            return 1
        return BANNER_LINES if _BANNER.match("\n".join(["", *lines, ""])) else 0

    def prefix(self, first_lines: list[str]) -> re.Pattern[str]:
        """What is taken off each line of a part that starts so. Its groups tell hosts and ranks apart."""
        parts = [wrapper.pattern for wrapper in self._wrappers]
        if _labelled([line for line in self._unwrapped(first_lines) if line.strip()]):
            parts.append(LABEL.pattern)
        return re.compile("".join(f"(?:{part})?" for part in parts) + f"(?:{TAG.pattern})*")

    def _unwrapped(self, lines: list[str]) -> list[str]:
        for wrapper in self._wrappers:
            lines = _without(wrapper, lines)
        return lines


def _remote(command: str) -> str:
    found = re.match(r"(?:sudo )?ssh +(?:[\w.-]+@)?(\w[\w.-]*) +\S", command)
    return found[1] if found else ""


def _labelled(lines: list[str]) -> bool:
    """Whether lines start with `host: `. Ordinary lines can too, so nearly all must, with similar names."""
    labels = [found[1] for found in map(LABEL.match, lines) if found]
    if 5 * len(labels) < 4 * len(lines) or not labels:
        return False
    shapes = Counter(name_shape(label) for label in labels)
    if not all(map(is_host, shapes)):
        return False
    if all("0" in shape for shape in shapes) and len(shapes) == 1:
        return True
    return len(shapes) <= _MOST_NAME_SHAPES and min(Counter(labels).values()) > 2


def _streams(source: Source, tagged: bool) -> list[Source]:
    """Separate the lines of each host or rank, which launchers interleave."""
    labelled = _labelled([line for line in source.lines[:SAMPLE_LINES] if line.strip()])
    if not labelled and not tagged:
        return [source]
    streams: dict[tuple[str, str], _Stream] = {}
    key = tag = ""
    for number, line in zip(source.numbers, source.lines, strict=True):
        host = source.host
        if labelled and (found := LABEL.match(line)):
            key, line = found[1], line[found.end() :]
            host = source.host if key.isdigit() else key
        if line and tag.startswith("[rank"):  # PyTorch tags each of its own lines, and no others
            tag = ""
        while tagged and (found := TAG.match(line)):
            tag, line = found[1].replace("stderr", "stdout"), line[found.end() :]
        stream = streams.setdefault((key, tag), _Stream(host, source.command))
        stream.lines.append(line)
        stream.numbers.append(number)
    return [replace(source, lines=s.lines, numbers=s.numbers, host=s.host) for s in streams.values()]

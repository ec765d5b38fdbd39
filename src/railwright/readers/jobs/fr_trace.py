"""The report of PyTorch's flight-recorder analyser, `torchfrtrace` or fr_trace.py, from 2.5 on.

The sources are builder.py, types.py and utils.py in flight_recorder/components. The analyser compares each
rank's call with that of the first rank, and calls every rank that differs a culprit. Its ranks are global.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from railwright.base.limits import MOST_RANKS
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.jobs.operations import operation_name
from railwright.records.progress import WORLD, JobProgress, Operation, Progress, State

_N = r"[0-9]{1,12}"
_HEADING = re.compile(
    rf"(?:Not all ranks joining|Input/output mismatch in the) collective(?:,? sequence number:)?(?: ({_N}))?"
    rf"|Collective (?:sequence number: )?({_N}) (?:has|at entry {_N}) errors"
)
_FIELD = re.compile(
    r"\b(internal record id|group info|collective(?: state| stack trace)?|(?:missing|expected) ranks"
    r"|world size|(?:in|out)put sizes|total (?:in|out)put numel|error (?:msg|message)): ?(.*)"
)
_ONE_LINE = re.compile(r"for group (\S+) collective (\S+)\s+Missing ranks are (\{[^}]*\})")  # 2.5
_CULPRIT = re.compile(r"Culprit rank ([0-9]{1,7}); (?:Error type: |MatchState\.)(\w+)")
_NO_DUMPS = re.compile(r"missed FR dumps from ranks \(\{([0-9, ]+)\}")
_ASPECTS = {
    "COLLECTIVE_TYPE_MISMATCH": "operations",
    "SIZE_OR_SYNTAX_MISMATCH": "sizes",
    "COLLECTIVE_DTYPE_MISMATCH": "types",
}
_LONGEST_TEXT = 300


@dataclass
class _Block:
    """What the analyser says of one collective."""

    line: int
    number: int | None = None
    fields: dict[str, str] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)

    @property
    def group(self) -> str:
        return self.fields.get("group info", "").partition(":")[0]

    @property
    def call(self) -> Operation:
        name = self.fields.get("collective", "").partition(":")[2].partition(" ")[0]
        is_done = self.fields.get("collective state") == "completed"
        return Operation(self.number, operation_name(name), is_done=is_done)

    @property
    def members(self) -> tuple[int, ...]:
        """Before 2.6 it prints only their number."""
        expected = self.fields.get("expected ranks", "")
        if self.group == WORLD and re.fullmatch(_N, expected) and int(expected) <= MOST_RANKS:
            return tuple(range(int(expected)))
        return _ranks(expected)


def parse(source: Source) -> Parsed[JobProgress] | None:
    blocks, understood = _blocks(source)
    found: list[Progress] = []
    first: dict[str, _Block] = {}  # after one error in a group, the calls that it pairs may not be pairs
    for block in blocks:
        if block.group not in first and (own := list(_read(block))):
            first[block.group] = block
            found += own
    for number, line in source:
        if lacking := _NO_DUMPS.search(line):
            found.append(Progress(number, State.UNRECORDED, text=lacking[1][:_LONGEST_TEXT]))
            understood.add(number)
    if not found and not any(block.fields for block in blocks):
        return None
    members = {group: block.members for group, block in first.items() if block.members}
    titles = {group: block.fields.get("group info", "").partition(":")[2] for group, block in first.items()}
    unexplained = "This names no rank that was missing from, or differed in, an unfinished collective."
    warnings = [] if found else [(blocks[0].line, unexplained)]
    return Parsed(JobProgress(tuple(found), members, titles), understood, warnings)


def _blocks(source: Source) -> tuple[list[_Block], set[int]]:
    blocks: list[_Block] = []
    understood = set()
    for number, line in source.single_spaced():
        if heading := _HEADING.search(line):
            sequence = heading[1] or heading[2]
            blocks.append(_Block(number, int(sequence) if sequence else None))
            if old := _ONE_LINE.search(line):
                blocks[-1].fields = {"group info": old[1], "collective": old[2], "missing ranks": old[3]}
        elif (named := _FIELD.search(line)) and (blocks or named[1] != "error message"):
            name = named[1].replace("message", "msg")
            if not blocks:  # the paste starts below the heading
                blocks.append(_Block(number))
            blocks[-1].fields.setdefault(name, named[2])
            blocks[-1].lines.setdefault(name, number)
        else:
            continue
        understood.add(number)
    return blocks, understood


def _ranks(listed: str) -> tuple[int, ...]:
    """The ranks in a set. None if the set is cut."""
    found = re.match(r"\{([0-9, ]*)\}", listed)
    return tuple(sorted(map(int, re.findall(r"[0-9]{1,7}", found[1])))) if found else ()


def _read(block: _Block) -> Iterator[Progress]:
    call = block.call
    base = Progress(block.lines.get("error msg", block.line), State.SEEN, block.group, operations=(call,))
    culprits = list(_culprits(block.fields.get("error msg", "")))
    if differing := [(rank, _ASPECTS[kind], text) for rank, kind, text in culprits if kind in _ASPECTS]:
        for rank, aspect, text in differing:
            yield replace(base, state=State.MISMATCHED, rank=rank, aspect=aspect, text=text)
    elif {"total input numel", "total output numel"} <= block.fields.keys():
        text = "{total input numel} elements go in, and {total output numel} come out".format_map(
            block.fields
        )
        yield replace(base, state=State.MISMATCHED, aspect="sizes", text=text[:_LONGEST_TEXT])
    elif late := {rank: text for rank, kind, text in culprits if kind == "COLLECTIVE_STATE_MISMATCH"}:
        # The calls are the same, and only some ranks have finished theirs.
        for rank in block.members or late:
            is_done = "found state: 'completed'" in late[rank] if rank in late else call.is_done
            completed = call.number if is_done else None
            own = replace(call, is_done=is_done)
            yield replace(base, rank=rank, enqueued=call.number, completed=completed, operations=(own,))
    elif (missing := _ranks(block.fields.get("missing ranks", ""))) and not call.is_done:
        line = block.lines.get("missing ranks", block.line)
        yield from (Progress(line, State.ABSENT, block.group, rank) for rank in missing)
        yield from (replace(base, rank=rank) for rank in sorted({*block.members} - {*missing}))


def _culprits(message: str) -> Iterator[tuple[int, str, str]]:
    """Each culprit's rank, its kind of error, and the analyser's words on it."""
    for found, after in pairwise((*_CULPRIT.finditer(message), None)):
        assert found
        words = message[found.end() : after.start() if after else None].strip(", ")
        yield int(found[1]), found[2], words[:_LONGEST_TEXT] or found[2]


FORMAT = Format(
    "fr-trace",
    "The report of PyTorch's flight-recorder analyser",
    "torchfrtrace FOLDER",
    "documentation",
    re.compile(  # every phrase is found by its letter k, as a search for one literal is the quickest
        r"k(?:s(?: joining collective|(?<=expected ranks): [{0-9]|(?<=dumps from ranks) \()"
        r"|(?<=Culprit rank) [0-9]+; )"
    ),
    parse,
)

"""Chooses among the marked lines of a long log, so that memory grows only with what is new in it."""

import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from railwright.base.errors import counted
from railwright.base.limits import LONGEST_LINE, MOST_LOG_EVENTS, MOST_LOG_MESSAGES, MOST_LOG_STEPS
from railwright.readers.errors.lines import LAST_ERROR, LINES_ABOVE, error_keys, may_be_error
from railwright.readers.errors.signature import without_digits
from railwright.readers.format import LONGEST_ROW, Excerpt, FileLines, Repeats, Source
from railwright.readers.hosts import kernel_log
from railwright.readers.jobs import launchers, nccl_log, step_times, watchdog
from railwright.readers.logs.markers import (
    ERROR,
    FOLLOWER,
    KERNEL,
    LAUNCHER,
    NCCL,
    NCCL_RECORD,
    OPENER,
    OPENERS,
    PAUSE,
    STEP,
    WATCHDOG,
)
from railwright.readers.prefixes import rank_in
from railwright.readers.stamps import without_clock
from railwright.records.step_times import Pause, Step

Line: TypeAlias = tuple[int, int, str]  # its position among all lines, its number in the file, and its text
Passage: TypeAlias = list[Line]  # an opener, and the next few lines of its rank
Rank: TypeAlias = tuple[int, tuple[str | None, ...]]  # a line's part, and who its prefixes say printed it

_OPENER = re.compile("|".join(map(re.escape, OPENERS)))
_MOST_REMEMBERED = 200_000  # gists
_FARTHEST_FOLLOWER = 100_000  # lines of other ranks after an opener
_MESSAGE = NCCL | NCCL_RECORD | ERROR | WATCHDOG | LAUNCHER
_NOT_ONLY_NCCL = ERROR | WATCHDOG | LAUNCHER


@dataclass(slots=True)
class _Group:
    """Lines in which the parsers find the same."""

    rank: Rank
    is_nccl: bool  # and no error, so that its last line adds nothing
    is_event: bool  # the parsers give a record for each line, and not a count
    count: int = 0
    first: Line | None = None
    last: Line | None = None
    around_last: tuple[Passage, ...] = ()
    channels: set[int] | None = None


class Selection:
    """Keeps a line that repeats only where it first and last occurs, and a step only as its record."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._part, self._prefix = 0, re.compile("")
        self._heading: Passage = []  # of this part, until a line of it is kept
        self._kernel_ends: dict[Rank, Line] = {}  # the last line of each kernel log, which dates its events
        self._kept: list[Line] = []
        self._context: list[Passage] = []  # of the kept lines
        self._open: dict[Rank, tuple[Passage, ...]] = {}  # that have fewer lines than they need, oldest first
        self._groups: dict[Hashable, _Group] = {}
        self._by_gist: dict[Hashable, _Group | None] = {}  # saves asking the parsers
        self._sizes: Counter[bool] = Counter()  # how many groups are NCCL's, and how many are not
        self._error_kinds: set[Hashable] = set()
        self._steps: dict[Hashable, list[Step]] = {}  # by rank and series
        self._pauses: dict[Rank, list[Pause]] = {}
        self._repeats = Repeats()
        self._step_count = self._event_count = 0
        self._left_out: dict[str, list[int]] = {}  # the first line's number and a count, by what they are

    def begin_part(self, heading: Passage, prefix: re.Pattern[str]) -> None:
        """What follows a prompt or a banner may be another host's, so it repeats nothing before it."""
        self._end_part()
        self._part, self._prefix, self._heading = self._part + 1, prefix, heading

    def _end_part(self) -> None:
        self._context += ([line] for line in self._kernel_ends.values())
        self._kernel_ends, self._open, self._by_gist = {}, {}, {}

    def follows_ranks(self, position: int) -> bool:
        """Whether unmarked lines from this position on may matter, and must be given to `take`."""
        oldest = position - _FARTHEST_FOLLOWER
        self._open = {rank: own for rank, own in self._open.items() if own[-1][-1][0] > oldest}
        return bool(self._open or self._kernel_ends)

    def take(self, line: Line, kind: int, keep: bool) -> None:
        """Consider a line, whose markers say what `kind` it may be. With `keep`, it is kept in any case."""
        above: Passage = []
        around: tuple[Passage, ...] = ()
        if self._open or kind & OPENER:
            above, around = self._follow(line, kind)
            if above and _ends_in_last_error(above[-1]):
                above = above if kind & FOLLOWER else above[-1:]
                kind |= ERROR | FOLLOWER
        group = self._group_of(line[2], kind, above) if kind & _MESSAGE and not keep else None
        if group and group.is_event:
            keep = self._is_room_for_event(line)
        if kind & (STEP | PAUSE) and not keep:
            keep = self._take_step(line, kind, is_alone=group is None)
        if self._kernel_ends or (keep and kind & KERNEL):
            self._follow_kernel_log(line, kind)
        if self._heading and (keep or group) and group is not _FULL:
            self._context.append(self._heading)
            self._heading = []
        if keep:
            self._kept.append(line)
            self._context += around
        elif group is _FULL:
            self._leave_out("errors and NCCL messages", line)
        elif group:
            group.count += 1
            if group.first:
                group.last, group.around_last = line, around
            else:
                group.first = line
                self._context += around

    def _split(self, text: str) -> tuple[Rank, str]:
        prefix = self._prefix.match(text)
        assert prefix  # it may be empty
        return (self._part, prefix.groups()), text[prefix.end() :]

    def _follow_kernel_log(self, line: Line, kind: int) -> None:
        """A log without prefixes needs no following, as it ends where its part does."""
        rank, message = self._split(line[2])
        if rank in self._kernel_ends or (kind & KERNEL and any(rank[1]) and kernel_log.matters(message)):
            self._kernel_ends[rank] = line

    def _follow(self, line: Line, kind: int) -> tuple[Passage, tuple[Passage, ...]]:
        """Add a line to its rank's passages. Gives the lines since an opener, and the line's passages."""
        rank, _ = self._split(line[2])
        around = self._open.pop(rank, ())
        above = around[0][:] if around else []
        for passage in around:
            passage.append(line)
        still_open = around and tuple(filter(_is_open, around))
        # A line with a follower's marker too is a whole message, and not the start of a wrapped one.
        if kind & OPENER and (not kind & FOLLOWER or _ends_in_last_error(line)):
            own = [line]
            around, still_open = (*around, own), (*still_open, own)
        if still_open:
            self._open[rank] = still_open
        return above, around

    def _group_of(self, text: str, kind: int, above: Passage) -> _Group | None:
        """None if no parser would find a message in the line."""
        channel = None
        gist: Hashable
        if kind & NCCL and not kind & _NOT_ONLY_NCCL:
            text, channel = nccl_log.gist(text, has_marker=bool(kind & NCCL_RECORD))
            gist = without_clock(text)
        elif kind & WATCHDOG and watchdog.matters(text):
            gist = self._split(text)[0], rank_in(text), without_digits(text)
        elif above and kind & FOLLOWER:
            gist = without_clock(text), *(without_clock(one) for _, _, one in above)
        else:
            gist = without_clock(text)
        try:
            group = self._by_gist[gist]
        except KeyError:
            if len(self._by_gist) >= _MOST_REMEMBERED:
                self._by_gist.clear()
            group = self._ask_parsers(text, kind, above if kind & FOLLOWER else [], channel is not None)
            if len(text) < LONGEST_ROW:
                self._by_gist[gist] = group
        if channel is not None and group and group.channels is not None:
            group.channels.add(channel)
        return group

    def _ask_parsers(self, text: str, kind: int, above: Passage, is_channel: bool) -> _Group | None:
        rank, message = self._split(text)
        nccl = nccl_log.message_keys(message[:LONGEST_LINE]) if kind & (NCCL | NCCL_RECORD) else ()
        errors: tuple[Hashable, ...] = ()
        if kind & ERROR and (above or may_be_error(without_digits(message))):
            lines = [*(self._split(one)[1] for _, _, one in above), message]
            errors = error_keys(
                Source(self._name, lines, [0] * len(lines), file_lines=FileLines([0], [text]))
            )
        is_event = bool(
            (kind & WATCHDOG and watchdog.matters(message))
            or (kind & LAUNCHER and launchers.matters(message))
            or (errors and kernel_log.matters(message))
        )
        if not (nccl or errors or is_event):
            return None
        event = (rank_in(text), without_digits(message)) if is_event else None
        key = rank, nccl, is_channel, errors, event
        if key not in self._groups:
            is_nccl = not errors and not is_event
            kinds = {one[0] for one in errors if isinstance(one, tuple)}
            if self._sizes[is_nccl] >= MOST_LOG_MESSAGES and kinds <= self._error_kinds:
                return _FULL
            self._sizes[is_nccl] += 1
            self._error_kinds |= kinds
            self._groups[key] = _Group(rank, is_nccl, is_event, channels=set() if is_channel else None)
        return self._groups[key]

    def _take_step(self, line: Line, kind: int, is_alone: bool) -> bool:
        """Record a step or a pause. True if the line itself must be kept, as the first of a series must."""
        _, number, text = line
        rank, message = self._split(text[:LONGEST_LINE])
        found = step_times.steps_in(number, message, text) if kind & STEP else None
        is_pause = kind & PAUSE and step_times.is_pause(message)
        if not found and not is_pause:
            return False
        if not is_alone or (found and (is_pause or len(found[1]) != 1)):
            return self._is_room_for_event(line)
        self._step_count += 1
        if self._step_count > MOST_LOG_STEPS:
            self._leave_out("steps", line)
        elif found:
            series, steps = found
            if (rank, series) not in self._steps:
                self._steps[rank, series] = self._repeats.steps.setdefault((number, series), [])
                return True
            self._steps[rank, series] += steps
        elif rank not in self._pauses:
            self._pauses[rank] = self._repeats.pauses.setdefault(number, [])
            return True
        else:
            self._pauses[rank].append(Pause(number))
        return False

    def _is_room_for_event(self, line: Line) -> bool:
        self._event_count += 1
        if self._event_count > MOST_LOG_EVENTS:
            self._leave_out("events", line)
        return self._event_count <= MOST_LOG_EVENTS

    def _leave_out(self, what: str, line: Line) -> None:
        self._left_out.setdefault(what, [line[1], 0])[1] += 1

    def excerpt(self, filled_lines: int) -> Excerpt:
        """The kept lines in their order. `filled_lines` is how many of the log's lines are not blank."""
        self._end_part()
        counts = dict.fromkeys(self._kept, 1)
        last_nccl: dict[Rank, Line] = {}
        for group in self._groups.values():
            if group.is_nccl and group.last:
                last_nccl[group.rank] = max(group.last, last_nccl.get(group.rank, group.last))
        for group in self._groups.values():
            if not group.first:
                continue
            counts[group.first] = group.count
            if group.channels:
                self._repeats.channels[group.first[1]] = group.channels
            if group.last and (not group.is_nccl or group.last is last_nccl[group.rank]):
                counts[group.first] -= 1
                counts[group.last] = 1
                self._context += group.around_last
        by_number = {line[1]: count for line, count in counts.items()}
        for opener, *_ in self._context:
            counts.setdefault(opener, 0)
        for line in {line for passage in self._context for line in passage} - counts.keys():
            position, number, text = line
            # As an opener, it would be without its own passage.
            counts[position, number, _OPENER.sub("", text)] = 0
        lines = sorted(counts)
        for _, number, _ in lines:
            if (count := by_number.get(number, 0)) != 1:
                self._repeats.counts[number] = count
        recorded = sum(map(len, self._steps.values())) + sum(map(len, self._pauses.values()))
        accounted = recorded + sum(count for line, count in counts.items() if line[2].strip())
        return Excerpt(
            self._name,
            "\n".join(text for _, _, text in lines),
            [number for _, number, _ in lines],
            self._repeats,
            max(0, filled_lines - accounted),
            tuple(self._unread(what, *where) for what, where in self._left_out.items()),
        )

    def _unread(self, what: str, first: int, count: int) -> str:
        lines = f"{self._name}: {counted(count, 'line')} from line {first} on"
        if what == "events":
            return (
                f"{lines} are past the limit of {MOST_LOG_EVENTS:,} timeouts and other events in a log. "
                "Of those that repeat, only each rank's first and last are read."
            )
        limit = MOST_LOG_STEPS if what == "steps" else MOST_LOG_MESSAGES
        return f"{lines} are not read: the log is past the limit of {limit:,} different {what}. Split it."


def _ends_in_last_error(line: Line) -> bool:
    return line[2].rstrip().endswith(LAST_ERROR)


def _is_open(passage: Passage) -> bool:
    """Whether the next line of its rank may still depend on the opener."""
    return len(passage) <= LINES_ABOVE and not _ends_in_last_error(passage[0])


_FULL = _Group((0, ()), is_nccl=False, is_event=False)  # stands for any group that there is no room for

"""What PyTorch logs when a collective does not finish, from 1.7 on.

The sources are in torch/csrc/distributed/c10d: ProcessGroupNCCL.cpp (the watchdog and the heartbeat monitor),
TraceUtils.h (the desync report), ProcessGroupGloo.cpp (the monitored barrier) and ProcessGroupWrapper.cpp.
`[rank3]:` is a global rank, while `[Rank 3]` and `[PG ... Rank 3]` count within a process group.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from railwright.base.secret_filter import without_secrets
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.jobs.cells import whole
from railwright.readers.jobs.operations import operation_name
from railwright.readers.stamps import time_of_line
from railwright.records.progress import JobProgress, Operation, Progress, State

_N = r"-?[0-9]{1,20}"
_RANKS = r"[0-9][0-9, ]*+"
_MESSAGE_START = re.compile(r"(?:\[rank[0-9]+\]: ?)?\[[EFW][0-9 :.]{1,40}ProcessGroup")
_GLOBAL_RANK = re.compile(r"\[rank([0-9]{1,7})\]:(?! ?\[rank)")  # torchrun may put a local rank before it
_MPI_RANK = re.compile(r"\[[0-9]+, ?([0-9]{1,7})\] ?<std")
_TASK = re.compile(r" *([0-9]{1,7}): ")
_GROUP = re.compile(r"\[PG (?:ID [0-9]+ PG GUID )?(\w{1,64}) ?(?:\(([^()]{0,80})\))? ?Rank ([0-9]{1,7})\]")
_GROUP_RANK = re.compile(r"\[Rank ([0-9]{1,7})\]")

_WORK = re.compile(r"Work[A-Z]CCL\(([^()]*+(?:\(ms\)[^()]*+)?\)?)")
_RAN_FOR = re.compile(r"ran for ([0-9]{1,12}) m")
_TIMED_OUT = re.compile(rf"{_RAN_FOR.pattern}|operation timeout|timed out in blocking wait")
_FIELD = re.compile(r"(\w+)(?:\(ms\))?=(\w+)[,)]")  # a value at the end of a wrapped line may be cut
_AT_WORK = re.compile(rf"(?:(Timeout) at NCCL work|by watchdog at work(?: sequence id)?): ({_N})")
_COUNTS = re.compile(
    rf"[Ll]ast enqueued (?:NCCL )?work: ({_N}),.{{0,80}}?last completed (?:NCCL )?work: ({_N})"
)
_STUCK = re.compile(r"watchdog got stuck for ([0-9]{1,9}) seconds|Heartbeat monitor timed out")
_ABSENT = re.compile(
    rf"Ranks? ({_RANKS})failed to pass monitoredBarrier|ranks \[({_RANKS})\] are the lagging ranks"
)
_AT_BARRIER = re.compile(r"Rank ([0-9]{1,7}) (?:successfully reached|timed out in) monitoredBarrier")
_DESYNC = re.compile(rf"\[({_RANKS})\] (joined but didn't finish|finished) collective #({_N})")
_DESYNC_OWN = re.compile(rf"\[([0-9]{{1,7}})\] Timeout at collective: (\w+), #({_N})")
_SNAPSHOT_HEADING = re.compile(rf"#({_N}) (?:started|finished) ranks:")
_SNAPSHOT_ROW = re.compile(rf"\[({_RANKS})\] (started|finished) (\w+)\s*$")
_FINGERPRINT = re.compile(r"Detected mismatch between collectives on ranks.*")
_DUMP_SIGNAL = re.compile(r"Observed flight recorder dump signal|Received a (?:dump signal|global timeout)")
_NO_NEWS = re.compile(
    r"Stack trace of the failed collective|First PG on this rank|preparing to dump debug info"
    r"|Broadcasting (?:flight.recorder dump )?signal|Flight Recorder trace successfully dumped"
    r"|To our best knowledge, the lagging|Snapshot of ranks' latest states|Exception raised from checkTimeout"
    r"|after attempting to dump debug info, due to (?:collective timeout|ProcessGroupNCCL watchdog hang)"
)
_LONGEST_TEXT = 500
# One of these, digits aside, is in every line that matters.
MARKERS = (
    *("ollective operation timeout", "ollective #", "Timeout at collective", "ollectives on ranks", "CCL("),
    *("ompleted work:", "ompleted NCCL work:", "monitoredBarrier", "got stuck for", "monitor timed out!"),
    *("recorder dump signal", "global timeout", "our best knowledge"),
    *("# started ranks:", "# finished ranks:", "] started ", "] finished "),
    *(
        "Stack trace of the failed",
        "First PG on this rank",
        "dump debug info",
        "Broadcasting ",
        "Recorder trace",
    ),
    *("Snapshot of ranks", "raised from checkTimeout"),
)


def matters(line: str) -> bool:
    """Whether `parse` may understand a line."""
    return any(one.search(line) for one in (FORMAT.signature, _NO_NEWS, _SNAPSHOT_HEADING, _SNAPSHOT_ROW))


def parse(source: Source) -> Parsed[JobProgress] | None:
    found: list[Progress] = []
    titles, understood = {}, set()
    snapshot_number = None
    for number, line in source:
        if heading := _SNAPSHOT_HEADING.search(line):
            snapshot_number = int(heading[1])
            understood.add(number)
        elif snapshot_number is not None and (row := _SNAPSHOT_ROW.search(line)):
            call = Operation(snapshot_number, operation_name(row[3]), is_done=row[2] == "finished")
            found += _listed(number, row[1], call)
            understood.add(number)
        elif _NO_NEWS.search(line):
            understood.add(number)
        elif FORMAT.signature.search(line):
            for message in _messages(source.as_written(number) or line):
                if group := _GROUP.search(message):
                    titles[group[1]] = group[2] or ""
                for progress in _read(number, " ".join(message.split())):
                    _add(found, progress)
                    understood.add(number)
    return Parsed(JobProgress(tuple(found), titles=titles), understood) if found else None


def _messages(line: str) -> list[str]:
    """The messages of a line on which several processes wrote. The first keeps the launcher's prefixes."""
    starts = [found.start() for found in _MESSAGE_START.finditer(line)][1:]
    return [line[start:end] for start, end in pairwise((0, *starts, len(line)))]


def _read(line: int, message: str) -> Iterator[Progress]:
    """What one message says, of the rank that printed it or of others."""
    own = _speaker(line, message)
    if (work := _WORK.search(message)) and _TIMED_OUT.search(message):
        fields = dict(_FIELD.findall(work[1]))
        ran_for = _RAN_FOR.search(message)
        waited_ms = whole(ran_for[1] if ran_for else fields.get("Timeout"))
        yield replace(
            own,
            state=State.TIMED_OUT,
            operations=(_operation(fields),),
            waited_s=waited_ms / 1000 if waited_ms else None,
            is_repeat="what():" in message or "with exception" in message,
        )
    elif counts := _COUNTS.search(message):
        at_work = _AT_WORK.search(message)
        if not at_work and not _DUMP_SIGNAL.search(message):
            return  # a healthy job logs its counts too, when it is verbose
        yield replace(
            own,
            state=State.TIMED_OUT if at_work and at_work[1] else State.SEEN,
            enqueued=max(0, int(counts[1])),
            completed=max(0, int(counts[2])),
            operations=(Operation(int(at_work[2])),) if at_work else (),
        )
    elif stuck := _STUCK.search(message):
        yield replace(own, state=State.STUCK, waited_s=whole(stuck[1]))
    elif _DUMP_SIGNAL.search(message):
        yield own
    elif "collective operation timeout" in message:  # the rest of the line is lost
        yield replace(own, state=State.TIMED_OUT, operations=(Operation(None),), is_repeat=True)
    elif fingerprint := _FINGERPRINT.search(message):
        yield replace(own, state=State.MISMATCHED, text=without_secrets(fingerprint[0])[:_LONGEST_TEXT])
    elif absent := _ABSENT.search(message):
        group = "" if own.rank in (None, own.group_rank or 0) else f"of rank {own.rank}"
        for rank in _numbers(absent[1] or absent[2]):
            yield Progress(line, State.ABSENT, group, group_rank=rank, time=own.time)
    elif waiting := _AT_BARRIER.search(message):
        call = Operation(None, "MONITORED BARRIER")
        yield replace(own, state=State.TIMED_OUT, group_rank=int(waiting[1]), operations=(call,))
    elif desync := _DESYNC.search(message):
        yield from _listed(line, desync[1], Operation(int(desync[3]), is_done=desync[2] == "finished"))
    elif desync := _DESYNC_OWN.search(message):
        yield from _listed(line, desync[1], Operation(int(desync[3]), operation_name(desync[2])))


def _speaker(line: int, message: str) -> Progress:
    """A record with only what the message's prefixes say."""
    tag = _GLOBAL_RANK.search(message) or _MPI_RANK.search(message)
    group, plain = _GROUP.search(message), _GROUP_RANK.search(message)
    start, task = _MESSAGE_START.search(message), _TASK.match(message)
    return Progress(
        line,
        State.SEEN,
        group=group[1] if group else "",
        rank=int(tag[1]) if tag else None,
        group_rank=int(group[3]) if group else int(plain[1]) if plain else None,
        task=int(task[1]) if task else None,
        time=(start and time_of_line(message[start.start() :])) or time_of_line(message),
    )


def _operation(fields: dict[str, str]) -> Operation:
    elements_in, elements_out = whole(fields.get("NumelIn")), whole(fields.get("NumelOut"))
    elements = None if elements_in is None or elements_out is None else (elements_in, elements_out)
    return Operation(whole(fields.get("SeqNum")), operation_name(fields.get("OpType", "")), elements)


def _numbers(listed: str) -> list[int]:
    return [int(rank) for rank in re.findall(r"[0-9]{1,7}", listed)]


def _listed(line: int, ranks: str, call: Operation) -> list[Progress]:
    """The ranks that a desync report lists with their last call."""
    completed = call.number if call.is_done else None
    return [
        Progress(line, State.SEEN, "", None, rank, call.number, completed, (call,))
        for rank in _numbers(ranks)
    ]


def _add(found: list[Progress], new: Progress) -> None:
    """The watchdog names an operation on one line, and its group and counts on the next. Join the two."""
    last = found[-1] if found else None
    if (
        last
        and last.state is State.TIMED_OUT
        and last.enqueued is None
        and new.enqueued is not None
        and new.group
        and last.rank == new.rank
        and (new.rank is not None or last.group_rank == new.group_rank)
        and [one.number for one in last.operations] == [one.number for one in new.operations]
    ):
        found[-1] = replace(
            last, group=new.group, group_rank=new.group_rank, enqueued=new.enqueued, completed=new.completed
        )
    else:
        found.append(new)


FORMAT = Format(
    "watchdog",
    "PyTorch's lines on a collective that timed out or did not match",
    "The standard error of every rank",
    "documentation",
    re.compile(  # every phrase is found by its letter o, as a search for one literal is the quickest
        r"o(?:llective(?: operation timeout| #|: \w+, #|s on ranks)|rk[A-Z]CCL\(|mpleted (?:NCCL )?work:"
        r"|redBarrier|t stuck for|r timed out!|rder dump signal|bal timeout|ur best knowledge)"
    ),
    parse,
)

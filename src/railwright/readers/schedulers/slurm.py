"""Slurm's jobs and nodes, from squeue, sinfo and scontrol. Their manual pages give the states and titles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, counted, quoted
from railwright.readers.format import Format, Parsed, Source
from railwright.readers.jobs.documents import as_list, as_object, as_text, documents
from railwright.readers.ports.blocks import Account
from railwright.readers.schedulers.table import TEXT, Columns, rows
from railwright.records.scheduler import Jobs, Nodes, ScheduledJob, ScheduledNode

SQUEUE = 'squeue -o "%i|%j|%u|%T|%D|%N"'
SINFO = 'sinfo -o "%P|%a|%T|%D|%N"'

_HOST_TITLES = ("NODELIST", "NODELIST(REASON)", "HOSTNAMES")
_DEFAULT_HEADER = "JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)"
_SHARED_CELLS = {"NODES": r"\d[\d.]*K?(?:-\d+)?", "NODELIST": r"\S*", "REASON": TEXT, "COMMENT": TEXT}
_JOB_CELLS = _SHARED_CELLS | {
    "JOBID": r"\d+(?:[_+]\S*)?",
    "NAME": TEXT,
    "ST": r"[A-Z]{1,3}",
    "STATE": r"[A-Z_]+",
    "TIME": r"[\d:-]+|INVALID",
    "NODELIST(REASON)": r"\(.*|\S*",
}
_NODE_CELLS = _SHARED_CELLS | {
    "STATE": r"(?i:n/a|idle|allo|mix|dr|down|comp|fail|fut|mai|res|pl|pow|unk|inv|boot|reb|npc|perf|blo)\S*",
    "AVAIL": r"up|down|drain|inact\w*|n/a",
    "TIMESTAMP": r"\d\S*|Unknown",
}
# The states, short and long, of a job that has no hosts yet or has given them back.
_HOLDS_NO_HOST = re.compile(
    r"PD|CD|CA|F|TO|NF|PR|BF|DL|OOM|RD|RF|RH|RQ|RV|SE|COMPLETED"
    r"|(?:PEND|CANC|FAIL|TIME|NODE|PREE|BOOT|DEAD|OUT_|RESV|REQU|REVO|SPEC).*"
)
_HARMLESS_FLAGS = {"cloud", "dynamic", "dynamic_norm", "dynamic_future"}
_HOST = re.compile(r"\w[\w.-]*(?<![.-])")
_RECORD = re.compile(r"(JobId|NodeName)=\S+ +(?:JobName|Name|ArrayJobId|HetJobId|Arch|CoresPerSocket)=")
_FIELD = re.compile(r"(?<!\S)([A-Z][\w:/]*)=")


def _hosts(account: Account, line: int, what: str, names: str, count: str) -> tuple[str, ...]:
    """The hosts in a list, of which Slurm says there are `count`. If any is missing: none, and a warning."""
    try:
        hosts = tuple(dict.fromkeys(hostlist.expand(names)))
    except RailwrightError:
        hosts = ()
    if not hosts or not all(map(_HOST.fullmatch, hosts)):
        why = f"its node list {quoted(names)} is cut short or damaged" if names else "it has no node list"
    elif count.isdecimal() and len(hosts) < float(count):
        why = f"its node list names {counted(len(hosts), 'node')} of {count}"
    else:
        return hosts
    account.warning(line, f"{what} is left out: {why}")
    return ()


def _job(
    account: Account, line: int, id: str, name: str, user: str, state: str, names: str, count: str = ""
) -> Iterator[ScheduledJob]:
    """The job, if it holds hosts. One that is ending has given some back, so its count is too high."""
    is_running = "RUNNING".startswith(state)
    if _HOLDS_NO_HOST.fullmatch(state) or not (is_running or names):
        return
    if hosts := _hosts(account, line, f"Job {id}", names, count if is_running else ""):
        yield ScheduledJob(line, id.partition("+")[0], name, user, hosts, is_running)


def _node(line: int, name: str, state: str, reason: str) -> ScheduledNode:
    """Any suffix or flag, as in `idle*`, `idle~` or `IDLE+DRAIN`, means that a job cannot start there now."""
    is_idle = set(state.lower().split("+")) - _HARMLESS_FLAGS == {"idle"}
    reason = "" if reason in ("none", "(null)") else reason
    return ScheduledNode(line, name, ": ".join(filter(None, (state.lower(), reason))), is_idle)


def _node_list(row: dict[str, str], columns: Columns) -> str:
    """A row's node list. It ends in `...` if it may be cut to its column, and no count would show that."""
    title = next((title for title in _HOST_TITLES if title in row), None)
    if title is None or row[title].startswith("(") or row[title] == "n/a":
        return ""
    names = row[title]
    is_whole = "NODES" in row and (names.endswith("]") or "," not in names)  # or else its count shows it
    return f"{names}..." if not is_whole and columns.may_be_cut(title, names) else names


def parse_squeue(source: Source) -> Parsed[Jobs] | None:
    account, jobs = Account(source), list[ScheduledJob]()
    for line, row, columns in rows(account, lambda titles: "JOBID" in titles, _JOB_CELLS, _DEFAULT_HEADER):
        state, names = row.get("ST") or row.get("STATE", ""), _node_list(row, columns)
        if state or names or row.keys().isdisjoint(_HOST_TITLES):
            name, user, count = (row.get(title, "") for title in ("NAME", "USER", "NODES"))
            jobs += _job(account, line, row["JOBID"], name, user, state, names, count)
    return account.parsed(Jobs(tuple(jobs)))


def _is_sinfo(titles: set[str]) -> bool:
    has_state = not titles.isdisjoint(("STATE", "REASON"))
    return has_state and "JOBID" not in titles and not titles.isdisjoint(("NODELIST", "HOSTNAMES"))


def parse_sinfo(source: Source) -> Parsed[Nodes] | None:
    account, nodes, closed = Account(source), list[ScheduledNode](), list[ScheduledNode]()
    lists_available = False
    for line, row, columns in rows(account, _is_sinfo, _NODE_CELLS):
        lists_available |= "STATE" in row and columns.titles[0] != "REASON"
        state, reason, count = (row.get(title, "") for title in ("STATE", "REASON", "NODES"))
        if count == "0" or (not state and reason == "none"):
            continue
        for name in _hosts(account, line, "A row", _node_list(row, columns), count):
            node = _node(line, name, state, reason)
            if node.is_available and row.get("AVAIL", "up") != "up":
                closed.append(ScheduledNode(line, name, f"its partition is {row['AVAIL']}", False))
            else:
                nodes.append(node)
    in_open_partition = {node.name for node in nodes}
    nodes += [node for node in closed if node.name not in in_open_partition]
    return account.parsed(Nodes(tuple(nodes), lists_available)) if nodes or account.warnings else None


def _records(account: Account, kind: str) -> list[tuple[int, dict[str, str]]]:
    """scontrol's records of one kind. A value runs to the next key, and the first of two keys counts."""
    records: list[tuple[int, dict[str, str]]] = []
    is_open = False
    for number, line in zip(account.source.numbers, map(str.strip, account.source.lines), strict=True):
        if start := _RECORD.match(line):
            if is_open := start[1] == kind:
                records.append((number, {}))
        elif line and not _FIELD.match(line):
            is_open = False
        if is_open and line:
            _, *pieces = _FIELD.split(line)
            for key, value in zip(pieces[::2], pieces[1::2], strict=True):
                records[-1][1].setdefault(key, value.strip().removeprefix("(null)"))
            account.lines.add(number)
    return records


def parse_scontrol_jobs(source: Source) -> Parsed[Jobs] | None:
    account, jobs = Account(source), list[ScheduledJob]()
    for line, fields in _records(account, "JobId"):
        id = fields.get("HetJobId", fields["JobId"])
        if "ArrayJobId" in fields and "ArrayTaskId" in fields:
            id = f"{fields['ArrayJobId']}_{fields['ArrayTaskId']}"
        keys = ("JobName", "UserId", "JobState", "NodeList", "NumNodes")
        name, user, state, names, count = (fields.get(key, "") for key in keys)
        jobs += _job(account, line, id, name, user.partition("(")[0], state, names, count)
    return account.parsed(Jobs(tuple(jobs)))


def parse_scontrol_nodes(source: Source) -> Parsed[Nodes] | None:
    account, nodes = Account(source), []
    for line, fields in _records(account, "NodeName"):
        if "State" in fields:
            nodes.append(_node(line, fields["NodeName"], fields["State"], fields.get("Reason", "")))
        else:
            account.warning(line, f"Node {quoted(fields['NodeName'])} is left out: it has no state")
    return account.parsed(Nodes(tuple(nodes)))


def _number(value: object) -> str:
    """A number as text, or nothing if it is unset. Since 23.02 it is wrapped in an object."""
    if isinstance(value, dict):
        value = value.get("number") if value.get("set") else None
    return str(value) if isinstance(value, int) else ""


def _flags(value: object) -> list[str]:
    """A state and its flags. Older releases give one word."""
    return list(filter(None, map(as_text, as_list(value) or [value])))


def _listed(account: Account, key: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The items under a key of Slurm's JSON, each with the document's first line."""
    for document, numbers in documents(account.source):
        if "meta" in document and isinstance(document.get(key), list):
            account.lines.update(numbers)
            for error in as_list(document.get("errors")):
                account.warning(
                    numbers[0], f"Slurm reports an error: {quoted(as_object(error).get('error'))}"
                )
            yield from ((numbers[0], as_object(item)) for item in document[key])


def parse_json(source: Source) -> Parsed[Jobs] | Parsed[Nodes] | None:
    account, jobs, nodes = Account(source), list[ScheduledJob](), []
    for line, item in _listed(account, "jobs"):
        keys = ("job_id", "het_job_id", "array_job_id", "array_task_id", "node_count")
        id, whole, array, task, count = (_number(item.get(key)) for key in keys)
        if array.strip("0") and task:
            id = f"{array}_{task}"
        elif whole.strip("0"):
            id = whole
        name, user, names = (as_text(item.get(key)) or "" for key in ("name", "user_name", "nodes"))
        states = _flags(item.get("job_state")) or [""]
        state = "COMPLETING" if "COMPLETING" in states else states[0]
        jobs += _job(account, line, id, name, user, state, names, count)
    if account.lines:
        return account.parsed(Jobs(tuple(jobs)))
    for line, item in _listed(account, "nodes"):
        state = "+".join(_flags(item.get("state")) + _flags(item.get("state_flags")))
        if name := as_text(item.get("name")) or "":
            nodes.append(_node(line, name, state, as_text(item.get("reason")) or ""))
    return account.parsed(Nodes(tuple(nodes)))


def _parse_without_header(source: Source) -> Parsed[Jobs] | None:
    return None if "JOBID" in source.text else parse_squeue(source)


def _parse_by_host_name(source: Source) -> Parsed[Nodes] | None:
    return None if "NODELIST" in source.text else parse_sinfo(source)


_SQUEUE = Format(
    "squeue", "Slurm's jobs and their hosts", SQUEUE, "real output", re.compile("JOBID"), parse_squeue
)
_SINFO = Format(
    "sinfo", "The states of Slurm's nodes", SINFO, "real output", re.compile("NODELIST"), parse_sinfo
)
FORMATS = (
    _SQUEUE,
    replace(_SQUEUE, signature=re.compile(r" R +[\d-]+:[\d:]+ +\d+ +\w"), parse=_parse_without_header),
    _SINFO,
    replace(_SINFO, signature=re.compile("HOSTNAMES"), parse=_parse_by_host_name),
    Format(
        "scontrol-job",
        "Slurm's jobs, in full",
        "scontrol show job",
        "real output",
        re.compile(r"JobId=\d"),
        parse_scontrol_jobs,
    ),
    Format(
        "scontrol-node",
        "Slurm's nodes, in full",
        "scontrol show node",
        "real output",
        re.compile("NodeName="),
        parse_scontrol_nodes,
    ),
    Format(
        "slurm-json",
        "Slurm's jobs or nodes, as JSON",
        "squeue --json",
        "real output",
        re.compile(r'"[Ss]lurm" ?:'),
        parse_json,
        is_bulky=True,
    ),
)

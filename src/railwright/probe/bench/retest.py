"""The retest of repaired links: the runs that cross them, between two readings of their ends."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from railwright.base.errors import RailwrightError
from railwright.base.notes import warning
from railwright.fabric.model import Fabric
from railwright.fabric.name_index import rdma_name
from railwright.fabric.table import NONE
from railwright.probe.bench.links import Load, coverage_of, leaf_loads, runs_of, singly
from railwright.probe.bench.pairing import Pair
from railwright.probe.bench.result import BenchPlan, Part, Query
from railwright.probe.bench.survey import Survey
from railwright.snapshot.rates import proper_rates

_PARTNERS = 2  # so that a slow partner is not taken for a slow link
_MOST_TARGETS = 32  # to which the tables are followed from every leaf
_MOST_SINGLE_PORTS, _TWIN_PORTS = 41, (64, 65)  # of a switch. SHARP's aggregation node has the last port


def as_repaired(fabric: Fabric, links: list[int]) -> Fabric:
    """The fabric with these links at their proper rates, which a dump from before the repair may not show."""
    rates_gbps = fabric.links.rate_gbps.copy()
    rates_gbps[links] = proper_rates(fabric)[links]
    return replace(fabric, links=replace(fabric.links, rate_gbps=rates_gbps))


def retest_plan(survey: Survey, links: list[int]) -> BenchPlan:
    """One part that retests these links."""
    fabric = survey.fabric
    rows = [row for link in links for row in (2 * link, 2 * link + 1)]
    between = sorted(set(survey.graph.directed_link.tolist()).intersection(rows))
    near = singly(survey, list(dict.fromkeys(_host_pairs(survey, set(rows)))))
    if survey.routes:
        far = singly(survey, list(dict.fromkeys(p for row in between for p in _pinning_pairs(survey, row))))
    else:
        far = _heaviest_loads(survey, between)
    runs = runs_of(survey, near, False, False)
    rounds = runs[-1].round if runs else 0
    is_spread = not survey.routes
    runs += tuple(
        replace(run, round=rounds + run.round) for run in runs_of(survey, far, is_spread, is_spread)
    )
    if not runs:
        why = "no route in the tables takes it" if between and survey.routes else "no two GPU hosts need it"
        raise RailwrightError(
            f"no run can cross {fabric.link_name(rows[0])}: {why}. Plan from a dump that was taken after the "
            "link came back, and with enough --hosts."
        )
    queries = tuple(dict.fromkeys(_queries(survey, rows, runs[0].hosts[0], runs[0].adapters[0].device)))
    part = Part("1", "retest", "Retest after a repair", "ib_write_bw", "Gb/s", runs, queries)
    hosts = sorted({host for run in runs for host in run.hosts} | {query.host for query in queries})
    coverage = coverage_of(survey, near, far, set(links))
    gpus = int(fabric.host_gpus[survey.network.job.hosts].min())
    notes = tuple(_notes(survey, rows, bool(between)))
    return BenchPlan(fabric.name, tuple(hosts), gpus, survey.network.routing, (part,), coverage, notes)


def _host_pairs(survey: Survey, rows: set[int]) -> Iterator[Pair]:
    """Each adapter both ways with others, on its own leaf if it can be."""
    ends = survey.ends
    for own, end in enumerate(ends):
        if end.row in rows:
            others = [
                i for i, one in enumerate(ends) if one.component == end.component and one.node != end.node
            ]
            others.sort(key=lambda i: (ends[i].switch != end.switch, ends[i].row in rows, -ends[i].host_gbs))
            for other in others[:_PARTNERS]:
                yield from ((own, other), (other, own))


def _pinning_pairs(survey: Survey, row: int) -> list[Pair]:
    """Pairs that the tables send out of a switch's port, by the shortest paths."""
    ends = survey.ends
    cabled = [i for i, end in enumerate(ends) if end.switch != NONE]
    rows = np.array([ends[i].row for i in cabled], int)
    first_hops = survey.follow(np.full(len(rows), survey.graph.far_switch[row ^ 1]), rows)[0][:, 0]
    found: list[tuple[int, Pair]] = []
    for place in np.flatnonzero(first_hops == row)[:_MOST_TARGETS].tolist():
        target = cabled[place]
        senders = {ends[i].switch: i for i in cabled if ends[i].node != ends[target].node}
        paths = survey.follow(np.array(list(senders), int), np.full(len(senders), rows[place]))[0]
        for sender, path in zip(senders.values(), paths.tolist(), strict=True):
            if row in path:
                found.append((len(path) - path.count(NONE), (sender, target)))
    found.sort()
    shortest = [pair for hops, pair in found if hops == found[0][0]]
    return shortest[:1] + shortest[1:][-1:]


def _heaviest_loads(survey: Survey, rows: list[int]) -> list[Load]:
    """For each direction, the load of part 1c that sends most over it, if the routing spreads evenly."""
    loads, chosen = list(leaf_loads(survey)) if rows else [], set()
    for row in rows:
        sent = [len(load.pairs) * load.path.shares.get(row, 0) for load in loads]
        if any(sent):
            chosen.add(sent.index(max(sent)))
    return [loads[i] for i in sorted(chosen)]


def _queries(survey: Survey, rows: list[int], asker: str, adapter: str) -> Iterator[Query]:
    """A host reads its own end. An InfiniBand switch's end is read in band, by `asker`'s `adapter`."""
    fabric = survey.fabric
    devices, is_infiniband = fabric.devices, fabric.transport == "infiniband"
    for row in rows:
        device, number = int(fabric.ports.device[row]), int(fabric.ports.number[row])
        if devices.host[device] != NONE:
            host, own = fabric.hosts.name[devices.host[device]], rdma_name(fabric.names.label(device))
            counters = f"/sys/class/infiniband/{own}/ports/{number}/counters"
            yield Query(host, f"{host}-ibstat", ("ibstat",), is_repeated=False)
            yield Query(host, f"end{row}-counters", ("grep", "-rs", ".", counters))
            yield Query(host, f"end{row}-mlxlink", ("mlxlink", "-d", own, "-m", "-c"))
        elif is_infiniband and (lid := int(devices.lid[device])) and (guid := int(devices.guid[device])):
            perfquery = "perfquery", "-C", adapter, "-G", f"{guid:#018x}", str(number)
            yield Query(asker, f"end{row}-counters", perfquery)
            if label := _mlxlink_label(int(devices.port_count[device]), number):
                mlxlink = "mlxlink", "-d", f"lid-{lid},{adapter}", "-p", label, "-m", "-c"
                yield Query(asker, f"end{row}-mlxlink", mlxlink)
        elif is_infiniband:
            sweep = "ibqueryerrors", "-C", adapter, "--skip-sl", "--report-port", "--data"
            yield Query(asker, "ibqueryerrors", sweep)
    if is_infiniband:
        yield Query(asker, "ibnetdiscover", ("ibnetdiscover", "-C", adapter), is_repeated=False)
    if survey.routes:
        yield Query(asker, "dump_fts", ("dump_fts", "-C", adapter, "-n"), is_repeated=False)


def _mlxlink_label(port_count: int, number: int) -> str | None:
    """mlxlink takes the panel's label of a switch's port. That of a split port is not known."""
    if port_count in _TWIN_PORTS:
        return f"{(number + 1) // 2}/{2 - number % 2}"
    return str(number) if 0 < port_count <= _MOST_SINGLE_PORTS else None


def _notes(survey: Survey, rows: list[int], has_switch_link: bool) -> Iterator[str]:
    fabric = survey.fabric
    if has_switch_link and survey.routes:
        yield (
            "The runs cross the link only while the switches have this fabric's tables, with adaptive "
            "routing off. A repair changes the tables, so plan from a dump_fts that was taken after it."
        )
    elif has_switch_link:
        yield warning(
            "No run is sure to cross a link between switches, as no static table gives its path. The runs "
            "load the links around it too, and only its counters show what it carried."
        )
    devices = fabric.ports.device[rows]
    switches = devices[fabric.devices.host[devices] == NONE]
    if fabric.transport != "infiniband":
        yield "The script reads no Ethernet switch. Run `railwright collect --switch`'s script around it."
    elif not (fabric.devices.lid[switches].all() and fabric.devices.guid[switches].all()):
        yield (
            "This fabric lacks the switches' addresses, so their ends are read only by ibqueryerrors, which "
            "cannot show a port clean. Plan from a dump to read them in full."
        )

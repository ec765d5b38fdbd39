"""Step 1: ib_write_bw over each host's links, and over the links between switches."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass

from railwright.fabric.table import NONE
from railwright.probe.bench.pairing import Pair, partners, rounds_of
from railwright.probe.bench.pinning import pinning_pairs
from railwright.probe.bench.result import Adapter, BenchRun, Coverage, Part
from railwright.probe.bench.survey import End, Survey, SwitchPath

_QUEUE_PAIRS = 4
_HASHED_QUEUE_PAIRS = 16  # so that ECMP has flows enough for every uplink
_FILLED = 0.9


@dataclass(frozen=True)
class Load:
    """Runs that go together between the same two switches. Usually there is one."""

    pairs: list[Pair]
    path: SwitchPath


def link_parts(survey: Survey) -> tuple[list[Part], Coverage, list[str]]:
    """The three parts of step 1, the links that they cover, and notes."""
    ends = survey.ends
    pairs = partners(
        [end.switch for end in ends], [end.component for end in ends], [end.node for end in ends]
    )
    pairs.sort(key=lambda pair: (ends[pair[0]].nic, ends[pair[0]].plane))
    near = singly(survey, pairs)
    notes = []
    if survey.routes:
        pinning, is_thorough = pinning_pairs(survey)
        far, title = singly(survey, pinning), "Switch links, on known paths"
        if not is_thorough:
            notes.append("The fabric is too large to try every path, so some untested links may have one.")
    else:
        far, title = list(leaf_loads(survey)), "Each leaf's uplinks at once"
    parts = [
        Part(id, name, words, "ib_write_bw", "Gb/s", runs_of(survey, loads, on_gpu, is_grouped))
        for id, name, words, loads, on_gpu, is_grouped in (
            ("1a", "host-links", "Host links, in host memory", near, False, False),
            ("1b", "gpudirect", "Host links, in GPU memory", near, True, False),
            ("1c", "switch-links", title, far, not survey.routes, not survey.routes),
        )
    ]
    return parts, coverage_of(survey, near, far), notes


def singly(survey: Survey, pairs: list[Pair]) -> list[Load]:
    """Each pair as a load of its own."""
    return [Load([pair], path) for pair, path in zip(pairs, survey.paths(pairs), strict=True)]


def _needs(end: End, on_gpu: bool) -> list[Hashable]:
    """NICs share the path to host memory, so there a host is in one run at a time."""
    return [(end.node, link) for link in end.to_gpu] if on_gpu else [(end.node, NONE)]


def _rate_gbs(client: End, server: End, on_gpu: bool, path_gbs: float = math.inf) -> float:
    rates = [path_gbs, *(end.gpu_gbs if on_gpu else end.host_gbs for end in (client, server))]
    return math.nan if any(map(math.isnan, rates)) else min(rates)


def leaf_loads(survey: Survey) -> Iterator[Load]:
    """Each leaf sends to the next of its size, by as many adapters as the path there carries at full rate."""
    ends, rail = survey.ends, survey.fabric.devices.rail[survey.graph.devices]
    components: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for i, end in enumerate(ends):
        if end.switch != NONE:
            components[end.component][end.switch].append(i)
    leaf_pairs: list[tuple[list[int], list[int]]] = []
    for leaves in components.values():
        ring = [leaves[leaf] for leaf in sorted(leaves, key=lambda s: (-len(leaves[s]), rail[s], s))]
        leaf_pairs += zip(ring, ring[1:] + ring[:1], strict=True) if len(ring) > 1 else ()
    paths = survey.paths([(senders[0], receivers[0]) for senders, receivers in leaf_pairs])
    for (senders, receivers), path in zip(leaf_pairs, paths, strict=True):
        pairs: list[Pair] = []
        taken: set[Hashable] = set()
        free, room_gbs = receivers[len(receivers) // 2 :] + receivers[: len(receivers) // 2], path.most_gbs
        for a in senders:
            if not taken.isdisjoint(_needs(ends[a], True)):
                continue
            fit = (
                b for b in free if ends[b].node != ends[a].node and taken.isdisjoint(_needs(ends[b], True))
            )
            if (b := next(fit, None)) is None:
                continue
            room_gbs -= _rate_gbs(ends[a], ends[b], True)
            if pairs and room_gbs < -1e-6:
                break
            pairs.append((a, b))
            free.remove(b)
            taken.update(_needs(ends[a], True), _needs(ends[b], True))
        if pairs:
            yield Load(pairs, path)


def runs_of(survey: Survey, loads: Sequence[Load], on_gpu: bool, is_grouped: bool) -> tuple[BenchRun, ...]:
    """The runs of these loads, in rounds."""
    ends, runs = survey.ends, []
    rounds = rounds_of(
        [*load.path.shares, *(need for pair in load.pairs for i in pair for need in _needs(ends[i], on_gpu))]
        for load in loads
    )
    for number, (load, round) in enumerate(zip(loads, rounds, strict=True), 1):
        path = load.path
        is_hashed = survey.network.routing == "ecmp" and path.shares
        for a, b in load.pairs:
            rate_gbs = _rate_gbs(ends[a], ends[b], on_gpu, path.most_gbs)
            runs.append(
                BenchRun(
                    round,
                    (ends[a].host, ends[b].host),
                    None if math.isnan(rate_gbs) else 8 * rate_gbs,
                    tuple(Adapter(e.device, e.number, e.gpu if on_gpu else None) for e in (ends[a], ends[b])),
                    _HASHED_QUEUE_PAIRS if is_hashed else _QUEUE_PAIRS,
                    number if is_grouped else None,
                    tuple(map(survey.fabric.port_name, path.shares)) if path.is_known else (),
                )
            )
    return tuple(sorted(runs, key=lambda run: run.round))


def coverage_of(survey: Survey, near: list[Load], far: list[Load], only: Set[int] | None = None) -> Coverage:
    """What the loads of host links and of switch links test, of all links or of `only` some."""
    fabric, ends = survey.fabric, survey.ends
    met: list[set[int]] = [set() for _ in ends]
    for a, b in (pair for load in near for pair in load.pairs):
        met[a].add(b)
        met[b].add(a)

    runs_at: dict[int, list[int]] = defaultdict(list)  # by link
    pinned_ports, filled, crossed = set[int](), set[int](), set[int]()
    for number, load in enumerate((*near, *far)):
        path = load.path
        crossed.update(port // 2 for port in path.shares)
        if path.is_known:
            pinned_ports.update(path.shares)
            for port in path.shares:
                runs_at[port // 2].append(number)
        elif not survey.routes:
            sent_gbs = sum(_rate_gbs(ends[a], ends[b], True, path.most_gbs) for a, b in load.pairs)
            filled.update(
                port // 2
                for port, share in path.shares.items()
                if sent_gbs * share >= _FILLED * survey.capacity_gbs[port]
            )
    pinned = {port // 2 for port in pinned_ports if port ^ 1 in pinned_ports}
    alike = Counter(map(tuple, runs_at.values()))
    links = sorted(set((survey.graph.directed_link // 2).tolist()))
    partners_at = {end.row: others for end, others in zip(ends, met, strict=True)}
    if only is not None:
        links, pinned, filled = [link for link in links if link in only], pinned & only, filled & only
        crossed &= only
        rows = (row for row in fabric.adapter_ports().tolist() if row // 2 in only)
        partners_at = {row: partners_at.get(row, set()) for row in rows}
    return Coverage(
        host_links=len(partners_at),
        host_links_twice=sum(len(others) > 1 for others in partners_at.values()),
        host_links_untested=tuple(fabric.port_name(row) for row, others in partners_at.items() if not others),
        switch_links=len(links),
        switch_links_pinned=len(pinned),
        switch_links_told_apart=sum(alike[tuple(runs_at[link])] == 1 for link in pinned),
        switch_links_filled=len(filled),
        switch_links_partly=len(crossed - pinned - filled),
        switch_links_untested=tuple(
            f"{fabric.port_name(2 * link)} - {fabric.port_name(2 * link + 1)}"
            for link in links
            if link not in crossed
        ),
    )

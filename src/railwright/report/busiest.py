"""The busiest links, ranked, with the links that tie taken together."""

from dataclasses import dataclass

import numpy as np

from railwright.base.errors import counted
from railwright.fabric.grouping import Items
from railwright.fabric.model import Fabric
from railwright.fabric.table import Floats, Ints
from railwright.report.link_load import LinkLoad
from railwright.report.page import Cell, Link, Section, Table, view_link

_MOST_RANKS = 10
_LEAST_SHARE = 0.1  # of the highest load; a link with less is not busy
_MOST_NAMED = 8  # more links than this in one rank share a row


@dataclass(frozen=True)
class Rank:
    """Links that have the same load and rate, and join the same tiers."""

    links: Ints  # in the map's numbering
    ports: Ints  # of the fabric: the one that each link's busier direction leaves by
    load_percent: float
    rate_gbps: float
    busier: int  # how many links have a higher load


def thousandths(share: Floats) -> Ints:
    """Loads as the page holds them. Only an idle link has 0."""
    return np.maximum(np.rint(1000 * share), share > 0).astype(int)


def busiest_links(items: Items, load: LinkLoad, rates_gbps: Floats) -> list[Rank]:
    """The first ranks of the map's links, by the load in the busier direction."""
    both = thousandths(load.share.reshape(-1, 2)[items.links])
    ports, loads = 2 * items.links + both.argmax(axis=1), both.max(axis=1)
    used = np.flatnonzero(loads > _LEAST_SHARE * loads.max(initial=0))
    keys = np.column_stack([-loads, rates_gbps[items.links], np.sort(items.tier[items.ends])])[used]
    kinds, kind_of = np.unique(keys, axis=0, return_inverse=True)
    ranks = []
    for kind, (_, rate_gbps, *_) in enumerate(kinds[:_MOST_RANKS].tolist()):
        links = used[kind_of.ravel() == kind]
        own = int(loads[links[0]])
        ranks.append(Rank(links, ports[links], own / 10, rate_gbps, int(np.count_nonzero(loads > own))))
    return ranks


def busiest_section(fabric: Fabric, items: Items, ranks: list[Rank]) -> Section:
    """The table of these ranks. Each end of a link opens it in the map."""
    rows: list[list[Cell]] = []
    for number, rank in enumerate(ranks, 1):
        joined = sorted(items.ends[rank.links[0]].tolist(), key=lambda item: items.tier[item])
        kind = " and ".join(items.roles[item] for item in joined)
        figures: list[Cell] = [rank.busier + 1, rank.load_percent]
        is_shared = len(rank.links) > _MOST_NAMED
        for port in rank.ports[: 1 if is_shared else None].tolist():
            ends = [view_link(name, "map", name) for name in map(fabric.port_name, (port, port ^ 1))]
            if is_shared:
                count, kinds = len(rank.links), Link(f"{kind}: show on the map", f"map=&rank={number}")
                rows.append([*figures, *ends, rank.rate_gbps, count, kinds])
            else:
                rows.append([*figures, *ends, rank.rate_gbps, 1, kind])
    listed, every = sum(len(rank.links) for rank in ranks), len(items.links)
    sentences = [
        "Links by their predicted load in the busier direction, as a share of what each can carry.",
        f"The table covers {listed:,} of {counted(every, 'link')}; none of the rest is busier."
        if listed < every
        else f"The table covers all {counted(every, 'link')}.",
    ]
    if any(len(rank.links) > _MOST_NAMED for rank in ranks):
        sentences.append("Where many links of one kind tie, one row counts them and names the first.")
    header = "Rank", "Load (%)", "From", "To", "Rate (Gb/s)", "Links", "Between"
    return Section("Busiest links", [" ".join(sentences)], table=Table(header, rows), anchor="busiest-links")

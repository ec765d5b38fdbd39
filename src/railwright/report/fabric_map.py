"""The fabric map: its section, and the columns that its scripts draw from."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from railwright.base.errors import RailwrightError, counted
from railwright.base.limits import MOST_MAP_LINKS
from railwright.base.units import format_length, format_rate, format_size
from railwright.collectives.limit import LimitingLink
from railwright.collectives.options import HASHED_ROUTINGS
from railwright.collectives.result import Prediction
from railwright.fabric import networks
from railwright.fabric.grouping import Items, zones_of
from railwright.fabric.health import Health
from railwright.fabric.model import Fabric, Kind
from railwright.fabric.table import NONE, Floats, Ints
from railwright.report.busiest import busiest_links, busiest_section, thousandths
from railwright.report.link_load import LinkLoad
from railwright.report.marks import Mark
from railwright.report.page import Section, Viewer
from railwright.snapshot.rates import is_slow, proper_rates

_FEW_SHARE = 0.25  # more of the loaded links than this, all as full, are the design and no one bottleneck


def map_section(
    fabric: Fabric,
    health: Health,
    marks: Sequence[Mark],
    prediction: Prediction | None,
    load: LinkLoad | None,
    *,
    by_health: bool,
    planned_gbps: Floats | None = None,
) -> Section:
    """The interactive map of the backend. It opens coloured by load, or `by_health`.

    A link is shown as slow below its `planned_gbps`, or where that is not known, below similar links.
    """
    items = Items(fabric)
    if len(items.links) > MOST_MAP_LINKS:
        raise RailwrightError(f"it draws up to {MOST_MAP_LINKS:,} links, and there are {len(items.links):,}.")
    sentences = ["The backend network, grouped by its wiring; the pods are numbered for this page only."]
    if prediction and load:
        row = prediction.rows[-1]
        sentences.append(
            f"Load is predicted: the share of a link's capacity that one {prediction.collective} of "
            f"{format_size(row.size_bytes)} on {counted(prediction.ranks, 'GPU')} uses, by {row.algorithm}."
        )
        if prediction.routing in HASHED_ROUTINGS:
            sentences.append("It is for one hash seed. Another would load other links between switches.")
        marks = [*marks, _bottleneck(prediction.bottleneck, load)]
    elif not fabric.host_gpus.any():
        sentences.append(
            "It shows no load and no busiest links, because a dump does not say what is inside its hosts. "
            "To get them, name the server, such as `--node dgx-h100`; `railwright catalog nodes` lists them."
        )
    zones, others = zones_of(items)
    kept = health.links
    rates_gbps = np.where(kept > 0, fabric.links.rate_gbps * kept, 0)
    proper_gbps = proper_rates(fabric)
    if planned_gbps is not None:
        proper_gbps = np.where(np.isnan(planned_gbps), proper_gbps, planned_gbps)
    ranks = busiest_links(items, load, rates_gbps) if load else []
    data = {
        "items": _item_columns(fabric, items),
        "links": _link_columns(fabric, items, rates_gbps, proper_gbps, load),
        "aliases": _aliases(fabric, items),
        "uncabled": _uncabled(fabric),
        "ranks": [rank.links for rank in ranks],
        "zones": [asdict(zone) for zone in zones],
        "others": others,
        "zoneWord": _zone_word(fabric, len(zones)),
        "marks": _placed(fabric, items, marks),
        "mode": "load" if load and not by_health else "health",
    }
    parts = [busiest_section(fabric, items, ranks)] if ranks else []
    return Section("Fabric map", [" ".join(sentences)], viewer=Viewer("map", data), parts=parts)


def coded(values: Iterable[Any]) -> dict[str, Any]:
    """A column with few distinct values, as those and a position among them for each row."""
    positions: dict[Any, int] = {}
    codes = np.array([positions.setdefault(value, len(positions)) for value in values], int)
    return {"values": list(positions), "codes": codes}


def _zone_word(fabric: Fabric, zones: int) -> str:
    if dci := networks.dci(fabric):
        return "Site" if dci.sites == zones else "Part"
    return "Subnet" if fabric.has_kind(Kind.ROUTER).any() else "Connected component"


def _bottleneck(text: str, load: LinkLoad) -> Mark:
    loaded = np.count_nonzero(load.share.reshape(-1, 2).any(axis=1))
    if len(load.limiting) > max(1, _FEW_SHARE * loaded):
        return Mark("limit", "No single link is the bottleneck", f"The limit is {text}.")
    if len(load.limiting):
        return Mark(
            "limit", "Bottleneck", f"{text}." if len(load.limiting) > 1 else "", load.limiting.tolist()
        )
    hosts = []
    if isinstance(text, LimitingLink) and text.host is not None and not text.others_as_full:
        hosts = [text.host]
    return Mark("limit", "The limit is not a backend link", f"It is {text}.", hosts=hosts)


def _item_columns(fabric: Fabric, items: Items) -> dict[str, Any]:
    devices = fabric.devices.take(items.devices)
    nodes = [
        *(f"{topology.node}, {counted(topology.gpus, 'GPU')}" for topology in fabric.node_topologies),
        "",
    ]
    models = [fabric.parts[key].get("title", "") if key else "" for key in devices.part]
    return {
        "name": items.names,
        "tier": items.tier,
        "rail": items.rail,
        "ports": items.spread(NONE, fabric.devices.port_count),
        "role": coded(items.roles),
        "model": coded([*(nodes[topology] for topology in fabric.hosts.node_topology), *models]),
        "guid": coded(
            [*[""] * items.hosts, *(f"{guid:#018x}" if guid else "" for guid in devices.guid.tolist())]
        ),
        "place": _places(fabric, items),
    }


def _places(fabric: Fabric, items: Items) -> list[str]:
    """The rack and unit of each."""
    places = [""] * len(items.names)
    if len(fabric.racks):
        drawn = np.flatnonzero((items.of_device != NONE) & (fabric.devices.box != NONE))
        for item, first in zip(*np.unique(items.of_device[drawn], return_index=True), strict=True):
            places[item] = fabric.box_place(fabric.devices.box[drawn[first]])
    return places


def _ports(items: Items) -> Ints:
    """The fabric's port at each end. Ends 2i and 2i + 1 are those of the map's link i."""
    return (2 * items.links[:, None] + (0, 1)).ravel()


def _link_columns(
    fabric: Fabric, items: Items, rates_gbps: Floats, proper_gbps: Floats, load: LinkLoad | None
) -> dict[str, Any]:
    ports, links = _ports(items), fabric.links.take(items.links)
    within = [
        "" if host == NONE else f"{fabric.names.label(device) or 'adapter'}:"
        for device, host in enumerate(fabric.devices.host.tolist())
    ]
    named = zip(fabric.ports.interface[ports].tolist(), fabric.ports.number[ports].tolist(), strict=True)
    labels = [interface or number for interface, number in named]
    ends = zip(fabric.ports.device[ports].tolist(), labels, strict=True)
    figures = (
        np.nan_to_num(rates_gbps[items.links], nan=NONE).tolist(),
        np.nan_to_num(proper_gbps[items.links]).tolist(),
        np.nan_to_num(links.length_m).tolist(),
    )
    kinds = coded(zip(*figures, links.supply.tolist(), strict=True))
    kinds["values"] = [_cable(fabric, *kind) for kind in kinds["values"]]
    return {
        "item": items.ends.ravel(),
        "port": coded(f"{within[device]}{number}" for device, number in ends),
        "cable": kinds,
        "load": thousandths(load.share[ports]) if load else None,
    }


def _cable(
    fabric: Fabric, rate_gbps: float, proper_gbps: float, length_m: float, supply: int
) -> dict[str, str]:
    return {
        "rate": "unknown" if rate_gbps == NONE else format_rate(rate_gbps) if rate_gbps else "failed",
        "proper": format_rate(proper_gbps) if rate_gbps > 0 and is_slow(rate_gbps, proper_gbps) else "",
        "length": format_length(length_m) if length_m else "",
        "medium": "" if supply == NONE else fabric.supplies.medium[supply],
    }


def _aliases(fabric: Fabric, items: Items) -> dict[str, Any]:
    """The other names of ends: an adapter's GUID, a port's own, a MAC, a netdev, a cage or a plan's place."""
    ports = fabric.ports.take(_ports(items))
    device_guids = fabric.devices.guid[ports.device]
    of_adapters = np.flatnonzero((device_guids != 0) & (fabric.devices.host[ports.device] != NONE))
    of_ports = np.flatnonzero((ports.guid != 0) & (ports.guid != device_guids))
    named, placed = np.flatnonzero(ports.alias.astype(bool)), np.flatnonzero(ports.place.astype(bool))
    guids = [*device_guids[of_adapters].tolist(), *ports.guid[of_ports].tolist()]
    return {
        "end": np.concatenate([of_adapters, of_ports, named, placed]),
        "text": [*(f"{guid:#018x}" for guid in guids), *ports.alias[named], *ports.place[placed]],
    }


def _uncabled(fabric: Fabric) -> dict[str, Any]:
    """The GUIDs of adapters that have no link, and their hosts."""
    devices = fabric.devices
    bare = (np.bincount(fabric.ports.device, minlength=len(devices)) == 0) & (devices.guid != 0)
    bare &= devices.host != NONE
    return {"guid": [f"{guid:#018x}" for guid in devices.guid[bare].tolist()], "host": devices.host[bare]}


def _placed(fabric: Fabric, items: Items, marks: Sequence[Mark]) -> list[dict[str, Any]]:
    """In the map's numbering. A link that it does not draw, such as an NVLink cable, marks its host."""
    drawn, placed = np.full(len(fabric.links), NONE), []
    drawn[items.links] = np.arange(len(items.links))
    for mark in marks:
        links = np.array(mark.links, int)
        hosts = fabric.devices.host[fabric.link_ends[links[drawn[links] == NONE]]].ravel()
        own = {*mark.hosts, *items.of_device[list(mark.devices)].tolist(), *hosts.tolist()} - {NONE}
        words = {key: getattr(mark, key) for key in ("tone", "title", "text", "anchor", "planned")}
        placed.append(words | {"links": drawn[links][drawn[links] != NONE], "items": sorted(own)})
    return placed

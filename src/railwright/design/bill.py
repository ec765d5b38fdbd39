"""The bill of materials: what to order, the power that it uses and what it costs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from railwright.base.errors import listed
from railwright.base.hostlist import natural_key
from railwright.base.notes import Note, NoteCode, warning
from railwright.base.result import Result
from railwright.base.sheets import Sheet
from railwright.base.units import parse_share
from railwright.catalog.prices import Prices
from railwright.catalog.products import PartNumber, part_number
from railwright.catalog.sections import built_in_catalog
from railwright.catalog.user import catalog_of
from railwright.design.totals import Item, Totals, total
from railwright.fabric.cages import cages_of
from railwright.fabric.model import Fabric, Kind, Network
from railwright.fabric.table import NONE, Flags

_KINDS = ("switch", "router", "gateway", "server", "adapter", "transceiver", "cable")


@dataclass(frozen=True)
class Bill(Result):
    """The parts of a fabric's networks, with totals for each network and for all of them."""

    name: str
    gpus: int
    currency: str
    items: tuple[Item, ...]
    networks: dict[str, Totals]
    total: Totals
    notes: tuple[str, ...]

    _TABLES = ("items",)


class Line(NamedTuple):
    """One kind of part in a bill, before quantities and the user's prices are applied."""

    network: int
    kind: str
    part: str
    description: str
    power_w: float = 0
    price_usd: float | None = None
    price_source: str = "included"  # in the price and the power of the nodes or their racks
    medium: str | None = None
    fibre: bool = False
    cage: str | None = None  # of an adapter
    number: PartNumber | None = None


def bill_of_materials(fabric: Fabric, *, spares: str | float = "2%") -> Bill:
    """List the parts of a designed fabric's networks. `spares` is a share of each part."""
    share = parse_share(spares)
    fabric.require_cabling("a bill of materials")
    prices, gpus = Prices.from_parts(fabric.parts), int(fabric.host_gpus.sum())
    items = priced(count_parts(fabric), prices, share)
    networks = {}
    for network in Network:
        if in_network := [item for item in items if item.network == network.label]:
            networks[network.label] = total(in_network, gpus, *_links_and_cages(fabric, network))
    counts = (sum(getattr(totals, name) for totals in networks.values()) for name in ("links", "cages"))
    notes = _notes(items, prices, share)
    return Bill(fabric.name, gpus, prices.currency, items, networks, total(items, gpus, *counts), notes)


def _links_and_cages(fabric: Fabric, network: Network) -> tuple[int, int]:
    links = np.flatnonzero(fabric.links.network == network)
    cabled = links[(fabric.supplies.kind != "built-in")[fabric.links.supply[links]]]
    keys = np.sort(cages_of(fabric, np.append(2 * cabled, 2 * cabled + 1)).key)
    return len(links), int(np.count_nonzero(np.diff(keys, prepend=-1)))


def count_parts(fabric: Fabric, boxes: Flags | None = None, links: Flags | None = None) -> Counter[Line]:
    """Count the parts of a whole fabric, or of the boxes and links that the masks select."""
    boxes = np.ones(len(fabric.boxes), bool) if boxes is None else boxes
    links = np.ones(len(fabric.links), bool) if links is None else links
    counts: Counter[Line] = Counter()
    catalog = catalog_of(fabric)
    for line, count in (*_boxes(fabric, boxes), *_in_nodes(fabric, boxes), *_cabling(fabric, links)):
        counts[line._replace(number=part_number(catalog, line.part, line.cage))] += count
    return +counts


def _price_source(part: Any, figure: str) -> str:
    grade = part["sources"].get(figure, {}).get("grade")
    return "none" if grade is None else "user" if grade == "user" else "estimate"


def _boxes(fabric: Fabric, chosen: Flags) -> Iterator[tuple[Line, int]]:
    boxes = fabric.boxes.take(chosen & (fabric.boxes.role != "node") & (fabric.boxes.role != "pdu"))
    rows = zip(boxes.network.tolist(), boxes.role, boxes.part, (boxes.frame != NONE).tolist(), strict=True)
    for (network, role, key, in_frame), count in Counter(rows).items():
        if role == "storage":  # bought with its drives, as a system of its own
            power_w = float(boxes.power_w[boxes.role == role][0])
            yield Line(network, "server", "storage-server", "Storage server", power_w, None, "none"), count
            continue
        if role == "manager":
            power_w = float(boxes.power_w[boxes.role == role][0])
            yield Line(Network.BACKEND, "server", "fabric-manager", "UFM host", power_w, None, "none"), count
            continue
        part = fabric.parts[key]
        line = Line(network, role, part["name"], part["title"])
        priced_line = line._replace(
            power_w=part["figures"]["power_w"],
            price_usd=part["figures"].get("price_usd"),
            price_source=_price_source(part, "price_usd"),
        )
        yield line if in_frame else priced_line, count


def _in_nodes(fabric: Fabric, chosen: Flags) -> Iterator[tuple[Line, int]]:
    devices = fabric.devices
    adapters = (devices.kind == Kind.ADAPTER) & chosen[devices.box]
    columns = (column[adapters].tolist() for column in (devices.network, devices.part, devices.panel))
    for (network, key, panel), count in Counter(zip(*columns, strict=True)).items():
        part = fabric.parts[key]
        yield Line(network, "adapter", part["name"], part["title"], cage=fabric.panels[panel].form), count

    in_node = np.flatnonzero(adapters & (devices.host != NONE) & (fabric.boxes.role == "node")[devices.box])
    hosts, first = np.unique(devices.host[in_node], return_index=True)
    kinds = fabric.hosts.node_topology[hosts].tolist(), fabric.boxes.part[devices.box[in_node[first]]]
    for (kind, key), nodes in Counter(zip(*kinds, strict=True)).items():
        design = fabric.parts[f"scale-up/{fabric.parts[key]['figures']['scale_up']}"]["figures"]
        nvlinks = sum(link.lanes for link in fabric.node_topologies[kind].links if link.bus == "nvlink")
        if design["kind"] != "rack" and nvlinks:
            chips = nodes * design.get("chips", 0)
            yield Line(Network.SCALE_UP, "switch", "nvswitch", "NVSwitch chip inside a node"), chips
            yield Line(Network.SCALE_UP, "cable", "gpu-link", "Link on a node's GPU board"), nodes * nvlinks


def _cabling(fabric: Fabric, chosen: Flags) -> Iterator[tuple[Line, int]]:
    links, supplies = fabric.links, fabric.supplies
    ports = np.flatnonzero(np.repeat(chosen, 2) & (fabric.ports.module != NONE))
    ports = ports[np.unique(cages_of(fabric, ports).key, return_index=True)[1]]
    cables = np.flatnonzero(chosen)[np.unique(links.cable[chosen], return_index=True)[1]]
    network = np.append(links.network[ports // 2], links.network[cables]).astype(np.int64)
    counts = np.bincount(
        network * len(supplies) + np.append(fabric.ports.module[ports], links.supply[cables])
    )
    for key in np.flatnonzero(counts).tolist():
        on, supply = divmod(key, len(supplies))
        kind, price = supplies.kind[supply], float(supplies.price_usd[supply])
        line = Line(
            on,
            "transceiver" if kind == "transceiver" else "cable",
            supplies.name[supply],
            supplies.title[supply],
            float(supplies.power_w[supply]),
            medium=supplies.medium[supply],
            fibre=kind == "fibre",
        )
        if math.isnan(price):
            line = line._replace(price_source="none")
        elif kind != "built-in":
            figure = "metre_usd" if kind == "fibre" else "end_usd"
            line = line._replace(
                price_usd=price, price_source=_price_source(fabric.parts[supplies.part[supply]], figure)
            )
        yield line, int(counts[key])


def priced(counts: Counter[Line], prices: Prices, spare_share: float) -> tuple[Item, ...]:
    """Turn part counts into bill items, with prices and spares. The user's prices override estimates."""
    items = []
    for line in sorted(counts, key=lambda n: (n.network, _KINDS.index(n.kind), natural_key(n.part))):
        quantity, source, price = counts[line], line.price_source, line.price_usd
        if source == "included":
            price = 0.0
        elif (user_price := prices.of(line.part)) is not None:
            source, price = "user", user_price
        elif prices.currency != "USD":
            source, price = "none", None
        is_leased = line.fibre and line.price_usd is None
        # Every kind of cable and module gets a spare. A few switches do not need one each.
        exact = round(quantity * spare_share, 9)
        spares = math.ceil(exact) if line.medium else math.floor(exact + 0.5)
        items.append(
            Item(
                network=Network(line.network).label,
                kind=line.kind,
                part=line.part,
                description=line.description,
                medium=line.medium,
                fibre=line.fibre,
                quantity=quantity,
                spares=0 if source == "included" or is_leased else spares,
                power_w=quantity * line.power_w,
                unit_price=price,
                cost=None if price is None else quantity * price,
                price_source=source,
                part_number=line.number.number if line.number else None,
                part_number_source=line.number.source if line.number else None,
            )
        )
    return tuple(items)


def _notes(items: Iterable[Item], prices: Prices, spare_share: float) -> tuple[str, ...]:
    by_source: dict[str, list[str]] = {}
    for item in items:
        by_source.setdefault(item.price_source, []).append(item.part)
    notes: list[str] = []
    if "estimate" in by_source:
        notes.append(
            Note(
                "Built-in prices are estimates, as no vendor publishes a list. The range takes each from "
                "half to double. Give your own with --catalog.",
                NoteCode.ESTIMATED_PRICES,
            )
        )
    if "user" in by_source:
        notes.append(f"Your prices are of {prices.date}." if prices.date else "Your prices are not dated.")
    if prices.note:
        notes.append(prices.note)
    if "none" in by_source:
        notes.append(
            warning(
                f"Left out of the cost, with no price in {prices.currency}: "
                f"{listed(list(dict.fromkeys(by_source['none'])), 6)}."
            )
        )
    parts = [part for named in by_source.values() for part in named]
    parts += [node.name for node in built_in_catalog().nodes]  # `sweep` and `plan` use their prices
    if unused := [name for name in prices.by_part if not any(fnmatchcase(part, name) for part in parts)]:
        notes.append(warning(f"Your prices for {listed(unused, 6)} match no part here."))
    notes += [
        Note(
            f"Spares are {100 * spare_share:g}% of each part, rounded up for cables and modules.",
            NoteCode.BILL_SCOPE,
        ),
        "Power is that of switches with passive copper, plus the modules and active cables. Some of those "
        "figures are estimates or unverified: `railwright catalog NAME` marks them.",
        Note(
            "Nodes, storage, racks, patch panels, licences and labour are not counted.", NoteCode.BILL_SCOPE
        ),
    ]
    return tuple(notes)


def items_sheet(name: str, items: Sequence[Item], currency: str) -> Sheet:
    """A sheet with a row for each part."""
    columns = [field.name for field in fields(Item) if field.name != "fibre"]
    return Sheet(
        name, [*columns, "currency"], [[*(getattr(item, c) for c in columns), currency] for item in items]
    )


def bill_sheets(bill: Bill) -> list[Sheet]:
    """The sheets that `bom -o` writes."""
    totals = [(name, *astuple(sums)) for name, sums in (*bill.networks.items(), ("total", bill.total))]
    return [
        items_sheet("Parts", bill.items, bill.currency),
        Sheet("Totals", ["network", *(field.name for field in fields(Totals))], totals),
        Sheet("Notes", ["note"], [[note] for note in bill.notes]),
    ]

"""The management network: a switch port for every BMC, switch and PDU, on leaves in the same row."""

from collections import defaultdict

import numpy as np

from railwright.base.errors import RailwrightError, counted
from railwright.design.builder import Builder
from railwright.design.floor.layout import Floor, Row
from railwright.design.floor.racks import Item, Rack
from railwright.design.gear import Gear
from railwright.design.plan import Plan
from railwright.fabric.model import Devices, Fabric, Kind, Network
from railwright.fabric.physical import Boxes, Panel
from railwright.fabric.table import NONE, Ints

PDUS_PER_RACK = 2
_UPLINKS = 2  # one to each spine of a pair


class OutOfBand:
    """Builds the management network. Call `place` before `wire`, as its switches may need new racks."""

    def __init__(self, builder: Builder, plan: Plan, floor: Floor, leaf: Gear, spine: Gear) -> None:
        self._builder, self._floor, self._sites = builder, floor, plan.spec.sites.count
        self._leaf, self._spine = leaf, spine
        boxes = builder.table(Boxes)
        self._box = {name: box for box, name in enumerate(boxes.name.tolist())}
        self._ports = dict(zip(self._box, boxes.management_ports.tolist(), strict=True))
        self._leaves: dict[Row, list[str]] = defaultdict(list)
        self._levels: dict[int, list[list[str]]] = {}  # by site, the spines of each level

    def place(self) -> None:
        placed: set[str] = set()
        while wanted := [(name, gear, row) for name, gear, row in self._switches() if name not in placed]:
            for name, gear, row in wanted:
                switch = gear.switch
                self._floor.add(Item(name, switch.rack_units, switch.max_power_w, switch.weight_kg), row)
                placed.add(name)

    def _switches(self) -> list[tuple[str, Gear, Row]]:
        switches = []
        for site in range(self._sites):
            prefix = f"site{site + 1}-oob" if site else "oob"
            rows = [row for row in self._floor.rows if row.site == site]
            for row in rows:
                racks = row.all_racks()
                ports = sum(self._ports.get(name, 0) for rack in racks for name in rack.units)
                count = -(-(ports + PDUS_PER_RACK * len(racks)) // self._leaf.radix)
                self._leaves[row] = [f"{prefix}-r{row.number + 1:02}-{n + 1}" for n in range(count)]
                switches += [(name, self._leaf, row) for name in self._leaves[row]]
            below = sum(len(self._leaves[row]) for row in rows)
            levels: list[list[str]] = []
            while below > (_UPLINKS if levels else 1):
                below = _UPLINKS * -(-below // (self._spine.radix - _UPLINKS))
                role = {0: "spine", 1: "core"}.get(len(levels), f"tier{len(levels) + 2}-")
                levels.append([f"{prefix}-{role}{n + 1:03}" for n in range(below)])
                switches += [(name, self._spine, rows[len(rows) // 2]) for name in levels[-1]]
            self._levels[site] = levels
        return switches

    def wire(self, racks: list[Rack], rack_names: list[str], old: Fabric | None) -> dict[str, Rack]:
        """Add the PDUs, switches and links, and return each PDU's rack. Devices in `old` keep their ports."""
        old_index = {name: i for i, name in enumerate(old.devices.name.tolist())} if old else {}
        builder, name_of = self._builder, dict(zip(racks, rack_names, strict=True))
        order = {rack: i for i, rack in enumerate(racks)}
        pdus = {f"{name_of[rack]}-pdu{n + 1}": rack for rack in racks for n in range(PDUS_PER_RACK)}
        sites = [row.site for row in self._floor.rows for _ in range(PDUS_PER_RACK * len(row.all_racks()))]
        self._box |= zip(
            pdus, builder.add_boxes(list(pdus), "pdu", site=sites, management_ports=1).tolist(), strict=True
        )
        self._ports |= dict.fromkeys(pdus, 1)

        managed: list[str] = []
        places: list[Ints] = []  # among all the leaves' ports
        leaves: list[Ints] = []
        for site in range(self._sites):
            rows = [row for row in self._floor.rows if row.site == site]
            first_port = sum(map(len, leaves)) * self._leaf.radix
            for row in rows:
                names = [
                    name
                    for rack in sorted(row.all_racks(), key=order.__getitem__)
                    for name in (
                        *sorted(rack.units, key=rack.units.__getitem__),
                        *(f"{name_of[rack]}-pdu{n + 1}" for n in range(PDUS_PER_RACK)),
                    )
                    if self._ports.get(name)
                ]
                managed += (names := sorted(names, key=lambda n: old_index.get(f"{n} mgmt", np.inf)))
                places.append(first_port + np.arange(sum(self._ports[name] for name in names)))
                first_port += len(self._leaves[row]) * self._leaf.radix
            names = [name for row in rows for name in self._leaves[row]]
            ranked = np.argsort([old_index.get(name, np.inf) for name in names], kind="stable")
            leaves.append(self._add_switches(site, [names[i] for i in ranked])[np.argsort(ranked)])
        self._connect(managed, np.concatenate(leaves), np.concatenate(places))
        return pdus

    def _add_switches(self, site: int, names: list[str]) -> Ints:
        builder, spine, down = self._builder, self._spine, self._spine.radix - _UPLINKS
        ports = self._leaf.radix + _UPLINKS  # the uplinks have cages of their own
        leaves = builder.add_switches(names, self._leaf, site, tier=1, port_count=ports)
        below, first_uplink = leaves, self._leaf.radix
        for tier, level in enumerate(self._levels[site], 2):
            pairs = builder.add_switches(level, spine, site, tier=tier).reshape(-1, _UPLINKS)
            pair, port = np.divmod(np.arange(len(below)), down)
            uplinks = first_uplink + np.arange(_UPLINKS) + 1
            builder.connect(
                below[:, None], uplinks, pairs[pair], port[:, None] + 1, spine.trunk, spine.network
            )
            below, first_uplink = pairs.ravel(), down
        return leaves

    def _connect(self, managed: list[str], leaves: Ints, places: Ints) -> None:
        builder, gear = self._builder, self._leaf
        boxes = np.array([self._box[name] for name in managed])
        counts = [self._ports[name] for name in managed]
        devices = builder.table(Devices)
        host_of_box = np.full(boxes.max() + 1, NONE)
        host_of_box[devices.box[devices.host != NONE]] = devices.host[devices.host != NONE]
        controllers = builder.add_devices(
            [f"{name} mgmt" for name in managed],
            Kind.CONTROLLER,
            network=gear.network,
            port_count=counts,
            host=host_of_box[boxes],
            box=boxes,
            panel=builder.panel(Panel("mgmt{cage}", gear.switch.cage)),
        )
        number = np.arange(len(places)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
        leaf, port = np.divmod(places, gear.radix)
        builder.connect(
            np.repeat(controllers, counts), number, leaves[leaf], port + 1, gear.trunk, gear.network
        )
        spines = sum(len(level) for levels in self._levels.values() for level in levels)
        builder.rules.append(
            f"Out-of-band: {counted(len(leaves), 'leaf', 'leaves')} for {len(places):,} management ports, "
            f"row by row: every BMC, every other network's switches, and {PDUS_PER_RACK} PDUs a rack."
            + (f" {counted(spines, 'switch', 'switches')} join them, in redundant pairs." if spines else "")
        )


def management_gear(plan: Plan) -> tuple[Gear, Gear]:
    """The leaf and spine switches of the management network, checked to fit each other."""
    leaf, spine = _gear(plan, "switch"), _gear(plan, "spine")
    if leaf.switch.uplink_cage is None:
        plan.refuse(
            ("out_of_band", "switch"),
            f"a {leaf.switch.name} has no uplink cages beside its ports. Choose a management switch, such "
            "as sn2201.",
        )
    if spine.switch.cage != leaf.switch.uplink_cage:
        plan.refuse(
            ("out_of_band", "spine"),
            f"a {leaf.switch.name}'s uplinks are {leaf.switch.uplink_cage}, and a {spine.switch.name}'s "
            f"ports are {spine.switch.cage}. Choose a spine with the same cages.",
        )
    return leaf, spine


def _gear(plan: Plan, key: str) -> Gear:
    with plan.document.at("out_of_band", key):
        switch = plan.catalog.switches[getattr(plan.spec.out_of_band, key)]
        if switch.transport not in ("management", "roce") or switch.ports < 4 * _UPLINKS:
            raise RailwrightError(
                f"a {switch.name} is not an Ethernet switch of {4 * _UPLINKS} ports or more."
            )
    return Gear(Network.OUT_OF_BAND, switch, 1, plan.catalog)

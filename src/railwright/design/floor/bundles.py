"""Links that share cages.

A cage takes one cable or one module, so all the links that share cages must share a medium. Call them a
bundle. A cable with fixed ends suits a bundle only if it joins two like cages, or splits one cage into
single ports. Any bundle can have modules, and a fibre for each link.
"""

from dataclasses import dataclass

import numpy as np

from railwright.catalog.entries import Medium
from railwright.design.floor.supplies import Cable, Market, Plug
from railwright.design.floor.trays import run_m
from railwright.design.spec import FloorSpec
from railwright.fabric.cages import cages_of
from railwright.fabric.graph import components
from railwright.fabric.model import Fabric, Network
from railwright.fabric.table import Flags, Floats, Ints, distinct


@dataclass(frozen=True)
class Bundles:
    """The cabled links, grouped into bundles, with the plug that each cage takes."""

    links: Ints  # the links that an installer cables; the next six arrays have one entry for each
    of_link: Ints
    cages: Ints  # (links, 2)
    run_m: Floats
    is_infiniband: Flags
    lanes: Ints
    lane_gbps: Floats
    of_cage: Ints
    plug_of_cage: Ints
    plugs: list[Plug]
    hub: Ints  # by bundle, the plug with the most ports
    spoke: Ints  # and that with the fewest
    fixed_ends: Flags  # one cable could make the whole bundle
    longest_m: Floats

    def all_links(self, holds: Flags) -> Flags:
        """For each bundle, whether `holds` is true for all its links."""
        return np.asarray(np.bincount(self.of_link[~holds], minlength=len(self.hub)) == 0)

    def cables(self, medium: Medium, market: Market) -> tuple[list[Cable | None], Ints]:
        """The cable that is sold for each pair of ends, if any is, and each bundle's index among them."""
        pairs, pair_of_bundle = distinct_rows(self.hub, self.spoke)
        wanted = (Cable(self.plugs[hub], self.plugs[spoke]) for hub, spoke in pairs)
        return [market.cable(medium, cable) for cable in wanted], pair_of_bundle

    def reach_m(self, medium: Medium, market: Market) -> Floats:
        """The medium's reach for each link, or 0 if it is not sold with the link's ends."""
        if not medium.fibre:
            cables, pair_of_bundle = self.cables(medium, market)
            longest_m = np.array([max(market.lengths_m(medium, c), default=0) if c else 0 for c in cables])
            return np.where(self.fixed_ends, longest_m[pair_of_bundle], 0)[self.of_link]
        single_m = min(medium.reach_m, medium.single_reach_m or medium.reach_m)
        ethernet_m, infiniband_m = np.zeros((2, len(self.plugs)))
        for number, plug in enumerate(self.plugs):
            if module := market.module(medium, plug):
                ethernet_m[number] = single_m if module.ports == 1 else medium.reach_m
                if market.carries_infiniband(medium, module):
                    infiniband_m[number] = ethernet_m[number]
        by_plug_m, kind = np.stack([ethernet_m, infiniband_m]), self.is_infiniband.astype(np.int8)
        a, b = self.plug_of_cage[self.cages].T
        return np.asarray(np.minimum(by_plug_m[kind, a], by_plug_m[kind, b]))


def find_bundles(fabric: Fabric, floor: FloorSpec, cabled: Ints) -> Bundles:
    """Group the `cabled` links into bundles: the connected components of the graph of cages."""
    links, ports = fabric.links, (2 * cabled[:, None] + (0, 1)).ravel()
    found_in = cages_of(fabric, ports)
    _, first, cages = np.unique(found_in.key, return_index=True, return_inverse=True)
    cages = cages.reshape(-1, 2)
    of_cage = components(len(first), cages[:, 0], cages[:, 1])
    count, of_link = of_cage.max(initial=-1) + 1, of_cage[cages[:, 0]]

    fastest = np.zeros(len(first), np.int64)
    by_rate = np.argsort(np.repeat(links.rate_gbps[cabled], 2), kind="stable")
    fastest[cages.ravel()[by_rate]] = cabled[by_rate // 2]
    plugs, plug_of_cage = _plugs(fabric, ports[first], found_in.number[first], fastest)
    hub, spoke, longest_m = np.zeros(count, np.int64), np.full(count, len(plugs)), np.zeros(count)
    np.maximum.at(hub, of_cage, plug_of_cage)
    np.minimum.at(spoke, of_cage, plug_of_cage)
    width = np.array([plug.ports for plug in plugs])
    size, spokes = np.bincount(of_cage), np.bincount(of_cage, plug_of_cage == spoke[of_cage])
    fixed_ends = ((size == 2) & (width[hub] == width[spoke])) | ((width[spoke] == 1) & (spokes == size - 1))

    runs = _runs_m(fabric, floor, cabled)
    np.maximum.at(longest_m, of_link, runs)
    lane_gbps = links.rate_gbps[cabled] / links.lanes[cabled]
    return Bundles(
        cabled,
        of_link,
        cages,
        runs,
        np.isin(links.network[cabled], infiniband_networks(fabric)),
        links.lanes[cabled],
        lane_gbps,
        of_cage,
        plug_of_cage,
        plugs,
        hub,
        spoke,
        fixed_ends,
        longest_m,
    )


def infiniband_networks(fabric: Fabric) -> list[int]:
    """The networks whose switches are InfiniBand. The links between sites go with the backend."""
    switches = fabric.boxes.take(fabric.boxes.role == "switch")
    found = [
        network
        for network, key in set(zip(switches.network.tolist(), switches.part, strict=True))
        if fabric.parts[key]["figures"]["transport"] == "infiniband"
    ]
    return [*found, Network.DCI] if Network.BACKEND in found else found


def _plugs(fabric: Fabric, port: Ints, number: Ints, fastest: Ints) -> tuple[list[Plug], Ints]:
    """The kinds of plug, narrowest first, and the kind that each cage takes.

    Each cage is given as one of its ports, its number on the panel, and its fastest link, which sets the
    kind.
    """
    panel = fabric.devices.panel[fabric.ports.device[port]]
    rates, rate = np.unique(fabric.links.rate_gbps[fastest], return_inverse=True)
    last = number > np.array([face.cages or np.inf for face in fabric.panels])[panel]
    kinds, kind = distinct_rows(panel, last.astype(int), fabric.links.lanes[fastest] + 1, rate)
    found = []
    for p, is_last, lanes, r in kinds:
        face = fabric.panels[p]
        form = face.last_form if is_last else face.form
        found.append(Plug(form, face.ports_per_cage, lanes - 1, float(rates[r])))
    plugs = sorted(set(found), key=lambda plug: (plug.ports, plug))
    return plugs, np.array([plugs.index(plug) for plug in found])[kind]


def _runs_m(fabric: Fabric, floor: FloorSpec, cabled: Ints) -> Floats:
    network = fabric.links.network[cabled]
    a, b = fabric.devices.box[fabric.link_ends[cabled]].T
    in_one_site_m = run_m(floor, fabric.racks, fabric.boxes, a, b)
    runs_m = np.where(network == Network.DCI, fabric.links.length_m[cabled], in_one_site_m)
    # The racks of an NVLink pair stand side by side, and are cabled straight across.
    p, q = fabric.boxes.rack[a], fabric.boxes.rack[b]
    designs = (part["figures"] for key, part in fabric.parts.items() if key.startswith("scale-up/"))
    has_pairs = any(design.get("racks") == 2 for design in designs)
    paired = (network == Network.SCALE_UP) & has_pairs & (abs(p - q) == 1)
    runs_m[paired & (fabric.racks.row[p] == fabric.racks.row[q])] = floor.rack_width + 2 * floor.slack_m
    return runs_m


def distinct_rows(*columns: Ints) -> tuple[list[list[int]], Ints]:
    """The distinct rows of columns of small integers, and each input row's index among them."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys, inverse = distinct(np.ravel_multi_index(columns, shape))
    return np.column_stack(np.unravel_index(keys, shape)).tolist(), inverse

"""NVLink or UALink that leaves the node: the switch trays of a rack, and the cables between racks."""

from itertools import pairwise

import numpy as np

from railwright.base.errors import counted
from railwright.base.notes import warning
from railwright.design.builder import Builder
from railwright.design.gear import Gear
from railwright.design.networks.nodes import Nodes, in_frames
from railwright.design.plan import Plan
from railwright.fabric.model import Kind, Network
from railwright.fabric.physical import Panel
from railwright.fabric.table import NONE, Ints


def add_scale_up(builder: Builder, plan: Plan, nodes: Nodes) -> None:
    """Add the NVLink switch trays and their links, for nodes that come in NVLink racks."""
    node, scale_up = plan.node, plan.scale_up
    if not in_frames(plan):
        if plan.domain_nodes > 1:
            builder.notes.append(
                warning(
                    f"The NVLink switches that join {plan.domain_nodes} nodes are taken to be there, "
                    "and are neither designed nor counted."
                )
            )
        return
    gear = Gear(Network.SCALE_UP, plan.catalog.switches[scale_up.switch or ""], 1, plan.catalog)
    per_frame = len(scale_up.tray_units) * gear.switch.switches
    rack_gpus, nvlinks = len(scale_up.node_units) * node.gpus, plan.catalog.gpus[node.gpu].nvlinks
    parallel, left_over = divmod(nvlinks, per_frame)  # from a GPU to each chip
    down = rack_gpus * parallel
    if left_over or down * min(scale_up.racks, 2) > gear.radix:
        plan.refuse(
            ("node",),
            f"a rack of {scale_up.name} has {per_frame} chips of {gear.radix} ports, which cannot take "
            f"{rack_gpus} GPUs of {nvlinks} links. Set nvlink_domain to {node.gpus} for separate nodes.",
        )
    slots = [(unit, node.rack_units) for unit in scale_up.node_units]
    slots += [(unit, gear.switch.rack_units) for unit in scale_up.tray_units]
    for (unit, height), (above, _) in pairwise(sorted(slots)):
        if unit + height > above:
            plan.refuse(
                ("node",),
                f"in a rack of {scale_up.name}, the {height} U tray at U{unit} runs into the one at "
                f"U{above}. Change its node_units or tray_units in the catalogue.",
            )

    frames, first, frame_of = np.unique(nodes.frame, return_index=True, return_inverse=True)
    stems = [f"nvl{frame + 1:03}" for frame in frames.tolist()]
    chips = _add_trays(builder, gear, stems, len(scale_up.tray_units), nodes.site[first], frames, tier=1)
    gpus = builder.add_devices(
        [f"{name} gpu{gpu}" for name in nodes.names for gpu in range(node.gpus)],
        Kind.GPU,
        network=Network.SCALE_UP,
        part=builder.use(plan.catalog.gpus[node.gpu]),
        port_count=nvlinks,
        host=np.repeat(nodes.hosts, node.gpus),
        box=np.repeat(nodes.boxes, node.gpus),
        panel=builder.panel(Panel(gear.switch.transport + "{cage}", "backplane")),
        panel_offset=np.tile(np.arange(node.gpus) * nvlinks, plan.nodes),
    ).reshape(-1, node.gpus, 1)
    in_frame = np.arange(plan.nodes) - first[frame_of]
    place = in_frame[:, None, None] * node.gpus + np.arange(node.gpus)[:, None]  # (nodes, GPUs, 1)
    lane, chip = np.divmod(np.arange(nvlinks), per_frame)
    far_chip, far_port = chips[frame_of, None][..., chip], place * parallel + lane + 1
    builder.connect(gpus, np.arange(nvlinks) + 1, far_chip, far_port, gear.trunk, gear.network)
    per_gpu = "one link" if parallel == 1 else f"{parallel} links"
    builder.rules.append(
        f"Scale-up: {counted(len(frames), 'rack')} of {len(scale_up.tray_units)} switch trays. Each of a "
        f"rack's {per_frame} chips has {per_gpu} to each of its GPUs, so {rack_gpus * nvlinks:,} links in "
        "a full rack."
    )
    if gear.switch.transport == "ualink":
        builder.notes.append(
            "UALink is timed as NVLink is, without reduction in the switches. Results call it NVLink."
        )
    if scale_up.racks > 1:
        by_domain = np.full((len(np.unique(nodes.domain)), scale_up.racks, per_frame), NONE)
        by_domain.reshape(-1, per_frame)[frames - frames[0]] = chips
        sites = nodes.site[np.unique(nodes.domain, return_index=True)[1]]
        _join_racks(builder, plan, gear, by_domain, sites, down, int(nodes.domain[0]))


def _add_trays(
    builder: Builder, gear: Gear, stems: list[str], trays: int, site: Ints, frame: Ints, tier: int
) -> Ints:
    """Return the chips, shape (stems, chips of each)."""
    per_tray = gear.switch.switches
    letters = [chr(ord("a") + chip % 26) * (chip // 26 + 1) for chip in range(per_tray)]
    names = [f"{stem}-tray{tray + 1}" for stem in stems for tray in range(trays)]
    boxes = builder.add_switch_boxes(
        names, gear, "switch", site=np.repeat(site, trays), frame=np.repeat(frame, trays)
    )
    return builder.add_devices(
        [name + letter for name in names for letter in letters],
        Kind.SWITCH,
        network=gear.network,
        part=builder.use(gear.switch),
        port_count=gear.radix,
        tier=tier,
        box=np.repeat(boxes, per_tray),
        panel=np.tile([builder.panel(gear.panel(chip)) for chip in range(per_tray)], len(names)),
    ).reshape(len(stems), -1)


def _join_racks(
    builder: Builder, plan: Plan, gear: Gear, chips: Ints, sites: Ints, down: int, first: int
) -> None:
    """Link the racks of each domain. `chips` is (domains, racks, chips), each with one uplink per GPU."""
    (domains, racks, per_frame), uplink = chips.shape, np.arange(down)
    if racks == 2:
        port = down + uplink + 1
        builder.connect(chips[:, 0, :, None], port, chips[:, 1, :, None], port, gear.trunk, gear.network)
        builder.rules.append(f"Scale-up: each chip has {down} links to its twin in the other rack of a pair.")
        return

    # The same chip of every rack shares a set of spine chips, and assigns its cages to them in turn.
    per_cage, per_tray = gear.ports_per_cage, gear.switch.switches
    per_plane = -(-racks * -(-down // per_cage) // (gear.radix // per_cage))
    trays = -(-per_plane * per_frame // per_tray)
    stems = [f"nvl-spine{first + domain + 1:03}" for domain in range(domains)]
    spines = _add_trays(builder, gear, stems, trays, sites, np.full(domains, NONE), tier=2)
    spines = spines[:, : per_plane * per_frame].reshape(domains, per_frame, per_plane)
    turn, spine = np.divmod(np.arange(racks)[:, None] * -(-down // per_cage) + uplink // per_cage, per_plane)
    above = spines[:, :, spine].transpose(0, 2, 1, 3)
    far_port = (turn * per_cage + uplink % per_cage + 1)[:, None]
    builder.connect(chips[..., None], down + uplink + 1, above, far_port, gear.trunk, gear.network)
    builder.rules.append(
        f"Scale-up: {per_plane * per_frame} second-tier chips for each domain of {racks} racks, which is "
        f"ports for the {down} uplinks of every chip."
    )

"""All-to-all, with rail forwarding (PXN): data moves over NVLink to the NIC on its destination's rail.

No pair of ranks is ever held. What a leaf's NICs send to a destination is summed by a matrix product.
"""

import numpy as np
from scipy.sparse import coo_array

from railwright.base import hostlist
from railwright.base.errors import RailwrightError
from railwright.base.limits import MOST_ALL_TO_ALL_ROUTES
from railwright.collectives.algorithms.pattern import Pattern, Steps
from railwright.collectives.demand import Demand
from railwright.collectives.groups import Groups
from railwright.fabric.table import NONE, Flags, Floats, Ints
from railwright.routing.paths import Connections

_MOST_CONNECTIONS = 8_000_000


def pattern(demand: Demand, groups: Groups, collective: str) -> Pattern:
    """Each rank sends an equal piece to every other rank of its group."""
    ranks, size = groups.size, groups.domain_size[groups.domain]
    forwarded, delay_us = np.zeros(len(size)), 0.0
    if groups.most_domains > 1:
        forwarded, delay_us = between_domains(demand, groups)
    demand.to_whole_domain(groups, (size - 1) / ranks + forwarded)
    network, peers = int(groups.most_domains > 1), ranks - int(groups.domain_size.min())
    return Pattern(demand, Steps(int(groups.largest_domain > 1), network, delay_us, peers, copied=1 / ranks))


def _numbered(*columns: Ints) -> Ints:
    """A number for each row, shared by equal rows."""
    keys = np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns])
    return np.unique(keys, return_inverse=True)[1]


def between_domains(demand: Demand, groups: Groups, *, by_rail: bool = True) -> tuple[Floats, float]:
    """Send the pieces that leave a domain. Returns what each member forwards over NVLink, and the delay.

    Without `by_rail`, nothing is forwarded: each GPU's own NIC sends to every other.
    """
    job, egress, paths = groups.job, groups.egress_nics, demand.setting.paths
    node_index, group = job.node_index[egress.rank], groups.group[egress.domain]
    host = _numbered(group, node_index)
    on_host = np.bincount(host, egress.weight)[host]  # the group's GPUs there

    # Traffic stays on a rail if every host of the group uses that rail. The rest goes from any NIC.
    rail = _numbered(group, egress.nic)
    hosts = np.bincount(group[np.unique(host, return_index=True)[1]])[group]
    forwards = by_rail and (demand.setting.switched or demand.setting.mesh)
    on_rail = (np.bincount(rail)[rail] == hosts) & forwards
    any_nic = np.bincount(group, ~on_rail)[group] > 0
    peer_set = np.where(
        any_nic, rail.max() + 1 + group, rail
    )  # shared by egress NICs that send to each other
    ports = _on_common_planes(job.nic_ports[node_index, egress.nic], peer_set)
    if forwards and not on_rail.all():
        _check_rails_meet(demand, groups, ports[:, 0], on_rail)

    senders = np.append(np.flatnonzero(on_rail), np.flatnonzero(any_nic))
    weight = np.append(on_host[on_rail], egress.weight[any_nic]) / groups.size / ports.shape[1]
    to_key = np.where(on_rail, rail, rail.max() + 1 + group)
    from_key = np.append(rail[on_rail], rail.max() + 1 + group[any_nic])
    both = _numbered(np.append(from_key, to_key), np.append(egress.domain[senders], egress.domain))
    # An NVLink domain sends nothing to itself this way, so these keys are subtracted.
    from_own, to_own = both[: len(senders)], both[len(senders) :]
    size = max(both.max(), to_key.max(), from_key.max()) + 1

    def outside(keys: Ints, own: Ints, other_keys: Ints, other_own: Ints, amounts: Floats) -> Floats:
        everyone = np.bincount(other_keys, amounts, size)[keys]
        return np.asarray(everyone - np.bincount(other_own, amounts, size)[own])

    sent = weight * outside(from_key, from_own, to_key, to_own, egress.weight)
    received = egress.weight * outside(to_key, to_own, from_key, from_own, weight)
    delay_us = 0.0
    for port in ports.T:
        demand.by_nic(egress.rank[senders], egress.nic[senders], port[senders], sent, 0)
        demand.by_nic(egress.rank, egress.nic, port, 0, received)
        home = paths.graph.far_switch[port]
        home = np.where(home == NONE, len(paths.graph) + np.arange(len(home)), home)
        _, leaf_port, leaf = np.unique(home, return_index=True, return_inverse=True)
        by_port = paths.depends_on_port and (
            paths.routes or len(leaf_port) * len(port) <= _MOST_CONNECTIONS * egress.nic.max()
        )
        paths.hashed_evenly |= bool(paths.seeds) and not by_port
        target = np.arange(len(port)) if by_port else leaf_port[leaf]
        products = []
        for sign, mine, theirs in ((1, from_key, to_key), (-1, from_own, to_own)):
            out = coo_array((sign * weight, (leaf[senders], mine)), (len(leaf_port), size)).tocsr()
            into = coo_array((egress.weight, (theirs, target)), (size, len(port))).tocsr()
            if np.bincount(out.indices, minlength=size) @ np.diff(into.indptr) > MOST_ALL_TO_ALL_ROUTES:
                advice = "Try --routing adaptive" if by_port else "Choose fewer hosts with --nodes"
                raise RailwrightError(
                    f"this all-to-all has more than {MOST_ALL_TO_ALL_ROUTES:,} routes to follow. {advice}."
                )
            products.append(out @ into)
        pairs = coo_array(products[0] + products[1])
        real = pairs.data > 1e-9 * weight.min()
        rank_pairs = np.ceil(pairs.data[real] * groups.size * ports.shape[1] - 1e-6).astype(np.int64)
        sources, targets = port[leaf_port[pairs.row[real]]], port[pairs.col[real]]
        connections = Connections(sources, targets, pairs.data[real], rank_pairs * demand.setting.queue_pairs)
        delay_us = max(delay_us, float(demand.across(connections).max(initial=0)))

    # A GPU forwards all that leaves its domain, except what is bound for its own rail.
    own_share = np.ones(len(groups.group))
    own_share[egress.domain[on_rail]] = (egress.weight / on_host)[on_rail]
    leaving = 1 - groups.domain_size / groups.size
    ends_us = np.sort(demand.setting.directed_links.extra_us[np.unique(node_index)])[-2:].sum()
    return (leaving * (1 - own_share))[groups.domain], delay_us + float(ends_us)


def _on_common_planes(ports: Ints, peer_set: Ints) -> Ints:
    """The ports on the planes that every egress NIC has; failing that, on one that each peer set shares."""
    whole = np.ones((peer_set.max() + 1, ports.shape[1]), bool)
    np.logical_and.at(whole, peer_set, ports != NONE)
    if len(planes := np.flatnonzero(whole.all(axis=0))):
        return ports[:, planes]
    shared = ports[np.arange(len(ports)), whole.argmax(axis=1)[peer_set]]
    return np.asarray(np.where(whole[peer_set].any(axis=1), shared, ports.max(axis=1))[:, None])


def _check_rails_meet(demand: Demand, groups: Groups, ports: Ints, on_rail: Flags) -> None:
    """A host without a rail reaches that rail's GPUs from another, which takes switches above the rails."""
    job, egress = groups.job, groups.egress_nics
    group, node_index = groups.group[egress.domain], job.node_index[egress.rank]
    off_rail = np.flatnonzero(~on_rail)[0]
    own = group == group[off_rail]
    lacking = own & ~np.isin(node_index, node_index[own & (egress.nic == egress.nic[off_rail])])
    if not demand.setting.paths.joined(ports[lacking], np.full(lacking.sum(), ports[off_rail])).all():
        names = hostlist.brief(job.host_names(np.unique(node_index[lacking])))
        raise RailwrightError(
            f"all-to-all cannot reach {job.fabric.port_name(ports[off_rail])} from {names}, where the job "
            "has no working NIC on that rail, and no switch joins the rails. Use the same GPUs and NICs on "
            "every host."
        )

"""A rate for the RoCE links whose speed LLDP does not give."""

from dataclasses import replace

import numpy as np

from railwright.base.errors import counted
from railwright.base.notes import warning
from railwright.base.units import format_rate
from railwright.catalog.user import catalog_of
from railwright.fabric.model import Fabric


def with_assumed_rates(fabric: Fabric) -> Fabric:
    """The fabric with its nodes' NIC rate on the links of unknown rate, if the catalogue gives one such rate.

    It is for predictions alone: a link whose speed was never read must not pass a check of its speed.
    """
    is_unknown = np.isnan(fabric.links.rate_gbps)
    if fabric.transport != "roce" or not is_unknown.any():
        return fabric
    catalog = catalog_of(fabric)
    nodes = [catalog.nodes.get(topology.node) for topology in fabric.node_topologies]
    nics = [catalog.nics[node.nic] for node in nodes if node]
    rates = {nic.ethernet_port_gbps or nic.rate_gbps for nic in nics}
    if len(rates) != 1:
        return fabric
    (rate_gbps,) = rates
    links = replace(fabric.links, rate_gbps=np.where(is_unknown, rate_gbps, fabric.links.rate_gbps))
    note = warning(
        f"{counted(int(is_unknown.sum()), 'link of unknown speed is', 'links of unknown speed are')} taken "
        f"to run at {format_rate(rate_gbps)}, the rate of the nodes' NICs."
    )
    return replace(fabric, links=links, notes=(*fabric.notes, note))

"""What tipped a fat-tree that is just past a cliff: a size at which many more switches are needed."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from railwright.base.errors import counted
from railwright.base.notes import warning
from railwright.design.topologies.section import Section
from railwright.design.topologies.sizing import Size

_CLIFF = 0.85  # a design with this share of the switches, or less, is below a cliff
_NEAR = 0.1  # and it is near if it lacks at most this share of the nodes, or two nodes


def cliff_rules(section: Section, size: Size, size_of: Callable[[Section], Size]) -> list[str]:
    """A sentence on the ports or the nodes that tipped `size` over a cliff, if it is just past one."""

    def below(nodes: int) -> Size:
        return size_of(replace(section, adapters=section.adapters[:nodes]))

    nodes, limit = len(section.adapters), min(_CLIFF * size.switches, size.switches - 2)
    near = range(max(1, nodes - max(2, int(_NEAR * nodes))), nodes)
    fits = 0
    if near and below(near[0]).switches <= limit:
        fits = near[bisect_left(near, True, key=lambda fewer: below(fewer).switches > limit) - 1]

    if others := _other_links(section):
        alone = size_of(replace(section, managers=0, services=()))
        if alone.switches <= limit:
            room = f" {counted(fits, 'node')} would leave room for them." if fits else ""
            return [
                warning(
                    f"Just past a cliff: the ports for {others} tip it from {alone.switches:,} switches to "
                    f"{size.switches:,}, with {_step(alone, size)}.{room}"
                )
            ]
    if not fits:
        return []
    smaller = below(fits)
    switches = counted(smaller.switches, "switch", "switches")
    return [
        warning(
            f"Just past a cliff: up to {counted(fits, 'node')} take {switches}, "
            f"and {nodes - fits:,} more tip it to {size.switches:,}, with {_step(smaller, size)}."
        )
    ]


def _other_links(section: Section) -> str:
    """The links that are not the nodes', in words. The first of a backend's services is its gateways."""
    gateways, joins = sum(section.services[:1]), sum(section.services[1:])
    links = [counted(section.managers, "management link")] if section.managers else []
    links += [counted(gateways, "gateway link")] if gateways else []
    links += [f"{counted(joins, 'link')} to other sites or subnets"] if joins else []
    return " and ".join(links)


def _step(smaller: Size, size: Size) -> str:
    if size.cores and not smaller.cores:
        return "a third tier"
    if size.spines and not smaller.spines:
        return "a second tier"
    tiers = (
        (size.leaves - smaller.leaves, "more leaf", "more leaves"),
        (size.spines - smaller.spines, "more spine", "more spines"),
        (size.cores - smaller.cores, "more core", "more cores"),
    )
    return ", ".join(counted(*tier) for tier in tiers if tier[0] > 0)

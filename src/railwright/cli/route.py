from collections.abc import Iterator
from typing import Any

import click

from railwright.base import hostlist
from railwright.base.errors import counted, listed
from railwright.cli import options
from railwright.cli.output import (
    print_fields,
    print_heading,
    print_list,
    print_result,
    print_routine,
    print_warnings,
)
from railwright.fabric.conditions import Conditions
from railwright.fabric.store import save_fabric
from railwright.load import load_fabric
from railwright.routing.engines.choice import ENGINES
from railwright.routing.route import Routing, problems_of, route
from railwright.routing.weak_points import WeakPoint


@click.command("route")
@click.argument("fabric")
@click.option(
    "--engine",
    metavar="NAME",
    help=f"{', '.join(ENGINES)}.  [default: the fabric's own tables, or else auto]",
)
@options.fail
@click.option(
    "--from", "start", metavar="PORT", help="Sweep from this host, adapter or port, and grade its subnet."
)
@click.option("--lids-from", metavar="FABRIC", help="Keep the LIDs of an earlier fabric.")
@click.option("--hosts", metavar="LIST", help="Grade only the routes among these hosts.")
@click.option("--weak-points", is_flag=True, help="List the single failures that would hurt most.")
@options.node
@options.save_as
@options.catalog
@options.as_json
def command(
    fabric: str, fail: tuple[str, ...], node: str | None, output: str | None, as_json: bool, **given: Any
) -> None:
    """Compute or repair the forwarding tables of FABRIC, and grade them."""
    catalog = given.pop("catalog")
    loaded = load_fabric(fabric, node=node, catalog=catalog)
    if given["lids_from"] is not None:
        given["lids_from"] = load_fabric(given["lids_from"], catalog=catalog)
    result = route(loaded, conditions=Conditions(failed=fail), **given)
    if output is not None:
        save_fabric(result.fabric, output)
    print_result(result, as_json, _print, output)
    if problems_of(result):
        raise click.exceptions.Exit(options.PROBLEMS_FOUND)


def _print(result: Routing) -> None:
    verdict = "; ".join(problems_of(result)) or "every pair of adapters is reachable, with no credit loop"
    print_heading(f"{result.fabric.name}: {verdict}")
    print_fields(list(_fields(result)))
    print_warnings(result.notes)
    print_list("For example", result.faults)
    print_list("The credit loop: each link waits for the next", result.credit_cycle)
    if result.max_link_load > result.mean_link_load:
        print_list("Hottest links", [f"{link.link}: {link.pairs:,}" for link in result.hottest_links])
    print_list("Single failures that hurt most", map(_weakness, result.weak_points or ()))
    print_routine("Notes", result.notes)


def _fields(result: Routing) -> Iterator[tuple[str, str]]:
    yield "Engine", f"{result.engine}: {result.reason}"
    if swept := result.sweep:
        found = f"{counted(swept.switches, 'switch', 'switches')} and {counted(swept.ports, 'port')}"
        reach = f"within {counted(swept.depth, 'hop')}; {swept.not_reached:,} not reached"
        yield "Sweep", f"from {swept.start}: {found} {reach}"
    if result.changed_entries is not None:
        entries = counted(result.changed_entries, "table entry", "table entries")
        yield "Changed", f"{entries}, {result.rebalanced_entries:,} of them to rebalance"
        yield "Moved", f"the routes of {result.moved_pairs:,} of {counted(result.pairs, 'pair')}"
    if result.lost_adapters:
        yield "Lost adapters", listed(result.lost_adapters)
    if result.lost_hosts:
        yield "Lost hosts", hostlist.brief(result.lost_hosts)
    yield "Unreachable", f"{result.unreachable_pairs:,} of {counted(result.pairs, 'pair')} of adapters"
    if result.looping_pairs:
        yield "Looping", f"{result.looping_pairs:,} of those"
    if result.broken_lmc_routes:
        yield "LMC", f"{counted(result.broken_lmc_routes, 'broken route')} to further LIDs"
    if result.unknown_pairs:
        yield "Cannot tell", f"{counted(result.unknown_pairs, 'pair')}: the dump of the tables is incomplete"
    loop = "yes" if result.credit_loop else "none seen" if result.unknown_pairs else "none"
    yield "Credit loop", f"{loop}, on {counted(result.virtual_lanes, 'virtual lane')}"
    yield "Busiest link", _busiest(result)
    if result.routing_s >= 0.001:
        yield "Routing time", f"{result.routing_s:.3f} s"


def _busiest(result: Routing) -> str:
    most, least = result.max_link_load, result.least_max_link_load
    if not most and not result.unknown_pairs:
        return "none: no route crosses a cable between switches"
    mean = f"{result.mean_link_load:,.0f}" if result.mean_link_load >= 10 else f"{result.mean_link_load:.2g}"
    words = f"{counted(most, 'pair')}; the mean is {mean}"
    if least and not result.unreachable_pairs and not result.unknown_pairs:
        words += f". That is {most / least:.2f} times the wiring's lower bound of {least:,}"
    return words


def _weakness(point: WeakPoint) -> str:
    names = (
        hostlist.brief(point.names) if point.kind == "switch" else f"the cable at {listed(point.names, 3)}"
    )
    if point.adapters_cut_off:
        harm = (
            f"cuts off {counted(point.adapters_cut_off, 'adapter')}, and "
            f"{counted(point.hosts_cut_off, 'host')} wholly"
        )
    else:
        harm = f"costs a switch {point.bandwidth_lost:.1%} of its bandwidth onward"
    return f"{names}: {'each ' if len(point.names) > 1 else ''}{harm}."

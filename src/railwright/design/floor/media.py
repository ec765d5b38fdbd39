"""Choose the cheapest allowed cable or module for every bundle of links."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np

from railwright.base.progress import tracked
from railwright.base.units import format_length, format_rate
from railwright.catalog.entries import Medium
from railwright.design.floor.bundles import Bundles, distinct_rows, find_bundles
from railwright.design.floor.supplies import Market, SupplyIndex, fibre_length_m
from railwright.design.plan import Plan
from railwright.fabric.model import Fabric, Network
from railwright.fabric.physical import MEDIA, Supplies
from railwright.fabric.table import NONE, Flags, Floats, Ints

_BACKPLANE_M = 1.0  # nominal: the factory cuts these
_MOST_PLANES = 4  # of a NIC with four lanes


@dataclass(frozen=True)
class Offer:
    """The price and the parts of each bundle in one medium."""

    price: Floats  # by bundle; infinite where it is not legal
    module: Ints  # by cage
    supply: Ints  # by link
    length_m: Floats


def choose_media(fabric: Fabric, plan: Plan) -> Fabric:
    """Give each link its cable, modules and length. A link that no medium can carry is refused."""
    links, stock, market = fabric.links, SupplyIndex(plan.catalog), Market.of(plan.catalog)
    frames = fabric.boxes.frame[fabric.devices.box[fabric.link_ends]]
    built_in = (links.network == Network.SCALE_UP) & (frames[:, 0] == frames[:, 1]) & (frames[:, 0] != NONE)
    cabled = np.flatnonzero(~built_in)
    bundles = find_bundles(fabric, plan.spec.floor, cabled)

    price, fixed = np.full(len(bundles.hub), np.inf), np.zeros(len(bundles.hub), bool)
    module = np.full(len(bundles.of_cage), NONE)
    supply, length_m = np.full(len(links), stock.backplane()), np.full(len(links), _BACKPLANE_M)
    for medium in tracked(plan.catalog.media, "Choosing cables"):
        if medium.name in market.unverified:
            continue
        legal = _legal(fabric, plan, bundles, medium, market)
        if legal.any():
            offer = _offer(bundles, medium, legal, stock, market)
            better = offer.price < price
            price[better], fixed[better] = offer.price[better], not medium.fibre
            module[better[bundles.of_cage]] = offer.module[better[bundles.of_cage]]
            improved = better[bundles.of_link]
            supply[cabled[improved]], length_m[cabled[improved]] = (
                offer.supply[improved],
                offer.length_m[improved],
            )
    if np.isinf(price).any():
        _refuse(fabric, plan, bundles, market, np.isinf(price))

    cable, first_link = np.arange(len(links)), np.zeros(len(price), np.int64)
    first_link[bundles.of_link[::-1]] = cabled[::-1]
    cable[cabled] = np.where(fixed[bundles.of_link], first_link[bundles.of_link], cabled)
    used = np.flatnonzero(np.bincount(np.append(supply, module[module != NONE])))
    renumbered = np.full(len(stock.prices) + 1, NONE, np.int32)
    renumbered[used] = np.arange(len(used))
    port_module = np.full((len(links), 2), NONE, np.int32)
    port_module[cabled] = renumbered[module[bundles.cages]]
    supplies: Supplies = stock.table().take(used)
    media = [medium for medium in plan.catalog.media if plan.catalog.key(medium) in supplies.part]
    return replace(
        fabric,
        ports=replace(fabric.ports, module=port_module.ravel()),
        links=replace(links, length_m=length_m, cable=cable, supply=renumbered[supply]),
        supplies=supplies,
        constraint="",
        parts={**fabric.parts, **plan.catalog.parts(*media)},
    )


def allowed_media(plan: Plan, network: int) -> tuple[str, ...]:
    """The kinds of medium that the spec allows on a network."""
    if network == Network.DCI:
        return MEDIA
    chosen = {Network.BACKEND: plan.spec.backend.media, Network.FRONTEND: plan.spec.frontend.media}
    if plan.spec.storage:
        chosen[Network.STORAGE] = plan.spec.storage.media
    if max(plan.domain_racks) > 2:
        chosen[Network.SCALE_UP] = ("multimode", "single-mode")
    return tuple(medium for medium in chosen.get(Network(network), MEDIA) if medium != "coherent")


def _suits(fabric: Fabric, plan: Plan, bundles: Bundles, medium: Medium) -> Flags:
    """For each link, whether the medium is allowed and has its lane rate. Length is not checked."""
    allowed = np.array([medium.medium in allowed_media(plan, network) for network in Network])
    suits = allowed[fabric.links.network[bundles.links]]
    return np.asarray(suits if medium.lane_gbps is None else suits & (bundles.lane_gbps == medium.lane_gbps))


def _legal(fabric: Fabric, plan: Plan, bundles: Bundles, medium: Medium, market: Market) -> Flags:
    suits = _suits(fabric, plan, bundles, medium)
    if suits.any():
        needed_m = bundles.run_m
        if medium.fibre:
            between_sites = fabric.links.network[bundles.links] == Network.DCI
            ordered_m = np.where(between_sites, needed_m, fibre_length_m(medium, needed_m))
            needed_m = np.maximum(ordered_m, needed_m)
        reach_m = bundles.reach_m(medium, market)
        suits = suits & (reach_m > 0) & (needed_m <= reach_m + 1e-9)
    return bundles.all_links(suits)


def _numbered(chosen: Flags, number: Callable[..., int], *columns: np.ndarray) -> Ints:
    """`number` of each chosen row's values, worked out once for each distinct row; `NONE` for the others."""
    columns = tuple(column[chosen] for column in columns)
    values = [np.unique(column) for column in columns]
    rows, inverse = distinct_rows(*map(np.searchsorted, values, columns))
    numbers = np.full(len(chosen), NONE)
    numbers[chosen] = np.array(
        [number(*(v[i].item() for v, i in zip(values, row, strict=True))) for row in rows]
    )[inverse]
    return numbers


def _offer(bundles: Bundles, medium: Medium, legal: Flags, stock: SupplyIndex, market: Market) -> Offer:
    if medium.fibre:
        length_m = fibre_length_m(medium, bundles.run_m)
        modules = [market.module(medium, plug) or plug for plug in bundles.plugs]
        module = _numbered(
            legal[bundles.of_cage], lambda p: stock.module(medium, modules[p]), bundles.plug_of_cage
        )
        supply = _numbered(legal[bundles.of_link], partial(stock.fibre, medium), bundles.lanes, length_m)
        prices = np.array(stock.prices)
        price = np.bincount(bundles.of_cage, prices[module]) + np.bincount(bundles.of_link, prices[supply])
        return Offer(np.where(legal, price.astype(float), np.inf), module, supply, length_m)
    cables, pair_of_bundle = bundles.cables(medium, market)
    length_m, supply = np.full(len(legal), np.nan), np.full(len(legal), NONE)
    for pair, cable in enumerate(cables):
        chosen = legal & (pair_of_bundle == pair)
        if cable and chosen.any():
            sold_m = np.array(market.lengths_m(medium, cable))
            length_m[chosen] = sold_m[np.searchsorted(sold_m, bundles.longest_m[chosen] - 1e-9)]
            supply[chosen] = _numbered(chosen, partial(stock.cable, medium, cable), length_m)[chosen]
    return Offer(
        np.where(legal, np.array(stock.prices)[supply], np.inf),
        np.full(len(bundles.of_cage), NONE),
        supply[bundles.of_link],
        length_m[bundles.of_link],
    )


def _refuse(fabric: Fabric, plan: Plan, bundles: Bundles, market: Market, failed: Flags) -> NoReturn:
    """Say why the bundle that has the longest link among those `failed` has no medium."""
    worst = int(np.argmax(np.where(failed[bundles.of_link], bundles.run_m, -1)))
    together = bundles.of_link == bundles.of_link[worst]
    link, lane_gbps = int(bundles.links[worst]), bundles.lane_gbps[worst]
    network = Network(fabric.links.network[link])
    ends = f"{fabric.port_name(2 * link)} to {fabric.port_name(2 * link + 1)}"
    keys: tuple[str, ...] = ("sites", "distance") if network == Network.DCI else (network.label, "media")
    speeds = (lane_gbps, None) if network == Network.DCI else (lane_gbps,)
    candidates = [medium for medium in plan.catalog.media if medium.lane_gbps in speeds]
    # One medium serves the whole bundle, so the end with the shortest reach sets it.
    reach_m = {m.name: float(bundles.reach_m(m, market)[together].min()) for m in candidates}
    sold = [medium for medium in candidates if reach_m[medium.name]]
    if not candidates:
        fault = "has lanes for which the catalogue has no cable"
    elif (bundles.lane_gbps[together] != lane_gbps).any():
        fault = "shares a cage with a link of another speed"
    elif all(medium.name in market.unverified for medium in sold):
        plugs = (bundles.plugs[p].title for p in np.unique(bundles.plug_of_cage[bundles.cages[together]]))
        fault = f"joins cages of {' and '.join(plugs)}, and the catalogue has no cable or modules for that"
    else:
        limit = _out_of_reach(plan, market, network, float(bundles.run_m[worst]), sold, reach_m)
        plan.refuse(keys, f"the link from {ends} {limit}")
    advice = "Choose another switch, or add your vendor's part to the catalogue."
    if network == Network.BACKEND and (plan.planes.bit_count() > 1 or plan.planes > _MOST_PLANES):
        keys, advice = ("backend", "planes"), "A NIC's lanes divide among 1, 2 or 4 planes."
    rate = format_rate(fabric.links.rate_gbps[link])
    plan.refuse(keys, f"the {rate} link from {ends} {fault}. {advice}")


def _out_of_reach(
    plan: Plan, market: Market, network: Network, run_m: float, sold: list[Medium], reach_m: dict[str, float]
) -> str:
    """Explain why none of the media that are `sold` with a link's ends can be used, and what to change."""
    allowed = [m for m in sold if m.medium in allowed_media(plan, network)]
    usable = [m for m in allowed if m.name not in market.unverified]
    if best := max(usable, key=lambda m: reach_m[m.name], default=None):
        limit = (
            f"needs {format_length(run_m)} of cable, and the longest reach allowed is {best.medium}'s "
            f"{format_length(reach_m[best.name])}"
        )
    else:
        limit = "has no cable in the media allowed, for its speed and for whatever shares its cages"
    reaching = [m for m in sold if reach_m[m.name] >= run_m and m not in usable]
    if unverified := next((m for m in reaching if m in allowed), None):
        advice = (
            f"The reach of {unverified.name} has no source. If your vendor confirms it, write "
            f"catalog: {{media: {{{unverified.name}: {{reach_m: {unverified.reach_m:g}}}}}}}."
        )
    elif others := sorted({m.medium for m in reaching if m.name not in market.unverified}):
        advice = f"Allowing {' or '.join(others)} in media would work."
    elif network == Network.DCI:
        advice = "Bring the sites closer, or add a carrier's service to the catalogue as a medium."
    elif longer := next((m for m in usable if m.single_reach_m and m.reach_m >= run_m), None):
        advice = (
            "That is the reach of a single-port module. Shorten the link with denser racks or a tighter "
            f"floor. Or, if your vendor's module reaches {format_length(longer.reach_m)}, write "
            f"catalog: {{media: {{{longer.name}: {{single_reach_m: {longer.reach_m:g}}}}}}}."
        )
    else:
        advice = "Shorten it with denser racks, a tighter floor, or more sites."
    return f"{limit}. {advice}"

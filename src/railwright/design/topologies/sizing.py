"""How many switches a fat-tree takes, and how a leaf's ports are divided between nodes and spines.

With switches of k ports, two tiers hold k leaves. A partly filled group gets all its leaves and uplinks, and
the spines are the smallest divisor of a leaf's uplinks that gives enough ports. Three tiers hold k²/2 leaves:
a pod of k/2 leaves has a spine for each uplink, and the same spine of every pod shares a set of cores, sized
by the same rule. Under `fewest`, leaves may be partly filled, and all spines share all cores.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from railwright.design.topologies.section import Section

_SMALLEST_PRIME_TO_AVOID = 11


@dataclass(frozen=True)
class Size:
    """A fat-tree's switches, tier by tier, and the downlinks and uplinks of each leaf."""

    down: int
    up: int
    leaves: int
    spines: int = 0
    cores: int = 0
    even: bool = True  # a switch has the same number of cables to every one above it

    @property
    def switches(self) -> int:
        return self.leaves + self.spines + self.cores


def ceil_div(count: int, per: int | Fraction) -> int:
    return -(-count // per)


def split_ports(radix: int, oversubscription: Fraction) -> tuple[int, int]:
    """A switch's downlinks and uplinks: the most downlinks that keep within the ratio."""
    down = math.floor(radix * oversubscription / (oversubscription + 1))
    return down, ceil_div(down, oversubscription)


def most_leaves(radix: int, core_oversubscription: Fraction) -> int:
    """The most leaves in three tiers: `radix` pods, each with one leaf per spine downlink."""
    return radix * split_ports(radix, core_oversubscription)[0]


@lru_cache(maxsize=4096)
def smallest_tier(lower: int, uplinks: int, radix: int, fewest: int = 1) -> int:
    """The size of the next tier: the smallest divisor of `uplinks` with enough ports, so cabling is even."""
    least = min(max(fewest, ceil_div(lower * uplinks, radix)), uplinks)
    return next(n for n in range(least, uplinks + 1) if uplinks % n == 0)


def most_downlinks(section: Section, ratio: Fraction) -> int:
    """The most downlinks that leave a leaf enough uplinks for the ratio."""
    radix = section.gear.radix
    down = split_ports(radix, ratio)[0]
    while down > 1 and section.whole_cages(down) + ceil_div(down, ratio) > radix:
        down -= 1
    return down


def leaf_ports(
    section: Section, ratio: Fraction, asked: int | None = None, unit: int | None = None
) -> tuple[int, int]:
    """The downlinks and uplinks of an evenly cabled leaf: `asked` downlinks, or else whole `unit`s."""
    down = most_downlinks(section, ratio)
    if asked:
        return min(asked, down), ceil_div(min(asked, down), ratio)
    up = ceil_div(down, ratio)
    # Spines divide the uplinks evenly, so a prime number of them would need a spine for each.
    if ratio > 1 and up >= _SMALLEST_PRIME_TO_AVOID and all(up % n for n in range(2, up)):
        up += 1
        while section.whole_cages(down) + up > section.gear.radix:
            down -= 1
    if unit and down >= unit:
        return leaf_ports(section, ratio, down - down % unit)
    return down, up


@dataclass(frozen=True)
class Sizer:
    """Sizes the fat-tree of one section."""

    section: Section
    count_leaves: Callable[[int], int]  # for this many downlinks on each
    asked: int | None  # downlinks, where the spec fixes them
    unit: int | None  # a leaf's downlinks are a multiple of this, if it has that many

    def size(self) -> Size:
        """The size that the section's `sizing` asks for.

        The default is the even size, unless a thicker even fabric has fewer switches. Then it is the fewest
        switches, but no fewer than a thinner fabric that stays even. So a thinner fabric never has more.
        """
        section, even = self.section, self.even()
        if section.sizing == "fewest":
            return self._nearest(0)
        if section.sizing == "even" or section.oversubscription == section.core_oversubscription == 1:
            return even
        ratios, leaves = zip(*self._leaves_by_ratio(), strict=True)
        core_ratios, spines = zip(*_spines_by_ratio(section.gear.radix), strict=True)
        counts = np.array([self._even_counts(down, up, spines) for down, up in leaves])
        stays_even = counts == np.minimum.accumulate(np.minimum.accumulate(counts, axis=0), axis=1)
        row = sum(ratio <= section.oversubscription for ratio in ratios) - 1
        column = sum(ratio <= section.core_oversubscription for ratio in core_ratios) - 1
        if stays_even[row, column] or np.isinf(counts[row, column]):
            return even
        return self._nearest(int(np.where(stays_even, counts, 0)[row:, column:].max()))

    def even(self) -> Size:
        """The size with full leaves, and the same number of cables from every leaf to every spine."""
        section = self.section
        down, up = leaf_ports(section, section.oversubscription, self.asked, self.unit)
        leaves, spine = (
            self.count_leaves(down),
            split_ports(section.gear.radix, section.core_oversubscription),
        )
        return Size(down, up, leaves, *self._even_tiers(leaves, up, *spine))

    def _even_tiers(self, leaves: int, up: int, spine_down: int, spine_up: int) -> tuple[int, int]:
        """The spines and the cores."""
        radix = self.section.gear.radix
        if leaves <= radix:
            return smallest_tier(leaves, up, radix, self.section.fewest_spines), 0
        pods = ceil_div(leaves, spine_down)
        return pods * up, up * smallest_tier(pods, spine_up, radix)

    def _even_counts(self, down: int, up: int, spines: tuple[tuple[int, int], ...]) -> list[float]:
        """The switches of an even fabric, for each split of a spine's ports. Infinite if there is none."""
        radix, leaves = self.section.gear.radix, self.count_leaves(down)
        if self.asked not in (None, down):
            return [math.inf] * len(spines)
        if leaves <= radix:
            return [leaves + sum(self._even_tiers(leaves, up, *spines[0]))] * len(spines)
        return [
            leaves + sum(self._even_tiers(leaves, up, *spine)) if leaves <= radix * spine[0] else math.inf
            for spine in spines
        ]

    def _leaves_by_ratio(self) -> Iterator[tuple[Fraction, tuple[int, int]]]:
        """Each ratio from 1:1 on at which an even leaf's ports may change, with those ports."""
        section, ratio = self.section, Fraction(1)
        while True:
            down, up = leaf_ports(section, ratio, self.asked, self.unit)
            yield ratio, (down, up)
            most = most_downlinks(section, ratio)
            one_more_down = most + 1, section.gear.radix - section.whole_cages(most + 1)
            steps = (down, up - 1), (most, ceil_div(most, ratio) - 1), one_more_down
            thinner = [Fraction(d, u) for d, u in steps if u > 0 and d > ratio * u]
            if not thinner:
                return
            ratio = min(thinner)

    def _nearest(self, switches: int) -> Size:
        """The size within the ratios that is nearest to this many switches. Even cabling wins a tie."""
        section, even = self.section, self.even()
        most = most_downlinks(section, section.oversubscription)
        downs = [even.down] if self.asked else range(most, 0, -1)
        sizes = [even]
        for down in downs:
            if self.count_leaves(down) > even.switches:
                break
            if not self.unit or down < self.unit or down % self.unit == 0:
                up = ceil_div(down, section.oversubscription)
                sizes += self._with_leaf(down, up, switches)
        sizes += self._with_leaf(even.down, even.up, switches)
        return min(sizes, key=lambda size: (abs(size.switches - switches), not size.even, -size.down))

    def _with_leaf(self, down: int, up: int, switches: int) -> list[Size]:
        """The size with this leaf that is nearest to this many switches, if three tiers can join them."""
        section, radix, leaves = self.section, self.section.gear.radix, self.count_leaves(down)
        above = switches - leaves
        if leaves <= radix:
            spines = min(up, max(above, ceil_div(leaves * up, radix), section.fewest_spines))
            return [Size(down, up, leaves, spines, even=up % spines == 0)]
        spine_down, spine_up = split_ports(radix, section.core_oversubscription)
        if leaves > radix * spine_down:
            return []
        in_full_pods, most_cores = ceil_div(leaves, spine_down) * up, up * spine_up
        spines = max(ceil_div(leaves * up, spine_down), min(above - most_cores, in_full_pods))
        if above >= in_full_pods + ceil_div(in_full_pods * spine_up, radix):
            spines = in_full_pods
        cores = min(most_cores, max(above - spines, ceil_div(spines * spine_up, radix)))
        even = spines == in_full_pods and cores % up == 0 and spine_up % (cores // up) == 0
        return [Size(down, up, leaves, spines, cores, even)]


@lru_cache(maxsize=16)
def _spines_by_ratio(radix: int) -> list[tuple[Fraction, tuple[int, int]]]:
    """Each ratio from 1:1 on at which a spine's ports may change, with its downlinks and uplinks."""
    splits = [(down, radix - down - spare) for down in range(radix // 2, radix) for spare in (0, 1)]
    ratios = {Fraction(down, up) for down, up in splits if 0 < up < down} | {Fraction(1)}
    return [(ratio, split_ports(radix, ratio)) for ratio in sorted(ratios)]

"""Who runs with whom, and which runs go at the same time.

The adapters on a leaf form a ring, so that a slow link is the one that two slow runs share. The runs of a
round share no adapter and no direction of a link, except within a group that loads one leaf. In host memory a
host is in one run at a time, as its adapters share the path to that memory.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import TypeAlias

Pair: TypeAlias = tuple[int, int]  # positions: the one that sends, and the one that receives

_NEAREST = 16  # candidates on each side, among which the least used is taken


def partners(
    home: Sequence[Hashable], pool: Sequence[Hashable], owner: Sequence[int], least_owners: int = 3
) -> list[Pair]:
    """Pairs in which everyone sends, receives and meets two others, as far as that can be done.

    Partners are of one `pool` and have different owners. Those of one `home` form a ring, so that their
    traffic stays there, if they are three or more and have `least_owners`. The rest of a pool form another.
    """
    pools = _grouped(range(len(pool)), pool)
    pairs: list[Pair] = []
    for members in pools:
        rings, strays = [], []
        for group in _grouped(members, home):
            if len(group) >= 3 and len({owner[i] for i in group}) >= least_owners:
                rings.append(group)
            else:
                strays += group
        found = [pair for ring in (*rings, strays) for pair in _ring(ring, owner)]
        pairs += found + _missing(found, members, owner)
    return pairs


def _grouped(members: Iterable[int], key: Sequence[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for member in members:
        groups[key[member]].append(member)
    return list(groups.values())


def _ring(members: list[int], owner: Sequence[int]) -> list[Pair]:
    """Each owner's first member, then each one's second, so that neighbours have different owners."""
    turn = {member: n for own in _grouped(members, owner) for n, member in enumerate(own)}
    order = sorted(members, key=lambda member: (turn[member], owner[member]))
    return [(a, b) for a, b in zip(order, order[1:] + order[:1], strict=True) if owner[a] != owner[b]]


def _missing(pairs: list[Pair], members: list[int], owner: Sequence[int]) -> list[Pair]:
    """More pairs, for those that a ring left short."""
    targets: dict[int, set[int]] = defaultdict(set)
    sources: dict[int, set[int]] = defaultdict(set)
    for a, b in pairs:
        targets[a].add(b)
        sources[b].add(a)
    added: list[Pair] = []
    used = Counter[int]()
    for place, one in enumerate(members):
        while not targets[one] or not sources[one] or len(targets[one] | sources[one]) < 2:
            met = targets[one] | sources[one]
            sides = range(place + 1, len(members)), range(place - 1, -1, -1)
            unlike = ((members[at] for at in side if owner[members[at]] != owner[one]) for side in sides)
            others = [i for side in unlike for i in islice(side, _NEAREST)]
            other = min(others, key=lambda i: (i in met, used[i]), default=None)
            if other is None or (other in met and targets[one] and sources[one]):
                break
            a, b = (other, one) if targets[one] else (one, other)
            targets[a].add(b)
            sources[b].add(a)
            used[other] += 1
            added.append((a, b))
    return added


def rounds_of(needs: Iterable[Iterable[Hashable]]) -> list[int]:
    """For each run, the first round, from 1, in which nothing that it needs is taken."""
    taken: dict[Hashable, int] = {}  # a bit for each round
    rounds = []
    for need in map(tuple, needs):
        busy = 0
        for thing in need:
            busy |= taken.get(thing, 0)
        free = ~busy & (busy + 1)
        for thing in need:
            taken[thing] = taken.get(thing, 0) | free
        rounds.append(free.bit_length())
    return rounds

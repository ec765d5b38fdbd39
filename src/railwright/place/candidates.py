"""The few choices of hosts that are worth timing, the preferred first.

Of equal choices, the one in the smallest free groups is preferred, so that large groups stay whole.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from railwright.place.packing import Tree, pack
from railwright.training.layout import divisors

_MOST_RUNS = 8
_AVOID_WEAK = ("zone", "node_type", "weak", "block", "unit", "pod")
_FEWEST_LEAVES = ("zone", "node_type", "block", "unit", "pod", "weak")
_FEWEST_PODS = ("zone", "node_type", "pod", "block", "unit", "weak")


def candidates(
    tree: Tree, free: Sequence[int], count: int, groups: Sequence[int], weak_switches: Collection[int]
) -> Iterator[list[int]]:
    """Choices of `count` of the free hosts, in order of rank. Some may be the same.

    `groups` has the hosts in each kind of the job's groups of ranks, from the widest.
    """
    weak = {unit for unit, switches in tree.switches.items() if any(one in weak_switches for one in switches)}
    sizes = Counter(tree.positions[host].block for host in free).values()
    anyhow = range(1, count + 1)
    priorities = _AVOID_WEAK if weak else _FEWEST_LEAVES
    tight = pack(tree, free, count, priorities, anyhow, weak)
    assert tight
    blocks = _blocks(tree, tight)
    takes = [range(size, count + 1, size) for group in groups if (size := _part(group, sizes, count)) > 1]
    aligned = [
        one for take in dict.fromkeys(takes) if (one := pack(tree, free, count, priorities, take, weak))
    ]
    yield from (one for one in aligned if _blocks(tree, one) <= blocks)
    yield tight
    yield from aligned
    others = [(_FEWEST_LEAVES, anyhow)] if weak else []
    if len({tree.positions[host].pod for host in tight}) > 1:
        others.append((_FEWEST_PODS, anyhow))
    if any(tree.positions[host].block != tree.units[host] for host in tight):
        # The NVLink domain with the fewest hosts has the fewest NICs, and holds up the rest.
        others.append((priorities, range(count // blocks, count + 1)))
        others.append((priorities, range(_part(count, sizes, count), count + 1)))
    yield from filter(None, (pack(tree, free, count, order, take, weak) for order, take in others))
    if tree.is_flat and blocks > 1:  # the tree does not say which switches are near, and names mostly do
        step = max(count, len(free) // _MOST_RUNS)
        yield from (list(free[start : start + count]) for start in range(0, len(free) - count + 1, step))


def _blocks(tree: Tree, hosts: Sequence[int]) -> int:
    return len({tree.positions[host].block for host in hosts})


def _part(group: int, sizes: Collection[int], count: int) -> int:
    """The hosts in a group, or in the largest equal part of one of which the blocks hold enough."""
    return max(part for part in divisors(group) if sum(size // part * part for size in sizes) >= count)

"""The knapsack against trying every choice."""

import random
from collections import Counter
from itertools import combinations

import pytest

from railwright.place.packing import Position, Tree, pack


def random_tree(rng):
    positions, unit, block = {}, 0, 0
    for pod in range(rng.randint(1, 3)):
        zone = int(pod == 2 and rng.random() < 0.5)
        for _ in range(rng.randint(1, 3)):
            unit += 1
            for _ in range(rng.randint(1, 2)):
                block += 1
                for _ in range(rng.randint(1, 4)):
                    positions[len(positions)] = Position(zone, 0, pod, unit, block)
    return Tree(positions, {host: one.unit for host, one in positions.items()}, {})


@pytest.mark.parametrize("seed", range(150))
def test_no_choice_is_tighter_or_fits_better(seed):
    rng = random.Random(seed)
    tree = random_tree(rng)
    free = sorted(rng.sample(list(tree.positions), min(12, len(tree.positions))))
    count, step = rng.randint(1, len(free)), rng.choice([1, 1, 2, 3])
    weak = {unit for unit in tree.units.values() if rng.random() < 0.15}
    priorities = ["zone", "node_type", *rng.sample(["block", "unit", "pod", "weak"], 4)]
    sizes = Counter(tree.positions[host].block for host in free)

    def score(hosts):
        touched = {name: {getattr(tree.positions[host], name) for host in hosts} for name in Position._fields}
        touched["weak"] = touched["unit"] & weak
        return [*(len(touched[name]) for name in priorities), sum(sizes[one] for one in touched["block"])]

    def is_aligned(hosts):
        return not any(taken % step for taken in Counter(tree.positions[one].block for one in hosts).values())

    best = min(map(score, filter(is_aligned, combinations(free, count))), default=None)
    chosen = pack(tree, free, count, priorities, range(step, count + 1, step), weak)
    if best is None:
        assert chosen is None
    else:
        assert len(set(chosen) & set(free)) == len(chosen) == count
        assert is_aligned(chosen)
        assert score(chosen) == best

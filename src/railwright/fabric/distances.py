"""How many switch-to-switch hops lie between host adapters."""

from dataclasses import dataclass

import numpy as np

from railwright.fabric.graph import SwitchGraph
from railwright.fabric.table import Ints

_MOST_STEPS = 400_000_000  # edges looked at; past this, the searches made so far are a sample
_WORD = 64


@dataclass(frozen=True)
class Distances:
    """Hop counts over all connected pairs of host adapters."""

    diameter: int
    mean_hops: float
    exact: bool  # if not, the mean is a sample's and the diameter is the largest found


def distances(graph: SwitchGraph) -> Distances:
    """The diameter and the mean hop count. A very large graph is sampled."""
    leaves = np.flatnonzero(graph.adapters)
    if not len(leaves):
        return Distances(0, 0.0, exact=True)
    adapters = graph.adapters[leaves].astype(np.float64)
    # Leaves with the same neighbours are as far from everything else, so one search serves them all.
    classes: dict[bytes | int, int] = {}
    twin = np.array(
        [classes.setdefault(graph.around(s).tobytes() or s, i) for i, s in enumerate(leaves.tolist())]
    )
    class_adapters, class_squares = (np.bincount(twin, a, len(leaves)) for a in (adapters, adapters**2))
    in_component = np.bincount(graph.component, graph.adapters)[graph.component[leaves]]

    # Each batch holds classes of one weight. The first switch goes first: it is a corner of a mesh.
    searched, random = np.unique(twin), np.random.default_rng(0)
    batches = []
    for weight in np.unique(class_adapters[searched]):
        alike = searched[class_adapters[searched] == weight]
        alike[1:] = random.permutation(alike[1:])
        batches += np.split(alike, range(_WORD, len(alike), _WORD))
    batches.sort(key=lambda batch: (batch[0] != 0) * random.random())

    diameter, total, pairs, steps = 0, 0.0, 0.0, 0
    while batches and steps < _MOST_STEPS:
        batch = batches.pop(0)
        farthest, hops = _search(graph, leaves[batch])
        diameter, weight = max(diameter, farthest), class_adapters[batch[0]]
        # A twin is two hops from the leaf searched and none from itself, where that leaf has the reverse.
        total += float(weight * (hops + 2 * adapters[batch].sum()) - 2 * class_squares[batch].sum())
        pairs += float(weight * (in_component[batch] - 1).sum())
        steps += (min(farthest, _WORD) + 1) * (int(graph.degree.sum()) + len(graph))
    return Distances(diameter, total / pairs if pairs else 0.0, exact=not batches)


def _search(graph: SwitchGraph, sources: Ints) -> tuple[int, float]:
    """The most hops from a source to an adapter, and their sum over both. Each source is a bit of a word."""
    (start, peer), seen = graph.adjacency, np.zeros(len(graph), np.uint64)
    seen[sources] = np.uint64(1) << np.arange(len(sources), dtype=np.uint64)
    cabled = np.flatnonzero(graph.degree)
    farthest, total = 0, 0.0
    for hops in range(1, _WORD):
        fresh = np.zeros_like(seen)
        fresh[cabled] = np.bitwise_or.reduceat(seen[peer], start[cabled]) & ~seen[cabled]
        if not fresh.any():
            return farthest, total
        seen |= fresh
        if reached := int(np.bitwise_count(fresh) @ graph.adapters):
            farthest, total = hops, total + hops * reached
    from scipy.sparse.csgraph import dijkstra  # quicker on a long graph, but slow to import

    far = dijkstra(graph.neighbours, indices=sources, unweighted=True)[:, graph.adapters > 0]
    far[np.isinf(far)] = 0
    return int(far.max()), float((far @ graph.adapters[graph.adapters > 0]).sum())

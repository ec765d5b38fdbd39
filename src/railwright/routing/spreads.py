"""Connections that spread over all their paths, in little room.

A spread crosses thousands of links, but all connections between two switches have the same one. And most of
its links are alike: the uplinks of a healthy leaf take the same share of every connection, at the same hop,
and have the same capacity. They fill together, so the first stands for them all.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from railwright.base.progress import listening, tracked
from railwright.fabric.table import Floats, Ints
from railwright.routing.paths import Connections, Paths, refuse_too_many

_FIRST_BATCH = 64  # spreads
_BATCH_SHARES = 1_000_000


class Crossed(NamedTuple):
    """The links that connections cross."""

    shares: csr_array  # (connections, ports): the share of each that leaves by each port
    hop: Ints  # like `shares.data`: how many links lie before that one
    delay_us: Floats


def between_switches(paths: Paths, asked: Connections, seed_index: int, capacity: Floats) -> Crossed:
    """What connections cross from their first switch to their last. Of alike links, a spread lists one."""
    if paths.routes or paths.seeds:
        return _in_full(paths, asked, seed_index)
    first = paths.graph.far_switch[asked.sources]
    last = asked.targets if paths.depends_on_port else paths.graph.far_switch[asked.targets]
    pairs = (last.astype(np.int64) << 32) + first
    _, examples, pair = np.unique(pairs, return_index=True, return_inverse=True)
    spreads = _without_alike_links(paths, asked, examples, capacity)
    refuse_too_many(np.diff(spreads.shares.indptr)[pair].sum())
    entries = _entry_numbers(spreads.shares)[pair]
    return Crossed(spreads.shares[pair], spreads.hop[entries.data], spreads.delay_us[pair])


def _in_full(paths: Paths, asked: Connections, seed_index: int) -> Crossed:
    shares, delay_us = paths.shares(asked, seed_index)
    return Crossed(shares, paths.hops(shares, asked.sources ^ 1), delay_us)


def _without_alike_links(paths: Paths, asked: Connections, rows: Ints, capacity: Floats) -> Crossed:
    """Spread a batch at a time, and keep of each only the first of the links that are alike in it."""
    batches, kinds = [], np.unique(capacity, return_inverse=True)[1]
    begin, size, kept = 0, _FIRST_BATCH, 0
    for needed in tracked(range(len(rows)), "Following routes"):
        if needed < begin:
            continue
        some = rows[begin : begin + size]
        part = Connections(asked.sources[some], asked.targets[some], asked.amounts[some], asked.flows[some])
        with listening(None):
            batch = _in_full(paths, part, 0)
        firsts, kind = _alike(batch)
        batches.append((_on_ports(batch, firsts), kind.astype(np.int32)))
        refuse_too_many(kept := kept + batches[-1][0].shares.nnz)
        kinds = np.unique(kinds * len(firsts) + kind, return_inverse=True)[1]
        begin, size = begin + size, 1 + _BATCH_SHARES * len(some) // max(batch.shares.nnz, len(some))

    ports = np.sort(np.unique(kinds, return_index=True)[1])
    parts = [_on_ports(batch, kind[ports]) for batch, kind in batches]
    stacked = vstack([part.shares for part in parts], format="csr")
    return Crossed(
        csr_array((stacked.data, ports[stacked.indices], stacked.indptr), (len(rows), len(capacity))),
        np.concatenate([part.hop for part in parts]),
        np.concatenate([part.delay_us for part in parts]),
    )


def _alike(crossed: Crossed) -> tuple[Ints, Ints]:
    """The first port of each kind, and each port's kind. Ports are told apart by a 64-bit hash of entries."""
    shares = crossed.shares
    salts = np.random.default_rng(0).integers(2**64, size=shares.shape[0], dtype=np.uint64)
    mixed = shares.data.astype(np.float32).view(np.uint32) + (crossed.hop.astype(np.uint64) << np.uint64(32))
    mixed *= np.repeat(salts | np.uint64(1), np.diff(shares.indptr))
    sums = np.zeros(shares.shape[1], np.uint64)
    np.add.at(sums, shares.indices, mixed ^ (mixed >> np.uint64(32)))
    _, firsts, kind = np.unique(sums, return_index=True, return_inverse=True)
    return firsts, kind


def _on_ports(crossed: Crossed, columns: Ints) -> Crossed:
    entries = _entry_numbers(crossed.shares)[:, columns]
    shares = csr_array((crossed.shares.data[entries.data], entries.indices, entries.indptr), entries.shape)
    return Crossed(shares, crossed.hop[entries.data], crossed.delay_us)


def _entry_numbers(shares: csr_array) -> csr_array:
    return csr_array((np.arange(shares.nnz), shares.indices, shares.indptr), shares.shape)

"""Which rows fill the quotas: within each stratum, the cells take rows in order of rank.

A long table is not sorted. Its rows are counted into buckets by stratum and leading bits of rank, whole buckets are
labelled by look-up, and only the buckets that a cut passes through are sorted.
"""

import numpy as np

from evenfold.core.arrays import SLICE, BoolArray, IntArray, by_slices, code_type, look_up, positions_of, tally
from evenfold.core.ranks import order

UNDECIDED = -1
_FEW_ROWS = 1 << 13


def cut(ranks: IntArray, strata: IntArray | None, quota: IntArray) -> IntArray:
    """Return each row's cell. `strata=None` puts all rows in one stratum."""
    strata_count, cells = quota.shape
    buckets = min(len(ranks) // 16, max(1 << 12, 64 * quota.size))
    bits = (buckets // strata_count).bit_length() - 1
    if len(ranks) < _FEW_ROWS or 2**bits < 3 * cells:
        return cut_sorted(ranks, strata, quota)

    keys = np.empty(len(ranks), code_type(strata_count << bits))

    def find_buckets(rows: slice) -> IntArray:
        key = keys[rows]
        key[:] = ranks[rows] >> (8 * ranks.itemsize - bits)
        if strata is not None:
            key |= strata[rows].astype(keys.dtype) << bits
        return key

    by_slices(find_buckets, len(ranks), SLICE)
    labels, left = label_buckets(tally(keys, strata_count << bits).reshape(strata_count, -1), quota)
    result = look_up(labels.reshape(-1), keys)
    rest = positions_of(result == UNDECIDED)
    result[rest] = cut_sorted(ranks[rest], keys[rest] >> bits, left)
    return result


def label_buckets(histogram: IntArray, quota: IntArray) -> tuple[IntArray, IntArray]:
    """Return the cell of each bucket that lies wholly in one, and the quotas left for the rows of the others."""
    counts, cuts = histogram.reshape(-1), quota.reshape(-1).cumsum()
    ends = counts.cumsum()
    slot = np.minimum(cuts.searchsorted(ends - counts, side="right"), len(cuts) - 1)
    whole = ends <= cuts[slot]
    labels = np.where(whole, slot % quota.shape[1], UNDECIDED).astype(code_type(quota.shape[1]))
    placed = np.bincount(slot, counts * whole, len(cuts)).astype(np.int64)
    return labels.reshape(histogram.shape), quota - placed.reshape(quota.shape)


def locate_cuts(histogram: IntArray, quota: IntArray) -> tuple[BoolArray, IntArray, IntArray]:
    """Find the first row after each cut: mark the cuts that have one, and return its bucket and its place there."""
    positions = quota.reshape(-1).cumsum().reshape(quota.shape)
    inside = positions[:, :-1] < positions[:, -1:]
    wanted, ends = positions[:, :-1][inside], histogram.reshape(-1).cumsum()
    buckets = ends.searchsorted(wanted, side="right")
    return inside, buckets, wanted - np.append(0, ends)[buckets]


def cut_sorted(ranks: IntArray, strata: IntArray | None, quota: IntArray) -> IntArray:
    """Return each row's cell, by sorting."""
    strata_count, cells = quota.shape
    in_order = np.empty(quota.shape, code_type(cells))
    in_order[:] = np.arange(cells)
    result = np.empty(len(ranks), in_order.dtype)
    result[order(ranks, strata, strata_count)] = in_order.reshape(-1).repeat(quota.reshape(-1))
    return result

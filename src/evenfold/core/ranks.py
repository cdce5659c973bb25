"""Pseudo-random ranks, and sorting by them.

Everything is integer arithmetic written out here, because NumPy's generators may change between releases.
"""

from enum import IntEnum

import numpy as np

from evenfold.core.arrays import IntArray, by_slices, run_starts, sort_in_place

_GOLDEN = 0x9E3779B97F4A7C15
_MASK = (1 << 64) - 1
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))


class Stream(IntEnum):
    """Each use of the seed draws from a stream of its own."""

    POSITIONS = 1
    QUOTAS = 2
    ROUNDING = 3
    SPREAD = 4
    DEAL = 5
    SEARCH = 6
    SHUFFLE = 7
    REPEATS = 8
    TAGS = 9
    GIANTS = 10
    FAIR = 11
    UNSEEN = 12


def mix(values: IntArray) -> IntArray:
    """Scramble 64-bit integers one to one (the SplitMix64 finaliser)."""
    for shift, factor in _ROUNDS:
        values = (values ^ (values >> shift)) * factor
    return values ^ (values >> 31)


def subseed(seed: int, stream: int) -> int:
    """Derive an unrelated 64-bit seed."""
    value = (seed * _GOLDEN + stream * 0xD1342543DE82EF95 + 1) & _MASK
    for shift, factor in _ROUNDS:
        value = ((value ^ (value >> shift)) * factor) & _MASK
    return value ^ (value >> 31)


def draws(seed: int, stream: int, count: int) -> IntArray:
    """Return `count` pseudo-random integers below 2**63."""
    return (mix(np.arange(count, dtype=np.uint64) * _GOLDEN + subseed(seed, stream)) >> 1).view(np.int64)


def position_ranks(count: int, seed: int, stream: int = Stream.POSITIONS) -> IntArray:
    """Return a distinct 32-bit rank for each position: every step below can be undone, so none collide."""
    keys = subseed(seed, stream)
    ranks = np.empty(count, np.uint32)

    def fill(rows: slice) -> None:
        x = ranks[rows]
        np.multiply(np.arange(rows.start, rows.stop, dtype=np.uint32), 0x9E3779B1, out=x)
        x += keys & 0xFFFFFFFF
        x ^= x >> 16
        x *= 0x7FEB352D
        x += keys >> 32
        x ^= x >> 15
        x *= 0x846CA68B

    by_slices(fill, count)
    return ranks


def order(ranks: IntArray, strata: IntArray | None = None, strata_count: int = 1) -> IntArray:
    """Return the positions sorted by stratum, then unsigned rank, then position.

    Sorting words that pack all three is several times faster than `argsort`.
    """
    position_bits, stratum_bits = max(len(ranks) - 1, 1).bit_length(), (strata_count - 1).bit_length()
    rank_bits = min(64 - position_bits - stratum_bits, 8 * ranks.itemsize)
    dropped = 8 * ranks.itemsize - rank_bits
    words = np.empty(len(ranks), np.uint64)

    def pack(rows: slice) -> None:
        word = words[rows]
        word[:] = ranks[rows] >> dropped
        if stratum_bits and strata is not None:
            word |= strata[rows].astype(np.uint64) << rank_bits
        word <<= position_bits
        word |= np.arange(rows.start, rows.stop, dtype=np.uint64)

    by_slices(pack, len(ranks))
    sort_in_place(words)
    tied = (~run_starts(words >> position_bits)).nonzero()[0] if dropped else np.empty(0, np.intp)
    words &= (1 << position_bits) - 1
    positions = words.view(np.int64)
    # Ranks that differ only in the bits that did not fit are out of order; their runs are sorted again.
    if len(tied) and (wrong := ranks[positions[tied]] < ranks[positions[tied - 1]]).any():
        run = run_starts(tied - np.arange(len(tied))).cumsum()
        tied = tied[np.isin(run, run[wrong])]
        slots = np.union1d(tied - 1, tied)
        rows = positions[slots]
        positions[slots] = rows[np.lexsort((ranks[rows],) if strata is None else (ranks[rows], strata[rows]))]
    return positions


def permutation(count: int, seed: int, stream: int = Stream.SHUFFLE) -> IntArray:
    """Return 0 to `count - 1` in a pseudo-random order."""
    if count < 1 << 12:
        return order(position_ranks(count, seed, stream))
    # Scramble the numbers below a power of two one to one, and keep those in range: no sort is needed.
    bits, keys = (count - 1).bit_length(), draws(seed, stream, 4).tolist()

    def scrambled(rows: slice) -> IntArray:
        x = np.arange(rows.start, rows.stop, dtype=np.uint32)
        for key in keys:
            x *= (key >> 32) | 1
            x += key & 0xFFFFFFFF
            x &= (1 << bits) - 1
            x ^= x >> (bits // 2)
        return x.compress(x < count)

    return np.concatenate(by_slices(scrambled, 1 << bits), dtype=np.intp)

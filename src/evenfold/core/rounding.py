"""Unbiased rounding of a table of fixed-point numbers whose rows sum to whole numbers."""

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.core.ranks import Stream, draws, subseed

BITS = 8
ONE = 1 << BITS


def steps(running: IntArray) -> IntArray:
    """Undo a running sum along each row."""
    table = running.copy()
    table[:, 1:] -= running[:, :-1]
    return table


def fixed_shares(totals: IntArray, sizes: IntArray, noise: IntArray) -> IntArray:
    """Divide each total in proportion to `sizes`, in fixed point. A share that is whole stays whole."""
    rows = int(sizes.sum())
    whole, rest = np.divmod(totals[:, None] * sizes.cumsum(), rows)
    return steps((whole << BITS) + ((rest << BITS) + noise[:, None] % rows) // rows)


def round_rows(table: IntArray, noise: IntArray) -> IntArray:
    """Round each row alone: row sums hold, and column sums only on average."""
    return steps((table.cumsum(axis=1) + (noise[:, None] & (ONE - 1))) >> BITS)


def round_carried(table: IntArray, seed: int) -> IntArray:
    """Round so that every running sum, along a row or down a column, is off by less than one.

    One bit is cleared at a time. Entries that have it are paired with a neighbour in their row and one in their
    column; the pairs close into cycles, and each cycle is moved up and down in turn.
    """
    table = np.vstack([table, -table.sum(axis=0) % ONE])  # A spare row makes the column sums whole too.
    flat, width = table.reshape(-1), table.shape[1]
    for bit in range(BITS):
        entries = (flat & (1 << bit)).nonzero()[0]
        if len(entries):
            up = _alternate((entries % width).astype(np.uint16), subseed(seed, bit))
            flat[entries] += np.where(up, 1 << bit, -(1 << bit))
    return table[:-1] >> BITS


def _alternate(columns: IntArray, seed: int) -> IntArray:
    """Colour entries so that each differs from its row partner (`index ^ 1`) and from its column partner."""
    index = np.arange(len(columns))
    by_column = columns.argsort(kind="stable")
    jump = np.empty_like(index)
    jump[by_column] = by_column[index ^ 1] ^ 1  # Two steps along a cycle: an entry of the same colour.
    leader = index
    while not np.array_equal(leader, lower := np.minimum(leader, leader[jump])):
        leader, jump = lower, jump[jump]
    return (leader ^ draws(seed, Stream.ROUNDING, len(columns) // 2)[leader >> 1]) & 1


def water_fill(deficits: IntArray) -> IntArray:
    """Share out each row's sum among its largest deficits, levelling them, and give none a negative amount."""
    total = deficits.sum(axis=1)
    beyond = -np.sort(-deficits, axis=1).cumsum(axis=1) - total[:, None]
    level = (-(-beyond // np.arange(1, deficits.shape[1] + 1))).max(axis=1)
    given = np.maximum(deficits - level[:, None], 0)
    given[np.arange(len(given)), deficits.argmax(axis=1)] += total - given.sum(axis=1)
    return given

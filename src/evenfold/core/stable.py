"""The layout of parts in hash space. It is a stored format: see docs/stable.md before changing anything."""

import math
from collections.abc import Mapping
from fractions import Fraction
from itertools import accumulate

import numpy as np

from evenfold.core.arrays import IntArray, by_slices, code_type
from evenfold.core.sizes import TEST, TRAIN, UNUSED, Size

BOOK_BITS = {"md5": 8, "crc32": 32}  # The bits of each hash that *Hands-On Machine Learning* compares with the share.


def held_shares(asked: Mapping[str, Size]) -> dict[str, Fraction]:
    """Return the share of each part other than train, in the order that they lie in hash space."""
    held = {name: Fraction(size) for name, size in asked.items() if name != TRAIN}
    if TRAIN in asked and (rest := 1 - sum(asked.values())):
        held[UNUSED if held else TEST] = Fraction(rest)
    return held


def part_ends(shares: Mapping[str, Fraction]) -> list[int]:
    """Return, for each held-out part, the first hash that lies beyond it."""
    return [math.ceil(end * (1 << 64)) for end in accumulate(shares.values())]


def stable_cells(hashes: IntArray, shares: Mapping[str, Fraction], folds: int) -> IntArray:
    """Return the cell of each 64-bit hash. Folds come from its low half, so they do not depend on the shares."""
    cells = np.zeros(len(hashes), code_type(len(shares) + folds))
    ends = part_ends(shares)

    def place(rows: slice) -> None:
        cell = cells[rows]
        for end in ends:
            cell += hashes[rows] >= end
        if folds:
            cell += (((hashes[rows] & 0xFFFFFFFF) * folds) >> 32).astype(cells.dtype) * (cell == len(ends))

    by_slices(place, len(hashes))
    return cells


def implausible(count: int, total: int, share: float) -> bool:
    """Say whether `count` of `total` ids is far from `share`: by a tenth, and by a chance below one in a billion."""
    seen = count / total
    terms = ((seen, share), (1 - seen, 1 - share))
    surprise = total * sum(p * math.log(p / q) for p, q in terms if p and q)  # Chernoff's bound.
    return surprise > math.log(1e9) and abs(seen - share) > 0.1 * min(share, 1 - share)

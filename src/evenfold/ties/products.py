"""The pairs of rows whose dot product reaches a floor.

Floating-point products differ with the processor, so these pairs are only candidates: callers leave a margin
below their threshold, and settle the pairs within it in integers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError, option

Matrix = NDArray[np.float32]

MOST_ROWS = 500_000  # Every pair is compared, so this many take some minutes, and twice as many four times as long.
_TILE = (1024, 2048)  # Large enough for a matrix product to run at full speed, and small enough to stay in cache.


@dataclass(frozen=True)
class Candidates:
    first: IntArray
    second: IntArray
    products: Matrix


def refuse_too_many(count: int, noun: str, most: int = MOST_ROWS) -> None:
    if count > most:
        raise SplitError(
            f"{count:,} {noun} are more than the {most:,} that can be compared in pairs",
            f"find the neighbours with an approximate index, and give them as {option('pairs')}",
        )


def high_products(
    left: Matrix, right: Matrix, floor: float, advance: Callable[[float], None], reach: IntArray | None = None
) -> Iterator[Candidates]:
    """Yield the pairs `i < j` where `left[i] @ right[j]` reaches `floor`. Row i looks no further than `reach[i]`."""
    count, (height, width) = len(left), _TILE
    buffer = np.empty(min(height, count) * min(width, count), np.float32)
    for top in range(0, count, height):
        ours = left[top : top + height]
        end = count if reach is None else int(reach[top + len(ours) - 1])
        for start in range(top, end, width):
            theirs = right[start : min(start + width, end)]
            tile = np.matmul(ours, theirs.T, out=buffer[: len(ours) * len(theirs)].reshape(len(ours), -1))
            if len(busy := (tile.max(axis=1) >= floor).nonzero()[0]):
                rows, columns = np.divmod(np.flatnonzero(tile[busy] >= floor), len(theirs))
                rows = busy[rows]
                ahead = top + rows < start + columns
                rows, columns = rows[ahead], columns[ahead]
                yield Candidates(top + rows, start + columns, tile[rows, columns])
        advance(1 - (1 - (top + len(ours)) / count) ** 2)

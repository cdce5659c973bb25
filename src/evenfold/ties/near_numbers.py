"""Rows whose fractional numbers agree to about six digits, and whose other cells are equal.

That is what becomes of a copy that went through float32, or through a file with fewer decimals. Rows are put in the
cells of a coarse grid over a few columns, and only those that share a cell are compared in full.
"""

from collections.abc import Callable, Sequence

import numpy as np

from evenfold.core.arrays import BoolArray, FloatArray, IntArray, by_slices, threaded
from evenfold.tables.table import Table
from evenfold.ties.base import Pairs
from evenfold.values.column import Column
from evenfold.values.content import cell_digests, combine, rough_digests
from evenfold.values.plain import unwrapped
from evenfold.values.typed import typed

_RELATIVE = 5e-6  # Half a unit in the sixth digit.
_ABSOLUTE, _OF_SCALE = 1e-6, 1e-4  # Near 0 it is the sixth decimal, unless all of a column's numbers are tiny.
_CELL_BITS = 41  # Dropping these bits of a float leaves cells 50 to 100 times as wide as the tolerance.
_CELL_SHARE = 2e-4  # About the chance that two different numbers fall in one cell.
_MOST_LEADING = 8
_MOST_JUDGED = 64  # Columns in which to look for leading ones.
_CHANCE_CELLS = 1e-3  # Columns are added until this share of rows has a cell mate by chance.
_CHANCE_PAIRS = 0.05  # If chance alone would bring more near pairs than this, none is evidence.
_STEP = 1 << 15  # Rows whose temporaries fit a core's cache.
_NEIGHBOURS = 4  # The rows of a crowded cell are compared with this many others, so the work stays linear.


class _Feature:
    """How one column is compared, as its first rows suggest."""

    def __init__(self, place: int, head: Column) -> None:
        self.place, self.floor = place, 0.0
        if (numbers := _numbers(head)) is not None and (numbers != np.floor(numbers))[np.isfinite(numbers)].any():
            self.floor = min(_ABSOLUTE, _OF_SCALE * float(np.abs(numbers[np.isfinite(numbers)]).mean()))
        counts = np.unique(rough_digests(head), return_counts=True)[1]
        self.agreement = (counts * (counts - 1)).sum() / max(len(head) * (len(head) - 1), 1)  # Of two rows by chance.

    def half_cells(self, column: Column) -> Callable[[slice], IntArray]:
        """Return a function that numbers, for some rows, the half of a cell that each one is in."""
        if not self.floor or (numbers := _numbers(column)) is None:
            return (rough_digests(column) << 1).__getitem__
        # The bits of a float grow with its logarithm. An odd offset keeps round values off the edges of cells.
        offset = self.floor / _RELATIVE * np.pi / 3
        return lambda rows: (np.abs(numbers[rows]) + offset).view(np.uint64) >> (_CELL_BITS - 1)

    def compare(self, column: Column, first: IntArray, second: IntArray) -> tuple[BoolArray, BoolArray]:
        """Say which pairs of rows are close, and which are equal."""
        digests = cell_digests(column)
        equal = digests[first] == digests[second]
        if not self.floor or (numbers := _numbers(column)) is None:
            return equal, equal
        with np.errstate(invalid="ignore"):
            gaps = np.abs(numbers[first] - numbers[second])
        return equal | (gaps < np.maximum(_RELATIVE * np.abs(numbers[first]), self.floor)), equal


def near_numbers(table: Table, head: Sequence[Column], places: Sequence[int]) -> Pairs | None:
    """Tie rows that are nearly, but not quite, equal in these columns. None means that chance would tie some too."""
    judged = [_Feature(place, head[place]) for place in places[:_MOST_JUDGED]]
    if not any(feature.floor for feature in judged):
        return None
    judged.sort(key=lambda feature: (max(feature.agreement, 10 * _CELL_SHARE), not feature.floor))
    rows = table.read([judged[0].place])[0]
    if rows**2 * np.prod([max(feature.agreement, 2 * _RELATIVE) for feature in judged]) > _CHANCE_PAIRS:
        return None
    mates = rows * np.cumprod([max(feature.agreement, _CELL_SHARE) for feature in judged[:_MOST_LEADING]])
    leading = judged[: np.count_nonzero(mates[:-1] > _CHANCE_CELLS) + 1]
    columns = table.read([feature.place for feature in leading])[1]
    grids = _grids([feature.half_cells(column) for feature, column in zip(leading, columns, strict=True)], rows)
    pairs = np.unique(np.concatenate(list(threaded(_cell_mates, grids))))
    first, second, all_equal = pairs // rows, pairs % rows, np.ones(len(pairs), bool)
    rest = (_Feature(place, head[place]) for place in places[_MOST_JUDGED:])
    for features in (leading, judged[len(leading) :], rest):
        if not len(first) or not (features := list(features)):
            continue
        some, at = np.unique(np.append(first, second), return_inverse=True)
        columns = table.take_rows([feature.place for feature in features], some)
        verdicts = [each.compare(column, *at.reshape(2, -1)) for each, column in zip(features, columns, strict=True)]
        close, equal = np.all(verdicts, axis=0)
        first, second, all_equal = first[close], second[close], (all_equal & equal)[close]
    return Pairs("near_duplicate", "numbers", first[~all_equal], second[~all_equal])


def _numbers(column: Column) -> FloatArray | None:
    if column.is_matrix or column.objects is not None:
        return None
    if isinstance(plain := unwrapped(column).values, np.ndarray):
        return plain.astype(np.float64, copy=False)
    if not (values := typed(column)).dtype.is_numeric():
        return None
    return values.to_numpy().astype(np.float64, copy=False)


def _grids(half_cells: Sequence[Callable[[slice], IntArray]], rows: int) -> IntArray:
    """Hash each row's cell in two grids, half a cell apart, so that no edge parts a pair in both.

    The low bits of each hash are replaced by the row's number.
    """
    grids, bits = np.empty((2, rows), np.uint64), rows.bit_length()

    def fill(some: slice) -> None:
        halves = [each(some) for each in half_cells]
        for shift, grid in enumerate(grids):
            cells = combine([(each + shift) >> 1 for each in halves])
            grid[some] = cells >> bits << bits | np.arange(some.start, some.stop, dtype=np.uint64)

    by_slices(fill, rows, _STEP)
    return grids


def _cell_mates(cells: IntArray) -> IntArray:
    """Return pairs of rows that share a cell, each as `first * rows + second`."""
    bits = len(cells).bit_length()
    cells.sort()
    at = (cells[1:] ^ cells[:-1] < 1 << bits).nonzero()[0]
    pairs = []
    for step in range(1, _NEIGHBOURS + 1):
        at = at[at + step < len(cells)]
        at = at[(cells[at] ^ cells[at + step]) >> bits == 0]
        first, second = ((cells[each] & (1 << bits) - 1).astype(np.int64) for each in (at, at + step))
        pairs.append(first * len(cells) + second)
    return np.concatenate(pairs)

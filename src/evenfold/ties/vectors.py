"""Vectors that point the same way, such as a model's embeddings."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array, issparse

from evenfold.core.arrays import FloatArray, IntArray, NumberArray, by_slices
from evenfold.errors import SplitError, counted
from evenfold.progress import stage
from evenfold.ties.pairs import Edges, Likeness, collect, equal_rows
from evenfold.ties.products import Matrix, high_products, refuse_too_many
from evenfold.values.column import Column

THRESHOLD = 0.9
_SLACK = 1e-6  # A pair that the user's own arithmetic puts just on the threshold is tied.
_SCALE = 2.0**23  # The largest entry of each vector becomes this integer, so that 65,536 products fit 63 bits.
_WIDEST = 1 << 16
_MOST_SPARSE = 100_000  # Sparse products are many times slower than dense ones.
_ROWS = 2048  # Handled at a time, so that no second copy of all the vectors is made.
_SAMPLE = 2000  # Rows from which a shortcut is chosen. Below ten times as many, none pays.
_CHECK_COST = 300  # Checking one candidate in full takes as long as this many pairs of a full product.


def vector_pairs(column: Column, threshold: float | None = None) -> Likeness:
    """Tie the rows of a matrix whose cosine is at least `threshold`. A vector of zeros is tied to nothing."""
    threshold = THRESHOLD if threshold is None else threshold
    with stage("comparing vectors") as advance:
        if issparse(column.values):
            nodes, pairs = _sparse(column, threshold - _SLACK, advance)
        else:
            nodes, pairs = _dense(column, threshold - _SLACK, advance)
        linked = collect(nodes, pairs)
    numbers = counted(column.values.shape[1], "number")
    reading = f"`{column.name}` was read as vectors of {numbers}: rows are tied at a cosine of {threshold:g}."
    if column.values.dtype == np.uint8:
        reading += " If these bytes are packed bits, unpack them first with `numpy.unpackbits`."
    return Likeness("vectors", column.name, reading, "close to", *linked)


def _dense(column: Column, floor: float, advance: Callable[[float], None]) -> tuple[IntArray, Iterator[Edges]]:
    vectors = column.values
    if vectors.shape[1] > _WIDEST:
        raise SplitError(f"`{column.name}` has vectors of over {_WIDEST:,} numbers", "reduce them first, as with PCA")
    peaks = np.concatenate(by_slices(lambda rows: np.abs(vectors[rows] * 1.0).max(axis=1), len(vectors), _ROWS))
    _refuse_gaps(column, peaks)
    nodes, examples = equal_rows(vectors, peaks > 0)
    refuse_too_many(len(examples), "distinct vectors")

    def whole_numbers(some: IntArray | slice) -> IntArray:
        rows = examples[some]
        return np.rint(vectors[rows].astype(np.float64) / peaks[rows, None] * _SCALE).astype(np.int64)

    units = np.empty((len(examples), vectors.shape[1]), np.float32)

    def normalise(some: slice) -> None:
        scaled = (vectors[examples[some]] / peaks[examples[some], None]).astype(np.float32)
        np.divide(scaled, np.linalg.norm(scaled, axis=1, keepdims=True), out=units[some])

    def pairs() -> Iterator[Edges]:
        margin = 1e-5 + 2e-7 * units.shape[1]  # More than rounding can add up to in a product of this length.
        bounds = _shortened(units, floor)
        for found in high_products(bounds, bounds, floor - margin, advance):
            for start in range(0, len(found.first), 16 * _ROWS):
                some = slice(start, start + 16 * _ROWS)
                first, second, cosines = found.first[some], found.second[some], found.products[some]
                if bounds is not units:
                    cosines = _dots(units[first], units[second])
                tied, doubtful = cosines >= floor, np.abs(cosines - floor) < margin
                ours, theirs = whole_numbers(first[doubtful]), whole_numbers(second[doubtful])
                tied[doubtful] = _cosines(_dots(ours, theirs), _dots(ours, ours), _dots(theirs, theirs)) >= floor
                yield first[tied], second[tied]

    by_slices(normalise, len(units), _ROWS)
    return nodes, pairs()


def _shortened(units: Matrix, floor: float) -> Matrix:
    """Return shorter vectors whose products are never below those of `units`, if they rule out nearly as many pairs.

    Each keeps its main components, and then the length of the rest. Whichever is chosen, the ties are the same.
    """
    count, width = units.shape
    if count < 10 * _SAMPLE or not 32 <= width <= _SAMPLE:
        return units
    sample = units[:: count // (2 * _SAMPLE)]
    fitted, tried = sample[::2].astype(np.float64), sample[1::2]
    axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1]

    def shorten(vectors: Matrix, kept: int) -> FloatArray:
        main = vectors @ axes[:, :kept]
        rest = np.sqrt(np.maximum(np.square(vectors, dtype=np.float64).sum(axis=1) - np.square(main).sum(axis=1), 0))
        return np.column_stack([main, rest])

    def cost(kept: int) -> float:
        short = shorten(tried, kept).astype(np.float32)
        passing = (np.count_nonzero(short @ short.T >= floor) - len(short)) / len(short) ** 2
        return float(kept / width + _CHECK_COST * passing)

    least, kept = min((cost(kept), kept) for kept in (width * eighths // 8 - 1 for eighths in range(1, 6)))
    if least > 0.8:
        return units
    return np.vstack([shorten(units[top : top + _ROWS], kept).astype(np.float32) for top in range(0, count, _ROWS)])


def _sparse(column: Column, floor: float, advance: Callable[[float], None]) -> tuple[IntArray, Iterator[Edges]]:
    matrix = csr_array(column.values, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    peaks = abs(matrix).max(axis=1).toarray().ravel()
    _refuse_gaps(column, peaks)
    nodes, examples = equal_rows(matrix, peaks > 0)
    refuse_too_many(len(examples), "distinct sparse vectors", _MOST_SPARSE)
    matrix = matrix[examples]
    matrix.data = np.rint(matrix.data / peaks[examples].repeat(np.diff(matrix.indptr)) * _SCALE)
    whole = matrix.astype(np.int64)
    squares = whole.multiply(whole).sum(axis=1)

    def pairs() -> Iterator[Edges]:
        for start in range(0, len(examples), _ROWS):
            theirs = whole[start : start + _ROWS].T.tocsr()
            for top in range(0, start + 1, _ROWS):
                tile = (whole[top : top + _ROWS] @ theirs).tocoo()
                first, second = top + tile.row, start + tile.col
                tied = (first < second) & (_cosines(tile.data, squares[first], squares[second]) >= floor)
                yield first[tied], second[tied]
            advance((start / len(examples)) ** 2)

    return nodes, pairs()


def _dots(ours: NumberArray, theirs: NumberArray) -> NumberArray:
    return np.einsum("ij,ij->i", ours, theirs)


def _cosines(dots: IntArray, our_squares: IntArray, their_squares: IntArray) -> FloatArray:
    """The sums are exact, and each step here is rounded alike on every processor."""
    return dots / np.sqrt(our_squares.astype(np.float64) * their_squares)


def _refuse_gaps(column: Column, peaks: NumberArray) -> None:
    if not (finite := np.isfinite(peaks)).all():
        raise SplitError(
            f"`{column.name}` has a missing or infinite number in {column.locate(int(finite.argmin()))}",
            "fill it in, or drop that row",
        )

"""Array types, and the few array routines that several steps share."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[Any]  # The width is chosen for speed, so any integer type may turn up.
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
NumberArray = NDArray[Any]  # Integers or floats, as a column of times or of measurements has them.

T = TypeVar("T")
R = TypeVar("R")

SLICE = 1 << 17  # Rows whose temporaries fit a core's cache.
THREADS = min(os.cpu_count() or 1, 8)


def threaded(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map on threads, in order, holding only a few items at a time."""
    with ThreadPoolExecutor(THREADS) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(copy_context().run, work, item))
            if len(running) > THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def by_slices(work: Callable[[slice], R], length: int, step: int = SLICE) -> list[R]:
    """Run `work` on consecutive slices of `range(length)`; on threads when there are enough to pay for them."""
    if length <= step:
        return [work(slice(0, length))]
    slices = [slice(start, min(start + step, length)) for start in range(0, length, step)]
    if len(slices) < 4:
        return [work(rows) for rows in slices]
    share = -(-len(slices) // THREADS)
    runs = (slices[start : start + share] for start in range(0, len(slices), share))
    return [result for run in threaded(lambda run: [work(rows) for rows in run], runs) for result in run]


def tally(codes: IntArray, size: int) -> IntArray:
    """Count each of the codes 0 to `size - 1`."""
    pieces = by_slices(lambda rows: np.bincount(codes[rows], minlength=size), len(codes), max(SLICE, 8 * size))
    return sum(pieces[1:], pieces[0])


def cross_tally(first: IntArray, second: IntArray, shape: tuple[int, int]) -> IntArray:
    """Count each pair of codes."""
    size = shape[0] * shape[1]

    def count(rows: slice) -> IntArray:
        return np.bincount(first[rows].astype(np.intp) * shape[1] + second[rows], minlength=size)

    pieces = by_slices(count, len(first), max(SLICE, 8 * size))
    return sum(pieces[1:], pieces[0]).reshape(shape)


def look_up(table: NDArray[Any], codes: IntArray) -> NDArray[Any]:
    """Return `table[codes]` without widening all the codes at once."""
    if len(codes) <= SLICE:
        return table.take(codes)
    found = np.empty(len(codes), table.dtype)
    by_slices(lambda rows: table.take(codes[rows], out=found[rows], mode="wrap"), len(codes))
    return found


def positions_of(mask: BoolArray) -> IntArray:
    """Return `np.flatnonzero(mask)`, on threads when the mask is long."""
    if len(mask) < 16 * SLICE:
        return mask.nonzero()[0]
    ends = np.cumsum([np.count_nonzero(mask[start : start + SLICE]) for start in range(0, len(mask), SLICE)])
    found = np.empty(ends[-1], np.intp)

    def fill(rows: slice) -> None:
        local, end = mask[rows].nonzero()[0], ends[rows.start // SLICE]
        np.add(local, rows.start, out=found[end - len(local) : end])

    by_slices(fill, len(mask))
    return found


def sort_in_place(values: NDArray[Any]) -> NDArray[Any]:
    """Sort, with a thread for each half of a long array."""
    if len(values) < 4 * SLICE or THREADS == 1:
        values.sort()
    else:
        values.partition(middle := len(values) // 2)
        list(threaded(np.ndarray.sort, (values[:middle], values[middle:])))
    return values


def code_type(size: int) -> np.dtype[Any]:
    """Return the narrowest signed type that holds the codes -1 to `size`."""
    return np.dtype(np.int8 if size < 1 << 7 else np.int16 if size < 1 << 15 else np.int32 if size < 1 << 31 else int)


def run_starts(ordered: NDArray[Any]) -> BoolArray:
    """Mark the first element of each run of equal values."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def repeated(hashes: IntArray) -> IntArray:
    """Return the positions, ascending, of the 64-bit hashes that occur more than once.

    It is quick if their leading bits are evenly spread.
    """
    # Half words sort twice as fast. Few of them meet by chance, and those rows are then compared in full.
    halves = np.ascontiguousarray(hashes, "<u8").view("<u4")[1::2]
    ascending = sort_in_place(halves.copy())
    twice = ascending[1:][ascending[1:] == ascending[:-1]]
    if not len(twice):
        return np.empty(0, np.intp)
    shift = max(32 - len(twice).bit_length() - 8, 6)  # A table of leading bits rules out all but 1 in 256 others.
    seen = np.zeros(1 << (32 - shift), bool)
    seen[twice >> shift] = True
    rows = np.concatenate(
        by_slices(lambda some: some.start + seen.take(halves[some] >> shift).nonzero()[0], len(halves))
    )
    by_hash = hashes[rows].argsort()
    alone = run_starts(hashes[rows[by_hash]])
    alone[:-1] &= alone[1:]
    kept = np.ones(len(rows), bool)
    kept[by_hash[alone]] = False
    return rows[kept]


def spans(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return `arange(start, start + length)` for each pair, joined."""
    ends = lengths.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (starts - ends + lengths).repeat(lengths)


def renumber(values: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return each integer's place among the distinct ones, those in order, and their counts."""
    low, high = int(values.min()), int(values.max())
    if high - low > max(len(values), 1 << 10) or high >= 1 << 63:
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        return codes, distinct, counts
    if low or values.dtype == np.uint64:
        values = np.subtract(values, low, dtype=np.int64, casting="unsafe")
    counts = tally(values, high - low + 1)
    present = counts.nonzero()[0]
    if len(present) < len(counts):
        values = look_up(((counts > 0).cumsum() - 1).astype(code_type(len(present))), values)
    return values, present + low, counts[present]


def search_ascending(known: IntArray, wanted: IntArray) -> tuple[IntArray, BoolArray]:
    """Return where each of `wanted` would go in `known`, and whether it is there. Both ascend."""
    slots, found = np.empty(len(wanted), np.intp), np.zeros(len(wanted), bool)

    def search(rows: slice) -> None:
        some = wanted[rows]
        if len(some):
            low, high = known.searchsorted(some[0]), known.searchsorted(some[-1], "right")
            places = (near := known[low:high]).searchsorted(some)
            slots[rows] = places + low
            found[rows] = near.take(places, mode="clip") == some if len(near) else False

    by_slices(search, len(wanted), 1 << 12)
    return slots, found

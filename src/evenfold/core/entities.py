"""Many lines of time at once: one for each user or series, laid end to end."""

from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import IntArray, NumberArray, by_slices, positions_of, run_starts, tally
from evenfold.core.ranks import order


@dataclass(frozen=True)
class Lines:
    """Rows in order of entity and then of time. Each method takes and returns one value for each entity."""

    rows: IntArray
    times: NumberArray
    starts: IntArray
    stops: IntArray

    @classmethod
    def of(cls, entities: IntArray, count: int, times: NumberArray) -> "Lines":
        sizes, new = tally(entities, count), run_starts(entities)
        firsts = positions_of(new)
        if len(firsts) == np.count_nonzero(sizes) and ((times[1:] >= times[:-1]) | new[1:]).all():
            starts = np.zeros(count, np.intp)  # Most panels come in order already.
            starts[entities[firsts]] = firsts
            return cls(np.arange(len(times)), times, starts, starts + sizes)
        rows, stops = order(_as_ranks(times), entities, count), sizes.cumsum()
        return cls(rows, times[rows], stops - sizes, stops)

    def at(self, positions: IntArray) -> NumberArray:
        """Return the times at these positions. For an entity that has none there, any time will do."""
        return self.times.take(positions, mode="clip")

    def first_from(self, times: NumberArray | float) -> IntArray:
        """Return the position of each entity's first row at this time or later, by bisection."""
        low, high = self.starts, self.stops
        while (open_ := low < high).any():
            middle = (low + high) >> 1
            before = open_ & (self.at(middle) < times)
            low, high = np.where(before, middle + 1, low), np.where(before | ~open_, high, middle)
        return low

    def nearest_change(self, wanted: IntArray, stops: IntArray) -> IntArray:
        """Return the position nearest to `wanted` where a new time begins, after the first row and before `stops`."""
        times = self.at(wanted)
        before, after = self.first_from(times), self.first_from(just_after_each(times))
        later = (after < stops) & ((before <= self.starts) | (after - wanted < wanted - before))
        return np.where(wanted <= self.starts, self.starts, np.where(later, after, before))


def just_after_each(times: NumberArray) -> NumberArray:
    return np.nextafter(times, np.inf) if times.dtype.kind == "f" else times + 1


def latest_rows(entities: IntArray, count: int, times: NumberArray, depth: int) -> IntArray:
    """Return the rows at each entity's last few times. For a small depth that is far quicker than a sort."""
    lowest = -np.inf if times.dtype.kind == "f" else np.iinfo(times.dtype).min
    floors: NumberArray | None = None

    def latest(rows: slice) -> NumberArray:
        found, theirs, some = np.full(count, lowest, times.dtype), entities[rows], times[rows]
        np.maximum.at(found, theirs, some if floors is None else np.where(some < floors[theirs], some, lowest))
        return found

    for _ in range(depth):
        floors = np.max(by_slices(latest, len(times), max(len(times) // 8, 1 << 17)), axis=0)
    assert floors is not None
    pieces = by_slices(lambda rows: rows.start + (times[rows] >= floors.take(entities[rows])).nonzero()[0], len(times))
    return np.concatenate(pieces)


def _as_ranks(times: NumberArray) -> IntArray:
    """Return unsigned words in the order of the times, with all that tells them apart in the leading bits."""
    steps = np.unique(times, return_inverse=True)[1] if times.dtype.kind == "f" else times
    words = steps.astype(np.uint64) - steps.min().astype(np.uint64)
    return words << (64 - max(int(words.max()).bit_length(), 1))

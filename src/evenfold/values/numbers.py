"""Where to cut a numeric column into strata."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evenfold.core.arrays import IntArray, NumberArray
from evenfold.core.quotas import FEW_CLASSES
from evenfold.options import Bins

FINE = 1024  # Strata of a column that is balanced alone.
MANY_VALUES = 1 << 17  # Whole numbers with up to this many values may be class ids, so each is a stratum.

_ROWS_FOR_OWN_STRATUM = 10  # In a search, whole numbers are each a stratum if they have this many rows on average.
_ID_NAME = re.compile(r"(^|[\W_])(?i:u?id|user(id)?)$|[a-z]I[dD]$")
_RARE = 2  # Rows. Rounding may give all of so few to the held-out parts.
_RARE_SHARE = 0.1  # With fewer rare values than this, where they lie says little.
_UNEVEN = 1.2  # Chance gives at most 1, and less where most counts are small.
_LONG_TAIL = 2.5  # How much further apart the outermost values of a measure lie than those in its middle.
_STRETCHES, _CHI_SQUARE_LIMIT = 8, 24.3  # Rare values that are evenly spread exceed this once in a thousand times.


@dataclass(frozen=True)
class Spread:
    """The few facts about a numeric column, without its missing values, that decide its strata."""

    rows: int
    distinct: int
    whole: bool
    values: Callable[[], NumberArray]  # The distinct values, ascending.
    at: Callable[[IntArray], NumberArray]  # The values at these positions of the sorted column.
    counts: IntArray | None = None  # The rows that have each distinct value, if those were counted.

    @classmethod
    def of(cls, values: NumberArray, counts: IntArray) -> "Spread":
        whole = values.dtype.kind != "f" or bool((values == np.floor(values)).all())
        ends = counts.cumsum()

        def at(places: IntArray) -> NumberArray:
            return values[ends.searchsorted(places, "right")]

        return cls(int(counts.sum()), len(values), whole, lambda: values, at, counts)

    @property
    def is_classes(self) -> bool:
        return self.whole and self.distinct <= FEW_CLASSES

    def is_ids(self, name: str) -> bool:
        """Say whether whole numbers name things, such as users, and so have no order worth keeping.

        That matters only if some are rare, since a rare class is kept in train. Along a measure, neighbours have about
        as many rows as each other and the tails are sparse and rare; among ids, none of that holds.
        """
        if not self.whole or self.counts is None or not FEW_CLASSES < self.distinct <= MANY_VALUES:
            return False
        rare = self.counts <= _RARE
        if not rare.any() or self.counts.max() == 1:
            return False
        if _ID_NAME.search(name):
            return True
        steps, sums = np.diff(self.counts).astype(float), self.counts[1:] + self.counts[:-1]
        # By chance alone, the square of a step is on average the sum of its two counts.
        if steps @ steps < _UNEVEN * sums.sum() or rare.mean() < _RARE_SHARE:
            return False
        widths = [float(each[-1]) - float(each[0]) for each in np.array_split(self.values(), _STRETCHES)]
        if max(widths[0], widths[-1]) > _LONG_TAIL * np.median(widths):
            return False
        stretches = np.array_split(rare, _STRETCHES)
        strays = sum(len(each) * (each.mean() - rare.mean()) ** 2 for each in stretches)
        return bool(strays <= _CHI_SQUARE_LIMIT * rare.var())


@dataclass(frozen=True)
class Scale:
    """Stratum i holds the values above `edges[i - 1]` up to `edges[i]`; the last stratum holds the missing ones."""

    kind: str  # "classes", "bins" or "numbers"
    edges: NumberArray
    exact: bool  # Each edge is the only value of its stratum.

    def labels(self) -> list[object]:
        edges = self.edges.tolist()
        if self.exact:
            return [*(int(edge) if edge % 1 == 0 else edge for edge in edges), None, None]
        return [*(Interval(low, high) for low, high in zip([-np.inf, *edges], [*edges, np.inf], strict=True)), None]


class Moment(int):
    """Microseconds since 1970, which print as a date."""

    def __str__(self) -> str:
        return str(np.datetime64(int(self), "us").item()).removesuffix(" 00:00:00")

    def __format__(self, spec: str) -> str:
        return str(self)


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __str__(self) -> str:
        if self.low == -np.inf:
            return f"up to {self.high:.6g}"
        return f"over {self.low:.6g}" if self.high == np.inf else f"{self.low:.6g} to {self.high:.6g}"


def choose_scale(spread: Spread, bins: Bins, fineness: int) -> Scale:
    """Choose about `fineness` strata of equal size, with finer ones in both tails, unless `bins` says otherwise."""
    if isinstance(bins, tuple):
        return Scale("bins", np.array(bins), exact=False)
    if bins == "classes" or (bins is None and spread.is_classes) or not spread.rows:
        return Scale("classes", spread.values(), exact=True)
    if isinstance(bins, int):
        return Scale("bins", np.unique(spread.at(-(-np.arange(1, bins) * spread.rows // bins) - 1)), exact=False)
    # Beside groups or other columns, each stratum is one more count to search for, so rare values share one.
    most = MANY_VALUES if fineness == FINE else min(MANY_VALUES, spread.rows // _ROWS_FOR_OWN_STRATUM)
    if (spread.whole and spread.distinct <= most) or spread.distinct <= fineness:
        return Scale("numbers", spread.values(), exact=True)
    step = spread.rows // fineness
    tail = step >> np.arange(1, step.bit_length() if fineness == FINE else 3)
    ends = np.concatenate([np.arange(1, fineness) * spread.rows // fineness, tail, spread.rows - tail])
    edges, hits = np.unique(spread.at(np.unique(ends[(ends > 0) & (ends < spread.rows)]) - 1), return_counts=True)
    frequent = edges[hits > 1]
    below = (
        np.nextafter(frequent, -np.inf)
        if edges.dtype.kind == "f"
        else frequent[frequent > np.iinfo(edges.dtype).min] - 1
    )
    return Scale("numbers", np.union1d(edges, below), exact=False)

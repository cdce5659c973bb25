"""All parts as one table, the earliest part first."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.audit.columns import Columns, stacked
from evenfold.audit.findings import EXAMPLES, Example
from evenfold.core.arrays import BoolArray, FloatArray, IntArray, by_slices
from evenfold.core.ranks import permutation
from evenfold.errors import shortened
from evenfold.values.column import Column
from evenfold.values.ids import hash_ids
from evenfold.values.times import Clock, read_times

NONE = -1


@dataclass(frozen=True)
class Pool:
    sizes: Mapping[str, int]
    columns: Columns
    locate: Callable[[str, int], str]  # Names a row of a part for the user.
    roles: Mapping[str, Sequence[Sequence[Column]]]  # The key, group, time and target columns of each part.
    time_format: str | None

    @cached_property
    def ids(self) -> dict[str, tuple[IntArray, BoolArray]]:
        """The hashes of the keys and groups, and which rows have one."""
        found = {}
        for role in (role for role in ("key", "group") if role in self.roles):
            hashed = [hash_ids(each, 0, fold_case=role == "group") for each in self.roles[role]]
            present = [np.ones(len(hashes), bool) if mask is None else mask for hashes, mask, _ in hashed]
            found[role] = np.concatenate([hashes for hashes, _, _ in hashed]), np.concatenate(present)
        return found

    @cached_property
    def target(self) -> pl.Series | None:
        """For the first rows only, if later parts have none."""
        return stacked([each[0] for each in self.roles["target"]]) if "target" in self.roles else None

    def times(self) -> tuple[IntArray, Clock]:
        """The parts are read as one column, so that the order of day and month is decided once."""
        pieces = [each[0] for each in self.roles["time"]]
        values = pa.chunked_array(stacked(pieces, as_numbers=False))
        return read_times(
            replace(pieces[0], values=values, locate=lambda row: self.locate(*self.place(row))), self.time_format
        )

    @cached_property
    def ranges(self) -> dict[str, range]:
        ends = list(accumulate(self.sizes.values()))
        return {name: range(end - size, end) for (name, size), end in zip(self.sizes.items(), ends, strict=True)}

    @property
    def rows(self) -> int:
        return sum(self.sizes.values())

    @property
    def first(self) -> str:
        return next(iter(self.sizes))

    def later(self) -> Iterator[tuple[str, range]]:
        """Yield each part but the first. The rows before its range are those of the earlier parts."""
        yield from list(self.ranges.items())[1:]

    def named(self, *roles: str) -> list[str]:
        return [column.name for role in roles if role in self.roles for column in self.roles[role][0]]

    def place(self, row: int) -> tuple[str, int]:
        return next((name, row - rows.start) for name, rows in self.ranges.items() if row in rows)

    def parts_of(self, rows: IntArray) -> str:
        return " or ".join(
            name for name, span in self.ranges.items() if ((rows >= span.start) & (rows < span.stop)).any()
        )

    def sample(self, rows: range, most: int) -> IntArray:
        if len(rows) <= most:
            return np.arange(rows.start, rows.stop)
        return rows.start + np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))

    def take_each(self, names: Sequence[str], samples: Sequence[IntArray]) -> list[list[pl.Series]]:
        """Return, for each column, its values in each sample."""
        bounds = list(pairwise(accumulate(map(len, samples), initial=0)))
        return [
            [values[start:stop] for start, stop in bounds]
            for values in self.columns.take(names, np.concatenate(samples))
        ]

    def independent(self, rows: IntArray) -> IntArray:
        """Shuffle rows, and keep one of each group: they resemble each other, so only one counts as evidence."""
        rows = rows[permutation(len(rows), 0)]
        return (
            rows[np.sort(np.unique(self.ids["group"][0][rows], return_index=True)[1])] if "group" in self.ids else rows
        )

    def describe(self, rows: IntArray, names: Sequence[str]) -> list[str]:
        """Return what the first few rows hold in these columns."""
        names = [name for name in self.columns.heads if name in names][:12]
        values = zip(*self.columns.take(names, rows[:EXAMPLES]), strict=True) if names else [()] * EXAMPLES
        return [shortened(", ".join(map(str, row)), 140) for row in values]

    def examples(self, rows: IntArray, twins: IntArray | None, texts: Iterable[str]) -> list[Example]:
        found = []
        for index, text in zip(range(min(len(rows), EXAMPLES)), texts, strict=False):
            places = [self.place(int(each[index])) for each in (rows, twins) if each is not None]
            where = " and ".join(self.locate(*place) for place in places)
            found.append(Example(*places[0], where, text, *(places[1] if len(places) > 1 else ())))
        return found


def twins_in(earlier: IntArray, later: IntArray) -> IntArray:
    """Return, for each later hash, the position of an equal earlier one, or NONE."""
    if len(earlier) > 100_000:  # Most rows match nothing, and a table of leading bits rules them out cheaply.
        bits = min(len(later).bit_length() + 4, 28)
        shift, seen = 64 - bits, np.zeros(1 << bits, bool)
        seen[later >> shift] = True
        hits = np.concatenate(
            by_slices(
                lambda rows: rows.start + seen.take((earlier[rows] >> shift).view(np.int64)).nonzero()[0], len(earlier)
            )
        )
    else:
        hits = np.arange(len(earlier))
    candidates = pl.DataFrame({"hash": earlier[hits], "at": hits}).unique("hash", keep="first")
    found = pl.DataFrame({"hash": later}).join(candidates, "hash", "left", maintain_order="left")
    return found["at"].fill_null(NONE).to_numpy(writable=True)


def as_numbers(values: pl.Series) -> FloatArray | None:
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values.to_physical().cast(pl.Float64).to_numpy()
    return None


def as_text(values: pl.Series) -> pl.Series:
    values = values.bin.encode("hex") if values.dtype == pl.Binary else values
    values = values.to_physical() if values.dtype == pl.Duration else values
    return values.cast(pl.String).str.strip_chars().replace("", None)

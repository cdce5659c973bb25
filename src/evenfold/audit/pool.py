"""All parts as one table, the earliest part first, with text that holds numbers read as numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np
import polars as pl

from evenfold.audit.findings import EXAMPLES, Example
from evenfold.columns.column import Column, factorize
from evenfold.columns.spellings import NO_NUMBER, read_numbers
from evenfold.core.arrays import IntArray
from evenfold.core.ranks import permutation
from evenfold.errors import SplitError, shortened

NONE = -1


@dataclass(frozen=True)
class Pool:
    sizes: Mapping[str, int]
    columns: Mapping[str, pl.Series]  # Those that every part has.
    locate: Callable[[str, int], str]  # Names a row of a part for the user.
    roles: Mapping[str, Sequence[str]]  # The names of the key, group, time and target columns.
    ids: Mapping[str, tuple[IntArray, IntArray | None]] = field(default_factory=dict)  # Hashes, and which are present.
    times: tuple[IntArray, Callable[[object], str]] | None = None
    target: pl.Series | None = None  # For the first rows only, if later parts have none.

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
        return [name for role in roles for name in self.roles.get(role, ())]

    def place(self, row: int) -> tuple[str, int]:
        return next((name, row - rows.start) for name, rows in self.ranges.items() if row in rows)

    def parts_of(self, rows: IntArray) -> str:
        return " or ".join(
            name for name, span in self.ranges.items() if ((rows >= span.start) & (rows < span.stop)).any()
        )

    def sample(self, rows: range, most: int) -> IntArray:
        if len(rows) <= most:
            return np.arange(rows.start, rows.stop)
        return rows.start + np.sort(permutation(len(rows), 0)[:most])

    def describe(self, row: int, names: Sequence[str]) -> str:
        return shortened(", ".join(str(self.columns[name][row]) for name in names[:12] if name in self.columns), 140)

    def examples(self, rows: IntArray, twins: IntArray | None, text: Callable[[int, int], str]) -> list[Example]:
        found = []
        for index, row in enumerate(rows[:EXAMPLES].tolist()):
            twin = row if twins is None else int(twins[index])
            places = [self.place(each) for each in dict.fromkeys((row, twin))]
            where = " and ".join(self.locate(*place) for place in places)
            found.append(Example(*places[0], where, text(row, twin), *(places[1] if len(places) > 1 else ())))
        return found


def twins_in(earlier: IntArray, later: IntArray) -> IntArray:
    """Return, for each later hash, the position of an equal earlier one, or NONE."""
    hits = pl.Series(earlier).is_in(pl.Series(later).implode()).arg_true().to_numpy()
    values, first = np.unique(earlier[hits], return_index=True)
    if not len(values):
        return np.full(len(later), NONE)
    return (
        pl.Series(later)
        .replace_strict(pl.Series(values), pl.Series(hits[first]), default=NONE, return_dtype=pl.Int64)
        .to_numpy()
    )


def typed(column: Column) -> pl.Series:
    """Return a column's values; those of a text file as numbers, if all of them are."""
    values = column.series()
    if values.dtype.is_float():
        return values.fill_nan(None)
    if values.dtype.is_decimal():
        return values.cast(pl.Float64)
    if column.separator is None or values.dtype != pl.String:
        return values.cast(pl.String) if isinstance(values.dtype, pl.Categorical | pl.Enum) else values
    head = values[:200].str.strip_chars()
    head = head.filter(~head.str.to_lowercase().is_in(NO_NUMBER))
    if not head.str.contains(r"^[-+$€£¥]*[.,]?\d[\d.,' eE+%-]*$").all() or head.str.contains(r"^0\d|\d{20}|\d-").any():
        return values
    for kind in (pl.Float64,) if head.str.contains(".", literal=True).any() else (pl.Int64, pl.Float64):
        numbers = values.cast(kind, strict=False)
        if not numbers.null_count() or values.filter(numbers.is_null()).str.to_lowercase().is_in(NO_NUMBER).all():
            return numbers.fill_nan(None) if kind == pl.Float64 else numbers
    codes, distinct = factorize(column.arrow)
    with suppress(SplitError):
        if (spelled := read_numbers(column, distinct, codes)) is not None:
            return pl.Series(spelled).fill_nan(None).gather(codes)
    return values


def stacked(pieces: Sequence[pl.Series]) -> pl.Series:
    """Join the pieces of one column, in a type that holds them all."""
    kinds = {piece.dtype for piece in pieces if piece.null_count() < len(piece)}
    if len(kinds) > 1 and not all(kind.is_numeric() for kind in kinds):
        pieces = [
            pl.Series(list(map(str, piece.to_list()))) if piece.dtype.is_nested() else piece.cast(pl.String)
            for piece in pieces
        ]
    elif len(kinds) == 1:
        pieces = [
            piece if piece.dtype in kinds else pl.Series([None] * len(piece), dtype=next(iter(kinds)))
            for piece in pieces
        ]
    return pl.concat([piece.to_frame("value") for piece in pieces], how="vertical_relaxed").to_series()

"""The columns that all parts share, stacked in their order. A large text file is read only as far as needed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.audit import dates
from evenfold.core.arrays import IntArray, threaded
from evenfold.errors import SplitError
from evenfold.tables.table import SomeRows, Table
from evenfold.values.column import Column, factorize
from evenfold.values.spellings import NO_NUMBER, read_numbers

HEAD = 1000


class Part:
    """One part's columns, by name without regard to letter case. A repeated name gets a number."""

    def __init__(self, table: Table) -> None:
        self.table = table if table.is_large_text else SomeRows(table.everything())
        self.head = self.table.head(HEAD)
        self.places: dict[str, int] = {}
        for place, column in enumerate(self.head):
            name = column.name.strip().casefold()
            self.places[name if name not in self.places else f"{name} {place + 1}"] = place
        self.loaded: dict[str, Column] = {}
        self.dates: dict[str, Column] = {}  # Those of the loaded columns that had to be read as dates.

    def load(self, keys: Iterable[str]) -> None:
        if new := [key for key in dict.fromkeys(keys) if key in self.places and key not in self.loaded]:
            self.loaded |= zip(new, self.table.read([self.places[key] for key in new])[1], strict=True)

    @property
    def first(self) -> Column:
        """Any whole column: it knows the number of rows, and how to name one."""
        self.load([] if self.loaded else list(self.places)[:1])
        return next(iter(self.loaded.values()))


class Columns:
    def __init__(self, parts: Sequence[Part], keys: Sequence[str]) -> None:
        self.parts, first = parts, parts[0]
        spelled = {key: first.head[first.places[key]].name for key in keys}
        self.keys = {name if name.strip().casefold() == key else key: key for key, name in spelled.items()}
        heads = {name: [part.head[part.places[key]] for part in parts] for name, key in self.keys.items()}
        # The first rows of the first part, in the type that the parts have together.
        self.heads = {name: stacked(pieces)[: len(first.head[0])] for name, pieces in heads.items()}
        self._whole: dict[str, pl.Series] = {}
        self._read_dates([name for name, pieces in heads.items() if dates.may_differ(pieces)])

    def _read_dates(self, names: Sequence[str]) -> None:
        """These are read whole and at once, since a few rows alone may not show whether the day comes first."""
        self.load(names)
        for name in names:
            key = self.keys[name]
            if (values := dates.read_each([part.loaded[key] for part in self.parts])) is not None:
                self._whole[name], self.heads[name] = pl.concat(values), values[0][: len(self.heads[name])]
                for part, each in zip(self.parts, values, strict=True):
                    part.dates[key] = part.loaded[key].with_values(pa.chunked_array(each))

    def load(self, names: Iterable[str], more: Sequence[str] = ()) -> None:
        """Read these columns, and those with the keys `more`, in one pass."""
        keys = [*(self.keys[name] for name in names), *more]
        for part in self.parts:
            part.load(keys)

    def whole(self, names: Sequence[str]) -> list[pl.Series]:
        self.load(new := [name for name in names if name not in self._whole])
        found = (
            threaded(lambda name: stacked([part.loaded[self.keys[name]] for part in self.parts]), new) if new else ()
        )
        self._whole |= zip(new, found, strict=True)
        return [self._whole[name] for name in names]

    def take(self, names: Sequence[str], rows: IntArray) -> list[pl.Series]:
        """Return some rows of these columns."""
        ends = np.cumsum([0, *(len(part.first) for part in self.parts)])
        unread = [name for name in names if name not in self._whole]
        if not unread or 4 * len(rows) > ends[-1] or ends[-1] < 100_000:
            return [values.gather(rows) for values in self.whole(names)]
        ascending, back = np.unique(rows, return_inverse=True)
        pieces = [
            part.table.take_rows([part.places[self.keys[name]] for name in unread], some - start)
            for part, some, start in zip(
                self.parts, np.split(ascending, ascending.searchsorted(ends[1:-1])), ends, strict=False
            )
            if len(some)
        ]
        taken = dict(zip(unread, (stacked(each).gather(back) for each in zip(*pieces, strict=True)), strict=False))
        known = self.heads | self._whole  # A head serves when no row is asked for.
        return [taken[name] if name in taken else known[name].gather(rows) for name in names]


def stacked(columns: Sequence[Column], as_numbers: bool = True) -> pl.Series:
    """Join the pieces of one column, in a type that holds them all."""
    pieces = [_typed(column) if as_numbers else column.series() for column in columns]
    kinds = {piece.dtype for piece in pieces if piece.null_count() < len(piece)}
    if len(kinds) > 1 and not all(kind.is_numeric() for kind in kinds):
        pieces = [
            pl.Series(list(map(str, each.to_list()))) if each.dtype.is_nested() else each.cast(pl.String)
            for each in pieces
        ]
    elif len(kinds) == 1:
        pieces = [
            each if each.dtype in kinds else pl.Series([None] * len(each), dtype=next(iter(kinds))) for each in pieces
        ]
    return pl.concat([piece.to_frame("value") for piece in pieces], how="vertical_relaxed").to_series()


def _typed(column: Column) -> pl.Series:
    """Return a column's values; those of a text file as numbers, if all of them are."""
    head = column.with_values(column.arrow[:200]).series()
    if column.separator is not None and head.dtype == pl.String:
        head = head.str.strip_chars()
        head = head.filter(~head.str.to_lowercase().is_in(NO_NUMBER))
        if (
            head.str.contains(r"^[-+$€£¥]*[.,]?\d[\d.,' eE+%-]*$").all()
            and not head.str.contains(r"^0\d|^\d{20}|\d-").any()
        ):
            return _numbers(column, whole=not head.str.contains(".", literal=True).any())
    values = column.series()
    if values.dtype.is_float() or values.dtype.is_decimal():
        return values.cast(pl.Float64).fill_nan(None) if values.dtype != pl.Float32 else values.fill_nan(None)
    return values


def _numbers(column: Column, whole: bool) -> pl.Series:
    with suppress(pa.ArrowInvalid):  # The usual case, and the quickest.
        numbers = pl.Series(column.arrow.cast(pa.int64() if whole else pa.float64()))
        return numbers if whole else numbers.fill_nan(None)
    values = column.series().str.strip_chars()
    for kind in (pl.Int64, pl.Float64)[not whole :]:
        numbers = values.cast(kind, strict=False)
        if values.filter(numbers.is_null()).str.to_lowercase().is_in(NO_NUMBER).all():
            return numbers.fill_nan(None) if kind == pl.Float64 else numbers
    codes, distinct = factorize(column.arrow)
    with suppress(SplitError):
        if (spelled := read_numbers(column, distinct, codes)) is not None:
            return pl.Series(spelled).fill_nan(None).gather(codes)
    return values

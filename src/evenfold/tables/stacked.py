"""Several tables, one after another, as one. A column is read from them only when it is asked for."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import SLICE, IntArray, threaded
from evenfold.errors import SplitError
from evenfold.tables.table import Table
from evenfold.values.column import Column, as_column, is_text, plain_type, row_position
from evenfold.values.guesses import holds_written_dates
from evenfold.values.plain import unwrapped
from evenfold.values.variety import HEAD


class Layer:
    """One of the tables, and the columns that have been read from it."""

    def __init__(self, name: str, table: Table) -> None:
        self.name, self.table = name, table
        self.loaded: dict[int, Column] = {}
        self._rows: int | None = None
        self._locate: Callable[[int], str] = row_position

    @cached_property
    def head(self) -> list[Column]:
        head = self.table.head(HEAD)
        if not head or not len(head[0]):
            raise SplitError(f"the part `{self.name}` has no {self.table.noun}s", "check that this is the right input")
        return head

    @property
    def rows(self) -> int:
        if self._rows is None:
            self.load([0])
        return self._rows or 0

    def load(self, places: Sequence[int]) -> None:
        if new := [place for place in dict.fromkeys(places) if place not in self.loaded]:
            self._rows, columns = self.table.read(new)
            self.loaded |= zip(new, columns, strict=True)
            self._locate = columns[0].locate

    def stream(self, places: Sequence[int]) -> Iterator[list[Column]]:
        """Yield some columns a block at a time, and keep none of it."""
        rows = 0
        for columns in self.table.batches(places):
            rows, self._locate = rows + len(columns[0]), columns[0].locate
            yield columns
        self._rows = rows

    def take(self, places: Sequence[int], rows: IntArray) -> dict[int, Column]:
        unread = [place for place in dict.fromkeys(places) if place not in self.loaded]
        taken = dict(zip(unread, self.table.take_rows(unread, rows), strict=True)) if unread else {}
        return {place: taken[place] if place in taken else self.loaded[place].take(rows) for place in places}

    def locate(self, row: int) -> str:
        return f"{self.name} row {row:,}" if self._locate is row_position else self._locate(row)


@dataclass(frozen=True)
class Slot:
    """One column of the stack."""

    name: str
    places: Sequence[int | None]  # Its place in each table. Where there is none, its values are missing.
    as_written: bool = False  # Dates are not read, since all tables spell them alike or a format will be given.


class Stacked(Table):
    def __init__(self, layers: Sequence[Layer], slots: Sequence[Slot]) -> None:
        self.layers, self.slots, self.names = layers, slots, [slot.name for slot in slots]
        self.compared, self.noun = layers[0].table.compared, layers[0].table.noun
        self.paths = [path for layer in layers for path in getattr(layer.table, "paths", ())]
        self.as_typed: Container[int] = range(len(slots))  # The other columns may be given as plain numbers.
        self._whole: dict[int, Column] = {}

    @cached_property
    def starts(self) -> IntArray:
        """The first row of each table, and then the number of rows."""
        return np.cumsum([0, *(layer.rows for layer in self.layers)])

    def locate(self, row: int) -> str:
        number = int(self.starts.searchsorted(row, "right")) - 1
        return self.layers[number].locate(row - int(self.starts[number]))

    def load(self, places: Sequence[int]) -> None:
        """Read these columns in one pass over each table."""
        for number, layer in enumerate(self.layers):
            layer.load(self.places_in(number, places))

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        self.load(new := [place for place in dict.fromkeys(places) if place not in self._whole])
        loaded, sizes = [layer.loaded for layer in self.layers], np.diff(self.starts).tolist()
        join = partial(self._joined, columns=loaded, sizes=sizes)
        self._whole |= zip(new, threaded(join, new) if self.starts[-1] > SLICE else map(join, new), strict=True)
        return int(self.starts[-1]), [self._whole[place] for place in places]

    def digests(self, skipped: Sequence[int]) -> IntArray:
        if not self.compared:
            return super().digests(skipped)
        return np.concatenate([layer.table.digests(()) for layer in self.layers])

    def head(self, count: int) -> list[Column]:
        """Gives no more than HEAD rows."""
        return [column.with_values(column.values[:count]) if len(column) > count else column for column in self._head]

    @cached_property
    def _head(self) -> list[Column]:
        heads = [dict(enumerate(layer.head)) for layer in self.layers]
        sizes = [len(layer.head[0]) for layer in self.layers]
        unlike = sorted(self._unlike)
        whole = dict(zip(unlike, self.read(unlike)[1], strict=True)) if unlike else {}
        # Each table gave HEAD rows unless it has fewer, so the first HEAD of these are the first of the stack.
        first = np.arange(min(HEAD, sum(sizes)))
        return [(whole.get(place) or self._joined(place, heads, sizes)).take(first) for place in range(len(self.slots))]

    def take_rows(self, places: Sequence[int], rows: IntArray) -> list[Column]:
        self.read([place for place in places if place in self._unlike or not len(rows)])
        unread = [place for place in places if place not in self._whole]
        taken, sizes = [], []
        for number, (start, stop) in enumerate(pairwise(rows.searchsorted(self.starts))):
            some = rows[start:stop] - self.starts[number]
            taken.append(self.layers[number].take(self.places_in(number, unread), some) if len(some) else {})
            sizes.append(len(some))
        return [
            self._whole[place].take(rows) if place in self._whole else self._joined(place, taken, sizes)
            for place in places
        ]

    @cached_property
    def _unlike(self) -> set[int]:
        """The columns that each table writes in its own way. Only all of their rows can show how to read them."""

        def is_unlike(slot: Slot) -> bool:
            heads = [layer.head[at] for layer, at in zip(self.layers, slot.places, strict=True) if at is not None]
            if not _one_form(heads):
                return True
            return not slot.as_written and holds_written_dates(unwrapped(heads[0]))

        return {place for place, slot in enumerate(self.slots) if is_unlike(slot)}

    def places_in(self, number: int, places: Sequence[int]) -> list[int]:
        return [at for place in places if (at := self.slots[place].places[number]) is not None]

    def _joined(self, place: int, columns: Sequence[dict[int, Column]], sizes: Sequence[int]) -> Column:
        """Join the pieces of one column, given each table's columns by place and their lengths."""
        slot = self.slots[place]
        pieces = [
            Column(slot.name, pa.chunked_array([pa.nulls(size)])) if at is None else each[at]
            for each, at, size in zip(columns, slot.places, sizes, strict=True)
            if size
        ]
        if place not in self._unlike and _one_form(pieces):
            values, separator = _concatenated([piece.values for piece in pieces]), pieces[0].separator
        else:
            from evenfold.values.typed import stacked  # It needs Polars, which is slow to load.

            values, separator = as_column("", stacked(pieces, parse=not slot.as_written)).values, None
        objects = None
        if all(piece.objects is not None for piece in pieces):
            objects = list(chain.from_iterable(piece.objects or () for piece in pieces))
        column = Column(slot.name, values, separator, self.locate, objects, pieces[0].labels)
        return column if place in self.as_typed else unwrapped(column)


def _one_form(pieces: Sequence[Column]) -> bool:
    def form(column: Column) -> tuple[object, ...]:
        values = column.values
        if not isinstance(values, pa.ChunkedArray):
            return type(values), str(values.dtype), values.shape[1:]
        return "text" if is_text(plain_type(values.type)) else values.type, column.separator

    return len(set(map(form, pieces))) == 1


def _concatenated(pieces: Sequence[Any]) -> Any:
    """Join Arrow arrays, NumPy arrays or sparse matrices."""
    if isinstance(first := pieces[0], pa.ChunkedArray):
        if len({piece.type for piece in pieces}) > 1:  # Text may be stored in several ways, such as by codes.
            pieces = [piece.cast(plain_type(piece.type)).cast(pa.large_string()) for piece in pieces]
        return pa.chunked_array([chunk for piece in pieces for chunk in piece.chunks], pieces[0].type)
    if isinstance(first, np.ndarray):
        return np.concatenate(pieces)
    from scipy.sparse import vstack

    return vstack(pieces, "csr")

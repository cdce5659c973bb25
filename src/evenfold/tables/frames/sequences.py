"""Lists, and anything else that has a length and gives one item for a position."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from evenfold.core.arrays import IntArray
from evenfold.tables.frames.base import ALL, Frame, Rows
from evenfold.tables.table import UNNAMED


class SequenceFrame(Frame):
    """A list of dicts has their keys as columns, and any other list is one column."""

    def __init__(self, data: Any) -> None:
        self.data, self.rows = data, len(data)
        self._has_records = False
        if isinstance(data, Sequence):  # Other objects may load each item from a disk.
            first = next((row for row in data if row is not None), None)
            self._has_records = isinstance(first, Mapping) and all(map(_is_record_type, set(map(type, data))))
            self.names = (
                list(dict.fromkeys(chain.from_iterable(filter(None, data)))) if self._has_records else [UNNAMED]
            )

    def values(self, place: int, rows: Rows = ALL) -> object:
        items: Any
        if isinstance(rows, slice):
            items = self.data[rows] if isinstance(self.data, list | tuple | range) else list(self.data)[rows]
        else:
            items = self.take(rows)
        name = self.names[place]
        return [row.get(name) if row else None for row in items] if self._has_records else items

    def take(self, rows: IntArray) -> Any:
        taken = list(map(self.data.__getitem__, rows.tolist()))
        return tuple(taken) if isinstance(self.data, tuple) else taken

    def detach(self) -> None:
        if isinstance(self.data, list):
            self.data = self.data.copy()


def _is_record_type(kind: type) -> bool:
    return issubclass(kind, Mapping) or kind is type(None)

"""The data sets of Hugging Face, and their columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evenfold.core.arrays import IntArray
from evenfold.tables.frames.base import ALL, Frame, Rows, unsplittable
from evenfold.tables.table import UNNAMED
from evenfold.values.column import undecoded


def hugging_face_frame(data: Any) -> Frame:
    if isinstance(data, Mapping):
        raise unsplittable(data, 'give one of its parts, such as data["train"]')
    if not hasattr(data, "__len__"):
        raise unsplittable(data, "load it without streaming=True")
    return _Dataset(data) if hasattr(data, "column_names") else _Column(data)


class _Dataset(Frame):
    """Columns are read as Arrow, so that no image or sound is decoded."""

    def __init__(self, data: Any) -> None:
        self.data, self.rows, self.names = data, len(data), data.column_names

    def values(self, place: int, rows: Rows = ALL) -> object:
        name = self.names[place]
        column = self.data.with_format("arrow", columns=[name]).select_columns([name])
        return column[rows if isinstance(rows, slice) else rows.tolist()].column(name)

    def take(self, rows: IntArray) -> Any:
        return self.data.select(np.asarray(rows))


class _Column(Frame):
    """The parts of a column are lists."""

    def __init__(self, data: Any) -> None:
        self.data, self.rows, self.names = data, len(data), [UNNAMED]

    def values(self, place: int, rows: Rows = ALL) -> object:
        values = undecoded(self.data)
        return values[rows] if isinstance(rows, slice) else values.take(rows)

    def take(self, rows: IntArray) -> Any:
        return self.data[rows.tolist()]

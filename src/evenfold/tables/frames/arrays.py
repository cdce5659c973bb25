"""NumPy arrays and their like, and SciPy's sparse matrices."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from evenfold.core.arrays import IntArray, by_slices
from evenfold.tables.frames.base import ALL, Frame, Rows, unsplittable
from evenfold.tables.table import UNNAMED
from evenfold.values.arrow_types import pooled
from evenfold.values.column import Column, as_column
from evenfold.values.content import cell_digests
from evenfold.values.objects import as_array

_MOST_PIXELS = 64  # A row of several dimensions with more numbers than this is one value, like an image.
_BLOCK_BYTES = 1 << 20  # What one thread copies at a time.


class ArrayFrame(Frame):
    """The columns of a matrix are named by their numbers, and those of a structured array by its fields."""

    def __init__(self, data: Any) -> None:
        if not len(data.shape):
            raise unsplittable(data)
        self.data, self.rows = data, data.shape[0]
        self._fields = getattr(getattr(data, "dtype", None), "names", None)
        self._row_shape = tuple(data.shape[1:])
        width = math.prod(self._row_shape)
        self._is_one_column = not self._row_shape or (len(self._row_shape) > 1 and width > _MOST_PIXELS)
        if self._can_be_read():
            self.names = self._fields or ([UNNAMED] if self._is_one_column else range(width))

    def _can_be_read(self) -> bool:
        """An array on a graphics card may refuse to be copied unasked."""
        return hasattr(self.data, "__array__") and not hasattr(self.data, "__cuda_array_interface__")

    def values(self, place: int, rows: Rows = ALL) -> object:
        if self._fields:
            field = self.data[self._fields[place]][rows]
            return field if field.ndim == 1 else list(field)
        if not self._is_one_column:
            where = np.unravel_index(place, self._row_shape) if len(self._row_shape) > 1 else (place,)
            return as_array(self.data[:, *map(int, where)])[rows]
        array = as_array(self.data[rows])
        return _fingerprints(array) if self._row_shape and array.dtype.kind in "biuf" else array

    def take(self, rows: IntArray) -> Any:
        data = self.data
        if not isinstance(data, np.ndarray) or not data.flags.c_contiguous:
            return data[rows]
        return _take_on_threads(data, rows) if type(data) is np.ndarray else data.take(rows, axis=0)


def take_pooled(array: np.ndarray, rows: IntArray, out: np.ndarray | None = None) -> np.ndarray:
    """Return `array[rows]`, for rows that are known to be in range."""
    if array.dtype.hasobject or not array.flags.c_contiguous:
        return array[rows]
    out = pooled((len(rows), *array.shape[1:]), array.dtype) if out is None else out
    return array.take(rows, 0, out, "clip")  # With the default mode, NumPy would copy the result once more.


def _take_on_threads(array: np.ndarray, rows: IntArray) -> np.ndarray:
    row_bytes = array[:1].nbytes
    if len(rows) * row_bytes < _BLOCK_BYTES or array.dtype.hasobject or rows.min() < 0 or rows.max() >= len(array):
        return array.take(rows, axis=0)
    taken = pooled((len(rows), *array.shape[1:]), array.dtype)
    by_slices(lambda some: take_pooled(array, rows[some], taken[some]), len(rows), max(_BLOCK_BYTES // row_bytes, 1))
    return taken


def _fingerprints(array: np.ndarray) -> pa.Array:
    return pa.array([xxhash.xxh3_128_digest(np.ascontiguousarray(row).data) for row in array], pa.large_binary())


class SparseFrame(Frame):
    """Rows are compared whole, since any one column is mostly zeros. A column can still be named by its number."""

    names = (UNNAMED,)

    def __init__(self, data: Any) -> None:
        self.data, self.rows, self._format = data.tocsr(), data.shape[0], data.format

    def values(self, place: int, rows: Rows = ALL) -> object:
        digests = cell_digests(Column(UNNAMED, self.data if rows is ALL else self.data[rows]))
        return pa.array(digests).view(pa.binary(8)).cast(pa.large_binary())

    def derived(self, name: Hashable) -> Column | None:
        if isinstance(name, int | np.integer) and 0 <= name < self.data.shape[-1]:
            return as_column(str(name), self.data[:, [name]].toarray())
        return None

    def take(self, rows: IntArray) -> Any:
        return self.data[rows].asformat(self._format)

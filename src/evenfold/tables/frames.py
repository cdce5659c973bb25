"""Tables in memory: read their columns, and take their rows in the type that came in."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evenfold.core.arrays import BoolArray, IntArray, positions_of
from evenfold.errors import SplitError, option
from evenfold.tables.table import Table
from evenfold.values.arrow_types import select_rows
from evenfold.values.column import Column, as_column


def library_of(data: object) -> str:
    """Name the library of an object, or of its base class, without importing anything."""
    for kind in type(data).__mro__:
        if (library := kind.__module__.partition(".")[0]) in _FRAMES or library == "pyspark":
            return library
    return "builtins"


def as_frame(data: Any) -> "Frame":
    return _FRAMES.get(library_of(data), Frame)(data)


class Frame(Table):
    """A list, or any array that takes a list of positions. A list of dicts has their keys as columns."""

    def __init__(self, data: Any) -> None:
        if isinstance(data, str | bytes | Mapping | set | frozenset) or not hasattr(data, "__len__"):
            is_path = isinstance(data, str) or hasattr(data, "__fspath__")
            raise SplitError(
                f"a {type(data).__name__} cannot be split",
                "use evenfold.split_file for a path" if is_path else "give a data frame, an array or a list",
            )
        self.data, self.rows = data, len(data)
        if self.rows and isinstance(data, list | tuple) and isinstance(data[0], Mapping):
            self.names = list(dict.fromkeys(name for row in data for name in row or ()))

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        return self.rows, [as_column(str(self.names[place]), self.values(place)) for place in places]

    def values(self, place: int) -> Any:
        return [(row or {}).get(self.names[place]) for row in self.data]

    def everything(self) -> list[Column]:
        return super().everything() if len(self.names) else [as_column("value", self.data)]

    def take(self, rows: IntArray) -> Any:
        if hasattr(self.data, "shape"):
            return self.data[rows]
        taken = [self.data[row] for row in rows.tolist()]
        return tuple(taken) if isinstance(self.data, tuple) else taken

    def select(self, mask: BoolArray) -> Any:
        return self.take(positions_of(mask))

    def detach(self) -> None:
        """Parts are taken when first asked for, so let go of an object that may be sorted in place meanwhile."""
        if isinstance(self.data, list):
            self.data = self.data.copy()

    def check_aligned(self, other: Any, what: str) -> None:
        """Refuse an object whose rows are known to be in another order."""


class _NumPy(Frame):
    def __init__(self, data: Any) -> None:
        super().__init__(data if data.ndim else None)
        self.names = data.dtype.names or range(data.shape[1] if data.ndim == 2 else 0)

    def values(self, place: int) -> Any:
        return self.data[self.names[place]] if self.data.dtype.names else self.data[:, place]

    def everything(self) -> list[Column]:
        return _NumPy(self.data.reshape(self.rows, -1)).everything() if self.data.ndim > 2 else super().everything()

    def take(self, rows: IntArray) -> Any:
        return self.data.take(rows, axis=0) if self.data.flags.c_contiguous else self.data[rows]


class _Sparse(Frame):
    def __init__(self, data: Any) -> None:
        self.data, self.rows, self.format, self.names = data.tocsr(), data.shape[0], data.format, range(data.shape[-1])

    def values(self, place: int) -> Any:
        return self.data[:, [place]].toarray()

    def digests(self, skipped: Sequence[int]) -> IntArray:
        from evenfold.values.content import sparse_digests

        return sparse_digests(self.data, skipped)

    def everything(self) -> list[Column]:
        return [as_column("row content", self.digests(()).view("V8").tolist())]

    def take(self, rows: IntArray) -> Any:
        return self.data[rows].asformat(self.format)


class _Pandas(Frame):
    """Named levels of the index count as columns, after the others."""

    def __init__(self, data: Any) -> None:
        if not hasattr(data, "shape") or hasattr(data, "ngroups"):
            raise SplitError(f"a {type(data).__name__} cannot be split", "give the data frame, and name a `group`")
        self.data, self.rows = data, len(data)
        self.index = getattr(data, "index", None)
        self.columns = data.columns.tolist() if data.ndim == 2 else [getattr(data, "name", None)]
        levels = [name for name in getattr(self.index, "names", ()) if name is not None and name not in self.columns]
        self.names = self.columns + levels

    def values(self, place: int) -> Any:
        name = self.names[place]
        if place >= len(self.columns):
            return self.data.index.get_level_values(name)
        if self.data.ndim == 1:
            return self.data
        return self.data[name] if self.data.columns.is_unique else self.data.iloc[:, place]

    def batches(self) -> Iterator[list[Column]]:
        yield self.read(range(len(self.columns)))[1]  # The index is not part of what a row says.

    def adopt(self, role: str, values: Any) -> list[Column]:
        self.check_aligned(values, option(role))
        return super().adopt(role, values)

    def take(self, rows: IntArray) -> Any:
        return self.data.take(rows)

    def detach(self) -> None:
        self.data = self.data.copy(deep=False)

    def check_aligned(self, other: Any, what: str) -> None:
        if is_reordered(self.index, other):
            raise SplitError(
                f"the index of {what} is in another order than the table's, so rows would be paired wrongly",
                "put it in the table's order with .loc[table.index], or pass .to_numpy() to pair by position",
            )


def is_reordered(index: Any, other: Any) -> bool:
    """Say whether `other` has labels of a pandas index at other positions."""
    theirs: Any = getattr(other, "index", None)
    if (
        not hasattr(index, "equals")
        or not hasattr(theirs, "equals")
        or len(index) != len(theirs)
        or index.equals(theirs)
    ):
        return False
    shared = theirs.isin(index)
    # Row numbers from 0 may be fresh ones, which claim nothing, unless they are the very labels.
    return bool(shared.all() if np.array_equal(theirs, np.arange(len(theirs))) else shared.any())


class _Polars(Frame):
    """A lazy frame is collected once, because it may give its rows in another order each time."""

    def __init__(self, data: Any) -> None:
        self.lazy = hasattr(data, "collect")
        self.data = data.collect() if self.lazy else data
        self.rows, self.names = len(self.data), getattr(self.data, "columns", None) or [getattr(data, "name", "")]

    def values(self, place: int) -> Any:
        return self.data.to_series(place) if hasattr(self.data, "columns") else self.data

    def take(self, rows: IntArray) -> Any:
        return self.data[rows].lazy() if self.lazy else self.data[rows]

    def select(self, mask: BoolArray) -> Any:
        if self.rows < 1 << 16:  # A filter is faster for each row, and slower to start.
            return super().select(mask)
        return self.data.filter(mask).lazy() if self.lazy else self.data.filter(mask)


class _Arrow(Frame):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.names = getattr(data, "column_names", ())

    def values(self, place: int) -> Any:
        return self.data.column(place)

    def take(self, rows: IntArray) -> Any:
        return select_rows(self.data, "take", rows)


class _HuggingFace(Frame):
    """A `datasets.Dataset`. Columns are read as Arrow, so that no image or sound is decoded."""

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.names: Sequence[Hashable] = data.column_names

    def values(self, place: int) -> Any:
        name = self.names[place]
        return self.data.select_columns([name]).with_format("arrow")[:].column(name)

    def take(self, rows: IntArray) -> Any:
        return self.data.select(np.asarray(rows))


_FRAMES: dict[str, type[Frame]] = {
    "numpy": _NumPy,
    "scipy": _Sparse,
    "pandas": _Pandas,
    "polars": _Polars,
    "pyarrow": _Arrow,
    "datasets": _HuggingFace,
}

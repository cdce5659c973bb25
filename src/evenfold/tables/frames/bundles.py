"""A tuple or dict of arrays and frames whose rows belong together, such as `(X, y)`."""

import copy
from collections.abc import Callable, Hashable, Mapping, MutableMapping
from typing import Any

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import SplitError, counted
from evenfold.tables.frames.base import ALL, Frame, Rows
from evenfold.tables.frames.pandas import PandasFrame
from evenfold.tables.table import UNNAMED
from evenfold.values.column import Column, as_column

_MOST_MEMBERS = 8  # A longer tuple of like things is a tuple of rows.


def is_bundle(data: object) -> bool:
    if isinstance(data, Mapping):
        return bool(data)
    if not isinstance(data, tuple) or not data or not all(map(_has_rows, data)):
        return False
    if all(isinstance(member, tuple) for member in data):  # Rows are often tuples, but columns from `zip` are longer.
        return len(data) <= _MOST_MEMBERS < len(data[0])
    if len(data) <= _MOST_MEMBERS:
        return True
    shapes = [getattr(member, "shape", None) or (len(member),) for member in data]
    return len({shape[0] for shape in shapes}) == 1 and len({len(shape) for shape in shapes}) > 1


def refuse_listed_bundle(data: object) -> None:
    """Refuse `[X, y]`. The items of a list are rows, so X would be one part and y the other."""
    if isinstance(data, list) and 1 < len(data) <= _MOST_MEMBERS:
        shapes = [tuple(getattr(member, "shape", ())) for member in data]
        if all(shapes) and len({shape[0] for shape in shapes}) == 1 and {1, 2} <= set(map(len, shapes)):
            raise SplitError(
                f"the {len(data)} arrays of this list would each be taken for one row",
                "to split them alike, give them as a tuple: (X, y)",
            )


def _has_rows(member: object) -> bool:
    if hasattr(member, "collect"):
        return True
    if hasattr(member, "shape"):
        return len(member.shape) > 0
    return hasattr(member, "__len__") and not isinstance(member, str | bytes | Mapping)


class Bundle(Frame):
    """A member is named by its key or position, a column of a frame by its name, and one of a matrix as `X[3]`."""

    def __init__(self, data: Any, wrap: Callable[[object], Frame]) -> None:
        self.data = data
        given = dict(data.items() if isinstance(data, Mapping) else enumerate(data))
        given = data._asdict() if hasattr(data, "_fields") else given
        for key, member in given.items():
            if not _has_rows(member):
                raise SplitError(f"`{key}` is a {type(member).__name__}, which has no rows", "give only the arrays")
        self._members = {key: wrap(member) for key, member in given.items()}
        first, *others = self._members
        self.rows = self._members[first].rows
        for key in others:
            if self._members[key].rows != self.rows:
                raise SplitError(
                    f"`{first}` has {counted(self.rows, 'row')}, but `{key}` has {self._members[key].rows:,}",
                    "arrays that are split alike need the same length; if each one is a row, give them as a list",
                )
            self.check_aligned(given[key], f"`{key}`")
        self._sources: list[tuple[Frame, int]] = []
        names: dict[Hashable, None] = {}
        for key, member in self._members.items():
            for place, name in enumerate(member.columns if isinstance(member, PandasFrame) else member.names):
                own = _own_name(key, name, len(member.names) == 1 and isinstance(key, str))
                names[own if own not in names else f"{key}.{own}"] = None
                self._sources.append((member, place))
        self.names = list(names)

    @property
    def index(self) -> object:
        """The index of the first member that has one, by which others are checked for their order."""
        return next((member.index for member in self._members.values() if isinstance(member, PandasFrame)), None)

    def values(self, place: int, rows: Rows = ALL) -> object:
        member, own = self._sources[place]
        return member.values(own, rows)

    def derived(self, name: Hashable) -> Column | None:
        return as_column(str(name), self._members[name].data) if name in self._members else super().derived(name)

    def take(self, rows: IntArray) -> Any:
        return self._in_shape([member.take(rows) for member in self._members.values()])

    def select(self, mask: BoolArray) -> Any:
        return self._in_shape([member.select(mask) for member in self._members.values()])

    def _in_shape(self, parts: list[object]) -> object:
        if isinstance(self.data, tuple):
            return getattr(self.data, "_make", tuple)(parts)
        shaped = copy.copy(self.data) if isinstance(self.data, MutableMapping) else {}
        shaped.clear()
        shaped.update(zip(self._members, parts, strict=True))
        return shaped

    def detach(self) -> None:
        for member in self._members.values():
            member.detach()

    def check_aligned(self, other: object, what: str) -> None:
        for member in self._members.values():
            member.check_aligned(other, what)


def _own_name(key: Hashable, name: Hashable, by_key: bool) -> Hashable:
    if by_key or name in (UNNAMED, None, ""):
        return key
    return f"{key}[{name}]" if isinstance(name, int) else name

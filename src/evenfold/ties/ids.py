"""Keys, groups and links: rows that share one are tied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import BoolArray, IntArray, look_up, renumber, run_starts, sort_in_place
from evenfold.core.units import number_units
from evenfold.errors import SplitError, counted, option, shortened
from evenfold.tables.roles import Inputs
from evenfold.ties.base import Sets
from evenfold.values.column import Column, as_column, factorize, is_text, plain_type

_PROBE = 8192


@dataclass(frozen=True)
class Identity:
    """The hashed ids of one role."""

    role: str  # "key", "group", or "link0", "link1" and so on
    columns: Sequence[Column]
    hashes: IntArray
    present: BoolArray | None  # None when every row has an id.
    coded: tuple[IntArray, IntArray] | None = None  # If values were hashed once each: the rows' codes, and the hashes.

    @classmethod
    def of(cls, role: str, columns: Sequence[Column], seed: int) -> "Identity":
        from evenfold.values.ids import hash_ids, id_values

        if role != "key" and len(columns) == 1 and (found := _distinct_values(columns[0])):
            codes, values = found
            hashes, present, _ = hash_ids([values], seed, fold_case=True)
            present = None if present is None else look_up(present, codes)
            return cls(role, columns, look_up(hashes, codes), present, (codes, hashes))
        hashes, present, gaps = hash_ids(columns, seed, fold_case=role != "key")
        for column in columns if gaps and role == "key" else ():
            if len(rows := id_values(column, fold_case=False).is_null().arg_true()):
                raise missing_key_error(column.name, len(rows), f", first in {column.locate(rows[0])}")
        return cls(role, columns, hashes, present)

    @property
    def name(self) -> str:
        return " + ".join(column.name for column in self.columns)

    @cached_property
    def rows(self) -> IntArray | slice:
        """The rows that have an id."""
        return slice(None) if self.present is None else self.present.nonzero()[0]

    @cached_property
    def numbered(self) -> tuple[IntArray, IntArray]:
        """For `rows`, the place of each id among the distinct hashes; and those, ascending."""
        if self.coded is None or self.present is not None:
            return number_units(self.hashes[self.rows])
        of_code, distinct = number_units(self.coded[1])
        return look_up(of_code, self.coded[0]), distinct

    @cached_property
    def repeats(self) -> bool:
        if "numbered" in self.__dict__:
            return len(self.numbered[1]) < len(self.numbered[0])
        return not run_starts(sort_in_place(self.hashes[self.rows].copy())).all()

    @cached_property
    def ties(self) -> Sets:
        """The rows of each id."""
        rows = np.arange(len(self.hashes))[self.rows]
        return Sets(self.role.rstrip("0123456789"), f"`{self.name}`", rows, self.numbered[0])

    def by_id(self, cells: IntArray) -> IntArray:
        """Return, for each distinct id, the cell of one of its rows."""
        of_row, distinct = self.numbered
        found = np.empty(len(distinct), cells.dtype)
        found[of_row] = cells[self.rows]
        return found

    def count_of(self, text: str, seed: int) -> int:
        """Return how many rows have this id."""
        return int(np.count_nonzero(self.hashes == Identity.of(self.role, [as_column("", [text])], seed).hashes[0]))

    def describe(self, row: int) -> str:
        return ", ".join(shortened(column.value_at(row)) for column in self.columns)


def _distinct_values(column: Column) -> tuple[IntArray, Column] | None:
    """Return a code for each row and the value of each code, if values repeat enough for that to save time."""
    values = column.arrow
    kind = plain_type(values.type)
    if not len(values) or not (is_text(kind) or pa.types.is_integer(kind)):
        return None
    if isinstance(column.values, np.ndarray) and int(column.values.max()) - int(column.values.min()) < len(values):
        codes, numbers, _ = renumber(column.values)
        return codes, column.with_values(numbers)
    if len(values) > 8 * _PROBE and kind == values.type:
        # Among m values, a sample of n holds about n * n / 2m repeats. Coding pays from eight rows a value,
        # and only while the values fit in a cache.
        sample = column.with_values(values[: 8 * _PROBE]).series().gather_every(8)
        if (_PROBE - sample.n_unique()) * min(len(values), 1 << 21) < 4 * _PROBE**2:
            return None
    codes, distinct = factorize(values)
    codes, used, _ = renumber(codes)
    return codes, column.with_values(pa.chunked_array([distinct.take(used)]))


def missing_key_error(name: str, count: int, where: str = "") -> SplitError:
    return SplitError(
        f"the key `{name}` is missing in {counted(count, 'row')}{where}", "fill it in, or drop those rows"
    )


def identities(inputs: Inputs, seed: int) -> dict[str, Identity]:
    """Hash the ids of each role that has columns."""
    roles = {"group": inputs.group, "key": inputs.key, **{f"link{i}": [each] for i, each in enumerate(inputs.link)}}
    return {role: Identity.of(role, columns, seed) for role, columns in roles.items() if columns}


def require_ids(ids: dict[str, Identity]) -> None:
    """Refuse a row that has nothing to be recognised by when data is added."""
    if "key" not in ids and (present := ids["group"].present) is not None and not present.all():
        raise groupless_error(ids["group"].name, ids["group"].columns[0].locate(int(present.argmin())))


def groupless_error(name: str, where: str) -> SplitError:
    return SplitError(
        f"`{name}` is missing in {where}, which leaves that row no id to keep its place by",
        f"fill it in, or add a {option('key')}",
    )

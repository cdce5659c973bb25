"""Keys, groups and links: rows that share one are tied."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evenfold.core.arrays import BoolArray, IntArray, look_up, renumber, run_starts, sort_in_place
from evenfold.core.units import number_units
from evenfold.errors import SplitError, counted, option, shortened
from evenfold.tables.roles import Inputs
from evenfold.ties.base import NO_TWIN, Sets
from evenfold.values.column import Column, as_column, factorize, is_text, plain_type

_PROBE = 8192  # Rows sampled to learn whether values repeat enough for coding them to pay.


@dataclass(frozen=True)
class Identity:
    """The hashed ids of one role."""

    role: str  # "key", "group", or "link0", "link1" and so on
    columns: Sequence[Column]
    hashes: IntArray
    present: BoolArray | None  # None when every row has an id.
    coded: tuple[IntArray, IntArray] | None = None  # If values were hashed once each: the rows' codes, and the hashes.
    loose: IntArray | None = None  # The hashes of the ids whatever their spelling, if that differs from `hashes`.

    @classmethod
    def of(cls, role: str, columns: Sequence[Column], seed: int, exact: bool = False) -> "Identity":
        """Keys are compared as typed, and so are the others if `exact`."""
        if role != "key" and len(columns) == 1 and (found := _distinct_values(columns[0])):
            codes, values = found
            each = cls._hashed(role, [values], seed, exact)
            present, loose = (None if some is None else look_up(some, codes) for some in (each.present, each.loose))
            return cls(role, columns, look_up(each.hashes, codes), present, (codes, each.hashes), loose)
        return cls._hashed(role, columns, seed, exact)

    @classmethod
    def _hashed(cls, role: str, columns: Sequence[Column], seed: int, exact: bool) -> "Identity":
        from evenfold.values.folding import fold, loosen
        from evenfold.values.ids import group_ids, hash_texts, typed_ids

        as_typed = exact or role == "key"
        fields = [typed_ids(column) if as_typed else group_ids(column) for column in columns]
        hashes, present, _ = hash_texts(fields, seed)
        for column, field in zip(columns, fields, strict=True):
            if role == "key" and field.null_count():
                first = column.locate(field.is_null().arg_true()[0])
                raise missing_key_error(column.name, field.null_count(), f", first in {first}")
        loose = fields if as_typed else [loosen(fold(field)) for field in fields]
        respelled = any(new is not old for new, old in zip(loose, fields, strict=True))
        return cls(role, columns, hashes, present, loose=hash_texts(loose, seed)[0] if respelled else None)

    @property
    def name(self) -> str:
        return " + ".join(column.name for column in self.columns)

    @property
    def alike(self) -> IntArray:
        """A hash for each row that all spellings of its id share."""
        return self.hashes if self.loose is None else self.loose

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
    def published_ties(self) -> Sets:
        """The rows of each id, as it is published."""
        rows = np.arange(len(self.hashes))[self.rows]
        return Sets(self.role.rstrip("0123456789"), f"`{self.name}`", rows, self.numbered[0])

    @cached_property
    def ties(self) -> Sets:
        """The rows of each id, however it is spelled."""
        if self.loose is None:
            return self.published_ties
        return replace(self.published_ties, sets=number_units(self.loose[self.rows])[0])

    @cached_property
    def twins(self) -> Sets | None:
        """The rows of the ids that are published in several ways, such as `José` composed and decomposed."""
        if self.loose is None or self.ties.count == len(self.numbered[1]):
            return None
        of_spelling = np.empty(len(self.numbered[1]), np.intp)
        of_spelling[self.numbered[0]] = self.ties.sets
        alone = np.zeros(len(self.hashes), bool)
        alone[self.rows] = np.bincount(of_spelling)[self.ties.sets] == 1
        return self.ties.without(alone)

    def two_spellings(self) -> list[str]:
        """Return two ways in which one id is typed, or nothing if each is typed in one way."""
        if not any(is_text(plain_type(column.arrow.type)) for column in self.columns):
            return []
        typed = Identity.of(self.role, self.columns, 0, exact=True).hashes
        rows, others = self.ties.edges()
        differ = (typed[rows] != typed[others]).nonzero()[0]
        return [self.describe(int(each[differ[0]])) for each in (others, rows)] if len(differ) else []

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
    if pa.types.is_integer(values.type) and not values.null_count:
        whole = values.to_numpy()
        if int(whole.max()) - int(whole.min()) < len(whole):
            codes, numbers, _ = renumber(whole)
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


def identities(inputs: Inputs, seed: int, exact: bool = False) -> dict[str, Identity]:
    """Hash the ids of each role that has columns."""
    roles = {"group": inputs.group, "key": inputs.key, **{f"link{i}": [each] for i, each in enumerate(inputs.link)}}
    return {role: Identity.of(role, columns, seed, exact) for role, columns in roles.items() if columns}


def number_entities(columns: Sequence[Column], exact: bool) -> tuple[IntArray, int]:
    """Number the values of these columns, compared as groups are. Return each row's number, and how many there are."""
    codes = None
    if len(columns) == 1 and (found := _distinct_values(columns[0])):
        codes, values = found
        if pa.types.is_integer(values.arrow.type) and not values.arrow.null_count:
            return codes, len(values)
    identity = Identity.of("group", columns if codes is None else [values], 0, exact)
    if identity.present is not None and not identity.present.all():
        lacking = ~identity.present if codes is None else look_up(~identity.present, codes)
        raise entityless_error(identity.name, columns[0].locate(int(lacking.argmax())))
    numbers = identity.ties.sets
    return numbers if codes is None else look_up(numbers, codes), identity.ties.count


def entityless_error(name: str, where: str) -> SplitError:
    return SplitError(f"`{name}` is missing in {where}, so that row belongs to no one", "fill it in, or drop that row")


def pinned_rows(inputs: Inputs) -> dict[str, BoolArray]:
    """Mark, for each part with pins, the rows that have any of the pinned values."""
    columns, exact = iter(inputs.pin), inputs.options.exact
    return {
        part: np.any([rows_with_values(next(columns), values, exact) for values in wanted.values()], axis=0)
        for part, wanted in (inputs.options.pin or {}).items()
    }


def rows_with_values(column: Column, values: Sequence[object], exact: bool) -> BoolArray:
    """Mark the rows that have any of these values, compared as groups are. Refuse a value that no row has."""
    ours = Identity.of("group", [column], 0, exact).alike
    wanted = [Identity.of("group", [as_column(column.name, [value])], 0, exact).alike[0] for value in values]
    found = np.isin(ours, wanted)
    if absent := [value for value, there in zip(values, np.isin(wanted, ours[found]), strict=True) if not there]:
        raise no_such_value_error(column.name, absent[0])
    return found


def no_such_value_error(name: str, value: object) -> SplitError:
    return SplitError(f"no row has `{shortened(value)}` in `{name}`", f"check the spelling in {option('pin')}")


def check_keys_whole(key: Identity, cells: IntArray, reason: str) -> None:
    """Refuse a key whose rows were placed apart by something that outranks it."""
    if key.repeats and (apart := key.by_id(cells)[key.numbered[0]] != cells).any():
        raise parted_key_error(key.name, key.describe(int(apart.argmax())), reason)


def parted_key_error(name: str, value: object, reason: str) -> SplitError:
    return SplitError(
        f"the key `{name}` = `{value}` would be in two parts, because {reason}",
        f"use a {option('key')} that is different in every row, or none",
    )


def check_twins_whole(identity: Identity, cells: IntArray) -> None:
    """Refuse two spellings of one id that the stable hash has placed apart."""
    if identity.twins and len(rows := ((twins := identity.twins.twins(cells)) != NO_TWIN).nonzero()[0]):
        raise parted_twins_error(identity.name, identity.describe(int(twins[rows[0]])), identity.describe(int(rows[0])))


def parted_twins_error(name: str, first: str, second: str) -> SplitError:
    return SplitError(
        f"`{name}` spells one id as {first!a} and as {second!a}, which {option('stable')} would put in two parts",
        f"spell them alike, or use {option('lock')}; if they are two groups, add {option('exact', True)}",
    )


def require_ids(ids: dict[str, Identity]) -> None:
    """Refuse a row that has nothing to be recognised by when data is added."""
    if "key" not in ids and (present := ids["group"].present) is not None and not present.all():
        raise groupless_error(ids["group"].name, ids["group"].columns[0].locate(int(present.argmin())))


def groupless_error(name: str, where: str) -> SplitError:
    return SplitError(
        f"`{name}` is missing in {where}, which leaves that row no id to keep its place by",
        f"fill it in, or add a {option('key')}",
    )

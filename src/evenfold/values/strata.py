"""The columns to balance, each read as classes, numbers or tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evenfold.core.arrays import IntArray, code_type, look_up, renumber
from evenfold.core.units import Labels
from evenfold.errors import SplitError, listed, option
from evenfold.options import Bins
from evenfold.values import tags
from evenfold.values.classes import sort_classes
from evenfold.values.column import Column, as_column, factorize, is_text
from evenfold.values.missing import NO_NUMBER
from evenfold.values.nested import fields
from evenfold.values.numbers import Interval, Moment, Scale, Spread, choose_scale
from evenfold.values.spellings import ANY_DATE, read_numbers

_HEAD = 64  # Numbers enough to see that most columns of floats are not whole.
_MANY_ROWS = 1 << 18  # From here on, the quicker search of Polars pays for its import.
_FIRST_VALUES = 4  # Enough distinct values to hold one that is not missing.


@dataclass(frozen=True)
class Strata:
    name: str
    kind: str  # "classes", "bins", "numbers" or "tags"
    names: Sequence[Any]  # The label of each code; None for missing values.
    labels: Labels

    @property
    def is_whole(self) -> bool:
        """Whether each stratum is one class or one whole number."""
        return self.kind == "classes" or (self.kind == "numbers" and all(isinstance(name, int) for name in self.names))

    @property
    def is_flag(self) -> bool:
        """Whether this is a 0/1 or true/false column."""
        return self.kind == "classes" and {str(name).lower() for name in self.names[:3]} <= {"0", "1", "false", "true"}

    @property
    def set_code(self) -> int:
        """The code that means 1 or true in a flag, or -1 if no row has it."""
        return len(self.names) - 1 if str(self.names[-1]).lower() in ("1", "true") else -1


def encode_strata(columns: Sequence[Column], bins: Bins, tag_separator: str | None, fineness: int) -> list[Strata]:
    """Encode each column; several 0/1 columns become one set of tags."""
    encoded: list[Strata] = []
    flags: dict[str, IntArray] = {}
    separated = False
    columns = [each for column in columns for each in _taken_apart(column)]
    alone = len(columns) == 1
    for column in columns:
        if (found := tags.read_tags(column, tag_separator, alone, json_lists=bins != "classes")) is not None:
            separated |= tags.is_plain_text(column)
            encoded.append(Strata(column.name, "tags", *found))
            continue
        strata = _encode(column, bins, fineness, alone)
        if not alone and strata.is_flag:
            name = column.name if column.name not in flags else f"{column.name} {len(flags)}"
            flags[name] = (strata.labels.codes == strata.set_code).nonzero()[0]
        else:
            encoded.append(strata)
    if flags:
        encoded.append(Strata(flags_name(list(flags)), "tags", *tags.from_flags(flags)))
    names = listed(column.name for column in columns)
    if tag_separator and not separated:
        raise SplitError(f"`{tag_separator}` separates no tags in {names}", f"leave out {option('tag_separator')}")
    check_bins_used(bins, encoded)
    return encoded


def _taken_apart(column: Column) -> list[Column]:
    """Return the fields of structs, and the columns of a matrix that holds anything but labels or counts."""
    if (inner := fields(column)) is not None:
        return [each for field in inner for each in _taken_apart(field)]
    if column.is_matrix and isinstance(column.values, np.ndarray) and not tags.holds_counts(column.values):
        names = range(column.values.shape[1]) if column.labels is None else column.labels
        return [as_column(f"{column.name}[{name}]", each) for name, each in zip(names, column.values.T, strict=True)]
    return [column]


def flags_name(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} ... {names[-1]}"


def check_bins_used(bins: Bins, encoded: Sequence[Strata]) -> None:
    if bins not in (None, "classes") and not any(strata.kind == "bins" for strata in encoded):
        names = listed(strata.name for strata in encoded)
        raise SplitError(
            f"{option('bins')} needs a column of numbers, and {names} has none", f"leave out {option('bins')}"
        )


def scale_for(spread: Spread, bins: Bins, fineness: int, alone: bool, name: str = "") -> Scale:
    """Among several columns, `bins` leaves those alone that are classes already."""
    if bins is None and spread.is_ids(name):
        bins = "classes"
    return choose_scale(spread, bins if alone or not spread.is_classes else None, fineness)


def strata_of(name: str, kind: str, names: Sequence[Any], codes: IntArray, used: IntArray, totals: IntArray) -> Strata:
    """Name the codes that are in use."""
    return Strata(name, kind, [names[code] for code in used.tolist()], Labels(codes, totals, ordered=kind == "numbers"))


def _encode(column: Column, bins: Bins, fineness: int, alone: bool) -> Strata:
    values = column.values
    if isinstance(values, np.ndarray) and values.dtype != bool:
        return _encode_numbers(column.name, values, bins, fineness, alone)
    kind = (values := column.arrow).type
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return _encode_dates(column.name, values, bins, fineness, alone)
    if pa.types.is_temporal(kind):
        values = values.cast(pa.int32() if kind.bit_width == 32 else pa.int64())
    if pa.types.is_integer(values.type) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        exact = (pa.types.is_integer(values.type) and not values.null_count) or pa.types.is_float32(kind)
        numbers = (values if exact else values.cast(pa.float64(), safe=False)).to_numpy()
        return _encode_numbers(column.name, numbers, bins, fineness, alone)
    if pa.types.is_nested(kind):
        raise SplitError(f"`{column.name}` holds {kind}, which cannot be balanced", "pick one of its fields")
    codes, distinct = factorize(values)
    if is_text(distinct.type) and (dates := _spelled_dates(column, distinct)) is not None:
        return _encode_dates(column.name, dates.take(codes), bins, fineness, alone)
    if column.separator is not None and is_text(distinct.type) and bins != "classes":
        numbers = read_numbers(column, distinct, codes)
        if numbers is not None and not (np.isfinite(numbers) & (np.abs(numbers) >= 2**53)).any():
            return _encode_numbers(column.name, look_up(_narrowed(numbers), codes), bins, fineness, alone)
    classes, names = sort_classes(distinct)
    return strata_of(column.name, "classes", names, *renumber(look_up(classes, codes)))


def _spelled_dates(column: Column, distinct: pa.Array) -> pa.ChunkedArray | None:
    first = [text for text in distinct[:_FIRST_VALUES].to_pylist() if text and text.strip().lower() not in NO_NUMBER]
    if not first or not re.match(ANY_DATE, first[0].strip()):  # The usual answer, without loading Polars.
        return None
    from evenfold.values.typed import read_dates

    dates = read_dates([column.with_values(pa.chunked_array([distinct]))])
    return None if dates is None else pa.chunked_array(dates[0])


def _encode_dates(name: str, dates: pa.ChunkedArray, bins: Bins, fineness: int, alone: bool) -> Strata:
    """Dates are balanced as numbers are, in one unit whatever their type, and are shown as dates."""
    unit = pa.timestamp("us", getattr(dates.type, "tz", None))
    numbers = dates.cast(unit, safe=False).cast(pa.int64()).to_numpy()
    strata = _encode_numbers(name, numbers, bins, fineness, alone)

    def shown(label: Any) -> Any:
        if isinstance(label, Interval):
            return Interval(shown(label.low), shown(label.high))
        return label if label is None or abs(label) == np.inf else Moment(label)

    return replace(strata, names=list(map(shown, strata.names)))


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Return whole numbers as the narrowest integers, which are counted without a sort."""
    if (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all():
        return numbers.astype(code_type(int(np.abs(numbers).max())))
    return numbers


def _encode_numbers(name: str, values: NDArray[Any], bins: Bins, fineness: int, alone: bool) -> Strata:
    if values.dtype.kind == "f" and (values[:_HEAD] == np.floor(values[:_HEAD])).all():
        values = _narrowed(values)
    if values.dtype.kind != "f":
        codes, distinct, counts = renumber(values)
        scale = scale_for(Spread.of(distinct, counts), bins, fineness, alone, name)
        if scale.exact:
            return Strata(name, scale.kind, distinct.tolist(), Labels(codes, counts, ordered=scale.kind == "numbers"))
        strata = look_up(scale.edges.searchsorted(distinct).astype(code_type(len(scale.edges))), codes)
    else:
        missing = np.isnan(values)
        spread = Spread.of(*np.unique(values[~missing] if missing.any() else values, return_counts=True))
        scale = scale_for(spread, bins, fineness, alone, name)
        strata = _search(scale.edges.astype(values.dtype), values).astype(code_type(len(scale.edges) + 1))
        strata[missing] = len(scale.edges) + 1
    return strata_of(name, scale.kind, scale.labels(), *renumber(strata))


def _search(edges: NDArray[Any], values: NDArray[Any]) -> IntArray:
    if len(values) < _MANY_ROWS:
        return edges.searchsorted(values)
    import polars as pl

    return pl.Series(edges).search_sorted(pl.Series(values), side="left").to_numpy()

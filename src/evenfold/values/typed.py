"""A whole column in the type that its values have, and the pieces of one column in a type that holds them all."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import FloatArray
from evenfold.core.quotas import FEW_CLASSES
from evenfold.errors import SplitError
from evenfold.values.column import Column, as_large_text, factorize, is_text, plain_type
from evenfold.values.dates import parse_dates
from evenfold.values.missing import MISSING, SPACES, without_missing
from evenfold.values.objects import as_text
from evenfold.values.spellings import ANY_DATE, cast_all, plain_numbers, read_numbers

_HEAD = 200  # Cells enough to rule a type out before the whole column is read.
_SAMPLE = 10_000  # Cells enough to meet each spelling of a date, and more than a few classes.


def typed(column: Column) -> pl.Series:
    """Return a column's values, null where missing.

    Text is read as dates if all of it is, and the cells of a text file as numbers or booleans if all of them are.
    """
    return stacked([column])


def stacked(pieces: Sequence[Column], parse: bool = True) -> pl.Series:
    """Join the pieces of one column, each typed as by `typed`. Without `parse`, text stays as it is."""
    if parse and (dates := read_dates(pieces)) is not None:
        return pl.concat(dates)
    values = [_parsed(piece) if parse else _series(piece) for piece in pieces]
    kinds = {each.dtype for each in values if each.null_count() < len(each)} or {values[0].dtype}
    kind = kinds.pop() if len(kinds) == 1 else _common_type(values, kinds)
    if kind is None:
        return pl.concat([_as_text(_parsed(piece, numbers=False) if parse else _series(piece)) for piece in pieces])
    return pl.concat([_converted(each, kind) for each in values])


def _series(column: Column) -> pl.Series:
    if column.is_matrix and isinstance(column.values, np.ndarray):
        return pl.Series("value", column.values)
    return column.series()


def _common_type(values: Sequence[pl.Series], kinds: set[pl.DataType]) -> pl.DataType | None:
    """Return a type that holds each value exactly, or None if only text does."""
    if all(kind in (pl.Date, pl.Datetime) for kind in kinds):
        zones = {getattr(kind, "time_zone", None) for kind in kinds}
        return pl.Datetime("us", "UTC" if None not in zones else None)
    if not all(kind.is_numeric() or kind == pl.Boolean for kind in kinds):
        return None
    whole = [each.cast(pl.Float64).abs().max() or 0 for each in values if each.dtype.is_integer()]
    largest = float(max(whole, default=0))  # type: ignore[arg-type]
    if all(kind.is_integer() or kind == pl.Boolean for kind in kinds):
        return pl.Int64() if largest < 2**63 else None
    return pl.Float64() if largest < 2**53 else None


def _converted(values: pl.Series, kind: pl.DataType) -> pl.Series:
    if values.null_count() == len(values):
        return pl.Series("value", dtype=kind).extend_constant(None, len(values))
    if values.dtype == pl.Float32 and kind == pl.Float64:
        return values.cast(pl.String).cast(kind)  # Through its shortest digits, 0.1 stays 0.1.
    return values.cast(kind)


def _parsed(column: Column, numbers: bool = True) -> pl.Series:
    if _holds_text(column):
        if numbers and column.separator is not None and (parsed := _numbers_or_booleans(column)) is not None:
            return parsed.alias("value")
        texts = column.series()
        short = texts.str.len_bytes() <= 2 * max(map(len, MISSING))
        words = texts.filter(short).unique()
        words = words.filter(words.str.strip_chars(SPACES).str.to_lowercase().is_in(MISSING))
        return texts.set(texts.is_in(words.implode()), None) if len(words) else texts
    values = _series(column)
    if values.dtype.is_decimal():
        return _parsed(Column(column.name, pa.chunked_array(values.cast(pl.String)), ",", column.locate), numbers)
    return values.fill_nan(None) if values.dtype.is_float() else values


def _holds_text(column: Column) -> bool:
    return isinstance(column.values, pa.ChunkedArray) and is_text(plain_type(column.values.type))


def _head(column: Column) -> pa.Array:
    """Return the first cells of a text column that are not missing."""
    head = without_missing(as_large_text(column.values[:_HEAD])).drop_null()
    if not len(head):
        head = without_missing(factorize(column.values)[1].cast(pa.large_string())).drop_null()[:_HEAD]
    return head.combine_chunks() if isinstance(head, pa.ChunkedArray) else head


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())


def _numbers_or_booleans(column: Column) -> pl.Series | None:
    head = _head(column)
    if _all_match(head, "(?i)^(true|false)$"):
        words = pl.Series(pc.ascii_lower(without_missing(as_large_text(column.values))))
        return words == "true" if words.drop_nulls().is_in(["true", "false"]).all() else None
    padded = pc.any(pc.match_substring_regex(head, r"^0\d")).as_py()  # Such as postal codes.
    if not len(head) or padded or plain_numbers(head, styled=True).null_count:
        return None
    whole = _all_match(head, r"^-?\d+$")
    texts = as_large_text(column.values) if not pa.types.is_string(column.values.type) else column.values
    for cleaned in (False, True):
        texts = without_missing(texts) if cleaned else texts
        if whole and (integers := cast_all(texts, pa.int64())) is not None:
            return pl.Series(integers)
        if (cleaned or not whole) and (floats := cast_all(texts, pa.float64())) is not None:
            return _unless_codes(pl.Series(floats), texts)
    codes, distinct = factorize(column.values)
    with suppress(SplitError):
        if (spelled := read_numbers(column, distinct, codes)) is not None:
            return _unless_codes(pl.Series(spelled).gather(codes), texts)
    return None


def _unless_codes(numbers: pl.Series, texts: pa.ChunkedArray) -> pl.Series | None:
    """Return the numbers, or None if some are runs of digits that a float cannot tell apart."""
    numbers = numbers.fill_nan(None)
    large = texts.filter((numbers.abs() >= 2**53).fill_null(False).to_arrow())
    return None if pc.any(pc.match_substring_regex(large, r"^[+-]?[\d,]+(\.0*|[eE]\d+)?$")).as_py() else numbers


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested() or values.dtype == pl.Duration:
        return pl.Series("value", map(as_text, values.to_list()), pl.String)
    return values.bin.encode("hex") if values.dtype == pl.Binary else values.cast(pl.String)


def spells_dates(column: Column) -> bool:
    """Say, from its first cells, whether a column is text that spells dates."""
    return _holds_text(column) and _all_match(_head(column), ANY_DATE)


def read_dates(pieces: Sequence[Column]) -> list[pl.Series] | None:
    """Return the dates of each piece, in one type, if some pieces spell dates and the others hold them; else None.

    Each piece may have its own spelling, as after one file was saved by a spreadsheet. Zoned times are given in UTC.
    """
    if not any(map(spells_dates, pieces)):
        return None
    texts = list(map(_date_texts, pieces))
    if not all(each[:_SAMPLE].str.contains(ANY_DATE).all() for each in texts):
        return None
    try:
        times = list(map(_read_piece, pieces, texts))
    except SplitError as error:
        if not frozenset.intersection(*(_shapes(each) for each in texts if each.null_count() < len(each))):
            raise SplitError(
                f"the parts spell their dates differently, and {error.message}", "write them as 2024-01-31 in each part"
            ) from None
        try:  # One piece may settle whether the day comes first in another.
            joined = _read_piece(Column(pieces[0].name, pa.chunked_array(pl.concat(texts))), pl.concat(texts))
        except SplitError:
            return None  # They are spelled alike, so text will do.
        times = [joined[start:stop] for start, stop in pairwise(accumulate(map(len, texts), initial=0))]
    days = all((each.dt.truncate("1d") == each).all() for each in times)
    return [each.cast(pl.Date).alias("value") if days else each.alias("value") for each in times]


def _date_texts(column: Column) -> pl.Series:
    values = _as_text(_series(column))
    return pl.Series(without_missing(values.to_arrow())) if len(values) else values


def _shapes(texts: pl.Series) -> frozenset[str]:
    return frozenset(texts.drop_nulls()[:_SAMPLE].str.replace_all(r"\d{4}", "#").str.replace_all(r"\d+|\pL{3,}", "0"))


def _read_piece(column: Column, texts: pl.Series) -> pl.Series:
    arrow = pa.chunked_array([texts.to_arrow()])
    if (usual := cast_all(arrow, pa.timestamp("us"))) is not None:
        return pl.Series(usual)
    present = texts.is_not_null().arg_true().to_numpy()
    codes, distinct = factorize(arrow.drop_null())
    local, offset = parse_dates(column.take(present), pl.Series(distinct), codes, None)
    times = (local if offset is None else local - offset).gather(codes)
    return times.clear(len(texts)).scatter(present, times)


def as_numbers(values: pl.Series) -> FloatArray | None:
    """Return typed numbers or times as floats, NaN where missing; or None for any other type."""
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return values.to_physical().cast(pl.Float64).to_numpy()
    return None


def as_labels(values: pl.Series) -> pl.Series:
    """Return typed values as the text that names their class, null where missing. Letter case tells classes apart."""
    texts = _as_text(values)
    if values.dtype.is_float():
        return texts.str.strip_suffix(".0").replace("-0", "0")
    return texts.str.strip_chars(SPACES).str.normalize("NFC").replace("", None)


def is_classes(values: pl.Series) -> bool:
    """Say whether typed values are classes: text, booleans, or a few whole numbers or dates."""
    if not (values.dtype.is_numeric() or values.dtype.is_temporal()):
        return not values.dtype.is_nested()
    if values[:_SAMPLE].drop_nulls().n_unique() > FEW_CLASSES:
        return False
    distinct = values.drop_nulls().unique().to_physical().cast(pl.Float64)
    return len(distinct) <= FEW_CLASSES and bool((distinct == distinct.floor()).all())

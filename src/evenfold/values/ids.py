"""The text of an id and its hash. Both are a stored format: see docs/stable.md before changing anything.

A value's text never depends on other rows. Each function gives null where the id is missing, and may leave integers
for the caller to spell.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from string import ascii_lowercase, ascii_uppercase

import polars as pl
import polars_hash  # noqa: F401  (adds the `nchash` namespace)

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import SplitError, listed
from evenfold.values.column import Column
from evenfold.values.missing import SPACES

HASH_SEED = 42  # Spark's `xxhash64` has no other.
MISSING = ("", "NaN", "nan", "NULL", "null", "N/A", "n/a", "#N/A", "<NA>")
BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}

# These patterns must mean the same to Rust's and to Java's regular expressions.
_WHOLE = "(0|[1-9][0-9]*)"
_MANTISSA = rf"({_WHOLE}\.[0-9]*|\.[0-9]+)"
DECIMAL = rf"^[+-]?({_WHOLE}|{_MANTISSA})$"
EXPONENT = rf"^[+-]?({_WHOLE}[eE][+-]|{_MANTISSA}[eE][+-]?)[0-9]{{1,3}}$"
_STAMP = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?"
UTC_STAMP, OFFSET_STAMP = _STAMP + "Z?$", _STAMP + "[+-][0-9]{2}(:?[0-9]{2})?$"
TRAILING_ZEROS = (r"(\.[0-9]*[1-9])0+$|\.0*$", "$1")
DECIMAL_EDITS = ((r"^\+", ""), (r"^\.", "0."), (r"^-\.", "-0."), TRAILING_ZEROS, (r"^-0$", "0"))
STAMP_EDITS = (("T", " "), ("Z$", ""), TRAILING_ZEROS, (" 00:00:00$", ""))
# A quick test that passes all the text which the patterns above change, and little else.
RESPELLED = r"^(\+[0-9.]|-0$|-?\.[0-9]|-?[0-9]+(\.([0-9]*0)?$|\.[0-9]*[eE]|[eE][+-])|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])"

_SECONDS_FORMAT = "%Y-%m-%d %H:%M:%S"
_MANY_ROWS = 50_000  # From here on, Polars' streaming engine pays for its start.


def typed_ids(column: Column) -> pl.Series:
    """Return the published text of a key, in which letter case counts. With `exact`, groups and links have it too."""
    values = column.series()
    kind = values.dtype
    if kind.is_float():
        values = values.fill_nan(None)
        if (large := values.abs() >= 2**53).any():
            row = large.arg_true()[0]
            raise float_id_error(column.name, values[row], f" in {column.locate(row)}")
        # Beyond 2**24, the shortest digits of a 32-bit float are not those of the integer that it equals.
        if (values == values.floor()).all() and (kind == pl.Float64 or (values.abs() <= 2**24).all()):
            return values.cast(pl.Int64)
    if kind.is_integer():
        return values
    if kind.is_nested() or kind == pl.Duration:
        inside = f", such as {listed(_paths(column.name, kind))}" if kind.is_nested() else ""
        raise SplitError(f"`{column.name}` holds {kind}, which cannot be an id", f"use text, numbers or dates{inside}")
    if kind == pl.Binary:
        return values.bin.encode("hex")
    if isinstance(kind, pl.Datetime):
        values = values.dt.convert_time_zone("UTC") if kind.time_zone else values
        values = values.dt.to_string(_SECONDS_FORMAT + "%.f")
    return respell(values.cast(pl.String))


def _paths(name: str, kind: object) -> list[str]:
    """Return a name for each plain value inside a column."""
    if isinstance(kind, pl.Struct):
        return [path for field in kind.fields for path in _paths(f"{name}.{field.name}", field.dtype)]
    return _paths(f"{name}[0]", kind.inner) if isinstance(kind, pl.List | pl.Array) else [name]


def group_ids(column: Column) -> pl.Series:
    """Return the published text of a group or link, which has its ASCII letters in lower case."""
    ids = typed_ids(column)
    if ids.dtype != pl.String:
        return ids
    if ids.str.len_bytes().sum() == ids.str.len_chars().sum():
        return ids.str.to_lowercase()
    return ids.str.replace_many(list(ascii_uppercase), list(ascii_lowercase))


def hash_texts(ids: Sequence[pl.Series], seed: int) -> tuple[IntArray, BoolArray | None, bool]:
    """Hash each row's fields. Also return which rows have an id (None if all do), and whether any id lacks a field."""
    frame = pl.DataFrame({str(place): field for place, field in enumerate(ids)})
    fields = [pl.col(name).cast(pl.String) for name in frame.columns]
    if len(fields) > 1:
        fields = [pl.concat_str(field.str.len_bytes(), field, separator=":").fill_null("0:") for field in fields]
    text = pl.concat_str(pl.lit(str(seed)), *fields, separator=":")
    hashes = evaluated(frame, text.nchash.xxhash64(seed=HASH_SEED).fill_null(0))  # type: ignore[attr-defined]
    gaps = any(series.null_count() for series in frame)
    present = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy() if gaps else None
    return hashes.to_series().to_numpy(), present, gaps


def float_id_error(name: str, value: float, where: str = "") -> SplitError:
    return SplitError(
        f"`{name}` has the float {value:g}{where}, too large to be an exact id", "read the column as integers or text"
    )


def evaluated(frame: pl.DataFrame, *expressions: pl.Expr) -> pl.DataFrame:
    """Select from a frame, on all cores if it is long."""
    return frame.lazy().select(expressions).collect(engine="streaming" if len(frame) > _MANY_ROWS else "in-memory")


def rewritten(text: pl.Series, pattern: str, rewrite: Callable[[pl.Series], pl.Series], unless: str = "") -> pl.Series:
    """Rewrite the cells that match one pattern and not another. If none changes, return the very same series."""
    rows = evaluated(text.to_frame("value"), pl.col("value").str.contains(pattern)).to_series().arg_true()
    if unless and len(rows):
        rows = rows.filter(~text.gather(rows).str.contains(unless))
    if rows.is_empty():
        return text
    old = text.gather(rows)
    new = rewrite(old)
    return text if new.equals(old) else text.clone().scatter(rows, new)


def respell(text: pl.Series) -> pl.Series:
    """Give text that spells a number, a boolean, a time or a missing value the text of that value."""
    bare = pl.col("value").str.strip_chars(SPACES)
    odd = bare.str.contains(f"{RESPELLED}|^({'|'.join([*MISSING, *BOOLEANS])})$")
    text, marks = evaluated(text.to_frame("value"), bare, odd.alias("odd"))
    rows = marks.arg_true()
    if rows.is_empty():
        return text
    some = text.gather(rows).replace({**dict.fromkeys(MISSING), **BOOLEANS})
    some = rewritten(rewritten(some, EXPONENT, without_exponent), OFFSET_STAMP, _in_utc)
    for pattern, edits in ((DECIMAL, DECIMAL_EDITS), (UTC_STAMP, STAMP_EDITS)):
        if (matches := some.str.contains(pattern)).any():
            some = edited(some, edits).zip_with(matches, some)
    return text.scatter(rows, some)


def edited(text: pl.Series, edits: Sequence[tuple[str, str]]) -> pl.Series:
    value = pl.col("value")
    for old, new in edits:
        value = value.str.replace(old, new)
    return evaluated(text.to_frame("value"), value).to_series()


def without_exponent(numbers: pl.Series) -> pl.Series:
    plain = {number: f"{Decimal(number):f}" for number in numbers.unique()}
    return numbers.replace_strict(plain)


def _in_utc(stamps: pl.Series) -> pl.Series:
    """The fraction is carried over as text, because no one unit of time holds both nanoseconds and the year 9999."""
    whole = stamps.str.replace("T", " ").str.replace(r"\.[0-9]+", "")
    times = whole.str.to_datetime(_SECONDS_FORMAT + "%#z", time_unit="us", strict=False)
    fractions = stamps.str.extract(r"\.[0-9]+", 0).fill_null("")
    return (times.dt.to_string(_SECONDS_FORMAT) + fractions).fill_null(stamps)

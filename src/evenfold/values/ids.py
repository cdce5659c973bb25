"""The text of an id and its hash. Both are a stored format: see docs/stable.md before changing anything."""

from collections.abc import Sequence
from decimal import Decimal
from string import ascii_lowercase, ascii_uppercase

import polars as pl
import polars_hash  # noqa: F401  (adds the `nchash` namespace)

from evenfold.core.arrays import BoolArray, IntArray
from evenfold.errors import SplitError
from evenfold.values.column import SPACES, Column

HASH_SEED = 42  # Spark's `xxhash64` has no other.
MISSING = ("", "NaN", "nan", "NULL", "null", "N/A", "n/a", "#N/A", "<NA>")
BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}

# These patterns must mean the same to Rust's and to Java's regular expressions.
DECIMAL = r"^[+-]?(0|[1-9][0-9]*)(\.[0-9]*)?$"
EXPONENT = r"^[+-]?[0-9]((\.[0-9]+)?[eE][+-]|\.[0-9]+[eE])[0-9]{1,3}$"
_STAMP = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?"
UTC_STAMP, OFFSET_STAMP = _STAMP + "Z?$", _STAMP + "[+-][0-9]{2}(:?[0-9]{2})?$"
TRAILING_ZEROS = (r"(\.[0-9]*[1-9])0+$|\.0*$", "$1")
DECIMAL_EDITS = (TRAILING_ZEROS, (r"^\+", ""), (r"^-0$", "0"))
STAMP_EDITS = (("T", " "), ("Z$", ""), TRAILING_ZEROS, (" 00:00:00$", ""))
RESPELLED = r"^(\+[0-9]|-0$|-?[0-9]+\.([0-9]*0)?$|-?[0-9](\.[0-9]+[eE]|[eE][+-])|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])"

_STAMP_FORMAT = "%Y-%m-%d %H:%M:%S%.f"


def hash_ids(columns: Sequence[Column], seed: int, fold_case: bool) -> tuple[IntArray, BoolArray | None, bool]:
    """Hash each row's id. Also return which rows have one (None if all do), and whether any id lacks a field."""
    frame = pl.DataFrame({str(place): id_values(column, fold_case) for place, column in enumerate(columns)})
    fields = [pl.col(name).cast(pl.String) for name in frame.columns]
    if len(fields) > 1:
        fields = [pl.concat_str(field.str.len_bytes(), field, separator=":").fill_null("0:") for field in fields]
    text = pl.concat_str(pl.lit(str(seed)), *fields, separator=":")
    hashed = text.nchash.xxhash64(seed=HASH_SEED).fill_null(0)  # type: ignore[attr-defined]
    hashes = frame.lazy().select(hashed).collect(engine="streaming" if len(frame) > 50_000 else "in-memory")
    gaps = any(series.null_count() for series in frame)
    present = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy() if gaps else None
    return hashes.to_series().to_numpy(), present, gaps


def id_values(column: Column, fold_case: bool) -> pl.Series:
    """Return the published text of each id, null where it is missing. Integers are left for the caller to spell."""
    values = column.series()
    kind = values.dtype
    if kind.is_float():
        values = values.fill_nan(None)
        if (large := values.abs() >= 2**53).any():
            row = large.arg_max()
            raise float_id_error(column.name, values[row], f" in {column.locate(row)}")
        if (values == values.floor()).all():
            return values.cast(pl.Int64)
    if kind.is_integer():
        return values
    if kind.is_nested() or kind == pl.Duration:
        raise SplitError(f"`{column.name}` holds {kind}, which cannot be an id", "use text, numbers or dates")
    if kind == pl.Binary:
        return values.bin.encode("hex")
    if isinstance(kind, pl.Datetime):
        values = (values.dt.convert_time_zone("UTC") if kind.time_zone else values).dt.to_string(_STAMP_FORMAT)
    text = _respell(values.cast(pl.String))
    if not fold_case:
        return text
    if text.str.len_bytes().sum() == text.str.len_chars().sum():
        return text.str.to_lowercase()
    return text.str.replace_many(list(ascii_uppercase), list(ascii_lowercase))


def float_id_error(name: str, value: float, where: str = "") -> SplitError:
    return SplitError(
        f"`{name}` has the float {value:g}{where}, too large to be an exact id", "read the column as integers or text"
    )


def _respell(text: pl.Series) -> pl.Series:
    bare = pl.col("value").str.strip_chars(SPACES)
    odd = bare.str.contains(RESPELLED) | bare.is_in([*MISSING, *BOOLEANS])
    engine: pl._typing.EngineType = "streaming" if len(text) > 50_000 else "in-memory"
    text, marks = text.to_frame("value").lazy().select(bare, odd=odd).collect(engine=engine)
    rows = marks.arg_true()
    if rows.is_empty():
        return text
    some = text.gather(rows)
    exponents = some.filter(some.str.contains(EXPONENT)).unique()
    plain = {**dict.fromkeys(MISSING), **BOOLEANS, **{each: f"{Decimal(each):f}" for each in exponents}}
    value = pl.col("value")
    in_utc = value.str.replace("T", " ").str.to_datetime(_STAMP_FORMAT + "%#z", time_unit="ns", strict=False)
    frame = some.replace(plain).to_frame()
    if some.str.contains(OFFSET_STAMP).any():
        in_utc = pl.coalesce(in_utc.dt.to_string(_STAMP_FORMAT), value)
        frame = frame.select(value=pl.when(value.str.contains(OFFSET_STAMP)).then(in_utc).otherwise(value))
    for pattern, edits in ((DECIMAL, DECIMAL_EDITS), (UTC_STAMP, STAMP_EDITS)):
        if (matches := frame["value"].str.contains(pattern)).any():
            edited = value
            for old, new in edits:
                edited = edited.str.replace(old, new)
            frame = frame.select(value=pl.when(matches).then(edited).otherwise(value))
    return text.scatter(rows, frame["value"])

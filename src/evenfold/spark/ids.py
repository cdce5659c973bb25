"""The published text and hash of an id (docs/stable.md), in Spark's built-in functions."""

from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.errors import SplitError
from evenfold.spark.expressions import named, settled
from evenfold.values import ids
from evenfold.values.missing import SPACES

_EPOCH = "timestamp_ntz'1970-01-01 00:00:00'"


def with_hash(frame: DataFrame, name: str, columns: Sequence[str], seed: int, fold_case: bool) -> DataFrame:
    """Add the hash of each row's id. It is null if the id is missing: for a key, in any field; for a group, in all."""
    fields = [f"{name}_{place}" for place in range(len(columns))]
    for field, column in zip(fields, columns, strict=True):
        frame = _with_text(frame, field, column, fold_case)
    texts = list(map(F.col, fields))
    present = (F.greatest if fold_case else F.least)(*(text.isNotNull() for text in texts * 2))
    if len(texts) > 1:
        texts = [F.coalesce(F.concat(F.octet_length(text), F.lit(":"), text), F.lit("0:")) for text in texts]
    return frame.withColumn(name, F.when(present, F.xxhash64(F.concat_ws(":", F.lit(str(seed)), *texts)))).drop(*fields)


def _with_text(frame: DataFrame, name: str, column: str, fold_case: bool) -> DataFrame:
    value, kind = named(column), frame.schema[column].dataType
    if isinstance(kind, T.IntegralType | T.BooleanType | T.DateType):
        return frame.withColumn(name, value.cast("string"))
    if isinstance(kind, T.BinaryType):
        return frame.withColumn(name, F.lower(F.hex(value)))
    if not isinstance(kind, T.StringType | T.FractionalType | T.TimestampType | T.TimestampNTZType):
        raise SplitError(f"`{column}` holds {kind.simpleString()}, which cannot be an id", "use text, numbers or dates")
    value = _in_utc(value) if isinstance(kind, T.TimestampType) else value
    text = F.col(name)
    frame = settled(frame, name, F.btrim(value.cast("string"), F.lit(SPACES)))
    booleans = F.when(text.isin(*ids.BOOLEANS), F.lower(text)).when(~text.isin(*ids.MISSING), text)
    stamp = F.regexp_replace(text, r"(\.[0-9]+)?([+-][0-9:]+)$", "$2").try_cast(T.TimestampType())
    in_utc = F.concat(_in_utc(stamp).cast("string"), F.regexp_extract(text, r"\.[0-9]+", 0))
    plain = F.when(text.rlike(ids.EXPONENT), _without_exponent(text)).when(
        text.rlike(ids.OFFSET_STAMP), F.coalesce(in_utc, text)
    )
    frame = settled(frame, name, F.when(text.rlike(ids.RESPELLED), plain.otherwise(text)).otherwise(booleans))
    respelled = F.when(~text.rlike(ids.RESPELLED), text)
    for pattern, edits in ((ids.DECIMAL, ids.DECIMAL_EDITS), (ids.UTC_STAMP, ids.STAMP_EDITS)):
        edited = text
        for old, new in edits:
            edited = F.regexp_replace(edited, old, new)
        respelled = respelled.when(text.rlike(pattern), edited)
    text = respelled.otherwise(text)
    return settled(frame, name, F.translate(text, ascii_uppercase, ascii_lowercase) if fold_case else text)


def _in_utc(stamp: Column) -> Column:
    """Return the time on a clock in UTC, whatever the session's zone."""
    return F.timestamp_add("MICROSECOND", F.unix_micros(stamp), F.expr(_EPOCH))


def _without_exponent(text: Column) -> Column:
    digits = F.regexp_replace(text, r"^[+-]|\.|[eE].*", "")
    point = F.regexp_extract(text, "[eE](.*)", 1).cast("int") + F.length(F.regexp_extract(text, "^[+-]?([0-9]*)", 1))
    padded = F.concat(F.repeat(F.lit("0"), 1 - point), digits, F.repeat(F.lit("0"), point - F.length(digits)))
    whole = F.greatest(point, F.lit(1))
    plain = F.concat(F.left(padded, whole), F.lit("."), F.substr(padded, whole + 1))
    return F.concat(F.regexp_extract(text, "^-?", 0), F.regexp_replace(plain, r"^0+(?=[0-9])", ""))

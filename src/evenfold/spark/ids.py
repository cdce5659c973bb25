"""The published text and hash of an id (docs/stable.md), in Spark's built-in functions."""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from string import ascii_lowercase, ascii_uppercase
from typing import Literal

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.errors import SplitError
from evenfold.spark.expressions import named, settled
from evenfold.spark.folding import edited, letters_folded, with_dates_folded
from evenfold.values import folding, ids
from evenfold.values.missing import SPACES
from evenfold.values.spellings import FULL_DATE

Form = Literal["typed", "folded", "loose"]

_EPOCH = "timestamp_ntz'1970-01-01 00:00:00'"
# An id that matches none of these has its published text for its loose form.
_LOOSE = (folding.FOLDABLE, folding.GROUPED, folding.PADDED, folding.SCIENTIFIC, *dict(folding.GUARDED), FULL_DATE)


def with_hash(
    frame: DataFrame, name: str, columns: Sequence[str], seed: int, fold_case: bool, form: Form | None = None
) -> DataFrame:
    """Add the hash of each row's id. It is null if the id is missing: for a key, in any field; for a group, in all.

    `fold_case` marks a group. It is hashed as published, unless `form` asks for it as typed, folded or loose.
    """
    fields = [f"{name}_{place}" for place in range(len(columns))]
    for field, column in zip(fields, columns, strict=True):
        frame = with_text(frame, field, column, fold_case and form != "typed")
        if form in ("folded", "loose") and isinstance(frame.schema[column].dataType, T.StringType):
            frame = _respelled(settled(frame, field, letters_folded(F.col(field))), field)
            frame = with_dates_folded(frame, field)
            frame = _loosened(frame, field) if form == "loose" else frame
    texts = list(map(F.col, fields))
    # An integer is missing only if it is null, which is known without spelling it.
    signs = (
        named(column) if isinstance(frame.schema[column].dataType, T.IntegralType) else text
        for column, text in zip(columns, texts, strict=True)
    )
    present = reduce(or_ if fold_case else and_, (each.isNotNull() for each in signs))
    if len(texts) > 1:
        texts = [F.coalesce(F.concat(F.octet_length(text), F.lit(":"), text), F.lit("0:")) for text in texts]
    text = F.concat(F.lit(f"{seed}:"), texts[0] if len(texts) == 1 else F.concat_ws(":", *texts))
    return frame.withColumn(name, F.when(present, F.xxhash64(text))).drop(*fields)


def with_alike(frame: DataFrame, name: str, columns: Sequence[str], seed: int, exact: bool) -> DataFrame:
    """Add a hash that all spellings of a group share, or with `exact` the hash of the group as typed."""
    if exact:
        return with_hash(frame, name, columns, seed, fold_case=True, form="typed")
    form: Form | None = "loose" if may_have_twins(frame, columns) else None
    return with_hash(frame, name, columns, seed, fold_case=True, form=form)


def may_have_twins(frame: DataFrame, columns: Sequence[str]) -> bool:
    """Say whether any id needs the loose form, which is slow both to plan and to compute."""
    pattern = "(?i)" + "|".join(f"(?:{each})" for each in _LOOSE)
    texts = [named(column) for column in columns if isinstance(frame.schema[column].dataType, T.StringType)]
    tests = [F.btrim(text, F.lit(SPACES)).rlike(pattern) for text in texts]
    return bool(tests) and not frame.where(reduce(or_, tests)).isEmpty()


def with_text(frame: DataFrame, name: str, column: str, fold_case: bool) -> DataFrame:
    """Add the published text of a column's ids."""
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
    words = F.when(text.isin(*ids.BOOLEANS), F.lower(text)).when(~text.isin(*ids.MISSING), text)
    return _respelled(frame, name, words, fold_case)


def _respelled(frame: DataFrame, name: str, otherwise: Column | None = None, fold_case: bool = False) -> DataFrame:
    """Give text that spells a number or a time the text of that value."""
    text = F.col(name)
    stamp = F.regexp_replace(text, r"(\.[0-9]+)?([+-][0-9:]+)$", "$2").try_cast(T.TimestampType())
    in_utc = F.concat(_in_utc(stamp).cast("string"), F.regexp_extract(text, r"\.[0-9]+", 0))
    plain = F.when(text.rlike(ids.EXPONENT), _without_exponent(text)).when(
        text.rlike(ids.OFFSET_STAMP), F.coalesce(in_utc, text)
    )
    frame = settled(
        frame,
        name,
        F.when(text.rlike(ids.RESPELLED), plain.otherwise(text)).otherwise(text if otherwise is None else otherwise),
    )
    respelled = F.when(~text.rlike(ids.RESPELLED), text)
    for pattern, edits in ((ids.DECIMAL, ids.DECIMAL_EDITS), (ids.UTC_STAMP, ids.STAMP_EDITS)):
        respelled = respelled.when(text.rlike(pattern), edited(text, edits))
    text = respelled.otherwise(text)
    return settled(frame, name, F.translate(text, ascii_uppercase, ascii_lowercase) if fold_case else text)


def _loosened(frame: DataFrame, name: str) -> DataFrame:
    text = F.col(name)
    frame = settled(frame, name, edited(text, folding.GUARDED))
    number = (
        F.when(text.rlike(folding.GROUPED), F.replace(text, F.lit(",")))
        .when(text.rlike(folding.PADDED), F.regexp_replace(text, *folding.PADDING))
        .when(text.rlike(folding.SCIENTIFIC), _without_exponent(text))
    )
    return _respelled(settled(frame, name, number.otherwise(text)), name)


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

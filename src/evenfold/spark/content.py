"""Whether cells say the same thing (values/content.py), as far as Spark's built-in functions reach."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.spark.expressions import named
from evenfold.spark.folding import letters_folded
from evenfold.values.folding import GROUPED
from evenfold.values.missing import MISSING, NO_NUMBER, SPACES

_PLAIN = (T.NumericType, T.StringType, T.BooleanType, T.DateType, T.TimestampNTZType)
# A double tells 15 digits apart. A longer number is a code, and so is hexadecimal such as 12e34.
_NUMBER = r"^(?!(\D*\d){16})(?!\d+[eE]\d\d)[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_ISO_TIME = r"^\d{4}-\d\d-\d\d([tT ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$"
_FLAGS = {"true": "1.0", "false": "0.0"}


def plain(field: T.StructField) -> Column:
    """Return a column in a type that any driver can read. Files, lists and structs shrink to 16 bytes."""
    value, kind = named(field.name), field.dataType
    if isinstance(kind, T.TimestampType):
        value = F.timestamp_add("MICROSECOND", F.unix_micros(value), F.lit("1970-01-01").cast("timestamp_ntz"))
    elif not isinstance(kind, _PLAIN):
        value = F.unhex(F.md5(value if isinstance(kind, T.BinaryType) else value.cast("string")))
    return value.alias(field.name)


def with_digests(frame: DataFrame, columns: Mapping[str, T.StructField], exact: bool) -> DataFrame:
    """Add, under each name, 64 bits that are equal where the cells of its column say the same thing."""
    tidied, digests = {}, {}
    for name, field in columns.items():
        value = plain(field)
        if isinstance(field.dataType, T.StringType):
            tidied[name], value = _tidied(value, exact), _meaning(F.col(name), exact)
        elif isinstance(field.dataType, T.FloatType | T.DoubleType):
            value = F.nanvl(value, F.lit(None))
        digests[name] = F.xxhash64(value)
    return frame.withColumns(tidied).withColumns(digests)


def _tidied(text: Column, exact: bool) -> Column:
    return (
        F.btrim(text, F.lit(SPACES))
        if exact
        else F.trim(F.regexp_replace(F.lower(letters_folded(text)), r"(?U)\s+", " "))
    )


def _meaning(text: Column, exact: bool) -> Column:
    """Spell a number, a time or a boolean in one way, and make a missing value null."""
    missing = [*MISSING, *map(str.upper, MISSING), "NaN"] if exact else NO_NUMBER
    digits = text if exact else F.when(text.rlike(GROUPED), F.replace(text, F.lit(","))).otherwise(text)
    is_number = digits.rlike(_NUMBER) & ~text.rlike(r"^0\d") if exact else digits.rlike(_NUMBER)
    number = F.when(is_number, (digits.try_cast("double") + 0.0).cast("string"))
    time = F.when(text.rlike(_ISO_TIME), F.upper(text).try_cast("timestamp_ntz").cast("string"))
    flags = (F.when(F.lower(text) == word, number) for word, number in _FLAGS.items())
    return F.when(~text.isin(*missing), F.coalesce(number, time, *flags, text))

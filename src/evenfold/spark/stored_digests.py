"""The digest of a row that a lock keeps (docs/stable.md), in Spark's built-in functions."""

from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from evenfold.spark.expressions import named, settled
from evenfold.spark.ids import with_text
from evenfold.values.missing import SPACES
from evenfold.values.stored_digests import ALSO_MISSING

DIGESTED = (T.NumericType, T.StringType, T.BooleanType, T.DateType, T.TimestampType, T.TimestampNTZType, T.BinaryType)
_NUMBER = r"(?i)^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan)$"


def with_digest(frame: DataFrame, name: str, columns: Sequence[str]) -> DataFrame:
    """Add each row's digest. `xxhash64` skips a null, so it takes whichever of a cell's three words is set."""
    words, working = [], []
    for place, column in enumerate(columns):
        value, kind = named(column), frame.schema[column].dataType
        number, text = F.lit(None).cast("double"), F.lit(None).cast("string")
        if isinstance(kind, T.NumericType):
            number = value.cast("double")
        elif isinstance(kind, T.BinaryType):
            text = value
        else:
            working.append(f"{name}_{place}")
            frame, text = with_text(frame, working[-1], column, fold_case=False), F.col(working[-1])
            if isinstance(kind, T.StringType):
                bare = F.btrim(value, F.lit(SPACES))
                number = F.when(bare.rlike(_NUMBER), bare.try_cast("double"))
            text = F.when(number.isNull() & ~text.isin(*ALSO_MISSING), text)
        number = F.when(~F.isnan(number), F.when(F.rint(number) == number, number).otherwise(number.cast("float")))
        missing = F.when(number.isNull() & text.isNull(), F.lit(-1).cast("long"))
        words += [number, F.when(text.isNotNull(), F.xxhash64(text)), missing]
    return settled(frame, name, F.xxhash64(*words)).drop(*working)

"""Small tables of the driver's, as Spark expressions. They need no join and no Python on the executors."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray, NumberArray
from evenfold.errors import SplitError

# The working columns, named so that they meet none of the user's.
WORKING = "_evenfold_"
KEY, GROUP = f"{WORKING}key", f"{WORKING}group"  # The hashes of a row's ids.
RANK = f"{WORKING}rank"  # The rank of its unit.
OWN_RANK = f"{WORKING}own_rank"  # The rank that it had before copies or twins joined it.
COPY = f"{WORKING}copy"  # Whether it is in a set of copies that single rows make up for.
KEPT, CELL = f"{WORKING}kept", f"{WORKING}cell"  # Its cell so far, and in the end.
TIME, UNTIL, PART = f"{WORKING}time", f"{WORKING}until", f"{WORKING}part"
STRATUM, VALUE = f"{WORKING}stratum", f"{WORKING}value"

SOMEWHERE = "some rows"  # Where a message would name a row by its position.
DRIVER_ROWS = 2_000_000  # The most that any one step brings to the driver.
_SIGN = 1 << 63
_COARSER = "use fewer folds, or balance a coarser column"

Pair = tuple[DataFrame, DataFrame]  # The rows to fit on, and those to validate on.


def named(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")


def constant(values: Any, kind: str) -> Column:
    """Return an array literal. As one piece of text it reaches the JVM in one call, and is parsed once."""
    return F.from_json(
        F.lit(json.dumps(np.asarray(values, object).tolist(), default=lambda value: value.item())), f"array<{kind}>"
    )


def look_up(values: Any, index: Column, kind: str = "long") -> Column:
    return F.get(constant(values, kind), index.cast("int"))


def unsigned(hashes: Column) -> Column:
    """Return longs that sort as the hashes do when read without a sign."""
    return hashes.bitwiseXOR(F.lit(-_SIGN))


def settled(frame: DataFrame, name: str, value: Column) -> DataFrame:
    """Add a column that is computed once. Spark would copy a plain one into each filter that uses it."""
    return frame.withColumn(name, F.explode(F.array(value)))


def with_count_below(
    frame: DataFrame,
    name: str,
    value: Column,
    bounds: Any,
    kind: str,
    row: Column | None = None,
    inclusive: bool = False,
) -> DataFrame:
    """Add how many of the ascending `bounds` lie below a value. With `row`, `bounds` is a table and it picks a row."""
    bounds = np.asarray(bounds, object)
    width, table = bounds.shape[-1], constant(bounds.reshape(-1), kind)
    start = F.lit(0) if row is None else row * width
    if width == 1:  # One comparison reads the value once, so Spark may copy it freely.
        bound = F.get(table, start.cast("int"))
        return frame.withColumn(
            name, F.coalesce(bound <= value if inclusive else bound < value, F.lit(False)).cast("int")
        )
    frame = frame.withColumns({VALUE: value, name: F.lit(0)})
    for bit in reversed(range(width.bit_length())):
        further = F.col(name) + (1 << bit)
        bound = F.get(table, (start + further - 1).cast("int"))
        below = bound <= F.col(VALUE) if inclusive else bound < F.col(VALUE)
        frame = frame.withColumn(name, F.when((further <= width) & below, further).otherwise(F.col(name)))
    return settled(frame, name, F.col(name)).drop(VALUE)


def collect(frame: DataFrame, what: str, hint: str = _COARSER) -> pa.Table:
    """Bring a summary to the driver, or refuse one that is too large."""
    table = frame.limit(DRIVER_ROWS + 1).toArrow()
    if len(table) > DRIVER_ROWS:
        raise too_much(what, hint)
    return table


def too_much(what: str, hint: str = _COARSER) -> SplitError:
    return SplitError(f"on Spark, {what} may not pass {DRIVER_ROWS:,}", hint)


def words(column: pa.ChunkedArray) -> IntArray:
    """Return collected hashes as the unsigned words that they are locally."""
    return column.to_numpy().view(np.uint64)


def counts_table(frame: DataFrame, keys: Sequence[Column | str], shape: Sequence[int], *sums: Column) -> Any:
    """Return a dense table of row counts, or one of each of `sums`, by small non-negative keys."""
    if np.prod(shape) > DRIVER_ROWS:
        raise too_much("labels times parts")
    found = [column.to_numpy() for column in frame.groupBy(*keys).agg(*(sums or [F.count("*")])).toArrow().columns]
    tables = np.zeros((len(found) - len(keys), *shape), np.int64)
    for table, values in zip(tables, found[len(keys) :], strict=True):
        table[tuple(found[: len(keys)])] = values
    return tables if sums else tables[0]


def to_spark(like: DataFrame, **columns: Any) -> DataFrame:
    """Send a small table to the executors. Spark Connect cannot infer the schema of an empty table."""
    table = pa.table({name: _as_sent(np.asarray(values)) for name, values in columns.items()})
    kinds = {pa.float64(): "double", pa.int64(): "long"}
    schema = ", ".join(f"`{field.name}` {kinds[field.type]}" for field in table.schema)
    return F.broadcast(like.sparkSession.createDataFrame(table, schema))


def _as_sent(values: NumberArray) -> NumberArray:
    """Spark has no unsigned words, so a hash travels as the long with the same bits."""
    return values.astype(np.float64 if values.dtype.kind == "f" else np.int64)

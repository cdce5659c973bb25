"""The values of one Spark column: all distinct ones if they are few, and exact order statistics if not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray, NumberArray
from evenfold.core.timeline import Time
from evenfold.errors import SplitError
from evenfold.spark.expressions import constant, counts_table, look_up, settled, to_spark, with_count_below
from evenfold.values.numbers import MANY_VALUES

_BUCKETS = 1023
_FEW_TEXTS = 32  # Up to this many are quicker to go through in turn than to bisect.


def distinct_values(frame: DataFrame, value: Column) -> tuple[pa.Array, IntArray] | None:
    """Return the distinct values, null included, and their counts; or None if there are too many."""
    table = frame.groupBy(value).count().limit(MANY_VALUES + 2).toArrow()
    values = table.column(0).combine_chunks()
    return (values, table.column(1).to_numpy()) if len(values) - values.null_count <= MANY_VALUES else None


def distinct_texts(frame: DataFrame, value: Column, name: str) -> tuple[pa.Array, IntArray]:
    """Return the distinct texts in the order that Spark compares them, with a null as the empty text."""
    if (found := distinct_values(frame, F.coalesce(value.cast("string"), F.lit("")))) is None:
        raise SplitError(
            f"`{name}` has more than {MANY_VALUES:,} different texts, the limit on Spark",
            "use a coarser column, or cast it",
        )
    ascending = pc.sort_indices(found[0]).to_numpy()
    return found[0].take(ascending), found[1][ascending]


def with_translation(
    frame: DataFrame, name: str, value: Column, texts: pa.Array, results: Any, kind: str = "long"
) -> DataFrame:
    """Add the entry of `results` that goes with each row's text."""
    text = F.coalesce(value.cast("string"), F.lit(""))
    if len(texts) <= _FEW_TEXTS:
        return frame.withColumn(
            name, look_up(results, F.array_position(constant(texts.to_pylist(), "string"), text) - 1, kind)
        )
    frame = with_count_below(frame, name, text, texts.to_pylist()[:-1], "string")
    return settled(frame, name, look_up(results, F.col(name), kind))


@dataclass(frozen=True)
class Counted:
    """A line of few distinct times, which the driver holds."""

    times: NumberArray
    starts: IntArray  # The position of each time's first row, and after those the number of rows.

    @property
    def rows(self) -> int:
        return int(self.starts[-1])

    def at(self, position: int) -> Time:
        return self.times[self.starts.searchsorted(position, "right") - 1].item()

    def count_before(self, time: Time) -> int:
        return int(self.starts[self.times.searchsorted(time)])


def timeline(frame: DataFrame, value: Column) -> "Counted | Ordered":
    """Return a column that has no nulls as a `Timeline`."""
    if (found := distinct_values(frame, value)) is None:
        return Ordered(frame, value)
    times = found[0].to_numpy()
    ascending = times.argsort()
    return Counted(times[ascending], np.append(0, found[1][ascending].cumsum()))


class Ordered:
    """The values that are not null, as if sorted. Rough quantiles make buckets, and few of those are sorted."""

    def __init__(self, frame: DataFrame, value: Column) -> None:
        self.values = frame.select(value.alias("value")).where(F.col("value").isNotNull())
        edges = self.values.stat.approxQuantile("value", np.linspace(0, 1, _BUCKETS).tolist(), 0.001)
        self.bucketed = with_count_below(
            self.values, "bucket", F.col("value").cast("double"), sorted(set(edges)), "double"
        )
        self.ends = counts_table(self.bucketed, ["bucket"], [_BUCKETS + 1]).cumsum()
        self.rows = int(self.ends[-1])
        self._known: dict[int, Any] = {}

    def at_each(self, positions: Sequence[int] | IntArray) -> NDArray[Any]:
        buckets = self.ends.searchsorted(positions, "right")
        offsets = np.asarray(positions) - np.append(0, self.ends)[buckets]
        return values_at(self.bucketed, buckets, offsets)

    def at(self, position: int) -> Any:
        if position not in self._known:
            self._known[position] = self.at_each([position])[0].item()
        return self._known[position]

    def count_before(self, time: Any) -> int:
        return self.values.where(F.col("value") < time).count()


def values_at(frame: DataFrame, buckets: IntArray, offsets: IntArray) -> NDArray[Any]:
    """Return the `value` at each offset of each sorted `bucket`."""
    wanted = to_spark(frame, bucket=buckets, offset=offsets, place=np.arange(len(buckets)))
    some = frame.join(to_spark(frame, bucket=np.unique(buckets)), "bucket", "semi")
    runs = some.repartition("bucket").groupBy("bucket", "value").count()
    runs = runs.withColumn("end", F.sum("count").over(Window.partitionBy("bucket").orderBy("value")))
    within = (F.col("offset") < F.col("end")) & (F.col("offset") >= F.col("end") - F.col("count"))
    found = runs.join(wanted, "bucket").where(within).select("place", "value").toArrow().sort_by("place")
    if len(found) != len(buckets):
        raise SplitError("the table changed while it was being split", "write it out, or split a snapshot of it")
    return found["value"].to_numpy()

"""Fill quotas in order of rank: a histogram finds the bucket of each cut, and only those buckets are sorted."""

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import IntArray
from evenfold.core.cuts import locate_cuts
from evenfold.spark.expressions import (
    CELL,
    DRIVER_ROWS,
    RANK,
    counts_table,
    look_up,
    too_much,
    unsigned,
    with_count_below,
)
from evenfold.spark.values import values_at

_BUCKETS = 1 << 14


def with_cells(frame: DataFrame, stratum: Column, quota: IntArray, among: Column | None = None) -> DataFrame:
    """Add each row's cell. Only the rows that `among` picks are counted in the quotas."""
    if quota.size > DRIVER_ROWS:
        raise too_much("labels times parts")
    bits = max((_BUCKETS // len(quota)).bit_length() - 1, 4 if len(quota) < DRIVER_ROWS >> 4 else 1)
    bucket = stratum.cast("long") * (1 << bits) + F.shiftrightunsigned(RANK, 64 - bits)
    ranked = (frame if among is None else frame.where(among)).select(
        bucket.alias("bucket"), unsigned(F.col(RANK)).alias("value")
    )
    histogram = counts_table(ranked, ["bucket"], [len(quota) << bits]).reshape(len(quota), -1)
    inside, buckets, offsets = locate_cuts(histogram, quota)
    # A cut after a stratum's last row has no first rank. It gets the largest, and the cell is capped.
    firsts = np.full(inside.shape, np.iinfo(np.int64).max)
    if inside.any():
        firsts[inside] = values_at(ranked, buckets, offsets)
    frame = with_count_below(frame, CELL, unsigned(F.col(RANK)), firsts, "long", row=stratum, inclusive=True)
    return frame.withColumn(CELL, F.least(F.col(CELL), look_up(inside.sum(axis=1), stratum, "int")))

"""Fill quotas in order of rank, without sorting the table: only the ranks near each cut are looked at."""

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from evenfold.core.arrays import BoolArray, IntArray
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
_DEVIATIONS = 6  # A cut lies further than this many standard deviations from its share once in a billion times.
_MOST_NEARBY = 300_000  # With more ranks to collect, a second pass is quicker.
_HIGHEST = np.iinfo(np.int64).max


def with_cells(frame: DataFrame, stratum: Column, quota: IntArray, among: Column | None = None) -> DataFrame:
    """Add each row's cell. Only the rows that `among` picks are counted in the quotas."""
    if quota.size > DRIVER_ROWS:
        raise too_much("labels times parts")
    counted = frame if among is None else frame.where(among)
    ranked = counted.select(stratum.cast("long").alias("stratum"), F.col(RANK), unsigned(F.col(RANK)).alias("value"))
    positions = quota.cumsum(axis=1)
    inside = positions[:, :-1] < positions[:, -1:]
    # A cut after a stratum's last row has no first rank. It gets the largest, and the cell is capped.
    firsts = np.full(inside.shape, _HIGHEST)
    if inside.any():
        found = _near_shares(ranked, quota, inside)
        firsts[inside] = _by_histogram(ranked, quota) if found is None else found
    frame = with_count_below(frame, CELL, unsigned(F.col(RANK)), firsts, "long", row=stratum, inclusive=True)
    if inside.all():
        return frame
    return frame.withColumn(CELL, F.least(F.col(CELL), look_up(inside.sum(axis=1), stratum, "int")))


def _near_shares(ranked: DataFrame, quota: IntArray, inside: BoolArray) -> IntArray | None:
    """Find the first rank after each cut in one pass, or return None.

    Ranks are uniform, so a cut lies near its share of them. The ranks there are collected and the others only counted.
    That misses if the table was itself chosen by these ranks, as one part of an earlier split is.
    """
    rows = np.maximum(quota.sum(axis=1, keepdims=True), 1)
    shares = quota.cumsum(axis=1)[:, :-1] / rows
    reach = _DEVIATIONS * (np.sqrt(shares * (1 - shares) / rows) + 1 / rows)
    if np.minimum(2 * reach.sum(axis=1), 1) @ rows[:, 0] + 2 * quota.size > _MOST_NEARBY:
        return None
    ends = np.stack([shares - reach, shares + reach], axis=2).reshape(len(quota), -1)
    edges = (np.maximum.accumulate(ends, axis=1).clip(0, np.nextafter(1, 0)) - 0.5) * 2.0**64
    zoned = with_count_below(ranked, "zone", F.col("value"), edges.astype(np.int64), "long", row=F.col("stratum"))
    nearby = F.when(F.col("zone") % 2 == 1, F.col("value")).alias("value")
    found = zoned.groupBy("stratum", "zone", nearby).count().limit(2 * _MOST_NEARBY).toArrow()
    found = found.sort_by([(name, "ascending") for name in ("stratum", "zone", "value")])
    counts = found["count"].to_numpy()
    if counts.sum() != quota.sum():
        return None
    wanted = quota.cumsum().reshape(quota.shape)[:, :-1][inside]
    firsts = found["value"].take(counts.cumsum().searchsorted(wanted, "right"))
    return None if firsts.null_count else firsts.to_numpy()


def _by_histogram(ranked: DataFrame, quota: IntArray) -> IntArray:
    """Find the first rank after each cut in two passes: one finds its bucket, and one sorts those buckets."""
    bits = max((_BUCKETS // len(quota)).bit_length() - 1, 4 if len(quota) < DRIVER_ROWS >> 4 else 1)
    ranked = ranked.withColumn("bucket", F.col("stratum") * (1 << bits) + F.shiftrightunsigned(RANK, 64 - bits))
    histogram = counts_table(ranked, ["bucket"], [len(quota) << bits]).reshape(len(quota), -1)
    return values_at(ranked, *locate_cuts(histogram, quota)[1:])

"""Spark on two local cores: a Parquet table in, both parts written."""

import os
import tracemalloc

import polars as pl

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def read(rows, copied=0):
    """Return a table in which `copied` rows of every hundred repeat another."""
    from pyspark.sql import SparkSession

    def write(folder):
        folder.mkdir()
        piece = data.table(min(rows, 1_250_000))
        for start in range(0, rows, len(piece)):
            # Each file gets numbers of its own, or it would be a copy of the first.
            fresh = piece[: rows - start].with_columns(pl.col("^x.$") + start // len(piece) * 10)
            copies = len(fresh) * copied // 100
            table = pl.concat([fresh[copies:], fresh[len(fresh) - copies :]])
            table = table.with_columns(id=pl.int_range(start, start + len(table)))
            table.write_parquet(folder / f"{start}.parquet", compression="snappy")

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.ui.enabled": "false", "spark.driver.memory": "6g", "spark.sql.shuffle.partitions": "8"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    return spark.read.parquet(str(data.cached(f"spark-{rows}-{copied}", write)))


def write_both(parts):
    for name, part in zip(("train", "test"), parts, strict=True):
        part.write.mode("overwrite").parquet(str(data.OUT / name))


def ours(frame, duplicates="apart"):
    """The peers do not look for copies, so by default neither does this."""
    return lambda: write_both(evenfold.split(frame, key="id", stratify="label", duplicates=duplicates))


def by_window(frame):
    from pyspark.sql import Window, functions

    ranked = frame.withColumn(
        "at", functions.percent_rank().over(Window.partitionBy("label").orderBy(functions.xxhash64("id")))
    )
    return ranked.where("at >= 0.2").drop("at"), ranked.where("at < 0.2").drop("at")


def by_filter(frame):
    """No split can be written faster than this, which decides nothing."""
    return frame.where("id % 5 > 0"), frame.where("id % 5 = 0")


PEERS = {"randomSplit": lambda frame: frame.randomSplit([0.8, 0.2], 0), "percent_rank": by_window}


@job("spark: 5M rows, apart, against a window", rows=5_000_000, peers=["percent_rank"], target="2x")
@job("spark: 5M rows, by default, against randomSplit", rows=5_000_000, target="0.6x", duplicates=None)
@job("spark: 5M rows, apart, against randomSplit", rows=5_000_000, target="0.8x")
@job("spark: 1M rows, apart", rows=1_000_000, peers=PEERS, target="0.8x")
def against_peers(rows, target, peers=("randomSplit",), duplicates="apart"):
    frame = read(rows)
    peers = {name: lambda name=name: write_both(PEERS[name](frame)) for name in peers}
    return Race(ours(frame, duplicates), peers, target, turns=4)


@job("spark: 5M rows, a tenth of them copies, against apart", rows=5_000_000, copied=10, target="0.33x")
@job("spark: 5M rows, by default, against apart", rows=5_000_000, copied=0, target="0.74x")
def against_apart(rows, copied, target):
    frame = read(rows, copied)
    return Race(ours(frame, None), {"evenfold, apart": ours(frame)}, target, turns=2 if copied else 3)


@job("spark: 5M rows, a plain filter in evenfold's place")
def _():
    frame = read(5_000_000)
    return Race(
        lambda: write_both(by_filter(frame)),
        {"randomSplit": lambda: write_both(PEERS["randomSplit"](frame))},
        "",
        turns=4,
    )


@job("spark: 50M rows")
def _():
    large, small = read(50_000_000), read(5_000_000)
    remark = lambda *peaks: "peak memory of the Python driver {:.1f} MB against {:.1f} MB".format(*peaks)
    return Race(traced(ours(large)), {"evenfold, a tenth of it": traced(ours(small))}, "0.1x", remark, turns=2)


def traced(function):
    def run():
        tracemalloc.start()
        function()
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        return peak

    return run

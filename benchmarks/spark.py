"""Spark on two local cores: a Parquet table in, both parts written."""

import os
import tracemalloc

import polars as pl

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def read(rows):
    from pyspark.sql import SparkSession

    def write(folder):
        folder.mkdir()
        piece = data.table(min(rows, 1_250_000))
        for start in range(0, rows, len(piece)):
            piece[: rows - start].with_columns(pl.col("id") + start).write_parquet(
                folder / f"{start}.parquet", compression="snappy"
            )

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {"spark.ui.enabled": "false", "spark.driver.memory": "6g", "spark.sql.shuffle.partitions": "8"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    return spark.read.parquet(str(data.cached(f"spark-{rows}", write)))


def write_both(parts):
    for name, part in zip(("train", "test"), parts, strict=True):
        part.write.mode("overwrite").parquet(str(data.OUT / name))


def ours(frame):
    return lambda: write_both(evenfold.split(frame, key="id", stratify="label"))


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


@job("spark: 10M rows", rows=10_000_000, peers=["randomSplit"], target="1.5x")
@job("spark: 5M rows, against a window", rows=5_000_000, peers=["percent_rank"], target="2x")
@job("spark: 5M rows, against randomSplit", rows=5_000_000, peers=["randomSplit"], target="1.5x")
@job("spark: 1M rows", rows=1_000_000, peers=PEERS, target="1.5x")
@job("spark: 1k rows", rows=1_000, peers=PEERS, target="1.5x")
def _(rows, peers, target):
    frame = read(rows)
    peers = {name: lambda name=name: write_both(PEERS[name](frame)) for name in peers}
    return Race(ours(frame), peers, target, turns=4)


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

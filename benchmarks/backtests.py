"""Splits by time inside each user or series."""

import pandas as pd
import polars as pl

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def ratings(rows=10_000_000):
    random = data.rng()
    return pl.DataFrame(
        {
            "user": random.integers(0, rows // 100, rows),
            "item": random.integers(0, 50_000, rows),
            "rating": random.integers(1, 11, rows) / 2,
            "time": random.integers(10**9, 15 * 10**8, rows),
        }
    )


def last_of_each(table):
    return lambda: tuple(evenfold.split(table, time="time", per="user", test=1))


@job("time: the last of each user in 10M ratings, pandas")
def _():
    frame = ratings().to_pandas()

    def by_tail():
        test = frame.sort_values("time").groupby("user").tail(1)
        return frame.drop(test.index), test

    return Race(last_of_each(frame), {"pandas, sort and tail": by_tail}, "5x")


@job("time: the last of each user in 10M ratings, Polars")
def _():
    table = ratings()

    def by_arg_max():
        rows = table.lazy().with_row_index().group_by("user").agg(pl.col("index").get(pl.col("time").arg_max()))
        in_test = pl.zeros(len(table), pl.Boolean, eager=True).scatter(rows.collect()["index"].sort(), True)
        return table.filter(~in_test), table.filter(in_test)

    def by_window():
        in_test = table.lazy().select(pl.col("time") == pl.col("time").max().over("user")).collect().to_series()
        return table.filter(~in_test), table.filter(in_test)

    peers = {"Polars, arg_max by user": by_arg_max, "Polars, max over user (ties are all tested)": by_window}
    return Race(last_of_each(table), peers)


@job("time: a backtest of M4's 414 hourly series, positions", frames=False)
@job("time: a backtest of M4's 414 hourly series, frames", frames=True)
def _(frames):
    from utilsforecast.processing import backtest_splits

    panel = pd.read_parquet(data.REAL / "panels/m4_hourly.parquet").reset_index()
    time = panel.select_dtypes("datetime").columns[0]

    def ours():
        folds = evenfold.split(panel, time=time, per="series_id", folds=3, horizon="48h").cv
        return [[panel.take(rows) for rows in fold] if frames else fold for fold in folds]

    def same_rows(folds, theirs):
        found = [(rows.index if frames else rows).tolist() for fold in folds for rows in fold]
        return (
            "the same rows" if found == [part.index.tolist() for _, *fold in theirs for part in fold] else "other rows"
        )

    peer = lambda: list(backtest_splits(panel, 3, 48, "series_id", time, pd.offsets.Hour()))
    return Race(ours, {"utilsforecast": peer}, "5x", same_rows)

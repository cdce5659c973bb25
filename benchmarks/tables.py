"""`evenfold.split` on tables in memory."""

import hashlib

import numpy as np
import pandas as pd
import polars as pl
from sklearn import model_selection as sk

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def positions(split):
    return [split.indices(name) for name in split.sizes]


def exhaust(splits):
    for _ in splits:
        pass


def polars_holdout(table, label="label"):
    """The quickest exact stratified split that we could write in Polars."""
    mask = table.select((pl.int_range(pl.len()).shuffle(0) < pl.len() * 0.2).over(label)).to_series()
    return table.filter(~mask), table.filter(mask)


@job("python: 10M labels, stratified positions")
def _():
    y = data.labels(10_000_000)
    peer = sk.StratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    return Race(
        lambda: positions(evenfold.split(y, stratify=y)),
        {"StratifiedShuffleSplit": lambda: next(peer.split(y, y))},
        "20x",
    )


@job("python: 10M labels, all of `.cv`")
def _():
    y = data.labels(10_000_000)
    peer = sk.StratifiedKFold(5, shuffle=True, random_state=0)
    ours = lambda: exhaust(evenfold.split(y, folds=5, stratify=y).cv.split(y))
    return Race(ours, {"StratifiedKFold": lambda: exhaust(peer.split(y, y))}, "5x")


def by_duplicates(name, **arguments):
    """Register a job twice: with our default, and with copies left apart, which is the work that peers do."""

    def register(make):
        job(name, duplicates=None, **arguments)(make)
        return job(f"{name}, copies apart", duplicates="apart", **arguments)(make)

    return register


@by_duplicates("python: pandas 10M x 12, text labels", rows=10_000_000)
@by_duplicates("python: pandas 1M x 12, text labels", rows=1_000_000)
@by_duplicates("python: pandas 1k x 12, text labels", rows=1_000)
def _(rows, duplicates):
    frame = data.frame(rows)

    def by_sample():
        in_test = np.zeros(rows, bool)
        in_test[frame[["label"]].groupby("label").sample(frac=0.2, random_state=0).index] = True
        return frame[~in_test], frame[in_test]

    by_codes = lambda: sk.train_test_split(frame, test_size=0.2, stratify=frame["label"].factorize()[0])
    peers = {"pandas, groupby and sample": by_sample, "factorize, train_test_split": by_codes}
    return Race(lambda: tuple(evenfold.split(frame, stratify="label", duplicates=duplicates)), peers)


@job("python: pandas 1M x 12, text labels, against scikit-learn as it is usually called")
def _():
    frame = data.frame(1_000_000)
    peer = lambda: sk.train_test_split(frame, test_size=0.2, stratify=frame["label"], random_state=0)
    return Race(lambda: tuple(evenfold.split(frame, stratify="label")), {"train_test_split": peer}, "10x")


@by_duplicates("python: Polars 10M x 12, text labels", rows=10_000_000)
@by_duplicates("python: Polars 1M x 12, text labels", rows=1_000_000)
@by_duplicates("python: Polars 1k x 12, text labels", rows=1_000)
def _(rows, duplicates):
    table = data.table(rows)
    ours = lambda: tuple(evenfold.split(table, stratify="label", duplicates=duplicates))
    return Race(ours, {"Polars, shuffle over class": lambda: polars_holdout(table)})


@by_duplicates("python: Arrow 1M x 12, text labels")
def _(duplicates):
    table = data.table(1_000_000).to_arrow()
    ours = lambda: tuple(evenfold.split(table, stratify="label", duplicates=duplicates))
    peer = lambda: [part.to_arrow() for part in polars_holdout(pl.from_arrow(table))]
    return Race(ours, {"Polars, shuffle over class": peer})


@job("python: Polars 1M x 12, stable by a text key")
def _():
    table = data.table(1_000_000).with_columns(id="user_" + pl.col("id").cast(pl.String))

    def by_hash():
        in_test = table["id"].hash(0) < 2**64 // 5
        return table.filter(~in_test), table.filter(in_test)

    peer = {"Polars' own hash, which changes between its releases": by_hash}
    return Race(lambda: tuple(evenfold.split(table, key="id", stable=True)), peer)


def on_numpy(rows):
    matrix, y = data.rng().random((rows, 12)), data.labels(rows)
    peer = lambda: sk.train_test_split(matrix, test_size=0.2, stratify=y)
    return Race(lambda: tuple(evenfold.split(matrix, stratify=y)), {"train_test_split": peer})


def numbers(rows):
    frame = data.frame(rows).assign(price=data.rng().lognormal(size=rows))
    peer = lambda: sk.train_test_split(frame, test_size=0.2, stratify=pd.qcut(frame["price"], 100, labels=False))
    return Race(lambda: tuple(evenfold.split(frame, stratify="price")), {"qcut, train_test_split": peer})


def stable(rows):
    frame = pd.DataFrame({"id": data.rng().permutation(rows)})

    def by_md5():
        in_test = frame["id"].apply(lambda id_: hashlib.md5(np.int64(id_).tobytes()).digest()[-1] < 256 * 0.2)
        return frame[~in_test], frame[in_test]

    ours = lambda: tuple(evenfold.split(frame, key="id", stable=True))
    return Race(ours, {"pandas apply of MD5": by_md5}, "20x" if rows == 1_000_000 else "2x")


def time_folds(rows):
    frame = pd.DataFrame({"when": data.rng().integers(1.5e15, 1.7e15, rows).astype("M8[us]")})
    ours = lambda: exhaust(evenfold.split(frame, time="when", folds=5).cv.split())
    peer = lambda: exhaust(sk.TimeSeriesSplit(5).split(frame.sort_values("when")))
    return Race(ours, {"sort, TimeSeriesSplit": peer}, "3x" if rows == 10_000_000 else "2x")


for title, make in {
    "NumPy {} x 12": on_numpy,
    "pandas {}, a float column": numbers,
    "stable, {} integer ids": stable,
    "{} unsorted times, 5 windows": time_folds,
}.items():
    for size, rows in data.SIZES.items():
        job("python: " + title.format(size), rows=rows)(make)

"""`evenfold.split` on tables in memory."""

import hashlib
import shutil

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


@job("python: pandas 10M x 12, text labels", rows=10_000_000, target="2x")
@job("python: pandas 1M x 12, text labels", rows=1_000_000, target="20x")
@job("python: pandas 1k x 12, text labels", rows=1_000, target="2x")
def _(rows, target):
    frame = data.frame(rows)
    peer = lambda: sk.train_test_split(frame, test_size=0.2, stratify=frame["label"], random_state=0)
    return Race(lambda: tuple(evenfold.split(frame, stratify="label")), {"train_test_split": peer}, target)


def on_polars(rows):
    table = data.table(rows)
    peers = {
        "Polars, shuffle over class": lambda: polars_holdout(table),
        "train_test_split": lambda: sk.train_test_split(table, test_size=0.2, stratify=table["label"]),
    }
    return Race(lambda: tuple(evenfold.split(table, stratify="label")), peers)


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
    "Polars {} x 12, text labels": on_polars,
    "NumPy {} x 12": on_numpy,
    "pandas {}, a float column": numbers,
    "stable, {} integer ids": stable,
    "{} unsorted times, 5 windows": time_folds,
}.items():
    for size, rows in data.SIZES.items():
        job("python: " + title.format(size), rows=rows)(make)


@job("python: lock, 1% added to 5M rows, against a fresh split with a lock", fresh_lock=True)
@job("python: lock, 1% added to 5M rows, against a fresh split without one", fresh_lock=False)
def _(fresh_lock):
    frame = data.frame(5_050_000)
    split = lambda rows, lock: tuple(evenfold.split(rows, key="id", stratify="label", lock=lock))
    first = data.cached("5M.lock", lambda path: split(frame[:5_000_000], path))

    def reset():
        data.clear_output()
        shutil.copy(first, data.OUT / "grown.lock")

    fresh = lambda: split(frame, data.OUT / "fresh.lock" if fresh_lock else None)
    return Race(lambda: split(frame, data.OUT / "grown.lock"), {"evenfold, fresh": fresh}, "0.5x", reset=reset)

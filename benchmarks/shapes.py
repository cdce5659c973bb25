"""Shapes far from the usual: each against the scikit-learn call that does the nearest job."""

import numpy as np
import pandas as pd
import polars as pl
from sklearn import model_selection as sk

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job
from benchmarks.tables import exhaust


def stratified(frame, **options):
    peer = lambda: sk.train_test_split(frame, test_size=0.2, stratify=frame["label"].factorize()[0])
    ours = lambda: tuple(evenfold.split(frame, stratify="label", **options))
    return Race(ours, {"factorize, train_test_split": peer})


def grouped(frame):
    peer = lambda: [frame.iloc[rows] for rows in next(sk.GroupShuffleSplit(1).split(frame, groups=frame["group"]))]
    return Race(lambda: tuple(evenfold.split(frame, group="group")), {"GroupShuffleSplit": peer})


def uuids(count):
    return pl.Series(data.rng().integers(0, 256, (count, 16), np.uint8).view("V16").ravel().tolist()).bin.encode("hex")


def many_classes(rows):
    codes = data.rng().permutation(rows) % min(100_000, rows // 10)
    return stratified(pd.DataFrame({"label": ("class " + pl.Series(codes).cast(pl.String)).to_pandas()}))


def long_keys(rows):
    keys = "https://example.org/a/rather/long/path/to/some/resource/that/has/an/id/" + uuids(rows)
    return stratified(data.table(rows).select("label", key=keys).to_pandas(), key="key")


def uuid_groups(rows):
    return grouped(
        pd.DataFrame({"group": uuids(rows // 10).gather(data.rng().integers(0, rows // 10, rows)).to_pandas()})
    )


def giant_group(rows):
    return grouped(pd.DataFrame({"group": np.maximum(data.rng().integers(-rows // 10, rows // 10, rows), 0)}))


def wide(rows):
    return stratified(
        pd.DataFrame(data.rng().random((rows // 100 + 90, 2000), np.float32)).pipe(
            lambda frame: frame.assign(label=data.labels(len(frame)) % 3)
        )
    )


def hundred_folds(rows):
    y = data.labels(rows)
    peer = lambda: exhaust(sk.StratifiedKFold(100, shuffle=True).split(y, y))
    return Race(lambda: exhaust(evenfold.split(y, stratify=y, folds=100).cv.split(y)), {"StratifiedKFold": peer})


def sorted_input(rows):
    return stratified(data.table(rows).sort("label").to_pandas())


for title, make in {
    "up to 100,000 text classes": many_classes,
    "103-character keys": long_keys,
    "UUID groups": uuid_groups,
    "half the rows in one group": giant_group,
    "2,000 columns, a hundredth of the rows": wide,
    "100 folds": hundred_folds,
    "sorted input": sorted_input,
}.items():
    for size, rows in {"1k": 1_000, "1M": 1_000_000}.items():
        job(f"shape: {title}, {size}", rows=rows)(make)

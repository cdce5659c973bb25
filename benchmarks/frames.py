"""Frames of each library against its own quickest way to the same split, and the hashing of ids."""

import numpy as np
import polars as pl

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job
from benchmarks.tables import polars_holdout

ROWS = 2_000_000


def ours(table, duplicates, **options):
    return lambda: tuple(evenfold.split(table, duplicates=duplicates, **options))


@job("frames: pandas 2M x 12, stratified", duplicates=None)
@job("frames: pandas 2M x 12, stratified, copies apart", duplicates="apart")
def on_pandas(duplicates, rows=ROWS):
    frame = data.frame(rows)

    def by_sample():
        in_test = np.zeros(rows, bool)
        in_test[frame[["label"]].groupby("label").sample(frac=0.2, random_state=0).index] = True
        return frame[~in_test], frame[in_test]

    return Race(ours(frame, duplicates, stratify="label"), {"pandas, groupby and sample": by_sample})


@job("frames: Polars 2M x 12, stratified, copies apart")
def on_polars(rows=ROWS):
    table = data.table(rows)
    return Race(ours(table, "apart", stratify="label"), {"Polars, shuffle over class": lambda: polars_holdout(table)})


@job("frames: Arrow 2M x 12, stratified, copies apart")
def on_arrow(rows=ROWS):
    table = data.table(rows).to_arrow()
    peer = lambda: [part.to_arrow() for part in polars_holdout(pl.from_arrow(table))]
    return Race(ours(table, "apart", stratify="label"), {"Polars, shuffle over class": peer})


@job("frames: Polars 2M x 12, stable by a text key")
def by_text_key(rows=ROWS):
    table = data.table(rows).with_columns(id="user_" + pl.col("id").cast(pl.String))

    def by_hash():
        in_test = table["id"].hash(0) < 2**64 // 5
        return table.filter(~in_test), table.filter(in_test)

    peer = {"Polars' own hash, which changes between its releases": by_hash}
    return Race(ours(table, None, key="id", stable=True), peer)

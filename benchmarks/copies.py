"""What it costs to keep copies together: the default against `duplicates="apart"`."""

import sys

import polars as pl

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def with_copies(rows, share):
    """The last rows repeat earlier ones, under fresh ids."""
    table, count = data.table(rows), int(rows * share)
    again = table[data.rng(2).choice(rows - count, count, replace=False)]
    return pl.concat([table[: rows - count], again]).with_columns(id=table["id"])


@job("copies: pandas 1M x 12 with a tenth copied, against our `apart`", share=0.1, target="0.33x")
@job("copies: pandas 1M x 12 with none, against our `apart`", share=0, target="0.74x")
def _(share, target):
    frame = with_copies(1_000_000, share).to_pandas()
    split = lambda duplicates: tuple(evenfold.split(frame, stratify="label", duplicates=duplicates))
    return Race(lambda: split(None), {"evenfold, apart": lambda: split("apart")}, target)


@job("copies: CSV 5M x 12 with a tenth copied, against our `apart`", share=0.1, target="0.33x")
@job("copies: CSV 5M x 12 with none, against our `apart`", share=0, target="0.74x")
def _(share, target):
    path = data.cached(f"copies-{share}.csv", with_copies(5_000_000, share).write_csv)
    command = [sys.executable, "-m", "evenfold", "split", path, "--stratify", "label", "--out", data.OUT]
    return Race(command, {"evenfold, apart": [*command, "--duplicates", "apart"]}, target, reset=data.clear_output)

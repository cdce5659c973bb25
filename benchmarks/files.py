"""The command line, as a whole process, against the scripts that people would write."""

import sys

import polars as pl

from benchmarks import data
from benchmarks.harness import Race, job

PANDAS = """
import sys, pandas as pd
from sklearn.model_selection import train_test_split
path, label, out = sys.argv[1:]
kind = path.rsplit(".")[-1]
df = pd.read_json(path, lines=True) if kind == "jsonl" else getattr(pd, "read_" + kind)(path)
strata = pd.qcut(df[label], 10, labels=False) if df[label].dtype == float else df[label]
for name, part in zip(["train", "test"], train_test_split(df, test_size=0.2, stratify=strata, random_state=0)):
    target = f"{out}/{name}.{kind}"
    if kind == "jsonl":
        part.to_json(target, orient="records", lines=True)
    else:
        getattr(part, "to_" + kind)(target, index=False)
"""
POLARS = """
import sys, polars as pl
path, label, out = sys.argv[1:]
kind = path.rsplit(".")[-1].replace("jsonl", "ndjson")
df = getattr(pl, "read_" + kind)(path)
mask = df.select((pl.int_range(pl.len()).shuffle(0) < pl.len() * 0.2).over(label)).to_series()
for name, part in [("train", df.filter(~mask)), ("test", df.filter(mask))]:
    getattr(part, "write_" + kind)(f"{out}/{name}.{kind}")
"""
MERGE = """
import sys, pandas as pd
train, test = map(pd.read_csv, sys.argv[1:])
columns = [name for name in train if name != "id"]
print(len(test.merge(train[columns], on=columns)))
"""
SCRIPTS = {"pandas, scikit-learn": PANDAS, "Polars": POLARS}


def evenfold(*arguments):
    return [sys.executable, "-m", "evenfold", *arguments]


def split(path, label="label", *more):
    return evenfold("split", path, "--test", "0.2", "--stratify", label, "--out", data.OUT, *more)


def against_script(make, peer, target="2x", label="label", more=()):
    path = make()
    script = [sys.executable, "-c", SCRIPTS[peer], path, label, data.OUT]
    return Race(split(path, label, *more), {peer: script}, target, reset=data.clear_output)


def multiline():
    def write(path):
        note = pl.when(pl.col("id") % 100 == 0).then(pl.lit("two\nlines, quoted")).otherwise(pl.lit("plain"))
        data.table(5_000_000).with_columns(note=note).write_csv(path)

    return data.cached("multiline.csv", write)


def small_row_groups():
    return data.cached("groups.parquet", lambda path: data.table(1_000_000).write_parquet(path, row_group_size=200))


def wide():
    def write(path):
        table = pl.DataFrame(data.rng().integers(0, 1000, (20_000, 2000)))
        table.with_columns(label=data.labels(20_000)).write_csv(path)

    return data.cached("wide.csv", write)


def table(rows, suffix):
    return lambda: data.table_file(rows, suffix)


SCIKIT = "pandas, scikit-learn"
for title, (make, *rest) in {
    "5M-row CSV, against pandas": (table(5_000_000, ".csv"), SCIKIT, "15x"),
    "5M-row CSV, against Polars": (table(5_000_000, ".csv"), "Polars"),
    "5M-row Parquet, against pandas": (table(5_000_000, ".parquet"), SCIKIT, "4x"),
    "5M-row Parquet, against Polars": (table(5_000_000, ".parquet"), "Polars"),
    "housing.csv": (lambda: data.REAL / "housing.csv", SCIKIT, "2x", "median_income"),
    "5M-row CSV, 1% of records span lines": (multiline, SCIKIT, "8x"),
    "1M-row JSON Lines, against pandas": (table(1_000_000, ".jsonl"), SCIKIT, "8x"),
    "1M-row JSON Lines, against Polars": (table(1_000_000, ".jsonl"), "Polars"),
    "1k-row CSV, against pandas": (table(1_000, ".csv"), SCIKIT),
    "1k-row CSV, against Polars": (table(1_000, ".csv"), "Polars"),
    "1M-row CSV": (table(1_000_000, ".csv"), "Polars"),
    "10M-row CSV": (table(10_000_000, ".csv"), "Polars"),
    "5M-row CSV with a key and its lock": (table(5_000_000, ".csv"), "Polars", "2x", "label", ("--key", "id")),
    "CSV with 2,000 columns": (wide, "Polars"),
    "Parquet with 5,000 row groups": (small_row_groups, "Polars"),
}.items():
    job(f"command: {title}")(lambda make=make, rest=rest: against_script(make, *rest))


@job("command: 50M-row, 4 GB CSV")
def _():
    def write(path):
        with path.open("wb") as file:
            rows = data.table(5_000_000)
            for part in range(10):
                rows.with_columns(pl.col("id") + part * len(rows)).write_csv(file, include_header=not part)

    large, small = data.cached("table-50M.csv", write), data.table_file(5_000_000, ".csv")
    return Race(split(large), {"evenfold, a tenth of it": split(small)}, "0.083x", reset=data.clear_output, turns=3)


@job("command: 20,000 small files, copied")
def _():
    def write(root):
        random = data.rng()
        for number, label in enumerate(data.NAMES[data.labels(20_000)]):
            (root / label).mkdir(parents=True, exist_ok=True)
            (root / label / f"{number}.jpg").write_bytes(random.bytes(4000))

    root = data.cached("images", write)
    peer = [
        sys.executable,
        "-c",
        f"import splitfolders; splitfolders.ratio({str(root)!r}, {str(data.OUT)!r}, ratio=(.8, .2))",
    ]
    return Race(evenfold("split", root, "--out", data.OUT), {"split-folders": peer}, reset=data.clear_output)


@job("command: check --leaks-only, 5M rows", rows=5_000_000, more=["--leaks-only"])
@job("command: check, 5M rows", rows=5_000_000)
@job("command: check, 1M rows", rows=1_000_000)
@job("command: check, 1k rows", rows=1_000)
def _(rows, more=()):
    part = lambda name, *rows_of: data.cached(
        f"{name}-{rows}.csv", lambda path: data.table(rows).slice(*rows_of).write_csv(path)
    )
    paths = part("train", 0, rows * 4 // 5), part("test", rows * 4 // 5)
    peer = {"pandas read and merge": [sys.executable, "-c", MERGE, *paths]}
    return Race(evenfold("check", *paths, *more), peer, "3x" if more else "2x")

"""Seeded inputs. Large files are made once, in the temporary folder."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

REAL = Path(os.environ.get("EVENFOLD_DATA", Path(__file__).parents[2] / "shared" / "data"))
SCRATCH = Path(tempfile.gettempdir()) / "evenfold-benchmarks"
OUT = SCRATCH / "out"
SIZES = {"1k": 1_000, "1M": 1_000_000, "10M": 10_000_000}
NAMES = np.array(["airplane", "bird", "cat", "deer", "dog", "frog", "horse", "ship"])


def rng(seed=0):
    return np.random.default_rng(seed)


def labels(rows, classes=8):
    """Classes whose sizes fall off as 1/rank."""
    weights = 1 / np.arange(1, classes + 1)
    return rng(1).choice(classes, rows, p=weights / weights.sum())


def table(rows):
    """Twelve columns: an id, ten numbers and a text label. About 80 bytes a row as CSV."""
    random = rng()
    numbers = {f"x{place}": random.normal(size=rows).round(3) for place in range(9)}
    counts = random.integers(0, 100_000, rows)
    return pl.DataFrame(
        {"id": np.arange(rows), **numbers, "count": counts, "label": pl.Series(NAMES).gather(labels(rows))}
    )


def frame(rows):
    return table(rows).to_pandas()


def uneven_groups(rows, count, classes=8, seed=0, concentration=2.0):
    """Return labels and groups. Group sizes are log-normal, and each group has its own mix of classes."""
    random = rng(seed)
    weights = random.lognormal(0, 1, count)
    groups = np.concatenate([np.arange(count), random.choice(count, rows - count, p=weights / weights.sum())])
    random.shuffle(groups)
    overall = 1 / np.arange(1, classes + 1)
    mixes = random.dirichlet(concentration * overall / overall.mean(), count).cumsum(axis=1)
    return (random.random(rows)[:, None] > mixes[groups, :-1]).sum(axis=1), groups


def tag_matrix(rows, count, per_row=3):
    weights = 1 / np.arange(1, count + 1) ** 0.8
    return (rng().random((rows, count)) < per_row * weights / weights.sum()).astype(np.int8)


def cached(name, write):
    """Return the path of a file or folder that `write` makes."""
    path = SCRATCH / name
    if not path.exists():
        SCRATCH.mkdir(exist_ok=True)
        write(draft := SCRATCH / f"draft-{name}")
        draft.rename(path)
    return path


def table_file(rows, suffix):
    writers = {".csv": pl.DataFrame.write_csv, ".jsonl": pl.DataFrame.write_ndjson}
    write = writers.get(suffix, lambda data, path: data.to_pandas().to_parquet(path))
    return cached(f"table-{rows}{suffix}", lambda path: write(table(rows), path))


def real(name):
    return pd.read_csv(REAL / name)


def clear_output():
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    os.sync()

"""The command line on Parquet, as a whole process, against the fastest scripts that do the same.

Every side writes Snappy, as the input is. No script looks for copies, so each job runs with our default and without.
"""

import sys

import numpy as np
import polars as pl

from benchmarks import data
from benchmarks.harness import Race, job

POLARS = """
import sys, polars as pl
path, out = sys.argv[1:]
rows = pl.scan_parquet(path)
tested = (pl.int_range(pl.len()).shuffle(0) < pl.len() * 0.2).over("label")
mask = rows.select(tested).collect().to_series()
parts = {"train": rows.filter(~mask), "test": rows.filter(mask)}
sinks = [part.sink_parquet(f"{out}/{name}.parquet", compression="snappy", lazy=True) for name, part in parts.items()]
pl.collect_all(sinks, engine="streaming")
"""
POLARS_EAGER = """
import sys, polars as pl
path, out = sys.argv[1:]
rows = pl.read_parquet(path)
mask = rows.select((pl.int_range(pl.len()).shuffle(0) < pl.len() * 0.2).over("label")).to_series()
for name, part in [("train", rows.filter(~mask)), ("test", rows.filter(mask))]:
    part.write_parquet(f"{out}/{name}.parquet", compression="snappy")
"""
DUCKDB = """
import sys, duckdb
path, out = sys.argv[1:]
duckdb.sql(f'''
    create table tested as select file_row_number from read_parquet('{path}', file_row_number = true)
    qualify row_number() over (partition by label order by hash(file_row_number))
        <= 0.2 * count(*) over (partition by label)
''')
for name, join in [("train", "anti"), ("test", "semi")]:
    duckdb.sql(f'''
        copy (
            select * exclude (file_row_number) from read_parquet('{path}', file_row_number = true)
            {join} join tested using (file_row_number)
        ) to '{out}/{name}.parquet' (compression snappy)
    ''')
"""


def small_row_groups(rows):
    write = lambda path: data.table(rows).write_parquet(path, row_group_size=200, compression="snappy")
    return data.cached(f"groups-{rows}.parquet", write)


def documents(rows):
    """Forty words a row, from a vocabulary of 30,000."""

    def write(path):
        random = data.rng()
        vocabulary = pl.Series([random.bytes(3).hex() for _ in range(30_000)])
        words = vocabulary.gather(random.zipf(1.2, 40 * rows) % len(vocabulary))
        text = words.reshape((rows, 40)).arr.join(" ")
        frame = pl.DataFrame({"id": np.arange(rows), "text": text, "label": data.NAMES[data.labels(rows)]})
        frame.write_parquet(path, compression="snappy")

    return data.cached(f"documents-{rows}.parquet", write)


def numbers(rows):
    return data.table_file(rows, ".parquet")


def race(make, rows, more):
    path = make(rows)
    ours = [sys.executable, "-m", "evenfold", "split", path, "--test", "0.2", "--stratify", "label", "--out", data.OUT]
    script = lambda code: [sys.executable, "-c", code, path, data.OUT]
    peers = {
        "Polars, streaming": script(POLARS),
        "Polars, in memory": script(POLARS_EAGER),
        "DuckDB": script(DUCKDB),
    }
    return Race([*ours, *more], peers, reset=data.clear_output)


for title, make, rows in [
    ("5M-row Parquet", numbers, 5_000_000),
    ("Parquet with 5,000 row groups", small_row_groups, 1_000_000),
    ("Parquet of 1M documents", documents, 1_000_000),
]:
    job(f"command: {title}", make=make, rows=rows, more=[])(race)
    job(f"command: {title}, duplicates apart", make=make, rows=rows, more=["--duplicates", "apart"])(race)

"""The command line on text files, as a whole process, against the fastest scripts that people would write.

Every side holds out a fifth of each label and writes both parts. The peers do not look for copies, so each job is run
with our default and with `--duplicates apart`, which is the same work.
"""

import json
import sys
from functools import partial

import polars as pl

from benchmarks import data
from benchmarks.harness import Race, job

POLARS = """
import sys, polars as pl
path, out = sys.argv[1:]
kind = path.rsplit(".")[-1].replace("jsonl", "ndjson")
held = (pl.int_range(pl.len()).shuffle(0) < pl.len() * 0.2).over("label")
"""
POLARS_EAGER = (
    POLARS
    + """
rows = getattr(pl, "read_" + kind)(path)
mask = rows.select(held).to_series()
for name, part in [("train", rows.filter(~mask)), ("test", rows.filter(mask))]:
    getattr(part, "write_" + kind)(f"{out}/{name}.{kind}")
"""
)
# Cells are left as text, which saves parsing and printing the numbers.
POLARS_STREAMING = (
    POLARS
    + """
rows = pl.scan_csv(path, infer_schema=False) if kind == "csv" else pl.scan_ndjson(path)
mask = rows.select(held.alias("held")).collect().lazy()
rows = pl.concat([rows, mask], how="horizontal")
parts = {"train": rows.filter(~pl.col("held")).drop("held"), "test": rows.filter("held").drop("held")}
sinks = [getattr(part, "sink_" + kind)(f"{out}/{name}.{kind}", lazy=True) for name, part in parts.items()]
pl.collect_all(sinks, engine="streaming")
"""
)
DUCKDB = """
import sys, duckdb
path, out = sys.argv[1:]
kind = path.rsplit(".")[-1]
reader = "read_csv(?, all_varchar=true)" if kind == "csv" else "read_json(?)"
duckdb.execute(f"create table rows as from {reader}", [path])
duckdb.execute(
    "create table held as select rowid as row from rows "
    "qualify row_number() over (partition by label order by hash(rowid)) <= 0.2 * count(*) over (partition by label)"
)
for name, join in [("train", "anti"), ("test", "semi")]:
    duckdb.execute(f"copy (from rows {join} join held on rows.rowid = held.row) to '{out}/{name}.{kind}'")
"""
PANDAS_WITH_ARROW = """
import sys, pandas as pd, pyarrow as pa, pyarrow.csv
path, out = sys.argv[1:]
rows = pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow")
held = rows.index.isin(rows["label"].groupby(rows["label"]).sample(frac=0.2, random_state=0).index)
for name, part in [("train", rows[~held]), ("test", rows[held])]:
    pa.csv.write_csv(pa.Table.from_pandas(part, preserve_index=False), f"{out}/{name}.csv")
"""
PANDAS_WITH_SKLEARN = """
import sys, pandas as pd
from sklearn.model_selection import train_test_split
path, out = sys.argv[1:]
rows = pd.read_csv(path, engine="pyarrow")
strata = pd.qcut(rows["median_income"], 10, labels=False)
for name, part in zip(["train", "test"], train_test_split(rows, test_size=0.2, stratify=strata, random_state=0)):
    part.to_csv(f"{out}/{name}.csv", index=False)
"""
JSON_WITH_SKLEARN = """
import sys, json
from sklearn.model_selection import train_test_split
path, out = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    rows = json.load(file)
parts = train_test_split(rows, test_size=0.2, stratify=[row["label"] for row in rows], random_state=0)
for name, part in zip(["train", "test"], parts):
    with open(f"{out}/{name}.json", "w", encoding="utf-8") as file:
        file.write(json.dumps(part, ensure_ascii=False))
"""
READLINES_WITH_SKLEARN = """
import sys
from sklearn.model_selection import train_test_split
path, out = sys.argv[1:]
with open(path, encoding="utf-8") as file:
    lines = file.readlines()
for name, part in zip(["train", "test"], train_test_split(lines, test_size=0.2, random_state=0)):
    with open(f"{out}/{name}.txt", "w", encoding="utf-8") as file:
        file.writelines(part)
"""
FOR_JSON_LINES = {"Polars": POLARS_EAGER, "Polars, streaming": POLARS_STREAMING, "DuckDB": DUCKDB}
FOR_CSV = {**FOR_JSON_LINES, "pandas with PyArrow": PANDAS_WITH_ARROW}
BY_LABEL = ("--stratify", "label")
APART = ("--duplicates", "apart")


def evenfold(*arguments):
    return [sys.executable, "-m", "evenfold", *arguments]


def split(path, flags=BY_LABEL):
    return evenfold("split", path, "--test", "0.2", "--out", data.OUT, *flags)


def against_scripts(make, scripts, flags=BY_LABEL, target="2x"):
    path = make()
    peers = {name: [sys.executable, "-c", script, path, data.OUT] for name, script in scripts.items()}
    return Race(split(path, flags), peers, target, reset=data.clear_output)


def with_notes(name, notes, rows=5_000_000):
    """The usual table, with a column that goes round these texts."""
    note = pl.lit(pl.Series(notes)).gather(pl.col("id") % len(notes))
    return data.cached(f"{name}-{rows}.csv", lambda path: data.table(rows).with_columns(note=note).write_csv(path))


def wide(rows=20_000):
    table = lambda: pl.DataFrame(data.rng().integers(0, 1000, (rows, 2000))).with_columns(label=data.labels(rows))
    return data.cached(f"wide-{rows}.csv", lambda path: table().write_csv(path))


def sentences(count, words):
    """Yield texts of made-up words, about seven bytes to a word."""
    random = data.rng()
    letters = list("abcdefghijklmnopqrstuvwxyz")
    vocabulary = pl.Series(["".join(random.choice(letters, length)) for length in random.integers(3, 10, 20_000)])
    for start in range(0, count, 100_000):
        drawn = random.integers(0, len(vocabulary), min(100_000, count - start) * words)
        yield from vocabulary.gather(drawn).reshape((-1, words)).arr.join(" ").str.to_titlecase()


def json_array(rows=1_000_000):
    def write(path):
        with path.open("w") as file:
            for number, (text, label) in enumerate(
                zip(sentences(rows, 48), data.NAMES[data.labels(rows)], strict=True)
            ):
                file.write(
                    (",\n" if number else "[\n") + json.dumps({"id": number, "text": text, "label": label}, indent=2)
                )
            file.write("\n]\n")

    return data.cached(f"array-{rows}.json", write)


def lines(rows=3_000_000):
    def write(path):
        with path.open("w") as file:
            file.writelines(text + ".\n" for text in sentences(rows, 19))

    return data.cached(f"lines-{rows}.txt", write)


plain = partial(data.table_file, 5_000_000, ".csv")
quoted = partial(with_notes, "quoted", ["plain", "one, two and three", "other"])
accented = partial(with_notes, "accented", ["crème brûlée", "北京市朝阳区", "Москва"])
multiline = partial(with_notes, "multiline", ["two\nlines, quoted", *["plain"] * 99])
RACES = {
    "5M-row CSV": (plain, FOR_CSV, BY_LABEL, "2x"),
    "5M-row CSV, a third of rows quoted": (quoted, FOR_CSV, BY_LABEL, "2x"),
    "5M-row CSV with non-ASCII text": (accented, FOR_CSV, BY_LABEL, "2x"),
    "5M-row CSV with a key and its lock": (plain, FOR_CSV, (*BY_LABEL, "--key", "id"), "2x"),
    # pandas' PyArrow engine cannot read a cell that spans lines.
    "5M-row CSV, 1% of records span lines": (multiline, FOR_JSON_LINES, BY_LABEL, "2x"),
    "1M-row CSV": (partial(data.table_file, 1_000_000, ".csv"), FOR_CSV, BY_LABEL, "2x"),
    "1k-row CSV": (partial(data.table_file, 1_000, ".csv"), FOR_CSV, BY_LABEL, "2x"),
    "CSV with 2,000 columns": (wide, FOR_CSV, BY_LABEL, "2x"),
    "1M-row JSON Lines": (partial(data.table_file, 1_000_000, ".jsonl"), FOR_JSON_LINES, BY_LABEL, "2x"),
    "400 MB JSON array": (json_array, {"json, scikit-learn": JSON_WITH_SKLEARN}, BY_LABEL, "5x"),
    "400 MB of lines": (lines, {"readlines, scikit-learn": READLINES_WITH_SKLEARN}, ("--format", "lines"), "5x"),
}
for title, (make, scripts, flags, target) in RACES.items():
    job(f"command: {title}", make=make, scripts=scripts, flags=flags, target=target)(against_scripts)
    job(f"command: {title}, copies apart", make=make, scripts=scripts, flags=(*flags, *APART), target=target)(
        against_scripts
    )


@job("command: housing.csv")
def _():
    scripts = {"pandas, scikit-learn": PANDAS_WITH_SKLEARN}
    return against_scripts(lambda: data.REAL / "housing.csv", scripts, ("--stratify", "median_income"))


@job("command: 400 MB JSON array, against a tenth of it", make=json_array, rows=1_000_000, flags=BY_LABEL)
@job("command: 400 MB of lines, against a tenth of them", make=lines, rows=3_000_000, flags=("--format", "lines"))
def _(make, rows, flags):
    tenth = {"evenfold, a tenth of it": split(make(rows // 10), flags)}
    return Race(split(make(rows), flags), tenth, "0.083x", reset=data.clear_output)


@job("command: 50M-row, 4 GB CSV")
def _():
    def write(path):
        with path.open("wb") as file:
            rows = data.table(5_000_000)
            for part in range(10):
                # Each piece gets numbers of its own, or it would be a copy of the first.
                fresh = rows.with_columns(pl.col("id") + part * len(rows), (pl.col("^x.$") + part / 1000).round(3))
                fresh.write_csv(file, include_header=not part)

    large, small = data.cached("table-50M-distinct.csv", write), data.table_file(5_000_000, ".csv")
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

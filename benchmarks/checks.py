"""`check`, against the fastest way to find equal rows, and the usual way to find a benchmark in a corpus."""

import json
import sys

import numpy as np
import polars as pl

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job

COMMAND = [sys.executable, "-m", "evenfold", "check"]

SEMI_JOIN = """
import sys, polars as pl
train, test = (pl.scan_csv(path).drop("id") for path in sys.argv[1:])
print(len(test.join(train, on=test.collect_schema().names(), how="semi").collect(engine="streaming")))
"""
ROW_HASHES = """
import sys, polars as pl
train, test = (pl.scan_csv(path).select(h=pl.struct(pl.exclude("id")).hash()) for path in sys.argv[1:])
print(len(train.join(test, on="h", how="semi").collect(engine="streaming")))
"""
NGRAMS = """
import json, string, sys
bare = str.maketrans(string.ascii_uppercase, string.ascii_lowercase, string.punctuation)
def grams(text):
    words = text.translate(bare).split()
    return zip(*(words[start:] for start in range(13)))
wanted = {gram for line in open(sys.argv[2], "rb") for gram in grams(json.loads(line)["question"])}
print(sum(not wanted.isdisjoint(grams(json.loads(line)["text"])) for line in open(sys.argv[1], "rb")))
"""


def halves(table):
    return {"train": table[: len(table) * 4 // 5], "test": table[len(table) * 4 // 5 :]}


def polars_peers(parts):
    train, test = (part.drop("id", strict=False) for part in parts.values())
    return {
        "Polars semi join": lambda: test.join(train, on=test.columns, how="semi"),
        "Polars row hashes": lambda: train.hash_rows().is_in(test.hash_rows().implode()).sum(),
    }


@job("check: leaks only, a frame of 1M rows", rows=1_000_000, leaks_only=True)
@job("check: everything, a frame of 1M rows", rows=1_000_000, leaks_only=False)
def frames(rows, leaks_only):
    parts = halves(data.table(rows))
    return Race(lambda: evenfold.check(parts, leaks_only=leaks_only), polars_peers(parts), "2x" if leaks_only else "-")


@job("check: everything, 5,000 rows of 2,000 columns", columns=2000)
def wide(columns):
    parts = halves(pl.DataFrame(data.rng().normal(size=(5000, columns))))
    return Race(lambda: evenfold.check(parts), polars_peers(parts), "-")


@job("command: check --leaks-only, CSV of 1M rows", rows=1_000_000, more=["--leaks-only"])
@job("command: check, CSV of 1M rows", rows=1_000_000)
def files(rows, more=()):
    def write(name):
        return data.cached(f"{name}-{rows}.csv", lambda path: halves(data.table(rows))[name].write_csv(path))

    paths = write("train"), write("test")
    scripts = {"Polars semi join": SEMI_JOIN, "Polars row hashes": ROW_HASHES}
    peers = {name: [sys.executable, "-c", script, *paths] for name, script in scripts.items()}
    return Race([*COMMAND, *paths, *more], peers, "2x" if more else "-")


@job("command: check --on, GSM8K in a corpus of 1 GB", megabytes=1000)
def corpus(megabytes):
    questions = data.REAL / "gsm8k_test.jsonl"

    def write(path):
        """Pages of real sentences in new orders. 200 of the first thousand have a question in them."""
        pages = pl.read_ndjson(data.REAL / "text" / "c4_documents.jsonl")["text"]
        sentences, random = pages.str.split(". ").explode(), data.rng()
        planted = dict(zip(range(0, 1000, 5), pl.read_ndjson(questions)["question"].str.to_uppercase(), strict=False))
        with path.open("wb") as file:
            while file.tell() < megabytes * 10**6:
                drawn = sentences.gather(random.integers(0, len(sentences), 15_000)).to_numpy()
                for number, page in enumerate(np.split(drawn, 1000)):
                    text = ". ".join([*page[:7], planted.pop(number, ""), *page[7:]])
                    file.write(json.dumps({"text": text}, ensure_ascii=False).encode() + b"\n")

    path = data.cached(f"corpus-{megabytes}.jsonl", write)
    ours = [*COMMAND, f"train={path}", f"test={questions}", "--on", "text", "--on", "test=question"]
    return Race(ours, {"a Python set of 13-grams": [sys.executable, "-c", NGRAMS, path, questions]}, "5x")

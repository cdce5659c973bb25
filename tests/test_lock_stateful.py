"""Whatever is done to a table, through either door, no row that was ever in train is later held out."""

import shutil
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from evenfold import SplitError, split, split_file

SPELLINGS = [
    lambda text: text.lstrip("0") or text,
    lambda text: text.zfill(6) if text.isdigit() else text.upper(),
    lambda text: unicodedata.normalize("NFKC", text).lower(),
    lambda text: "é" + text,
]
DOORS = ["pandas", "polars", "read_csv", "utf-8", "utf-16", "cp1252", "parquet", "jsonl"]
SHARES = st.sampled_from([0.02, 0.3, 0.9])


class Table(RuleBasedStateMachine):
    """The index is each row's true identity, which evenfold never sees."""

    ids: dict
    runs = 0

    @initialize(seed=st.integers(0, 999))
    def start(self, seed):
        self.random, self.folder = np.random.default_rng(seed), Path(tempfile.mkdtemp(dir="."))
        self.gone = self.rows = self.fresh(0, 120)
        self.gone, self.made, self.parts, self.trained = self.gone[:0], 120, {}, set()
        self.run("pandas", None)

    def fresh(self, first, count):
        numbers = range(first, first + count)
        columns = {
            "id": [f"{number:04}" for number in numbers],
            "patient": [f"Zoë{number // 3}" for number in numbers],
            "x": self.random.random(count),
            "note": [f"café {number}" for number in self.random.integers(0, 10**9, count)],
            "label": self.random.choice(["a", "b"], count),
        }
        return pd.DataFrame(columns, numbers).drop(columns=[] if "key" in self.ids else "id")

    def some(self, share):
        return self.random.random(len(self.rows)) < share

    @rule(count=st.integers(1, 40))
    def add(self, count):
        self.rows, self.made = pd.concat([self.rows, self.fresh(self.made, count)]), self.made + count

    @rule(count=st.integers(1, 25))
    def drop(self, count):
        if len(self.rows) > 100:
            self.gone, self.rows = pd.concat([self.gone, self.rows[:count]]), self.rows[count:]

    @rule()
    def bring_back(self):
        self.rows, self.gone = pd.concat([self.rows, self.gone]), self.gone[:0]

    @rule(share=SHARES)
    def relabel(self, share):
        self.rows.loc[self.some(share), "label"] = self.random.choice(["a", "b", "c"])

    @rule(spell=st.sampled_from(SPELLINGS), share=SHARES, data=st.data())
    def respell(self, spell, share, data):
        column, rows = data.draw(st.sampled_from(list(self.ids.values()))), self.some(share)
        self.rows.loc[rows, column] = [spell(text) for text in self.rows.loc[rows, column]]

    @rule()
    def merge_two_patients(self):
        self.rows["patient"] = self.rows["patient"].replace(*self.random.choice(self.rows["patient"], 2))

    @rule()
    def reorder(self):
        self.rows = self.rows.sample(frac=1, random_state=self.random)

    @rule(door=st.sampled_from(DOORS), on_conflict=st.sampled_from([None, "train"]))
    def run(self, door, on_conflict):
        lock = self.folder / "split.lock"
        before = lock.read_bytes() if lock.exists() else None
        try:
            parts = self.split(
                door, test=0.2, val=0.1, stratify="label", lock=lock, on_conflict=on_conflict, **self.ids
            )
        except SplitError as error:
            # Only a merger of patients is a reason to refuse, or a test set that such mergers have used up.
            assert "would be empty" in error.message or ("locked apart" in error.message and "group" in self.ids)
            assert lock.read_bytes() == before
            return
        type(self).runs += 1
        for row, part in zip(self.rows.index, parts, strict=True):
            assert part == "train" or row not in self.trained
            assert self.parts.setdefault(row, part) == part or (part == "train" and "group" in self.ids)
            self.trained |= {row} if part == "train" else set()

    def split(self, door, **options):
        table = self.rows.reset_index(drop=True)
        if door in ("pandas", "polars"):
            return split(table if door == "pandas" else pl.DataFrame(table), **options).part
        path = self.folder / f"rows.{door if door in ('parquet', 'jsonl') else 'csv'}"
        if door == "parquet":
            table.astype({"x": "float32"}).to_parquet(path)
        elif door == "jsonl":
            pl.DataFrame(table).write_ndjson(path)
        else:
            table.to_csv(path, index=False, encoding="utf-8" if door == "read_csv" else door)
        if door == "read_csv":
            return split(pd.read_csv(path), **options).part
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        done = split_file(path, self.folder / "out", encoding="cp1252" if door == "cp1252" else None, **options)
        return np.array(done.assignment.layout.cell_parts)[done.assignment.cells]

    def teardown(self):
        if hasattr(self, "rows"):
            self.run("pandas", "train")


@pytest.mark.parametrize("ids", [{"key": "id"}, {"group": "patient"}, {"key": "id", "group": "patient"}], ids=str)
def test_no_row_of_train_is_ever_held_out(ids):
    machine, examples = type("Machine", (Table,), {"ids": ids}), settings.default.max_examples // 6
    run_state_machine_as_test(machine, settings=settings(max_examples=examples, stateful_step_count=25))
    assert machine.runs > 2 * examples

"""Copies, twin spellings, pins, sites and blocks on Spark give the local split."""

# ruff: noqa: F811  (the fixture `spark` is imported)
import shutil

import numpy as np
import pandas as pd
import pytest
from test_spark import assert_same, distributed, pytestmark, same_split, spark  # noqa: F401

from evenfold import SplitError, adopt, split


def measured(rows=300):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "x": random.uniform(-30, 30, rows),
            "y": random.uniform(40, 70, rows),
            "z": random.random(rows),
            "label": random.integers(0, 3, rows),
            "ward": random.integers(0, 60, rows),
            "town": random.integers(0, 4, rows),
        }
    )


def with_copies(table, count):
    return pd.concat([table, table[:count].assign(id=lambda rows: rows["id"] + 10_000)], ignore_index=True)


def says(result, words):
    return any(words in note for note in result.notes)


@pytest.fixture
def as_if_large(monkeypatch):
    """Keep the search for copies on the cluster."""
    monkeypatch.setattr("evenfold.spark.copies._FEW_CELLS", 0)


@pytest.mark.parametrize("count", [40, 300], ids=["among single rows", "of every row"])
def test_copies_stay_together(spark, count):
    local = same_split(spark, with_copies(measured(), count), key="id", stratify="label")
    assert says(local, f"Found {count} copies")


def test_a_sentence_proves_a_copy_however_it_is_typed(spark, as_if_large):
    texts = [f"Café number {n} is open" for n in range(60)]
    table = pd.DataFrame({"id": range(70), "text": texts + [f" {text.upper()}" for text in texts[:10]]})
    assert says(same_split(spark, table, key="id"), "Found 10 copies")
    assert not says(same_split(spark, table, key="id", exact=True), "copies")


@pytest.mark.parametrize("duplicates", [None, "together"])
def test_coincidences_are_joined_only_when_asked(spark, as_if_large, duplicates):
    local = same_split(spark, measured()[["id", "ward", "town"]], key="id", duplicates=duplicates)
    assert says(local, "copies") == bool(duplicates)


def test_coincidences_do_not_come_to_the_driver(spark, as_if_large, monkeypatch):
    monkeypatch.setattr("evenfold.spark.expressions.DRIVER_ROWS", 100)
    frame = spark.range(3000).selectExpr("id", *(f"pmod(hash(id, {n}), 8) as c{n}" for n in range(3)))
    assert split(frame, key="id").notes == []


def test_the_wines(spark, as_if_large, real):
    table = pd.read_csv(real / "winequality-white.csv", sep=None, engine="python").reset_index(names="id")
    assert same_split(spark, table, key="id", stratify="quality").sizes == {"train": 3918, "test": 980}


def test_a_lock_keeps_old_copies_apart_and_gains_folds(spark):
    table = with_copies(measured(), 60)
    split(table[:330], key="id", lock="local.lock", duplicates="apart")
    shutil.copy("local.lock", "spark.lock")
    options = {"key": "id", "test": 0.2, "folds": 2}
    result = split(distributed(spark, table), lock="spark.lock", **options)
    assert says(assert_same(result, table, lock="local.lock", **options), "apart from their copies")


def test_rows_that_a_lock_left_unused_stay_so(spark):
    table = measured()[["id", "label"]]
    adopt({"train": table[:100], "test": table[100:140], "unused": table[140:200]}, key="id", lock="local.lock")
    shutil.copy("local.lock", "spark.lock")
    options = {"key": "id", "stratify": "label", "test": 0.2}
    result = split(distributed(spark, table), lock="spark.lock", **options)
    assert assert_same(result, table, lock="local.lock", **options).sizes["unused"] == 60


def twins():
    names = [f"José {n}" for n in range(30)] + [f"JOSE\u0301 {n}" for n in range(10)] + ["007", "7"]
    return pd.DataFrame({"id": range(3 * len(names)), "name": 3 * names})


def test_twin_spellings_are_one_group(spark):
    frame, table = distributed(spark, twins()), twins()
    result, local = split(frame, group="name"), split(table, group="name")
    assert sorted(row.id for row in result.test.collect()) == local.test["id"].tolist()
    assert says(result, "spellings that were taken for one id")
    same_split(spark, table, group="name", exact=True)
    with pytest.raises(SplitError, match="spells one id as"):
        split(frame, group="name", stable=True)


@pytest.mark.parametrize(
    "options",
    [
        {"pin": {"test": {"town": [3]}}, "stratify": "label"},
        {"pin": {"test": {"id": [5, 6]}, "train": {"id": [7]}}, "group": "ward", "test": 0.2, "folds": 2},
        {"folds": "town", "test": 0.2, "stratify": "label"},
        {"folds": "town", "group": "ward"},
    ],
    ids=str,
)
def test_pins_and_folds_by_a_column(spark, options):
    same_split(spark, measured(), key="id", **options)


@pytest.mark.parametrize("options", [{"block": "500km", "stratify": "label"}, {"block": 2, "group": "pair"}], ids=str)
def test_blocks_stay_whole(spark, options):
    table = measured().assign(pair=lambda rows: rows["id"] // 2)
    table.loc[::50, "x"] = np.nan
    same_split(spark, table, key="id", place=["x", "y"], **options)

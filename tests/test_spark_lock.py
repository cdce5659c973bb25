"""On Spark a lock holds and decides what it does in memory."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_spark import distributed, needs_spark, spark  # noqa: F401  (a fixture)

from evenfold import SplitError, split
from evenfold.values.column import as_column
from evenfold.values.stored_digests import digest_rows

pytestmark = [needs_spark, pytest.mark.spark]

FIXTURES = Path(__file__).parent / "fixtures"


def entries(path):
    return (
        pq.read_table(path)
        .to_pandas(types_mapper=pd.ArrowDtype)
        .astype(str)
        .sort_values(["role", "id"])
        .values.tolist()
    )


def visits(rows=200):
    random = np.random.default_rng(0)
    ids, patients = [f"{n:03}" for n in range(rows)], [f"p{n // 4}" for n in range(rows)]
    return pd.DataFrame({"id": ids, "patient": patients, "x": random.random(rows), "y": random.random(rows)})


def test_digests_are_those_made_in_memory(spark):  # noqa: F811
    from evenfold.spark.stored_digests import with_digest

    texts = ["1.50", " 7 ", "007", "NA", "", None, "True", "café", "2024-01-31T12:30:00", "1e3", "-0", "1d", "inf"]
    numbers = [0.1, -0.0, float("nan"), None, 1e300, 2.0**40 + 1, 1e-50, 3, 4, 5, 6, 7, float("inf")]
    days, flags = np.arange(13).astype("M8[D]"), np.arange(13) > 5
    table = pa.table({"n": range(13), "t": texts, "x": numbers, "d": days, "b": flags, "raw": [b"\0\1"] * 13})
    found = with_digest(spark.createDataFrame(table), "digest", table.column_names).toArrow().sort_by("n")
    expected = digest_rows([as_column(name, table[name]) for name in table.column_names])
    assert found["digest"].to_pylist() == expected.view(np.int64).tolist()


def test_respelled_and_renamed_keys_under_a_name_like_a_pattern(spark):  # noqa: F811
    table = visits()
    split(table[:180], key="id", lock="local.lock")
    Path("run[1]").mkdir()
    shutil.copy("local.lock", "run[1]/spark.lock")
    later = table.assign(id=[str(n) if n % 10 else f"new{n}" for n in range(200)])[5:]
    there, here = (
        split(distributed(spark, later), key="id", lock="run[1]/spark.lock"),
        split(later, key="id", lock="local.lock"),
    )
    assert there.to_dict()["lock"] == here.to_dict()["lock"] and here.to_dict()["lock"]["kept"] == 175
    assert entries("run[1]/spark.lock") == entries("local.lock")


def test_a_merged_group_is_refused_or_sent_to_train(spark):  # noqa: F811
    table = visits().drop(columns="id")
    first = split(table, group="patient", lock="local.lock")
    shutil.copy("local.lock", "spark.lock")
    merged = table.replace(first.train["patient"].iloc[0], first.test["patient"].iloc[0])
    with pytest.raises(SplitError, match="on_conflict"):
        split(distributed(spark, merged), group="patient", lock="spark.lock")
    split(distributed(spark, merged), group="patient", lock="spark.lock", on_conflict="train")
    split(merged, group="patient", lock="local.lock", on_conflict="train")
    assert entries("spark.lock") == entries("local.lock")


def test_a_lock_of_format_1_is_upgraded(spark):  # noqa: F811
    table = pd.read_csv(FIXTURES / "format-1.csv")[["id", "patient"]][3:]
    for name, data in {"local.lock": table, "spark.lock": distributed(spark, table)}.items():
        shutil.copy(FIXTURES / "format-1.lock", name)
        split(data, key="id", group="patient", seed=7, lock=name)
    assert entries("spark.lock") == entries("local.lock")

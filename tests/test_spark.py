"""Spark gives, row for row, the local split."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xxhash
from helpers import people
from id_vectors import TEXTS, published

from evenfold import SplitError, split

needs_spark = pytest.mark.skipif(
    not find_spec("pyspark") or not shutil.which("java"), reason='Spark tests need Java 17 and pip install ".[spark]"'
)
pytestmark = [needs_spark, pytest.mark.spark]


def start(master, connect=False):
    from pyspark.sql import SparkSession

    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
        SPARK_HOME=str(Path(find_spec("pyspark").origin).parent),
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.codegen.wholeStage": "false",  # On small tables, compiling each query takes longer than running it.
        "spark.sql.timestampType": "TIMESTAMP_NTZ",  # Or times without a zone would be given the session's.
        "spark.sql.session.timeZone": "Asia/Shanghai",
    }
    builder = SparkSession.builder.config(map=settings)
    return (builder.remote(master) if connect else builder.master(master)).getOrCreate()


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("spark"))
    session = start("local[2,2]")
    yield session
    session.stop()


def distributed(spark, table, partitions=3):
    return spark.createDataFrame(pa.table(table.sample(frac=1, random_state=0).reset_index(drop=True))).repartition(
        partitions
    )


def assert_same(result, table, **options):
    """Compare each row's part, its fold or the rows of each fold, and the whole summary."""
    local, found = split(table, **options), result.assigned.toPandas().set_index("id").loc[table["id"]]
    assert len(found) == len(table) and found["part"].tolist() == local.part.tolist()
    if "fold" in found:
        assert found["fold"].tolist() == local.fold.tolist()
    else:
        ids = local.train["id"].to_numpy()
        expected = [[sorted(ids[side]) for side in pair] for pair in local.cv]
        assert [[sorted(row.id for row in side.collect()) for side in pair] for pair in result.cv] == expected
    assert result.to_dict() == local.to_dict()
    return local


def same_split(spark, table, **options):
    return assert_same(split(distributed(spark, table), **options), table, **options)


def mixed(rows=900):
    table = people(rows).assign(a=lambda rows: rows["id"] % 7 == 0, b=lambda rows: rows["id"] % 3 // 2)
    table["day"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(table["id"] * 7 % 200, "D")).astype("M8[us]")
    table["end"] = table["day"] + pd.to_timedelta(table["id"] % 4, "D")
    table.loc[::31, ["label", "score", "patient"]] = None
    return table.assign(text=table["day"].dt.strftime("%d.%m.%Y"))


@pytest.mark.parametrize(
    "options",
    [
        {"key": "id", "train": 500, "test": 100},
        {"key": "id", "stratify": "label", "val": 0.1, "parts": {"calib": 0.05}, "test": 0.2, "folds": 3, "seed": 5},
        {"key": ["id", "text"], "stratify": "score"},
        {"key": "id", "stratify": "score", "bins": [0.5, 2]},
        {"key": "id", "stratify": ["a", "label", "score", "b"], "folds": 3},
        {"key": "id", "group": "patient", "stratify": "label", "test": 0.2, "folds": 2},
        {"key": "day", "stratify": "b"},
        {"key": "id", "group": "patient", "stable": True, "val": 0.1, "test": 0.2, "folds": 4},
        {"key": "id", "time": "day", "val": 0.1, "test": "30d", "gap": "2d", "until": "end"},
        {"time": "text", "test": "2024-06-01"},
    ],
    ids=str,
)
def test_every_option_gives_the_local_split(spark, options):
    same_split(spark, mixed(), **options)


@pytest.mark.parametrize(
    "name, partitions, options",
    [
        ("titanic_train", 200, {"key": "PassengerId", "stratify": "Survived", "folds": 5}),
        ("titanic_train", 1, {"group": "Ticket", "stratify": ["Survived", "Age"], "val": 0.15, "test": 0.15}),
        ("ham10000_metadata", 7, {"group": "lesion_id", "stratify": "dx", "folds": 5}),
        ("ham10000_metadata", 200, {"group": "lesion_id", "stable": True}),
        ("housing", 1, {"key": "id", "stratify": "median_income"}),
        ("housing", 7, {"key": "id", "stratify": ["median_house_value", "median_income", "ocean_proximity"]}),
        ("housing", 7, {"key": ["longitude", "latitude"], "stable": True}),
    ],
)
def test_real_tables_in_any_partitioning(spark, real, name, partitions, options):
    table = pd.read_csv(real / f"{name}.csv").reset_index(names="id")
    assert_same(split(distributed(spark, table, partitions), **options), table, **options)


def test_more_distinct_numbers_than_the_driver_takes(spark):
    frame = spark.range(140_000).selectExpr("id", "exp(sin(id)) * (id % 9) as x")
    assert_same(split(frame, key="id", stratify="x"), frame.toPandas(), key="id", stratify="x")


def test_more_groups_than_the_driver_takes_and_a_giant(spark, monkeypatch):
    monkeypatch.setattr("evenfold.spark.crowd._FEW_ENTRIES", 0)
    frame = spark.range(40_000).selectExpr("id", "if(id % 5 = 0, -1, id div 3) as g", "pmod(hash(id div 2), 4) as y")
    assert_same(split(frame, group="g", stratify="y"), frame.toPandas(), group="g", stratify="y")


def test_a_part_can_be_split_again_though_its_ranks_are_not_uniform(spark):
    part = split(spark.range(3000), key="id", test=0.5).test
    assert_same(split(part, key="id"), part.toPandas(), key="id")


def test_the_hash_vectors_hold(spark):
    from evenfold.spark.ids import with_hash

    def hashes(table, seed):
        frame = spark.createDataFrame(table)
        return [value % 2**64 for (value,) in with_hash(frame, "h", frame.columns, seed, False).select("h").collect()]

    for seed, fields, _, digest, _, _ in published():
        assert hashes(pa.table({str(place): [field] for place, field in enumerate(fields)}), seed) == [digest]
    floats = np.random.default_rng(0).normal(size=3000) * 10.0 ** np.random.default_rng(1).integers(-12, 12, 3000)
    vectors = TEXTS + [(value, np.format_float_positional(value, trim="-")) for value in floats.tolist()]
    for kind in {pa.scalar(value).type for value, _ in vectors}:
        values, texts = zip(*(each for each in vectors if pa.scalar(each[0]).type == kind), strict=True)
        assert hashes(pa.table({"id": values}), 5) == [
            xxhash.xxh64_intdigest(f"5:{text}".encode(), 42) for text in texts
        ], kind


@pytest.mark.parametrize("group", [None, "patient"])
def test_a_lock_passes_between_local_and_spark(spark, group):
    table, options = mixed(), {"key": "id", "group": group, "stratify": "label", "test": 0.2}
    split(table[:500], lock="local.lock", **options)
    shutil.copy("local.lock", "spark.lock")
    result = split(distributed(spark, table[20:800]), lock="spark.lock", **options)
    assert_same(result, table[20:800], lock="local.lock", **options)
    assert (split(table, lock="spark.lock", **options).part == split(table, lock="local.lock", **options).part).all()
    assert result.test.count() == result.sizes["test"]
    if group:
        with pytest.raises(SplitError, match="locked apart"):
            split(distributed(spark, table.assign(patient=table["id"] // 50)), lock="spark.lock", **options)


def test_a_first_lock_made_on_spark(spark):
    result = split(distributed(spark, mixed()), key="id", lock="split.lock")
    shutil.move("split.lock", "spark.lock")
    assert_same(result, mixed(), key="id", lock="split.lock")
    assert split(mixed(), key="id", lock="spark.lock").to_dict()["lock"]["new"] == 0


def test_parts_hold_when_the_input_is_reordered_and_a_task_fails(spark, tmp_path):
    from pyspark import TaskContext

    def unreliable(rows):
        import random

        if TaskContext.get().partitionId() == 1 and not TaskContext.get().attemptNumber():
            (tmp_path / "failed").touch()
            raise RuntimeError("a passing fault")
        return sorted(rows, key=lambda row: random.random())

    source = spark.range(0, 400, numPartitions=4).selectExpr("id", "id < 10 as rare")
    result = split(source.rdd.mapPartitions(unreliable).toDF(source.schema), key="id", stratify="rare")
    train, test = ([row.id for row in part.collect()] for part in result)
    assert (
        sorted(train + test) == list(range(400))
        and sum(id_ < 10 for id_ in test) == 2
        and (tmp_path / "failed").exists()
    )


def test_the_plan_is_a_projection_and_folds_serve_a_cross_validator(spark):
    from pyspark.ml.evaluation import RegressionEvaluator
    from pyspark.ml.feature import VectorAssembler
    from pyspark.ml.regression import LinearRegression
    from pyspark.ml.tuning import CrossValidator

    result = split(spark.range(60).selectExpr("id", "id % 2 * 1.0 as label"), key="id", stratify="label", folds=2)
    plan = result.train._jdf.queryExecution().executedPlan().toString()
    assert not any(step in plan for step in ("Exchange", "Window", "Python"))
    validator = CrossValidator(
        estimator=LinearRegression(),
        estimatorParamMaps=[{}],
        evaluator=RegressionEvaluator(),
        numFolds=2,
        foldCol="fold",
    )
    assert (
        len(
            validator.fit(VectorAssembler(inputCols=["id"], outputCol="features").transform(result.assigned)).avgMetrics
        )
        == 1
    )


@pytest.mark.parametrize(
    "options, message",
    [
        ({}, "`key` or `group` is required"),
        ({"key": "id", "link": "patient"}, "`link` is not supported"),
        ({"key": "id", "hash": "md5"}, "md5' is not supported"),
        ({"key": "id", "folds": 2, "repeats": 2}, "`repeats` is not supported"),
        ({"key": "id", "similar": "text"}, "`similar` is not supported"),
        ({"key": "id", "place": ["score", "b"]}, "`place` without `block` is not supported"),
        ({"key": "id", "place": ["score", "b"], "block": 1, "buffer": 1}, "`buffer` is not supported"),
        ({"time": "day", "per": "b", "folds": 2, "forward": False}, "forward=False is not supported"),
        ({"time": "day", "per": "b", "test": 1}, "needs `key`"),
        ({"key": "id", "pin": {"test": {"label": ["fox"]}}}, "no row has `fox`"),
        ({"key": "id", "group": "patient", "pin": {"test": {"b": 0}, "train": {"b": 1}}}, "to both test and train"),
        ({"key": "label"}, "missing in 30 rows"),
        ({"group": "patient"}, "add a `key`"),
    ],
)
def test_refusals(spark, options, message):
    with pytest.raises(SplitError, match=message):
        split(distributed(spark, mixed()), **options)


@pytest.mark.parametrize(
    "master, connect, group", [("local-cluster[2,1,1024]", False, None), ("local[2]", True, "patient")]
)
def test_separate_executor_processes_and_spark_connect(master, connect, group):
    if connect:
        pytest.importorskip("grpc", reason="Spark Connect needs `python dev.py install connect`")
    options = {"key": "id", "group": group, "stratify": "label"}
    script = (
        "from test_spark import *\n"
        f"spark, options = start({master!r}, {connect}), {options}\n"
        "assert_same(split(distributed(spark, mixed()), **options), mixed(), **options)\n"
        "spark.stop()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr[-3000:].decode()


def test_the_page_about_spark_runs(spark, cli):
    from test_docs import ROOT, run_page

    run_page(ROOT / "docs" / "spark.md", cli, spark=spark, examples=Path("examples").resolve())

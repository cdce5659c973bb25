"""Splits by time on Spark give the local parts and folds."""

# ruff: noqa: F811  (the fixture `spark` is imported)
import numpy as np
import pandas as pd
import pytest
from test_spark import distributed, pytestmark, same_split, spark  # noqa: F401

from evenfold import split


def visits(rows=400):
    random = np.random.default_rng(0)
    day = (pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 120, rows), "D")).astype("M8[us]")
    table = pd.DataFrame({"id": np.arange(rows), "day": day, "who": random.integers(0, 25, rows)})
    table.loc[:3, "who"] = [100, 101, 102, 102]  # These are too short for most parts and folds.
    return table.assign(end=day + pd.to_timedelta(table["id"] % 4, "D"), label=table["id"] % 3, x=random.random(rows))


@pytest.mark.parametrize(
    "options",
    [
        {"test": 0.2, "folds": 2, "horizon": "10d", "step": "7d", "window": "30d", "gap": "2d"},
        {"folds": 2, "forward": False, "until": "end", "gap": "1d"},
        {"group": "who", "stratify": "label", "val": 0.2, "test": 0.2, "pin": {"train": {"who": [3]}}},
        {"group": "who", "test": 0.2, "folds": 2},
        {"per": "who", "test": "2w", "gap": "1d", "until": "end"},
        {"per": "who", "folds": 2},
    ],
    ids=str,
)
def test_each_scheme_gives_the_local_split(spark, options):
    same_split(spark, visits(), time="day", **options)


def test_a_row_count_for_each_entity_leaves_no_copy_behind(spark):
    table = pd.concat([visits(), visits()[:200].assign(id=lambda rows: rows["id"] + 1000)], ignore_index=True)
    assert same_split(spark, table, key="id", time="day", per="who", test=1).sizes["unused"]


@pytest.mark.parametrize(("zone", "known_as"), [("Z", "UTC"), ("GMT+08:00", "Etc/GMT-8"), ("PST", "US/Pacific")])
def test_a_start_is_read_in_any_session_zone(spark, zone, known_as):
    hours = pd.date_range("2024-01-01", periods=96, freq="h", tz=known_as, unit="us")
    frame = spark.createDataFrame([(n, hour.value // 1000) for n, hour in enumerate(hours)], "id long, micros long")
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = frame.selectExpr("id", "timestamp_micros(micros) as at")
        assert split(frame, time="at", test="2024-01-04").test.agg({"id": "min"}).first()[0] == 72
        assert split(frame, key="id").sizes["test"] == 20
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)


def test_more_unix_times_than_the_driver_takes(spark):
    frame = spark.range(140_000).selectExpr("id", "1700000000 + 60 * id as at")
    assert split(frame, time="at", test="1d").sizes["test"] == 24 * 60


def test_plain_folds_come_as_pairs_of_frames_too(spark):
    result = split(distributed(spark, visits()[["id"]]), key="id", test=100, folds=3)
    assert len(result.cv) == 3
    assert [(fit.count(), validate.count(), fit.columns) for fit, validate in result.cv] == 3 * [(200, 100, ["id"])]

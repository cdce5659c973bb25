import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from evenfold import SplitError, split

DAY = pd.Timedelta("1D")


def days(numbers):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(np.asarray(numbers) - 1, "D")


@st.composite
def records(draw):
    random = np.random.default_rng(draw(st.integers(0, 9999)))
    day = random.permutation(np.arange(1, 121).repeat(random.integers(0, 5, 120)))
    return pd.DataFrame(
        {"day": days(day), "end": days(day + random.integers(0, 4, len(day))), "x": random.random(len(day))}
    )


def survivors(rows, next_start, gap, until):
    return rows[(rows["day"] < next_start - gap * DAY) & ((rows["end"] < next_start) | (not until))]


@given(records(), st.integers(10, 25), st.integers(0, 3), st.booleans())
def test_parts_against_a_slow_twin(table, percent, gap, until):
    result = split(table, time="day", test=f"{percent}%", val="20d", gap=f"{gap}d", until="end" if until else None)
    wanted = -(-len(table) * percent // 100)
    test_start = min(sorted(set(table["day"])), key=lambda day: abs((table["day"] >= day).sum() - wanted))
    val_start = table["day"][table["day"] >= test_start - 20 * DAY].min()
    assert result.test.equals(table[table["day"] >= test_start])
    assert result.val.equals(survivors(table[table["day"] >= val_start], test_start, gap, until))
    assert result.train.equals(survivors(table, val_start, gap, until))
    assert sum(result.sizes.values()) == len(table)


@given(records(), st.integers(2, 5), st.integers(0, 3), st.booleans(), st.sampled_from([None, 15]))
def test_folds_against_a_slow_twin(table, folds, gap, until, window):
    result = split(
        table,
        time="day",
        test=0.1,
        folds=folds,
        gap=gap * DAY,
        until="end" if until else None,
        window=window and f"{window}d",
    )
    train, validated = result.train, []
    for fit, validate in result.cv.split(train):
        start, stop = train["day"].iloc[validate].agg(["min", "max"])
        assert train.iloc[validate].equals(train[train["day"].between(start, stop)])
        expected = survivors(train, start, gap, until)
        assert train.iloc[fit].equals(expected[expected["day"] >= start - (gap + (window or 999)) * DAY])
        assert abs(len(validate) - len(train) / (folds + 1)) <= 5
        validated += validate.tolist()
    assert len(set(validated)) == len(validated) == (train["day"] >= train["day"].iloc[validated].min()).sum()


def test_folds_in_a_grid_search_and_no_fold_numbers():
    table = pd.DataFrame({"day": days(np.arange(200)[::-1] // 2), "x": np.arange(200.0)})
    result = split(table, time="day", test="10d", folds=3)
    assert (
        GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=result.cv).fit(result.train[["x"]], result.train["x"]).n_splits_
        == 3
    )
    with pytest.raises(SplitError, match=r"use \.cv"):
        result.fold  # noqa: B018


def test_cases():
    table = pd.DataFrame({"day": days(np.repeat([4, 3, 2, 1], [4, 1, 5, 2]))})
    assert split(table, time="day", test=0.3).part.tolist() == ["test"] * 4 + ["train"] * 8
    assert [len(fit) for fit, _ in split(table, time="day", folds=3).cv.split()] == [2, 7, 8]
    table = pd.DataFrame({"day": days(range(1, 11)), "end": days(range(3, 13))})
    result = split(table, time="day", test="2024-01-07", until="end")
    assert result.part.tolist() == ["train"] * 4 + ["unused"] * 2 + ["test"] * 4
    assert result.to_dict()["spans"] == {"train": ("2024-01-01", "2024-01-04"), "test": ("2024-01-07", "2024-01-10")}


def test_named_parts_lie_between_val_and_test_and_train_can_be_short():
    result = split(
        days(range(1, 11)),
        time=days(range(1, 11)),
        train="3d",
        val=1,
        parts={"a": 1, "b": "2d"},
        test=dt.date(2024, 1, 10),
    )
    assert result.part.tolist() == ["unused"] * 2 + ["train"] * 3 + ["val", "a", "b", "b", "test"]
    assert list(result.sizes) == ["train", "val", "a", "b", "test", "unused"]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%-m/%-d",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %-d, %Y",
        "%m/%d/%Y %I:%M %p",
        "%d/%m/%Y %H.%M.%S",
        "%Y年%-m月%-d日",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%S+08:00",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_spellings(spelling):
    times = pl.Series(days(np.random.default_rng(0).permutation(400)))
    assert (
        split(times, time=times.dt.to_string(spelling), test="30d").part == split(times, time=times, test="30d").part
    ).all()


def test_day_and_month_that_could_be_swapped():
    texts = ["01/02/2024", "02/01/2024", "03/01/2024"]
    with pytest.raises(SplitError, match="time_format"):
        split(texts, time=texts, test=1)
    assert split(texts, time=texts, test=1, time_format="%d/%m/%Y").test == texts[:1]
    assert split(texts, time=texts, test=1, time_format="%m/%d/%Y").test == texts[2:]


def test_zones_and_daylight_saving():
    times = pd.Series(pd.date_range("2024-03-29", "2024-03-31 23:00", freq="h", tz="Europe/Berlin"))
    for column in (times, times.astype(str)):
        assert split(times, time=column, test="2024-03-31").sizes["test"] == 23
    assert split(times, time=times, test="1d").sizes["test"] == 23
    assert split(times, time=times, test="24h").sizes["test"] == 24


def test_periods_numpy_durations_and_spans_beyond_all_time():
    times = pd.Series(days(range(1, 61))).astype("M8[ns]")
    assert split(times, time=times.dt.to_period("D"), test=np.timedelta64(7, "D")).sizes["test"] == 7
    assert [len(fit) for fit, _ in split(times, time=times, folds=2, window="400y").cv.split()] == [20, 40]
    with pytest.raises(SplitError, match="no row is left"):
        split(times, time=times, gap="400y")


def test_numbers_are_not_ordered_as_text():
    texts = ["9", "10", "100", "2.5"]
    assert split(texts, time=texts, test=1).test == ["100"]
    assert split(years := np.arange(2000, 2020), time=years, test=">=2015", gap=2).sizes == {
        "train": 13,
        "test": 5,
        "unused": 2,
    }


@pytest.mark.parametrize(
    "times, options, message",
    [
        (["2024-01-01", None, "2024-01-03"], {}, "no time in row 1"),
        ([1.0, np.nan, 3.0], {}, "no time in row 1"),
        (["2024-01-01", "2024-01-02", "soon"], {}, "`soon` in row 2"),
        (["2024-01-01"] * 3, {}, "no earlier time"),
        (["2024-01-01", "2024-01-02"], {"test": "2025-01-01"}, "would be empty"),
        (["2024-01-01", "2024-01-02"], {"gap": "3d"}, "no row is left in train"),
        (["2024-01-01", "2024-01-02"], {"gap": "5m"}, "not a duration"),
        (["2024-01-01", "2024-01-02"], {"folds": 2}, "need 3 different times"),
        ([1, 2], {"test": "30d"}, "plain numbers"),
        ([1, 2], {"until": [0, 2]}, "is before"),
        ([1, 2], {"key": [5, 5]}, "two parts"),
    ],
)
def test_refusals(times, options, message):
    with pytest.raises(SplitError, match=message):
        split(times, time=times, **options)


def test_the_command_line_writes_a_folder_for_each_fold(cli):
    table = pd.DataFrame({"day": days(np.arange(60)[::-1]), "x": range(60)})
    table.to_csv("in.csv", index=False)
    assert (
        "2024-02-28" in cli("split", "in.csv", "--time", "day", "--test", "10d", "--gap", "2d", "--folds", "2").stdout
    )
    result = split(table, time="day", test="10d", gap="2d", folds=2)
    for fold, pair in enumerate(result.cv.split()):
        for name, rows in zip(("train", "val"), pair, strict=True):
            assert pd.read_csv(f"in_split/fold{fold}/{name}.csv")["x"].tolist() == result.train["x"].iloc[rows].tolist()
    assert list(pd.read_csv("in_split/train.csv")) == ["day", "x"]
    cli("check", "in_split")


def test_a_share_for_train_rounds_as_it_does_without_time():
    rows = list(range(101))
    assert split(rows, time=rows, train=0.5, test=0.2).sizes == split(rows, train=0.5, test=0.2).sizes


@pytest.mark.parametrize("ticks", [1, 1000])
def test_a_duration_or_a_date_reads_whole_numbers_as_unix_times(ticks):
    days = pd.date_range("2024-01-01", periods=90)
    unix = (1704067200 + 86400 * np.arange(90)) * ticks
    for options in (
        {"test": "28d", "gap": "1w"},
        {"test": "2024-03-01", "val": "1mo"},
        {"test": "9d", "per": [0, 1] * 45},
    ):
        assert (split(unix, time=unix, **options).part == split(days, time=days, **options).part).all()

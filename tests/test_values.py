"""Times, classes, counts and tags mean one thing, whichever door they come through."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evenfold import SplitError, split, split_file
from evenfold.values.column import Column, as_column
from evenfold.values.numbers import FINE
from evenfold.values.strata import encode_strata
from evenfold.values.times import read_times


def by_time(times, **options):
    return split(list(times), time=list(times), **options)


def read(values, name="x", **options):
    column = values if isinstance(values, Column) else as_column(name, values)
    return encode_strata([column], None, options.get("tag_separator"), FINE)


@pytest.mark.parametrize("frequency", ["ME", "BME", "MS", "28th"])
@pytest.mark.parametrize("end", ["2023-02-28", "2023-06-30", "2023-09-30", "2024-01-31"])
def test_months_of_monthly_data_are_whole_steps(frequency, end):
    times = pd.date_range(end=end, periods=30, freq=frequency.replace("28th", "MS"))
    times += pd.Timedelta(days=27 if frequency == "28th" else 0)
    for months in (1, 3, 12):
        sizes = by_time(times, test=f"{months}mo", val="1q", gap="2mo").sizes
        assert (sizes["test"], sizes["val"], sizes["unused"]) == (months, 1, 4)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize("duration", ["1d", "1mo", "400y"])
def test_a_span_goes_back_from_many_times_as_from_each(zone, duration):
    days = pd.date_range("2023-10-30 01:30", periods=6, tz=zone).as_unit("ns")
    times, clock = read_times(as_column("when", days), None)
    back = clock.span("test", duration)
    assert back(times).tolist() == list(map(back, times.tolist()))


def test_a_month_of_days_that_end_a_month_is_that_month():
    assert by_time(pd.date_range("2023-01-01", "2023-06-30"), test="1mo").test[0] == pd.Timestamp("2023-06-01")


@pytest.mark.parametrize(
    ("times", "gap", "last"),
    [
        ([*range(202207, 202213), 202301, 202302], 3, 202209),
        ([*range(202207, 202213), 202301, 202302], "1q", 202209),
        ([*np.arange(202207.0, 202213), 202301.0, 202302.0], 3, 202209),
        ([*range(202240, 202253), 202301, 202302], 3, 202249),
        ([20221, 20222, 20223, 20224, 20231, 20232], 2, 20222),
        ([*range(20221225, 20221232), 20230101, 20230102], "3d", 20221228),
        ([*range(2022123118, 2022123124), 2023010100, 2023010101], "3h", 2022123120),
        ([*range(202290, 202303)], 3, 202297),
    ],
)
def test_a_gap_reaches_across_the_new_year_of_whole_numbers(times, gap, last):
    assert by_time(times, test=f">={times[-2]:.0f}", gap=gap).train[-1] == last


def test_months_as_numbers_take_durations_that_fit_them():
    months = [*range(202207, 202213), 202301, 202302]
    assert by_time(months, test="3mo").test == months[-3:]
    with pytest.raises(SplitError, match="counts months"):
        by_time(months, test="30d")


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M%z", "%d %b %Y %H:%M %z", "%z %Y%m%d%H"])
def test_a_start_is_in_the_zone_that_a_format_reads(spelling):
    times = pd.date_range("2024-01-01", periods=120, freq="h", tz="Asia/Shanghai").strftime(spelling)
    assert by_time(times, time_format=spelling, test="2024-01-04").sizes["test"] == 48


@pytest.mark.parametrize("spelling", ["%Y%m%d%H", "%Y-%j %H", "%d/%m/%y %I %p", "%Y-%m-%d %H:%M:%S.%f"])
def test_a_format_means_what_it_does_to_python(spelling):
    times = pd.date_range("2024-01-01", periods=120, freq="h").strftime(spelling)[::-1]
    assert by_time(times, time_format=spelling, test="1d").test == list(times[:24])


def test_a_short_year_does_not_fit_a_long_one():
    with pytest.raises(SplitError, match="`01/02/24` in row 1"):
        by_time(["01/01/2024", "01/02/24", "01/03/2024"], time_format="%d/%m/%Y")


@pytest.mark.parametrize("days", [7, 300])
def test_dates_are_balanced_alike_as_text_and_as_dates(days):
    dates = pd.Series(pd.Timestamp("2024-01-10") + pd.to_timedelta(np.arange(2000) % days, "D")).mask(
        lambda s: s.index < 9
    )
    forms = [dates.dt.strftime("%d/%m/%Y"), dates.dt.strftime("%Y-%m-%d"), pl.from_pandas(dates).cast(pl.Date)]
    expected = split(dates, stratify=dates)
    assert all((split(dates, stratify=form).part == expected.part).all() for form in forms)
    assert "2024-0" in str(expected) and json.dumps(expected.to_dict())


@pytest.mark.parametrize("seed", range(5))
def test_integer_ids_are_all_in_train(seed):
    random = np.random.default_rng(seed)
    users = np.arange(200).repeat(random.permutation([1, 1, 2, 6] * 50) if seed else [1, 1, 2, 6] * 50)
    train, test = split(users, stratify=users, seed=seed)
    assert set(test) <= set(train)


def test_ids_are_known_by_name_when_their_rows_dwindle():
    users = np.arange(200).repeat(np.maximum(100 // np.arange(1, 201), 1))
    assert [read(users, name)[0].kind for name in ("userId", "user_id", "paid")] == ["classes", "classes", "numbers"]


@pytest.mark.parametrize("rows", [300, 2000, 20_000])
def test_whole_measures_stay_ordered(rows):
    random = np.random.default_rng(rows)
    prices = random.lognormal(5, 0.4, rows)
    heaped = np.where(random.random(rows) < 0.5, prices.round(-1), prices.round())
    for measure in (prices.round(), heaped, random.integers(0, rows // 2, rows), random.poisson(5000, rows)):
        assert read(measure)[0].kind == "numbers"


def test_a_structured_array_and_a_matrix_with_gaps_are_read_as_their_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"event": random.random(200) < 0.2, "time": random.exponential(size=200)})
    assert (split(table, stratify=table.to_records(index=False)).part == split(table, stratify=table).part).all()
    matrix = np.where(random.random((200, 3)) < 0.2, np.nan, random.random((200, 3)) < 0.3)
    assert (split(table, stratify=matrix).part == split(table, stratify=pd.DataFrame(matrix)).part).all()


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_array])
def test_a_matrix_of_counts_balances_objects(make):
    random = np.random.default_rng(0)
    counts = random.geometric(0.2, (500, 6)) * (random.random((500, 6)) < 0.3)
    test = split(np.arange(500), stratify=make(counts)).test
    assert len(test) == 100
    assert np.abs(counts[test].sum(axis=0) / counts.sum(axis=0) - 0.2).max() < 0.01
    (strata,) = read(Column("boxes", make(counts), labels=list("abcdef")))
    assert strata.names == list("abcdef") and strata.labels.totals.tolist() == counts.sum(axis=0).tolist()


@pytest.mark.parametrize(("count", "message"), [(0.5, "`0.5` in row 0"), (-1, "`-1` in row 0"), (10**9, "the limit")])
def test_a_sparse_matrix_of_anything_else_is_refused(count, message):
    with pytest.raises(SplitError, match=message):
        read(scipy.sparse.csr_array(np.full((4, 2), count)))


def test_tags_that_are_null_at_the_start_of_a_file_are_tags():
    rows = [{"n": n, "tags": None if n < 12_000 else ["a", "b", "c"][: n % 4]} for n in range(12_400)]
    pl.DataFrame(rows, infer_schema_length=None).write_ndjson("in.jsonl")
    assert "3 tags" in str(split_file("in.jsonl", "out", stratify="tags"))


def test_rare_types_are_read():
    (tags,) = read(pl.Series(["a|b", "b", None], dtype=pl.Categorical), tag_separator="|")
    assert tags.names == ["a", "b"]
    numbers = np.arange(100)
    expected = split(numbers, key=numbers, stratify=numbers % 3).part
    for make in (lambda each: pl.Series(each, dtype=pl.Int128), np.longdouble, np.float16, pd.arrays.SparseArray):
        assert (split(make(numbers), key=make(numbers), stratify=make(numbers % 3)).part == expected).all()
    huge = pl.Series([2**100 + number for number in range(100)], dtype=pl.Int128)
    assert (split(huge, key=huge).part == split(huge, key=huge.cast(pl.String)).part).all()


AWKWARD = {
    "text": st.sampled_from(["007", "7x", "José", "Jose\u0301", " a", "A", "a,b", 'q"', "患者", "12e45", "NA", None]),
    "whole": st.sampled_from([0, -1, 7, 10**15, 2**53 - 1, None]),
    "long": st.sampled_from([2**53 + 1, 2**53 + 2, 2**63 - 1, -(2**62)]),
    "float": st.sampled_from([0.1, -0.0, 1e-7, 1e15, 2.5, 1 / 3, 7.0, None]),
    "flag": st.sampled_from([True, False, None]),
    "date": st.sampled_from([dt.date(1900, 1, 2), dt.date(2024, 2, 1), dt.date(9999, 12, 31), None]),
    "time": st.sampled_from([dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5, 250_000), None]),
}
COLUMNS = st.sampled_from(list(AWKWARD)).flatmap(lambda kind: st.lists(AWKWARD[kind], min_size=6, max_size=12))


@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(COLUMNS, st.sampled_from(["key", "stratify", "link"]))
def test_every_library_and_format_gives_one_split(values, role):
    values = [value for value in values if value is not None or role != "key"] or [1]
    table = pl.DataFrame({"n": range(40), "x": (values * 40)[:40] if role != "link" else (values + [None] * 40)[:40]})
    options = {"key": ["n", "x"]} if role == "key" else {"key": "n", role: "x"}
    expected = split(table, **options).test["n"].to_list()
    arrow = table.to_arrow()
    for data in (arrow, table.to_dicts(), table.to_dict(as_series=False), arrow.to_pandas(types_mapper=pd.ArrowDtype)):
        assert split(data, **options).indices("test").tolist() == expected
    for suffix, kind in {"csv": "csv", "jsonl": "ndjson", "parquet": "parquet", "arrow": "ipc"}.items():
        getattr(table, f"write_{kind}")(f"in.{suffix}")
        split_file(f"in.{suffix}", suffix, force=True, **options)
        whole = {"infer_schema_length": None} if suffix in ("csv", "jsonl") else {}
        assert getattr(pl, f"read_{kind}")(f"{suffix}/test.{suffix}", **whole)["n"].to_list() == expected

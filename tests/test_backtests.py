"""Backtests, purged folds, and time by entity or with groups, each against a slow and obvious twin."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from evenfold import SplitError, split


def events(rows=300, users=12, days=80, seed=0):
    random = np.random.default_rng(seed)
    day = random.integers(0, days, rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "user": random.integers(0, users, rows),
            "day": day,
            "known": day + random.integers(0, 4, rows),
            "label": random.integers(0, 3, rows),
        }
    )


def attempt(table, **options):
    try:
        return split(table, time="day", **options)
    except SplitError:
        assume(False)


def folds_of(result):
    return [(result.train.iloc[fit], result.train.iloc[validate]) for fit, validate in result.cv]


def slow_fit(rows, validated, gap=0, window=None, until=None, forward=True):
    first, last = validated["day"].min(), validated["known" if until else "day"].max()
    before = (rows["day"] < first - gap) & (rows["day"] >= first - gap - (window or math.inf))
    if until:
        before &= rows["known"] < first
    return rows[before if forward else before | (rows["day"] > last + gap)]


@st.composite
def fold_options(draw):
    options = draw(st.fixed_dictionaries({}, optional={"gap": st.integers(1, 5), "until": st.just("known")}))
    return options | draw(st.sampled_from([{}, {"window": 15}, {"forward": False}]))


@given(st.integers(0, 99), st.integers(2, 4), st.integers(3, 9), st.none() | st.integers(2, 12), fold_options())
def test_a_backtest_validates_on_spans_that_end_where_train_ends(seed, folds, horizon, step, options):
    result = attempt(events(seed=seed), test=0.1, folds=folds, horizon=horizon, step=step, **options)
    train = result.train
    for number, (fit, validate) in enumerate(folds_of(result)):
        end = train["day"].max() - (folds - 1 - number) * (step or horizon)
        assert validate.equals(train[(train["day"] > end - horizon) & (train["day"] <= end)])
        assert fit.equals(slow_fit(train, validate, **options))


@given(st.integers(0, 99), st.integers(2, 5), fold_options())
def test_folds_of_equal_rows_fit_on_all_that_is_safe(seed, folds, options):
    table = events(seed=seed)
    pairs = folds_of(attempt(table, folds=folds, **options))
    assert all(fit.equals(slow_fit(table, validate, **options)) for fit, validate in pairs)
    if "forward" in options:
        assert sorted(pd.concat([validate for _, validate in pairs])["id"]) == list(table["id"])


@given(st.integers(0, 99), st.sampled_from([None, 6]), fold_options())
def test_folds_apply_inside_each_entity(seed, horizon, options):
    table = events(seed=seed).sort_values(["user", "day"]) if seed % 2 else events(seed=seed)
    for number, (fit, validate) in enumerate(folds_of(attempt(table, per="user", folds=3, horizon=horizon, **options))):
        for user, validated in validate.groupby("user"):
            rows = table[table["user"] == user]
            assert len(expected := slow_fit(rows, validated, **options)) and fit[fit["user"] == user].equals(expected)
            end = rows["day"].max() - (2 - number) * 6
            assert not horizon or validated.equals(rows[(rows["day"] > end - 6) & (rows["day"] <= end)])


@given(st.integers(0, 99), st.integers(1, 4), st.integers(1, 3), st.sampled_from([None, "id"]))
def test_a_row_count_is_exact_for_each_entity_in_any_row_order(seed, test, val, key):
    table = events(rows=120, days=8, seed=seed)
    options = {"per": "user", "test": test, "val": val, "key": key}
    result, shuffled = attempt(table, **options), attempt(table.sample(frac=1, random_state=seed), **options)
    assert all(set(result[part]["id"]) == set(shuffled[part]["id"]) for part in result.sizes)
    for _, rows in table.assign(part=result.part).groupby("user"):
        in_order = rows.assign(turn=rows["part"].map({"train": 0, "val": 1, "test": 2})).sort_values(["day", "turn"])
        held = ["val"] * val + ["test"] * test if len(rows) > test + val else []
        assert in_order["part"].tolist() == ["train"] * (len(rows) - len(held)) + held


@given(st.integers(0, 99), st.integers(0, 3), st.sampled_from([None, "known"]))
def test_each_series_holds_out_its_own_last_days(seed, gap, until):
    table = events(rows=150, users=20, seed=seed)
    dated = table.assign(
        **{name: pd.Timestamp("2024-01-01") + pd.to_timedelta(table[name], "D") for name in ("day", "known")}
    )
    result = attempt(dated, per="user", test="20d", gap=f"{gap}d" if gap else None, until=until)
    for _, rows in table.assign(part=result.part).groupby("user"):
        test = rows[rows["day"] > rows["day"].max() - 20]
        train = slow_fit(rows, test, gap, until=until)
        expected = (train, test) if len(train) else (rows, rows[:0])
        assert all(
            rows[rows["part"] == part].equals(each) for part, each in zip(("train", "test"), expected, strict=True)
        )


def test_a_share_of_each_entity_keeps_equal_times_whole():
    table = pd.DataFrame({"user": np.repeat([1, 2, 3], 10), "day": [*range(10), *[0] * 7, 1, 1, 1, *[5] * 10]})
    result = split(table, time="day", per="user", test=0.2)
    assert result.test.values.tolist() == [[1, 8], [1, 9], [2, 1], [2, 1], [2, 1]]
    assert "1 value of `user`" in result.notes[1] and result.notes[0].startswith("64.0% of train is later")


def test_a_copy_at_the_same_time_is_not_left_in_train():
    table = pd.DataFrame(
        {"id": [1, 2, 3], "user": "a", "day": [1, 2, 2], "review": ["so so", "very good", "very good"]}
    )
    assert split(table, time="day", per="user", test=1).sizes == {"train": 1, "test": 1, "unused": 1}


@given(st.integers(0, 99), st.sampled_from([None, "label"]), st.sampled_from([0.2, 0.3]), fold_options())
def test_later_rows_are_of_unseen_groups(seed, stratify, share, options):
    table = events(rows=900, users=20, seed=seed)
    asked = {"group": "user", "stratify": stratify, "group_share": share, "seed": seed}
    result = attempt(table, test=0.2, val=0.2, folds=3, **asked, **options)
    train, val, test = result
    for earlier, later in ((train, val), (val, test), (train, test), *folds_of(result)):
        assert len(earlier) and len(later) and not set(earlier["user"]) & set(later["user"])
        assert earlier.equals(slow_fit(earlier, later, **options | {"window": None}))
    assert abs(test["user"].nunique() - share * 20) <= bool(stratify)


def test_stratify_balances_the_choice_of_groups_and_pins_make_it():
    table = events(rows=4000, users=40).assign(label=lambda rows: rows["user"] % 4)
    for seed in range(5):
        test = split(table, time="day", group="user", stratify="label", seed=seed).test
        assert test.groupby("label")["user"].nunique().tolist() == [2] * 4
    train, test = split(table, time="day", group="user", pin={"test": {"user": [3, 4]}})
    assert set(test["user"]) == {3, 4} and train["user"].nunique() == 38 and train["day"].max() < test["day"].min()


@pytest.mark.parametrize("more", [{}, {"per": "user"}, {"group": "user"}])
def test_folds_have_a_length_and_survive_pickling(more):
    result = split(events(), time="day", folds=3, horizon=10, **more)
    again = pickle.loads(pickle.dumps(result.cv))
    assert len(again) == 3 and all((a[0] == b[0]).all() for a, b in zip(result.cv, again, strict=True))
    assert len(result.to_dict()["folds"]) == 3
    ticks = [label.get_text() for label in result.plot().axes[-1].get_xticklabels()]
    assert (ticks[0], ticks[-1]) == ("0", "79")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 5}, "needs `folds`"),
        ({"folds": 2, "step": 5}, "needs `horizon`"),
        ({"folds": 9, "horizon": 20}, "fold 0 has no row to validate on"),
        ({"per": "user", "group": "user"}, "cannot go with `group`"),
        ({"per": "user", "test": 200}, "no value of `user` has rows enough"),
        ({"group": "label", "test": 0.2, "val": 0.2, "group_share": 0.6}, "train would be empty"),
        ({"folds": 2, "forward": False, "window": 5}, "cannot go with `forward`"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(SplitError, match=message):
        split(events(), time="day", **options)


def test_each_users_last_ratings_on_the_command_line(real, cli):
    ratings = pd.read_csv(real / "panels/movielens_ratings.csv")
    ratings.sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    cli("split", "shuffled.csv", "--time", "timestamp", "--per", "userId", "--test", 1, "--val", 1, "--out", "out")
    result = split(ratings, time="timestamp", per="userId", test=1, val=1)
    for part in ("val", "test"):
        written = pd.read_csv(f"out/{part}.csv").sort_values("userId")
        assert len(written) == 610 and written["movieId"].tolist() == result[part]["movieId"].tolist()


def test_a_backtest_of_many_series(real):
    panel = pd.read_parquet(real / "panels/m4_hourly.parquet").reset_index()
    time = panel.select_dtypes("datetime").columns[0]
    hours_left = panel.groupby("series_id").cumcount(ascending=False).to_numpy()
    for number, (fit, validate) in enumerate(split(panel, time=time, per="series_id", folds=3, horizon="48h").cv):
        assert (fit == np.flatnonzero(hours_left >= 48 * (3 - number))).all()
        assert (validate == np.flatnonzero(hours_left // 48 == 2 - number)).all()

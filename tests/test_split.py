"""Sizes, classes, numbers and randomness: promises 1 to 4, 6 and 7."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xxhash
from helpers import assert_exactly_stratified, cells, ks_distance, people, requests, tables, uneven
from hypothesis import given
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import evenfold
from evenfold import SplitError, split


@given(tables(), requests())
def test_sizes_and_classes_are_exact(table, request):
    result = split(table, stratify="label", **request)
    assert sorted(np.concatenate([result.indices(name) for name in result.sizes])) == list(range(len(table)))
    for name, share in {**request.get("parts", {}), **{name: request.get(name) for name in ("test", "val")}}.items():
        assert not share or len(result[name]) == math.ceil(len(table) * Fraction(str(share)))
    if "folds" in request:
        assert np.ptp(np.bincount(result.fold[result.fold >= 0])) <= 1
    assert_exactly_stratified(result, table["label"])


@given(tables(), requests())
def test_with_a_key_row_order_does_not_matter(table, request):
    for stratify in ("label", "score", ["label", "score"]):
        shuffled = table.sample(frac=1, random_state=1)
        found = cells(split(shuffled, key="id", stratify=stratify, **request))
        assert (found == cells(split(table, key="id", stratify=stratify, **request))[shuffled.index]).all()


@pytest.mark.parametrize(
    "rows, options, sizes",
    [
        (100, {}, {"train": 80, "test": 20}),
        (100, {"val": 0.15, "test": "15%"}, {"train": 70, "val": 15, "test": 15}),
        (100, {"test": 0.07}, {"train": 93, "test": 7}),
        (100, {"test": 1 - 0.7}, {"train": 70, "test": 30}),
        (100, {"test": np.float32(0.1)}, {"train": 90, "test": 10}),
        (100, {"train": 0.29, "test": 0.71}, {"train": 29, "test": 71}),
        (100, {"train": 0.8}, {"train": 80, "test": 20}),
        (100, {"train": 20, "test": 10}, {"train": 20, "test": 10, "unused": 70}),
        (100, {"folds": 3}, {"train": 100}),
        (9, {"train": 1 / 3, "val": 1 / 3, "test": 1 / 3}, {"train": 3, "val": 3, "test": 3}),
        (5, {"test": 0.5}, {"train": 2, "test": 3}),
    ],
)
def test_sizes(rows, options, sizes):
    assert split(list(range(rows)), **options).sizes == sizes


def test_unpacking_order():
    assert list(map(len, split(range(100), test=1, val=2, parts={"a": 3, "b": 4}, train=50))) == [50, 2, 3, 4, 1]


@pytest.mark.parametrize("seed", range(8))
def test_small_classes(seed):
    def parts(labels, test):
        return [sorted(part) for part in split(labels, stratify=labels, test=test, seed=seed)]

    assert parts([0, 0, 0, 1, 1], 0.5) == [[0, 1], [0, 0, 1]]
    assert list(map(sum, parts([0] * 98 + [1] * 2, 0.2))) == [1, 1]
    assert "c" in parts(list("aaaaabbbbbc"), 0.3)[0]
    assert sorted(np.bincount(parts(list(range(10)) * 5, 0.3)[1])) == [1] * 5 + [2] * 5


def test_notes_name_rare_classes_and_case_twins():
    labels = [*"aaaaa", *"AAAA", " A ", "c"]
    rare, twins = split(labels, stratify=labels, test=0.3).notes
    assert "`c` (1 row)" in rare and "`A`, `a`" in twins


def test_numbers_are_balanced_along_their_range():
    values = np.random.default_rng(0).lognormal(size=20_000)
    train, val, test = split(values, stratify=values, val=0.1, test=0.2)
    assert ks_distance(train, test) < 0.002 and ks_distance(train, val) < 0.004
    assert abs((test >= np.sort(values)[-20]).sum() - 4) <= 1


def test_a_frequent_number_stands_alone():
    values = np.append(np.zeros(3000), np.random.default_rng(0).normal(size=7000))
    assert (split(values, stratify=values).test == 0).sum() == 600
    assert split(few := [0.0] * 7 + [1.5, 2.5, 3.5], stratify=few).sizes == {"train": 8, "test": 2}


def test_a_thousand_integer_ids_balance_one_by_one():
    ids = np.random.default_rng(0).zipf(1.3, 30_000) % 1000
    assert_exactly_stratified(split(ids, stratify=ids, test=0.2, folds=3), ids)


def test_bins():
    values = np.append(np.arange(1.0, 101), [np.nan] * 10)
    assert_exactly_stratified(split(values, stratify=values, bins=[10, 55]), pd.cut(values, [0, 10, 55, 101]).codes)
    assert_exactly_stratified(split(values, stratify=values, bins=4), pd.qcut(values, 4).codes)
    assert "101 classes" in repr(split(values, stratify=values, bins="classes"))


@pytest.mark.parametrize("stratify", [None, "label", "score"])
def test_no_row_is_favoured(stratify):
    table = people(100).assign(label=["a", "b"] * 50)
    tested = np.array([split(table, stratify=stratify, seed=seed).part == "test" for seed in range(300)])
    assert len(np.unique(tested, axis=0)) == 300
    assert np.abs(tested.mean(axis=0) - 0.2).max() < 0.09


def test_folds_of_a_numeric_column_vary_with_the_seed():
    values = np.arange(100.0)
    first, second = (split(values, stratify=values, folds=5, seed=seed).fold for seed in (0, 1))
    assert pd.crosstab(first, second).to_numpy().max() < 12


def test_splits_are_the_same_on_every_machine():
    """A change here moves users' rows. Make it on purpose, and say so in the changelog."""
    ids = np.arange(3000)
    table = pd.DataFrame({"id": ids, "label": ids * ids % 7, "score": ids * 37 % 1013 / 8, "group": ids**2 // 9000})
    asked = [
        {},
        {"stratify": "label"},
        {"stratify": "score", "key": "id"},
        {"stratify": ["label", "score"], "group": "group"},
    ]
    found = ["".join(cells(split(table, test=0.2, folds=3, **options))) for options in asked]
    digests = [xxhash.xxh64_hexdigest(each.encode()) for each in found]
    assert digests == ["441ab36cc68a54b6", "89134da8d83c292b", "f7fb0f636e5bf59d", "225094b4ef1d2ef6"]


def test_cv_serves_a_grid_search_and_gives_the_same_folds_twice():
    table = people().sort_values("label")
    result = split(table, test=0.2, folds=5, stratify="label")
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=result.cv)
    assert search.fit(result.train[["score"]], result.train["label"]).n_splits_ == 5
    for number, (first, second) in enumerate(zip(result.cv.split(result.train), result.cv.split(), strict=True)):
        assert (first[1] == second[1]).all() and np.ptp(first[1]) > 100
        assert (result.fold[result.indices("train")][first[1]] == number).all()


def test_cv_refuses_other_rows():
    result = split(people(), test=0.2, folds=5, key="id")
    with pytest.raises(SplitError, match="160 rows of train, but X has 200"):
        result.cv.split(people())
    for reordered in (result.train[["score"]][::-1], result.train[::-1].reset_index(drop=True)):
        with pytest.raises(SplitError, match="another order"):
            result.cv.split(reordered)
    assert len(list(result.cv.split(result.train.reset_index(drop=True)))) == 5


def test_cv_trusts_ids_over_a_renumbered_index():
    result = split(people().sort_values("score"), folds=3, key="id")
    assert len(list(result.cv.split(result.train.reset_index(drop=True)))) == 3


def test_a_split_is_immutable_printable_and_picklable():
    result = split(uneven(30, 200), stratify="label", group="group", folds=2, test=0.2)
    with pytest.raises(AttributeError):
        result.train = None
    with pytest.raises(ValueError, match="read-only"):
        result.fold[0] = 1
    assert not hasattr(result, "val") and isinstance(result, evenfold.Split)
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result) and "Ordinary" in result._repr_html_()
    assert (result.take(np.arange(200)).test == result.indices("test")).all()


@pytest.mark.parametrize(
    "options, message",
    [
        ({"stratify": "lable"}, "did you mean `label`"),
        ({"stratify": [1, 2, 3, 4, 5, 6]}, "6 values, but the table has 20 rows"),
        ({"test": 0.6, "val": 0.5}, "add up to 1.1"),
        ({"test": 20}, "at least 21 rows"),
        ({"train": 0.9, "test": 5}, "at least 23 rows"),
        ({"test": 1.0}, "test=1.0 is not a size"),
        ({"test": True}, "not a size"),
        ({"test": "30d"}, "needs `time`"),
        ({"folds": 21}, "use folds=20"),
        ({"folds": 1}, "from 2 to"),
        ({"seed": 0.5}, "whole number"),
        ({"parts": {"../x": 0.1}}, "cannot name a part"),
        ({"parts": {"Test": 0.1}}, "reserved"),
        ({"bins": 3}, "needs `stratify`"),
        ({"stratify": "label", "bins": 3}, "needs a column of numbers"),
        ({"stratify": "score", "bins": [2, 1]}, "rising edges"),
        ({"stable": True}, "needs `key` or `group`"),
        ({"stable": True, "key": "id", "stratify": "label"}, "cannot go with `stratify`"),
        ({"stable": True, "key": "id", "test": 5}, "exact number"),
        ({"time": "id", "stratify": "label"}, "cannot go with `stratify`"),
        ({"gap": "1d"}, "needs `time`"),
        ({"duplicates": "drop"}, "together"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(SplitError, match=message):
        split(people(20), **options)


def test_an_option_with_nothing_to_do_is_noted():
    assert "no effect" in split(people(), tolerance=0).notes[-1]

"""The splitters, with scikit-learn as the oracle."""

import inspect
import math
import pickle
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from helpers import assert_tags_within_rounding, assert_within_rounding, class_table, ks_distance, uneven
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import model_selection as sk
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, RidgeCV

from evenfold import model_selection as ours

pytestmark = pytest.mark.filterwarnings("ignore:The groups parameter", "ignore:The least populated")

TABLE = uneven(12, 90, classes=2)
X, Y, GROUPS = np.random.default_rng(0).normal(size=(90, 3)), TABLE["label"].to_numpy(), TABLE["group"].to_numpy()
SHARED = [name for name in ours.__all__ if hasattr(sk, name)]
SPLITTERS = [
    ours.KFold(3),
    ours.StratifiedKFold(3, shuffle=True, random_state=0),
    ours.GroupKFold(3),
    ours.StratifiedGroupKFold(3),
    ours.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ours.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
    ours.RepeatedStratifiedGroupKFold(n_splits=2, n_repeats=2, random_state=0),
    ours.ShuffleSplit(2, random_state=0),
    ours.StratifiedShuffleSplit(2, random_state=0),
    ours.GroupShuffleSplit(2, random_state=0),
    ours.StratifiedGroupShuffleSplit(2, random_state=0),
    ours.LeaveOneOut(),
    ours.LeavePOut(1),
    ours.LeaveOneGroupOut(),
    ours.LeavePGroupsOut(2),
    ours.TimeSeriesSplit(2),
    ours.PredefinedSplit(np.arange(90) % 3 - 1),
    ours.Bootstrap(2, random_state=0),
]
each_splitter = pytest.mark.parametrize("cv", SPLITTERS, ids=lambda cv: type(cv).__name__)


def outcome(module, name, arguments, data):
    try:
        return [
            [side.tolist() for side in pair] for pair in islice(getattr(module, name)(**arguments).split(*data), 60)
        ]
    except ValueError:
        return "refused"


@st.composite
def inputs(draw):
    rows = draw(st.integers(2, 40))
    column = lambda values: np.array(draw(st.lists(st.sampled_from(values), min_size=rows, max_size=rows)))
    return (
        np.zeros(rows),
        column(draw(st.sampled_from([[3, 1, 2], ["b", "a"]]))),
        column(draw(st.sampled_from([range(9), "dcbaE"]))),
    )


@pytest.mark.parametrize("name", SHARED)
def test_signatures(name):
    shape = lambda thing: [
        (each.name, each.kind, repr(each.default)) for each in inspect.signature(thing).parameters.values()
    ]
    assert [each for each in shape(getattr(ours, name)) if each[0] != "groups" or name != "train_test_split"] == shape(
        getattr(sk, name)
    )


@given(inputs(), st.integers(2, 5), st.integers(0, 3))
def test_splitters_without_randomness_give_the_very_indices(data, count, extra):
    asked = [
        *((name, {"n_splits": count}) for name in ("KFold", "StratifiedKFold", "GroupKFold")),
        ("LeaveOneOut", {}),
        ("LeavePOut", {"p": count}),
        ("LeaveOneGroupOut", {}),
        ("LeavePGroupsOut", {"n_groups": count}),
        (
            "TimeSeriesSplit",
            {"n_splits": count, "gap": extra, "max_train_size": 2 * extra or None, "test_size": extra or None},
        ),
        ("PredefinedSplit", {"test_fold": np.arange(len(data[0])) % count - 1}),
    ]
    for name, arguments in asked:
        assert outcome(ours, name, arguments, data) == outcome(sk, name, arguments, data), name


SIZE = st.none() | st.integers(0, 20) | st.integers(0, 100).map(lambda percent: percent / 100)


@given(inputs(), SIZE, SIZE)
def test_hold_outs_have_the_same_sizes_and_refusals(data, test, train):
    assume(not (isinstance(test, float) and isinstance(train, float) and math.isclose(test + train, 1)))
    seeds = {ours: np.random.default_rng(0), sk: 0}
    for name in ("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"):
        size = (lambda rows: len(set(data[2][rows]))) if "Group" in name else len
        found = [
            outcome(
                module,
                name,
                {"n_splits": 1, "test_size": test, "train_size": train, "random_state": seeds[module]},
                data,
            )
            for module in (ours, sk)
        ]
        first, second = (each if each == "refused" else list(map(size, each[0])) for each in found)
        assert first == second, name


@each_splitter
def test_the_protocol(cv):
    splits = list(cv.split(X, Y, GROUPS))
    assert len(splits) == cv.get_n_splits(X, Y, GROUPS)
    for (train, test), again in zip(splits, pickle.loads(pickle.dumps(cv)).split(X, Y, GROUPS), strict=True):
        assert len(train) and len(test) and not set(train) & set(test) and (test == again[1]).all()
        assert not cv._takes_groups or not set(GROUPS[train]) & set(GROUPS[test])
    if name := type(cv).__name__ if hasattr(sk, type(cv).__name__) else None:
        twin = getattr(sk, name)(**{each: getattr(cv, each) for each in inspect.signature(type(cv)).parameters})
        assert repr(cv) == repr(twin) and str(cv.get_metadata_routing()) == str(twin.get_metadata_routing())
    if "Group" in type(cv).__name__:
        with pytest.raises(ValueError, match="should not be None"):
            next(cv.split(X, Y))


@each_splitter
def test_inside_scikit_learn(cv):
    model, count = LogisticRegression(), cv.get_n_splits(X, Y, GROUPS)
    assert len(sk.cross_val_score(model, X, Y, groups=GROUPS, cv=cv, error_score="raise")) == count
    assert sk.GridSearchCV(model, {"C": [1]}, cv=cv, n_jobs=2).fit(X, Y, groups=GROUPS).n_splits_ == count
    assert sk.learning_curve(model, X, Y, groups=GROUPS, cv=cv, train_sizes=[1.0])[1].shape == (1, count)
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = RidgeCV([1, 2], cv=cv, scoring="neg_mean_squared_error")
        assert ridge.fit(X, Y, **({"groups": GROUPS} if cv._takes_groups else {})).alpha_ in (1, 2)


def test_a_nested_grouped_search_with_routing_on():
    with sklearn.config_context(enable_metadata_routing=True):
        search = sk.GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=ours.StratifiedGroupKFold(2))
        scores = ours.cross_val_score(
            search, X, Y, cv=ours.GroupKFold(3), params={"groups": GROUPS}, error_score="raise"
        )
    assert len(scores) == 3


def test_five_labels():
    labels = np.array([0, 0, 0, 1, 1])
    for train, test in ours.StratifiedShuffleSplit(5, test_size=0.5).split(labels, labels):
        assert (sorted(labels[train]), sorted(labels[test])) == ([0, 1], [0, 0, 1])
    with pytest.raises(ValueError, match="1 test row cannot hold 2 classes\nhint: use test_size=2"):
        next(ours.StratifiedShuffleSplit(test_size=0.2).split(labels, labels))
    with pytest.raises(ValueError, match=r"only 1 member.*`1`\nhint: merge"):
        next(ours.StratifiedShuffleSplit(test_size=0.5).split(labels, [0, 0, 0, 0, 1]))


def test_digits():
    features, target = load_digits(return_X_y=True, as_frame=True)
    for name in ("KFold", "StratifiedKFold"):
        assert outcome(ours, name, {}, (features, target)) == outcome(sk, name, {}, (features, target))
    assert ours.LeavePOut(200).get_n_splits(features) == math.comb(1797, 200)
    assert features.iloc[next(ours.LeavePOut(200).split(features))[1]].shape == (200, 64)
    x_train, x_test, y_train, y_test = ours.train_test_split(features, target, stratify=target, random_state=0)
    assert x_test.index.equals(y_test.index) and len(x_train) == 1347 and not y_train.index.is_monotonic_increasing
    assert_within_rounding(class_table(target.index.isin(y_test.index), target))


def test_train_test_split_takes_every_kind_of_input():
    arrays = [
        X,
        list(Y),
        tuple(Y),
        range(90),
        scipy.sparse.coo_matrix(X),
        pd.Series(Y),
        X.reshape(90, 3, 1),
        Y.astype(str),
    ]
    assert list(map(type, ours.train_test_split(*arrays))) == list(map(type, sk.train_test_split(*arrays)))
    assert ours.train_test_split(range(10), shuffle=False, train_size=3, test_size=2) == [[0, 1, 2], [3, 4]]
    train, test = ours.train_test_split(GROUPS, groups=GROUPS, stratify=Y, test_size=0.3)
    assert not set(train) & set(test) and abs(len(test) - 27) < 9
    for bad in ({"stratify": Y, "shuffle": False}, {"test_size": "a"}, {"stratify": Y[1:]}, {"random_state": "x"}):
        with pytest.raises(ValueError):
            ours.train_test_split(X, **bad)


def test_continuous_and_multi_label_targets():
    values = np.random.default_rng(0).lognormal(size=1000)
    for target in (values, (values * 200).round()):
        assert ks_distance(*ours.train_test_split(target, stratify=target)) < 0.01
    assert all(
        ks_distance(values[train], values[test]) < 0.01 for train, test in ours.StratifiedKFold().split(values, values)
    )
    matrix, folds = (np.random.default_rng(0).random((300, 6)) < 0.2).astype(int), np.empty(300)
    for fold, (_, test) in enumerate(ours.StratifiedKFold().split(matrix, matrix)):
        folds[test] = fold
    assert_tags_within_rounding(folds, matrix)


@pytest.mark.parametrize(
    "make, repeats",
    [(lambda: 3, True), (lambda: np.random.RandomState(3), False), (lambda: np.random.default_rng(3), False)],
)
def test_random_state(make, repeats):
    draw = lambda cv: next(cv.split(X))[1].tolist()
    cv = ours.ShuffleSplit(random_state=make())
    assert draw(cv) == draw(ours.ShuffleSplit(random_state=make()))
    assert (draw(cv) == draw(cv)) == repeats and draw(ours.ShuffleSplit()) != draw(ours.ShuffleSplit())


@pytest.mark.parametrize("name", ["KFold", "StratifiedKFold", "GroupKFold", "RepeatedKFold", "RepeatedStratifiedKFold"])
def test_folds_from_a_generator(name):
    def tested(seed):
        more = {"n_repeats": 2} if "Repeated" in name else {"shuffle": True}
        cv = getattr(ours, name)(n_splits=3, **more, random_state=np.random.default_rng(seed))
        return [test.tolist() for _, test in cv.split(X, Y, GROUPS)]

    folds = tested(0)
    assert folds == tested(0) != tested(1) and len(set(map(tuple, folds))) == len(folds)
    assert (np.bincount(np.concatenate(folds)) == len(folds) // 3).all()
    if "Stratified" in name:
        assert np.ptp([np.bincount(Y[test]) for test in folds], axis=0).max() <= 1


@pytest.mark.parametrize("groups", [["a", None], [1.0, np.nan], pd.Categorical(["a", None]), [[1, 2], [3]]])
def test_missing_groups_are_refused(groups):
    with pytest.raises(ValueError, match="missing values, or several"):
        next(ours.GroupKFold(2).split([0, 1], groups=groups))


@pytest.mark.parametrize("name", ["GroupShuffleSplit", "StratifiedGroupShuffleSplit"])
def test_fifty_hold_outs_of_ten_groups_differ_and_are_fair(name):
    chance = np.random.default_rng(0)
    y, groups = chance.integers(0, 2, 1000), chance.integers(0, 10, 1000)
    tests = [test for _, test in getattr(ours, name)(50, random_state=chance).split(y, y, groups)]
    tested = [frozenset(groups[test]) for test in tests]
    assert len(set(tested)) >= 20 and all(3 <= sum(group in each for each in tested) <= 20 for group in range(10))
    assert all(abs(len(test) - 200) <= 40 and len(set(y[test])) == 2 for test in tests)


def test_a_grouped_train_test_split_tests_every_group_under_some_seed():
    groups = np.arange(200) // 20
    tested = [frozenset(ours.train_test_split(groups, groups=groups, random_state=seed)[1]) for seed in range(20)]
    assert len(set(tested)) >= 12 and len(frozenset.union(*tested)) == 10


def test_bootstrap():
    splits = list(ours.Bootstrap(200, stratify=True, random_state=0).split(X, Y))
    assert all((np.bincount(Y[train]) == np.bincount(Y)).all() and len({*train, *test}) == 90 for train, test in splits)
    assert np.mean([len(test) for _, test in splits]) / 90 == pytest.approx(1 / math.e, abs=0.02)

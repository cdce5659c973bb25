"""With an integer seed or a `RandomState`, the splitters give scikit-learn's very rows in its very order."""

import doctest
from decimal import Decimal
from importlib import import_module

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import model_selection as sk

from evenfold import model_selection as ours

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORDS = np.array(["b", "a ", "a", "B", "10", "9", "", "caf\u00e9", "cafe\u0301", "\U0001f600", "\uff5e", "NA"])
NUMBERS = np.array([10, 2, -1, 9, 100, 0, 1, -20, 3, 4, 5, 6])
# Each turns codes from 0 to 11 into labels as users hold them.
LABELS = {
    "int": lambda codes: NUMBERS[codes],
    "int8": lambda codes: NUMBERS[codes].astype(np.int8),
    "huge": lambda codes: np.uint64(2**64 - 1) - codes.astype(np.uint64),
    "bool": lambda codes: codes % 2 == 0,
    "whole floats": lambda codes: NUMBERS[codes] * 1e10,
    "halves": lambda codes: NUMBERS[codes].astype(np.float32) / 2,
    "zeros": lambda codes: np.array([0.0, -0.0, 1.0])[codes % 3],
    "unicode": lambda codes: WORDS[codes],
    "bytes": lambda codes: NUMBERS[codes].astype("S"),
    "objects": lambda codes: WORDS[codes].astype(object),
    "decimals": lambda codes: [Decimal(int(number)) for number in NUMBERS[codes]],
    "list": lambda codes: WORDS[codes].tolist(),
    "mixed list": lambda codes: [["a", 10, 9, np.nan][code % 4] for code in codes],
    "file names": lambda codes: [["a", "\udce9", "z"][code % 3] for code in codes],
    "dates": lambda codes: pd.Series(NUMBERS[codes].astype("datetime64[D]")),
    "pandas text": lambda codes: pd.Series(WORDS[codes], index=np.arange(len(codes))[::-1]),
    "nullable": lambda codes: pd.Series(NUMBERS[codes], dtype="Int64"),
    "categories": lambda codes: pd.Series(pd.Categorical.from_codes(codes, WORDS)),
    "number categories": lambda codes: pd.Categorical.from_codes(codes, NUMBERS),
    "intervals": lambda codes: pd.cut(pd.Series(NUMBERS[codes]), [-30, -5, 2, 9, 10, 100]),
    "polars": lambda codes: pl.Series(WORDS[codes]),
    "polars enum": lambda codes: pl.Series(WORDS[codes], dtype=pl.Enum(WORDS.tolist())),
    "column": lambda codes: NUMBERS[codes][:, None],
    "frame of one": lambda codes: pd.DataFrame({"y": NUMBERS[codes]}),
    "frame": lambda codes: pd.DataFrame({"a": WORDS[codes // 2], "b": NUMBERS[codes]}),
    "numeric frame": lambda codes: pd.DataFrame({"a": NUMBERS[codes // 2], "b": codes % 2 / 2}),
    "label matrix": lambda codes: (codes[:, None] >> np.arange(4)) & 1,
    "list of pairs": lambda codes: [(NUMBERS[code], code % 2) for code in codes],
}
MATRICES = {"column", "frame of one", "frame", "numeric frame", "label matrix", "list of pairs"}
SEEDS = st.integers(0, 2**32 - 1)
SIZE = st.none() | st.integers(1, 30) | st.floats(0.05, 0.6)


@st.composite
def class_codes(draw):
    """Classes often have equal sizes, which is when lots are drawn."""
    sizes = draw(st.lists(st.sampled_from([2, 3, 3, 6, 7, 20]), min_size=1, max_size=12))
    return np.random.default_rng(draw(SEEDS)).permutation(np.arange(len(sizes)).repeat(sizes))


def assert_same(name, arguments, data, seed):
    """Compare every split, and the shared state after each. Return whether scikit-learn took the input."""

    def trace(module, state):
        splits = getattr(module, name)(**arguments, random_state=state).split(*data)
        draw = getattr(state, "random_sample", lambda: None)
        return [(train.tolist(), test.tolist(), train.dtype, draw()) for train, test in splits]

    try:
        expected = trace(sk, np.random.RandomState(seed))
    except (TypeError, ValueError):
        return False
    assert trace(ours, np.random.RandomState(seed)) == expected, name
    assert trace(ours, seed) == trace(sk, seed), name
    return True


@given(class_codes(), st.sampled_from(list(LABELS)), SIZE, SIZE, SEEDS)
def test_hold_outs(codes, kind, test, train, seed):
    arguments, labels = {"n_splits": 2, "test_size": test, "train_size": train}, LABELS[kind](codes)
    assume(not (isinstance(test, float) and isinstance(train, float) and np.isclose(test + train, 1)))
    assert_same("ShuffleSplit", arguments, (codes,), seed)
    assert_same("StratifiedShuffleSplit", arguments, (codes, labels), seed)
    assert_same("GroupShuffleSplit", arguments, (codes, None, labels if kind not in MATRICES else codes), seed)


@given(class_codes(), st.sampled_from(list(LABELS)), st.integers(2, 7), SEEDS)
def test_folds(codes, kind, count, seed):
    shuffled, repeated = {"n_splits": count, "shuffle": True}, {"n_splits": count, "n_repeats": 2}
    labels = LABELS[kind](codes)
    assert_same("KFold", shuffled, (codes,), seed)
    assert_same("RepeatedKFold", repeated, (codes,), seed)
    assert_same("StratifiedKFold", shuffled, (codes, labels), seed)
    assert_same("RepeatedStratifiedKFold", repeated, (codes, labels), seed)
    assert_same("GroupKFold", shuffled, (codes, None, labels if kind not in MATRICES else codes), seed)


@pytest.mark.parametrize("kind", LABELS)
def test_every_kind_of_label(kind):
    codes = np.random.default_rng(0).permutation(np.arange(12).repeat(np.arange(12) // 3 + 5))
    labels = LABELS[kind](codes)
    assert assert_same("StratifiedShuffleSplit", {"n_splits": 2, "test_size": 0.3}, (codes, labels), 1)
    assert_same("StratifiedKFold", {"shuffle": True}, (codes, labels), 1)
    if kind not in MATRICES:
        assert assert_same("GroupShuffleSplit", {}, (codes, None, labels), 1)
        assert assert_same("GroupKFold", {"n_splits": 2, "shuffle": True}, (codes, None, labels), 1)


@pytest.mark.parametrize("classes, rows", [(3, 300_000), (200, 3_000), (33_000, 70_000)])
def test_many_rows_and_many_classes(classes, rows):
    y = np.sort(np.arange(rows) % classes)[::-1]
    asked = {"stratify": y, "test_size": 0.5, "random_state": 0}
    assert all(map(np.array_equal, *(module.train_test_split(np.arange(rows), **asked) for module in (ours, sk))))
    if classes < 1000:
        first, second = (module.StratifiedKFold(3, shuffle=True, random_state=0).split(y, y) for module in (ours, sk))
        assert all(np.array_equal(a[1], b[1]) for a, b in zip(first, second, strict=True))


def test_groups_of_equal_size_queue_as_in_the_installed_version():
    groups = np.random.default_rng(0).integers(0, 300, 900)
    first, second = (module.GroupKFold().split(groups, None, groups) for module in (ours, sk))
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(first, second, strict=True))


def test_no_seed_draws_from_the_global_state():
    def trace(module):
        np.random.seed(7)  # noqa: NPY002
        y = np.arange(30) % 4
        folds = [test.tolist() for _, test in module.RepeatedStratifiedKFold(n_repeats=2).split(y, y)]
        parts = module.train_test_split(list(range(30)), stratify=y), module.train_test_split(list(range(30)))
        return folds, parts, np.random.random()  # noqa: NPY002

    assert trace(ours) == trace(sk)


@pytest.mark.parametrize("stratify", [None, np.arange(100) % 3])
def test_shares_that_sum_to_one_drop_no_row(stratify):
    rows = list(range(100))
    for percent in range(3, 98):
        asked = {"test_size": percent / 100, "train_size": (100 - percent) / 100, "stratify": stratify}
        for random_state in (np.random.default_rng(0), 0):
            train, test = ours.train_test_split(rows, **asked, random_state=random_state)
            assert sorted(train + test) == rows
        if percent == 71:  # Here scikit-learn loses a row. It joins the end of train, and no other row moves.
            assert [train[:-1], test] == sk.train_test_split(rows, **asked, random_state=0)
    assert ours.train_test_split(rows, train_size=0.29, test_size=0.71, shuffle=False) == [rows[:29], rows[29:]]


def test_housing(real):
    housing = pd.read_csv(real / "housing.csv")
    bands = pd.cut(housing["median_income"], [0, 1.5, 3, 4.5, 6, np.inf], labels=[1, 2, 3, 4, 5])
    for stratify in (None, bands, housing["ocean_proximity"]):
        asked = {"test_size": 0.2, "random_state": 42, "stratify": stratify}
        found, expected = ours.train_test_split(housing, **asked), sk.train_test_split(housing, **asked)
        assert len(found[1]) == 4128 and all(map(pd.DataFrame.equals, found, expected))


@pytest.mark.parametrize("module", ["bootstrap", "exhaustive", "fixed", "folds", "holdouts", "repeated", "validation"])
def test_docstrings_run(module):
    failed, attempted = doctest.testmod(import_module(f"evenfold.model_selection.{module}"))
    assert attempted and not failed

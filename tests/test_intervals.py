"""Intervals against slow, obvious twins, and their coverage on hard cases."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter
from sklearn.dummy import DummyClassifier, DummyRegressor

from benchmarks import coverage
from evenfold.evaluation import score, tested
from evenfold.evaluation.influence import find_formula
from evenfold.fitting.scoring import Metric

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    "name, classes",
    [
        ("r2", 0),
        ("neg_root_mean_squared_error", 0),
        ("roc_auc", 2),
        ("roc_auc_ovr", 3),
        ("average_precision", 2),
        ("f1", 2),
        ("matthews_corrcoef", 3),
    ],
)
def test_each_formula_is_the_slope_of_the_metric_in_a_rows_weight(name, classes):
    random = np.random.default_rng(0)
    weights = random.uniform(0.5, 2, 18)
    if classes:
        chances = random.integers(1, 4, (18, classes))  # With many ties.
        responses = {"predict_proba": chances / chances.sum(axis=1, keepdims=True), "predict": chances.argmax(axis=1)}
        rows = tested.Tested(np.arange(18) % classes, responses, np.arange(classes), weights)
    else:
        rows = tested.Tested(random.normal(size=18), {"predict": random.normal(size=18)}, None, weights)
    metric = Metric(DummyClassifier() if classes else DummyRegressor(), name)
    nudged = [replace(rows, weights=weights * (1 + 1e-6 * row)).score(metric) for row in np.eye(18)]
    slopes = (np.array(nudged) - rows.score(metric)) / 1e-6
    assert find_formula(metric, rows)(rows) == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("right, rows", [(0, 50), (99, 100), (100, 100), (40, 80), (4900, 5000)])
def test_accuracy_has_about_the_exact_binomial_interval(right, rows):
    y = np.arange(rows) % 2
    exact = stats.binomtest(right, rows).proportion_ci()
    found = score(y, np.where(np.arange(rows) < right, y, 1 - y)).interval
    assert found == pytest.approx(exact, abs=0.06 * np.ptp(exact))


@given(
    st.integers(2, 40),
    st.sampled_from(["accuracy", "f1", "precision", "matthews_corrcoef", "roc_auc", "neg_log_loss", "r2"]),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([None, 1, 2, 7]),
    st.booleans(),
    st.integers(0, 99),
)
def test_an_interval_is_finite_wide_and_in_range(rows, name, wrong, groups, timed, seed):
    y = np.arange(rows) % 2
    predicted = np.where(np.random.default_rng(seed).random(rows) < wrong, 1 - y, y)
    result = score(
        y, predicted, scoring=name, groups=groups and np.arange(rows) % groups, time=range(rows) if timed else None
    )
    least, most = {"matthews_corrcoef": (-1, 1), "neg_log_loss": (-1e12, 0), "r2": (-1e12, 1)}.get(name, (0, 1))
    low, high = result.interval
    assert least <= low <= result.mean <= high <= most and low < high


def test_rows_that_err_together_count_once():
    random = np.random.default_rng(0)
    y, predicted = random.integers(0, 2, (2, 100))
    copied = score(np.repeat(y, 10), np.repeat(predicted, 10), groups=np.arange(1000) // 10)
    assert copied.interval == pytest.approx(score(y, predicted).interval, abs=0.005)
    errors, order = lfilter([1], [1, -0.95], random.normal(size=2000)), random.permutation(2000)
    plain, timed = (
        score(errors[order], np.zeros(2000), scoring="neg_mean_absolute_error", time=time) for time in (None, order)
    )
    assert np.ptp(timed.interval) > 3 * np.ptp(plain.interval)


def test_a_handful_of_lucky_rows_names_no_winner():
    y = np.arange(100) % 2
    wrong = lambda count: np.where(np.arange(100) < count, 1 - y, y)
    assert [score(y, {"a": y, "b": wrong(count)}).best for count in (0, 5, 8)] == [None, None, "a"]


@pytest.mark.parametrize("title", ["20% positives of 500, weak signal", "40 uneven groups"])
def test_the_interval_holds_the_truth(title):
    evaluated, scored, _ = coverage.coverage(coverage.CELLS[title], trials=100)
    assert min(evaluated, scored) >= 0.88

"""Every shortcut against scikit-learn's refitting."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import model_selection as sk
from sklearn.datasets import load_digits
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import make_scorer, max_error
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenfold import SplitError
from evenfold import model_selection as ours

pytestmark = pytest.mark.filterwarnings("ignore")

QUIRKS = {
    "plain": lambda X, noise: X,
    "collinear": lambda X, noise: np.column_stack([X, X[:, 0] + X[:, 1]]),
    "nearly collinear": lambda X, noise: np.column_stack([X, X[:, 0] + noise * 1e-5]),
    "offset": lambda X, noise: X + 1e6,
    "scales": lambda X, noise: X * [1e-4, 1, 1e3],
    "wide": lambda X, noise: np.column_stack([X, np.sin(np.outer(noise, np.arange(40)))]),
    "lone category": lambda X, noise: np.column_stack([X, np.arange(len(X)) == 3]),
    "constant": lambda X, noise: np.column_stack([X, np.full(len(X), 0.1)]),
    "outlier": lambda X, noise: X * np.where(np.arange(len(X)) == 0, 1e7, 1)[:, None],
    "single precision": lambda X, noise: X.astype(np.float32),
}
MODELS = [
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    LinearRegression(positive=True),
    Ridge(),
    Ridge(1e-9),
    Ridge(30, fit_intercept=False),
    make_pipeline(StandardScaler(), Ridge(3)),
    make_pipeline(StandardScaler(), LinearRegression()),
]


def problem(seed=0, rows=24, outputs=()):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, X @ random.normal(size=(3, *outputs)) + random.normal(size=(rows, *outputs)), random.normal(size=rows)


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_linear_predictions_equal_refitting(model, quirk):
    for seed, cv in enumerate((sk.LeaveOneOut(), sk.KFold(4, shuffle=True, random_state=0))):
        X, y, noise = problem(seed)
        X = QUIRKS[quirk](X, noise)
        np.testing.assert_allclose(
            ours.cross_val_predict(model, X, y, cv=cv), sk.cross_val_predict(model, X, y, cv=cv), rtol=1e-6, atol=1e-6
        )


@given(
    st.sampled_from(MODELS),
    st.sampled_from(list(QUIRKS)),
    st.sampled_from([3, sk.LeaveOneOut(), sk.TimeSeriesSplit(2), ours.Bootstrap(3, random_state=0)]),
    st.sampled_from(
        [
            None,
            "neg_mean_squared_error",
            ["neg_root_mean_squared_error", "neg_mean_absolute_error"],
            make_scorer(max_error),
        ]
    ),
    st.sampled_from([(), (2,)]),
    st.integers(0, 999),
)
def test_linear_scores_equal_refitting(model, quirk, cv, scoring, outputs, seed):
    X, y, noise = problem(seed, 16, outputs)
    X = QUIRKS[quirk](X, noise)
    found, expected = (
        module.cross_validate(model, X, y, cv=cv, scoring=scoring, return_train_score=True) for module in (ours, sk)
    )
    assert list(found) == list(expected)
    for name in list(expected)[2:]:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-6, atol=1e-6)


@given(
    st.integers(1, 6),
    st.sampled_from(["uniform", "distance"]),
    st.sampled_from([1, 2]),
    st.sampled_from([0, 1, 9]),
    st.booleans(),
    st.integers(0, 99),
)
def test_neighbours_equal_refitting_even_with_ties(count, weights, power, decimals, classes, seed):
    X, y, _ = problem(seed, 25)
    X, y = X.round(decimals), np.array(list("abc"))[y.astype(int) % 3] if classes else y
    model = (KNeighborsClassifier if classes else KNeighborsRegressor)(count, weights=weights, p=power)
    found, expected = (module.cross_val_predict(model, X, y, cv=sk.LeaveOneOut()).tolist() for module in (ours, sk))
    assert found == (expected if classes else pytest.approx(expected, abs=1e-6))


def count_fits(model, X, y, cv, **more):
    kind = type(model.steps[-1][1] if hasattr(model, "steps") else model)
    with mock.patch.object(kind, "fit", autospec=True, side_effect=kind.fit) as fit:
        ours.cross_val_score(model, X, y, cv=cv, scoring="neg_mean_squared_error", **more)
    return fit.call_count


def test_shortcuts_are_taken_only_where_they_hold():
    class Custom(Ridge):
        pass

    X, y, _ = problem()
    assert count_fits(LinearRegression(), pd.DataFrame(X + 1e6), y, ours.LeaveOneOut()) == 0
    assert count_fits(make_pipeline(StandardScaler(), Ridge()), X, y, 4) == 0
    assert count_fits(KNeighborsClassifier(), *load_digits(return_X_y=True), sk.LeaveOneOut()) < 20
    assert count_fits(Custom(), X, y, 4) == count_fits(Ridge(), X, y, 4, params={"sample_weight": y**2}) == 4
    assert count_fits(LinearRegression(), np.column_stack([X, X[:, 0]]), y, 4) == 4


def test_an_absurd_number_of_splits_is_refused_with_the_count():
    X, y = load_digits(return_X_y=True)
    for model in (Ridge(), KNeighborsClassifier(metric="cosine")):
        with pytest.raises(SplitError, match=str(ours.LeavePOut(200).get_n_splits(X))):
            ours.cross_val_score(model, X, y, cv=ours.LeavePOut(200))

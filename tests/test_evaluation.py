import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import uneven
from scipy import stats
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_iris
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from evenfold import SplitError, compare, evaluate, split

X = np.random.default_rng(0).normal(size=(120, 3))
Y = X @ [1, 2, 3] + np.random.default_rng(1).normal(size=120)


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(random_state=0)])
@pytest.mark.parametrize("cv", [sk.KFold(6), sk.ShuffleSplit(30, test_size=20, random_state=0)])
def test_scores_are_scikit_learns_and_the_interval_is_corrected(model, cv):
    result, expected = (
        evaluate(model, X, Y, cv=cv, n_jobs=1),
        sk.cross_validate(model, X, Y, cv=cv, return_train_score=True),
    )
    assert result.scores == pytest.approx(expected["test_score"]) and result.train_scores == pytest.approx(
        expected["train_score"]
    )
    count = cv.get_n_splits()
    half = stats.t.ppf(0.975, count - 1) * np.sqrt((1 / count + 20 / 100) * result.scores.var(ddof=1))
    assert result.interval == pytest.approx((result.mean - half, min(result.mean + half, 1)))


def test_predictions_are_out_of_fold_and_missing_where_untested():
    assert evaluate(Ridge(), X, Y, cv=sk.KFold(4), n_jobs=2).predictions == pytest.approx(
        sk.cross_val_predict(Ridge(), X, Y, cv=4)
    )
    folds = split(X, time=np.arange(120), folds=3).cv
    assert (
        np.isnan(evaluate(DecisionTreeRegressor(), X, Y, cv=folds).predictions).tolist() == [True] * 30 + [False] * 90
    )
    assert evaluate(SVC(), X, np.where(Y > 0, "up", "down"), cv=folds).predictions[0] is None


def test_a_number_of_folds_shuffles_and_stratifies():
    features, target = load_iris(return_X_y=True)
    assert evaluate(SVC(kernel="precomputed"), features @ features.T, target, cv=3).mean > 0.9


class Spy(RegressorMixin, BaseEstimator):
    """Its X is the group. It scores 1 if it is tested on a group that it was fitted on."""

    def __init__(self, dial=0):
        self.dial = dial

    def fit(self, X, y):
        self.seen_ = np.unique(X)
        return self

    def predict(self, X):
        assert not np.isin(X, self.seen_).any()
        return np.zeros(len(X))


@pytest.mark.parametrize("inner", [3, sk.GroupKFold(2)])
@pytest.mark.parametrize("cv", [5, "loo"])
def test_groups_stay_whole_outside_and_inside_a_search(cv, inner):
    groups = uneven(12, 120)["group"]
    search = make_pipeline(sk.GridSearchCV(Spy(), {"dial": [0]}, cv=inner, error_score="raise"))
    result = evaluate(search, groups.to_frame(), Y, cv=cv, groups=groups, scoring="neg_mean_absolute_error")
    assert len(result.scores) == (5 if cv == 5 else 12)


def test_labels_of_any_type_and_folds_that_part_groups():
    words = np.where(Y > 0, "up", "down")
    means = {evaluate(LogisticRegression(), X, make(words)).mean for make in (list, pd.Series, pl.Series, np.array)}
    assert len(means) == 1
    with pytest.warns(UserWarning, match="groups on both sides"):
        evaluate(Ridge(), X, Y, cv=split(X, folds=3).cv, groups=np.arange(120) // 3)


def test_leave_one_out_pools_what_one_row_cannot_score():
    for model in (LinearRegression(), DecisionTreeRegressor(random_state=0)):
        result = evaluate(model, X, Y, cv="loo")
        assert result.mean == pytest.approx(r2_score(Y, sk.cross_val_predict(model, X, Y, cv=sk.LeaveOneOut())))
        assert 0.5 < result.interval[0] < result.mean < result.interval[1] <= 1
    chances = sk.cross_val_predict(LogisticRegression(), X, Y > 0, cv=sk.LeaveOneOut(), method="decision_function")
    assert evaluate(LogisticRegression(), X, Y > 0, cv="loo", scoring="roc_auc").mean == pytest.approx(
        roc_auc_score(Y > 0, chances)
    )
    assert len(evaluate(Ridge(), X, Y, cv="loo", scoring="neg_mean_squared_error").scores) == 120


@pytest.mark.filterwarnings("ignore")
def test_failures_are_errors():
    with pytest.raises(ValueError, match="NaN"):
        evaluate(Ridge(), np.where(X > 2, np.nan, X), Y)
    with pytest.raises(SplitError, match="roc_auc is not defined"):
        evaluate(LogisticRegression(), X, np.arange(120) < 3, scoring="roc_auc")
    with pytest.raises(SplitError, match="8214570 times"):
        evaluate(Ridge(), X, Y, cv=sk.LeavePOut(4))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("degree, verdict", [(1, "underfit"), (4, "fine"), (15, "overfit")])
def test_polynomials_on_a_cosine(degree, verdict, seed):
    random = np.random.RandomState(seed)
    x = np.sort(random.rand(30))
    y = np.cos(1.5 * np.pi * x) + random.randn(30) * 0.1
    diagnosis = evaluate(make_pipeline(PolynomialFeatures(degree), LinearRegression()), x[:, None], y).diagnose()
    assert diagnosis.verdict == verdict, str(diagnosis)


def test_a_diagnosis_with_text_columns_and_leave_one_out():
    table = pd.DataFrame({"kind": np.where(Y > 0, "up", "down")})
    assert evaluate(DummyRegressor(), table, Y, cv="loo").diagnose().verdict == "underfit"


def test_compare_says_when_it_cannot_tell():
    models = {"constant": DummyRegressor(), "ridge": Ridge(), "scaled": make_pipeline(StandardScaler(), Ridge())}
    result = compare(models, X, Y)
    assert [each.clear for each in result.differences] == [False, True, True] and result.best is None
    assert "cannot tell" in repr(result) and "ridge is better than constant" in repr(result)
    assert compare({"constant": DummyRegressor(), "ridge": Ridge()}, X, Y, cv="loo").best == "ridge"
    assert len(result.plot().axes[0].get_yticklabels()) == 3 and result["ridge"].plot()._repr_png_()


def test_the_interval_covers_the_true_error():
    from benchmarks.coverage import coverage

    corrected, naive = coverage(LinearRegression(), grouped=True, trials=150)
    assert corrected >= 0.9 > naive

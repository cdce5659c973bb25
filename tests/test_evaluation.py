import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import uneven
from scipy.sparse import csr_array
from sklearn import model_selection as sk
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer, r2_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evenfold import SplitError, compare, evaluate, split
from evenfold.model_selection import cross_val_score

X = np.random.default_rng(0).normal(size=(120, 3))
Y = X @ [1, 2, 3] + np.random.default_rng(1).normal(size=120)


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(random_state=0)])
@pytest.mark.parametrize("cv", [sk.KFold(6), sk.ShuffleSplit(30, test_size=20, random_state=0)])
def test_scores_are_scikit_learns(model, cv):
    result, expected = (
        evaluate(model, X, Y, cv=cv, n_jobs=1),
        sk.cross_validate(model, X, Y, cv=cv, return_train_score=True),
    )
    assert result.scores == pytest.approx(expected["test_score"]) and result.train_scores == pytest.approx(
        expected["train_score"]
    )
    assert result.interval[0] < result.mean < result.interval[1] < 1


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
        evaluate(LogisticRegression(), X, np.arange(120) < 3, cv=[(range(100), range(100, 120))], scoring="roc_auc")
    with pytest.raises(SplitError, match="needs `predict_proba`"):
        evaluate(SVC(), X, Y > 0, scoring="neg_log_loss")
    with pytest.raises(SplitError, match="did you mean `neg_root_mean_squared_error`"):
        evaluate(Ridge(), X, Y, scoring="RMSE")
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


def test_stratified_folds_do_not_narrow_the_interval(real):
    table = pd.read_csv(real / "ham10000_metadata.csv").dropna().sample(1000, random_state=0)
    result = evaluate(LogisticRegression(), table[["age"]], table["dx"] == "mel")
    assert np.ptp(result.interval) / 2 > 1.96 * np.sqrt(result.mean * (1 - result.mean) / 1000)


def test_a_perfect_score_on_twenty_rows_is_not_certain():
    features, target = load_iris(return_X_y=True)
    result = evaluate(GaussianNB(), features[40:60], target[40:60])
    assert result.mean == 1 and result.interval[0] < 0.9 and result.interval[1] == 1
    low, high = evaluate(LinearRegression(), X, X @ [1, 2, 3]).interval
    assert 0.9 < low < high == 1


@pytest.mark.parametrize("size", [2, 12])
def test_small_groups_are_pooled(size):
    features, target = load_diabetes(return_X_y=True)
    result = evaluate(LinearRegression(), features[:420], target[:420], cv="loo", groups=np.arange(420) // size)
    assert result.mean == pytest.approx(0.48, abs=0.02) and "computed once" in repr(result)


NOT_FOR_TWO_CLASSES = ("_samples", "likelihood_ratio", "top_k")
OF_NUMBERS = ("r2", "explained", "d2_abs", "neg_mean", "neg_median", "neg_root", "neg_max")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", [name for name in get_scorer_names() if not any(s in name for s in NOT_FOR_TWO_CLASSES)]
)
def test_every_metric_has_scikit_learns_value_and_a_finite_interval_on_one_hold_out(name):
    model, y = (Ridge(), Y + 30) if name.startswith(OF_NUMBERS) else (GaussianNB(), (Y > 0).astype(int))
    cv = sk.ShuffleSplit(1, test_size=16, random_state=1)
    result = evaluate(model, X, y, cv=cv, scoring=name)
    low, high = result.interval
    assert result.scores == pytest.approx(sk.cross_val_score(model, X, y, cv=cv, scoring=name))
    assert -np.inf < low <= result.mean <= high < np.inf and low < high
    assert high <= (0 if name.startswith("neg_") else np.inf if name == "mutual_info_score" else 1)


@pytest.mark.parametrize("cv", [sk.KFold(4), sk.KFold(30)])
def test_probabilities_are_out_of_fold(cv):
    labels = np.array(["low", "mid", "top"])[np.digitize(Y, [-2, 2])]
    result = evaluate(GaussianNB(), X, labels, cv=cv)
    assert result.probabilities == pytest.approx(
        sk.cross_val_predict(GaussianNB(), X, labels, cv=cv, method="predict_proba")
    )
    assert result.classes.tolist() == ["low", "mid", "top"] and not hasattr(evaluate(Ridge(), X, Y), "probabilities")


def test_probabilities_after_a_shortcut_and_for_several_labels():
    assert evaluate(KNeighborsClassifier(), X[:30], Y[:30] > 0, cv="loo").probabilities.shape == (30, 2)
    tags, model = (X > 0).astype(int), KNeighborsClassifier()
    for name in ("roc_auc", "f1_macro", "accuracy"):
        result = evaluate(model, X, tags, cv=sk.KFold(3), scoring=name)
        assert result.scores == pytest.approx(sk.cross_val_score(model, X, tags, cv=sk.KFold(3), scoring=name))
    assert result.probabilities.shape == (120, 3)


@pytest.mark.parametrize("scoring", ["r2", "neg_mean_absolute_error"])
def test_weights_reach_the_fit_and_the_score(scoring):
    weights, cv = np.random.default_rng(2).exponential(size=120), sk.KFold(4)
    scorer = get_scorer(scoring)
    expected = [
        scorer(Ridge().fit(X[fit], Y[fit], weights[fit]), X[test], Y[test], sample_weight=weights[test])
        for fit, test in cv.split(X)
    ]
    for model in (Ridge(), make_pipeline(Ridge()), sk.GridSearchCV(make_pipeline(Ridge()), {}, cv=2, scoring="r2")):
        result = evaluate(model, X, Y, cv=cv, scoring=scoring, sample_weight=weights)
        assert result.scores == pytest.approx(expected)
    assert np.ptp(result.interval) > np.ptp(evaluate(Ridge(), X, Y, cv=cv, scoring=scoring).interval)
    with pytest.raises(SplitError, match="cannot be fitted with weights"):
        evaluate(KNeighborsClassifier(), X, Y > 0, sample_weight=weights)


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(random_state=0)])
def test_a_scorer_of_ones_own_sees_y_as_it_came(model):
    scorer, y = make_scorer(lambda y, predicted: -(y - predicted).abs().mean() / y.std()), pd.Series(Y)
    expected = sk.cross_val_score(model, X, y, cv=sk.KFold(4), scoring=scorer)
    assert evaluate(model, X, y, cv=sk.KFold(4), scoring=scorer).scores == pytest.approx(expected)
    assert cross_val_score(model, X, y, cv=sk.KFold(4), scoring=scorer) == pytest.approx(expected)


def test_a_scorer_that_needs_the_model_gets_an_interval_from_the_rows():
    opaque = evaluate(Ridge(), X, Y, scoring=lambda model, X, y: -np.abs(model.predict(X) - y).mean())
    named = evaluate(Ridge(), X, Y, scoring="neg_mean_absolute_error")
    assert opaque.mean == pytest.approx(named.mean)
    assert np.ptp(opaque.interval) == pytest.approx(np.ptp(named.interval), rel=0.3)
    assert np.isfinite(evaluate(KernelDensity(), X, None).interval).all()


@pytest.mark.parametrize("cv", [3, "loo", sk.GroupKFold(3), sk.LeaveOneGroupOut()])
def test_groups_are_read_as_split_reads_them(cv):
    numbers = np.arange(120) % 6
    groups = [f"{'pP'[row // 60]}{number}" for row, number in enumerate(numbers)]
    result = evaluate(Spy(), numbers[:, None], Y, cv=cv, groups=groups, scoring="neg_mean_absolute_error")
    assert "Only 6 groups" in repr(result)


def test_a_number_of_folds_keeps_copies_together():
    labels = np.tile(np.random.default_rng(3).integers(0, 2, 120), 3)
    result = evaluate(KNeighborsClassifier(1), np.tile(X, (3, 1)), labels)
    assert result.interval[0] < 0.5 < result.interval[1] and "120 groups" in repr(result)


@pytest.mark.parametrize("make", [csr_array, np.ndarray.tolist, pl.DataFrame, lambda X: X[:, :, None]])
def test_a_number_of_folds_takes_any_features(make):
    assert len(evaluate(DummyRegressor(), make(X), Y).scores) == 5


def test_folds_by_a_column_are_shown_by_name():
    table = pd.DataFrame(X).assign(site=np.repeat(["north", "south", "west"], 40))
    result = evaluate(Ridge(), X, Y, cv=split(table, folds="site").cv)
    assert list(result.fold_scores) == ["north", "south", "west"] and "Only 3 groups" in repr(result)
    assert result.fold_scores["west"] == pytest.approx(Ridge().fit(X[:80], Y[:80]).score(X[80:], Y[80:]))


def test_a_splits_times_reach_the_interval():
    order = np.random.default_rng(0).permutation(120)
    folds, drifting = split(X, time=order, folds=3).cv, X @ [1, 2, 3] + 3 * np.sin(order / 12)
    timed, plain = (
        evaluate(Ridge(), X, drifting, cv=cv, scoring="neg_mean_absolute_error") for cv in (folds, list(folds))
    )
    assert np.ptp(timed.interval) > 2 * np.ptp(plain.interval)


def test_a_ridge_that_stores_its_errors_takes_groups():
    assert evaluate(RidgeCV(store_cv_results=True), X, Y, groups=np.arange(120) // 4).mean > 0.8


def test_repeats_do_not_narrow_the_interval():
    tree, y = DecisionTreeClassifier(random_state=0), X[:, 0] * Y > 0
    once, often = (evaluate(tree, X, y, cv=sk.RepeatedKFold(n_repeats=count, random_state=0)) for count in (1, 5))
    assert np.ptp(often.interval) == pytest.approx(np.ptp(once.interval), rel=0.1)


def test_textbook_diagnoses():
    noise, cancer = np.random.default_rng(5).normal(size=120), load_breast_cancer(return_X_y=True)
    cases = [
        ("underfit", Ridge(1e9), X, Y),
        ("underfit", Ridge(1e9), X, noise),
        ("underfit", DummyRegressor(strategy="constant", constant=-5), X, noise),
        ("underfit", DummyClassifier(), X, noise > 1),
        ("overfit", DecisionTreeRegressor(random_state=0), X, noise),
        ("overfit", DecisionTreeClassifier(random_state=0), *load_digits(return_X_y=True)),
        ("fine", make_pipeline(StandardScaler(), LogisticRegression()), *cancer),
        ("fine", Ridge(), X, Y),
    ]
    found = [evaluate(model, features, y, cv=3).diagnose().verdict for _, model, features, y in cases]
    assert found == [case[0] for case in cases]


def test_a_diagnosis_with_a_categorical_column():
    table = pd.DataFrame({"kind": pd.Categorical(np.where(Y > 0, "up", None)), "size": X[:, 2]})
    diagnosis = evaluate(HistGradientBoostingRegressor(max_iter=30), table, Y, cv=2).diagnose()
    assert diagnosis.reference > 0.5

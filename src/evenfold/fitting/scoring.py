"""scikit-learn's scorers, applied to predictions that are already made."""

import difflib
import math
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from evenfold.core.arrays import FloatArray
from evenfold.errors import SplitError, listed, option

_Array = NDArray[Any]

ABOUT_ONE_CLASS = ("f1", "precision", "recall", "jaccard")  # Metrics of labels that judge the positive class alone.


def _absolute(truth: _Array, predicted: _Array) -> _Array:
    return -np.abs(truth - predicted)


_ON_ONE_ROW: dict[str, Callable[[_Array, _Array], _Array]] = {
    "accuracy": np.equal,
    "neg_mean_squared_error": lambda truth, predicted: -np.square(truth - predicted),
    "neg_mean_absolute_error": _absolute,
    "neg_root_mean_squared_error": _absolute,
    "neg_median_absolute_error": _absolute,
}
# The range of each of scikit-learn's metrics, by how its name begins. The first match counts.
_BOUNDS = {
    ("neg_",): (-math.inf, 0.0),
    ("r2", "d2_", "explained_variance"): (-math.inf, 1.0),
    ("matthews", "cohen_kappa", "adjusted_"): (-1.0, 1.0),
    ("mean_", "median_", "root_", "max_error", "log_loss", "brier", "mutual_info", "positive_l"): (0.0, math.inf),
    ("accuracy", "balanced_", "top_k", "f1", "fbeta", "precision", "recall", "jaccard", "roc_auc"): (0.0, 1.0),
    ("average_p", "ndcg", "rand", "completeness", "homogeneity", "v_measure", "fowlkes", "normalized_"): (0.0, 1.0),
}
_OWN_SCORES: dict[Any, str] = {
    **dict.fromkeys((kind.score for kind in (ClassifierMixin, DummyClassifier, KNeighborsClassifier)), "accuracy"),
    **dict.fromkeys((kind.score for kind in (RegressorMixin, DummyRegressor)), "r2"),
}


class _Replay(BaseEstimator):
    """Stands in for a fitted model. Its X is a list of positions in the responses that it was given."""

    def __init__(self, responses: Mapping[str, _Array], classes: _Array | None) -> None:
        self.responses, self.classes = responses, classes
        for method, values in responses.items():
            setattr(self, method, _named(method, values))
        if classes is not None:
            self.classes_ = classes


class _ReplayClassifier(ClassifierMixin, _Replay):
    pass


def _named(method: str, values: _Array) -> Callable[[_Array], _Array]:
    def respond(rows: _Array) -> _Array:
        return values[rows]

    respond.__name__ = method  # Scorers tell what they were given by this.
    return respond


class Metric:
    """A scorer, and what is known about it."""

    def __init__(self, model: Any, scoring: Any) -> None:
        given = _own_scoring(model) if scoring is None else scoring
        self.known = given if isinstance(given, str) else ""  # Its name, if it is one of scikit-learn's scorers.
        self.scorer = named_scorer(given) if isinstance(given, str) else check_scoring(model, given)
        function = getattr(self.scorer, "_score_func", given)
        self.name: str = self.known or getattr(function, "__name__", "score")
        # The same, or the name of the scikit-learn function inside a scorer that the user made.
        self.family = self.known
        if not self.known and getattr(function, "__module__", "").startswith("sklearn.metrics"):
            self.family = f"neg_{self.name}" if "greater_is_better=False" in repr(self.scorer) else self.name
        tagged = hasattr(model, "__sklearn_tags__")
        self.classifier = tagged and is_classifier(model)
        self.supervised = self.classifier or (tagged and is_regressor(model))
        # Only scorers from `make_scorer` are sure to look at nothing but the model's responses.
        self.from_responses = type(self.scorer) is type(get_scorer("r2"))

    @cached_property
    def methods(self) -> tuple[str, ...]:
        """The methods of a model that the scorer may call. It has no public way to say, but its repr does."""
        text = repr(self.scorer) if self.from_responses else ""
        return tuple(name for name in ("predict", "predict_proba", "decision_function") if f"'{name}'" in text)

    @property
    def from_predictions(self) -> bool:
        """Whether `predict` alone is enough."""
        return self.methods == ("predict",)

    @property
    def bounds(self) -> tuple[float, float]:
        found = (bounds for starts, bounds in _BOUNDS.items() if self.family.startswith(starts))
        return next(found, (-math.inf, math.inf))

    def score(
        self, truth: Any, responses: Mapping[str, _Array], classes: _Array | None, weights: FloatArray | None = None
    ) -> float:
        replay = (_ReplayClassifier if self.classifier else _Replay)(responses, classes)
        return self.score_model(replay, np.arange(len(next(iter(responses.values())))), truth, weights)

    def score_model(self, model: Any, X: Any, y: Any, weights: FloatArray | None) -> float:
        return float(self.scorer(model, X, y) if weights is None else self.scorer(model, X, y, sample_weight=weights))

    def by_row(self, truth: _Array, predicted: _Array) -> FloatArray | None:
        """Return each row's score as a test set of its own, if that needs no call for each."""
        if self.known == "r2":
            warnings.warn("R^2 is not defined on one row; evenfold.evaluate pools them.", UndefinedMetricWarning, 2)
            return np.full(len(truth), np.nan)
        if self.known not in _ON_ONE_ROW or (self.known == "accuracy") != self.classifier:
            return None
        scores = _ON_ONE_ROW[self.known](truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1))
        return scores.all(axis=1).astype(float) if self.classifier else scores.mean(axis=1)


def named_scorer(name: str) -> Any:
    names = get_scorer_names()
    if name in names:
        return get_scorer(name)
    wanted = name.lower()
    initials = {"".join(word[0] for word in each.removeprefix("neg_").split("_")): each for each in names}
    near = [each for each in names if wanted in each] or difflib.get_close_matches(wanted, names)
    near = [initials[wanted]] if wanted in initials else sorted(near, key=len)
    hint = f"did you mean {listed(near, 3)}?" if near else f"scikit-learn's names are {listed(names, len(names))}"
    raise SplitError(f"{option('scoring', name)} is not a metric", hint)


def _own_scoring(model: Any) -> Any:
    """Return what `model.score` computes, if that is known."""
    if type(model) is Pipeline:
        return _own_scoring(model.steps[-1][1])
    if hasattr(model, "refit") and hasattr(model, "estimator") and type(model).__name__.endswith("SearchCV"):
        if model.scoring is None:
            return _own_scoring(model.estimator)
        return model.scoring if isinstance(model.scoring, str) else None
    return _OWN_SCORES.get(getattr(type(model), "score", None))

"""scikit-learn's scorers, applied to predictions that are already made."""

import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from evenfold.core.arrays import FloatArray

_Array = NDArray[Any]


def _absolute(truth: _Array, predicted: _Array) -> _Array:
    return -np.abs(truth - predicted)


# Metrics that are a mean over rows.
_MEANS: dict[str, Callable[[_Array, _Array], _Array]] = {
    "accuracy": np.equal,
    "neg_mean_squared_error": lambda truth, predicted: -np.square(truth - predicted),
    "neg_mean_absolute_error": _absolute,
}
_ON_ONE_ROW = _MEANS | dict.fromkeys(("neg_root_mean_squared_error", "neg_median_absolute_error"), _absolute)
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
    def __init__(self, model: Any, scoring: Any) -> None:
        given = _own_scoring(model) if scoring is None else scoring
        self.scorer = get_scorer(given) if isinstance(given, str) else check_scoring(model, given)
        self.name = given if isinstance(given, str) else getattr(given, "__name__", "score")
        self.known = given if isinstance(given, str) else ""
        self.classifier = is_classifier(model)
        # Only scorers from `make_scorer` are sure to look at nothing but the model's responses.
        self.from_responses = type(self.scorer) is type(get_scorer("r2"))

    @cached_property
    def from_predictions(self) -> bool:
        """Whether `predict` alone is enough. The scorer has no public way to say, but its repr does."""
        return self.from_responses and "response_method='predict'" in repr(self.scorer)

    @property
    def is_mean(self) -> bool:
        return self.known in _MEANS

    @property
    def bounds(self) -> tuple[float, float]:
        if self.known.startswith(
            ("accuracy", "balanced_", "f1", "precision", "recall", "roc_auc", "average_p", "jacc")
        ):
            return 0, 1
        return -np.inf, 0 if self.known.startswith("neg_") else 1 if self.known == "r2" else np.inf

    def score(self, truth: _Array, responses: Mapping[str, _Array], classes: _Array | None) -> float:
        replay = (_ReplayClassifier if self.classifier else _Replay)(responses, classes)
        return float(self.scorer(replay, np.arange(len(truth)), truth))

    def by_row(self, truth: _Array, predicted: _Array) -> FloatArray | None:
        """Return each row's score as a test set of its own, if that needs no call for each."""
        if self.known == "r2":
            warnings.warn("R^2 is not defined on one row; evenfold.evaluate pools them.", UndefinedMetricWarning, 2)
            return np.full(len(truth), np.nan)
        if self.known not in _ON_ONE_ROW or (self.known == "accuracy") != self.classifier:
            return None
        scores = _ON_ONE_ROW[self.known](truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1))
        return scores.all(axis=1).astype(float) if self.classifier else scores.mean(axis=1)


def _own_scoring(model: Any) -> Any:
    """Return what `model.score` computes, if that is known."""
    if type(model) is Pipeline:
        return _own_scoring(model.steps[-1][1])
    if hasattr(model, "refit") and hasattr(model, "estimator") and type(model).__name__.endswith("SearchCV"):
        if model.scoring is None:
            return _own_scoring(model.estimator)
        return model.scoring if isinstance(model.scoring, str) else None
    return _OWN_SCORES.get(getattr(type(model), "score", None))

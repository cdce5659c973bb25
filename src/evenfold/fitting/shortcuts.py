"""Predictions for every split without refitting, wherever that gives what refitting would."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.fitting import neighbours
from evenfold.fitting.linear import LinearKind, LinearProblem
from evenfold.fitting.plans import Plan
from evenfold.fitting.scoring import Metric
from evenfold.tables.frames import as_frame, library_of

_Array = NDArray[Any]


@dataclass(frozen=True)
class Shortcut:
    plan: Plan
    y: _Array
    given_y: Any  # A scorer of the user's own gets `y` in the type that it came in.
    classes: _Array | None
    predictions: _Array  # For `plan.tested`.
    predict_train: Callable[[int], _Array]

    def test_scores(self, metric: Metric, error_score: Any = "raise") -> FloatArray:
        plan = self.plan
        if plan.single_rows and (scores := metric.by_row(self.y[plan.tested], self.predictions)) is not None:
            return scores
        each = enumerate(np.split(self.predictions, plan.sizes.cumsum()[:-1]))
        return np.array([self._score(metric, plan.test(split), predicted, error_score) for split, predicted in each])

    def train_scores(self, metric: Metric, error_score: Any = "raise", splits: IntArray | None = None) -> FloatArray:
        chosen = range(len(self.plan)) if splits is None else splits.tolist()
        pairs = ((self.plan.pair(split)[0], self.predict_train(split)) for split in chosen)
        return np.array([self._score(metric, *pair, error_score) for pair in pairs])

    def _score(self, metric: Metric, rows: IntArray, predicted: _Array, error_score: Any) -> float:
        truth = self.y[rows] if metric.known else as_frame(self.given_y).take(rows)
        try:
            return metric.score(truth, {"predict": predicted}, self.classes)
        except Exception as error:
            if error_score == "raise":
                raise
            warnings.warn(f"Scoring failed, so the score is set to {error_score}: {error}", UserWarning, stacklevel=2)
            return error_score


def may_have_shortcut(model: Any) -> bool:
    return LinearKind.of(model) is not None or neighbours.is_plain_neighbours(model)


def find_shortcut(model: Any, X: Any, y: Any, plan: Plan) -> Shortcut | None:
    """Return None if the model must be refitted. A few doubtful rows are refitted here."""
    kind, one_by_one = LinearKind.of(model), plan.tests is None
    if y is None or not len(plan) or not (kind or (one_by_one and neighbours.is_plain_neighbours(model))):
        return None
    matrix, given_y, y = _as_doubles(X), y, np.asarray(y)
    plain_y = y.ndim == 1 or (y.ndim == 2 and y.shape[1] > 1)
    if matrix is None or not plain_y or len(y) != len(matrix) or not all(map(len, plan.tests or ())):
        return None
    if not is_classifier(model):
        if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
            return None
        y = y.astype(float)

    def refitted(split: int, side: int) -> _Array:
        pair, frame = plan.pair(split), as_frame(X)
        return clone(model).fit(frame.take(pair[0]), y[pair[0]]).predict(frame.take(pair[side]))

    if kind is None:
        found, predict_train = neighbours.leave_one_out(model, matrix, y), lambda split: refitted(split, 0)
    elif LinearProblem.fits(matrix):
        problem = LinearProblem(kind, matrix, y)
        found = problem.leave_one_out() if one_by_one and not kind.scaled else _by_split(problem, plan)

        def predict_train(split: int) -> _Array:
            train, test = plan.pair(split)
            if (solution := problem.solve(plan.train(split), problem.table[test])) is None:
                return refitted(split, 0)
            return problem.predict(solution, problem.table)[train].reshape(-1, *y.shape[1:])
    else:
        return None
    if found is None or 2 * np.count_nonzero(found[1]) > len(plan):
        return None
    predictions, unsure = found[0].reshape(-1, *y.shape[1:]), found[1]
    for row in unsure.nonzero()[0].tolist():
        predictions[row] = refitted(row, 1)[0]
    return Shortcut(plan, y, given_y, np.unique(y) if is_classifier(model) else None, predictions, predict_train)


def _by_split(problem: LinearProblem, plan: Plan) -> tuple[_Array, _Array] | None:
    predictions = []
    for split in range(len(plan)):
        rows = problem.table.take(plan.test(split), axis=0)
        if (solution := problem.solve(plan.train(split), rows)) is None:
            return None
        predictions.append(problem.predict(solution, rows))
    return np.concatenate(predictions), np.zeros(0, bool)


def _as_doubles(X: Any) -> FloatArray | None:
    """Return X as scikit-learn would see it, if that is a dense matrix of doubles."""
    if library_of(X) not in ("numpy", "pandas", "polars", "builtins") or isinstance(X, np.matrix | np.ma.MaskedArray):
        return None
    try:
        matrix = np.asarray(X)
        if matrix.dtype == object and library_of(X) == "pandas" and all(kind.kind in "biuf" for kind in X.dtypes):
            matrix = matrix.astype(float)
    except (ValueError, TypeError):
        return None
    exact = matrix.dtype.kind in "biu" or matrix.dtype == np.float64
    return matrix.astype(float, copy=False) if exact and matrix.ndim == 2 and matrix.size else None

"""Least squares and ridge on every split, from Gram matrices."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from evenfold.core.arrays import BoolArray, FloatArray, IntArray

_WORST_CONDITION = 1e8  # Rounding then costs at most eight of sixteen digits.
_MOST_COLUMNS = 4000  # Past this, the eigenvalues of each split cost more than scikit-learn's own solver.
_LEAST_CUTOFF = 1e-7  # A Gram matrix squares the singular values, and cannot see smaller ones.
_LEAST_SPREAD = 1e-8  # Of a column's mean. Below this, the raw values keep under half of their digits.


@dataclass(frozen=True)
class LinearKind:
    alpha: float
    intercept: bool
    scaled: bool
    cutoff: float  # LinearRegression drops directions whose singular value is below this part of the largest.

    @classmethod
    def of(cls, model: Any) -> "LinearKind | None":
        scaled = type(model) is Pipeline and len(model.steps) == 2
        if scaled:
            (_, scaler), (_, model) = model.steps
            if type(scaler) is not StandardScaler or scaler.with_mean is not True or scaler.with_std is not True:
                return None
        if type(model) not in (LinearRegression, Ridge) or model.positive is not False:
            return None
        alpha = getattr(model, "alpha", 0.0)
        direct = getattr(model, "solver", "auto") in ("auto", "cholesky", "svd")
        if not direct or not isinstance(alpha, numbers.Real) or not 0 <= float(alpha) < np.inf:
            return None
        if model.fit_intercept is not True and (scaled or model.fit_intercept is not False):
            return None
        cutoff = getattr(model, "tol", 0) if type(model) is LinearRegression else 0
        return cls(float(alpha), model.fit_intercept, scaled, max(cutoff, _LEAST_CUTOFF) if not alpha else 0)


@dataclass(frozen=True)
class _Solution:
    weights: FloatArray  # Applied to a row of the table, they give its prediction less the mean of y.
    inverse: FloatArray
    headroom: float  # How many times worse the conditioning could be.


class LinearProblem:
    """The table is [1, X, y], centred once so that a large offset costs no digits."""

    def __init__(self, kind: LinearKind, X: FloatArray, y: FloatArray) -> None:
        self.kind, self.width, y = kind, X.shape[1], y.reshape(len(y), -1)
        shares = np.full(len(X), 1 / len(X) if kind.intercept else 0.0)  # Without an intercept, nothing is centred.
        self.x_mean, self.y_mean = shares @ X, shares @ y
        self.table = np.empty((len(X), 1 + X.shape[1] + y.shape[1]))
        self.table[:, 0] = 1
        self.xs, self.ys = slice(1, 1 + self.width), slice(1 + self.width, None)
        np.subtract(X, self.x_mean, out=self.table[:, self.xs])
        np.subtract(y, self.y_mean, out=self.table[:, self.ys])
        self.gram = self.table.T @ self.table

    @staticmethod
    def fits(X: FloatArray) -> bool:
        return X.shape[1] < min(len(X), _MOST_COLUMNS)

    def predict(self, solution: _Solution, rows: FloatArray) -> FloatArray:
        return rows @ solution.weights + self.y_mean

    def solve(self, train: IntArray | None, test_rows: FloatArray) -> _Solution | None:
        """Fit on `train`, or on all but the test rows. Return None if rounding could make a refit differ."""
        if train is None:
            gram = self.gram - test_rows.T @ test_rows
        else:
            gram = (rows := self.table.take(train, axis=0)).T @ rows
        count, kind = gram[0, 0], self.kind
        if count < 2 or not np.isfinite(gram).all():
            return None
        means = gram[0] / count if kind.intercept else np.zeros(len(gram))
        moments = gram - count * np.outer(means, means)
        xx = moments[self.xs, self.xs]
        spread = xx.diagonal()
        penalty = kind.alpha * (spread / count if kind.scaled else np.ones(self.width))
        diagonal = spread + penalty
        # A refit works on the raw values, whose own rounding shows once they dwarf their spread.
        if (diagonal <= count * (self.x_mean * _LEAST_SPREAD) ** 2).any():
            return None
        lost = max((np.maximum(self.gram, gram).diagonal()[self.xs] / diagonal).max(), 1)
        norms = np.sqrt(diagonal)
        values, vectors = np.linalg.eigh((xx + np.diag(penalty)) / np.outer(norms, norms))
        headroom = _WORST_CONDITION * values[0] / (values[-1] * lost)
        if kind.cutoff and headroom > 1:
            raw = values if kind.scaled else np.linalg.eigvalsh(xx)
            headroom = min(headroom, raw[0] / raw[-1] / (2 * kind.cutoff) ** 2)
        if not headroom > 1:
            return None
        inverse = (vectors / values) @ vectors.T / np.outer(norms, norms)
        weights = np.zeros((len(gram), len(self.y_mean)))
        weights[self.xs] = inverse @ moments[self.xs, self.ys]
        weights[0] = means[self.ys] - means[self.xs] @ weights[self.xs]
        return _Solution(weights, inverse, headroom)

    def leave_one_out(self) -> tuple[FloatArray, BoolArray] | None:
        """Return each row's prediction by the others, from its leverage, and the rows that need a refit."""
        if (solution := self.solve(None, self.table[:0])) is None:
            return None
        X, y = self.table[:, self.xs], self.table[:, self.ys] + self.y_mean
        slack = 1 - self.kind.intercept / len(X) - np.einsum("ij,ij->i", X @ solution.inverse, X)
        unsure = slack * solution.headroom <= 1
        return y - (y - self.predict(solution, self.table)) / np.where(unsure, 1, slack)[:, None], unsure

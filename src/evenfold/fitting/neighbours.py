"""Leave-one-out for k nearest neighbours, from one query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from evenfold.core.arrays import BoolArray, FloatArray

_SPARE = 3  # Neighbours beyond the k-th, to see how far a tie reaches.
_ROUNDING = 1e-13  # Some hundreds of units in the last place, which is what a sum of squares can lose.
_SURE_DISTANCE = 1e5  # Times that rounding. A weight of 1 / distance keeps five digits from here on.
_SURE_LEAD = 1e-6  # Votes that are closer than this share may change places in a refit.


def is_plain_neighbours(model: Any) -> bool:
    return (
        type(model) in (KNeighborsClassifier, KNeighborsRegressor)
        and model.weights in ("uniform", "distance")
        and model.metric in ("minkowski", "euclidean", "manhattan", "chebyshev")
        and not model.metric_params
        and isinstance(model.n_neighbors, int | np.integer)
    )


def leave_one_out(model: Any, X: FloatArray, y: NDArray[Any]) -> tuple[NDArray[Any], BoolArray] | None:
    """Return each row's prediction by the others, and the rows where a tie leaves it to a refit."""
    count = model.n_neighbors
    if y.ndim != 1 or not 0 < count < len(X) - _SPARE or not np.isfinite(X).all():
        return None
    distances, nearest = clone(model).fit(X, y).kneighbors(n_neighbors=count + _SPARE)
    classes, values = np.unique(y, return_inverse=True) if is_classifier(model) else (None, y)
    values = values[nearest]
    # Squared distances may be found from squared lengths, and then carry the rounding of those.
    squares = distances * distances
    noise = _ROUNDING * (np.einsum("ij,ij->i", X, X)[:, None] + squares[:, -1:])
    tied = np.abs(squares - squares[:, count - 1 : count]) <= noise
    unsure = tied[:, count] & (tied[:, -1] | (tied & (values != values[:, count - 1 : count])).any(axis=1))
    weights = np.ones((len(X), count))
    if model.weights == "distance":
        unsure |= squares[:, 0] <= _SURE_DISTANCE * noise[:, 0]
        weights = 1 / np.where(unsure[:, None], 1, distances[:, :count])
    values = values[:, :count]
    if classes is None:
        return (values * weights).sum(axis=1) / weights.sum(axis=1), unsure
    votes = np.stack([(weights * (values == values[:, [place]])).sum(axis=1) for place in range(count)], axis=1)
    leading = votes >= votes.max(axis=1, keepdims=True) * (1 - _SURE_LEAD)
    winners = np.where(leading, values, len(classes)).min(axis=1)
    if model.weights == "distance":
        unsure |= (leading & (values != winners[:, None])).any(axis=1)
    return classes[winners], unsure

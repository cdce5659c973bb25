"""Tested rows: the truth, and what a model said of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.fitting.scoring import Metric
from evenfold.tables.frames import as_frame

Responses = Mapping[str, NDArray[Any]]  # By the name of the model's method, such as "predict_proba".


@dataclass(frozen=True)
class Tested:
    truth: Any  # An array; for a scorer of the user's own, the type that `y` came in.
    responses: Responses
    classes: Any  # As in a model's `classes_`, or None for a regression.
    weights: FloatArray | None = None
    names: Sequence[str] = ()  # Of the classes, where `classes` only numbers them.

    def __len__(self) -> int:
        return len(next(iter(self.responses.values())))

    def take(self, rows: IntArray) -> "Tested":
        return replace(
            self,
            truth=as_frame(self.truth).take(rows),
            responses={method: values[rows] for method, values in self.responses.items()},
            weights=None if self.weights is None else self.weights[rows],
        )

    def score(self, metric: Metric) -> float:
        return metric.score(self.truth, self.responses, self.classes, self.weights)

    @cached_property
    def shares(self) -> FloatArray:
        return np.full(len(self), 1 / len(self)) if self.weights is None else self.weights / self.weights.sum()

    @property
    def has_classes(self) -> bool:
        """Whether each row is of one class."""
        return self.classes is not None and np.ndim(self.truth) == 1

    @cached_property
    def codes(self) -> IntArray:
        """Each row's place in `classes`."""
        return np.searchsorted(self.classes, np.asarray(self.truth))

    @cached_property
    def class_counts(self) -> IntArray:
        return np.bincount(self.codes, minlength=len(self.classes))

    @property
    def positive(self) -> int:
        """The place of the class that scikit-learn's precision, recall and F1 are about."""
        return next((place for place, label in enumerate(self.classes) if label == 1), len(self.classes) - 1)

    def ranking(self, place: int) -> FloatArray:
        """Return a number for each row that rises with the model's belief in this class."""
        values = self.responses.get("decision_function", self.responses.get("predict_proba"))
        assert values is not None
        return values[:, place] if values.ndim == 2 else values if place else -values

"""The result of a cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.errors import counted
from evenfold.evaluation.intervals import half_width
from evenfold.fitting.plans import Plan
from evenfold.fitting.refit import Task
from evenfold.fitting.scoring import Metric

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evenfold.evaluation.diagnosis import Diagnosis


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """`scores` has one score for each split, or a single one where rows had to be pooled. Higher is better."""

    _metric: Metric
    scores: FloatArray
    _samples: FloatArray  # What the interval is made from.
    _overlap: float
    _task: Task
    _plan: Plan
    _predicted: NDArray[Any] | None  # For `_plan.tested`.
    _train_scores: Callable[[IntArray], FloatArray]
    _again: Callable[[Task, Plan], "Evaluation"] = field(repr=False)

    @property
    def scoring(self) -> str:
        return self._metric.name

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the score on new data, corrected for the overlap of the training sets."""
        half, (low, high) = half_width(self._samples, self._overlap), self._metric.bounds
        return float(max(self.mean - half, low)), float(min(self.mean + half, high))

    @cached_property
    def train_scores(self) -> FloatArray:
        """Each split's score on its own training rows, made when first asked for."""
        return self._train_scores(np.arange(len(self._plan)))

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """Each row's out-of-fold prediction, the first if it has several, and NaN or None if it has none."""
        if self._predicted is None:
            raise AttributeError("this model has no `predict`")
        rows, first = np.unique(self._plan.tested, return_index=True)
        if len(rows) == self._plan.rows:
            return self._predicted[first]
        found = np.full(
            (self._plan.rows, *self._predicted.shape[1:]), np.nan if self._predicted.dtype.kind in "iuf" else None
        )
        found[rows] = self._predicted[first]
        return found

    def diagnose(self) -> "Diagnosis":
        """Say whether the model overfits, underfits or is fine, and on what evidence."""
        from evenfold.evaluation.diagnosis import diagnose

        return diagnose(self)

    def plot(self) -> "Figure":
        """Draw the score of each split, with the mean and its interval."""
        from evenfold.report.figure import scores_figure

        return scores_figure({type(self._task.model).__name__: (self.scores, self.interval)}, self.scoring)

    def __repr__(self) -> str:
        low, high = self.interval
        splits = counted(len(self._plan), "split")
        return f"{self.scoring} {self.mean:.4g} (95% interval {low:.4g} to {high:.4g}; {splits})"

"""A score with its interval, from a cross-validation or from predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import FloatArray
from evenfold.errors import SplitError, counted, printable
from evenfold.evaluation.diagnosis import Diagnosis, diagnose
from evenfold.evaluation.measurement import Measurement
from evenfold.evaluation.trial import Trial
from evenfold.schemes.text import table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMES = 30  # Of folds to list. All are in `fold_scores`.


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` and `score` return.

    >>> import evenfold
    >>> result = evenfold.score([0, 1] * 50, [0, 1] * 45 + [1, 1] * 5)
    >>> result.scoring, result.mean, [round(end, 2) for end in result.interval]
    ('accuracy', 0.95, [0.89, 0.98])
    """

    _measurement: Measurement
    _trial: Trial | None = None  # None for predictions that were made elsewhere.
    _reading_notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, trial: Trial) -> "Evaluation":
        return cls(trial.measurement, trial)

    @property
    def scoring(self) -> str:
        """The metric's name."""
        return self._measurement.metric.name

    @property
    def scores(self) -> FloatArray:
        """One score for each split, or a single one where the predictions were pooled."""
        return self._measurement.scores

    @property
    def mean(self) -> float:
        """The mean of `scores`."""
        return self._measurement.mean

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the score on new data."""
        return self._measurement.interval

    @property
    def notes(self) -> list[str]:
        """Why the interval is wide, and anything else that a reader of the score should know."""
        return [*self._reading_notes, *self._measurement.notes]

    @property
    def fold_scores(self) -> dict[str, float]:
        """The score of each fold by its name, for folds that are the values of a column."""
        if self._trial is None or not self._trial.design.names or self._measurement.was_pooled:
            return {}
        return dict(zip(self._trial.design.names, self.scores.tolist(), strict=True))

    @cached_property
    def train_scores(self) -> FloatArray:
        """Each split's score on its own training rows, made when first asked for."""
        trial = self._fitted("train_scores")
        return trial.train_scores(range(len(trial.design.plan)))

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """Each row's out-of-fold prediction, the first if it has several, and NaN or None if it has none."""
        return self._out_of_fold("predict")

    @cached_property
    def probabilities(self) -> NDArray[Any]:
        """The same from `predict_proba`, with a column for each of `classes`."""
        return self._out_of_fold("predict_proba")

    @property
    def classes(self) -> NDArray[Any] | None:
        """A classifier's classes, in the order of the columns of `probabilities`."""
        return self._fitted("classes").classes

    def diagnose(self) -> Diagnosis:
        """Say whether the model overfits, underfits or is fine, and on what evidence."""
        return diagnose(self._fitted("diagnose"))

    def plot(self) -> "Figure":
        """Draw the score of each split, with the mean and its interval."""
        from evenfold.evaluation.figure import scores_figure

        name = type(self._trial.task.model).__name__ if self._trial else "predictions"
        return scores_figure({name: self._measurement})

    def to_dict(self) -> dict[str, Any]:
        """Return the score as plain data, ready for JSON."""
        return {"scoring": self.scoring, "mean": self.mean, "interval": list(self.interval), "notes": self.notes}

    def __repr__(self) -> str:
        low, high = self.interval
        dependence = self._measurement.sample.dependence
        basis = [counted(dependence.row_count, "row")]
        if dependence.group_count < dependence.row_count:
            basis.append(counted(dependence.group_count, "group"))
        if self._trial:
            basis.append(counted(len(self._trial.design.plan), "split"))
        lines = [f"{self.scoring} {self.mean:.4g} (95% interval {low:.4g} to {high:.4g}; {', '.join(basis)})"]
        if 0 < len(self.fold_scores) <= _MOST_NAMES:
            rows = [[printable(str(name)), f"{score:.4g}"] for name, score in self.fold_scores.items()]
            lines += ["", table_text([["fold", self.scoring], *rows])]
        return "\n".join([*lines, *(f"note: {printable(note)}" for note in self.notes)])

    def _fitted(self, wanted: str) -> Trial:
        if self._trial is None:
            raise NeedsModelError(f"`{wanted}` needs the model, and `score` saw none", "use evenfold.evaluate")
        return self._trial

    def _out_of_fold(self, method: str) -> NDArray[Any]:
        trial = self._fitted("predictions" if method == "predict" else "probabilities")
        if (answers := trial.response(method)) is None:
            raise NeedsModelError(f"this model has no `{method}`", "CalibratedClassifierCV gives probabilities to any")
        plan = trial.design.plan
        rows, first = np.unique(plan.tested, return_index=True)
        if len(rows) == plan.rows:
            return answers[first]
        found = np.full((plan.rows, *answers.shape[1:]), np.nan if answers.dtype.kind in "iuf" else None)
        found[rows] = answers[first]
        return found


class NeedsModelError(SplitError, AttributeError):
    """It is an AttributeError too, so that `hasattr(result, "probabilities")` answers."""

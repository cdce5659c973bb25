"""Overfit, underfit or fine. docs/evaluation.md gives the rule."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import check_array

from evenfold.errors import SplitError
from evenfold.evaluation.design import make_design
from evenfold.evaluation.features import feature_matrix
from evenfold.evaluation.intervals import difference
from evenfold.evaluation.trial import Trial, start
from evenfold.fitting.refit import Task
from evenfold.tables.frames import as_frame

# These are parts of the span from a constant's score to the best one seen. They part the textbook cases in the tests.
_MARGIN, _GAP, _SMALL_GAP = 0.05, 0.2, 0.02
_ERROR_GROWTH = 2.5  # From training to testing, in squared error. Near a perfect fit, a small gap is a large growth.
_MEMORISED = 0.2  # The part of a constant's training error that a model must remove to fit "far better".
_ONE_ERROR = 0.68  # The level of an interval that reaches one standard error.
_MOST_SPLITS, _STAND_IN_FOLDS = 25, 10  # A forest for each of thousands of splits would take hours.

_NO_BETTER = "underfit", "it does no better than a constant"
_TOO_STIFF = "underfit", "a flexible model does better on new rows than this one does on its own"
_ONLY_NOISE = "overfit", "it fits its training rows, yet does no better than a constant on new ones"
_GAIN_LOST = "overfit", "much of what it gains on its training rows is lost on new ones"
_UNSTEADY = "overfit", "it fits its training rows better than new ones, where a steadier model beats it"
_FINE = "fine", "it holds up on new rows, and a flexible model does not beat its training score"


@dataclass(frozen=True)
class Diagnosis:
    verdict: str  # "underfit", "overfit" or "fine"
    train: float
    test: float
    reference: float  # The test score of extra trees.
    baseline: float  # The test score of a constant.
    reason: str

    @property
    def evidence(self) -> dict[str, float]:
        return {"train": self.train, "test": self.test, "reference": self.reference, "baseline": self.baseline}

    def __str__(self) -> str:
        evidence = ", ".join(f"{name} {value:.4g}" for name, value in self.evidence.items())
        return f"{self.verdict}: {self.reason} ({evidence})"


def diagnose(trial: Trial) -> Diagnosis:
    if trial.task.y is None or not trial.metric.supervised:
        raise SplitError("a diagnosis needs a classifier or a regressor, and `y`", "pass the target")
    trial = _few_splits(trial)
    splits = range(len(trial.design.plan))
    constant = DummyClassifier() if is_classifier(trial.task.model) else DummyRegressor()
    with warnings.catch_warnings(action="ignore"):  # A constant has no precision, which is no news to the user.
        baseline = _beside(trial, replace(trial.task, model=constant))
        constant_train = float(baseline.train_scores(splits).mean())
        reference = _beside(trial, _reference_task(trial.task))
    train = float(trial.train_scores(splits).mean())
    verdict, reason = _judge(trial, reference, baseline, train, constant_train)
    return Diagnosis(
        verdict, train, trial.measurement.mean, reference.measurement.mean, baseline.measurement.mean, reason
    )


def _judge(trial: Trial, reference: Trial, baseline: Trial, train: float, constant_train: float) -> tuple[str, str]:
    test, flexible, constant = (each.measurement.mean for each in (trial, reference, baseline))
    perfect = trial.metric.bounds[1] if math.isfinite(trial.metric.bounds[1]) else max(train, flexible)
    span, gap = max(train, flexible) - constant, train - test
    if not _beats(trial, baseline):
        memorised = train - constant_train > _MEMORISED * (perfect - constant_train) > 0
        return _ONLY_NOISE if memorised and train > flexible else _NO_BETTER
    if flexible - train > _MARGIN * span:
        return _TOO_STIFF
    squared = trial.metric.family.startswith(("r2", "neg_mean_squared", "explained"))
    growth = _ERROR_GROWTH if squared else _ERROR_GROWTH**0.5
    grew = not trial.metric.classifier and perfect - test > growth * (perfect - train)
    if gap > max((_SMALL_GAP if grew else _GAP) * span, _noise(trial)):
        return _GAIN_LOST
    return _UNSTEADY if min(gap, flexible - test) > _MARGIN * span and _beats(reference, trial) else _FINE


def _beats(first: Trial, second: Trial) -> bool:
    """Say whether the first leads by more than one standard error of the difference."""
    return difference(first.measurement.estimate, second.measurement.estimate, _ONE_ERROR, allow_for_tails=False)[0] > 0


def _noise(trial: Trial) -> float:
    """Return the standard error of the score, without the wild rows that are themselves a sign of overfitting."""
    influence = trial.measurement.estimate.influence
    typical = 1.5 * np.median(np.abs(influence - np.median(influence))) * math.sqrt(len(influence))
    return float(typical) or trial.measurement.estimate.error


def _few_splits(trial: Trial) -> Trial:
    plan = trial.design.plan
    if len(plan) <= _MOST_SPLITS:
        return trial
    if plan.covers_once and trial.design.times is None:  # It leaves out one row or one group at a time.
        design = make_design(replace(trial.task, groups=trial.design.groups), _STAND_IN_FOLDS)
    else:
        design = trial.design.only(np.linspace(0, len(plan) - 1, _MOST_SPLITS).round().astype(int).tolist())
    return replace(trial, design=design)


def _beside(trial: Trial, task: Task) -> Trial:
    """Run another model on the same splits, with the same metric."""
    return start(task, trial.design, trial.metric.known or trial.metric.scorer, trial.n_jobs)


def _reference_task(task: Task) -> Task:
    rows = as_frame(task.X).rows
    kind = ExtraTreesClassifier if is_classifier(task.model) else ExtraTreesRegressor
    trees = kind(100, min_samples_leaf=max(1, round(rows**0.25 / 2), rows // 5000), random_state=0)
    if _is_numeric(task.X):
        return replace(task, model=trees)
    # A pipeline knows best how to prepare its text, unless it leaves categories to its last step.
    steps = task.model[:-1] if isinstance(task.model, Pipeline) and len(task.model) > 1 else None
    if steps is not None and _is_numeric(clone(steps).fit_transform(task.X, task.y)):
        return replace(task, model=make_pipeline(steps, trees))
    if (features := feature_matrix(as_frame(task.X).everything())) is None:
        raise SplitError(
            "a diagnosis needs features that trees can read", "put the model in a Pipeline that makes some"
        )
    return replace(task, model=trees, X=features)


def _is_numeric(X: Any) -> bool:
    try:
        check_array(X, accept_sparse=True, dtype=np.float32, ensure_all_finite="allow-nan")
    except (ValueError, TypeError):
        return False
    return True

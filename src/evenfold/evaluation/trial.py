"""One model on one set of splits: take a shortcut or refit, and keep what it said of each tested row."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.errors import SplitError, listed, option
from evenfold.evaluation.design import Design
from evenfold.evaluation.influence import jackknife
from evenfold.evaluation.measurement import Measurement
from evenfold.evaluation.tested import Responses, Tested
from evenfold.fitting.refit import Task, dense, each_split, responses
from evenfold.fitting.scoring import ABOUT_ONE_CLASS, Metric
from evenfold.fitting.shortcuts import Shortcut, find_shortcut
from evenfold.progress import Bar
from evenfold.tables.frames import as_frame

_KEPT_MODELS = 25  # With more splits than this, whatever needs the models later fits them again.

R = TypeVar("R")
Work = Callable[[Task, Any, IntArray, IntArray], R]  # Takes a fitted model, its training rows and its test rows.


class _Outcome(NamedTuple):
    responses: Responses
    classes: Any
    score: float | None  # Only from a scorer that needs the model itself.
    model: Any


@dataclass(frozen=True)
class Trial:
    task: Task
    design: Design
    metric: Metric
    n_jobs: int | None

    @cached_property
    def measurement(self) -> Measurement:
        sample = self.design.sample
        if self._needs_models:
            scores = np.array([outcome.score for outcome in self._outcomes], float)
            return Measurement(self.metric, sample, scores, None, self._jackknife)
        if self.responses.keys().isdisjoint(self.metric.methods):
            needed = " or ".join(f"`{method}`" for method in self.metric.methods)
            raise SplitError(
                f"{self.metric.name} needs {needed}, which this model does not give in every split",
                "use another `scoring`, or wrap a classifier in CalibratedClassifierCV",
            )
        truth = self._y[sample.rows] if self.metric.known else as_frame(self.task.y).take(sample.rows)
        weights = None if sample.weights is None else sample.weights[sample.rows]
        tested = Tested(truth, self.responses, self.classes, weights)
        # Cluster numbers mean something else in each fit, so they cannot be pooled.
        return Measurement.of(self.metric, sample, tested, may_pool=self.metric.supervised)

    @cached_property
    def responses(self) -> Responses:
        """What the models said of all tested rows, end to end."""
        if self._shortcut:
            return {"predict": self._shortcut.predictions}
        return _joined([outcome.responses for outcome in self._outcomes])

    @cached_property
    def classes(self) -> Any:
        if self.task.y is None or not is_classifier(self.task.model):
            return None
        return self._labels if self._labels is not None else self._outcomes[0].classes

    def response(self, method: str) -> NDArray[Any] | None:
        """Return one method's answers for all tested rows, or None if the model lacks it."""
        if method in self.responses:
            return self.responses[method]
        if not hasattr(self.task.model, method) and not (self._models and hasattr(self._models[0], method)):
            return None
        every = range(len(self.design.plan))
        return _joined(self._each_model(partial(_respond, (method,), self._labels), every)).get(method)

    def train_scores(self, splits: Sequence[int]) -> FloatArray:
        if self._shortcut:
            return self._shortcut.train_scores(self.metric, splits=np.array(splits))
        return np.array(self._each_model(partial(_train_score, self.metric), splits))

    def require_positive_class(self) -> None:
        """Refuse, before any fit, a metric about the class 1 where there are not just that class and another."""
        name = self.metric.known
        if name not in ABOUT_ONE_CLASS or self._labels is None:
            return
        labels = self._labels.tolist()
        if len(labels) > 2:
            raise SplitError(
                f"{name} is for two classes, and there are {len(labels):,}", f"use {option('scoring', f'{name}_macro')}"
            )
        if 1 not in labels:
            raise SplitError(
                f"{name} needs to know which of {listed(labels)} is positive",
                f"say so with y == {labels[-1]!r} in place of y, or use {option('scoring', f'{name}_macro')}",
            )

    @property
    def _needs_models(self) -> bool:
        return self.task.y is None or not self.metric.from_responses

    @cached_property
    def _y(self) -> NDArray[Any]:
        values = dense(self.task.y)
        return values[:, 0] if values.shape[1:] == (1,) else values

    @cached_property
    def _labels(self) -> NDArray[Any] | None:
        """The classes as the model will see them, if each row has one."""
        one_class = self.task.y is not None and is_classifier(self.task.model) and self._y.ndim == 1
        return np.unique(self._y) if one_class else None

    @cached_property
    def _shortcut(self) -> Shortcut | None:
        if not self.metric.from_predictions or self.task.weights is not None:
            return None
        return find_shortcut(self.task.model, self.task.X, self.task.y, self.design.plan)

    @cached_property
    def _outcomes(self) -> list[_Outcome]:
        keep = len(self.design.plan) <= _KEPT_MODELS
        methods = {"predict", *self.metric.methods}
        if not keep and self._labels is not None:
            methods.add("predict_proba")  # There will be no model to ask later.
        work = partial(_test, self.metric if self._needs_models else None, tuple(methods), self._labels, keep)
        return _watched(each_split(self.task, self.design.plan, work, self.n_jobs), len(self.design.plan))

    @property
    def _models(self) -> list[Any]:
        return [] if self._shortcut else [each.model for each in self._outcomes if each.model is not None]

    def _each_model(self, work: Work[R], splits: Sequence[int]) -> list[R]:
        plan = self.design.plan
        if models := self._models:
            return [work(self.task, models[split], *plan.pair(split)) for split in splits]
        return _watched(each_split(self.task, plan.only(splits), work, self.n_jobs), len(splits))

    def _jackknife(self, blocks: IntArray) -> FloatArray:
        sample = self.design.sample
        of_row = np.zeros(self.design.plan.rows, np.intp)
        of_row[sample.rows] = blocks
        divided = {split: places for split, places in enumerate(sample.places()) if np.ptp(blocks[places])}
        found = self._each_model(partial(_jackknife_model, self.metric, of_row), list(divided))
        influence = np.zeros(len(blocks))
        for places, values in zip(divided.values(), found, strict=True):
            influence[places] = values
        return influence


def start(task: Task, design: Design, scoring: Any, n_jobs: int | None) -> Trial:
    """Fit and score now, so that any failure is raised by the call that the user made."""
    if isinstance(scoring, list | tuple | set | dict):
        raise SplitError("`scoring` takes one metric", "use model_selection.cross_validate for several")
    if callable(scoring) and not _takes_a_model(scoring):
        raise SplitError(
            "`scoring` must be a scorer, which takes a model, X and y",
            "give a metric's name, or wrap the function in make_scorer, with greater_is_better=False for a loss",
        )
    trial = Trial(task, design, Metric(task.model, scoring), n_jobs)
    trial.require_positive_class()
    _ = trial.measurement
    return trial


def _takes_a_model(scoring: Callable[..., Any]) -> bool:
    try:
        inspect.signature(scoring).bind("model", "X", "y")
    except TypeError:
        return False
    return True


def _joined(answers: Sequence[Responses]) -> Responses:
    methods = [method for method in answers[0] if all(method in answer for answer in answers)]
    return {method: np.concatenate([answer[method] for answer in answers]) for method in methods}


def _watched(results: Iterator[R], count: int) -> list[R]:
    done = []
    with Bar() as bar:
        for result in results:
            done.append(result)
            bar("fitting", len(done) / count)
    return done


def _respond(
    methods: tuple[str, ...], labels: Any, task: Task, model: Any, train: IntArray, test: IntArray
) -> Responses:
    return responses(model, task.rows(test, train)[0], methods, labels)


def _score(metric: Metric, task: Task, model: Any, train: IntArray, rows: IntArray) -> float:
    return metric.score_model(model, *task.rows(rows, train), None if task.weights is None else task.weights[rows])


def _test(
    metric: Metric | None,
    methods: tuple[str, ...],
    labels: Any,
    keep: bool,
    task: Task,
    model: Any,
    train: IntArray,
    test: IntArray,
) -> _Outcome:
    return _Outcome(
        _respond(methods, labels, task, model, train, test),
        getattr(model, "classes_", None),
        _score(metric, task, model, train, test) if metric else None,
        model if keep else None,
    )


def _train_score(metric: Metric, task: Task, model: Any, train: IntArray, test: IntArray) -> float:
    return _score(metric, task, model, train, train)


def _jackknife_model(
    metric: Metric, blocks: IntArray, task: Task, model: Any, train: IntArray, test: IntArray
) -> FloatArray:
    return jackknife(lambda kept: _score(metric, task, model, train, test[kept]), blocks[test])

"""`score`: an interval for predictions that anything made."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, overload

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, make_scorer

from evenfold.errors import SplitError, counted, option, shortened
from evenfold.evaluation.answers import Answers, default_scoring, pair_classes, pair_numbers
from evenfold.evaluation.columns import require_rows
from evenfold.evaluation.comparison import Comparison
from evenfold.evaluation.design import checked_weights, group_codes, time_codes
from evenfold.evaluation.measurement import Measurement, Sample
from evenfold.evaluation.result import Evaluation
from evenfold.evaluation.tested import Tested
from evenfold.fitting.scoring import ABOUT_ONE_CLASS, Metric
from evenfold.tables.frames import is_reordered
from evenfold.tables.table import Table
from evenfold.values.column import Column

_OF_NUMBERS = ("r2", "explained", "d2_absolute", "neg_mean_", "neg_median_", "neg_root_", "neg_max_")

Scoring = str | Callable[..., float] | None


@overload
def score(
    y: Any,
    predictions: Mapping[str, Any],
    *,
    scoring: Scoring = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Comparison: ...
@overload
def score(
    y: Any,
    predictions: object,
    *,
    scoring: Scoring = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Evaluation: ...
def score(
    y: Any,
    predictions: object,
    *,
    scoring: Scoring = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Evaluation | Comparison:
    """Score predictions for held-out rows, with a 95% interval.

    Args:
        y: The true values.
        predictions: Labels, numbers, probabilities or logits, with a column for each class if there are more than
            two. A mapping of names to predictions gives a `Comparison`.
        scoring: A scikit-learn scorer or its name, or a function of the truth and the predictions. By default,
            accuracy for labels, AUC for numbers that rank two classes, and R² for other numbers.
        groups: One id for each row, such as its patient. Rows of one group are not independent evidence.
        time: Each row's time, where neighbours in time err alike.
        sample_weight: One weight for each row.
        positive: Which of two classes is the positive one. By default the last in order, or a predicted label 1.

    >>> score([0, 0, 1, 1] * 25, [0.1, 0.6, 0.4, 0.9] * 25).mean
    0.75
    """
    several = predictions if isinstance(predictions, Mapping) else None
    named = {"predictions": predictions} if several is None else several
    if not named:
        raise SplitError("there are no predictions to score", 'give {"name": predictions}')
    for name, other in (*named.items(), ("groups", groups), ("time", time), ("sample_weight", sample_weight)):
        if is_reordered(getattr(y, "index", None), other):
            raise SplitError(
                f"the index of `{name}` is in another order than that of `y`, so rows would be paired wrongly",
                "put it in order with .loc[y.index], or pass .to_numpy() to pair by position",
            )
    truth = Answers.of("y", y)
    sample = _sample(len(truth.values), groups, time, sample_weight)
    results = {}
    for name, given in named.items():
        predicted = Answers.of(str(name), given)
        require_rows(f"`{predicted.name}`", len(predicted.values), len(truth.values))
        metric = _metric(default_scoring(truth, predicted) if scoring is None else scoring)
        tested = _tested(metric, truth, predicted, positive)
        if not metric.known and metric.from_predictions and not isinstance(y, Column | list | tuple):
            tested = replace(tested, truth=y, responses={"predict": np.asarray(given)})  # The user's own types.
        measurement = Measurement.of(metric, sample, replace(tested, weights=sample.weights))
        results[name] = Evaluation(measurement, None, _notes(metric, tested, predicted, positive))
    if several is None:
        return results["predictions"]
    return Comparison.of(results, _is_loss(measurement) if callable(scoring) else False)


def _sample(rows: int, groups: Any, time: Any, sample_weight: Any) -> Sample:
    sample = Sample(np.arange(rows), np.array([rows]))
    if groups is not None:
        sample = replace(sample, groups=group_codes(_columns("groups", groups, rows)))
    if time is not None:
        from evenfold.values.times import read_times

        sample = replace(sample, times=time_codes(read_times(_columns("time", time, rows)[0], None)[0]))
    if sample_weight is not None:
        weights = Answers.of("sample_weight", _columns("sample_weight", sample_weight, rows)[0])
        sample = replace(sample, weights=checked_weights(weights.values))
    return sample


def _columns(name: str, given: Any, rows: int) -> list[Column]:
    if isinstance(given, str):
        raise SplitError(f"`{name}` takes values, not a column's name", f"pass {name}=table[{given!r}]")
    is_read = isinstance(given, list) and given and isinstance(given[0], Column)
    columns = given if is_read else Table().adopt(name, given)
    require_rows(f"`{name}`", len(columns[0]), rows)
    return columns


def _metric(scoring: Any) -> Metric:
    if isinstance(scoring, str):
        return Metric(DummyRegressor() if scoring.startswith(_OF_NUMBERS) else DummyClassifier(), scoring)
    if not callable(scoring):
        raise SplitError(f"{option('scoring')} takes one metric", "call `score` once for each")
    scorer = scoring if isinstance(scoring, type(get_scorer("r2"))) else make_scorer(scoring)
    metric = Metric(DummyRegressor(), scorer)
    return metric if metric.from_predictions else Metric(DummyClassifier(), scorer)


def _tested(metric: Metric, truth: Answers, predicted: Answers, positive: Any) -> Tested:
    if not metric.known and metric.from_predictions:
        return Tested(truth.values, {"predict": predicted.values}, None)
    if not metric.classifier:
        return pair_numbers(truth, predicted, metric.name)
    tested = pair_classes(truth, predicted, positive, wants_labels=metric.from_predictions)
    classes = len(tested.classes) if tested.has_classes else 0
    if classes > 2 and metric.known in (*ABOUT_ONE_CLASS, "roc_auc"):
        averaged = "roc_auc_ovr" if metric.known == "roc_auc" else f"{metric.known}_macro"
        raise SplitError(
            f"{metric.name} is for two classes, and there are {classes:,}", f"use {option('scoring', averaged)}"
        )
    if not set(metric.methods) & set(tested.responses):
        needs = "labels or probabilities" if metric.from_predictions else "probabilities"
        raise SplitError(
            f"{metric.name} needs {needs}, and `{predicted.name}` holds other values",
            "give probabilities from 0 to 1, such as a sigmoid or softmax of logits",
        )
    if classes and metric.known.startswith("roc_auc") and not tested.class_counts.all():
        raise SplitError(f"{metric.name} needs rows of every class in `{truth.name}`", "score more rows")
    return tested


def _notes(metric: Metric, tested: Tested, predicted: Answers, positive: Any) -> tuple[str, ...]:
    if predicted.is_text and tested.has_classes:
        labels = tested.responses["predict"]
        if len(strays := labels[tested.class_counts[labels] == 0]):
            example = shortened(tested.names[strays[0]])
            return (
                f"`{predicted.name}` has {counted(len(strays), 'label')} that no row truly has, such as `{example}`.",
            )
    if len(tested.names) != 2 or positive is not None or tested.names[0] in ("0", "-1"):
        return ()
    ranks = predicted.values.ndim == 1 and not predicted.is_text and not predicted.is_whole
    if not ranks and metric.known not in (*ABOUT_ONE_CLASS, "average_precision"):
        return ()
    other = option("positive", tested.names[0])
    return (f"`{tested.names[1]}` is taken as the positive class; {other} takes the other.",)


def _is_loss(measurement: Measurement) -> bool:
    """Say whether the user's own function gives perfect predictions a lower value than these."""
    tested = measurement.tested
    if tested is None or not measurement.metric.from_predictions:
        return False
    try:
        perfect = replace(tested, responses={"predict": np.asarray(tested.truth)}).score(measurement.metric)
    except (ValueError, TypeError, IndexError):  # Its predictions are of another form than the truth.
        return measurement.metric.bounds == (0, np.inf)
    return perfect < measurement.mean or perfect == measurement.mean == 0

"""Each row's influence on a metric: how far the score would move if the row counted twice.

The common metrics have a formula, and any other gets the jackknife.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenfold.core.arrays import FloatArray, IntArray, run_starts
from evenfold.evaluation.dependence import sums
from evenfold.evaluation.tested import Tested
from evenfold.fitting.scoring import Metric

_MOST_CELLS = 40  # Of a confusion matrix. Each costs one scoring, so past this the jackknife is cheaper.
_NUDGE = 1e-6

Formula = Callable[[Tested], FloatArray]


def _columns(values: NDArray[Any]) -> FloatArray:
    return np.asarray(values, float).reshape(len(values), -1)


def _errors(tested: Tested) -> FloatArray:
    return _columns(tested.truth) - _columns(tested.responses["predict"])


def _right(tested: Tested) -> FloatArray:
    truth, predicted = (each.reshape(len(tested), -1) for each in (tested.truth, tested.responses["predict"]))
    return (truth == predicted).all(axis=1).astype(float)


def _squared(tested: Tested) -> FloatArray:
    return -np.square(_errors(tested)).mean(axis=1)


def _absolute(tested: Tested) -> FloatArray:
    return -np.abs(_errors(tested)).mean(axis=1)


def _relative(tested: Tested) -> FloatArray:
    return -(np.abs(_errors(tested)) / np.maximum(np.abs(_columns(tested.truth)), np.finfo(float).eps)).mean(axis=1)


def _log_chance(tested: Tested) -> FloatArray:
    chances = tested.responses["predict_proba"]
    least = np.finfo(chances.dtype).eps
    return np.log(np.clip(chances[np.arange(len(tested)), tested.codes], least, 1 - least), dtype=float)


def _brier(tested: Tested) -> FloatArray:
    errors = tested.responses["predict_proba"] - (tested.codes[:, None] == np.arange(len(tested.classes)))
    return -np.square(errors).sum(axis=1) / (2 if len(tested.classes) == 2 else 1)


_MEANS_OF_NUMBERS = {
    "neg_mean_squared_error": _squared,
    "neg_mean_absolute_error": _absolute,
    "neg_mean_absolute_percentage_error": _relative,
}
_MEANS_OF_CLASSES = {"accuracy": _right, "neg_log_loss": _log_chance, "neg_brier_score": _brier}


def row_scores(metric: Metric, tested: Tested) -> FloatArray | None:
    """Return each row's own score, if the metric is the mean of those."""
    if metric.known == "accuracy" and metric.classifier:
        return _right(tested)
    formula = (_MEANS_OF_CLASSES if tested.has_classes else _MEANS_OF_NUMBERS).get(metric.known)
    return formula(tested) if formula else None


def _centred(values: FloatArray, shares: FloatArray) -> FloatArray:
    """Return the influence on a weighted mean."""
    return shares * (values - shares @ values)


def _r2(tested: Tested) -> FloatArray:
    truth, shares = _columns(tested.truth), tested.shares
    errors, spreads = np.square(_errors(tested)), np.square(truth - shares @ truth)
    variance = np.where((shares @ spreads) > 0, shares @ spreads, np.inf)
    return shares * ((spreads * (shares @ errors) / variance - errors) / variance).mean(axis=1)


def _root_squared(tested: Tested) -> FloatArray:
    errors = np.square(_errors(tested))
    mean = tested.shares @ errors
    return tested.shares * ((mean - errors) / np.where(mean > 0, 2 * np.sqrt(mean), np.inf)).mean(axis=1)


def _median_absolute(tested: Tested) -> FloatArray:
    """The jackknife fails on a median. The density that its error needs comes from two quantiles around it."""
    errors, band = np.abs(_errors(tested)), min(len(tested) ** -0.5, 0.5)
    low, median, high = np.quantile(errors, [0.5 - band, 0.5, 0.5 + band], axis=0)
    return _centred((np.sign(median - errors) * (high - low) / (4 * band)).mean(axis=1), tested.shares)


def _levels(tested: Tested, place: int) -> tuple[IntArray, FloatArray, FloatArray]:
    """Rank the rows for one class, with ties. Return each row's level, and each level's weight in and out of it."""
    ranking = tested.ranking(place)
    order = ranking.argsort()
    level = np.empty(len(order), np.intp)
    level[order] = run_starts(ranking[order]).cumsum() - 1
    inside = tested.codes == place
    return level, sums(level, tested.shares * inside), sums(level, tested.shares * ~inside)


def _auc_of(tested: Tested, place: int) -> FloatArray:
    """Each row counts for the share of the other side that it is ranked rightly against, as in DeLong's method."""
    level, inside, outside = _levels(tested, place)
    beaten = (outside.cumsum() - outside / 2) / outside.sum()
    beating = 1 - (inside.cumsum() - inside / 2) / inside.sum()
    auc = inside @ beaten / inside.sum()
    terms = (beaten - auc) / inside.sum(), (beating - auc) / outside.sum()
    return tested.shares * np.where(tested.codes == place, terms[0][level], terms[1][level])


def _auc(tested: Tested) -> FloatArray:
    places = [1] if len(tested.classes) == 2 else range(len(tested.classes))
    return np.mean([_auc_of(tested, place) for place in places], axis=0)


def _average_precision(tested: Tested) -> FloatArray:
    level, inside, outside = _levels(tested, tested.positive)
    found = np.maximum((inside + outside)[::-1].cumsum()[::-1], np.finfo(float).tiny)
    precision, recall = inside[::-1].cumsum()[::-1] / found, inside / inside.sum()
    # A row also changes the precision at every level below its own.
    lowered, raised = (recall * precision / found).cumsum(), (recall * (1 - precision) / found).cumsum()
    own = (precision - recall @ precision) / inside.sum()
    return tested.shares * np.where(tested.codes == tested.positive, (own + raised)[level], -lowered[level])


def _cells(tested: Tested) -> IntArray:
    """Return each row's cell in the confusion matrix."""
    predicted = np.searchsorted(tested.classes, tested.responses["predict"])
    return tested.codes * (len(tested.classes) + 1) + predicted


def _by_cell(metric: Metric, tested: Tested) -> FloatArray:
    """A metric of labels sees only the confusion matrix, so nudge each of its cells in turn."""
    _, first, cell = np.unique(_cells(tested), return_index=True, return_inverse=True)
    matrix, weights = tested.take(first), sums(cell, tested.shares)
    with warnings.catch_warnings(action="ignore"):  # The score itself has given them.
        score = replace(matrix, weights=weights).score(metric)
        nudged = [replace(matrix, weights=weights + each).score(metric) for each in np.eye(len(first)) * _NUDGE]
    return _centred((np.array(nudged) - score)[cell] / _NUDGE, tested.shares)


_OF_NUMBERS = {"r2": _r2, "neg_root_mean_squared_error": _root_squared, "neg_median_absolute_error": _median_absolute}
_OF_TWO_CLASSES = {"roc_auc": _auc, "roc_auc_ovo": _auc, "average_precision": _average_precision}
_OF_LABELS = ("balanced_accuracy", "f1", "jaccard", "matthews_corrcoef", "precision", "recall")


def find_formula(metric: Metric, tested: Tested) -> Formula | None:
    """Return the function that gives each row's influence on this metric, if there is one."""
    if tested.classes is None:
        return _OF_NUMBERS.get(metric.known)
    if not tested.has_classes:
        return None
    if metric.known.startswith(_OF_LABELS) and len(np.unique(_cells(tested))) <= _MOST_CELLS:
        return lambda some: _by_cell(metric, some)
    if not tested.class_counts.all():
        return None
    if metric.known == "roc_auc_ovr":
        return _auc
    return _OF_TWO_CLASSES.get(metric.known) if len(tested.classes) == 2 else None


def jackknife(score: Callable[[IntArray], float], blocks: IntArray) -> FloatArray:
    """Leave out each block in turn, and share what that changes among its rows. `score` takes the rows to keep."""
    _, blocks, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
    changes = np.zeros(len(sizes))
    if len(sizes) > 1:
        with warnings.catch_warnings(action="ignore"):
            whole = score(np.arange(len(blocks)))
            for block in range(len(sizes)):
                try:
                    changes[block] = whole - score((blocks != block).nonzero()[0])
                except ValueError:  # The block held all of a class. The interval allows for rare classes by itself.
                    continue
    changes = np.nan_to_num(changes, posinf=0, neginf=0) * (1 - sizes / len(blocks))
    return (changes / sizes)[blocks] - changes.sum() / len(blocks)


def deciding_share(metric: Metric, tested: Tested) -> float:
    """Return the share of rows that this metric rests on. Recall with 2% positives rests on 2% of them."""
    name = metric.family
    rests_on_all = name.endswith(("_micro", "_weighted")) or not name.startswith((*_OF_LABELS, *_OF_TWO_CLASSES))
    if rests_on_all or not tested.has_classes:
        return 1.0
    shares = tested.class_counts / len(tested)
    if metric.known == "precision":
        return float(np.mean(tested.responses["predict"] == tested.classes[tested.positive]))
    if metric.known in ("f1", "recall", "jaccard", "average_precision"):
        return float(shares[tested.positive])
    return float(shares[shares > 0].min() * np.count_nonzero(shares))

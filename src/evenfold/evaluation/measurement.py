"""One metric on the rows of some splits: its scores, its interval, and what a reader should be told."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.errors import SplitError, counted, shortened
from evenfold.evaluation.dependence import Dependence, sums
from evenfold.evaluation.influence import deciding_share, find_formula, jackknife, row_scores
from evenfold.evaluation.intervals import Estimate, Interval
from evenfold.evaluation.tested import Tested
from evenfold.fitting.scoring import Metric

_TINY_FOLD = 10  # Rows. Within fewer, R² and its like are mostly noise.
_SMALL_FOLD, _SLIVER = 30, 0.05  # They are still far too low within this many, which tells where folds are slivers.
_UNBIASED_FOLD = 200  # From here on, the mean over folds and the pooled score agree.
_FEW_OF_A_CLASS = 5  # Within one fold. F1 and precision are biased below this.
_UNBIASED = ("roc_auc", "recall", "balanced_accuracy")  # These only need every class to be there.
_FEW = 20  # Groups, or rows of a class. With fewer, the reader is told why the interval is wide.


@dataclass(frozen=True)
class Sample:
    """The tests of all splits, end to end."""

    rows: IntArray  # Positions in the data.
    sizes: IntArray  # Of each split.
    weights: FloatArray | None = None  # These three have an entry for each row of the data.
    groups: IntArray | None = None
    times: IntArray | None = None
    inflation: float = 1.0

    @cached_property
    def splits(self) -> IntArray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def places(self) -> list[IntArray]:
        """Return each split's places in `rows`."""
        return [np.arange(start, end) for start, end in pairwise([0, *self.sizes.cumsum().tolist()])]

    def pooled(self) -> "Sample":
        return replace(self, sizes=np.array([len(self.rows)]))

    def means(self, values: FloatArray) -> FloatArray:
        """Return each split's mean of one value for each test."""
        if len(self.sizes) == len(self.rows):
            return values
        return sums(self.splits, values * self._test_weights) / sums(self.splits, self._test_weights)

    @cached_property
    def _test_weights(self) -> FloatArray:
        return np.ones(len(self.rows)) if self.weights is None else self.weights[self.rows]

    @cached_property
    def shares(self) -> FloatArray:
        """Each test's share of its own split."""
        return self._test_weights / sums(self.splits, self._test_weights)[self.splits]

    @cached_property
    def dependence(self) -> Dependence:
        return Dependence.of(self.rows, self.shares / len(self.sizes), self.groups, self.times, self.splits)


@dataclass(frozen=True)
class Measurement:
    """Scores are made at once, and all else when it is first asked for."""

    metric: Metric
    sample: Sample
    scores: FloatArray
    tested: Tested | None  # None if the scorer needs the model itself.
    jackknife_models: Callable[[IntArray], FloatArray] | None = None  # For such a scorer: from blocks to influence.
    was_pooled: bool = False

    def __post_init__(self) -> None:
        if not np.isfinite(self.scores).all():
            where = f"split {np.isfinite(self.scores).argmin()}" if len(self.scores) > 1 else "these rows"
            raise SplitError(
                f"{self.metric.name} is not defined on {where}",
                "there are too few rows, a class is lacking, or a prediction is not finite; try another metric",
            )

    @classmethod
    def of(cls, metric: Metric, sample: Sample, tested: Tested, may_pool: bool = True) -> "Measurement":
        by_row = row_scores(metric, tested)
        plain_mean = by_row is not None and sample.weights is None
        pool = may_pool and not plain_mean and _too_small(metric, sample, tested)
        sample = sample.pooled() if pool else sample
        if by_row is not None:
            scores = sample.means(by_row)
        else:
            scores = np.array([part.score(metric) for part in _parts(sample, tested)])
        return cls(metric, sample, scores, tested, was_pooled=pool)

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @cached_property
    def estimate(self) -> Estimate:
        sample, (within, by_block) = self.sample, self._within_splits()
        influence = (within + sample.shares * (self.scores - self.mean)[sample.splits]) / len(self.scores)
        deciding = 1.0 if self.tested is None else deciding_share(self.metric, self.tested)
        step = sample.dependence.row_share / max(deciding, sample.dependence.row_share)
        low, high = self.metric.bounds
        bounds = (low, high) if low - 1e-9 <= self.mean <= high + 1e-9 else (-math.inf, math.inf)
        dependence = sample.dependence.in_blocks() if by_block else sample.dependence
        return Estimate(self.mean, influence, dependence, bounds, step, sample.inflation)

    @cached_property
    def interval(self) -> Interval:
        low, high = self.estimate.interval()
        if (pooled := self._pooled_score()) is None:
            return low, high
        # Small folds bias any metric that is not a mean over rows, so the interval holds the pooled score's too.
        other = self.estimate.interval(pooled)
        return min(low, other[0]), max(high, other[1])

    @cached_property
    def notes(self) -> list[str]:
        notes, dependence, tested = [], self.sample.dependence, self.tested
        if self.was_pooled:
            notes.append(f"Some folds are too small for {self.metric.name}, so it is computed once, on all of them.")
        if dependence.groups is not None and dependence.group_count == 1:
            notes.append("Only one group was tested, so the interval says nothing about other groups.")
        elif dependence.groups is not None and dependence.group_count < min(_FEW, dependence.row_count):
            notes.append(f"Only {dependence.group_count} groups were tested, so the interval is widened.")
        if tested is not None and deciding_share(self.metric, tested) < 1:
            once = np.unique(self.sample.rows, return_index=True)[1]
            counts = np.bincount(tested.codes[once], minlength=len(tested.classes))
            if counts.min() < _FEW:
                label = shortened((tested.names or tested.classes)[int(counts.argmin())])
                rows = counted(int(counts.min()), "tested row")
                notes.append(f"The class `{label}` has only {rows}, so the interval is widened.")
        return notes

    def _within_splits(self) -> tuple[FloatArray, bool]:
        """Return each test's influence on the score of its own split, and whether it is known by block only."""
        metric, sample, tested = self.metric, self.sample, self.tested
        if tested is None:
            assert self.jackknife_models is not None
            return self.jackknife_models(sample.dependence.blocks), True
        if (by_row := row_scores(metric, tested)) is not None:
            return sample.shares * (by_row - self.scores[sample.splits]), False
        parts = _parts(sample, tested)
        if formula := find_formula(metric, tested):
            return np.concatenate([formula(part) for part in parts]), False
        blocks = [sample.dependence.blocks[places] for places in sample.places()]
        return np.concatenate([self._jackknife(*each) for each in zip(parts, blocks, strict=True)]), True

    def _jackknife(self, part: Tested, blocks: IntArray) -> FloatArray:
        return jackknife(lambda kept: part.take(kept).score(self.metric), blocks)

    def _pooled_score(self) -> float | None:
        tested, sizes = self.tested, self.sample.sizes
        if tested is None or len(sizes) == 1 or not self.metric.known or self.metric.known.startswith(_UNBIASED):
            return None
        if sizes.min() * deciding_share(self.metric, tested) >= _UNBIASED_FOLD or not self.metric.supervised:
            return None
        if row_scores(self.metric, tested) is not None:
            return None
        with warnings.catch_warnings(action="ignore"):
            return tested.score(self.metric)


def _parts(sample: Sample, tested: Tested) -> list[Tested]:
    return [tested] if len(sample.sizes) == 1 else [tested.take(places) for places in sample.places()]


def _too_small(metric: Metric, sample: Sample, tested: Tested) -> bool:
    """Say whether the metric means nothing within some split."""
    if len(sample.sizes) == 1:
        return False
    smallest = sample.sizes.min()
    if tested.has_classes:
        classes = len(tested.classes)
        if smallest < classes:
            return True
        counts = np.bincount(sample.splits * classes + tested.codes, minlength=len(sample.sizes) * classes)
        return bool(counts.min() < (1 if metric.family.startswith(_UNBIASED) else _FEW_OF_A_CLASS))
    if smallest < _TINY_FOLD or (smallest < _SMALL_FOLD and smallest < _SLIVER * sample.dependence.row_count):
        return True
    # R² divides by the variance of the truth, which a fold of one group may lack.
    truth = np.asarray(tested.truth)
    return metric.bounds[1] == 1 and any((truth[places] == truth[places[0]]).all() for places in sample.places())

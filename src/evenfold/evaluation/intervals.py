"""Intervals for a score whose folds share training rows (Nadeau and Bengio 2003)."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.ranks import permutation

_BLOCKS = 40


def half_width(samples: FloatArray, overlap: float, level: float = 0.95) -> float:
    """The variance of the mean is taken as `(1 / splits + test rows / training rows)` times that of one split."""
    if len(samples) < 2:
        return np.inf
    quantile = stdtrit(len(samples) - 1, (1 + level) / 2)
    return float(quantile * np.sqrt((1 / len(samples) + overlap) * samples.var(ddof=1)))


def pseudo_scores(score: Callable[[IntArray], float], rows: int) -> FloatArray:
    """Return jackknife values, which vary as the scores of folds would, for a metric that is only defined pooled."""
    blocks = min(_BLOCKS, rows)
    block = permutation(rows, 0) % blocks
    without = np.array([score((block != each).nonzero()[0]) for each in range(blocks)])
    return blocks * score(np.arange(rows)) - (blocks - 1) * without

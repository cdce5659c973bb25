"""scikit-learn's random draws, replayed, so that the same `RandomState` picks the same rows and is left the same.

All of them are shuffles, and what a shuffle draws depends only on the length of what it shuffles. So each function
here shuffles arrays of the same lengths in the same order as scikit-learn does, and is free in everything else.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.random import RandomState

from evenfold.core.arrays import IntArray, code_type, run_starts, spans
from evenfold.core.ranks import order
from evenfold.model_selection.base import Pair
from evenfold.model_selection.sizes import Sizes


def holdout(count: int, sizes: Sizes, state: RandomState) -> Pair:
    """Shuffle all rows. Test takes the first of them, and train the next."""
    shuffled = state.permutation(count)
    return shuffled[sizes.test : sizes.test + sizes.train], shuffled[: sizes.test]


def folds(sizes: tuple[int, ...], state: RandomState) -> IntArray:
    """Shuffle all rows, and cut them into folds of these sizes. Return each row's fold."""
    fold_of = np.empty(sum(sizes), code_type(len(sizes)))
    fold_of[state.permutation(len(fold_of))] = np.arange(len(sizes), dtype=fold_of.dtype).repeat(sizes)
    return fold_of


def stratified_holdouts(codes: IntArray, counts: IntArray, sizes: Sizes, state: RandomState) -> Iterator[Pair]:
    """Yield hold-outs without end: shuffle each class, give its first rows to train and the next to test."""
    by_class, starts = _rows_by_class(codes, len(counts)), counts.cumsum() - counts
    rows = np.empty_like(by_class)
    while True:
        in_train = _apportion(counts, sizes.train - sizes.spare, state)
        in_test = _apportion(counts - in_train, sizes.test, state)
        rows[:] = by_class
        _shuffle_runs(rows, counts, state)
        train, test = _runs(rows, starts, in_train), _runs(rows, starts + in_train, in_test)
        state.shuffle(train)
        state.shuffle(test)
        if sizes.spare:
            train = np.append(train, rows[spans(starts + in_train + in_test, counts - in_train - in_test)])
        yield train, test


def stratified_folds(codes: IntArray, quota: IntArray, state: RandomState) -> IntArray:
    """Return each row's fold: a class lists the folds that its row of `quota` asks for, and shuffles that list."""
    classes, fold_count = quota.shape
    dealt = np.tile(np.arange(fold_count, dtype=code_type(fold_count)), classes).repeat(quota.reshape(-1))
    _shuffle_runs(dealt, quota.sum(axis=1), state)
    fold_of = np.empty_like(dealt)
    fold_of[_rows_by_class(codes, classes)] = dealt
    return fold_of


def _apportion(counts: IntArray, wanted: int, state: RandomState) -> IntArray:
    """Share `wanted` rows among classes by largest remainder. Classes with equal remainders draw lots."""
    # The order of these float operations decides which remainders come out equal.
    exact = counts / counts.sum() * wanted
    shares = exact.astype(np.int64)
    claims = shares - exact
    queue, short = claims.argsort(kind="stable"), wanted - int(shares.sum())
    edges = np.append(run_starts(claims[queue]).nonzero()[0], len(queue))
    _shuffle_runs(queue, np.diff(edges)[edges[:-1] < short], state)
    shares[queue[:short]] += 1
    return shares


def _rows_by_class(codes: IntArray, classes: int) -> IntArray:
    """Return the rows of the first class in ascending order, then those of the second, and so on."""
    narrow = codes.astype(code_type(classes), copy=False)
    # NumPy has a radix sort for integers of up to two bytes only.
    return narrow.argsort(kind="stable") if narrow.itemsize <= 2 else order(narrow.astype(np.uint32))


def _shuffle_runs(values: IntArray, lengths: IntArray, state: RandomState) -> None:
    for start, stop in pairwise([0, *lengths.cumsum().tolist()]):
        state.shuffle(values[start:stop])


def _runs(values: IntArray, starts: IntArray, lengths: IntArray) -> IntArray:
    stops = starts + lengths
    return np.concatenate([values[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)])

"""How far a random split would flatter a quick model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from evenfold.advice.survey import Survey
from evenfold.advice.suspects import Suspect, as_texts, is_prose
from evenfold.core.arrays import BoolArray, FloatArray, IntArray, threaded
from evenfold.core.ranks import permutation
from evenfold.errors import SplitError
from evenfold.evaluation.features import class_codes, feature_matrix
from evenfold.evaluation.intervals import SHARED_TRAINING
from evenfold.evaluation.predictions import score
from evenfold.ties.images import holds_images
from evenfold.ties.text import WORD
from evenfold.values.column import Column
from evenfold.values.typed import as_numbers, is_classes, typed
from evenfold.values.variety import may_be_id

# Unpruned trees remember their rows, as large models do. These sizes keep one measurement under a second.
_ROWS, _TREES, _FOLDS, _MOST_COLUMNS, _MOST_CLASSES = 6_000, 20, 3, 100, 100
_FEWEST_ROWS, _FEWEST_UNITS = 60, 60
_STRETCH = 50  # Rows that are next to each other in time, and are sampled together.
_TOPICS, _WORD_SLOTS, _MOST_CHARACTERS = 32, 1 << 13, 500  # A text becomes this many numbers, from its start.


@dataclass(frozen=True)
class Flattery:
    """A quick model's score on the same rows, under a random split and under one that lets no tie cross."""

    scoring: str
    random: float
    honest: float
    clear: bool  # The random split's lead is more than chance explains.

    @property
    def lead(self) -> float:
        return self.random - self.honest


def measure(survey: Survey, suspects: Sequence[Suspect]) -> dict[Suspect, Flattery]:
    """Measure each suspect that can be. That takes a target, some features, and enough rows."""
    samples = {each: _sample(survey, each) for each in suspects}
    if not samples or not survey.target or survey.target[0].is_matrix or not (places := _features(survey, suspects)):
        return {}
    rows = np.unique(np.concatenate([each.rows[chosen] for each, (chosen, _) in samples.items()]))
    with warnings.catch_warnings(action="ignore"):  # The user did not ask for this model, and cannot mend it.
        X, y = _matrix(survey.take(places, rows)), _target(survey.target[0].take(rows))
        if X is None or y is None:
            return {}
        found = {}
        for suspect, (chosen, units) in samples.items():
            at = rows.searchsorted(suspect.rows[chosen])
            known = np.isfinite(y[at]) if y.dtype.kind == "f" else y[at] > 0
            if flattery := _compare(X[at[known]], y[at[known]], units[known], suspect.kind == "time", survey.seed):
                found[suspect] = flattery
    return found


def _sample(survey: Survey, suspect: Suspect) -> tuple[IntArray, IntArray]:
    """Draw whole units, since a row's ties would seldom be drawn with it. Return places in `rows`, and their units."""
    units = suspect.units
    if suspect.kind == "time":
        sizes = np.bincount(units)
        units = ((sizes.cumsum() - sizes) // min(_STRETCH, len(units) // _FEWEST_UNITS + 1))[units]
    units = np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(units)
    order = permutation(len(sizes), survey.seed)
    drawn = np.zeros(len(sizes), bool)
    drawn[order[: max(int(sizes[order].cumsum().searchsorted(_ROWS)) + 1, _FEWEST_UNITS)]] = True
    chosen = survey.thinned(drawn[units].nonzero()[0], _ROWS)
    return chosen, units[chosen]


def _features(survey: Survey, suspects: Sequence[Suspect]) -> list[int]:
    """Choose what a user would: no ids, and no entities unless the table has little else."""
    named = [place for each in suspects if each.kind == "entity" for place in each.places]
    times = [place for each in suspects if each.kind == "time" for place in each.places]
    plain = [
        place
        for place, column in survey.sample.items()
        if place not in (*named, *times) and not (column.is_matrix or holds_images(column) or may_be_id(column))
    ][:_MOST_COLUMNS]
    enough = len(plain) > 1 or any(is_prose(survey.sample[place]) for place in plain)
    return [*plain, *times] if enough else [*plain, *times, *named]


def _matrix(columns: Sequence[Column]) -> FloatArray | None:
    prose = [is_prose(column) for column in columns]
    plain = feature_matrix([column for column, is_text in zip(columns, prose, strict=True) if not is_text])
    blocks = [] if plain is None else [plain]
    if texts := [as_texts(column) for column, is_text in zip(columns, prose, strict=True) if is_text]:
        blocks.append(_topics(texts))
    return np.hstack(blocks).astype(np.float32) if blocks else None


def _topics(texts: Sequence[pl.Series]) -> FloatArray:
    """Turn each row's texts into a few numbers that say which words it uses."""
    joined = pl.select(pl.concat_str([each.str.slice(0, _MOST_CHARACTERS) for each in texts], separator=" "))
    words = joined.to_series().str.to_lowercase().str.extract_all(WORD).to_list()
    counts = HashingVectorizer(analyzer=list, n_features=_WORD_SLOTS, alternate_sign=False).transform(words)
    return TruncatedSVD(_TOPICS, n_iter=2, random_state=0).fit_transform(TfidfTransformer().fit_transform(counts))


def _target(column: Column) -> NDArray[Any] | None:
    """Return numbers, NaN where missing; or classes from 1, 0 where missing; or None for a target of other kinds."""
    values = typed(column)
    if not is_classes(values):
        return as_numbers(values)
    codes = class_codes(values)
    counts = np.bincount(codes)
    if 2 * len(counts) > len(codes):
        return None
    # Each class takes memory in every node of a tree, so the rarest count as one.
    rank = np.minimum((-counts).argsort(kind="stable").argsort(), _MOST_CLASSES)
    return np.where(codes > 0, rank[codes] + 1, 0)


def _compare(X: FloatArray, y: NDArray[Any], units: IntArray, in_time: bool, seed: int) -> Flattery | None:
    if len(y) < _FEWEST_ROWS or (y == y[0]).all():
        return None
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    order = np.arange(len(sizes)) if in_time else permutation(len(sizes), seed + 1)
    fold_of_unit = np.empty(len(sizes), np.intp)
    fold_of_unit[order] = (sizes[order].cumsum() - sizes[order] // 2 - 1) * _FOLDS // len(y)
    honest = fold_of_unit[units]
    tested = honest == honest.max() if in_time else np.ones(len(y), bool)
    if not np.ptp(honest) or (y[tested] == y[tested][0]).all():
        return None
    if y.dtype.kind != "f":
        y = np.unique(y, return_inverse=True)[1]
    scoring = "r2" if y.dtype.kind == "f" else "roc_auc" if y.max() == 1 else "accuracy"
    dealt = {"random": permutation(len(y), seed + 2) % _FOLDS, "honest": honest}
    predicted = {name: _out_of_fold(X, y, folds, tested, scoring) for name, folds in dealt.items()}
    try:
        result = score(y[tested], predicted, scoring=scoring, groups=units[tested])
    except SplitError:  # Such as numbers too large to square.
        return None
    # These are cross-validated scores, which vary more than those of fixed predictions.
    (lead,) = result.differences
    clear = lead.better == "random" and lead.mean > SHARED_TRAINING * (lead.mean - lead.interval[0])
    return Flattery(scoring, result["random"].mean, result["honest"].mean, clear)


def _out_of_fold(X: FloatArray, y: NDArray[Any], folds: IntArray, tested: BoolArray, scoring: str) -> FloatArray:
    predicted = np.zeros(len(y))
    # With two classes, a regression on 0 and 1 grows the same trees, and gives the chance of a 1.
    kind = ExtraTreesClassifier if scoring == "accuracy" else ExtraTreesRegressor

    def predict(rows: BoolArray) -> FloatArray:
        model = kind(_TREES, max_features=min(X.shape[1], 2 + int(X.shape[1] ** 0.5)), random_state=0)
        return model.fit(X[~rows], y[~rows]).predict(X[rows])

    masks = [folds == fold for fold in np.unique(folds[tested])]
    for rows, values in zip(masks, threaded(predict, masks), strict=True):
        predicted[rows] = values
    return predicted[tested]

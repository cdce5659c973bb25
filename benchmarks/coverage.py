"""How often the 95% interval holds the truth. Run `python -m benchmarks.coverage [TRIALS [WORDS...]]`.

Each trial draws a sample and gives it to `evaluate`. The truth is the score, on very many new rows, of the model that
is fitted on the whole sample. That model's predictions for a second sample go to `score`, and have the same truth.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtri, stdtrit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evenfold.evaluation import compare, evaluate, score

WEIGHTS = np.array([1.5, -1, 0.5, 0, 0])
SQUARED = "neg_mean_squared_error"


class Discriminant(ClassifierMixin, BaseEstimator):
    """Linear discriminant analysis on some columns, without the input checks that would take most of the time."""

    def __init__(self, columns=slice(None)):
        self.columns = columns

    def fit(self, X, y):
        X, self.classes_ = X[:, self.columns], np.array([0, 1])
        means = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.slope_ = np.linalg.solve(np.cov(X - means[y], rowvar=False), means[1] - means[0])
        self.offset_ = np.log(y.mean() / (1 - y.mean())) - means.mean(axis=0) @ self.slope_
        return self

    def predict_proba(self, X):
        chance = expit(X[:, self.columns] @ self.slope_ + self.offset_)
        return np.column_stack([1 - chance, chance])

    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.5).astype(int)


def classes(random, rows, share=0.5, distance=1.0):
    """Two normal clouds whose centres are `distance` apart."""
    y = np.zeros(rows, int)
    while min(y.sum(), rows - y.sum()) < 2:
        y = (random.random(rows) < share).astype(int)
    return random.normal(size=(rows, 5)) + np.outer(y, distance * WEIGHTS / np.linalg.norm(WEIGHTS)), y, None


def numbers(random, rows, signal=1.0, shape=lambda y: y):
    X = random.normal(size=(rows, 5))
    return X, shape(signal * X @ WEIGHTS + random.normal(size=rows)), None


def grouped(random, rows, size=5, spread=0.0, threshold=False):
    """Rows of a group share half of the variance of their features and of their noise. Sizes are lognormal."""
    count = rows // size
    sizes = random.lognormal(sigma=spread, size=count)
    groups = np.repeat(np.arange(count), np.maximum(1, np.round(sizes / sizes.mean() * size).astype(int)))
    X, noise = np.split(random.normal(size=(len(groups), 6)) + random.normal(size=(count, 6))[groups], [5], axis=1)
    y = (X @ WEIGHTS + noise[:, 0]) / np.sqrt(2)
    return X / np.sqrt(2), (y > 0).astype(int) if threshold else y, groups


def series(random, rows):
    """Each error is 0.9 of the one before it, and some new noise."""
    X, noise = random.normal(size=(rows, 5)), lfilter([0.19**0.5], [1, -0.9], random.normal(size=rows + 100))
    return X, X @ WEIGHTS + noise[100:], None


@dataclass
class Cell:
    scoring: str
    draw: Callable
    rows: int
    model: object
    cv: Callable = lambda seed: 5
    new_rows: int = 30_000


LINEAR, LDA = LinearRegression(), Discriminant()
CELLS = {
    "2% positives of 5,000": Cell("accuracy", partial(classes, share=0.02, distance=1.5), 5000, LDA, new_rows=200_000),
    "5% positives of 1,000": Cell("accuracy", partial(classes, share=0.05, distance=1.5), 1000, LDA),
    "20% positives of 500, weak signal": Cell("accuracy", partial(classes, share=0.2, distance=0.5), 500, LDA),
    "0.99 on 100 rows": Cell("accuracy", partial(classes, distance=2 * ndtri(0.992)), 100, LDA),
    "no signal, 200 rows": Cell("accuracy", partial(classes, distance=0), 200, LDA),
    "an unpruned tree, 200 rows": Cell("accuracy", classes, 200, DecisionTreeClassifier(random_state=0)),
    "5 x 5 repeated stratified folds, 20% of 300": Cell(
        "accuracy",
        partial(classes, share=0.2),
        300,
        LDA,
        lambda seed: RepeatedStratifiedKFold(n_repeats=5, random_state=seed),
    ),
    "one hold-out of 100": Cell(
        "accuracy", classes, 500, LDA, lambda seed: ShuffleSplit(1, test_size=100, random_state=seed)
    ),
    "6 groups of 50, classes": Cell("accuracy", partial(grouped, size=50, threshold=True), 300, LDA, new_rows=200_000),
    "50 rows, strong signal": Cell("roc_auc", partial(classes, distance=2.5), 50, LDA),
    "1,000 rows, weak signal": Cell("roc_auc", partial(classes, distance=0.25), 1000, LDA),
    "5% positives of 200": Cell("f1", partial(classes, share=0.05, distance=2.5), 200, LDA),
    "20% positives of 200": Cell("neg_log_loss", partial(classes, share=0.2, distance=2), 200, LDA),
    "100 rows": Cell("r2", numbers, 100, LINEAR),
    "200 rows, weak signal": Cell("r2", partial(numbers, signal=0.1), 200, LINEAR),
    "linear, 200 rows": Cell(SQUARED, numbers, 200, LINEAR),
    "a tree, 200 rows": Cell(SQUARED, numbers, 200, DecisionTreeRegressor(max_depth=4, random_state=0)),
    "weak signal, 200 rows": Cell(SQUARED, partial(numbers, signal=0.1), 200, LINEAR),
    "lognormal target, 200 rows": Cell(
        SQUARED, partial(numbers, signal=0.3, shape=lambda y: np.exp(y / 1.147)), 200, LINEAR, new_rows=500_000
    ),
    "40 groups of 5": Cell(SQUARED, grouped, 200, LINEAR),
    "40 groups of 5, a tree": Cell(SQUARED, grouped, 200, DecisionTreeRegressor(max_depth=4, random_state=0)),
    "6 groups of 50": Cell(SQUARED, partial(grouped, size=50), 300, LINEAR, new_rows=200_000),
    "40 uneven groups": Cell(SQUARED, partial(grouped, size=10, spread=1), 400, LINEAR, new_rows=200_000),
    "100 one-step time folds, errors correlated at 0.9": Cell(
        SQUARED, series, 200, LINEAR, lambda seed: TimeSeriesSplit(100, test_size=1), 200_000
    ),
}


def coverage(cell, trials):
    """Return the coverage of `evaluate` and of `score`, and the width of the first against one from fold scores.

    That one is Nadeau and Bengio's, with Student's t. The width is a ratio of means, and NaN without five folds.
    """
    random, scorer = np.random.default_rng(0), get_scorer(cell.scoring)
    new_X, new_y, _ = cell.draw(random, cell.new_rows)
    found = []
    for seed in range(trials):
        X, y, groups = cell.draw(random, cell.rows)
        result = evaluate(cell.model, X, y, cv=cell.cv(seed), groups=groups, scoring=cell.scoring, seed=seed)
        model = clone(cell.model).fit(X, y)
        X, y, groups = cell.draw(random, cell.rows)
        predictions = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)
        time = np.arange(len(y)) if cell.draw is series else None
        held_out = score(y, predictions, scoring=cell.scoring, groups=groups, time=time)
        truth = np.mean(model.predict(new_X) == new_y) if cell.scoring == "accuracy" else scorer(model, new_X, new_y)
        from_folds = (
            2 * stdtrit(4, 0.975) * np.sqrt(0.45 * result.scores.var(ddof=1)) if len(result.scores) == 5 else np.nan
        )
        holds = [low <= truth <= high for low, high in (result.interval, held_out.interval)]
        found.append([*holds, np.ptp(result.interval), from_folds])
    evaluated, scored, width, from_folds = np.mean(found, axis=0)
    return evaluated, scored, width / from_folds


def rivals(random, rows, first, second):
    """Two sets of five columns, on which the best accuracies are `first` and `second`."""
    y = (random.random(rows) < 0.5).astype(int)
    X = random.normal(size=(rows, 10))
    X[:, [0, 5]] += np.outer(y, 2 * ndtri([first, second]))
    return X, y


def shared_signal(random, rows):
    """Both sets hold the one useful column, and they differ only in their noise."""
    X, y = rivals(random, rows, 0.8, 0.8)
    X[:, 5] = X[:, 0]
    return X, y


CONTESTS = {
    "equal at 0.80, 1,000 rows": partial(rivals, rows=1000, first=0.8, second=0.8),
    "equal at 0.80, 100 rows": partial(rivals, rows=100, first=0.8, second=0.8),
    "equal, and alike but for noise, 1,000 rows": partial(shared_signal, rows=1000),
    "equal, with no signal, 200 rows": partial(rivals, rows=200, first=0.5, second=0.5),
    "0.80 against 0.75, 1,000 rows": partial(rivals, rows=1000, first=0.8, second=0.75),
}


def winners(draw, trials):
    """Return the share of trials in which `compare` names a winner."""
    random, models = np.random.default_rng(0), {"a": Discriminant(slice(5)), "b": Discriminant(slice(5, 10))}
    return np.mean([compare(models, *draw(random), seed=seed).best is not None for seed in range(trials)])


def main(trials=1000, *words):
    warnings.simplefilter("ignore")
    wanted = lambda title: not words or any(word in title for word in words)
    print("| Metric | Sample | `evaluate` | `score` | Width |\n|---|---|--:|--:|--:|")
    for title, cell in CELLS.items():
        if wanted(f"{cell.scoring} {title}"):
            evaluated, scored, width = coverage(cell, int(trials))
            shown = "" if np.isnan(width) else f"{width:.2f}"
            print(f"| {cell.scoring} | {title} | {evaluated:.1%} | {scored:.1%} | {shown} |", flush=True)
    print("\n| Accuracy of two models | A winner is named |\n|---|--:|")
    for title, draw in CONTESTS.items():
        if wanted(title):
            print(f"| {title} | {winners(draw, int(trials)):.1%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

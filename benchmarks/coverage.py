"""How often the 95% interval holds the true error. Run `python -m benchmarks.coverage`."""

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import evenfold

WEIGHTS = np.array([1.5, -1, 0.5, 0, 0])


def sample(random, rows, grouped):
    """With groups, five rows share part of their features and of their noise."""
    groups = np.arange(rows) // (5 if grouped else 1)
    X = (random.normal(size=(rows, 5)) + random.normal(size=(rows, 5))[groups]) / np.sqrt(2)
    noise = (random.normal(size=rows) + random.normal(size=rows)[groups]) / np.sqrt(2)
    return X, X @ WEIGHTS + noise, groups if grouped else None


def coverage(model, grouped, trials=1000, rows=200):
    """Return the share of trials in which the corrected and the naive interval (1.96 standard errors) hold the truth.

    The truth is the squared error, on 20,000 new rows, of the model fitted on the whole sample.
    """
    random = np.random.default_rng(0)
    new_X, new_y, _ = sample(random, 20_000, grouped)
    hits = []
    for seed in range(trials):
        X, y, groups = sample(random, rows, grouped)
        truth = -np.mean((clone(model).fit(X, y).predict(new_X) - new_y) ** 2)
        result = evenfold.evaluate(model, X, y, groups=groups, scoring="neg_mean_squared_error", seed=seed)
        naive = 1.96 * result.scores.std(ddof=1) / np.sqrt(len(result.scores))
        hits.append((result.interval[0] <= truth <= result.interval[1], abs(result.mean - truth) <= naive))
    return np.mean(hits, axis=0)


if __name__ == "__main__":
    print("| Model | Groups | Corrected | Naive |\n|---|---|--:|--:|")
    for name, model in {
        "linear": LinearRegression(),
        "tree": DecisionTreeRegressor(max_depth=4, random_state=0),
    }.items():
        for grouped in (False, True):
            print("| {} | {} | {:.1%} | {:.1%} |".format(name, "yes" if grouped else "no", *coverage(model, grouped)))

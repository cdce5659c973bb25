"""Cross-validation against scikit-learn's `cross_val_score`, and the audit in Python."""

import numpy as np
import polars as pl
from sklearn import model_selection as sk
from sklearn.datasets import load_digits
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job

SQUARED = "neg_mean_squared_error"


def housing(rows):
    table = data.real("housing.csv").dropna().drop(columns="ocean_proximity")[:rows]
    return table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy()


def linear():
    X = data.rng().normal(size=(200_000, 50))
    return X, X @ np.arange(50) + data.rng(1).normal(size=len(X))


def digits():
    return load_digits(return_X_y=True)


CASES = {
    "leave-one-out LinearRegression, 4,000 houses": (
        LinearRegression(),
        lambda: housing(4000),
        sk.LeaveOneOut(),
        SQUARED,
        "300x",
    ),
    "10-fold Ridge, 200,000 x 50": (Ridge(), linear, sk.KFold(10), None, "5x"),
    "leave-one-out k-NN, digits": (KNeighborsClassifier(), digits, sk.LeaveOneOut(), None, "30x"),
    "5-fold tree, digits": (DecisionTreeClassifier(random_state=0), digits, sk.KFold(5), None, "0.95x"),
}


def race(function, model, load, cv, scoring, target):
    X, y = load()
    run = lambda function: lambda: function(model, X, y, cv=cv, scoring=scoring)
    remark = lambda ours, theirs: (
        f"scores differ by {np.abs(getattr(ours, 'scores', ours) - theirs).max() / np.abs(theirs).max():.0e}"
    )
    return Race(run(function), {"cross_val_score": run(sk.cross_val_score)}, target, remark)


for title, case in CASES.items():
    job(f"evaluate: {title}")(lambda case=case: race(evenfold.evaluate, *case))
    job(f"cross_val_score: {title}")(lambda case=case: race(evenfold.model_selection.cross_val_score, *case))


@job("evaluate: leave-one-out Ridge, 20,433 houses")
def _():
    """`RidgeCV` knows the same closed form, so a skilled user would call that and not `cross_val_score`."""
    X, y = housing(None)
    ours = lambda: evenfold.evaluate(Ridge(), X, y, cv=sk.LeaveOneOut(), scoring=SQUARED)
    return Race(ours, {"RidgeCV": lambda: RidgeCV([1.0], store_cv_results=True).fit(X, y)}, "1x")


@job("score: AUC with its interval, 1M rows, against 25 of 1,000 bootstrap rounds")
def _(rows=1_000_000, rounds=25):
    """Each round costs the same, so twenty times the speed of 1,000 rounds is half the speed of 25."""
    y = data.rng().random(rows) < 0.1
    predictions = y + data.rng(1).normal(size=rows)

    def bootstrap():
        drawn = (data.rng(seed).integers(rows, size=rows) for seed in range(rounds))
        return np.quantile([roc_auc_score(y[each], predictions[each]) for each in drawn], [0.025, 0.975])

    ours = lambda: evenfold.score(y, predictions, scoring="roc_auc").interval
    return Race(ours, {"roc_auc_score": bootstrap}, f"{20 * rounds / 1000}x")


@job("growth: suggest on 1M rows, which must take at most 10 s")
def _(rows=1_000_000):
    def visits(rows):
        random = data.rng()
        patient = random.integers(rows // 5, size=rows)
        traits = random.normal(size=(rows // 5, 6))[patient]
        columns = {f"x{place}": traits[:, place] + random.normal(size=rows) / 9 for place in range(5)}
        places = {"lon": random.uniform(0, 9, rows), "lat": random.uniform(40, 50, rows)}
        day = np.datetime64("2020-01-01") + random.integers(900, size=rows)
        return pl.DataFrame({"patient_id": patient, "day": day, **places, **columns, "sick": traits[:, 5] > 0})

    large, small = visits(rows), visits(rows // 10)
    suggest = lambda table: lambda: evenfold.suggest(table, target="sick")
    return Race(suggest(large), {"evenfold, a tenth of it": suggest(small)}, "0.1x")


@job("growth: check on 1M short texts")
def _():
    def texts(rows):
        words = pl.Series([f"word{number}" for number in range(20_000)])
        columns = [words.gather(data.rng(place).zipf(1.2, rows) % len(words)).alias(str(place)) for place in range(10)]
        table = pl.DataFrame(columns).select(text=pl.concat_str(pl.all(), separator=" "))
        return {"train": table[: rows * 4 // 5], "test": table[rows * 4 // 5 :]}

    large, small = texts(1_000_000), texts(100_000)
    return Race(lambda: evenfold.check(large), {"evenfold, a tenth of it": lambda: evenfold.check(small)}, "0.1x")

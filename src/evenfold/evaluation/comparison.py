"""Several models, or several sets of predictions, on the same rows."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

from evenfold.errors import SplitError, listed, printable
from evenfold.evaluation.design import make_design, make_task
from evenfold.evaluation.intervals import LEVEL, difference
from evenfold.evaluation.result import Evaluation
from evenfold.evaluation.trial import start
from evenfold.schemes.text import table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Difference:
    """By how much `better` beat `worse`."""

    better: str
    worse: str
    mean: float
    interval: tuple[float, float]

    @property
    def clear(self) -> bool:
        return self.interval[0] > 0

    def __str__(self) -> str:
        better, worse = printable(str(self.better)), printable(str(self.worse))
        claim = f"{better} is better than {worse}" if self.clear else f"The data cannot tell {better} and {worse} apart"
        return f"{claim}: the difference is {self.mean:.3g} ({self.interval[0]:.3g} to {self.interval[1]:.3g})."


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` returns, and `score` for several sets of predictions.

    >>> import evenfold
    >>> truth = [0, 1] * 50
    >>> evenfold.score(truth, {"model": truth[:90] + [1] * 10, "constant": [1] * 100}).best
    'model'
    """

    results: Mapping[str, Evaluation]  # The best first.
    differences: tuple[Difference, ...]

    @classmethod
    def of(cls, results: Mapping[str, Evaluation], lower_is_better: bool = False) -> "Comparison":
        if len(metrics := {each.scoring for each in results.values()}) > 1:
            raise SplitError(f"the models score themselves differently: {listed(sorted(metrics))}", "give `scoring`")
        ranked = dict(sorted(results.items(), key=lambda item: item[1].mean, reverse=not lower_is_better))
        pairs, differences = list(combinations(ranked.items(), 2)), []
        for (better, first), (worse, second) in pairs:
            higher, lower = (second, first) if lower_is_better else (first, second)
            level = 1 - (1 - LEVEL) / len(pairs)
            interval = difference(higher._measurement.estimate, lower._measurement.estimate, level)
            differences.append(Difference(better, worse, higher.mean - lower.mean, interval))
        return cls(ranked, tuple(differences))

    @property
    def best(self) -> str | None:
        """The model that clearly beats every other, if one does."""
        first = next(iter(self.results))
        return first if all(each.clear for each in self.differences if each.better == first) else None

    @property
    def notes(self) -> list[str]:
        """The notes of all results, each once."""
        return list(dict.fromkeys(note for each in self.results.values() for note in each.notes))

    def __getitem__(self, name: str) -> Evaluation:
        return self.results[name]

    def plot(self) -> "Figure":
        """Draw each model's scores, with their mean and its interval."""
        from evenfold.evaluation.figure import scores_figure

        return scores_figure({name: each._measurement for name, each in self.results.items()})

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain data, ready for JSON."""
        return {
            "best": self.best,
            "results": {name: each.to_dict() for name, each in self.results.items()},
            "differences": [asdict(each) | {"clear": each.clear} for each in self.differences],
        }

    def __repr__(self) -> str:
        rows = [["model", next(iter(self.results.values())).scoring, "95% from", "to"]]
        rows += [
            [printable(str(name)), *(f"{value:.4g}" for value in (each.mean, *each.interval))]
            for name, each in self.results.items()
        ]
        notes = [f"note: {printable(note)}" for note in self.notes]
        return "\n".join([table_text(rows), "", *map(str, self.differences), *notes]).rstrip()


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Evaluate each model on the same splits. The intervals of all the paired differences hold together at 95%.

    The other arguments are those of `evaluate`.

    Args:
        models: Two or more scikit-learn estimators, by name.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> compare({"bayes": GaussianNB(), "constant": DummyClassifier()}, *load_iris(return_X_y=True)).best
    'bayes'
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise SplitError("a comparison needs two or more named models", 'give {"ridge": a, "forest": b}')
    task = make_task(None, X, y, groups, sample_weight, seed)
    design = make_design(task, cv)
    trials = {name: start(replace(task, model=model), design, scoring, n_jobs) for name, model in models.items()}
    return Comparison.of({name: Evaluation.of(trial) for name, trial in trials.items()})

"""Several models on the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, Any

from evenfold.errors import SplitError, listed
from evenfold.evaluation.intervals import half_width
from evenfold.evaluation.result import Evaluation
from evenfold.evaluation.run import make_plan, make_task, run
from evenfold.schemes.text import table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Difference:
    """How much `better` scored above `worse`."""

    better: str
    worse: str
    mean: float
    interval: tuple[float, float]

    @property
    def clear(self) -> bool:
        return self.interval[0] > 0

    def __str__(self) -> str:
        claim = (
            f"{self.better} is better than {self.worse}"
            if self.clear
            else f"The data cannot tell {self.better} and {self.worse} apart"
        )
        return f"{claim}: the difference is {self.mean:.3g} ({self.interval[0]:.3g} to {self.interval[1]:.3g})."


@dataclass(frozen=True, repr=False)
class Comparison:
    results: Mapping[str, Evaluation]  # The highest mean first.
    differences: tuple[Difference, ...]

    @property
    def best(self) -> str | None:
        """The model that clearly beats every other, if one does."""
        first = next(iter(self.results))
        return first if all(each.clear for each in self.differences if each.better == first) else None

    def __getitem__(self, name: str) -> Evaluation:
        return self.results[name]

    def plot(self) -> "Figure":
        from evenfold.report.figure import scores_figure

        scoring = next(iter(self.results.values())).scoring
        return scores_figure({name: (each.scores, each.interval) for name, each in self.results.items()}, scoring)

    def __repr__(self) -> str:
        rows = [["model", next(iter(self.results.values())).scoring, "95% from", "to"]]
        rows += [
            [str(name), *(f"{value:.4g}" for value in (each.mean, *each.interval))]
            for name, each in self.results.items()
        ]
        return "\n".join([table_text(rows), "", *map(str, self.differences)])


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Evaluate each model on the same splits. The intervals of all the paired differences hold together at 95%."""
    if not isinstance(models, Mapping) or len(models) < 2:
        raise SplitError("a comparison needs two or more named models", 'give {"ridge": a, "forest": b}')
    task = make_task(None, X, y, groups, seed)
    plan = make_plan(task, cv)
    results = {name: run(replace(task, model=model), plan, scoring, n_jobs) for name, model in models.items()}
    if len(metrics := {each.scoring for each in results.values()}) > 1:
        raise SplitError(f"the models score themselves differently: {listed(sorted(metrics))}", "give `scoring`")
    ranked = dict(sorted(results.items(), key=lambda item: -item[1].mean))
    pairs, differences = list(combinations(ranked.items(), 2)), []
    for (better, first), (worse, second) in pairs:
        mean = first.mean - second.mean
        half = half_width(first._samples - second._samples, first._overlap, 1 - 0.05 / len(pairs))
        differences.append(Difference(better, worse, mean, (mean - half, mean + half)))
    return Comparison(ranked, tuple(differences))

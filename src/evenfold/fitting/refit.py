"""The general case: a clone is fitted on each split."""

import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from evenfold.core.arrays import IntArray
from evenfold.fitting.plans import Plan, check_count
from evenfold.tables.frames import as_frame

Folder = Callable[[int, Any, Any, Any], Any]  # Makes a splitter from a number of folds, X, y and groups.


@dataclass(frozen=True)
class Task:
    model: Any
    X: Any
    y: Any
    groups: Any
    make_folds: Folder

    def rows(self, rows: IntArray, train: IntArray) -> tuple[Any, Any]:
        """Return X and y for some rows. A precomputed kernel keeps the columns of the training rows only."""
        X = as_frame(self.X).take(rows)
        if hasattr(self.model, "__sklearn_tags__") and get_tags(self.model).input_tags.pairwise:
            X = X.iloc[:, train] if hasattr(X, "iloc") else X[:, train]
        return X, None if self.y is None else as_frame(self.y).take(rows)

    def fit(self, train: IntArray) -> Any:
        model, (X, y) = clone(self.model), self.rows(train, train)
        if self.groups is None:
            return model.fit(X, y)
        # An inner search is handed its splits ready made, which needs no routing and works at any depth.
        groups, inner = as_frame(self.groups).take(train), _inner_splitters(model)
        for name, cv in inner.items():
            if cv is None or isinstance(cv, numbers.Integral):
                splits = self.make_folds(int(cv or 5), X, y, groups).split()
            else:
                splits = cv.split(X, y, groups)
            model.set_params(**{name: list(splits)})
        return model.fit(X, y, **({"groups": groups} if not inner and has_fit_parameter(model, "groups") else {}))


def _inner_splitters(model: Any) -> dict[str, Any]:
    """Return the `cv` parameters that see all of the training rows: those that are not inside another search."""
    found = {name: value for name, value in model.get_params().items() if name.rpartition("__")[2] == "cv"}
    owners = [name.removesuffix("cv") for name in found]
    return {
        name: cv
        for name, cv in found.items()
        if sum(name.startswith(owner) for owner in owners) == 1
        and (cv is None or isinstance(cv, numbers.Integral) or hasattr(cv, "get_n_splits"))
    }


def each_split(
    task: Task, plan: Plan, then: Callable[[Task, Any, IntArray, IntArray], Any], n_jobs: int | None
) -> Iterator[Any]:
    """Yield `then(task, fitted model, train, test)` for each split. A fit that fails raises its error."""
    check_count(len(plan))
    jobs = (delayed(_run)(task, then, split, *pair) for split, pair in enumerate(plan))
    return Parallel(n_jobs=n_jobs, return_as="generator")(jobs)


def _run(task: Task, then: Callable[..., Any], split: int, train: IntArray, test: IntArray) -> Any:
    try:
        return then(task, task.fit(train), train, test)
    except Exception as error:
        error.add_note(f"This was in split {split}, with {len(train):,} rows to fit on and {len(test):,} to test.")
        raise


def responses(model: Any, X: Any, methods: tuple[str, ...], classes: NDArray[Any] | None) -> dict[str, NDArray[Any]]:
    """Call each method that the model has. A class that it never saw gets a probability of zero."""
    found = {method: np.asarray(getattr(model, method)(X)) for method in methods if hasattr(model, method)}
    if classes is not None and len(found) > 1 and len(model.classes_) < len(classes):
        found.pop("decision_function", None)
        if "predict_proba" in found:
            found["predict_proba"] = found["predict_proba"] @ (model.classes_[:, None] == classes)
    return found

"""The general case: a clone is fitted on each split."""

import inspect
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.errors import SplitError
from evenfold.fitting.plans import Plan, check_count
from evenfold.tables.frames import as_frame

_INNER_FOLDS = 5  # What scikit-learn takes `cv=None` to mean.

MakeFolds = Callable[[int, Any, Any, Any], Any]  # Makes a splitter from a number of folds, X, y and groups.


@dataclass(frozen=True)
class Task:
    model: Any
    X: Any
    y: Any
    groups: Any
    weights: FloatArray | None
    make_folds: MakeFolds

    def rows(self, rows: IntArray, train: IntArray) -> tuple[Any, Any]:
        """Return X and y for some rows. A precomputed kernel keeps the columns of the training rows only."""
        X = as_frame(self.X).take(rows)
        if hasattr(self.model, "__sklearn_tags__") and get_tags(self.model).input_tags.pairwise:
            X = X.iloc[:, train] if hasattr(X, "iloc") else X[:, train]
        return X, None if self.y is None else as_frame(self.y).take(rows)

    def fit(self, train: IntArray) -> Any:
        model, (X, y) = clone(self.model), self.rows(train, train)
        more = {} if self.weights is None else {_weight_parameter(model): self.weights[train]}
        if self.groups is None:
            return model.fit(X, y, **more)
        # An inner search is handed its splits ready made, which needs no routing and works at any depth.
        groups, inner = as_frame(self.groups).take(train), _inner_splitters(model)
        for name, cv in inner.items():
            if cv is None or isinstance(cv, numbers.Integral):
                splits = self.make_folds(int(cv or _INNER_FOLDS), X, y, groups).split()
            else:
                splits = cv.split(X, y, groups)
            model.set_params(**{name: list(splits)})
        if not inner and has_fit_parameter(model, "groups"):
            more["groups"] = groups
        return model.fit(X, y, **more)


def _weight_parameter(model: Any) -> str:
    """Return the name under which `fit` takes weights. In a pipeline they go to the last step."""
    if get_config()["enable_metadata_routing"] or has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if any(each.kind is each.VAR_KEYWORD for each in inspect.signature(model.fit).parameters.values()):
        inner = getattr(model, "estimator", None) or getattr(model, "regressor", None)  # A search hands them on.
        return "sample_weight" if inner is None else _weight_parameter(inner)
    raise SplitError(
        f"{type(model).__name__} cannot be fitted with weights",
        "leave out `sample_weight`; to weigh the score alone, give the result's .predictions to evenfold.score",
    )


def _inner_splitters(model: Any) -> dict[str, Any]:
    """Return the `cv` parameters that see all of the training rows: those that are not inside another search."""
    parameters = model.get_params()
    found = {name: value for name, value in parameters.items() if name.rpartition("__")[2] == "cv"}
    owners = [name.removesuffix("cv") for name in found]
    return {
        name: cv
        for name, cv in found.items()
        if sum(name.startswith(owner) for owner in owners) == 1
        and (cv is None or isinstance(cv, numbers.Integral) or hasattr(cv, "get_n_splits"))
        # A ridge that stores each row's leave-one-out error refuses any splits.
        and not parameters.get(name.removesuffix("cv") + "store_cv_results")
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
    found = {method: _as_array(getattr(model, method)(X)) for method in methods if hasattr(model, method)}
    if classes is not None and len(getattr(model, "classes_", classes)) < len(classes):
        found.pop("decision_function", None)
        if "predict_proba" in found:
            found["predict_proba"] = found["predict_proba"] @ (model.classes_[:, None] == classes)
    return found


def dense(values: Any) -> NDArray[Any]:
    return values.toarray() if hasattr(values, "toarray") else np.asarray(values)


def _as_array(answer: Any) -> NDArray[Any]:
    """A model of several labels gives a matrix of probabilities for each. Keep the chance that each is set."""
    if isinstance(answer, list) and np.ndim(answer[0]) == 2:
        return np.column_stack([each[:, -1] for each in answer])
    return dense(answer)

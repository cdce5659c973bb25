"""The truth and someone's predictions, read as labels, probabilities or numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.quotas import FEW_CLASSES
from evenfold.errors import SplitError, counted, listed, option, shortened
from evenfold.evaluation.tested import Responses, Tested
from evenfold.fitting.refit import dense
from evenfold.values.classes import sort_classes
from evenfold.values.column import Column, as_column, factorize
from evenfold.values.typed import as_labels, typed

_ROUNDING = 0.02  # Probabilities that were saved with two decimals may miss 1 by this much.
_SEVERAL_MODELS = "if each column is a model, give a dict of names to predictions"
_OFTEN_RIGHT = 0.25  # Labels of many classes are still often right, while counts and prices are seldom hit exactly.


@dataclass(frozen=True)
class Answers:
    """Numbers, in one column or several, or else text labels. Nothing is missing."""

    name: str
    values: NDArray[Any]
    headings: tuple[str, ...] = ()  # The names of the columns of a frame.

    @classmethod
    def of(cls, name: str, given: Any) -> "Answers":
        if isinstance(given, str | bytes) or not (hasattr(given, "shape") or hasattr(given, "__len__")):
            raise SplitError(f"`{name}` is a {type(given).__name__}", "give one value for each row")
        nested = isinstance(given, list | tuple) and len(given) and np.ndim(given[0])
        if nested or len(getattr(given, "shape", ())) > 1:
            matrix = dense(given)
            if matrix.shape[1:] != (1,):
                return cls._of_matrix(name, matrix, tuple(map(str, getattr(given, "columns", ()))))
            given = matrix[:, 0]
        column = given if isinstance(given, Column) else as_column(name, given)
        if not len(column):
            raise SplitError(f"`{column.name}` has no rows", "check that this is the right input")
        if not column.is_matrix and pa.types.is_nested(column.arrow.type):
            return cls._of_matrix(column.name, np.array(column.arrow.to_pylist(), object), ())
        return cls(column.name, _read(column))

    @classmethod
    def _of_matrix(cls, name: str, matrix: NDArray[Any], headings: tuple[str, ...]) -> "Answers":
        try:
            numbers = matrix.astype(float)
        except (ValueError, TypeError):
            numbers = np.array(np.nan)
        if numbers.ndim != 2 or not np.isfinite(numbers).all():
            raise SplitError(f"`{name}` is not a table of finite numbers", "give a row of numbers for each row")
        return cls(name, numbers, headings)

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind != "f"

    @property
    def is_whole(self) -> bool:
        return not self.is_text and bool((self.values == np.floor(self.values)).all())

    @property
    def is_chances(self) -> bool:
        return not self.is_text and bool(self.values.min() >= 0 and self.values.max() <= 1)

    @property
    def sums_to_one(self) -> bool:
        return self.is_chances and bool(np.abs(self.values.sum(axis=1) - 1).max() <= _ROUNDING)


def _read(column: Column) -> NDArray[Any]:
    if isinstance(column.values, np.ndarray):
        values = column.values.astype(float)
    elif (series := typed(column)).dtype.is_numeric() or series.dtype == pl.Boolean:
        values = series.cast(pl.Float64).to_numpy()
    else:
        values = as_labels(series).fill_null("").to_numpy()
    if values.dtype.kind == "f" and pa.types.is_integer(column.arrow.type) and np.abs(values).max() >= 2**53:
        values = as_labels(column.series()).fill_null("").to_numpy()  # Such classes would run together as floats.
    missing = ~np.isfinite(values) if values.dtype.kind == "f" else values == ""
    if missing.any():
        raise SplitError(
            f"`{column.name}` is missing or not finite in {column.locate(int(missing.argmax()))}",
            "fill it in, or drop such rows; a score that skipped them unasked would flatter",
        )
    return values


def default_scoring(truth: Answers, predicted: Answers) -> str:
    """Choose accuracy for labels, AUC for numbers that rank two classes, and R² for all else."""
    if truth.values.ndim == 2:
        if not (truth.is_whole and truth.is_chances):
            return "r2"
        return "accuracy" if predicted.is_whole or truth.sums_to_one else "roc_auc"
    if not (truth.is_text or truth.is_whole):
        return "r2"
    if predicted.values.ndim == 2:
        return "roc_auc" if predicted.values.shape[1] == 2 else "accuracy"
    if predicted.is_text:
        return "accuracy"
    count = len(_classes(truth.values)[0])
    if truth.is_text:
        return "accuracy" if _are_labels(truth, predicted) else "roc_auc"
    if _are_labels(truth, predicted):
        return "accuracy" if count <= FEW_CLASSES or np.mean(truth.values == predicted.values) > _OFTEN_RIGHT else "r2"
    return "roc_auc" if count <= 2 else "r2"


def pair_numbers(truth: Answers, predicted: Answers, scoring: str) -> Tested:
    for each in (truth, predicted):
        if each.is_text:
            raise SplitError(
                f"{scoring} needs numbers, but `{each.name}` has `{shortened(each.values[0])}`",
                f"for classes, use {option('scoring', 'accuracy')}",
            )
    _require_same_shape(truth, predicted)
    return Tested(truth.values, {"predict": predicted.values}, None)


def pair_classes(truth: Answers, predicted: Answers, positive: object, wants_labels: bool) -> Tested:
    """Number the classes from 0. Of two classes, the positive one is 1."""
    if truth.values.ndim == 2:
        if not (truth.sums_to_one and truth.is_whole):
            return _as_tags(truth, predicted)
        truth = Answers(truth.name, truth.values.argmax(axis=1).astype(float))  # One-hot rows.
    if not (truth.is_text or truth.is_whole):
        raise SplitError(f"`{truth.name}` holds measurements, not classes", f"use {option('scoring', 'r2')}")
    if _are_labels(truth, predicted, wants_labels):
        return _pair_labels(truth, predicted, positive)
    if predicted.values.ndim == 2:
        labels, codes, responses = _from_matrix(truth, predicted)
        tested = _numbered(labels, codes, responses)
        return _swapped(tested) if _first_is_positive(positive, tested.names) else tested
    labels, codes = _both_flags(*_classes(truth.values))
    if len(labels) != 2:
        raise SplitError(
            f"`{predicted.name}` has one number for each row, but `{truth.name}` has {counted(len(labels), 'class')}",
            "give predicted labels, or a matrix with a column for each class",
        )
    if _first_is_positive(positive, list(map(_shown, labels))):
        labels, codes = labels[::-1], 1 - codes
    return _numbered(labels, codes, _from_ranking(predicted))


def _pair_labels(truth: Answers, predicted: Answers, positive: object) -> Tested:
    as_text = truth.is_text or predicted.is_text
    both = np.concatenate([_as_texts(each) if as_text else each.values for each in (truth, predicted)])
    labels, codes = _both_flags(*_classes(both))
    true, said = np.split(codes, 2)
    if as_text and len(labels) > 2 and not np.intersect1d(true, said).size:
        raise SplitError(
            f"no label in `{predicted.name}` is a class of `{truth.name}`: {listed(map(_shown, labels))}",
            "spell the classes alike in both",
        )
    responses = _from_ranking(Answers(predicted.name, said.astype(float))) if len(labels) == 2 else {"predict": said}
    tested = _numbered(labels, true, responses)
    if positive is None and len(labels) == 2 and "1" in tested.names:
        positive = 1  # As in scikit-learn, also where the other class is 2.
    return _swapped(tested) if _first_is_positive(positive, tested.names) else tested


def _numbered(labels: list[Any], codes: IntArray, responses: Responses) -> Tested:
    return Tested(codes, responses, np.arange(len(labels)), names=list(map(_shown, labels)))


def _both_flags(labels: list[Any], codes: IntArray) -> tuple[list[Any], IntArray]:
    """A sample of 0s and 1s may lack one of the two."""
    return ([0, 1], codes + int(labels[0])) if labels in ([0], [1]) else (labels, codes)


def _are_labels(truth: Answers, predicted: Answers, wanted: bool = False) -> bool:
    if predicted.values.ndim == 2 or not (predicted.is_text or predicted.is_whole):
        return False
    if predicted.is_text:
        return True
    classes = _classes(truth.values)[0]
    if truth.is_text:  # Some of its classes may be spelled with digits.
        return bool(set(classes) & {_shown(value) for value in np.unique(predicted.values)})
    if wanted and np.isin(classes, predicted.values).all():  # The sample may lack a class that the model knows.
        return True
    # Ratings from 1 to 5 rank two classes, and are not labels.
    return len(classes) != 2 or bool(np.isin(predicted.values, classes).all())


def _classes(values: NDArray[Any]) -> tuple[list[Any], IntArray]:
    codes, distinct = factorize(pa.chunked_array([values]))
    classes, labels = sort_classes(distinct)
    return labels, classes[codes].astype(np.intp)


def _shown(label: Any) -> str:
    return f"{label:.0f}" if isinstance(label, float) and label.is_integer() else str(label)


def _as_texts(answers: Answers) -> NDArray[Any]:
    labels, codes = _classes(answers.values)
    return np.array([_shown(label) for label in labels], object)[codes]


def _first_is_positive(positive: object, names: Sequence[str]) -> bool:
    if positive is None:
        return False
    cell = Column("positive", as_column("", [positive]).values, ",")  # A flag's `True` or `1.0` reads as in a file.
    spellings = {str(positive), _shown(_read(cell).tolist()[0])}
    if spellings.isdisjoint(names) or len(names) != 2:
        raise SplitError(
            f"{option('positive', positive)} must name one of two classes", f"the classes are {listed(names, 12)}"
        )
    return names[0] in spellings


def _swapped(tested: Tested) -> Tested:
    """Put two classes the other way round."""
    responses = {name: -each if name == "decision_function" else 1 - each for name, each in tested.responses.items()}
    return Tested(1 - tested.truth, responses, tested.classes, names=tested.names[::-1])


def _from_ranking(predicted: Answers) -> dict[str, NDArray[Any]]:
    """Read one number for each row as the belief in the second of two classes."""
    values = predicted.values
    if not predicted.is_chances:
        return {"decision_function": values}
    chances = np.column_stack([1 - values, values])
    return {"decision_function": values, "predict_proba": chances, "predict": (values > 0.5).astype(np.intp)}


def _from_matrix(truth: Answers, predicted: Answers) -> tuple[list[Any], IntArray, Responses]:
    """Read a column for each class: by name if the columns are called after the classes, and else in order."""
    matrix: FloatArray = predicted.values
    labels, codes = _classes(truth.values)
    width, names = matrix.shape[1], [_shown(label) for label in labels]
    if set(names) <= set(predicted.headings):
        labels, codes = _classes(np.array([*predicted.headings, *_as_texts(truth)], object))
        matrix, codes = matrix[:, codes[:width].argsort()], codes[width:]
    elif predicted.headings and predicted.is_chances and not predicted.sums_to_one:
        raise SplitError(f"the columns of `{predicted.name}` are not the probabilities of classes", _SEVERAL_MODELS)
    elif len(labels) < width and not truth.is_text and labels[0] >= 0 and labels[-1] < width:
        labels, codes = list(range(width)), truth.values.astype(np.intp)  # Some classes were not drawn.
    if len(labels) != width:
        raise SplitError(
            f"`{predicted.name}` has {width:,} columns, but `{truth.name}` has {len(labels):,} classes",
            "give a column for each class, in sorted order or named after it",
        )
    responses = {
        "predict": matrix.argmax(axis=1),
        "decision_function": matrix[:, 1] - matrix[:, 0] if width == 2 else matrix,
    }
    if predicted.sums_to_one:
        responses["predict_proba"] = matrix / matrix.sum(axis=1, keepdims=True)
        if width == 2:  # A difference would round tiny probabilities into ties.
            responses["decision_function"] = matrix[:, 1]
    return labels, codes, responses


def _as_tags(truth: Answers, predicted: Answers) -> Tested:
    _require_same_shape(truth, predicted)
    values = predicted.values
    responses: Responses = {"decision_function": values}
    if predicted.is_chances:
        responses = {**responses, "predict_proba": values, "predict": (values > 0.5).astype(np.intp)}
    return Tested(truth.values, responses, [np.arange(2)] * values.shape[1])


def _require_same_shape(truth: Answers, predicted: Answers) -> None:
    if truth.values.shape != predicted.values.shape:
        raise SplitError(
            f"`{truth.name}` has the shape {truth.values.shape}, but `{predicted.name}` has {predicted.values.shape}",
            _SEVERAL_MODELS if predicted.headings else "give one prediction for each true value",
        )

"""Values exactly as they are, numbered in the order of `np.unique`, which is how scikit-learn tells them apart.

Nothing is trimmed or folded here, so `"a"` and `"a "` are two values.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from evenfold.core.arrays import IntArray, code_type, look_up, renumber
from evenfold.values.column import Column, as_column, factorize, is_text, plain_type


@dataclass(frozen=True)
class Distinct:
    labels: NDArray[Any] | pa.Array  # The distinct values, ascending. Text may stay in Arrow.
    codes: IntArray  # For each row, the place of its value in `labels`.
    counts: IntArray  # For each label, its number of rows.

    @property
    def is_discrete(self) -> bool:
        """Whether these can name classes. Fractions, and objects other than text, cannot."""
        if isinstance(self.labels, pa.Array):
            return True
        if self.labels.dtype.kind == "f":
            return _is_whole(self.labels)
        return self.labels.dtype.kind not in "Oc" or isinstance(self.labels[0], str)

    def label(self, code: int) -> object:
        return self.labels[code : code + 1].tolist()[0]


def distinct_values(values: Any, most_floats: int | None = None) -> Distinct | None:
    """Number one column of values. Return None if one is missing, or a row has several.

    A caller with no use for a measurement gives `most_floats`, and soon gets None if there are more distinct ones.
    """
    if hasattr(getattr(values, "dtype", None), "categories") and hasattr(values, "isna"):
        return _of_categories(getattr(values, "array", values))
    if _starts_with_text(values) and (found := _of_text(values)):
        return found
    array = _as_vector(values)
    return None if array is None else _of_array(array, most_floats or len(array))


def distinct_rows(matrix: NDArray[Any], most: int) -> Distinct | None:
    """Number the rows of a matrix by their text: the cells, joined by spaces. Return None if over `most` differ."""
    codes = np.zeros(len(matrix), np.int64)
    for column in matrix.T:
        cells = _spelling_codes(np.ascontiguousarray(column))
        codes, _, counts = renumber(codes.astype(np.int64) * (int(cells.max()) + 1) + cells)
        if len(counts) > most:
            return None
    examples = np.empty(len(counts), np.intp)
    examples[codes] = np.arange(len(matrix))
    texts = np.array([" ".join(cells) for cells in matrix[examples].astype(str).tolist()])
    return _recoded(*np.unique(texts, return_inverse=True), codes)


def has_nan(column: Column) -> bool:
    """Say whether a NumPy column of floats holds NaN."""
    values = column.values
    return isinstance(values, np.ndarray) and values.dtype.kind == "f" and bool(np.isnan(values).any())


def _spelling_codes(column: NDArray[Any]) -> IntArray:
    """Return codes that are equal only where cells are spelled alike, so `0.0` and `-0.0` differ."""
    if column.dtype.kind in "biuf" and column.itemsize <= 8:
        return renumber(column.view(f"u{column.itemsize}"))[0]
    if _starts_with_text(column) and (found := _of_text(column)):
        return found.codes
    return np.unique(column.astype(str), return_inverse=True)[1]


def _starts_with_text(values: Any) -> bool:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return is_text(plain_type(values.type))
    is_vector = len(getattr(values, "shape", (0,))) == 1 and hasattr(values, "__iter__")
    return is_vector and isinstance(next(iter(values), None), str)


def _as_vector(values: ArrayLike) -> NDArray[Any] | None:
    try:
        array = np.asarray(values)
    except ValueError:  # Lists of unequal lengths.
        return None
    array = array[:, 0] if array.shape[1:] == (1,) else array
    return array if array.ndim == 1 and len(array) else None


def _of_categories(categorical: Any) -> Distinct | None:
    """The order is that of the values, and not the order in which the categories were declared."""
    categories = distinct_values(categorical.categories)
    if categories is None or categorical.isna().any():
        return None
    return _recoded(categories.labels, categories.codes, categorical.codes)


def _of_text(values: Any, spelled: bool = False) -> Distinct | None:
    """Hash the rows, and sort only the distinct texts. UTF-8 bytes sort as their code points do.

    With `spelled`, other values count too, by their text.
    """
    column = as_column("text", values)
    text = column.arrow
    if text.null_count or not is_text(plain_type(text.type)) or (column.objects is not None and not spelled):
        return None
    codes, texts = factorize(text)
    ascending = pc.sort_indices(texts).to_numpy()
    places = np.empty(len(texts), np.intp)
    places[ascending] = np.arange(len(texts))
    return _recoded(texts.take(ascending), places, codes)


def _of_array(array: NDArray[Any], most_floats: int) -> Distinct | None:
    kind = array.dtype.kind
    if kind in "iu":
        codes, labels, counts = renumber(array)
        return Distinct(labels.astype(array.dtype), codes, counts)
    # The first few rows rule out most measurements at no cost.
    if kind == "b" or (kind == "f" and _is_whole(array[:64]) and _is_whole(array)):
        codes, labels, counts = renumber(array.astype(np.int64))
        return Distinct(labels.astype(array.dtype), codes, counts)
    if kind == "f" and len(np.unique(array)) > most_floats:  # Counting is far quicker than numbering.
        return None
    try:
        labels, codes, counts = np.unique(array, return_inverse=True, return_counts=True)
    except (TypeError, ValueError):  # Objects with no common order go by their text.
        return _of_text(array, spelled=True)
    if kind in "fmMO" and pc.any(as_column("labels", labels).arrow.is_null(nan_is_null=True)).as_py():
        return None
    return Distinct(labels, codes, counts)


def _is_whole(numbers: NDArray[Any]) -> bool:
    return bool(((numbers == np.floor(numbers)) & (np.abs(numbers) < np.float64(2**63))).all())


def _recoded(labels: NDArray[Any] | pa.Array, places: IntArray, codes: IntArray) -> Distinct:
    """Turn codes into places among the sorted `labels`, and drop the labels that no row has."""
    codes, used, counts = renumber(look_up(places.astype(code_type(len(labels))), codes))
    return Distinct(labels.take(used), codes, counts)

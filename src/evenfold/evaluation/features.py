"""Any table as numbers that trees can split on."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.values.column import Column
from evenfold.values.typed import as_labels, as_numbers, typed


def class_codes(values: pl.Series) -> IntArray:
    """Number the classes of typed values from 1. A missing value is 0."""
    return as_labels(values).rank("dense").fill_null(0).to_numpy().astype(np.intp)


def feature_matrix(columns: Sequence[Column]) -> FloatArray | None:
    """Return a column of ranks for each plain column, or None if there is none."""
    plain = [values for values in map(typed, columns) if not values.dtype.is_nested()]
    return np.column_stack([ranks(values) for values in plain]).astype(np.float32) if plain else None


def ranks(values: pl.Series) -> IntArray:
    """Number typed values in order from 1. A missing value is 0."""
    if (numbers := as_numbers(values)) is None:
        return class_codes(values)
    return np.where(np.isnan(numbers), 0, 1 + np.unique(numbers, return_inverse=True)[1])

"""Any table as numbers that trees can split on."""

from collections.abc import Sequence

import numpy as np

from evenfold.core.arrays import FloatArray
from evenfold.errors import SplitError
from evenfold.values.column import Column
from evenfold.values.strata import Strata, encode_strata

_LEVELS = 500  # Of a number. Trees only need its order, and gain nothing from a finer one.


def read_levels(column: Column) -> Strata | None:
    """Return a column as ordered levels or as classes, or None if it is neither."""
    for bins in (None, "classes"):  # Stray text among numbers makes classes of them all.
        try:
            (strata,) = encode_strata([column], bins, None, _LEVELS)
        except SplitError:
            continue
        return None if strata.kind == "tags" else strata
    return None


def feature_matrix(columns: Sequence[Column]) -> FloatArray | None:
    """Return the levels of each column that has any, or None if none has."""
    levels = [strata.labels.codes for column in columns if (strata := read_levels(column))]
    return np.column_stack(levels).astype(np.float32) if levels else None

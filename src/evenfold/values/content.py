"""Whether rows say the same thing: numbers by value, and text whatever its spacing and letter case.

These hashes are compared within one run and never stored.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from evenfold.core.arrays import IntArray, by_slices, threaded
from evenfold.core.ranks import mix
from evenfold.errors import SplitError, option
from evenfold.values.column import Column

_ODD = 0x9E3779B97F4A7C15


def tidy(text: pl.Series) -> pl.Series:
    """Return text in lower case with single spaces, and null where it is blank."""
    text = text.str.strip_chars().str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s\s+|[^\S ]", " ")
    return text.set(text == "", None)


def cell_digests(values: pl.Series) -> IntArray:
    """Hash each cell, so that `1.50` in a text file and 1.5 in a frame agree."""
    if values.dtype.is_nested():
        return values.to_frame().hash_rows().to_numpy()
    if values.dtype == pl.String and len(values) > 10_000 and values[:1000].n_unique() < 500:
        distinct = values.unique()
        if len(distinct) < len(values) // 2:
            return values.replace_strict(distinct, pl.Series(cell_digests(distinct))).to_numpy()
    if values.dtype == pl.Binary:
        return values.hash().to_numpy()
    if values.dtype.is_numeric() and values.dtype != pl.Float32:
        numbers = values.cast(pl.Float64)
    else:
        values = values.dt.to_string("iso") if values.dtype.is_temporal() else values.cast(pl.String)
        numbers = values.str.strip_chars().cast(pl.Float64, strict=False)
    digests = (numbers.fill_nan(None) + 0.0).hash().to_numpy(writable=True)
    others = ((numbers.is_null() & values.is_not_null()) | (numbers.abs() >= 2**53) & numbers.is_finite()).arg_true()
    if len(others):
        text = tidy(values.gather(others).cast(pl.String))
        blank = pl.Series([None], dtype=pl.Float64).hash()[0]
        digests[others.to_numpy()] = text.hash().set(text.is_null(), blank).to_numpy()
    return digests


def combine(digests: Sequence[IntArray]) -> IntArray:
    """Fold the digests of several columns into one for each row."""
    total = digests[0].copy()

    def fold(rows: slice) -> None:
        some = total[rows]
        for digest in digests[1:]:
            some ^= some >> 29
            some *= _ODD
            some += digest[rows]

    by_slices(fold, len(total))
    return total


def row_digests(batches: Iterable[list[Column]], skipped: Sequence[int]) -> IntArray:
    """Hash each row, leaving out the columns at `skipped`."""

    def digest(columns: list[Column]) -> IntArray:
        kept = [column for place, column in enumerate(columns) if place not in skipped]
        if not kept:
            raise SplitError(f"{option('duplicates')} has no column to compare beside the key", "leave it out")
        return combine([cell_digests(column.series()) for column in kept])

    return np.concatenate(list(threaded(digest, batches)))


def sparse_digests(matrix: Any, skipped: Sequence[int]) -> IntArray:
    """Hash each row of a CSR matrix from its non-zero entries."""
    matrix = matrix.astype(np.float64)
    matrix.sum_duplicates()
    terms = mix(mix(matrix.data.view(np.uint64)) + matrix.indices.astype(np.uint64))
    terms[(matrix.data == 0) | np.isin(matrix.indices, skipped)] = 0
    return np.diff(np.append(np.uint64(0), terms.cumsum())[matrix.indptr])

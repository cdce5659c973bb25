"""What the columns of `similar` hold, and so which finder compares them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from evenfold.core.arrays import NumberArray
from evenfold.errors import SplitError, option
from evenfold.ties.fingerprints import fingerprint_pairs
from evenfold.ties.images import holds_images, image_pairs
from evenfold.ties.matrices import as_matrix
from evenfold.ties.pairs import Likeness
from evenfold.ties.text import text_pairs
from evenfold.ties.vectors import vector_pairs
from evenfold.values.arrow_types import is_binary
from evenfold.values.column import Column
from evenfold.values.typed import as_labels, typed

_LONGEST_WORD = 16  # Texts that are longer than this on average, and have no spaces, are codes such as SMILES.


def likenesses(columns: Sequence[Column], threshold: float | None, folders: Sequence[Path]) -> Iterator[Likeness]:
    """Compare each column of images or of vectors. Columns of text are one text, and those of numbers one vector."""
    texts, numbers = [], []
    for column in columns:
        if holds_images(column):
            yield image_pairs(column, threshold, folders=folders)
        elif (matrix := as_matrix(column)) is None:
            texts.append(column)
        elif matrix.shape[1] == 1:
            numbers.append(column.with_values(matrix))
        else:
            yield _matrix_pairs(column.with_values(matrix), threshold)
    if len(numbers) == 1:
        raise SplitError(
            f"`{numbers[0].name}` holds one number for each row, which {option('similar')} cannot compare",
            f"give all the columns of a vector, by a pattern such as `emb_*`; or {option('group')} rows by this one",
        )
    if numbers:
        yield _matrix_pairs(_as_one(numbers, np.hstack([column.values for column in numbers])), threshold)
    if texts:
        joined = pl.select(pl.concat_str(map(_as_text, texts), separator=" ", ignore_nulls=True)).to_series()
        _refuse_codes(whole := _as_one(texts, pa.chunked_array(joined)), joined)
        yield text_pairs(whole, threshold)


def _matrix_pairs(column: Column, threshold: float | None) -> Likeness:
    entries = column.values.tocsr().data if sparse.issparse(column.values) else column.values
    is_bits = all(((some == 0) | (some == 1)).all() for some in (entries[:100], entries))
    return (fingerprint_pairs if is_bits else vector_pairs)(column, threshold)


def _as_one(columns: Sequence[Column], values: NumberArray | pa.ChunkedArray) -> Column:
    names = [column.name for column in columns]
    name = " + ".join(names) if len(names) <= 3 else f"{names[0]} ... {names[-1]}"
    return Column(name, values, locate=columns[0].locate)


def _as_text(column: Column) -> pl.Series:
    """Return the text of each cell. That of a nested cell, such as a chat, is all the text within it."""
    if column.is_matrix or is_binary(column.arrow.type) or pa.types.is_temporal(column.arrow.type):
        raise SplitError(
            f"`{column.name}` holds neither text, vectors, bits nor images",
            f"give vectors that a model has made of it, or the {option('pairs')} that another tool has found",
        )
    if pa.types.is_nested(column.arrow.type):
        return pl.Series([" ".join(_leaves(cell)) for cell in column.arrow.to_pylist()], dtype=pl.String)
    values = typed(column)
    return values if values.dtype == pl.String else as_labels(values)


def _leaves(cell: object) -> Iterator[str]:
    if isinstance(cell, dict | list | tuple):
        for item in cell.values() if isinstance(cell, dict) else cell:
            yield from _leaves(item)
    elif isinstance(cell, str):
        yield cell


def _refuse_codes(column: Column, texts: pl.Series) -> None:
    """Shared words say nothing about such codes, so their look-alikes would cross unseen."""
    if (
        texts.str.len_bytes().sum() > _LONGEST_WORD * len(texts)
        and not texts.str.contains(r"\s|\p{Han}|\p{Hiragana}|\p{Katakana}").any()
    ):
        raise SplitError(
            f"`{column.name}` holds codes or paths, with no words to compare",
            f"give fingerprints for molecules, and vectors or {option('pairs')} for anything else",
        )

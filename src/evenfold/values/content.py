"""Whether cells say the same thing, whatever library or file they came from.

These digests are compared within one run and never stored. Each depends on its own cell alone, so the blocks of a file
may be digested apart. That leaves two spellings open: `1,234` is read with a thousands mark, and `01/02/2024` equals
only dates that are as ambiguous. `typed.stacked` settles both from the whole column.
"""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray, by_slices, look_up, spans
from evenfold.core.ranks import mix
from evenfold.values.arrow_types import is_binary, is_list, pooled
from evenfold.values.column import Column, as_column, is_text
from evenfold.values.nested import parsed
from evenfold.values.scalars import ABSENT, Care, number_digests, text_digests, time_digests
from evenfold.values.text import bytes_of, hash_bytes

if TYPE_CHECKING:
    import polars as pl

MISSING_DIGEST = 0  # What `cell_digests` gives a missing value.

_ODD = 0x9E3779B97F4A7C15
_STEP = 1 << 16  # Cells whose temporaries fit a core's cache.
_SAMPLE = 1024  # Enough cells to see whether a column has few values.
_OWN_ID = ("id", "_id", "uid", "uuid", "guid")  # Such a field names a record, and a copy is given a new one.
_DEEPEST = 64  # What JSON nests deeper than this is compared as text.


def cell_digests(column: "Column | pl.Series", exact: bool = False) -> IntArray:
    """Return 64 bits for each cell, which are equal where cells say the same thing.

    Text is compared whatever its Unicode form, width, letter case and spacing, or with `exact` as typed. Numbers, dates
    and booleans are compared by value, and all missing values are alike. Lists, structs, JSON, arrays and images are
    compared by content, which without `exact` leaves out a record's own `id` field.
    """
    digests = _digests(column, Care.EXACT if exact else Care.USUAL)
    by_slices(lambda rows: np.copyto(digests[rows], mix(digests[rows] ^ ABSENT)), len(digests), _STEP)
    return digests


def rough_digests(column: "Column | pl.Series") -> IntArray:
    """Return quicker digests, equal wherever `cell_digests` are, and also where numbers agree to seven digits or so.

    Their bits are not evenly spread until they have been through `combine`.
    """
    return _digests(column, Care.ROUGH)


def _digests(given: "Column | pl.Series", care: Care) -> IntArray:
    column = given if isinstance(given, Column) else as_column("", given)
    values, digests = column.values, pooled((len(column),), np.dtype(np.uint64))
    if hasattr(values, "tocsr"):
        return _of_sparse(values.tocsr())

    def fill(rows: slice) -> None:
        some = values[rows]
        if column.is_matrix:
            cells = _digests(as_column("", some.ravel()), care)
            digests[rows] = _of_lists(cells, np.full(len(some), some.shape[1]))
        elif isinstance(some, np.ndarray):
            digests[rows] = number_digests(some, care)
        else:
            digests[rows] = _of_arrow(_in_one_piece(some), care)

    if len(column):
        by_slices(fill, len(column), max(_STEP // max(values.shape[1], 1), 1) if column.is_matrix else _STEP)
    return digests


def _in_one_piece(values: pa.ChunkedArray) -> pa.Array:
    if values.num_chunks == 1:
        return values.chunk(0)
    return (values.cast(pa.large_string()) if is_text(values.type) else values).combine_chunks()


def _of_arrow(values: pa.Array, care: Care) -> IntArray:
    if values.null_count == len(values):
        return np.full(len(values), ABSENT)
    digests = _of_present(values, care)
    if values.null_count:
        digests[values.is_null().to_numpy(zero_copy_only=False)] = ABSENT
    return digests


def _of_present(values: pa.Array, care: Care) -> IntArray:
    """The digests of null cells may be anything."""
    kind, types = values.type, pa.types
    if is_text(kind) or types.is_decimal(kind):
        return _of_text(values.cast(pa.large_string()).fill_null(""), care)
    if types.is_float16(kind):
        return _of_present(values.cast(pa.float32()), care)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        filled = values.fill_null(False if types.is_boolean(kind) else 0) if values.null_count else values
        return number_digests(filled.to_numpy(zero_copy_only=False), care)
    if types.is_date(kind) or types.is_timestamp(kind):
        return time_digests(values)
    if types.is_dictionary(kind):
        used = pc.dictionary_encode(values.indices.fill_null(0))
        distinct = values.dictionary.cast(pa.large_string()) if is_text(kind.value_type) else values.dictionary
        return look_up(_of_arrow(distinct.take(used.dictionary), care), used.indices.to_numpy())
    if is_binary(kind):
        return hash_bytes(values.cast(pa.large_binary()).fill_null(b""))
    if isinstance(kind, pa.BaseExtensionType):
        return _of_present(values.storage, care)
    if types.is_struct(kind):
        return _of_struct(values, care)
    if types.is_map(kind):
        entries = values.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, items = (_of_arrow(field, care) for field in entries.flatten().flatten())
        return _of_dicts(keys, items, _lengths(entries), care)
    if is_list(kind):
        return _of_lists(_of_arrow(values.flatten(), care), _lengths(values))
    # Times of day, durations and rarer types are compared as they print.
    return _of_python([None if value is None else str(value) for value in values.to_pylist()], care)


def _lengths(lists: pa.Array) -> IntArray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def _of_text(texts: pa.Array, care: Care) -> IntArray:
    if len(texts) > 4 * _SAMPLE and len(texts[:_SAMPLE].unique()) < _SAMPLE // 2:
        encoded = texts.dictionary_encode()
        return look_up(_of_each_text(encoded.dictionary, care), encoded.indices.to_numpy())
    return _of_each_text(texts, care)


def _of_each_text(texts: pa.Array, care: Care) -> IntArray:
    """Text that spells a JSON object or array is compared as one."""
    digests = text_digests(texts, care)
    data, bounds = bytes_of(texts)
    first = data.take(bounds[:-1], mode="clip") if len(data) else data
    rows = ((first == ord("{")) | (first == ord("[")) | (first <= ord(" "))).nonzero()[0]
    if len(rows):
        values = list(map(parsed, texts.take(rows).to_pylist()))
        nested = [value for value in values if value is not None]
        digests[rows[[value is not None for value in values]]] = _of_python(nested, care)
    return digests


def _of_python(values: Sequence[Any], care: Care, depth: int = 0) -> IntArray:
    """Digest parsed JSON, all values of one depth at a time."""
    digests = np.full(len(values), ABSENT)
    kinds: dict[type, list[int]] = {}
    for place, value in enumerate(values):
        kinds.setdefault(type(value), []).append(place)
    kinds.pop(type(None), None)
    for kind, places in kinds.items():
        some = [values[place] for place in places]
        if kind not in (list, dict) or depth > _DEEPEST:
            cells = pa.array([str(value).encode(errors="replace") for value in some], pa.large_binary())
            digests[places] = _of_text(cells.view(pa.large_string()), care)
            continue
        lengths = np.fromiter(map(len, some), np.int64, len(some))
        inner = _of_python(list(chain.from_iterable(some)), care, depth + 1)
        if kind is list:
            digests[places] = _of_lists(inner, lengths)
        else:
            items = _of_python([item for value in some for item in value.values()], care, depth + 1)
            digests[places] = _of_dicts(inner, items, lengths, care)
    return digests


def _of_struct(values: pa.Array, care: Care) -> IntArray:
    names = [field.name for field in values.type]
    if not names:
        return np.full(len(values), ABSENT)
    keys = _of_text(pa.array(names, pa.large_string()), care)
    items = np.column_stack([_of_arrow(field, care) for field in values.flatten()])
    if {"bytes", "path"} <= set(names):  # This is how Hugging Face stores a file, whose name is not its content.
        items[items[:, names.index("bytes")] != ABSENT, names.index("path")] = ABSENT
    return _of_dicts(np.tile(keys, len(values)), items.ravel(), np.full(len(values), len(names)), care)


def _of_dicts(keys: IntArray, items: IntArray, lengths: IntArray, care: Care) -> IntArray:
    """A sum forgets the order of the keys. A null field adds nothing, as a struct has one where JSON has no key."""
    terms = mix(mix(keys + _ODD) + items)
    terms[items == ABSENT] = 0
    if care is not Care.EXACT:
        terms[np.isin(keys, hash_bytes(pa.array(_OWN_ID, pa.large_string())))] = 0
    return _sums(terms, lengths) ^ ABSENT


def _of_lists(items: IntArray, lengths: IntArray) -> IntArray:
    positions = spans(np.ones_like(lengths), lengths).astype(np.uint64)
    return mix(_sums(mix(mix(items) + positions * _ODD), lengths) + _ODD)


def _sums(terms: IntArray, lengths: IntArray) -> IntArray:
    return np.diff(np.append(np.uint64(0), terms.cumsum())[np.append(0, lengths.cumsum())])


def combine(digests: Sequence[IntArray]) -> IntArray:
    """Fold the digests of several columns into one for each row, with evenly spread bits."""
    total = pooled((len(digests[0]),), np.dtype(np.uint64))

    def fold(rows: slice) -> None:
        some = total[rows]
        some[:] = 0
        for digest in digests:
            some += digest[rows]
            some ^= some >> 32
            some *= _ODD
            some ^= some >> 29

    by_slices(fold, len(total), _STEP)
    return total


def _of_sparse(matrix: Any) -> IntArray:
    """Hash each row of a CSR matrix from its non-zero entries."""
    matrix = matrix.astype(np.float64)
    matrix.sum_duplicates()
    terms = mix(mix(matrix.data.view(np.uint64)) + matrix.indices.astype(np.uint64))
    terms[matrix.data == 0] = 0
    return _sums(terms, np.diff(matrix.indptr))

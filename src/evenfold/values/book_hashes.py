"""The two hashes of Géron's *Hands-On Machine Learning*, for readers who already have a test set from them."""

import hashlib
import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from evenfold.core.arrays import IntArray
from evenfold.core.stable import BOOK_BITS
from evenfold.errors import SplitError, option, shortened
from evenfold.values.column import Column
from evenfold.values.ids import typed_ids


def book_hashes(columns: Sequence[Column], name: str) -> tuple[IntArray, IntArray, list[str]]:
    """Return each row's hash in the top bits of 64, its truncated id, and a note if truncation merged ids."""
    if len(columns) > 1:
        raise SplitError(f"{option('hash', name)} takes one numeric id column", f"use {option('stable', True)} alone")
    column = columns[0]
    ids = typed_ids(column)
    whole = ids.cast(pl.Int64, strict=False)
    whole = whole.fill_null(ids.cast(pl.Float64, strict=False).cast(pl.Int64, strict=False))
    if whole.null_count():
        row = int(whole.is_null().arg_true()[0])
        raise SplitError(
            f"{option('hash', name)} needs numeric ids, but `{column.name}` has "
            f"`{shortened(column.value_at(row))}` in {column.locate(row)}",
            f"use {option('stable', True)} alone, which takes any id",
        )
    words = whole.to_numpy().astype("<i8").view("V8").tolist()
    if name == "md5":
        digests = [hashlib.md5(word, usedforsecurity=False).digest()[-1] for word in words]
    else:
        digests = list(map(zlib.crc32, words))
    before, after = ids.n_unique(), whole.n_unique()
    note = f"Cutting off the decimals of `{column.name}` merged ids: {before:,} ids became {after:,}."
    return np.array(digests, np.uint64) << (64 - BOOK_BITS[name]), whole.to_numpy(), [note] if after < before else []

"""The digest of a row that a lock keeps. This is a stored format: see docs/stable.md before changing anything."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import polars_hash  # noqa: F401  (adds the `nchash` namespace)
import pyarrow as pa

from evenfold.core.arrays import FloatArray, IntArray, by_slices
from evenfold.values.column import Column
from evenfold.values.ids import HASH_SEED, typed_ids
from evenfold.values.missing import SPACES

NO_VALUE = (1 << 64) - 1  # The word of a missing cell.
ALSO_MISSING = ("NA", "None")  # These can be ids, but pandas reads them as missing.

_PRIMES = (0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5)
_STEP = 1 << 16  # Rows whose working arrays fit a core's cache.
_LONG_TEXT = 16  # Bytes. Texts this long are not equal by chance, unless the sample shows it.
_LONG_TEXT_CHANCE = 1e-9
_LONG_FRACTION, _LONG_FRACTION_CHANCE = r"^[+-]?[0-9]*\.[0-9]{6}", 1e-7  # About what 32 bits can tell apart.


def digest_rows(columns: Sequence[Column]) -> IntArray:
    """Return the digest of each row."""
    series = [column.series() for column in columns]
    digests = np.empty(len(series[0]), np.uint64)

    def fill(rows: slice) -> None:
        digests[rows] = chain([cell_words(each[rows]) for each in series])

    by_slices(fill, len(digests), _STEP)
    return digests


def chain(words: Sequence[IntArray]) -> IntArray:
    """Hash each row's words with XXH64, each hash being the seed of the next, as Spark's `xxhash64` does."""
    hashes = np.full(len(words[0]), HASH_SEED, np.uint64)

    def absorb_all(rows: slice) -> None:
        for each in words:
            _absorb(hashes[rows], each[rows])

    by_slices(absorb_all, len(hashes), _STEP)
    return hashes


def cell_words(values: pl.Series) -> IntArray:
    """Return 64 bits for each cell, the same from a text file as from a typed column."""
    kind = values.dtype
    if kind.is_numeric() or kind in (pl.Duration, pl.Null):
        return _number_words(values.cast(pl.Float64).to_numpy())
    if kind == pl.Binary:
        return _hashed(values)
    if isinstance(kind, pl.Struct):
        return _struct_words(values)
    if isinstance(kind, pl.Array | pl.List):
        return _list_words(values.cast(pl.List(kind.inner)))
    if kind.is_temporal() or kind == pl.Boolean:
        return _text_words(values)
    values = values.cast(pl.String)
    numbers = values.str.strip_chars(SPACES).cast(pl.Float64, strict=False)
    if numbers.null_count() == len(values):
        return _text_words(values)
    words = _number_words(numbers.to_numpy())
    if len(texts := (numbers.is_null() & values.is_not_null()).arg_true()):
        words[texts.to_numpy()] = _text_words(values.gather(texts))
    return words


def repeat_share(words: IntArray) -> float:
    """Return the share of all pairs that are equal."""
    counts = np.unique(words, return_counts=True)[1]
    return float((counts * (counts - 1)).sum()) / max(len(words) * (len(words) - 1), 1)


def chance_of_equal_cells(values: pl.Series) -> float:
    """Estimate from a sample how often two unrelated cells of a column are equal."""
    if seen := repeat_share(cell_words(values)):
        return seen
    if values.dtype.is_nested() or values.dtype == pl.Binary:
        return _LONG_TEXT_CHANCE
    one_pair = min(1, 2 / len(values) ** 2)
    if values.dtype.is_temporal():
        return one_pair
    texts = values.cast(pl.String)
    if texts.str.contains(_LONG_FRACTION).sum() > len(texts) / 2:
        return min(one_pair, _LONG_FRACTION_CHANCE)
    return _LONG_TEXT_CHANCE if texts.str.len_bytes().sum() >= _LONG_TEXT * len(texts) else one_pair


def counts_rows(values: pl.Series) -> bool:
    """Say whether a column runs 0, 1, 2 and so on, as one does that is numbered anew for each table."""
    return np.array_equal(cell_words(values), _number_words(np.arange(len(values), dtype=np.float64)))


def _number_words(numbers: FloatArray) -> IntArray:
    # Parsers differ in a fraction's last digit, and some files hold it in 32 bits.
    with np.errstate(over="ignore"):
        rounded = numbers.astype(np.float32).astype(np.float64)
    np.copyto(rounded, numbers, where=np.floor(numbers) == numbers)
    rounded += 0.0  # This turns -0.0 into 0.0.
    words = rounded.view(np.uint64)
    words[np.isnan(numbers)] = NO_VALUE
    return words


def _text_words(values: pl.Series) -> IntArray:
    texts = typed_ids(Column("", pa.chunked_array(values)))
    return _hashed(texts.set(texts.is_in(ALSO_MISSING).fill_null(False), None))


def _hashed(values: pl.Series) -> IntArray:
    hashed = pl.first().nchash.xxhash64(seed=HASH_SEED).fill_null(NO_VALUE)  # type: ignore[attr-defined]
    return values.to_frame().select(hashed).to_series().to_numpy()


def _struct_words(values: pl.Series) -> IntArray:
    """Missing fields add nothing, so a field that only other rows have changes no word."""
    words = np.zeros(len(values), np.uint64)
    for field in values.struct.unnest():
        inner = cell_words(field)
        name = np.broadcast_to(_hashed(pl.Series([field.name])), len(values))
        words += np.where(inner == NO_VALUE, 0, chain([name, inner]))
    return np.where(words == 0, NO_VALUE, words)


def _list_words(values: pl.Series) -> IntArray:
    lengths = values.list.len().fill_null(0).to_numpy().astype(np.int64)
    ends = lengths.cumsum()
    if not lengths.any():
        return np.full(len(values), NO_VALUE, np.uint64)
    items = cell_words(values.filter(lengths > 0).explode(empty_as_null=False))
    positions = np.arange(len(items)) - (ends - lengths).repeat(lengths)
    sums = np.append(np.uint64(0), chain([positions.view(np.uint64), items]).cumsum())
    return np.where(lengths == 0, NO_VALUE, sums[ends] - sums[ends - lengths])


def _absorb(hashes: IntArray, words: IntArray) -> None:
    """Replace each hash with XXH64 of a word's eight bytes, seeded by that hash."""
    first, second, third, fourth, fifth = _PRIMES
    lane, spare = words * np.uint64(second), np.empty_like(hashes)

    def rotate(values: IntArray, bits: int) -> None:
        np.right_shift(values, 64 - bits, out=spare)
        values <<= bits
        values |= spare

    rotate(lane, 31)
    lane *= first
    hashes += fifth + 8
    hashes ^= lane
    rotate(hashes, 27)
    hashes *= first
    hashes += fourth
    for shift, factor in ((33, second), (29, third)):
        hashes ^= np.right_shift(hashes, shift, out=spare)
        hashes *= factor
    hashes ^= np.right_shift(hashes, 32, out=spare)

"""Text as bytes: one spelling for it, and a hash of it. All of this works on Arrow's buffers, without Polars."""

import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from evenfold.core.arrays import IntArray
from evenfold.core.ranks import mix

Bytes = NDArray[np.uint8]

_SHORT = 48  # Up to this many bytes, hashing all cells a word at a time beats one call for each cell.
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def bytes_of(texts: pa.Array) -> tuple[Bytes, IntArray]:
    """Return the bytes of large text or binary, and where each cell starts and the last one ends."""
    if not len(texts):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def _from_bytes(data: Bytes, bounds: IntArray) -> pa.Array:
    return pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


def _words(data: Bytes) -> IntArray:
    """Return the eight bytes that begin at each position, the end included, as one number."""
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    return np.ndarray(len(data) + 1, "<u8", padded.data, strides=(1,))


def openings(texts: pa.Array) -> tuple[IntArray, IntArray]:
    """Return the first eight bytes of each cell as one number, lowest byte first, and the cell's length in bytes."""
    data, bounds = bytes_of(texts)
    lengths = np.diff(bounds)
    return _words(data)[bounds[:-1]] & _LOW_BYTES.take(lengths, mode="clip"), lengths


def hash_bytes(texts: pa.Array) -> IntArray:
    """Hash each cell of large text or binary that has no nulls."""
    data, bounds = bytes_of(texts)
    lengths = np.diff(bounds)
    hashes = mix(lengths.astype(np.uint64) + 1)
    long = lengths > _SHORT
    if long.any():
        cells = texts.filter(long).view(pa.large_binary()).to_pylist()
        hashes[long] = np.fromiter(map(xxhash.xxh3_64_intdigest, cells), np.uint64, len(cells))
        lengths = np.where(long, 0, lengths)
    words = _words(data)
    for done in range(0, int(lengths.max(initial=0)), 8):
        rows = slice(None) if lengths.min() > done else (lengths > done).nonzero()[0]
        word = words[bounds[:-1][rows] + done] & _LOW_BYTES.take(lengths[rows] - done, mode="clip")
        hashes[rows] = mix(hashes[rows] + word)
    return hashes


def tidy(texts: pa.Array) -> pa.Array:
    """Spell large text, which has no nulls, in one way whatever its Unicode form, width, letter case and spacing."""
    # Arrow's change of case gives corrupt text unless the offsets begin at zero, which after a cast they may not.
    texts = pc.ascii_lower(_from_bytes(*bytes_of(texts)))
    if bytes_of(texts)[0].max(initial=0) >= 0x80:
        texts = _fold_beyond_ascii(texts)
    return _single_spaced(texts) if bytes_of(texts)[0].min(initial=0xFF) <= ord(" ") else texts


@lru_cache(1 << 16)
def _folded(point: int) -> str:
    character = chr(point)
    if character.isspace():
        return " "
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())


def _fold_beyond_ascii(texts: pa.Array) -> pa.Array:
    """Decompose and fold each distinct character once, which is many times as fast as normalising each cell."""
    data, bounds = bytes_of(texts)
    starts = (data >= 0xC0).nonzero()[0]
    points = np.frombuffer(data[data >= 0x80].tobytes().decode().encode("utf-32-le"), "<u4")
    distinct = np.bincount(points).nonzero()[0].tolist()
    changed = [point for point in distinct if _folded(point) != chr(point)]
    if changed:
        places = np.full(distinct[-1] + 1, -1, np.int32)
        places[changed] = np.arange(len(changed))
        hits = (places[points] >= 0).nonzero()[0]
        starts, points = starts[hits], points[hits]
        ends = starts + 2 + (points >= 0x800) + (points >= 0x10000)
        spellings = pa.array(map(_folded, changed), pa.large_string())
        texts = _replaced(data, bounds, starts, ends, spellings.take(places[points]))
    if any(unicodedata.combining(_folded(point)[0]) for point in distinct):
        return pc.utf8_normalize(texts, "NFD")  # Accents that were typed apart may be in any order.
    return texts


def _replaced(data: Bytes, bounds: IntArray, starts: IntArray, ends: IntArray, new: pa.Array) -> pa.Array:
    """Return the cells with the bytes from each start to its end replaced by a text of `new`."""
    cuts = np.concatenate([[0], np.column_stack([starts, ends]).ravel(), [len(data)]])
    pieces = np.arange(len(cuts) - 1)
    pieces[1::2] = len(pieces) + np.arange(len(new))
    joined = pa.concat_arrays([_from_bytes(data, cuts), new]).take(pieces)
    growth = np.append(0, (np.diff(bytes_of(new)[1]) - (ends - starts)).cumsum())
    return _from_bytes(bytes_of(joined)[0], bounds + growth[starts.searchsorted(bounds)])


def _single_spaced(texts: pa.Array) -> pa.Array:
    data, bounds = bytes_of(pc.ascii_trim_whitespace(texts))
    if data.min(initial=0xFF) < ord(" "):
        data = data.copy()
        data[(data >= ord("\t")) & (data <= ord("\r"))] = ord(" ")
    blank = data == ord(" ")
    repeated = (blank[1:] & blank[:-1]).nonzero()[0]
    if len(repeated):
        data, bounds = np.delete(data, repeated), bounds - repeated.searchsorted(bounds)
    return _from_bytes(data, bounds)

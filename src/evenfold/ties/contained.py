"""Texts that stand inside other texts, apart from case, spacing and punctuation.

The documents stream past as words of eight letters. Wherever a wanted text starts, two whole words fall inside it,
at one of eight alignments. So each text leaves an anchor for each alignment, a document costs one look-up for every
eight letters, and only a hit is compared in full.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa

from evenfold.core.arrays import BoolArray, IntArray, spans, threaded
from evenfold.values.letters import END, letters_of

_WORD = 8
SHORTEST = 3 * _WORD - 1  # Letters, or about five words. A shorter text turns up in documents by chance.

# A text in this many different documents is a stock phrase, if it is short or is in a share of all documents. A long
# text in a few dozen of a million documents has only leaked a few dozen times.
_MANY_DOCUMENTS, _PHRASE_LETTERS, _STOCK_SHARE = 10, 60, 0.01
_BATCH_BYTES = 1 << 20  # Keeps the temporaries of a batch in cache.
_ODD = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)


@dataclass(frozen=True)
class Contained:
    """Text `texts[i]` stands inside document `documents[i]`. Both count from 0 in the order given."""

    texts: IntArray
    documents: IntArray
    searched: int  # The number of documents.
    too_short: BoolArray  # Texts that were not looked for.
    stock: BoolArray  # Texts that so many documents share that they were left out.


def find_contained(texts: pa.Array, documents: Iterable[pa.Array]) -> Contained:
    """Look for each of `texts` in a stream of documents. Memory follows the texts and the hits."""
    letters = letters_of(texts)[0].tobytes().split(bytes([END]))[:-1]
    wanted = _Wanted(list(dict.fromkeys(each for each in letters if len(each) >= SHORTEST)))
    hits, searched = [np.empty((0, 3), np.int64)], 0
    for count, found in threaded(wanted.search, _batches(documents)):
        found[:, 1] += searched
        hits.append(found)
        searched += count
    pairs = pl.DataFrame(np.concatenate(hits), ["wanted", "document", "content"], orient="row")
    sharing = np.bincount(pairs.unique(["wanted", "content"])["wanted"], minlength=len(wanted.lengths))
    is_stock = (sharing >= _MANY_DOCUMENTS) & (
        (wanted.lengths < _PHRASE_LETTERS) | (sharing >= _STOCK_SHARE * searched)
    )
    numbers = np.array([wanted.numbers.get(each, -1) for each in letters], np.int64)
    stock = np.append(is_stock, False)[numbers]
    rows = pl.DataFrame({"wanted": numbers}).with_row_index("text").filter(~stock)
    # Equal texts share their documents. Each document is paired with the first of them, and each of them with its
    # first document, which names them all without a pair for every two.
    pairs = pl.concat(
        [
            rows.unique("wanted", keep="first").join(pairs, "wanted"),
            rows.join(pairs.unique("wanted", keep="first"), "wanted"),
        ]
    )
    pairs = pairs.select(pl.col("text").cast(pl.Int64), "document").unique().sort("text", "document")
    return Contained(pairs["text"].to_numpy(), pairs["document"].to_numpy(), searched, numbers < 0, stock)


def _batches(documents: Iterable[pa.Array]) -> Iterator[pa.Array]:
    for some in documents:
        step = max(1, len(some) * _BATCH_BYTES // max(some.nbytes, 1))
        yield from (some[start : start + step] for start in range(0, len(some), step))


def _pair_hashes(letters: IntArray) -> IntArray:
    """Hash each two neighbouring words."""
    words = letters[: len(letters) // _WORD * _WORD].view(np.uint64)
    hashes = words[:-1] * _ODD[0]
    hashes ^= hashes >> 32
    hashes += words[1:]
    hashes *= _ODD[1]
    return hashes


class _Wanted:
    """Distinct texts, and their anchors in order of hash."""

    def __init__(self, texts: list[bytes]) -> None:
        self.numbers = {text: number for number, text in enumerate(texts)}
        self.lengths = np.array(list(map(len, texts)), np.int64)
        padded = [text.ljust(len(text) + -len(text) % _WORD) for text in texts]
        starts = np.cumsum([0, *map(len, padded)])[:-1]
        letters = np.frombuffer(b"".join(padded), np.uint8)
        # Texts made from one template may share an anchor. If they are as long too, one comparison serves them all.
        anchors = pl.concat(self._anchors(letters, starts, shift) for shift in range(_WORD)).unique().sort("hash")
        self.hashes, self.offsets, self.anchor_lengths = (column.to_numpy() for column in anchors)
        bits = min(len(anchors).bit_length() + 6, 28)
        self.shift, self.seen = 64 - bits, np.zeros(1 << bits, bool)
        self.seen[self.hashes >> self.shift] = True

    def _anchors(self, letters: IntArray, starts: IntArray, shift: int) -> pl.DataFrame:
        """Choose, for one alignment, the two words of each text that the fewest other texts have."""
        counts = (self.lengths - shift) // _WORD - 1
        places = spans(starts // _WORD, counts)
        windows = pl.DataFrame(
            {
                "hash": _pair_hashes(letters[shift:].copy())[places],
                "offset": places * _WORD + shift - starts.repeat(counts),
                "length": self.lengths.repeat(counts),
            }
        )
        sharing = windows.select(pl.len().over("hash")).to_series().to_numpy().astype(np.int64)
        rarest = np.minimum.reduceat(sharing << 32 | np.arange(len(places)), counts.cumsum() - counts)
        return windows[rarest & 0xFFFFFFFF]

    def search(self, documents: pa.Array) -> tuple[int, IntArray]:
        """Return the number of documents, and for each hit the text, the document and a hash of its letters."""
        batch = _Batch(*letters_of(documents))
        hashes = _pair_hashes(batch.letters)
        words = self.seen.take((hashes >> self.shift).view(np.int64)).nonzero()[0]
        first, last = (self.hashes.searchsorted(hashes[words], side) for side in ("left", "right"))
        anchors = spans(first, last - first)
        starts = (words * _WORD).repeat(last - first) - self.offsets[anchors]
        found = []
        for start, length in zip(starts.tolist(), self.anchor_lengths[anchors].tolist(), strict=True):
            number = self.numbers.get(batch.data[start : start + length]) if start >= 0 else None
            if number is not None and not batch.cuts_a_number(start) and not batch.cuts_a_number(start + length):
                found.append((number, *batch.document_at(start)))
        return len(documents), np.array(found, np.int64).reshape(-1, 3)


@dataclass
class _Batch:
    """The letters of some documents. Whatever only a hit needs is worked out at the first hit."""

    letters: IntArray
    kept: BoolArray

    @cached_property
    def data(self) -> bytes:
        return self.letters.tobytes()

    @cached_property
    def _ends(self) -> IntArray:
        return (self.letters == END).nonzero()[0]

    @cached_property
    def _origins(self) -> IntArray:
        return self.kept.nonzero()[0]

    def document_at(self, place: int) -> tuple[int, int]:
        """Return the number of the document that has this letter, and a hash of its letters."""
        number = int(self._ends.searchsorted(place))
        return number, hash(self.data[self._ends[number - 1] + 1 if number else 0 : self._ends[number]])

    def cuts_a_number(self, place: int) -> bool:
        """A text that ends in `12` does not stand in one that goes on to `123`."""
        between_digits = place > 0 and self.data[place - 1 : place + 1].isdigit()
        return between_digits and self._origins[place] == self._origins[place - 1] + 1

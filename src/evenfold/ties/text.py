"""Texts that share most of their words."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from evenfold.core.arrays import IntArray, threaded
from evenfold.progress import stage
from evenfold.ties.overlaps import overlapping_rows
from evenfold.ties.pairs import Likeness
from evenfold.values.column import Column

THRESHOLD = 0.75
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w&&[^\p{Han}\p{Hiragana}\p{Katakana}]]+"
_CHUNK = 20_000  # Texts that one thread reads at a time.


def text_pairs(column: Column, threshold: float | None = None) -> Likeness:
    """Tie the texts whose distinct words, in any order and letter case, have a Jaccard index of `threshold`."""
    threshold = THRESHOLD if threshold is None else threshold
    with stage("comparing texts") as advance:
        linked = overlapping_rows(_word_matrix(column.series().cast(pl.String)), threshold, advance)
    reading = f"`{column.name}` was read as text: rows are tied if they share {100 * threshold:g}% of their words."
    return Likeness("text", column.name, reading, "worded like", *linked)


def _words(texts: pl.Series) -> pa.LargeListArray:
    """Return each text's words. One with none, such as an emoji, is its own word."""
    if texts.str.len_bytes().sum() == texts.str.len_chars().sum():
        words = texts.str.to_lowercase().str.extract_all(r"[0-9a-z_]+")  # The same words, found faster.
    else:
        words = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(WORD)
    if (wordless := words.list.len() == 0).any():
        words = texts.str.extract_all(r"\S+").zip_with(wordless, words)
    return words.fill_null([]).rechunk().to_arrow()


def _word_matrix(texts: pl.Series) -> csr_array:
    """Return texts by words. The words are in order of spelling, so that the order of the rows plays no part."""

    def read(start: int) -> tuple[IntArray, pa.DictionaryArray]:
        words = _words(texts[start : start + _CHUNK])
        return words.value_lengths().to_numpy(), words.flatten().dictionary_encode()

    lengths, chunks = zip(*threaded(read, range(0, max(len(texts), 1), _CHUNK)), strict=True)
    words = pa.chunked_array(chunks).unify_dictionaries().combine_chunks()
    places = np.empty(len(words.dictionary), np.int32)
    places[pc.sort_indices(words.dictionary).to_numpy()] = np.arange(len(places))
    starts = np.append(0, np.concatenate(lengths).cumsum())
    entries = np.ones(len(words), bool), places[words.indices.to_numpy()], starts
    return csr_array(entries, shape=(len(texts), len(places)))

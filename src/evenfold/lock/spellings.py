"""The other ways in which an id that looks new may have been spelled before."""

from collections.abc import Collection, Iterator, Sequence
from itertools import permutations

import numpy as np
import polars as pl

from evenfold.core.arrays import IntArray
from evenfold.values.column import Column, as_column
from evenfold.values.folding import loose_ids
from evenfold.values.ids import group_ids, hash_texts, typed_ids

_CONFUSED = ("utf-8", "cp1252", "latin-1")  # Programs often read one of these as another.
_GUESSED = ("cp1250", "cp1251", "cp1254", "cp1257", "cp850", "mac-roman", "gb18030", "big5", "cp932", "cp949")
_WIDEST_PADDING = 20  # Digits. A longer number does not fit 64 bits, so programs leave its zeros alone.


def loose_hashes(columns: Sequence[Column], seed: int) -> IntArray:
    """Hash the looser form of each id."""
    return hash_texts([loose_ids(column) for column in columns], seed)[0]


def earlier_hashes(
    columns: Sequence[Column], seed: int, encodings: Collection[str], *, is_key: bool, guess: bool
) -> pl.DataFrame:
    """Return hashes that a lock may hold for these ids, as a `value` beside the position `at` of its id.

    `encodings` are those that the file has been read in. With `guess`, the lock has ids whose loose form it never
    took, so the likely spellings of each id are hashed as they stand.
    """
    found = [(np.arange(len(columns[0])), loose_hashes(columns, seed))]
    texts = [typed_ids(column).cast(pl.String) for column in columns]
    misread = _misread(texts, [*dict.fromkeys([*encodings, *_CONFUSED, *(_GUESSED if guess else ())])], encodings)
    for rows, fields in [*misread, *(_reworded(texts) if guess else ())]:
        spelled = [as_column("", field) for field in fields]
        found.append((rows, loose_hashes(spelled, seed)))
        if guess:
            found.append((rows, hash_texts([*map(typed_ids if is_key else group_ids, spelled)], seed)[0]))
    at, values = map(np.concatenate, zip(*found, strict=True))
    return pl.DataFrame({"at": at.astype(np.int64), "value": values}).unique()


def _misread(
    texts: Sequence[pl.Series], codecs: Sequence[str], used: Collection[str]
) -> Iterator[tuple[IntArray, list[pl.Series]]]:
    """Yield ids that are not ASCII as they would read if the same bytes were decoded otherwise."""
    foreign = pl.select(pl.any_horizontal(text.str.len_bytes() > text.str.len_chars() for text in texts))
    rows = foreign.to_series().arg_true()
    if rows.is_empty():
        return
    fields = [text.gather(rows) for text in texts]
    for now, then in permutations(codecs, 2):
        if now in used or now in _CONFUSED:
            recoded = [pl.Series([_recoded(text, now, then) for text in field], dtype=pl.String) for field in fields]
            differs = np.any([new.ne_missing(old) for new, old in zip(recoded, fields, strict=True)], axis=0)
            if differs.any():
                yield rows.to_numpy()[differs], [field.filter(differs) for field in recoded]


def _recoded(text: str | None, now: str, then: str) -> str | None:
    try:
        return text and text.encode(now).decode(then)
    except UnicodeError:
        return text


def _reworded(texts: Sequence[pl.Series]) -> Iterator[tuple[IntArray, list[pl.Series]]]:
    """Yield ids with one field in another case or Unicode form, or with leading zeros."""
    for place, text in enumerate(texts):
        cases = [text.str.to_uppercase(), text.str.to_titlecase(), text.str.normalize("NFC"), text.str.normalize("NFD")]
        is_number = text.str.contains("^[0-9]+$")
        digits = text.str.strip_chars_start("0")
        padded = (digits.str.zfill(width).zip_with(is_number, text) for width in range(2, _WIDEST_PADDING + 1))
        for other in (*cases, *padded):
            if len(rows := (other != text).arg_true()):
                fields = [*texts[:place], other, *texts[place + 1 :]]
                yield rows.to_numpy(), [field.gather(rows) for field in fields]

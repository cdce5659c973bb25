"""A column of dates that each part may spell in its own way, as after one file was saved by a spreadsheet."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, pairwise

import polars as pl
import pyarrow as pa

from evenfold.errors import SplitError
from evenfold.values.column import Column, is_text, plain_type
from evenfold.values.dates import parse_dates
from evenfold.values.spellings import NO_NUMBER

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^\s*(\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[- ]{_MONTH}[- ]\d+|{_MONTH} \d\d?, \d{{4}})(\s*$|[t ]\d)"
)


def may_differ(heads: Sequence[Column]) -> bool:
    """Say, from each part's first rows, whether these are dates that must be read before they are compared."""
    kinds = {plain_type(head.arrow.type) for head in heads}
    if len(kinds) == 1 and not any(map(is_text, kinds)):
        return False
    first = heads[0].arrow[0].as_py() if is_text(plain_type(heads[0].arrow.type)) else None
    if first and first.strip().lower() not in NO_NUMBER and not re.match(_DATE, first):  # The usual, quick answer.
        return False
    texts = [_texts(head).drop_nulls() for head in heads]
    if not all(len(each) and each.str.contains(_DATE).all() for each in texts):
        return False
    plain = not any(map(pa.types.is_timestamp, kinds)) and pl.concat(texts).str.contains(r"^\d{4}-\d\d-\d\d").all()
    return not plain or len(set(map(_shapes, texts))) > 1


def read_each(pieces: Sequence[Column]) -> list[pl.Series] | None:
    """Return each part's dates; or None if they cannot be read but are spelled alike, so that text will do."""
    texts = [_texts(piece) for piece in pieces]
    try:
        return list(map(_read, pieces, texts))
    except SplitError as error:
        if not frozenset.intersection(*map(_shapes, texts)):
            raise SplitError(
                f"the parts spell their dates differently, and {error.message}", "write them as 2024-01-31 in each part"
            ) from None
    with suppress(SplitError):  # One part may settle whether the day comes first in another.
        joined = pl.concat(texts)
        found = _read(Column(pieces[0].name, pa.chunked_array(joined)), joined)
        return [found[start:stop] for start, stop in pairwise(accumulate(map(len, texts), initial=0))]
    return None


def _texts(column: Column) -> pl.Series:
    values = column.series()
    if values.dtype not in (pl.String, pl.Date, pl.Datetime):
        return pl.Series(dtype=pl.String)
    texts = values.cast(pl.String).str.strip_chars()
    return texts.set(texts.str.to_lowercase().is_in(NO_NUMBER), None)


def _shapes(texts: pl.Series) -> frozenset[str]:
    return frozenset(texts.drop_nulls()[:1000].str.replace_all(r"\d{4}", "#").str.replace_all(r"\d+|\pL{3,}", "0"))


def _read(column: Column, texts: pl.Series) -> pl.Series:
    distinct = texts.drop_nulls().unique().sort()
    codes = distinct.search_sorted(texts).set(texts.is_null(), None)
    local, offset = parse_dates(column, distinct, codes.fill_null(codes.drop_nulls()[0]).to_numpy(), None)
    return (local if offset is None else local - offset).gather(codes)

"""Forms of an id that join more spellings than its published text does. Each depends on the one value alone."""

import unicodedata

import polars as pl

from evenfold.values.column import Column
from evenfold.values.dates import read_alone
from evenfold.values.ids import STAMP_EDITS, edited, group_ids, respell, rewritten, without_exponent
from evenfold.values.spellings import FULL_DATE

# ASCII is folded already, and the common Han characters have no other form.
FOLDABLE = r"[^\x00-\x7f\x{4e00}-\x{9fff}]"

_GUARDED = (('^="(.+)"$', "$1"), ("^'([0-9])", "$1"))  # Two ways to keep a spreadsheet from reading a number.
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$"
_PADDED = r"^[+-]?0[0-9]+(\.[0-9]*)?$"
_SCIENTIFIC = r"^[+-]?[0-9]+(\.[0-9]*)?e[+-]?[0-9]{1,3}$"
_ANY_LOOSE = r"""^(="|'[0-9]|[+-]?(0[0-9]|[0-9]+[,e]))"""
_PUBLISHED_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"


def folded_ids(column: Column) -> pl.Series:
    """Return the text on which groups and links are compared by default."""
    return fold(group_ids(column))


def fold(ids: pl.Series) -> pl.Series:
    """Fold the Unicode form, width and case of published ids, and spell dates by value.

    If that changes nothing, the very same series is returned.
    """
    if ids.dtype != pl.String:
        return ids
    return rewritten(ids, f"{FOLDABLE}|(?:{FULL_DATE})", lambda some: _by_date(rewritten(some, FOLDABLE, _by_letter)))


def _by_letter(ids: pl.Series) -> pl.Series:
    normalize = unicodedata.normalize
    folded = pl.Series([normalize("NFKC", normalize("NFKC", text).casefold()) for text in ids], dtype=pl.String)
    return _respelled(folded)


def _respelled(ids: pl.Series) -> pl.Series:
    """An id that is not missing as published stays an id."""
    return respell(ids).fill_null(ids)


def _by_date(ids: pl.Series) -> pl.Series:
    """A date whose day or month may come first keeps its order, and equals only others that are as ambiguous."""
    rows = (ids.str.contains(FULL_DATE) & ~ids.str.contains(_PUBLISHED_DATE)).arg_true()
    if rows.is_empty():
        return ids
    time = pl.col("time")
    day = pl.when("ambiguous").then(time.dt.to_string("%m/%d/%Y")).otherwise(time.dt.to_string("%Y-%m-%d"))
    stamp = day + time.dt.to_string(" %H:%M:%S%.6f") + pl.col("nanoseconds").cast(pl.String).str.zfill(3)
    some = ids.gather(rows)
    spelled = edited(read_alone(some).select(stamp).to_series(), STAMP_EDITS)
    return ids.clone().scatter(rows, spelled.fill_null(some))


def loose_ids(column: Column) -> pl.Series:
    """Return text that an id keeps through a spreadsheet or `pandas.read_csv`. The lock stores its hash."""
    return loosen(folded_ids(column))


def loosen(ids: pl.Series) -> pl.Series:
    """Read folded ids as numbers wherever such programs do: `007`, `1,234`, `12e3`, `'7` and `="7"`.

    A spreadsheet also rounds to 15 digits, which is not followed here because it would join neighbouring ids. If
    nothing changes, the very same series is returned.
    """
    return rewritten(ids, _ANY_LOOSE, _as_numbers) if ids.dtype == pl.String else ids


def _as_numbers(ids: pl.Series) -> pl.Series:
    ids = rewritten(edited(ids, _GUARDED), _GROUPED, lambda some: some.str.replace_all(",", ""))
    ids = rewritten(ids, _PADDED, lambda some: some.str.replace(r"^([+-]?)0+([0-9])", "${1}${2}"))
    return _respelled(rewritten(ids, _SCIENTIFIC, without_exponent))

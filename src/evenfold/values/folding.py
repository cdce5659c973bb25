"""Forms of an id that join more spellings than its published text does. Each depends on the one value alone."""

from functools import cache

import polars as pl

from evenfold.values.column import Column
from evenfold.values.dates import read_alone
from evenfold.values.ids import STAMP_EDITS, edited, evaluated, group_ids, respell, rewritten, without_exponent
from evenfold.values.spellings import FULL_DATE

# ASCII is folded already, and the common Han characters have no other form.
FOLDABLE = r"[^\x00-\x7f\x{4e00}-\x{9fff}]"

# Spark uses these patterns too.
GUARDED = (('^="(.+)"$', "$1"), ("^'([0-9])", "$1"))  # Two ways to keep a spreadsheet from reading a number.
GROUPED = r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$"
PADDED = r"^[+-]?0[0-9]+(\.[0-9]*)?$"
PADDING = ("^([+-]?)0+([0-9])", "$1$2")
SCIENTIFIC = r"^[+-]?[0-9]+(\.[0-9]*)?e[+-]?[0-9]{1,3}$"
_ANY_LOOSE = rf"""^="|^'[0-9]|{GROUPED}|{PADDED}|{SCIENTIFIC}"""
_PUBLISHED_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}( [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{0,8}[1-9])?)?$"


def folded_ids(column: Column) -> pl.Series:
    """Return the text on which groups and links are compared by default."""
    return fold(group_ids(column))


def fold(ids: pl.Series) -> pl.Series:
    """Fold the Unicode form, width and case of published ids, and spell dates by value.

    If that changes nothing, the very same series is returned.
    """
    if ids.dtype != pl.String:
        return ids
    return rewritten(ids, f"{FOLDABLE}|(?:{FULL_DATE})", _folded, unless=_PUBLISHED_DATE)


def _folded(ids: pl.Series) -> pl.Series:
    return rewritten(rewritten(ids, FOLDABLE, _by_letter), FULL_DATE, _by_date)


def _by_letter(ids: pl.Series) -> pl.Series:
    lower = evaluated(ids.to_frame("id"), pl.col("id").str.normalize("NFKC").str.to_lowercase()).to_series()
    folded = lower.str.replace_many(folds_beyond_lower_case()).str.normalize("NFKC")
    return _respelled(folded)


@cache
def folds_beyond_lower_case() -> dict[str, str]:
    """Return the small letters that full case folding changes, such as `ß` and `ς`. All lie among the first 65,536."""
    letters = (letter for letter in map(chr, range(0x80, 0x10000)) if letter.casefold() != letter)
    return {letter: letter.casefold() for letter in letters if letter.lower() == letter}


def _respelled(ids: pl.Series) -> pl.Series:
    """An id that is not missing as published stays an id."""
    return respell(ids).fill_null(ids)


def _by_date(ids: pl.Series) -> pl.Series:
    """A date whose day or month may come first keeps its order, and equals only others that are as ambiguous."""
    time = pl.col("time")
    day = pl.when("ambiguous").then(time.dt.to_string("%m/%d/%Y")).otherwise(time.dt.to_string("%Y-%m-%d"))
    stamp = day + time.dt.to_string(" %H:%M:%S%.6f") + pl.col("nanoseconds").cast(pl.String).str.zfill(3)
    return edited(evaluated(read_alone(ids), stamp).to_series(), STAMP_EDITS).fill_null(ids)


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
    ids = rewritten(edited(ids, GUARDED), GROUPED, lambda some: some.str.replace_all(",", ""))
    ids = rewritten(ids, PADDED, lambda some: edited(some, [PADDING]))
    return _respelled(rewritten(ids, SCIENTIFIC, without_exponent))

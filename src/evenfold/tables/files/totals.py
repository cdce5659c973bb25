"""Whether the row that closes a table is its total. The word alone proves nothing: a firm may be called Total."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import FloatArray
from evenfold.values.missing import without_missing
from evenfold.values.spellings import plain_numbers

DOUBT = "may be a total or a record: its numbers are the largest, but are not the sums of their columns"
DOUBT_HINT = "delete it if it is a total, or move it above another row if it is a record"

_WORD = r"(?:grand |sub-?)?totals?|sum|all|合计|总计|合計"
_ROUNDING = 0.005  # Rounded figures miss their rounded total by up to about this share of it.
_ROWS_IN_SIGHT = 20  # A record is hardly ever larger than so many others together.


def total_word(line: str) -> str | None:
    """Return the word for a total, with what stands before it, if a line holds nothing else but numbers."""
    found = re.fullmatch(rf"(\W*(?:{_WORD}))(?: ?\([^)]*\))?(?:\W[\W\d]*)?", line, re.IGNORECASE)
    return found[1] if found else None


def judge(columns: Iterable[pa.Array], is_whole: bool = True) -> Literal["total", "record", "doubt"]:
    """Say what the last row of some columns of text is, given that `total_word` found a word in it.

    Unless `is_whole`, the columns hold only the end of the table.
    """
    figures = sums = largest = 0
    for column in columns:
        texts = without_missing(pc.utf8_trim_whitespace(column))
        numbers = plain_numbers(texts, styled=True).cast(pa.float64()).to_numpy(zero_copy_only=False)
        above, last = numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]
        if not len(above) or not texts[-1].is_valid:
            continue
        if np.isnan(last):
            if len(above) == len(texts) - texts.null_count - 1:  # A word cannot be a value among numbers.
                return "total"
            continue
        figures += 1
        sums += _is_sum(last, above, is_whole)
        largest += bool(abs(last) > np.abs(above).max())
    # A total may hold a mean or a year too, and among many columns a record may match one sum by chance.
    if sums and 2 * sums >= figures:
        return "total"
    return "doubt" if largest and (sums or 2 * largest > figures) else "record"


def _is_sum(last: float, above: FloatArray, is_whole: bool) -> bool:
    total = above.sum()
    if not is_whole:
        return len(above) >= _ROWS_IN_SIGHT and bool(abs(last) >= abs(total) > 0)
    # Where one value dwarfs the rest, a record that is much like it would pass for the sum.
    slack = min(_ROUNDING * abs(total), np.abs(above - total).min() / 2)
    return bool(abs(last - total) < slack)

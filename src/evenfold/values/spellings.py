"""Numbers and dates as people write them in text files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.core.quotas import FEW_CLASSES
from evenfold.errors import SplitError, option, shortened
from evenfold.values.column import Column
from evenfold.values.missing import without_missing

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_MONTH = f"({'|'.join(month[:3] for month in MONTHS)})[a-z]*"
_DAY = "[0-9][0-9]?(st|nd|rd|th)?"
_WITH_CENTURY = (
    "[0-9]{4}[-/.年][0-9][0-9]?[-/.月][0-9][0-9]?日?|[0-9][0-9]?[-/.][0-9][0-9]?[-/.][0-9]{4}"
    f"|{_DAY}[- ]{_MONTH}[- ][0-9]{{4}}|{_MONTH} {_DAY},? [0-9]{{4}}"
)
_WITHOUT_CENTURY = f"[0-9][0-9]?/[0-9][0-9]?/[0-9][0-9]|[0-9][0-9]?[- ]{_MONTH}[- ][0-9][0-9]"
_WEEKDAY = f"(({'|'.join(WEEKDAYS)})[a-z]*,? )?"
# Text that is taken for a date unasked. These patterns must mean the same to Arrow and to Polars.
FULL_DATE = f"(?i)^{_WEEKDAY}({_WITH_CENTURY})($|[t ,]+[0-9])"
ANY_DATE = f"(?i)^{_WEEKDAY}({_WITH_CENTURY}|{_WITHOUT_CENTURY})($|[t ,]+[0-9])"

_GAPS = " '\u00a0\u202f"
_SIGNS = "$€£¥%"


def _style(point: str, marks: str) -> str:
    whole = rf"(0|[1-9]\d*|[1-9]\d?\d?([{marks}{_GAPS}]\d\d\d)+)"
    return rf"(?i)^[+-]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?|inf|infinity)$"


_WITH_POINT, _WITH_COMMA = _style(".", ","), _style(",", ".")
_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity|nan)$"  # What Arrow casts to a float.
_PROBE = 32  # Cells on which a cast is tried first.
_STRAY_SHARE = 0.05  # Fewer words than this among many numbers are slips, and do not make the column text.


def read_numbers(column: Column, texts: pa.Array, codes: IntArray) -> FloatArray | None:
    """Return the distinct `texts` of a column as numbers, NaN where missing, or None if they are not numbers.

    Whether the decimal mark is a point or a comma is decided from the whole column.
    """
    texts = pc.utf8_trim(without_missing(texts), _SIGNS + _GAPS)

    def misfits(pattern: str) -> IntArray:
        return pc.indices_nonzero(pc.invert(pc.match_substring_regex(texts, pattern))).to_numpy()

    def refuse(among: IntArray, problem: str, hint: str) -> SplitError:
        row = int(np.isin(codes, among).argmax())
        value = shortened(column.value_at(row))
        hint += f", or use {option('bins', 'classes')} to balance each spelling alone"
        return SplitError(f"`{column.name}` has `{value}` in {column.locate(row)}, {problem}", hint)

    present, not_point = len(texts) - texts.null_count, misfits(_WITH_POINT)
    commas = pc.indices_nonzero(pc.match_substring(texts, ",")).to_numpy()
    not_comma = misfits(_WITH_COMMA) if len(commas) else not_point
    if not present or (len(not_point) and len(not_comma)):
        strays = min(not_point, not_comma, key=len)
        padded = pc.any(pc.match_substring_regex(texts.take(strays), r"^0\d+$")).as_py()
        if present > FEW_CLASSES and len(strays) < _STRAY_SHARE * present and not padded:
            raise refuse(strays, "among numbers", "correct or empty that cell")
        return None
    if len(commas) and not len(not_point) and not len(not_comma) and column.separator != ",":
        raise refuse(commas, "where the comma may mark decimals or thousands", "save it without thousands marks")
    if len(commas) or pc.any(pc.match_substring_regex(texts, f"[{_GAPS}]")).as_py():
        texts = _without_marks(texts, "." if len(not_point) else ",")
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _without_marks(texts: pa.Array, thousands: str) -> pa.Array:
    return pc.replace_substring(pc.replace_substring_regex(texts, f"[{thousands}{_GAPS}]", ""), ",", ".")


def plain_numbers(texts: pa.Array, styled: bool) -> pa.Array:
    """Return each cell as a program would write its number, or null if it is none.

    With `styled`, units, thousands marks and decimal commas are read too. Each cell is read alone, so `1,234` has a
    thousands mark and `1.234` a decimal point.
    """
    plain = pc.match_substring_regex(texts, _PLAIN)
    found = pc.if_else(plain, texts, None)
    if not styled or not found.null_count:
        return found
    others = pc.invert(plain)
    bare = pc.utf8_trim(texts.filter(others), _SIGNS + _GAPS)
    with_point, with_comma = (
        _without_marks(pc.if_else(pc.match_substring_regex(bare, style), bare, None), thousands)
        for style, thousands in ((_WITH_POINT, ","), (_WITH_COMMA, "."))
    )
    return pc.replace_with_mask(found, others, pc.coalesce(with_point, with_comma))


def cast_all(texts: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Return text in another type, or None unless every cell has that type's usual spelling."""
    try:
        texts[:: max(len(texts) // _PROBE, 1)].cast(kind)  # Arrow is slow to fail on many cells, so try a few first.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None

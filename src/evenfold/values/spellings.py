"""Numbers, and missing numbers, as people write them in text files."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import FloatArray, IntArray
from evenfold.errors import SplitError, option, shortened
from evenfold.values.column import Column, trimmed

NO_NUMBER = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "\\n")

_GAPS = " '\u00a0\u202f"
_SIGNS = "$€£¥%"


def _style(point: str, marks: str) -> str:
    whole = rf"(0|[1-9]\d*|[1-9]\d?\d?([{marks}{_GAPS}]\d\d\d)+)"
    return rf"(?i)^[+-]?(({whole}([{point}]\d*)?|[{point}]\d+)(e[+-]?\d+)?|inf|infinity)$"


_WITH_POINT, _WITH_COMMA = _style(".", ","), _style(",", ".")


def read_numbers(column: Column, texts: pa.Array, codes: IntArray) -> FloatArray | None:
    """Return the distinct `texts` of a column as numbers, NaN where missing, or None if they are not numbers.

    Whether the decimal mark is a point or a comma is decided from the whole column.
    """
    texts = trimmed(texts)
    missing = pc.or_kleene(texts.is_null(), pc.is_in(pc.ascii_lower(texts), pa.array(NO_NUMBER, texts.type)))
    texts = pc.utf8_trim(pc.if_else(missing, None, texts), _SIGNS + _GAPS)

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
        if present > 50 and len(strays) < present / 20 and not padded:
            raise refuse(strays, "among numbers", "correct or empty that cell")
        return None
    if len(commas) and not len(not_point) and not len(not_comma) and column.separator != ",":
        raise refuse(commas, "where the comma may mark decimals or thousands", "save it without thousands marks")
    if len(commas) or pc.any(pc.match_substring_regex(texts, f"[{_GAPS}]")).as_py():
        texts = pc.replace_substring_regex(texts, f"[{'.' if len(not_point) else ','}{_GAPS}]", "")
        texts = pc.replace_substring(texts, ",", ".")
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)

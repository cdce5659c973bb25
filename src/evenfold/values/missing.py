"""What stands in a cell that has no value. Ids have a shorter list of their own, which is a stored format."""

import pyarrow as pa
import pyarrow.compute as pc

# Programs write these for a missing value, in one letter case or another.
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n")
# People write these too, but in a column of text each may be a class, so they count only among numbers and dates.
NO_NUMBER = (*MISSING, "none", "?", "-")

SPACES = " \t\r\n\u00a0\u3000"


def without_missing(texts: pa.Array, words: tuple[str, ...] = NO_NUMBER) -> pa.Array:
    """Return text without surrounding spaces, and null where it is one of `words`."""
    texts = pc.utf8_trim(texts, SPACES)
    return pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(words, texts.type)), None, texts)


def is_missing(value: object) -> bool:
    """Say whether a Python object is None, NaN, or one of the markers of pandas and NumPy."""
    kind = type(value).__name__
    if value is None or kind in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return kind.startswith(("float", "datetime64", "Decimal")) and value != value

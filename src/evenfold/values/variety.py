"""How much a column says about its row: nothing but its name (an id), a little, or enough to know it by."""

import math
import re
from collections.abc import Callable, Sequence
from enum import Enum
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import BoolArray, IntArray, by_slices, run_starts, sort_in_place
from evenfold.core.quotas import FEW_CLASSES
from evenfold.values.arrow_types import is_binary
from evenfold.values.column import Column, as_large_text, is_text, plain_type
from evenfold.values.content import cell_digests, combine, rough_digests

HEAD = 1000  # The first rows, by which columns are sized up.

_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uu?id|guid|idx|index|key|no|num|number|row|unnamed)([\W_]|\d*$)|[a-z]I[dD]$|^$|编号|序号"
)
_TIME_NAME = re.compile(r"time|date|epoch|(^|_)ts$", re.IGNORECASE)
_WHOLE, CODE = r"^\s*-?\d+(\.0*)?\s*$", r"^\s*\S{0,128}\d\S{0,128}\s*$"
FRACTION_OR_DATE = r"^\s*([-+]?[\d,.']*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*$|\d{1,4}[-/.]\d\d?[-/.]\d)"
PHRASE = r"\pL\pL\S*\s+\S|\pL\s+\pL|\p{Han}{2}|^\S*\pL\S*\pL\S*\pL\S{13}"  # Two words, or a long code.

_NEARLY_UNIQUE = 0.9  # A row that was copied twice repeats its id.
_SURELY_REPEATS = 0.5  # First rows with a smaller share of distinct values are not the start of an id.
_ROWS_FOR_CHANCE_IDS = 100  # In fewer rows, whole numbers of any kind may all differ.
_MOST_UNNAMED_IDS = 4  # More such columns are counts or measurements.
_GLANCE = 1 << 17  # Rows. A second look, before a long column is sorted.
_SENTENCE = 40  # Characters. A longer text is seldom the name of a category.
_MOST_PROBED, _MOST_SIZED_UP = 6, 48
_GOOD_BITS = 8  # A column that tells this much is taken without looking further.
_SPARE_BITS = 10  # The probe may leave about one row in 2 ** 10 to be told apart by the other columns.


class Naming(Enum):
    """Whether a column only names its rows."""

    NO = 0
    PERHAPS = 1  # Unique numbers or codes, which may be prices or molecules.
    SURELY = 2  # Unique, and called like an id, or counting the rows.


def may_be_id(head: Column) -> bool:
    """Say, from its first rows, whether `naming` could find a column to be an id."""
    if not (_is_whole(head) or _is_code(head) or (is_text(_type(head)) and _ID_NAME.search(head.name))):
        return False
    return not _repeats_often(head)


def possible_ids(heads: Sequence[Column], places: Sequence[int]) -> list[int]:
    """Return those of `places` that may be ids. Among many columns of varied whole numbers, an id must stand out."""
    found = [place for place in places if may_be_id(heads[place])]
    plain = [place for place in found if _is_whole(heads[place]) and naming(heads[place]) is not Naming.SURELY]
    return sorted(set(found) - set(plain)) if len(plain) > _MOST_UNNAMED_IDS else found


def naming(column: Column, parts: Sequence[int] = ()) -> Naming:
    """Judge a whole column. Each of several parts may number its rows afresh, so their sizes can be given."""
    ends = pairwise(accumulate(parts or [len(column)], initial=0))
    if not parts and len(column) > 4 * _GLANCE and _repeats_often(column.head(_GLANCE)):
        return Naming.NO
    distinct = _distinct_in(column, list(ends))
    return naming_by(column.name, len(column), distinct, lambda: _whole_span(column), lambda: _is_code(column))


def naming_by(
    name: str, rows: int, distinct: int, whole_span: Callable[[], float | None], is_code: Callable[[], bool]
) -> Naming:
    """Judge a column from a few facts. `whole_span` gives the range of its values, if all are whole numbers."""
    if distinct < _NEARLY_UNIQUE * rows:
        return Naming.NO
    if _ID_NAME.search(name):
        return Naming.SURELY
    if (span := whole_span()) is None:
        return Naming.PERHAPS if is_code() else Naming.NO
    if rows > 2 and span < rows / _NEARLY_UNIQUE:
        return Naming.SURELY
    return Naming.PERHAPS if rows >= _ROWS_FOR_CHANCE_IDS and not _TIME_NAME.search(name) else Naming.NO


def _whole_span(column: Column) -> float | None:
    if not _is_whole(column):
        return None
    numbers = column.arrow
    if is_text(_type(column)):
        numbers = pc.utf8_trim_whitespace(as_large_text(column.arrow))
    span = pc.min_max(numbers.cast(pa.float64(), safe=False))
    return span["max"].as_py() - span["min"].as_py()


def shortest_telling(distinct: int, rows: int) -> float:
    """Return the length from which a phrase in such a column speaks for itself. At 0, objects do so too."""
    if is_varied(distinct, rows):
        return 0
    return _SENTENCE if distinct > FEW_CLASSES else math.inf


def is_varied(distinct: int, rows: int) -> bool:
    """Say whether values differ too often to be categories, even if each has been copied once or twice."""
    return 3 * distinct >= rows


def speaks_for_itself(values: Column, distinct: int, rows: int) -> BoolArray:
    """Mark the values that two rows would not share by chance, such as sentences, long codes and pictures.

    They come from a column with `distinct` values in `rows` rows; in one with few, they are the names of categories.
    """
    kind, shortest = _type(values), shortest_telling(distinct, rows)
    if not is_text(kind):
        return _marks(values.arrow.is_valid()) & _is_object(kind) & (shortest == 0)
    texts = as_large_text(values.arrow)
    return _marks(pc.match_substring_regex(texts, PHRASE)) & _marks(pc.greater_equal(pc.utf8_length(texts), shortest))


def is_too_plain(heads: Sequence[Column]) -> bool:
    """Say whether a table with these columns, just one of numbers or of classes, is too plain to prove any copy."""
    if len(heads) != 1:
        return not heads
    if not is_text(_type(heads[0])):
        return not _is_object(_type(heads[0]))
    return len(heads[0]) >= HEAD and _distinct(rough_digests(heads[0])) <= FEW_CLASSES


def _is_object(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or is_binary(kind)


def telling_columns(heads: Sequence[Column], places: Sequence[int], rows: int) -> list[int]:
    """Choose, among `places`, a few columns that are no ids and that together tell nearly all different rows apart."""
    if is_too_plain(heads):
        return []
    spread = [places[at * len(places) // _MOST_SIZED_UP] for at in range(_MOST_SIZED_UP)] if places else []
    wanted, bits = math.log2(max(rows, 2)) + _SPARE_BITS, {}
    for place in sorted(dict.fromkeys(spread), key=lambda place: _cost(heads[place])):
        if not may_be_id(heads[place]):
            bits[place] = _bits(heads[place])
        if sum(each for each in bits.values() if each >= _GOOD_BITS) >= wanted and bits:
            break
    else:
        ids = possible_ids(heads, list(dict.fromkeys(spread)))
        bits |= {place: _bits(heads[place]) for place in spread if place not in ids and place not in bits}
    chosen: list[int] = []
    for place in sorted(bits, key=bits.__getitem__, reverse=True)[:_MOST_PROBED]:
        if not chosen or sum(map(bits.__getitem__, chosen)) < wanted:
            chosen.append(place)
    return chosen


def probe(columns: Sequence[Column]) -> IntArray:
    """Return a hash of each row of these columns, on which copies agree. It may be given a block of rows at a time."""
    found = np.empty(len(columns[0]), np.uint64)

    def fill(rows: slice) -> None:
        found[rows] = combine([rough_digests(column.with_values(column.values[rows])) for column in columns])

    by_slices(fill, len(found))
    return found


def _repeats_often(head: Column) -> bool:
    return _distinct_in(head, [(0, len(head))]) < _SURELY_REPEATS * len(head)


def _distinct_in(column: Column, parts: Sequence[tuple[int, int]]) -> int:
    values = column.values if isinstance(column.values, np.ndarray) else cell_digests(column)
    return sum(_distinct(values[start:stop]) for start, stop in parts)


def _distinct(digests: IntArray) -> int:
    if (digests[1:] > digests[:-1]).all():  # Ids often count up.
        return len(digests)
    return int(np.count_nonzero(run_starts(sort_in_place(digests.copy()))))


def _bits(head: Column) -> float:
    """Return minus the logarithm of the chance that two rows agree in this column."""
    counts = np.diff(run_starts(np.sort(rough_digests(head))).nonzero()[0], append=len(head))
    return math.log2(max(len(head) * (len(head) - 1), 1) / (int(counts @ (counts - 1)) + 1))


def _cost(head: Column) -> int:
    """Order columns by the work of hashing them: floats, other numbers, and then the rest by size."""
    if isinstance(head.values, np.ndarray):
        return int(head.values.dtype.kind != "f")
    return 2 + head.arrow.nbytes // max(16 * len(head), 1)


def _type(column: Column) -> pa.DataType:
    return plain_type(column.arrow.type)


def _is_whole(column: Column) -> bool:
    values, kind = column.values, _type(column)
    if not isinstance(values, np.ndarray) and column.arrow.null_count:
        return False
    if pa.types.is_floating(kind):
        numbers = values if isinstance(values, np.ndarray) else column.arrow.to_numpy()
        return bool((numbers == np.floor(numbers)).all())
    if column.separator is not None and is_text(kind):
        return _all_match(column, _WHOLE)
    return pa.types.is_integer(kind)


def _is_code(column: Column) -> bool:
    if not is_text(_type(column)) or not _all_match(column, CODE):
        return False
    return not _marks(pc.match_substring_regex(as_large_text(column.arrow), FRACTION_OR_DATE)).any()


def _all_match(column: Column, pattern: str) -> bool:
    return bool(_marks(pc.match_substring_regex(as_large_text(column.arrow), pattern)).all())


def _marks(flags: pa.ChunkedArray) -> BoolArray:
    return flags.fill_null(False).to_numpy()

"""Guesses about columns that nobody named: which of them name an entity, such as a patient, and which hold a time.

A guess only ever leads to a warning, a note or a suggestion. It never decides where a row goes.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenfold.core.arrays import IntArray
from evenfold.values.column import Column, factorize, is_text, plain_type
from evenfold.values.missing import without_missing

FIRST_ROWS = 4096  # Enough to meet some repeats among a million shuffled rows with a few to each entity.

_FEWEST_NAMED = 8  # With fewer values a column is a category, whatever it is called.
_FEWEST_UNNAMED = 30  # Without a name to go by, it takes more values than most lists of categories have.
_FEWEST_REPEATS = 3  # One or two repeats are slips in a key.
_SHAPE_ROWS, _SHAPE_LENGTH = 100, 200  # The rows, and the characters of each, that show how values are written.
_WIDEST_COMPARED = 60  # A wider table holds features, and comparing every two of its columns would be slow.
_CHANGING = 0.3  # A decided column must change between this share of neighbouring codes,
_SLIPS = 0.02  # and inside one code only this many times as often.

_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "pid", "mrn", "编号"}
_NUMBER_WORDS = {"no", "nr", "num", "number", "code", "key", "name", "hash"}
_ENTITY_WORDS = {
    *("patient", "subject", "participant", "person", "user", "customer", "client", "member", "student", "employee"),
    *("speaker", "author", "writer", "reviewer", "player", "driver", "donor", "household", "family", "account"),
    *("session", "visit", "encounter", "conversation", "document", "video", "recording", "scene", "slide", "study"),
    *("device", "machine", "sensor", "vehicle", "store", "site", "hospital", "school", "company", "ticket", "group"),
    *("username", "email", "患者", "病人", "用户", "客户"),
}
_ROW_WORDS = {"row", "index", "idx", "record", "sample", "example", "unnamed"}
_CATEGORY_WORDS = {"class", "label", "category", "cat", "type", "kind", "status", "target", "tag", "fold", "split"}
_TIME_WORDS = {"time", "timestamp", "ts", "date", "datetime", "day", "epoch", "at", "period", "month", "year"}
_BIRTH_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "built"}  # These say how old, not when observed.

_LETTER = r"[^\W\d_]"
_WHOLE = re.compile(r"-?\d+(\.0*|(-\d+)+)?$")  # Also runs of them, as in 12-3456.
_MEASURE = re.compile(rf"[-+<>~$€£¥]*[\d.,:/ -]*\d\.?(e[-+]?\d+)? ?({_LETTER}|[%°]){{0,4}}$")  # Maybe with a unit.
_CODE = re.compile(r"(?=.*\d)[\w./#@:-]+$")
_SENTENCE = re.compile(rf"(?s)(?=.*{_LETTER})\S+\s+\S+\s+\S|.*[\u3040-\u30ff\u4e00-\u9fff]{{3}}")
_MAYBE_DATE = re.compile(r"(?=.*\d\d).*\w[-/. 年]\w")
_LONG_SENTENCE = re.compile(r"(\S+\s+){5}")
# Whole numbers that stand for times: years, 202401, 20240131, and Unix seconds to nanoseconds from 1990 to 2100.
_TIME_RANGES = ((1900, 2100), (1900_01, 2100_12), (1900_01_01, 2100_12_31))
_UNIX_RANGES = tuple((6.3e8 * scale, 4.1e9 * scale) for scale in (1, 1e3, 1e6, 1e9))


@dataclass(frozen=True)
class Entity:
    """A column whose repeated values seem to name one thing each."""

    name: str
    distinct: int
    reason: str  # Completes "`name` looks like an entity: ...".


def named_like_entities(names: Sequence[Hashable]) -> list[int]:
    """Return the places of the names that suggest an entity, such as `patient` or `userId`. No value is read."""
    return [place for place, name in enumerate(names) if isinstance(name, str) and _names_an_entity(name)]


def obvious_entity(columns: Sequence[Column]) -> Entity | None:
    """Return a column that is called like an entity and repeats like one, judged from its `FIRST_ROWS`."""
    named = [column for column in columns if _names_an_entity(column.name) and not column.is_matrix]
    return next(iter(entities([column.with_values(column.arrow[:FIRST_ROWS]) for column in named])), None)


def entities(columns: Sequence[Column]) -> list[Entity]:
    """Return the columns that look like entities, the likeliest first.

    Such a column has many values, which repeat. Beyond that, it is called like an entity, or holds codes, or
    decides other columns in the way that a patient decides a sex and a birthplace.
    """
    columns = [column for column in columns if not column.is_matrix and not pa.types.is_nested(column.arrow.type)]
    coded = cache(lambda place: factorize(columns[place].arrow)[0])
    found = []
    for place, column in enumerate(columns):
        named, may_compare = _names_an_entity(column.name), len(columns) <= _WIDEST_COMPARED
        if not (named or may_compare or is_text(plain_type(column.arrow.type))) or not may_be_entity(column):
            continue
        rows, codes = _present_codes(column)
        distinct = int(np.count_nonzero(np.bincount(codes)))
        if distinct < (_FEWEST_NAMED if named else _FEWEST_UNNAMED) or len(codes) - distinct < _FEWEST_REPEATS:
            continue
        if named:
            found.append((0, Entity(column.name, distinct, "it is called like one, and its values repeat")))
        elif _share(texts := _first_texts(column), _CODE) > 0.9 and _share(texts, _MEASURE) < 0.5:
            found.append((1, Entity(column.name, distinct, "it holds codes that repeat")))
        elif may_compare:
            others = ((other.name, coded(at)) for at, other in enumerate(columns) if at != place)
            if len(decided := _decided(rows, codes, others)) > 1:
                reason = f"rows that share it agree in `{decided[0]}` and `{decided[1]}`"
                found.append((2, Entity(column.name, distinct, reason)))
    return [entity for _, entity in sorted(found, key=lambda item: item[0])]


def may_be_entity(column: Column) -> bool:
    """Rule out, from its name and its first rows, a column of measures, sentences, times or categories."""
    if column.is_matrix or _CATEGORY_WORDS & set(_words(column.name)[-2:]):
        return False
    kind = plain_type(column.arrow.type)
    if not (
        is_text(kind) or pa.types.is_integer(kind) or (pa.types.is_floating(kind) and _names_an_entity(column.name))
    ):
        return False
    texts = _first_texts(column)
    if _share(texts, _WHOLE) < 0.5 and _share(texts, _MEASURE) > 0.9:
        return False
    return _share(texts, _LONG_SENTENCE) < 0.2 and not looks_like_time(column)


def looks_like_time(column: Column) -> bool:
    """Say, from its name and its first rows, whether a column tells when each row was observed."""
    words = set(_words(column.name))
    if column.is_matrix or words & _BIRTH_WORDS:
        return False
    kind = plain_type(column.arrow.type)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return True
    named = bool(words & _TIME_WORDS) or bool(re.search("(?i)date|时间|日期", column.name))
    if holds_written_dates(column):
        return True
    if not named or pa.types.is_nested(kind):
        return False
    from evenfold.values.typed import as_numbers, typed

    values = typed(Column(column.name, column.arrow[:FIRST_ROWS], column.separator or ",")).drop_nulls()
    if not len(values) or not values.dtype.is_numeric() or (numbers := as_numbers(values)) is None:
        return False
    return any(low <= numbers.min() and numbers.max() <= high for low, high in _TIME_RANGES + _UNIX_RANGES)


def holds_written_dates(column: Column) -> bool:
    """Say whether a column's first rows are dates as text. Most columns are ruled out without loading Polars."""
    if not _holds_text(column) or _share(_first_texts(column), _MAYBE_DATE) < 1:
        return False
    from evenfold.values.typed import spells_dates

    return spells_dates(column)


def holds_sentences(head: Column) -> bool:
    """Say whether a column's first rows are mostly different texts of a few words or more."""
    if not _holds_text(head):
        return False
    texts = _first_texts(head)
    return _share(texts, _SENTENCE) > 0.5 and len(set(texts)) > 0.3 * len(texts)


def names_only_a_row(name: str) -> bool:
    """Say whether a name, such as `id` or `row_id`, speaks of the row itself and of no entity."""
    return set(_words(name)) <= _ID_WORDS | _NUMBER_WORDS | _ROW_WORDS


def _holds_text(column: Column) -> bool:
    return isinstance(column.values, pa.ChunkedArray) and is_text(plain_type(column.values.type)) and not column.objects


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[^\W\da-zA-Z_]{1,2}", name)]


def _names_an_entity(name: str) -> bool:
    words = _words(name)
    if not words or _CATEGORY_WORDS & set(words[-2:]):
        return False
    if words[-1] in _ID_WORDS or words[0] == "id":
        return True
    # `patient_no` and `userid` name an entity, but `patient_age` and `age_group` only describe one.
    rest = [word for word in words if word not in _NUMBER_WORDS]
    return len(rest) == 1 and words[0] == rest[0] and bool({rest[0], rest[0].removesuffix("id")} & _ENTITY_WORDS)


def _first_texts(column: Column) -> list[str]:
    """Return the first values that are not missing, as text."""
    texts = _as_texts(column.arrow[:FIRST_ROWS].drop_null()[:_SHAPE_ROWS]).drop_null()
    return [text[:_SHAPE_LENGTH] for text in texts.to_pylist()]


def _as_texts(values: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray:
    if pa.types.is_dictionary(values.type):
        values = pa.chunked_array([values.to_pylist()], values.type.value_type)
    return without_missing(values.cast(pa.large_string()))


def _share(texts: Sequence[str], pattern: re.Pattern[str]) -> float:
    return sum(count for text, count in Counter(texts).items() if pattern.match(text)) / max(len(texts), 1)


def _present_codes(column: Column) -> tuple[IntArray, IntArray]:
    """Return the rows that have a value, and a code for each. Codes follow the order of whole numbers."""
    codes, distinct = factorize(column.arrow)
    texts = _as_texts(distinct)
    by_length = pc.sort_indices(
        pa.table([pc.binary_length(texts), texts], ["a", "b"]), [("a", "ascending"), ("b", "ascending")]
    )
    rows = texts.is_valid().to_numpy(zero_copy_only=False)[codes].nonzero()[0]
    return rows, by_length.to_numpy().argsort()[codes[rows]]


def _decided(rows: IntArray, codes: IntArray, others: Iterable[tuple[str, IntArray]]) -> list[str]:
    """Return the columns in which rows with one code agree, while rows with the next code do not.

    An age decides an age band too, but then the next age nearly always gives the same band.
    """
    ranked = codes.argsort(kind="stable")[: 4 * FIRST_ROWS]
    rows, inside = rows[ranked], np.diff(codes[ranked]) == 0
    if inside.sum() < _FEWEST_UNNAMED or inside.all():
        return []
    decided, identical = [], inside.copy()
    for name, other in others:
        values = other[rows]
        agree = values[1:] == values[:-1]
        identical &= agree
        within, between = np.mean(~agree[inside]), np.mean(~agree[~inside])
        if between > _CHANGING and within < _SLIPS * between:
            decided.append(name)
    # Rows that agree in everything are copies, which is another matter.
    return decided if identical.sum() < 0.9 * inside.sum() else []

"""Which of a table's first rows is its header.

A record taken for the header would be copied into every part. So a first row is a header only on evidence, and a doubt
is refused.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from statistics import median_high

from evenfold.errors import SplitError, on_command_line, option, shortened
from evenfold.tables.files.source import Reading, empty_error
from evenfold.values.missing import NO_NUMBER

SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+\.?([eE][+-]?\d+)?")
# Among words alone, only a name's meaning may tell it from a value: `Name,City` over `Ann,Oslo`.
_COMMON_NAME = re.compile(
    r"(.*[ _.])?(id|key|name|text|label|class|category|type|title|date|path|file|filename|image|url|value|group|tag"
    r"|sentence|question|answer|prompt|source|target|input|output)s?[ _]?\d?",
    re.IGNORECASE,
)
# The chance that a record would bring a new kind of cell, or a new value, below which a new one is evidence. Values
# need the smaller chance, as labels have rare classes.
_NEW_SHAPE, _NEW_VALUE = 1 / 4, 1 / 20

Row = Sequence[str]


def extent(cells: Row) -> int:
    """Return the number of cells up to the last that is not blank."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_header(rows: Sequence[Row], path: Path, reading: Reading) -> int:
    """Return the index of the header, or with `header=False` of the first record. Refuse one that looks like data."""
    filled = [index for index, cells in enumerate(rows) if extent(cells) and index >= (reading.title_lines or 0)]
    if not filled:
        raise empty_error(path)
    if reading.header is False or reading.title_lines is not None:
        return filled[0]
    table = _stripped(rows[filled[0] :])
    usual, at = median_high(map(extent, table)), 0
    while at + 1 < len(table) and _is_title(table[at], table[at + 1], table[at + 2 :], usual):
        at += 1
    if at and _looks_like_data(table[at], table[at + 1 :]):
        at = 0  # What seemed a title is the header, of fewer cells than the records.
    if reading.header is None and _looks_like_data(table[at], table[at + 1 :]):
        raise _headless_error("seems to have no header", table[at:], filled[at], path, reading)
    if reading.header is None and table[at + 1 : at + 2] != [table[at]] and heads_numbers(table[at + 1 :]):
        line, first = filled[at] + 1, shortened(", ".join(table[at]), 40)
        raise SplitError(
            f"line {line} (`{first}`) and line {filled[at + 1] + 1} of `{path}` both look like a header",
            f"use {option('title_lines', line)} if the first is a title, or {header_option(True)} if the second is a "
            "record; delete a row of units",
        )
    return filled[at]


def header_doubt(rows: Sequence[Row], index: int, path: Path, reading: Reading) -> SplitError | None:
    """Return the refusal for a header with no evidence either way. A column that the user names will settle it."""
    if reading.header is not None or reading.title_lines is not None:
        return None
    table = _stripped(rows[index:])
    if len(table) == 1 or _has_evidence(table[0], table[1:]):
        return None
    return _headless_error("may have no header", table, index, path, reading)


def heads_numbers(table: Sequence[Row]) -> bool:
    """Say whether the first row has a word over every column of numbers."""
    cells = [cell for cell, _ in _number_columns(table[0], table[1:])] if len(table) > 3 else []
    return bool(cells) and all(map(_is_word, cells))


def _stripped(rows: Sequence[Row]) -> list[Row]:
    return [[cell.strip() for cell in row] for row in rows if extent(row)]


def header_option(value: bool) -> str:
    return ("--header" if value else "--no-header") if on_command_line.get() else f"header={value}"


def _headless_error(problem: str, table: Sequence[Row], index: int, path: Path, reading: Reading) -> SplitError:
    is_table = len({len(row) for row in table}) == 1 and len(table[0]) > 1
    way_out = header_option(False) if is_table or path.suffix.lower() == ".xlsx" else option("format", "lines")
    return SplitError(
        f"`{path}` {problem}: line {index + 1} starts `{shortened(', '.join(table[0]), 40)}`",
        f"use {way_out} if that is a record, or {header_option(True)} if those are the names",
    )


def _is_title(row: Row, following: Row, rest: Sequence[Row], usual: int) -> bool:
    if extent(row) < usual and extent(row) <= max(1, usual // 2):
        return True
    if row[0].startswith("# ") and not _looks_like_data(following, rest):
        return _has_evidence(following, rest)
    return (row[0].startswith("#") or extent(row) < extent(following)) and heads_numbers([following, *rest])


def _is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not re.search(r"^\W*\d|^-?inf$|^:?--", cell)


def _columns(row: Row, others: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Return each cell of a row with the values below it. Files joined end to end repeat their header."""
    columns = zip_longest(row, *(other for other in others if other != row), fillvalue="")
    return [(cell, [value for value in below if value.lower() not in NO_NUMBER]) for cell, *below in columns]


def _number_columns(row: Row, others: Sequence[Row]) -> list[tuple[str, list[str]]]:
    columns = _columns(row, others[:10])[: len(row)]
    return [(cell, below) for cell, below in columns if below and all(map(is_number, below))]


def _are_numbered_names(columns: Sequence[tuple[str, list[str]]]) -> bool:
    """Say whether cells over numbers rise evenly, as years and pandas' 0, 1, 2 do, and unlike what is below them."""

    def rises(cells: Sequence[str]) -> bool:
        steps = {int(b) - int(a) for a, b in pairwise(cells)} if all(map(str.isdecimal, cells)) else set()
        return len(steps) == 1 and min(steps) > 0 and (len(cells) > 2 or steps == {1})

    unlike = any(not value.isdecimal() for _, below in columns for value in below)
    unlike |= all(len(cell) != len(value) for cell, below in columns for value in below)
    unlike |= len(columns) > 3 and not rises([below[0] for _, below in columns])
    return rises([cell for cell, _ in columns]) and unlike


def _looks_like_data(row: Row, others: Sequence[Row]) -> bool:
    if numbers := [column for column in _number_columns(row, others) if column[0].lower() not in NO_NUMBER]:
        return all(is_number(cell) for cell, _ in numbers) and not _are_numbered_names(numbers)

    def is_like(cell: str, below: list[str]) -> bool:
        shape, *shapes = (re.sub(r"\d+", "0", each) for each in (cell, *below))
        return bool(cell) and shapes.count(shape) >= max(3, len(shapes) // 5)

    return any(is_like(cell, below) for cell, below in _columns(row, others))


def _has_evidence(row: Row, others: Sequence[Row]) -> bool:
    """Say whether anything shows that a row, which does not look like data, holds names."""
    numbers = _number_columns(row, others)
    if any(_is_word(cell) for cell, _ in numbers) or _are_numbered_names(numbers):
        return True
    columns = _columns(row, others)
    if any(cell in below for cell, below in columns):
        return False
    if any(_COMMON_NAME.fullmatch(cell) and len(cell.split()) <= 2 for cell in row):
        return True
    if extent(row) == 1 and not re.fullmatch(r"[a-z_]+", row[0]):  # The first line of any text may be a heading.
        return False
    return any(
        _is_new(cell, below, _NEW_VALUE)
        or (len(cell.split()) <= 3 and _is_new(_shape(cell), list(map(_shape, below)), _NEW_SHAPE))
        for cell, below in columns
        if _is_word(cell)
    )


def _shape(cell: str) -> str:
    """Return what kind of text a cell holds: `Aa` for a capitalised word, or `a0.a` for a file name."""
    if " " in cell:
        return "phrase"
    return re.sub(r"\d+", "0", re.sub(r"[A-Z]+", "A", re.sub(r"[^\W\dA-Z_]+", "a", cell)))


def _is_new(value: str, below: Sequence[str], chance: float) -> bool:
    """Say whether a value is new to a column where new ones are rare, by Good and Turing's estimate."""
    counts = Counter(below)
    seen_once = sum(count == 1 for count in counts.values())
    return value not in counts and (seen_once + 1) / (len(below) + 1) <= chance

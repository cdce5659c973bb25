"""Which of a table's first rows is its header."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_high

from evenfold.errors import SplitError, on_command_line, option, shortened
from evenfold.tables.files.source import Reading
from evenfold.values.spellings import NO_NUMBER

SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")

Row = Sequence[str]


def extent(cells: Row) -> int:
    """Return the number of cells up to the last that is not blank."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def find_header(rows: Sequence[Row], path: Path, reading: Reading) -> int:
    """Return the index of the header, or with `header=False` of the first record.

    A record taken for the header would be copied into every part, so a doubt is refused rather than guessed.
    """
    filled = [index for index, cells in enumerate(rows) if extent(cells) and index >= (reading.title_lines or 0)]
    if not filled:
        raise SplitError(f"`{path}` is empty", "check that this is the right file")
    if reading.header is False or reading.title_lines is not None:
        return filled[0]
    table = [[cell.strip() for cell in rows[index]] for index in filled]
    usual, at = median_high(map(extent, table)), 0
    while at + 1 < len(table) and _is_title(table[at], table[at + 1], table[at + 2 :], usual):
        at += 1
    if at and _looks_like_data(table[at], table[at + 1 :]):
        at = 0  # What seemed a title is the header, of fewer cells than the records.
    yes, no = ("--header", "--no-header") if on_command_line.get() else ("header=True", "header=False")
    line, first = filled[at] + 1, shortened(", ".join(table[at]), 40)
    if reading.header is None and _looks_like_data(table[at], table[at + 1 :]):
        raise SplitError(
            f"`{path}` seems to have no header: line {line} starts `{first}`",
            f"use {no} if that is a record, or {yes} if those are the names",
        )
    if reading.header is None and table[at + 2 :] and _heads_numbers(table[at + 1], table[at + 2 :]):
        raise SplitError(
            f"line {line} (`{first}`) and line {filled[at + 1] + 1} of `{path}` both look like a header",
            f"use {option('title_lines', line)} if the first is a title, or {yes} if the second is a record; "
            "delete a row of units",
        )
    return filled[at]


def _is_title(row: Row, following: Row, rest: Sequence[Row], usual: int) -> bool:
    if extent(row) < usual and extent(row) <= max(1, usual // 2):
        return True
    return (row[0].startswith("#") or extent(row) < extent(following)) and _heads_numbers(following, rest)


def _over_numbers(row: Row, others: Sequence[Row]) -> list[str]:
    """Return the cells of a row that stand over columns of numbers."""
    columns = zip(row, *others[:10], strict=False)
    return [cell for cell, *below in columns if below and all(map(_NUMBER.fullmatch, below))]


def _heads_numbers(row: Row, others: Sequence[Row]) -> bool:
    """Say whether a row has a word over every column of numbers."""
    cells = _over_numbers(row, others) if len(others) > 2 else []
    return bool(cells) and all(
        cell.lower() not in NO_NUMBER and not re.search(r"^\W*\d|^-?inf$", cell) for cell in cells
    )


def _looks_like_data(row: Row, others: Sequence[Row]) -> bool:
    if numeric := _over_numbers(row, others):
        if not all(map(str.isdigit, numeric)):
            return all(map(_NUMBER.fullmatch, numeric))
        steps = {int(b) - int(a) for a, b in pairwise(numeric)}  # Rising whole numbers, such as years, are names.
        return not (len(steps) == 1 and min(steps) > 0 and (len(numeric) > 2 or steps == {1}))

    def is_like(cell: str, below: list[str]) -> bool:
        shape, *shapes = (re.sub(r"\d+", "0", each) for each in (cell, *below))
        return bool(cell) and shapes.count(shape) >= max(3, len(shapes) // 5)

    sentence = len(others) > 0 and len(row[0].split()) >= 5 and extent(row) <= 2
    return sentence or any(is_like(cell, below) for cell, *below in zip(row, *others, strict=False))

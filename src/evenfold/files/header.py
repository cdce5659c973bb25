"""Which of a table's first rows is its header."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_high

from evenfold.errors import SplitError, on_command_line, shortened

SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")


def extent(cells: Sequence[str]) -> int:
    """Return the number of cells up to the last that is not blank."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def find_header(rows: Sequence[Sequence[str]], path: Path, header: bool | None) -> int:
    """Return the index of the header, or with `header=False` of the first record. Some row must not be blank.

    A title is a row above it that fills one cell, or at most half of the table's width.
    """
    extents = {index: filled for index, cells in enumerate(rows) if (filled := extent(cells))}
    if header is False:
        return min(extents)
    usual = median_high(extents.values())
    index = next(index for index, filled in extents.items() if filled >= usual or filled > max(1, usual // 2))
    if header is None and _looks_like_data(rows[index], [rows[later] for later in extents if later > index]):
        yes, no = ("--header", "--no-header") if on_command_line.get() else ("header=True", "header=False")
        raise SplitError(
            f"`{path}` seems to have no header: line {index + 1} starts `{shortened(', '.join(rows[index]), 40)}`",
            f"use {no} if that is a record, or {yes} if those are the names",
        )
    return index


def _looks_like_data(first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
    """Say whether every column of numbers has a number for a name. Rising whole numbers, such as years, are names."""
    numeric = [
        name.strip()
        for name, *cells in zip(first, *others, strict=False)
        if cells and all(_NUMBER.fullmatch(cell.strip()) for cell in cells[:10])
    ]
    if not numeric or not all(map(_NUMBER.fullmatch, numeric)):
        return False
    if not all(map(str.isdigit, numeric)):
        return True
    steps = {int(b) - int(a) for a, b in pairwise(numeric)}
    return not (len(steps) == 1 and min(steps) > 0 and (len(numeric) > 2 or steps == {1}))

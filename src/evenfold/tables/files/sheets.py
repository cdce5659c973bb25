"""Which sheet of a workbook holds the table."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low

from evenfold.errors import SplitError, listed, option
from evenfold.tables.files.source import empty_error
from evenfold.tables.files.workbook import Row, Workbook

_MOST_PROSE_ROWS = 100  # A longer sheet of one column may well be a list of texts to split.
_PHRASE_LENGTH = 12  # A column of shorter values is a list of ids or labels.
_TITLE_OF_NOTES = re.compile(r"\W*(read\W?_?me|notes?|about|info(rmation)?|instructions|legend|licen[cs]e)\W*", re.I)


def choose_sheet(book: Workbook, wanted: str | None, path: Path) -> tuple[str, list[str]]:
    """Return the title of the sheet to read, and of those that were passed over without being asked."""
    starts = {title: list(book.sheet(title, _MOST_PROSE_ROWS + 1).rows.values()) for title in book.parts}
    starts = {title: rows for title, rows in starts.items() if rows}
    if not starts:
        raise empty_error(path)
    hint = f"choose with {option('sheet')} among {listed(starts)}"
    if wanted is not None:
        named = [title for title in starts if title.strip().casefold() == wanted.strip().casefold()]
        if not named:
            raise SplitError(f"`{path}` has no sheet `{wanted}` with data", hint)
        return wanted if wanted in named else named[0], []
    shown = [title for title in starts if title not in book.hidden] or list(starts)
    tables = [
        title
        for title in shown
        if all(_is_note_on(other, starts[other], starts[title]) for other in shown if other != title)
    ]
    if len(tables) != 1:
        raise SplitError(f"`{path}` has several sheets", hint)
    return tables[0], [title for title in starts if title != tables[0]]


def _is_note_on(title: str, rows: Sequence[Row], table: Sequence[Row]) -> bool:
    """Say whether a sheet is about a table: a list of its columns, or shorter prose, or short and titled as notes."""
    if _lists_columns(rows, table):
        return True
    is_short = len(rows) <= _MOST_PROSE_ROWS
    has_phrase = any(len(str(cell.stored)) >= _PHRASE_LENGTH for row in rows for cell in row.values())
    is_prose = has_phrase and median_low(map(len, rows)) == 1 and sum(map(len, rows)) < sum(map(len, table))
    return is_short and (is_prose or bool(_TITLE_OF_NOTES.fullmatch(title)))


def _lists_columns(rows: Sequence[Row], table: Sequence[Row]) -> bool:
    """Say whether the rows of a sheet start with most of the names in a table's header, as a data dictionary's do."""
    names = {cell.stored for cell in max(table, key=len).values() if cell.kind == "s"}
    starts = {row[min(row)].stored for row in rows}
    return len(names & starts) >= max(2, len(names) / 2, len(rows) / 4)

"""The table in an Excel workbook. A cell keeps its type and number format; a formula is copied as its value."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby, islice
from pathlib import Path

import pyarrow as pa

from evenfold.errors import SplitError, counted, listed
from evenfold.tables.files import totals, workbook
from evenfold.tables.files.header import SAMPLE_ROWS, find_header, header_doubt
from evenfold.tables.files.sheets import choose_sheet
from evenfold.tables.files.source import Progress, Reading, Source
from evenfold.tables.files.workbook import Cell, Merge, Row, Sheet
from evenfold.values.column import Column, as_column


class Excel(Source):
    """Rows are keyed by the columns of the first file's sheet. A column with nothing in it is not one of the table."""

    kind = "Excel"
    format = "xlsx"
    takes = ("sheet", "header", "title_lines")
    any_order = True

    title: str
    epoch: datetime
    top: dict[int, Row]  # The title and the header, by their lines.
    top_merges: list[Merge]
    sheet_columns: list[int]  # Where each of `names` stands in the sheet.

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.records: list[Row] = []
        self.lines: list[tuple[Path, int]] = []
        self._columns: dict[int, Column] = {}
        self._blank = self._formulas = self._merged = 0
        for path in paths:
            self._add(self._load(path), path)
        if self._blank:
            self.notes["blank"] = f"Skipped {counted(self._blank, 'blank row')}."
        if self._formulas:
            self.notes["formulas"] = f"Copied {counted(self._formulas, 'formula')} as values."
        if self._merged:
            self.notes["merged"] = f"Wrote the value of {counted(self._merged, 'merged cell')} into every cell covered."

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        self._columns |= {place: self._column(place) for place in places if place not in self._columns}
        return len(self.records), [self._columns[place] for place in places]

    def _column(self, place: int) -> Column:
        cells = (record.get(self.sheet_columns[place]) for record in self.records)
        values = [None if cell is None else cell.value(self.epoch) for cell in cells]
        kinds = set(map(type, values)) - {type(None)}
        if len(kinds) > 1 and kinds != {int, float}:  # A mixed column is read as a CSV file would spell it.
            values = [None if value is None else str(value) for value in values]
        return replace(as_column(str(self.names[place]), values), separator="", locate=self._locate)

    def _locate(self, row: int) -> str:
        path, line = self.lines[row]
        return f"row {line + 1} of `{path}`"

    def _load(self, path: Path) -> Sheet:
        is_first = path == self.paths[0]
        with workbook.opened(path, None if is_first else self.epoch) as book:
            title, others = choose_sheet(book, self.reading.sheet, path)
            sheet = book.sheet(title)
        if is_first:
            self.title, self.epoch = title, book.epoch
        if others:
            self.notes["sheets"] = f"Read the sheet `{title}`, and left out {listed(others)}."
        self._formulas += _checked_formulas(sheet, book.awaits_computing, path)
        return sheet

    def _add(self, sheet: Sheet, path: Path) -> None:
        header = self._find_header(sheet, path)
        start = header if self.reading.header is False else header + 1
        lines = [line for line in sheet.rows if line >= start]
        used = sorted({column for line, row in sheet.rows.items() if line >= header for column in row})
        self._blank += sheet.lines - start - len(lines)
        if len(used) > 1:  # In one column, any row at all may be a value.
            lines = self._without_strays(sheet, lines, header, path)
        self._merged += _fill_merges(sheet, lines, used)
        if self.reading.header is False:
            names = [str(column + 1) for column in used]
        else:
            names = [text.strip() for text in self._texts(sheet.rows[header], used)]
        self.set_names(names, path)
        if path == self.paths[0]:
            self.top = {line: row for line, row in sheet.rows.items() if line < start}
            self.top_merges = [merge for merge in sheet.merges if merge.lines.stop <= start]
            self.sheet_columns = used
        elif names != self.names:
            column_of = dict(zip(names, used, strict=True))
            used = [column_of[str(name)] for name in self.names]
        records = [sheet.rows[line] for line in lines]
        if used != self.sheet_columns:
            moved = dict(zip(used, self.sheet_columns, strict=True))
            records = [{moved[column]: cell for column, cell in record.items()} for record in records]
        self.records += records
        self.lines += [(path, line) for line in lines]

    def _find_header(self, sheet: Sheet, path: Path) -> int:
        """Return the line of the header, or with `header=False` of the first record."""
        upper = _join_stacked_header(sheet) if self.reading.header is not False else range(0)
        lines = (line for line in sheet.rows if line >= (self.reading.title_lines or 0) and line not in upper)
        sample = {line: sheet.rows[line] for line in islice(lines, SAMPLE_ROWS)}
        columns = sorted({column for row in sample.values() for column in row})
        texts = [
            self._texts(sample[line], columns) if line in sample else [] for line in range(max(sample, default=0) + 1)
        ]
        header = find_header(texts, path, self.reading)
        if path == self.paths[0]:
            self.header_doubt = header_doubt(texts, header, path, self.reading)
        return header

    def _without_strays(self, sheet: Sheet, lines: list[int], header: int, path: Path) -> list[int]:
        """Leave out the header where it comes again, and the total that closes a table."""
        names = None if self.reading.header is False else _stored(sheet.rows[header])
        repeats = {line for line in lines if _stored(sheet.rows[line]) == names}
        tables = [list(run) for is_repeat, run in groupby(lines, repeats.__contains__) if not is_repeat]
        named = {table[-1]: table for table in tables if _names_a_total(sheet.rows[table[-1]])}
        # Where other rows have the same word there, it is a value like any other.
        words = {min(_stored(sheet.rows[line]).items()) for line in named}
        if any(words & _stored(sheet.rows[line]).items() for line in lines if words and line not in named):
            named = {}
        sums = {line for line, table in named.items() if self._is_total(sheet, table, path)}
        for reason, strays in {"repeats the header": repeats, "is a total": sums}.items():
            if strays:
                more = f", and {counted(len(strays) - 1, 'row')} like it" if len(strays) > 1 else ""
                self.notes[f"{reason} {path}"] = f"Left out row {min(strays) + 1} of `{path}`, which {reason}{more}."
        return [line for line in lines if line not in repeats and line not in sums]

    def _is_total(self, sheet: Sheet, lines: list[int], path: Path) -> bool:
        """Judge the last of some rows by the others."""
        columns = list(sheet.rows[lines[-1]])
        texts = zip(*(self._texts(sheet.rows[line], columns) for line in lines), strict=True)
        verdict = totals.judge(map(pa.array, texts))
        if verdict == "doubt":
            raise SplitError(f"row {lines[-1] + 1} of `{path}` {totals.DOUBT}", totals.DOUBT_HINT)
        return verdict == "total"

    def _texts(self, row: Row, columns: Sequence[int]) -> list[str]:
        return [str(row[column].value(self.epoch)) if column in row else "" for column in columns]


def _stored(row: Row) -> dict[int, object]:
    return {column: row[column].stored for column in sorted(row)}


def _names_a_total(row: Row) -> bool:
    return totals.total_word(" ".join(map(str, _stored(row).values()))) is not None


def _checked_formulas(sheet: Sheet, awaits_computing: bool, path: Path) -> int:
    """Count the formulas, and refuse those that were never computed: they hold nothing, or a whole column holds 0."""
    by_column: dict[int, list[tuple[int, Cell]]] = {}
    for line, row in sheet.rows.items():
        for column, cell in row.items():
            if cell.is_formula:
                by_column.setdefault(column, []).append((line, cell))
    for formulas in by_column.values():
        lines = [line for line, cell in formulas if cell.stored is None]
        if awaits_computing and not any(cell.stored for _, cell in formulas):
            lines = [line for line, cell in formulas if cell.kind == "n"]
        if lines:
            raise SplitError(
                f"row {lines[0] + 1} of `{path}` has a formula with no saved value, or only a placeholder",
                "open and save it in Excel; in LibreOffice, choose Data, Calculate, Recalculate Hard before you save",
            )
    return sum(map(len, by_column.values()))


def _join_stacked_header(sheet: Sheet) -> range:
    """Where a header has several rows, and names merged down through them, move those names to its last row.

    Return the lines above that row, which are then like a title.
    """
    first = next((line for line, row in sheet.rows.items() if len(row) > 1), -1)
    tall = [merge for merge in sheet.merges if merge.lines.start == first and len(merge.lines) > 1]
    if not tall:
        return range(0)
    last = max(merge.lines[-1] for merge in tall)
    lowest = sheet.rows.setdefault(last, {})
    for line in sorted((line for line in sheet.rows if first <= line < last), reverse=True):
        lowest.update(sheet.rows[line] | lowest)
    sheet.rows = dict(sorted(sheet.rows.items()))
    return range(first, last)


def _fill_merges(sheet: Sheet, lines: list[int], columns: list[int]) -> int:
    """Give every record the value of a merged cell that covers it. Return the number of such cells."""
    count = 0
    for merge in sheet.merges:
        cell = sheet.rows.get(merge.lines.start, {}).get(merge.columns.start)
        if cell is not None and lines and merge.lines.start >= lines[0]:
            count += 1
            covered = dict.fromkeys(_within(columns, merge.columns), cell)
            for line in _within(lines, merge.lines):
                sheet.rows[line].update(covered)
    return count


def _within(ascending: list[int], span: range) -> list[int]:
    return ascending[bisect_left(ascending, span.start) : bisect_left(ascending, span.stop)]

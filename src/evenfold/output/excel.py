"""Write Excel workbooks. A cell keeps its type and number format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet

from evenfold.core.arrays import IntArray
from evenfold.errors import SplitError
from evenfold.output.base import Writer
from evenfold.output.plan import Output
from evenfold.tables.files.excel import Excel
from evenfold.tables.files.workbook import GENERAL, Cell, Row

_MAX_ROWS, _MAX_COLUMNS = 1 << 20, 1 << 14  # Excel opens no larger sheet.


class ExcelWriter(Writer[Excel]):
    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        counts = []
        for name, output in zip(self.file_names(outputs), outputs, strict=True):
            book = openpyxl.Workbook(write_only=True)
            book.epoch = self.source.epoch
            sheet, rows = book.create_sheet(self.source.title), output.select(slice(None)).nonzero()[0].tolist()
            for row in self._rows(output, rows, cells):
                line: list[WriteOnlyCell | None] = [None] * (max(row, default=-1) + 1)
                for column, cell in row.items():
                    line[column] = _to_write(sheet, cell)
                sheet.append(line)
            for lines, columns in self.source.top_merges:
                sheet.merged_cells.add(CellRange(None, columns.start + 1, lines.start + 1, columns.stop, lines.stop))
            book.save(folder / name)
            counts.append(len(rows))
            self.source.progress("writing", len(counts) / len(outputs))
        return counts

    def _rows(self, output: Output, rows: list[int], cells: IntArray) -> Iterator[Row]:
        """Yield the title and the header on the lines where they stood, and then the records."""
        extras = list(enumerate(output.extras, self.source.sheet_columns[-1] + 1))
        top = [self.source.top.get(line, {}) for line in range(max(self.source.top, default=-1) + 1)]
        if len(top) + len(rows) > _MAX_ROWS or (extras and extras[-1][0] >= _MAX_COLUMNS):
            raise SplitError(f"`{output.name}` has more rows or columns than a sheet can hold", "save the input as CSV")
        if self.source.reading.header is not False:
            top[-1] = top[-1] | {column: _cell_of(extra.name) for column, extra in extras}
        yield from top
        for row in rows:
            yield self.source.records[row] | {column: _cell_of(extra.values[cells[row]]) for column, extra in extras}


def _cell_of(value: str | int) -> Cell:
    return Cell(value, "s" if isinstance(value, str) else "n")


def _to_write(sheet: Worksheet, source: Cell) -> WriteOnlyCell:
    # Left alone, openpyxl drops a number's seventeenth digit and takes text that starts with = for a formula.
    value = repr(source.stored) if source.kind == "n" else source.stored
    cell = WriteOnlyCell(sheet, value.replace("\r", "_x000D_") if isinstance(value, str) else value)
    cell.data_type = source.kind
    if source.number_format != GENERAL:
        cell.number_format = source.number_format
    return cell

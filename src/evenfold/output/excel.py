"""Write Excel workbooks. A cell keeps its type and number format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell

from evenfold.core.arrays import IntArray
from evenfold.output.base import Writer
from evenfold.output.plan import Output
from evenfold.tables.files.excel import Cell, Excel


class ExcelWriter(Writer[Excel]):
    def write(self, outputs: Sequence[Output], cells: IntArray, folder: Path) -> list[int]:
        names, counts = self.file_names(outputs), []
        for name, output in zip(names, outputs, strict=True):
            book = openpyxl.Workbook(write_only=True)
            book.epoch, sheet = self.source.epoch, book.create_sheet(self.source.title)
            head = [list(row) for row in self.source.top]
            if self.source.reading.header is not False:
                head[-1] += [_typed(extra.name) for extra in output.extras]
            rows = output.select(slice(None)).nonzero()[0].tolist()
            body = (
                [*self.source.records[row], *(_typed(extra.values[cells[row]]) for extra in output.extras)]
                for row in rows
            )
            for record in (*head, *body):
                sheet.append([_to_cell(sheet, cell) for cell in record])
            book.save(folder / name)
            counts.append(len(rows))
            self.source.progress("writing", len(counts) / len(outputs))
        return counts


def _typed(value: str | int) -> Cell:
    return Cell(value, "s" if isinstance(value, str) else "n")


def _to_cell(sheet: Any, source: Cell) -> Any:
    if source.value is None:
        return None
    # Left alone, openpyxl drops a number's seventeenth digit and takes text that starts with = for a formula.
    value = repr(source.value) if source.kind == "n" else source.value
    cell = WriteOnlyCell(sheet, value.replace("\r", "_x000D_") if source.kind == "s" else value)
    cell.data_type = source.kind
    if source.number_format not in (None, "General"):
        cell.number_format = source.number_format
    return cell

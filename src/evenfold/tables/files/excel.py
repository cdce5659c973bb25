"""Excel workbooks. A cell keeps its type and number format; a formula is copied as its value."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from evenfold.errors import SplitError, counted, listed, option
from evenfold.tables.files.header import SAMPLE_ROWS, extent, find_header
from evenfold.tables.files.source import Progress, Reading, Source, empty_error
from evenfold.values.column import Column, as_column

MAX_BYTES = 1 << 30  # Unpacked. A workbook is held in memory.


class Cell(NamedTuple):
    value: Any
    kind: str = "n"
    number_format: str | None = None


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """Keep text as it is stored. openpyxl drops the escape that tells a typed `_x000D_` from a line end."""
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            table = fromstring(self.archive.read(part.PartName[1:]))
            self.shared_strings = [Text.from_tree(node).content for node in table.iterfind("{*}si")]


class Excel(Source):
    kind = "Excel"
    format = "xlsx"
    takes = ("sheet", "header", "title_lines")

    def __init__(self, paths: Sequence[Path], suffix: str, reading: Reading, progress: Progress) -> None:
        super().__init__(paths, suffix, reading, progress)
        self.records: list[list[Cell]] = []
        self.lines: list[tuple[Path, int]] = []
        blank = 0
        for path in paths:
            rows = self._load(path)
            texts = [_texts(row) for row in rows]
            filled = [line for line, row in enumerate(texts) if extent(row)]
            first = find_header(texts[: filled[:SAMPLE_ROWS][-1] + 1], path, reading)
            width, start = max(map(extent, texts[first:])), first + (reading.header is not False)
            names = texts[first] if start > first else [str(place + 1) for place in range(width)]
            self.set_names([name.strip() for name in (names + [""] * width)[:width]], path)
            if path == paths[0]:
                self.top = [*rows[:first], *(_padded(row, width) for row in rows[first:start])]
            lines = [line for line in filled if line >= start]
            self.records += [_padded(rows[line], width) for line in lines]
            self.lines += [(path, line + 1) for line in lines]
            blank += len(rows) - start - len(lines)
        if blank:
            self.notes["blank"] = f"Skipped {counted(blank, 'blank row')}."

    def read(self, places: Sequence[int]) -> tuple[int, list[Column]]:
        def column(place: int) -> Column:
            stored = (record[place].value for record in self.records)
            values = [unescape(value) if isinstance(value, str) else value for value in stored]
            if len({type(value) for value in values} - {type(None), int}) > 1:
                values = [None if value is None else str(value) for value in values]
            return replace(as_column(str(self.names[place]), values), separator="", locate=self._locate)

        return len(self.records), [column(place) for place in places]

    def _locate(self, row: int) -> str:
        return "row {1} of `{0}`".format(*self.lines[row])

    def _load(self, path: Path) -> list[list[Cell]]:
        rows = self._cells(path, computed=False)
        formulas = [
            (line, place) for line, row in enumerate(rows) for place, cell in enumerate(row) if cell.kind == "f"
        ]
        if formulas:
            rows = self._cells(path, computed=True)
            for line, _ in ((line, place) for line, place in formulas if rows[line][place][:2] == (None, "n")):
                raise SplitError(
                    f"row {line + 1} of `{path}` has a formula with no saved value", "open and save it in Excel"
                )
            self.notes["formulas"] = f"Copied {counted(len(formulas), 'formula')} as values."
        return rows

    def _cells(self, path: Path, computed: bool) -> list[list[Cell]]:
        with _workbook(path, computed) as book:
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs declare a wrong size, which would hide rows.
            used = [sheet for sheet in book.worksheets if any(extent(_texts(row)) for row in sheet.iter_rows())]
            wanted = self.reading.sheet
            sheets = [sheet for sheet in used if wanted is None or sheet.title.casefold() == wanted.strip().casefold()]
            if not used:
                raise empty_error(path)
            if len(sheets) != 1:
                problem = "has several sheets" if sheets else f"has no sheet `{wanted}` with data"
                raise SplitError(
                    f"`{path}` {problem}", f"choose with {option('sheet')} among {listed(s.title for s in used)}"
                )
            self.title, self.epoch = sheets[0].title, book.epoch
            return [
                [Cell(cell.value, cell.data_type, cell.number_format) for cell in row] for row in sheets[0].iter_rows()
            ]


@contextmanager
def _workbook(path: Path, computed: bool) -> Iterator[Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_BYTES:
            raise SplitError(f"`{path}` unpacks to more than the limit of {MAX_BYTES >> 30} GB", "save it as CSV")
        reader = _Reader(path, read_only=True, data_only=computed)
        reader.read()
        with closing(reader.wb) as book:
            yield book
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise SplitError(f"`{path}` cannot be read as Excel: {error}", "save it again as .xlsx") from None


def _texts(row: Sequence[Any]) -> list[str]:
    return ["" if cell.value is None else str(cell.value) for cell in row]


def _padded(row: list[Cell], width: int) -> list[Cell]:
    return (row + [Cell(None)] * width)[:width]

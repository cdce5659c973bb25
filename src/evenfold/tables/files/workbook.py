"""The cells of an .xlsx file, as they are stored.

The sheets are parsed here because openpyxl's streaming reader hides merged cells, gives a formula or its value but not
both, and pads each row to its last styled cell, which may be the 16,384th.
"""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, fromstring, iterparse

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601, to_excel
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS

from evenfold.errors import SplitError

MAX_BYTES = 1 << 30  # Unpacked. A workbook is held in memory.

GENERAL = "General"
# East Asian versions of Excel number their own formats for dates and times, and do not spell them out.
_FORMATS = {
    **dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys((32, 33), "h:mm:ss"),
    **BUILTIN_FORMATS,
}
_TRUE = ("1", "true")
# What a damaged archive, or damaged XML in a whole one, makes the libraries raise.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ParseError, LookupError, ValueError)


class Cell(NamedTuple):
    stored: str | int | float | None  # Text keeps its escapes, and a date is a count of days.
    kind: str  # "s" for text, "n" for a number, "b" for a boolean, "e" for an error.
    number_format: str = GENERAL
    is_formula: bool = False

    def value(self, epoch: datetime) -> object:
        """Return what the cell means. A number that is too large for its date format is a number."""
        if isinstance(self.stored, str):
            return unescape(self.stored)
        if self.kind != "n" or self.stored is None or not shows_time(self.number_format):
            return self.stored
        try:
            return from_excel(self.stored, epoch, timedelta=_shows_duration(self.number_format))
        except (OverflowError, ValueError):
            return self.stored


Row = dict[int, Cell]  # The cells that hold something, by their columns, counted from 0.


class Merge(NamedTuple):
    lines: range
    columns: range


@dataclass
class Sheet:
    rows: dict[int, Row] = field(default_factory=dict)  # Those that are not blank, by their lines, counted from 0.
    merges: list[Merge] = field(default_factory=list)
    lines: int = 0  # Blank ones too.


shows_time, _shows_duration = cache(is_date_format), cache(is_timedelta_format)


class Workbook:
    def __init__(self, archive: zipfile.ZipFile, epoch: datetime | None) -> None:
        """Dates are counted from `epoch`, or else from the workbook's own."""
        self.archive = archive
        self.names = {name.replace("\\", "/").casefold(): name for name in archive.namelist()}
        name = self._links("", "officeDocument").popitem()[1]
        book, parts = fromstring(archive.read(name)), self._links(name, "worksheet")
        self.parts: dict[str, str] = {}  # The file of each sheet, by its title. Charts have none.
        self.hidden = set()
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            if link in parts:
                self.parts[sheet.attrib["name"]] = parts[link]
            if sheet.get("state", "visible") != "visible":
                self.hidden.add(sheet.attrib["name"])
        settings = {key: value for node in book.iterfind("*") for key, value in node.items()}
        self.own_epoch = MAC_EPOCH if settings.get("date1904") in _TRUE else WINDOWS_EPOCH
        self.epoch: datetime = epoch or self.own_epoch
        # A program that cannot compute formulas leaves one of these marks for Excel.
        self.awaits_computing = settings.get("fullCalcOnLoad") in _TRUE or settings.get("calcOnSave", "1") not in _TRUE
        self.texts = list(self._shared_texts())
        self.formats = [each for part in self._links(name, "styles").values() for each in self._formats(part)]

    def sheet(self, title: str, most_rows: int | None = None) -> Sheet:
        """Read a sheet, or only its first rows."""
        sheet, line = Sheet(), -1
        for tag, node in self._nodes(self.parts[title]):
            if tag == "row":
                line = int(float(node.get("r", line + 2))) - 1
                sheet.lines = max(sheet.lines, line + 1)
                row = self._row(node)
                if any(str(cell.stored).strip() for cell in row.values()):
                    sheet.rows.setdefault(line, {}).update(row)
                if len(sheet.rows) == most_rows:
                    break
                node.clear()
            elif tag == "mergeCell":
                left, top, right, bottom = range_boundaries(node.attrib["ref"])
                if left and top:
                    sheet.merges.append(Merge(range(top - 1, bottom), range(left - 1, right)))
        sheet.rows = dict(sorted(sheet.rows.items()))
        return sheet

    def _row(self, node: Element) -> Row:
        row, column = {}, -1
        for child in node:
            address = child.get("r")
            column = column_index_from_string(address.rstrip("0123456789")) - 1 if address else column + 1
            if len(child) and (cell := self._cell(child)):
                row[column] = cell
        return row

    def _cell(self, node: Element) -> Cell | None:
        prefix, kind, style = node.tag[:-1], node.get("t", "n"), int(node.get("s") or 0)
        text, is_formula = node.findtext(prefix + "v"), node.find(prefix + "f") is not None
        number_format = self.formats[style] if style < len(self.formats) else GENERAL
        if kind == "inlineStr" and (inline := node.find(prefix + "is")) is not None:
            text = _rich_text(inline)
        if text is None or (not text and kind != "str"):
            return Cell(None, "n", number_format, is_formula) if is_formula else None
        if kind == "n":
            return Cell(self._number(text, number_format), kind, number_format, is_formula)
        if kind == "d":
            number_format = number_format if shows_time(number_format) else "yyyy-mm-dd h:mm:ss"
            return Cell(to_excel(from_ISO8601(text), self.epoch), "n", number_format, is_formula)
        if kind in ("b", "e"):
            return Cell(text in _TRUE if kind == "b" else text, kind, number_format, is_formula)
        return Cell(self.texts[int(text)] if kind == "s" else text, "s", number_format, is_formula)

    def _number(self, text: str, number_format: str) -> int | float:
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        if self.epoch != self.own_epoch and isinstance(Cell(number, "n", number_format).value(self.epoch), datetime):
            return number + (self.own_epoch - self.epoch).days
        return number

    def _shared_texts(self) -> Iterator[str]:
        types = fromstring(self.archive.read("[Content_Types].xml"))
        named = [node.get("PartName", "") for node in types if node.get("ContentType") == SHARED_STRINGS]
        for part in filter(None, map(self._find, named)):
            for tag, node in self._nodes(part):
                if tag == "si":
                    yield _rich_text(node)
                    node.clear()

    def _formats(self, part: str) -> list[str]:
        """Return the number format of each style."""
        styles = fromstring(self.archive.read(part))
        own = {int(node.attrib["numFmtId"]): node.get("formatCode") for node in styles.iterfind("{*}numFmts/*")}
        codes = _FORMATS | own
        return [codes.get(int(node.get("numFmtId", 0))) or GENERAL for node in styles.iterfind("{*}cellXfs/*")]

    def _nodes(self, part: str) -> Iterator[tuple[str, Element]]:
        with self.archive.open(part) as file:
            for _, node in iterparse(file):
                yield node.tag.rpartition("}")[2], node

    def _links(self, part: str, kind: str) -> dict[str, str]:
        """Return the parts of one kind that a part refers to, by the ids that it knows them by."""
        folder, name = posixpath.split(part)
        links = fromstring(self.archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
        found = {}
        for link in links:
            if link.attrib["Type"].endswith(f"/{kind}"):
                target = posixpath.normpath(posixpath.join(folder, unquote(link.attrib["Target"])))
                found[link.attrib["Id"]] = self._find(target) or target
        return found

    def _find(self, part: str) -> str | None:
        """Return the archive's own spelling of a part's name. Excel minds neither its letter case nor its slashes."""
        return self.names.get(part.lstrip("/").casefold())


@contextmanager
def opened(path: Path, epoch: datetime | None) -> Iterator[Workbook]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise SplitError(f"`{path}` unpacks to more than the limit of {MAX_BYTES >> 30} GB", "save it as CSV")
            yield Workbook(archive, epoch)
    except SplitError:
        raise
    except _DAMAGE as error:
        hint = "save it again as .xlsx, with no password"
        raise SplitError(f"`{path}` cannot be read as Excel: {error}", hint) from None


def _rich_text(node: Element) -> str:
    """Join the runs of a text. Its phonetic guides are no part of it."""
    prefix = node.tag[:-2]
    runs = [node, *node.findall(prefix + "r")]
    return "".join(run.findtext(prefix + "t") or "" for run in runs)

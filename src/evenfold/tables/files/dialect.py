"""How a delimited file is written: its separator, its header and what stands above that."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import Path

from evenfold.errors import SplitError, option
from evenfold.tables.files.cells import BLANKS, Syntax
from evenfold.tables.files.encoding import Encoding
from evenfold.tables.files.header import SAMPLE_ROWS, Row, extent, find_header, header_doubt, heads_numbers, is_number
from evenfold.tables.files.records import MAX_RECORD_BYTES
from evenfold.tables.files.source import Reading
from evenfold.tables.files.streams import open_text

_BLANKS = "blanks"
_SEPARATORS = (",", "\t", ";", "|", "::")
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": _BLANKS, "whitespace": _BLANKS}
_STAND_IN = "\x1f"  # Python's `csv` takes only one character, so this stands in for a longer separator.
_SAMPLE_BYTES = 1 << 17
_SAMPLE_LINES = 20  # However long they are.


@dataclass(frozen=True)
class Dialect:
    head: bytes  # All that stands before the first record.
    rule: bytes  # The end of that, if it is a line of dashes under the header.
    separator: str  # As the option spells it.
    syntax: Syntax
    names: list[str]
    sample: Sequence[Row]  # The first records.
    header_index: int  # The number of rows above the header, blank ones too.
    titles: int  # Those of them that hold a title or a comment.
    has_row_names: bool  # The header lacks a name for the first column, as R writes it.
    doubt: SplitError | None


def read_dialect(path: Path, encoding: Encoding, reading: Reading) -> Dialect:
    raw_lines = _first_lines(path, encoding)
    lines = [encoding.decode(line) for line in raw_lines]
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    if declared or (lines and lines[0].startswith("```")):
        lines[0] = "\n"
    given = _given_separator(reading.separator) or (declared and declared[1])
    for separator in [given] if given else _likely_separators(lines, path):
        comments = _count_comments(lines, separator, reading)
        padded = reading.quotes is not False and _is_padded(lines[comments:], separator)
        rows, line_counts = _parse(["\n"] * comments + lines[comments:], separator, reading.quotes is not False, padded)
        _refuse_blocks(rows, path, reading)
        index = find_header(rows, path, reading)
        if len(rows[index]) > 1:  # A header of one cell shows that the guess was only a character in the values.
            break

    first = index if reading.header is False else index + 1
    rule = b""
    if (
        first > index
        and len(rows[index]) > 1
        and rows[first:]
        and re.fullmatch(r"[\s:]*-[-\s:+]*", "".join(rows[first]))
    ):
        rule, first = raw_lines[line_counts[first]], first + 1  # Markdown and SQL shells rule a line under the header.
    sample = [row for row in rows[first:] if extent(row)]
    if reading.header is False:
        names, has_row_names = [str(place + 1) for place in range(max(map(len, rows)))], False
    else:
        names = [name.strip() for name in rows[index]]
        has_row_names = _has_row_names(names, sample, separator, lines[line_counts[index]], path)
    if has_row_names:
        names = ["", *names]

    head = encoding.mark + b"".join(raw_lines[: line_counts[first]])
    if _cuts_characters(separator, encoding):
        head, encoding.recode = encoding.decode(head).encode(), encoding.name
    syntax = Syntax(BLANKS if separator == _BLANKS else encoding.encode(separator), reading.quotes is not False, padded)
    titles = sum(bool(line.strip()) for line in lines[:comments]) + sum(bool(extent(row)) for row in rows[:index])
    doubt = None if has_row_names else header_doubt([*rows[: index + 1], *sample], index, path, reading)
    return Dialect(head, rule, separator, syntax, names, sample, index, titles, has_row_names, doubt)


def _first_lines(path: Path, encoding: Encoding) -> list[bytes]:
    """Return whole lines from the start of a file, reaching past any comments."""
    with open_text(path, encoding.recode) as (stream, _):
        start = stream.read(_SAMPLE_BYTES).removeprefix(encoding.mark)
        while more := stream.read(max(len(start), 1)):
            lines = start.splitlines(keepends=True)[:-1]
            if sum(not line.startswith(b"#") for line in lines) > _SAMPLE_LINES:
                return lines
            if len(start) > MAX_RECORD_BYTES:
                if lines:
                    return lines
                limit = f"{MAX_RECORD_BYTES >> 20} MB"
                raise SplitError(f"line 1 of `{path}` is longer than the limit of {limit}", "is it a text table?")
            start += more
    return start.splitlines(keepends=True)


def _cuts_characters(separator: str, encoding: Encoding) -> bool:
    """Say whether the separator's bytes can be half of a character, as a bar can in GBK and its like."""
    if encoding.recode or separator == _BLANKS or max(separator) <= "?":
        return False
    name = encoding.settled() or "utf-8"
    return name != "utf-8" and len(bytes(range(256)).decode(name, "replace")) < 256


def _given_separator(given: str | None) -> str | None:
    separator = _SPELLED.get(given or "", given)
    if separator is not None and (not separator or set(separator) & set('"\r\n\0')):
        raise SplitError(f"`{given}` cannot be a separator", "give some characters, `tab`, `space` or `blanks`")
    return separator


def _likely_separators(lines: list[str], path: Path) -> list[str]:
    """Return the separator that gives most rows one width, and then the usual one for the file's extension.

    `csv.Sniffer` needs to be given the header, and under a title the header cannot be told without the separator.
    """
    usual = "\t" if re.search(r"\.(tsv|tab)\b", path.name.lower()) else ","
    lines = lines[len(_leading_remarks(lines)) :] or lines

    def merit(separator: str) -> tuple[int, int, bool]:
        rows = [row for row in _parse(lines, separator, True, True)[0] if extent(row)]
        width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(1, 0))
        if width == 1 or (separator == _BLANKS and not _is_aligned([row for row in rows if len(row) == width])):
            count = 0
        return count, width if count else 1, separator == usual

    best = max(_SEPARATORS, key=merit)
    by_blanks, by_best = merit(_BLANKS), merit(best)
    is_named = re.search(r"\.([ct]sv|tab)\b", path.name.lower())
    if by_blanks[0] > by_best[0] or (by_blanks[:2] > by_best[:2] and not is_named):
        return [_BLANKS, best, usual]
    return [best, usual]


def _is_aligned(rows: Sequence[Row]) -> bool:
    """Say whether rows that were cut at blanks are a table, and not sentences or cells with another separator."""
    body = rows[1:11]
    has_numbers = any(all(map(is_number, column)) for column in zip(*body, strict=True))
    return has_numbers and not any(cell.endswith((",", ";", "|")) for row in body for cell in row)


def _leading_remarks(lines: list[str]) -> list[str]:
    return list(takewhile(lambda line: line.startswith("#") or not line.strip(), lines))


def _count_comments(lines: list[str], separator: str, reading: Reading) -> int:
    """Return how many lines at the top are surely comments. A header or a record may start with `#` too."""
    remarks = _leading_remarks(lines)
    widths = Counter(len(row) for row in _parse(lines[len(remarks) :], separator, True, True)[0] if extent(row))
    if not widths:
        return 0
    numbered = [(number, line) for number, line in enumerate(remarks, 1) if line.strip()]
    for number, line in reversed(numbered):
        may_be_header = number == numbered[-1][0] and reading.header is not False
        fits = len(_parse([line], separator, True, True)[0][0]) == widths.most_common(1)[0][0]
        if not fits or (re.match(r"#+\s", line) and not may_be_header):
            return number
    return 0


def _is_padded(lines: list[str], separator: str) -> bool:
    lines, mark = lines[:SAMPLE_ROWS], re.escape(separator)
    has_example = any(re.search(rf'{mark} "[^"]*"\s*({mark}|$)', line) for line in lines)
    return has_example and all(f"{separator} " in line for line in lines if separator in line)


def _refuse_blocks(rows: Sequence[Row], path: Path, reading: Reading) -> None:
    """Refuse lines that come in runs between blank ones, as the words of sentences do in CoNLL."""
    if reading.format or reading.header or ".csv" in path.name.lower():
        return
    runs = [list(run) for filled, run in groupby(rows, lambda row: extent(row) > 0) if filled]
    table = [row for run in runs for row in run]
    if sum(len(run) > 1 for run in runs) > 2 and not any(heads_numbers(table[start:]) for start in range(5)):
        raise SplitError(
            f"`{path}` has blank lines between runs of lines, so a record may be a whole run",
            f"use {option('format', 'blocks')} if it is, or {option('format', 'csv')} if each line is a row",
        )


def _has_row_names(names: Row, sample: Sequence[Row], separator: str, header: str, path: Path) -> bool:
    """Say whether every record starts with a name of its own, for which the header has no cell."""
    is_one_longer = all(len(row) == len(names) + 1 for row in sample) and any(
        extent(row) > len(names) for row in sample
    )
    if not is_one_longer or len({row[0] for row in sample}) < len(sample):
        return False
    if separator != "," or header.startswith('"'):
        return True
    if len(names) > 1 and _may_hold_comma(sample):
        raise SplitError(
            f"every record of `{path}` has one more cell than the header",
            "if the first is a row name, start the header with a comma; else quote the cells that hold a comma",
        )
    return len(names) > 1


def _may_hold_comma(sample: Sequence[Row]) -> bool:
    """Say whether two cells of every record may be one sentence or one number, cut at its comma."""
    cells = [cell for row in sample for cell in row]
    has_points = any("." in cell and is_number(cell) for cell in cells)
    rest = r"\d{3}(\.\d+)?" if has_points else r"\d+"
    return any(cell.startswith(" ") for cell in cells) or any(
        all(re.fullmatch(rf"\D?\d+,{rest}", ",".join(row[place : place + 2])) for row in sample)
        for place in range(1, len(sample[0]) - 1)
    )


def _parse(lines: list[str], separator: str, quotes: bool, padded: bool) -> tuple[list[Row], list[int]]:
    """Return the first rows, and the number of lines before each."""
    if separator == _BLANKS:
        prepared, delimiter = (re.sub(r"[ \t]+", _STAND_IN, line.strip()) for line in lines), _STAND_IN
    else:
        delimiter = separator if len(separator) == 1 else _STAND_IN
        prepared = (line.replace(separator, delimiter) for line in lines)
    limit = csv.field_size_limit(2 * MAX_RECORD_BYTES)
    try:
        mode = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        reader = csv.reader(prepared, delimiter=delimiter, quoting=mode, skipinitialspace=padded)  # type: ignore[arg-type]
        rows: list[Row] = []
        line_counts, filled = [0], 0
        for row in reader:
            if delimiter != separator:
                row = [cell.replace(_STAND_IN, " " if separator == _BLANKS else separator) for cell in row]
            rows.append(row)
            line_counts.append(reader.line_num)
            filled += extent(row) > 0
            if filled >= SAMPLE_ROWS:
                break
        return rows, line_counts
    finally:
        csv.field_size_limit(limit)

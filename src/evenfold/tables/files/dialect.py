"""How a delimited file is written: its encoding, its separator and its header."""

import codecs
import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from evenfold.errors import SplitError, option
from evenfold.tables.files.header import SAMPLE_ROWS, extent, find_header
from evenfold.tables.files.records import MAX_RECORD_BYTES, Quoting
from evenfold.tables.files.source import Reading
from evenfold.tables.files.streams import open_text, wide_encoding
from evenfold.tables.files.text import Head

_SEPARATORS = ",\t;|"
_ENCODINGS = ("cp1252", "gb18030", "big5hkscs", "cp932", "cp949", "cp1250", "cp1251")
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Dialect:
    head: Head
    names: list[str]
    sample: list[list[str]]  # The first records.
    encoding: str | None  # Of the bytes that are cut; None while only ASCII has been seen.
    title_lines: int


def guess_encoding(data: bytes) -> str:
    """Name the encoding of text that is not all ASCII."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeError:
        import chardet

        lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
        return chardet.detect(lines, include_encodings=_ENCODINGS)["encoding"] or "cp1252"
    return "utf-8"


def read_dialect(path: Path, reading: Reading) -> Dialect:
    start = _start(path, None)
    encoding = _known_encoding(reading.encoding)
    recode = wide_encoding(start) or (_unmarked_wide(start, path, encoding) if b"\0" in start[:4] else None)
    if recode:
        start, encoding = _start(path, recode), "utf-8"
    elif encoding is None and not start.isascii():
        encoding = guess_encoding(start)
    mark = codecs.BOM_UTF8 if start.startswith(codecs.BOM_UTF8) else b""
    encoding = "utf-8" if mark else encoding
    raw_lines = start[len(mark) :].splitlines(keepends=True)
    lines = [line.decode(encoding or "ascii", "replace") for line in raw_lines]

    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        lines[0] = "\n"
    given = _given_separator(reading.separator) or (declared and declared[1])
    usual = "\t" if re.search(r"\.(tsv|tab)\b", path.name.lower()) else ","
    for separator in [given] if given else [_guess_separator(lines, usual), usual]:
        padded = any(
            re.search(rf'{re.escape(separator)} "[^"]*"\s*({re.escape(separator)}|$)', line)
            for line in lines[:SAMPLE_ROWS]
        )
        padded &= all(f"{separator} " in line for line in lines[:SAMPLE_ROWS] if separator in line)
        quoting = None if reading.quotes is False else Quoting(ord(separator), padded)
        rows, line_counts = _parse(lines, separator, quoting)
        index = find_header(rows, path, reading)
        if len(rows[index]) > 1:  # A header of one cell shows that the guess was only a character in the values.
            break
    if reading.header is False:
        names, taken = [str(place + 1) for place in range(max(map(len, rows)))], line_counts[index]
    else:
        names, taken = [name.strip() for name in rows[index]], line_counts[index + 1]
    raw = mark + b"".join(raw_lines[:taken])
    if separator > "?" and not recode and encoding not in (None, "utf-8", "cp1252"):
        # In GBK and its like, such a byte can be the second half of a character.
        raw, recode, encoding = raw.decode(encoding, "replace").encode(), encoding, "utf-8"
    titles = sum(1 for row in rows[:index] if extent(row))
    return Dialect(Head(raw, separator, recode, quoting), names, rows[index + 1 :], encoding, titles)


def _start(path: Path, recode: str | None) -> bytes:
    """Return the first lines of a file, whole."""
    with open_text(path, recode) as (stream, _):
        start = stream.read(_SAMPLE_BYTES)
        while more := stream.read(len(start)):
            start += more
            if start.count(b"\n") + start.count(b"\r") > 20 or len(start) > MAX_RECORD_BYTES:
                whole = start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1]
                if not whole:
                    limit = f"{MAX_RECORD_BYTES >> 20} MB"
                    raise SplitError(f"line 1 of `{path}` is longer than the limit of {limit}", "is it a text table?")
                return whole
    return start


def _known_encoding(name: str | None) -> str | None:
    try:
        b"a".decode(name or "ascii", "ignore")
        return name and codecs.lookup(name).name.removesuffix("-sig")
    except LookupError:
        raise SplitError(f"there is no encoding called `{name}`", "examples are utf-8, gbk and cp1252") from None


def _unmarked_wide(start: bytes, path: Path, encoding: str | None) -> str:
    import chardet

    name = _known_encoding(chardet.detect(start)["encoding"]) if encoding in (None, "utf-16") else encoding
    if not name or not name.startswith(("utf-16-", "utf-32-")):
        raise SplitError(f"`{path}` is not text", f"check its extension, or give its {option('encoding')}")
    return name


def _given_separator(given: str | None) -> str | None:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(given or "", given)
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'):
        raise SplitError(f"`{given}` cannot be a separator", "give one ASCII character, or `tab`")
    return separator


def _guess_separator(lines: list[str], usual: str) -> str:
    """Pick the separator that gives most rows one width.

    `csv.Sniffer` needs to be given the header, and under a title the header cannot be told without the separator.
    """

    def merit(separator: str) -> tuple[int, int, bool]:
        widths = Counter(
            max(len(row), 1) for row in _parse(lines, separator, Quoting(ord(separator), padded=True))[0] if extent(row)
        )
        width, rows = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        return rows * (width > 1), width, separator == usual

    return max(_SEPARATORS, key=merit)


def _parse(lines: list[str], separator: str, quoting: Quoting | None) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the number of lines before each."""
    limit = csv.field_size_limit(2 * MAX_RECORD_BYTES)
    try:
        padded, mode = bool(quoting and quoting.padded), csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=separator, quoting=mode, skipinitialspace=padded)  # type: ignore[arg-type]
        rows, line_counts, filled = [], [0], 0
        for row in reader:
            rows.append(row)
            line_counts.append(reader.line_num)
            if (filled := filled + bool(extent(row))) >= SAMPLE_ROWS:
                break
        return rows, line_counts
    finally:
        csv.field_size_limit(limit)

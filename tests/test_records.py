"""The record cutter, fuzzed against Python's csv module."""

import csv
import io
import random
from pathlib import Path

import pytest

from evenfold import SplitError
from evenfold.tables.files import records
from evenfold.tables.files.cells import Syntax
from evenfold.tables.files.source import Reading
from evenfold.tables.opening import open_source


def by_python(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def cut(text, block_bytes):
    blocks = records.cut_blocks(io.BytesIO(text.encode()), Syntax().cut, block_bytes)
    return [record.decode() for block in blocks for record in block.records.to_pylist()]


def has_open_quote(text):
    """Say whether a quote runs to the end, or over a line end and into the middle of a cell."""
    state, spans_lines = "start", False
    for char in text:
        if state == "quoted":
            state, spans_lines = "closing" if char == '"' else state, spans_lines or char in "\r\n"
        elif char == '"' and state != "plain":
            state, spans_lines = "quoted", spans_lines and state == "closing"
        elif state == "closing" and spans_lines and char not in ", \r\n":
            return True
        else:
            state = "start" if char in ",\r\n" else "plain"
    return state == "quoted"


def test_any_bytes_are_cut_as_python_cuts_them():
    draw, accepted = random.Random(0), 0
    for _ in range(4000):
        text = "".join(draw.choices(['"', '""', ",", "\n", "\r", "\r\n", "a", " ", "é"], k=draw.randint(1, 25)))
        try:
            found = cut(text, draw.choice([1, 3, 100]))
        except records.BadRecord:
            assert has_open_quote(text), text
            continue
        accepted += 1
        assert "".join(found) == text and not has_open_quote(text)
        assert [by_python(record) for record in found] == [[row] for row in by_python(text)], text
    assert accepted > 2000


def test_cells_are_read_as_python_reads_them():
    draw = random.Random(1)
    cells = ["", "a", " b ", '5" disk', '"x,y"', '"two\nlines"', '"say ""hi"""', '""', '"a"b', '"a"b"', "é", '""""']
    for _ in range(200):
        lines = [
            ",".join(draw.choices(cells, k=draw.randint(1, 3))) + draw.choice(["\n", "\r\n", ",\n"]) for _ in range(8)
        ]
        Path("in.csv").write_bytes(("a,b,c\n" + "".join(lines)).encode())
        columns = open_source(["in.csv"], Reading(separator=",", header=True)).everything()
        expected = [tuple([*row, "", ""][:3]) for row in by_python("".join(lines)) if any(row)]
        assert list(zip(*(column.arrow.to_pylist() for column in columns), strict=True)) == expected


def test_a_record_past_the_limit_is_refused_before_the_file_ends(monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1000)
    stream = io.BytesIO(b"a\n" + b"x" * 100_000)
    with pytest.raises(records.BadRecord):
        list(records.cut_blocks(stream, Syntax().cut, 100))
    assert stream.tell() < 5000


def test_too_many_columns_are_refused():
    Path("in.csv").write_text("a," * 100_001 + "\n" + "1," * 100_001)
    with pytest.raises(SplitError, match="limit is 100,000"):
        open_source(["in.csv"])

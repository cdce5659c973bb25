"""Cells that say the same thing have one digest, and a column has one type, whatever they came from."""

import datetime as dt
import json
import subprocess
import sys
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from evenfold import SplitError
from evenfold.values.column import Column, as_column
from evenfold.values.content import MISSING_DIGEST, cell_digests, combine, rough_digests
from evenfold.values.text import hash_bytes, tidy
from evenfold.values.typed import as_labels, is_classes, stacked, typed

CHAT = [{"role": "user", "content": "Hi", "turn": 1}, {"role": "bot", "content": "Yes?"}]
BORDERED = np.zeros((2, 40, 40), np.uint8)
BORDERED[1, 20, 20] = 9

# The values on one line say the same thing, and those on different lines do not.
ALIKE = [
    [None, float("nan"), "", " ", "NA", "null", "NaN", "n/a", pd.NA, pd.NaT],
    [1234, 1234.0, "1234", "1,234", " 1234.00", "1.234e3", "+1 234", "１２３４", Decimal("1234.0"), np.int16(1234)],
    [1.5, "1.50", "1,5", np.float32(1.5), Decimal("1.500")],
    [0.1, np.float32(0.1), ".1", "1.000000000000000056e-01"],
    [0.30000000000000004, "0.30000000000000004"],
    [0.3],
    [np.float32(2.0000001e9), "2.0000001e+09", 2_000_000_100],
    [0, -0.0, "-0", "0.0000", False, "FALSE"],
    [True, "True", "true", 1],
    [np.inf, "inf", "Infinity", "+inf"],
    [2**53 - 1, float(2**53 - 1), str(2**53 - 1), f"{2**53 - 1}.0"],
    [2**53, float(2**53), str(2**53)],
    [2**53 + 1, str(2**53 + 1), f"{2**53 + 1}.00", f"{2**53 + 1:,}"],
    [10**20, 1e20, "1e+20", str(10**20)],
    [10**20 + 1],
    ["20240101.1234567890123"],
    ["20240101.1234567890124"],
    ["0e123456"],
    ["0e654321"],
    ["1234e567"],
    ["4321e567"],
    ["José  Straße", "JOSE\u0301\tSTRASSE ", "ｊｏｓé\u3000straße"],
    ["Jose Strasse"],
    ["ệ", "e\u0302\u0323", "ê\u0323", "Ệ"],
    ["x" * 60 + "a", "X" * 60 + "A"],
    ["x" * 60 + "b"],
    [dt.date(2024, 1, 13), dt.datetime(2024, 1, 13), "2024-01-13", "2024/1/13", "13.01.2024", "Jan 13, 2024"],
    [dt.date(2024, 1, 2), "2024-01-02T00:00:00", "2 January 2024", "2024年1月2日", "2nd Jan 2024"],
    ["01/02/2024", "1/2/2024"],
    [dt.datetime(2024, 1, 13, 4, 30, tzinfo=dt.UTC), "2024-01-13T12:30:00+08:00", "1/13/2024 4:30 AM"],
    [pd.Timestamp("2024-01-13 04:30:00.000000001"), "2024-01-13 04:30:00.000000001", "2024/01/13 04:30:00.000000001"],
    ["2024-02-30"],
    [dt.time(12, 30), "12:30:00"],
    [CHAT, json.dumps(CHAT), json.dumps(CHAT, sort_keys=True, indent=1), [CHAT[0], {**CHAT[1], "turn": None}]],
    [CHAT[::-1]],
    [[1, 2], (1, 2), np.array([1.0, 2.0]), "[1, 2.0]"],
    [[2, 1]],
    [[1, 2, None]],
    [[], "[]"],
    [{"a": 1, "b": "x"}, {"b": "X", "a": 1.0}, {"id": 7, "a": 1, "b": "x"}],
    [{"a": "x", "b": 1}],
    [BORDERED[0], BORDERED[0].astype(float), Image.fromarray(BORDERED[0])],
    [BORDERED[1], Image.fromarray(BORDERED[1])],
    [{"bytes": b"abc", "path": "a.png"}, {"bytes": b"abc", "path": "b.png"}, {"bytes": b"abc", "path": None}],
    [{"bytes": None, "path": "a.png"}],
    [{"bytes": None, "path": "b.png"}],
]


def alone(digest, value, **options):
    return int(digest(as_column("x", pd.Series([value], dtype=object)), **options)[0])


def cells(*texts, separator=","):
    return Column("x", pa.chunked_array([texts], pa.string()), separator)


@pytest.mark.parametrize("digest", [cell_digests, rough_digests])
@pytest.mark.parametrize("values", ALIKE, ids=lambda values: type(values[0]).__name__)
def test_values_that_say_the_same_have_one_digest(values, digest):
    assert [alone(digest, value) for value in values] == [alone(digest, values[0])] * len(values)


def test_other_values_have_other_digests():
    digests = [alone(cell_digests, values[0]) for values in ALIKE]
    assert len(set(digests)) == len(ALIKE)
    assert digests[0] == MISSING_DIGEST


@pytest.mark.parametrize("digest", [cell_digests, rough_digests])
def test_a_digest_does_not_depend_on_the_other_cells(digest):
    values = [value for values in ALIKE for value in values if not (isinstance(value, dict) and "bytes" in value)]
    expected = [alone(digest, value) for value in values]
    assert digest(as_column("x", values)).tolist() == expected
    assert digest(as_column("x", values * 40)).tolist() == expected * 40


def test_exact_digests_keep_text_as_typed_and_numbers_by_value():
    texts = ["c1ccccc1", "C1CCCCC1", "Na", "NA", "a b", "a  b", "007", "7", "1,2", "1,20", "é", "e\u0301"]
    assert len(set(cell_digests(cells(*texts), exact=True).tolist())) == len(texts)
    for same in ([1.5, "1.50"], [None, "NA"], [True, "True"], [2**60, str(2**60)], [dt.date(2024, 1, 2), "2024-01-02"]):
        assert len({alone(cell_digests, value, exact=True) for value in same}) == 1


def test_layouts_of_one_column_agree():
    texts = ["a", None, "B", "a"]
    layouts = [
        pd.Categorical(texts),
        pl.Series(texts, dtype=pl.Categorical),
        pl.Series(texts),
        pa.array(["", *texts])[1:],
    ]
    layouts.append(pa.chunked_array([pa.array(half).dictionary_encode() for half in (texts[:2], texts[2:])]))
    for layout in layouts:
        assert cell_digests(as_column("x", layout)).tolist() == cell_digests(as_column("x", texts)).tolist()
    matrix = np.arange(6, dtype=np.float32).reshape(3, 2) / 10
    for layout in (list(matrix), pl.Series(matrix), ["[0, 0.1]", "[0.2, 0.3]", "[0.4, 0.5]"]):
        assert cell_digests(as_column("x", layout)).tolist() == cell_digests(as_column("x", matrix)).tolist()
    entries = pa.array([[("b", 2), ("a", 1)], None], pa.map_(pa.string(), pa.int64()))
    assert cell_digests(as_column("x", entries)).tolist() == [alone(cell_digests, {"a": 1, "b": 2}), MISSING_DIGEST]
    assert cell_digests(as_column("x", BORDERED)).tolist() == [alone(cell_digests, image) for image in BORDERED]


def test_a_slice_of_long_text_has_the_digests_of_its_cells():
    column = cells(*(f"Row {row}" for row in range(70_000)))
    assert cell_digests(column)[-2:].tolist() == cell_digests(cells("row 69998", "row 69999")).tolist()


def test_rows_of_small_numbers_do_not_collide():
    columns = np.indices((60, 60, 60)).reshape(3, -1)
    assert len(np.unique(combine([rough_digests(as_column("x", column)) for column in columns]))) == 60**3


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.text("aB \t\n\u00a0éÉßẞＡ，中한ệ\u0301\u0323Σς𝐀ﬁ¨"), max_size=6))
def test_tidy_text_is_what_python_makes_of_it(texts):
    def slowly(text):
        return " ".join(unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()).split())

    tidied = tidy(pa.array(["skipped", *texts], pa.large_string())[1:])
    assert tidied.to_pylist() == list(map(slowly, texts))
    assert len(set(hash_bytes(tidied).tolist())) == len(set(tidied.to_pylist()))


def test_digests_of_usual_cells_need_no_polars():
    code = (
        "import sys, pyarrow as pa; from evenfold.values import column, content;"
        "content.rough_digests(column.Column('x', pa.chunked_array([['José', '1,234', '2024-01-13', 'NA']]), ','));"
        "assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (cells("1", "NA", " 3"), [1, None, 3]),
        (cells("1", "2.5", "?"), [1.0, 2.5, None]),
        (cells("1,5", "1,234", separator=";"), [1.5, 1.234]),
        (cells("007", "8"), ["007", "8"]),
        (cells(str(10**20), str(10**20 + 1)), [str(10**20), str(10**20 + 1)]),
        (cells("True", "", "FALSE"), [True, None, False]),
        (cells("none", "NA", "mild"), ["none", None, "mild"]),
        (cells("01/02/2024", "", "13/02/2024"), [dt.date(2024, 2, 1), None, dt.date(2024, 2, 13)]),
        (cells("01/02/2024"), ["01/02/2024"]),
        (cells("", ""), [None, None]),
        (cells(), []),
        (as_column("x", [1.0, np.nan]), [1.0, None]),
    ],
)
def test_a_column_gets_the_type_of_all_its_cells(column, expected):
    assert typed(column).to_list() == expected


def test_pieces_are_stacked_in_a_type_that_holds_them_all():
    def stack(*pieces):
        return stacked([each if isinstance(each, Column) else as_column("x", each) for each in pieces]).to_list()

    assert stack(np.float32([0.1]), cells("0.1"), [2], [None]) == [0.1, 0.1, 2, None]
    assert stack([2**60 + 1], [0.5]) == [str(2**60 + 1), "0.5"]
    assert stack(cells("1.50"), cells("a")) == ["1.50", "a"]
    day = dt.date(2024, 2, 13)
    assert stack(cells("13/02/2024"), cells("02/13/2024"), [day], cells("")) == [day, day, day, None]
    assert stack(cells("13/02/2024"), cells("01/02/2024")) == [day, dt.date(2024, 2, 1)]
    assert stack([day], [dt.datetime(2024, 2, 13)]) == [dt.datetime(2024, 2, 13)] * 2
    with pytest.raises(SplitError, match="spell their dates differently"):
        stack(cells("2024-02-01"), cells("01/02/2024"))
    assert len(set(cell_digests(stacked([as_column("x", [CHAT]), cells(json.dumps(CHAT))])).tolist())) == 1


def test_classes_are_text_or_a_few_whole_numbers():
    assert all(is_classes(pl.Series(values)) for values in (["a"], [True], [1.0, 2.0, None]))
    assert not any(is_classes(pl.Series(values)) for values in ([0.5], range(100), [[1]], sorted([*range(99)] * 999)))
    assert as_labels(pl.Series(["café", "cafe\u0301 ", " "])).to_list() == ["café", "café", None]

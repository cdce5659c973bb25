"""Delimited text as people save it."""

import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import people

from evenfold import SplitError, split, split_file

TABLE = people(120).assign(label=lambda rows: rows["label"].map({"cat": "猫咪", "dog": "小狗", "owl": "猫头鹰"}))
TABLE["score"] = (TABLE["score"] * 1000).round(1).mask(TABLE.index % 20 == 3)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)

VARIANTS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars in GBK": CLEAN.replace(",", "|").encode("gbk"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-be"),
    "GBK": CLEAN.encode("gbk"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed ends": CLEAN.replace("1\n", "1\r\n").replace("2\n", "2\r"),
    "no final end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("1\n", "1\n\n   \n,,,\n") + '"","",,\n',
    "title": "Survey of pets, 2024\n\n" + CLEAN,
    "padded title": "Survey;;;\n;;;\n" + SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": TABLE.to_csv(index=False, quoting=1).replace(",", ", "),
    "comment": "# source: lab, 2024, v2, final\n" + CLEAN,
    "Ctrl-Z": CLEAN + "\x1a",
    "capital names": HEADER.upper() + "\n" + BODY,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on records": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands": TABLE.to_csv(index=False, float_format="{:,.1f}".format),
    "NA": TABLE.to_csv(index=False, na_rep="NA"),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
}


@pytest.mark.parametrize("stratify", ["label", "score"])
@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_gives_the_clean_split(content, stratify):
    path = Path("我的 数据.CSV")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    result = split_file(path, "out", stratify=stratify, key="id")
    assert (result.assignment.indices("test") == split(TABLE, stratify=stratify, key="id").indices("test")).all()
    assert split_file("out/test.CSV", "again", key="id", column="part").sizes == {"train": 19, "test": 5}


def test_cp1252_names_and_labels(cli):
    Path("in.csv").write_bytes(
        ("n°;catégorie\n" + "".join(f"a{n};{'crème brûlée' if n % 2 else 'thé'}\n" for n in range(20))).encode("cp1252")
    )
    assert "crème brûlée" in cli("split", "in.csv", "--stratify", "catégorie").stdout


def test_other_bytes_far_into_the_file_are_decoded(cli):
    Path("in.csv").write_bytes(
        ("name,label\n" + "abcdefghij,plain\n" * 20_000 + "x,北京市朝阳区\ny,上海市浦东新区\n" * 5).encode("gbk")
    )
    assert "北京市朝阳区" in cli("split", "in.csv", "--stratify", "label").stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_records_come_out_byte_for_byte(encoding):
    typed = ["00501,NA,1.50\r\n", '2,"two\nlines",x\n', '3,5" disk,y\n', '4,7" disk,汉字\n', "5\n", '6,"a ""b""", z ']
    Path("in.csv").write_bytes(("a,b,c\r\n" + "".join(typed)).encode(encoding))
    result = split_file("in.csv", "out", test=0.5, stratify="c", bins="classes")
    for name in ("train", "test"):
        expected = "a,b,c\r\n" + "".join(typed[row] for row in result.assignment.indices(name))
        assert Path(f"out/{name}.csv").read_bytes() == expected.encode(encoding)


def test_added_columns_line_up_on_ragged_records():
    Path("in.csv").write_bytes(b'a;b;c\r\nx;"1\n;2";3\r\ny\r\n\r\nz;5;6;;\r\nw;7;8')
    split_file("in.csv", "out", column="part;name", folds=2, test=1)
    found = pd.read_csv("out/data.csv", sep=";", usecols=range(5), dtype=str)
    assert found["a"].tolist() == list("xyzw") and sorted(found["part;name"]) == ["test", "train", "train", "train"]
    assert sorted(found["fold"]) == ["-1", "0", "0", "1"] and found["c"].fillna("").tolist() == ["3", "", "6", "8"]


def test_blank_rows_are_counted():
    Path("in.csv").write_text("a,b\n" + "x,1\n\ny,2\n" * 10)
    assert "Skipped 10 blank rows." in split_file("in.csv").notes


def test_a_totals_row_is_pointed_out():
    Path("in.csv").write_text("name,count\na,1\nb,2\nTotal,3\n")
    assert "line 4 of `in.csv`, looks like a footer" in split_file("in.csv").notes[0]


def test_overrides(cli):
    Path("in.tsv").write_text('Sales\tQ1\ntext\tn\n"hi\t1\nthere\t2\nbye"\t3\n')
    assert (
        json.loads(cli("split", "in.tsv", "-o", "tsv", "--no-quotes", "--title-lines", "1", "--json").stdout)["input"][
            "rows"
        ]
        == 3
    )
    Path("in.txt").write_text("".join(f"{n * 1.5} {n % 2}\n" for n in range(10)))
    assert "--no-header" in cli("split", "in.txt", "--separator", "space", status=2).stderr
    cli("split", "in.txt", "--separator", " ", "--no-header", "--encoding", "ascii", "--stratify", "2")
    assert len(Path("in_split/test.txt").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "has no rows"),
        ('a,b\nx,1\ny,"open\nz,3\n', "line 3 .* never closed"),
        ('a,b\nx,"open\ny,2\nz,"again\n', "line 2 .* never closed"),
        ("a,b\n" + "x,1\n" * 5 + "y,2,3\n", "line 7 .* more cells"),
        ("a;b\nx;1,234\ny;12\nz;5\n", "line 2 .* decimals or thousands"),
        ("a,b\n" + "".join(f"x,{n}.5\n" for n in range(60)) + "y,l2.5\n", "`l2.5` in line 62"),
        ("a\tb\n" + 'x\t1\n"hi\t2\ny\t3\nbye"\t4\n', "line 3 .* never closed\n.*quotes=False"),
        ("b\n" + "".join(f"hello, world {n}\n" for n in range(9)), "line 2 .* more cells"),
        ("".join(f"img{n}.jpg,cat\n" for n in range(9)), "seems to have no header"),
        ("Sales, Q1\na,b\n" + "x,1\n" * 9, "both look like a header\nhint: use title_lines=1"),
        ("b,b\nx,y\nz,w\n", "2 columns are called"),
    ],
)
def test_refusals_name_the_cause_and_leave_nothing(text, message):
    Path("in.csv").write_text(text)
    with pytest.raises(SplitError, match=message):
        split_file("in.csv", "deep/out", stratify="b")
    assert [path.name for path in Path().iterdir()] == ["in.csv"]

"""Delimited text as people save it."""

import bz2
import gzip
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import people

from evenfold import SplitError, split, split_file
from evenfold.tables.files.delimited import Delimited
from evenfold.tables.files.source import Reading
from evenfold.tables.opening import open_source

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
    "two colons": CLEAN.replace(",", "::"),
    "two colons, quoted": TABLE.to_csv(index=False, quoting=1).replace(",", "::"),
    "runs of blanks": TABLE.to_string(index=False, na_rep="NA") + "\n",
    "many comments": "".join(f'# note {n}: 5" disks, "odd\n' for n in range(151)) + CLEAN + "# end of file\n",
    "joined by cat": CLEAN.replace("\n1050,", f"\n\ufeff{HEADER}\n1050,"),
    "total": CLEAN + "Total,,,12.5\n\n",
    "total and footnotes": CLEAN + "Total,,,12.5\n\nSource: the vet\n(120 rows)\n",
    "fence under a sentence": f"Here is your table:\n\n```csv\n{CLEAN}```\n",
    "row names with no quotes": TABLE.to_csv(index_label=False),
    "fence": f"```csv\n{CLEAN}```\n",
    "ruled header": f"{HEADER}\n--,-----,---,---\n{BODY}",
    "row names as R writes them": TABLE.to_csv(index_label=False, quoting=2),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_gives_the_clean_split(content):
    stratify = ["label", "score"]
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
        ("a\tb\n" + 'x\t1\n"hi\t2\ny\t3\nbye"\t4\n', "line 3 .* more rows\n.*quotes=False"),
        ("b\n" + "".join(f"hello, world {n}\n" for n in range(9)), "line 2 .* more cells"),
        ("".join(f"img{n}.jpg,cat\n" for n in range(9)), "seems to have no header"),
        ("Sales, Q1\na,b\n" + "x,1\n" * 9, "both look like a header\nhint: use title_lines=1"),
        ("a,b\n1,2,50\n2,3,75\n3,1,20\n", "one more cell than the header"),
        ("a,b\n1,1,250.5\n2,3,750.0\n3,1,200.25\n", "one more cell than the header"),
        ("```\na,b\nx,1\ny,2\n```\nAnything else?\n", "line 5 .* more text follows"),
        ("b,b\nx,y\nz,w\n", "2 columns are called"),
    ],
)
def test_refusals_name_the_cause_and_leave_nothing(text, message):
    Path("in.csv").write_text(text)
    with pytest.raises(SplitError, match=message):
        split_file("in.csv", "deep/out", stratify="b")
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def rows_of(name, content, **reading):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    columns = open_source([name], Reading(**reading)).everything()
    return list(zip(*(column.arrow.to_pylist() for column in columns), strict=True))


def lines_written(result):
    return sorted(line for name in result.manifest["files"] for line in (result.out / name).read_text().splitlines())


HEADLESS = {
    "labels that recur": ("in.tsv", "pos\tgood film\nneg\tbad film\npos\tfine\nneg\tdull\npos\tgreat\nneg\tawful\n"),
    "fastText": ("in.txt", "".join(f"__label__{'ab'[n % 2]} some {'very ' * n}words\n" for n in range(20))),
    "names alone": ("in.csv", "Ann,Oslo\nBob,Rome\nCat,Bern\nDan,Riga\nEve,Lima\n"),
    "prose": ("in.txt", "Hello\nIt rained, and we left.\nNo one came.\nWell, well, well.\nSo it goes.\n"),
    "a missing first value": ("in.csv", "1.5,NA\n2.5,3\n3.5,4\n4.5,5\n5.5,6\n"),
    "zero and one": ("in.csv", "0,1\n1,0\n1,1\n0,0\n2,1\n"),
    "baskets": ("in.csv", "milk,eggs\ntea\nrice,ham,milk,jam\neggs,tea\nham\n"),
    "comments first": ("in.dat", "# made by hand\n# x y\n1.5 2\n2.5 3\n3.5 4\n4.5 5\n5.5 6\n"),
}


@pytest.mark.parametrize("name, text", HEADLESS.values(), ids=HEADLESS)
def test_a_record_is_never_taken_for_a_header_and_the_hint_works(cli, name, text):
    Path(name).write_text(text)
    flags = re.search(r"hint: use (--no-header|--format lines)", cli("split", name, status=2).stderr)[1].split()
    cli("split", name, "--out", "out", *flags)
    written = [line for part in Path("out").glob("t*") for line in part.read_text().splitlines() if line[0] != "#"]
    assert sorted(written) == sorted(line for line in text.splitlines() if line[0] != "#")


@pytest.mark.parametrize(
    "text",
    [
        "Name,City\nAnn,Oslo\nBob,Rome\nCat,Bern\n",
        "person,city\nAnn,Oslo\nBob,Rome\nCat,Bern\n",
        "review,mood\n" + "".join(f"{word} film,{mood}\n" for word, mood in zip("abcde", "ppnnp", strict=True)),
        "country,2019,2020\nPeru,5,6\nChad,7,8\n",
        "0,1,2\n0.5,1.5,2\n1.5,2.5,3\n",
        "#,kind\n1,grass\n2,fire\n3,water\n4,ice\n",
    ],
)
def test_a_header_is_taken_on_evidence(text):
    Path("in.csv").write_text(text)
    assert sum(split_file("in.csv").sizes.values()) == text.count("\n") - 1


def test_naming_a_column_is_evidence_of_a_header():
    Path("in.csv").write_text("Person,Home\nAnn,Oslo\nBob,Rome\nCat,Bern\nDan,Riga\n")
    with pytest.raises(SplitError, match="may have no header"):
        split_file("in.csv")
    assert split_file("in.csv", key="person").sizes == {"train": 3, "test": 1}


def test_what_is_no_row_is_left_out_and_named():
    Path("in.csv").write_text("name,n\na,1\nb,2\nTotal,3\nname,n\r\nc,4\nd,5\nTOTAL:,9\n")
    result = split_file("in.csv")
    assert lines_written(result) == ["a,1", "b,2", "c,4", "d,5", "name,n", "name,n"]
    assert "Left out line 4 of `in.csv`, which is a total, and 1 line like it." in result.notes
    assert "Left out line 5 of `in.csv`, which repeats the top of the file." in result.notes


@pytest.mark.parametrize(
    "last", ["Total Recall,1990,7", "Total,France,7", "Total,1,2", "Men,1,2\nTotal,3,4\nMen,5,6\nTotal,7,8"]
)
def test_a_record_that_only_resembles_a_total_stays(last):
    assert len(rows_of("in.csv", f"name,a,b\nx,1,2\n{last}\n")) == 2 + last.count("\n")


FIRMS = "firm,sales,staff\nShell,380.5,90\nBP,240.2,67\nEni,130,32\n"


@pytest.mark.parametrize("last", ["Total,750.7,189", "Total,751,189", 'Sum,"$750.70",63', "Total,,189"])
def test_a_total_that_adds_up_is_left_out(last):
    assert len(rows_of("in.csv", f"{FIRMS}{last}\n")) == 3


@pytest.mark.parametrize("last", ["Total,263.3,60", "Total,263.3,101", "Total,,"])
def test_a_record_that_is_called_total_stays(last):
    assert len(rows_of("in.csv", f"{FIRMS}{last}\n")) == 4


@pytest.mark.parametrize(("word", "name"), [("All", "Allen"), ("Sum", "Summer"), ("合计", "北京")])
@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_total_is_known_beside_names_that_start_alike(word, name, encoding):
    Path("in.csv").write_text(f"name,n\n{name},4\nBo,5\nCy,6\n{word},15\n", encoding)
    assert sum(split_file("in.csv", encoding=encoding).sizes.values()) == 3


def test_a_large_total_that_does_not_add_up_is_refused():
    with pytest.raises(SplitError, match=r"line 5 of `in\.csv` may be a total or a record"):
        rows_of("in.csv", f"{FIRMS}Total,400,101\n")
    assert len(rows_of("in.csv", FIRMS.replace("Eni", "Total,400,101\nEni"))) == 4


def test_a_total_is_known_from_the_end_of_a_long_file(monkeypatch):
    monkeypatch.setattr(Delimited, "block_bytes", 1024)
    body = "name,n\n" + "".join(f"row {number},{number % 9}\n" for number in range(1000))
    assert len(rows_of("in.csv", body + "Total,3996\n")) == 1000
    assert len(rows_of("in.csv", body + "Total,7\n")) == 1001


def test_the_count_that_an_sql_shell_prints_is_no_row():
    assert len(rows_of("in.txt", " a | b\n---+---\n 1 | x\n 2 | y\n(2 rows)\n\n")) == 2


def test_the_hint_for_a_short_first_line_works():
    Path("in.csv").write_text("20,4,red,white\n" + "".join(f"{n}.5,1.5,2.5,3.5,4.5,{n % 2}\n" for n in range(20)))
    with pytest.raises(SplitError, match="title_lines=1 header=False"):
        split_file("in.csv")
    assert split_file("in.csv", title_lines=1, header=False).sizes == {"train": 16, "test": 4}


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.json", "in.conll"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(CLEAN.encode()), "gzip"),
        (bz2.compress(CLEAN.encode()), "bzip2"),
        (TABLE.to_parquet(), "Parquet"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "Git LFS"),
    ],
    ids=["gzip", "bzip2", "Parquet", "pointer"],
)
def test_a_file_under_a_false_name_is_refused_by_its_cause(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(SplitError, match=cause):
        split_file(name)


@pytest.mark.parametrize("orient", ["columns", "split"])
def test_a_table_in_one_json_object_is_refused_by_its_cause(orient):
    TABLE.to_json("in.json", orient=orient)
    with pytest.raises(SplitError, match='orient="records"'):
        split_file("in.json")


def test_a_header_met_again_in_one_column_is_left_out_only_among_numbers():
    assert rows_of("in.csv", "age\n1\n2\nage\n3\n") == [("1",), ("2",), ("3",)]
    assert rows_of("in.csv", "word\na\nword\nb\n") == [("a",), ("word",), ("b",)]


def test_a_fence_is_not_written():
    Path("in.csv").write_text("```csv\nname,n\na,1\nb,2\n```")
    assert lines_written(split_file("in.csv")) == ["a,1", "b,2", "name,n", "name,n"]


def test_a_tab_and_a_line_break_in_a_cell_that_pandas_quoted():
    rows = [(str(n), "a\tb\nc" if n % 2 else 'say "x"', "y") for n in range(6)]
    assert rows_of("in.tsv", pd.DataFrame(rows, columns=["id", "text", "label"]).to_csv(sep="\t", index=False)) == rows
    assert rows_of("in.tsv", 'id\ttext\n1\t"a\nb\tc"\n', quotes=True) == [("1", "a\nb\tc")]


def test_separators_of_several_characters_and_runs_of_blanks():
    assert rows_of("in.dat", "1::F::7\n2::a: b:::8\n3::::9\n", header=False) == [
        ("1", "F", "7"),
        ("2", "a: b", ":8"),
        ("3", "", "9"),
    ]
    assert rows_of("in.csv", "名称，数\n甲，1\n乙，2\n".encode("gbk"), separator="，", encoding="gbk")[1] == ("乙", "2")
    aligned = 'x\ty  name\t\t\n 1.5   2\t"a  b"  \n10.5 3 c\n  7  4\n'
    assert rows_of("in.data", aligned, separator="blanks") == [("1.5", "2", "a  b"), ("10.5", "3", "c"), ("7", "4", "")]
    split_file("in.data", "out", separator="blanks", column="my part", test=1)
    assert sorted(pd.read_csv("out/data.data", sep=r"\s+")["my part"]) == ["test", "train", "train"]


def test_files_whose_columns_differ_in_order_are_lined_up():
    Path("a.csv").write_text("id,text\n1,x\n2,y")
    Path("b.csv").write_text('text,id\n"p,q",3\nr,4\n')
    result = split_file(["a.csv", "b.csv"], "out", key="id")
    assert lines_written(result) == ["1,x", "2,y", '3,"p,q"', "4,r", "id,text", "id,text"]
    Path("c.csv").write_text("id,text\n1,x\n2,y\ntext,id\nr,4\n")
    with pytest.raises(SplitError, match=r"line 4 .* another order"):
        split_file("c.csv")


@pytest.mark.parametrize(
    "late, encoding, guessed",
    [
        (b"", None, False),
        ("José,1\n".encode(), "utf-8", False),
        ("crème brûlée à la française,1\n".encode("cp1252") * 9, "cp1252", True),
        ("José,1\n".encode() + b"plain,1\n" * 200_000 + b"Ren\xe9,1\n", "utf-8", True),
    ],
    ids=["ASCII", "UTF-8", "cp1252", "mixed"],
)
def test_a_file_has_one_encoding_and_says_if_it_was_guessed(late, encoding, guessed):
    Path("in.csv").write_bytes(b"name,n\n" + b"plain,1\n" * 200_000 + late)
    source = open_source(["in.csv"])
    names = source.read([0])[1][0].arrow.cast("string").unique().to_pylist()
    assert (source.encoding, source.encoding_guessed) == (encoding, guessed)
    assert set(names) <= {"plain", "José", "crème brûlée à la française", "Ren\\xe9"}
    given = open_source(["in.csv"], Reading(encoding="utf-8"))
    assert given.read([0])[0] > 0 and not given.encoding_guessed


def test_files_in_two_encodings_are_refused():
    Path("a.csv").write_bytes("name,n\nJosé,1\n".encode())
    Path("b.csv").write_bytes("name,n\nJosé,2\n".encode("cp1252"))
    with pytest.raises(SplitError, match="differ in encoding"):
        split_file(["a.csv", "b.csv"])

"""Each format is written back as it came."""

import datetime as dt
import gzip
import json
import re
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import people
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from pyarrow import feather

from evenfold import SplitError, check, split_file


def assert_adds_up(result, original, read, suffix):
    for name in result.sizes:
        assert read(result.out / f"{name}{suffix}").equals(original.take(result.assignment.indices(name)))


def rich_table(rows=40):
    return pa.table(
        {
            "id": pa.array(range(rows), pa.uint16()),
            "label": pa.array(["a", "b"] * (rows // 2)).dictionary_encode(),
            "price": pa.array([Decimal("1.50")] * rows, pa.decimal128(9, 2)),
            "when": pa.array([dt.datetime(9999, 12, 31)] * rows, pa.timestamp("us", "Asia/Tokyo")),
            "nested": [{"tags": ["x", None]}] * rows,
            "map": pa.array([[("k", 1)]] * rows, pa.map_(pa.string(), pa.int8())),
            "nothing": pa.nulls(rows),
        },
        metadata={"owner": "lab"},
    )


def test_parquet_keeps_types_values_and_metadata():
    with pq.ParquetWriter("in.parquet", rich_table().schema, compression="zstd") as writer:
        writer.write_table(rich_table(), row_group_size=7)
        writer.add_key_value_metadata({"footer": "only"})
    result = split_file("in.parquet", stratify="label", duplicates="apart")
    assert_adds_up(result, pq.read_table("in.parquet"), lambda path: pq.read_table(path).combine_chunks(), ".parquet")
    footer = pq.read_metadata(result.out / "test.parquet")
    assert footer.metadata[b"footer"] == b"only" and footer.metadata[b"owner"] == b"lab"
    assert footer.row_group(0).column(0).compression == "ZSTD"


@pytest.mark.parametrize("stamp, unit", [(dt.datetime(9999, 12, 31), "us"), (1_700_000_000_123_456_789, "ns")])
def test_int96_times_survive(stamp, unit):
    table = pa.table({"when": pa.array([stamp] * 5, pa.timestamp(unit))})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert_adds_up(
        split_file("in.parquet"), table, lambda path: pq.read_table(path, coerce_int96_timestamp_unit=unit), ".parquet"
    )


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_a_range_index_keeps_its_labels(kind):
    table = people(50).drop(columns="id").set_axis(pd.RangeIndex(100, 200, 2, name="id"))
    getattr(table, f"to_{kind}")(f"in.{kind}")
    result = split_file(f"in.{kind}", key="id")
    pd.testing.assert_frame_equal(
        getattr(pd, f"read_{kind}")(result.out / f"test.{kind}"),
        table.iloc[result.assignment.indices("test")],
        check_index_type=False,
    )


@pytest.mark.parametrize("path", ["set", "set/*/*.parquet"])
def test_a_partitioned_folder_is_one_table(path):
    pq.write_to_dataset(pa.table(people()), "set", partition_cols=["label"])
    Path("set/_SUCCESS").touch()
    Path("set/README.md").touch()
    result = split_file(path, stratify="label", key="id")
    found = pd.concat(pd.read_parquet(result.out / f"{name}.parquet") for name in result.sizes)
    assert found.sort_values("id")[list(people())].to_numpy().tolist() == people().to_numpy().tolist()


def test_types_that_arrows_kernels_or_polars_lack():
    texts, india = [f"text {n}" for n in range(20)], dt.timezone(dt.timedelta(hours=5, minutes=30))
    table = pa.table(
        {
            "view": pa.array(texts, pa.string_view()),
            "views": pa.array([[text] for text in texts], pa.list_(pa.string_view())),
            "when": [dt.datetime(2024, 1, day, 1, tzinfo=india) for day in range(1, 21)],
            "wide": pa.array([Decimal("1.5")] * 20, pa.decimal256(50, 2)),
        }
    )
    feather.write_feather(table, "in.arrow")
    result = split_file("in.arrow", time="when", test="2024-01-15", report="audit.html")
    assert feather.read_table(result.out / "test.arrow").equals(table[14:])


def test_pandas_reads_an_added_column_beside_numbered_ones():
    pd.DataFrame([[1.5, number] for number in range(9)]).to_parquet("in.parquet")
    assert list(pd.read_parquet(split_file("in.parquet", column="part").out / "data.parquet")) == ["0", "1", "part"]


def test_json_keys_that_come_late():
    lines = [{"text": f"{n} " + "x" * 1000} for n in range(400)] + [{"question": f"q{n}", "part": 1} for n in range(50)]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert split_file("in.jsonl", stratify="part", duplicates="together").manifest["balance"][0]["worst_error"] == 0
    with pytest.raises(SplitError, match="already has a column `part`"):
        split_file("in.jsonl", "other", column="part")


def test_feather_and_arrow_streams():
    feather.write_feather(rich_table(), "in.feather", chunksize=9)
    assert_adds_up(
        split_file("in.feather", stratify="label", duplicates="apart"), rich_table(), feather.read_table, ".feather"
    )
    with pa.ipc.new_stream("stream.arrow", rich_table().schema) as writer:
        writer.write_table(rich_table())
    assert_adds_up(
        split_file("stream.arrow", duplicates="apart"),
        rich_table(),
        lambda path: pa.ipc.open_stream(str(path)).read_all(),
        ".arrow",
    )


@pytest.mark.parametrize("suffix", [".csv.gz", ".csv.zst", ".jsonl.gz", ".jsonl.zst"])
def test_compressed_text(suffix):
    text = people().to_csv(index=False) if "csv" in suffix else people().to_json(orient="records", lines=True)
    with pa.output_stream(f"in{suffix}") as file:
        file.write(text.encode())
    split_file(f"in{suffix}", stratify="label")
    lines = [
        line
        for name in ("train", "test")
        for line in pa.input_stream(f"in_split/{name}{suffix}").read().decode().splitlines()
    ]
    assert set(lines) == set(text.splitlines()) and len(lines) == 200 + 2 * ("csv" in suffix)


def test_a_cut_off_archive_is_refused():
    Path("in.csv.gz").write_bytes(gzip.compress(people(9000).to_csv().encode())[:-500])
    with pytest.raises(SplitError, match=r"in\.csv\.gz"):
        split_file("in.csv.gz")


def test_json_lines_of_every_shape():
    lines = [f'{{"id": {n}, "tags": ["a", "{n % 2}"], "x": 1.50 }}\n' for n in range(8)]
    lines += ['  {"id": "8", "tags": null, "x": NaN}\r\n', '{"x": {"deep": "}"}, "id": 9.0, "tags": []}']
    Path("in.jsonl").write_text("".join(lines[:4]) + "\n" + "".join(lines[4:]), newline="")
    result = split_file("in.jsonl", "out", key="id", stratify="tags")
    assert Path("out/train.jsonl").read_bytes().decode() == "".join(
        lines[row] for row in result.assignment.indices("train")
    )
    Path("in.jsonl").write_text('{"a": 1}\n{}\n{"a": {"b": 2}} \n')
    split_file("in.jsonl", "column", column="part", test=1)
    assert sorted(json.loads(line)["part"] for line in Path("column/data.jsonl").read_text().splitlines()) == [
        "test",
        "train",
        "train",
    ]


@pytest.mark.parametrize(
    "text, message",
    [('{"a": 1}\n{"a": \n', "line 2 .* not JSON"), ('[\n{"a": 1}\n]', "line 1"), ("1\n2\n", "not a JSON object")],
)
def test_bad_json_lines(text, message):
    Path("in.jsonl").write_text(text)
    with pytest.raises(SplitError, match=message):
        split_file("in.jsonl")


def test_several_files_are_one_table():
    Path("a.csv").write_text("id,x\n1,a\n2,b")
    Path("b.csv").write_text("id,x\n3,c\n4,d\n")
    split_file("*.csv", "out", test=1)
    found = pd.concat(pd.read_csv(f"out/{name}.csv") for name in ("train", "test"))
    assert sorted(found["x"]) == list("abcd")
    Path("c.csv").write_text("id,y\n5,e\n")
    with pytest.raises(SplitError, match="different columns: `x`, `y`"):
        split_file(["a.csv", "c.csv"], "other")


def test_excel_cells_keep_their_types():
    book = openpyxl.Workbook()
    book.active.append(["other"])
    sheet = book.create_sheet("Data")
    sheet.append(["A title"])
    sheet.append(["id", "zip", "text", "number", "when", "flag"])
    for number in range(10):
        sheet.append([number, "00501", "=1+1", repr(0.1 + 0.2), dt.datetime(2024, 1, 31, 12), True])
        sheet.cell(number + 3, 3).data_type, sheet.cell(number + 3, 4).data_type = "s", "n"
        sheet.cell(number + 3, 4).number_format = "0.0%"
    book.save("in.xlsx")
    with pytest.raises(SplitError, match="several sheets"):
        split_file("in.xlsx")
    split_file("in.xlsx", sheet="data", key="id", duplicates="apart")
    _, _, row, _ = openpyxl.load_workbook("in_split/test.xlsx")["Data"].rows
    assert [cell.value for cell in row[1:]] == ["00501", "=1+1", 0.1 + 0.2, dt.datetime(2024, 1, 31, 12), True]
    assert row[2].data_type == "s" and row[3].number_format == "0.0%"
    assert check({"train": "in_split/train.xlsx", "test": "in_split/test.xlsx"}, key="id").checks["key"] == "passed"


def test_excel_text_keeps_its_escapes():
    stored = ["typed _x005F_x000D_", "a line_x000D_", "box005F_1"]
    book = openpyxl.Workbook()
    for row in ["text", *(f"@{number}" for number in range(len(stored)))]:
        book.active.append([row])
    book.save("plain.xlsx")
    # Excel keeps text in a shared table, which openpyxl reads but does not write.
    texts = "".join(f"<si><t>{text}</t></si>" for text in stored)
    table = f'<Override PartName="/xl/texts.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("in.xlsx", "w") as archive:
        archive.writestr("xl/texts.xml", f'<sst xmlns="{SHEET_MAIN_NS}">{texts}</sst>')
        for name in plain.namelist():
            xml = plain.read(name).decode().replace("</Types>", table)
            archive.writestr(name, re.sub(r'"inlineStr"><is><t>@(\d)</t></is>', r'"s"><v>\1</v>', xml))
    split_file("in.xlsx", column="part")
    with zipfile.ZipFile("in_split/data.xlsx") as archive:
        written = b"".join(map(archive.read, archive.namelist())).decode()
    assert all(f">{text}<" in written for text in stored)


@pytest.mark.parametrize("name", ["in.parquet", "in.xlsx", "in.feather", "in.csv.gz", "in.sav"])
def test_a_file_that_is_not_what_it_says(name):
    Path(name).write_text("a,b\n1,2\n")
    with pytest.raises(SplitError, match=name):
        split_file(name)

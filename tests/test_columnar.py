"""Parquet and Feather, as other programs write and read them."""

import json
import random
import struct
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import people
from pyarrow import feather

from evenfold import SplitError, check, split_file
from evenfold.tables.files import columnar
from evenfold.tables.opening import open_source

SPARK = b"org.apache.spark.sql.parquet.row.metadata"
WRITERS = {"parquet": pq.write_table, "feather": feather.write_feather}
READERS = {"parquet": pq.read_table, "feather": feather.read_table}
each_format = pytest.mark.parametrize("kind", WRITERS)


def joined(kind, *tables):
    """Save the tables as files, split them as one, and return the file with all rows."""
    for number, table in enumerate(tables):
        WRITERS[kind](table, f"in{number}.{kind}")
    split_file(f"in*.{kind}", "out", column="part")
    return READERS[kind](f"out/data.{kind}")


def noted(key, note, **columns):
    return pa.table(columns or {"x": range(5)}, metadata={key: json.dumps(note)})


def geo(**column):
    column = {"encoding": "WKB", "geometry_types": ["Point"], "bbox": [0, 0, 1, 1]} | column
    return noted("geo", {"version": "1.1.0", "primary_column": "x", "columns": {"x": column}}, x=[b"a", b"b", b"c"])


def epsg(code, **more):
    return {"id": {"authority": "EPSG", "code": code}, **more}


@each_format
@pytest.mark.parametrize(
    "one, other",
    [
        (pa.array(["a", "b"]), pa.array(["c", None], pa.large_string())),
        (pa.array(["a", "b"], pa.string_view()), pa.array(["c", "d"])),
        (pa.array(["a", "b"]).dictionary_encode(), pa.array(["c", "a"])),
        (pa.array(["a", "b"]), pa.array(["c", "a"]).dictionary_encode()),
        (pa.array(["a", "b"]).dictionary_encode(), pa.array(["c", None], pa.large_string()).dictionary_encode()),
        (pa.array(["a", "b"]).dictionary_encode(), pa.nulls(2)),
        (pa.nulls(2), pa.array(["c", "d"])),
        (pa.array([1, 2], pa.int8()), pa.array([1 << 40, None])),
        (pa.array([1, 2]), pa.array([0.5, None])),
        (pa.array([1000, 0], pa.timestamp("ms")), pa.array([1, 2], pa.timestamp("us"))),
        (pa.array([["a"], []]), pa.array([["b"], None], pa.large_list(pa.large_string()))),
        (pa.array([{"a": 1, "b": "x"}] * 2), pa.array([{"b": "y", "a": 2}] * 2)),
        tuple(pa.ListArray.from_arrays([0, 1, 2], pa.array(list(two)).dictionary_encode()) for two in ("ab", "ca")),
    ],
    ids=lambda array: str(array.type),
)
def test_files_that_store_the_same_columns_differently(kind, one, other):
    found = joined(kind, pa.table({"id": [0, 1], "x": one}), pa.table({"x": other, "id": [2, 3]}))
    assert found.column_names == ["id", "x", "part"] and found["id"].to_pylist() == [0, 1, 2, 3]
    assert found["x"].to_pylist() == one.to_pylist() + other.to_pylist()


@each_format
@pytest.mark.parametrize(
    "one, other", [([1], ["1"]), ([(1 << 60) + 1], [0.5]), ([Decimal("0.1")], [0.5])], ids=["text", "digits", "decimal"]
)
def test_types_that_no_one_type_holds_are_refused(kind, one, other):
    with pytest.raises(SplitError, match="`x`"):
        joined(kind, pa.table({"x": one * 3}), pa.table({"x": other * 3}))


@each_format
def test_categories_that_differ_between_files(kind):
    frames = [pd.DataFrame({"x": pd.Categorical([f"{file}{n}" for n in range(100)])}) for file in "ab"]
    joined(kind, *map(pa.table, frames))
    assert getattr(pd, f"read_{kind}")(f"out/data.{kind}")["x"].tolist() == [*frames[0]["x"], *frames[1]["x"]]
    assert getattr(pl, {"feather": "read_ipc"}.get(kind, "read_parquet"))(f"out/data.{kind}")["x"].n_unique() == 200


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_categories_that_differ_within_a_file(kind):
    pieces = [pa.table(pd.DataFrame({"x": pd.Categorical([f"{at}{n}" for n in range(100)])})) for at in "abc"]
    with {"parquet": pq.ParquetWriter, "arrow": pa.ipc.new_stream}[kind](f"in.{kind}", pieces[0].schema) as writer:
        for piece in pieces:
            writer.write_table(piece)
    found = split_file(f"in.{kind}", key="x", column="part").out / f"data.{kind}"
    found = pd.read_parquet(found) if kind == "parquet" else pa.ipc.open_stream(found.read_bytes()).read_pandas()
    assert found["x"].tolist() == pa.concat_tables(pieces)["x"].to_pylist()


@pytest.mark.parametrize("files", [1, 2])
def test_categories_that_are_intervals(files):
    def banded(bands):
        intervals = [{"left": band, "right": band + 1} for band in range(bands)]
        return pa.table({"band": pa.DictionaryArray.from_arrays(np.arange(40, dtype=np.int8) % bands, intervals)})

    for number in range(files):
        feather.write_feather(banded(4), f"in{number}.feather", chunksize=7)
    test = feather.read_table(split_file("in*.feather", stratify="band").out / "test.feather")
    assert test.schema == banded(4).schema
    assert np.bincount([band["left"] for band in test["band"].to_pylist()]).tolist() == [2 * files] * 4
    feather.write_feather(banded(3), "in9.feather")
    with pytest.raises(SplitError, match="categories of `band` differ"):
        split_file("in*.feather", "other")


def test_blocks_stay_small_where_long_values_were_packed_well():
    codes = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int8), ["x" * 10_000])
    pq.write_table(pa.table({"x": codes}), "in.parquet", store_schema=False)
    assert max(block.nbytes for block in open_source(["in.parquet"]).blocks()) < 2 * columnar.BLOCK_BYTES


@each_format
def test_ordered_categories_keep_their_order_or_are_refused(kind):
    ordered = lambda *names: pa.table(pd.DataFrame({"x": pd.Categorical(names, names, ordered=True)}))
    found = joined(kind, ordered("low", "high"), ordered("low", "mid", "high")).to_pandas()["x"]
    assert found.cat.ordered and found.cat.categories.tolist() == ["low", "mid", "high"]
    WRITERS[kind](ordered("high", "low"), f"in0.{kind}")
    with pytest.raises(SplitError, match="ordered categories of `x` differ"):
        split_file(f"in*.{kind}", "other")


@pytest.mark.parametrize("kind", ["parquet", "ipc"])
@pytest.mark.parametrize("files", [1, 2])
def test_polars_reads_back_its_own_types(kind, files):
    levels = pl.Enum(["low", "mid", "high", "unseen"])
    frame = pl.DataFrame({"level": ["high", "mid", "mid", "low"] * 3, "word": list("abcdefghijkl")})
    frame = frame.with_columns(pl.col("level").cast(levels), kind=pl.col("word").cast(pl.Categorical))
    for number, piece in enumerate([frame] if files == 1 else [frame[:2], frame[2:]]):
        getattr(piece, f"write_{kind}")(f"in{number}.{kind}")
    found = getattr(pl, f"read_{kind}")(split_file(f"in*.{kind}", column="part").out / f"data.{kind}").drop("part")
    assert found.equals(frame) and found.schema == frame.schema


def test_sparks_note_lists_every_column():
    note = {"type": "struct", "fields": [{"name": "x", "type": "long", "nullable": True, "metadata": {"a": 1}}]}
    for site in "ab":
        Path(f"in/site={site}").mkdir(parents=True)
        pq.write_table(noted(SPARK, note), f"in/site={site}/part-0.parquet")
    split_file("in", "out", test=0.2, folds=2)
    fields = lambda part: json.loads(pq.read_metadata(f"out/{part}.parquet").metadata[SPARK])["fields"]
    assert [(each["name"], each["type"]) for each in fields("train")[1:]] == [("site", "string"), ("fold", "long")]
    assert fields("test") == fields("train")[:2] and fields("test")[0] == note["fields"][0]


@pytest.mark.parametrize("index", [pd.RangeIndex(40, name="row"), pd.RangeIndex(100, 140)])
def test_no_index_is_invented_for_a_partitioned_frame(index):
    frame = pd.DataFrame({"x": range(40), "flag": pd.array([True, False] * 20)}, index)
    frame.to_parquet("in", partition_cols=["flag"])
    found = pd.read_parquet(split_file("in", column="part").out / "data.parquet")
    assert list(found) == ["x", "flag", "part"] and found.index.identical(pd.RangeIndex(40))


@each_format
def test_a_bounding_box_is_never_left_false(kind):
    found = joined(kind, geo(crs=epsg(4326, name="WGS 84")), geo(bbox=[5, 5, 9, 9], geometry_types=["Polygon"]))
    column = json.loads(found.schema.metadata[b"geo"])["columns"]["x"]
    assert column == {"encoding": "WKB", "crs": epsg(4326, name="WGS 84"), "geometry_types": []}
    part = READERS[kind](split_file(f"in1.{kind}").out / f"test.{kind}")
    assert json.loads(part.schema.metadata[b"geo"])["columns"]["x"] == {
        "encoding": "WKB",
        "geometry_types": ["Polygon"],
    }


@pytest.mark.parametrize("other", [geo(crs=epsg(3857)), geo(crs=None), geo(edges="spherical"), pa.table({"x": [b""]})])
def test_two_coordinate_systems_are_refused(other):
    with pytest.raises(SplitError, match=r"coordinate system.* of `x`"):
        joined("parquet", geo(), other)


def test_parquets_own_geometry_type_is_kept():
    class Wkb(pa.ExtensionType):
        def __init__(self, crs):
            self.crs = crs
            super().__init__(pa.binary(), "geoarrow.wkb")

        def __arrow_ext_serialize__(self):
            return json.dumps({"crs": self.crs}).encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, settings):
            return cls(json.loads(settings)["crs"])

    points = pa.array([struct.pack("<bidd", 1, 1, number, 0) for number in range(10)])
    for name, crs in {"a": epsg(3857), "b": "EPSG:2154"}.items():
        pq.write_table(pa.table({"x": Wkb(crs).wrap_array(points)}), f"{name}.parquet", store_schema=False)
        paths = (f"{name}.parquet", split_file(f"{name}.parquet").out / "test.parquet")
        before, after = (pq.read_metadata(path).schema.column(0).logical_type for path in paths)
        assert after.type == "GEOMETRY" and after.to_json() == before.to_json()
    with pytest.raises(SplitError, match="two coordinate systems"):
        split_file(["a.parquet", "b.parquet"], "both")


@each_format
@pytest.mark.parametrize("nested", [False, True])
def test_two_orders_of_class_names_are_refused(kind, nested):
    def labelled(*names):
        feature = {"_type": "ClassLabel", "names": names}
        feature = {"_type": "List", "feature": feature} if nested else feature
        return noted("huggingface", {"info": {"features": {"x": feature}}}, x=[[0], [1]] if nested else [0, 1])

    assert b"ClassLabel" in joined(kind, labelled("cat", "dog"), labelled("cat", "dog")).schema.metadata[b"huggingface"]
    with pytest.raises(SplitError, match="class names of `x`"):
        WRITERS[kind](labelled("dog", "cat"), f"in1.{kind}")
        split_file(f"in*.{kind}", "other")


def test_metadata_on_which_files_disagree_is_dropped():
    tables = [pa.table({"x": range(3)}, metadata={"owner": "lab", "day": day}) for day in ("1", "2")]
    assert joined("parquet", *tables).schema.metadata == {b"owner": b"lab"}


def test_the_parts_of_a_saved_data_set_are_saved_data_sets():
    datasets = pytest.importorskip("datasets")
    whole = datasets.Dataset.from_pandas(people()).class_encode_column("label")
    whole.save_to_disk("in", num_shards=2)
    result = split_file("in", "out", stratify="label", test=0.2, folds=2)
    parts = datasets.load_from_disk("out")
    assert parts["test"].features == whole.features and set(parts["train"]["fold"]) == {0, 1}
    assert parts["test"].to_list() == whole.select(result.assignment.indices("test")).to_list()
    assert check("out").ok


def test_hadoops_lz4():
    pq.write_table(pa.table({"x": range(9)}), "plain.parquet", compression="lz4")
    # In the footer, the codec is the small integer after the column's path. Readers of codec 5 accept both framings.
    data = Path("plain.parquet").read_bytes()
    assert data.count(b"\x01x\x15\x0e") == 1
    Path("in.parquet").write_bytes(data.replace(b"\x01x\x15\x0e", b"\x01x\x15\x0a"))
    found = split_file("in.parquet", column="part").out / "data.parquet"
    assert pq.read_table(found)["x"].to_pylist() == list(range(9))
    assert pq.read_metadata(found).row_group(0).column(0).compression.startswith("LZ4")


@each_format
def test_a_damaged_file_is_split_or_refused(kind):
    WRITERS[kind](pa.table(people(20)), f"whole.{kind}")
    data, chance, refused = Path(f"whole.{kind}").read_bytes(), random.Random(0), 0
    for turn in range(30):
        at = chance.randrange(len(data))
        Path(f"in.{kind}").write_bytes(data[:at] + chance.randbytes(2) + data[at + 2 :])
        try:
            assert sum(split_file(f"in.{kind}", f"out{turn}", stratify="label").sizes.values()) == 20
        except SplitError:
            refused += 1
    assert refused > 5


@pytest.mark.parametrize("key", ["pandas", "geo", "huggingface", SPARK.decode()])
def test_a_damaged_note_is_refused(key):
    pq.write_table(noted(key, {"columns": 1, "info": 1}), "in.parquet")
    with pytest.raises(SplitError, match=r"metadata of `in\.parquet` is damaged"):
        split_file("in.parquet", folds=2)


@each_format
@pytest.mark.parametrize("names", ["a b a.b s", "a b a s"])
def test_every_way_of_reading_agrees_with_the_whole_table(kind, names, monkeypatch):
    monkeypatch.setattr(columnar, "BLOCK_ROWS", 400)
    numbers = np.arange(3000)
    arrays = [numbers, np.array(["x", "y"])[numbers % 2], numbers / 2, [{"t": [str(n)]} for n in numbers]]
    whole = pa.table(arrays, names.split())
    for number, piece in enumerate([whole[:700], whole[:0], whole[700:]]):
        WRITERS[kind](piece, f"in{number}.{kind}", **{"row_group_size" if kind == "parquet" else "chunksize": 90})
    source, rows = open_source([f"in*.{kind}"]), np.array([0, 89, 90, 699, 700, 2000, 2999])
    lists = lambda columns: [getattr(column, "arrow", column).to_pylist() for column in columns]
    assert lists(source.head(5)) == lists(whole[:5].columns) and lists(source.head(9000)) == lists(whole.columns)
    assert lists(source.take_rows([3, 2], rows)) == lists(whole.take(rows).select([3, 2]).columns)
    assert lists(source.take_rows([0], rows[:0])) == [[]] and source.read(()) == (3000, [])
    assert [cell for block in source.batches([2]) for cell in lists(block)[0]] == list(numbers / 2)
    count, kept, digests = source.read_and_digest([1], [2, 0], lambda columns: columns[1].arrow.to_numpy())
    assert count == 3000 and lists(kept) == lists([whole[1]]) and (digests == numbers).all()


def test_a_nested_field_is_a_column():
    metas = [{"source": "abcd"[n % 4], "user": {"id": n // 4}} for n in range(40)]
    pq.write_table(pa.table({"meta": metas}), "in.parquet")
    out = split_file("in.parquet", stratify="meta.source", group="meta.user.id").out
    train, test = (pq.read_table(out / f"{part}.parquet")["meta"].to_pylist() for part in ("train", "test"))
    assert sorted(meta["source"] for meta in test) == list("aabbccdd")
    assert not {meta["user"]["id"] for meta in train} & {meta["user"]["id"] for meta in test}

"""Which files are input: none is lost, and none counts twice."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenfold import SplitError, split_file


def put(name, start=0):
    """Write ten rows, or a stub if the extension is not that of a table."""
    path, ids = Path(name), range(start, start + 10)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.table({"id": ids}), path)
    elif path.suffix == ".arrow":
        with pa.ipc.new_stream(name, pa.schema({"id": pa.int64()})) as writer:
            writer.write_table(pa.table({"id": ids}))
    else:
        path.write_text("id,x\n" + "".join(f"{n},a\n" for n in ids) if path.suffix == ".csv" else "{}")


def make(*names):
    for number, name in enumerate(names):
        put(name, 10 * number)


def rows(*arguments, **options):
    return sum(split_file(*arguments, **options).sizes.values())


def test_every_parquet_file_is_data_and_the_others_are_named():
    make("d/licenses.parquet", "d/readme_scores.parquet", "d/_more.parquet", "d/_SUCCESS", "d/README.md", "d/info.json")
    result = split_file("d")
    assert sum(result.sizes.values()) == 30
    assert "Passed over 2 files beside the table: `README.md`, `info.json`." in result.notes
    make("e/license=mit/a.parquet", "e/license=gpl/a.parquet")
    assert rows("e") == 20


def test_a_pattern_takes_the_users_files_in_the_output_folder_and_not_the_parts():
    make("d/a.csv", "d/more/b.csv")
    assert rows("d/**/*.csv", "d") == rows("d/**/*.csv", "d") == 20


def test_a_pattern_passes_over_an_earlier_split_unless_aimed_at_it():
    make("a.csv")
    split_file("a.csv", "old")
    result = split_file("**/*.csv", "new")
    assert sum(result.sizes.values()) == 10 and "train.csv" in result.notes[-1]
    assert rows("old/*.csv", "pooled") == 10
    with pytest.raises(SplitError, match="count twice"):
        split_file(["a.csv", "old/train.csv"], "twice")


def test_a_file_named_twice_counts_once():
    make("a.csv")
    assert rows(["a.csv", Path("a.csv").absolute(), "*.csv"]) == 10


def test_a_split_json_of_the_users_own_hides_nothing():
    make("d/a/1.parquet", "d/b/2.parquet", "d/b/split.json")
    assert rows("d") == 20
    with pytest.raises(SplitError, match="holds part of the input"):
        split_file("d", "d/a")


@pytest.mark.parametrize("given", ["d", "d/**/*.parquet", "d/data"])
@pytest.mark.parametrize("log, kind", [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")])
def test_tables_that_keep_deleted_rows_are_refused(given, log, kind):
    make("d/data/a.parquet", "d/data/b.parquet", f"d/{log}")
    with pytest.raises(SplitError, match=f"{kind} table.*\n.*sink_parquet"):
        split_file(given)


def test_the_parts_that_spark_writes_are_one_table():
    make("d/part-00000-ab.csv", "d/part-00001-ab.csv", "d/_SUCCESS", "d/.part-00000-ab.csv.crc")
    Path("d/part-00002-ab.csv").touch()
    assert rows("d") == 20
    make("e/year=1/part-00000.csv")
    with pytest.raises(SplitError, match="would lose it"):
        split_file("e")


def test_a_saved_hugging_face_data_set_is_one_table():
    make(
        "d/train/data-00000-of-00001.arrow",
        "d/train/cache-1f.arrow",
        "d/train/dataset_info.json",
        "d/dataset_dict.json",
    )
    Path("d/train/state.json").write_text(json.dumps({"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}))
    assert rows("d/train") == 10
    with pytest.raises(SplitError, match="several Hugging Face"):
        split_file("d")


def test_a_format_can_be_given_for_any_name():
    make("a.parquet", "d/x.csv", "d/y.csv")
    Path("a.parquet").rename("table")
    assert rows("table", format="parquet") == 10 and rows("d", format="csv") == 20


@pytest.mark.parametrize("name, hint", [("a.xls", r"\.xlsx"), ("a.zip", "unpack"), ("a.arff", "loadarff")])
def test_other_formats_are_refused_with_a_way_to_convert(name, hint):
    make(name)
    with pytest.raises(SplitError, match=f"hint: .*{hint}"):
        split_file(name)

"""Every kind of table gives the same split, and gets its own type back."""

import json
import warnings
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from helpers import cells, people

from evenfold import SplitError, split, split_file
from evenfold.tables.frames import as_frame

KINDS = {
    "pandas": lambda table: table,
    "objects": lambda table: table.astype({"label": object, "patient": object}),
    "categories": lambda table: table.astype({"label": pd.CategoricalDtype(["owl", "unseen", "dog", "cat"])}),
    "nullable": lambda table: table.convert_dtypes(),
    "polars": pl.from_pandas,
    "enum": lambda table: pl.from_pandas(table).cast({"label": pl.Categorical}),
    "lazy": lambda table: pl.from_pandas(table).lazy(),
    "arrow": pa.table,
    "views": lambda table: pa.table(pl.from_pandas(table)),
    "records": lambda table: table.to_dict("records"),
}
REQUESTS = [
    {"stratify": "label"},
    {"stratify": "score", "key": "id"},
    {"stratify": ["label", "score"], "group": "patient"},
    {"key": ["id", "score"], "stable": True},
]


def gappy():
    table = people(300)
    table.loc[::17, "label"] = None
    return table


@pytest.mark.parametrize("options", REQUESTS)
@pytest.mark.parametrize("convert", KINDS.values(), ids=KINDS)
def test_libraries_agree(convert, options):
    data = convert(gappy())
    result = split(data, test=0.2, folds=3, **options)
    assert type(result.train) is type(data)
    assert (cells(result) == cells(split(gappy(), test=0.2, folds=3, **options))).all()


@pytest.mark.parametrize("kind", ["pandas", "categories", "lazy", "views"])
def test_a_long_table_takes_other_paths_to_the_same_split(kind):
    table = people(300).sample(600_000, replace=True, random_state=0, ignore_index=True)
    table.loc[400_000::1000, "label"] = None
    codes, _ = pd.factorize(table["label"], sort=True)
    expected = split(table, stratify=np.where(codes < 0, 9, codes), duplicates="apart").test
    found = split(KINDS[kind](table), stratify="label", duplicates="apart").test
    assert np.array_equal((found.collect() if kind == "lazy" else found)["id"], expected["id"])


@pytest.mark.parametrize("options", REQUESTS)
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "feather", "xlsx"])
def test_files_agree(suffix, options):
    table = gappy()
    writers = {
        "csv": lambda path: table.to_csv(path, index=False),
        "jsonl": lambda path: table.to_json(path, orient="records", lines=True),
        "xlsx": lambda path: table.to_excel(path, index=False),
    }
    writers.get(suffix, getattr(table, f"to_{suffix}", None))(f"in.{suffix}")
    split_file(f"in.{suffix}", "out", column="part", test=0.2, folds=3, **options)
    readers = {"jsonl": lambda path: pd.read_json(path, lines=True), "xlsx": pd.read_excel}
    found = readers.get(suffix, getattr(pd, f"read_{suffix}", None))(f"out/data.{suffix}")
    assert (found["part"] + found["fold"].astype(str)).tolist() == cells(
        split(table, test=0.2, folds=3, **options)
    ).tolist()


@pytest.mark.parametrize("make", [list, pd.Series, pl.Series, pa.array, lambda values: np.array(values, object)])
def test_missing_is_a_class(make):
    labels = ["a", "a", "b", "b", None, None]
    rows = split(make(labels), stratify=make(labels), test=0.5).indices("test")
    assert [labels[row] for row in rows] == ["a", "b", None]


def test_pandas_keeps_its_index_and_gains_no_column():
    table = people().sample(frac=1, random_state=0).rename(columns={"label": 7}).set_index("id")
    train, test = split(table, stratify=7, key="id")
    pd.testing.assert_frame_equal(table.drop(test.index), train)
    assert (test[7].value_counts() - table[7].value_counts() / 5).abs().max() < 1


def test_a_series_in_another_order_is_refused():
    table = people()
    with pytest.raises(SplitError, match="another order"):
        split(table, stratify=table["label"][::-1])
    with pytest.raises(SplitError, match="another order"):
        split(table).take(table["label"][::-1])
    with pytest.raises(SplitError, match="another order"):
        split(table[:50], group=table["patient"][1:51])


def test_sorting_the_table_afterwards_changes_no_part():
    result = split(table := people(), group="patient")
    with warnings.catch_warnings(action="ignore"):  # pandas is giving up `inplace`.
        table.sort_values("score", inplace=True)
    assert result.test.equals(split(people(), group="patient").test)


def test_a_lazy_frame_runs_once():
    result = split(pl.LazyFrame({"x": list(range(5000)) * 2}).unique())
    assert sorted([*result.test.collect()["x"], *result.train.collect()["x"]]) == list(range(5000))


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_matrices(make):
    dense = np.column_stack([np.arange(40) // 2, np.arange(40) // 20])
    result = split(make(dense), stratify=1, duplicates="together")
    assert type(result.test) is type(make(dense)) and result.test.shape == (8, 2)
    assert (result.part[::2] == result.part[1::2]).all()


def test_hugging_face_datasets():
    datasets = pytest.importorskip("datasets")
    table = people()
    data = datasets.Dataset.from_pandas(table).class_encode_column("label").shuffle(seed=0)
    train, test = split(data, stratify="label", key="id")
    assert train.features == data.features
    assert sorted(test["id"]) == split(table, stratify="label", key="id").test["id"].tolist()


@pytest.mark.parametrize("data", ["table.csv", {"a": [1, 2], "b": [1]}, {"a": 1}, {}, {1, 2}, 5, []])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(SplitError):
        split(data)


def test_a_tuple_or_dict_of_arrays_is_split_alike():
    features, labels = np.arange(200).reshape(100, 2), np.arange(100) % 2
    expected = split(features, stratify=labels).indices("test")
    Pair = namedtuple("Pair", "x y")
    for data, name in [((features, labels), 1), (Pair(features, labels), "y"), ((features, list(labels)), 1)]:
        test = split(data, stratify=name).test
        assert type(test) is type(data)
        assert np.array_equal(test[0], features[expected]) and np.array_equal(test[1], labels[expected])
    test = split({"x": pl.DataFrame(features), "y": pd.Series(labels)}, stratify="y").test
    assert list(test) == ["x", "y"] and test["y"].index.tolist() == expected.tolist()
    assert (
        split((people(), np.zeros((len(people()), 3))), group="patient")
        .test[0]
        .equals(split(people(), group="patient").test)
    )


def test_a_list_of_features_and_labels_is_refused():
    with pytest.raises(SplitError, match="as a tuple"):
        split([np.zeros((40, 3)), np.arange(40)])
    assert split([np.full((40, 3), row) for row in range(5)]).sizes == {"train": 4, "test": 1}


def test_a_tuple_of_rows_is_still_rows():
    for rows in (tuple("abcdefghij"), tuple(np.arange(30).reshape(10, 3)), tuple((row, "a") for row in range(5))):
        assert len(split(rows).test) == len(rows) // 5


def test_members_in_different_orders_are_refused():
    table = people()
    with pytest.raises(SplitError, match="another order"):
        split((table, table["label"][::-1]))


def test_pytorch_data_is_never_loaded_and_tensors_stay_tensors():
    torch = pytest.importorskip("torch")

    class Unloadable(torch.utils.data.Dataset):
        def __len__(self):
            return 50

        def __getitem__(self, row):
            raise AssertionError("an item was loaded")

    labels = torch.arange(50) % 5
    train, test = split(Unloadable(), stratify=labels)
    assert isinstance(test, torch.utils.data.Subset) and sorted(train.indices + test.indices) == list(range(50))
    assert labels[test.indices].bincount().tolist() == [2] * 5
    for features in (torch.rand(50, 3, requires_grad=True), torch.rand(50, 3, 9, 9).bfloat16()):
        assert split((features, labels), stratify=1).test[0].equal(features[test.indices])


def test_a_duckdb_relation_and_an_arrow_stream():
    duckdb = pytest.importorskip("duckdb")
    table = pa.table(people())

    class Stream:
        __arrow_c_stream__ = staticmethod(table.__arrow_c_stream__)

    expected = split(table, stratify="label").test
    assert split(Stream(), stratify="label").test.equals(expected)
    assert split(table.to_reader(), stratify="label").test.equals(expected)
    relation = split(duckdb.connect().from_arrow(table), stratify="label").test
    assert [row[0] for row in relation.select("id").fetchall()] == expected["id"].to_pylist()


def test_a_hugging_face_column():
    datasets = pytest.importorskip("datasets")
    table = people()
    data = datasets.Dataset.from_pandas(table).map(lambda row: {"meta": {"kind": row["label"]}}).shuffle(seed=0)
    expected = split(data, stratify="label").test
    assert split(data["id"], stratify=data["label"]).test == list(expected["id"])
    for name in ("meta.kind", data["meta"]["kind"]):
        assert list(split(data, stratify=name).test["id"]) == list(expected["id"])
    with pytest.raises(SplitError, match="one of its parts"):
        split(datasets.DatasetDict(train=data, test=data))


def test_a_text_column_of_over_two_gigabytes():
    chunk = pa.array([letter * 100_000 for letter in "abcdefghij"])
    table = pa.table({"text": pa.chunked_array([chunk] * 2200), "row": np.arange(22_000)})  # The chunks share memory.
    result = split(table, test=10, duplicates="apart")
    assert result.test["text"].to_pylist() == chunk.take(result.indices("test") % 10).to_pylist()
    assert as_frame(table).take(np.array([3, 21_999]))["row"].to_pylist() == [3, 21_999]


def test_a_long_frame_is_taken_as_pandas_would():
    table = people(300).astype({"label": "category"}).sample(200_000, replace=True, random_state=0)
    table = table.assign(when=pd.Timestamp("2024", tz="UTC"), note=pd.Series("x", table.index, object), id2=None)
    table.attrs["unit"] = "kg"
    result = split(table, duplicates="apart")
    pd.testing.assert_frame_equal(result.train, table.take(result.indices("train")))
    assert result.train.attrs == table.attrs


def chats():
    return [
        {"n": n, "meta": {"source": f"s{n % 4}", "a.b": n % 3}, "messages": [{"content": f"q{n // 2}"}] * (1 + n % 2)}
        for n in range(80)
    ]


@pytest.mark.parametrize(
    "make",
    [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, lambda rows: pd.DataFrame(rows).map(json.dumps)],
)
def test_nested_fields(make):
    flat = {"stratify": [f"s{n % 4}" for n in range(80)], "group": [f"q{n // 2}" for n in range(80)]}
    for group in ("messages[0].content", "Messages[-1]['content']"):
        assert (split(make(chats()), stratify="meta.source", group=group).part == split(chats(), **flat).part).all()
    assert "3 classes" in str(split(make(chats()), stratify='meta["a.b"]'))
    with pytest.raises(SplitError, match=r"no row has `meta.sorce`\n.*`source`"):
        split(make(chats()), stratify="meta.sorce")
    with pytest.raises(SplitError, match=r"no row has `messages.content`\n.*messages\[0\]"):
        split(make(chats()), group="messages.content")


def test_a_nested_id_is_refused_with_the_fields_that_would_do():
    with pytest.raises(SplitError, match=r"such as `messages\[0\].content`"):
        split(chats(), group="messages")


def test_a_default_split_takes_any_objects():
    class Lazy:
        def __array__(self):
            raise AssertionError("a lazy array was computed")

    endless = []
    endless.append(endless)
    for make in (object, Lazy, lambda: endless, lambda: "\ud800", lambda: 10**5000):
        assert len(split([make() for _ in range(10)]).test) == 2


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_fields_in_files(suffix):
    table, options = pl.DataFrame(chats()), {"stratify": "meta.source", "group": "messages[0].content"}
    (table.write_ndjson if suffix == "jsonl" else table.write_parquet)(f"in.{suffix}")
    split_file(f"in.{suffix}", "out", **options)
    found = (pl.read_ndjson if suffix == "jsonl" else pl.read_parquet)(f"out/test.{suffix}")
    assert found.equals(split(table, **options).test)

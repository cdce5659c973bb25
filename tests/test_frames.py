"""Every kind of table gives the same split, and gets its own type back."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from helpers import cells, people

from evenfold import SplitError, split, split_file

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
    expected = split(table, stratify=np.where(codes < 0, 9, codes)).test
    found = split(KINDS[kind](table), stratify="label").test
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


@pytest.mark.parametrize("data", ["table.csv", {"a": [1, 2]}, 5, []])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(SplitError):
        split(data)

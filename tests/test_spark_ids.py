"""Spark gives each form of an id the hash that it has in memory."""

import pyarrow as pa
import pytest
import xxhash
from hypothesis import given, settings
from hypothesis import strategies as st
from id_vectors import FOLDED, LOOSE, TEXTS
from test_spark import pytestmark, spark  # noqa: F401
from test_values import AWKWARD

from evenfold import split

TYPED = [(value, text) for value, text in TEXTS if isinstance(value, str)] + [("Aa", "Aa")]


@pytest.mark.parametrize(("form", "vectors"), [("typed", TYPED), ("folded", FOLDED), ("loose", LOOSE)])
def test_each_form_has_its_vectors(spark, form, vectors):  # noqa: F811
    from evenfold.spark.ids import with_hash

    frame = spark.createDataFrame(pa.table({"id": [value for value, _ in vectors] + [None]}))
    found = dict(with_hash(frame, "hash", ["id"], 5, True, form).collect())
    assert found.pop(None) is None
    expected = {value: xxhash.xxh64_intdigest(f"5:{text}".encode(), 42) for value, text in vectors}
    assert {value: digest % 2**64 for value, digest in found.items()} == expected


@settings(max_examples=2, deadline=None)
@given(st.fixed_dictionaries({kind: st.lists(values, min_size=8, max_size=8) for kind, values in AWKWARD.items()}))
def test_awkward_values_give_the_local_split(spark, columns):  # noqa: F811
    """A run on Spark is slow, so each example has a column of every kind."""
    kinds = {"text": pa.string(), "whole": pa.int64(), "long": pa.int64(), "float": pa.float64(), "flag": pa.bool_()}
    kinds |= {"date": pa.date32(), "time": pa.timestamp("us")}
    table = pa.table({"n": range(40), **{name: pa.array(5 * columns[name], kind) for name, kind in kinds.items()}})
    frame = spark.createDataFrame(table)
    for options in ({"group": ["n", *kinds]}, {"key": "n", "stratify": ["text", "whole", "float", "flag"]}):
        expected = split(table, duplicates="apart", **options).test["n"].to_pylist()
        assert (
            sorted(row.n for row in split(frame, duplicates="apart", **options).test.select("n").collect()) == expected
        )

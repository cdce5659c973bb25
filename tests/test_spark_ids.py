"""Spark gives each form of an id the hash that it has in memory."""

import pyarrow as pa
import pytest
import xxhash
from id_vectors import FOLDED, LOOSE, TEXTS
from test_spark import pytestmark, spark  # noqa: F401

TYPED = [(value, text) for value, text in TEXTS if isinstance(value, str)] + [("Aa", "Aa")]


@pytest.mark.parametrize(("form", "vectors"), [("typed", TYPED), ("folded", FOLDED), ("loose", LOOSE)])
def test_each_form_has_its_vectors(spark, form, vectors):  # noqa: F811
    from evenfold.spark.ids import with_hash

    frame = spark.createDataFrame(pa.table({"id": [value for value, _ in vectors] + [None]}))
    found = dict(with_hash(frame, "hash", ["id"], 5, True, form).collect())
    assert found.pop(None) is None
    expected = {value: xxhash.xxh64_intdigest(f"5:{text}".encode(), 42) for value, text in vectors}
    assert {value: digest % 2**64 for value, digest in found.items()} == expected

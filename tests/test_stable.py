"""Ids, their hash, and the stable split: a stored format."""

import hashlib
import zlib

import numpy as np
import pandas as pd
import pytest
import xxhash
from helpers import cells, people
from id_vectors import TEXTS, published

from evenfold import SplitError, split
from evenfold.values.column import as_column
from evenfold.values.ids import group_ids, hash_texts, typed_ids


def hashed(*columns, seed=0, group=False):
    return hash_texts([(group_ids if group else typed_ids)(as_column("id", values)) for values in columns], seed)[
        0
    ].tolist()


def xxh64(text):
    return xxhash.xxh64_intdigest(text.encode(), 42)


def slow_place(text, test, val, folds):
    digest = xxh64(text)
    part = "test" if digest < test * 2**64 else "val" if digest < (test + val) * 2**64 else "train"
    return part, (digest % 2**32) * folds >> 32 if part == "train" else -1


@pytest.mark.parametrize("value, text", TEXTS)
def test_the_text_of_each_type(value, text):
    assert hashed([value], seed=5) == [xxh64(f"5:{text}")]


def test_the_published_vectors():
    for seed, fields, text, digest, part, fold in published():
        assert hashed(*([field] for field in fields), seed=seed) == [digest] == [xxh64(text)]
        assert slow_place(text, 0.2, 0.1, 5) == (part, fold)


def test_the_layout_against_a_slow_twin():
    result = split(ids := np.arange(2000), key=ids, stable=True, test=0.2, val=0.1, folds=5, seed=3)
    assert list(zip(result.part, result.fold, strict=True)) == [slow_place(f"3:{each}", 0.2, 0.1, 5) for each in ids]


def test_ids_that_must_differ_and_agree():
    assert len(set(hashed([1, 12], [23, 3]))) == len(set(hashed(["a:1", "a"], ["b", "1:b"]))) == 2
    assert len(set(hashed(["p1", "P1"]))) == len(set(hashed(["é", "É"], group=True))) == 2
    assert len(set(hashed(["ép1", "éP1"], group=True))) == 1
    assert hashed([2**70, 7, "x"]) == hashed([str(2**70), "7", "x"])
    assert hashed(np.array([0.1], np.float32)) == hashed(["0.1"])


def test_unusable_ids_are_refused():
    with pytest.raises(SplitError, match="too large to be an exact id"):
        split([1, 2], key=[1.0, 2.0**53])
    with pytest.raises(SplitError, match="missing in 2 rows, first in row 1"):
        split([1, 2, 3], key=["a", " ", "null"])
    with pytest.raises(SplitError, match="no id to keep its place by"):
        split([1, 2, 3], group=["a", None, "b"], stable=True)


@pytest.mark.parametrize("role", ["key", "group"])
def test_no_row_moves_when_data_is_added(role):
    table, options = people(1100), {role: "id" if role == "key" else "patient", "stable": True, "test": 0.2, "folds": 3}
    before = split(table[:1000], **options)
    assert (cells(split(table[::-1], **options))[::-1][:1000] == cells(before)).all()
    assert split(table[:1000], **options | {"val": 0.1, "folds": 7}).test.equals(before.test)
    assert "Stable" in repr(before) and "distinct ids; the largest clump" in before.notes[0]


def test_integers_floats_and_text_give_one_split():
    ids = np.arange(500)
    forms = [ids, ids.astype(float), ids.astype(str), ids.astype(float).astype(str)]
    assert len({tuple(split(ids, key=form, stable=True).part) for form in forms}) == 1


def test_splitting_a_stable_train_set_again_is_refused():
    train = split(people(3000), key="id", stable=True).train
    with pytest.raises(SplitError, match=r"test would be empty(.|\n)*`val`.*`seed`"):
        split(train, key="id", stable=True)
    with pytest.raises(SplitError, match="were expected"):
        split(train, key="id", stable=True, test=0.25)
    assert split(train, key="id", stable=True, seed=1).sizes["test"] > 400


def test_one_large_clump_is_not_implausible():
    groups = np.append(np.zeros(5000, int), np.arange(500))
    assert "5,001 rows" in split(groups, group=groups, stable=True).notes[0]


@pytest.mark.parametrize("name", ["md5", "crc32"])
def test_the_hashes_of_the_book(name):
    def in_test(number):
        word = int(number).to_bytes(8, "little", signed=True)
        return hashlib.md5(word).digest()[-1] < 256 * 0.2 if name == "md5" else zlib.crc32(word) < 2**32 * 0.2

    table = pd.DataFrame({"id": np.arange(-500, 500) / 2})
    result = split(table, key="id", hash=name)
    assert (result.part == "test").tolist() == list(map(in_test, table["id"]))
    assert "1,000 ids became 500" in result.notes[1]
    with pytest.raises(SplitError, match="no seed"):
        split(table, key="id", hash=name, seed=1)
    with pytest.raises(SplitError, match="numeric ids"):
        split(people(), key="patient", hash=name)

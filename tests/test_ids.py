"""The forms of an id: published, folded and loose. None of them depends on other rows."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from id_vectors import FOLDED, LOOSE, TEXTS

import evenfold
from evenfold.values.column import as_column
from evenfold.values.folding import fold, folded_ids, loose_ids, loosen
from evenfold.values.ids import group_ids, typed_ids

VALUES = [value for value, _ in (*TEXTS, *FOLDED, *LOOSE)] + [None, np.float32(0.1), 2**63 + 1, dt.time(12, 30)]


def texts(form, values):
    return form(as_column("id", values)).cast(pl.String).to_list()


@pytest.mark.parametrize(("form", "vectors"), [(typed_ids, TEXTS), (folded_ids, FOLDED), (loose_ids, LOOSE)])
def test_each_form_has_its_vectors(form, vectors):
    assert [texts(form, [value])[0] for value, _ in vectors] == [text for _, text in vectors]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(VALUES), min_size=2, max_size=4), st.sampled_from([typed_ids, loose_ids]))
def test_adding_rows_changes_no_other_id(values, form):
    assert texts(form, values) == [texts(form, [value])[0] for value in values]


def test_float32_keys_stay_put_when_a_fraction_is_added():
    keys = np.float32(2e9) + 128 * np.arange(300, dtype=np.float32)
    before, after = (
        evenfold.split(each, key=each, stable=True).part for each in (keys, np.append(keys, keys[:1] / 4e9))
    )
    assert (before == after[:300]).all()


@pytest.mark.parametrize("values", [[1, 2], ["P-1", "患者2", None], ["2024-01-13"], ["josé"]])
def test_it_is_cheap_to_learn_that_folding_changes_nothing(values):
    ids = group_ids(as_column("id", values))
    assert fold(ids) is ids
    assert loosen(ids) is ids


def test_a_number_after_a_date_is_not_read_as_days():
    assert texts(typed_ids, [dt.date(2024, 1, 31), 7.0]) == ["2024-01-31", "7"]

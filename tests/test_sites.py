"""Pins, folds by a column, and repeated folds."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_exactly_stratified, assert_whole, assert_within_rounding, cells, class_table, people

from evenfold import SplitError, split


def study(rows=600):
    table = people(rows)
    return table.assign(site=[" ABCDEFGHIJ"[1 + int(name[1:]) % 10] for name in table["patient"]])


def test_a_pin_alone_makes_the_whole_part_and_the_rest_is_balanced():
    table = study()
    result = split(table, pin={"test": {"site": ["e"]}}, val=0.1, folds=3, stratify="label")
    assert result.test.equals(table[table["site"] == "E"]) and result.sizes["val"] == 60
    rest = result.part != "test"
    assert_within_rounding(class_table(cells(result)[rest], table["label"][rest]))


def test_other_rows_fill_a_pinned_part_up():
    table = study()
    result = split(
        table, pin={"test": {"site": "E"}, "train": {"site": ["A", "B"]}}, test=0.3, folds=4, stratify="label"
    )
    assert result.sizes["test"] == 180 and np.ptp(np.bincount(result.fold[result.fold >= 0])) <= 1
    assert set(result.part[table["site"] == "E"]) == {"test"}
    assert set(result.part[table["site"].isin(["A", "B"])]) == {"train"}
    assert_exactly_stratified(result, table["label"])


def test_a_pinned_row_takes_its_unit_along_and_a_lock_keeps_it():
    table, options = study(), {"key": "id", "group": "patient", "lock": "a.lock"}
    first = split(table[:400], pin={"calib": {"id": [1000, 1001]}}, test=0.2, **options)
    assert set(first["calib"]["patient"]) == set(table["patient"][:2])
    again = split(table, **options)
    assert (again.part[:400] == first.part).all() and set(again["calib"]["patient"]) == set(table["patient"][:2])
    assert_whole(again.part, table["patient"])
    with pytest.raises(SplitError, match="the lock has it elsewhere"):
        split(table, pin={"test": {"id": [1000]}, "calib": {"id": [1001]}}, test=0.2, **options)


def test_more_pinned_rows_than_the_size_are_noted():
    result = split(study(), pin={"test": {"site": ["A", "B", "C"]}}, test=0.1)
    assert set(result.test["site"]) == set("ABC") and "more than its size of 60" in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pin": {"test": {"site": ["Z"]}}}, "no row has `Z` in `site`"),
        ({"pin": {"test": {"site": "A"}, "val": {"label": "cat"}}}, "to both test and val"),
        ({"pin": {"test": {"site": list("ABCDEFGHIJ")}}}, "the parts need"),
        ({"pin": ["site"]}, "must map parts"),
        ({"repeats": 2}, "needs `folds`"),
        ({"folds": "site", "repeats": 2}, "cannot go with `repeats`"),
        ({"folds": np.zeros(600)}, "has 1 value in train"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(SplitError, match=message):
        split(study(), **options)


@pytest.mark.parametrize(
    "options", [{}, {"test": 0.2, "stratify": "label"}, {"test": 0.2, "key": "id", "stable": True}]
)
def test_folds_by_a_column_carry_its_values(options):
    table = study()
    result = split(
        table.assign(site=table["site"].mask(table.index % 2 == 1, table["site"].str.lower())), folds="site", **options
    )
    assert result.to_dict()["fold_names"] == list("ABCDEFGHIJ") and "\nJ  " in repr(result)
    sites = table["site"].to_numpy()[result.indices("train")]
    for name, (fit, validate) in zip("ABCDEFGHIJ", result.cv, strict=True):
        assert (validate == np.flatnonzero(sites == name)).all() and (fit == np.flatnonzero(sites != name)).all()


def test_a_patient_at_two_sites_is_not_fitted_on_while_validated():
    table = study().assign(site=np.arange(600) % 6)
    result = split(table, folds="site", group="patient")
    for number, (fit, validate) in enumerate(result.cv):
        assert (validate == np.arange(number, 600, 6)).all()
        assert (fit == np.flatnonzero(~table["patient"].isin(table["patient"][validate]))).all()
    with pytest.raises(SplitError, match="would leak"):
        _ = result.fold


@pytest.mark.parametrize("group", [None, "patient"])
def test_repeats_deal_the_same_train_anew(group):
    table, options = study(), {"test": 0.2, "folds": 3, "stratify": "label", "group": group}
    result = split(table, repeats=4, **options)
    assert result.test.equals(split(table, **options).test) and len(result.cv) == 12
    deals, train = np.zeros((4, len(result.train)), int), result.train
    for number, (fit, validate) in enumerate(result.cv):
        deals[number // 3, validate] += 1 + number % 3
        assert len(fit) + len(validate) == len(train)
    assert len({tuple(deal == deal[0]) for deal in deals}) == 4 and set(deals.reshape(-1)) == {1, 2, 3}
    for deal in deals:
        assert_whole(deal, train[group or "id"])
        assert np.ptp(class_table(deal, train["label"]), axis=1).max() <= (2 if group else 1)


def test_a_size_of_nothing_leaves_the_part_out():
    assert list(split(study(), val=0).sizes) == ["train", "test"]
    assert list(split(study(), test="0%", folds=3).sizes) == ["train"]


def test_the_flags(cli):
    study().to_csv("study.csv", index=False)
    cli("split", "study.csv", "--pin", "test:site=E", "--pin", "test:site=F", "--folds", "site", "--out", "sites")
    assert set(pd.read_csv("sites/test.csv")["site"]) == {"E", "F"}
    assert json.loads(Path("sites/split.json").read_text())["fold_names"] == list("ABCDGHIJ")
    cli("split", "study.csv", "--folds", 2, "--repeats", 2, "--out", "repeats")
    assert len(pd.read_csv("repeats/fold3/val.csv")) == 300


def test_row_counts_that_a_cut_fell_short_of_can_be_asked_for_again():
    chain = pd.DataFrame({"first": range(149), "second": range(1, 150)})
    options = {"key": "id", "pairs": chain, "train": 120, "test": 30, "lock": "a.lock"}
    first, again = (split(pd.DataFrame({"id": range(150)}), **options) for _ in range(2))
    assert first.sizes["unused"] and (first.part == again.part).all()


def test_a_table_may_shrink_below_its_locks_row_counts():
    table, options = people(150), {"key": "id", "train": 120, "test": 30, "lock": "a.lock"}
    first = split(table, **options)
    assert (split(table[40:], **options).part == first.part[40:]).all()

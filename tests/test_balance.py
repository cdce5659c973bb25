"""Groups, links, several columns and tags: promise 5."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from helpers import (
    assert_exactly_stratified,
    assert_tags_within_rounding,
    assert_whole,
    cells,
    class_table,
    people,
    requests,
    tables,
    uneven,
)
from hypothesis import assume, given

from evenfold import SplitError, split
from evenfold.ties.ids import Identity
from evenfold.values.column import as_column
from evenfold.values.ids import group_ids, hash_texts


def by_sizes(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def tag_matrix(rows, count, seed=0):
    return (np.random.default_rng(seed).random((rows, count)) < 0.5 / np.arange(1, count + 1)).astype(int)


@given(tables(), requests())
def test_groups_stay_whole_in_any_row_order_and_no_cell_is_empty(table, request):
    assume(table["patient"].nunique() >= 10)
    result = split(table, group="patient", stratify="label", **request)
    assert_whole(cells(result), table["patient"])
    assert len(set(cells(result))) == len(result.sizes) - 1 + request.get("folds", 1)
    assert result.sizes == pd.Series(result.part).value_counts().to_dict()
    assert (cells(split(table[::-1], group="patient", stratify="label", **request))[::-1] == cells(result)).all()


@pytest.mark.parametrize("seed", range(6))
def test_awkward_groups(seed):
    assert split(group := by_sizes(55, *[5] * 9), group=group, seed=seed).sizes["test"] == 20
    group = by_sizes(*[4] * 10)
    assert (split(group, group=group, stratify=group < 2, test=0.5, seed=seed).test < 2).sum() == 4
    assert split(group, group=group, stratify=group, seed=seed).sizes["test"] == 8
    assert (
        np.bincount(split(group := by_sizes(30, 30, 30, *[2] * 9), group=group, folds=3, seed=seed).fold).tolist()
        == [36] * 3
    )
    assert len(set(split(group := by_sizes(900, 50, *[1] * 10), group=group, folds=12, seed=seed).fold)) == 12


def test_a_label_with_enough_holders_reaches_every_part():
    group = by_sizes(*[10] * 40)
    for seed in range(5):
        result = split(group, group=group, stratify=group < 3, val=0.15, test=0.15, seed=seed)
        assert set(result.part[group < 3]) == {"train", "val", "test"}


def test_thorough_search_finds_the_best_split_of_a_small_table():
    table = uneven(11, 400, classes=3)
    counts = class_table(table["label"], table["group"])

    def error(in_test):
        held = np.array([in_test @ counts, (1 - in_test) @ counts])
        return np.abs(held / np.outer([0.3, 0.7], counts.sum(axis=0)) - 1).mean()

    best = min(error(np.array(choice)) for choice in product((0, 1), repeat=11))
    test = split(table, group="group", stratify="label", test=0.3, tolerance=0).test
    assert error(np.isin(np.arange(11), test["group"]).astype(int)) == pytest.approx(best, abs=0.005)


def test_many_groups_reach_exact_rounding():
    table = uneven(30_000, 150_000)
    assert_exactly_stratified(split(table, group="group", stratify="label", test=0.1, folds=4), table["label"])


def test_a_large_group_does_not_stay_in_a_part_too_small_for_it():
    table = uneven(3000, 12_000).assign(label=lambda rows: (rows["id"] % 10 == 0).astype(int))
    table.loc[(table["label"] == 1) & (table["id"] < 3000), "group"] = -1
    for seed in range(12):
        result = split(table, group="group", stratify="label", val=0.15, test=0.15, seed=seed)
        assert result.to_dict()["balance"][0]["worst_error"] < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_the_rest_makes_up_for_a_giant_too_large_for_the_search_to_offset(seed):
    table = uneven(40_000, 200_000)
    table.loc[(table["label"] == 0) & (table["id"] % 3 > 0), "group"] = -1
    assert split(table, group="group", stratify="label", seed=seed).to_dict()["balance"][0]["worst_error"] < 0.02


def test_group_size_does_not_sway_the_chance_of_test():
    table = uneven(2000, 12_000)
    sizes = np.bincount(table["group"])
    tested = [
        np.isin(np.arange(2000), split(table, group="group", stratify="label", seed=seed).test["group"])
        for seed in range(200)
    ]
    for quartile in np.array_split(np.argsort(sizes, kind="stable"), 4):
        assert np.mean(tested, axis=0)[quartile].mean() == pytest.approx(0.2, abs=0.02)


def test_seeds_give_different_splits():
    table = uneven(100, 2000)
    assert len({tuple(split(table, group="group", stratify="label", seed=seed).part) for seed in range(10)}) == 10


def test_blas_kernel_and_thread_count_do_not_matter():
    script = (
        "from helpers import *; import evenfold, zlib\n"
        "for groups, tolerance in (40, 0), (3000, 0.1):\n"
        "    table = uneven(groups, 9000, 40)\n"
        "    s = evenfold.split(table, group='group', stratify='label', val=.1, test=.2, tolerance=tolerance)\n"
        "    print(zlib.crc32(s.part.tobytes()))"
    )
    settings = [{"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}, {}]
    run = lambda more: subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | more, cwd=Path(__file__).parent
    )
    assert len(set(map(run, settings))) == 1


def test_links_join_through_any_column():
    table = pd.DataFrame({"drug": [1, 1, 2, 3], "protein": [1, 2, 2, 3]})
    assert split(table, link=["drug", "protein"]).part.tolist() == ["train"] * 3 + ["test"]


def test_linked_units_are_as_likely_in_test_as_others():
    table = pd.DataFrame({"id": range(600), "pair": np.append(np.arange(300) // 6, np.arange(300) + 100)})
    rates = np.mean([split(table, key="id", link="pair", seed=seed).part == "test" for seed in range(40)], axis=0)
    assert rates[:300].mean() == pytest.approx(0.2, abs=0.02)


def test_keys_groups_and_duplicates_all_hold_together():
    table = people(300).assign(id=lambda rows: rows["id"] // 2, patient=lambda rows: np.arange(300) // 3)
    result = split(table, key="id", group="patient", folds=4)
    assert_whole(result.fold, table["id"])
    assert_whole(result.fold, table["patient"])
    copies = pd.concat([people(), people()[:80].assign(id=range(80), label=lambda rows: rows["label"].str.upper())])
    result = split(copies, key="id", duplicates="together")
    assert (result.part[:80] == result.part[200:]).all() and result.sizes["test"] == 56


def test_group_ids_ignore_case_and_missing_ones_stand_alone():
    group = ["p1", " P1", "p1 ", "P1", *[None] * 16]
    result = split(group, group=group, folds=5)
    assert len(set(result.fold[:4])) == 1 and np.bincount(result.fold).tolist() == [4] * 5
    assert "missing in 16 rows" in result.notes[0]
    regions = ["NA", "NA", "US", "EU"]
    assert "`NA` in 2 rows, taken as an id" in split(regions, group=regions).notes[0]


@pytest.mark.parametrize(
    "values",
    [
        np.array([-3, 0, 0, 2, -3, 1, 1], np.int8),
        np.array([2**63 + 1, 2**63, 2**63], np.uint64),
        [7, None, 10**15, 7],
        ["p1", " P1", "7.0", "7", "", None, "null"],
        pd.Categorical(["b", "B", "a"], ["unused", "a", "b", "B"]),
    ],
)
def test_groups_hashed_once_for_each_value_equal_those_hashed_by_row(values):
    columns = [as_column("group", values)]
    quick, slow = (
        Identity.of("group", columns, 3),
        Identity("group", columns, *hash_texts([group_ids(columns[0])], 3)[:2]),
    )
    assert quick.coded is not None and np.array_equal(quick.present, slow.present)
    assert all(map(np.array_equal, (quick.hashes, *quick.numbered), (slow.hashes, *slow.numbered)))


def test_what_cannot_be_met_is_explained():
    group = by_sizes(57, *[1] * 143)
    notes = split(group, group=group, stratify=np.arange(200) < 100, folds=5).notes
    assert any("`0` holds 57% of them" in note for note in notes)
    with pytest.raises(SplitError, match=r"5 folds need at least 5 groups, but `site` has 3\nhint: use folds=3"):
        split(people().assign(site=np.arange(200) % 3), group="site", folds=5)
    with pytest.raises(SplitError, match="link='site' joins all rows into 1 unit"):
        split(people().assign(site=1), group="patient", link="site")


def test_every_form_of_tags_gives_one_split():
    matrix = tag_matrix(600, 12)
    names = np.array([f"t{place:02}" for place in range(12)])
    lists = [names[row == 1].tolist() for row in matrix]
    table = pd.DataFrame(matrix, columns=names).assign(lists=lists, text=[" | ".join(each) for each in lists])
    forms = [matrix, scipy.sparse.csc_array(matrix), matrix.tolist(), list(names), "t??", table[names] == 1, "lists"]
    found = [split(table, stratify=form, folds=5, duplicates="apart").fold for form in forms]
    found.append(split(table, stratify="text", tag_separator="|", folds=5, duplicates="apart").fold)
    assert (np.array(found) == found[0]).all() and np.bincount(found[0]).tolist() == [120] * 5
    assert_tags_within_rounding(found[0], matrix)


def test_tags_keep_sizes_exact_and_reach_every_part():
    matrix = scipy.sparse.csr_array(tag_matrix(100, 8))
    assert split(matrix, stratify=matrix, train=20, test=10).sizes == {"train": 20, "test": 10, "unused": 70}
    rare = np.hstack([tag_matrix(1000, 3), np.arange(1000)[:, None] // 3 == np.arange(30)])
    assert all(part.sum(axis=0).min() >= 1 for part in split(rare, stratify=rare, val=0.1, test=0.1))


def test_columns_of_mixed_kinds_are_each_balanced_with_groups():
    table = people(3000).assign(flag=tag_matrix(3000, 1)[:, 0])
    result = split(table, stratify=["label", "score", "flag"], group="patient")
    assert_whole(result.part, table["patient"])
    assert max(column["worst_error"] for column in result.to_dict()["balance"]) < 0.03


def test_very_many_rare_classes_come_out_far_more_even_than_by_chance():
    random = np.random.default_rng(0)
    labels, groups = random.permutation(50_000) % 5000, random.integers(0, 10_000, 50_000)
    result = split(labels, stratify=labels, bins="classes", group=groups)
    assert_whole(result.part, groups)
    by_chance = np.abs(np.bincount(labels[groups < 2000], minlength=5000) - 2).mean()
    assert np.abs(np.bincount(result.test, minlength=5000) - 2).mean() < 0.4 * by_chance
    assert abs(result.sizes["test"] - 10_000) <= 50

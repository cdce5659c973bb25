"""Copies stay together unasked, coincidences are left alone, and spellings of one group are one group."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from helpers import assert_exactly_stratified, assert_whole, cells, people, requests
from hypothesis import given
from hypothesis import strategies as st

from evenfold import SplitError, check, split, split_file
from evenfold.core.arrays import repeated


def measured(rows=300, copies=60, seed=0):
    """Return a table in which some rows stand again under fresh ids, and which row each one is."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    table["label"] = random.choice(["cat", "dog", "owl"], rows, p=[0.6, 0.3, 0.1])
    origins = random.permutation(np.append(np.arange(rows), random.integers(0, rows, copies)))
    return table.iloc[origins].reset_index(drop=True).assign(id=np.arange(len(origins))), origins


@given(st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 9), max_size=50))
def test_repeated_hashes_are_those_that_a_count_finds(values):
    expected = [row for row, value in enumerate(values) if values.count(value) > 1]
    assert repeated(np.array(values, np.uint64)).tolist() == expected


@given(st.integers(0, 99), requests(), st.sampled_from([None, "id"]))
def test_copies_stay_together_and_counts_stay_exact(seed, options, key):
    table, origins = measured(seed=seed)
    result = split(table, stratify="label", key=key, **options)
    assert_whole(cells(result), origins)
    assert result.sizes == split(table, duplicates="apart", **options).sizes
    assert_exactly_stratified(result, table["label"])
    assert "Found 60 copies" in result.notes[0]


@pytest.mark.parametrize("stratify", [None, "a", ["label", "a"]])
def test_sizes_stay_exact_whatever_is_balanced(stratify):
    table, origins = measured()
    result = split(table, stratify=stratify, val=0.1, test=0.2)
    assert_whole(result.part, origins)
    assert result.sizes == {"train": 252, "val": 36, "test": 72}


def test_with_a_key_row_order_does_not_matter():
    table, _ = measured()
    tested = [set(split(each, key="id", stratify="label").test["id"]) for each in (table, table[::-1])]
    assert tested[0] == tested[1]


def test_copies_are_tested_at_the_asked_rate():
    table, origins = measured(copies=12)
    copied = np.bincount(origins)[origins] > 1
    rate = np.mean([(split(table, stratify="label", seed=seed).part[copied] == "test").mean() for seed in range(150)])
    assert rate == pytest.approx(0.2, abs=0.025)


def test_a_table_of_nothing_but_copies_is_split_like_groups():
    table, origins = measured(50, 0)
    result = split(pd.concat([table] * 4), stratify="label")
    assert_whole(result.part, np.tile(origins, 4))
    assert result.sizes["test"] == 40


def test_copies_may_differ_in_their_target_and_in_spelling():
    table, origins = measured()
    table["label"] = np.random.default_rng(1).permutation(table["label"])
    table["price"] = [f"{1000 + origin:,}" if row % 2 else f"{1000 + origin}" for row, origin in enumerate(origins)]
    for duplicates in (None, "together"):
        result = split(table, stratify="label", duplicates=duplicates)
        assert_whole(result.part, origins)
        assert result.report().ok


def test_answers_to_a_survey_are_coincidences_unless_all_equal_rows_are_asked_for():
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (1000, 5)), columns=list("abcde")).assign(
        id=range(1000)
    )
    result = split(table)
    assert (result.part == split(table, duplicates="apart").part).all()
    assert check({"train": result.train, "test": result.test}).ok
    assert_whole(split(table, duplicates="together").part, table.groupby(list("abcde")).ngroup())


def test_a_sentence_is_evidence_by_itself_and_a_number_or_a_category_is_not():
    again = np.append(np.arange(200), np.arange(40))
    assert_whole(split([f"what is item {number} for?" for number in again]).part, again)
    assert not split(np.random.default_rng(0).random(200)[again]).notes
    assert not split([("less than an hour from the ocean", "near the bay")[number % 2] for number in again]).notes


def test_exact_tells_rows_apart_by_letter_case():
    molecules = [f"{'C' * length}c1ccccc1Oc1ccccc1" for length in range(30)]
    molecules += [each.upper() for each in molecules]
    assert "30 copies" in split(molecules).notes[0] and not split(molecules, exact=True).notes


def test_rows_that_a_lock_holds_apart_stay_and_new_copies_go_to_train():
    table, origins = measured()
    before = split(table, key="id", lock="a.lock", duplicates="apart")
    torn = pd.Series(before.part).groupby(origins).transform("nunique").to_numpy() > 1
    grown = pd.concat([table, table.assign(id=table["id"] + 1000)[::3]])
    after = split(grown, key="id", lock="a.lock")
    assert (after.part[: len(table)] == before.part).all() and any("The lock holds" in note for note in after.notes)
    assert (after.part[len(table) :] == np.where(torn, "train", before.part)[::3]).all()


@pytest.mark.parametrize(
    "respell", [lambda name: unicodedata.normalize("NFD", name), str.upper, lambda name: name.replace("1", "１")]
)
def test_groups_that_differ_in_form_case_or_width_are_one(respell):
    names = [f"José1{number}" for number in range(40)]
    table = pd.DataFrame({"name": [*names, *map(respell, names)]})
    result = split(table, group="name")
    assert_whole(result.part, names * 2)
    assert "taken for one id" in result.notes[0]
    with pytest.raises(SplitError, match="would put in two parts"):
        split(table, group="name", stable=True)
    assert split(table, group="name", stable=True, exact=True).sizes["test"]


def test_exact_keeps_groups_apart_that_differ_in_case():
    names = [f"c1cc{number}" for number in range(40)]
    table = pd.DataFrame({"smiles": [*names, *map(str.upper, names)]})
    assert "exact=True" in split(table, group="smiles").notes[0]
    parts = split(table, group="smiles", exact=True).part
    assert (parts[:40] != parts[40:]).any()


def test_a_compound_group_whose_patients_cross_names_link():
    table = people().assign(site=[0, 1] * 100)
    assert any("link='patient'" in note for note in split(table, group=["site", "patient"]).notes)
    assert not split(table, group=["site", "patient"], link="patient").notes[1:]


def test_wine_has_no_test_row_in_train(real, cli):
    wine = pd.read_csv(real / "winequality-white.csv", sep=";")
    for table, key in ((wine, None), (wine.assign(id=wine.index), None), (wine.assign(id=wine.index), "id")):
        result = split(table, stratify="quality", key=key)
        assert result.sizes == {"train": 3918, "test": 980} and result.test.merge(result.train, on=list(wine)).empty
        assert_exactly_stratified(result, wine["quality"])
    cli("split", real / "winequality-white.csv", "--stratify", "quality", "--out", "out")
    assert pd.read_csv("out/test.csv", sep=";").equals(split(wine, stratify="quality").test.reset_index(drop=True))
    cli("check", "out")


def test_passengers_who_are_alike_are_not_copies(real):
    table = pd.read_csv(real / "titanic_train.csv")[
        ["PassengerId", "Pclass", "Sex", "Age", "SibSp", "Parch", "Survived"]
    ]
    assert not split(table, key="PassengerId").notes
    assert check({"train": table[:700], "test": table[700:]}, key="PassengerId").ok


@pytest.mark.parametrize(
    "data", [np.zeros((40, 3)), np.zeros(40, [("a", "i4", (2,)), ("b", "U2")]), np.eye(2)[[0, 1] * 20]]
)
def test_a_placeholder_for_the_features_holds_no_copies(data):
    result = split(data, stratify=[0, 1] * 20)
    assert result.sizes["test"] == 8 and not result.notes


def test_a_long_table_finds_the_same_copies_from_a_sample_as_from_exact_counts(monkeypatch):
    table, origins = measured(50_000, 3000)
    table = table.assign(**{f"more{place}": np.sin(origins * place) for place in range(1, 5)}, size=origins % 40_000)
    table.loc[::50, "size"] += 1  # Not an id, so these rows are no copies.
    quick = split(table, stratify="label")
    monkeypatch.setattr("evenfold.ties.copies._SAMPLE", 10**6)
    assert (quick.part == split(table, stratify="label").part).all() and "Found 2,8" in quick.notes[0]


def test_many_columns_of_varied_whole_numbers_are_compared_and_a_counter_among_them_is_not():
    origins = np.append(np.arange(300), np.arange(30))
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 10**6, (300, 8))[origins], columns=list("abcdefgh"))
    result = split(table.assign(n=range(330)))
    assert_whole(result.part, origins)
    assert check(result.named()).id_columns == ["n"]


def correlated_survey(random, rows=3000, questions=8):
    answers = random.normal(size=(rows, 1)) + 0.5 * random.normal(size=(rows, questions)) + 3
    return pd.DataFrame(answers.round().clip(1, 5).astype(int)).rename(columns=str)


def with_joined_columns(random, rows=1500):
    cities = pd.DataFrame(random.normal(size=(60, 6)), columns=list("abcdef")).assign(city=[f"c{n}" for n in range(60)])
    return cities.iloc[random.integers(0, 60, rows)].assign(age=random.integers(18, 70, rows))


@pytest.mark.parametrize(
    "make", [correlated_survey, with_joined_columns, lambda random: with_joined_columns(random, 50_000)]
)
def test_columns_that_depend_on_each_other_make_no_copies(make):
    table = make(np.random.default_rng(5))
    assert check({"train": table[300:], "test": table[:300]}, leaks_only=True).ok
    assert not any("copies" in note for note in split(table).notes)


def test_true_copies_are_still_found_among_columns_that_depend_on_each_other():
    random = np.random.default_rng(5)
    table = with_joined_columns(random).assign(weight=random.normal(size=1500))
    assert check({"train": table, "test": table[:20]}, leaks_only=True).findings[0].rows == 20


def test_a_stable_split_says_that_it_has_parted_copies():
    assert any("from a copy" in note for note in split(measured()[0], key="id", stable=True).notes)
    assert not any("copy" in note for note in split(measured(copies=0)[0], key="id", stable=True).notes)


def test_a_large_file_read_in_pieces_has_the_same_copies(monkeypatch):
    table, _ = measured()
    table.to_csv("table.csv", index=False)
    monkeypatch.setattr("evenfold.tables.files.text.TextSource.is_large_text", True)
    monkeypatch.setattr("evenfold.ties.cells._ROWS_AT_ONCE", 16)
    found = split_file("table.csv", stratify="label").assignment.indices("test")
    assert (found == split(table, stratify="label").indices("test")).all()

"""A lock knows its rows again whatever happens to their ids, and raises no false alarm."""

import datetime as dt
import json
import shutil
import struct
import unicodedata
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
import xxhash
from helpers import assert_whole, cells, people, snapshot

from evenfold import SplitError, adopt, split
from evenfold.lock.show import show_lock
from evenfold.values.column import as_column
from evenfold.values.stored_digests import digest_rows

LOCK = Path("split.lock")
FIXTURES = Path(__file__).parent / "fixtures"


def visits(rows=200, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"{number:03}" for number in range(1, rows + 1)],
            "patient": [f"p{number // 4}" for number in range(rows)],
            "x": random.random(rows),
            "y": random.random(rows),
            "label": random.choice(["a", "b"], rows),
        }
    )


def locked(table, **options):
    return split(table, **{"key": "id", "lock": LOCK, **options})


def as_format_1(path):
    """Rewrite a lock as release 0.1 would have left it."""
    table, stored = pq.read_table(path), json.loads(pq.read_metadata(path).metadata[b"evenfold.lock"])
    table = pl.DataFrame(table).filter(pl.col("role") != "row").drop("loose", "digest").to_arrow()
    stored = {name: stored[name] for name in ("sizes", "folds", "seed", "columns", "adopted_rows")}
    footer = {"evenfold.lock": json.dumps(stored | {"format": 1, "entries": len(table)})}
    pq.write_table(table.replace_schema_metadata(footer), path, store_schema=True)


SPELLINGS = {
    "zeros lost": (lambda n: f"{n:03}", lambda n: n),
    "case": (lambda n: f"IMG{n}", lambda n: f"img{n}" if n % 2 else f"IMG{n}"),
    "decomposed": (lambda n: f"José{n}", lambda n: unicodedata.normalize("NFD", f"José{n}")),
    "misread": (lambda n: f"José{n}", lambda n: f"José{n}".encode().decode("cp1252")),
}


@pytest.mark.parametrize("old_format", [False, True])
@pytest.mark.parametrize("name", SPELLINGS)
def test_respelled_ids_stay_with_nothing_else_to_go_by(name, old_format):
    before, after = (pd.DataFrame({"id": [*map(spell, range(1, 201))]}) for spell in SPELLINGS[name])
    first = locked(before)
    if old_format:
        as_format_1(LOCK)
    for table in (after, before, after):
        again = locked(table, frozen=table is before)
        assert (again.part == first.part).all() and again.to_dict()["lock"]["kept"] == 200


def test_two_keys_respelled_as_one_are_refused():
    locked(table := pd.DataFrame({"id": [f"{number:0{width}}" for number in range(50) for width in (3, 4)]}))
    with pytest.raises(SplitError, match="locked apart"):
        locked(table.astype(int))


def test_columns_of_any_type_can_lie_beside_the_ids():
    numbers = np.arange(60)
    columns = {
        "span": numbers.astype("m8[s]"),
        "zoned": pd.date_range("2024", periods=60, tz="Asia/Tokyo"),
        "clock": [dt.time(1, number) for number in numbers],
        "money": [Decimal(int(number)) / 7 for number in numbers],
        "kind": pd.Categorical(numbers.astype(str)),
        "raw": [bytes([number, 255]) for number in numbers],
        "vector": [np.arange(3.0) + number for number in numbers],
        "mixed": [number if number % 2 else f"t{number}" for number in numbers.tolist()],
        "sparse": [{"a": None, "b": [number] * (number % 3)} if number % 9 else None for number in numbers.tolist()],
    }
    for name, values in columns.items():
        table = pd.DataFrame({"id": numbers, name: values, "nothing": None})
        first = locked(table, lock=name, duplicates="apart")
        table = table.set_index(name) if name == "zoned" else table
        again = locked(
            table.assign(id=np.where(numbers % 3 == 2, numbers + 100, numbers)), lock=name, duplicates="apart"
        )
        assert (again.part == first.part).all() and show_lock(name).header.digest_columns == (name,), name


def test_renamed_keys_stay_through_a_relabelling_and_a_new_column():
    table = visits()
    first = locked(table, folds=3, test=0.2)
    later = table.assign(id="new-" + table["id"], label=first.part, z=1)[::-1]
    assert (cells(locked(later))[::-1] == cells(first)).all()


def test_a_renamed_column_is_still_compared():
    first = locked(table := visits())
    later = table.rename(columns={"x": "width"}).assign(id=[*table["id"][:100], *map(str, range(1000, 1100))])
    assert (locked(later).part == first.part).all()


@pytest.mark.parametrize("digits", [1, 6], ids=["rows that say little", "rows that stand out"])
def test_keys_that_are_numbered_anew_are_refused(digits):
    locked(table := visits(400).drop(columns="patient").round(digits))
    with pytest.raises(SplitError, match="had another id"):
        locked(table[3:].assign(id=table["id"][:-3].tolist()))
    locked(visits(400, seed=1).drop(columns="patient").round(digits))  # Fresh values are no such thing.


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("key", [None, "id"])
def test_a_patient_corrected_to_another(key, rows):
    table = visits() if key else visits().drop(columns="id")
    first = locked(table, key=key, group="patient")
    kept, wrong = first.test["patient"].iloc[0], first.train.index[:rows]
    merged = table.assign(patient=table["patient"].mask(table.index.isin(wrong), kept))
    before = snapshot(".")
    with pytest.raises(SplitError, match=f"(?s)locked apart.*{kept}.*on_conflict"):
        locked(merged, key=key, group="patient")
    assert snapshot(".") == before
    repaired = locked(merged, key=key, group="patient", on_conflict="train")
    assert (repaired.part == np.where(merged["patient"] == kept, "train", first.part)).all()
    assert any("in train for good" in note for note in repaired.notes)
    for state in (merged, table):
        assert (locked(state, key=key, group="patient").part == repaired.part).all()


@pytest.mark.parametrize("column", [np.arange(240), np.random.default_rng(0).random(240)], ids=["serial", "measure"])
def test_one_column_shows_a_corrected_patient_among_new_rows(column):
    table = pd.DataFrame({"patient": np.arange(240) // 2, "x": column})
    first = locked(table[:200], key=None, group="patient")
    merged = table.replace({"patient": {first.train["patient"].iloc[0]: first.test["patient"].iloc[0]}})
    with pytest.raises(SplitError, match="locked apart"):
        locked(merged, key=None, group="patient")


def test_an_earlier_spelling_follows_its_row_to_train():
    table = visits()[["id", "patient"]]
    first = locked(table, group="patient")
    numbered = table.assign(id=table["id"].astype(int))
    locked(numbered, group="patient")
    merged = numbered.replace(first.train["patient"].iloc[0], first.test["patient"].iloc[0])
    repaired = locked(merged, group="patient", on_conflict="train")
    assert (locked(table, group="patient").part == repaired.part).all()


@pytest.mark.parametrize("values", [3, 40, 1000, 30_000, 10**9])
@pytest.mark.parametrize("key", [None, "id"])
def test_a_sliding_window_with_equal_rows_by_chance(values, key):
    random = np.random.default_rng(values)
    table = pd.DataFrame(
        {"id": range(1500), "patient": random.integers(0, 150, 1500), "x": random.integers(0, values, 1500)}
    )
    table, parts = table if key else table.drop(columns="id"), pd.Series(dtype=str)
    for start in (0, 5, 150, 600, 1000):
        window = table[start : start + 500]
        now = pd.Series(locked(window, key=key, group="patient", duplicates="apart").part, window["patient"])
        assert_whole((parts := pd.concat([parts, now])).to_numpy(), parts.index)


def test_a_window_whose_rows_are_numbered_anew_keeps_exact_sizes():
    for start in (0, 50, 100):
        result = locked(pd.DataFrame({"id": range(start, start + 200), "row": range(200)}))
        assert result.sizes["test"] == 40 and result.to_dict()["lock"]["new"] == (50 if start else 200)


def test_true_copies_under_fresh_ids_are_new_rows():
    first = locked(table := visits(), group="patient", duplicates="apart")
    copies = first.train[:20].assign(id=[f"copy{n}" for n in range(20)], patient=first.test["patient"].iloc[0])
    result = locked(pd.concat([table, copies]), group="patient", duplicates="apart")
    assert result.to_dict()["lock"]["new"] == 20 and (result.part[:200] == first.part).all()


def test_a_column_that_changes_in_every_run_or_goes():
    first = locked(visits(), group="patient")
    for table in (visits(seed=1), visits(seed=2).drop(columns="x"), visits()[["id", "patient"]], visits()):
        assert (locked(table, group="patient").part == first.part).all()


def test_a_table_with_other_columns_is_refused_unless_it_has_the_same_ids():
    first = locked(visits())
    with pytest.raises(SplitError, match=r"another table.*share 1 id"):
        locked(pd.DataFrame({"id": range(200, 400), "price": range(200)}))
    assert (locked(pd.DataFrame({"id": visits()["id"], "price": range(200)})).part == first.part).all()


def test_frozen_changes_nothing():
    with pytest.raises(SplitError, match="there is no lock"):
        locked(visits(), frozen=True)
    first = locked(visits()[:150])
    before = snapshot(".")
    assert (locked(visits(seed=1)[:150], frozen=True).part == first.part).all()
    with pytest.raises(SplitError, match="does not know 50 rows, such as `id` = `151`"):
        locked(visits(), frozen=True)
    with pytest.raises(SplitError, match="no folds"):
        locked(visits()[:150], frozen=True, folds=3)
    assert snapshot(".") == before


@pytest.mark.parametrize("adopted", [False, True])
def test_folds_and_links_can_be_added(adopted):
    table = visits().assign(site=np.arange(200) // 2, ward=np.arange(200) // 4)
    if adopted:
        adopt({"train": table[:160], "test": table[160:]}, key="id", group="patient", lock=LOCK)
    first = locked(table, group="patient", test=0.2)
    folded = locked(table[8:], group="patient", link="site", folds=4)
    assert (folded.part == first.part[8:]).all() and set(folded.fold) == {-1, 0, 1, 2, 3}
    again = locked(table, group="patient", link=["ward", "site"])
    assert (cells(again)[8:] == cells(folded)).all() and (again.part == first.part).all()
    assert_whole(cells(again), table["patient"])
    with pytest.raises(SplitError, match="made with"):
        locked(table, group="patient", link="ward")


def test_a_new_lock_says_so():
    first, again = repr(locked(visits())), repr(locked(visits()))
    assert "only record" in first and "known rows" not in first and "only record" not in again


def test_imbalance_is_blamed_on_the_lock():
    first = locked(table := people(400), stratify="label")
    notes = " ".join(locked(table.assign(label=(first.part == "test") * 1), stratify="label").notes)
    assert "lock" in notes and "Too rare" not in notes


def test_the_permissions_of_a_lock_last():
    locked(visits()[:100])
    LOCK.chmod(0o600)
    mode = LOCK.stat().st_mode
    locked(visits())
    assert LOCK.stat().st_mode == mode


def test_the_stored_format_1_lock_is_upgraded_in_place():
    shutil.copy(FIXTURES / "format-1.lock", LOCK)
    table, before = pd.read_csv(FIXTURES / "format-1.csv"), show_lock(LOCK)
    assert any("upgraded" in note for note in locked(table[["id", "patient"]][10:], group="patient", seed=7).notes)
    assert (before.header.format, show_lock(LOCK).header.format) == (1, 2) and show_lock(LOCK).counts == before.counts
    result = locked(table[["id", "patient"]], group="patient", seed=7)
    assert result.part.tolist() == table["part"].tolist() and result.fold.tolist() == table["fold"].tolist()


def test_the_stored_format_2_lock_knows_rows_in_all_three_ways():
    """The fixture grew in two steps, so a fresh split would place its rows otherwise. Never make it again."""
    table = pd.read_csv(FIXTURES / "format-2.csv", dtype={"id": str})
    rows = table.drop(columns=["part", "fold"])
    respelled = rows[["id", "patient"]].assign(id=rows["id"].astype(int), patient=rows["patient"].str.upper())
    for each in (rows, respelled, rows.assign(id="new" + rows["id"], patient="new" + rows["patient"])):
        shutil.copy(FIXTURES / "format-2.lock", LOCK)
        result = locked(each, group="patient", seed=7, frozen=True)
        assert result.part.tolist() == table["part"].tolist() and result.fold.tolist() == table["fold"].tolist()


def published_digest(row):
    digest = 42
    for cell in row:
        if cell is None:
            word = b"\xff" * 8
        elif isinstance(cell, str):
            word = struct.pack("<Q", xxhash.xxh64_intdigest(cell.encode(), 42))
        else:
            word = struct.pack("<d", cell if cell == int(cell) else float(np.float32(cell)))
        digest = xxhash.xxh64_intdigest(word, digest)
    return digest


@pytest.mark.parametrize(
    "typed, text, published",
    [
        ([7, 2**40 + 1, None], ["007", "1099511627777.0", "NA"], [7, 2**40 + 1, None]),
        (np.float32([0.1, -0.0, np.nan]), [" 0.10", "0", ""], [0.1, 0, None]),
        ([True, False, None], ["True", "FALSE", "null"], ["true", "false", None]),
        (
            np.array(["2024-01-31", "2024-01-31T12:30"], "M8[s]"),
            ["2024-01-31", "2024-01-31T12:30:00Z"],
            ["2024-01-31", "2024-01-31 12:30:00"],
        ),
        (["café", "1.5"], ["café ", "15e-1"], ["café", 1.5]),
    ],
)
def test_digests_follow_the_published_rule(typed, text, published):
    found = digest_rows([as_column("", typed), as_column("", text)])
    assert found.tolist() == [published_digest([cell, cell]) for cell in published]


def test_nested_cells_tell_rows_apart():
    chats = [{"id": n, "messages": [{"role": "user", "content": f"question {n}"}] * (n % 3 + 1)} for n in range(100)]
    first = locked(chats)
    assert (locked([chat | {"id": chat["id"] + 1000} for chat in chats]).part == first.part).all()

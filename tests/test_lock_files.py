"""The lock that the command line keeps, and the parts beside it."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import people, snapshot
from test_lock_recognition import as_format_1, visits

from evenfold import SplitError, split, split_file

COMMAND = ("split", "in.csv", "--key", "id", "--out", "out")


def ids_in(part, encoding="utf-8"):
    return set(pd.read_csv(f"out/{part}.csv", dtype=str, encoding=encoding, encoding_errors="replace")["id"])


def save(table):
    table.to_csv("in.csv", index=False)


def names(prefix, count=100):
    return "".join(f"{prefix}{number},note {number}\n" for number in range(count))


def test_keys_that_pandas_reads_as_numbers():
    save(visits()[["id", "label"]])
    first = split_file("in.csv", "out", key="id").assignment
    assert ((split(pd.read_csv("in.csv"), key="id", lock="out/split.lock").part == "test") == first.mask("test")).all()


@pytest.mark.parametrize("flags", [(), ("--stable",)])
def test_ids_never_rest_on_a_guessed_encoding(cli, flags):
    Path("in.csv").write_bytes(("id,note\n" + names("Muñoz")).encode("cp1252"))
    refusal = cli(*COMMAND, *flags, status=2).stderr
    assert "give --encoding " in refusal and "oz0`" in refusal and not Path("out").exists()
    cli(*COMMAND, *flags, "--encoding", "cp1252")
    before = ids_in("test", "cp1252")
    with Path("in.csv").open("ab") as file:
        file.write(names("José").encode("cp1252"))
    cli(*COMMAND, *((*flags, "--encoding", "cp1252") if flags else ()))  # The lock remembers it.
    assert {name for name in ids_in("test", "cp1252") if name.startswith("Muñoz")} == before
    before = ids_in("test", "cp1252")
    Path("in.csv").write_bytes(Path("in.csv").read_bytes().decode("cp1252").encode())
    cli(*COMMAND, *flags)
    assert ids_in("test") == before


def test_a_remembered_encoding_that_no_longer_fits(cli):
    Path("in.csv").write_bytes(("id,note\n" + names("José")).encode())
    cli(*COMMAND, "--encoding", "utf-8")
    Path("in.csv").write_bytes(("id,note\n" + names("José") + names("Ann")).encode("cp1252"))
    assert "give --encoding " in cli(*COMMAND, status=2).stderr
    assert "100 rows kept" in cli(*COMMAND, "--encoding", "cp1252").stdout


def test_one_odd_byte_among_the_groups_of_a_long_file():
    ascii_lines, others = names("plain", 8000).encode(), names("José", 50).encode()
    Path("in.csv").write_bytes(b"id,note\n" + ascii_lines + others + b"Ren\xe9,odd\n" + others)
    with pytest.raises(SplitError, match="neither UTF-8 nor marked"):
        split_file("in.csv", "out", group="id")


def test_ascii_ids_need_no_encoding():
    Path("in.csv").write_bytes(("id,note\n" + names("a").replace("note", "caf\xe9")).encode("cp1252"))
    assert split_file("in.csv", "out", key="id").sizes["test"] == 20


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_stray_byte_in_a_file_of_utf8(cli, encoding):
    Path("in.csv").write_bytes(("id,note\n" + names("José")).encode())
    cli(*COMMAND)
    before = ids_in("test")
    with Path("in.csv").open("ab") as file:
        file.write(b"last,it\x92s\n")
    assert "give --encoding utf-8 if that id is `José0`" in cli(*COMMAND, status=2).stderr
    cli(*COMMAND, "--encoding", encoding)
    assert ids_in("test") - {"last"} == before


@pytest.mark.parametrize("old_format", [False, True])
def test_a_renamed_class_folder(old_format):
    for name in (f"photos/{kind}/{number}.jpg" for kind in ("cat", "dog") for number in range(10)):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    split_file("photos", "out")
    before = {name.replace("dog/", "dogs/"): data for name, data in snapshot("out").items() if name.endswith(".jpg")}
    if old_format:
        as_format_1("out/split.lock")
    Path("photos/dog").rename("photos/dogs")
    split_file("photos", "out")
    assert {name: data for name, data in snapshot("out").items() if name.endswith(".jpg")} == before
    assert not Path("out/test/dog").exists()


@pytest.mark.parametrize("flags", [(), ("--column", "part")])
@pytest.mark.parametrize("loss", ["older", "missing", "damaged"])
def test_a_lost_lock_is_refused_and_made_again_from_the_parts(cli, loss, flags):
    command = (*COMMAND, "--group", "patient", "--test", "0.2", "--folds", "3", "--seed", "4", *flags)
    for rows in (100, 200, 300):
        save(visits(400)[:rows])
        cli(*command)
        if rows == 100:
            older = Path("out/split.lock").read_bytes()
    Path("out/split.lock").unlink()
    if loss != "missing":
        Path("out/split.lock").write_bytes(older if loss == "older" else older[:-9])
    save(visits(400))
    before = snapshot("out")
    assert "adopt" in cli(*command, status=2).stderr and snapshot("out") == before
    if loss == "older":
        Path("out/split.lock").unlink()
    cli("adopt", "out", "--lock", "out/split.lock")
    assert "300 rows kept" in cli(*command).stdout
    assert all(snapshot("out")[name].startswith(data) for name, data in before.items() if name.endswith(".csv"))


def test_the_run_that_upgrades_a_lock_learns_from_the_parts(cli):
    save(table := visits().drop(columns="id"))
    command = ("split", "in.csv", "--group", "patient", "--test", "0.2", "--folds", "3", "--out", "out")
    cli(*command)
    as_format_1("out/split.lock")
    save(table.replace(*(pd.read_csv(f"out/{part}.csv")["patient"][0] for part in ("train", "test"))))
    assert "--on-conflict train" in cli(*command, status=2).stderr


def test_folds_alone_can_be_adopted(cli):
    save(visits())
    cli(*COMMAND, "--folds", "3")
    Path("out/split.lock").unlink()
    cli("adopt", "out", "--lock", "out/split.lock")
    assert "up to date" in cli(*COMMAND, "--folds", "3").stderr


@pytest.mark.parametrize(
    "flags", ["--folds 3 --repeats 2", "--folds 3 --repeats 2 --test 0.2", "--folds label", "--pin test:label=owl"]
)
def test_a_lost_lock_is_made_again_from_any_kind_of_split(cli, flags):
    save(people()[:150])
    cli(*COMMAND, *flags.split())
    before = {path: ids_in(path.relative_to("out").with_suffix("")) for path in Path("out").glob("fold[012]/val.csv")}
    trained = ids_in("train")
    Path("out/split.lock").unlink()
    cli("adopt", "out", "--lock", "out/split.lock")
    save(people())
    cli(*COMMAND, *flags.split())
    assert trained < ids_in("train")
    assert all(ids <= ids_in(path.relative_to("out").with_suffix("")) for path, ids in before.items())


def test_the_hint_for_an_encoding_shows_the_western_reading_too(cli):
    Path("in.csv").write_bytes(("id,note\n" + names("Muñoz")).encode("cp1252"))
    assert re.search("--encoding cp1252 if [a-z ]+ `Muñoz0`", cli(*COMMAND, status=2).stderr)


def test_adopt_replaces_no_other_file(cli):
    save(visits())
    cli(*COMMAND)
    assert "not a lock" in cli("adopt", "out", "--lock", "in.csv", status=2).stderr


def test_a_lock_that_grew_elsewhere_is_honoured(cli):
    save(visits()[:100])
    cli(*COMMAND)
    split(visits(), key="id", lock="out/split.lock")
    save(visits())
    assert "200 rows kept" in cli(*COMMAND).stdout


@pytest.mark.parametrize("old_format", [False, True])
@pytest.mark.parametrize("start", [1000, 1199])
def test_another_table_does_not_replace_the_split(cli, start, old_format):
    save(people())
    cli(*COMMAND)
    if old_format:
        as_format_1("out/split.lock")
    before = snapshot("out")
    save(pd.DataFrame({"id": range(start, start + 200), "price": range(200)}))
    assert "another table" in cli(*COMMAND, status=2).stderr and snapshot("out") == before


@pytest.mark.parametrize("edit", [lambda data: data + b"9,p,1,2,a\n", lambda data: bytes(len(data))])
@pytest.mark.parametrize("rows", [200, 300])
def test_edited_parts_are_never_wiped(cli, edit, rows):
    save(visits(300)[:200])
    cli(*COMMAND)
    Path("out/test.csv").write_bytes(edit(Path("out/test.csv").read_bytes()))
    save(visits(300)[:rows])
    before = snapshot("out")
    assert "edited: `test.csv`" in cli(*COMMAND, status=2).stderr and snapshot("out") == before
    Path("out/test.csv").rename("mine.csv")
    assert "200 rows kept" in cli(*COMMAND).stdout


def test_force_keeps_every_old_lock(cli):
    save(visits())
    locks = []
    for flags in (("--key", "id"), ("--key", "id", "--seed", "1"), ()):
        printed = cli("split", "in.csv", "--out", "out", "--force", *flags).stdout
        assert (f"split.lock.old{len(locks)}" in printed) == bool(locks)
        locks += [Path("out/split.lock").read_bytes()] if flags else []
    assert [path.read_bytes() for path in sorted(Path("out").glob("split.lock*"))] == locks


def test_stable_again_on_a_grown_file(cli):
    save(visits(300)[:200])
    cli(*COMMAND, "--stable")
    before = ids_in("test")
    save(visits(300))
    cli(*COMMAND, "--stable")
    assert before < ids_in("test")
    cli(*COMMAND, "--stable", "--seed", "1", status=2)
    save(pd.DataFrame({"id": range(200), "price": range(200)}))
    cli(*COMMAND, "--stable", status=2)


def test_frozen_rebuilds_the_parts_from_the_lock_alone(cli):
    save(visits())
    assert "no lock" in cli(*COMMAND, "--frozen", status=2).stderr
    cli(*COMMAND, "--lock", "kept.lock")
    before = ids_in("test")
    assert "up to date" in cli(*COMMAND, "--lock", "kept.lock", "--frozen").stderr
    shutil.rmtree("out")
    cli(*COMMAND, "--lock", "kept.lock", "--frozen")
    assert ids_in("test") == before


def test_lock_show(cli):
    save(visits())
    cli(*COMMAND, "--group", "patient")
    tested = min(ids_in("test"))
    printed = cli("lock", "show", "out", tested, "nobody").stdout
    assert "sizes: test 0.2" in printed and "200 ids of key: 160 in train, 40 in test" in printed
    assert f"{tested}: test (key)" in printed and "nobody: not in the lock" in printed
    found = json.loads(cli("lock", "show", "out/split.lock", int(tested), "P3", "--json").stdout)
    assert [(each["role"], each["loosely"]) for each in found["ids"]] == [("key", True), ("group", False)]
    assert "no lock" in cli("lock", "show", "nothing", status=2).stderr


@pytest.mark.parametrize("name, read", [("who.csv", pd.read_csv), ("who.parquet", pd.read_parquet)])
def test_assignments_are_the_split_and_grow_under_a_lock(name, read):
    save(people(300)[:200])
    split_file("in.csv", assignments=name, key="id", test=0.2, folds=3)
    expected = split(people(300)[:200], key="id", test=0.2, folds=3)
    first = read(name)
    assert first.astype({"id": int}).to_dict("list") == {
        "id": [*range(1000, 1200)],
        "part": [*expected.part],
        "fold": [*expected.fold],
    }
    assert not split_file("in.csv", assignments=name, key="id").changed
    save(people(300))
    split_file("in.csv", assignments=name, key="id")
    assert read(name)[:200].equals(first) and set(snapshot(".")) == {"in.csv", name, "who.lock"}


def test_assignments_of_folds_that_numbers_cannot_describe():
    save(table := people().assign(day=range(200)))
    split_file("in.csv", assignments="who.csv", time="day", test=0.2, folds=2)
    found = pd.read_csv("who.csv")
    assert list(found) == ["row", "part", "fold0", "fold1"]
    for number, (fit, validate) in enumerate(split(table, time="day", test=0.2, folds=2).cv):
        sides = found.groupby(f"fold{number}")["row"].agg(list)
        assert (sides["train"], sides["val"]) == (list(fit), list(validate))


@pytest.mark.parametrize(
    "name, options, message",
    [("in.csv", {"force": True}, "is the input"), ("mine.csv", {}, "something else"), ("who.txt", {}, "no CSV")],
)
def test_assignments_replace_nothing_else(name, options, message):
    save(people())
    Path("mine.csv").write_text("id,note\n1,mine\n")
    before = snapshot(".")
    with pytest.raises(SplitError, match=message):
        split_file("in.csv", assignments=name, key="id", **options)
    assert snapshot(".") == before


def test_a_pinned_value_of_any_type_is_recorded():
    save(people().assign(ward=lambda rows: rows.index % 5))
    assert "(values)" not in str(split_file("in.csv", pin={"test": {"ward": [np.int64(3)]}}).manifest["options"])

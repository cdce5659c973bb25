"""The output folder: reruns, other people's files, and faults."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from helpers import COMMAND, people, snapshot
from test_lock_recognition import as_format_1

from evenfold import SplitError, split, split_file

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def table(in_scratch_folder):
    people(3000).to_csv("in.csv", index=False)


def test_the_same_command_changes_nothing_and_another_needs_force(cli):
    cli("split", "in.csv", "--val", "0.1", "--test", "0.1")
    Path("in_split/notes.txt").write_text("mine")
    stamps = lambda: {path: path.stat().st_mtime_ns for path in Path("in_split").iterdir()}
    before = stamps()
    cli("split", "in.csv", "--val", "10%", "--test", "0.1")
    assert "--force" in cli("split", "in.csv", status=2).stderr
    assert stamps() == before
    cli("split", "in.csv", "--force")
    assert sorted(path.name for path in stamps()) == ["notes.txt", "split.json", "test.csv", "train.csv"]


def test_a_deleted_part_comes_back_and_an_edited_one_is_kept():
    split_file("in.csv", "out")
    before = snapshot("out")
    Path("out/test.csv").unlink()
    assert split_file("in.csv", "out").changed and snapshot("out") == before
    Path("out/test.csv").write_text("edited")
    with pytest.raises(SplitError, match="edited"):
        split_file("in.csv", "out")


def test_the_input_and_foreign_files_are_safe():
    Path("in.csv").rename("train.csv")
    with pytest.raises(SplitError, match="would replace the input"):
        split_file("train.csv", ".", force=True)
    Path("out").mkdir()
    Path("out/test.csv").write_text("mine")
    with pytest.raises(SplitError, match="did not write"):
        split_file("train.csv", "out")
    assert snapshot("out") == {"test.csv": b"mine"}


def test_an_input_whose_name_differs_only_in_case_is_safe():
    Path("in.csv").rename("Train.csv")
    with pytest.raises(SplitError, match="would replace the input"):
        split_file("Train.csv", ".", force=True)
    assert list(snapshot(".")) == ["Train.csv"]


@pytest.mark.parametrize("held", ["split.json", "train.csv", "test.csv", "split.lock"])
def test_a_file_that_cannot_be_renamed_leaves_all_whole(held, monkeypatch):
    split_file("in.csv", "out", key="id")
    people(3300).to_csv("in.csv", index=False)
    before, replace = snapshot("out"), Path.replace

    def as_on_windows(source, target):
        if Path("out", held).resolve() in (source.resolve(), Path(target).resolve()):
            raise PermissionError(13, "The file is being used by another process", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(SplitError, match="another process"):
        split_file("in.csv", "out", key="id")
    assert snapshot("out") == before and len(list(Path("out").iterdir())) == 4


@pytest.mark.parametrize("field", ["sizes", "options", "files", "input"])
def test_a_damaged_manifest_is_refused(cli, field):
    cli("split", "in.csv", "--out", "out")
    manifest = json.loads(Path("out/split.json").read_text())
    del manifest[field]
    Path("out/split.json").write_text(json.dumps(manifest))
    for command in (["split", "in.csv", "--out", "out"], ["check", "out"]):
        assert f"damaged: it lacks `{field}`" in cli(*command, status=2).stderr


def test_folds_that_numbers_cannot_describe_get_files():
    split_file("in.csv", "out", test=0.2, folds=2, repeats=2)
    expected = split(people(3000), test=0.2, folds=2, repeats=2)
    assert "fold" not in pd.read_csv("out/train.csv")
    for number, sides in enumerate(expected.cv):
        for name, rows in zip(("train", "val"), sides, strict=True):
            assert (
                pd.read_csv(f"out/fold{number}/{name}.csv")["id"].tolist() == expected.train["id"].iloc[rows].tolist()
            )


def test_a_format_with_no_columns_gets_files_for_its_folds():
    split_file("in.csv", "out", format="lines", folds=2)
    assert [len(Path(f"out/fold{fold}/val.csv").read_text().splitlines()) for fold in (0, 1)] == [1501, 1500]


def test_a_manifest_cannot_point_outside_its_folder():
    split_file("in.csv", "out")
    Path("precious.txt").touch()
    manifest = json.loads(Path("out/split.json").read_text())
    Path("out/split.json").write_text(json.dumps(manifest | {"files": {"../precious.txt": 0}}))
    split_file("in.csv", "out", seed=1, force=True)
    assert Path("precious.txt").exists()


def test_a_stored_format_1_manifest_is_still_ours():
    Path("out").mkdir()
    Path("out/split.json").write_bytes((Path(__file__).parent / "fixtures" / "format-1.json").read_bytes())
    Path("out/val.csv").touch()
    split_file("in.csv", "out", force=True)
    assert not Path("out/val.csv").exists()


@pytest.mark.parametrize(
    "edit", [lambda data: data + b"1,a,2,b\n", lambda data: data[:-9], lambda data: data.replace(b"cat", b"dog")]
)
def test_an_input_that_changes_between_the_passes(edit):
    split_file("in.csv", "out")
    before, changed = snapshot("out"), edit(Path("in.csv").read_bytes())

    def meddle(stage, done):
        time.sleep(0.02)
        Path("in.csv").write_bytes(changed)

    with pytest.raises(SplitError, match="changed while"):
        split_file("in.csv", "out", seed=1, force=True, progress=meddle)
    assert snapshot("out") == before


@posix_only
@pytest.mark.parametrize("name", ["in.csv", "in.parquet"])
def test_a_full_disk(name):
    people(3000).to_parquet("in.parquet")
    split_file(name, "out", key="id")
    before, command = snapshot("out"), [*COMMAND, "split", name, "-o", "out", "--key", "id", "--seed", "1", "--force"]
    limited = subprocess.run(["sh", "-c", 'ulimit -f 20; exec "$@"', "sh", *command], capture_output=True, text=True)
    assert limited.returncode == 2 and "too large" in limited.stderr and "Traceback" not in limited.stderr
    assert snapshot("out") == before and len(list(Path("out").iterdir())) == 4


# Sends itself a real signal just before its n-th change to the file system.
DYING = """
import os, sys, evenfold
left = [int(sys.argv[1])]
def count(event, arguments):
    if event in ("os.rename", "os.remove", "os.rmdir") and "out" in str(arguments[0]):
        left[0] -= 1
        if left[0] == 0:
            os.kill(os.getpid(), int(sys.argv[2]))
sys.addaudithook(count)
evenfold.split_file("grown.csv", "out", key="id")
"""


@posix_only
@pytest.mark.parametrize("how, steps", [("SIGKILL", range(1, 13)), ("SIGINT", (1, 4, 6, 9))])
def test_a_kill_at_any_step_never_mixes_old_and_new(how, steps):
    people(3300).to_csv("grown.csv", index=False)
    split_file("in.csv", "old", key="id")
    as_format_1("old/split.lock")  # So that each kill falls in an upgrade.
    old = snapshot("old")
    split_file("grown.csv", "old", key="id")
    parts = lambda files: {name: data for name, data in files.items() if name.endswith(".csv")}
    new = parts(snapshot("old"))
    for step in steps:
        Path(out := f"step{step}/out").mkdir(parents=True)
        for name, data in {
            **{f"out/{name}": data for name, data in old.items()},
            "grown.csv": Path("grown.csv").read_bytes(),
        }.items():
            Path(f"step{step}", name).write_bytes(data)
        run = subprocess.run(
            [sys.executable, "-c", DYING, str(step), str(getattr(signal, how).value)],
            cwd=f"step{step}",
            capture_output=True,
        )
        left = parts(snapshot(out))
        assert run.returncode and (left.items() <= parts(old).items() or left.items() <= new.items())
        if how == "SIGINT" or Path(out, "split.json").exists():
            assert left in (parts(old), new)
        split_file("grown.csv", out, key="id")
        assert parts(snapshot(out)) == new and len(list(Path(out).iterdir())) == 4

"""`check` knows where rows belong: pinned rows, folds by a column, and which value of a part column is train."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evenfold import check, split, split_file

ROWS = np.arange(120)
STUDY = pd.DataFrame({"site": np.array(list("ABCD"))[ROWS % 4], "dose": np.sin(ROWS).round(6), "day": ROWS})


def move_first_row(source, target):
    giver, taker = pd.read_csv(source), pd.read_csv(target)
    giver[1:].to_csv(source, index=False)
    pd.concat([taker, giver[:1]]).to_csv(target, index=False)


def failures(report):
    return [(each.kind, each.part) for each in report.findings if each.fails]


def test_a_pinned_row_that_was_moved_fails_and_is_cleaned():
    STUDY.to_csv("all.csv", index=False)
    split_file("all.csv", "out", pin={"test": {"site": ["d"]}})
    assert check("out").checks["pin"] == "passed"
    move_first_row("out/test.csv", "out/train.csv")
    report = check("out", clean="cleaned")
    assert failures(report) == [("pin", "train")] and report.leaking("train") == [90]
    assert "D" not in set(pd.read_csv("cleaned/train.csv")["site"])


def test_a_row_in_the_fold_of_another_site_fails():
    STUDY.to_csv("all.csv", index=False)
    split_file("all.csv", "out", folds="site", test=0.2)
    assert check("out").checks["folds"] == "passed"
    train = pd.read_csv("out/train.csv")
    train.loc[0, "fold"] = (train.loc[0, "fold"] + 1) % 4
    train.to_csv("out/train.csv", index=False)
    assert failures(check("out")) == [("folds", "train")]


def test_folds_with_files_of_their_own_are_checked_against_their_column():
    STUDY.assign(who=np.where(ROWS < 8, ROWS // 2, ROWS)).to_csv("all.csv", index=False)
    split_file("all.csv", "out", folds="site", group="who", pin={"test": {"site": ["D"]}})
    assert check("out").ok
    move_first_row("out/fold1/val.csv", "out/fold1/train.csv")
    assert ("folds", "fold1/val") in failures(check("out"))


def test_a_fresh_split_reports_on_its_pins_and_folds():
    checks = split(STUDY, folds="site", pin={"test": {"site": ["D"]}}).report().checks
    assert (checks["pin"], checks["folds"]) == ("passed", "passed")


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("is_train", True, False),
        ("IsTraining", 1, 0),
        ("in train", "yes", "no"),
        ("is_test", False, True),
        ("set", "learn", "eval"),
        ("set", "seen", "dev"),
        ("set", 1, 2),
    ],
)
def test_the_part_that_is_fitted_on_comes_first(column, first, second):
    report = check(STUDY.assign(**{column: [first] * 90 + [second] * 30}), part=column, time="day")
    assert report.ok and list(report.sizes.values()) == [90, 30]


def test_folds_of_files_are_checked_in_their_own_folders():
    for number in range(24):
        path = Path("sounds", "abc"[number % 3], f"clip{number}.wav")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"sound {number}")
    split_file("sounds", "by_class", folds="class")
    assert check("by_class").checks["folds"] == "passed"
    split_file("sounds", "out", folds=2, repeats=2, test=0.2)
    assert check("out").ok
    validated = next(Path("out/fold0/val").rglob("*.wav"))
    Path("out/fold0/train", validated.parent.name, "again.wav").write_bytes(validated.read_bytes())
    assert ("duplicate", "fold0/val") in failures(check("out"))

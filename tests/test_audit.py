import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import people

from evenfold import SplitError, check, split

WORDS = np.array([f"{a}{b}{c}" for a in "bcdfgklmnprst" for b in "aeiou" for c in ("n", "ll", "sh", "rt", "x", "ck")])


def survey(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 6)) * [1, 1, 10, 100, 0.01, 1], columns=list("abcdef"))
    text = [" ".join(random.choice(WORDS, random.integers(4, 14))) for _ in range(rows)]
    return table.assign(
        row_id=range(rows), text=text, kind=random.choice(list("xyz"), rows), y=random.integers(0, 2, rows)
    )


def rows_found(report, *kinds):
    return sum(finding.rows for finding in report.findings if finding.kind in kinds)


PLANTS = {
    "exact": lambda rows: rows,
    "fresh ids": lambda rows: rows.assign(row_id=rows["row_id"] + 10**6),
    "upper case": lambda rows: rows.assign(
        row_id=rows["row_id"] + 10**6, text=" " + rows["text"].str.upper().str.replace(" ", "  ")
    ),
    "jitter": lambda rows: rows.assign(
        **{name: rows[name] + np.random.default_rng(0).normal(0, 1e-7, len(rows)) for name in "abcdef"}, text=""
    ).drop(columns="text"),
    "one word more": lambda rows: rows.assign(text=rows["text"] + " please").drop(columns=list("abcdef")),
}


@pytest.mark.parametrize("how", PLANTS)
def test_planted_copies_are_found_with_no_option(how):
    table = survey()
    report = check({"train": table[:1600], "test": pd.concat([table[1600:], PLANTS[how](table[:80])], join="inner")})
    exact = how in ("exact", "fresh ids", "upper case")
    assert 78 <= rows_found(report, "duplicate" if exact else "near_duplicate") <= 80
    assert report.ok != exact and report.id_columns == ["row_id"]
    example = report.findings[0].examples[0]
    assert (example.part, example.other_part, example.row - 400) == ("test", "train", example.other_row)


def test_clean_splits_pass_and_seldom_drift():
    table = survey(600).drop(columns="text")
    reports = [split(table, seed=seed).report() for seed in range(100)]
    assert all(report.ok for report in reports) and sum(rows_found(report, "drift") > 0 for report in reports) <= 10


def test_duplicates_ignore_the_target_and_have_an_allowance():
    table = survey()
    parts = {"test": pd.concat([table[1000:], table[:2].assign(y=[9, table["y"][1]])]), "train": table[:1000]}
    assert "targets disagree in 1" in check(parts, target="y").findings[0].message
    assert check(parts, target="y", allow_duplicates="0.2%").ok and not check(parts, target="y", allow_duplicates=1).ok


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y", "%Y-%m-%dT%H:%M:%S", None])
@pytest.mark.parametrize("first", ["%Y-%m-%d", "%d/%m/%Y"])
def test_a_copy_is_found_however_its_date_is_spelled(first, spelling):
    table = survey(300).assign(day=pd.date_range("2024-01-01", periods=300).where(np.arange(300) % 50 > 0))
    train, test = table[:200], pd.concat([table[200:], table[:20]])
    train.to_csv("train.csv", index=False, date_format=first)
    test.to_csv("test.csv", index=False, date_format=spelling)
    report = check({"train": "train.csv", "test": "test.csv" if spelling else test}, group="day")
    assert (rows_found(report, "duplicate"), rows_found(report, "group")) == (20, 19)


def test_full_width_text_equals_plain():
    assert not check({"train": [{"text": "room 12"}], "test": [{"text": "\uff52oom \uff11\uff12"}]}).ok


def test_dates_that_fit_two_readings():
    train = survey(40)[["a", "b"]].assign(day=["01/02/2024", "03/04/2024"] * 20)
    assert not check({"train": train, "test": train[:1]}).ok
    assert not check({"train": train.assign(day=["1/2/2024", "13/4/2024"] * 20), "test": train[:1]}).ok
    with pytest.raises(SplitError, match=r"spell their dates differently.*01/02/2024"):
        check({"train": train.assign(day=["2024-02-01", "2024-04-03"] * 20), "test": train[:1]})


def test_a_table_of_ids_and_labels_has_no_false_duplicates():
    table = people()[["id", "label"]]
    assert check({"train": table[:150], "test": table[150:]}).ok
    assert rows_found(check({"train": table[:150], "test": table[147:]}), "duplicate") == 3


def test_ids_and_time_across_three_parts():
    table = people(90).assign(
        patient=[f"p{n // 4}" for n in range(90)], day=pd.date_range("2024-01-01", periods=90).strftime("%d/%m/%Y")
    )
    parts = {
        "train": table[:50],
        "val": pl.from_pandas(table[50:70]),
        "test": table[69:].assign(patient=lambda rows: rows["patient"].str.upper()),
    }
    report = check(parts, key="id", group="patient", time="day")
    found = {(each.kind, each.part): each.rows for each in report.findings if each.fails}
    assert found == {
        ("duplicate", "test"): 1,
        ("key", "test"): 1,
        ("group", "val"): 2,
        ("group", "test"): 3,
        ("time", "test"): 1,
    }


def test_warnings_do_not_fail_the_check():
    table = survey().assign(answer=lambda rows: rows["y"] * 10 + rows["a"] / 10)
    test = table[1500:].query("y == 0").assign(b=lambda rows: rows["b"] + 1)
    report = check({"train": table[:1500], "test": test}, target="y")
    found = {each.kind: each for each in report.findings}
    assert report.ok and set(found) == {"missing_class", "drift", "target_proxy"}
    assert set(found["drift"].columns) == {"b", "y", "answer"} and list(found["target_proxy"].columns) == ["answer"]


def test_what_could_not_run_is_not_passed():
    table = people()[["id", "label", "score"]]
    report = check({"train": table[:150], "test": table[150:]})
    assert {kind for kind, status in report.checks.items() if status == "passed"} == {"duplicate", "drift"}
    assert report.verdict == "No leak found by the check for duplicate"
    for test in (table[150:].drop(columns="label"), table[150:].assign(label=None)):
        report = check({"train": table[:150], "test": test}, target="label")
        assert (report.checks["missing_class"], report.checks["target_proxy"], report.findings) == (
            "not run",
            "passed",
            [],
        )
    report = check({"train": table[:150], "test": table[150:][["id"]]})
    assert report.checks["duplicate"] == "not run" and report.verdict == "No check for leaks could be run"
    with pytest.raises(SplitError, match="`test` lacks"):
        check({"train": table, "test": table.drop(columns="id")}, key="id")


def test_a_splits_own_report_uses_its_columns():
    table = people(400)
    assert split(table, stratify="label", group="patient", key="id").report().checks["group"] == "passed"
    report = split(pd.concat([table, table.assign(id=range(400))]), folds=3, duplicates="apart").report()
    assert not report.ok and "that a fold validates on" in report.findings[0].message


def test_large_text_files_read_in_pieces_give_the_same_findings():
    table = survey(3000).drop(columns="text").sample(110_000, replace=True, random_state=0, ignore_index=True)
    table = table.assign(row_id=table.index, a=table.index / 100 + 0.005, day="31/01/2024")
    parts = {
        "train": table[:100_000],
        "test": pd.concat([table[100_000:], table[:7], table[7:12].assign(b=table["b"] + 1e-7)]),
    }
    for name, part in parts.items():
        Path(f"{name}.csv").write_text(part.to_csv(index=False).replace("9,x,0\n", "9,x,0\n\n"))
    on_disk = check({name: f"{name}.csv" for name in parts}, target="y")
    assert (rows_found(on_disk, "duplicate"), rows_found(on_disk, "near_duplicate")) == (7, 5)
    assert [each.examples[0].text for each in on_disk.findings] == [
        each.examples[0].text for each in check(parts, target="y").findings
    ]
    assert "Distributions" in on_disk.to_html() and check(parts, leaks_only=True).checks["drift"] == "not run"


def test_the_command_reads_any_format_and_folders(cli):
    table = survey(300)
    table[:200].to_parquet("my_train.parquet")
    table[195:].to_csv("my_test.csv", index=False, sep=";", decimal=",")
    printed = json.loads(cli("check", "my_test.csv", "my_train.parquet", "--json", status=1).stdout)
    assert (printed["ok"], printed["findings"][0]["kind"], printed["findings"][0]["rows"]) == (False, "duplicate", 5)
    assert "line 2 of `my_test.csv` and train row 195" in printed["findings"][0]["examples"][0]["where"]
    for number, more in enumerate((["--column", "part"], ["--folds", "2", "--test", "0.2"], ["--folds", "3"])):
        cli("split", "my_test.csv", "-o", f"out{number}", "--key", "row_id", *more)
        assert (
            json.loads(cli("check", f"out{number}", "--json", "--report", "a.html").stdout)["checks"]["key"] == "passed"
        )
    assert "key: passed" in Path("a.html").read_text("utf-8")
    cli("check", "my_test.csv", status=2)
    cli("check", "out0", "--report", "my_test.csv", status=2)

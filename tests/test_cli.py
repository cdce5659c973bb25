import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import COMMAND, people

from evenfold import split, split_file


@pytest.mark.parametrize(
    "code",
    [
        "import evenfold",
        "from evenfold.cli import make_parser; make_parser().print_help()",
    ],
)
def test_starting_loads_nothing_heavy(code):
    loaded = subprocess.check_output(
        [sys.executable, "-c", code + "; import sys; print(*sys.modules)"], text=True
    ).split()
    assert "evenfold" in loaded and not {"sklearn", "scipy", "pandas", "matplotlib", "numpy", "polars"} & set(loaded)


def test_asking_for_spark_without_it_gives_the_install_command():
    code = "import sys; sys.modules['pyspark'] = None; import evenfold.spark"
    assert (
        'pip install ".[spark]"' in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_flags_reach_the_engine(cli):
    people().to_csv("in.csv", index=False)
    flags = "--test 10% --val 15 --part calib=0.1 --folds 3 --stratify score --bins 0.5,1,2 --seed 4 --json"
    printed = json.loads(cli("split", "in.csv", *flags.split()).stdout)
    assert printed == json.loads(Path("in_split/split.json").read_text())
    expected = split(
        people(), test=0.1, val=15, parts={"calib": 0.1}, folds=3, stratify="score", bins=[0.5, 1, 2], seed=4
    )
    assert printed["sizes"] == expected.sizes
    assert pd.read_csv("in_split/calib.csv")["id"].tolist() == expected["calib"]["id"].tolist()
    assert pd.read_csv("in_split/train.csv")["fold"].tolist() == expected.fold[expected.fold >= 0].tolist()


@pytest.mark.parametrize(
    "flags, error",
    [
        ("--stratify lable", "error: there is no column `lable` for --stratify\nhint: did you mean `label`?\n"),
        (
            "--group label --folds 5",
            "error: 5 folds need at least 5 groups, but `label` has 3\n"
            "hint: use --folds 3, or group by a finer column\n",
        ),
        ("--column Label", "error: the table already has a column `Label`\nhint: rename one of the two\n"),
        ("--seed x", "error: argument --seed: invalid int value: 'x'\nhint: see `evenfold split --help`\n"),
        ("--sheet A", "error: --sheet does not apply to delimited text\nhint: leave it out\n"),
        ("--part ../up=0.1", "error: `../up` cannot name a part\nhint: use letters, digits, `_` and `-`\n"),
    ],
)
def test_errors_name_flags_and_leave_no_output(cli, flags, error):
    people().to_csv("in.csv", index=False)
    result = cli("split", "in.csv", *flags.split(), status=2)
    assert (result.stderr, result.stdout) == (error, "") and not Path("in_split").exists()


def test_split_file_takes_every_option_of_split():
    ours, theirs = (inspect.signature(each).parameters for each in (split_file, split))
    assert [name for name in list(theirs)[1:] if ours.get(name) != theirs[name]] == []


def test_a_report_prints_its_verdict(cli):
    people().assign(text=[f"the very same sentence, number {n // 2}" for n in range(200)])[["text"]].to_csv(
        "in.csv", index=False
    )
    assert "This split leaks" in cli("split", "in.csv", "--duplicates", "apart", "--report", "audit.html").stdout


def test_cell_text_is_never_terminal_markup(cli):
    people().assign(label=["[bold]x[/]", "\x1b[2Jy"] * 100).to_csv("in.csv", index=False)
    printed = cli("split", "in.csv", "--stratify", "label").stdout
    assert "[bold]x[/]" in printed and "\\x1b[2Jy" in printed and "\x1b" not in printed


def test_an_ascii_locale():
    people().assign(类别=["猫", "狗"] * 100).to_csv("数据.csv", index=False)
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for arguments in (
        ["split", "数据.csv", "--stratify", "类别", "--key", "id"],
        ["check", "数据_split", "--report", "报告.html"],
    ):
        done = subprocess.run([*COMMAND, *arguments], env=os.environ | plain, capture_output=True)
        assert done.returncode == 0, done.stderr
    assert len(pd.read_csv("数据_split/test.csv")) == 40 and "猫" in Path("报告.html").read_text("utf-8")


def test_the_progress_bar_is_drawn_only_on_a_terminal(monkeypatch, capsys):
    from evenfold import progress

    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    for terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=terminal: answer)
        with progress.Bar() as bar:
            bar("reading", 0.5)
        assert ("reading" in capsys.readouterr().err) == terminal

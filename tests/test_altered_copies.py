"""A copy is still found when one of its columns was blanked or rewritten."""

import numpy as np
import pandas as pd
import pytest

from evenfold import check

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(400, 4)).round(4), columns=list("abcd")).assign(
    label=RANDOM.integers(0, 2, 400), loaded=pd.date_range("2024-01-01", periods=400, freq="s")
)
TRAIN, FRESH = TABLE[:300], TABLE[300:]
MIXED = pd.concat([TRAIN[:20], FRESH])


def positions(report, kind):
    return [each.positions for each in report.findings if each.kind == kind]


@pytest.mark.parametrize("as_files", [False, True])
def test_labels_that_are_withheld_hide_no_copy(as_files):
    parts = {"train": TRAIN, "test": MIXED.assign(label=np.nan)}
    if as_files:
        for name, part in parts.items():
            part.to_csv(f"{name}.csv", index=False)
    report = check(["train.csv", "test.csv"] if as_files else parts)
    assert not report.ok and positions(report, "duplicate") == [list(range(20))]


@pytest.mark.parametrize("change", [{"label": -1}, {"loaded": pd.date_range("2025-01-01", periods=120, freq="s")}])
def test_equal_measurements_are_warned_of(change):
    report = check({"train": TRAIN, "test": MIXED.assign(**change)})
    assert report.ok and positions(report, "near_duplicate") == [list(range(20))]


def test_fresh_measurements_pass():
    assert check({"train": TRAIN, "test": FRESH.assign(label=np.nan)}).checks["near_duplicate"] == "passed"

"""Every split passes its own check: through `.report()`, `check` on the parts, and `check` on its folder."""

import os

import numpy as np
import pandas as pd
import pytest
from test_audit import WORDS

from evenfold import check, split, split_file

# For each kind of split, options that suit `messy`.
KINDS = {
    "plain": {},
    "stratified": {"stratify": "label"},
    "two targets": {"stratify": ["label", "score"], "key": "id"},
    "together": {"duplicates": "together", "stratify": "label"},
    "apart": {"duplicates": "apart"},
    "stable": {"stable": True, "key": "id"},
    "grouped": {"group": "patient", "stratify": "label"},
    "exact": {"group": "patient", "exact": True},
    "linked": {"group": "patient", "link": "device"},
    "pinned": {"group": "patient", "pin": {"test": {"site": ["A"]}}},
    "by site": {"folds": "site"},
    "repeated": {"folds": 3, "repeats": 2, "group": "patient"},
    "similar": {"similar": "text", "threshold": 0.5},
    "paired": {"pairs": "pairs.csv", "key": "id"},
    "blocks": {"place": ["lon", "lat"], "block": "40km"},
    "buffered": {"place": ["lon", "lat"], "buffer": "8km"},
    "timed": {"time": "day"},
    "purged": {"time": "day", "until": "known", "gap": "3d"},
    "monthly": {"time": "day", "gap": "1mo"},
    "both ways": {"time": "day", "until": "known", "gap": "2d", "folds": 3, "forward": False},
    "backtest": {"time": "day", "folds": 3, "horizon": "20d", "window": "90d", "gap": "1d"},
    "per site": {"time": "day", "per": "site", "gap": "2d", "until": "known"},
    "last of each": {"time": "day", "per": "patient", "test": 1},
    "unseen and later": {"time": "day", "group": "patient", "gap": "2d"},
}
CHECKED = {"key", "group", "link", "exact", "similar", "threshold", "pairs", "place", "block", "buffer"}
CHECKED |= {"time", "until", "gap", "per"}
SIZES = [
    {"test": 0.2},
    {"test": 0.2, "val": 0.15},
    {"test": 0.2, "folds": 3},
    {"folds": 4},
    {"test": 0.2, "train": 0.6},
]


def messy(seed, rows=240):
    """A table with respelled groups, reworded texts, and copies under fresh ids, some with another label."""
    random = np.random.default_rng(seed)
    who, day = (
        random.integers(0, rows // 3, rows),
        pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 500, rows), "D"),
    )
    stems = [" ".join(random.choice(WORDS, 6)) for _ in range(rows)]
    table = pd.DataFrame(
        {
            "patient": [
                random.choice([f"José{n}", f"JOSE\u0301{n}", f" josé{n}"]) if n % 2 else f"{n:0{random.integers(1, 5)}}"
                for n in who
            ],
            "device": [f"d{n}" if n < 30 else None for n in random.integers(0, 200, rows)],
            "site": np.array(list("ABCDE"))[who % 5],
            "text": [f"{stems[n]} {random.choice(WORDS)}" for n in random.integers(0, rows, rows)],
            "lon": random.uniform(10, 13, rows).round(4),
            "lat": random.uniform(50, 52, rows).round(4),
            "day": day.strftime("%Y-%m-%d"),
            "known": (day + pd.to_timedelta(random.integers(0, 9, rows), "D")).strftime("%Y-%m-%d"),
            "score": random.lognormal(size=rows).round(3),
        }
    )
    copies = table.sample(rows // 8, random_state=seed)
    table = pd.concat([table, copies.assign(text=copies["text"].str.upper())], ignore_index=True)
    return table.assign(id=random.permutation(len(table)), label=random.choice(["cat", "dog"], len(table)))


def assert_sound(report, options):
    excused = {"duplicate"} if options.get("stable") or options.get("duplicates") == "apart" else set()
    assert not [each.message for each in report.findings if each.fails and each.kind not in excused]
    asked = {"key", "group", "link", "similar", "pairs", "place", "time"} & set(options)
    assert {report.checks[kind] for kind in asked} <= {"passed"}, report


@pytest.mark.parametrize("turn", range(int(os.environ.get("EXAMPLES", 10)) // 10))
@pytest.mark.parametrize("kind", KINDS)
def test_every_split_passes_its_own_check(kind, turn):
    seed = list(KINDS).index(kind) + 101 * turn
    table, suffix = messy(seed), ["csv", "parquet", "jsonl"][seed % 3]
    options = SIZES[seed % len(SIZES)] | KINDS[kind] | {"seed": seed}
    pd.DataFrame(np.random.default_rng(seed).integers(0, len(table), (60, 2))).to_csv(
        "pairs.csv", index=False, header=["a", "b"]
    )
    made = split(table, **options)
    assert_sound(made.report(), options)

    parts = {name: made[name] for name in made.sizes if name != "unused"}
    if len(parts) > 1:
        shared = {name: value for name, value in options.items() if name in CHECKED}
        assert_sound(check(parts, target=options.get("stratify"), leaks_only=True, **shared), options)

    writers = {"csv": table.to_csv, "parquet": table.to_parquet}
    path = f"all.{suffix}"
    writers[suffix](path, index=False) if suffix in writers else table.to_json(path, orient="records", lines=True)
    split_file(path, "out", **options)
    assert_sound(check("out"), options)

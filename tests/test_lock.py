import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import assert_whole, cells, class_table, ks_distance, people, snapshot
from test_lock_recognition import as_format_1

from evenfold import SplitError, adopt, split

LOCK = Path("split.lock")
FIXTURES = Path(__file__).parent / "fixtures"


def locked(table, **options):
    return split(table, **{"key": "id", "lock": LOCK, **options})


@pytest.mark.parametrize("options", [{"test": 0.2}, {"test": 0.15, "val": 0.15}, {"test": 0.2, "folds": 4}])
@pytest.mark.parametrize("group", [None, "patient"])
def test_nobody_moves_and_new_rows_repair_the_balance(options, group):
    table, before = people(1500), []
    for rows in (300, 340, 420, 900, 1500):
        result = locked(table[:rows][::-1], stratify="label", group=group, **options)
        now = cells(result)[::-1]
        assert now[: len(before)].tolist() == list(before)
        assert result.to_dict()["lock"] | {"shortfall": 0} == {
            "kept": len(before),
            "new": rows - len(before),
            "absent": 0,
            "shortfall": 0,
        }
        counts, before = class_table(now, table["label"][:rows]), now
        if group:
            assert_whole(now, table[group][:rows])
        else:
            assert np.abs(counts - np.outer(counts.sum(axis=1), counts.sum(axis=0)) / rows).max() <= 1


def test_numbers_and_tags_stay_balanced_as_data_grows():
    table = people(6000).assign(a=np.arange(6000) % 7 == 0, b=np.arange(6000) % 3 == 0)
    for rows in (2000, 2020, 6000):
        train, test = locked(table[:rows], stratify="score")
        assert len(test) == rows // 5 and ks_distance(train["score"], test["score"]) < 0.012
        test = locked(table[:rows], stratify=["a", "b"], lock="tags.lock").test
        assert len(test) == rows // 5 and abs(test["a"].sum() - rows / 35) < 1.5


def test_the_first_locked_split_is_the_ordinary_one():
    assert (locked(people(), stratify="label").part == split(people(), key="id", stratify="label").part).all()


def test_known_ids_keep_their_place_through_relabelling_and_absence():
    table = people()
    first = locked(table, stratify="label")
    assert locked(table[50:], stratify="label").to_dict()["lock"]["absent"] == 50
    relabelled = locked(table.assign(label=first.part), stratify="label")
    assert (relabelled.part == first.part).all() and relabelled.to_dict()["lock"]["shortfall"] > 0


def test_a_new_row_follows_its_group_even_when_the_old_rows_are_gone():
    first = locked(people(), group="patient")
    assert (locked(people().assign(id=range(200)), group="patient").part == first.part).all()


def test_a_run_that_names_no_size_takes_the_locks():
    first = locked(people(), train=0.7, val=0.1, test=0.2)
    assert locked(people()).sizes == locked(people(), val="10%", test=0.2).sizes == first.sizes


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda table: table, {"test": 0.3}, "made with test 0.2, not test 0.3"),
        (lambda table: table, {"seed": 1}, "seed=0, not seed=1"),
        (lambda table: table, {"exact": True}, "no `exact`, not exact=True"),
        (lambda table: table, {"key": "score"}, "key `id`, not"),
        (lambda table: table.assign(id=range(200), patient=range(200)), {}, "knows none of these rows"),
        (
            lambda table: table.assign(patient=np.arange(200) // 20),
            {},
            r"locked apart: `id` = `\d+` in test and .* in train",
        ),
    ],
)
def test_refusals_leave_the_lock_untouched(change, options, message):
    locked(people(), group="patient")
    before = snapshot(".")
    with pytest.raises(SplitError, match=message):
        locked(change(people()), group="patient", **options)
    assert snapshot(".") == before and len(list(Path().iterdir())) == 1


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: b"", lambda data: data[:300] + b"\0" * 8 + data[308:]]
)
def test_a_damaged_lock_is_refused(damage):
    locked(people())
    LOCK.write_bytes(damaged := damage(LOCK.read_bytes()))
    with pytest.raises(SplitError, match="damaged"):
        locked(people())
    assert LOCK.read_bytes() == damaged


def test_a_newer_format_is_refused():
    locked(people())
    header = json.loads(pq.read_metadata(LOCK).metadata[b"evenfold.lock"])
    pq.write_table(
        pq.read_table(LOCK).replace_schema_metadata({"evenfold.lock": json.dumps(header | {"format": 3})}), LOCK
    )
    with pytest.raises(SplitError, match="format 3"):
        locked(people())


def test_the_stored_format_1_lock_opens_whole():
    """The fixture grew in two steps, so a fresh split would place its rows otherwise. Never make it again."""
    shutil.copy(FIXTURES / "format-1.lock", LOCK)
    table = pd.read_csv(FIXTURES / "format-1.csv")
    result = locked(table[["id", "patient"]], group="patient", seed=7)
    assert result.part.tolist() == table["part"].tolist() and result.fold.tolist() == table["fold"].tolist()
    assert result.to_dict()["lock"]["new"] == 0


def test_adopting_another_tools_split():
    table = people(400)
    assert adopt({"train": table[:163], "test": table[163:200]}, key="id", lock=LOCK) == {"train": 163, "test": 37}
    with pytest.raises(SplitError, match="made with"):
        locked(table, test=0.5)
    result = locked(table, test=0.2, stratify="label")
    assert result.part[:200].tolist() == ["train"] * 163 + ["test"] * 37 and result.sizes["test"] == 80
    with pytest.raises(SplitError, match="already exists"):
        adopt({"train": table[:5], "test": table[5:]}, key="id", lock=LOCK)
    with pytest.raises(SplitError, match="1 id in two parts, such as `1004`"):
        adopt({"train": table[:5], "test": table[4:]}, key="id", lock="other.lock")


def test_the_command_line_locks_unasked(cli):
    table = people(400)
    table[:150].to_csv("train.csv", index=False)
    table[150:200].to_csv("test.csv", index=False)
    table.to_csv("all.csv", index=False)
    cli("adopt", "train.csv", "test.csv", "--key", "id", "--lock", "out/split.lock")
    command = ["split", "all.csv", "--key", "id", "--test", "0.25", "--out", "out"]
    assert "200 rows kept, 200 new" in cli(*command).stdout
    assert set(table["id"][150:200]) < set(pd.read_csv("out/test.csv")["id"])
    people(500).to_csv("all.csv", index=False)
    assert "400 rows kept, 100 new" in cli(*command).stdout
    before = snapshot("out")
    cli(*command)
    cli(*command, "--seed", "1", status=2)
    cli("split", "all.csv", "--out", "out", status=2)
    assert snapshot("out") == before
    assert "started over" in cli(*command, "--seed", "1", "--force").stdout
    assert "500 rows kept" in cli(*command, "--seed", "1").stdout


GROWER = """
import sys, numpy as np, evenfold
start = int(sys.argv[1])
for step in range(int(sys.argv[2])):
    ids = np.append(np.arange(20_000), start + step * 50 + np.arange(50))
    parts = evenfold.split(ids, key=ids, lock="split.lock").part
    print(start + step * 50, "".join(part[1] for part in parts[-50:]), flush=True)
"""


def grower(start, steps):
    return subprocess.Popen([sys.executable, "-c", GROWER, str(start), str(steps)], stdout=subprocess.PIPE, text=True)


def assert_still_there(reports):
    ids = np.concatenate([int(line.split()[0]) + np.arange(50) for line in reports])
    result = split(ids, key=ids, lock=LOCK)
    assert result.to_dict()["lock"]["new"] == 0
    assert "".join(part[1] for part in result.part) == "".join(line.split()[1] for line in reports)


def test_runs_at_once_and_kills_lose_no_reported_assignment():
    first = split(ids := np.arange(20_000), key=ids, lock=LOCK)
    as_format_1(LOCK)  # So that the runs race to upgrade it.
    reports = [line for run in [grower(n * 10**6, 25) for n in (1, 2, 3)] for line in run.communicate()[0].splitlines()]
    assert len(reports) == 75
    for turn in range(5):
        as_format_1(LOCK)
        with grower((turn + 4) * 10**6, 10_000) as run:
            reports.append(run.stdout.readline())
            time.sleep(0.011 * turn)
            run.kill()
            reports += [line for line in run.stdout if line.endswith("\n")]
        assert_still_there(reports)
    assert (split(ids, key=ids, lock=LOCK).part == first.part).all()

"""What a lock costs as data grows: at most three times a split with no lock, and 30 bytes a row."""

import shutil

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job

IDS = {"key": {"key": "id"}, "group": {"group": "patient"}, "both": {"key": "image", "group": "patient"}}


@job("python: lock, 1% added to 5M rows with a key, against a split with no lock", ids="key")
@job("python: lock, 1% added to 5M rows with groups alone, against a split with no lock", ids="group")
@job("python: lock, 1% added to 5M rows with text keys and groups, against a split with no lock", ids="both")
def grown(ids, rows=5_000_000):
    frame = data.frame(rows + rows // 100).assign(patient=lambda table: table["id"] // 5)
    if ids == "both":  # Capitals give every key a loose form of its own, which makes the largest lock.
        frame["image"] = "IMG_" + frame["id"].astype(str)
    split = lambda table, lock: tuple(evenfold.split(table, stratify="label", lock=lock, **IDS[ids]))
    first, lock = data.cached(f"{rows}-{ids}-2.lock", lambda path: split(frame[:rows], path)), data.OUT / "grown.lock"

    def reset():
        data.clear_output()
        shutil.copy(first, lock)

    size = lambda ours, theirs: f"the lock takes {first.stat().st_size / 1e6:.0f} MB"
    peers = {"evenfold, no lock": lambda: split(frame, None)}
    return Race(lambda: split(frame, lock), peers, "0.33x", remark=size, reset=reset)

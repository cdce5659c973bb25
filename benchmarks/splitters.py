"""`evenfold.model_selection` against the scikit-learn class of the same name."""

from itertools import islice

import numpy as np
from sklearn import model_selection as sk

from benchmarks import data
from benchmarks.harness import Race, job
from evenfold import model_selection as ours

SHUFFLED = {"shuffle": True, "random_state": 0}
SEEDED = {"n_splits": 3, "random_state": 0}
CASES = [
    ("KFold", {}),
    ("KFold", SHUFFLED),
    ("StratifiedKFold", {}),
    ("StratifiedKFold", SHUFFLED),
    ("GroupKFold", {}),
    ("StratifiedGroupKFold", {}),
    ("RepeatedKFold", {"n_repeats": 2, "random_state": 0}),
    ("RepeatedStratifiedKFold", {"n_repeats": 2, "random_state": 0}),
    ("ShuffleSplit", SEEDED),
    ("StratifiedShuffleSplit", SEEDED),
    ("GroupShuffleSplit", SEEDED),
    ("LeaveOneOut", {}),
    ("LeavePOut", {"p": 2}),
    ("LeaveOneGroupOut", {}),
    ("LeavePGroupsOut", {"n_groups": 2}),
    ("TimeSeriesSplit", {}),
    ("PredefinedSplit", {}),
]
TARGETS = {"KFold, shuffled": "5x", "StratifiedKFold, shuffled": "5x", "StratifiedShuffleSplit": "8x"}


def race(name, arguments, rows, target):
    """Take at most ten splits. There is a group for every ten rows, up to 10,000."""
    y, groups = data.uneven_groups(rows, min(rows // 10, 10_000))
    arguments = {"test_fold": np.arange(rows) % 5} if name == "PredefinedSplit" else arguments
    given = (y, y, groups if "Group" in name else None)
    run = lambda module: lambda: sum(1 for _ in islice(getattr(module, name)(**arguments).split(*given), 10))
    return Race(run(ours), {"scikit-learn": run(sk)}, target, lambda splits, _: f"{splits} splits")


for name, arguments in CASES:
    title = name + ", shuffled" * (arguments is SHUFFLED)
    for size, rows in {"1k": 1_000, "100k": 100_000, "1M": 1_000_000, "10M": 10_000_000}.items():
        target = TARGETS.get(title, "2x") if size == "10M" else "2x"
        job(f"splitter: {title}, {size}", name=name, arguments=arguments, rows=rows, target=target)(race)


def frames(rows):
    frame = data.frame(rows)
    run = lambda module: lambda: module.train_test_split(frame, stratify=frame["label"], random_state=0)
    return Race(run(ours), {"scikit-learn": run(sk)}, "8x" if rows == 1_000_000 else "2x")


for size, rows in data.SIZES.items():
    job(f"splitter: train_test_split on a frame, {size}", rows=rows)(frames)

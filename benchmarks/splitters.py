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
# scikit-learn's own rows need its generator, so a plain shuffle can only draw level. A Generator frees us of that.
SAME_ROWS_TARGETS = {"StratifiedKFold, shuffled": "2.5x", "StratifiedShuffleSplit": "4x"}
GENERATOR_TARGETS = {"KFold, shuffled": "5x", "StratifiedKFold, shuffled": "5x", "StratifiedShuffleSplit": "8x"}
SIZES = {"1k": 1_000, "1M": 1_000_000, "10M": 10_000_000}


def our_seed(generator):
    return {"random_state": np.random.default_rng(0)} if generator else {}


def race(name, arguments, rows, target, generator=False):
    """Take at most ten splits. There is a group for every ten rows, up to 10,000."""
    y, groups = data.uneven_groups(rows, min(rows // 10, 10_000))
    arguments = {"test_fold": np.arange(rows) % 5} if name == "PredefinedSplit" else arguments
    given = (y, y, groups if "Group" in name else None)

    def run(module, seed):
        return lambda: sum(1 for _ in islice(getattr(module, name)(**arguments | seed).split(*given), 10))

    return Race(
        run(ours, our_seed(generator)), {"scikit-learn": run(sk, {})}, target, lambda splits, _: f"{splits} splits"
    )


def frames(rows, target, generator=False):
    frame = data.frame(rows)

    def run(module, seed):
        return lambda: module.train_test_split(frame, stratify=frame["label"], **{"random_state": 0} | seed)

    return Race(run(ours, our_seed(generator)), {"scikit-learn": run(sk, {})}, target)


for name, arguments in CASES:
    title = f"{name}, shuffled" if arguments is SHUFFLED else name
    for size, rows in SIZES.items():
        if size == "10M" and title not in {*SAME_ROWS_TARGETS, *GENERATOR_TARGETS}:
            continue
        case = {"name": name, "arguments": arguments, "rows": rows}
        if "random_state" not in arguments:
            job(f"splitter: {title}, {size}", **case, target="2x")(race)
            continue
        target = SAME_ROWS_TARGETS.get(title, "1x") if rows >= 1_000_000 else "1x"
        job(f"splitter: {title}, same rows, {size}", **case, target=target)(race)
        target = GENERATOR_TARGETS.get(title, "2x") if size == "10M" else "2x"
        job(f"splitter: {title}, Generator, {size}", **case, target=target, generator=True)(race)

for size, rows in data.SIZES.items():
    title = "splitter: train_test_split on a frame"
    job(f"{title}, same rows, {size}", rows=rows, target="4x" if rows >= 1_000_000 else "1x")(frames)
    job(f"{title}, Generator, {size}", rows=rows, target="8x" if size == "1M" else "2x", generator=True)(frames)

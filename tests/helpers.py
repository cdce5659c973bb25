"""Tables to test on, and the invariants that every interface must keep."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import strategies as st

COMMAND = [sys.executable, "-m", "evenfold"]


def people(rows=200, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + 1000,
            "label": random.choice(["cat", "dog", "owl"], rows, p=[0.6, 0.3, 0.1]),
            "score": random.lognormal(size=rows).round(4),
            "patient": [f"p{number}" for number in random.integers(0, max(rows // 3, 1), rows)],
        }
    )


def uneven(groups, rows, classes=4, seed=0):
    random = np.random.default_rng(seed)
    weights = random.lognormal(0, 1, groups)
    group = np.concatenate([np.arange(groups), random.choice(groups, rows - groups, p=weights / weights.sum())])
    label = np.where(random.random(rows) < 0.5, group % classes, random.integers(0, classes, rows))
    return pd.DataFrame({"id": np.arange(rows), "group": group, "label": label})


@st.composite
def tables(draw):
    sizes = draw(st.lists(st.integers(1, 40), min_size=1, max_size=draw(st.sampled_from([4, 12, 70]))))
    labels = np.repeat([f"c{code}" for code in range(len(sizes) + 1)], [*sizes, 30])
    return people(len(labels), draw(st.integers(0, 99))).assign(label=np.random.default_rng(0).permutation(labels))


def requests():
    share = st.integers(3, 20).map(lambda percent: percent / 100)
    optional = {
        "test": share,
        "val": share,
        "parts": st.fixed_dictionaries({"calib": share}),
        "folds": st.integers(2, 7),
    }
    return st.fixed_dictionaries({"seed": st.integers(0, 999)}, optional=optional)


def cells(split):
    return np.char.add(split.part, split.fold.astype(str))


def class_table(places, labels):
    return pd.crosstab(np.asarray(labels), np.asarray(places)).to_numpy()


def assert_within_rounding(counts, sizes=None):
    """`counts` is labels by places."""
    sizes = counts.sum(axis=0) if sizes is None else np.asarray(sizes)
    assert (np.abs(counts * sizes.sum() - np.outer(counts.sum(axis=1), sizes)) < sizes.sum()).all(), counts


def assert_exactly_stratified(split, labels):
    assert_within_rounding(class_table(cells(split), labels))
    assert_within_rounding(class_table(split.part, labels))


def assert_tags_within_rounding(places, matrix):
    names, sizes = np.unique(places, return_counts=True)
    assert_within_rounding(np.stack([np.asarray(matrix)[places == name].sum(axis=0) for name in names], axis=1), sizes)


def assert_whole(places, ids):
    assert (pd.Series(places).groupby(np.asarray(ids)).nunique() == 1).all()


def snapshot(folder):
    """Return every visible file below a folder, with its bytes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path for path in files}
    return {name: path.read_bytes() for name, path in named.items() if not name.startswith(".")}


def ks_distance(first, second):
    points = np.concatenate([first, second])
    return np.abs(
        np.subtract(*(np.sort(each).searchsorted(points, "right") / len(each) for each in (first, second)))
    ).max()

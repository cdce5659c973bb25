"""Groups and tags: speed, and the error |count / its share - 1| over all parts and labels."""

import numpy as np
import scipy.sparse
from sklearn import model_selection as sk

import evenfold
from benchmarks import data
from benchmarks.harness import Race, job


def errors(cells, matrix, shares):
    counts = np.stack([np.asarray(matrix[cells == cell].sum(axis=0)).ravel() for cell in range(len(shares))])
    return np.abs(counts / np.outer(shares, counts.sum(axis=0)) - 1)


def fold_numbers(splits, rows):
    folds = np.empty(rows, int)
    for fold, (_, test) in enumerate(splits):
        folds[test] = fold
    return folds


def compare(measure):
    def remark(*results):
        ours, theirs = (
            (np.mean([e.mean() for e in found]), max(e.max() for e in found)) for found in map(measure, results)
        )
        return f"mean error {ours[0]:.3g} against {theirs[0]:.3g}; worst {ours[1]:.3g} against {theirs[1]:.3g}"

    return remark


@job("groups: 10M rows, 50,000 groups, 5 folds", rows=10_000_000, count=50_000, target="2x")
@job("groups: 1M rows, 50,000 groups, 5 folds", rows=1_000_000, count=50_000, target="25x")
@job("groups: 1k rows, 100 groups, 5 folds", rows=1_000, count=100, target="2x")
def _(rows, count, target):
    y, groups = data.uneven_groups(rows, count)
    ours = lambda: evenfold.split(y, folds=5, stratify=y, group=groups).fold
    peer = lambda: fold_numbers(sk.StratifiedGroupKFold(5).split(y, y, groups), rows)
    measure = lambda folds: [errors(folds, np.eye(8, dtype=np.int8)[y], [0.2] * 5)]
    return Race(ours, {"StratifiedGroupKFold": peer}, target, compare(measure))


@job("groups: 100,000 rows, 20,000 groups, 10,000 rare classes, 5 folds")
def _():
    rows = 100_000
    y, groups = data.rng().permutation(rows) % 10_000, data.rng(1).integers(0, 20_000, rows)
    ours = lambda: evenfold.split(y, folds=5, stratify=y, bins="classes", group=groups).fold
    peer = lambda: fold_numbers(sk.StratifiedGroupKFold(5).split(y, y, groups), rows)
    matrix = scipy.sparse.csr_array((np.ones(rows), (np.arange(rows), y)))
    return Race(ours, {"StratifiedGroupKFold": peer}, remark=compare(lambda folds: [errors(folds, matrix, [0.2] * 5)]))


@job("groups: 1M rows, 200,000 groups, 100,000 rare classes, 5 folds, against a tenth of the size")
def _():
    def make(rows):
        y, groups = data.rng().permutation(rows) % (rows // 10), data.rng(1).integers(0, rows // 5, rows)
        return lambda: evenfold.split(y, folds=5, stratify=y, bins="classes", group=groups).fold

    return Race(make(1_000_000), {"evenfold, 100,000 rows": make(100_000)}, "2 s")


@job("groups: 20 tables of 25 to 500 groups, 70/15/15, `tolerance=0`")
def _():
    import splitkit

    shapes = [(count, classes) for count in (25, 50, 100, 200, 500) for classes in (3, 5, 8, 12)]
    tables = [data.uneven_groups(40 * count, count, classes, seed, 0.5) for seed, (count, classes) in enumerate(shapes)]

    def ours():
        splits = (evenfold.split(y, val=0.15, test=0.15, stratify=y, group=groups, tolerance=0) for y, groups in tables)
        return [(split.part == "val") + 2 * (split.part == "test") for split in splits]

    def peer():
        results = (splitkit.split(groups=groups, y=y, class_weights="uniform", seed=0) for y, groups in tables)
        return [result.item_mask("val") + 2 * result.item_mask("test") for result in results]

    def measure(results):
        matrices = (y[:, None] == np.unique(y) for y, _ in tables)
        return [errors(cells, matrix, [0.7, 0.15, 0.15]) for cells, matrix in zip(results, matrices, strict=True)]

    return Race(ours, {"splitkit": peer}, "20x", compare(measure))


@job("tags: 7,000 rows, 300 labels, 5 folds", make=lambda: data.tag_matrix(7_000, 300, 5), target="2x")
@job("tags: bibtex, 5 folds", make=lambda: data.real("bibtex_labels.csv").iloc[:, 1:].to_numpy(), target="2x")
@job("tags: 100,000 rows, 50 labels, 5 folds", make=lambda: data.tag_matrix(100_000, 50), target="4x")
@job("tags: 1k rows, 20 labels, 5 folds", make=lambda: data.tag_matrix(1_000, 20), target="2x")
def _(make, target):
    from iterstrat.ml_stratifiers import MultilabelStratifiedKFold

    y = make()
    peer = lambda: fold_numbers(MultilabelStratifiedKFold(5, shuffle=True, random_state=0).split(y, y), len(y))
    remark = compare(lambda folds: [errors(folds, y, [0.2] * 5)])
    return Race(lambda: evenfold.split(y, folds=5, stratify=y).fold, {"iterative-stratification": peer}, target, remark)


def sparse_tags(rows):
    weights = 1 / np.arange(1, 5001) ** 0.8
    columns = data.rng().choice(5000, 3 * rows, p=weights / weights.sum())
    return scipy.sparse.csr_array((np.ones(3 * rows, bool), (np.arange(3 * rows) // 3, columns)), (rows, 5000))


@job("growth: 1M rows with 5,000 sparse tags")
def _():
    large, small = sparse_tags(1_000_000), sparse_tags(100_000)
    split = lambda y: evenfold.split(y, folds=5, stratify=y).fold
    remark = lambda folds, _: "mean error {:.3g}; worst {:.3g}".format(
        *_mean_and_worst(errors(folds, large, [0.2] * 5))
    )
    return Race(lambda: split(large), {"evenfold, a tenth of it": lambda: split(small)}, "0.1x", remark)


def _mean_and_worst(found):
    return found.mean(), found.max()


@job("growth: 10M rows in 5M groups")
def _():
    large, small = data.uneven_groups(10_000_000, 5_000_000), data.uneven_groups(1_000_000, 500_000)
    split = lambda y, groups: evenfold.split(y, folds=5, stratify=y, group=groups).fold
    return Race(lambda: split(*large), {"evenfold, a tenth of it": lambda: split(*small)}, "0.1x")

"""Each fast routine against a slow, obvious twin."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from helpers import assert_within_rounding
from hypothesis import given
from hypothesis import strategies as st

from evenfold.core import arrays, rounding
from evenfold.core.cuts import cut
from evenfold.core.quotas import quotas
from evenfold.core.ranks import order, permutation, position_ranks
from evenfold.core.sizes import Layout, lay_out


def merit(table, class_sizes, layout):
    """Promise 3's preferences in order. Less is better."""
    train, held = table[:, layout.first_train :], table[:, : layout.first_train]
    rows = class_sizes.sum()
    error = ((table * rows - np.outer(class_sizes, layout.sizes)) ** 2).sum()
    return (train.sum(axis=1) == 0).sum(), (held == 0).sum(), (train == 0).sum(), error


def every_rounding(class_sizes, layout):
    rows, sizes = class_sizes.sum(), np.array(layout.sizes)

    def choices(size):
        for row in product(*({size * each // rows, -(-size * each // rows)} for each in sizes)):
            in_train = sum(row[layout.first_train :]) * rows - size * sizes[layout.first_train :].sum()
            if sum(row) == size and abs(in_train) < rows:
                yield row

    return (np.array(table) for table in product(*map(choices, class_sizes)) if (np.sum(table, axis=0) == sizes).all())


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.sampled_from([(30,), (10, 25), (20, 20), ()]),
    st.sampled_from([0, 2, 3]),
    st.integers(0, 99),
)
def test_quotas_are_the_best_of_all_roundings(sizes, percents, folds, seed):
    class_sizes = np.array([*sizes, 7])
    layout = lay_out(int(class_sizes.sum()), {f"p{i}": Fraction(each, 100) for i, each in enumerate(percents)}, folds)
    best = min(merit(table, class_sizes, layout) for table in every_rounding(class_sizes, layout))
    assert merit(quotas(class_sizes, layout, seed), class_sizes, layout) == best


@pytest.mark.parametrize("ordered", [False, True])
def test_quotas_of_any_size_keep_their_margins(ordered):
    random = np.random.default_rng(0)
    for seed in range(150):
        class_sizes = np.append(random.integers(1, random.choice([3, 10, 300]), random.choice([3, 40, 300])), 30)
        shares = {f"p{i}": Fraction(int(random.integers(2, 20)), 100) for i in range(random.integers(0, 4))}
        layout = lay_out(int(class_sizes.sum()), shares, int(random.choice([0, 2, 7])))
        table = quotas(class_sizes, layout, seed, ordered=ordered)
        assert table.sum(axis=0).tolist() == list(layout.sizes)
        assert (table.sum(axis=1) == class_sizes).all()
        assert_within_rounding(table)
        assert_within_rounding(
            np.stack([each.sum(axis=1) for each in np.split(table, [layout.first_train], axis=1)], 1)[
                :, int(not shares) :
            ]
        )


def test_a_long_tail_is_rounded_without_bias():
    class_sizes = np.repeat([2, 3, 4, 7, 500], [60, 60, 60, 60, 1])
    layout = lay_out(int(class_sizes.sum()), {"test": Fraction(1, 5), "val": Fraction(1, 10)})
    mean = np.mean([quotas(class_sizes, layout, seed) for seed in range(100)], axis=0)
    for size in (2, 3, 4, 7):
        assert mean[class_sizes == size].mean(axis=0) / size == pytest.approx([0.2, 0.1, 0.7], abs=0.01)


def test_lone_rows_stay_in_train_among_many_classes():
    class_sizes = np.repeat([1, 7], [40, 400])
    assert (quotas(class_sizes, lay_out(2840, {"test": Fraction(1, 5)}), 0)[:40, 0] == 0).all()


def test_carried_rounding_keeps_every_running_sum_within_one():
    random = np.random.default_rng(0)
    table = rounding.fixed_shares(
        random.integers(1, 9, 500), np.array([3, 11, 20, 50]), random.integers(0, 1 << 40, 500)
    )
    error = rounding.round_carried(table, 0) * rounding.ONE - table
    assert np.abs(error.cumsum(axis=0)).max() < rounding.ONE > np.abs(error.cumsum(axis=1)).max()


def test_kept_rows_are_a_floor_and_new_rows_go_where_they_are_lacking():
    kept = np.array([[30, 20], [0, 30]])
    assert quotas(np.array([60, 40]), Layout(("test",), (20, 80)), 0, kept=kept).tolist() == [[30, 30], [8, 32]]


@pytest.mark.parametrize("rows, strata_count, wide", [(50, 3, False), (40_000, 5, True), (600_000, 40, False)])
def test_cut_takes_each_stratum_in_order_of_rank(rows, strata_count, wide):
    random = np.random.default_rng(0)
    strata = random.integers(0, strata_count, rows)
    ranks = random.integers(0, 2**64, rows, np.uint64) if wide else position_ranks(rows, 3)
    quota = quotas(np.bincount(strata), lay_out(rows, {"test": Fraction(1, 7)}, 3), 0)
    expected = np.empty(rows, int)
    for stratum, counts in enumerate(quota):
        members = np.flatnonzero(strata == stratum)
        expected[members[np.argsort(ranks[members])]] = np.repeat(np.arange(4), counts)
    assert (cut(ranks, strata, quota) == expected).all()


def test_order_sorts_ranks_that_differ_only_in_their_last_bits():
    random = np.random.default_rng(0)
    ranks = (random.integers(0, 50, 5000, np.uint64) << 58) + random.integers(0, 300, 5000, np.uint64)
    strata = random.integers(0, 9, 5000)
    assert (order(ranks) == np.argsort(ranks, kind="stable")).all()
    assert (order(ranks, strata, 9) == np.lexsort((ranks, strata))).all()


@pytest.mark.parametrize("count", [1, 7, 4096, 5000, 600_000])
def test_permutations_hold_every_position_once(count):
    assert (np.sort(permutation(count, 1)) == np.arange(count)).all()
    assert len(np.unique(position_ranks(count, 1))) == count


def test_large_permutations_show_no_pattern():
    firsts = np.array([permutation(5000, seed)[:1000] for seed in range(200)])
    assert np.bincount(firsts.ravel()).std() == pytest.approx(np.sqrt(200 * 0.2 * 0.8), rel=0.05)
    chosen = np.isin(np.arange(5000), firsts[0])
    assert max(abs(np.corrcoef(chosen[:-lag], chosen[lag:])[0, 1]) for lag in (1, 2, 64, 2048)) < 0.06


def test_threaded_routines_match_numpy():
    values = np.random.default_rng(0).integers(-5, 900, 2_200_000)
    assert (arrays.positions_of(values > 0) == np.flatnonzero(values > 0)).all()
    assert (arrays.sort_in_place(values.copy()) == np.sort(values)).all()
    distinct, codes, counts = np.unique(values * 2, return_inverse=True, return_counts=True)
    assert all(map(np.array_equal, arrays.renumber(values * 2), (codes, distinct, counts)))
    slots, found = arrays.search_ascending(distinct, wanted := np.arange(-20, 9000))
    assert (slots == distinct.searchsorted(wanted)).all() and (found == np.isin(wanted, distinct)).all()

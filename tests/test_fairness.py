"""Each group that fits is held out at the asked rate, however unlike the others it is."""

import numpy as np
import pandas as pd
import pytest
from helpers import ks_distance, uneven

from evenfold import split

RISING = pd.DataFrame({"group": np.arange(200) // 5, "y": np.arange(200) / 7})


def parts_by_seed(table, seeds, **options):
    """Return the part of each group, with a row for each seed."""
    firsts = np.unique(table["group"], return_index=True)[1]
    return np.array([split(table, group="group", seed=seed, **options).part[firsts] for seed in range(seeds)])


@pytest.mark.parametrize(
    ("sizes", "low", "high"),
    [({"test": 0.2}, 0.1, 0.3), ({"test": 0.15, "val": 0.15}, 0.05, 0.27), ({"test": 0.4}, 0.28, 0.52)],
)
def test_the_extreme_groups_are_held_out_like_the_others(sizes, low, high):
    parts = parts_by_seed(RISING, 200, stratify="y", **sizes)
    for name, share in sizes.items():
        rates = (parts == name).mean(axis=0)
        assert low <= rates.min() and rates.max() <= high and ((parts == name).sum(axis=1) == 40 * share).all()


def test_a_group_too_large_stays_in_train_and_the_rest_take_turns():
    table = uneven(10, 500, classes=2)
    rates, sizes = (parts_by_seed(table, 100, stratify="label") == "test").mean(axis=0), np.bincount(table["group"])
    assert (rates[sizes > 125] == 0).all() and (rates[sizes < 100] > 0.1).all() and rates.max() < 0.45


def test_no_tolerance_asks_for_the_most_even_split():
    def error(tolerance):
        options = {"group": "group", "stratify": "label", "tolerance": tolerance}
        results = [split(uneven(14, 700), seed=seed, **options) for seed in range(10)]
        return np.mean([result.to_dict()["balance"][0]["mean_error"] for result in results])

    assert error(0) < 0.7 * error(0.1)


def test_map_cells_give_an_honest_error(real):
    houses = pd.read_csv(real / "housing.csv")
    cells = houses.groupby([np.floor(houses["longitude"] * 2), np.floor(houses["latitude"] * 2)]).ngroup().to_numpy()
    x, y = np.column_stack([np.ones(len(houses)), houses["median_income"]]), houses["median_house_value"].to_numpy()
    errors = (x @ np.linalg.lstsq(x, y)[0] - y) ** 2
    tested = np.array([split(y, group=cells, stratify=y, seed=seed).part == "test" for seed in range(200)])
    assert tested.mean(axis=0).min() >= 0.1 and tested.mean(axis=0).max() <= 0.32
    assert np.mean([errors[mask].mean() for mask in tested]) == pytest.approx(errors.mean(), rel=0.04)
    assert np.mean([ks_distance(y[mask], y) for mask in tested[:50]]) <= 0.035

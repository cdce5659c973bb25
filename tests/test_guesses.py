import numpy as np
import pandas as pd
import pytest

from evenfold.api import as_table
from evenfold.values.guesses import entities, looks_like_time, named_like_entities, obvious_entity


def guessed(data):
    columns = as_table(data).everything()
    return [each.name for each in entities(columns)], [each.name for each in columns if looks_like_time(each)]


def test_names():
    yes = ["patient", "Patient No", "userId", "userid", "lesion_id", "ID_CLIENT", "subject#", "用户编号"]
    no = ["patient_age", "age_group", "class_id", "valid", "humid", "num_user", "households", "", 3]
    assert named_like_entities([*yes, *no]) == list(range(len(yes)))


def test_entities_are_known_by_name_by_codes_or_by_what_they_decide():
    random = np.random.default_rng(0)
    who, age = random.integers(0, 200, 1000), random.integers(18, 90, 1000)
    table = pd.DataFrame({"a": who, "sex": random.integers(0, 2, 200)[who], "height": random.normal(size=200)[who]})
    table = table.assign(
        b=[f"K-{n}" for n in random.integers(0, 300, 1000)],
        speaker=random.integers(0, 12, 1000),
        age=age,
        band=age // 10,
        senior=age > 64,
        weight=[f"{n} kg" for n in random.integers(40, 120, 1000)],
        row_id=range(1000),
        doctor_id=None,
    )
    assert guessed(table) == (["speaker", "b", "a"], [])
    assert obvious_entity(as_table(table).everything()).name == "speaker"


def test_times():
    days = pd.Series(pd.date_range("2024-01-01", periods=10))
    times = {"a": days, "b": days.dt.strftime("%d/%m/%Y"), "created_at": 1_700_000_000, "date": 20240131}
    others = {"date_of_birth": days, "price": 1_700_000_000, "time": 35, "version": "1.2.33.4", "clock": "18.00.00"}
    assert guessed(pd.DataFrame(times | others))[1] == list(times)


@pytest.mark.parametrize(
    ("name", "groups", "times"),
    [
        ("ham10000_metadata.csv", ["lesion_id"], []),
        ("bike_hour.csv", [], ["dteday"]),
        ("air_quality_uci.csv", [], ["Date"]),
        ("panels/movielens_ratings.csv", ["userId", "movieId"], ["timestamp"]),
        ("titanic_train.csv", ["Ticket"], []),
        ("housing.csv", [], []),
        ("untidy/Auto.data", [], []),
        ("winequality-white.csv", [], []),
        ("banking77_train.csv", [], []),
        ("goemotions_tags.csv", [], []),
        ("molecules/drd2.csv", [], []),
    ],
)
def test_real_tables(real, name, groups, times):
    assert guessed(real / name) == (groups, times)

"""Make the three synthetic tables in this folder. No row describes a real house, person or day."""

from pathlib import Path

import numpy as np
import polars as pl

random = np.random.default_rng(0)


def houses(rows: int = 1000) -> pl.DataFrame:
    income, rooms = random.lognormal(1.2, 0.45, rows).round(2), random.integers(2, 9, rows)
    area = random.choice(["inland", "coast", "bay", "island"], rows, p=[0.5, 0.33, 0.15, 0.02])
    age = random.integers(1, 60, rows)
    price = 42 * income + 9 * rooms - 0.4 * age + 55 * (area != "inland") + random.normal(40, 25, rows)
    return pl.DataFrame(
        {"id": range(1, rows + 1), "area": area, "income": income, "rooms": rooms, "age": age, "price": price.round(1)}
    )


def lesions(rows: int = 900) -> pl.DataFrame:
    patient = random.integers(0, rows // 3, rows)
    kind = random.choice(4, rows // 3, p=[0.62, 0.2, 0.12, 0.06])[patient]
    # One patient's images resemble each other, so a model can recognise the patient.
    diameter = random.lognormal(1.3, 0.3, rows)[patient] * np.exp(0.2 * kind)
    _, first_image, person = np.unique(patient, return_index=True, return_inverse=True)
    asymmetry = random.beta(2 + kind, 6)[first_image[person]]
    noise = np.random.default_rng(1).lognormal(0, 0.02, (2, rows))
    return pl.DataFrame(
        {
            "image": [f"IMG{number:04}" for number in range(rows)],
            "patient": [f"P{number:03}" for number in patient],
            "month": np.arange(rows) * 6 // rows + 1,
            "diameter": (diameter * noise[0]).round(3),
            "asymmetry": (asymmetry * noise[1]).round(4),
            "diagnosis": np.array(["nevus", "keratosis", "melanoma", "vascular"])[kind],
        }
    )


def rides(rows: int = 730) -> pl.DataFrame:
    day = np.arange(rows)
    temperature = (12 - 10 * np.cos(day * 2 * np.pi / 365) + random.normal(0, 3, rows)).round(1)
    rain, weekday = (random.random(rows) < 0.25).astype(int), day % 7
    count = 900 + 60 * temperature - 400 * rain - 250 * (weekday > 4) + 0.4 * day + random.normal(0, 120, rows)
    dates = np.datetime64("2024-01-01") + day
    return pl.DataFrame(
        {"day": dates, "weekday": weekday, "temperature": temperature, "rain": rain, "rides": count.clip(0).astype(int)}
    )


for make in (houses, lesions, rides):
    make().write_csv(Path(__file__).with_name(f"{make.__name__}.csv"))

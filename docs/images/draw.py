"""Draw the pictures of docs/choosing.md from real splits."""

import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from evenfold import split

COLOURS = {"train": "#8db4de", "test": "#e07b00", "val": "#2f9e6e", "unused": "white"}
INK, GREY = "#30363d", "#9aa3ad"
WIDTH, LEFT, PITCH = 560, 110, 17  # In pixels: the picture, the room for labels, and a square with its margin.


def save(name, shapes, height):
    """The white ground keeps the text legible on a dark page."""
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    ground = f'<rect width="{WIDTH}" height="{height}" rx="4" fill="white"/>'
    Path(__file__).with_name(f"{name}.svg").write_text("\n".join([head, ground, *shapes, "</svg>\n"]), "utf-8")


def text(x, y, words):
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{INK}">{words}</text>'


def paint(part):
    return f'fill="{COLOURS[part]}" stroke="{GREY if part == "unused" else COLOURS[part]}"'


def square(x, y, part):
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="13" height="13" rx="2" {paint(part)}/>'


def dot(x, y, part):
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3.5" {paint(part)}/>'


def line(start, end):
    return f'<path d="M{start[0]:.0f} {start[1]:.0f}L{end[0]:.0f} {end[1]:.0f}" stroke="{GREY}"/>'


def strips(name, lines, headings, columns=None):
    """Draw a labelled line of squares for each entry of `lines`. `headings` are placed by their columns."""
    shapes = [text(LEFT + PITCH * column, 16, words) for column, words in headings.items()]
    for number, (label, parts) in enumerate(lines.items()):
        y, places = 24 + PITCH * number, range(len(parts)) if columns is None else columns
        shapes.append(text(8, y + 11, label))
        shapes += [square(LEFT + PITCH * x, y, part) for x, part in zip(places, parts, strict=True) if part]
    save(name, shapes, 28 + PITCH * len(lines))


def fold_lines(made, tested):
    """Return each row's role in each fold."""
    lines, train = {}, made.indices("train")
    for number, (fit, validate) in enumerate(made.cv, 1):
        roles = np.full(len(made.part), "unused")
        roles[train[fit]], roles[train[validate]] = "train", tested
        lines[f"fold {number}"] = roles
    return lines


def runs(values):
    """Return columns that leave a space between runs of equal values, and a heading for each run."""
    starts = np.r_[True, values[1:] != values[:-1]]
    columns = np.arange(len(values)) + 0.6 * (starts.cumsum() - 1)
    return dict(zip(columns[starts], values[starts], strict=True)), columns


def legend():
    names = {"train": "fitted on", "test": "tested", "val": "validated on", "unused": "left out"}
    shapes = []
    for number, (part, words) in enumerate(names.items()):
        shapes += [square(8 + 120 * number, 6, part), text(28 + 120 * number, 17, words)]
    save("legend", shapes, 25)


def holdout():
    classes = np.repeat(["a common class", "a rare class"], [20, 5])
    strips("holdout", {"rows": split(np.arange(25), test=0.2, stratify=classes).part}, *runs(classes))


def grouped():
    patients = np.repeat(list("ABCDEFG"), [3, 4, 2, 4, 3, 2, 4])
    strips("grouped", {"patients": split(np.arange(22), test=0.25, group=patients).part}, *runs(patients))


def sites():
    site = np.repeat(["east", "north", "south", "west"], [7, 4, 8, 5])
    lines = fold_lines(split(np.arange(24), folds=site), "test")
    strips("sites", lines, *runs(site))


def time():
    days = np.arange(26)
    made = split(days, time=days, test=4, gap=1, folds=3, horizon=4)
    strips("time", {**fold_lines(made, "val"), "final model": made.part}, {0: "days →"})


def panel(name, noun, present, **options):
    """Split a table that has a row for each true cell of `present`, a matrix of entities by times."""
    entity, when = present.nonzero()
    roles = np.full(present.shape, "", object)
    roles[entity, when] = split(pl.DataFrame({noun: entity, "when": when}), time="when", **options).part
    strips(name, {f"{noun} {number}": parts for number, parts in enumerate(roles, 1)}, {0: "time →"})


def per():
    times = np.arange(26)
    panel(
        "per",
        "user",
        np.array([(times >= a) & (times < b) for a, b in [(0, 14), (4, 26), (9, 20)]]),
        per="user",
        test=2,
    )


def both():
    panel("both", "customer", np.ones((5, 26), bool), group="customer", group_share=0.4, test=0.3)


def similar():
    random = np.random.default_rng(0)
    centres = np.array([(45 + 78 * x, 35 + 60 * y) for x in range(7) for y in range(2)])
    points = centres.repeat(random.integers(1, 6, len(centres)), axis=0).astype(float)
    points += random.uniform(-20, 20, points.shape)
    pairs = [(a, b) for a, b in combinations(range(len(points)), 2) if np.hypot(*points[a] - points[b]) < 36]
    parts = split(np.arange(len(points)), pairs=pairs, test=0.25).part
    dots = [dot(*point, part) for point, part in zip(points, parts, strict=True)]
    save("similar", [line(points[a], points[b]) for a, b in pairs] + dots, 130)


def place():
    height, block = 210, 70
    points = np.random.default_rng(0).uniform(4, (WIDTH - 4, height - 4), (600, 2))
    table = pl.DataFrame(points, ["x", "y"])
    parts = split(table, place=["x", "y"], block=block, buffer=16, test=0.2).part
    shapes = [line((x, 0), (x, height)) for x in range(0, WIDTH + 1, block)]
    shapes += [line((0, y), (WIDTH, y)) for y in range(0, height + 1, block)]
    save("place", shapes + [dot(*point, part) for point, part in zip(points, parts, strict=True)], height)


def folds():
    made = split(np.arange(25), test=0.2, folds=4)
    strips("folds", {**fold_lines(made, "val"), "final model": made.part}, {0: "rows"})


def lock():
    with tempfile.TemporaryDirectory() as folder:
        lines = {
            month: split(pl.DataFrame({"id": range(rows)}), test=0.2, key="id", lock=Path(folder, "split.lock")).part
            for month, rows in {"January": 10, "February": 15, "March": 25}.items()
        }
    strips("lock", lines, {0: "rows, in the order of their arrival"})


for draw in (legend, holdout, grouped, sites, time, per, both, similar, place, folds, lock):
    draw()

"""Results as tables and a chart. Until it is published, each job's latest result is in the temporary folder."""

import json
import re
from pathlib import Path

from benchmarks import data

DOCS = Path(__file__).parents[1] / "docs"
RESULTS = data.SCRATCH / "results.json"
HEADER = "| Job | evenfold | Fastest peer | Its time | Ratio | Goal | Peak MB | |\n|---|--:|---|--:|--:|--:|--:|---|"

# What most users do, whether or not evenfold is ahead.
HEADLINES = [
    "python: pandas 1k x 12, text labels",
    "python: pandas 1M x 12, text labels",
    "python: pandas 1M x 12, text labels, copies apart",
    "python: Polars 1M x 12, text labels",
    "python: pandas 1M, a float column",
    "splitter: train_test_split on a frame, same rows, 1M",
    "splitter: StratifiedKFold, shuffled, same rows, 1M",
    "groups: 1M rows, 50,000 groups, 5 folds",
    "tags: 100,000 rows, 50 labels, 5 folds",
    "time: the last of each user in 10M ratings, pandas",
    "command: housing.csv",
    "command: 5M-row CSV",
    "command: 5M-row CSV, copies apart",
    "command: 5M-row Parquet",
    "command: 1M-row JSON Lines",
    "command: 20,000 small files, copied",
    "command: check, CSV of 1M rows",
    "similar: 100k texts",
    "evaluate: 10-fold Ridge, 200,000 x 50",
    "spark: 5M rows, by default, against randomSplit",
]


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratio(value):
    return f"{value:,.0f}x" if value >= 10 else f"{value:.2g}x"


def table_row(name, result):
    times = [
        duration(result["ours"]),
        result["peer"],
        duration(result["theirs"]),
        ratio(result["theirs"] / result["ours"]),
    ]
    return "| " + " | ".join([name, *times, result["target"], f"{result['memory']:.0f}", result["remark"]]) + " |"


def remembered():
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def remember(name, result):
    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    RESULTS.write_text(json.dumps(remembered() | {name: result}))


def write_docs(names):
    results = remembered()

    def table(chosen):
        rows = (table_row(name, results[name]) if name in results else f"| {name} | not run |" for name in chosen)
        return "\n".join([HEADER, *rows])

    page = DOCS / "benchmarks.md"
    page.write_text(
        re.sub(r"(?m)^\| Job \|.*\n(\|.*\n)+", lambda _: table(HEADLINES) + "\n", page.read_text(), count=1)
    )
    (DOCS / "benchmarks_all.md").write_text(
        "# The other benchmarks\n\n"
        "Written by `python dev.py benchmarks --publish`. The [method](benchmarks.md#method) is the same.\n"
        "Where the peer is evenfold on a tenth of the input, 0.1x means that time grows in line with the rows.\n\n"
        f"{table(name for name in names if name not in HEADLINES)}\n"
    )
    draw({name: results[name] for name in HEADLINES if name in results}, DOCS / "images" / "benchmarks.png")


def draw(results, path):
    from matplotlib.figure import Figure

    ratios = [each["theirs"] / each["ours"] for each in results.values()]
    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = figure.subplots()
    colours = ["#3b6ea5" if each >= 1 else "#d9822b" for each in ratios]
    axes.barh(list(results), [each - 1 for each in ratios], left=1, color=colours)
    for place, (value, result) in enumerate(zip(ratios, results.values(), strict=True)):
        axes.text(max(value, 1) * 1.08, place, f"{ratio(value)}  {result['peer']}", va="center", fontsize=8)
    axes.set(
        xscale="log", xlim=(min(*ratios, 1) / 1.5, 30 * max(ratios)), xlabel="the fastest peer's time over evenfold's"
    )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=90)

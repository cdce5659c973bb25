"""The page and the figures."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import people

from evenfold import split

HOSTILE = [
    "<script>document.title='ran'</script>",
    "<img src=x onerror=\"document.title='ran'\">",
    "$5 or $\\frac{",
    "猫 `x`",
]


def hostile_split():
    table = people(400).assign(label=HOSTILE * 100).rename(columns={"score": "</td><b>"})
    return split(pd.concat([table, table[:40]]), stratify="label", test=0.2, folds=3, duplicates="apart")


def test_the_page_is_self_contained_and_starts_with_the_verdict():
    page = hostile_split().report().to_html("report.html")
    assert page == Path("report.html").read_text("utf-8")
    assert not re.search(r"<script|<img|<link|https?:|url\(", page) and "&lt;script&gt;" in page
    assert re.findall("<h[12]>(.*?)[<;]", page) == [
        "This split leaks: duplicate",
        "Sizes",
        "Balance",
        "Distributions",
        "Folds",
        "Findings",
    ]


def test_many_classes_and_columns_stay_a_short_page():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 500))).assign(label=[f"class {n % 1000}" for n in range(3000)])
    page = split(table, stratify="label").report().to_html()
    assert len(page) < 100_000 and "976 smaller labels" in page and "24 of 501 columns" in page


@pytest.mark.filterwarnings("ignore:Glyph")
def test_the_figure_keeps_text_as_text():
    figure = hostile_split().plot()
    assert figure._repr_png_() and "$5 or $\\frac{" in [label.get_text() for label in figure.axes[1].get_yticklabels()]
    assert len(split(times := np.arange(50), time=times, folds=2).plot().axes) == 2


def test_time_folds_are_drawn_on_a_time_axis():
    days = people(200).assign(day=pd.date_range("2024-01-01", periods=200))
    page = split(days, time="day", folds=3, horizon="14d").report().to_html()
    assert "time axis" in page and "<span>2024-01-01</span>" in page and "<span>2024-07-18</span>" in page


def test_in_a_browser(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    probe = "<script>document.body.dataset.wide = document.documentElement.scrollWidth > innerWidth</script>"
    page = re.sub("<meta http-equiv.*", "", hostile_split().report().to_html())  # The escaping must hold without it.
    (tmp_path / "report.html").write_text(page + probe, "utf-8")
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [
        browser,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        "--window-size=700,900",
        "--dump-dom",
    ]
    shown = subprocess.run(
        [*command, (tmp_path / "report.html").as_uri()], capture_output=True, timeout=120
    ).stdout.decode()
    assert "<title>This split leaks" in shown and 'data-wide="false"' in shown and "猫" in shown

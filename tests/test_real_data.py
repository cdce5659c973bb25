"""The promises, on public data sets."""

import csv
import json
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import assert_exactly_stratified, assert_tags_within_rounding, assert_whole, class_table, ks_distance

from evenfold import SplitError, split, split_file
from evenfold.tables.opening import open_source


@pytest.fixture(scope="module")
def housing(real):
    return pd.read_csv(real / "housing.csv")


def test_housing_bands(housing, real):
    train, test = split(housing, stratify="median_income", bins=[1.5, 3, 4.5, 6])
    assert (len(train), len(test)) == (16_512, 4_128) and list(test) == list(housing)
    bands = pd.cut(test["median_income"], [0, 1.5, 3, 4.5, 6, np.inf]).value_counts(sort=False)
    assert np.abs(bands.to_numpy() - np.array([822, 6581, 7236, 3639, 2362]) / 5).max() < 1
    on_disk = split_file(real / "housing.csv", stratify="median_income").assignment.indices("test")
    assert (on_disk == split(housing, stratify="median_income").indices("test")).all()


def test_housing_income_needs_no_bins(housing):
    income = housing["median_income"]
    assert np.mean([ks_distance(*split(income, stratify=income, seed=seed)) for seed in range(20)]) <= 0.002


def test_housing_on_three_columns(housing):
    names = ["median_house_value", "median_income", "ocean_proximity"]

    def distances(train, test):
        mix = (
            train[names[2]].value_counts(normalize=True).sub(test[names[2]].value_counts(normalize=True), fill_value=0)
        )
        return [*(ks_distance(train[name], test[name]) for name in names[:2]), mix.abs().sum()]

    plain = np.min([distances(*split(housing, seed=seed)) for seed in range(20)], axis=0)
    assert (distances(*split(housing, stratify=names)) < plain).all()


def test_housing_with_the_hashes_of_the_book(housing):
    place = housing["longitude"] * 1000 + housing["latitude"]
    found = [
        split(housing, key=key, hash=name) for key in (np.arange(len(housing)), place) for name in ("md5", "crc32")
    ]
    assert [each.sizes["test"] for each in found] == [4278, 4128, 4373, 4318]
    assert "12,590 ids became 2,097" in found[2].notes[1]


@pytest.mark.parametrize("sizes", [{"folds": 5}, {"val": 0.15, "test": 0.15}])
@pytest.mark.parametrize(
    "name, label, group", [("ham10000_metadata", "dx", "lesion_id"), ("titanic_train", "Survived", "Ticket")]
)
def test_grouped_sets_are_within_rounding(real, name, label, group, sizes):
    table = pd.read_csv(real / f"{name}.csv")
    for seed in range(5):
        assert_exactly_stratified(split(table, stratify=label, group=group, seed=seed, **sizes), table[label])


@pytest.mark.parametrize("seed", range(3))
def test_tagged_sets_are_within_rounding(real, seed):
    for name in ("emotions", "bibtex"):
        labels = pd.read_csv(real / f"{name}_labels.csv", index_col=0)
        assert_tags_within_rounding(split(labels, stratify=list(labels), folds=5, seed=seed).fold, labels)
    on_disk = split_file(real / "bibtex_labels.csv", stratify="TAG_*", folds=5, seed=seed).assignment.folds()
    assert_tags_within_rounding(on_disk, labels)
    tags = pd.read_csv(real / "goemotions_tags.csv")["tags"]
    assert_tags_within_rounding(
        split(tags, stratify=tags, tag_separator="|", folds=5, seed=seed).fold, tags.str.get_dummies()
    )


@pytest.mark.parametrize("group", [None, "lesion_id"])
def test_lesions_arriving_in_twelve_batches(real, group):
    table, before = pd.read_csv(real / "ham10000_metadata.csv").sample(frac=1, random_state=0), []
    for batch in range(1, 13):
        seen = table[: len(table) * batch // 12]
        result = split(seen, stratify="dx", key="image_id", group=group, lock="split.lock")
        assert result.part[: len(before)].tolist() == before
        before, counts = result.part.tolist(), class_table(result.part, seen["dx"])
        assert_whole(result.part, seen[group or "image_id"])
        assert group or np.abs(counts[:, 0] - 0.2 * counts.sum(axis=1)).max() <= 1
    assert result.to_dict()["balance"][0]["worst_error"] < 0.15


def test_bike_days(real):
    table = pd.read_csv(real / "bike_hour.csv").sample(frac=1, random_state=0)
    result = split(table, time="dteday", test="30d", gap="7d", folds=5)
    assert_whole(result.part, table["dteday"])
    day = pd.to_datetime(result.train["dteday"])
    assert all((day.iloc[validate].min() - day.iloc[fit].max()).days == 8 for fit, validate in result.cv.split())


def test_air_quality_ends_in_2005(real):
    for suffix in ("csv", "xlsx"):
        spans = split_file(real / f"air_quality_uci.{suffix}", suffix, time="Date").manifest["spans"]
        assert spans["test"][0].startswith("2005-01") and spans["test"][1] == "2005-04-04"


def contents(path):
    """Return a file's header and its records, by a reader other than evenfold's."""
    if path.suffix == ".parquet":
        table = pq.read_table(path, coerce_int96_timestamp_unit="us")
        if len(table) > 9000:  # Slow to print, but the long files have plain types.
            return table.schema, pd.util.hash_pandas_object(table.to_pandas(), index=False).tolist()
        return table.schema, [table.slice(row, 1).to_string(preview_cols=99) for row in range(len(table))]
    if path.suffix == ".xlsx":
        header, *rows = (row[:15] for row in openpyxl.load_workbook(path).worksheets[0].values)
        return header, [row for row in rows if any(row)]
    lines = path.read_bytes().splitlines(keepends=True)
    if path.suffix == ".jsonl":
        return None, lines
    reader, records, start = csv.reader(map(bytes.decode, lines)), [], 0
    for _ in reader:
        records.append(b"".join(lines[start : (start := reader.line_num)]))
    return records[0], [record for record in records[1:] if record.strip(b";\r\n")]


def test_every_table_adds_up(real):
    paths = [path for path in sorted(real.rglob("*")) if path.suffix in (".csv", ".jsonl", ".parquet", ".xlsx")]
    paths.remove(real / "untidy/groceries.csv")  # It is lines and no table, and is tested with those.
    assert len(paths) > 30
    for path in paths:
        header, rows = contents(path)
        if len(rows) < 2:
            with pytest.raises(SplitError, match="at least 2 rows"):
                split_file(path, path.name)
            continue
        out = split_file(path, path.name).out
        train, test = (contents(out / f"{name}{path.suffix}") for name in ("train", "test"))
        assert train[0] == test[0] == header and Counter(train[1] + test[1]) == Counter(rows), path


def test_csv_spectrum_cells(real):
    for path in sorted((real / "csv-spectrum").glob("*.csv")):
        found = {column.name: column.arrow.to_pylist() for column in open_source([path]).everything()}
        assert pd.DataFrame(found).to_dict("records") == json.loads(path.with_suffix(".json").read_bytes()), path


def test_banking_leaks(real, cli):
    printed = cli("check", real / "banking77_train.csv", real / "banking77_test.csv", "--json", status=1).stdout
    assert [each["rows"] for each in json.loads(printed)["findings"] if each["kind"] == "duplicate"] == [7]


def test_wine_repeats(real, cli):
    assert "937 copies" in cli("split", real / "winequality-white.csv", "-o", "plain").stdout
    cli("check", "plain")
    cli("split", real / "winequality-white.csv", "-o", "apart", "--duplicates", "apart")
    cli("check", "apart", status=1)
    cli("split", real / "winequality-white.csv", "-o", "together", "--duplicates", "together")
    cli("check", "together", "--target", "quality")

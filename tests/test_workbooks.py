"""Workbooks as people and programs save them."""

import datetime as dt
import random
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH

from evenfold import SplitError, split_file
from evenfold.tables.opening import open_source

TABLE = [["id", "site", "score"], *([number, "ab"[number % 2], number / 4] for number in range(10))]


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title.replace("_", " "))
        for row in rows:
            sheet.append(row)
    return book


def columns_of(*paths):
    return {column.name: column.arrow.to_pylist() for column in open_source(paths).everything()}


def cells_of(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]


def test_each_row_has_the_value_of_its_merged_cell():
    book = book_of(Data=[["Visits"], ["patient", "day", "x"], *([f"p{n // 3}", n, n * 1.5] for n in range(60))])
    book.active.merge_cells("A1:C1")
    for line in range(3, 63, 3):
        book.active.merge_cells(f"A{line}:A{line + 2}")
    book.save("in.xlsx")
    result = split_file("in.xlsx", group="patient")
    train, test = (cells_of(result.out / f"{part}.xlsx")[2:] for part in ("train", "test"))
    assert all(patient == f"p{day // 3}" for patient, day, _ in train + test) and len(train + test) == 60
    assert not {row[0] for row in train} & {row[0] for row in test} and "20 merged cells" in str(result.notes)


def test_the_merged_index_that_pandas_writes():
    frame = pd.DataFrame(TABLE[1:], columns=TABLE[0]).sort_values("site")
    frame.set_index(["site", "id"]).to_excel("in.xlsx")
    assert columns_of("in.xlsx") == frame.to_dict("list")


def test_a_total_and_a_repeated_header_are_left_out():
    book_of(Data=[*TABLE[:5], ["Total", None, 1.5], TABLE[0], *TABLE[5:], ["Total", None, 9.75]]).save("in.xlsx")
    result = split_file("in.xlsx", column="part")
    assert [row[:3] for row in cells_of(result.out / "data.xlsx")] == TABLE
    assert "Left out row 6 of `in.xlsx`, which is a total, and 1 row like it." in result.notes
    book_of(Data=[["kind", "x"], *([kind, 1.5] for kind in ("Part", "Total", "Part", "Total"))]).save("kinds.xlsx")
    assert len(columns_of("kinds.xlsx")["kind"]) == 4


def test_a_last_row_called_total_is_judged_by_its_numbers():
    firms = [["firm", "sales"], ["Shell", 380], ["BP", 240], ["Eni", 130]]
    for sales in (750, 263, 400):
        book_of(Data=[*firms, ["Total", sales]]).save(f"{sales}.xlsx")
    assert columns_of("750.xlsx")["firm"] == ["Shell", "BP", "Eni"]
    assert columns_of("263.xlsx")["firm"] == ["Shell", "BP", "Eni", "Total"]
    with pytest.raises(SplitError, match="may be a total or a record"):
        columns_of("400.xlsx")


def test_a_header_of_two_rows():
    book = book_of(Data=[["id", "Measured"], [None, "site", "score"], *TABLE[1:]])
    for cells in ("A1:A2", "B1:C1"):
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    result = split_file("in.xlsx", key="id", stratify="site")
    assert result.sizes == {"train": 8, "test": 2} and list(columns_of(result.out / "test.xlsx")) == TABLE[0]


@pytest.mark.parametrize("mode", ["auto", "manual"])
@pytest.mark.parametrize("computed", [False, True])
def test_a_formula_needs_a_real_value(mode, computed):
    with xlsxwriter.Workbook("in.xlsx") as book:
        book.set_calc_mode(mode)
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "double"])
        for number in range(10):
            sheet.write(number + 1, 0, number)
            sheet.write_formula(number + 1, 1, f"=A{number + 2}*2", value=2 * number if computed else 0)
    if computed:
        assert columns_of("in.xlsx")["double"] == list(range(0, 20, 2))
    else:
        with pytest.raises(SplitError, match=r"row 2 .* placeholder"):
            split_file("in.xlsx")


def test_a_formula_with_no_value_is_refused():
    book_of(Data=[*TABLE, [10, "a", "=1+1"]]).save("in.xlsx")
    with pytest.raises(SplitError, match=r"row 12 .* no saved value"):
        split_file("in.xlsx")


def test_a_number_too_large_for_its_date_format_is_kept():
    book = book_of(Data=[["day"], *([20240120 + number] for number in range(10))])
    for cell in book.active["A"]:
        cell.number_format = "yyyy-mm-dd"
    book.save("in.xlsx")
    assert columns_of(split_file("in.xlsx", time="day").out / "test.xlsx") == {"day": [20240128, 20240129]}


@pytest.mark.parametrize(
    "title, rows",
    [
        ("Read_me", [["Author", "Lab"], ["Year", 2024]]),
        ("Hinweise", [["Diese Daten stammen aus dem Labor."], [], ["Stand", 2024], ["Bitte zitieren."]]),
        ("Codebook", [["column", "meaning"], ["id", "The visit"], ["site", "Where"], ["score", "How well"]]),
    ],
)
def test_a_sheet_of_notes_is_passed_over(title, rows):
    book_of(**{title: rows}, Data=TABLE).save("in.xlsx")
    result = split_file("in.xlsx", stratify="site")
    assert sum(result.sizes.values()) == 10 and "Read the sheet `Data`, and left out" in str(result.notes)


@pytest.mark.parametrize("other", [TABLE[:3], [["a", "b"], [1, 2]], [["text"], *([f"t{n}"] for n in range(50))]])
def test_two_tables_are_refused_unless_one_is_hidden(other):
    book = book_of(Data=TABLE, Other=other)
    book.save("in.xlsx")
    with pytest.raises(SplitError, match="several sheets"):
        split_file("in.xlsx")
    book["Other"].sheet_state = "hidden"
    book.save("in.xlsx")
    assert list(columns_of("in.xlsx")) == TABLE[0]


def test_workbooks_with_other_column_orders_places_and_epochs():
    days = [dt.datetime(2024, 1, day) for day in range(1, 7)]
    book_of(Data=[["id", "day"], *([n, days[n]] for n in range(3))]).save("a.xlsx")
    other = book_of(Data=[[None, "day", "id"], *([None, days[n], n] for n in range(3, 6))])
    other.epoch = MAC_EPOCH
    other.save("b.xlsx")
    found = cells_of(split_file(["a.xlsx", "b.xlsx"], column="part").out / "data.xlsx")
    assert [row[:2] for row in found[1:]] == [[n, day] for n, day in enumerate(days)]


def test_memory_follows_the_cells_that_hold_something():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for line in range(1001):
            sheet.write(line, 0, line or "id")
            sheet.write_blank(line, 16383, None, bold)
        sheet.write_blank(1_000_000, 0, None, bold)
    tracemalloc.start()
    names, peak = list(columns_of("in.xlsx")), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert names == ["id"] and peak < 30 << 20


def test_a_damaged_workbook_is_split_or_refused():
    book = book_of(Data=TABLE)
    book.active["A1"].font = Font(bold=True)
    book.save("whole.xlsx")
    chance, refused = random.Random(0), 0
    damaged = lambda data, at: data[:at] + bytes([chance.choice(b'09Az"<-\xff')]) + data[at + 1 :]
    for turn in range(50):
        if turn % 2:
            data = Path("whole.xlsx").read_bytes()
            Path("in.xlsx").write_bytes(damaged(data, chance.randrange(len(data))))
        else:
            victim = chance.choice(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml", "_rels/.rels"])
            with zipfile.ZipFile("whole.xlsx") as whole, zipfile.ZipFile("in.xlsx", "w") as archive:
                for name in whole.namelist():
                    data = whole.read(name)
                    archive.writestr(name, damaged(data, chance.randrange(len(data))) if name == victim else data)
        try:
            assert sum(split_file("in.xlsx", f"out{turn}").sizes.values()) in (9, 10)
        except SplitError:
            refused += 1
    assert refused > 12

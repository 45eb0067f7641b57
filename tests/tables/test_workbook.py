import io
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from explorer.tables import read_table, select, serialize_table


def save_rows(rows, merged=(), number_formats=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell_range in merged:
        book.active.merge_cells(cell_range)
    for cell, number_format in (number_formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, "a"], ["#DIV/0!", "b"], ["#DIV/0!", "a"]], "row 3, column 'x': '#DIV/0!'"),
        ([[1, "a"], [2, "b"], [3, "#REF!"]], "row 4, column 'y': '#REF!' is a spreadsheet error"),
    ],
)
def test_error_cell_raises_when_its_column_is_used(rows, message):
    table = read_table(save_rows([["x", "y"], *rows]))
    with pytest.raises(ValueError, match=message):
        select(table, target="y")


def test_not_available_error_is_missing():
    table = read_table(save_rows([["x", "y"], [1, "a"], ["#N/A", "b"], [3, "#N/A"], [4, "b"]]))
    assert select(table, target="y").rows.tolist() == [0, 3]


def test_merged_cells_are_filled_but_titles_and_group_headings_are_not():
    rows = [["Trial 7"], ["site", "Size"], [None, "width", "height"]]
    rows += [["north", 1, 2], [None, 3, 4], ["south", 5], [None, 7, 8]]
    table = read_table(save_rows(rows, ["A1:C1", "A2:A3", "B2:C2", "A4:A5", "A6:A7", "B6:C6"]))
    assert table.to_dict("list") == {
        "site": ["north", "north", "south", "south"],
        "width": [1, 3, 5, 7],
        "height": [2, 4, 5, 8],
    }


def test_formula_without_stored_value_raises_only_in_the_data():
    rows = [["name", "width", "area"], ["a", 1, 1], ["b", 2, 4], ["c", 3, 9]]
    assert len(read_table(save_rows([*rows, ["Total", "=SUM(B2:B4)"]]))) == 3
    with pytest.raises(ValueError, match="cell C5 has a formula with no stored value"):
        read_table(save_rows([*rows, ["d", 4, "=B5*B5"]]))


def test_placeholder_zero_of_a_formula_is_not_a_value():
    def save_formula(**stored_value):
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["area", 1])
            sheet.write_formula("A3", "=2*2", **stored_value)
        return file.getvalue()

    assert read_table(save_formula(value=4))["area"].tolist() == [1, 4]
    with pytest.raises(ValueError, match="cell A3 has a formula"):
        read_table(save_formula())


def test_zero_padded_number_format_gives_text():
    data = save_rows([["lot", "x"], [82347, 1], [182347, 2]], (), {"A2": "000000", "A3": "000000"})
    assert read_table(data)["lot"].tolist() == ["082347", "182347"]


def test_dates_are_written_as_dates_and_long_integers_as_text():
    table = pd.DataFrame({"day": [pd.Timestamp("2024-01-02")], "code": [10**17 + 1]})
    sheet = openpyxl.load_workbook(io.BytesIO(serialize_table(table, ".xlsx"))).active
    assert [cell.value for cell in sheet[2]] == [datetime(2024, 1, 2), "100000000000000001"]


def test_text_longer_than_a_cell_raises():
    with pytest.raises(ValueError, match="Row 3, column 'note' has 40,000 characters"):
        serialize_table(pd.DataFrame({"note": ["a", "x" * 40_000]}), ".xlsx")

import numpy as np
import pandas as pd
import pytest

from explorer import tables
from explorer.tables import get_column_type, read_table, select

ROW_COUNT = 40
RNG = np.random.default_rng(0)
READINGS = RNG.normal(40, 5, ROW_COUNT).round(2).tolist()
INTEGERS = RNG.choice(np.arange(1000, 9000), ROW_COUNT, replace=False).tolist()
DAYS = pd.date_range("2024-01-01", periods=ROW_COUNT)


def read_column(name, cells, **options):
    """Read a CSV file with `cells`, repeated to ROW_COUNT rows, in its first column."""
    columns = {name: np.resize(list(map(str, cells)), ROW_COUNT), "other": READINGS}
    table = pd.DataFrame(columns | {"y": ["a", "b"] * (ROW_COUNT // 2)})
    return read_table(table.to_csv(index=False).encode(), **options)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Sample No", INTEGERS, "identifier"),
        ("customerID", INTEGERS[:25], "identifier"),
        ("EmployeeNumber", INTEGERS, "identifier"),
        ("Lfd", range(1, 41), "identifier"),
        ("scan", [4006381330000 + number for number in INTEGERS], "identifier"),
        ("scan", [f"{number:06}" for number in INTEGERS], "identifier"),
        ("scan", [f"S-{number}" for number in INTEGERS], "identifier"),
        ("Reynolds number", INTEGERS, "number"),
        ("number_of_calls", INTEGERS, "number"),
        ("NO", INTEGERS, "number"),
        ("version", ["1.1", "1.10"], "category"),
        ("subject", [*INTEGERS[:25], "207a"], "identifier"),
        ("sleep", [*["7 hours", "8 hours"] * 9, "4 or less hours"], "category"),
        ("paid", INTEGERS, "number"),
        ("index", READINGS, "number"),
        ("day", range(1, 41), "number"),
        ("timestamp", [1700000000000 + number for number in INTEGERS], "number"),
        ("mass", [f"{number} kg" for number in READINGS], "number"),
        ("mass", ["<0.1", "<0.1", *READINGS], "number"),
        ("rooms", [*[1, 2, 3] * 13, "2o"], "number"),
        ("rooms", [1, 2, 3, 4, "5+"], "category"),
        ("rooms", [*[1, 2, 3] * 13, "4 or more"], "category"),
        ("grade", ["1a", "1b", "2a"], "category"),
        ("zip", ["02134", "10001"], "category"),
        ("region", ["NA", "EU"], "category"),
        ("sold", DAYS.strftime("%b %Y"), "date"),
    ],
)
def test_type_is_inferred(name, cells, expected):
    assert get_column_type(read_column(name, cells), name) == expected


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d-%b-%Y",
        "%B %d, %Y",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates_are_ordered_features(date_format):
    table = read_column("sold", DAYS.strftime(date_format))
    assert select(table, ["Sold"]).X.ravel().tolist() == list(range(19723, 19723 + ROW_COUNT))


def test_ambiguous_dates_raise_until_the_order_is_set():
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(ValueError, match="row 2, column 'sold': '01/02/2024' may have the day"):
        select(read_column("sold", cells), ["sold"])
    for column_type, expected in ("date-dmy", "2024-02-01"), ("date-mdy", "2024-01-02"):
        table = read_column("sold", cells, types={"sold": column_type})
        assert table["sold"][0] == pd.Timestamp(expected)


@pytest.mark.parametrize(
    ("cells", "typo"), [(READINGS, "4o.5"), (DAYS.strftime("%Y-%m-%d"), "2024-02-31")]
)
def test_mistyped_cell_raises_and_removes_no_feature(cells, typo):
    table = read_column("heat", [*cells[:7], typo, *cells[8:]])
    features = tables.list_numeric_columns(table, include_dates=True)
    with pytest.raises(ValueError, match=f"row 9, column 'heat': '{typo}' is not a"):
        select(table, features, "y")


def test_shared_unit_is_removed():
    table = read_column("mass", ["12 kg", "1.5kg", "NA"])
    assert np.array_equal(tables.read_number_column(table, "mass")[:3], [12, 1.5, np.nan], True)


def test_set_type_starts_from_the_text_of_the_file():
    table = read_column("size", ["1.10", "1.1", "none"], types={"Size": "category"})
    assert table["size"][:3].tolist() == ["1.10", "1.1", "none"]
    assert select(table, target="y").features == ("other",)
    table = read_column("id", ["007", "010"], types={"id": "number"})
    assert select(table, target="y").X[:2, 0].tolist() == [7, 10]
    with pytest.raises(ValueError, match="must be one of number, category"):
        tables.set_column_types(table, {"id": "float"})


def test_missing_value_word_is_a_label_among_words_or_if_declared():
    assert select(read_column("region", ["NA", "none"]), target="region").classes == ("NA", "none")
    table = read_column("count", [1, "none", "NA"])
    assert tables.read_label_column(table, "count")[:3].tolist() == [1, None, None]
    assert tables.read_label_column(table, "count", [1, "None"])[:3].tolist() == [1, "none", None]


def test_imputation_and_category_codes_keep_every_row():
    table = read_table(b"dose,rooms,y\n1,10+,a\n,2,b\n3,2,a\n8,,b\n3,1,a\n")
    selection = select(table, ["dose", "rooms"], "y", impute=True, encode_categories=True)
    assert selection.X.T.tolist() == [[1, 3, 3, 8, 3], [2, 1, 1, 1, 0]]
    assert selection.categories == {"rooms": ("1", "2", "10+")}

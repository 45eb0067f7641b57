import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from explorer.tables import limits, read_table

CLEAN_CSV = "dose,mass,result\n0.5,1200,yes\n1.25,,no\n-2.0,980,yes\n"
EXPECTED = pd.DataFrame(
    {"dose": [0.5, 1.25, -2.0], "mass": [1200, np.nan, 980], "result": ["yes", "no", "yes"]}
)


def read_csv_text(text, **options):
    return read_table(text.encode(), "trial.csv", **options)


def make_workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@st.composite
def draw_csv_file(draw):
    """Return a table and its CSV bytes in a random dialect, locale and encoding."""
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    row_count = draw(st.integers(4, 12))
    expected = pd.DataFrame(
        {
            "Größe der Probe (µm)": rng.integers(-999, 999, row_count) + 0.25,
            "count": rng.integers(0, 10**6, row_count),
            "gaps": [np.nan, *rng.integers(0, 99, row_count - 1) + 0.5],
            "verdict": rng.choice(["bon été", "a, b; c", 'say "no"'], row_count),
        }
    )
    delimiter, decimal = draw(st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|.", ",,"]))
    missing = draw(st.sampled_from(["", "NA", "n/a", "NaN", "null", "#N/A", "-", "?", "None"]))
    padded_delimiter = delimiter + draw(st.sampled_from(["", " "]))

    def format_cell(value):
        if isinstance(value, float):
            value = missing if np.isnan(value) else str(value).replace(".", decimal)
        needs_quotes = delimiter in str(value) or '"' in str(value)
        return '"{}"'.format(value.replace('"', '""')) if needs_quotes else str(value)

    lines = [
        padded_delimiter.join(map(format_cell, row))
        for row in [expected.columns, *expected.astype(object).values]
    ]
    for _ in range(draw(st.integers(0, 2))):
        lines.insert(draw(st.integers(1, row_count)), draw(st.sampled_from(["", delimiter * 3])))
    preamble = draw(st.sampled_from([[], ["Trial log"], ["Log, March", ""], [f"sep={delimiter}"]]))
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(preamble + lines)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return expected, text.encode(encoding)


@settings(max_examples=60)
@given(draw_csv_file())
def test_read_table_is_invariant_to_csv_dialect(case):
    expected, data = case
    assert_frame_equal(read_table(data, "log.csv"), expected)


@settings(max_examples=100)
@given(st.binary(max_size=40) | st.text(',;"\n\t 1.a-#', max_size=30).map(str.encode))
@example(b"PK\x03\x04 cut short")
@example(b"PAR1 cut short PAR1")
@example(b"\xd0\xcf\x11\xe0 cut short")
def test_arbitrary_bytes_parse_or_raise_with_file_name(data):
    try:
        assert not read_table(data, "odd.csv").empty
    except ValueError as error:
        assert str(error).startswith("Cannot read odd.csv: ")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Trial 7\n\n" + CLEAN_CSV, "1 row above"),
        (CLEAN_CSV.replace("no\n", "no\n\n,,\n"), "2 empty rows"),
        (CLEAN_CSV + "Total,2180,\n", "totals or remarks (row 5)"),
        (CLEAN_CSV + "```\n", "totals or remarks (row 5)"),
        (CLEAN_CSV + "Source: lab\n", "totals or remarks (row 5)"),
        (CLEAN_CSV + "\nSource: the lab book\n", "totals or remarks (row 6)"),
        (CLEAN_CSV.replace("result\n", "result\nmg/l,g,\n"), "of units (row 2)"),
        (CLEAN_CSV.replace("no\n", "no\ndose,mass,result\n"), "repeating the header (row 4)"),
    ],
)
def test_dropped_rows_are_reported_in_notes(text, note):
    table = read_csv_text(text)
    assert_frame_equal(table, EXPECTED)
    assert note in table.attrs["notes"][-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,250;7\n2,500;8\n", "row 2, column 'a': '1,250' is ambiguous"),
        ("a;b\n1.250;7\n980;8\n", "row 2, column 'a': '1.250' is ambiguous"),
        ("a;b\n1,5;7\n2,5;7\n2.5;8\n", "row 4, column 'a': '2.5' does not use the same"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "row 3 has more cells"),
        ('a,b\n1,2\n3,"four\n5,6\n', "row 3 opens a quote"),
        ("s1,0.5,7\ns2,0.7,9\n", "row 1 could be the header or data"),
        ("a,b\n", "no rows of data"),
        ("", "is empty"),
    ],
)
def test_ambiguous_or_malformed_file_raises(text, message):
    with pytest.raises(ValueError, match=message):
        read_csv_text(text)


def test_other_columns_or_decimal_option_resolve_ambiguity():
    assert read_csv_text("a;b\n1.250;7,5\n").a.tolist() == [1250]
    assert read_csv_text("a;b\n1.250;7.5\n").a.tolist() == [1.25]
    assert read_csv_text("a;b\n1,250;7\n", decimal=",").a.tolist() == [1.25]
    assert read_csv_text("a;b\n1,250;7\n", decimal=".").a.tolist() == [1250]
    assert read_csv_text("a\n1,5\n2,25\n", decimal=",").a.tolist() == [1.5, 2.25]


def test_single_column_with_decimal_commas_raises():
    with pytest.raises(ValueError, match="decimal comma"):
        read_csv_text("a\n1,5\n2,25\n3,75\n")


def test_table_without_header_keeps_first_row():
    assert read_csv_text("5.1,3.5,setosa\n4.9,3.0,setosa\n").shape == (2, 3)
    assert read_csv_text("0.5\n0.7\n").to_dict("list") == {"column 1": [0.5, 0.7]}
    assert list(read_csv_text("850,852,854,fat\n0.1,0.2,0.3,22\n")) == ["850", "852", "854", "fat"]


def test_labels_that_equal_missing_tokens_are_kept():
    assert read_csv_text("x,y\n1,+\n2,-\n").y.tolist() == ["+", "-"]
    assert read_csv_text("x,y\n1,None\n2,Severe\n").y.tolist() == ["None", "Severe"]


def test_delimiter_is_detected_below_long_comments():
    comments = "# Calibrated in March, checked in May\n" * 100
    table = read_csv_text(comments + "dose\tmass\n" + "0.5\t1200\n" * 200)
    assert list(table) == ["dose", "mass"]


def test_cp1251_is_detected():
    data = "температура;результат\n1,5;годен\n2,5;брак\n".encode("cp1251")
    assert read_table(data)["результат"].tolist() == ["годен", "брак"]


def test_largest_sheet_is_read_and_text_cells_are_parsed():
    rows = [["Trial 7"], [], ["dose", "mass", "result"]]
    rows += [[0.5, 1200, "yes"], ["1,25", None, "no "], [-2, 980, "yes"]]
    data = make_workbook(About=[["Read me"]], Data=rows)
    assert_frame_equal(read_table(data, "book.xlsx"), EXPECTED)
    with pytest.raises(ValueError, match="no sheet 'Dta'"):
        read_table(data, sheet="Dta")


def test_numeric_workbook_cells_are_unambiguous():
    assert read_table(make_workbook(Data=[["a"], [1.125], [2.375]])).a.tolist() == [1.125, 2.375]


@pytest.mark.parametrize("name", ["skin", "penguins", "tecator", "galaxies"])
def test_public_tables_agree_with_pandas(data, name):
    path = data / f"{name}.csv"
    assert_frame_equal(read_table(path), pd.read_csv(path), check_dtype=False)


def test_limits_are_checked_before_parsing(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="bytes, and the limit is 100,000,000"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="rows, and the limit"):
        read_csv_text("x\n" + "1\n" * (limits.MAX_ROWS + 1))
    with pytest.raises(ValueError, match="columns, and the limit"):
        read_csv_text("a," * limits.MAX_COLUMNS + "b\n")


def test_sheet_with_oversized_bounding_range_raises():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["ZZ1000000"] = 1
    book.save(file)
    with pytest.raises(ValueError, match="cells, and the limit"):
        read_table(file.getvalue())


def test_currency_and_accounting_formats_are_parsed():
    table = read_csv_text('cost,debt,grade\n"$1,200.50",(3.5),2-\n$80.00,4.25-,2+\n')
    assert table.to_numpy().tolist() == [[1200.5, -3.5, "2-"], [80, -4.25, "2+"]]
    assert read_csv_text("price\n$5\n€6\n").price.tolist() == ["$5", "€6"]


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("7", "2,5", 2.5),
        ("1,5", "1.200,5", 1200.5),
        ("1.5", "1,200.5", 1200.5),
        ("7", "1.200", "is ambiguous"),
        ("7", "1,200", "is ambiguous"),
        ("1,5", "2.5", "row 102, column 'a'"),
    ],
)
def test_decimal_inference_uses_every_row(first, last, expected):
    text = "a;b\n" + f"{first};1\n" * 100 + f"{last};\n"
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read_csv_text(text)
    else:
        assert read_csv_text(text).a.iloc[-1] == expected


@pytest.mark.parametrize("units", ["-,-,-", "–,–,", "mg/l,-,-", "-,g,-"])
def test_unit_row_with_dashes_is_dropped(units):
    table = read_csv_text(CLEAN_CSV.replace("result\n", f"result\n{units}\n"))
    assert_frame_equal(table, EXPECTED)
    assert table.attrs["notes"] == ["Left out 1 row of units (row 2)."]


@pytest.mark.parametrize("first", ["-,-,yes", "-,-,maybe", "<0.1,<5,maybe", "n.d.,n.d.,no"])
def test_non_numeric_first_data_row_is_kept(first):
    assert len(read_csv_text(CLEAN_CSV.replace("result\n", f"result\n{first}\n"))) == 4


def test_multi_word_header_above_missing_values_is_kept():
    assert list(read_csv_text("time of day,mass\nnoon,NA\nnight,3\ndawn,4\n")) == [
        "time of day",
        "mass",
    ]


def test_values_in_unnamed_last_column_raise():
    with pytest.raises(ValueError, match="row 4 has more cells"):
        read_csv_text("x,y,\n1,2,\n3,4,\n5,6,odd\n7,8,late\n")


def test_space_aligned_columns_are_split():
    assert read_csv_text(" load  mass\n 1 200\n12 300 \n").to_dict("list") == {
        "load": [1, 12],
        "mass": [200, 300],
    }
    np.savetxt(file := io.BytesIO(), values := np.random.default_rng(0).normal(size=(5, 3)))
    assert np.array_equal(read_table(file.getvalue()), values)
    assert read_csv_text("load\n1 200\n12 300\n").load.tolist() == [1200, 12300]
    assert read_csv_text("home town\nNew York\nSan Jose\n").shape == (2, 1)


def test_digit_strings_beyond_float64_precision_stay_text():
    codes = ["12345678901234567891", "12345678901234567892"]
    assert read_csv_text("code,x\n{},1\n{},2\n".format(*codes)).code.tolist() == codes


@pytest.mark.parametrize(
    "text",
    [
        "red,yes\nblue,no\nred,no\n",
        "s1,red\ns2,blue\ns3,red\n",
        "yes\nno\nyes\nyes\n",
        "2024-01-01,5.5\n2024-01-02,6.5\n",
    ],
)
def test_text_table_without_header_keeps_first_row(text):
    assert len(read_csv_text(text)) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    ["lot,dose,mass\nA-1,1,2\nA-2,3,4\nA-3,,\n", "a,b,c\nx,y,\nx,z,u\nx,y,u\n7,z,u\n"],
)
def test_data_rows_with_empty_cells_are_kept(text):
    assert len(read_csv_text(text)) == text.count("\n") - 1


@pytest.mark.parametrize("word", ["été", "Größe", "año", "à", "âge", "møl", "é", "°C", "ação"])
def test_short_cp1252_file_is_not_read_as_cp1251(word):
    assert list(read_table(f"{word};y\n1;2\n".encode("cp1252"))) == [word, "y"]


def test_parquet_keeps_indexes_and_storage_types():
    table = pd.DataFrame({"part": ["007", "1.10"], "code": pd.array([2**62 + 1, None], "Int64")})
    years = pd.RangeIndex(2000, 2002, name="year")
    actual = read_table(table.set_axis(years).to_parquet())
    assert actual.iloc[0].to_dict() == {"year": 2000, "part": "007", "code": str(2**62 + 1)}
    assert read_table(table.set_axis(["a", "b"]).to_parquet())["index"].tolist() == ["a", "b"]
    assert list(read_table(table.set_axis([7, 3]).to_parquet())) == ["part", "code"]
    assert list(read_table(read_csv_text(CLEAN_CSV).to_parquet())) == list(EXPECTED)

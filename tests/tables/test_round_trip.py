"""Any table that is written and read again keeps its identifiers, text, dates and numbers."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from explorer.tables import OUTPUT_SUFFIXES, get_cell_text, read_table, serialize_table

IDENTIFIERS = st.sampled_from(["082347", "007", "1.10", "1.1", "2E3", "+49", "A-1", "NA"]) | (
    st.integers(0, 10**25).map(str)
)
WORDS = ["none", "NA", "-", "?", "=1+1", "'=a", "a;=1+1", "@a", "-ve", "{=A1}", "<r>a</r>", "1,5"]
WORDS += ['a "b"', "a,b", "a\tb", "a\nb", "a|b", "naïve", "_x000D_", "TRUE", "http://a.b", "12 kg"]
# Readers trim cells, and XML has no control characters.
CHARACTERS = st.characters(exclude_categories=["Cc", "Cs", "Cn"], exclude_characters="\ufeff")
TEXT = st.sampled_from(WORDS) | st.text(CHARACTERS, max_size=8).map(str.strip).filter(bool)
TIMES = st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1))
COLUMNS = {
    "part": (IDENTIFIERS, "str"),
    "remark": (TEXT, "str"),
    "day": (TIMES.map(datetime.date), "datetime64[us]"),
    "time": (TIMES | TIMES.map(lambda time: time.replace(microsecond=0)), "datetime64[us]"),
    "-dose": (st.floats(allow_nan=False) | st.sampled_from([1.125, -2.375]), "float64"),
    "count": (st.integers(-(2**63), 2**63 - 1), "Int64"),
}


@st.composite
def draw_table(draw):
    """Return columns in any order, with missing values, and with no row that is all missing."""
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, unique=True))
    row_count, complete_name = draw(st.integers(1, 8)), draw(st.sampled_from(names))
    columns = {}
    for name in names:
        values, dtype = COLUMNS[name]
        cells = values if name == complete_name else values | st.none()
        columns[name] = pd.Series(
            draw(st.lists(cells, min_size=row_count, max_size=row_count)), dtype=dtype
        )
    return pd.DataFrame(columns)


def list_values(column):
    return column.astype(object).where(column.notna(), None).tolist()


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
@settings(max_examples=100)
@given(draw_table())
@example(table=pd.DataFrame({"-dose": [2.0**53]}))
@example(
    table=pd.DataFrame({"remark": ["-", "a", "12 kg"], "part": [None, "A-1", None]}, dtype="str")
)
@example(table=pd.DataFrame({"-dose": [1, np.inf]}))
def test_written_table_is_read_back_unchanged(suffix, table):
    actual = read_table(serialize_table(table, suffix))
    assert (list(actual), len(actual)) == (list(table), len(table))
    for name, expected in table.items():
        if expected.dtype == "str" or name == "count":  # CSV has no types, so compare the text
            assert list_values(get_cell_text(actual, name)) == list_values(expected.astype("str"))
        else:
            assert list_values(actual[name]) == list_values(expected)


@pytest.mark.parametrize("suffix", OUTPUT_SUFFIXES)
def test_identifiers_are_strings_in_every_format(suffix):
    columns = {"zip": ["082347", "5"], "part": ["1.10", "2E3"], "big": [str(2**63 + 1), "1"]}
    table = pd.DataFrame(columns | {"mass": [1.5, np.nan]})
    pd.testing.assert_frame_equal(read_table(serialize_table(table, suffix)), table)


def test_csv_output_repeats_the_spelling_of_unedited_columns():
    text = b'size,cost,day,dose\n1.10,"$1,200.50",31/01/2024,none\n2E3,$8.00,01/02/2024,4\n'
    table = read_table(text)
    assert table.iloc[1].tolist() == [2000, 8, pd.Timestamp("2024-02-01"), 4]
    assert serialize_table(table) == text
    assert serialize_table(table.iloc[1:, :1]) == b"size\n2E3\n"
    assert serialize_table(table[["size"]] * 2) == b"size\n2.2\n4000.0\n"
    assert serialize_table(read_table(b"a;b\n1,5;1.250\n")) == b"a,b\n1.5,1250\n"

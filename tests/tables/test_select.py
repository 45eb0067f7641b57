import pandas as pd
import pytest

from explorer.label_keys import make_label_key
from explorer.tables import bundled_table, read_table, select


def read_csv_text(text):
    return read_table(text.encode())


def test_labels_with_equal_keys_form_one_class():
    selection = select(read_csv_text("x,y\n1,Pass\n2,pass\n3, pass \n4,FAIL\n"), target="Y")
    assert selection.classes == ("FAIL", "pass")
    assert selection.y.tolist() == ["pass", "pass", "pass", "FAIL"]
    assert make_label_key(1) == make_label_key("1.0") == make_label_key("+1") != make_label_key(-1)
    assert make_label_key("A+") != make_label_key("A-")


def test_dropped_rows_are_reported_with_file_row_numbers():
    selection = select(read_csv_text("Log\n\nx,z,y\n1,5,0\n\n2,NA,1\n3,6,\n4,7,1\n"), target="y")
    assert selection.X.tolist() == [[1, 5], [4, 7]]
    assert selection.rows.tolist() == [0, 3]
    assert selection.y.dtype.kind == "i"
    assert "2 of 4 rows" in selection.notes[-1]
    assert "row 6, column 'z'" in selection.notes[-1]


@pytest.mark.parametrize(
    ("text", "features", "message"),
    [
        ("x,y\n1,a\n2,b\nabout 3,a\n", None, "row 4, column 'x': 'about 3' is not a number"),
        ("x;y\n1,5;a\nhigh;b\n", ["x"], "row 3, column 'x': 'high' is not a number"),
        ("x,y\n1 mm,a\n2 mm,b\n3 cm,a\n", None, "row 4, column 'x': '3 cm' is not a number"),
        ("x,y\n1,a\ninf,b\n", None, "row 3, column 'x': 'inf' is not finite"),
        ("x,y\n1,a\n1,b\n", ["x"], "'x' is constant"),
        ("x,y\n1,a\n2,A\n", None, "'y' has a single class"),
        ("x,y\n1,\n2,\n", None, "'y' has the most missing values"),
        ("x,y\n1,a\n2,b\n", ["w"], "no column 'w'. The columns are 'x', 'y'"),
        ("x,y\n1,0\n2,1\n", ["y"], "both a feature and the target"),
    ],
)
def test_invalid_column_raises_with_its_name(text, features, message):
    with pytest.raises(ValueError, match=message):
        select(read_csv_text(text), features, "y")


def test_plain_dataframe_is_reported_with_data_row_numbers():
    frame = pd.DataFrame({"x": [1.0, None, 3.0], "id": list("abc"), "y": [2.5, 1.0, 0.5]})
    selection = select(frame, target="y", kind="numbers")
    assert (selection.features, selection.y.tolist()) == (("x",), [2.5, 0.5])
    assert "'id'" in selection.notes[0] and "data row 2" in selection.notes[1]


@pytest.mark.parametrize(
    ("name", "row_count"),
    [("breast_cancer", 569), ("iris", 150), ("wine", 178), ("digits", 1797), ("diabetes", 442)],
)
def test_bundled_table_has_expected_row_count(name, row_count):
    assert len(bundled_table(name)) == row_count


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "sample_id"])
def test_row_number_column_is_not_a_default_feature(name):
    selection = select(read_csv_text(f"{name},dose,y\n0,1,a\n1,2,a\n2,3,b\n"), target="y")
    assert selection.features == ("dose",)
    assert "number the rows" in selection.notes[-1]


def test_singleton_label_is_reported():
    selection = select(read_csv_text("x,y\n" + "1,pass\n2,fail\n" * 20 + "3,pas\n"), target="y")
    assert selection.notes == ("Only row 42 has the label 'pas'. Is it mistyped?",)

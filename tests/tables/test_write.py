import csv
import io
import os

import openpyxl
import pandas as pd
import pytest

from explorer.tables import replace_file, serialize_table

SPECIAL_STRINGS = [
    "=1+1",
    "@home",
    "-ve",
    "+ve",
    "'=quoted",
    "{=A1}",
    "a,b",
    'x "y"',
    "naïve",
    "<b>x</b>",
]
FORMULA_TABLE = pd.DataFrame({"=name": SPECIAL_STRINGS, "value": range(-5, 5)})


def test_csv_escapes_formulas_but_not_negative_numbers():
    rows = list(csv.reader(io.StringIO(serialize_table(FORMULA_TABLE).decode("utf-8-sig"))))
    assert not any(row[0].startswith(tuple("=+-@")) for row in rows)
    assert rows[1] == ["'=1+1", "-5"]


def test_workbook_text_is_stored_as_text():
    sheet = openpyxl.load_workbook(io.BytesIO(serialize_table(FORMULA_TABLE, ".xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (text, "s") for text in ["=name", *SPECIAL_STRINGS]
    ]


def test_failed_write_preserves_existing_file(tmp_path, monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    replace_file(tmp_path / "result.csv", b"old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match=r"No space.*result\.csv"):
        replace_file(tmp_path / "result.csv", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_csv_quotes_other_delimiters_and_keeps_signed_numbers():
    table = pd.DataFrame({"text": ["a;=1+1", "-3.5", "-1+1"], "n": 1})
    assert serialize_table(table) == b'text,n\n"a;=1+1",1\n-3.5,1\n\'-1+1,1\n'


def test_read_only_file_is_not_replaced(tmp_path):
    replace_file(path := tmp_path / "result.csv", b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only.*result\.csv"):
        replace_file(path, b"new")
    assert path.read_bytes() == b"old"


def test_replacement_keeps_the_mode_syncs_the_directory_and_removes_orphans(tmp_path, monkeypatch):
    replace_file(path := tmp_path / "result.csv", b"old")
    path.chmod(0o660)
    (tmp_path / ".result.csv.0123abcd").write_bytes(b"left by a killed writer")
    synced_inodes = []
    monkeypatch.setattr(os, "fsync", lambda file: synced_inodes.append(os.fstat(file).st_ino))
    replace_file(path, b"new")
    assert synced_inodes == [path.stat().st_ino, tmp_path.stat().st_ino]
    assert (path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (0o660, [path])

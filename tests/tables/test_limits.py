"""Files at a limit are read, and files whose decoded size is past it are refused."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from explorer.tables import limits, parquet, read_table, workbook
from explorer.tables.read import estimate_text_size

TEXT = "x" * 10_000
ENCODINGS = {
    "dictionary": (TEXT, None, {}),
    "large": (TEXT, pa.large_string(), {}),
    "category": (TEXT, pa.dictionary(pa.int8(), pa.string()), {}),
    "fixed": (TEXT.encode(), pa.binary(len(TEXT)), {}),
    "list": ([TEXT], None, {}),
    "struct": ({"number": 1, "text": TEXT}, None, {}),
    "prefix": (TEXT, None, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
}


@pytest.fixture(autouse=True)
def lower_byte_limit(monkeypatch):
    for module in parquet, workbook:
        monkeypatch.setattr(module, "MAX_UNCOMPRESSED_BYTES", 1_000_000)


def serialize_parquet(value, arrow_type, options, row_count):
    file = io.BytesIO()
    pq.write_table(pa.table({"a": pa.array([value] * row_count, arrow_type)}), file, **options)
    return file.getvalue()


def serialize_workbook(row_count):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["a", *[TEXT] * row_count])
    return file.getvalue()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_repeated_strings_of_a_parquet_file_count_each_time(encoding):
    assert len(read_table(serialize_parquet(*ENCODINGS[encoding], 95))) == 95
    with pytest.raises(ValueError, match="uncompressed bytes, and the limit is 1,000,000"):
        read_table(serialize_parquet(*ENCODINGS[encoding], 105))


def test_list_items_count_as_cells(monkeypatch):
    monkeypatch.setattr(parquet, "MAX_CELLS", 1000)
    with pytest.raises(ValueError, match="2,000 cells"):
        read_table(serialize_parquet([0] * 1000, None, {}, 2))


def test_shared_strings_of_a_workbook_count_each_time():
    assert len(read_table(serialize_workbook(95))) == 95
    with pytest.raises(ValueError, match="bytes of text, and the limit is 1,000,000"):
        read_table(serialize_workbook(105))


@pytest.mark.parametrize(
    "serialize", [serialize_workbook, lambda row_count: b"a\n" + b"1\n" * row_count]
)
def test_the_header_is_not_counted_as_a_row(serialize, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    assert len(read_table(serialize(10))) == 10
    with pytest.raises(ValueError, match="11 rows, and the limit is 10"):
        read_table(serialize(11))


def test_the_size_of_a_compressed_table_is_estimated_from_its_metadata():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(99_999, 9, 1)
    for data in file.getvalue(), serialize_parquet(0, None, {}, 10**6):
        assert len(data) < 10_000 and estimate_text_size(data) >= 10**6
    assert estimate_text_size(serialize_workbook(3)) < 50_000

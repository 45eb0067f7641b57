"""`read_table`: the reader that every page and command uses."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_rowcol_to_cell

from explorer.tables.cells import RawTable
from explorer.tables.column_types import set_column_types
from explorer.tables.layout import find_table
from explorer.tables.limits import MAX_BYTES, MAX_UNCOMPRESSED_BYTES, check_limit
from explorer.tables.parquet import count_parquet_cells, parse_parquet
from explorer.tables.text import parse_text
from explorer.tables.values import AmbiguousDecimalError, convert_columns
from explorer.tables.workbook import count_declared_cells, parse_workbook

MAX_SKIPPED_ROWS = 1_000  # pandas copies `attrs` in every operation
BYTES_PER_CELL = 8
WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # .xlsx, .xls


def read_table(
    source: str | os.PathLike[str] | bytes,
    name: str | None = None,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    types: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    r"""Read a CSV, TSV, Excel or Parquet file, inferring its format, layout and column types.

    Parameters
    ----------
    source : path or bytes
        The file's path or contents.
    name : str, optional
        The file name for error messages. The default is the name of the path.
    decimal : {".", ","}, optional
        The decimal separator. Inferred by default.
    encoding : str, optional
        The encoding of a text file. Detected by default.
    sheet : str, optional
        The sheet of a workbook. The default is the largest visible sheet.
    header : bool, optional
        Whether the table's first row contains column names. Inferred by default.
    types : mapping of str to str, optional
        Maps column names to "number", "category", "identifier", "date", "date-dmy" or "date-mdy".
        The type of any other column is inferred.

    Returns
    -------
    pandas.DataFrame
        Numeric, datetime and string columns, with NaN for missing values. `attrs["notes"]` lists
        the dropped rows and the assumptions, for display to the user.

    Raises
    ------
    ValueError
        If the file is malformed, ambiguous or too large. The message names the row and the column.

    Notes
    -----
    - Delimiters: comma, semicolon, tab or bar; spaces, if every line has as many cells; a `sep=`
      line.
    - Encodings: UTF-8, UTF-16, and otherwise Windows-1251 if there are Cyrillic words, else 1252.
    - Numbers: 1234.5, 1234,5, 1,234.5, 1.234,5, 1 234,5, 1'234.5, 1.2E3, −4, (4), 4-, and one
      currency sign or unit throughout a column.
    - Dates: 2024-01-31, 31.01.2024, 31/01/2024, 01/31/24, 31 Jan 2024, Jan 31, 2024, 2024-01; with
      a time, and an offset, which is converted to UTC.
    - Missing values: an empty cell, and among numbers or dates also NA, n/a, NaN, null, none, #N/A,
      ?, a period or a dash. Among words, NA and none are values.
    - Without a header, columns are named "column 1", "column 2", …. A first row of words is data if
      half of them recur in their columns.
    - Workbooks: numbers typed as text are numbers, a merged cell's value fills its range, and
      zero-padding formats are applied.
    - Parquet: stored types are kept. A pandas index becomes a column, unless it is unnamed
      integers.

    Examples
    --------
    >>> table = read_table(b"Trial 7\n\ndose;result\n0,5;pass\n1,25;fail\n")
    >>> table["dose"].tolist(), table.attrs["notes"]
    ([0.5, 1.25], ['Left out 1 row above the table.'])
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    name = name or ("the file" if isinstance(source, bytes) else Path(source).name)
    try:
        data = source if isinstance(source, bytes) else _read_bytes(Path(source))
        check_limit(len(data), MAX_BYTES, "bytes")
        if not data:
            raise ValueError("the file is empty")
        if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or name.endswith(".parquet")):
            table = parse_parquet(data)
        elif data.startswith(WORKBOOK_SIGNATURES):
            table = _convert_raw_table(parse_workbook(data, sheet), decimal, header)
        else:
            table = _convert_raw_table(parse_text(data, encoding, decimal), decimal, header)
    except ValueError as error:
        error_type = AmbiguousDecimalError if type(error) is AmbiguousDecimalError else ValueError
        raise error_type(f"Cannot read {name}: {error}.") from error
    return set_column_types(table, types) if types else table


def estimate_text_size(data: bytes) -> int:
    """Return about the size of `data` as a text file, from its metadata alone."""
    try:
        if data.startswith(b"PAR1"):
            return BYTES_PER_CELL * count_parquet_cells(data)
        if data.startswith(b"PK"):
            return BYTES_PER_CELL * count_declared_cells(data)
    except Exception:  # `read_table` reports the cause
        return MAX_UNCOMPRESSED_BYTES
    return len(data)


def _read_bytes(path: Path) -> bytes:
    check_limit(path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        return file.read(-1 if path.is_file() else MAX_BYTES + 1)  # a pipe has no size


def _convert_raw_table(raw: RawTable, decimal: str | None, header: bool | None) -> pd.DataFrame:
    cells, column_indices, notes = find_table(raw.cells, header)
    data_rows = set(cells.row_numbers.tolist()) if raw.uncalculated_cells else set()
    for row, column in raw.uncalculated_cells:
        if row + 1 in data_rows:
            raise ValueError(
                f"cell {xl_rowcol_to_cell(row, column)} has a formula with no stored value. "
                "Recalculate the workbook in a spreadsheet, and save it"
            )
    numeric_cells = raw.numeric_cells
    if numeric_cells is not None:
        numeric_cells = numeric_cells[cells.row_numbers - 1][:, list(column_indices.values())]
    table = convert_columns(cells, list(column_indices), decimal, raw.delimiter, numeric_cells)
    table.attrs["notes"] = raw.notes + notes
    is_skipped = np.ones(cells.row_numbers[-1] + 1, dtype=bool)
    is_skipped[0] = is_skipped[cells.row_numbers] = False
    if np.count_nonzero(is_skipped) <= MAX_SKIPPED_ROWS:
        table.attrs["skipped_rows"] = np.flatnonzero(is_skipped).tolist()
    return table

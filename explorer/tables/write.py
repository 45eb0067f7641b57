"""Serialize tables with formulas escaped."""

import codecs
import io
import math
import os
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from explorer.cancellation import raise_if_cancelled
from explorer.tables.atomic import replace_file
from explorer.tables.cells import is_nonempty
from explorer.tables.spelling import find_source_text
from explorer.tables.values import parse_numbers

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
MAX_EXCEL_ROWS, MAX_EXCEL_COLUMNS, MAX_EXCEL_TEXT_LENGTH = 1_048_575, 16_384, 32_767
MAX_EXCEL_INTEGER = 10**15  # Excel keeps 15 digits
MIN_EXCEL_YEAR = 1901  # Excel has no earlier dates than 1900, which it takes for a leap year
MAX_BLOCK_CELLS = 2**20
FORMULA_PREFIX = r"'*[-=+@\t\r]"  # of text that a spreadsheet evaluates, or that is escaped
SIGNED_NUMBER = r"[-+](?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|inf)?"  # or a sign alone


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table atomically, in the format that the suffix of `path` names.

    Parameters
    ----------
    table : pandas.DataFrame
        The index is not written. In CSV and TSV, text that a spreadsheet would evaluate as a
        formula gets a leading apostrophe, which `read_table` removes, and unedited values from
        `read_table` keep their spelling.
    path : str or path
        Ends in .csv, .tsv, .xlsx or .parquet.

    Notes
    -----
    An existing file keeps its permissions, and a read-only one is refused. CSV and Excel cells are
    trimmed and empty rows skipped on reading; a decimal comma is written as a point. What Excel
    cannot hold exactly is written as text: integers of over 15 digits, and times before 1901, with
    an offset or finer than a millisecond. An Excel cell of over 32,767 characters is an error.
    """
    replace_file(path, serialize_table(table, Path(path).suffix))


def serialize_table(table: pd.DataFrame, suffix: str = ".csv") -> bytes:
    r"""Return the bytes that `write_table` writes to a path that ends in `suffix`.

    >>> serialize_table(pd.DataFrame({"note": ["=1+1"], "value": [-2]}))
    b"note,value\n'=1+1,-2\n"
    """
    match suffix := suffix.lower():
        case ".csv":
            return _serialize_text(table, ",")
        case ".tsv":
            return _serialize_text(table, "\t")
        case ".xlsx":
            return _serialize_workbook(table)
        case ".parquet":
            return _serialize_parquet(table)
    raise ValueError(f"Cannot write a {suffix!r} file. Use .csv, .tsv, .xlsx or .parquet.")


def _serialize_text(table: pd.DataFrame, delimiter: str) -> bytes:
    columns = [_format_column(table, index, delimiter) for index in range(table.shape[1])]
    header = delimiter.join(_escape_text(pd.Series(list(map(str, table.columns)), dtype="str")))
    blocks = [f"{header}\n".encode()]
    # Python strings take five times the space of their text, so few exist at a time.
    row_count = 1 + MAX_BLOCK_CELLS // max(1, len(columns))
    for start in range(0, len(table) if columns else 0, row_count):
        raise_if_cancelled()
        cells = (column[start : start + row_count].to_pylist() for column in columns)
        lines = (delimiter.join(row) or '""' for row in zip(*cells, strict=True))
        blocks.append(("\n".join(lines) + "\n").encode())
    # Without a byte-order mark, Excel decodes UTF-8 as a Windows code page.
    return b"".join(blocks if all(map(bytes.isascii, blocks)) else [codecs.BOM_UTF8, *blocks])


def _format_column(table: pd.DataFrame, index: int, delimiter: str) -> pa.ChunkedArray:
    raise_if_cancelled()
    column = table.iloc[:, index]
    is_numeric = column.dtype.kind in "iuf"
    text = find_source_text(table, table.columns[index]) if table.columns.is_unique else None
    is_plain = text is not None and is_numeric and _are_plain_numbers(text, column)
    if text is None or not (is_plain or not is_numeric or _has_decimal_points(text, column)):
        text = column.astype("str").fillna("")
        is_plain = is_numeric
    text = text if is_plain else _escape_text(text)
    if (delimiter == "\t" or table.shape[1] == 1) and column.dtype.kind == "f":
        fractions = text[text.str.contains(".", regex=False)]
        if fractions.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}").all():  # would read as thousands too
            text = text.mask(text.str.contains(".", regex=False), text + "0")
    return pa.chunked_array(text)


def _are_plain_numbers(text: pd.Series, numbers: pd.Series) -> bool:
    """Return whether `text` spells `numbers` with only signs, digits, points and exponents."""
    cells, values = pa.array(text), numbers.to_numpy(float)
    with suppress(pa.ArrowInvalid):
        parsed = pc.cast(pc.if_else(is_nonempty(cells), cells, None), "float64")
        return np.array_equal(parsed.to_numpy(zero_copy_only=False), values, equal_nan=True)
    return False


def _has_decimal_points(text: pd.Series, numbers: pd.Series) -> bool:
    """Return whether `text` spells `numbers` unambiguously, with "." as the decimal separator."""
    text, values = text.reset_index(drop=True), numbers.dropna().to_numpy(float)
    with suppress(ValueError):
        parsed = (parse_numbers(text, decimal, ",") for decimal in (".", None))
        return all(np.array_equal(candidate, values) for candidate in parsed)
    return False


def _escape_text(text: pd.Series) -> pd.Series:
    """Escape formulas, and quote the cells that any locale's spreadsheet would split."""
    is_formula = text.str.match(FORMULA_PREFIX) & ~text.str.fullmatch(SIGNED_NUMBER)
    if is_formula.any():
        text = text.mask(is_formula, "'" + text)
    if (needs_quotes := text.str.contains(r'[,;|"\t\r\n]')).any():
        text = text.mask(needs_quotes, '"' + text.str.replace('"', '""') + '"')
    return text


def _serialize_parquet(table: pd.DataFrame) -> bytes:
    """Serialize `table` without its `attrs`, and with columns of mixed types as text."""
    table = table.rename(columns=str)
    table.attrs = {}
    for name in table.columns[table.dtypes == "object"]:
        try:
            pa.array(table[name], from_pandas=True)
        except pa.ArrowException, OverflowError:
            table[name] = table[name].astype("str")
    return table.to_parquet(index=False)


class _ExactFloat(float):
    """A float that XlsxWriter formats with all 17 digits, instead of its usual 16."""

    def __format__(self, format_spec: str) -> str:
        return float.__repr__(self)


def _serialize_workbook(table: pd.DataFrame) -> bytes:
    limits = {"rows": MAX_EXCEL_ROWS, "columns": MAX_EXCEL_COLUMNS}
    for (unit, limit), count in zip(limits.items(), table.shape, strict=True):
        if count > limit:
            raise ValueError(f"Excel allows {limit:,} {unit}, not {count:,}. Use .csv.")
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, _write_string)
        for index, (name, column) in enumerate(table.items()):
            raise_if_cancelled()
            values = column.astype(object).where(column.notna(), None).tolist()
            cells = list(map(_convert_to_excel, values))
            cell_format = None
            if dates := [cell for cell in cells if isinstance(cell, datetime)]:
                has_times = any(cell.time() != datetime.min.time() for cell in dates)
                cell_format = book.add_format(
                    {"num_format": "yyyy-mm-dd" + " hh:mm:ss" * has_times}
                )
                sheet.set_column(index, index, 19 if has_times else 11)  # else Excel shows ###
            for row, cell in enumerate([str(name), *cells]):
                if isinstance(cell, str) and len(cell) > MAX_EXCEL_TEXT_LENGTH:
                    raise ValueError(
                        f"Row {row + 1}, column {str(name)[:60]!r} has {len(cell):,} characters, "
                        f"and Excel allows {MAX_EXCEL_TEXT_LENGTH:,}. Use .csv or .parquet."
                    )
                sheet.write(row, index, cell, cell_format if isinstance(cell, datetime) else None)
    return file.getvalue()


def _convert_to_excel(value: object) -> object:
    """Return `value` as a type that Excel stores exactly, and otherwise as text."""
    match value:
        case None | str() | bool():
            return value
        case int() if abs(value) < MAX_EXCEL_INTEGER:
            return value
        case float() if math.isfinite(value):
            return _ExactFloat(value)
        case date() if value.year >= MIN_EXCEL_YEAR:
            time = pd.Timestamp(value)
            is_exact = time.tz is None and time == time.floor("ms")
            return time.to_pydatetime() if is_exact else str(value)
        case np.number() | np.bool_():
            return _convert_to_excel(value.item())
    return str(value)


def _write_string(sheet: Any, row: int, column: int, text: str, *_: Any) -> Any:
    """Write `text` literally. XlsxWriter would convert formulas, hyperlinks and <r> markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(row, column, "<", "r", text[2:])
    return sheet.write_string(row, column, text)

"""Look up a table's columns and row numbers, and read columns as numbers, dates or labels."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explorer.arrays import Floats, Ints
from explorer.label_keys import make_label_key
from explorer.tables.dates import AmbiguousDateError, parse_dates
from explorer.tables.spelling import get_cell_text, get_source_cells
from explorer.tables.values import SPREADSHEET_ERROR, drop_missing, is_missing, parse_numbers

DAY = pd.Timedelta(days=1)


def find_column(table: pd.DataFrame, name: str) -> str:
    """Return the column name that matches `name`, ignoring case, spaces, "_" and "-".

    Raise ValueError unless exactly one column matches.
    """
    if name in table.columns:
        return name
    matches = [other for other in table.columns if _make_name_key(other) == _make_name_key(name)]
    if len(matches) != 1:
        names = format_names(list(table.columns), max_count=12)
        raise ValueError(f"There is no column {name!r}. The columns are {names}.")
    return matches[0]


def has_column(table: pd.DataFrame, name: str) -> bool:
    """Return whether a column matches `name` by the rule of `find_column`."""
    return _make_name_key(name) in map(_make_name_key, table.columns)


def format_names(names: Sequence[str], max_count: int) -> str:
    return ", ".join(map(repr, names[:max_count])) + ", …" * (len(names) > max_count)


def read_number_column(table: pd.DataFrame, name: str) -> Floats:
    """Return column `name` as floats, with NaN for missing values and days since 1970 for dates.

    Raise ValueError, with the row and the value, if a cell is not a finite number.
    """
    name = find_column(table, name)
    column = table[name]
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp("1970-01-01", tz="UTC")
    if column.dtype.kind == "m":
        column = pd.to_timedelta(column) / DAY
    if column.dtype.kind in "iufb":
        numbers = column.to_numpy(float, na_value=np.nan)
    else:
        row_numbers = pd.Index(get_row_numbers(table))
        if not row_numbers.is_unique:
            row_numbers = pd.RangeIndex(1, len(table) + 1)
        cells = get_cell_text(table, name).set_axis(row_numbers)
        parsed = parse_numbers(cells, **get_source_cells(table))
        for index in row_numbers.get_indexer(parsed.index[parsed.isna()][:1]):
            raise _make_cell_error(table, name, index, "is not a number")
        numbers = parsed.reindex(row_numbers).to_numpy(float)
    for index in np.flatnonzero(np.isinf(numbers))[:1]:
        raise _make_cell_error(table, name, index, "is not finite")
    return numbers


def read_date_column(table: pd.DataFrame, name: str, day_first: bool | None = None) -> pd.Series:
    """Return column `name` as datetime64, with NaT for missing values.

    Raise ValueError, with the row and the value, if a cell is not a date or is ambiguous.
    """
    name = find_column(table, name)
    if table[name].dtype.kind == "M" and day_first is None:
        return table[name]
    cells = drop_missing(get_cell_text(table, name).reset_index(drop=True))
    try:
        dates = parse_dates(cells, day_first)
    except AmbiguousDateError as error:
        cause = "may have the day or the month first. Set the column's type to date-dmy or date-mdy"
        raise _make_cell_error(table, name, error.index, cause) from None
    for index in dates.index[dates.isna()][:1]:
        raise _make_cell_error(table, name, index, "is not a date")
    return dates.reindex(range(len(table))).set_axis(table.index)


def _make_cell_error(
    table: pd.DataFrame, name: str, index: int | np.integer, cause: str
) -> ValueError:
    cell = str(table[name].iloc[index])[:60]
    return ValueError(f"In {describe_row(table, index)}, column {name!r}: {cell!r} {cause}.")


def read_label_column(
    table: pd.DataFrame, name: str, labels: Iterable[object] | None = None
) -> NDArray[np.object_]:
    """Return column `name` as labels, with None for missing values.

    Labels with the same `make_label_key` are replaced by their most frequent spelling. If `labels`
    are declared, a word such as "none" or "NA" is missing unless it is one of them.
    """
    name = find_column(table, name)
    column = table[name]
    if pd.api.types.is_string_dtype(column.dropna()) or column.dtype.kind == "M":
        column = get_cell_text(table, name)
        for index in np.flatnonzero(column.str.fullmatch(SPREADSHEET_ERROR))[:1]:
            raise _make_cell_error(table, name, index, "is a spreadsheet error")
        column = column.mask(column == "#N/A")
    if labels is not None:
        text, keys = get_cell_text(table, name), set(map(make_label_key, labels))
        words = [word for word in text.dropna().unique() if is_missing(word)]
        declared = [word for word in words if make_label_key(word) in keys]
        column = column.astype(object).mask(text.isin(words)).mask(text.isin(declared), text)
    codes, values = pd.factorize(column)
    distinct = [
        int(value) if isinstance(value, float) and value.is_integer() else value
        for value in values.tolist()
    ]
    label_by_key: dict[str, object] = {}
    for code in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
        label_by_key.setdefault(make_label_key(distinct[code]), distinct[code])
    canonical_labels = [label_by_key[make_label_key(label)] for label in distinct]
    return np.array([*canonical_labels, None], dtype=object)[codes]  # code -1 is missing


def get_row_numbers(table: pd.DataFrame) -> Ints:
    """Return each row's 1-based number in the source file if known, and else in `table`."""
    return _compute_row_numbers(table, np.arange(len(table)))


def describe_row(table: pd.DataFrame, index: int | np.integer) -> str:
    """Return "row N" for the row at `index`, or "data row N" if its file row is unknown."""
    row_number = _compute_row_numbers(table, np.array([index]))[0]
    return f"row {row_number}" if "skipped_rows" in table.attrs else f"data row {row_number}"


def _compute_row_numbers(table: pd.DataFrame, indices: Ints) -> Ints:
    if table.index.dtype.kind == "i":  # a filtered table keeps its original index
        indices = table.index[indices].to_numpy()
    skipped_rows = np.array(table.attrs.get("skipped_rows", ()), dtype=int)
    preceding_data_counts = skipped_rows - np.arange(len(skipped_rows)) - 1
    return indices + 1 + np.searchsorted(preceding_data_counts, indices, side="right")


def _make_name_key(name: object) -> str:
    return re.sub(r"[_\-]", "", make_label_key(name))

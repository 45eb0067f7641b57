"""The type of each column, which every page and command reads in the same way."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from explorer.cancellation import raise_if_cancelled
from explorer.tables.columns import find_column, read_date_column, read_number_column
from explorer.tables.dates import ANY_DATE
from explorer.tables.identifiers import are_digit_codes, has_identifier_name, is_identifier
from explorer.tables.spelling import get_cell_text
from explorer.tables.values import (
    ANY_NUMBER,
    SPREADSHEET_ERROR,
    drop_missing,
    normalize_numbers,
    split_units,
)

DAY_FIRST_BY_TYPE = {"date": None, "date-dmy": True, "date-mdy": False}
COLUMN_TYPES = ("number", "category", "identifier", *DAY_FIRST_BY_TYPE)
MAX_SAMPLE_SIZE = 5_000
MAX_LEVEL_COUNT = 25  # of a column such as 1, 2, 3, 4, 5+
MAX_UNIT_COUNT = 3
INTERVAL = r"(?i)[<>≤≥]=? ?[\d.]+|\d+ ?(?:\+|(?:or|and) \w+|[-–] ?\d+)|\w+ than \d+"


class ColumnTypes(dict[str, str]):
    """The value of `table.attrs["types"]`, which pandas deep-copies at each access to a column."""

    def __deepcopy__(self, memo: dict[int, object]) -> ColumnTypes:
        return ColumnTypes(self)


def get_column_type(table: pd.DataFrame, name: str) -> str:
    """Return the type that was set for a column, or else infer it from its name and values.

    Parameters
    ----------
    table : pandas.DataFrame
        From `read_table` or any other source.
    name : str
        The column's name.

    Returns
    -------
    {"number", "category", "date", "identifier"}
        A mistyped cell does not change the type, so it raises an error when the column is used.

    Examples
    --------
    >>> table = pd.DataFrame({"id": [7, 8, 9], "mass": ["1", "4o.5", "3"], "n": ["1", "1", "5+"]})
    >>> [get_column_type(table, name) for name in table]
    ['identifier', 'number', 'category']
    """
    raise_if_cancelled()  # every pass over a wide table calls this for each column
    name = find_column(table, name)
    if column_type := table.attrs.get("types", {}).get(name):
        return str(column_type)
    column = table[name]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind in "Mmb":
        return "date" if column.dtype.kind == "M" else "number"
    column_type = "number"
    if column.dtype.kind not in "iuf":
        column_type = _infer_text_type(get_cell_text(table, name))
    if column_type != "date" and is_identifier(table, column, column_type == "number"):
        return "identifier"
    if column_type == "number" and column.dtype.kind == "O" and has_identifier_name(name):
        return "category"  # codes such as 1.1, 1.10 and 207a
    return column_type


def _infer_text_type(cells: pd.Series) -> str:
    cells = drop_missing(cells)
    if (is_error := cells.str.fullmatch(SPREADSHEET_ERROR)).any():
        return "number" if is_error.all() else _infer_text_type(cells[~is_error])
    if len(cells) > MAX_SAMPLE_SIZE:
        cells = cells.iloc[np.linspace(0, len(cells) - 1, MAX_SAMPLE_SIZE).astype(int)]
    if cells.empty or are_digit_codes(cells):
        return "category"
    if cells.str.fullmatch(ANY_DATE).mean() > 0.5:
        return "date"
    magnitudes, units = split_units(cells)
    is_plain = normalize_numbers(cells).str.fullmatch(ANY_NUMBER.pattern)
    is_quantity = normalize_numbers(magnitudes).str.fullmatch(ANY_NUMBER.pattern)
    unit_count = units[is_quantity & (units != "")].nunique()
    counts = cells.value_counts()
    has_levels = len(counts) <= MAX_LEVEL_COUNT and len(counts) < len(cells)
    if is_plain.mean() <= 0.5:
        is_measured = is_quantity.mean() > 0.9 and unit_count <= MAX_UNIT_COUNT
        if has_levels:  # "1 week" beside "2 weeks", or "4 or less hours", is a level and no typo
            is_measured &= unit_count <= 1 and cells[~is_quantity].is_unique
        # Half of a short column may be one mistyped cell.
        return "number" if is_measured or is_plain.sum() == 1 == len(cells) - 1 else "category"
    words = cells[~is_plain]
    is_level = words.str.fullmatch(INTERVAL) | words.duplicated(keep=False)
    return "category" if has_levels and len(words) and is_level.all() else "number"


def set_column_types(table: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """Return a copy of a table with columns converted to the given types.

    Parameters
    ----------
    table : pandas.DataFrame
        If it is from `read_table`, the conversion starts from the file's text.
    types : mapping of str to str
        Maps column names to "number", "category", "identifier" or "date". "date-dmy" and
        "date-mdy" are dates with the day or the month first.

    Returns
    -------
    pandas.DataFrame
        Categories and identifiers are strings. `get_column_type` returns the types that were set.

    Raises
    ------
    ValueError
        If a column or a type is unknown, or a cell does not have its column's type.
    """
    converted, set_types = table.copy(deep=False), ColumnTypes(table.attrs.get("types", {}))
    for key, column_type in types.items():
        name = find_column(table, key)
        if column_type not in COLUMN_TYPES:
            raise ValueError(
                f"The type of column {name!r} must be one of {', '.join(COLUMN_TYPES)}, "
                f"not {column_type!r}."
            )
        if column_type in DAY_FIRST_BY_TYPE:
            converted[name] = read_date_column(table, name, DAY_FIRST_BY_TYPE[column_type])
        elif column_type != "number":
            converted[name] = get_cell_text(table, name)
        elif table[name].dtype.kind not in "iuf":
            converted[name] = read_number_column(table, name)
        set_types[name] = column_type.partition("-")[0]
    converted.attrs["types"] = set_types
    return converted


def parse_column_types(assignments: Iterable[str]) -> dict[str, str]:
    """Parse strings of the form NAME=TYPE.

    >>> parse_column_types(["zip code = Category"])
    {'zip code': 'category'}
    """
    types = {}
    for assignment in assignments:
        name, _, column_type = map(str.strip, assignment.rpartition("="))
        if not name or column_type.lower() not in COLUMN_TYPES:
            raise ValueError(
                f"{assignment.strip()!r} must be NAME=TYPE, where TYPE is one of "
                f"{', '.join(COLUMN_TYPES)}."
            )
        types[name] = column_type.lower()
    return types


def list_numeric_columns(table: pd.DataFrame, include_dates: bool = False) -> list[str]:
    """Return the names of the non-constant columns of type "number", and optionally "date"."""
    return [str(name) for name in table.columns if is_numeric_column(table, name, include_dates)]


def is_numeric_column(table: pd.DataFrame, name: str, include_dates: bool = False) -> bool:
    types = ("number", "date") if include_dates else ("number",)
    return get_column_type(table, name) in types and not _is_constant(table[name])


def _is_constant(column: pd.Series) -> bool:
    values = column.array[~pd.isna(column.array)]
    return len(values) == 0 or bool(np.all(values == values[0]))

"""The user's table, which an experiment stores whole so that its results can repeat it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from explorer.arrays import Ints
from explorer.cancellation import raise_if_cancelled
from explorer.experiments.names import ROW
from explorer.tables import get_row_numbers
from explorer.tables.spelling import SourceCells, find_source_cells, get_source_cells

type StoredColumn = dict[str, Any]

_CELL_KEYS = "text", "values"


@dataclass(frozen=True)
class SourceTable:
    """The field names are keys of the saved file.

    A column has a "dtype", and the "text" of each cell as the user's file spelled it. It also has
    "values", as canonical strings, if that text does not convert to the dtype. In memory both are
    Arrow arrays, with null for an empty cell, because Python strings take five times the space.
    """

    row_numbers: list[int]  # in the user's file
    pool_rows: list[int]  # the index here of each row of the pool
    columns: dict[str, StoredColumn]
    known: str | None = None  # the column of existing labels
    decimal: str | None = None  # as in `SourceCells`
    delimiter: str = ","

    def __post_init__(self) -> None:
        for column in self.columns.values():
            for key in _CELL_KEYS:
                if isinstance(column.get(key), list):
                    column[key] = pa.chunked_array([column[key]], pa.large_string())

    @classmethod
    def from_frame(cls, table: pd.DataFrame, pool_rows: Ints, known: str | None) -> Self:
        columns = {str(name): _serialize_column(table, name) for name in table.columns}
        options = get_source_cells(table)
        row_numbers = get_row_numbers(table).tolist()
        arguments = known, options["decimal"], options["delimiter"]
        return cls(row_numbers, pool_rows.tolist(), columns, *arguments)

    @classmethod
    def from_details(cls, details: Mapping[str, Sequence[Any]]) -> Self:
        """Convert the key "details" of format version 1: row numbers and columns of text."""
        columns = {
            name: {"dtype": "str", "text": [cell or None for cell in cells]}
            for name, cells in details.items()
            if name != ROW
        }
        return cls(list(details[ROW]), list(range(len(details[ROW]))), columns)

    def iterate_json(self) -> Iterator[str]:
        """Yield the pieces of the table's JSON object, one for each column."""
        yield json.dumps({key: value for key, value in vars(self).items() if key != "columns"})[:-1]
        yield ', "columns": {'
        for index, (name, column) in enumerate(self.columns.items()):
            member = json.dumps({name: column}, default=pa.ChunkedArray.to_pylist)[1:-1]
            yield f", {member}" if index else member
        yield "}}"

    def check_shape(self, pool_size: int) -> None:
        lengths = {len(column["text"]) for column in self.columns.values()}
        if len(self.pool_rows) != pool_size or lengths - {len(self.row_numbers)}:
            raise ValueError("'table' and 'columns' differ in length")
        if not 0 <= min(self.pool_rows) <= max(self.pool_rows) < len(self.row_numbers):
            raise ValueError("'pool_rows' has an index outside the table")

    def get_row_numbers(self, sites: Sequence[int] | Ints) -> list[int]:
        return [self.row_numbers[self.pool_rows[site]] for site in sites]

    def get_text(self, name: str, sites: Sequence[int] | Ints) -> list[str]:
        """Return the cells of column `name` in the pool's rows `sites`, with "" if empty."""
        cells = self.columns[name]["text"]
        return [cells[self.pool_rows[site]].as_py() or "" for site in sites]

    def to_frame(self) -> pd.DataFrame:
        source, columns = SourceCells(self.decimal, self.delimiter), {}
        for name, stored in self.columns.items():
            cells = stored["values" if "values" in stored else "text"]
            columns[name] = _convert_text(cells, stored["dtype"])
            if stored["dtype"] != "str":
                text = stored["text"].fill_null("")
                source.columns[name] = columns[name], text
        table = pd.DataFrame(columns, index=pd.RangeIndex(len(self.row_numbers)))
        table.attrs["source"] = source
        return table


def _serialize_column(table: pd.DataFrame, name: str) -> StoredColumn:
    raise_if_cancelled()
    column = table[name]
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind not in "iufbMm":
        return {"dtype": "str", "text": _convert_to_strings(column)}
    if (source_cells := find_source_cells(column)) is None:
        return {"dtype": str(column.dtype), "text": _convert_to_strings(column)}
    stored = {"dtype": str(column.dtype), "text": _replace_empty_strings(source_cells)}
    with suppress(ValueError, TypeError, OverflowError):
        if _convert_text(stored["text"], str(column.dtype)).array.equals(column.array):
            return stored
    return stored | {"values": _convert_to_strings(column)}


def _convert_to_strings(column: pd.Series) -> pa.ChunkedArray:
    return _replace_empty_strings(pa.chunked_array(column.astype("str")))


def _replace_empty_strings(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_empty = pc.equal(cells, "")
    return pc.if_else(is_empty, None, cells) if pc.any(is_empty).as_py() else cells


def _convert_text(cells: pa.ChunkedArray, dtype_name: str) -> pd.Series:
    dtype = pd.api.types.pandas_dtype(dtype_name)
    if dtype_name == "float64":
        with suppress(pa.ArrowInvalid):  # ten times as fast as pandas, which accepts more
            return pd.Series(cells.cast(pa.float64()).to_numpy(), copy=True)
    text = pd.Series(pd.array(cells, dtype="str"))
    if dtype.kind == "b":
        return text.map({"True": True, "False": False}).astype(dtype)
    if dtype.kind == "M":
        has_timezone = not isinstance(dtype, np.dtype)
        return pd.to_datetime(text, format="ISO8601", utc=has_timezone).astype(dtype)
    return (pd.to_timedelta(text) if dtype.kind == "m" else text).astype(dtype)

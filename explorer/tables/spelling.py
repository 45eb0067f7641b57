"""The original text of converted cells, so that `1.10` can be shown and written as `1.10`."""

from typing import Any, Self

import numpy as np
import pandas as pd

from explorer.tables.cells import StringColumn


class SourceCells(dict[str, Any]):
    """The value of `table.attrs["source"]`: the text of the number and date columns of a file.

    pandas deep-copies `attrs` in every operation, and serializes it as JSON in `to_parquet`. So
    this is a dict of the parsing options, with the cells in an attribute that copies share.
    """

    def __init__(self, decimal: str | None = None, delimiter: str = ",") -> None:
        super().__init__(decimal=decimal, delimiter=delimiter)
        self.columns: dict[str, tuple[Any, StringColumn]] = {}  # name: (array of values, text)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def get_source_cells(table: pd.DataFrame | pd.Series) -> SourceCells:
    source = table.attrs.get("source")
    return source if isinstance(source, SourceCells) else SourceCells()


def find_source_cells(column: pd.Series) -> StringColumn | None:
    """Return the file's text of a table's column, or None if unknown or if it was edited."""
    columns, index = get_source_cells(column).columns, column.index
    if column.name not in columns or index.dtype.kind != "i":
        return None
    values, text = columns[column.name]
    if not index.equals(pd.RangeIndex(len(values))):
        rows = index.to_numpy()
        if not ((rows >= 0) & (rows < len(values))).all():
            return None
        values, text = values[rows], text.take(rows)
    return text if column.equals(pd.Series(values, index, copy=False)) else None


def find_source_text(table: pd.DataFrame, name: str) -> pd.Series | None:
    """Return `find_source_cells` of column `name` as a Series."""
    if (cells := find_source_cells(table[name])) is None:
        return None
    return pd.Series(pd.array(cells, "str"), table.index, name=name)


def get_cell_text(table: pd.DataFrame, name: str) -> pd.Series:
    r"""Return the cells of column `name` as the file spelled them, with NaN for empty cells.

    >>> from explorer.tables import read_table
    >>> get_cell_text(read_table(b"size,mass\n1.10,3\n2E3,4\n"), "size").tolist()
    ['1.10', '2E3']
    """
    text = find_source_text(table, name)
    if text is None:
        text = table[name].astype("str").str.strip()
        if np.asarray(table[name].iloc[:0]).dtype.kind == "f":
            text = text.str.removesuffix(".0")
    return text.where(text != "")

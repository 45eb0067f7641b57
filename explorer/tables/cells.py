"""The cells of a file as Arrow string columns, before layout and type inference."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer.arrays import Bools, Floats, Ints

type StringColumn = pa.ChunkedArray


@dataclass(frozen=True)
class StringTable:
    """Columns of trimmed strings, with "" for an empty cell."""

    columns: list[StringColumn]
    row_numbers: Ints  # 1-based, in the source file

    @classmethod
    def from_columns(cls, columns: Iterable[StringColumn | Sequence[str]]) -> Self:
        arrays = (
            column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column], "utf8")
            for column in columns
        )
        trimmed = list(map(pc.utf8_trim_whitespace, arrays))
        return cls(trimmed, np.arange(1, len(trimmed[0]) + 1 if trimmed else 0))

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)([column[rows] for column in self.columns], self.row_numbers[rows])

    def filter_rows(self, mask: Bools) -> Self:
        if mask.all():
            return self
        return type(self)([column.filter(mask) for column in self.columns], self.row_numbers[mask])

    def select_columns(self, indices: Iterable[int]) -> Self:
        return type(self)([self.columns[index] for index in indices], self.row_numbers)

    def to_rows(self) -> list[list[str]]:
        columns = (column.to_pylist() for column in self.columns)
        return list(map(list, zip(*columns, strict=True)))


@dataclass(frozen=True)
class RawTable:
    """Every cell of a file, including titles and totals."""

    cells: StringTable
    notes: list[str]
    delimiter: str = ""
    numeric_cells: Floats | None = None  # of a workbook; NaN where a cell's type is not numeric
    uncalculated_cells: Sequence[tuple[int, int]] = ()  # formulas with no value: (row, column)


def is_nonempty(column: StringColumn) -> Bools:
    return np.asarray(pc.binary_length(column)) > 0


def is_equal(column: StringColumn, text: str) -> Bools:
    return np.asarray(pc.equal(column, text))

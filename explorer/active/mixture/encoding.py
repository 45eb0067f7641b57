"""Conversion of a table with numbers, dates, categories and text to a matrix of features."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from explorer.active.mixture.text import TextEmbedding, is_free_text
from explorer.arrays import Floats, Ints, Singles
from explorer.label_keys import make_label_key
from explorer.tables import get_cell_text, get_column_type, read_date_column, read_number_column
from explorer.tables.columns import format_names
from explorer.tables.limits import MAX_COLUMNS
from explorer.tables.spelling import get_source_cells
from explorer.tables.values import parse_numbers

_MAX_TYPED_ROWS = 20_000  # column types and scales are inferred from a sample of this size
_MAX_SAMPLE_CELLS = 2**23
_MAX_LEVEL_COUNT = 64  # the less frequent categories of a column share the zero vector
_MAX_LINEAR_SCORE = 3.0  # standard scores grow logarithmically beyond this
_NOTES = {
    "identifier": "Ignored as identifiers",
    "constant": "Ignored as constant or empty",
    "invalid": "Passed only to the estimator",
    "partial": "Read as numbers, with other text as missing",
    "text": "Read as free text",
    "category": "Read as categories",
    "date": "Read as dates",
}


def make_frame(X: Any) -> pd.DataFrame:
    """Return `X` as a DataFrame that later changes of `X` do not affect."""
    if hasattr(X, "toarray"):  # a sparse matrix
        X = X.toarray()
    if isinstance(X, pd.DataFrame):
        frame = X.copy(deep=False)  # pandas copies on write
    else:
        if np.ndim(X) > 2:
            raise ValueError(f"X must be a table, not an array of shape {np.shape(X)}.")
        frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X).infer_objects()
    if frame.shape[1] > MAX_COLUMNS:
        raise ValueError(f"X has {frame.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if frame.columns.has_duplicates:
        repeated = list(frame.columns[frame.columns.duplicated()])
        raise ValueError(f"X has duplicate column names: {format_names(repeated, 6)}.")
    return frame


def sample_rows(row_count: int, count: int) -> Ints:
    """Return up to `count` sorted row indices, which depend on the arguments alone."""
    rows = np.random.default_rng(0).choice(row_count, min(count, row_count), replace=False)
    return np.sort(rows)


@dataclass(frozen=True, eq=False)
class ParsedTable:
    """The validated cells of a table, before scaling and expansion."""

    numbers: Floats  # NaN if missing; a date has several columns
    codes: Ints  # the index of each category, or -1
    texts: list[pd.Series]

    def take(self, rows: Ints | slice) -> ParsedTable:
        texts = [cells.iloc[rows] for cells in self.texts]
        return ParsedTable(self.numbers[rows], self.codes[rows], texts)


class TableEncoder:
    """Column types, scales and vocabularies, fitted to the unlabeled rows of a pool.

    Parameters
    ----------
    table : DataFrame
    has_names : bool
        Whether the user named the columns. If not, no column of numbers is an identifier.
    is_strict : bool
        Whether an unreadable cell raises ValueError. If not, its column is ignored.
    """

    def __init__(self, table: pd.DataFrame, has_names: bool, is_strict: bool = True) -> None:
        self.names: list[Hashable] = list(table.columns)
        self.has_names = has_names
        count = min(_MAX_TYPED_ROWS, _MAX_SAMPLE_CELLS // max(1, table.shape[1]))
        sample = table.iloc[sample_rows(len(table), count)]
        self.kinds = {name: self._infer_kind(table, sample, name) for name in self.names}
        self.levels = {name: _list_levels(sample, name) for name in self._list_columns("category")}
        if not is_strict:
            self._ignore_unreadable_columns(table)
        parsed = self.parse(sample)
        self.embeddings = [TextEmbedding(cells) for cells in parsed.texts]
        self.has_missing = np.isnan(parsed.numbers).any(axis=0)
        self.medians = np.median(parsed.numbers, axis=0)
        incomplete = pd.DataFrame(parsed.numbers[:, self.has_missing])
        self.medians[self.has_missing] = incomplete.median().fillna(0)
        self.centers, self.scales = _fit_scales(self._impute(parsed.numbers))
        if not self.encode(parsed).std(axis=0).any():
            raise ValueError(f"X has no column that can predict a label. {' '.join(self.notes)}")

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that list the columns which are not read as numbers."""
        columns = {description: self._list_columns(kind) for kind, description in _NOTES.items()}
        return tuple(f"{key}: {format_names(names, 6)}." for key, names in columns.items() if names)

    def align_columns(self, X: Any) -> pd.DataFrame:
        """Return `X` as a DataFrame with the pool's column names, matched by name or position."""
        if isinstance(X, pd.Series) and len(self.names) > 1:  # one row
            X = X.to_dict()
        if isinstance(X, dict):
            X = pd.DataFrame(X if any(map(np.ndim, X.values())) else [X])
        is_named = self.has_names and hasattr(X, "columns")
        is_one_row = not is_named and len(self.names) > 1 and np.ndim(X) == 1
        table = make_frame([X] if is_one_row else X)
        if not is_named:
            if table.shape[1] != len(self.names):
                raise ValueError(f"X needs {len(self.names)} columns, not {table.shape[1]}.")
            return table.set_axis(pd.Index(self.names), axis="columns")
        required = self._list_columns("number", "partial", "date", "category", "text")
        if missing := [name for name in required if name not in table.columns]:
            raise ValueError(f"The columns {format_names(missing, 6)} are missing.")
        return table

    def parse(self, table: pd.DataFrame) -> ParsedTable:
        """Read the columns of `table`. Raise ValueError, with its position, for an invalid cell."""
        numbers = _read_numbers(table, self._list_columns("number"))
        others = [_read_date_parts(table, name) for name in self._list_columns("date")]
        others += [_read_partial_numbers(table, name) for name in self._list_columns("partial")]
        numbers = np.column_stack([numbers, *others]) if others else numbers
        codes = np.empty((len(table), len(self.levels)), np.int64)
        for index, (name, levels) in enumerate(self.levels.items()):
            codes[:, index] = _find_level_codes(get_cell_text(table, name), levels)
        texts = [table[name].astype("str") for name in self._list_columns("text")]
        return ParsedTable(numbers, codes, texts)

    def encode(self, parsed: ParsedTable) -> Singles:
        """Return standard scores, missing-value indicators, one-hot codes and text components."""
        scores = (self._impute(parsed.numbers) - self.centers) / self.scales
        is_extreme = np.abs(scores) > _MAX_LINEAR_SCORE
        ratios = scores[is_extreme] / _MAX_LINEAR_SCORE
        magnitudes = 1 + np.log(np.abs(ratios).clip(max=1e6))
        scores[is_extreme] = np.sign(ratios) * _MAX_LINEAR_SCORE * magnitudes
        blocks = [scores, np.isnan(parsed.numbers[:, self.has_missing])]
        for codes, levels in zip(parsed.codes.T, self.levels.values(), strict=True):
            blocks.append(codes[:, None] == np.arange(len(levels)))
        for cells, embedding in zip(parsed.texts, self.embeddings, strict=True):
            blocks.append(embedding.transform(cells))
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def _list_columns(self, *kinds: str) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def _impute(self, numbers: Floats) -> Floats:
        return np.where(np.isnan(numbers), self.medians, numbers)

    def _infer_kind(self, table: pd.DataFrame, sample: pd.DataFrame, name: Any) -> str:
        column = sample[name]
        is_number = column.dtype.kind in "iufb"
        if column.dtype == object and any(map(np.ndim, column.dropna().iloc[:1])):
            raise ValueError(f"Column {name!r} contains arrays. Give each element its own column.")
        if _is_constant(column) and _is_constant(table[name]):
            return "constant"
        is_declared = name in table.attrs.get("types", {})
        if is_number and not self.has_names:
            return "number"
        # A row counter is recognizable only in the whole column.
        kind = get_column_type(table if column.dtype.kind in "iu" else sample, name)
        if kind in ("category", "identifier") and not is_number and not is_declared:
            return "text" if is_free_text(column.astype("str")) else kind
        if kind == "number" and column.dtype.kind == "O":
            try:
                read_number_column(table, name)
            except ValueError:
                return "partial"  # such as "T" for a trace of rain, or "<0.1"
        return kind

    def _ignore_unreadable_columns(self, table: pd.DataFrame) -> None:
        for name in self._list_columns("number", "date"):
            try:
                (read_date_column if self.kinds[name] == "date" else read_number_column)(
                    table, name
                )
            except ValueError:
                self.kinds[name] = "invalid"


def _is_constant(column: pd.Series) -> bool:
    head = column.array[:8]  # usually decides, at a small part of the cost
    return len(head.unique()) == 1 and column.nunique(dropna=False) == 1


def _read_numbers(table: pd.DataFrame, names: Sequence[Any]) -> Floats:
    columns = table if list(table.columns) == names else table[names]
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iufb" for dtype in columns.dtypes):
        is_single = (columns.dtypes == np.float32).all()
        numbers = columns.to_numpy(np.float32 if is_single else float)  # a view, if possible
        if not np.isinf(numbers).any():
            return numbers
    return np.column_stack([read_number_column(table, name) for name in names])


def _read_partial_numbers(table: pd.DataFrame, name: Any) -> Floats:
    cells = get_cell_text(table, name).reset_index(drop=True)
    valid_rows = parse_numbers(cells, **get_source_cells(table)).dropna().index
    parsed = parse_numbers(cells[valid_rows], **get_source_cells(table))
    numbers = parsed.reindex(cells.index).to_numpy(float)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _read_date_parts(table: pd.DataFrame, name: Any) -> Floats:
    """Return the days since 1970, the day of the year, the day of the week and the hour."""
    dates = read_date_column(table, name)
    days = read_number_column(pd.DataFrame({"date": dates}), "date")
    return np.column_stack([days, days % 365.2425 // 1, (days + 3) % 7 // 1, days % 1])


def _fit_scales(numbers: Floats) -> tuple[Floats, Floats]:
    """Return means and standard deviations that a few outliers or sentinels do not dominate."""
    low, high = np.quantile(numbers, [0.01, 0.99], axis=0)
    clipped = np.where(high > low, numbers.clip(low, high), numbers).astype(float)
    ranges = np.ptp(clipped, axis=0)
    ranges[ranges == 0] = 1
    scales = (clipped / ranges).std(axis=0) * ranges  # the squares of huge values would overflow
    return clipped.mean(axis=0), np.where(scales > 1e-9 * ranges, scales, np.inf)


def _list_levels(sample: pd.DataFrame, name: Any) -> list[str]:
    """Return the most frequent categories. The empty string stands for a missing value."""
    counts = get_cell_text(sample, name).fillna("").value_counts()
    return list(counts.index[:_MAX_LEVEL_COUNT])


def _find_level_codes(cells: pd.Series, levels: list[str]) -> Ints:
    """Return each cell's index in `levels`, ignoring case and spacing if it has no exact match."""
    codes, values = pd.factorize(cells.fillna(""))
    exact = {level: code for code, level in enumerate(levels)}
    by_key = {make_label_key(level): code for level, code in reversed(exact.items())}
    matches = [exact.get(value, by_key.get(make_label_key(value), -1)) for value in values]
    return np.array(matches, dtype=np.int64)[codes]

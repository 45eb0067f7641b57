"""Select and validate the feature and target columns of a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explorer.arrays import Floats, Ints
from explorer.tables.column_types import get_column_type, list_numeric_columns
from explorer.tables.columns import (
    describe_row,
    find_column,
    format_names,
    read_date_column,
    read_label_column,
    read_number_column,
)
from explorer.tables.layout import format_count
from explorer.tables.values import MISSING_TOKENS

MAX_CLASSES = 100
MAX_SINGLETON_NOTES = 3
MISSING_LIKE_LABELS = MISSING_TOKENS - {"none", "nil", "-"}


@dataclass(frozen=True)
class Selection:
    """The validated arrays that `select` returns.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        Finite feature values.
    y : ndarray of shape (n_rows,)
        The original labels or numbers. Empty if `target` is None.
    features : tuple of str
        The name of each column of `X`.
    target : str or None
        The name of the target column.
    classes : tuple
        The sorted distinct labels. Empty unless the target has `kind="classes"`.
    rows : ndarray of shape (n_rows,)
        The index in the table of each row of `X`.
    notes : tuple of str
        Plain-text notes on dropped rows and columns, for display to the user.
    fill_values : ndarray of shape (n_features,) or None
        With `impute=True`, the median of each feature, which replaces its missing values.
    categories : mapping of str to tuple of str
        With `encode_categories=True`, the category of each code 0, 1, … of each such feature.
    """

    X: Floats
    y: NDArray[Any]
    features: tuple[str, ...]
    target: str | None
    classes: tuple[str | float, ...]
    rows: Ints
    notes: tuple[str, ...]
    fill_values: Floats | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def select(
    table: pd.DataFrame,
    features: Sequence[str] | None = None,
    target: str | None = None,
    kind: Literal["classes", "numbers"] = "classes",
    *,
    impute: bool = False,
    encode_categories: bool = False,
) -> Selection:
    """Return the rows of `table` that have every feature and the target, as arrays.

    Parameters
    ----------
    table : pandas.DataFrame
        From `read_table` or any other source.
    features : sequence of str, optional
        Column names, matched ignoring case, spaces and underscores. The default is every
        non-constant numeric column except the target and identifiers. A date counts days
        since 1970.
    target : str, optional
        The name of the target column.
    kind : {"classes", "numbers"}
        Whether the target contains labels or a numeric response.
    impute : bool, default False
        Whether to keep a row with a missing feature, and fill in that feature's median.
    encode_categories : bool, default False
        Whether to accept `features` of type "category", as codes in natural order: 1, 2, 10, 10+.

    Returns
    -------
    Selection
        Rows with a missing value are dropped, and counted in `notes`.

    Raises
    ------
    ValueError
        If a feature is not numeric, a column is constant, or there are more than 100 classes.

    Examples
    --------
    >>> table = pd.DataFrame({"dose": [1, None, 3], "result": ["pass", "pass", "fail"]})
    >>> selection = select(table, target="result")
    >>> selection.X.tolist(), selection.classes
    ([[1.0], [3.0]], ('fail', 'pass'))
    """
    notes = list(table.attrs.get("notes", ()))
    target = None if target is None else find_column(table, target)
    if features is None:
        features = _list_default_features(table, target, notes)
    names = tuple(dict.fromkeys(find_column(table, name) for name in features))
    if not names:
        raise ValueError("Choose at least one column of numbers as a feature.")
    if target in names:
        raise ValueError(f"Column {target!r} cannot be both a feature and the target.")
    columns: dict[str, NDArray[Any]] = {}
    categories = {}
    for name in names:
        if encode_categories and get_column_type(table, name) == "category":
            columns[name], categories[name] = _encode_categories(read_label_column(table, name))
        else:
            columns[name] = read_feature(table, name)
    fill_values = _impute_medians(columns, notes) if impute else None
    selection = _select_complete_rows(table, columns, target, kind, notes)
    return replace(selection, fill_values=fill_values, categories=categories)


def select_labels(table: pd.DataFrame, target: str) -> Selection:
    """Return the rows that have a class in the column `target`, as by `select` with no features."""
    notes = list(table.attrs.get("notes", ()))
    return _select_complete_rows(table, {}, find_column(table, target), "classes", notes)


def _select_complete_rows(
    table: pd.DataFrame,
    columns: dict[str, NDArray[Any]],
    target: str | None,
    kind: Literal["classes", "numbers"],
    notes: list[str],
) -> Selection:
    names = tuple(columns)
    if target is not None:
        read_column = read_label_column if kind == "classes" else read_number_column
        columns[target] = read_column(table, target)
    rows = _find_complete_rows(table, columns, notes)
    columns = {name: column[rows] for name, column in columns.items()}
    for name, column in columns.items():
        if (column == column[0]).all():
            cause = "has a single class" if name == target and kind == "classes" else "is constant"
            raise ValueError(f"Column {name!r} {cause}: every value is {column.item(0)!r}.")
    y = np.empty(0) if target is None else columns[target]
    classes = []
    if target is not None and kind == "classes":
        codes, distinct_labels = pd.factorize(y, sort=True)
        classes = distinct_labels.tolist()
        if len(classes) > MAX_CLASSES:
            raise ValueError(
                f"Column {target!r} has {len(classes):,} distinct values, which is too many for "
                f"classes: the limit is {MAX_CLASSES}."
            )
        y = np.array(classes)[codes]
        for word in [label for label in classes if str(label).lower() in MISSING_LIKE_LABELS][:1]:
            notes.append(
                f"{word!r} is a class of {target!r}. If it means missing, empty those cells."
            )
        if len(y) >= 10 * len(classes):
            for code in np.flatnonzero(np.bincount(codes) == 1)[:MAX_SINGLETON_NOTES]:
                row = describe_row(table, rows[np.argmax(codes == code)])
                notes.append(f"Only {row} has the label {classes[code]!r}. Is it mistyped?")
    X = np.column_stack([columns[name] for name in names]) if names else np.empty((len(rows), 0))
    return Selection(X, y, names, target, tuple(classes), rows, tuple(notes))


def read_feature(table: pd.DataFrame, name: str) -> Floats:
    """Return a column of numbers or of dates as floats, with NaN for missing values."""
    is_text = table[find_column(table, name)].dtype.kind == "O"
    if is_text and get_column_type(table, name) == "date":
        table = read_date_column(table, name).to_frame(name)
    return read_number_column(table, name)


def _encode_categories(labels: NDArray[np.object_]) -> tuple[Floats, tuple[str, ...]]:
    def make_sort_key(name: str) -> tuple[float, str]:
        number = re.search(r"-?\d+(\.\d+)?", name)
        return float(number[0]) if number else np.inf, name.casefold()

    names = pd.Series(labels, dtype="str")
    categories = tuple(sorted(names.dropna().unique(), key=make_sort_key))
    codes = names.map({name: code for code, name in enumerate(categories)})
    return codes.to_numpy(float), categories


def drop_identifiers(table: pd.DataFrame, names: Sequence[str], notes: list[str]) -> list[str]:
    """Return the `names` that are not identifiers, and append the others to `notes`."""
    identifiers = [name for name in names if get_column_type(table, name) == "identifier"]
    if identifiers:
        notes.append(
            f"Left out {format_count(len(identifiers), 'column')} of identifiers, which only name "
            f"or number the rows: {format_names(identifiers, 8)}."
        )
    return [name for name in names if name not in identifiers]


def _list_default_features(table: pd.DataFrame, target: str | None, notes: list[str]) -> list[str]:
    """Return the default features, and append the dropped columns to `notes`."""
    features = [name for name in list_numeric_columns(table) if name != target]
    other_names = list(table.columns.difference([*features, target], sort=False))
    if unused_names := drop_identifiers(table, other_names, notes):
        count, names = format_count(len(unused_names), "column"), format_names(unused_names, 8)
        notes.append(f"Left out {count} of categories, of dates or of one value: {names}.")
    return features


def _impute_medians(columns: dict[str, Floats], notes: list[str]) -> Floats:
    """Replace NaN in `columns` by each column's median, and return the medians."""
    frame = pd.DataFrame(columns)
    medians, is_missing = frame.quantile(0.5, interpolation="lower"), frame.isna()
    if row_count := int(is_missing.any(axis="columns").sum()):
        names = format_names(list(frame.columns[is_missing.any()]), 8)
        notes.append(f"In {format_count(row_count, 'row')}, the median fills a gap in {names}.")
    columns.update({name: frame[name].fillna(medians[name]).to_numpy() for name in columns})
    return medians.to_numpy(float)


def _find_complete_rows(
    table: pd.DataFrame, columns: dict[str, NDArray[Any]], notes: list[str]
) -> Ints:
    """Return the indices of the rows with no missing value, and count the others in `notes`."""
    names, is_missing = list(columns), np.array([pd.isna(column) for column in columns.values()])
    is_complete = ~is_missing.any(axis=0)
    if not is_complete.any():
        raise ValueError(
            "No row has a value in every selected column. "
            f"Column {names[is_missing.sum(axis=1).argmax()]!r} has the most missing values."
        )
    if not is_complete.all():
        row = is_complete.argmin()
        notes.append(
            f"Left out {(~is_complete).sum():,} of {format_count(len(table), 'row')} for a missing "
            f"value (the first is in {describe_row(table, row)}, "
            f"column {names[is_missing[:, row].argmax()]!r})."
        )
    return np.flatnonzero(is_complete)

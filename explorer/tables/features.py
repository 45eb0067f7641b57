"""Convert the columns of a mixed table to the features that the estimators take."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from explorer.arrays import Floats
from explorer.label_keys import make_label_key
from explorer.tables.column_types import get_column_type
from explorer.tables.columns import (
    find_column,
    format_names,
    read_date_column,
    read_label_column,
    read_number_column,
)
from explorer.tables.identifiers import has_identifier_name
from explorer.tables.select import drop_identifiers
from explorer.tables.spelling import get_cell_text
from explorer.tables.values import find_unit


def read_features(
    table: pd.DataFrame, target: str | None = None, features: Sequence[str] | None = None
) -> pd.DataFrame:
    """Return the features that the dictionary page and `explorer fit` pass to an estimator.

    Parameters
    ----------
    table : pandas.DataFrame
        From `read_table` or any other source.
    target : str, optional
        The name of the column to be predicted.
    features : sequence of str, optional
        Column names. The default is every column except `target` and identifiers.

    Returns
    -------
    pandas.DataFrame
        Every row, with columns of numbers, dates and strings. Missing values stay missing.
        `attrs["notes"]` lists the dropped columns and the assumptions.

    Raises
    ------
    ValueError
        If a cell does not have its column's type. The message names the row and the column.

    Examples
    --------
    >>> columns = {"id": [7, 8], "mass": ["3 kg", "4 kg"], "y": [0, 1]}
    >>> read_features(pd.DataFrame(columns), "y").to_dict("list")
    {'mass': [3.0, 4.0]}
    """
    notes: list[str] = []
    target = None if target is None else find_column(table, target)
    measurements = _find_measurements(table)
    if features is None:
        others = [name for name in table.columns if name != target and name not in measurements]
        kept = {*drop_identifiers(table, others, notes), *measurements}
        features = [name for name in table.columns if name != target and name in kept]
    names = list(dict.fromkeys(find_column(table, name) for name in features))
    if target in names:
        raise ValueError(f"Column {target!r} cannot be both a feature and the target.")
    columns = {
        name: measurements[name] if name in measurements else _read_column(table, name, notes)
        for name in names
    }
    X = pd.DataFrame(columns, table.index)
    for description, dtype_kind in ("categories", "O"), ("dates", "M"):
        if matches := [name for name in names if columns[name].dtype.kind == dtype_kind]:
            notes.append(f"Read as {description}: {format_names(matches, 6)}.")
    X.attrs = {"notes": notes}
    return X


def _find_measurements(table: pd.DataFrame) -> dict[str, Floats]:
    """Return the columns that are plainly of type "number", without pandas' cost per column.

    They are finite floats with a fractional value, whose names suggest no identifier.
    """
    set_types = table.attrs.get("types", {})
    floats = table.loc[
        :, (table.dtypes == np.float64).to_numpy() & ~table.columns.duplicated(False)
    ]
    values = floats.to_numpy()
    is_plain = (np.floor(values) < values).any(axis=0) & ~np.isinf(values).any(axis=0)
    return {
        name: values[:, index]
        for index, name in enumerate(floats.columns)
        if is_plain[index] and name not in set_types and not has_identifier_name(name)
    }


def _read_column(table: pd.DataFrame, name: str, notes: list[str]) -> pd.Series:
    column_type = get_column_type(table, name)
    if column_type == "date":
        return read_date_column(table, name)
    if column_type == "number" or (column_type == "identifier" and table[name].dtype.kind in "iuf"):
        return pd.Series(read_number_column(table, name), table.index)
    labels = pd.Series(read_label_column(table, name), table.index).astype("str")
    cells = get_cell_text(table, name).where(labels.notna())
    # Case is significant if the user set the type, or if it is all that varies, as in AA, Aa, aa.
    if name in table.attrs.get("types", {}) or labels.nunique() in (1, cells.nunique()):
        return cells
    row = (cells.notna() & (cells != labels)).to_numpy().argmax()
    notes.append(f"In column {name!r}, {cells.iloc[row]!r} counts as {labels.iloc[row]!r}.")
    return labels


def read_matching_features(
    table: pd.DataFrame, training_table: pd.DataFrame, X: pd.DataFrame
) -> pd.DataFrame:
    """Read from `table` the columns of `X`, with the types and spellings of `training_table`."""
    columns: dict[str, pd.Series | Floats] = {}
    measurements = _find_measurements(table)
    for name, dtype in zip(X.columns, X.dtypes, strict=True):
        own_name = find_column(table, name)
        if dtype.kind == "f" and own_name in measurements:
            columns[name] = measurements[own_name]
        elif dtype.kind == "M":
            columns[name] = read_date_column(table, own_name)
        elif dtype.kind == "O":
            columns[name] = _match_categories(get_cell_text(table, own_name), X[name])
        else:
            units = find_unit(table[own_name]), find_unit(training_table[name])
            if all(units) and units[0] != units[1]:
                raise ValueError(f"Column {name!r} is in {units[0]}, but was fitted in {units[1]}.")
            columns[name] = pd.Series(read_number_column(table, own_name), table.index)
    return pd.DataFrame(columns, table.index)


def _match_categories(cells: pd.Series, training: pd.Series) -> pd.Series:
    """Replace each cell that differs from a training category only in case or spacing."""
    categories = {make_label_key(value): value for value in training.value_counts().index[::-1]}
    unseen = cells[~cells.isin(training)].dropna().unique()
    matches = {cell: categories.get(make_label_key(cell), cell) for cell in unseen}
    matches["#N/A"] = None
    return cells.mask(cells.isin(list(matches)), cells.map(matches))

"""The columns of a user's table that an experiment learns from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explorer.active.mixture.text import is_free_text
from explorer.active.registry import resolve_method
from explorer.experiments.names import is_reserved
from explorer.problems.marginal import MAX_DIMENSION
from explorer.tables import get_column_type, read_features
from explorer.tables.column_types import ColumnTypes
from explorer.tables.columns import format_names
from explorer.tables.layout import format_count
from explorer.tables.select import read_feature

FREE_TEXT = "text"
MAX_INCOMPLETE_FRACTION = 0.1  # of the rows, which a narrow pool leaves out


def get_feature_type(table: pd.DataFrame, name: str) -> str:
    """Return `get_column_type`, or FREE_TEXT for a column of sentences."""
    column_type = get_column_type(table, name)
    can_be_text = column_type in ("category", "identifier") and table[name].dtype.kind == "O"
    if can_be_text and name not in table.attrs.get("types", {}):
        return FREE_TEXT if is_free_text(table[name].iloc[:20_000].astype("str")) else column_type
    return column_type


def list_usable_columns(table: pd.DataFrame) -> list[str]:
    """Return the columns that vary, except identifiers and the names that batches reserve."""
    return [name for name in table.columns if is_usable_column(table, name)]


def is_usable_column(table: pd.DataFrame, name: str, column_type: str = "") -> bool:
    """Return whether a column can be a variable. By default its type is detected."""
    if is_reserved(name) or not _is_varied(table[name]):
        return False
    return (column_type or get_feature_type(table, name)) != "identifier"


def _is_varied(column: pd.Series) -> bool:
    head = column.array[:8]  # usually decides, at a small part of the cost
    return len(head[~pd.isna(head)].unique()) > 1 or column.nunique(dropna=False) > 1


def list_default_features(table: pd.DataFrame, known: str | None) -> list[str]:
    return [name for name in list_usable_columns(table) if name != known]


def describe_omitted_columns(
    table: pd.DataFrame, features: Sequence[str], known: str | None
) -> list[str]:
    used = {*features, known}
    omitted = [name for name in table.columns if name not in used and not is_reserved(name)]
    count, listed = format_count(len(omitted), "column"), format_names(omitted, 8)
    return [f"Left out {count} of identifiers or of one value: {listed}."] if omitted else []


def is_narrow_method(method: Any) -> bool:
    """Return whether `method` is given, and takes only a few complete columns of numbers."""
    return method is not None and not resolve_method(method).needs_table


def are_features_narrow(table: pd.DataFrame, features: Sequence[str]) -> bool:
    """Return whether `features` are a few columns of numbers or dates, with few missing values."""
    if len(features) > MAX_DIMENSION or not all(
        (table[name].dtype.kind in "iuf" or get_column_type(table, name) in ("number", "date"))
        and table.attrs.get("types", {}).get(name) != "category"
        for name in features
    ):
        return False
    is_incomplete = np.isnan(np.array([read_feature(table, name) for name in features])).any(axis=0)
    return bool(is_incomplete.mean() <= MAX_INCOMPLETE_FRACTION)


def read_wide_pool(table: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Return `features` as numbers, dates and strings, with types that the learner will keep."""
    pool = read_features(table, features=features).reset_index(drop=True)
    pool.attrs, types = {}, ColumnTypes()
    for name, dtype in zip(pool.columns, pool.dtypes, strict=True):
        if dtype.kind == "O" and get_feature_type(table, name) == "category":
            types[name] = "category"
        elif dtype.kind == "f" and get_column_type(pool, name) != "number":
            types[name] = "number"
    pool.attrs = {"types": types}
    return pool

"""Select the rows of a table to predict, and append the predictions to it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints
from explorer.tables.layout import make_unique_names
from explorer.tables.select import read_feature
from explorer.tables.spelling import get_source_cells


def select_prediction_rows(
    table: pd.DataFrame, features: Sequence[str], fill_values: ArrayLike | None = None
) -> tuple[Ints, Floats]:
    """Return the indices of the rows with no missing value in `features`, and their values.

    `fill_values`, one per feature, replace the missing values, so that every row is returned.
    """
    points = np.column_stack([read_feature(table, name) for name in features])
    if fill_values is not None:
        points = np.where(np.isnan(points), fill_values, points)
    rows = np.flatnonzero(~np.isnan(points).any(axis=1))
    if not len(rows):
        raise ValueError("No row to predict has a value for every feature.")
    return rows, points[rows]


def append_results(
    table: pd.DataFrame, rows: Ints, results: Mapping[str, ArrayLike]
) -> pd.DataFrame:
    """Return `table` with the columns `results`, which are missing outside the indices `rows`."""
    new_columns = pd.DataFrame(dict(results), index=rows)
    if len(rows) < len(table):
        new_columns = new_columns.astype(object)  # NaN would convert the label 1 to 1.0
    joined = pd.concat([table.reset_index(drop=True), new_columns], axis="columns").sort_index()
    joined.attrs = {"source": get_source_cells(table)}
    return joined.set_axis(make_unique_names(map(str, joined.columns)), axis="columns")

"""An experiment's predictions as a table."""

from typing import Any

import numpy as np
import pandas as pd

from explorer.active import ActiveLearner
from explorer.active.units import Units
from explorer.experiments.experiment import Experiment
from explorer.experiments.names import LABEL, ROW
from explorer.tables import append_results, get_cell_text, select_prediction_rows
from explorer.tables.features import read_matching_features
from explorer.tables.select import read_feature

GRID_POINT_COUNT = 10_000
THRESHOLD_POINT_COUNT = 1_000


def predictions(experiment: Experiment, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """Predict the label, its probability and its band for each row of a table.

    Parameters
    ----------
    experiment : Experiment
    table : DataFrame, optional
        Has a column for each variable. The default is the whole table that the pool was selected
        from, or a regular grid on the box.

    Returns
    -------
    DataFrame
        `table` with the columns "prediction", "P(class)", "lower", "upper" and "in_doubt". With
        more than two classes, each class has its own probability and limits. If the method
        cannot use a pool's missing value, it is replaced by the median, and its row is in doubt,
        with limits 0 and 1.
    """
    learner = experiment.learner
    points: Any
    if (pool := experiment.wide_pool) is not None:
        points = pool if table is None else _read_wide_rows(experiment, pool, table)
        table = _make_pool_table(experiment) if table is None else table
        rows, is_imputed = np.arange(len(table)), np.zeros(len(table), dtype=bool)
    elif experiment.pool is None:
        table = _make_grid_table(learner.units, GRID_POINT_COUNT) if table is None else table
        rows, points = select_prediction_rows(table, experiment.variables)
        is_imputed = np.zeros(len(rows), dtype=bool)
    else:
        table = _make_pool_table(experiment) if table is None else table
        points = np.column_stack([read_feature(table, name) for name in experiment.variables])
        rows, is_imputed = np.arange(len(table)), np.isnan(points).any(axis=1)
        points = np.where(np.isnan(points), np.median(experiment.pool, axis=0), points)
    results = {"prediction": learner.predict(points)}
    probability = learner.predict_proba(points)
    lower, upper = (limit.reshape(len(points), -1).copy() for limit in learner.band(points))
    lower[is_imputed], upper[is_imputed] = 0, 1
    if len(learner.classes) > 2:
        for column, name in enumerate(learner.classes):
            results[f"P({name})"] = probability[:, column]
            results[f"lower({name})"] = lower[:, column]
            results[f"upper({name})"] = upper[:, column]
    else:
        encoding = learner.loop.encoding
        name = [*encoding.names, "other"][encoding.target_codes[0]]
        if probability.shape[1] == 1 and encoding.target_codes != (0,):
            probability = 1 - probability  # of the positive class, which has not been observed
        results |= {f"P({name})": probability[:, -1], "lower": lower[:, 0], "upper": upper[:, 0]}
    return append_results(
        table, rows, results | {"in_doubt": learner.in_doubt(points) | is_imputed}
    )


def estimate_thresholds(experiment: Experiment, table: pd.DataFrame | None = None) -> pd.DataFrame:
    """Estimate the threshold and its slope, with their intervals, for each row of a table.

    Parameters
    ----------
    experiment : Experiment
        Created with `increasing_in` or `decreasing_in`.
    table : DataFrame, optional
        Has a column for each of the other variables. The default is a regular grid on them.

    Returns
    -------
    DataFrame
        `table` with the columns of `ActiveLearner.estimate_threshold`, then "slope",
        "slope_lower" and "slope_upper". With one variable it has one row.
    """
    learner = experiment.learner
    if not isinstance(learner, ActiveLearner) or (axis := learner.threshold_axis) is None:
        raise ValueError("This experiment has no threshold, because it was given no direction.")
    others = experiment.variables[:axis] + experiment.variables[axis + 1 :]
    if table is None:
        table = pd.DataFrame(index=[0])
        table = _make_grid_table(learner.units, THRESHOLD_POINT_COUNT, axis) if others else table
    rows, at = select_prediction_rows(table, others) if others else (np.arange(len(table)), None)
    slopes = learner.estimate_slope(at).set_axis(["slope", "slope_lower", "slope_upper"], axis=1)
    results = learner.estimate_threshold(at).join(slopes)
    columns = {str(name): np.resize(column, len(rows)) for name, column in results.items()}
    return append_results(table, rows, columns)


def make_result_name(experiment: Experiment, name: str) -> str:
    """Return the name of the column ROW or LABEL in a pool's predictions."""
    table = experiment.table
    is_taken = name in table.columns and (name, table.known) != (LABEL, LABEL)
    return f"{name} (experiment)" if is_taken else name


def _read_wide_rows(
    experiment: Experiment, pool: pd.DataFrame, table: pd.DataFrame
) -> pd.DataFrame:
    """Return the variables of `table` with the names, types and spellings of `pool`."""
    training, source = pool.set_axis(experiment.variables, axis="columns"), experiment.table
    original = source.to_frame() if source.columns else training
    return read_matching_features(table, original, training).set_axis(pool.columns, axis="columns")


def _make_grid_table(units: Units, point_count: int, excluded_axis: int = -1) -> pd.DataFrame:
    """Return a regular grid of about `point_count` points, on every axis but `excluded_axis`."""
    included = [axis for axis in range(units.dimension) if axis != excluded_axis]
    tick_count = min(round(point_count ** (1 / len(included))), point_count // 10) + 1
    ticks = np.linspace(units.low, units.high, tick_count).T
    for axis in units.log_axes:
        ticks[axis] = np.geomspace(units.low[axis], units.high[axis], tick_count)
    axes = [units.choices.get(axis, values) for axis, values in enumerate(ticks)]
    for axis in units.choices:
        if len(axes[axis]) > tick_count:
            axes[axis] = axes[axis][np.linspace(0, len(axes[axis]) - 1, tick_count).astype(int)]
    grid = np.meshgrid(*(axes[axis] for axis in included), indexing="ij")
    names = [units.display_names[axis] for axis in included]
    return pd.DataFrame(dict(zip(names, map(np.ravel, grid), strict=True)))


def _make_pool_table(experiment: Experiment) -> pd.DataFrame:
    """Return the user's table, with its row numbers and the labels so far."""
    source, pool = experiment.table, experiment.wide_pool
    table, pool = source.to_frame(), pd.DataFrame(experiment.pool if pool is None else pool)
    pool = pool.set_axis(experiment.variables, axis="columns").reset_index(drop=True)
    # The source lacks the variables if the pool is from a `PoolLearner`, or from format version 1.
    if missing := [name for name in experiment.variables if name not in table]:
        table = pd.concat([table, pool[missing]], axis="columns")
    label_name = make_result_name(experiment, LABEL)
    labels = np.full(len(table), None)
    if label_name in table:  # the known labels, which keep their spelling
        labels[:] = get_cell_text(table, label_name).array.to_numpy(object, na_value=None)
    for site, label in zip(*experiment.learner.history, strict=True):
        row = source.pool_rows[site]
        cell = labels[row] or ""
        if label is not None and not experiment.denotes_label(cell, label):
            labels[row] = label
    table = table.copy()  # consolidates the columns
    table.insert(0, make_result_name(experiment, ROW), source.row_numbers)
    table[label_name] = labels
    return table

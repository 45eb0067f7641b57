"""Trials as the user sees them: as the rows of a batch, or as the cells of one row."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from explorer.active.method import Sites
from explorer.active.units import Units
from explorer.arrays import Floats, Ints
from explorer.experiments.names import LABEL, ROW, TRIAL, is_reserved

if TYPE_CHECKING:
    from explorer.experiments.experiment import Experiment

PRINTED_DIGITS = 6


def make_trial_table(
    experiment: Experiment, trials: Sequence[int], sites: Sites, labels: Any
) -> pd.DataFrame:
    """Return a row for each trial: its number, its row's other cells, its variables and label."""
    details = {} if experiment.pool is None else get_details(experiment, sites)
    columns = {TRIAL: np.array(trials, dtype=int), **details, **_get_values(experiment, sites)}
    return pd.DataFrame(columns | {LABEL: labels})


def _get_values(experiment: Experiment, sites: Sites) -> dict[str, Any]:
    """Return the column of each variable at `sites`."""
    if experiment.wide_pool is not None:
        rows = experiment.wide_pool.iloc[sites].set_axis(experiment.variables, axis="columns")
        return {name: rows[name].array for name in experiment.variables}
    units, pool = experiment.learner.units, experiment.pool
    points = round_points(units, sites) if pool is None else pool[sites]
    values: dict[str, Any] = dict(zip(experiment.variables, points.T, strict=True))
    for name in experiment.variables:
        if experiment.table.columns.get(name, {}).get("dtype", "").startswith("datetime"):
            values[name] = pd.to_datetime(values[name], unit="D").round("ms")
    return values


def get_details(experiment: Experiment, sites: Sequence[int] | Ints) -> dict[str, list[Any]]:
    """Return the row numbers of a pool's `sites`, and the text of its other columns."""
    table, excluded = experiment.table, {*experiment.variables, experiment.table.known}
    unused = [name for name in table.columns if name not in excluded]
    unused.sort(key=lambda name: table.columns[name]["dtype"] != "str")  # text columns first
    return {ROW: table.get_row_numbers(sites)} | {
        f"{name} (table)" if is_reserved(name) else name: table.get_text(name, sites)
        for name in unused
    }


def describe_pool_row(experiment: Experiment, site: int) -> dict[str, str]:
    """Return the text of every cell of the pool's row `site`, but for its known label."""
    cells = {name: str(values[0]) for name, values in get_details(experiment, [site]).items()}
    table = experiment.table
    has_text = all(name in table.columns for name in experiment.variables)  # as the file spelled it
    for name, value in ({} if has_text else _get_values(experiment, np.array([site]))).items():
        text = f"{value[0]:.12g}" if isinstance(value[0], float) else str(value[0])
        cells[name] = "" if np.ndim(value[0]) == 0 and pd.isna(value[0]) else text
    for name in filter(table.columns.__contains__, experiment.variables):
        cells[name] = table.get_text(name, [site])[0]
    return cells


def round_points(units: Units, points: Floats) -> Floats:
    """Round `points` as a box's batches do, to about 1e-6 of each local range. Choices are kept."""
    digits = PRINTED_DIGITS - np.floor(np.log10(units.compute_local_ranges(points))).astype(int)
    rounded = points.copy()
    for count in np.unique(digits).tolist():
        rounded[digits == count] = points[digits == count].round(count)
    for axis, choices in units.choices.items():
        is_choice = np.isin(points[:, axis], choices)
        rounded[is_choice, axis] = points[is_choice, axis]
    return rounded.clip(units.low, units.high)

"""The density of one or two columns of a table, and its held-out error against two baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.stats import gaussian_kde
from sklearn.base import clone

from explorer.arrays import Bools, Floats, Ints
from explorer.dictionary.density.estimator import MixtureDensity
from explorer.dictionary.density.strata import Stratum
from explorer.dictionary.density.ties import DistinctValues
from explorer.dictionary.folds import group_duplicate_rows
from explorer.studies.density.baselines import fit_bic_mixture
from explorer.tables import Selection, append_results, select

FOLD_COUNT = 5
MIN_SCORED_ROWS, MAX_SCORED_ROWS = 10, 5000  # scoring a kernel estimate takes quadratic time
TARGET_HELD_OUT_ROWS = 1000
MAX_GROUP_FRACTION = 0.02  # of the rows; more equal rows are a point mass
GRID_SIZES = {1: 600, 2: 90}  # by dimension


@dataclass(frozen=True, eq=False)
class TableDensity:
    """A fit. `values` is its continuous part on the grid `axes`, the first column's being last."""

    table: pd.DataFrame
    data: Selection
    estimator: MixtureDensity
    axes: list[Floats]
    values: Floats
    subsample: Floats  # at most `MAX_SCORED_ROWS` rows, in random order
    subsample_groups: Ints  # equal for duplicate rows
    kernel_values: Floats | None  # the kernel estimate on the grid, for one column

    @property
    def point_masses(self) -> list[Stratum]:
        """The points and, for two columns, the lines of positive probability, largest first."""
        return list_point_masses(self.estimator)

    def make_curve_table(self) -> pd.DataFrame:
        """Return the density on the grid, and a row for each point mass, in the table's units.

        With two columns, a line's rows hold its density along the line.
        """
        parts = []
        for stratum in self.estimator.distribution_.strata:
            rows = _make_grid_rows(self.axes, stratum)
            values = np.exp(stratum.compute_log_density(rows))
            is_point, is_line = not stratum.is_continuous.any(), not stratum.is_continuous.all()
            name = "point mass" if is_point else "line" if is_line else "continuous"
            parts.append(pd.DataFrame(rows).assign(part=name))
            parts[-1]["probability" if is_point else "density"] = values
        curve = pd.concat(parts, ignore_index=True)
        curve = curve.reindex(columns=[*range(len(self.axes)), "part", "density", "probability"])
        if len(self.axes) == 1:
            curve = curve.iloc[np.argsort(curve.iloc[:, 0], kind="stable")].reset_index(drop=True)
            curve["cdf"] = self.estimator.cdf(curve.iloc[:, 0].to_numpy())
        names = [f"{name} (value)" if name in curve else name for name in self.data.features]
        return curve.rename(columns=dict(enumerate(names)))

    def make_weights_table(self) -> pd.DataFrame:
        """Return one row for each atom, in the table's units."""
        estimator, names = self.estimator, self.data.features
        scales = np.sqrt(np.diagonal(estimator.covariances_, axis1=1, axis2=2))
        columns = {"weight": estimator.weights_, "family": estimator.families_}
        columns |= {f"location of {name}": estimator.means_[:, i] for i, name in enumerate(names)}
        columns |= {f"scale of {name}": scales[:, i] for i, name in enumerate(names)}
        if len(names) == 2:
            products = np.where(scales.all(axis=1), scales.prod(axis=1), np.inf)
            columns["correlation"] = estimator.covariances_[:, 0, 1] / products
        return pd.DataFrame(columns).sort_values("weight", ascending=False)

    def predictions(self) -> pd.DataFrame:
        """Return the table with each row's density, log density and, for one column, cdf."""
        log_densities = self.estimator.score_samples(self.data.X)
        results = {"density": np.exp(log_densities), "log_density": log_densities}
        if len(self.axes) == 1:
            results["cdf"] = self.estimator.cdf(self.data.X)
        return append_results(self.table, self.data.rows, results)


def fit_table_density(
    table: pd.DataFrame,
    columns: Sequence[str],
    bounds: tuple[float | None, float | None] | None = (None, None),
    seed: int = 0,
) -> TableDensity:
    """Fit `columns`, each within `bounds`, or within its own range if `bounds` is None."""
    selection = select(table, columns)
    X = selection.X
    support = np.c_[X.min(axis=0), X.max(axis=0)] if bounds is None else [bounds] * X.shape[1]
    estimator = MixtureDensity(support, random_state=seed).fit(X)
    rng = np.random.default_rng(seed)
    indices = rng.choice(len(X), min(len(X), MAX_SCORED_ROWS), replace=False)
    subsample = X[indices]
    groups = group_density_rows(
        table, replace(selection, X=subsample, rows=selection.rows[indices])
    )
    axes, values = evaluate_on_grid(estimator, X)
    has_kernel_estimate = len(axes) == 1 and np.ptp(subsample) > 0
    kernel_values = gaussian_kde(subsample.T)(axes[0]) if has_kernel_estimate else None
    return TableDensity(table, selection, estimator, axes, values, subsample, groups, kernel_values)


def list_point_masses(estimator: MixtureDensity) -> list[Stratum]:
    return [part for part in estimator.distribution_.strata if not part.is_continuous.all()]


def evaluate_on_grid(estimator: MixtureDensity, X: Floats) -> tuple[list[Floats], Floats]:
    """Return the axes of a grid around the rows `X`, and the density's continuous part on it."""
    axes = [np.linspace(*_compute_plot_range(column), GRID_SIZES[X.shape[1]]) for column in X.T]
    [continuous] = (part for part in estimator.distribution_.strata if part.is_continuous.all())
    values = np.exp(continuous.compute_log_density(_make_grid_rows(axes, continuous)))
    return axes, values.reshape([len(axis) for axis in axes])


def _make_grid_rows(axes: list[Floats], stratum: Stratum) -> Floats:
    """Return the points of the grid `axes`, with the fixed columns of `stratum` at their values."""
    columns = zip(axes, stratum.center, stratum.is_continuous, strict=True)
    grid = np.meshgrid(
        *(axis if is_continuous else value for axis, value, is_continuous in columns)
    )
    return np.stack(grid, axis=-1).reshape(-1, len(axes))


def group_density_rows(table: pd.DataFrame, selection: Selection) -> Ints:
    """Return a group index for each row of `selection`, which is equal for duplicate rows.

    Equal rows are duplicates if a value is unrounded, or if the table's other columns are equal
    too. Other ties, from rounding or at a point mass, are independent observations.
    """
    row_count, (_, groups) = len(selection.X), np.unique(selection.X, axis=0, return_inverse=True)
    is_duplicate = np.zeros(row_count, dtype=bool)
    for column in map(DistinctValues.from_column, selection.X.T):
        if len(column.values) > 1:
            is_duplicate |= column.is_duplicated[column.inverse]
    keys = np.where(is_duplicate, groups, -1 - np.arange(row_count))
    if table.shape[1] > 1:
        groups = group_duplicate_rows(table.iloc[selection.rows], np.zeros(row_count))
        sizes = np.bincount(groups)
        is_small = sizes[groups] <= max(MAX_GROUP_FRACTION * row_count, 4 * np.median(sizes))
        keys = np.where(is_small & ~is_duplicate, row_count + groups, keys)
    return np.asarray(pd.factorize(keys)[0])


def _compute_plot_range(column: Floats) -> tuple[float, float]:
    """Return the range of `column` without its outliers, extended by 10% on each side."""
    low, high = np.quantile(column, [0.02, 0.98], method="nearest")
    tolerance = (high - low) / 2 or np.inf
    inliers = column[(column >= low - tolerance) & (column <= high + tolerance)]
    margin = 0.1 * (np.ptp(inliers) or 1)
    return inliers.min() - margin, inliers.max() + margin


@dataclass(frozen=True)
class HeldOutLosses:
    """The negative log density of each held-out row under each method."""

    METHOD_NAMES: ClassVar = "Mixture density", "Kernel estimate (Scott)", "Normal mixture (BIC)"

    losses: Floats  # (n_methods, n_rows)
    progress: float
    error_message: str = ""


def cross_validate_density(fit: TableDensity) -> Iterator[HeldOutLosses]:
    """Yield the losses on `fit.subsample` after each fold, up to `TARGET_HELD_OUT_ROWS` rows."""
    rows, losses = fit.subsample, np.empty((len(HeldOutLosses.METHOD_NAMES), 0))
    if fit.subsample_groups.max() + 1 < MIN_SCORED_ROWS:
        message = f"A held-out error needs at least {MIN_SCORED_ROWS} rows, without duplicates."
        yield HeldOutLosses(losses, 1, message)
        return
    folds = fit.subsample_groups % FOLD_COUNT
    scored_fold_count = min(FOLD_COUNT, int(np.ceil(FOLD_COUNT * TARGET_HELD_OUT_ROWS / len(rows))))
    dequantized_rows = _dequantize_rows(rows, fit.estimator)
    try:
        for fold in range(scored_fold_count):
            log_densities = _score_fold(fit.estimator, rows, dequantized_rows, folds == fold)
            losses = np.c_[losses, -log_densities]
            yield HeldOutLosses(losses, (fold + 1) / scored_fold_count)
    except ValueError as error:
        yield HeldOutLosses(losses[:, :0], 1, f"Part of the table could not be fitted. {error}")


def _dequantize_rows(rows: Floats, estimator: MixtureDensity) -> Floats:
    """Spread tied values uniformly over their resolution, as `estimator` does.

    A baseline could otherwise score arbitrarily well by putting a spike on each tied value.
    """
    noise = np.random.default_rng(estimator.random_state).uniform(-0.5, 0.5, rows.shape)
    for axis, column in enumerate(map(DistinctValues.from_column, rows.T)):
        if len(column.values) > 1:
            is_tied = (column.counts > 1) & ~column.is_duplicated
            noise[:, axis] *= (is_tied * column.point_widths)[column.inverse]
    return estimator.distribution_.bounds.reflect_inward(rows + noise)


def _score_fold(
    estimator: MixtureDensity, rows: Floats, dequantized_rows: Floats, is_test: Bools
) -> Floats:
    log_densities = clone(estimator).fit(rows[~is_test]).score_samples(rows[is_test])
    train, test = dequantized_rows[~is_test], dequantized_rows[is_test]
    mean, std = train.mean(axis=0), train.std(axis=0)  # the baselines' regularization needs scale 1
    train, test = (train - mean) / std, (test - mean) / std
    baselines = gaussian_kde(train.T).logpdf(test.T), fit_bic_mixture(train).score_samples(test)
    return np.vstack([log_densities, np.array(baselines) - np.log(std).sum()])

"""The fit of an additive model to a table: binning, tuning and solving."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from explorer.arrays import Floats
from explorer.dictionary.additive.binned_table import BinnedTable
from explorer.dictionary.additive.fold_evaluator import TuningRecord
from explorer.dictionary.additive.fold_fits import FoldFits
from explorer.dictionary.additive.risk import AdditiveRisk
from explorer.dictionary.additive.table_losses import TableLoss, fit_intercept
from explorer.dictionary.additive.terms import AdditiveModel
from explorer.dictionary.additive.tuning import tune_hyperparameters
from explorer.dictionary.folds import FoldWeights, apply_sample_weights, exclude_unseen_classes
from explorer.dictionary.solvers.mixture import TOLERANCE, ConvergenceError, Mixture
from explorer.dictionary.solvers.solve import minimize_along_path

TINY_TABLE_TOLERANCE = 1e-22
MIN_PENALTY = 1e-8  # replaces penalty=0, whose solver needs blocks of the Hessian


@dataclass(frozen=True)
class AdditiveFit:
    model: AdditiveModel
    scores: Floats  # on the training rows; the intercept on rows of weight zero
    variances: Floats  # of each column's effect
    radius: float = 0.0
    penalty: float = 0.0
    gap: float = 0.0
    cv_loss: float = np.nan
    history: list[TuningRecord] = field(default_factory=list)
    fold_fits: FoldFits | None = None  # if a hyperparameter was cross-validated


def fit_additive_model(
    table: pd.DataFrame,
    y: Floats,
    loss: TableLoss,
    row_weights: Floats,
    folds: list[FoldWeights],
    radius: float | None,
    penalty: float | None,
    max_cells: int,
) -> AdditiveFit:
    """Fit at `radius` and `penalty`. Either may be None, and is then cross-validated on `folds`."""
    is_unpenalized, penalty = penalty == 0, MIN_PENALTY if penalty == 0 else penalty
    is_used, folds = row_weights > 0, apply_sample_weights(folds, row_weights)
    if not is_used.all():
        table, y, row_weights = table[is_used], y[is_used], row_weights[is_used]
        folds = [(train[is_used], validation[is_used]) for train, validation in folds]
    binned = BinnedTable.from_table(table, row_weights, max_cells)
    if not binned.bins or not np.ptp(y, axis=0).any():  # X or y is constant
        intercept = fit_intercept(loss, y, 0 * y, row_weights, 0 * y[0])[0]
        model = AdditiveModel(binned.column_names, [], intercept)
        return AdditiveFit(model, np.tile(intercept, (len(is_used), 1)), np.zeros(table.shape[1]))
    stumps = binned.stumps

    cv_loss, history, tuning = np.nan, list[TuningRecord](), None
    if radius is None or penalty is None:
        if not folds:
            raise ValueError("No fold has training and validation rows. Pass penalty and radius.")
        tuning = tune_hyperparameters(stumps, y, loss, row_weights, folds, radius, penalty)
        radius, penalty = tuning.best.radius, tuning.best.penalty
        cv_loss, history = tuning.best.loss, tuning.history
    risk = AdditiveRisk(stumps, y, loss, row_weights, radius)
    start, tolerance = (tuning.log_weights, tuning.max_gap) if tuning else (None, TOLERANCE)
    mixture = _solve_all_rows(risk, penalty, start, tolerance)

    coefficients, fold_fits = risk.compute_coefficients(mixture.weights), None
    model, variances = binned.build_model(coefficients, risk.intercept)
    scores, gap = np.tile(model.intercept, (len(is_used), 1)), mixture.gap
    scores[is_used] = stumps.compute_scores(coefficients) + risk.intercept
    if is_unpenalized:  # the divergence is at most that of the atom of minimum mass
        penalty, gap = 0.0, gap - MIN_PENALTY * float(np.log(risk.base[risk.base > 0].min()))
    if tuning:
        fold_scores, folds = tuning.best.models.compute_scores(), exclude_unseen_classes(folds, y)
        fold_fits = FoldFits(binned, y, loss, folds, [*fold_scores, scores[is_used]], coefficients)
    return AdditiveFit(model, scores, variances, radius, penalty, gap, cv_loss, history, fold_fits)


def _solve_all_rows(
    risk: AdditiveRisk, penalty: float, start: Floats | None, tolerance: float
) -> Mixture:
    """Solve to `tolerance`, and a tiny table to rounding error where that can be reached."""
    target = TINY_TABLE_TOLERANCE if risk.stumps.is_tiny else tolerance
    try:
        return minimize_along_path(risk, risk.base, [penalty], start, target)[0]
    except ConvergenceError as error:
        if error.mixture and error.mixture.gap <= tolerance:
            return error.mixture
        raise

"""Newton's method for the additive models of several folds at once, under a separable penalty.

The folds share every array operation, and conjugate gradients run on the bin values, where they
need no cumulative sums.
"""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.cancellation import raise_if_cancelled
from explorer.dictionary.additive.separable_penalty import PenaltyExpansion, SeparablePenalty
from explorer.dictionary.additive.smoother import BinSmoother
from explorer.dictionary.additive.stumps import TableStumps
from explorer.dictionary.additive.table_losses import ScoreExpansion, TableLoss

MAX_NEWTON_STEPS, MAX_ITERATIONS, MAX_HALVINGS = 50, 200, 20
TRUNCATION_RATIO = 0.2
LINEAR_TILT = 1.5  # beyond it the penalty is nearly linear
MIN_LOSS = 1e-4  # of a standardized target; a smaller loss counts as an exact fit


def get_loss_scale(loss: float) -> float:
    """Return the value to which tolerances are relative."""
    return min(max(loss, MIN_LOSS), 1)


@dataclass(frozen=True)
class StackedFit:
    coefficients: Floats  # shape (n_outputs · n_folds, n_atoms)
    intercepts: Floats  # shape (n_outputs · n_folds,)
    scores: Floats  # shape (n_folds · n_rows, n_outputs)
    loss: ScoreExpansion  # summed over the folds, as is the penalty
    penalty: PenaltyExpansion

    @property
    def objective(self) -> float:
        return self.loss.value + self.penalty.value


class StackedProblem:
    """The sum of the objectives of the folds, whose `weights` have shape (n_folds, n_rows)."""

    def __init__(
        self,
        stumps: TableStumps,
        y: Floats,
        loss: TableLoss,
        weights: Floats,
        penalty: SeparablePenalty,
    ) -> None:
        self.stumps, self.loss, self.penalty, self.fold_count = stumps, loss, penalty, len(weights)
        self.max_iteration_count = 0  # of conjugate gradients in one Newton step
        self.y = np.tile(y.T, len(weights)).T
        self.row_weights = (weights / weights.sum(axis=1, keepdims=True)).ravel()
        self.masses = stumps.normalize_masses(y.shape[1])

    def make_fit(self, coefficients: Floats, intercepts: Floats) -> StackedFit:
        scores = self._stack_folds(self.stumps.compute_scores(coefficients) + intercepts)
        loss = self.loss(self.y, scores, self.row_weights)
        penalty = self.penalty.compute_expansion(coefficients, self.masses)
        return StackedFit(coefficients, intercepts, scores, loss, penalty)

    def minimize_objective(self, fit: StackedFit, relative_tolerance: float) -> StackedFit:
        """Take Newton steps until the objective is estimated to be within the tolerance."""
        for _ in range(MAX_NEWTON_STEPS):
            scale = self.fold_count * get_loss_scale(fit.objective / self.fold_count)
            previous_objective, tolerance = fit.objective, relative_tolerance * scale
            fit, predicted = self._take_step(fit, self._sum_by_bin(fit.loss.gradient), tolerance)
            decrease = previous_objective - fit.objective
            is_accurate = abs(predicted - decrease) < tolerance and predicted < 100 * tolerance
            if is_accurate or max(predicted, decrease) < 3 * tolerance:
                break
        return fit

    def minimize_gap(self, fit: StackedFit, max_gap: float) -> StackedFit:
        """Take Newton steps until the duality gap, to second order, is below `max_gap`."""
        for _ in range(MAX_NEWTON_STEPS):
            loss_sums = self._sum_by_bin(fit.loss.gradient)
            gradient = self.stumps.apply_values_adjoint(loss_sums.copy()) + fit.penalty.gradient
            gap = float(np.vdot(gradient, fit.penalty.variances * gradient)) / 2
            # The gradient in the intercepts is that of any one binning's bins together.
            slopes = loss_sums[:, : self.stumps.sizes[0]].sum(axis=1)
            if max(gap, slopes @ slopes) < max_gap:
                break
            fit = self._take_step(fit, loss_sums, 0.0)[0]
        return fit

    def _stack_folds(self, scores: Floats) -> Floats:
        return scores.reshape(self.y.shape, order="F")

    def _unstack_folds(self, row_values: Floats) -> Floats:
        return row_values.reshape((len(self.y) // self.fold_count, -1), order="F")

    def _sum_by_bin(self, row_values: Floats) -> Floats:
        return self.stumps.sum_by_bin(self._unstack_folds(row_values))

    def _take_step(
        self, fit: StackedFit, loss_sums: Floats, tolerance: float
    ) -> tuple[StackedFit, float]:
        """Return the next fit, and the decrease of the objective that Newton's model predicted."""
        stumps, penalty = self.stumps, fit.penalty
        curvatures = self._unstack_folds(np.abs(fit.loss.hessian_diagonal))
        smoother = BinSmoother(stumps, curvatures, penalty.variances)
        prior_sums = smoother.convert_to_bin_sums(penalty.gradient)
        value_step, prior_step, predicted = self._solve_newton_system(
            fit.loss, smoother, -loss_sums - prior_sums, tolerance
        )
        step = stumps.apply_values_adjoint(prior_sums + prior_step) - penalty.gradient
        step *= penalty.variances
        # A step from the linear part of the penalty overshoots zero, so it stops at the width.
        is_linear = np.abs(penalty.gradient) > LINEAR_TILT * self.penalty.strength
        limits = np.copysign(self.penalty.compute_widths(self.masses), fit.coefficients)
        for halving_count in range(MAX_HALVINGS):
            raise_if_cancelled()
            step_size = 0.5**halving_count
            coefficients = fit.coefficients + step_size * step
            np.copyto(coefficients, limits, where=is_linear & (coefficients * limits < 0))
            # The intercepts keep the mean change of the scores at that of the unclipped step.
            changes = stumps.compute_bin_values(coefficients - fit.coefficients)
            shifts = np.vecdot(smoother.bin_weights, step_size * value_step - changes)
            intercepts = fit.intercepts + shifts / smoother.total_weights[:, 0]
            candidate = self.make_fit(coefficients, intercepts)
            if candidate.objective <= fit.objective * (1 + 1e-14):
                return candidate, predicted
        return fit, 0.0

    def _solve_newton_system(
        self, loss: ScoreExpansion, smoother: BinSmoother, residual: Floats, tolerance: float
    ) -> tuple[Floats, Floats, float]:
        """Return the step of the bin values, `smoother`'s Ω times it, and the model's decrease."""
        step, prior_step, direction, prior_direction = np.zeros((4, *residual.shape))
        previous_norm, total_decrease = np.inf, 0.0
        for iteration in range(1, MAX_ITERATIONS + 1):
            raise_if_cancelled()
            values, prior_sums = smoother.smooth(residual)
            norm = float(np.vdot(residual, values))
            direction *= norm / previous_norm
            direction += values
            prior_direction *= norm / previous_norm
            prior_direction += prior_sums
            scores = self._stack_folds(self.stumps.sum_by_row(direction))
            product = self._sum_by_bin(loss.apply_hessian(scores))
            product += prior_direction
            curvature = float(np.vdot(direction, product))
            if not (norm > 0 and curvature > 0):
                break
            step_size, previous_norm = norm / curvature, norm
            step += step_size * direction
            prior_step += step_size * prior_direction
            residual -= step_size * product
            decrease = step_size * norm / 2
            total_decrease += decrease
            # Nash's truncation rule, on the relative decrease of the quadratic model.
            is_truncated = iteration * decrease < TRUNCATION_RATIO * total_decrease
            # Collinear columns cause long runs of small decreases, which an earlier solve reveals.
            self.max_iteration_count = max(self.max_iteration_count, iteration)
            is_negligible = self.max_iteration_count * decrease < 0.3 * tolerance
            if iteration > 1 and (is_truncated or is_negligible):
                break
        return step, prior_step, total_decrease

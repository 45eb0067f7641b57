"""The risk of an additive model, in the form that the mixture solver minimizes.

The score is  intercept + radius · Σ_j (λ⁺_j − λ⁻_j) h_j,  with all weights on one simplex.
"""

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.smoother import BinSmoother
from explorer.dictionary.additive.stumps import TableStumps
from explorer.dictionary.additive.table_losses import ScoreExpansion, TableLoss, fit_intercept
from explorer.dictionary.solvers.mixture import compute_floored_log
from explorer.dictionary.solvers.risks import Expansion, Hessian, LinearMap


class AdditiveRisk:
    """The mean loss at the optimal intercept. Weights are indexed by sign, output and atom."""

    def __init__(
        self, stumps: TableStumps, y: Floats, loss: TableLoss, row_weights: Floats, radius: float
    ) -> None:
        self.stumps, self.y, self.loss, self.radius = stumps, np.asfortranarray(y), loss, radius
        self.row_weights = row_weights / row_weights.sum()
        self.base = np.tile(stumps.normalize_masses(y.shape[1]) / 2, 2 * y.shape[1])
        self._centered_intercept = np.zeros(y.shape[1])  # warm-starts the next expansion
        self.intercept = self._centered_intercept  # at the most recent expansion

    def compute_coefficients(self, weights: Floats) -> Floats:
        positive, negative = weights.reshape(2, self.y.shape[1], -1)
        return np.asarray(2 * self.radius * (positive - negative))  # a stump jumps by 2

    def apply_coefficients_adjoint(self, values: Floats) -> Floats:
        return np.multiply.outer([2 * self.radius, -2 * self.radius], values).ravel()

    def compute_log_weights(self, coefficients: Floats) -> Floats:
        """Return the log-weights of minimum divergence for `coefficients`, shrunk to the radius.

        They satisfy λ⁺λ⁻ = (scale·base)², and Newton's method finds the scale at which Σλ = 1.
        """
        net_weights = coefficients.ravel() / (2 * self.radius)
        net_weights /= max(1.0, 1.02 * float(np.abs(net_weights).sum()))
        base = self.base[: coefficients.size] + 1e-100
        net_squares, base_squares, scale = net_weights**2, 4 * base**2, 1.0
        for _ in range(4):
            totals = np.sqrt(net_squares + scale**2 * base_squares)
            scale -= (totals.sum() - 1) / (scale * (base_squares / totals).sum())
        tilt = np.arcsinh(net_weights / (2 * scale * base))
        log_mean = compute_floored_log(scale * base)
        return np.concatenate([log_mean + tilt, log_mean - tilt])

    def compute_expansion(self, weights: Floats) -> Expansion:
        scores = self.stumps.compute_scores(self.compute_coefficients(weights))
        mean = self.row_weights @ scores
        self._centered_intercept, expansion = fit_intercept(
            self.loss, self.y, scores - mean, self.row_weights, self._centered_intercept
        )
        self.intercept = self._centered_intercept - mean
        magnitude = expansion.value + self.radius * float(np.abs(expansion.gradient).sum())
        correlations = self.stumps.apply_scores_adjoint(expansion.gradient)
        gradient = self.apply_coefficients_adjoint(correlations)
        return Expansion(expansion.value, gradient, _AdditiveHessian(self, expansion), magnitude)


class _AdditiveHessian(Hessian):
    def __init__(self, risk: AdditiveRisk, expansion: ScoreExpansion) -> None:
        self.risk, self.expansion = risk, expansion
        self.product_cost = 2 * risk.stumps.entry_count
        output_curvatures = risk.radius**2 * expansion.hessian_diagonal.sum(axis=0)
        self.diagonal = np.tile(output_curvatures, 2).repeat(len(risk.stumps.masses))

    def multiply_vector(self, vector: Floats) -> Floats:
        risk, expansion = self.risk, self.expansion
        scores = risk.stumps.compute_scores(risk.compute_coefficients(vector))
        scores -= expansion.inverse_intercept_hessian @ expansion.apply_hessian(scores).sum(axis=0)
        correlations = risk.stumps.apply_scores_adjoint(expansion.apply_hessian(scores))
        return risk.apply_coefficients_adjoint(correlations)

    def make_preconditioner(self, variances: Floats) -> LinearMap:
        """Return the inverse by Woodbury's identity, which is exact for independent columns."""
        risk, stumps = self.risk, self.risk.stumps
        atom_variances = variances.reshape(2, risk.y.shape[1], -1).sum(axis=0)
        smoother = BinSmoother(
            stumps, np.abs(self.expansion.hessian_diagonal), (2 * risk.radius) ** 2 * atom_variances
        )

        def apply_preconditioner(residual: Floats) -> Floats:
            jumps = stumps.compute_jumps(risk.compute_coefficients(variances * residual))
            correction = stumps.apply_jumps_adjoint(smoother.solve_jumps(jumps))
            return variances * (residual - risk.apply_coefficients_adjoint(correction))

        return apply_preconditioner

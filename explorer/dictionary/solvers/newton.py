"""The solver for a positive penalty: damped Newton steps along a curve of positive weights.

The risk dominates the curvature at a large weight, whose step should be linear, and the entropy
dominates at a small one, whose step should be linear in its logarithm. A step in z = log(e^w − 1)
does both, where w is the ratio of the two curvatures.
After a shortened step, a proximal term τ·KL(· ‖ current weights) damps the next ones.
"""

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.solvers.mixture import (
    EPSILON,
    LOG_ZERO,
    Mixture,
    StoppingCriterion,
    compute_floored_exp,
    compute_floored_log,
    normalize_log_weights,
)
from explorer.dictionary.solvers.newton_system import NewtonSystem
from explorer.dictionary.solvers.risks import Risk

NEGLIGIBLE_LOG_WEIGHT = -50.0  # such a weight is below the rounding error of any sum


class _Iterate:
    def __init__(self, risk: Risk, log_base: Floats, penalty: float, log_weights: Floats) -> None:
        self.risk, self.log_base, self.penalty = risk, log_base, penalty
        self.log_weights = normalize_log_weights(log_weights)
        self.weights = compute_floored_exp(self.log_weights)
        self.expansion = risk.compute_expansion(self.weights)
        self.log_density = self.log_weights - log_base
        self.divergence = float(self.weights @ self.log_density)
        self.objective = self.expansion.value + penalty * self.divergence

    def compute_gibbs_weights_and_gap(self) -> tuple[Floats, float]:
        """Return the log of the Gibbs weights ∝ μ·exp(−g/ε), and the gap ε·KL(λ ‖ Gibbs)."""
        weights, gradient = self.weights, self.expansion.gradient
        centered_gradient = gradient - weights @ gradient
        log_gibbs = normalize_log_weights(self.log_base - centered_gradient / self.penalty)
        # Each term λ·log_ratio − λ + Gibbs weight is non-negative, so the sum has no cancellation.
        log_ratio = self.log_weights - log_gibbs
        difference = np.where(
            log_ratio > -1,
            weights * np.expm1(-np.maximum(log_ratio, -1)),
            compute_floored_exp(log_gibbs) - weights,
        )
        return log_gibbs, max(self.penalty * float((weights * log_ratio + difference).sum()), 0.0)


def minimize_with_entropy(
    risk: Risk, base: Floats, penalty: float, start: Floats, tolerance: float, max_steps: int
) -> tuple[Mixture, bool]:
    """Return the last iterate from the log-weights `start`, and whether it converged."""
    log_base = compute_floored_log(base)
    finite_start = np.where(start > LOG_ZERO, start, log_base + NEGLIGIBLE_LOG_WEIGHT)
    iterate = _Iterate(risk, log_base, penalty, np.where(base > 0, finite_start, LOG_ZERO))
    criterion = StoppingCriterion(tolerance, iterate.expansion, iterate.weights)
    # If the penalty dominates the risk, the gap cannot reach a tolerance scaled to the risk.
    criterion.tolerance = max(criterion.tolerance, min(tolerance, penalty * EPSILON**1.5))
    steps, calibrated_magnitude = 0, np.inf
    while True:
        log_gibbs, gap = iterate.compute_gibbs_weights_and_gap()
        expansion = iterate.expansion
        if (converged := criterion.is_met(gap, expansion, iterate.weights)) or steps >= max_steps:
            break
        # The curvature of the exponential loss falls with its value, so it is estimated again.
        if not steps or 1 < expansion.magnitude < calibrated_magnitude / 100:
            curvatures, calibrated_magnitude = _estimate_curvatures(iterate), expansion.magnitude
            damping = max(penalty, 2e-3 * gap)
            system = NewtonSystem(float(iterate.weights @ curvatures) / penalty)
        iterate, step_size = _take_step(iterate, system, curvatures, damping)
        damping = max(penalty, damping / (4 if step_size == 1 else max(step_size, 1 / 16)))
        steps += 1
    is_negligible = np.maximum(iterate.log_weights, log_gibbs) < NEGLIGIBLE_LOG_WEIGHT
    log_weights = np.where(is_negligible, log_gibbs, iterate.log_weights)
    log_weights[base == 0] = -np.inf
    weights, divergence = np.exp(log_weights), max(iterate.divergence, 0.0)
    value, gradient = expansion.value, expansion.gradient
    mixture = Mixture(weights, log_weights, base, penalty, value, divergence, gradient, gap, steps)
    return mixture, converged


def _estimate_curvatures(iterate: _Iterate) -> Floats:
    """Return the curvature of the risk towards each vertex, bounded away from zero."""
    curvatures = iterate.expansion.hessian.compute_vertex_curvatures(iterate.weights)
    return np.maximum(curvatures, 0) + 0.1 * abs(float(np.median(curvatures))) + 1e-100


def _take_step(
    iterate: _Iterate, system: NewtonSystem, curvatures: Floats, damping: float
) -> tuple[_Iterate, float]:
    """Return the next iterate and the step size that the backtracking line search accepted."""
    weights, expansion, penalty = iterate.weights, iterate.expansion, iterate.penalty
    residual = expansion.gradient + penalty * iterate.log_density
    residual -= weights @ residual
    curvature_ratio = np.maximum(weights * curvatures / (2 * damping), 1e-200)
    active = np.flatnonzero(np.maximum(curvature_ratio, weights) > 0.005 / len(weights))
    step, hessian_step = system.solve_step(expansion.hessian, weights / damping, residual, active)

    predicted_residual = residual + hessian_step
    log_step = (weights @ predicted_residual - predicted_residual) / damping
    log_step[active] = step[active] / weights[active]
    jacobian = curvature_ratio / -np.expm1(-curvature_ratio)  # dz / d log w
    z = iterate.log_weights + np.log(curvatures / (2 * damping * jacobian)) + curvature_ratio
    z_step, log_curvatures = log_step * jacobian, np.log(curvatures)
    slope, entropy = float(residual @ step), abs(float(weights @ iterate.log_weights))
    rounding_error = 16 * EPSILON * (expansion.magnitude + penalty * (1 + entropy))
    for halving_count in range(40):
        step_size = 0.5**halving_count
        log_weights = _compute_log_softplus(z + step_size * z_step) - log_curvatures
        candidate = _Iterate(iterate.risk, iterate.log_base, penalty, log_weights)
        if candidate.objective <= iterate.objective + 1e-4 * step_size * slope + rounding_error:
            break
    return candidate, step_size


def _compute_log_softplus(z: Floats) -> Floats:
    """Return log log(1 + e^z), which tends to z as z → −∞."""
    clipped = np.maximum(z, NEGLIGIBLE_LOG_WEIGHT)
    softplus = np.maximum(clipped, 0) + np.log1p(compute_floored_exp(-np.abs(clipped)))
    return np.asarray(np.log(softplus) + (z - clipped))

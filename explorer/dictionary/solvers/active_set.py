"""The solver for penalty=0: Newton steps by non-negative least squares on a working set.

The solution is sparse, so each step uses only the support and the atoms of lowest gradient.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from explorer.arrays import Bools, Floats, Ints
from explorer.dictionary.losses import is_squared_loss
from explorer.dictionary.solvers.mixture import (
    EPSILON,
    Mixture,
    StoppingCriterion,
    compute_floored_exp,
    normalize_log_weights,
)
from explorer.dictionary.solvers.newton_system import compute_cholesky_factor
from explorer.dictionary.solvers.risks import EmpiricalRisk, Expansion, Risk

MIN_CANDIDATES = 16
MAX_PIVOTING_STEPS = 8


def minimize_on_simplex(
    risk: Risk, base: Floats, start: Floats, tolerance: float, max_steps: int
) -> tuple[Mixture, bool]:
    """Return the last iterate from the log-weights `start`, and whether it converged."""
    is_allowed = base > 0
    dense_weights = np.where(is_allowed, compute_floored_exp(normalize_log_weights(start)), 0.0)
    dense_weights /= dense_weights.sum()
    weights = _make_sparse_start(risk, dense_weights, is_allowed)
    expansion = risk.compute_expansion(weights)
    # The exponential loss at a vertex can be huge, and each step reduces it only by a factor e.
    if expansion.value > 1e6:
        dense_expansion = risk.compute_expansion(dense_weights)
        if dense_expansion.value < expansion.value / 1e6:
            weights, expansion = dense_weights, dense_expansion
    criterion, steps = StoppingCriterion(tolerance, expansion, weights), 0
    wide_risk = _get_wide_least_squares(risk) if is_allowed.all() else None
    while True:
        gradient = expansion.gradient
        reduced_gradient = np.where(is_allowed, gradient - weights @ gradient, np.inf)
        gap = max(-float(reduced_gradient.min()), 0.0)
        if (converged := criterion.is_met(gap, expansion, weights)) or steps >= max_steps:
            break
        candidate_count = max(MIN_CANDIDATES, int(np.count_nonzero(weights)))
        atoms = select_working_set(weights, reduced_gradient, candidate_count)
        if wide_risk and len(atoms) > len(wide_risk.y) / 2:
            target, wide_risk = _solve_full_least_squares(wide_risk), None
        else:
            target, block = np.zeros(len(weights)), expansion.hessian.compute_block(atoms)
            target[atoms] = _minimize_model(block, reduced_gradient[atoms], weights[atoms])
        weights, expansion = _run_line_search(risk, weights, expansion, target - weights)
        steps += 1
    support = weights > 0
    log_weights = np.log(weights, where=support, out=np.full(len(weights), -np.inf))
    divergence = float(weights[support] @ (log_weights[support] - np.log(base[support])))
    fit = Mixture(
        weights, log_weights, base, 0.0, expansion.value, divergence, gradient, gap, steps
    )
    return fit, converged


def _make_sparse_start(risk: Risk, weights: Floats, is_allowed: Bools) -> Floats:
    """Return `weights` thresholded if that is sparse, or else the vertex of lowest gradient."""
    is_large = is_allowed & (weights > 1e-3 * weights.max())
    if 0 < is_large.sum() <= len(weights) / 4:
        thresholded = np.where(is_large, weights, 0.0)
        return thresholded / float(thresholded.sum())
    vertex = np.zeros(len(weights))
    vertex[np.argmin(np.where(is_allowed, risk.compute_expansion(weights).gradient, np.inf))] = 1
    return vertex


def _get_wide_least_squares(risk: Risk) -> EmpiricalRisk | None:
    """Return `risk` if it is a squared loss on a storable matrix with more atoms than points."""
    if not (isinstance(risk, EmpiricalRisk) and is_squared_loss(risk.loss)):
        return None
    point_count, atom_count = risk.dictionary.shape
    return risk if point_count < atom_count < 1e7 / point_count else None


def _solve_full_least_squares(risk: EmpiricalRisk) -> Floats:
    """Solve on all atoms at once, which is faster when the support approaches n_points.

    On the simplex the residual is Σλ_j(h_j − y), so the constraint becomes a rescaling.
    """
    residuals = (risk.dictionary.columns() - risk.y[:, None]) * risk.masses[:, None] ** 0.5
    matrix = np.vstack([np.ones(residuals.shape[1]), residuals / np.abs(residuals).max()])
    solution = _solve_nnls(matrix, np.eye(1, len(matrix))[0])
    return solution / float(solution.sum())


def select_working_set(weights: Floats, gradient: Floats, candidate_count: int) -> Ints:
    """Return the support and about `candidate_count` atoms of lower reduced `gradient`."""
    is_selected = weights > 0
    candidates = np.flatnonzero(gradient < gradient[is_selected].min(initial=0))
    if len(candidates) > candidate_count:
        # Adjacent atoms are often nearly equal, so local minima of the gradient have priority.
        padded = np.concatenate([[np.inf], gradient, [np.inf]])
        is_minimum = gradient[candidates] <= np.minimum(padded[candidates], padded[candidates + 2])
        minima, others = candidates[is_minimum], candidates[~is_minimum]
        is_selected[others[:: len(others) // candidate_count + 1]] = True
        candidates = minima[np.argsort(gradient[minima])[:candidate_count]]
    is_selected[candidates] = True
    return np.flatnonzero(is_selected)


def _minimize_model(hessian: Floats, gradient: Floats, weights: Floats) -> Floats:
    """Return the minimizer over the simplex of the quadratic model at `weights`.

    After centering at `weights`, the model is invariant to their scale. A penalty on the total
    mass then replaces the constraint, with an error that vanishes with the step.
    """
    ridge = 4 * EPSILON * hessian.diagonal()
    shift = hessian @ weights
    shift -= weights @ shift / 2
    hessian -= shift + shift[:, None]
    mass_penalty = 100 * (abs(float(weights @ hessian.diagonal())) + float(np.abs(gradient).max()))
    hessian += mass_penalty
    solution = solve_nonnegative_qp(hessian, gradient, weights, ridge + 16 * EPSILON * mass_penalty)
    return solution / float(solution.sum())


def solve_nonnegative_qp(matrix: Floats, gradient: Floats, start: Floats, ridge: Floats) -> Floats:
    """Return the x ≥ 0 that minimizes gᵀd + ½·dᵀ(matrix + diag(ridge))d, with d = x − start."""
    factor = compute_cholesky_factor(matrix, ridge)  # adds the ridge to `matrix`
    whitened = lapack.dtrtrs(factor.T, gradient, lower=True)[0]
    solution: Floats = start - lapack.dtrtrs(factor.T, whitened, lower=True, trans=1)[0]
    is_free = solution > 0
    if is_free.all():
        return solution
    is_large = len(start) > 60
    if is_large and np.mean(start > 0) > 0.6:  # the solution is dense, so its dual is sparse
        inverse = lapack.dtrtri(factor.T, lower=True)[0]
        is_free = _solve_nnls(inverse, whitened - factor @ start) == 0
    # On a large problem, block principal pivoting is faster than adding one atom at a time.
    for _ in range(MAX_PIVOTING_STEPS if is_large else 0):
        if not is_free.any():
            break
        solution = np.where(is_free, start, 0.0)
        slope = gradient + matrix @ (solution - start)
        free_factor = compute_cholesky_factor(matrix[is_free][:, is_free], 0 * ridge[is_free])
        solution[is_free] -= lapack.dpotrs(free_factor.T, slope[is_free], lower=True)[0]
        is_infeasible = np.where(is_free, solution, gradient + matrix @ (solution - start)) < 0
        if not is_infeasible.any():
            return solution
        is_free ^= is_infeasible
    return _solve_nnls(factor, factor @ start - whitened)


def _solve_nnls(matrix: Floats, target: Floats) -> Floats:
    return np.asarray(nnls(matrix, target, maxiter=50 * matrix.shape[1])[0])


def _run_line_search(
    risk: Risk, weights: Floats, expansion: Expansion, direction: Floats
) -> tuple[Floats, Expansion]:
    slope, step_size = float(expansion.gradient @ direction), 1.0
    rounding_error = 16 * EPSILON * expansion.magnitude
    while step_size > 1e-10:
        candidate_weights = weights + step_size * direction
        candidate = risk.compute_expansion(candidate_weights)
        if candidate.value <= expansion.value + 1e-4 * step_size * slope + rounding_error:
            return candidate_weights, candidate
        step_size /= 2
    return weights, expansion

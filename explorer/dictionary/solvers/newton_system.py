"""The linear system of one Newton step:  (Q + diag(1/variances)) x = ν − residual,  Σx = 0."""

import numpy as np
from scipy.linalg import lapack

from explorer.arrays import Floats, Ints
from explorer.dictionary.base import MATMUL_SPEEDUP
from explorer.dictionary.solvers.risks import Hessian

MAX_FACTORIZED_ATOMS = 4000
MAX_ITERATIONS = 500
JITTERS = np.array([0, 5e2, 5e4, 5e6, 5e8])  # times machine epsilon and the largest diagonal entry
CALL_OVERHEAD = 1e5  # of NumPy in one iteration, in the units of `Hessian.product_cost`


class NewtonSystem:
    """Uses conjugate gradients while they are cheaper than a Cholesky factorization."""

    def __init__(self, condition_number: float) -> None:
        # An initial estimate for the spectrum of stumps; each solve replaces it by its own count.
        self._expected_iterations = min(condition_number ** (1 / 3), 15.0)

    def solve_step(
        self, hessian: Hessian, variances: Floats, residual: Floats, active: Ints
    ) -> tuple[Floats, Floats]:
        """Return x and Qx. A factorization ignores the atoms outside `active`."""
        size = len(active)
        direct_cost = hessian.estimate_block_cost(size) + size**3 / MATMUL_SPEEDUP + CALL_OVERHEAD
        iteration_cost = hessian.product_cost + 20 * len(variances) + CALL_OVERHEAD
        max_iterations = int(min(direct_cost / iteration_cost, MAX_ITERATIONS + 1))
        if size > MAX_FACTORIZED_ATOMS or max_iterations > MAX_ITERATIONS:
            return self._solve_iteratively(hessian, variances, residual, MAX_ITERATIONS)
        if self._expected_iterations < max_iterations:
            solution = self._solve_iteratively(hessian, variances, residual, max_iterations)
            if self._expected_iterations < max_iterations:
                return solution
        step, block = np.zeros(len(variances)), hessian.compute_block(active)
        step[active] = _solve_by_cholesky(block, variances[active], residual[active])
        return step, hessian.multiply_vector(step)

    def _solve_iteratively(
        self, hessian: Hessian, variances: Floats, residual: Floats, max_iterations: int
    ) -> tuple[Floats, Floats]:
        preconditioner = hessian.make_preconditioner(variances)
        apply_preconditioner = preconditioner or variances.__mul__
        relative_tolerance = 1e-3 if preconditioner else 1e-12
        normal = apply_preconditioner(np.ones(len(variances)))
        normal /= normal.sum()
        step, hessian_step, direction = np.zeros((3, len(variances)))
        remainder, previous_norm, initial_norm, total_decrease = -residual, np.inf, 0.0, 0.0
        for iteration in range(1, max_iterations + 1):
            self._expected_iterations = iteration
            remainder -= normal @ remainder  # the multiplier ν, which keeps Σx at zero
            preconditioned = apply_preconditioner(remainder)
            norm = float(remainder @ preconditioned)
            initial_norm = initial_norm or norm
            if norm <= relative_tolerance * initial_norm:
                break
            direction = preconditioned + norm / previous_norm * direction
            product = hessian.multiply_vector(direction)
            full_product = product + direction / variances
            curvature = float(direction @ full_product)
            if not (norm > 0 and curvature > 0):
                break
            step_size, previous_norm = norm / curvature, norm
            step += step_size * direction
            hessian_step += step_size * product
            remainder -= step_size * full_product
            total_decrease += step_size * norm
            # Nash's truncation rule, on the relative decrease of the quadratic model.
            if iteration * step_size * norm < 0.02 * total_decrease and norm < 0.01 * initial_norm:
                break
        else:
            self._expected_iterations = 2 * max_iterations
        return step, hessian_step


def compute_cholesky_factor(matrix: Floats, ridge: Floats) -> Floats:
    """Add `ridge` and any required jitter to `matrix` in place, and return its upper factor."""
    diagonal = matrix.diagonal().copy()
    for jitter in np.finfo(matrix.dtype).eps * JITTERS:
        np.fill_diagonal(matrix, diagonal + ridge + jitter * diagonal.max())
        factor, error_code = lapack.get_lapack_funcs("potrf", [matrix])(matrix.T, lower=True)
        if not error_code:
            return np.asarray(factor.T)
    raise ValueError("The Gram matrix is not positive semi-definite.")


def _solve_by_cholesky(block: Floats, variances: Floats, residual: Floats) -> Floats:
    factor = compute_cholesky_factor(block, 1 / variances)
    right_sides = np.array([residual, np.ones(len(variances))], block.dtype)
    solutions = lapack.get_lapack_funcs("potrs", [block])(factor.T, right_sides.T, lower=True)[0]
    unconstrained, normal = solutions.T.astype(float)
    return np.asarray(normal * (unconstrained.sum() / normal.sum()) - unconstrained)

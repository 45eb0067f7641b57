"""The L1-penalized functional linear model (3.8.2), for curves and images.

With b_j = λ(t_j)·μ_j, the integral ∫X(t)λ(t)dμ is Σ b_j X(t_j) and ‖λ‖₁ is Σ|b_j|, for any μ.
Adjacent samples of a curve are nearly collinear, which stalls coordinate descent, so each penalty
is solved exactly on a working set, warm-started from the previous penalty.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack, norm

from explorer.arrays import Floats
from explorer.dictionary.solvers.active_set import (
    MIN_CANDIDATES,
    select_working_set,
    solve_nonnegative_qp,
)
from explorer.dictionary.solvers.mixture import EPSILON, TOLERANCE, ConvergenceError
from explorer.dictionary.validation import check_finite_array, check_vector, normalize_weights
from explorer.threads import limit_blas_threads

PENALTY_COUNT, MIN_PENALTY_RATIO = 100, 1e-7
RELAXED_TOLERANCE = 1e-5  # relative to the variance of y, as TOLERANCE is here
MAX_STEPS = 300


@dataclass(frozen=True)
class FunctionalPath:
    """The result of `functional_path`.

    Attributes
    ----------
    penalties, intercepts, gaps : ndarray of shape (n_penalties,)
        Each penalty, with the intercept and the duality gap of its solution.
    coefficients : ndarray of shape (n_penalties, *X.shape[1:])
        The coefficients b at each penalty.
    """

    penalties: Floats
    coefficients: Floats
    intercepts: Floats
    gaps: Floats


class Lasso:
    """The centered and scaled problem of one data set. Each solve warm-starts the next."""

    def __init__(self, X: Floats, y: Floats, row_weights: Floats) -> None:
        weights = row_weights / row_weights.sum()
        self._x_mean = X[0] + weights @ (X - X[0])  # exact for a constant column
        self._y_mean = float(y[0] + weights @ (y - y[0]))
        curves, target = (X - self._x_mean).T * weights**0.5, (y - self._y_mean) * weights**0.5
        self._x_scale = float(max(curves.max(), -curves.min())) or 1.0
        self._y_scale = float(norm(target)) or 1.0
        matrix = np.empty((size := X.shape[1] + 1, len(y)))
        np.divide(curves, self._x_scale, out=matrix[:-1])
        matrix[-1] = target / self._y_scale
        if len(y) > 2 * size:  # a tall matrix has the same loss as its R factor
            matrix = np.triu(lapack.dgeqrt(min(32, size), matrix.T, overwrite_a=True)[0][:size]).T
        self._atoms, self._target = np.ascontiguousarray(matrix[:-1]), matrix[-1]
        self._solution = np.zeros(X.shape[1])

    def compute_default_penalties(self) -> Floats:
        """Return a decreasing geometric grid from the smallest penalty that gives λ = 0."""
        max_correlation = float(np.abs(self._atoms @ self._target).max())
        max_penalty = 2 * max_correlation * self._x_scale * self._y_scale
        return (max_penalty or 1.0) * np.geomspace(1, MIN_PENALTY_RATIO, PENALTY_COUNT)

    def solve_path(self, penalties: Floats, shape: tuple[int, ...]) -> FunctionalPath:
        solutions = {penalty: self.solve(penalty) for penalty in np.unique(penalties)[::-1]}
        columns = zip(*(solutions[penalty] for penalty in penalties), strict=True)
        coefficients, intercepts, gaps = map(np.array, columns)
        return FunctionalPath(penalties, coefficients.reshape(-1, *shape), intercepts, gaps)

    def solve(self, penalty: float) -> tuple[Floats, float, float]:
        """Return the coefficients, the intercept and the duality gap."""
        threshold, solution = penalty / (2 * self._x_scale * self._y_scale), self._solution
        for step in range(MAX_STEPS):
            support = np.flatnonzero(solution)
            residual = self._target - solution[support] @ self._atoms[support]
            correlations, magnitudes = self._atoms @ residual, np.abs(solution)
            max_correlation = float(np.abs(correlations).max()) - 4 * EPSILON
            dual_scale = threshold / max(threshold, max_correlation)  # for dual feasibility
            gap = (1 - dual_scale) ** 2 * (residual @ residual)
            gap += 2 * (threshold * magnitudes.sum() - dual_scale * (correlations @ solution))
            # Cancellation between large coefficients leaves rounding error that no step removes.
            if gap <= (TOLERANCE if step < 10 else RELAXED_TOLERANCE):
                coefficients = solution * (self._y_scale / self._x_scale)
                intercept = self._y_mean - float(self._x_mean @ coefficients)
                return coefficients, intercept, max(float(gap), 0.0) * self._y_scale * self._y_scale
            signs = np.sign(np.where(solution, solution, correlations))
            gradient = threshold - signs * correlations
            count = MIN_CANDIDATES + len(support) // 8
            selected = select_working_set(magnitudes, np.where(solution, 0, gradient), count)
            atoms = self._atoms[selected] * signs[selected, None]
            gram = atoms @ atoms.T
            ridge = 16 * EPSILON * gram.diagonal()
            update = solve_nonnegative_qp(gram, gradient[selected], magnitudes[selected], ridge)
            solution[selected] = signs[selected] * update
        raise ConvergenceError(
            f"At {penalty=:g} the duality gap is still {gap:.2g} of the variance of y, because "
            "the columns of X are nearly collinear. Increase penalty."
        )


@limit_blas_threads()
def functional_path(
    X: ArrayLike,
    y: ArrayLike,
    penalties: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> FunctionalPath:
    """Minimize  mean (y − c − Σ_t b_t X(t))² + penalty · Σ_t |b_t|  at each penalty.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_points) or (n_samples, height, width)
        Curves or images on a common grid.
    y : array-like of shape (n_samples,)
        Targets.
    penalties : array-like of shape (n_penalties,), optional
        Positive values. By default 100, from the smallest that gives b = 0 down to 1e-7 of it.
    sample_weight : array-like of shape (n_samples,), optional
        Weight of each sample. Uniform by default.

    Returns
    -------
    FunctionalPath
        The solutions. Each gap is at most 1e-9 of the variance of y, or 1e-5 where collinearity
        causes that much rounding error.
    """
    curves = check_finite_array(X, "X", 2, 3, 4)
    weights = normalize_weights(sample_weight, len(curves), "sample_weight")
    lasso = Lasso(curves.reshape(len(curves), -1), check_vector(y, len(curves), "y"), weights)
    if penalties is None:
        penalties = lasso.compute_default_penalties()
    penalties = check_finite_array(penalties, "penalties", 1)
    if penalties.min() <= 0:
        raise ValueError(f"penalties must be positive, but contains {penalties.min():g}.")
    return lasso.solve_path(penalties, curves.shape[1:])

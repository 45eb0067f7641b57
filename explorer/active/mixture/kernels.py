"""Kernel ridge regression on one-hot targets, with its leave-one-out scores and its likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack

from explorer.active.distances import multiply_augmented
from explorer.arrays import Floats, Singles

_ROUGH_KERNEL_OFFSET = 0.01  # keeps the derivative of the square root finite at distance 0
_CHUNK_ROW_COUNT = 2048


def compute_kernel[Array: (Floats, Singles)](first: Array, second: Array, is_rough: bool) -> Array:
    """Return 1 + exp(−distance) if `is_rough`, and 1 + exp(−distance²) if not."""
    values = multiply_augmented(first, second, -1)
    if is_rough:
        np.subtract(_ROUGH_KERNEL_OFFSET, values, out=values)
        np.sqrt(np.abs(values, out=values), out=values)
        np.negative(values, out=values)
    np.exp(values, out=values)
    values += 1  # the intercept
    return values


def invert_cholesky(gram: Floats, ridge: float) -> Floats:
    """Return the triangular L for which LᵀL is the inverse of `gram` + `ridge`·I."""
    shifted = gram.copy()
    shifted.flat[:: len(gram) + 1] += ridge
    factor = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)[0]
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """The exact fit to `targets` at `points`. It is also the mean of a Gaussian process."""

    points: Floats
    targets: Floats
    is_rough: bool
    ridge: float

    @cached_property
    def gram(self) -> Floats:
        return compute_kernel(self.points, self.points, self.is_rough)

    @cached_property
    def factor(self) -> Floats:
        return invert_cholesky(self.gram, self.ridge)

    @cached_property
    def coefficients(self) -> Floats:
        return np.asarray(self.factor.T @ (self.factor @ self.targets))

    @property
    def residuals(self) -> Floats:
        """Each target minus the prediction of the fit without it."""
        return np.asarray(self.coefficients / np.vecdot(self.factor.T, self.factor.T)[:, None])

    def compute_gradient_terms(self) -> tuple[Floats, Floats]:
        """Return the fit and the complexity term of the log marginal likelihood's gradient.

        The gradient is their difference, per independent target column. Each has an element for
        the log squared scale of every column of `points`, and a last one for the log ridge.
        """
        amplitude = np.vdot(self.coefficients, self.targets) / len(self.targets)
        inverse = self.factor.T @ self.factor
        slopes = self.gram - 1  # −dK/d(distance²)
        if self.is_rough:
            slopes /= -2 * np.log(slopes + 1e-30)
        points, terms = self.points.astype(np.float32), []
        for matrix in self.coefficients @ self.coefficients.T / amplitude, inverse:
            weights = (matrix * slopes).astype(np.float32)
            sums = (points * (weights @ points - weights.sum(axis=1)[:, None] * points)).sum(axis=0)
            terms.append(np.append(sums, self.ridge * np.trace(matrix) / 2))
        return terms[0], terms[1]


def fit_on_centers(
    points: Singles, centers: Singles, targets: Floats, is_rough: bool, ridge: float
) -> Floats:
    """Return the coefficients of the ridge fit within the span of the kernels at `centers`."""
    nodes = centers.astype(float)
    system = ridge * compute_kernel(nodes, nodes, is_rough)
    moments = np.zeros((len(nodes), targets.shape[1]))
    for start in range(0, len(points), _CHUNK_ROW_COUNT):
        rows = slice(start, start + _CHUNK_ROW_COUNT)
        basis = compute_kernel(points[rows].astype(float), nodes, is_rough)
        system += basis.T @ basis
        moments += basis.T @ targets[rows]
    system.flat[:: len(system) + 1] += 1e-9 * system.diagonal().mean()
    return np.asarray(cho_solve(cho_factor(system, overwrite_a=True), moments))

"""The posterior of one class's latent function: a kernel spline with one knot per cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from explorer.active.multiscale.link import ProbitLink
from explorer.active.multiscale.prior import LatentPrior
from explorer.arrays import Floats, Singles

_BLOCK_SIZE = 1 << 15  # kernel entries per block, which fit in the CPU cache


def compute_inverse_cholesky(kernel: Singles, noise: Floats) -> Floats:
    """Return L⁻¹, where LLᵀ = kernel + noise, with a jitter that covers float32 rounding."""
    matrix = kernel.astype(float)
    matrix.flat[:: len(matrix) + 1] += noise + 1e-5 * kernel.diagonal()
    root, status = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if status:
        raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
    return np.asarray(lapack.dtrtri(root, lower=True, overwrite_c=True)[0])


@dataclass(frozen=True)
class LatentFunction:
    """The prior, conditioned on a noisy Gaussian observation of f at each knot."""

    prior: LatentPrior
    link: ProbitLink
    knots: Floats
    observations: Floats
    noise: Floats

    @classmethod
    def make_initial(cls, dimension: int, level: float) -> LatentFunction:
        """Return the prior itself, as a posterior with one uninformative observation."""
        empty = np.empty(0)
        link = ProbitLink.fit(level, empty, empty, empty > 0)
        knot = np.full((1, dimension), 0.5)
        return cls(LatentPrior.make_initial(dimension), link, knot, np.zeros(1), np.full(1, 1e12))

    @cached_property
    def threshold(self) -> Floats:
        return self.link.invert(self.link.level)

    @cached_property
    def _solution(self) -> tuple[Singles, Singles, Floats]:
        """The trend at the knots, L⁻¹ and the spline's weights."""
        trend = self.prior.evaluate_trend(self.knots)
        layers = self.prior.evaluate_layers(self.knots, self.knots)
        kernel = self.prior.compute_covariance(layers, trend, trend)
        whitener = compute_inverse_cholesky(kernel, self.noise)
        return trend, whitener.astype(np.float32), whitener.T @ (whitener @ self.observations)

    def release_cache(self) -> None:
        """Free the factorization to save memory in past rounds. It is rebuilt on demand."""
        vars(self).pop("_solution", None)

    def adjust_patches(self) -> LatentPrior:
        if not len(self.prior.patches):
            return self.prior
        trend, _, weights = self._solution
        margins = self.compute_mean(self.knots) - self.threshold
        return self.prior.adjust_patches(trend, weights, margins)

    def compute_mean(self, points: Floats) -> Floats:
        weights = self._solution[2]
        return np.concatenate([cross @ weights for cross, _ in self._iterate_blocks(points)])

    def compute_moments(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean and variance at `points`."""
        means, variances = [], []
        for cross, trend in self._iterate_blocks(points):
            means.append(cross @ self._solution[2])
            prior_variance, explained = self.prior.compute_variance(trend), self._whiten(cross)
            variance = prior_variance - np.einsum("ij,ij->i", explained, explained)
            variances.append(np.maximum(variance, 1e-6 * prior_variance))
        return np.concatenate(means), np.concatenate(variances, dtype=float)

    def compute_joint(self, points: Floats) -> tuple[Floats, Singles]:
        """Return the posterior mean and covariance at `points`."""
        cross = np.vstack([block for block, _ in self._iterate_blocks(points)])
        mean, explained = cross @ self._solution[2], self._whiten(cross)
        prior_covariance = np.vstack([block for block, _ in self._iterate_blocks(points, points)])
        covariance = prior_covariance - explained @ explained.T
        min_variance = 1e-6 * prior_covariance.diagonal()
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), min_variance))
        return mean, covariance

    def _iterate_blocks(
        self, points: Floats, others: Floats | None = None
    ) -> Iterator[tuple[Singles, Singles]]:
        """Yield blocks of the prior covariance with `others` (default: knots), and of the trend."""
        other_trend = self._solution[0] if others is None else self.prior.evaluate_trend(others)
        others = self.knots if others is None else others
        row_count = max(128, _BLOCK_SIZE // max(32, len(others)))
        for start in range(0, max(1, len(points)), 8 * row_count):
            chunk = points[start : start + 8 * row_count]
            trend = self.prior.evaluate_trend(chunk)
            for first in range(0, max(1, len(chunk)), row_count):
                block = slice(first, first + row_count)
                layers = self.prior.evaluate_layers(chunk[block], others)
                yield self.prior.compute_covariance(layers, trend[block], other_trend), trend[block]

    def _whiten(self, cross: Singles) -> Singles:
        if not cross.size:
            return cross
        whitener = self._solution[1]
        return np.asarray(blas.strmm(1.0, whitener, cross.T, lower=True, overwrite_b=True).T)

"""Mixtures of normal densities in one or two dimensions."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr, ndtri

from explorer.arrays import Floats, Ints

BLOCK_SIZE = 2**16  # (atom, point) pairs that are evaluated at once
MIN_LOG_DENSITY = -200.0  # products of smaller densities are subnormal, which is slow
MIN_FLOAT32_LOG_DENSITY = np.float32(-70)
MAX_COORDINATE = 1e100  # every atom is zero here, and the square does not overflow
MIN_RELATIVE_VARIANCE = 1e-13  # of the second moment; a smaller variance is rounding error


@cache
def _compute_hermite_rule(nodes_per_axis: int, dimension: int) -> tuple[Floats, Floats]:
    """Return the nodes and weights of the product Gauss–Hermite rule for N(0, I)."""
    nodes, masses = hermegauss(nodes_per_axis)
    indices = np.array(list(product(range(nodes_per_axis), repeat=dimension)))
    return nodes[indices], (masses / masses.sum())[indices].prod(axis=1)


@dataclass(frozen=True)
class NormalMixture:
    """Components along the last axis of `weights`. Leading axes index separate mixtures."""

    weights: Floats
    means: Floats
    cholesky_factors: Floats

    family_name: ClassVar[str] = "normal"
    is_reflected: ClassVar[bool] = True  # at the bounds of the support

    @classmethod
    def from_moments(cls, moments: Floats, inflation: float | Floats = 1.0) -> NormalMixture:
        """Match the sums of zzᵀ, z = (1, x), and multiply the covariances by `inflation`."""
        identity = np.eye(moments.shape[-1])
        moments = moments * (1 + MIN_RELATIVE_VARIANCE * identity) + 1e-20 * identity
        masses = moments[..., 0, 0]
        means = moments[..., 0, 1:] / masses[..., None]
        covariances = moments[..., 1:, 1:] / masses[..., None, None]
        covariances -= means[..., :, None] * means[..., None, :]
        factors = np.linalg.cholesky(covariances * np.asarray(inflation)[..., None, None])
        return cls(masses / masses.sum(axis=-1, keepdims=True), means, factors)

    def __getitem__(self, index: int | Ints | tuple[Ints, ...]) -> NormalMixture:
        return NormalMixture(self.weights[index], self.means[index], self.cholesky_factors[index])

    @property
    def covariances(self) -> Floats:
        return np.asarray(self.cholesky_factors @ self.cholesky_factors.mT)

    @property
    def log_normalizers(self) -> Floats:
        """The negative log density of each component at its mean."""
        scales = np.abs(np.diagonal(self.cholesky_factors, axis1=-2, axis2=-1))
        return np.asarray(np.log(np.sqrt(2 * np.pi) * scales).sum(axis=-1))

    @property
    def whitening(self) -> Floats:
        """The matrices that map z = (1, x) to a standard normal vector."""
        factors = self.cholesky_factors  # forward substitution; np.linalg.inv is slower
        rows = np.zeros((*self.means.shape, self.means.shape[-1] + 1))
        rows[..., 0], rows[..., 1:] = -self.means, np.eye(self.means.shape[-1])
        rows[..., 0, :] /= factors[..., 0, :1]
        if self.means.shape[-1] == 2:
            rows[..., 1, :] -= factors[..., 1, :1] * rows[..., 0, :]
            rows[..., 1, :] /= factors[..., 1, 1:]
        return rows

    def _compute_coefficients(self) -> Floats:
        """Return a row for each component, whose product with zzᵀ is the log density at x."""
        whitening = self.whitening
        coefficients = -0.5 * whitening.mT @ whitening
        coefficients[..., 0, 0] -= self.log_normalizers
        return np.asarray(coefficients.reshape(self.weights.size, -1))

    def evaluate_bins(self, moments: Floats) -> Floats:
        """Return each component's geometric mean on each bin, summed over the reflections.

        `moments` holds the mean of zzᵀ of each reflection and bin. The result has the precision of
        float32, whose exponential is five times as fast.
        """
        coefficients = self._compute_coefficients()
        total = np.zeros((len(coefficients), moments.shape[1]))
        step = BLOCK_SIZE // moments.shape[1] + 1
        for start, images in product(range(0, len(total), step), moments):
            log_pdf = coefficients[start : start + step] @ images.reshape(len(images), -1).T
            values = np.exp(np.maximum(log_pdf, MIN_FLOAT32_LOG_DENSITY), dtype=np.float32)
            # The floor is subtracted, because it would exceed the tail density at an outlier.
            total[start : start + step] += values - np.exp(MIN_FLOAT32_LOG_DENSITY)
        return total.reshape(*self.weights.shape, -1)

    def evaluate_points(self, points: Floats) -> Floats:
        """Return each component's density at `points`, of shape (n_points, n_features)."""
        z = np.concatenate([np.ones_like(points[:, :1]), points], axis=1)
        values = self._compute_coefficients() @ (z[:, :, None] * z[:, None]).reshape(len(z), -1).T
        return np.asarray(np.exp(np.maximum(values, MIN_LOG_DENSITY, out=values), out=values))

    def subdivide_components(self, fraction: float, nodes_per_axis: int) -> NormalMixture:
        """Approximate each component by narrower atoms at Gauss–Hermite nodes.

        N(m, Σ) is the mixture of N(θ, (1 − fraction)·Σ) over θ ~ N(m, fraction·Σ).
        """
        *batch_shape, _, dimension = self.means.shape
        nodes, node_weights = _compute_hermite_rule(nodes_per_axis, dimension)
        means = self.means[..., None, :] + np.sqrt(fraction) * nodes @ self.cholesky_factors.mT
        return NormalMixture(
            (self.weights[..., None] * node_weights).reshape(*batch_shape, -1),
            means.reshape(*batch_shape, -1, dimension),
            np.repeat(self.cholesky_factors * np.sqrt(1 - fraction), len(nodes), axis=-3),
        )

    def sample_components(self, rng: np.random.Generator) -> Floats:
        """Return one point from each component."""
        noise = rng.standard_normal((*self.means.shape, 1))
        return np.asarray(self.means + (self.cholesky_factors @ noise)[..., 0])

    def cdf(self, x: Floats) -> Floats:
        """Return the weighted sum of the components' cdfs, in one dimension."""
        return np.asarray(self.weights @ ndtr((x - self.means) / self.cholesky_factors[:, 0]))

    def compute_box_mass(self, low: Floats, high: Floats) -> float:
        """Return the mass of the box [`low`, `high`], whose bounds may be infinite."""
        offsets, factors = np.stack([low, high])[:, None] - self.means, self.cholesky_factors
        start, stop = ndtr(offsets[..., 0] / factors[:, 0, 0])
        if len(low) == 1:
            return float(self.weights @ (stop - start))
        nodes, masses = leggauss(64)  # integrate over the quantiles of the first coordinate
        quantiles = ndtri(start + (stop - start) * (nodes[:, None] + 1) / 2).clip(-40, 40)
        residuals = offsets[:, None, :, 1] - quantiles * factors[:, 1, 0]
        lower_cdf, upper_cdf = ndtr(residuals / factors[:, 1, 1])
        return float(self.weights @ ((stop - start) * (masses @ (upper_cdf - lower_cdf)) / 2))

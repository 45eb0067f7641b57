"""Baseline density estimators: a kernel estimate, and a normal mixture selected by BIC."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.problems.densities import KnownDensity

if TYPE_CHECKING:
    from sklearn.mixture import GaussianMixture

GRID_SIZE = 4096
BANDWIDTH_COUNT = 48
MAX_COMPONENTS = 10


@dataclass(frozen=True)
class KernelEstimate:
    """A Gaussian kernel estimate, tabulated on `grid` and zero outside it."""

    grid: Floats
    values: Floats
    bandwidth: float

    def pdf(self, x: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(x, dtype=float), self.grid, self.values, 0, 0))


def fit_oracle_kernel_estimate(points: Floats, truth: KnownDensity) -> KernelEstimate:
    """Use the bandwidth that minimizes the integrated squared error on this sample."""
    low, high = truth.plot_range
    edges = np.linspace(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, GRID_SIZE + 1)
    step = edges[1] - edges[0]
    counts, _ = np.histogram(points, GRID_SIZE, (edges[0], edges[-1]))
    observed = np.fft.rfft(counts / len(points))
    expected = np.fft.rfft(np.diff(truth.cdf(edges)))
    bandwidths = np.geomspace(step / 2, (high - low) / 4, BANDWIDTH_COUNT)
    exponents = (bandwidths[:, None] * 2 * np.pi * np.fft.rfftfreq(GRID_SIZE, step)) ** 2 / 2
    gains = np.exp(-np.minimum(exponents, 50))
    errors = gains**2 @ np.abs(observed) ** 2 - 2 * gains @ (observed * expected.conj()).real
    best_index = np.argmin(errors)  # by Parseval's identity
    values = np.maximum(np.fft.irfft(gains[best_index] * observed) / step, 0)
    return KernelEstimate(edges[1:] - step / 2, values, float(bandwidths[best_index]))


def fit_bic_mixture(X: Floats) -> GaussianMixture:
    """Fit `GaussianMixture` with the number of components that minimizes BIC."""
    from sklearn.mixture import GaussianMixture

    counts = range(1, min(MAX_COMPONENTS, len(np.unique(X[:1000], axis=0))) + 1)
    fits = (GaussianMixture(count, random_state=0).fit(X) for count in counts)
    return min(fits, key=lambda fit: fit.bic(X))

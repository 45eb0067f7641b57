"""EM for a batch of normal mixtures on a binned sample.

A mixture is represented by its components' sums of zzᵀ, z = (1, x). The log density of a component
is linear in zzᵀ, so the E-step and the M-step are one matrix product each.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.density.binning import BinnedFolds
from explorer.dictionary.density.normal import MIN_RELATIVE_VARIANCE, NormalMixture

MOMENTUM = 0.7
COVARIANCE_INFLATION = {1: 1.5, 2: 2.5}  # by dimension
ADJUGATE_SIGNS = np.array([[1, -1], [-1, 1]])[..., None]
LOG_RATIO_RANGE = -30.0, 80.0  # of a component to the tail density; keeps float32 values normal


@dataclass(frozen=True)
class EMResult:
    """The state after the last iteration. The leading axes of each array index the mixtures."""

    moments: Floats  # (..., n_components, 1 + n_features, 1 + n_features)
    densities: Floats  # (..., n_bins)
    assigned_masses: Floats  # (..., n_components, n_reflections · n_bins)

    @cached_property
    def mixture(self) -> NormalMixture:
        inflation = _compute_inflation(self.moments[..., 0, 0], self.moments.shape[-1] - 1)
        return NormalMixture.from_moments(self.moments, inflation)


def run_em(folds: BinnedFolds, moments: Floats, iteration_count: int) -> EMResult:
    """Run EM from `moments`, whose last batch axis indexes the folds.

    Momentum extrapolates the logits of the E-step, which unlike covariances are unconstrained.
    """
    reflection_count, bin_count = folds.reflected_moments.shape[:2]
    bin_moments = folds.reflected_moments.reshape(reflection_count * bin_count, -1)
    features = np.vstack([bin_moments.T, np.tile(-np.log(folds.tail_density), reflection_count)])
    shape, component_count = moments.shape, moments.shape[-3]
    # With the components on the last axis, each operation of the M-step is on contiguous rows.
    sums = moments.reshape(-1, bin_moments.shape[1]).T.copy()
    logit_weights = np.ones((len(features), sums.shape[1]))
    values = np.empty((sums.shape[1], len(bin_moments)))  # logits, then assigned masses
    assigned_masses = values.reshape(*shape[:-3], -1, bin_count)
    ratios = np.empty(assigned_masses.shape, np.float32)
    previous = None
    for iteration in range(iteration_count):
        current = _compute_coefficients(sums.reshape(*shape[-2:], -1), component_count)
        logit_weights[:-1] = current
        if previous is not None and 1 < iteration < iteration_count - 1:
            logit_weights[:-1] += MOMENTUM * (current - previous)
        previous = current
        np.matmul(logit_weights.T, features, out=values)
        assigned_masses.clip(*LOG_RATIO_RANGE, out=ratios)
        totals = np.asarray(np.exp(ratios, out=ratios).sum(axis=-2) + 1)
        ratios /= totals[..., None, :]
        np.multiply(ratios, folds.train_masses[:, None], out=assigned_masses)
        sums = features[:-1] @ values.T
    return EMResult(
        sums.T.reshape(shape), totals * folds.tail_density, values.reshape(*shape[:-2], -1)
    )


def _compute_inflation(masses: Floats, dimension: int) -> Floats:
    """As in a predictive density, a covariance is inflated if its component's mass is small."""
    return 1 + COVARIANCE_INFLATION[dimension] / (1 + masses)


def _compute_coefficients(sums: Floats, component_count: int) -> Floats:
    """Return the flattened C such that a component's log(weight × density) is ⟨C, zzᵀ⟩.

    The closed forms are several times as fast as `np.linalg` on these small matrices.
    """
    dimension, masses = len(sums) - 1, sums[0, 0] * (1 + MIN_RELATIVE_VARIANCE) + 1e-20
    means = sums[0, 1:] / masses
    covariances = sums[1:, 1:] / masses
    for axis in range(dimension):  # the same regularization as in NormalMixture.from_moments
        covariances[axis, axis] *= 1 + MIN_RELATIVE_VARIANCE
        covariances[axis, axis] += 1e-20 / masses
    covariances -= means[:, None] * means
    covariances *= _compute_inflation(masses, dimension)
    if dimension == 1:
        determinants, precisions = covariances[0, 0], 1 / covariances
    else:
        determinants = covariances[0, 0] * covariances[1, 1] - covariances[0, 1] ** 2
        precisions = ADJUGATE_SIGNS * covariances[::-1, ::-1] / determinants
    by_mixture = masses.reshape(-1, component_count)
    weights = (by_mixture / by_mixture.sum(axis=1, keepdims=True)).ravel()
    log_heights = np.log(weights / np.sqrt((2 * np.pi) ** dimension * determinants))
    coefficients = np.empty(sums.shape)
    coefficients[1:, 1:] = -0.5 * precisions
    coefficients[0, 1:] = coefficients[1:, 0] = slopes = 0.5 * (precisions * means).sum(axis=1)
    coefficients[0, 0] = log_heights - (slopes * means).sum(axis=0)
    return coefficients.reshape(-1, len(masses))

"""Add components to each fold's normal mixture, by insertion or by splitting.

A mixture is represented by its components' sums of zzᵀ, z = (1, x), with folds on the first axis.
"""

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.density.binning import BinnedFolds, BinnedSample
from explorer.dictionary.density.em import EMResult
from explorer.dictionary.density.normal import NormalMixture

CENTER_COUNTS = {1: 96, 2: 48}  # by dimension
# Nats per factor of e in an atom's width: noise has more narrow than wide atoms to select from.
NARROWNESS_PENALTY = 2.0
SPLIT_OFFSET = 0.8  # in standard deviations
SPLIT_DIRECTION_COUNT = 3  # in two dimensions


class CandidateComponents:
    """A data-dependent location-scale dictionary of normal components."""

    def __init__(self, folds: BinnedFolds) -> None:
        self.masses, self.bin_moments = folds.train_masses, folds.reflected_moments
        self.total_masses = self.masses.sum(axis=1, keepdims=True)
        self.center_count = CENTER_COUNTS[folds.dimension]
        self.moments = _compute_neighborhood_moments(folds.bins, self.center_count)
        atoms = NormalMixture.from_moments(self.moments)
        self.log_normalizers = atoms.log_normalizers
        self.values = atoms.evaluate_bins(self.bin_moments)
        self.squared_values = self.values**2

    def make_initial_mixture(self) -> Floats:
        """Return the narrowest candidate that covers 90% of the mass, which excludes outliers."""
        narrowest = self.moments[np.argmin(self.log_normalizers[: self.center_count])]
        return np.asarray(self.total_masses[..., None, None] * narrowest)

    def insert_component(self, moments: Floats, fit: EMResult) -> Floats:
        """Return (1 − α)·`moments` + α·atom for the atom with the largest penalized gain."""
        densities = fit.densities
        ratios = (self.masses / densities) @ self.values.T
        slopes = np.maximum(ratios - self.total_masses, 1e-9)
        curvatures = (self.masses / densities**2) @ self.squared_values.T
        curvatures = curvatures - 2 * ratios + self.total_masses
        if moments.shape[-1] == 2:  # in two dimensions this is slow and does not improve the fit
            explained = self._compute_explained_curvature(fit)
            curvatures = np.maximum(curvatures - explained, curvatures / 10)
        steps = slopes / np.maximum(curvatures, 1e-9)
        # Newton's gain, step·slope/2, underestimates a cluster where the density is near zero. The
        # correction gives the Poisson likelihood ratio for a count of 1 + excess times its mean.
        excess = np.maximum(slopes / self.total_masses, 1e-3)
        correction = (1 + 1 / excess) * ((1 + 1 / excess) * np.log1p(excess) - 1)
        gains = steps * slopes * correction + NARROWNESS_PENALTY * self.log_normalizers
        best = np.argmax(gains, axis=1)[:, None]
        step = np.take_along_axis(steps, best, axis=1).clip(1e-6, 0.3)[..., None, None]
        new_moments = self.total_masses[..., None, None] * step * self.moments[best]
        return np.concatenate([moments * (1 - step), new_moments], axis=1)

    def _compute_explained_curvature(self, fit: EMResult) -> Floats:
        """Return each atom's curvature within the span of the current components' scores.

        Subtracting it detects two narrow clusters that one wide component covers.
        """
        points = self.bin_moments[..., 0, :].reshape(-1, 2)
        z_scores = fit.mixture.whitening[:, :, 0] @ points.T
        linear_terms = fit.assigned_masses * z_scores
        # The scores of each weight, mean and variance, times the bins' masses.
        scores = np.stack([fit.assigned_masses, linear_terms, linear_terms * z_scores], axis=1)
        scores = scores.reshape(len(scores), -1, *self.bin_moments.shape[:2]).sum(axis=2)
        information = (scores / (self.masses[:, None] + 1e-100)) @ scores.mT
        diagonal = np.arange(scores.shape[1])
        information[:, diagonal, diagonal] *= 1 + 1e-9  # the scores may be linearly dependent
        information[:, diagonal, diagonal] += 1e-3
        basis = np.linalg.inv(np.linalg.cholesky(information)) @ scores
        projections = np.concatenate(basis / fit.densities[:, None]) @ self.values.T
        projections = projections.reshape(*basis.shape[:2], -1) - basis.sum(axis=-1, keepdims=True)
        return np.asarray((projections * projections).sum(axis=1))


class SplitCandidates:
    """For each component of `fit`, the direction along which it is most skewed or flat-topped."""

    def __init__(self, folds: BinnedFolds, fit: EMResult, rng: np.random.Generator) -> None:
        self.moments, masses = fit.moments, fit.moments[..., 0, 0] + 1
        mixture = NormalMixture.from_moments(fit.moments)  # not inflated, or a half has no variance
        directions = np.ones((1, *masses.shape, 1))
        if folds.dimension == 2:
            offsets = np.arange(SPLIT_DIRECTION_COUNT)[:, None, None] / SPLIT_DIRECTION_COUNT
            angles = np.pi * (rng.random(masses.shape) + offsets)
            directions = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        points = np.concatenate(folds.reflected_moments[..., 0, :]).T.copy()
        evidence = np.empty(directions.shape[:-1])
        for index, projection in enumerate(np.vecmat(directions, mixture.whitening)):
            z_scores, averages = projection @ points, []
            terms = fit.assigned_masses * z_scores
            for _ in range(3):
                averages.append(np.vecdot(terms, z_scores) / masses)
                terms *= z_scores
            variance, skewness, fourth_moment = averages
            kurtosis = fourth_moment - 3 * variance**2
            evidence[index] = masses * (np.log1p(skewness**2) + np.minimum(kurtosis, 0) ** 2)
        best_indices = np.asarray(evidence.argmax(axis=0))
        best = np.take_along_axis(directions, best_indices[None, ..., None], axis=0)[0]
        self.shifts = SPLIT_OFFSET * np.matvec(mixture.cholesky_factors, best)
        self.ranking = np.argsort(-evidence.max(axis=0), axis=1)

    def split_components(self, count: int) -> Floats:
        """Split the `count` best candidates, preserving each one's mean and covariance."""
        if not count:
            return self.moments
        index = np.arange(len(self.moments))[:, None], self.ranking[:, :count]
        parents = self.moments[index]
        change = np.zeros_like(parents)
        change[..., 1:, :] = self.shifts[index][..., None] * parents[..., :1, :]
        change = change + change.mT
        new_moments = np.concatenate([self.moments, (parents + change) / 2], axis=1)
        new_moments[index] = (parents - change) / 2
        return new_moments


def _compute_neighborhood_moments(bins: BinnedSample, center_count: int) -> Floats:
    """Return the moments of nested neighborhoods of `center_count` bins, widest first."""
    size = bins.effective_size
    levels = np.linspace(0, size, 2 * center_count // 3 + 2)[1:-1]
    quantile_indices = np.searchsorted(np.cumsum(bins.masses), levels)
    uniform_indices = np.linspace(0, len(bins.masses) - 1, center_count // 3).astype(int)
    indices = np.r_[quantile_indices, uniform_indices]
    distances = sum((column - column[indices, None]) ** 2 for column in bins.centers.T)
    neighbors = np.argsort(distances, axis=1)
    # A bin belongs to a neighborhood if the nearer bins hold less than its fraction of the mass.
    nearer_masses, masses = np.empty(neighbors.shape), bins.masses[neighbors]
    np.put_along_axis(nearer_masses, neighbors, masses.cumsum(axis=1) - masses, axis=1)
    fractions = np.r_[0.9, 0.7, 0.5 ** np.arange(1, np.clip(np.log2(size / 4), 2, 11))]
    is_member = np.concatenate(nearer_masses < size * fractions[:, None, None])
    moments = np.tensordot(is_member, bins.masses[:, None, None] * bins.moments, axes=1)
    moments /= moments[:, :1, :1]
    # A neighborhood truncates the sample, so its covariance is doubled.
    moments[:, 1:, 1:] += NormalMixture.from_moments(moments).covariances
    return np.asarray(moments)

"""The posterior of a single threshold, by adaptive importance sampling on quasi-random points."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtri, softmax

from explorer.active.threshold.curves import CURVE_PARAMETER_COUNT, CurvePrior, compute_width
from explorer.active.threshold.posterior import (
    ThresholdPosterior,
    ThresholdTrials,
    compute_weighted_moments,
    count_effective_samples,
)
from explorer.arrays import Floats, Ints
from explorer.problems.marginal import make_kronecker_points

_THRESHOLD_DEVIATION = 0.3  # of the prior, which leaves a probability of 0.05 beyond each end
_PARTICLE_COUNT = 2048
_MIN_EFFECTIVE_COUNT = 350
_DEGENERATE_COUNT = 70  # an effective sample size below this always triggers adaptation
_CAPPED_COUNT = 20  # the largest weights, which are made equal to fit the proposal
_MAX_ADAPTATIONS = 12
_MAX_BIN_COUNT = 128  # per class
# The proposal is a mixture of the fitted normal distribution, the same with a wider range of
# thresholds, and the prior. The last two allow recovery from a run of lucky guesses.
_PROPOSAL_COMPONENTS = np.array([0, 1, 0, 0, 2, 0, 1, 0])
_PROPOSAL_SCALES = np.array(
    [[1.1] * (CURVE_PARAMETER_COUNT + 1), [3] + [1.2] * CURVE_PARAMETER_COUNT]
)


@dataclass(frozen=True)
class WidthScaling:
    """Replaces the threshold's parameter by (parameter − origin) / width^exponent.

    If the width is uncertain by a large factor, the threshold's variance depends on it, and a
    normal proposal fits the posterior only in these coordinates.
    """

    origin: float
    exponent: float

    @classmethod
    def from_particles(cls, parameters: Floats, weights: Floats) -> Self:
        """Return the scaling with the greatest normal likelihood, by weighted least squares."""
        widths, fits = compute_width(parameters[:, 1]), []
        for exponent in 0, 0.5, 1:
            factors = widths**-exponent
            columns = np.column_stack([parameters[:, 0] * factors, factors])
            (variance, covariance), (_, divisor) = compute_weighted_moments(columns, weights)[1]
            origin = covariance / divisor if exponent else 0
            residual = max(variance - origin * covariance, 1e-30)
            fits.append((np.log(residual) / 2 - weights @ np.log(factors), origin, exponent))
        return cls(*min(fits)[1:])

    def compute_scales(self, rows: Floats) -> Floats:
        return np.asarray(compute_width(rows[:, 1]) ** self.exponent)

    def scale_rows(self, rows: Floats) -> Floats:
        scaled = (rows[:, 0] - self.origin) / self.compute_scales(rows)
        return np.column_stack([scaled, rows[:, 1:]])

    def unscale_rows(self, rows: Floats) -> Floats:
        return np.column_stack([self.origin + rows[:, 0] * self.compute_scales(rows), rows[:, 1:]])


@dataclass(frozen=True, eq=False)
class ParticlePosterior(ThresholdPosterior):
    """Particles in increasing order of threshold."""

    parameters: Floats  # the threshold's, then the curve's; standard normal under the prior
    thresholds: Floats
    min_effective_count: float = _MIN_EFFECTIVE_COUNT  # below it, the particles are replaced

    @classmethod
    def from_prior(cls, prior: CurvePrior) -> Self:
        return cls._from_parameters(prior, _get_normal_points(), np.zeros(_PARTICLE_COUNT))

    @classmethod
    def _from_parameters(cls, prior: CurvePrior, parameters: Floats, log_weights: Floats) -> Self:
        order = np.argsort(parameters[:, 0])
        parameters = parameters[order]
        thresholds = 0.5 + _THRESHOLD_DEVIATION * parameters[:, 0]
        curves = prior.make_curves(parameters[:, 1:])
        return cls(curves, log_weights[order], 0, prior, parameters, thresholds)

    def update(self, trials: ThresholdTrials) -> Self:
        posterior = self._reweight(trials)
        if count_effective_samples(posterior.weights) >= self.min_effective_count:
            return posterior
        for _ in range(_MAX_ADAPTATIONS):
            previous_count = count_effective_samples(posterior.weights)
            posterior = posterior._replace_particles()._reweight(trials)
            count = count_effective_samples(posterior.weights)
            if count > _MIN_EFFECTIVE_COUNT or min(count, previous_count) > _DEGENERATE_COUNT:
                break
        limit = min(max(0.7 * count, _DEGENERATE_COUNT), _MIN_EFFECTIVE_COUNT)
        return replace(posterior, min_effective_count=limit)

    def compute_interval(self, contexts: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        cumulative = self.weights.cumsum() - self.weights / 2
        lower, upper = np.interp([alpha / 2, 1 - alpha / 2], cumulative, self.thresholds)
        mean, ones = np.clip(self.weights @ self.thresholds, lower, upper), np.ones(len(contexts))
        return mean * ones, lower * ones, upper * ones

    def sample_thresholds(
        self, contexts: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        indices = self.resample_indices(count, rng.random())
        return indices, np.tile(self.thresholds[indices, None], len(contexts))

    def _reweight(self, trials: ThresholdTrials) -> Self:
        log_weights, rows = self.log_weights, slice(self.trial_count, None)
        for is_positive in False, True:
            intensities = trials.intensities[rows][trials.is_positive[rows] == is_positive]
            if len(intensities):
                means, counts = _bin_intensities(intensities)
                probability = self.curves.compute_probability(means - self.thresholds[:, None])
                likelihood = probability if is_positive else 1 - probability
                log_weights = log_weights + np.log(likelihood) @ counts
        return replace(self, log_weights=log_weights, trial_count=len(trials))

    def _replace_particles(self) -> Self:
        """Return particles that are concentrated on this posterior and weighted to the prior."""
        # Tempering would give weight to the prior's particles, which then dominate the covariance.
        cap = np.partition(self.log_weights, -_CAPPED_COUNT)[-_CAPPED_COUNT]
        weights = softmax(np.minimum(self.log_weights, cap))
        scaling = WidthScaling.from_particles(self.parameters, weights)
        mean, covariance = compute_weighted_moments(scaling.scale_rows(self.parameters), weights)
        root = np.linalg.cholesky(covariance + 1e-16 * np.eye(len(mean)))
        roots, points = root * _PROPOSAL_SCALES[:, None], _get_normal_points()
        components = np.resize(_PROPOSAL_COMPONENTS, _PARTICLE_COUNT)
        parameters = points.copy()  # the last component is the prior
        for index, root in enumerate(roots):
            rows = components == index
            parameters[rows] = scaling.unscale_rows(mean + points[rows] @ root.T)
        scores = (scaling.scale_rows(parameters) - mean) @ np.linalg.inv(roots).mT
        log_densities = -0.5 * (scores**2).sum(axis=2) - np.linalg.slogdet(roots)[1][:, None]
        log_densities -= np.log(scaling.compute_scales(parameters))  # the Jacobian
        log_prior = -0.5 * (parameters**2).sum(axis=1)
        fractions = np.bincount(components)[:, None] / _PARTICLE_COUNT
        log_weights = log_prior - logsumexp([*log_densities, log_prior], axis=0, b=fractions)
        return self._from_parameters(self.prior, parameters, log_weights)


@cache
def _get_normal_points() -> Floats:
    return np.asarray(ndtri(make_kronecker_points(_PARTICLE_COUNT, CURVE_PARAMETER_COUNT + 1)))


def _bin_intensities(intensities: Floats) -> tuple[Floats, Floats]:
    """Return means and counts of at most about `_MAX_BIN_COUNT` groups of close intensities.

    The groups are smallest at the extremes, where the other class begins.
    """
    values, counts = np.unique(intensities, return_counts=True)
    if len(values) <= _MAX_BIN_COUNT:
        return values, counts.astype(float)
    fractions = (1 - np.cos(np.linspace(0, np.pi, _MAX_BIN_COUNT, endpoint=False))) / 2
    starts = np.unique((fractions * len(values)).astype(int))
    totals = np.add.reduceat(counts, starts).astype(float)
    return np.add.reduceat(values * counts, starts) / totals, totals

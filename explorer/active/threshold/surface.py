"""The posterior of a threshold surface, by expectation propagation (EP) for each of a few curves.

Given a curve, the series coefficients get a normal approximation, with one EP site for each trial
and one for each coefficient's prior. The curves are quadrature nodes that follow their own
posterior, and EP's marginal likelihood weights them.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import ndtri

from explorer.active.domains import make_golden_permutation
from explorer.active.threshold.curves import CURVE_PARAMETER_COUNT, CurvePrior
from explorer.active.threshold.posterior import (
    ThresholdPosterior,
    ThresholdTrials,
    compute_weighted_moments,
    temper_weights,
)
from explorer.active.threshold.series import SeriesPrior, get_series_prior
from explorer.arrays import Floats, Ints
from explorer.problems.marginal import make_kronecker_points

_CENTER = 0.5  # the prior mean of the threshold
_STEEPNESS_DEVIATIONS = 0.7, 0.5  # of the linear and the quadratic change in log slope
# A finite series omits some of a real surface. The factor was set by coverage in simulations.
_INTERVAL_FACTOR = 1.15
_DAMPING = 0.7
_STAGE_GROWTH = 0.2
_MAX_SINGLE_SWEEP_COUNT = 2  # of new trials
_MAX_REFINEMENTS = 6
_MIN_PRIOR_PRECISION = 1.0
_CHUNK_SIZE = 2048


@dataclass(frozen=True, eq=False)
class NormalSites:
    """Factors exp(shift·value − precision·value²/2), with shape (n_curves, n_sites)."""

    precisions: Floats
    shifts: Floats

    def __getitem__(self, index: tuple[slice, Ints]) -> NormalSites:
        return NormalSites(self.precisions[index], self.shifts[index])

    def append_zeros(self, count: int) -> NormalSites:
        zeros = np.zeros((len(self.shifts), count))
        return NormalSites(np.hstack([self.precisions, zeros]), np.hstack([self.shifts, zeros]))

    def move_toward(self, target: NormalSites, step: Floats | float) -> NormalSites:
        return NormalSites(
            self.precisions + step * (target.precisions - self.precisions),
            self.shifts + step * (target.shifts - self.shifts),
        )


@dataclass(frozen=True, eq=False)
class SurfacePosterior(ThresholdPosterior):
    """For each curve, coefficients with mean `means` and covariance rootᵀ·root."""

    series: SeriesPrior
    parameters: Floats  # the curve's, then the trends in its slope; standard normal under the prior
    log_node_weights: Floats  # prior density over the density that the nodes represent
    trial_sites: NormalSites
    prior_sites: NormalSites
    means: Floats
    roots: Floats

    @classmethod
    def from_prior(cls, prior: CurvePrior, variable_count: int) -> Self:
        series = get_series_prior(variable_count)
        nodes = _get_normal_nodes(CURVE_PARAMETER_COUNT + 2 * variable_count)
        zeros, empty = np.zeros((len(nodes), len(series.degrees))), np.zeros((len(nodes), 0))
        variances = series.compute_tilted_moments(zeros, zeros)[2]
        roots = np.sqrt(variances)[:, None] * np.eye(len(series.degrees))
        sites = NormalSites(empty, empty), NormalSites(1 / variances, zeros)
        curves, log_weights = prior.make_curves(nodes), np.zeros(len(nodes))
        return cls(curves, log_weights, 0, prior, series, nodes, log_weights, *sites, zeros, roots)

    def update(self, trials: ThresholdTrials) -> Self:
        """Add the trials in stages, since parallel EP diverges if many sites start from zero."""
        old_count, new_count = self.trial_count, len(trials) - self.trial_count
        # The permutation makes each stage representative even if earlier data is sorted.
        order = np.append(np.arange(old_count), old_count + make_golden_permutation(new_count))
        trials, posterior = trials[order], self
        features = self.series.evaluate_basis(trials.contexts)
        while (start := posterior.trial_count) < len(trials):
            end = min(len(trials), start + 1 + int(_STAGE_GROWTH * start))
            sites = posterior.trial_sites.append_zeros(end - start)
            posterior = replace(posterior, trial_sites=sites, trial_count=end)._move_nodes()
            steps = np.where(np.arange(end) < start, _DAMPING, 1)
            posterior = posterior._update_sites(trials[:end], features[:end], steps)
            if end - start > _MAX_SINGLE_SWEEP_COUNT:
                posterior = posterior._update_sites(trials[:end], features[:end], _DAMPING)
        for _ in range(min(new_count // 4, _MAX_REFINEMENTS * new_count // len(trials))):
            posterior = posterior._move_nodes()
            for _ in range(2):
                posterior = posterior._update_sites(trials, features, _DAMPING)
        return replace(posterior, trial_sites=posterior.trial_sites[:, order.argsort()])

    def compute_interval(self, contexts: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        mean = self.weights @ self.means
        deviations = self.means - mean
        covariance = np.tensordot(self.weights, self.roots.mT @ self.roots, 1)
        covariance += (deviations.T * self.weights) @ deviations
        centers, variances = np.empty((2, len(contexts)))
        for start in range(0, len(contexts), _CHUNK_SIZE):
            rows = slice(start, start + _CHUNK_SIZE)
            features = self.series.evaluate_basis(contexts[rows])
            centers[rows] = _CENTER + features @ mean
            variances[rows] = np.vecdot(features @ covariance, features)
        radii = -_INTERVAL_FACTOR * ndtri(alpha / 2) * np.sqrt(variances)
        return centers, centers - radii, centers + radii

    def sample_thresholds(
        self, contexts: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        indices = self.resample_indices(count // 2, rng.random())
        noise = rng.standard_normal((len(indices), self.means.shape[1]))
        ends = np.bincount(indices, minlength=len(self.roots)).cumsum()
        for rows, root in zip(np.split(noise, ends[:-1]), self.roots, strict=True):
            rows[:] = rows @ root
        coefficients = np.vstack([self.means[indices] + noise, self.means[indices] - noise])
        return np.tile(indices, 2), _CENTER + coefficients @ self.series.evaluate_basis(contexts).T

    def compute_steepness(self, contexts: Floats) -> Floats:
        (linear, quadratic), centered = _STEEPNESS_DEVIATIONS, contexts.T - 0.5
        terms = np.vstack([linear * centered, quadratic * (4 * centered**2 - 1 / 3)])
        trends = self.parameters[:, CURVE_PARAMETER_COUNT:] / math.sqrt(len(centered))
        return np.asarray(np.exp(trends @ terms))

    def _move_nodes(self) -> Self:
        """Give the nodes the mean and covariance that their weights imply."""
        nodes = _get_normal_nodes(self.parameters.shape[1])
        weights = temper_weights(self.log_weights, len(nodes) / 2)
        mean, covariance = compute_weighted_moments(self.parameters, weights)
        covariance = (covariance + np.cov(self.parameters.T, bias=True)) / 2
        root = np.linalg.cholesky(covariance)
        parameters = mean + nodes @ root.T
        log_ratios = (nodes**2 - parameters**2).sum(axis=1) / 2 + np.log(root.diagonal()).sum()
        curves = self.prior.make_curves(parameters)
        return replace(self, curves=curves, parameters=parameters, log_node_weights=log_ratios)

    def _update_sites(
        self, trials: ThresholdTrials, features: Floats, steps: Floats | float
    ) -> Self:
        """Run one parallel EP sweep. The weights are those of the sites before it."""
        trial_targets, trial_terms = self._match_trial_moments(trials, features)
        prior_targets, prior_terms = self._match_prior_moments()
        shifts = self.trial_sites.shifts @ features + self.prior_sites.shifts
        log_integrals = np.vecdot(shifts, self.means) / 2
        log_integrals += np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)
        log_weights = self.log_node_weights + log_integrals + trial_terms + prior_terms
        trial_sites = self.trial_sites.move_toward(trial_targets, steps)
        prior_sites = self.prior_sites.move_toward(prior_targets, _DAMPING)
        matrices = np.array([(features.T * row) @ features for row in trial_sites.precisions])
        matrices += prior_sites.precisions[:, None] * np.eye(features.shape[1])
        roots = np.array(
            [dtrtri(dpotrf(matrix, lower=True)[0], lower=True)[0] for matrix in matrices]
        )
        shifts = trial_sites.shifts @ features + prior_sites.shifts
        return replace(
            self,
            log_weights=log_weights,
            trial_sites=trial_sites,
            prior_sites=prior_sites,
            means=np.vecmat(np.matvec(roots, shifts), roots),
            roots=roots,
        )

    def _match_trial_moments(
        self, trials: ThresholdTrials, features: Floats
    ) -> tuple[NormalSites, Floats]:
        """Return the trials' new sites, and their term in each log marginal likelihood."""
        sites, means = self.trial_sites, self.means @ features.T
        projections = (features @ root.T for root in self.roots)
        variances = np.array([np.vecdot(rows, rows) for rows in projections])
        ratios = np.maximum(1 - variances * sites.precisions, 1e-6)
        cavity_means, cavity_variances = (
            (means - variances * sites.shifts) / ratios,
            variances / ratios,
        )
        steepness = self.compute_steepness(trials.contexts)
        offsets = steepness * (trials.intensities - _CENTER - cavity_means)
        probability, first, second = self.curves.compute_smoothed(
            offsets, steepness**2 * cavity_variances
        )
        signed_likelihood = probability - ~trials.is_positive
        gradients = -steepness * first / signed_likelihood
        curvatures = gradients**2 - steepness**2 * second / signed_likelihood
        precisions = curvatures / np.maximum(1 - cavity_variances * curvatures, 1e-3)
        precisions = np.maximum(precisions, 0)  # negative ones can make a cavity improper
        shifts = gradients * (1 + cavity_variances * precisions) + cavity_means * precisions
        # Twice the log of the integral of each old site against its cavity.
        site_terms = sites.shifts * (means + cavity_means) - sites.precisions * means * cavity_means
        log_terms = np.log(signed_likelihood**2 / ratios) - site_terms
        return NormalSites(precisions, shifts), log_terms.sum(axis=1) / 2

    def _match_prior_moments(self) -> tuple[NormalSites, Floats]:
        """Return the prior's new sites, and its term in each log marginal likelihood."""
        sites, variances = self.prior_sites, (self.roots**2).sum(axis=1)
        cavity_precisions = np.maximum(1 / variances - sites.precisions, 0)
        cavity_shifts = self.means / variances - sites.shifts
        log_integrals, means, tilted_variances = self.series.compute_tilted_moments(
            cavity_precisions, cavity_shifts
        )
        precisions = np.maximum(1 / tilted_variances - cavity_precisions, _MIN_PRIOR_PRECISION)
        shifts = means * (cavity_precisions + precisions) - cavity_shifts
        totals = cavity_precisions + sites.precisions
        site_terms = (cavity_shifts + sites.shifts) ** 2 / totals - np.log(totals)
        return NormalSites(precisions, shifts), log_integrals - site_terms.sum(axis=1) / 2


@cache
def _get_normal_nodes(dimension: int) -> Floats:
    """Return symmetric points with identity covariance, whose first coordinates are quantiles."""
    pair_count = dimension + 1
    points = ndtri(make_kronecker_points(pair_count, dimension))
    points[:, 0] = ndtri((np.arange(pair_count) + 0.5) / (2 * pair_count))
    half = np.linalg.qr(points).Q * math.sqrt(pair_count)
    return np.vstack([half, -half])

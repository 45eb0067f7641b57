"""A threshold's posterior as an `Estimate`, in the unit cube."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from explorer.active.method import LabeledData, MethodConfig
from explorer.active.threshold.posterior import ThresholdPosterior, ThresholdTrials, temper_weights
from explorer.arrays import Bools, Floats

_DOUBT_BAYES_FACTOR = 10  # for a falling response; above it, the interval is unbounded
_CONTRADICTION_BAYES_FACTOR = 300
_CURVE_SAMPLE_COUNT = 200
_OFFSETS = 1e-4 * np.sinh(np.linspace(-11, 11, 221))  # at which the curves are tabulated
_MIN_SLOPE_SAMPLE_COUNT = 8
_PLATEAU_TOLERANCE = 0.05
_RISK_SAMPLE_COUNT, _RISK_STEP_COUNT = 32, 4
_CHUNK_SIZE = 2048


@dataclass(frozen=True)
class IntensityAxis:
    """The variable in which the response is monotone."""

    index: int
    is_increasing: bool

    def orient_values(self, values: Floats) -> Floats:
        """Convert coordinates on this axis to intensities, or the reverse."""
        return values if self.is_increasing else 1 - values

    def split_points(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the intensities and the contexts."""
        return self.orient_values(points[:, self.index]), np.delete(points, self.index, axis=1)

    def join_points(self, intensities: Floats, contexts: Floats) -> Floats:
        return np.insert(contexts, self.index, self.orient_values(intensities), axis=1)

    def split_data(self, data: LabeledData) -> ThresholdTrials:
        return ThresholdTrials(*self.split_points(data.points), data.targets[:, 0])


@dataclass(frozen=True, eq=False)
class ThresholdEstimate:
    """The fitted curve passes through the threshold, and the band through its interval's limits."""

    posterior: ThresholdPosterior
    axis: IntensityAxis
    config: MethodConfig
    nodes: Floats  # quadrature nodes for Π
    reversal_log_odds: float  # the log Bayes factor of a falling response
    resolution: int = 0

    @property
    def is_direction_contradicted(self) -> bool:
        return self.reversal_log_odds > math.log(_CONTRADICTION_BAYES_FACTOR)

    @property
    def is_direction_doubtful(self) -> bool:
        return self.reversal_log_odds > math.log(_DOUBT_BAYES_FACTOR)

    def compute_interval(self, contexts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the threshold intensity and its limits, which may lie outside [0, 1].

        Trials within the range cannot show how far beyond it a threshold lies, so the outer limit
        of such a threshold is infinite, and the inner one is not beyond the range.
        """
        center, lower, upper = self.posterior.compute_interval(contexts, self.config.alpha)
        lower = np.where((center < 0) | self.is_direction_doubtful, -np.inf, np.minimum(lower, 1))
        upper = np.where((center > 1) | self.is_direction_doubtful, np.inf, np.maximum(upper, 0))
        return center, lower, upper

    def compute_slopes(self, contexts: Floats) -> Floats:
        """Return dP/d(intensity) at the threshold and its log-normal limits, as three rows."""
        posterior = self.posterior
        slopes = posterior.curves.compute_smoothed(0.0, 0.0)[1]
        log_slopes = np.log(slopes * posterior.compute_steepness(contexts))
        weights = temper_weights(posterior.log_weights, _MIN_SLOPE_SAMPLE_COUNT)
        mean = weights @ log_slopes
        radius = -ndtri(self.config.alpha / 2) * np.sqrt(weights @ (log_slopes - mean) ** 2)
        rows: Floats = np.exp([mean, mean - radius, mean + radius])
        return np.asarray(np.broadcast_to(rows, (3, len(contexts))))

    def probability(self, points: Floats) -> Floats:
        return np.asarray(self._evaluate_curves(points)[0])

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        _, lower, upper = self._evaluate_curves(points)
        if self.is_direction_doubtful:
            return np.zeros_like(lower), np.ones_like(upper)
        return lower, upper

    def active(self, points: Floats) -> Bools:
        intensities, contexts = self.axis.split_points(points)
        _, lower, upper = self.posterior.compute_interval(contexts, self.config.alpha)
        return (lower <= intensities) & (intensities <= upper) | self.is_direction_doubtful

    @cached_property
    def active_mass(self) -> float:
        return float(self.active(self.nodes).mean())

    @cached_property
    def band_width(self) -> float:
        lower, upper = self.band(self.nodes[self.active(self.nodes)])
        return float((upper - lower).mean()) if len(lower) else 0.0

    @cached_property
    def risk(self) -> float:
        """The posterior mean of the excess risk, from the strip between estimate and threshold."""
        if self.is_direction_doubtful:
            return math.inf
        posterior, (intensities, contexts) = self.posterior, self.axis.split_points(self.nodes)
        contexts = contexts[: 64 if contexts.size else 1]
        rng = np.random.default_rng(0)  # a fixed quadrature rule
        indices, thresholds = posterior.sample_thresholds(contexts, _RISK_SAMPLE_COUNT, rng)
        center = posterior.compute_interval(contexts, self.config.alpha)[0].clip(0, 1)
        ends, curves = thresholds.clip(0, 1), posterior.curves[indices]
        steepness, regrets = posterior.compute_steepness(contexts)[indices], np.zeros_like(ends)
        for fraction in (np.arange(_RISK_STEP_COUNT) + 0.5) / _RISK_STEP_COUNT:
            offsets = center + fraction * (ends - center) - thresholds
            regrets += np.abs(curves.compute_probability(steepness * offsets) - self.config.level)
        quantiles = np.concatenate([[0], np.sort(intensities)[32::64], [1]])
        ranks = np.concatenate([[0], np.arange(32.5, len(intensities), 64) / len(intensities), [1]])
        masses = np.interp(ends, quantiles, ranks) - np.interp(center, quantiles, ranks)
        return float(2 * (np.abs(masses) * regrets).mean() / _RISK_STEP_COUNT)

    def _evaluate_curves(self, points: Floats) -> Floats:
        """Return the estimate of P and its limits, with shape (3, n_points, 1)."""
        intensities, contexts = self.axis.split_points(points)
        center, lower, upper = self.posterior.compute_interval(contexts, self.config.alpha)
        values = np.empty((3, len(points)))
        for start in range(0, len(points), _CHUNK_SIZE):
            rows = slice(start, start + _CHUNK_SIZE)
            steepness = self.posterior.weights @ self.posterior.compute_steepness(contexts[rows])
            for index, thresholds in enumerate((center, upper, lower)):
                offsets = steepness * (intensities[rows] - thresholds[rows])
                values[index, rows] = np.interp(offsets, _OFFSETS, self._curve_table[index])
        return values[..., None]

    @cached_property
    def _curve_table(self) -> Floats:
        curves = self.posterior.curves[self.posterior.resample_indices(_CURVE_SAMPLE_COUNT)]
        level, tail = self.config.level, self.config.alpha / 2
        table = np.quantile(curves.compute_probability(_OFFSETS), [0.5, tail, 1 - tail], axis=0)
        # A band must reach the plateaus, which every curve of the prior only approaches.
        for limit, plateau in zip(table[1:], self.posterior.prior.plateaus, strict=True):
            limit[np.abs(limit - plateau) < _PLATEAU_TOLERANCE * abs(level - plateau)] = plateau
        return np.where(_OFFSETS < 0, np.minimum(table, level - 1e-12), np.maximum(table, level))

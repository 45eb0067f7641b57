"""Class probabilities from scores, by a posterior over the temperature of a softmax."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from explorer.arrays import Floats, Ints, Singles

_SLOPES = np.geomspace(0.1, 40, 48)  # inverse temperatures
_PRIOR_SLOPE, _PRIOR_LOG_DEVIATION = 3.0, 0.4  # for two classes
_CLASS_COUNT_EFFECT = 0.6  # the prior slope grows with the logarithm of the number of classes
_TEMPERING_COUNT = 100  # few held-out scores are optimistic, since they also chose the weights
_MAX_CELL_COUNT = 2**16  # of the scores that are fitted


def compute_softmax(scores: Floats, slope: float) -> Floats:
    probability = np.exp(slope * (scores - scores.max(axis=1, keepdims=True)))
    return np.asarray(probability / probability.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Calibration:
    """The mean and standard deviation of the logarithm of the softmax's inverse temperature."""

    log_slope: float
    log_deviation: float

    @classmethod
    def from_scores(cls, scores: Floats | Singles, codes: Ints) -> Self:
        """Fit to `scores` that were computed without the labels `codes` of their own rows."""
        step = 1 + scores.size // _MAX_CELL_COUNT
        scores, codes = scores[::step], codes[::step]
        shifted = scores - scores.max(axis=1, keepdims=True)
        normalizers = np.exp(_SLOPES[:, None, None] * shifted.T).sum(axis=1)
        observed = np.exp(_SLOPES[:, None] * shifted[np.arange(len(codes)), codes]) / normalizers
        log_slopes = np.log(_SLOPES)
        log_posterior = np.log(observed + 1e-3).sum(axis=1)
        log_posterior *= len(codes) / (len(codes) + _TEMPERING_COUNT)
        prior_slope = _PRIOR_SLOPE * (1 + _CLASS_COUNT_EFFECT * np.log(scores.shape[1] / 2))
        log_posterior -= ((log_slopes - np.log(prior_slope)) / _PRIOR_LOG_DEVIATION) ** 2 / 2
        posterior = np.exp(log_posterior - log_posterior.max())
        mean = np.average(log_slopes, weights=posterior)
        variance = np.average((log_slopes - mean) ** 2, weights=posterior)
        return cls(float(mean), float(np.sqrt(variance)))

    def compute_probability(self, scores: Floats, deviations: float = 0) -> Floats:
        return compute_softmax(scores, np.exp(self.log_slope + deviations * self.log_deviation))

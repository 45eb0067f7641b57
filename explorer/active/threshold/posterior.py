"""The interface of the two posteriors, and the importance sampling that they share.

In this package a trial has an intensity in [0, 1], in which the response increases, and a context:
the other variables, in the unit cube.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from explorer.active.threshold.curves import CurvePrior, ResponseCurves
from explorer.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class ThresholdTrials:
    """The labeled points, split into intensity and context."""

    intensities: Floats
    contexts: Floats
    is_positive: Bools

    def __len__(self) -> int:
        return len(self.intensities)

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.intensities[rows], self.contexts[rows], self.is_positive[rows])


@dataclass(frozen=True, eq=False)
class ThresholdPosterior(ABC):
    """Weighted curves, each with a threshold or a distribution of threshold surfaces."""

    curves: ResponseCurves
    log_weights: Floats  # the mean of their exponentials is the marginal likelihood
    trial_count: int
    prior: CurvePrior

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(softmax(self.log_weights))

    @property
    def log_evidence(self) -> float:
        return float(self.log_weights.max() - np.log(len(self.weights) * self.weights.max()))

    def resample_indices(self, count: int, offset: float = 0.5) -> Ints:
        """Return `count` indices of curves, by systematic resampling."""
        return np.searchsorted(self.weights.cumsum()[:-1], (np.arange(count) + offset) / count)

    @abstractmethod
    def update(self, trials: ThresholdTrials) -> Self:
        """Return the posterior given `trials`, whose first `trial_count` are already included."""

    @abstractmethod
    def compute_interval(self, contexts: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
        """Return the threshold's mean and its lower and upper limits at each context."""

    @abstractmethod
    def sample_thresholds(
        self, contexts: Floats, count: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """Return `count` indices of curves, and thresholds of shape (count, n_contexts)."""

    def compute_steepness(self, contexts: Floats) -> Floats:
        """Return the factors on each curve's offsets, broadcastable to (n_curves, n_contexts)."""
        return np.ones((len(self.weights), 1))


def count_effective_samples(weights: Floats) -> float:
    return float(1 / (weights @ weights))


def temper_weights(log_weights: Floats, min_sample_count: float) -> Floats:
    """Return weights that are flattened to an effective size of `min_sample_count` or more."""
    exponent = 1.0
    while count_effective_samples(weights := softmax(exponent * log_weights)) < min_sample_count:
        exponent *= 0.7
    return np.asarray(weights)


def compute_weighted_moments(parameters: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the covariance of the rows of `parameters`."""
    mean = weights @ parameters
    deviations = parameters - mean
    return mean, (deviations.T * weights) @ deviations

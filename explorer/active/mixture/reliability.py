"""A sequential test of whether the model's confidence means anything.

Later queries lie on the boundary that a label helped to draw, so their positions leak that label
into its leave-one-out score. On pure noise, those scores look as good as on a table with an error
of 20%. Only a prediction that was made before its row was labeled is free of that leak.

The hypotheses are P(class | row) = λ·model + (1 − λ)·class frequency, for a few values of λ.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from explorer.active.mixture.predictor import Predictor
from explorer.arrays import Floats, Ints

_MODEL_SHARES = np.array([0, 0.3, 1])  # λ
_PRIOR = np.array([0.15, 0.05, 0.8])
_MIN_PROBABILITY = 0.01  # bounds the evidence of one wrong label


def compute_class_frequencies(codes: Ints) -> Floats:
    counts = np.bincount(codes) + 1
    return np.asarray(counts / counts.sum())


@dataclass(frozen=True, eq=False)
class Reliability:
    """The posterior of λ."""

    log_posterior: Floats = field(default_factory=lambda: np.log(_PRIOR))

    def add_predictions(self, predictor: Predictor, scores: Floats, codes: Ints) -> Self:
        """Update with `scores` for rows of the classes `codes`, except classes that are new."""
        probability = predictor.calibration.compute_probability(scores)
        rows = np.flatnonzero(codes < probability.shape[1])
        predicted = probability[rows, codes[rows]].clip(min=_MIN_PROBABILITY)
        likelihoods = np.outer(predicted, _MODEL_SHARES)
        likelihoods += np.outer(predictor.frequencies[codes[rows]], 1 - _MODEL_SHARES)
        log_posterior = self.log_posterior + np.log(likelihoods).sum(axis=0)
        return type(self)(log_posterior - np.logaddexp.reduce(log_posterior))

    @property
    def mean(self) -> float:
        return float(np.exp(self.log_posterior) @ _MODEL_SHARES)

    def compute_limits(self, alpha: float) -> tuple[float, float]:
        """Return the equal-tailed 1 − `alpha` interval for λ."""
        cumulative = np.exp(self.log_posterior[:-1]).cumsum()
        lower, upper = _MODEL_SHARES[cumulative.searchsorted([alpha / 2, 1 - alpha / 2])]
        return float(lower), float(upper)

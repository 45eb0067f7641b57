"""Calibrated probabilities, their band and the active set, from the scores of a model."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Protocol

import numpy as np

from explorer.active.method import MethodConfig
from explorer.active.mixture.calibration import Calibration
from explorer.active.mixture.metrics import Metric
from explorer.active.mixture.space import EmbeddedRows
from explorer.arrays import Bools, Floats, Ints, Singles

_UNOBSERVED_CLASS_COUNT = 0.5  # the pseudocount that the classes without a label share


class ScoringModel(Protocol):
    """A fit whose classes are the codes 0, 1, …, in the order of their first labels."""

    @property
    def held_out_scores(self) -> Singles:
        """For each labeled row, the scores of a fit without its label."""

    @property
    def weights(self) -> dict[str, float]: ...

    @property
    def leading_metrics(self) -> list[tuple[float, Metric]]:
        """The weighted metrics in which a batch is spread out."""

    def compute_scores(self, rows: EmbeddedRows, cells: Any) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Predictor:
    """A calibrated model. Its probabilities have one column per class, with the positive one last.

    It has no reference to the pool, so that a deployed copy is small.
    """

    model: ScoringModel
    calibration: Calibration
    classes: Ints  # the column of each of the model's classes
    class_count: int  # at least 2; includes the classes without a label
    config: MethodConfig
    frequencies: Floats  # of the model's classes among the labels
    model_share: float = 1.0  # the weight of the model against `frequencies`

    def compute_probability(self, scores: Floats, deviations: float = 0) -> Floats:
        observed = self.calibration.compute_probability(scores, deviations)
        observed = self.model_share * observed + (1 - self.model_share) * self.frequencies
        unobserved_count = self.class_count - len(self.classes)
        label_count = len(self.model.held_out_scores)
        mass = _UNOBSERVED_CLASS_COUNT / (label_count + 1) if unobserved_count else 0
        probability = np.full((len(scores), self.class_count), mass / max(unobserved_count, 1))
        probability[:, self.classes] = (1 - mass) * observed
        return probability

    def compute_band(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the range of the probabilities over the interval of the temperature."""
        if len(self.classes) == 1:
            shape = len(scores), self.class_count
            return np.zeros(shape), np.ones(shape)
        quantile = NormalDist().inv_cdf(1 - self.config.alpha / 2)
        limits = [self.compute_probability(scores, side * quantile) for side in (-1, 0, 1)]
        return np.min(limits, axis=0), np.max(limits, axis=0)

    def tilt_probability(self, probability: Floats) -> Floats:
        """Return probabilities in which the boundary at `level` has moved to ½."""
        if self.class_count > 2:
            return probability
        tilted = probability * [self.config.level, 1 - self.config.level]
        return np.asarray(tilted / tilted.sum(axis=1, keepdims=True))

    def compute_margins(self, scores: Floats) -> Floats:
        """Return each row's distance from the decision boundary, on the scale of `scores`."""
        if self.class_count > 2:
            return np.asarray(np.diff(np.partition(scores, -2, axis=1)[:, -2:])[:, 0])
        level, slope = self.config.level, np.exp(self.calibration.log_slope)
        difference = scores[:, self.classes.argmax()] - scores[:, self.classes.argmin()]
        return np.asarray(np.abs(difference - np.log(level / (1 - level)) / slope))

    def predict_columns(self, probability: Floats) -> Ints:
        if self.class_count > 2:
            return np.asarray(probability.argmax(axis=1))
        return (probability[:, 1] >= self.config.level).astype(np.int64)

    def predict_with_error_chances(self, scores: Floats) -> tuple[Ints, Floats]:
        """Return each row's predicted column, and the probability that it is wrong."""
        probability = self.compute_probability(scores)
        columns = self.predict_columns(probability)
        return columns, 1 - probability[np.arange(len(columns)), columns]

    def find_active(self, probability: Floats) -> Bools:
        """Return whether the predicted class has a probability below 1 − alpha."""
        confidence = self.tilt_probability(probability).max(axis=1)
        return np.asarray((confidence < 1 - self.config.alpha) | (len(self.classes) == 1))

    def select_targets(self, probability: Floats) -> Floats:
        """Return the columns that correspond to `LabeledData.targets`."""
        return probability[:, 1:] if self.class_count == 2 else probability

"""The share of a pool's rows that a fit misclassifies, with an interval.

Queried rows are harder than the others, so their error rate is no estimate. But rows are selected
by features and earlier labels only, so the error rate given the predicted chance of an error
carries over. It is estimated in strata of that chance, from held-out predictions, and averaged
over the unlabeled rows. The interval is on the scale of √rate, where a proportion has a constant
variance. Its constants were calibrated on the benchmark's reference and design tables.
"""

import math
from statistics import NormalDist

import numpy as np

from explorer.active.method import PoolError
from explorer.active.mixture.reliability import Reliability
from explorer.arrays import Bools, Floats

_STRATUM_EDGES = 0.01, 0.03, 0.08, 0.2, 0.35
_PRIOR_LABEL_COUNT = 60  # the weight of the calibrated chance within a stratum
# For the lower and the upper limit: the standard deviation times √labels, which is ½ for random
# labels and a fixed classifier, and the part that grows with the extrapolation to easier rows.
_SAMPLING_DEVIATIONS = np.array([0.85, 0.72])
_EXTRAPOLATION_DEVIATIONS = np.array([0.2, 0.08])


def estimate_error_rate(
    labeled_chances: Floats, is_wrong: Bools, pool_chances: Floats, alpha: float
) -> tuple[float, float, float]:
    """Return the error rate of the unlabeled rows, and its two limits.

    `labeled_chances` and `is_wrong` describe the held-out predictions. `pool_chances` are the
    chances of an error at a random sample of the unlabeled rows.
    """
    stratum_count = len(_STRATUM_EDGES) + 1
    strata = np.digitize(labeled_chances, _STRATUM_EDGES)
    excess = np.bincount(strata, is_wrong - labeled_chances, stratum_count)
    corrections = excess / (np.bincount(strata, minlength=stratum_count) + _PRIOR_LABEL_COUNT)
    corrected = pool_chances + corrections[np.digitize(pool_chances, _STRATUM_EDGES)]
    root = math.sqrt(np.clip(corrected.mean(), 0, 1))
    extrapolation = math.sqrt(is_wrong.mean()) - root
    variances = _SAMPLING_DEVIATIONS**2 / len(is_wrong) + 0.25 / len(pool_chances)
    variances += (_EXTRAPOLATION_DEVIATIONS * extrapolation) ** 2
    below, above = NormalDist().inv_cdf(1 - alpha / 2) * np.sqrt(variances)
    return root**2, max(0, root - below) ** 2, min(1, root + above) ** 2


def mix_with_chance(
    rates: tuple[float, float, float],
    chance_rate: float,
    label_count: int,
    reliability: Reliability,
    alpha: float,
) -> tuple[float, float, float]:
    """Move `rates` toward `chance_rate`, the error if labels are independent of the features."""
    radius = NormalDist().inv_cdf(1 - alpha / 2) / (2 * math.sqrt(label_count))
    angles = math.asin(math.sqrt(chance_rate)) + np.array([0, -radius, radius])
    chance_rates = np.sin(angles.clip(0, math.pi / 2)) ** 2
    shares = np.array([reliability.mean, *reliability.compute_limits(alpha)])[:, None]
    mixed = shares * rates + (1 - shares) * chance_rates
    return float(mixed[0, 0]), float(mixed[:, 1].min()), float(mixed[:, 2].max())


def combine_errors(
    wrong_count: int, rates: tuple[float, float, float], unlabeled_count: int, row_count: int
) -> PoolError:
    """Add the `wrong_count` known errors to the unlabeled rows' `rates`, and round outward."""
    value, lower, upper = (wrong_count + unlabeled_count * rate for rate in rates)
    counts = value, math.floor(lower), math.ceil(upper)
    return PoolError(*(float(count / row_count) for count in counts))

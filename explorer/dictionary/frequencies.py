"""Recovery of integer counts from weights of any scale."""

import numpy as np

from explorer.arrays import Floats

MAX_SMALLEST_COUNT = 1000
MAX_COUNT = 1e8  # beyond it, rounding error hides whether a ratio of weights is an integer
SCREENING_SIZE = 50  # distinct weights that are tested against every multiplier


def find_smallest_counts(weights: Floats) -> Floats | None:
    """Return the smallest integers that are proportional to the positive `weights`.

    Return None if their minimum would exceed MAX_SMALLEST_COUNT, as for continuous weights.
    """
    if weights.min() < weights.max() / MAX_COUNT:
        return None
    ratios = weights / weights.min()

    def is_integer(values: Floats) -> np.ndarray:
        return np.asarray((np.abs(values - values.round()) < 1e-6).all(axis=-1))

    multipliers = np.arange(1, min(MAX_SMALLEST_COUNT, MAX_COUNT // ratios.max()) + 1)
    is_candidate = is_integer(np.outer(multipliers, np.unique(ratios)[-SCREENING_SIZE:]))
    candidates = (multiplier * ratios for multiplier in multipliers[is_candidate])
    return next((counts.round() for counts in candidates if is_integer(counts)), None)

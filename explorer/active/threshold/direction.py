"""The likelihood of the answers if the response falls where it is stated to rise."""

import numpy as np

from explorer.active.threshold.posterior import ThresholdTrials

_BIN_COUNT = 16
_RATES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])


def compute_reversed_log_evidence(trials: ThresholdTrials) -> float:
    """Return the log marginal likelihood under step functions that fall with the intensity."""
    bins = np.minimum((trials.intensities * _BIN_COUNT).astype(int), _BIN_COUNT - 1)
    counts = np.bincount(2 * bins + trials.is_positive, minlength=2 * _BIN_COUNT).reshape(-1, 2)
    cumulative = counts.cumsum(axis=0) @ np.log([1 - _RATES, _RATES])
    below, above = cumulative[:-1], cumulative[-1] - cumulative[:-1]
    high, low = np.tril_indices(len(_RATES), -1)
    log_likelihoods = below[:, high] + above[:, low]
    peak = log_likelihoods.max()
    return float(peak + np.log(np.exp(log_likelihoods - peak).mean()))

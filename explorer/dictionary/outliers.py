"""Location and scale of a target, and tests for gross outliers and for symmetric heavy tails."""

import warnings

import numpy as np

from explorer.arrays import Bools, Floats, Ints

MIN_TAIL_FRACTION = 2 / 3  # of the squared residuals, beyond the threshold
MIN_TAIL_VARIANCE = 0.01  # times √n; a smaller tail does not affect the fit
MIN_HUBER_THRESHOLD = 0.5
MAX_STANDARDIZED_VALUE = 1e6  # the Huber derivative is constant well below it
MIN_OUTLIER_RATIO = 10  # to the next largest residual, for each outlier up to five
MAX_ISOLATED_OUTLIERS = 5  # more are part of the distribution, unless they are nearly equal
MIN_OUTLIER_LOG_RATIO = 6  # in units of the tail index, which a Pareto tail exceeds with p = e⁻⁶
TAIL_INDEX_SAMPLE_SIZE = 20
MIN_TAIL_LENGTH = 8  # in median absolute deviations, which is 5.4 σ for normal noise
MAX_ASYMMETRY = 13.8  # the 99.9% quantile of χ² with two degrees of freedom


def compute_mean_and_scale(y: Floats, weights: Floats) -> tuple[float, float]:
    """Return the weighted mean and standard deviation, without overflow in any units."""
    y, weights = y[weights > 0], weights[weights > 0]
    reference = y[weights.argmax()]
    mean = float(reference + weights @ (y - reference))
    unit = float(np.abs(y - mean).max())
    return mean, unit and unit * float(np.sqrt(weights @ ((y - mean) / unit) ** 2))


def compute_winsorized_mean_and_scale(y: Floats, weights: Floats) -> tuple[float, float]:
    """Return the mean and standard deviation after clipping 5% of each tail, or one row.

    If a single value remains, the scale is the median distance of the other values from it.
    """
    tail = max(0.05, 1.5 * np.min(weights[weights > 0]))
    if tail > 0.25:
        return compute_mean_and_scale(y, weights)
    low, high = np.quantile(y, [tail, 1 - tail], weights=weights, method="inverted_cdf")
    distances = np.abs(y - low)
    if low < high or not (other_weights := weights * (distances > 0)).any():
        return compute_mean_and_scale(y.clip(low, high), weights)
    return low, _compute_median(distances, other_weights)


def find_huber_threshold(residuals: Floats, weights: Floats) -> float | None:
    """Return the τ with τ² = √n · mean min(r², τ²), or None if little variance lies beyond it.

    `residuals` are in units of the winsorized scale of y. Fewer than √n rows exceed τ.
    """
    centered = residuals - _compute_median(residuals, weights)
    squares = np.clip(centered, -MAX_STANDARDIZED_VALUE, MAX_STANDARDIZED_VALUE) ** 2
    sqrt_n, cutoff = np.sqrt(np.count_nonzero(weights)), MIN_HUBER_THRESHOLD**2
    for _ in range(30):
        cutoff = max(sqrt_n * float(weights @ np.minimum(squares, cutoff)), MIN_HUBER_THRESHOLD**2)
    tail_variance = float(weights @ np.maximum(squares - cutoff, 0))
    limit = max(MIN_TAIL_FRACTION * float(weights @ squares), MIN_TAIL_VARIANCE * sqrt_n)
    return cutoff**0.5 if tail_variance > limit else None


def has_symmetric_tails(residuals: Floats, predictions: Floats, weights: Floats) -> bool:
    """Return whether the noise is heavy-tailed and symmetric, so that a Huber fit is unbiased.

    Both tails of `residuals` must be heavy. The signs of the 2√n largest must be balanced, both
    among the low and among the high `predictions`.
    """
    centered = (residuals - _compute_median(residuals, weights))[weights > 0]
    is_high = (predictions > _compute_median(predictions, weights))[weights > 0]
    tail = np.argsort(-np.abs(centered))[: int(2 * len(centered) ** 0.5)]
    sign_sums = np.bincount(is_high[tail], np.sign(centered[tail]))
    statistic = np.sum(sign_sums**2 / np.maximum(np.bincount(is_high[tail]), 1))
    shorter_tail = min(centered.max(), -centered.min())
    is_heavy = shorter_tail > MIN_TAIL_LENGTH * np.median(np.abs(centered))
    return bool(is_heavy and statistic < min(MAX_ASYMMETRY, 0.6 * len(tail)))


def find_gross_outliers(y: Floats, residuals: Floats, weights: Floats) -> Bools:
    """Mark at most √n rows whose residuals are too far beyond the others to be in their tail.

    A skewed or mostly zero y has no such gap, so its large values stay in the fit.
    """
    is_outlier, rows = np.zeros(len(y), dtype=bool), np.flatnonzero(weights)
    distances = np.abs(y - _compute_median(y, weights))[rows]
    distances = np.sort(distances[distances > 0])[::-1]
    max_count = int(min(len(rows) ** 0.5, (len(distances) - 3) / 2))
    if max_count < 1:
        return is_outlier
    magnitudes = np.abs(residuals - _compute_median(residuals, weights))[rows]
    order = np.argsort(-magnitudes)[: max_count + 1]
    # The floor prevents a gap that is due only to a nearly exact fit of the other rows.
    log_magnitudes = np.log(np.maximum(magnitudes[order], np.median(distances)))
    counts = np.maximum(np.arange(1, max_count + 1), len(rows) * weights[rows[order[:-1]]].cumsum())
    log_gaps = -np.diff(log_magnitudes)
    is_gap = log_gaps > np.log(MIN_OUTLIER_RATIO * np.minimum(counts, MAX_ISOLATED_OUTLIERS))
    is_sentinel = log_magnitudes[0] - log_magnitudes[:-1] < 0.2
    is_rare = (counts < MAX_ISOLATED_OUTLIERS + 0.5) | (is_sentinel & (counts < max_count + 0.5))
    for index in np.flatnonzero(is_gap & is_rare)[::-1]:
        others = distances[index + 1 :]
        log_tail = np.log(others[: min(TAIL_INDEX_SAMPLE_SIZE, len(others) // 2) + 1])
        tail_index = np.mean(log_tail[:-1] - log_tail[-1])  # Hill's estimator
        if log_gaps[index] > MIN_OUTLIER_LOG_RATIO * tail_index:
            is_outlier[rows[order[: index + 1]]] = True
            break
    return is_outlier


def warn_of_outliers(y: Floats, indices: Ints, advice: str, stacklevel: int) -> None:
    warnings.warn(
        f"y has gross outliers in {len(indices)} of {len(y)} rows, such as y[{indices[0]}] = "
        f"{y[indices[0]]:g}. The fit excludes them; see outlier_indices_. {advice}",
        stacklevel=stacklevel + 1,
    )


def _compute_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

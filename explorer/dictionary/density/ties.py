"""The meaning of equal values in a column: rounding, duplicate rows or point masses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from explorer.arrays import Bools, Floats, Ints
from explorer.dictionary.frequencies import find_smallest_counts

MIN_CONTINUOUS_GAPS = 20  # fewer distinct values are treated as rounded
DUPLICATE_FACTOR = 4  # times the tie count that duplicate rows explain
NEIGHBOR_FACTOR = 3  # times the count of an adjacent value
MIN_POINT_MASS = 1e-3
MAX_DISCRETE_VALUES, MIN_DISCRETE_COUNT = 10, 10
DEFAULT_TABLE_SIZE = 10_000  # observations in a frequency table whose counts are unknown


@dataclass(frozen=True)
class DistinctValues:
    """The sorted distinct values of a column, of which there are at least two."""

    values: Floats
    inverse: Ints  # the index in `values` of each row
    counts: Floats

    @classmethod
    def from_column(cls, column: Floats, frequencies: Floats | None = None) -> DistinctValues:
        values, inverse = np.unique(column, return_inverse=True)
        return cls(values, inverse, np.bincount(inverse, frequencies).astype(float))

    @cached_property
    def gaps(self) -> Floats:
        return np.diff(self.values)

    @cached_property
    def resolutions(self) -> Floats:
        """The length of the interval that each value represents."""
        return np.asarray(median_filter(np.r_[self.gaps, self.gaps[-1]], size=5, mode="mirror"))

    @property
    def point_widths(self) -> Floats:
        """The interval over which a point mass is spread, which contains no other value."""
        if find_count_columns(self.values):
            return np.ones(len(self.values))
        nearest_gaps = np.minimum(np.r_[np.inf, self.gaps], np.r_[self.gaps, np.inf])
        return np.asarray(np.minimum(nearest_gaps, np.median(self.gaps)))

    @cached_property
    def is_evenly_spaced(self) -> bool:
        return bool(np.mean(np.abs(self.gaps / self.resolutions[:-1] - 1) < 0.25) > 0.7)

    @property
    def is_rounded(self) -> bool:
        return self.is_evenly_spaced or len(self.gaps) < MIN_CONTINUOUS_GAPS

    @cached_property
    def _is_dense(self) -> Bools:
        """Whether both neighbors are at the minimum spacing, so that rounding explains ties."""
        is_min_gap = np.r_[True, self.gaps < 1.25 * self.gaps.min(), True]
        return np.asarray(is_min_gap[1:] & is_min_gap[:-1])

    @cached_property
    def typical_count(self) -> float:
        """The median multiplicity of a row, in a column that is not rounded."""
        return float(np.quantile(self.counts[~self._is_dense], 0.5, method="lower"))

    @cached_property
    def is_frequent(self) -> Bools:
        """Whether duplicate rows cannot explain a value's count, in an unrounded column."""
        upper_decile = np.quantile(self.counts[~self._is_dense], 0.9, method="lower")
        limit = DUPLICATE_FACTOR * upper_decile**2 / self.typical_count
        return np.asarray(~self._is_dense & (self.counts > limit))

    @property
    def is_duplicated(self) -> Bools:
        """Whether the rows with a value are one observation."""
        if self.is_rounded:
            return np.zeros(len(self.values), dtype=bool)
        return ~(self._is_dense | self.is_frequent)

    def estimate_point_fractions(self, max_count: int) -> Floats:
        """Return the fraction of each value's rows that form one of `max_count` point masses."""
        counts = self.counts
        if counts.max() <= DUPLICATE_FACTOR:
            return np.zeros(len(counts))
        if len(counts) <= MAX_DISCRETE_VALUES and counts.min() >= MIN_DISCRETE_COUNT:
            return np.ones(len(counts))  # no value is rare, so unseen values are improbable
        neighbors = np.array([np.r_[0, counts[:-1]], np.r_[counts[1:], 0]])
        neighbor_gaps = np.array([np.r_[np.inf, self.gaps], np.r_[self.gaps, np.inf]])
        neighbors *= neighbor_gaps < 2.5 * self.resolutions
        is_point_mass = np.zeros(len(counts), dtype=bool)
        if not (self.is_evenly_spaced or self._is_dense.all()):
            is_point_mass |= self.is_frequent
        if self.is_rounded:
            unit = np.gcd.reduce(np.minimum(counts, 2**53).astype(np.int64))
            noise = 3 * np.sqrt(counts * unit)
            is_point_mass |= counts > NEIGHBOR_FACTOR * neighbors.max(axis=0) + noise
        else:
            neighbors *= 0
        is_point_mass &= counts >= MIN_POINT_MASS * counts.sum()
        is_point_mass[np.argsort(-counts * is_point_mass, kind="stable")[max_count:]] = False
        # Rounding assigns part of the continuous mass to the same value.
        return np.asarray(is_point_mass * (1 - np.minimum(neighbors.sum(axis=0) // 2 / counts, 1)))


def find_count_columns(rows: Floats) -> Bools:
    """Return whether each column holds only non-negative integers."""
    return np.asarray(((rows >= 0) & (rows == rows.round())).all(axis=0))


def infer_frequencies(rows: Floats, weights: Floats) -> Floats:
    """Return the number of observations in each row, for positive `weights`.

    Integers are counts. Other weights are relative weights of single observations, unless the
    rows are distinct and the weights are the proportions of a frequency table.
    """
    if (weights == weights.round()).all():
        return weights
    if len(np.unique(rows, axis=0)) == len(rows):
        if (counts := find_smallest_counts(weights)) is not None:
            return counts
        columns = map(DistinctValues.from_column, rows.T)
        if all(len(column.values) > 4 and column.is_evenly_spaced for column in columns):
            return np.asarray(np.ceil(weights / weights.sum() * DEFAULT_TABLE_SIZE))
    return np.ones(len(weights))

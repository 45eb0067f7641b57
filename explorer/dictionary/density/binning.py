"""Bin a sample, so that the cost of a fit does not depend on the sample size."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.dictionary.density.support import BoxSupport
from explorer.dictionary.density.ties import DistinctValues

MIN_THREE_FOLD_SAMPLE_SIZE = 250  # below this, holding out a third loses the smallest clusters
MAX_REPEATED_SPLIT_BINS = 1500  # with more bins and reflections, one split has a small variance
MAX_BINS = {1: 300, 2: 3000}  # by dimension
END_GAP_INDICES = np.array([0, 1, 3, 7])  # edges near the extremes, where the density may jump


@dataclass(frozen=True)
class BinnedSample:
    """The nonempty bins of a sample. `masses` sum to the effective sample size."""

    moments: Floats  # the mean of zzᵀ, z = (1, x)
    masses: Floats
    counts: Ints  # of independent observations

    @classmethod
    def from_points(
        cls, points: Floats, weights: Floats, frequencies: Floats, bins_per_axis: int
    ) -> BinnedSample:
        """Bin `points`, of which each is `frequencies` observations with a total of `weights`."""
        dimension = points.shape[1]
        axes = [_bin_axis(column, frequencies, bins_per_axis, dimension) for column in points.T]
        grid_shape = [2 * bins_per_axis] * dimension
        bin_indices = np.ravel_multi_index([axis.bin_indices for axis in axes], grid_shape)
        totals = np.bincount(bin_indices, weights)
        nonempty = np.flatnonzero(totals)

        def average_by_bin(values: Floats) -> Floats:
            return np.bincount(bin_indices, weights * values)[nonempty] / totals[nonempty]

        moments = np.ones((len(nonempty), dimension + 1, dimension + 1))
        for i, j in combinations_with_replacement(range(dimension), 2):
            second_moments = average_by_bin(points[:, i] * points[:, j])
            moments[:, i + 1, j + 1] = moments[:, j + 1, i + 1] = second_moments
        for i, axis in enumerate(axes):
            moments[:, 0, i + 1] = moments[:, i + 1, 0] = average_by_bin(points[:, i])
            moments[:, i + 1, i + 1] += average_by_bin(axis.resolutions**2) / 12
        duplicates = [axis.duplicate_counts for axis in axes if axis.duplicate_counts is not None]
        observations = frequencies / np.min(duplicates, axis=0) if duplicates else frequencies
        unit_mass = weights @ (weights / observations) / weights.sum()  # Kish's effective size
        counts = np.ceil(np.bincount(bin_indices, observations)[nonempty] * (1 - 1e-9))
        return cls(moments, totals[nonempty] / unit_mass, counts.astype(np.int64))

    @property
    def effective_size(self) -> float:
        return float(self.masses.sum())

    @property
    def centers(self) -> Floats:
        return self.moments[:, 0, 1:]


def bin_sample(
    points: Floats, weights: Floats, frequencies: Floats, reflection_count: int
) -> BinnedSample:
    """Use more bins for a larger sample, whose fit resolves finer features."""
    size = frequencies.sum()

    def bin_points(bins_per_axis: float) -> BinnedSample:
        return BinnedSample.from_points(points, weights, frequencies, int(bins_per_axis))

    if points.shape[1] == 1:
        return bin_points(min(14 * size ** (1 / 3), MAX_BINS[1]))
    target_count = min(8 * size**0.6, MAX_BINS[2]) / reflection_count**0.5
    bins_per_axis = max(1.4 * target_count**0.5, 8)
    bins = bin_points(bins_per_axis)
    # Dependent columns leave most cells empty, so their grid can be finer at the same cost.
    factor = min((target_count / len(bins.masses)) ** 0.75, 3)
    return bin_points(factor * bins_per_axis) if factor > 1.15 else bins


class BinnedFolds:
    """Repeated k-fold splits of a binned sample. The masses have shape (n_folds, n_bins)."""

    def __init__(self, bins: BinnedSample, support: BoxSupport, rng: np.random.Generator) -> None:
        self.bins, self.support, size = bins, support, bins.effective_size
        self.dimension = bins.centers.shape[1]
        self.reflected_moments = support.reflect_moments(bins.moments)
        fold_count = 3 if size >= MIN_THREE_FOLD_SAMPLE_SIZE else 5
        is_repeated = self.reflected_moments[..., 0, 0].size < MAX_REPEATED_SPLIT_BINS
        self._repeat_count = 2 if is_repeated else 1
        probabilities = [1 / fold_count] * fold_count
        test_counts = np.concatenate(
            [rng.multinomial(bins.counts, probabilities).T for _ in range(self._repeat_count)]
        )
        self.test_masses: Floats = test_counts * (bins.masses / bins.counts)
        self.train_masses: Floats = (bins.counts - test_counts) * (bins.masses / bins.counts)
        self.train_masses[self.train_masses.sum(axis=1) < 1] += bins.masses / size  # never empty
        # Every fit includes a heavy tail with the mass of one observation, to absorb outliers.
        self.tail_density: Floats = np.exp(support.compute_tail_log_pdf(bins.centers)) / size

    def compute_score(self, densities: Floats) -> float:
        """Return the cross-validated log-likelihood, given each fold's density on the bins."""
        return float(np.sum(self.test_masses * np.log(densities))) / self._repeat_count


@dataclass(frozen=True)
class _AxisBins:
    """One entry for each row of the sample."""

    bin_indices: Ints
    resolutions: Floats  # the length of the interval that a value represents
    duplicate_counts: Floats | None  # ties that count as one observation; None for rounded data


def _bin_axis(column: Floats, frequencies: Floats, bin_count: int, dimension: int) -> _AxisBins:
    distinct = DistinctValues.from_column(column, frequencies)
    inverse, gaps, resolutions = distinct.inverse, distinct.gaps, distinct.resolutions
    # Equal steps in Σ√gap give edges of density √f. The cap limits the bins spent on outliers.
    steps = np.sqrt(gaps)
    for _ in range(8):
        steps = np.minimum(steps, max(steps.sum() / bin_count, np.sqrt(gaps.min())))
    levels = np.cumsum(np.r_[0, steps]) * (bin_count / steps.sum())
    is_edge = np.diff(np.floor(levels + 0.37)) > 0
    wide_gap_count = min(bin_count // 8, len(gaps))  # no bin spans one of the widest gaps
    is_edge[np.argpartition(gaps, -wide_gap_count)[-wide_gap_count:]] = True
    if dimension == 1:
        ends = END_GAP_INDICES.clip(max=len(gaps) - 1)
        is_edge[ends] = is_edge[-1 - ends] = True
    bin_indices = np.cumsum(np.r_[0, is_edge])[inverse]
    if distinct.is_rounded:
        return _AxisBins(bin_indices, resolutions[inverse], None)
    counts, typical_count = distinct.counts, distinct.typical_count
    resolutions = resolutions * np.where(distinct.is_frequent, typical_count / counts, 1)
    duplicate_counts = np.where(distinct.is_duplicated, counts, typical_count)
    return _AxisBins(bin_indices, resolutions[inverse], duplicate_counts[inverse])

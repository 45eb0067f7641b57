"""Binning of a table's columns, such that every stump is constant on each bin.

Bins depend on a column's ranks. Base masses depend on ranks and on lengths with long gaps capped,
so they are invariant to units and robust to heavy tails and outliers.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explorer.arrays import Floats, Ints
from explorer.dictionary.additive.columns import (
    CategoryIndex,
    TimeOrigin,
    convert_to_floats,
    get_time_origin,
    normalize_column,
)

type BinCodes = NDArray[np.int32]  # the bin index of each row

OTHER_VALUES = "(other)"
RANK_MASS_FRACTION = 0.25  # of the stumps' base mass; the rest is proportional to length
RAMP_MASS = 6.0  # relative to the total mass of a column's stumps
MAX_GAP_RATIO = 20  # relative to the length that as many rows span at the column's center


@dataclass(frozen=True)
class FeatureBins(ABC):
    """One binning of one column, with an atom for each bin.

    A step at bin 0 would be constant, so that bin's atom is a ramp: a fixed mixture of the other
    atoms, which gives a linear effect a far smaller divergence than its steps would have.
    """

    masses: Floats  # the base mass of each atom
    ramp: Floats  # the weight of each atom in the ramp
    is_ordered = True  # whether an atom is a step at its bin, rather than the bin's indicator

    @abstractmethod
    def evaluate_effects(self, column: pd.Series, effects: Floats) -> Floats:
        """Evaluate at `column` the function that equals `effects[k]` on bin k."""

    def list_knots(self) -> pd.Series:
        """Return the values of the column that determine such a function."""
        return pd.Series([np.nan])

    def list_bin_values(self) -> pd.Series:
        """Return a value of the column from each bin, or a name for the bin."""
        return pd.Series([OTHER_VALUES, np.nan])


@dataclass(frozen=True)
class NumericBins(FeatureBins):
    """Intervals of sorted values. Stumps fill the gaps between them, where a mixture is linear."""

    edges: Floats  # the minimum and the maximum of each bin, interleaved
    median: float  # imputed for a missing value
    origin: TimeOrigin  # dates and durations are converted to seconds since it

    def evaluate_effects(self, column: pd.Series, effects: Floats) -> Floats:
        values = np.nan_to_num(convert_to_floats(column, self.origin), nan=self.median)
        # Interpolating the bin index, not the effect, avoids overflow of the slope in any units.
        positions = np.interp(values, self.edges, np.arange(len(effects)).repeat(2))
        bins, jumps = positions.astype(int), np.diff(effects, axis=0, append=effects[-1:])
        return np.asarray(effects.take(bins, 0) + (positions - bins)[:, None] * jumps.take(bins, 0))

    def list_knots(self) -> pd.Series:
        return self._restore_type(np.unique(self.edges))

    def list_bin_values(self) -> pd.Series:
        return self._restore_type(self.edges[::2])

    def _restore_type(self, numbers: Floats) -> pd.Series:
        values = pd.Series(numbers)
        return values if self.origin is None else self.origin + pd.to_timedelta(values, unit="s")


class MissingIndicatorBins(FeatureBins):
    """Bin 1 holds the missing values of a numeric column, and bin 0 the others."""

    def evaluate_effects(self, column: pd.Series, effects: Floats) -> Floats:
        return np.asarray(effects[normalize_column(column).isna().to_numpy(dtype=int)])


@dataclass(frozen=True)
class CategoricalBins(FeatureBins):
    """The most frequent values of a text column. Rare and unseen values share bin 0."""

    categories: CategoryIndex
    is_ordered = False

    def encode_column(self, column: pd.Series) -> BinCodes:
        return self.encode_indices(self.categories.find_indices(column))

    def encode_indices(self, category_indices: Ints) -> BinCodes:
        codes = category_indices + 1
        return np.where(codes < len(self.masses), codes, 0).astype(np.int32)

    def evaluate_effects(self, column: pd.Series, effects: Floats) -> Floats:
        return effects[self.encode_column(column)]

    def list_knots(self) -> pd.Series:
        return pd.Series(self.categories.names[: len(self.masses) - 1].sort_values())

    def list_bin_values(self) -> pd.Series:
        return pd.Series([OTHER_VALUES, *self.categories.names[: len(self.masses) - 1]])


def bin_column(
    column: pd.Series, row_weights: Floats, max_cells: int, bin_budget: int
) -> list[tuple[FeatureBins, BinCodes]]:
    """Return each binning of `column` with the codes of its rows; none for a constant column.

    A numeric column gets max(`bin_budget`, 2√(distinct values)) bins, up to `max_cells`.
    """
    column = normalize_column(column)
    if column.dtype.kind not in "biufmM":
        categories, indices = CategoryIndex.from_column(column, row_weights)
        masses = _prepend(0, np.sqrt(categories.weights[:max_cells]))
        bins = CategoricalBins(masses, np.zeros(len(masses)), categories)
        return [(bins, bins.encode_indices(indices))] if len(masses) > 2 else []
    origin = get_time_origin(column)
    values = np.ascontiguousarray(convert_to_floats(column, origin))
    is_missing = np.isnan(values)
    if is_missing.all():
        return []
    binnings = [_bin_numbers(values, origin, row_weights, max_cells, bin_budget)]
    if is_missing.any():
        indicator = MissingIndicatorBins(np.array([0.0, 1.0]), np.zeros(2))
        binnings.append((indicator, is_missing.astype(np.int32)))
    return [(bins, codes) for bins, codes in binnings if len(bins.masses) > 1]


def _bin_numbers(
    values: Floats, origin: TimeOrigin, row_weights: Floats, max_cells: int, bin_budget: int
) -> tuple[FeatureBins, BinCodes]:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    sorted_values, cdf = values.take(order), np.cumsum(row_weights.take(order))
    cdf /= cdf[-1]
    ends = np.flatnonzero(sorted_values[1:] > sorted_values[:-1])  # of each run of equal values
    max_bins = min(max_cells, max(bin_budget, int(2 * len(ends) ** 0.5), 2))
    if len(ends) >= max_bins:
        ends = ends[_select_boundaries(cdf.take(ends), max_bins)]
    starts, ends = _prepend(0, ends + 1), np.concatenate((ends, [len(order) - 1]))
    median_index = np.searchsorted(cdf, 0.5 - 1e-9)
    codes = np.full(len(values), np.searchsorted(ends, median_index), np.int32)
    codes[order] = np.repeat(np.arange(len(ends), dtype=np.int32), ends - starts + 1)
    minima, maxima = sorted_values[starts], sorted_values[ends]
    frequencies = cdf[ends] - _prepend(0, cdf[ends[:-1]])
    masses, ramp = _compute_masses_and_ramp(minima / 2 + maxima / 2, frequencies)
    edges = np.array([minima, maxima]).ravel(order="F")
    return NumericBins(masses, ramp, edges, float(sorted_values[median_index]), origin), codes


def _select_boundaries(cdf: Floats, max_bins: int) -> Ints:
    """Return about `max_bins` indices into `cdf`, the CDF at each candidate boundary."""
    # Quantiles are denser in the tails, where the effect of a skewed column changes fastest.
    uniform = np.arange(1, max_bins) * (1 / max_bins)
    levels = cdf[0] + (cdf[-1] - cdf[0]) * (uniform + np.sin(np.pi / 2 * uniform) ** 2) / 2
    indices = np.searchsorted(cdf, levels)
    # A frequent value gets a boundary on each side.
    padded_cdf, runs = np.concatenate(([0], cdf, [1])), np.concatenate(([0], indices, [len(cdf)]))
    frequent = runs[padded_cdf[runs + 1] - padded_cdf[runs] > 2 / max_bins]
    is_selected = np.zeros(len(cdf), bool)
    is_selected.put(np.concatenate((indices, frequent - 1, frequent)), True, mode="clip")
    return is_selected.nonzero()[0]


def _compute_masses_and_ramp(centers: Floats, frequencies: Floats) -> tuple[Floats, Floats]:
    if len(centers) == 1:
        return np.zeros(1), np.zeros(1)
    rank_masses = frequencies[1:] + frequencies[:-1]
    rank_masses /= rank_masses.sum()
    low, high = np.interp([0.1, 0.9], _prepend(0, rank_masses.cumsum()), centers / 2)
    length_masses = np.minimum(np.diff(centers / 2) / (high - low), MAX_GAP_RATIO * rank_masses)
    length_masses /= length_masses.sum()
    masses = RANK_MASS_FRACTION * rank_masses + (1 - RANK_MASS_FRACTION) * length_masses
    # A ramp with a large variance over the rows, as on a binary column, needs less mass.
    ramp_values = _prepend(0, length_masses.cumsum())
    variance = frequencies @ (ramp_values - frequencies @ ramp_values) ** 2
    return _prepend(RAMP_MASS / max(1, 20 * variance), masses), _prepend(0, length_masses)


def _prepend(value: float, array: np.ndarray) -> np.ndarray:
    """np.r_ takes five times as long, which matters for thousands of short columns."""
    return np.concatenate(([value], array))

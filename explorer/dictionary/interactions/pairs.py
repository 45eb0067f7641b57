"""The effects of pairs of columns that best describe the non-additive part of a score."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from explorer.arrays import Floats, Ints
from explorer.dictionary.additive.binned_table import BinnedTable
from explorer.dictionary.additive.binning import OTHER_VALUES

MAX_PAIRS, BACKFITTING_PASSES = 8, 3
MIN_GROUPS, MAX_GROUPS, ROWS_PER_CELL = 4, 16, 10
MIN_SHARE_OF_RESIDUAL = 0.02  # that a pair must explain, beyond what its cells would by chance


@dataclass(frozen=True)
class ColumnGroups:
    """A coarse partition of one column's rows, with a representative value for each group."""

    column_index: int
    values: pd.Series
    codes: Ints


@dataclass(frozen=True)
class PairEffect:
    column_indices: tuple[int, int]
    cells: pd.DataFrame  # with the columns first, second and count
    effects: Floats  # shape (n_cells, n_outputs)
    variance: float

    def tabulate_effects(self, output_names: Sequence[Hashable]) -> pd.DataFrame:
        effects = pd.DataFrame(self.effects, columns=list(output_names))
        return pd.concat([self.cells, effects], axis=1)


def fit_pair_effects(
    binned: BinnedTable, column_indices: Sequence[int], residuals: Floats
) -> tuple[list[PairEffect], Floats, Floats]:
    """Select pairs of the columns greedily.

    Return their effects, the remaining residuals, and the sum of their pure interactions.
    """
    weights, row_count = binned.row_weights[:, None], len(residuals)
    size = int(np.clip((row_count / ROWS_PER_CELL) ** 0.5, MIN_GROUPS, MAX_GROUPS))
    pairs = list(combinations([_group_column(binned, index, size) for index in column_indices], 2))
    if not pairs:
        return [], residuals, 0 * residuals
    cells = np.array([first.codes * len(second.values) + second.codes for first, second in pairs])
    cell_count = int(cells.max()) + 1
    indices = (cells.T + cell_count * np.arange(len(pairs))).ravel()
    pointers = np.arange(0, cells.size + 1, len(pairs))
    shape = (cell_count * len(pairs), row_count)
    indicators = csc_array((np.ones(cells.size), indices, pointers), shape)
    masses = (indicators @ weights).reshape(len(pairs), cell_count, 1)
    divisors = masses + 0.1 * weights.mean()  # keeps an empty cell at 0
    chance_shares = np.count_nonzero(masses, axis=(1, 2)) / (row_count + cell_count)
    min_gain = MIN_SHARE_OF_RESIDUAL * (weights * residuals**2).sum()
    effects: dict[int, Floats] = {}
    while len(effects) < MAX_PAIRS:
        sums = (indicators @ (weights * residuals)).reshape(len(pairs), cell_count, -1)
        gains = (sums**2 / divisors).sum(axis=(1, 2))
        gains -= chance_shares * (weights * residuals**2).sum()
        gains[list(effects)] = -np.inf
        if gains[best := int(gains.argmax())] <= min_gain:
            break
        effects[best] = np.zeros_like(sums[best])
        for k in list(effects)[::-1] * BACKFITTING_PASSES:
            residuals = residuals + effects[k][cells[k]]
            cell_sums = [np.bincount(cells[k], row, cell_count) for row in (weights * residuals).T]
            effects[k] = np.transpose(cell_sums) / divisors[k]
            residuals -= effects[k][cells[k]]
    found = [_make_effect(*pairs[k], cells[k], effects[k], weights) for k in effects]
    interactions = 0 * residuals
    for k, pair in zip(effects, found, strict=True):
        interactions += _remove_margins(pair, len(pairs[k][1].values))[cells[k]]
    return sorted(found, key=lambda pair: -pair.variance), residuals, interactions


def _remove_margins(pair: PairEffect, column_count: int) -> Floats:
    """Return the effects with mean zero along each axis, as if the columns were independent."""
    counts = pair.cells["count"].to_numpy().reshape(-1, column_count, 1)
    effects = pair.effects.reshape(len(counts), column_count, -1)
    for axis in (0, 1):
        weights = counts.sum(axis=1 - axis, keepdims=True) * (counts > 0)
        means = (weights * effects).sum(axis) / np.maximum(weights.sum(axis), 1)
        effects = effects - np.expand_dims(means, axis)
    return effects.reshape(pair.effects.shape)


def _make_effect(
    first: ColumnGroups, second: ColumnGroups, cells: Ints, effects: Floats, weights: Floats
) -> PairEffect:
    grid = first.values.to_frame("first").merge(second.values.to_frame("second"), "cross")
    grid["count"] = np.bincount(cells, minlength=len(grid))
    effects = np.pad(effects, ((0, len(grid)), (0, 0)))[: len(grid)]
    variance = float((weights * effects[cells] ** 2).sum())
    return PairEffect((first.column_index, second.column_index), grid, effects, variance)


def _group_column(binned: BinnedTable, column_index: int, size: int) -> ColumnGroups:
    """Return about `size` quantile groups or most frequent categories, and one for missing rows."""
    first, *others = (k for k, index in enumerate(binned.column_indices) if index == column_index)
    bins, codes = binned.bins[first], binned.codes[first].astype(int)
    names = bins.list_bin_values()
    is_present = binned.codes[others[0]] == 0 if others else np.ones(len(codes), bool)
    masses = np.bincount(codes[is_present], binned.row_weights[is_present], len(names))
    if not bins.is_ordered:
        # A category that is itself named OTHER_VALUES joins the last group, to keep names unique.
        values = pd.Series([*names[names != OTHER_VALUES][:MAX_GROUPS], OTHER_VALUES])
        codes = (pd.Index(values).get_indexer(pd.Index(names)) % len(values))[codes]
        return ColumnGroups(column_index, values[: codes.max() + 1], codes)
    ranks = (masses.cumsum() - masses / 2) / masses.sum()
    quantiles = (np.arange(size) + 0.5) / size
    centers = np.arange(len(names))
    if len(names) > size:
        centers = np.unique(np.abs(ranks - quantiles[:, None]).argmin(axis=1))
    codes = np.abs(ranks - ranks[centers, None]).argmin(axis=0)[codes]
    values = names.take(centers).reset_index(drop=True).reindex(range(len(centers) + len(others)))
    return ColumnGroups(column_index, values, np.where(is_present, codes, len(centers)))

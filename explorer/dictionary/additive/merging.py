"""Merged bins for tuning, which are split again wherever they add noticeably to the loss."""

import numpy as np

from explorer.arrays import Bools, Floats, Ints
from explorer.dictionary.additive.stumps import TableStumps
from explorer.dictionary.additive.table_losses import ScoreExpansion

MIN_Z_SCORE = 3.0
# A bin between jumps J loses J²/12 if the effect is linear there, and J² if it is one step.
JUMP_ERROR_FACTOR = 0.25


class MergedStumps:
    """`stumps` has the atoms of `original` in `is_kept`, with the masses of their nearest steps."""

    def __init__(self, original: TableStumps, is_kept: Bools) -> None:
        self.original, self._is_kept = original, is_kept
        self._owners = _find_nearest_kept_atoms(original, is_kept)
        self.stumps = original if is_kept.all() else original.merge_bins(is_kept, self._owners)

    @classmethod
    def from_quantiles(cls, stumps: TableStumps, weights: Floats, step_count: int) -> MergedStumps:
        """Keep about `step_count` steps of each binning, at quantiles of weight, mass and index."""
        bin_weights, measure = stumps.sum_by_bin(weights), np.zeros(len(stumps.masses))
        for density in (bin_weights + np.roll(bin_weights, 1), stumps.masses, 1.0):
            shares = density * stumps.is_step
            measure += shares / (3 * np.add.reduceat(shares, stumps.starts)).repeat(stumps.sizes)
        # An irrational offset avoids ties between a quantile and the measure of equal bins.
        levels = np.floor(step_count * measure.cumsum() + np.pi / 6)
        is_kept = np.diff(levels, prepend=0) > 0
        is_kept |= (stumps.sizes <= step_count + 1).repeat(stumps.sizes)
        is_kept[stumps.starts] = is_kept[stumps.ordered_count :] = True
        return cls(stumps, is_kept)

    def spread_coefficients(self, coefficients: Floats) -> Floats:
        """Divide each coefficient among the original atoms, in proportion to their masses."""
        shares = self.original.masses / (self.stumps.masses[self._owners] + 1e-300)
        return coefficients[..., self._owners] * shares

    def gather_coefficients(self, coefficients: Floats) -> Floats:
        """Add the coefficient of each original atom to that of its nearest kept atom."""
        rows = coefficients.reshape(-1, len(self._owners))
        sums = np.array([np.bincount(self._owners, row) for row in rows])
        return sums.reshape(*coefficients.shape[:-1], -1)

    def split_bins(
        self, coefficients: Floats, expansion: ScoreExpansion, weights: Floats, max_error: float
    ) -> MergedStumps | None:
        """Restore bins if merging adds over `max_error` to the loss of a fit. Else return None."""
        curvatures = np.abs(expansion.hessian_diagonal)
        errors = self._estimate_bin_errors(coefficients, curvatures)
        gains = self._estimate_residual_gains(expansion.gradient, curvatures, weights)
        if errors.sum() + gains.sum() <= max_error:
            return None
        ascending = np.sort(errors)
        tolerated = ascending[ascending.cumsum() < max_error / 2]
        is_split = errors > (1 + 1e-6) * tolerated.max(initial=0)
        is_kept = self._is_kept | is_split[self._is_kept.cumsum() - 1]
        is_kept |= (gains > 0).repeat(self.original.sizes)
        is_kept |= is_kept.mean() > 0.5  # a further split would cost more than the merging saves
        return MergedStumps(self.original, is_kept) if (is_kept > self._is_kept).any() else None

    def _estimate_bin_errors(self, coefficients: Floats, curvatures: Floats) -> Floats:
        """Return the loss that each merged bin adds by being constant, from the jumps beside it."""
        stumps = self.stumps
        squares = stumps.compute_jumps(coefficients) ** 2
        squares += np.roll(squares, -1, axis=1)
        errors = JUMP_ERROR_FACTOR * (stumps.sum_by_bin(curvatures) * squares).sum(axis=0) / 4
        errors *= 1 - 1 / np.diff(np.flatnonzero(self._is_kept), append=len(self._is_kept))
        # The errors of correlated columns reinforce each other, which shows only in the scores.
        differences = self.original.compute_scores(self.spread_coefficients(coefficients))
        differences -= stumps.compute_scores(coefficients)
        differences -= (curvatures * differences).sum(axis=0) / (curvatures.sum(axis=0) + 1e-100)
        total = float((curvatures * differences**2).sum()) / 2
        return np.asarray(errors * max(1, total / (errors.sum() + 1e-100)))

    def _estimate_residual_gains(
        self, gradient: Floats, curvatures: Floats, weights: Floats
    ) -> Floats:
        """Return the loss that each binning's original bins would remove, where it is significant.

        This score test finds effects that average out in merged bins, as those of integer codes.
        """
        stumps, starts = self.original, self.original.starts
        squared_sums = stumps.sum_by_bin(gradient) ** 2
        # A row of k times the smallest weight counts as k rows.
        variances = stumps.sum_by_bin(gradient**2 * (weights.min() / weights[:, None]))
        bin_curvatures = stumps.sum_by_bin(curvatures)
        bin_curvatures += 1e-3 * bin_curvatures.mean() + 1e-100
        gains = np.add.reduceat(((squared_sums - variances) / bin_curvatures).sum(axis=0), starts)
        noise = np.add.reduceat(((variances / bin_curvatures) ** 2).sum(axis=0), starts)
        is_significant = gains > MIN_Z_SCORE * np.sqrt(2 * noise)
        is_merged = np.logical_or.reduceat(~self._is_kept, starts)
        return np.where(is_significant & is_merged, gains / 2, 0)


def _find_nearest_kept_atoms(stumps: TableStumps, is_kept: Bools) -> Ints:
    """Return the index among the kept atoms of each step's nearest step, and of each ramp."""
    binning_indices = np.arange(len(stumps.sizes)).repeat(stumps.sizes)
    positions = np.arange(len(is_kept)) + stumps.sizes.max() * binning_indices
    steps = np.flatnonzero(is_kept * stumps.is_step)
    midpoints = (positions[steps[1:]] + positions[steps[:-1]]) / 2
    nearest = steps[np.searchsorted(midpoints, positions)]
    nearest[stumps.starts] = stumps.starts
    return np.asarray(is_kept.cumsum()[nearest] - 1)

"""The exact Newton step of an additive model whose columns are independent."""

import numpy as np
from scipy.linalg import lapack

from explorer.arrays import Floats
from explorer.dictionary.additive.stumps import TableStumps

WEIGHT_FLOOR = 1e-4  # of a binning's mean bin weight, so that an empty bin has a reciprocal


class BinSmoother:
    """Solves (G + Ω) values = sums in each binning, where G sums `row_weights` by bin.

    Ω is the precision of the bin values when the coefficients are independent with `variances`
    and each binning has a free constant. With D for the differences of neighboring bins and V for
    their covariance, Ω values = Dᵀ (V + D G⁻¹ Dᵀ)⁻¹ D G⁻¹ sums. That matrix is tridiagonal plus a
    term of rank one for each binning: its ramp, or the constant of a categorical binning.
    """

    def __init__(self, stumps: TableStumps, row_weights: Floats, variances: Floats) -> None:
        bin_weights = stumps.sum_weights_by_bin(row_weights)
        self.stumps, self.variances = stumps, variances
        self.total_weights = bin_weights[:, : stumps.sizes[0]].sum(axis=1, keepdims=True) + 1e-100
        floors = (WEIGHT_FLOOR / stumps.sizes).repeat(stumps.sizes) * self.total_weights
        self.bin_weights = bin_weights + floors
        self.total_weights *= 1 + WEIGHT_FLOOR
        self._reciprocals = reciprocals = 1 / self.bin_weights
        end, starts = stumps.ordered_count, stumps.starts
        self._ramp_indices = starts[starts < end]
        diagonal = reciprocals + variances
        diagonal[:, 1:end] += reciprocals[:, :end][:, :-1]
        diagonal[:, self._ramp_indices] = 1e150  # the first bin has no difference
        off_diagonal = reciprocals * -stumps.has_next_step
        self._factors = lapack.dpttrf(diagonal.ravel(), off_diagonal.ravel()[:-1], True, True)[:2]
        # The Sherman-Morrison update for each term of rank one.
        loadings = np.r_[stumps.ramps[:end], np.ones(len(stumps.ramps) - end)]
        self._loading_solutions = self._solve_tridiagonal(np.tile(loadings, (len(variances), 1)))
        norms = np.add.reduceat(self._loading_solutions * loadings, starts, axis=1)
        self._gains = 1 / (norms + (starts < end) / variances[:, starts])

    def _solve_tridiagonal(self, right_sides: Floats) -> Floats:
        solution: Floats = lapack.dpttrs(*self._factors, right_sides.ravel(), overwrite_b=True)[0]
        return solution.reshape(right_sides.shape)

    def _apply_differences_adjoint(self, jump_sums: Floats) -> Floats:
        ordered = jump_sums[:, : self.stumps.ordered_count]
        ordered[:, :-1] -= ordered[:, 1:].copy()
        return jump_sums

    def solve_jumps(self, jumps: Floats) -> Floats:
        """Return (V + D G⁻¹ Dᵀ)⁻¹ `jumps`, which is overwritten."""
        projections = np.add.reduceat(self._loading_solutions * jumps, self.stumps.starts, axis=1)
        corrections = (self._gains * projections).repeat(self.stumps.sizes, axis=1)
        corrections *= self._loading_solutions
        solution = self._solve_tridiagonal(jumps)
        solution -= corrections
        return solution

    def smooth(self, sums: Floats) -> tuple[Floats, Floats]:
        """Return the values and Ω values. All binnings together add the intercept only once."""
        stumps, end = self.stumps, self.stumps.ordered_count
        means = sums * self._reciprocals
        jumps = means.copy()
        jumps[:, 1:end] -= means[:, :end][:, :-1]
        prior_sums = self._apply_differences_adjoint(self.solve_jumps(jumps))
        means -= prior_sums * self._reciprocals
        first = slice(stumps.sizes[0])
        totals = sums[:, first].sum(axis=1, keepdims=True)
        means[:, first] -= (len(stumps.sizes) - 1) * totals / self.total_weights
        return means, prior_sums

    def convert_to_bin_sums(self, gradient: Floats) -> Floats:
        """Return a quadratic penalty's gradient in the bin values, from that in the coefficients.

        A ramp is a mixture of steps, so the penalty is first minimized over that redundancy.
        """
        stumps, starts = self.stumps, self.stumps.starts
        precisions = stumps.ramps / self.variances
        mismatches = gradient[:, starts] - np.add.reduceat(gradient * stumps.ramps, starts, axis=1)
        norms = np.add.reduceat(precisions * stumps.ramps, starts, axis=1)
        shifts = mismatches / (norms + 1 / self.variances[:, starts])
        jump_sums = gradient + precisions * shifts.repeat(stumps.sizes, axis=1)
        jump_sums[:, starts] = 0
        is_categorical = starts >= stumps.ordered_count
        jump_sums[:, starts] = np.add.reduceat(jump_sums, starts, axis=1) * -1.0 * is_categorical
        return self._apply_differences_adjoint(jump_sums)

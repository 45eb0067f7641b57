"""Steps and decision stumps (section 3.7.2), computed by cumulative sums without a matrix."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from explorer.arrays import Floats
from explorer.dictionary.base import ALL_ATOMS, AtomIndex, Dictionary, Grid, infer_range
from explorer.dictionary.validation import check_finite_array


class Steps(Dictionary):
    """The atoms 1{x_k ≤ t}, whose mixtures decrease from 1 to 0.

    Parameters
    ----------
    points : array-like of shape (n_points,) or (n_points, n_features)
        The points x. Each feature k gives one block of atoms.
    grid : Grid or int, default=129
        Increasing thresholds t, or a number of equally spaced ones. Those span [0, 1] if it
        contains `points`, and otherwise the range of `points`.

    Examples
    --------
    >>> Steps([0.2, 0.7], grid=3).columns()
    array([[0., 1., 1.],
           [0., 0., 1.]])
    """

    _low = 0.0  # an atom's value where x > t

    def __init__(self, points: ArrayLike, grid: Grid | int = 129) -> None:
        x = check_finite_array(points, "points", 1, 2)
        self.points = self._x = x = x.reshape(len(x), -1)
        self.grid = grid if isinstance(grid, Grid) else Grid.uniform(grid, *infer_range(x))
        thresholds = check_finite_array(self.grid.nodes, "grid.nodes", 1)
        if (np.diff(thresholds) < 0).any():
            raise ValueError("grid.nodes must be in increasing order.")
        block_count, size = x.shape[1], len(thresholds)
        blocks = np.repeat(np.arange(block_count), size)
        base = np.tile(self.grid.masses, block_count)
        super().__init__(len(x), np.tile(thresholds, block_count), base, blocks)
        # A value's cell is the first threshold not below it, so a block has size + 1 cells.
        self._histogram_shape = (block_count, size + 1)
        cell_offsets = (size + 1) * np.arange(block_count)[:, None]
        self._cells = np.searchsorted(thresholds, x.T) + cell_offsets

    def columns(self, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        return np.where(self._x[:, self.blocks[atoms]] <= self.coordinates[atoms], 1.0, self._low)

    def at(self, points: ArrayLike) -> Dictionary:
        result = type(self)(points, self.grid)
        if result.shape[1] != self.shape[1]:
            raise ValueError(f"points needs {self._x.shape[1]} columns, not {result._x.shape[1]}.")
        return result

    def mix(self, weights: Floats) -> Floats:
        cumulative = np.zeros(self._histogram_shape)
        np.cumsum(weights.reshape(len(cumulative), -1), axis=1, out=cumulative[:, 1:])
        weight_below = cumulative.take(self._cells).sum(axis=0)
        return np.asarray(weights.sum() - (1 - self._low) * weight_below)

    def correlate(self, residual: Floats) -> Floats:
        return self._sum_by_threshold(residual, self._low)

    def compute_squared_norms(self, point_weights: Floats) -> Floats:
        return self._sum_by_threshold(point_weights, self._low**2)

    def gram(self, point_weights: Floats | None = None, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        """Return the Gram matrix, from the joint histograms of the blocks if that is cheaper."""
        indices, order = np.unique(np.arange(self.shape[1])[atoms], return_inverse=True)
        if self.estimate_gram_cost(len(indices)) == super().estimate_gram_cost(len(indices)):
            return super().gram(point_weights, atoms)
        (block_count, cell_count), point_count = self._histogram_shape, self.shape[0]
        weights = np.full(point_count, 1 / point_count) if point_weights is None else point_weights
        # Cells are merged into bins that end at a selected atom or at the end of a block.
        atom_cells = indices + self.blocks[indices]
        bin_ends = np.union1d(atom_cells, cell_count * np.arange(1, block_count + 1) - 1)
        bins = np.searchsorted(bin_ends, np.arange(block_count * cell_count))[self._cells.T].ravel()
        data = np.sqrt(weights).repeat(block_count)
        row_pointers = np.arange(0, len(bins) + 1, block_count)
        indicators = csr_array((data, bins, row_pointers), (point_count, len(bin_ends)))
        sums = (indicators.T @ indicators).toarray()
        atom_bins = np.searchsorted(bin_ends, atom_cells)[order]
        for _ in range(2):
            for block in np.split(sums, np.flatnonzero(np.diff(bin_ends // cell_count)) + 1):
                block[:] = (1 - self._low) * block.cumsum(axis=0) + self._low * block.sum(axis=0)
            sums = sums[atom_bins].T
        return np.ascontiguousarray(sums)

    def estimate_gram_cost(self, atom_count: int) -> float:
        histogram_cost = 30 * self._cells.size * (len(self._cells) + 4) + 100 * atom_count**2 + 1e6
        return min(histogram_cost, super().estimate_gram_cost(atom_count))

    @property
    def product_cost(self) -> float:
        return 10 * (self._cells.size + self.shape[1])  # random access is slower than BLAS

    def _sum_by_threshold(self, values: Floats, low: float) -> Floats:
        """Return Σ_i values_i · (1 if x_i ≤ t else `low`) for each atom."""
        block_count, cell_count = self._histogram_shape
        tiled = np.tile(values, block_count)
        sums = np.bincount(self._cells.ravel(), tiled, block_count * cell_count)
        sums_below = sums.reshape(self._histogram_shape)[:, :-1].cumsum(axis=1, dtype=float)
        return (1 - low) * sums_below.ravel() + low * float(values.sum())


class Stumps(Steps):
    """The atoms 1{x_k ≤ t} − 1{x_k > t}, whose mixtures decrease from 1 to −1.

    Parameters
    ----------
    points : array-like of shape (n_points,) or (n_points, n_features)
        The points x. Each feature k gives one block of atoms.
    grid : Grid or int, default=129
        Increasing thresholds t, or a number of equally spaced ones, as in `Steps`.
    """

    _low = -1.0

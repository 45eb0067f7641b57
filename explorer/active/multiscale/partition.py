"""Adaptive partitions of the labeled points into dyadic cells."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.problems.dyadic import encode_cells


def encode_z_order(points: Floats) -> Ints:
    """Return each point's index on the Z-order curve, where every dyadic cell is contiguous."""
    return encode_cells(points, min(16, 52 // points.shape[1]))


@dataclass(frozen=True)
class Partition:
    cell: Ints  # the cell index of each point
    centroids: Floats

    @classmethod
    def from_points(
        cls, points: Floats, codes: Ints, weights: Floats, side_exponent: float, max_cells: int
    ) -> Partition:
        """Split cells by the priority (total weight)·side^`side_exponent`, up to `max_cells`."""
        order = np.argsort(codes, kind="stable")
        codes = codes[order]
        # Each pair of unequal consecutive codes corresponds to the bisection of one dyadic cell.
        splits = np.flatnonzero(codes[1:] != codes[:-1]) + 1
        if len(splits) >= max_cells:
            bit_count = np.frexp(codes[splits] ^ codes[splits - 1])[1].astype(np.int64)
            corner = codes[splits] >> bit_count << bit_count
            first, last = np.searchsorted(codes, [corner, corner + (1 << bit_count)])
            cumulative = np.concatenate([[0], np.cumsum(weights[order])])
            priority = (
                np.log2(cumulative[last] - cumulative[first])
                + side_exponent * bit_count / points.shape[1]
            )
            splits = splits[np.argsort(-priority, kind="stable")[: max_cells - 1]]
        cell = np.empty(len(points), np.int64)
        cell[order] = np.cumsum(np.bincount(splits, minlength=len(points)))
        sums = np.column_stack([np.bincount(cell, axis) for axis in points.T])
        return cls(cell, sums / np.bincount(cell)[:, None])

    def sum_by_cell(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.cell, values), float)

"""A box in which some variables take only listed values."""

from collections.abc import Mapping

import numpy as np

from explorer.active.domains import Box, draw_in_boxes
from explorer.active.method import Sites
from explorer.arrays import Floats
from explorer.problems.dyadic import DyadicCells
from explorer.problems.marginal import Marginal


class QuantizedBox(Box):
    """Π is the distribution of a uniform point after rounding to the nearest choices.

    A choice thus has the weight of the interval that it represents, so densely listed values do
    not dominate.
    """

    def __init__(self, dimension: int, choices: Mapping[int, Floats]) -> None:
        super().__init__(Marginal.uniform(dimension))
        self.choices = choices
        self._edges = {
            axis: np.concatenate([[0], (values[1:] + values[:-1]) / 2, [1]])
            for axis, values in choices.items()
        }

    def snap_points(self, points: Floats) -> Floats:
        snapped = points.copy()
        for axis, edges in self._edges.items():
            indices = np.searchsorted(edges[1:-1], points[:, axis], side="right")
            snapped[:, axis] = self.choices[axis][indices]
        return snapped

    def compute_mass(self, cells: DyadicCells) -> Floats:
        return np.asarray(self._find_preimages(cells)[1].prod(axis=1))

    def _draw_in_cells(
        self, cells: DyadicCells, count: int, excluded: Sites, rng: np.random.Generator
    ) -> Sites:
        corners, sides = self._find_preimages(cells)
        if not (masses := sides.prod(axis=1)).any():
            return self.empty_sites
        return self.snap_points(draw_in_boxes(corners, sides, masses, count, rng))

    def _find_preimages(self, cells: DyadicCells) -> tuple[Floats, Floats]:
        """Return the corner and the sides of the box of points that round into each cell."""
        lows, highs = cells.corners.copy(), cells.corners + cells.side
        for axis, edges in self._edges.items():
            values = np.minimum(self.choices[axis], np.nextafter(1, 0))  # cells are half-open
            for limits in lows, highs:
                limits[:, axis] = edges[np.searchsorted(values, limits[:, axis])]
        return lows, highs - lows

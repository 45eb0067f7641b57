"""Regular grids on axis-parallel lines and planes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from explorer.active.units import Units
from explorer.arrays import Bools, Floats

LINE_TICK_COUNT, PLANE_TICK_COUNT = 640, 128


@dataclass(frozen=True)
class GridSlice:
    """The cell centers of a regular grid on a line or a plane. Instances compare by value.

    Parameters
    ----------
    axes : tuple of int
        The one or two coordinates that vary.
    anchor : tuple of float
        A point of the slice, which fixes the other coordinates.
    tick_count : int, optional
        Points per axis. The default is `LINE_TICK_COUNT` or `PLANE_TICK_COUNT`.
    bounds : tuple of (low, high), optional
        The range of each coordinate. The default is the unit cube.
    log_axes : tuple of int, optional
        The coordinates whose ticks are evenly spaced in the logarithm.

    Examples
    --------
    >>> GridSlice((1,), (5.0, 0.0), tick_count=2, bounds=((0, 10), (0, 4))).points.tolist()
    [[5.0, 1.0], [5.0, 3.0]]
    """

    axes: tuple[int, ...]
    anchor: tuple[float, ...]
    tick_count: int | None = None
    bounds: tuple[tuple[float, float], ...] | None = None
    log_axes: tuple[int, ...] = ()

    @classmethod
    def from_dimension(cls, dimension: int) -> Self:
        """Return the slice through the center of the unit cube, along its first and last axes."""
        return cls(tuple(sorted({0, dimension - 1})), (0.5,) * dimension)

    @property
    def ticks(self) -> Floats:
        """The coordinates along each of `axes`, with shape (n_axes, tick_count)."""
        count = self.tick_count or (LINE_TICK_COUNT if len(self.axes) == 1 else PLANE_TICK_COUNT)
        diagonal = np.tile((np.arange(count)[:, None] + 0.5) / count, len(self.anchor))
        return self._units.from_cube(diagonal).T[list(self.axes)]

    @property
    def points(self) -> Floats:
        """The grid, with shape (n_points, n_features). The first of `axes` varies fastest."""
        mesh = np.meshgrid(*self.ticks)
        points = np.tile(np.array(self.anchor, dtype=float), (mesh[0].size, 1))
        points[:, self.axes] = np.column_stack([coordinates.ravel() for coordinates in mesh])
        return points

    def compute_offsets(self, points: Floats) -> Floats:
        """Return `points - anchor` in the fixed coordinates, as fractions of their ranges."""
        units = self._units
        # Cells are half-open, so an anchor on the upper face is moved into the last cell.
        anchor = units.to_cube(np.array(self.anchor, dtype=float)).clip(0, 1 - 1e-9)
        return np.delete(units.to_cube(points) - anchor, self.axes, axis=1)

    def is_within(self, points: Floats, radius: float) -> Bools:
        """Return whether all of each point's offsets lie in (−radius, radius]."""
        offsets = self.compute_offsets(points)
        return np.asarray(((-radius < offsets) & (offsets <= radius)).all(axis=1))

    @property
    def _units(self) -> Units:
        low, high = np.array(self.bounds or [(0, 1)] * len(self.anchor), dtype=float).T
        return Units(low, high, None, log_axes=self.log_axes)

"""The distribution Π of the features: (u₁, u₂)-regular in the sense of Definition 2.3."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.problems.dyadic import DyadicCells, encode_cells, expand_ranges, get_max_level
from explorer.user_functions import evaluate_user_function

MAX_DIMENSION = 6


def check_dimension(dimension: int) -> None:
    if dimension < 1:
        raise ValueError("There must be at least one variable.")
    if dimension > MAX_DIMENSION:
        raise ValueError(
            f"{dimension} variables are more than the {MAX_DIMENSION} supported. Reduce the "
            "dimension first: keep the variables that matter most. For a table, method='mixture' "
            "takes more."
        )


def make_kronecker_points(count: int, dimension: int, shift: Floats | float = 0.5) -> Floats:
    """Return a Kronecker sequence in the unit cube: low discrepancy, and never dyadic."""
    ratio = np.roots([1, *[0] * (dimension - 1), -1, -1]).real.max()  # of x^(d+1) = x + 1
    points: Floats = np.arange(1, count + 1)[:, None] / ratio ** np.arange(1, dimension + 1)
    points += shift
    points -= np.floor(points)
    return points


@dataclass(frozen=True)
class CellIntersections:
    """The cubes on which Π has constant density within some cells, sorted by cell."""

    cell: Ints
    corners: Floats
    sides: Floats
    masses: Floats


class Marginal:
    """A density on the unit cube that is constant on each of some disjoint dyadic cubes.

    Parameters
    ----------
    corners : array-like of shape (n_cubes, n_features)
        The lowest corner of each cube.
    levels : int or array-like of shape (n_cubes,)
        Each cube has side 2^−level.
    masses : array-like of shape (n_cubes,)
        The mass of each cube. They are normalized to sum to 1.

    Examples
    --------
    >>> Marginal([[0.0], [0.5]], 1, [1, 3]).regularity
    (0.5, 1.5)
    """

    def __init__(self, corners: ArrayLike, levels: ArrayLike, masses: ArrayLike) -> None:
        corner, mass = np.asarray(corners, dtype=float), np.asarray(masses, dtype=float)
        level = np.broadcast_to(np.asarray(levels, dtype=np.int64), mass.shape)
        self.dimension: int = corner.shape[1]
        check_dimension(self.dimension)
        if not (np.isfinite(mass).all() and (mass >= 0).all() and mass.any()):
            raise ValueError("masses must be finite, non-negative and not all zero.")
        max_level = get_max_level(self.dimension)
        if level.max() > max_level:
            raise ValueError(f"levels must be at most {max_level} in this dimension.")
        if ((corner < 0) | (corner >= 1) | (corner * 2.0 ** level[:, None] % 1 != 0)).any():
            raise ValueError("corners must be those of dyadic cubes inside the unit cube.")
        starts = encode_cells(corner, max_level)
        order = np.argsort(starts)
        order = order[mass[order] > 0]
        self.corners: Floats = corner[order]
        self.levels: Ints = level[order]
        self.masses: Floats = mass[order] / mass.sum()
        self.sides: Floats = 0.5 ** self.levels.astype(float)
        self.densities: Floats = self.masses / self.sides**self.dimension
        self._starts = starts[order]
        self._ends = self._starts + (1 << self.dimension * (max_level - self.levels))
        if (self._starts[1:] < self._ends[:-1]).any():
            raise ValueError("The cubes of a marginal must not overlap.")

    @staticmethod
    @cache
    def uniform(dimension: int) -> Marginal:
        """Return the uniform distribution on the unit cube of this dimension."""
        return Marginal(np.zeros((1, dimension)), 0, [1.0])

    @classmethod
    def from_density(
        cls, density: Callable[[Floats], ArrayLike], dimension: int, level: int | None = None
    ) -> Marginal:
        """Discretize a density on a dyadic grid.

        Parameters
        ----------
        density : callable
            Maps points to values proportional to the density. It is evaluated at cell centers.
        dimension : int
            The number of features.
        level : int, optional
            The level of the grid. The default gives at most 4,096 cells.

        Returns
        -------
        Marginal
            The piecewise-constant approximation.
        """
        check_dimension(dimension)
        grid = DyadicCells.make_grid(dimension, 12 // dimension if level is None else level)
        masses = evaluate_user_function(density, "density", grid.centers, bounds=(0, np.inf))
        return cls(grid.corners, grid.level, masses)

    @property
    def regularity(self) -> tuple[float, float]:
        """(u₁, u₂): the minimum and the maximum of the density on its support."""
        return float(self.densities.min()), float(self.densities.max())

    def density(self, points: Floats) -> Floats:
        """Return the density at each of `points`."""
        codes = encode_cells(points, get_max_level(self.dimension))
        cube = np.searchsorted(self._starts, codes, side="right") - 1
        return np.where((cube >= 0) & (codes < self._ends[cube]), self.densities[cube], 0.0)

    def transform(self, uniform: Floats) -> Floats:
        """Map uniform points to Π-distributed points, preserving low discrepancy."""
        if self.levels[0] == 0:
            return uniform
        ends = np.cumsum(self.masses)
        cube = np.searchsorted(ends, uniform[:, 0], side="right").clip(max=len(ends) - 1)
        local = uniform.copy()
        local[:, 0] = np.clip((ends[cube] - uniform[:, 0]) / self.masses[cube], 0, 1 - 1e-9)
        return np.asarray(self.corners[cube] + self.sides[cube, None] * local)

    def sample(self, count: int, seed: Seed) -> Floats:
        """Draw `count` independent points from Π."""
        return self.transform(np.random.default_rng(seed).random((count, self.dimension)))

    def get_nodes(self, count: int) -> Floats:
        """Return `count` fixed points of equal weight, for integrals against Π."""
        return self.transform(make_kronecker_points(count, self.dimension))

    def intersect_cells(self, cells: DyadicCells) -> CellIntersections:
        """Intersect `cells` with the cubes of this marginal."""
        start, end = cells.get_code_ranges()
        first = np.searchsorted(self._ends, start, side="right")
        cell, cube = expand_ranges(first, np.searchsorted(self._starts, end) - first)
        # Intersecting dyadic cubes are nested, so the intersection is the smaller one.
        sides = np.minimum(self.sides[cube], cells.side)
        corners = np.maximum(self.corners[cube], cells.corners[cell])
        return CellIntersections(cell, corners, sides, self.densities[cube] * sides**self.dimension)

    def compute_mass(self, cells: DyadicCells) -> Floats:
        """Return Π of each cell."""
        parts = self.intersect_cells(cells)
        return np.bincount(parts.cell, parts.masses, len(cells)).astype(float)


@cache
def make_tilted_marginal(dimension: int) -> Marginal:
    """Return a density that increases in steps along the first axis, from about ¼ to 1¾."""
    return Marginal.from_density(lambda x: 0.25 + 1.5 * x[:, 0], dimension, -(-5 // dimension))


@cache
def make_clustered_marginal(dimension: int) -> Marginal:
    """Return an off-center Gaussian bump plus a constant that keeps the density positive."""

    def evaluate_density(x: Floats) -> ArrayLike:
        return np.asarray(0.15 + np.exp(-12 * ((x - 0.35) ** 2).mean(axis=1)))

    return Marginal.from_density(evaluate_density, dimension, -(-6 // dimension))


MARGINALS: dict[str, Callable[[int], Marginal]] = {
    "uniform": Marginal.uniform,
    "tilted": make_tilted_marginal,
    "clustered": make_clustered_marginal,
}

"""The support of the lower-bound family's marginal: the annuli in S, and A₀ (Figure 2)."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from explorer.arrays import Bools, Floats, Ints
from explorer.problems.dyadic import get_max_level
from explorer.problems.marginal import Marginal

INNER_RADIUS, OUTER_RADIUS = 2.0**-4, 2.0**-3  # of an annulus, in cells: r₁ = 4 and r₂ = 3
ANNULUS_LEVELS = 4  # an annulus is a union of cubes this many levels below its cell
MAX_BUMPS = 2**20
MAX_CUBE_COUNT = 2**21  # in all annuli of one member


@dataclass(frozen=True, eq=False)
class DyadicCubes:
    """Dyadic cubes, each given by its lower corner and its level."""

    corners: Floats
    levels: Ints

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, mask: Bools) -> DyadicCubes:
        return DyadicCubes(self.corners[mask], self.levels[mask])

    @classmethod
    def concatenate(cls, parts: list[DyadicCubes]) -> DyadicCubes:
        corners, levels = zip(*((part.corners, part.levels) for part in parts), strict=True)
        return cls(np.concatenate(corners), np.concatenate(levels))

    @property
    def sides(self) -> Floats:
        return np.ldexp(1.0, -self.levels)

    @property
    def volumes(self) -> Floats:
        return np.asarray(np.ldexp(1.0, -self.levels * self.corners.shape[1]))

    @property
    def centers(self) -> Floats:
        return self.get_points(0.5)

    def get_points(self, relative_position: Floats | float) -> Floats:
        """Return the point of each cube at `relative_position` in [0, 1]^d."""
        return self.corners + self.sides[:, None] * relative_position

    def split(self, levels: Ints) -> DyadicCubes:
        """Subdivide each cube down to its entry of `levels`."""
        dimension, parts = self.corners.shape[1], []
        for depth in np.unique(levels - self.levels).tolist():
            selected = levels - self.levels == depth
            offsets = make_lattice(2**depth, dimension) / 2**depth
            corners = self.corners[selected, None] + self.sides[selected, None, None] * offsets
            new_levels = levels[selected].repeat(len(offsets))
            parts.append(DyadicCubes(corners.reshape(-1, dimension), new_levels))
        return DyadicCubes.concatenate(parts) if parts else self

    def refine(self, count: int) -> DyadicCubes:
        """Subdivide into about `count` cubes or more, splitting large cubes deeper."""
        dimension = self.corners.shape[1]
        depth = max(0, int(math.log2(count / max(len(self), 1)) / dimension))
        return self.split(np.maximum(self.levels + depth, int(math.log2(count) / dimension)))


def make_lattice(side: int, dimension: int) -> Ints:
    """Return the integer points of [0, side)^d."""
    return np.indices((side,) * dimension).reshape(dimension, -1).T


def compute_norms(points: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", points, points)))


def make_annulus_corners(dimension: int) -> Floats:
    """Return the corners of the cubes that tile the annulus of a unit cell centered at 0."""
    corners = (make_lattice(4, dimension) - 2) * INNER_RADIUS
    return np.asarray(corners[np.abs(corners + INNER_RADIUS / 2).max(axis=1) > INNER_RADIUS])


@dataclass(frozen=True)
class Support:
    """The support of the marginal Π in the proof of Theorem 2.6.1.

    S is the union of the m cells nearest the origin. A₀ is the union of the cells that lie more
    than `gap_width` beyond the ball that contains S.

    Parameters
    ----------
    dimension : int
        The dimension d.
    cells_per_side : int
        The grid size q, a power of two.
    bump_count : int
        The number m of cells in S.
    gap_width : float
        The distance q^(−βγ/d) between S and A₀.
    """

    dimension: int
    cells_per_side: int
    bump_count: int
    gap_width: float

    def __post_init__(self) -> None:
        side, max_level = self.cells_per_side, get_max_level(self.dimension) - ANNULUS_LEVELS
        if side > 2**max_level:
            raise ValueError(
                f"q = {side:,} is too fine to build: in dimension {self.dimension} it can be at "
                f"most 2^{max_level}. Lower the budget, or raise β or γ."
            )
        if side < 2 or side != 2**self.level:
            raise ValueError(f"q must be a power of two, and at least 2, not {side:,}.")
        if not 8 <= self.bump_count <= side**self.dimension:
            raise ValueError(
                f"m must be at least 8 and at most the number of cells, q^d = "
                f"{side**self.dimension:,}, but it is {self.bump_count:,}."
            )
        width = max(self.bump_count ** (1 / self.dimension), self.gap_width * side)
        if self.bump_count > MAX_BUMPS or width ** (self.dimension - 1) > MAX_BUMPS / 32:
            raise ValueError(
                f"q = {side:,} with m = {self.bump_count:,} is too fine to build: S and its gap "
                f"are limited to about {MAX_BUMPS:,} cells. Lower the budget, or raise β or γ."
            )

    @property
    def level(self) -> int:
        return round(math.log2(self.cells_per_side))

    @cached_property
    def cells(self) -> Ints:
        """The grid indices of the cells of S, sorted by distance from the origin."""
        search_side = math.ceil(1.25 * self.bump_count ** (1 / self.dimension) + 2)
        candidates = make_lattice(min(self.cells_per_side, search_side), self.dimension)
        order = np.argsort(((2 * candidates + 1) ** 2).sum(axis=1), kind="stable")
        return np.asarray(candidates[order[: self.bump_count]])

    @property
    def centers(self) -> Floats:
        return (self.cells + 0.5) / self.cells_per_side

    @cached_property
    def radius(self) -> float:
        """r_S, the radius of the smallest ball at the origin that contains S."""
        return float(compute_norms((self.cells + 1).astype(float)).max()) / self.cells_per_side

    def find_bump_index(self, points: Floats) -> Ints:
        """Return the index of the cell of S that contains each point, or −1."""
        cells = np.minimum(self._get_cell_indices(points), len(self._bump_indices) - 1)
        return np.asarray(self._bump_indices[tuple(cells.T)])

    def is_in_far_set(self, points: Floats) -> Bools:
        return self._is_far(self._get_cell_indices(points) / self.cells_per_side)

    def compute_cell_offsets(self, points: Floats) -> Floats:
        """Return q·(x − n_q(x)), each point's offset from its cell center, in [−1/2, 1/2]^d."""
        return points * self.cells_per_side - self._get_cell_indices(points) - 0.5

    def annuli(self, max_count: int | None = None) -> DyadicCubes:
        """Return the cubes of all annuli, or of `max_count` evenly spaced ones."""
        offsets = make_annulus_corners(self.dimension) / self.cells_per_side
        count = min(self.bump_count, max_count or self.bump_count)
        if count * len(offsets) > MAX_CUBE_COUNT:
            raise ValueError(
                f"A member can have {MAX_CUBE_COUNT // len(offsets):,} bumps in dimension "
                f"{self.dimension}, not {self.bump_count:,}. Lower the budget, or raise β or γ."
            )
        cells = self.cells[np.linspace(0, self.bump_count - 1, count).round().astype(int)]
        centers = (cells[:, None] + 0.5) / self.cells_per_side
        corners = (centers + offsets).reshape(-1, self.dimension)
        return DyadicCubes(corners, np.full(len(corners), self.level + ANNULUS_LEVELS))

    @cached_property
    def far_set(self) -> DyadicCubes:
        """A₀, as maximal dyadic cubes."""
        parts = []
        boundary, offsets = np.zeros((1, self.dimension)), make_lattice(2, self.dimension)
        for level in range(1, self.level + 1):
            corners = (boundary[:, None] + offsets * 0.5**level).reshape(-1, self.dimension)
            is_inside = self._is_far(corners)
            intersects = self._is_far(corners + (0.5**level - 1 / self.cells_per_side))
            parts.append(corners[is_inside])
            boundary = corners[intersects & ~is_inside]
        levels = np.arange(1, self.level + 1).repeat(list(map(len, parts)))
        return DyadicCubes(np.concatenate(parts), levels)

    @cached_property
    def far_strata(self) -> DyadicCubes:
        """A₀, as cubes that are finest near S, where η is smallest."""
        cubes, inner_radius = self.far_set, self.radius + self.gap_width
        ratios = compute_norms(cubes.corners) / inner_radius
        sides = (inner_radius * ratios**2).clip(max=1) / (512, 32, 6)[self.dimension - 1]
        return cubes.split(np.maximum(cubes.levels, np.ceil(-np.log2(sides)).astype(np.int64)))

    @cached_property
    def total_mass(self) -> float:
        return self.bump_count * self.cell_mass + float(self.compute_masses(self.far_set).sum())

    @cached_property
    def far_volume(self) -> float:
        return float(self.far_set.volumes.sum())

    @property
    def cell_mass(self) -> float:
        """The mass Π of one cell of S."""
        return float(self.cells_per_side) ** -self.dimension

    @property
    def far_density(self) -> float:
        """c₀, the density on A₀. It is infinite if A₀ is empty."""
        far_mass = 1 - self.bump_count * self.cell_mass
        return far_mass / self.far_volume if len(self.far_set) else math.inf

    def density(self, points: Floats) -> Floats:
        """Evaluate the density p of Π at `points`, of shape (n_points, dimension)."""
        distance = reduce(np.maximum, np.abs(self.compute_cell_offsets(points)).T)
        is_in_bump = self.find_bump_index(points) >= 0
        is_in_annulus = is_in_bump & (distance > INNER_RADIUS) & (distance <= OUTER_RADIUS)
        densities = [8**self.dimension / (2**self.dimension - 1), self.far_density]
        return np.select([is_in_annulus, self.is_in_far_set(points)], densities, 0.0)

    def compute_masses(self, cubes: DyadicCubes) -> Floats:
        """Return ∫p over each cube. p must be constant on each."""
        return self.density(cubes.centers) * cubes.volumes

    @cached_property
    def marginal(self) -> Marginal:
        if not len(self.far_set):
            raise ValueError("A₀ is empty, so the family has no members. Raise q or lower m.")
        cubes = DyadicCubes.concatenate([self.annuli(), self.far_set])
        return Marginal(cubes.corners, cubes.levels, self.compute_masses(cubes))

    def _get_cell_indices(self, points: Floats) -> Ints:
        positions = np.maximum(points * self.cells_per_side, 0)
        return np.asarray(np.minimum(positions, self.cells_per_side - 1).astype(int))

    def _is_far(self, corners: Floats) -> Bools:
        return compute_norms(corners) > (self.radius + self.gap_width) * (1 + 1e-14)

    @cached_property
    def _bump_indices(self) -> Ints:
        indices = np.full((self.cells.max() + 2,) * self.dimension, -1)
        indices[tuple(self.cells.T)] = np.arange(self.bump_count)
        return indices

"""Stratified sampling of the marginal, with strata as fine as each bump needs."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Bools, Floats, Ints
from explorer.problems.dyadic import encode_cells, expand_ranges, get_max_level
from explorer.problems.marginal import Marginal
from explorer.theory.hypercube.locator import FLIPPED, WEIGHTED, BumpLocator
from explorer.theory.hypercube.signs import ProbedPoints
from explorer.theory.support import DyadicCubes

if TYPE_CHECKING:
    from explorer.theory.hypercube.family import HypercubeFamily

STANDARD_ERRORS = 3  # in every reported quadrature error
UNSEEN_JUMPS = 2  # added to each variance, since both draws can miss a jump within their stratum
_GLOBAL_STRATA = 2**12
_BOX_STRATA = 2**13  # shared among the bumps
_MIN_STRATA_PER_BOX = (16, 32, 64)  # for d = 1, 2 and more
_MAX_BOX_STRATA = 2**20
_NOISE_LEVEL_COUNT = 5
_PADDING = 0.1  # of a box's width, on each side
_MAX_MEMBER_CUBES = 2**18


@dataclass(frozen=True, eq=False)
class Quadrature:
    """An unbiased rule for integrals against Π. Nodes 2i and 2i + 1 are draws from stratum i.

    Attributes
    ----------
    nodes : ProbedPoints
        The nodes.
    weights, densities : ndarray of shape (n_nodes,)
        The mass that each node stands for, and the density of Π there.
    has_edge : ndarray of shape (n_bumps,)
        Whether the integrands of each bump can drop to 0 within a stratum.
    """

    nodes: ProbedPoints
    weights: Floats
    densities: Floats
    has_edge: Bools

    def integrate(self, values: Floats | float) -> tuple[float, float]:
        """Return the integral of `values`, given at the nodes, and its quadrature error."""
        return sum_pairs(self.weights * values)

    def integrate_by_bump(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the integral of `values` ≥ 0 over each bump, and its quadrature error."""
        count = len(self.has_edge)
        owners = np.where((self.weights > 0) & (self.nodes.owners >= 0), self.nodes.owners, count)
        is_infinite = np.bincount(owners, np.isinf(values), count + 1) > 0
        values = np.where(np.isinf(values), 0, values)
        terms = self.weights * values
        products = (owners[::2] == owners[1::2]) * terms[::2] * terms[1::2]
        variances = np.bincount(owners, terms**2, count + 1)
        variances -= 2 * np.bincount(owners[::2], products, count + 1)
        low, high, max_terms = np.full(count + 1, np.inf), *np.zeros((2, count + 1))
        np.minimum.at(low, owners, values)
        np.maximum.at(high, owners, values)
        np.maximum.at(max_terms, owners, terms)
        low = np.where(np.append(self.has_edge, True), 0, np.minimum(low, high))
        jumps = max_terms * (1 - low / high.clip(1e-300))
        variances = variances.clip(0) + UNSEEN_JUMPS * jumps**2
        integrals = np.where(is_infinite, np.inf, np.bincount(owners, terms, count + 1))
        return integrals[:count], STANDARD_ERRORS * np.sqrt(variances[:count])


def sum_pairs(terms: Floats) -> tuple[float, float]:
    """Return the sum of `terms`, two from each stratum, and its quadrature error."""
    variance = np.square(terms[::2] - terms[1::2]).sum() + UNSEEN_JUMPS * terms.max(initial=0) ** 2
    return float(terms.sum()), STANDARD_ERRORS * math.sqrt(variance)


def draw_pairs(cubes: DyadicCubes, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return two uniform points of each cube, and the volume that each point stands for."""
    corners = cubes.corners.repeat(2, axis=0)
    points = corners + cubes.sides.repeat(2)[:, None] * rng.random(corners.shape)
    return points, cubes.volumes.repeat(2) / 2


def make_grid_cubes(dimension: int, count: int) -> DyadicCubes:
    """Return the finest dyadic grid on the unit cube with at most `count` cubes."""
    return DyadicCubes(np.zeros((1, dimension)), np.zeros(1, dtype=np.int64)).refine(count)


def build_quadrature(locator: BumpLocator, refinement: int) -> Quadrature:
    """Sample the bumps, and sample again if the nodes show that their boxes were too small."""
    partition = _make_partition(locator.family, _GLOBAL_STRATA * refinement)
    for _ in range(4):
        lower, upper = locator.get_padded_boxes(WEIGHTED, _PADDING)
        quadrature = _draw_quadrature(locator, partition, refinement, locator.rng)
        locator.record_probed(quadrature.nodes, quadrature.densities)
        nodes = quadrature.nodes[(quadrature.nodes.owners >= 0) & (quadrature.densities > 0)]
        is_outside = (nodes.points < lower[nodes.owners]) | (nodes.points > upper[nodes.owners])
        owners, count = nodes.owners, locator.bump_count
        outside_counts = np.bincount(owners, is_outside.any(axis=1), count)
        is_truncated = outside_counts > 0.02 * np.bincount(owners, minlength=count)
        if np.count_nonzero(is_truncated) <= count // 500:
            break
    return quadrature


def build_noise_quadrature(locator: BumpLocator) -> Quadrature:
    """Build a quadrature whose strata outside the bumps are finest where |η| is smallest."""
    family, rng = locator.family, np.random.default_rng(locator.family.seed)
    cubes, parts = _make_partition(family, _GLOBAL_STRATA), []
    for _ in range(_NOISE_LEVEL_COUNT):
        points, _ = draw_pairs(cubes, rng)
        magnitudes = np.abs(family.eta(points))
        magnitudes[(magnitudes == 0) | (family.density(points) == 0)] = np.inf
        order = np.argsort(np.minimum(magnitudes[::2], magnitudes[1::2]))
        is_split = np.zeros(len(cubes), dtype=bool)
        is_split[order[: _GLOBAL_STRATA >> family.dimension]] = True
        is_split &= cubes.levels < get_max_level(family.dimension)
        parts.append(cubes[~is_split])
        cubes = cubes[is_split].split(cubes.levels[is_split] + 1)
    return _draw_quadrature(locator, DyadicCubes.concatenate([*parts, cubes]), 1, rng)


def _draw_quadrature(
    locator: BumpLocator, partition: DyadicCubes, refinement: int, rng: np.random.Generator
) -> Quadrature:
    """Sample `partition` of the support of Π, and a grid on one or two boxes of each bump.

    Of the strata that cover a point, only the smallest counts it. `refinement` multiplies the
    number of strata.
    """
    family, bump_count = locator.family, locator.bump_count
    min_strata = _MIN_STRATA_PER_BOX[min(family.dimension, 3) - 1]
    strata_per_box = max(_BOX_STRATA / bump_count, min_strata) * refinement
    grids = _fit_grids(locator, min(strata_per_box, _MAX_BOX_STRATA / bump_count))
    global_points, global_volumes = draw_pairs(partition, rng)
    box_points, box_indices = grids.draw_pairs(rng)
    points = np.concatenate([global_points, box_points])
    sources = np.concatenate([np.full(len(global_points), -1), box_indices])
    volumes = np.concatenate([global_volumes, grids.stratum_volumes[box_indices] / 2])
    densities = family.density(points)
    has_edge = np.zeros(bump_count, dtype=bool)
    if not isinstance(family.marginal, Marginal):
        inner = densities[len(global_points) :]
        outer = family.density(grids.move_to_corners(box_points, box_indices))
        has_edge[box_indices[np.abs(inner - outer) > (inner + outer) / 16] % bump_count] = True
    rows = np.flatnonzero(np.maximum(densities[::2], densities[1::2]).repeat(2) > 0)
    points, sources, volumes, densities = (
        points[rows],
        sources[rows],
        volumes[rows],
        densities[rows],
    )
    nodes = family.probe(points)

    # With equal masses on the cubes, the density is inversely proportional to their volume.
    cube_densities = Marginal(partition.corners, partition.levels, np.ones(len(partition))).density
    best_volumes = 1 / (len(partition) * cube_densities(points)).clip(1e-300)
    best_sources = np.full(len(points), -1)
    for offset in (0, bump_count):
        boxes = nodes.owners.clip(0) + offset
        is_finer = (nodes.owners >= 0) & (grids.stratum_volumes[boxes] < best_volumes)
        is_finer &= grids.contains(boxes, points)
        best_sources[is_finer] = boxes[is_finer]
        best_volumes[is_finer] = grids.stratum_volumes[boxes[is_finer]]
    is_outside = (sources >= 0) & (densities > 0) & (nodes.owners != sources % bump_count)
    has_edge[sources[is_outside] % bump_count] = True
    return Quadrature(nodes, volumes * densities * (sources == best_sources), densities, has_edge)


def discretize_density(family: HypercubeFamily) -> Marginal:
    """Approximate the family's density on cubes that are as fine as its quadrature, or finer."""
    points = family.quadrature.nodes.points
    cubes, parts = make_grid_cubes(family.dimension, _GLOBAL_STRATA), list[DyadicCubes]()
    for level in range(int(cubes.levels[0]), get_max_level(family.dimension)):
        children = cubes.split(cubes.levels + 1)
        densities = family.density(children.centers).reshape(len(cubes), -1)
        codes, node_counts = np.unique(encode_cells(points, level), return_counts=True)
        is_split = np.isin(encode_cells(cubes.centers, level), codes[node_counts > 2])
        is_varying = np.ptp(densities, axis=1) > 0.01 * densities.max(axis=1)
        cube_count = sum(map(len, parts)) + np.count_nonzero(is_varying) * densities.shape[1] ** 2
        is_split |= is_varying & (cube_count < _MAX_MEMBER_CUBES)
        is_split = is_split.repeat(densities.shape[1])
        parts.append(children[~is_split])
        cubes = children[is_split]
        if not len(cubes):
            break
    cubes = DyadicCubes.concatenate([*parts, cubes])
    return Marginal(cubes.corners, cubes.levels, family.density(cubes.centers) * cubes.volumes)


@dataclass(frozen=True, eq=False)
class BoxGrids:
    """Boxes tiled by strata whose sides are powers of two, so that they align with a `Marginal`.

    Row j is the outer box of bump j, and row m + j its inner box. An unused box has no strata.
    """

    lower: Floats
    sides: Floats
    shapes: Ints

    @property
    def stratum_volumes(self) -> Floats:
        return np.asarray(self.sides.prod(axis=1))

    def contains(self, boxes: Ints, points: Floats) -> Bools:
        is_inside = np.ones(len(points), dtype=bool)
        upper = self.lower + self.sides * self.shapes
        for low, high, coordinates in zip(self.lower.T, upper.T, points.T, strict=True):
            is_inside &= (low[boxes] <= coordinates) & (coordinates < high[boxes])
        return is_inside

    def draw_pairs(self, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Return two uniform points of each stratum, and the box of each point."""
        counts = 2 * self.shapes.prod(axis=1)
        boxes, indices = expand_ranges(np.zeros_like(counts), counts)
        points, indices = rng.random((len(boxes), self.lower.shape[1])), indices // 2
        for axis, coordinates in enumerate(points.T):
            indices, positions = np.divmod(indices, self.shapes[boxes, axis])
            coordinates += positions
            coordinates *= self.sides[boxes, axis]
            coordinates += self.lower[boxes, axis]
        return points, boxes

    def move_to_corners(self, points: Floats, boxes: Ints) -> Floats:
        """Move each pair of `points` to just inside two opposite corners of its stratum."""
        sides = self.sides[boxes]
        offsets = np.resize([1e-6, 1 - 1e-6], len(points))[:, None]
        return np.asarray((np.floor(points / sides) + offsets) * sides)


def _fit_grids(locator: BumpLocator, strata_per_box: float) -> BoxGrids:
    """Tile the weighted region of each bump, and its flipped region too if that is much smaller."""
    boxes = (locator.get_padded_boxes(region, _PADDING) for region in (WEIGHTED, FLIPPED))
    lower, upper = map(np.concatenate, zip(*boxes, strict=True))
    widths = (upper - lower).clip(2.0**-44)
    outer_volumes, inner_volumes = np.split(widths.prod(axis=1), 2)
    is_used = locator.hit_counts[[WEIGHTED, FLIPPED]] > 0
    is_used[1] &= 2 * inner_volumes < outer_volumes
    exponents = np.log2(widths / strata_per_box ** (1 / widths.shape[1]))
    sides = 2 ** exponents.round().clip(-50, 0)
    first, last = np.floor(lower / sides), np.ceil(upper / sides)
    shapes = (last - first).astype(np.int64) * is_used.reshape(-1, 1)
    return BoxGrids(first * sides, sides, shapes)


def _make_partition(family: HypercubeFamily, count: int) -> DyadicCubes:
    """Return about `count` cubes that tile the support of a `Marginal`, or else the unit cube."""
    marginal, dimension = family.marginal, family.dimension
    if not isinstance(marginal, Marginal):
        return make_grid_cubes(dimension, count)
    cubes = DyadicCubes(marginal.corners, marginal.levels)
    depths = np.log2(count * np.maximum(marginal.masses, 1 / len(cubes))) // dimension
    levels = cubes.levels + depths.clip(0).astype(np.int64)
    return cubes.split(levels.clip(max=get_max_level(dimension)))

"""The Hölder constant of Definition 2.1, by a search for the worst pair of points."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints, Seed
from explorer.theory.bump import MAX_SMOOTHNESS, get_taylor_degree
from explorer.theory.hypercube.check import ConditionCheck, Witness, format_point
from explorer.theory.hypercube.family import HypercubeFamily, validate_signs
from explorer.theory.hypercube.search import FACE_OFFSET, clip_to_cube
from explorer.theory.hypercube.signs import ROUNDING_ERROR
from explorer.theory.support import compute_norms
from explorer.user_functions import evaluate_user_function

type Function = Callable[[Floats], Floats]

# By Taylor degree: the finite-difference step over the pair's distance, the factor by which that
# amplifies rounding error, and the shortest distance over the length scale.
_DIFFERENCE_STEPS = (0, 1e-3, 1e-2)
_ROUNDING_FACTORS = (1, 1e3, 2e4)
_MIN_DISTANCES = (1e-7, 1e-5, 1e-3)
_PAIR_COUNT = 2048
_CLIMBER_COUNT, _PROPOSAL_COUNT, _MAX_ROUND_COUNT = 16, 12, 16
_EDGE_ZOOM = 24  # points along a ray in each round of the search for the edge of a support
_BIN_COUNT = 40


@dataclass(frozen=True, eq=False)
class PointPairs:
    """Pairs of points with |f(end) − T_start(end)|/‖end − start‖∞^β, less its rounding error."""

    starts: Floats
    ends: Floats
    distances: Floats
    ratios: Floats

    def __getitem__(self, rows: Ints) -> PointPairs:
        return PointPairs(*(column[rows] for column in self.columns))

    @property
    def columns(self) -> tuple[Floats, Floats, Floats, Floats]:
        return self.starts, self.ends, self.distances, self.ratios

    @classmethod
    def concatenate(cls, parts: list[PointPairs]) -> PointPairs:
        return cls(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))


@dataclass(frozen=True)
class HolderSearch:
    """A search for the largest Hölder ratio of functions whose finest scale is `length_scale`."""

    smoothness: float
    length_scale: float
    rng: np.random.Generator

    @property
    def degree(self) -> int:
        return get_taylor_degree(min(self.smoothness, MAX_SMOOTHNESS))

    @property
    def min_distance(self) -> float:
        return max(_MIN_DISTANCES[self.degree] * self.length_scale, 2.0**-48)

    def draw_steps(self, scales: Floats, dimension: int) -> Floats:
        """Draw steps of log-uniform length, from 1/256 of `scales` to twice that."""
        # Diagonal steps maximize the Euclidean length at a given sup-norm distance.
        directions = self.rng.uniform(-4, 4, (len(scales), dimension)).clip(-1, 1)
        lengths = scales * 2 ** self.rng.uniform(-8, 1, len(scales))
        return np.asarray(directions * lengths[:, None])

    def improve_pairs(self, function: Function, pairs: PointPairs) -> PointPairs:
        """Return `pairs` and the results of a random local search from the best of them.

        The search starts in several parts of the cube and at several distances, because a narrow
        feature has a small ratio until a pair has closed in on it.
        """
        order = np.argsort(-pairs.ratios)
        shells = (compute_norms(pairs.starts) * 4 / math.sqrt(pairs.starts.shape[1])).astype(int)
        octaves = np.log2(pairs.distances.clip(self.length_scale / 16) / self.length_scale)
        _, firsts = np.unique((shells + 5 * (octaves // 2))[order], return_index=True)
        climbers = pairs[order[np.union1d(np.sort(firsts)[:_CLIMBER_COUNT], np.arange(4))]]
        parts, max_ratio = [pairs], pairs.ratios.max()
        stalled_counts = np.zeros(len(climbers.ratios), dtype=np.int64)
        for _ in range(_MAX_ROUND_COUNT):
            previous_ratios, count = climbers.ratios, len(climbers.ratios)
            candidates = self.evaluate_pairs(function, *self._propose(climbers))
            candidates = PointPairs.concatenate([climbers, candidates])
            best = candidates.ratios.reshape(-1, count).argmax(axis=0)
            parts.append(climbers := candidates[best * count + np.arange(count)])
            max_ratio = max(max_ratio, climbers.ratios.max())
            # A pair continues while a few more such gains would make it the best.
            gains = climbers.ratios - previous_ratios
            is_stalled = 8 * gains <= 1.01 * max_ratio - climbers.ratios
            is_stalled &= gains <= 0.2 * previous_ratios
            stalled_counts = (stalled_counts + 1) * is_stalled
            rows = np.flatnonzero(stalled_counts < 2)
            climbers, stalled_counts = climbers[rows], stalled_counts[rows]
            if not len(rows):
                break
        return PointPairs.concatenate(parts)

    def make_check(
        self, name: str, limit: float, function: Function, pairs: PointPairs, worst: PointPairs
    ) -> ConditionCheck:
        """Report `worst`, a single pair of `function`, with the curve of all `pairs`."""
        points, measured = np.vstack([worst.starts, worst.ends]), float(worst.ratios[0])
        # The two points of a pair across a jump can agree in many digits.
        digit_count = max(6, 2 - int(math.log10(max(worst.distances[0], FACE_OFFSET))))
        start, end = (format_point(point, digit_count) for point in points)
        description = (
            f"From {start} to {end}, at distance "
            f"h = {worst.distances[0]:.3g}, the Taylor remainder is {measured:.4g}·h^β."
        )
        cause = "The function is too steep or too rough for this β and L."
        noise = ROUNDING_ERROR * _ROUNDING_FACTORS[self.degree]
        max_ratio = limit if limit < math.inf else 1
        is_resolved = noise < 0.1 * max_ratio * (self.length_scale / 8) ** self.smoothness
        if not (is_resolved := is_resolved or measured > limit):
            cause = f"Unresolved: rounding error hides features of width {self.length_scale:.3g}."
        if self.smoothness > MAX_SMOOTHNESS:
            is_resolved, measured = False, math.nan
            cause = f"Unresolved: the Hölder constant is measured only for β ≤ {MAX_SMOOTHNESS}."
        distances = pairs.distances.clip(self.min_distance)
        edges = np.geomspace(distances.min(), 1.001 * distances.max(), _BIN_COUNT + 1)
        curve = np.zeros(_BIN_COUNT)
        np.maximum.at(curve, np.digitize(distances, edges[1:-1]), pairs.ratios)
        return ConditionCheck(
            *(name, "Hölder constant", measured, "≤", limit, cause, edges[1:], curve),
            tolerance=1e-3,
            is_resolved=is_resolved,
            witness=Witness(description, points, function(points)),
            is_class_constant=True,
            requirement="the function is within L·h^β of its Taylor polynomial at distance h",
            axes=("distance h", "Hölder ratio", "log", "linear"),
        )

    def _propose(self, pairs: PointPairs) -> tuple[Floats, Floats]:
        """Return both halves of each pair, which approach a jump or a kink, and random moves."""
        steps = pairs.ends - pairs.starts
        shape = _PROPOSAL_COUNT, *steps.shape
        distances = pairs.distances[:, None]
        scales = 4 ** self.rng.uniform(-2, 0.5, (*shape[:2], 1))
        starts = pairs.starts + scales * distances * self.rng.normal(size=shape)
        moved = (steps + scales * distances * self.rng.normal(size=shape)).clip(
            -distances, distances
        )
        moved = moved * np.exp(scales * self.rng.normal(size=scales.shape))
        starts[0], starts[1], moved[:2] = pairs.starts, pairs.starts + steps / 2, steps / 2
        return starts.reshape(-1, shape[2]), moved.reshape(-1, shape[2])

    def evaluate_pairs(self, function: Function, starts: Floats, steps: Floats) -> PointPairs:
        delta = _DIFFERENCE_STEPS[self.degree]
        margins = delta * np.abs(steps).clip(max=1) + 2 * FACE_OFFSET
        starts = starts.clip(margins, 1 - margins)
        ends = clip_to_cube(starts + steps)
        steps = ends - starts
        stencil = [starts, ends]
        if self.degree:
            stencil += [starts + delta * steps, starts - delta * steps]
        values = function(np.concatenate(stencil)).reshape(len(stencil), -1)
        remainders = values[1] - values[0]
        if self.degree >= 1:
            remainders -= (values[2] - values[3]) / (2 * delta)
        if self.degree == 2:
            remainders -= (values[2] - 2 * values[0] + values[3]) / (2 * delta**2)
        distances = reduce(np.maximum, np.abs(steps).T)
        # The rounding of a point changes the value in proportion to the slope.
        slopes = np.abs(values[1] - values[0]) / distances.clip(self.min_distance)
        scales = max(1, np.abs(values).max()) + slopes * (self.degree > 0)
        excess = np.abs(remainders) - ROUNDING_ERROR * _ROUNDING_FACTORS[self.degree] * scales
        ratios = excess.clip(0) / distances.clip(self.min_distance) ** self.smoothness
        return PointPairs(starts, ends, distances, ratios)


def check_holder_function(
    function: Callable[[Floats], ArrayLike],
    dimension: int,
    smoothness: float,
    limit: float,
    length_scale: float,
    name: str = "Hölder",
    seed: Seed = 0,
) -> ConditionCheck:
    """Measure the Hölder constant of any function on the unit cube, such as a boundary.

    The result is a maximum over sampled pairs, so it can refute the condition but not prove it.

    Parameters
    ----------
    function : callable
        Maps points of shape (n_points, dimension) to n_points values.
    dimension : int
        The number of coordinates.
    smoothness : float
        The Hölder exponent β, at most 3.
    limit : float
        The largest constant that passes.
    length_scale : float
        The width of the function's finest feature.
    name : str, default="Hölder"
        The key in `checklist`.
    seed : int or numpy.random.Generator, default=0
        The source of the pairs.

    Returns
    -------
    ConditionCheck
        The largest Taylor remainder over ‖x − x′‖∞^β, with the pair as its witness.
    """
    if not (dimension >= 1 and smoothness > 0 and length_scale > 0):
        raise ValueError(f"{dimension=}, {smoothness=} and {length_scale=} must be positive.")
    search = HolderSearch(smoothness, min(length_scale, 1), np.random.default_rng(seed))
    evaluate = partial(evaluate_user_function, function, "The function")
    scales = search.length_scale ** search.rng.uniform(0, 2, 4 * _PAIR_COUNT).clip(max=1)
    starts = search.rng.random((len(scales), dimension))
    pairs = search.evaluate_pairs(evaluate, starts, search.draw_steps(scales, dimension))
    pairs = search.improve_pairs(evaluate, pairs)
    return search.make_check(name, limit, evaluate, pairs, _select_worst(pairs))


def check_holder_condition(
    family: HypercubeFamily, signs: ArrayLike | None = None, seed: Seed = 0
) -> ConditionCheck:
    """Measure the Hölder constant of η_σ and η_−σ, where σ is `signs` or random."""
    rng, count, bumps = np.random.default_rng(seed), family.bump_count, family.measurements
    signs = family.random_signs(rng) if signs is None else validate_signs(signs, count)
    members = [signs, -signs]
    if 1 < count < 8:  # too few pairs of adjacent bumps for σ to have both equal and opposite signs
        members += [signs * (-1) ** (np.arange(count) + shift) for shift in (0, 1)]
    search = HolderSearch(family.smoothness, float(bumps.widths.min(initial=1)), rng)
    edge_starts, edge_steps = _draw_edge_pairs(family, search)
    results = []
    for member in members:
        starts, scales = _draw_starts(family, rng)
        steps = np.vstack([search.draw_steps(scales, family.dimension), edge_steps])
        function = partial(family.eta, signs=member)
        results.append(search.evaluate_pairs(function, np.vstack([starts, edge_starts]), steps))
    index = int(np.argmax([pairs.ratios.max() for pairs in results]))
    function = partial(family.eta, signs=members[index])
    results[index] = search.improve_pairs(function, results[index])
    pairs, worst = PointPairs.concatenate(results), _select_worst(results[index])
    check = search.make_check("Hölder", family.holder_bound, function, pairs, worst)
    assert check.witness is not None
    owners = np.unique(family.find_bump_index(check.witness.points))
    witness = replace(
        check.witness, signs=members[index], bumps=tuple(owners[owners >= 0].tolist())
    )
    requirement = "η is within L·h^β of its Taylor polynomial at distance h"
    return replace(check, witness=witness, requirement=requirement)


def _select_worst(pairs: PointPairs) -> PointPairs:
    return pairs[np.array([pairs.ratios.argmax()])]


def _draw_starts(family: HypercubeFamily, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return points in every bump, around the bumps and anywhere, with their length scales."""
    bumps, dimension = family.measurements, family.dimension
    starts = rng.random((_PAIR_COUNT // 4, dimension))
    scales = bumps.widths.min(initial=1) ** rng.random(len(starts))
    if not len(bumps.widths):
        return starts, scales
    inner_count = max(_PAIR_COUNT // 2, 32 * len(bumps.widths))
    rows = np.arange(inner_count + _PAIR_COUNT // 2) % len(bumps.widths)
    if len(bumps.widths) > 8:  # one bump among many can be too tall or too narrow
        peaks = family.probed_peaks
        heights = np.abs(peaks.positive - peaks.negative)
        slopes = heights / bumps.widths.min(axis=1) ** family.smoothness
        suspects = np.append(np.argsort(heights)[-2:], np.argsort(slopes)[-2:]).repeat(256)
        rows, inner_count = np.append(suspects, rows), inner_count + len(suspects)
    widths, centers = bumps.widths[rows], ((bumps.lower + bumps.upper) / 2)[bumps.is_located][rows]
    # Beyond the bump, the distance from it is log-uniform and sets the length scale.
    exponents = np.append(np.zeros(inner_count), rng.random(len(rows) - inner_count))
    widths = widths ** (1 - exponents[:, None])
    radii = np.where(exponents > 0, 1.5, 0.6)[:, None]
    near = np.abs(centers + radii * widths * rng.uniform(-1, 1, widths.shape))
    near_scales = widths[np.arange(len(rows)), rng.integers(dimension, size=len(rows))]
    return np.vstack([starts, near]), np.append(scales, near_scales)


def _draw_edge_pairs(family: HypercubeFamily, search: HolderSearch) -> tuple[Floats, Floats]:
    """Return pairs of every length across the edges of the supports, where a jump can be small."""
    bumps, rng = family.measurements, search.rng
    if not len(bumps.widths):
        return bumps.widths, bumps.widths
    rows = np.arange(max(16, len(bumps.widths))) % len(bumps.widths)
    owners, inner = np.flatnonzero(bumps.is_located)[rows], bumps.peaks[bumps.is_located][rows]
    directions = rng.normal(size=inner.shape)
    steps = 1.2 * bumps.widths[rows] * directions / np.abs(directions).max(axis=1, keepdims=True)
    fractions, starts, all_steps = np.arange(1, _EDGE_ZOOM + 1)[:, None] / _EDGE_ZOOM, [], []
    for _ in range(4):
        points = clip_to_cube(inner[:, None] + steps[:, None] * fractions)
        found = family.find_bump_index(points.reshape(-1, family.dimension))
        inside_counts = (
            (found.reshape(len(rows), -1) == owners[:, None]).cumprod(axis=1).sum(axis=1)
        )
        steps = steps / _EDGE_ZOOM
        inner = inner + steps * inside_counts[:, None]
        starts += [inner, inner + steps]
        all_steps += [steps, -2 * steps]
    return np.concatenate(starts), np.concatenate(all_steps)

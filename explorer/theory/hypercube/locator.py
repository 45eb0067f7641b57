"""The search for the bumps of a family: their bounding boxes and their most informative points."""

import math
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Bools, Floats, Ints
from explorer.problems.marginal import Marginal, make_kronecker_points
from explorer.theory.hypercube.search import (
    bisect_exit_distances,
    clip_to_cube,
    find_label_flips,
    maximize_locally,
)
from explorer.theory.hypercube.signs import SEVERAL_BUMPS, ProbedPoints, compute_label_divergence
from explorer.theory.support import make_lattice

if TYPE_CHECKING:
    from explorer.theory.hypercube.family import HypercubeFamily

# Nested regions of a bump: where η depends on its sign, Π has mass too, and the label flips too.
SUPPORT, WEIGHTED, FLIPPED = REGIONS = range(3)
MAX_SEARCH_POINTS = 2**20
_SCAN_POINTS = 2**12
_PEAK_SCAN_POINTS = 2**15
_MIN_HITS = 24  # uniform points of a region whose bounding box is trusted without further search
_RANDOM_TEST_COUNT = 24
_MAX_OVERLAP_POINTS = 256


class BumpLocator:
    """Accumulates what every probed point shows about the bumps.

    Attributes
    ----------
    hit_counts : ndarray of shape (n_regions, n_bumps)
        The number of points found in each region.
    lower, upper : ndarray of shape (n_regions, n_bumps, dimension)
        The bounding box of those points.
    peaks, peak_divergences, peak_errors : ndarray
        The point of each bump where one label has the largest KL divergence, its value and error.
    overlap, extreme : ProbedPoints
        Points where η depends on several signs, and the point with the largest |η|.
    max_effect : float
        The largest |η₊ − η₋|.
    """

    def __init__(self, family: HypercubeFamily, bump_count: int) -> None:
        self.family, self.bump_count = family, bump_count
        self.rng = np.random.default_rng(family.seed)
        shape = len(REGIONS), bump_count, family.dimension
        self.hit_counts = np.zeros(shape[:2], dtype=np.int64)
        self.lower, self.upper, self._seeds = np.ones(shape), np.zeros(shape), np.zeros(shape)
        self._is_fitted = np.zeros(shape[:2], dtype=bool)
        self.peaks = np.full(shape[1:], np.nan)
        self.peak_divergences, self.peak_errors = np.zeros(bump_count), np.zeros(bump_count)
        empty = np.zeros(0)
        self.overlap = ProbedPoints(self.peaks[:0], empty, empty, empty.astype(np.int64))
        self.extreme, self.max_effect = self.overlap, 0.0

    @property
    def is_located(self) -> Bools:
        return np.asarray(self.hit_counts[SUPPORT] > 0)

    def locate(self) -> None:
        """Find every bump that can be found, and fit the bounding boxes of its regions."""
        count = scan_count = max(_SCAN_POINTS, 8 * self.bump_count)
        marginal = self.family.marginal
        self.record(self._draw_uniform(count))
        self._is_fitted = self.hit_counts >= _MIN_HITS
        points = [self._draw_on_faces(count // 16)]
        if isinstance(marginal, Marginal) and marginal.levels[0] > 0:
            offsets = self._draw_uniform(len(marginal.sides)) * marginal.sides[:, None]
            points += [
                marginal.transform(self._draw_uniform(count // 2)),
                marginal.corners + offsets,
            ]
        self.record(np.concatenate(points))
        if self.hit_counts[FLIPPED].min() < 4:
            self._search_boundary(max(256, 16 * self.bump_count))
        self._fit_boxes(SUPPORT)
        if not self.is_located.all():  # a product of signs hides its bump from the decoder
            self.test_interactions()
        while not self.hit_counts[FLIPPED].all() and not len(self.overlap):
            previous_count = np.count_nonzero(self.hit_counts)
            count = min(4 * count, MAX_SEARCH_POINTS)
            self._search_missing_regions(count)
            is_stalled = np.count_nonzero(self.hit_counts) == previous_count
            if count >= MAX_SEARCH_POINTS or (is_stalled and self.is_located.all()):
                break
        self._fit_boxes(SUPPORT)
        self._search_supports(self.is_located & ~self._is_fitted[WEIGHTED], 8 * scan_count)
        self._fit_boxes(WEIGHTED)
        self._fit_boxes(FLIPPED)
        self._scan_for_peaks()

    def record(self, points: Floats) -> tuple[ProbedPoints, Ints]:
        """Probe `points`, and return them with the innermost region of each, or −1."""
        probed = self.family.probe(points)
        return probed, self.record_probed(probed, self.family.density(points))

    def record_probed(self, probed: ProbedPoints, densities: Floats) -> Ints:
        """Update the boxes from `probed`, and return the innermost region of each point."""
        regions = np.where(probed.owners < 0, -1, (densities > 0) * (1 + probed.is_flipped))
        for region in REGIONS:
            rows = np.flatnonzero(regions >= region)
            owners, points = probed.owners[rows], probed.points.take(rows, axis=0)
            self.hit_counts[region] += np.bincount(owners, minlength=self.bump_count)
            for axis, coordinates in enumerate(points.T):
                self._seeds[region, :, axis][owners] = coordinates
                np.minimum.at(self.lower[region, :, axis], owners, coordinates)
                np.maximum.at(self.upper[region, :, axis], owners, coordinates)
        self._record_extremes(probed)
        return regions

    def get_padded_boxes(self, region: int, fraction: float) -> tuple[Floats, Floats]:
        """Return the boxes of `region`, extended on each side by `fraction` of their width."""
        padding = fraction * (self.upper[region] - self.lower[region]).clip(2.0**-44)
        return (self.lower[region] - padding).clip(0), (self.upper[region] + padding).clip(max=1)

    def refine_peaks(self) -> None:
        """Maximize the divergence of one label within each bump."""
        # Decoding every candidate is needed only where the search would climb a taller neighbor.
        escaped = self._climb_peaks(np.flatnonzero(self.is_located), is_decoded=False)
        if len(escaped):
            self._climb_peaks(escaped, is_decoded=True)

    def test_interactions(self) -> None:
        """Test the decoded owners against random sign vectors."""
        signs = 2 * self.rng.integers(2, size=(_RANDOM_TEST_COUNT, self.bump_count)) - 1
        # An even product of signs is the same at σ and −σ, so no other scan can see it.
        scanned = self._draw_uniform(2 * _SCAN_POINTS)
        positive, negative = self.family.decoder.evaluate_extremes(scanned)
        scanned, values = scanned[positive == negative], positive[positive == negative]
        is_changed = np.any([self.family.eta(scanned, row) != values for row in signs[:5]], axis=0)
        known = [self.peaks[self.is_located], self._seeds[self.hit_counts > 0]]
        points = np.concatenate([*known, scanned[is_changed][:256], self._draw_uniform(256)])
        self._record_extremes(self.family.decoder.probe(points, signs))

    def _climb_peaks(self, bumps: Ints, is_decoded: bool) -> Ints:
        """Search from the peaks of `bumps`, and return those whose search left their support."""

        def evaluate(points: Floats, rows: Ints) -> Floats:
            if not is_decoded:
                return compute_label_divergence(*self.family.decoder.evaluate_extremes(points))
            probed = self.family.probe(points)
            return np.where(probed.owners == bumps[rows], probed.divergences, 0.0)

        steps = (self.upper[SUPPORT, bumps] - self.lower[SUPPORT, bumps]) / 7
        starts = self.peaks[bumps], self.peak_divergences[bumps]
        points, _, self.peak_errors[bumps] = maximize_locally(evaluate, *starts, steps)
        probed = self.family.probe(points)
        self._record_extremes(probed)
        return bumps[probed.owners != bumps]

    def _record_extremes(self, probed: ProbedPoints) -> None:
        if not len(probed):
            return
        largest = ProbedPoints.concatenate([self.extreme, probed[_argmax(probed.max_magnitudes)]])
        self.extreme = largest[_argmax(largest.max_magnitudes)]
        effect = np.abs(probed.positive - probed.negative).max()
        self.max_effect = max(self.max_effect, float(effect))
        if (is_shared := probed.owners == SEVERAL_BUMPS).any():
            shared = ProbedPoints.concatenate([self.overlap, probed[is_shared]])
            self.overlap = shared[np.argsort(-shared.divergences)[:_MAX_OVERLAP_POINTS]]
        rows = np.flatnonzero(probed.owners >= 0)
        owners, divergences = probed.owners[rows], probed.divergences[rows]
        np.maximum.at(self.peak_divergences, owners, divergences)
        is_peak = divergences == self.peak_divergences[owners]
        self.peaks[owners[is_peak]] = probed.points[rows[is_peak]]

    def _fit_boxes(self, region: int) -> None:
        """Extend the boxes that are not fitted yet, until sampling around them adds nothing."""
        dimension = self.family.dimension
        bumps = np.flatnonzero((self.hit_counts[region] > 0) & ~self._is_fitted[region])
        self._is_fitted[region, bumps] = True
        if not len(bumps):
            return
        # The first estimate of each width comes from rays along the axes.
        owners = bumps.repeat(2 * dimension)
        directions = np.tile(np.vstack([np.eye(dimension), -np.eye(dimension)]), (len(bumps), 1))

        def is_inside(points: Floats) -> Bools:
            probed, regions = self.record(points)
            return np.asarray((probed.owners == owners) & (regions >= region))

        bisect_exit_distances(is_inside, self._seeds[region, owners], directions)
        for _ in range(12):
            widths = self.upper[region, bumps] - self.lower[region, bumps]
            self.record(self._draw_in_boxes(region, bumps, 8 * 2 ** min(dimension, 4), padding=0.3))
            new_widths = self.upper[region, bumps] - self.lower[region, bumps]
            bumps = bumps[(new_widths > 1.15 * widths).any(axis=1)]
            if not len(bumps):
                break
        # An inner region that fills the same box needs no search of its own.
        region_widths = self.upper[region:] - self.lower[region:]
        is_same = (region_widths >= 0.9 * region_widths[0]).all(axis=2)
        self._is_fitted[region:] |= is_same & self._is_fitted[region]

    def _search_supports(self, is_selected: Bools, count: int) -> None:
        """Draw about `count` points around the selected bumps, and probe those where Π has mass."""
        if len(bumps := np.flatnonzero(is_selected)):
            points = self._draw_in_boxes(SUPPORT, bumps, max(16, count // len(bumps)), 0.1)
            points = points[self.family.density(points) > 0]
            self.record(self.rng.permutation(points)[: count // 4])

    def _search_missing_regions(self, count: int) -> None:
        """Spend about `count` points on each way in which a region can have been missed."""
        self._search_boundary(count // 8)
        self._search_supports(self.is_located & (self.hit_counts[FLIPPED] == 0), 4 * count)
        if not self.is_located.all():
            self.record(self._draw_uniform(count))
            self.record(self._draw_near_known_points(count // 2))
            self.record(self._make_cell_centers(count // 2))
            self._fit_boxes(SUPPORT)

    def _search_boundary(self, count_per_axis: int) -> None:
        """Search for thin bumps on the decision boundary, along segments parallel to the axes."""
        dimension = self.family.dimension
        starts = self._draw_uniform(count_per_axis * dimension)
        rows, ends = np.arange(len(starts)), starts.copy()
        # Two thirds of the segments cross the cube. The others can end inside a closed boundary.
        is_partial = self.rng.random(len(rows)) < 1 / 3
        axes = self.rng.integers(dimension, size=len(rows))
        starts[rows, axes] *= is_partial
        ends[rows, axes] = np.where(is_partial, self.rng.random(len(rows)), 1)
        segments = clip_to_cube(starts), clip_to_cube(ends)
        self.record(find_label_flips(self.family.decoder.evaluate_extremes, *segments))

    def _scan_for_peaks(self) -> None:
        """Scan the cube finely for labels that tell more than the known peaks."""
        located = self.is_located
        centers = (self.lower[SUPPORT, located] + self.upper[SUPPORT, located]) / 2
        points = self._draw_uniform(_PEAK_SCAN_POINTS)
        divergences = compute_label_divergence(*self.family.decoder.evaluate_extremes(points))
        rows = np.flatnonzero(divergences > self.peak_divergences.min())
        rows = rows[np.argsort(-divergences[rows])[:_SCAN_POINTS]]
        self.record(np.concatenate([points[rows], centers]))

    def _draw_uniform(self, count: int) -> Floats:
        dimension = self.family.dimension
        return make_kronecker_points(count, dimension, self.rng.random(dimension))

    def _draw_on_faces(self, count: int) -> Floats:
        points = self._draw_uniform(count)
        axes = self.rng.integers(self.family.dimension, size=count)
        points[np.arange(count), axes] = self.rng.integers(2, size=count)
        return clip_to_cube(points)

    def _draw_in_boxes(self, region: int, bumps: Ints, count: int, padding: float) -> Floats:
        lower, upper = (corner[bumps, None] for corner in self.get_padded_boxes(region, padding))
        points = lower + (upper - lower) * self._draw_uniform(count)
        return np.asarray(points.reshape(-1, self.family.dimension))

    def _draw_near_known_points(self, count: int) -> Floats:
        """Draw at log-uniform distances from the origin, the center and the located bumps."""
        dimension = self.family.dimension
        centers = np.full((count, dimension), 0.5) * self.rng.integers(2, size=(count, 1))
        if self.is_located.any():
            centers[::2] = self.rng.choice(self.peaks[self.is_located], len(centers[::2]))
        radii = 2 ** self.rng.uniform(-32, 0, (count, 1))
        return clip_to_cube(np.abs(centers + radii * (2 * self._draw_uniform(count) - 1)))

    def _make_cell_centers(self, max_count: int) -> Floats:
        """Return the centers of the grids on which tiny bumps are most often placed."""
        dimension = self.family.dimension
        sides = [2**level for level in range(int(math.log2(max_count) / dimension))]
        sides += [math.ceil(self.bump_count ** (1 / dimension) - 1e-9)]
        centers = np.concatenate([(make_lattice(side, dimension) + 0.5) / side for side in sides])
        return np.asarray(centers + 1e-13)  # closed supports may share a lattice point


def _argmax(values: Floats) -> Ints:
    return np.array([values.argmax()])

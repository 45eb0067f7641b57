"""Cell means with bands that hold for all rounds at once, given a Hölder bound on η.

The proof is in docs/methods.md.
"""

import itertools
import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from explorer.active.domains import Box, Pool
from explorer.active.layered import Layer, LayeredEstimate
from explorer.active.method import LabeledData, Method, MethodConfig, Sites
from explorer.active.polynomials import Basis, PiecewisePolynomial, convert_to_local, take_rows
from explorer.active.projection import Projection, ladder
from explorer.arrays import Bools, Floats, Ints, Numbers
from explorer.problems.dyadic import DyadicCells, encode_cells, get_max_level


@dataclass(frozen=True, eq=False)
class Certificate(LayeredEstimate):
    """An estimate whose `risk` is a bound, and whose predictions outside the active set hold."""

    risk: float
    threshold: float
    contradicted: bool

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        if self.contradicted:
            return np.zeros((len(points), 1)), np.ones((len(points), 1))
        return super().band(points)

    def active(self, points: Floats) -> Bools:
        _, lower, upper = self.evaluate_eta(points)
        return self.contradicted | ((lower < self.threshold) & (self.threshold <= upper))


class Certified(Method):
    """Cell means with a proved band and a proved bound on the excess risk.

    Parameters
    ----------
    domain : Box or Pool
        The sites that can be labeled.
    config : MethodConfig
        The learner's `budget`, `level` and `alpha`.
    holder : tuple of float
        (β, B) with 0 < β ≤ 1, such that |η(x) − η(x′)| ≤ B·‖x − x′‖∞^β on the unit cube.
    """

    name = "certified"
    title = "Certified"
    description = "Certified proves its band, given a Hölder bound."
    has_nested_active_sets = True
    bounds_risk = True
    needs_holder_bound = True
    max_smoothness = 1

    domain: Box | Pool

    def __init__(
        self, domain: Box | Pool, config: MethodConfig, holder: tuple[float, float] | None = None
    ) -> None:
        if holder is None or np.shape(holder) != (2,):
            raise ValueError(
                "method='certified' needs holder=(β, B), your bound |η(x) − η(x′)| ≤ B·‖x − x′‖^β."
            )
        self.smoothness, self.constant = map(float, holder)
        if not (0 < self.smoothness <= 1 and 0 < self.constant < math.inf):
            raise ValueError(f"holder=(β, B) needs 0 < β ≤ 1 and a finite B > 0, not {holder}.")
        self.domain, self.config = domain, config
        self.basis = Basis(domain.dimension, 0)
        self.uniform_distance = domain.dimension / (domain.dimension + 1)  # for uniform points

    def compute_bias(self, level: int, distance: Floats | float) -> Floats:
        """Bound the difference between η in a cell and its mean at the cell's labeled points."""
        return np.asarray(self.constant * (distance * 0.5**level) ** self.smoothness)

    def compute_noise_radius(self, level: int, counts: Ints | float) -> Floats:
        """Bound the deviation of a cell's mean label from its expectation, uniformly in time."""
        # Level m gets α/((m+1)(m+2)), divided equally among its cells.
        log_inverse_alpha = math.log((level + 1) * (level + 2) / self.config.alpha)
        log_inverse_alpha += self.domain.dimension * level * math.log(2)
        # ρ, fixed in advance, makes the sequence tightest where noise ≈ bias.
        mixture_precision = 1 + 2 / self.compute_bias(level, self.uniform_distance).clip(max=1) ** 2
        total = mixture_precision + np.asarray(counts)
        radius = np.sqrt(total * (np.log(total / mixture_precision) + 2 * log_inverse_alpha))
        return np.asarray(radius / np.maximum(counts, 1e-9))

    def update(self, previous: Certificate | None, data: LabeledData) -> Certificate:
        labels = data.signs
        region = previous.active_cells if previous else DyadicCells.make_grid(self.domain.dimension)
        layers = previous.layers if previous else ()
        contradicted = previous is not None and previous.contradicted
        threshold = self.config.threshold
        risk, mass, width = 0.0, 0.0, 0.0
        if len(region):
            fit = self._select_fit(region, data.points, labels)
            cells, means = fit.function.cells, fit.function.coefficients[:, 0]
            distance = _compute_max_distances(cells, data.points)
            lower, upper = self._compute_interval(cells.level, means, fit.counts, distance)
            if previous:
                previous_means, max_lower, min_upper = previous.evaluate_eta(cells.centers)
                lower, upper = np.maximum(lower, max_lower), np.minimum(upper, min_upper)
                means = np.where(fit.counts > 0, means, previous_means)
            if (lower > upper).any():
                contradicted = True
            else:
                means = means.clip(lower, upper)
            function = PiecewisePolynomial(cells, self.basis, means[:, None])
            layers = (*layers, Layer(function, means - lower, upper - means))
            is_active = (lower < threshold) & (threshold <= upper)
            masses = self.domain.compute_mass(cells)
            regret = np.where(means >= threshold, threshold - lower, upper - threshold)
            risk = float(masses[is_active] @ regret[is_active])
            mass = float(masses[is_active].sum())
            region, width = cells[is_active], float(np.average(upper - lower, weights=masses)) / 2
        if contradicted or self._detect_contradiction(data.points, labels, region.level + 3):
            cube = DyadicCells.make_grid(self.domain.dimension)
            return Certificate(layers, cube, 1.0, 1.0, math.inf, threshold, contradicted=True)
        return Certificate(layers, region, mass, width, risk, threshold, contradicted=False)

    def propose(
        self,
        estimate: Certificate | None,
        data: LabeledData,
        queried: Sites,
        max_count: int,
        rng: np.random.Generator,
    ) -> Sites:
        cells = estimate.active_cells if estimate else DyadicCells.make_grid(self.domain.dimension)
        size = max(64, math.isqrt(self.config.budget), len(data) // 2)
        return self.domain.sample_cells(cells, min(size, max_count), queried, rng)

    def _compute_half_width(
        self, level: int, counts: Ints | float, distance: Floats | float
    ) -> Floats:
        return self.compute_noise_radius(level, counts) + self.compute_bias(level, distance)

    def _compute_interval(
        self, level: int, means: Floats, counts: Ints, distance: Floats | float = 1
    ) -> tuple[Floats, Floats]:
        widths = self._compute_half_width(level, counts, distance)
        return (means - widths).clip(min=-1), (means + widths).clip(max=1)

    def _select_fit(self, region: DyadicCells, points: Floats, labels: Numbers) -> Projection:
        """Refine the level while that narrows the band of a typical cell."""
        best, min_width = None, math.inf
        for fit in ladder(self.domain, region, self.basis, points, labels, 1 / 8):
            typical_count = float(fit.counts @ fit.counts / max(fit.counts.sum(), 1))
            width = float(self._compute_half_width(fit.level, typical_count, self.uniform_distance))
            if best and width >= min_width:
                break
            best, min_width = fit, width
        assert best is not None
        return best

    def _detect_contradiction(self, points: Floats, labels: Numbers, max_level: int) -> bool:
        """Return whether two adjacent or nested cells have disjoint confidence intervals."""
        dimension = self.domain.dimension
        max_level = min(max_level, get_max_level(dimension))
        codes, counts = encode_cells(points, max_level), np.ones(len(labels))
        sums: Floats = labels.astype(float)
        max_lower, min_upper = np.full(len(labels), -1.0), np.ones(len(labels))
        for level in range(max_level, -1, -1):
            codes, cell = np.unique(codes, return_inverse=True)
            counts, sums = (np.bincount(cell, values).astype(float) for values in (counts, sums))
            lower, upper = self._compute_interval(level, sums / counts, counts.astype(np.int64))
            # Each cell's interval must intersect those of all its descendants.
            if (max_lower > upper[cell]).any() or (min_upper < lower[cell]).any():
                return True
            is_informative = (lower > -1) | (upper < 1)
            neighbor = DyadicCells(dimension, level, codes[is_informative]).find_face_neighbors()
            is_disjoint = lower[is_informative, None] > upper[is_informative][neighbor]
            if (is_disjoint & (neighbor >= 0)).any():
                return True
            np.maximum.at(lower, cell, max_lower)
            np.minimum.at(upper, cell, min_upper)
            max_lower, min_upper, codes = lower, upper, codes >> dimension
        return False


def _compute_max_distances(cells: DyadicCells, points: Floats) -> Floats:
    """Return, per cell, the maximum over x of the mean distance from x to its labeled points.

    The unit is the cell's side. The mean distance is convex, so its maximum is at a corner.
    """
    cell = cells.find_points(points)
    rows = np.flatnonzero(cell >= 0)
    cell = cell[rows]
    local = convert_to_local(cells, cell, take_rows(points, rows)).T
    totals = [
        np.bincount(cell, reduce(np.maximum, distances), len(cells))
        for distances in itertools.product(*((offset, 1 - offset) for offset in local))
    ]
    return np.asarray(np.max(totals, axis=0) / np.bincount(cell, minlength=len(cells)).clip(1))

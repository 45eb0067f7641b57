"""Algorithms 1 and 2 with a band that is usable at practical budgets.

The band decides which points are excluded. The fit and its standard error decide where in the
active set the labels go, so a wide band costs few labels.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from explorer.active.band import compute_band, get_band_level
from explorer.active.constants import CalibratedConstants
from explorer.active.domains import Box, Pool, make_golden_permutation
from explorer.active.layered import LayeredEstimate
from explorer.active.method import LabeledData, MethodConfig, Sites
from explorer.active.polynomials import Basis
from explorer.active.selection import LepskiComparison, compare_pilot_levels
from explorer.active.tree import TreeFit, fit_tree
from explorer.arrays import Bools, Floats
from explorer.problems.dyadic import DyadicCells, EncodedPoints, encode_cells

# Pairs (z, share): that share of a round is drawn where η̂ is within z·D standard errors of the
# threshold. The rest is drawn from the whole active set.
ALLOCATIONS: dict[str, tuple[tuple[float, float], ...]] = {
    "weighted": ((1.3, 0.4), (2.6, 0.3)),
    "uniform": (),
}
_MIN_GRID_BITS = 8  # the band is stored on at least about 2^8 cells
_MIN_TREE_BITS = 10  # log₂ of the cell count at the tree's finest candidate level
_MAX_TREE_BITS = 18
_PROBE_COUNTS = 2**10, 2**14  # the range of the number of points at which z is evaluated
_RISK_NODE_COUNT = 2**13


@dataclass(frozen=True, eq=False)
class CalibratedEstimate(LayeredEstimate):
    """`layers` describe the fit, one per level, with its standard error as their margins."""

    lepski: LepskiComparison  # the pilot's
    fit: TreeFit
    limits: Floats  # the band's lower and upper limit on each cell of `band_level`
    unscaled_limits: Floats  # those for band_scale = 1
    band_level: int
    label_count: int
    algorithm: CalibratedAlgorithm

    def evaluate_eta(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        lower, upper = self.limits.take(encode_cells(points, self.band_level), axis=1)
        return self.fit.evaluate(points)[0].clip(lower, upper), lower, upper

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        limits = self.limits.take(encode_cells(points, self.band_level), axis=1)
        lower, upper = (1 + limits[..., None]) / 2
        return lower, upper

    def compute_z_scores(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the distance from η̂ to the threshold in standard errors, and those errors."""
        eta, errors = self.fit.evaluate(points)
        return np.abs(eta - self.algorithm.config.threshold) / errors, errors

    @cached_property
    def risk(self) -> float:
        """The expected regret of the predicted class, if η is normal with mean η̂."""
        z, errors = self.compute_z_scores(self.algorithm.domain.get_nodes(_RISK_NODE_COUNT))
        # A split costs 2^d times the coefficients, so the bias that C_p tolerates grows with d.
        inflation = math.sqrt(self.algorithm.domain.dimension)
        z, errors = z / inflation, errors * inflation
        regrets = errors * (np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi) - z * ndtr(-z))
        # The second term is the mass between adjacent labels, which no fit resolves.
        return min(1.0, float(regrets.mean()) + 1 / self.label_count)


@dataclass(frozen=True)
class CalibratedAlgorithm:
    """Fit all labels so far, and intersect their band with the previous round's."""

    domain: Box | Pool
    config: MethodConfig
    basis: Basis
    constants: CalibratedConstants
    allocation: str

    def update(self, previous: CalibratedEstimate | None, data: LabeledData) -> CalibratedEstimate:
        labels, dimension = data.signs, self.domain.dimension
        points = EncodedPoints.encode(data.points, _MAX_TREE_BITS // dimension)
        if previous:
            comparison = previous.lepski
        else:
            comparison = compare_pilot_levels(
                self.domain, self.basis, data.points, labels, self.constants
            )
        resolution = previous.resolution if previous else comparison.chosen
        max_level = max(resolution + max(1, 3 // dimension), _MIN_TREE_BITS // dimension)
        max_level = min(max_level, points.level)
        fit = fit_tree(self.basis, points, labels, comparison.chosen, max_level, self.constants)

        band_level = max(get_band_level(len(labels), dimension), _MIN_GRID_BITS // dimension)
        grid = DyadicCells.make_grid(dimension, band_level)
        unscaled_limits = _upsample(compute_band(points, labels, self.config, self.constants), grid)
        if previous:
            unscaled_limits = unscaled_limits.clip(*_upsample(previous.unscaled_limits, grid))
        limits = self._scale_limits(unscaled_limits, grid, fit, previous)

        (lower, upper), masses = limits, self.domain.compute_mass(grid)
        is_active = (lower <= self.config.threshold) & (self.config.threshold <= upper)
        min_level = previous.active_cells.level if previous else 0
        active_cells, active_mass = self._cover_cells(grid, is_active, masses, min_level)
        weights = masses * is_active if active_mass else masses
        return CalibratedEstimate(
            layers=fit.make_layers(),
            active_cells=active_cells,
            active_mass=active_mass,
            band_width=float(np.average(upper - lower, weights=weights)) / 2,
            lepski=comparison,
            fit=fit,
            limits=limits,
            unscaled_limits=unscaled_limits,
            band_level=band_level,
            label_count=len(labels),
            algorithm=self,
        )

    def propose(
        self, estimate: CalibratedEstimate, queried: Sites, max_count: int, rng: np.random.Generator
    ) -> Sites:
        count = self.constants.get_round_size(estimate.label_count, max_count)
        sites = self.domain.empty_sites
        for cells, share in self._find_uncertain_cells(estimate, count, queried, rng):
            drawn = self.domain.sample_cells(cells, int(share * count), queried, rng)
            sites, queried = np.concatenate([sites, drawn]), self._exclude_sites(queried, drawn)
        drawn = self.domain.sample_cells(estimate.active_cells, count - len(sites), queried, rng)
        sites = np.concatenate([sites, drawn])
        # Interleave the sets, so that a prefix of the round represents all of them.
        return sites.take(make_golden_permutation(len(sites)), axis=0)

    def _scale_limits(
        self, limits: Floats, grid: DyadicCells, fit: TreeFit, previous: CalibratedEstimate | None
    ) -> Floats:
        """Apply `band_scale` about the fit. Excluded cells keep their limits, and stay excluded."""
        if self.constants.band_scale == 1:
            return limits
        center = fit.evaluate(grid.centers)[0].clip(*limits)
        scaled = (center + self.constants.band_scale * (limits - center)).clip(-1, 1)
        if previous:
            return np.where(previous.active(grid.centers), scaled, _upsample(previous.limits, grid))
        return np.asarray(scaled)

    def _exclude_sites(self, queried: Sites, drawn: Sites) -> Sites:
        """Add `drawn` to `queried` in a pool. A box ignores `queried`, so it needs no copy."""
        return np.concatenate([queried, drawn]) if isinstance(self.domain, Pool) else queried

    def _find_uncertain_cells(
        self, estimate: CalibratedEstimate, count: int, queried: Sites, rng: np.random.Generator
    ) -> Iterator[tuple[DyadicCells, float]]:
        """Yield each set of the allocation with its share, as small cells around random probes."""
        if not ALLOCATIONS[self.allocation]:
            return
        active, dimension = estimate.active_cells, self.domain.dimension
        probe_count = int(np.clip(2 * count, *_PROBE_COUNTS))
        points = self.domain.get_points(self.domain.sample_cells(active, probe_count, queried, rng))
        level = math.ceil(math.log2(probe_count / estimate.active_mass) / dimension) + 1
        level = max(level, active.level)
        z_scores, codes = estimate.compute_z_scores(points)[0], encode_cells(points, level)
        for max_z, share in ALLOCATIONS[self.allocation]:
            is_uncertain = z_scores <= max_z * self.constants.band_scale
            if is_uncertain.any():
                yield DyadicCells(dimension, level, np.unique(codes[is_uncertain])), share

    def _cover_cells(
        self, grid: DyadicCells, is_active: Bools, masses: Floats, min_level: int
    ) -> tuple[DyadicCells, float]:
        """Return the coarsest cover of the active cells that `cover` allows, and its mass."""
        is_active = is_active & (masses > 0)
        max_mass = self.constants.cover * masses[is_active].sum()
        for level in range(min_level, grid.level + 1):
            cover = DyadicCells.make_grid(grid.dimension, level)
            mask = is_active.reshape(len(cover), -1).any(axis=1)
            mass = masses.reshape(len(cover), -1)[mask].sum()
            if mass <= max_mass:
                break
        return cover[mask], min(1.0, float(mass))


def _upsample(limits: Floats, grid: DyadicCells) -> Floats:
    return limits.repeat(len(grid) // limits.shape[1], axis=1)

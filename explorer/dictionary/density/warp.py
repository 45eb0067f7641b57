"""The correction of a bivariate density's marginal at a bound.

Reflected normal atoms have slope 0 at a bound, which univariate atoms need not have. An increasing
map of each axis gives the bivariate fit the univariate fit's marginal, and preserves its copula.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.interpolate import pchip_interpolate
from scipy.special import ndtr

from explorer.arrays import Floats
from explorer.dictionary.density.bounded import BoundedDensity
from explorer.dictionary.density.normal import NormalMixture

KNOT_LEVELS = ndtr(np.linspace(-2.9, 2.9, 120))
GRID_LEVELS = ndtr(np.linspace(-3.5, 3.5, 100))
QUANTILE_SAMPLE_SIZE = 2000


@dataclass(frozen=True)
class AxisWarp:
    """A piecewise linear map of `knots` to `images`, with slope 1 beyond them."""

    knots: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))
    images: Floats = field(default_factory=lambda: np.array([0.0, 1.0]))

    def map_values(self, x: Floats) -> Floats:
        inner = x.clip(self.knots[0], self.knots[-1])
        return np.asarray(np.interp(inner, self.knots, self.images) + (x - inner))

    def compute_log_slopes(self, x: Floats) -> Floats:
        log_slopes = np.log(np.diff(self.images) / np.diff(self.knots))
        is_inside = (self.knots[0] <= x) & (x <= self.knots[-1])
        return np.asarray(is_inside * log_slopes[np.searchsorted(self.knots[1:-1], x)])

    @property
    def inverse(self) -> AxisWarp:
        return AxisWarp(self.images, self.knots)


def is_near_bound(column: Floats, weights: Floats, low: float, high: float) -> bool:
    """Return whether a bound is within half the 5–95% range of either end of that range."""
    lower, upper = np.quantile(column, [0.05, 0.95], weights=weights, method="inverted_cdf")
    return bool(min(lower - low, high - upper) <= (upper - lower) / 2)


def fit_axis_warp(
    joint: BoundedDensity, axis: int, target: BoundedDensity, rng: np.random.Generator
) -> AxisWarp:
    """Return the map of the quantiles of `target` to those of the marginal of `joint` on `axis`."""
    groups = [
        NormalMixture(group.weights, group.means[:, [axis]], variances[:, None, None] ** 0.5)
        for group in joint.groups
        for variances in [group.covariances[:, axis, axis]]
    ]
    marginal = BoundedDensity(list(groups), target.support, joint.tail_mass)
    grid, grid_levels = _tabulate_cdf(marginal, GRID_LEVELS, rng)
    knots, levels = _tabulate_cdf(target, KNOT_LEVELS, rng)
    is_covered = (grid_levels[0] < levels) & (levels < grid_levels[-1])
    knots, images = knots[is_covered], pchip_interpolate(grid_levels, grid, levels[is_covered])
    low, high = target.support.low[0], target.support.high[0]
    knots, images = np.r_[low, knots, high], np.r_[low, images, high]
    pairs = np.array([knots, images])[:, np.isfinite(knots)]
    is_increasing = (np.diff(pairs, prepend=-np.inf) > 0).all(axis=0)
    return AxisWarp(*pairs[:, is_increasing])


def _tabulate_cdf(
    density: BoundedDensity, levels: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return points near the quantiles at `levels`, and the strictly increasing cdf at them."""
    points = np.quantile(density.sample(QUANTILE_SAMPLE_SIZE, rng), levels)
    cdf = np.maximum.accumulate(density.cdf(points[:, None]))
    is_increasing = np.diff(cdf, prepend=0) > 1e-12
    return points[is_increasing], cdf[is_increasing]

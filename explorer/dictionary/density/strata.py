"""A distribution with point masses, as a mixture of strata.

In a stratum, each column is either fixed at a point mass or continuous. With two columns the
strata are points, lines parallel to an axis, and the plane.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from explorer.arrays import Bools, Floats
from explorer.dictionary.density.bounded import BoundedDensity, concatenate_weights
from explorer.dictionary.density.support import BoxSupport
from explorer.dictionary.density.warp import AxisWarp

POINT_MASS_FAMILY = "point mass"


@dataclass(frozen=True)
class Stratum:
    """`density` is that of the continuous columns, after standardizing and applying `warps`."""

    mass: float
    is_continuous: Bools
    center: Floats  # of a continuous column; the value of a fixed one
    scale: Floats  # of a continuous column; the resolution of a fixed one
    density: BoundedDensity | None
    warps: list[AxisWarp]

    def _standardize(self, rows: Floats) -> Floats:
        return np.asarray(((rows - self.center) / self.scale)[:, self.is_continuous])

    def compute_log_density(self, rows: Floats) -> Floats:
        """Return log(mass × density of the continuous columns). The fixed columns are ignored."""
        result = np.full(len(rows), np.log(self.mass))
        if self.density is None:
            return result
        pairs = list(zip(self.warps, self._standardize(rows).T, strict=True))
        result += self.density.log_pdf(np.transpose([warp.map_values(x) for warp, x in pairs]))
        result += sum(warp.compute_log_slopes(x) for warp, x in pairs)
        return np.asarray(result - np.log(self.scale[self.is_continuous]).sum())

    def log_pdf(self, rows: Floats, support: BoxSupport) -> Floats:
        """Return the log density with each fixed value spread over its resolution."""
        is_fixed, radius = ~self.is_continuous, self.scale / 2
        below = np.minimum(radius, self.center - support.low)[is_fixed]
        above = np.minimum(radius, support.high - self.center)[is_fixed]
        is_inside = BoxSupport(-below, above).contains((rows - self.center)[:, is_fixed])
        result = np.full(len(rows), -np.inf)
        if is_inside.any():
            log_volume = np.log(below + above).sum()
            result[is_inside] = self.compute_log_density(rows[is_inside]) - log_volume
        return result

    def cdf(self, rows: Floats) -> Floats:
        if self.density is None:
            return np.asarray(self.mass * (rows >= self.center)[:, 0])
        return self.mass * self.density.cdf(self._standardize(rows))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        points = np.zeros((size, len(self.center)))
        if self.density is not None and size:
            pairs = zip(self.warps, self.density.sample(size, rng).T, strict=True)
            points[:, self.is_continuous] = np.transpose(
                [warp.inverse.map_values(z) for warp, z in pairs]
            )
        return np.asarray(self.center + self.scale * points)

    def list_atoms(self) -> list[np.ndarray[Any, Any]]:
        """Return the atoms' weights, family names, means and covariances, in the data's units."""
        dimension, groups = len(self.center), self.density.groups if self.density else []
        weights = concatenate_weights(groups) if groups else np.ones(1)
        names = [group.family_name for group in groups for _ in group.weights]
        means = np.zeros((len(weights), dimension))
        covariances = np.zeros((len(weights), dimension, dimension))
        if groups:
            axes = np.flatnonzero(self.is_continuous)
            means[:, axes] = np.concatenate([group.means for group in groups])
            covariances[:, axes[:, None], axes] = np.concatenate([g.covariances for g in groups])
        return [
            self.mass * weights / weights.sum(),
            np.array(names or [POINT_MASS_FAMILY]),
            self.center + self.scale * means,
            np.outer(self.scale, self.scale) * covariances,
        ]


@dataclass(frozen=True)
class StratifiedDistribution:
    """A mixture of `strata` on `support`, rounded to integers in the columns `is_count`.

    The integer k stands for [k − ½, k + ½], so `support` may extend beyond `bounds` by ½.
    """

    strata: list[Stratum]
    support: BoxSupport
    bounds: BoxSupport
    is_count: Bools

    def log_pdf(self, rows: Floats) -> Floats:
        support, bounds = self.support, self.bounds
        mirrors = BoxSupport(  # the mass beyond a bound is reflected
            np.where(support.low < bounds.low, bounds.low, -np.inf),
            np.where(support.high > bounds.high, bounds.high, np.inf),
        )
        images = mirrors.reflect_points(rows)
        terms = [stratum.log_pdf(image, support) for stratum in self.strata for image in images]
        log_pdf = terms[0] if len(terms) == 1 else logsumexp(terms, axis=0)
        return np.where(bounds.contains(rows), log_pdf, -np.inf)

    def cdf(self, rows: Floats) -> Floats:
        rows = np.where(self.is_count, np.floor(rows) + 0.5, rows)
        return np.asarray(np.minimum(sum(stratum.cdf(rows) for stratum in self.strata), 1))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        masses = np.array([stratum.mass for stratum in self.strata])
        counts = rng.multinomial(size, masses / masses.sum()).tolist()
        pairs = zip(self.strata, counts, strict=True)
        rows = rng.permutation(np.concatenate([stratum.sample(n, rng) for stratum, n in pairs]))
        rows = np.where(self.is_count, np.floor(rows + 0.5).clip(0), rows)
        return np.asarray(rows.clip(self.bounds.low, self.bounds.high))

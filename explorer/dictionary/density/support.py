"""The support of a density: reflection at its bounds, and a heavy tail truncated to it."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import stdtr, stdtrit

from explorer.arrays import Bools, Floats

TAIL_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True)
class BoxSupport:
    """A box whose bounds may be infinite. Mass outside a bound is reflected into the box."""

    low: Floats
    high: Floats

    def contains(self, points: Floats) -> Bools:
        return np.asarray(((self.low <= points) & (points <= self.high)).all(axis=-1))

    @property
    def reflections(self) -> Floats:
        """The identity and each reflection, as matrices that act on z = (1, x)."""
        axis_maps = [
            [(0.0, 1.0)] + [(2 * bound, -1.0) for bound in bounds if np.isfinite(bound)]
            for bounds in zip(self.low, self.high, strict=True)
        ]
        shifts, signs = np.moveaxis(np.array(list(product(*axis_maps))), -1, 0)
        matrices = np.insert(signs, 0, 1, axis=1)[:, None] * np.eye(len(axis_maps) + 1)
        matrices[:, 1:, 0] = shifts
        return np.asarray(matrices)

    def reflect_moments(self, moments: Floats) -> Floats:
        """Apply each of `reflections` to the moments zzᵀ, along a new first axis."""
        matrices = self.reflections[:, None]
        return moments[None] if len(matrices) == 1 else matrices @ moments @ matrices.mT

    def reflect_points(self, points: Floats) -> Floats:
        """Apply each of `reflections` to `points`, along a new first axis."""
        matrices = self.reflections
        return np.asarray(matrices[:, None, 1:, 0] + points @ matrices[:, 1:, 1:])

    @property
    def extended_box(self) -> BoxSupport:
        """The union of the box and its reflections."""
        width = self.high - self.low
        return BoxSupport(self.low - width, self.high + width)

    def reflect_inward(self, points: Floats) -> Floats:
        """Map points of `extended_box` into the box."""
        below, above = np.maximum(self.low - points, 0), np.maximum(points - self.high, 0)
        return np.asarray(points + 2 * (below - above))

    def compute_tail_log_pdf(self, points: Floats) -> Floats:
        """Return the log density of Student's t on each axis, truncated to the box."""
        start, stop = stdtr(TAIL_DEGREES_OF_FREEDOM, [self.low, self.high])
        # Unlike `scipy.stats.t.logpdf`, this does not overflow for any finite point.
        log_pdf = -4 * np.log(np.hypot(np.sqrt(3), points)) + np.log(6 * np.sqrt(3) / np.pi)
        return np.asarray((log_pdf - np.log(stop - start)).sum(axis=-1))

    def compute_tail_cdf(self, points: Floats) -> Floats:
        start, stop = stdtr(TAIL_DEGREES_OF_FREEDOM, [self.low, self.high])
        return np.asarray((stdtr(TAIL_DEGREES_OF_FREEDOM, points) - start) / (stop - start))

    def sample_tail(self, size: int, rng: np.random.Generator) -> Floats:
        start, stop = stdtr(TAIL_DEGREES_OF_FREEDOM, [self.low, self.high])
        levels = rng.uniform(start, stop, (size, len(start)))
        return np.asarray(stdtrit(TAIL_DEGREES_OF_FREEDOM, levels))

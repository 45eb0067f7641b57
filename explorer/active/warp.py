"""Monotone transforms for variables that are skewed or have outliers."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats

_MIN_GAP = 0.1
_OUTLIER_OFFSETS = np.array([0.2, 0.3])  # of the nearest and the farthest, in ranges of the inliers


@dataclass(frozen=True, eq=False)
class QuantileWarp:
    """An increasing, piecewise-linear map of each axis onto [0, 1]."""

    knots: tuple[Floats, ...]  # (inputs, outputs) for each axis

    @classmethod
    def from_quantiles(
        cls, points: Floats, segment_count: int, strength: float = 1
    ) -> QuantileWarp:
        """Interpolate between the identity (`strength` 0) and the quantile transform (1)."""
        knots = []
        for column in np.sort(points, axis=0).T:
            # A segment that spanned a gap would compress the points on either side of it.
            gaps = np.flatnonzero(np.diff(column, prepend=0, append=1) > _MIN_GAP)
            edges = (np.append(gaps - 1, gaps) / (len(column) - 1)).clip(0, 1)
            probabilities = np.sort(np.append(np.linspace(0, 1, segment_count + 1), edges))
            quantiles = np.quantile(column, probabilities)
            quantiles[[0, -1]] = 0, 1
            inputs, inverse = np.unique(quantiles, return_inverse=True)
            ranks = np.bincount(inverse, probabilities) / np.bincount(inverse)
            ranks = (ranks - ranks[0]) / (ranks[-1] - ranks[0])
            knots.append(np.stack([inputs, inputs + strength * (ranks - inputs)]))
        return cls(tuple(knots))

    @classmethod
    def from_outliers(cls, values: Floats) -> QuantileWarp:
        """Scale each column linearly, except that its outliers are moved close to the rest."""
        knots = []
        for column in values.T:
            distinct = np.unique(column)  # a frequent sentinel value counts once
            lower, upper = -_find_tail_knots(-distinct[::-1]), _find_tail_knots(distinct)
            offsets = np.append(0, _OUTLIER_OFFSETS)
            outputs = np.append(-offsets[: len(lower)][::-1], 1 + offsets[: len(upper)])
            outputs = (outputs - outputs[0]) / np.ptp(outputs)
            knots.append(np.stack([np.append(lower[::-1], upper), outputs]))
        return cls(tuple(knots))

    def __call__(self, points: Floats) -> Floats:
        axes = zip(points.T, self.knots, strict=True)
        return np.array([np.interp(axis, *axis_knots) for axis, axis_knots in axes]).T


def _find_tail_knots(distinct: Floats) -> Floats:
    """Return the largest inlier of the sorted values, then the smallest and largest outlier if any.

    Outliers lie above a gap in the top quarter that is twice the range from the first quartile.
    """
    quartile_index = len(distinct) // 4
    start = max(len(distinct) - 2 - quartile_index, (len(distinct) - 1) // 2 + (len(distinct) < 3))
    tail = distinct[start:]
    ranges = tail[:-1] - distinct[min(quartile_index, start - 1)]
    gaps = np.flatnonzero(np.diff(tail) > 2 * ranges)
    return np.unique([*tail[gaps[0] : gaps[0] + 2], tail[-1]]) if len(gaps) else tail[-1:]

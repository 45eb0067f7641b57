"""Separate a sample's point masses, and fit a density to the continuous columns of each stratum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from explorer.arrays import Bools, Floats
from explorer.dictionary.density.adaptive import fit_adaptive_density
from explorer.dictionary.density.bounded import BoundedDensity
from explorer.dictionary.density.normal import NormalMixture
from explorer.dictionary.density.pilot import PilotSearch
from explorer.dictionary.density.strata import StratifiedDistribution, Stratum
from explorer.dictionary.density.support import BoxSupport
from explorer.dictionary.density.ties import (
    MIN_DISCRETE_COUNT,
    DistinctValues,
    find_count_columns,
    infer_frequencies,
)
from explorer.dictionary.density.warp import AxisWarp, fit_axis_warp, is_near_bound
from explorer.dictionary.solvers.mixture import Mixture

type PointMasses = tuple[Floats, Floats]  # values, and the fraction of the rows at each

MAX_Z_SCORE = 1e12  # in interquartile ranges from the median; points are clipped to it
MAX_POINT_MASSES = {1: 200, 2: 10}  # per column, by dimension; each line needs its own fit
MAX_COLLINEAR_POINTS = 20
MIN_COARSE_MODE_MASS = 0.05  # below it, a smooth density resolves every integer
SIGNIFICANCE_LEVEL = 0.1
MIN_MAJOR_STRATUM_MASS = 0.4
UNSEEN_MASS = 1e-3  # in observations; keeps the log density finite if no stratum is continuous


@dataclass(frozen=True)
class _Subsample:
    rows: Floats
    resolutions: Floats  # of each entry of `rows`
    weights: Floats
    frequencies: Floats
    is_continuous: Bools

    def select_frequencies(self, frequencies: Floats) -> _Subsample:
        """Return the subsample with `frequencies` observations of each row."""
        rows = frequencies > 0
        weights = (self.weights * (frequencies / self.frequencies))[rows]
        arrays = self.rows[rows], self.resolutions[rows], weights, frequencies[rows]
        return _Subsample(*arrays, self.is_continuous)


class StrataFitter:
    """Fits one sample. `mixtures` collects the solutions, from the largest stratum down."""

    def __init__(
        self, penalty: float | None, max_components: int, rng: np.random.Generator
    ) -> None:
        self.penalty, self.max_components, self.rng = penalty, max_components, rng
        self.mixtures: list[Mixture] = []

    def fit(self, rows: Floats, weights: Floats, bounds: BoxSupport) -> StratifiedDistribution:
        frequencies = infer_frequencies(rows, weights)
        columns = [DistinctValues.from_column(column, frequencies) for column in rows.T]
        resolutions = np.transpose([column.point_widths[column.inverse] for column in columns])
        sample = _Subsample(rows, resolutions, weights, frequencies, np.ones(len(columns), bool))
        max_count, point_masses = MAX_POINT_MASSES[len(columns)], []
        for axis, column in enumerate(columns):
            fractions = column.estimate_point_fractions(max_count)
            masses = column.values[fractions > 0], fractions[fractions > 0]
            if _is_coarse_count_column(column, max_count):
                smooth = self._fit_marginal(sample, axis, masses, bounds)
                if _is_fit_rejected(smooth, column, weights):
                    values = column.values[column.counts >= MIN_DISCRETE_COUNT]
                    masses = values, np.ones(len(values))
                elif len(columns) == 1:
                    return smooth
            point_masses.append(masses)
        self.mixtures.clear()
        return self._fit_strata(sample, point_masses, bounds)

    def _fit_marginal(
        self, sample: _Subsample, axis: int, point_masses: PointMasses, bounds: BoxSupport
    ) -> StratifiedDistribution:
        rows, is_auxiliary = sample.rows[:, [axis]], sample.rows.shape[1] > 1
        marginal = replace(
            sample, rows=rows, resolutions=np.ones_like(rows), is_continuous=np.ones(1, bool)
        )
        box = BoxSupport(bounds.low[[axis]], bounds.high[[axis]])
        return self._fit_strata(marginal, [point_masses], box, is_auxiliary)

    def _fit_strata(
        self,
        sample: _Subsample,
        point_masses: list[PointMasses],
        bounds: BoxSupport,
        is_auxiliary: bool = False,
    ) -> StratifiedDistribution:
        is_count = find_count_columns(sample.rows)
        support = _make_support(sample.rows, bounds, is_count)
        if len(is_count) > 1 and _is_collinear(_standardize(sample, support)[2]):
            raise ValueError(
                "The two columns are collinear, so their density is undefined. Use one."
            )
        parts = [sample]
        for axis, masses in enumerate(point_masses):
            parts = [new for part in parts for new in _split_sample(part, axis, *masses)]
        parts = [new for part in parts for new in _fix_degenerate_columns(part, support)]
        parts.sort(key=lambda part: -part.weights.sum())
        strata = [
            self._fit_stratum(part, support, sample.weights.sum(), is_auxiliary) for part in parts
        ]
        if not any(stratum.is_continuous.all() for stratum in strata):
            center, scale, _, scaled_support = _standardize(sample, support)
            mass, dimension = UNSEEN_MASS / sample.frequencies.sum(), len(is_count)
            atom = NormalMixture(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None])
            density, warps = BoundedDensity([atom], scaled_support, 0.5), [AxisWarp()] * dimension
            strata = [replace(stratum, mass=(1 - mass) * stratum.mass) for stratum in strata]
            strata.append(Stratum(mass, sample.is_continuous, center, scale, density, warps))
        return StratifiedDistribution(strata, support, bounds, is_count)

    def _fit_stratum(
        self, sample: _Subsample, support: BoxSupport, total_weight: float, is_auxiliary: bool
    ) -> Stratum:
        center, scale, points, support = _standardize(sample, support)
        mass, dimension = float(sample.weights.sum() / total_weight), points.shape[1]
        if not dimension:
            return Stratum(mass, sample.is_continuous, center, scale, None, [])

        def fit_axes(axes: list[int]) -> BoundedDensity:
            box = BoxSupport(support.low[axes], support.high[axes])
            arrays = points[:, axes], sample.weights, sample.frequencies
            is_minor = is_auxiliary or mass < MIN_MAJOR_STRATUM_MASS or len(axes) < dimension
            search = PilotSearch(self.max_components, is_minor)
            density, mixture = fit_adaptive_density(*arrays, box, self.penalty, search, self.rng)
            self.mixtures.append(mixture)
            return density

        density, warps = fit_axes(list(range(dimension))), [AxisWarp()] * dimension
        for axis in range(dimension) if dimension > 1 else []:
            limits = support.low[axis], support.high[axis]
            if is_near_bound(points[:, axis], sample.weights, *limits):
                warps[axis] = fit_axis_warp(density, axis, fit_axes([axis]), self.rng)
        return Stratum(mass, sample.is_continuous, center, scale, density, warps)


def _is_coarse_count_column(column: DistinctValues, max_count: int) -> bool:
    """Return whether `column` holds counts, of which at most `max_count` are frequent."""
    frequent_count = np.count_nonzero(column.counts >= MIN_DISCRETE_COUNT)
    is_coarse = column.counts.max() > MIN_COARSE_MODE_MASS * column.counts.sum()
    return bool(find_count_columns(column.values) and is_coarse and 0 < frequent_count <= max_count)


def _is_fit_rejected(fit: StratifiedDistribution, column: DistinctValues, weights: Floats) -> bool:
    """Apply the Freeman–Tukey test to the frequent values of a count column."""
    is_frequent = column.counts >= MIN_DISCRETE_COUNT
    values = column.values[is_frequent, None]
    expected = fit.cdf(values) - fit.cdf(values - 1)
    observed = np.bincount(column.inverse, weights)[is_frequent] / weights.sum()
    statistic = 4 * column.counts.sum() * np.sum((observed**0.5 - np.abs(expected) ** 0.5) ** 2)
    return bool(chdtrc(len(values), statistic) < SIGNIFICANCE_LEVEL)


def _make_support(rows: Floats, bounds: BoxSupport, is_count: Bools) -> BoxSupport:
    """Return `bounds` with those of counts at half-integers, and a bound for counts near 0."""
    is_near_zero = rows.min(axis=0) <= np.ptp(rows, axis=0)
    low = np.ceil(np.where(is_near_zero, bounds.low.clip(0), bounds.low)) - 0.5
    high = np.floor(bounds.high) + 0.5
    return BoxSupport(np.where(is_count, low, bounds.low), np.where(is_count, high, bounds.high))


def _split_sample(
    sample: _Subsample, axis: int, values: Floats, fractions: Floats
) -> Iterator[_Subsample]:
    """Yield the given fraction of the observations at each of `values`, and then the rest."""
    remaining = sample.frequencies
    is_continuous = sample.is_continuous & (np.arange(len(sample.is_continuous)) != axis)
    for value, fraction in zip(values, fractions, strict=True):
        cumulative = np.cumsum(sample.frequencies * (sample.rows[:, axis] == value))
        frequencies = np.diff(np.round(fraction * cumulative), prepend=0)
        if frequencies.any():
            remaining = remaining - frequencies
            yield replace(sample.select_frequencies(frequencies), is_continuous=is_continuous)
    if remaining.any():
        yield sample.select_frequencies(remaining) if len(values) else sample


def _fix_degenerate_columns(sample: _Subsample, support: BoxSupport) -> Iterator[_Subsample]:
    """Fix the constant columns of `sample`, or split a few collinear rows into points."""
    sample = replace(sample, is_continuous=sample.is_continuous & (np.ptp(sample.rows, axis=0) > 0))
    if sample.is_continuous.sum() < 2 or not _is_collinear(_standardize(sample, support)[2]):
        yield sample
        return
    values = np.unique(sample.rows[:, 0])
    if len(values) > MAX_COLLINEAR_POINTS:
        raise ValueError("The two columns are collinear, except at point masses. Use one.")
    for part in _split_sample(sample, 0, values, np.ones(len(values))):
        yield from _fix_degenerate_columns(part, support)


def _standardize(
    sample: _Subsample, support: BoxSupport
) -> tuple[Floats, Floats, Floats, BoxSupport]:
    """Return the center and scale of a `Stratum`, and its continuous points and their support."""
    center, scale, axes = sample.rows[0].copy(), sample.resolutions[0].copy(), sample.is_continuous
    for axis in np.flatnonzero(axes):  # the quartiles of distinct values are never equal
        lower, center[axis], upper = np.quantile(np.unique(sample.rows[:, axis]), [0.25, 0.5, 0.75])
        scale[axis] = upper - lower
    limits = ((np.array([support.low, support.high]) - center) / scale)[:, axes]
    limits[np.abs(limits) >= MAX_Z_SCORE**4] *= np.inf
    # Rounding makes the points, and therefore the random folds, independent of the units.
    points = ((sample.rows - center) / scale)[:, axes].clip(-MAX_Z_SCORE, MAX_Z_SCORE).round(10)
    return center, scale, points, BoxSupport(*limits)


def _is_collinear(points: Floats) -> bool:
    directions = points / (1 + np.abs(points).sum(axis=1, keepdims=True))  # bounds the outliers
    return bool(np.linalg.matrix_rank(directions.T @ directions, rtol=1e-14) < points.shape[1])

"""Thresholds and slopes in the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.active.threshold.estimate import IntensityAxis, ThresholdEstimate
from explorer.active.units import PointsLike, Units
from explorer.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

# Shown on pages and by the commands.
THRESHOLD_STATUSES = {
    "in_range": "The threshold is estimated to lie within the range.",
    "below_range": "The threshold is estimated to lie below the range.",
    "above_range": "The threshold is estimated to lie above the range.",
    "contradiction": "The answers contradict the stated direction, positive label or guess rate.",
    "no_data": "There are no answers yet.",
}


@dataclass(frozen=True, eq=False)
class ThresholdReport:
    """An immutable view of one fit, which any thread may read. See `ActiveLearner`."""

    units: Units
    estimate: ThresholdEstimate | None
    axis: IntensityAxis

    def estimate_threshold(self, at: PointsLike | None = None) -> DataFrame:
        return make_frame(self.compute_columns(self.parse_contexts(at)), at)

    def estimate_slope(self, at: PointsLike | None = None) -> DataFrame:
        contexts = self.parse_contexts(at)
        columns, slopes = self.compute_columns(contexts), np.full((3, len(contexts)), np.nan)
        if self.estimate is not None:
            values = np.tile(columns["threshold"][:, None], self.units.dimension)
            ranges = self.units.compute_local_ranges(values)[:, self.axis.index]
            slopes = self.estimate.compute_slopes(contexts) / ranges
            slopes = slopes if self.axis.is_increasing else -slopes[[0, 2, 1]]
            slopes[:, columns["status"] != "in_range"] = np.nan
        return make_frame(dict(zip(("slope", "lower", "upper"), slopes, strict=True)), at)

    def compute_columns(self, contexts: Floats) -> dict[str, Any]:
        """Return the columns of `estimate_threshold` at `contexts`, in the unit cube."""
        estimate = self.estimate
        if estimate is None or estimate.is_direction_contradicted:
            center, lower, upper = np.outer([np.nan, -np.inf, np.inf], np.ones(len(contexts)))
            status = np.full(len(contexts), "contradiction" if estimate else "no_data")
        else:
            center, *limits = map(self.axis.orient_values, estimate.compute_interval(contexts))
            lower, upper = np.sort(limits, axis=0)
            status = np.select([center < 0, center > 1], ["below_range", "above_range"], "in_range")
        center, lower, upper = map(self._convert_coordinates, (center.clip(0, 1), lower, upper))
        return {"threshold": center, "lower": lower, "upper": upper, "status": status}

    def parse_contexts(self, at: PointsLike | None) -> Floats:
        """Validate the values of the other variables, and return them in the unit cube."""
        units, index = self.units, self.axis.index
        names = [name for axis, name in enumerate(units.display_names) if axis != index]
        if not names:
            if at is not None:
                raise ValueError("at must be None, because there is no other variable.")
            return np.empty((1, 0))
        if at is None:
            raise ValueError(f"at must give the values of {names}.")
        if getattr(at, "ndim", 0) == 1 and names == [str(getattr(at, "name", ""))]:
            at = np.asarray(at)  # a Series that is the other variable's column
        if units.names and isinstance(at, Mapping):  # a scalar applies to every row
            try:
                at = dict(zip(at, np.broadcast_arrays(*at.values()), strict=True))
            except ValueError:
                raise ValueError("The columns of at differ in length.") from None
        other_names = units.names and units.names[:index] + units.names[index + 1 :]
        others = Units(np.delete(units.low, index), np.delete(units.high, index), other_names)
        values = np.insert(others.parse_points(at), index, units.low[index], axis=1)
        units.check_bounds(values)
        return np.delete(units.to_cube(values), index, axis=1)

    def _convert_coordinates(self, coordinates: Floats) -> Floats:
        """Return the values in the user's units, extrapolated beyond the bounds."""
        values = self.units.unscale_axis(self.axis.index, coordinates)
        return np.asarray(np.where(coordinates == 1, self.units.high[self.axis.index], values))


@dataclass(frozen=True, eq=False)
class IntervalCriterion:
    """Is met when the interval is narrow at every node where the threshold may be in range."""

    units: Units
    index: int
    max_width: float | None
    max_ratio: float | None

    def __post_init__(self) -> None:
        limits = ("interval_width", self.max_width, 0), ("interval_ratio", self.max_ratio, 1)
        for name, value, minimum in limits:
            if value is not None and not (isinstance(value, Real) and minimum < value < np.inf):
                raise ValueError(f"{name} must be a finite number above {minimum}, not {value!r}.")
        if self.max_ratio is not None and self.units.low[self.index] < 0:
            raise ValueError("interval_ratio needs a variable that is never negative.")

    def __call__(self, estimate: ThresholdEstimate) -> bool:
        contexts = estimate.axis.split_points(estimate.nodes)[1]
        report = ThresholdReport(self.units, estimate, estimate.axis)
        columns = report.compute_columns(contexts[: 128 if contexts.size else 1])
        lower, upper, index = columns["lower"], columns["upper"], self.index
        is_relevant = (lower < self.units.high[index]) & (upper > self.units.low[index])
        lower, upper = lower[is_relevant], upper[is_relevant]
        return bool(
            is_relevant.any()
            and (self.max_width is None or (upper - lower <= self.max_width).all())
            and (self.max_ratio is None or (upper <= self.max_ratio * lower).all())
        )


def make_frame(columns: Mapping[str, Any], at: PointsLike | None = None) -> DataFrame:
    """Return `columns` as a DataFrame, with the index of `at` if that is a DataFrame."""
    import pandas as pd

    return pd.DataFrame(columns, index=at.index if isinstance(at, pd.DataFrame) else None)

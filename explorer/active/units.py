"""Conversion between the user's units and the unit cube."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from explorer.active.warp import QuantileWarp
from explorer.arrays import Bools, Floats
from explorer.problems.marginal import check_dimension

if TYPE_CHECKING:
    from pandas import DataFrame

type BoundsLike = ArrayLike | Mapping[Any, tuple[float, float]]
type Variable = Any  # a name, or a zero-based index
type PointsLike = ArrayLike | DataFrame | Mapping[Any, ArrayLike]


@dataclass(frozen=True, eq=False)
class Units:
    """The range of each variable, and its name if the user gave one."""

    low: Floats
    high: Floats
    names: tuple[Any, ...] | None
    warp: QuantileWarp | None = None  # applied after scaling; only for a pool
    outlier_warp: QuantileWarp | None = None  # replaces the scaling; only for a pool
    log_axes: tuple[int, ...] = ()  # on which the unit cube is linear in the logarithm
    choices: Mapping[int, Floats] = field(default_factory=dict)  # sorted allowed values, by axis

    @classmethod
    def from_bounds(cls, bounds: BoundsLike) -> Units:
        names = tuple(bounds) if isinstance(bounds, Mapping) else None
        ranges = _to_float_array(list(bounds.values()) if isinstance(bounds, Mapping) else bounds)
        if ranges.ndim != 2 or ranges.shape[1] != 2:
            raise ValueError("bounds needs one (low, high) pair for each variable: [(0, 1), …].")
        check_dimension(len(ranges))
        units = cls(ranges[:, 0], ranges[:, 1], names)
        for axis, (low, high) in enumerate(ranges):
            if not 0 < high - low < np.inf:
                raise ValueError(
                    f"{units._name_column(axis)} needs finite low < high, not {low:g} and {high:g}."
                )
        return units

    @classmethod
    def from_table(cls, table: Any) -> tuple[Units, Floats]:
        """Return the ranges of the columns of `table`, and its validated values."""
        shape = np.shape(table)
        if len(shape) not in (1, 2) or shape[0] < 2:
            raise ValueError(f"X must be a table of at least two rows, not of shape {shape}.")
        dimension = shape[1] if len(shape) == 2 else 1
        check_dimension(dimension)
        names = tuple(table.columns) if hasattr(table, "columns") else None
        if names and len(set(names)) < len(names):
            raise ValueError(f"X has duplicate column names: {list(names)}.")
        values = cls(np.zeros(dimension), np.ones(dimension), names).parse_points(table)
        units = cls(values.min(axis=0), values.max(axis=0), names)
        for axis in np.flatnonzero(units.low == units.high).tolist():
            raise ValueError(
                f"{units._name_column(axis)} is constant ({units.low[axis]:g}). Leave it out."
            )
        return units, values

    def with_log_scale(self, variables: Variable | Iterable[Variable]) -> Units:
        """Return units in which `variables`, or one variable, have logarithmic axes."""
        if isinstance(variables, str) or not isinstance(variables, Iterable):
            variables = [variables]
        axes = sorted({self.find_axis(variable, "log_scale") for variable in variables})
        for axis in axes:
            if self.low[axis] <= 0:
                raise ValueError(
                    f"{self._name_column(axis)} is in log_scale, so its lower bound must be "
                    f"positive, not {self.low[axis]:g}."
                )
        return replace(self, log_axes=tuple(axes))

    def with_choices(self, choices: Mapping[Variable, Iterable[float]]) -> Units:
        """Return units in which each variable in `choices` has only the listed values."""
        if not isinstance(choices, Mapping):
            raise ValueError("choices must map variables to their values: {'size': [1, 2, 4]}.")
        by_axis = {}
        for variable, listed in choices.items():
            axis = self.find_axis(variable, "choices")
            subject = f"choices[{variable!r}]"
            if axis in by_axis:
                raise ValueError(f"{subject} repeats a variable.")
            listed = list(listed) if isinstance(listed, Iterable) else [listed]
            values = np.unique(_to_float_array(listed, subject))
            if len(values) < 2 or not np.isfinite(values).all():
                raise ValueError(f"{subject} needs two or more distinct finite values.")
            points = np.tile(self.low, (len(values), 1))
            points[:, axis] = values
            if len(outside := values[self.find_out_of_bounds(points)[:, axis]]):
                raise ValueError(
                    f"{subject} contains {outside[0]:g}, outside the bounds "
                    f"[{self.low[axis]:g}, {self.high[axis]:g}]."
                )
            by_axis[axis] = values
        return replace(self, choices=dict(sorted(by_axis.items())))

    def find_axis(self, variable: Variable, parameter: str) -> int:
        """Return the index of `variable`. A name takes precedence over an equal index."""
        if not isinstance(variable, bool | np.bool_):
            if self.names and variable in self.names:
                return self.names.index(variable)
            if isinstance(variable, int | np.integer) and 0 <= variable < self.dimension:
                return int(variable)
        names = f"one of {list(self.names)} or " if self.names else ""
        raise ValueError(
            f"{parameter} has {variable!r}, which is not {names}an index from 0 to "
            f"{self.dimension - 1}."
        )

    @property
    def dimension(self) -> int:
        return len(self.low)

    @property
    def display_names(self) -> list[str]:
        names = self.names or (f"x{axis + 1}" for axis in range(self.dimension))
        return [str(name) for name in names]

    def _name_column(self, axis: int) -> str:
        return f"Column {self.names[axis]!r}" if self.names else f"Column {axis}"

    def parse_points(self, table: Any) -> Floats:
        """Return a validated copy of shape (n_points, n_features), in column-major order."""
        if self.names and hasattr(table, "keys"):
            if missing := [name for name in self.names if name not in table]:
                raise ValueError(f"The columns {missing} are missing.")
            columns = [_to_float_array(table[name], f"Column {name!r}") for name in self.names]
            values = np.array(columns).reshape(self.dimension, -1).T
        else:
            values = _to_float_array(table)
        if values.ndim < 2 and (self.dimension == 1 or values.size in (0, self.dimension)):
            values = values.reshape(-1, self.dimension)
        if values.ndim != 2 or values.shape[1] != self.dimension:
            raise ValueError(f"Points need {self.dimension} columns, not the shape {values.shape}.")
        if not np.isfinite(values).all():
            row, axis = map(int, np.argwhere(~np.isfinite(values))[0])
            raise ValueError(
                f"{self._name_column(axis)} is {values[row, axis]} in row {row}; it must be finite."
            )
        return values

    def find_out_of_bounds(self, values: Floats) -> Bools:
        """Return which elements of `values` are outside their variable's range."""
        low, high = (1e-9 * self.compute_local_ranges(limit) for limit in (self.low, self.high))
        return (values < self.low - low) | (values > self.high + high)

    def compute_local_ranges(self, values: Floats) -> Floats:
        """Return the derivative of `from_cube` at `values`: high − low on a linear axis."""
        ranges = np.broadcast_to(self.high - self.low, values.shape).copy()
        for axis in self.log_axes:
            ranges[..., axis] = values[..., axis] * np.log(self.high[axis] / self.low[axis])
        return ranges

    def check_bounds(self, values: Floats) -> None:
        if (is_outside := self.find_out_of_bounds(values)).any():
            row, axis = np.argwhere(is_outside)[0].tolist()
            raise ValueError(
                f"{self._name_column(axis)} is {values[row, axis]:g} in row {row}, "
                f"outside the bounds [{self.low[axis]:g}, {self.high[axis]:g}]."
            )

    def to_cube(self, values: Floats) -> Floats:
        if self.outlier_warp:
            points = self.outlier_warp(values)
        else:
            points = values - self.low
            points /= self.high - self.low
            for axis in self.log_axes:
                points[..., axis] = self._scale_axis(axis, values[..., axis])
            points.clip(0, 1, out=points)
        return self.warp(points) if self.warp else points

    def _scale_axis(self, axis: int, values: Floats) -> Floats:
        low, high = self.low[axis], self.high[axis]
        values = values.clip(low, high)
        if axis in self.log_axes:
            return np.asarray(np.log(values / low) / np.log(high / low))
        return np.asarray((values - low) / (high - low))

    def unscale_axis(self, axis: int, coordinates: Floats) -> Floats:
        """Return one variable's values at `coordinates`, extrapolated beyond [0, 1]."""
        low, high = self.low[axis], self.high[axis]
        if axis in self.log_axes:
            return np.asarray(low * (high / low) ** coordinates)
        return np.asarray(low + (high - low) * coordinates)

    @property
    def cube_choices(self) -> dict[int, Floats]:
        return {axis: self._scale_axis(axis, values) for axis, values in self.choices.items()}

    def fit_outlier_warp(self, values: Floats) -> Units:
        """Return units in which the outliers of `values` do not compress the other rows."""
        warp = QuantileWarp.from_outliers(values)
        has_outliers = any(knots.shape[1] > 2 for knots in warp.knots)
        return replace(self, outlier_warp=warp) if has_outliers else self

    def fit_quantile_warp(self, values: Floats) -> Units:
        """Return units in which each column of `values` has a density of at most 4."""
        sample = self.to_cube(values[:: 1 + len(values) // 2**14])
        warp = QuantileWarp.from_quantiles(sample, segment_count=64, strength=0.25)
        return replace(self, warp=warp)

    def from_cube(self, points: Floats) -> Floats:
        values = points * (self.high - self.low)
        values += self.low
        for axis in self.log_axes:
            values[..., axis] = self.unscale_axis(axis, points[..., axis])
        np.minimum(values, self.high, out=values)
        for axis, scaled in self.cube_choices.items():  # a choice comes back without rounding error
            indices = np.searchsorted(scaled[:-1], points[..., axis] - 1e-12)
            is_choice = np.abs(scaled[indices] - points[..., axis]) <= 1e-12
            values[..., axis] = np.where(is_choice, self.choices[axis][indices], values[..., axis])
        return values

    def format_points(self, values: Floats) -> Floats | DataFrame:
        """Return `values`, as a DataFrame if the variables have names."""
        if not self.names:
            return values
        import pandas as pd

        return pd.DataFrame(values, columns=list(self.names))


def _to_float_array(table: Any, subject: str = "Every variable") -> Floats:
    try:
        if getattr(getattr(table, "dtype", None), "kind", "") in ("M", "m"):
            raise TypeError("convert dates and durations to a unit of your choice")
        return np.array(table, dtype=float, order="F")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{subject} must hold numbers: {error}.") from None

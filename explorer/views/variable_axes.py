"""A user's variable on a plot's axis and in text, on a linear or a logarithmic scale."""

import math
from typing import Literal

import numpy as np
from bokeh.models import BasicTicker, BasicTickFormatter, LinearScale, LogScale

from explorer.active.slices import GridSlice
from explorer.active.units import Units
from explorer.arrays import Floats
from explorer.views.plot import Plot, escape_axis_label, set_log_ticks, set_range

AXIS_MARGIN = 0.015  # as a fraction of the range


def compute_axis_limits(units: Units, axis: int) -> tuple[float, float]:
    low, high = float(units.low[axis]), float(units.high[axis])
    if axis in units.log_axes:
        factor = (high / low) ** AXIS_MARGIN
        return low / factor, high * factor
    return low - AXIS_MARGIN * (high - low), high + AXIS_MARGIN * (high - low)


def show_variable(plot: Plot, direction: Literal["x", "y"], units: Units, axis: int) -> None:
    """Give an axis of `plot` the name, the range and the scale of variable `axis`."""
    figure, is_log = plot.figure, axis in units.log_axes
    (plot_axis,) = figure.below if direction == "x" else figure.left
    set_range(getattr(figure, f"{direction}_range"), *compute_axis_limits(units, axis))
    plot_axis.axis_label = escape_axis_label(units.display_names[axis])
    if is_log == isinstance(getattr(figure, f"{direction}_scale"), LogScale):
        return
    setattr(figure, f"{direction}_scale", LogScale() if is_log else LinearScale())
    if is_log:
        set_log_ticks(plot_axis)
    else:
        plot_axis.update(ticker=BasicTicker(), formatter=BasicTickFormatter())


def format_coordinate(units: Units, axis: int, value: float, clip: bool = True) -> str:
    """Format `value` to about 1e-3 of its variable's local range. A choice is not rounded."""
    if value in units.choices.get(axis, ()):
        return f"{value:.12g}"
    scale = units.compute_local_ranges(np.full(units.dimension, float(value)))[axis]
    rounded = round(float(value), 3 - math.floor(math.log10(scale) + 0.3))
    if clip:
        rounded = min(max(rounded, units.low[axis]), units.high[axis])
    return f"{rounded + 0.0:.12g}"


def describe_anchor(units: Units, anchor: tuple[float, ...], *free_axes: int) -> str:
    """Return " at a = 1, b = 2" for the variables other than `free_axes`, or "" if none."""
    fixed_values = [
        f"{name} = {format_coordinate(units, axis, anchor[axis])}"
        for axis, name in enumerate(units.display_names)
        if axis not in free_axes
    ]
    return f" at {', '.join(fixed_values)}" if fixed_values else ""


def compute_proximity(grid: GridSlice, points: Floats) -> Floats:
    """Return 1 for a point on the slice, decreasing linearly to 0 at half a range from it."""
    return np.asarray((1 - 2 * np.abs(grid.compute_offsets(points)).max(axis=1, initial=0)).clip(0))

"""Plots and headlines for a threshold run, in the user's units and class names."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from bokeh.models import NumeralTickFormatter

from explorer.active.threshold_snapshot import (
    ResponseCurve,
    ThresholdSlice,
    ThresholdSnapshot,
    ThresholdTrack,
)
from explorer.active.units import Units
from explorer.arrays import Floats
from explorer.views.blocks import Headline, Markup, escape_text, make_grid
from explorer.views.class_styles import CLASS_COLORS, CLASS_MARKERS
from explorer.views.image import ImageLayer
from explorer.views.numbers import format_number
from explorer.views.plot import ColorScale, Plot, set_data, set_range
from explorer.views.theme import BLUE, GREEN, GREY, RED, SEQUENTIAL
from explorer.views.variable_axes import (
    compute_axis_limits,
    compute_proximity,
    describe_anchor,
    format_coordinate,
    show_variable,
)

MAX_PLOTTED_TRIALS = 3_000  # the latest ones
_UNIT_RANGES: dict[str, Any] = {"x_range": (0, 1), "y_range": (-0.04, 1.04)}


def _clip_to_axis(snapshot: ThresholdSnapshot, values: Floats) -> Floats:
    return values.clip(*compute_axis_limits(snapshot.base.units, snapshot.axis))


class ResponseCurvePlot(Plot):
    """Draws a `ResponseCurve`."""

    def __init__(self, height: int = 400) -> None:
        super().__init__("", " ", "chance", height, **_UNIT_RANGES)
        self.figure.yaxis.formatter = NumeralTickFormatter(format="0%")
        self.band = self.add_layer(
            "varea", "x", "y1", "y2", legend="pointwise band", color=BLUE, alpha=0.18
        )
        self.level = self.add_layer("hspan", "y", color=GREY, line_width=1, line_dash="dashed")
        self.curve = self.add_layer("line", "x", "y", legend="fit", color=BLUE)
        self.bars = self.add_layer("segment", "x0", "y0", "x1", "y1", color=GREY, line_width=1)
        self.bins = self.add_layer("scatter", "x", "y", "size", legend="answers", color=GREY)
        self.interval = self.add_layer(
            "line", "x", "y", legend="threshold", color=GREEN, line_width=4
        )
        self.threshold = self.add_layer("scatter", "x", "y", marker="diamond", size=15, color=GREEN)

    def update(self, curve: ResponseCurve) -> None:
        snapshot, profile, values = curve.snapshot, curve.profile, curve.values
        units, level, x = snapshot.base.units, snapshot.base.level, profile.grid.ticks[0]
        status, centers = values.status[0], curve.centers
        has_fit = status not in ("no_data", "contradiction")
        self.update_layer(self.curve, has_fit and {"x": x, "y": profile.probability[:, 0]})
        self.update_layer(
            self.band, has_fit and {"x": x, "y1": profile.lower[:, 0], "y2": profile.upper[:, 0]}
        )
        sizes = 4 + 9 * np.sqrt(curve.counts / curve.counts.max(initial=10))
        bins = {"x": centers, "y": curve.positive_counts / curve.counts, "size": sizes}
        self.update_layer(self.bins, len(centers) and bins)
        lower, upper = curve.compute_bin_intervals()
        set_data(self.bars, x0=centers, y0=lower, x1=centers, y1=upper)
        limits = _clip_to_axis(snapshot, np.append(values.lower, values.upper))
        self.update_layer(self.interval, has_fit and {"x": limits, "y": [level, level]})
        point = {"x": values.threshold, "y": [level]}
        self.update_layer(self.threshold, status == "in_range" and point)
        set_data(self.level, y=[level])
        show_variable(self, "x", units, snapshot.axis)
        suffix = describe_anchor(units, profile.grid.anchor, snapshot.axis)
        suffix += ", with answers aligned by threshold" if suffix and has_fit else ""
        self.set_caption(f"Chance of “{snapshot.base.classes[1]}”{suffix}")


class _TrialPlot(Plot):
    """The threshold's variable on the y axis, with the trials and a line inside its interval."""

    def __init__(self, x_label: str, height: int) -> None:
        super().__init__("", x_label, " ", height, **_UNIT_RANGES)
        self.interval = self.add_layer("varea", "x", "y1", "y2", color=GREEN, alpha=0.2)
        self.trials = self.add_layer("scatter", "x", "y", "color", "marker", "alpha", size=6)
        self.threshold = self.add_layer("line", "x", "y", color=GREEN)

    def draw_trials(self, snapshot: ThresholdSnapshot, x: Floats, alpha: Floats) -> None:
        rows = slice(-MAX_PLOTTED_TRIALS, None)
        codes, y = snapshot.is_positive[rows].astype(int), snapshot.points[rows, snapshot.axis]
        colors, markers = CLASS_COLORS[codes].tolist(), CLASS_MARKERS[codes].tolist()
        set_data(self.trials, x=x[rows], y=y, color=colors, marker=markers, alpha=alpha[rows])
        show_variable(self, "y", snapshot.base.units, snapshot.axis)
        self.clear_legend()
        for name, color in zip(snapshot.base.classes, CLASS_COLORS.tolist(), strict=False):
            self.add_legend_entry(name, "scatter", color=color)
        self.add_legend_entry("threshold", "line", color=GREEN)
        self.add_legend_entry("its interval", "patch", color=GREEN, alpha=0.2)

    def draw_threshold(self, snapshot: ThresholdSnapshot, x: Floats, *columns: Floats) -> None:
        """Draw the threshold and its two limits. The line has a gap where it is out of range."""
        threshold, lower, upper = columns
        low, high = snapshot.base.units.low[snapshot.axis], snapshot.base.units.high[snapshot.axis]
        y = np.where((low < threshold) & (threshold < high), threshold, np.nan)
        set_data(self.threshold, x=x, y=y)
        y1, y2 = _clip_to_axis(snapshot, lower), _clip_to_axis(snapshot, upper)
        set_data(self.interval, x=x, y1=y1, y2=y2)


class ThresholdTrackPlot(_TrialPlot):
    """Draws a `ThresholdTrack`."""

    def __init__(self, height: int = 400) -> None:
        super().__init__("labels", height)

    def update(self, track: ThresholdTrack) -> None:
        snapshot, units = track.snapshot, track.snapshot.base.units
        grid = snapshot.base.make_slice((snapshot.axis,), track.anchor)
        alpha = 0.15 + 0.85 * compute_proximity(grid, snapshot.points) ** 2
        self.draw_trials(snapshot, np.arange(len(alpha)) + 1.0, alpha)
        columns = np.array([snapshot.label_counts, track.threshold, track.lower, track.upper])
        if columns.shape[1] == 1:  # a single fit is drawn as a short bar
            columns = np.repeat(columns, 2, axis=1)
            columns[0] += np.array([-0.01, 0.01]) * snapshot.budget
        self.draw_threshold(snapshot, *columns)
        set_range(self.figure.x_range, 0, 1.02 * snapshot.budget)
        self.set_caption(f"Trial by trial{describe_anchor(units, track.anchor, snapshot.axis)}")


class ThresholdCurvePlot(_TrialPlot):
    """Draws a `ThresholdSlice` along one variable."""

    def __init__(self, height: int = 430) -> None:
        super().__init__(" ", height)
        style = {"fill_color": None, "line_color": RED, "line_width": 2}
        self.next_trial = self.add_layer(
            "scatter", "x", "y", marker="circle_cross", size=20, **style
        )

    def update(self, curve: ThresholdSlice) -> None:
        snapshot, grid, units = curve.snapshot, curve.grid, curve.snapshot.base.units
        axes, pending = (grid.axes[0], snapshot.axis), snapshot.base.pending[:1]
        alpha = 0.1 + 0.9 * compute_proximity(replace(grid, axes=axes), snapshot.points)
        self.draw_trials(snapshot, snapshot.points[:, axes[0]], alpha)
        self.draw_threshold(snapshot, grid.ticks[0], *curve.values[:3])
        set_data(self.next_trial, x=pending[:, axes[0]], y=pending[:, axes[1]])
        if len(pending):
            self.add_legend_entry("next trial", "scatter", color=RED)
        show_variable(self, "x", units, axes[0])
        name = units.display_names[axes[0]]
        self.set_caption(f"Threshold by {name}{describe_anchor(units, grid.anchor, *axes)}")


class ThresholdSurfacePlot(Plot):
    """Draws a `ThresholdSlice` on a plane. It is blank where the threshold is out of range."""

    def __init__(self, height: int = 260) -> None:
        super().__init__("", " ", " ", height, **_UNIT_RANGES)
        self.image = ImageLayer(self, SEQUENTIAL, 0, 1)
        self.trials = self.add_layer(
            "scatter", "x", "y", export_legend="trials", size=4, color="white", line_color="black"
        )

    def update(self, surface: ThresholdSlice) -> None:
        snapshot, grid, units = surface.snapshot, surface.grid, surface.snapshot.base.units
        is_in_range, is_log = surface.values.status == "in_range", snapshot.axis in units.log_axes
        self.clear_legend()
        self.export_legend = {"trials": self.export_legend["trials"]}
        if is_in_range.any():
            values = np.where(is_in_range, surface.values.threshold, np.nan)
            self._set_color_scale(snapshot, np.nanmin(values), np.nanmax(values), is_log)
            image = values.reshape(len(grid.ticks[0]), -1)
            self.image.update(image, *((units.low[axis], units.high[axis]) for axis in grid.axes))
        else:
            self.image.update(None)
        x, y = snapshot.points[-MAX_PLOTTED_TRIALS:, grid.axes].T
        set_data(self.trials, x=x, y=y)
        show_variable(self, "x", units, grid.axes[0])
        show_variable(self, "y", units, grid.axes[1])
        suffix = describe_anchor(units, grid.anchor, snapshot.axis, *grid.axes)
        suffix += "; blank if out of range" * bool(snapshot.estimates and not is_in_range.all())
        self.set_caption(f"Threshold of {units.display_names[snapshot.axis]}{suffix}")

    def _set_color_scale(
        self, snapshot: ThresholdSnapshot, low: float, high: float, is_log: bool
    ) -> None:
        # On a logarithmic axis the palette is resampled, so that the image keeps the user's units.
        values = np.linspace(low, max(high, np.nextafter(low, np.inf)), 4 * len(SEQUENTIAL))
        limits = values[0], values[-1], len(SEQUENTIAL)
        ticks = np.geomspace(*limits) if is_log else np.linspace(*limits)
        indices = np.searchsorted(ticks, values).clip(max=len(SEQUENTIAL) - 1)
        palette = [SEQUENTIAL[index] for index in indices]
        self.image.color_mapper.update(palette=palette, low=values[0], high=values[-1])
        for index in 0, len(SEQUENTIAL) // 2, -1:
            text = format_coordinate(snapshot.base.units, snapshot.axis, ticks[index])
            self.add_legend_entry(text, "patch", color=SEQUENTIAL[index])
            self.export_legend[text] = None  # a saved figure has a color bar
        name = snapshot.base.units.display_names[snapshot.axis]
        self.color_scales[self.image.color_mapper] = ColorScale(f"threshold of {name}")


def _describe_interval(units: Units, axis: int, lower: float, upper: float) -> str:
    """Describe the limits. One that lies beyond the range is an extrapolation, so it is omitted."""
    low_text, high_text = (
        format_coordinate(units, axis, value)
        for value in np.clip([lower, upper], units.low[axis], units.high[axis])
    )
    match bool(lower >= units.low[axis]), bool(upper <= units.high[axis]):
        case True, True:
            return f"{low_text} to {high_text}"
        case True, False:
            return f"from {low_text} to above the range"
        case False, True:
            return f"from below the range to {high_text}"
    return "wider than the range"


def make_threshold_headlines(curve: ResponseCurve) -> list[Headline]:
    snapshot, units = curve.snapshot, curve.snapshot.base.units
    threshold, lower, upper, status = (column[0] for column in curve.values)
    name, coverage = units.display_names[snapshot.axis], f"{100 * (1 - snapshot.alpha):g}% interval"
    suffix = describe_anchor(units, curve.profile.grid.anchor, snapshot.axis)
    label = f"{100 * snapshot.base.level:g}% threshold of {name}{suffix}"
    slope = Headline("Slope there", "unknown")
    if math.isnan(threshold):
        note = "until the first answer" if status == "no_data" else "see the notice below"
        return [Headline(label, "unknown", note), slope]
    prefix = {"below_range": "below ", "above_range": "above "}.get(status, "")
    value = prefix + format_coordinate(units, snapshot.axis, threshold)
    interval = _describe_interval(units, snapshot.axis, lower, upper)
    if np.isfinite(curve.slope).all():
        is_log = snapshot.axis in units.log_axes
        scale, step = (threshold * math.log(2), "doubling") if is_log else (1, "unit")
        center, low, high = (format_number(100 * scale * item, 2) for item in curve.slope)
        slope = Headline(
            "Slope there", f"{center} points per {step}", f"{coverage} {low} to {high}"
        )
    return [Headline(label, value, f"{coverage} {interval}"), slope]


def describe_threshold_notice(curve: ResponseCurve) -> Markup:
    """Return a warning if the threshold is out of range or the answers contradict the set-up."""
    snapshot, units, status = curve.snapshot, curve.snapshot.base.units, curve.values.status[0]
    name, outcome = units.display_names[snapshot.axis], snapshot.base.classes[1]
    if status == "contradiction":
        trend = "more" if snapshot.report.axis.is_increasing else "less"
        text = (
            f"The answers contradict the set-up, by which “{outcome}” gets {trend} likely as "
            f"{name} rises. Check the direction, the order of the outcomes and the chance of "
            "guessing. A new experiment can load these answers as earlier trials."
        )
    elif status in ("below_range", "above_range"):
        side, lower, upper = status.partition("_")[0], *(limit[0] for limit in curve.values[1:3])
        is_certain = upper <= units.low[snapshot.axis] or lower >= units.high[snapshot.axis]
        suffix = describe_anchor(units, curve.profile.grid.anchor, snapshot.axis)
        text = f"So far the threshold{suffix} seems to lie {side} the range of {name}."
        if is_certain:
            text = (
                f"The threshold{suffix} lies {side} the range of {name}. To find it, start an "
                "experiment with a wider range, and load these answers as earlier trials."
            )
    else:
        return Markup("")
    return Markup(f'<p class="warning">{escape_text(text)}</p>')


def draw_threshold_snapshot(snapshot: ThresholdSnapshot) -> Any:
    """Plot the fitted curve, next to the track or the threshold along the next variable."""
    anchor = snapshot.base.center
    response = ResponseCurvePlot(300).showing(ResponseCurve.from_snapshot(snapshot, anchor))
    if snapshot.other_axes:
        curve = ThresholdSlice.from_snapshot(snapshot, (snapshot.other_axes[0],), anchor)
        cards = [ThresholdCurvePlot(300).showing(curve).card, response.card]
        if len(snapshot.other_axes) > 1:
            surface = ThresholdSlice.from_snapshot(snapshot, tuple(snapshot.other_axes[:2]), anchor)
            cards.append(ThresholdSurfacePlot(300).showing(surface).card)
        return make_grid(*cards)
    track = ThresholdTrack.from_snapshot(snapshot, anchor)
    return make_grid(response.card, ThresholdTrackPlot(300).showing(track).card)

"""Plots of an estimate, its band, its active set and its labels, on a line or a plane."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from bokeh.models import LinearColorMapper
from numpy.typing import NDArray

from explorer.active.slices import GridSlice
from explorer.arrays import Bools, Floats, Ints
from explorer.studies.active.sections import Section
from explorer.studies.active.thresholds import ThresholdSection
from explorer.views.image import ImageLayer, compute_zero_contours
from explorer.views.plot import ColorScale, Plot, set_data, set_range
from explorer.views.theme import BLUE, DIVERGING, GREEN, GREY, ORANGE, PURPLE, RED, ROUNDS

SUBSCRIPTS = "₁₂₃₄₅₆"
SQUARE_OPTIONS: dict[str, Any] = {"x_range": (0, 1), "y_range": (0, 1), "height": None}
SQUARE_OPTIONS |= {"sizing_mode": "scale_width", "aspect_ratio": 1.06}
INTERVAL_LEGEND = "interval"
LAYER_TITLES = {  # on a line, and on a plane
    "estimate": ("The {band}", "Estimate"),
    "truth": ("η, the mean label at x. Its sign is the best classifier", "Truth"),
    "classifier": ("The classifier, by the round that settled it", "Classifier"),
    "passive": ("The passive fit, from as many labels at random points", "Passive"),
}


class RoundLayer:
    """A scatter layer whose points are colored by their round number."""

    def __init__(self, plot: Plot, color_property: str = "fill_color", **style: Any) -> None:
        self.color_mapper = LinearColorMapper(palette=ROUNDS, low=1, high=2)
        plot.color_scales[self.color_mapper] = ColorScale("round", is_integer=True)
        color = {"field": "_round", "transform": self.color_mapper}
        style |= {"fill_color": None, "line_color": None, color_property: color}
        self.source = plot.add_layer("scatter", "x", "y", "_round", **style)

    def update(self, x: Floats, y: Floats, round_numbers: Ints, round_count: int) -> None:
        self.color_mapper.high = max(round_count, 2)
        set_data(self.source, x=x, y=y, _round=round_numbers)


class BandPlot(Plot):
    """The estimate, the band and the active set of a one-dimensional `Section`."""

    def __init__(self, height: int = 285, show_x_label: bool = True) -> None:
        super().__init__("", "x", "η(x)", height, x_range=(0, 1), y_range=(-1.08, 1.08))
        self.show_x_label = show_x_label
        self.figure.yaxis.formatter.use_scientific = False
        add_strips = partial(self.add_layer, "vstrip", "x0", "x1", line_color=None, fill_alpha=0.17)
        self.active = add_strips(legend="active set: in doubt", color=PURPLE)
        self.certified = add_strips(legend="certified", color=GREEN)
        band_style = {"legend": "where η may lie", "color": BLUE, "alpha": 0.3}
        self.band = self.add_layer("varea", "x", "y1", "y2", **band_style)
        interval_style = {"legend": INTERVAL_LEGEND, "color": GREEN, "fill_alpha": 0.35}
        self.interval = self.add_layer("vstrip", "x0", "x1", **interval_style)
        self.level = self.add_layer("hspan", "y", color=GREY, line_width=1)
        self.signal = self.add_layer("line", "x", "y", legend="f", color=GREEN, line_dash="dashed")
        self.truth = self.add_layer("line", "x", "y", legend="true η: mean label", color=ORANGE)
        self.estimate = self.add_layer("line", "x", "y", legend="estimate", color=BLUE)
        self.misses = self.add_layer("scatter", "x", "y", legend="missed", color=RED, size=5)
        self.sign = self.add_layer("line", "x", "y", legend="sign", color=GREY)
        self.classifier = RoundLayer(self, marker="square", size=7)

    def update(self, section: Section) -> None:
        x, layer, truth = section.grid.ticks[0], section.layer, section.truth
        curve = section.displayed_values
        sign = np.where(curve >= section.threshold, 1.0, -1.0)
        show_band, show_sign = layer == "estimate", layer in ("truth", "passive")
        set_data(self.level, y=[section.threshold])
        self.update_layer(self.active, show_band and _find_intervals(section.active))
        show_certified = show_band and section.certified
        self.update_layer(self.certified, show_certified and _find_intervals(~section.active))
        band = {"x": x, "y1": section.lower, "y2": section.upper}
        self.update_layer(self.band, show_band and band)
        self.update_layer(self.misses, show_band and _find_misses(section))
        self.update_layer(self.truth, truth is not None and {"x": x, "y": truth})
        self.update_layer(self.signal, section.signal is not None and {"x": x, "y": section.signal})
        self.update_layer(self.estimate, layer != "truth" and {"x": x, "y": section.estimate})
        self.update_layer(self.sign, show_sign and {"x": x, "y": sign})
        if layer == "classifier":
            self.classifier.update(x, sign, section.find_last_sampled_round(), section.round_count)
        else:
            set_data(self.classifier.source)
        y_limit = 1.08 if section.signal is None else 1.05 * max(1, np.abs(section.signal).max())
        if layer == "truth" and _get_display_scale(curve) < 1:
            y_limit = _get_display_scale(curve)
            self.update_layer(self.sign, None)
        set_range(self.figure.y_range, -y_limit, y_limit)
        band_name = "pointwise band" if section.has_pointwise_band else "band"
        title = LAYER_TITLES[layer][0].format(band=band_name)
        x_label = "x"
        if len(section.grid.anchor) > 1:
            x_label = f"x{SUBSCRIPTS[section.grid.axes[0]]}"
            title = f"{band_name.capitalize()} along {x_label}"
        self.export_labels = {"x": x_label}
        if found := section.thresholds:
            title = describe_threshold(found, x_label)
        self.update_layer(self.interval, found and _clip_interval(found, "x0", "x1"))
        self.figure.xaxis.axis_label = x_label if self.show_x_label else ""
        self.set_caption(title)


def describe_threshold(found: ThresholdSection, variable: str) -> str:
    """Describe the one threshold of a line."""
    if np.isnan(found.threshold[0]):
        return f"The labels contradict an η that rises with {variable}"
    center, lower, upper = (f"{x[0]:.3f}" for x in (found.threshold, found.lower, found.upper))
    lower = lower if found.lower[0] >= 0 else "below 0"
    upper = upper if found.upper[0] <= 1 else "above 1"
    center = center if 0 < found.threshold[0] < 1 else "outside the range"
    truth = "outside the range" if np.isnan(found.truth[0]) else f"{found.truth[0]:.3f}"
    interval = f"{100 * found.confidence:g}% interval {lower} to {upper}"
    return f"Threshold of {variable}: {center} ({interval}). True: {truth}"


def _clip_interval(found: ThresholdSection, lower: str, upper: str) -> dict[str, Floats]:
    return {lower: found.lower.clip(0, 1), upper: found.upper.clip(0, 1)}


def _outline_interval(found: ThresholdSection, grid: GridSlice) -> dict[str, Floats]:
    """Return the polygon of the interval on the plane `grid`."""
    lower, upper = _clip_interval(found, "lower", "upper").values()
    outline = [np.r_[found.contexts, found.contexts[::-1]], np.r_[lower, upper[::-1]]]
    return dict(zip("xy" if grid.axes[1] == found.axis else "yx", outline, strict=True))


def _get_display_scale(eta: Floats) -> float:
    """Return the amplitude to display: 1, or less for the lower-bound family's low bumps."""
    return float(-2 * eta.min()) if -0.1 < eta.min() < 0 else 1.0


def _find_misses(section: Section) -> dict[str, Floats] | None:
    """Return the points of the true η that lie outside the band, or None if there are none."""
    if (truth := section.truth) is None:
        return None
    is_missed = (truth < section.lower - 1e-12) | (truth > section.upper + 1e-12)
    return (
        {"x": section.grid.ticks[0][is_missed], "y": truth[is_missed]} if is_missed.any() else None
    )


def _find_intervals(mask: Bools) -> dict[str, Floats]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)) / len(mask)
    return {"x0": edges[::2], "x1": edges[1::2]}


class LabelRows(Plot):
    """The labels of a one-dimensional `Section`, in one row per round."""

    def __init__(self, height: int = 175) -> None:
        title = "The labels: a sample of each round's answers, +1 above its line and −1 below"
        super().__init__(title, "x", "round", height, x_range=(0, 1), y_range=(0, 1))
        self.figure.yaxis.ticker.update(min_interval=1, num_minor_ticks=0)
        self.figure.xaxis.axis_label_standoff = 0
        self.labels = RoundLayer(self, size=4, marker="square", alpha=0.8)
        self.color_scales.clear()  # the y axis already shows the round

    def update(self, section: Section) -> None:
        points, rounds, positive = section.sample_labels()
        set_range(self.figure.y_range, section.round_count + 0.6, 0.4)
        y = rounds - np.where(positive, 0.17, -0.17)
        self.labels.update(points[:, 0], y, rounds, section.round_count)


class PlanePlot(Plot):
    """A square plot of a two-dimensional `Section`."""

    def __init__(self, palette: Sequence[str], low: float, high: float) -> None:
        super().__init__("", "x₁", "x₂", min_border_left=46, **SQUARE_OPTIONS)
        self.figure.stylesheets = [":host { max-width: calc(282 * var(--plot-scale, 2px)); }"]
        self.figure.axis.axis_label_standoff = 0
        self.image = ImageLayer(self, palette, low, high)

    def draw_image(self, section: Section, pixels: NDArray[Any]) -> None:
        self.image.update(pixels.reshape(-1, section.grid.ticks.shape[1]))
        for axis, index in zip(self.figure.axis, section.grid.axes, strict=True):
            axis.axis_label = f"x{SUBSCRIPTS[index]}"


def _compute_boundary(section: Section, values: Floats | None) -> dict[str, Any] | None:
    if values is None:
        return None
    x, y = section.grid.ticks
    contours = compute_zero_contours(x, y, values - section.threshold)
    return {name: column.astype(np.float32) for name, column in contours.items()}


class EstimateMap(PlanePlot):
    """The estimate of a two-dimensional `Section`, with its cells and decision boundaries."""

    def __init__(self) -> None:
        super().__init__(DIVERGING, -127, 127)
        self.add_legend_entry("+", "patch", color=BLUE, alpha=0.6)
        self.add_legend_entry("−", "patch", color=ORANGE, alpha=0.6)
        outline = {"fill_color": None, "line_color": GREY, "line_alpha": 0.45, "line_width": 0.7}
        self.cells = self.add_layer("block", "x", "y", "width", "height", **outline)
        interval_style = {"legend": INTERVAL_LEGEND, "color": GREEN, "alpha": 0.35}
        self.interval = self.add_layer("patch", "x", "y", **interval_style)
        self.truth = self.add_layer("line", "x", "y", legend="true", color=RED, line_dash="dashed")
        self.boundary = self.add_layer("line", "x", "y", legend="fitted", color=GREEN)
        self.line = self.add_layer(
            "vspan", "x", export_legend="profile", color=GREY, line_dash="dotted"
        )

    def mark_profile_line(self, grid: GridSlice) -> None:
        """Mark the vertical line through the anchor of `grid`."""
        set_data(self.line, x=[grid.anchor[grid.axes[0]]])

    def update(self, section: Section) -> None:
        layer, truth, values = section.layer, section.truth, section.displayed_values
        margin = values - section.threshold
        limit = 1.27 * (_get_display_scale(values) if layer == "truth" else 1)
        label = f"{'η' if layer == 'truth' else 'estimate'} − {section.threshold:.3g}"
        label = label.removesuffix(" − 0").replace("− -", "+ ")
        if layer == "classifier":  # the legend explains its two colors
            margin, label, limit = np.sign(margin), "", 2.1
        self.draw_image(section, self.image.quantize_values(margin, label, -limit, limit))
        if layer in ("estimate", "classifier"):
            corners, sides = section.get_visible_cells()
            set_data(self.cells, x=corners[:, 0], y=corners[:, 1], width=sides, height=sides)
        else:
            set_data(self.cells)
        self.update_layer(self.truth, _compute_boundary(section, truth))
        fitted = None if layer == "truth" else section.estimate
        self.update_layer(self.boundary, _compute_boundary(section, fitted))
        found = section.thresholds
        self.update_layer(self.interval, found and _outline_interval(found, section.grid))
        self.set_caption("Threshold" if found else LAYER_TITLES[layer][1])


class LabelMap(PlanePlot):
    """The labels of a two-dimensional `Section` by round, over the active set."""

    def __init__(self) -> None:
        super().__init__(("#00000000", f"{PURPLE}55", f"{GREEN}22"), -0.5, 2.5)
        self.labels = RoundLayer(self, size=3.5)
        self.image.name_colors("", "active set", "certified")
        self.export_legend |= {"early": None, "late": None}  # a saved figure has a color bar
        self.add_legend_entry("early", "scatter", color=ROUNDS[0])
        self.add_legend_entry("late", "scatter", color=ROUNDS[-1])
        self.add_legend_entry("active set", "patch", color=PURPLE, alpha=0.35)
        self.add_legend_entry("certified", "patch", color=GREEN, alpha=0.2)
        style = {"color": RED, "line_dash": "dashed", "line_width": 1.5}
        self.truth = self.add_layer("line", "x", "y", export_legend="true boundary", **style)

    def update(self, section: Section) -> None:
        regions = np.where(section.active, 1, 2 * section.certified).astype(np.uint8)
        self.draw_image(section, regions)
        points, rounds, _ = section.sample_labels()
        self.labels.update(points[:, 0], points[:, 1], rounds, section.round_count)
        self.update_layer(self.truth, _compute_boundary(section, section.truth))
        title = "Labels nearby" if len(section.grid.anchor) > 2 else "Labels"
        self.set_caption(title, hidden_entries=() if section.certified else ("certified",))

"""Plots of the rate exponents, the label complexity and Assumption 2.2."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from bokeh.models import FixedTicker, PrintfTickFormatter
from bokeh.palettes import interp_palette

from explorer.studies.phase_diagram import (
    NOISE_EXPONENT_RANGE,
    QUANTITY_TITLES,
    SMOOTHNESS_RANGE,
    PhaseDiagram,
)
from explorer.theory import Rates, labels_needed
from explorer.theory.bias import BiasProfile
from explorer.views.image import ImageLayer
from explorer.views.plot import Plot, set_data, set_log_range, set_log_ticks, set_range
from explorer.views.study import LOG_LOG_OPTIONS, LOG_Y_OPTIONS, add_color_bar
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY

# The legend label, color and dash pattern of each property of `Rates`.
EXPONENT_STYLES = {
    "passive": ("passive", ORANGE, "solid"),
    "active_upper": ("active", BLUE, "solid"),
    "active_lower": ("unbeatable", RED, "dashed"),
    "hybrid": ("hybrid", PURPLE, "dotted"),
    "castro_nowak": ("Castro–Nowak", GREEN, "dotted"),
}
# Each label describes the region above its boundary.
BOUNDARY_STYLES = {
    "active_is_fast": ("active is fast", BLUE, "solid"),
    "passive_is_fast": ("passive is fast", ORANGE, "solid"),
    "can_cross": ("η cannot cross 0", GREEN, "solid"),
    "can_touch": ("η cannot touch 0", PURPLE, "dashed"),
    "lower_bound_proved": ("lower bound unproved", RED, "dotted"),
}
PHASE_PALETTE = interp_palette([f"{SKY}08", f"{SKY}d0"], 64)
MAX_DISPLAYED_EXPONENT = 2.0
MAX_PLOTTED_POINTS = 2048


def _set_fixed_ticks(axis: Any, ticks: list[float]) -> None:
    axis.update(ticker=FixedTicker(ticks=ticks), formatter=PrintfTickFormatter(format="%s"))


def _add_lines(plot: Plot, styles: dict[str, tuple[str, str, str]]) -> dict[str, Any]:
    return {
        name: plot.add_layer("line", "x", "y", legend=label, color=color, line_dash=dash)
        for name, (label, color, dash) in styles.items()
    }


class PhasePlot(Plot):
    """A `PhaseDiagram` over (β, γ), with the boundaries of its regions."""

    def __init__(self, height: int = 400) -> None:
        options = LOG_LOG_OPTIONS | {"x_range": SMOOTHNESS_RANGE, "y_range": NOISE_EXPONENT_RANGE}
        title = "Click a point. Above each line:"
        super().__init__(title, "smoothness β", "noise exponent γ", height, **options)
        self.export_labels = {"title": "Each line's label holds above it"}
        _set_fixed_ticks(self.figure.xaxis[0], [0.2, 0.3, 0.5, 1, 2, 3, 4])
        _set_fixed_ticks(self.figure.yaxis[0], [0.1, 0.2, 0.5, 1, 2, 4, 8])
        self.image = ImageLayer(self, PHASE_PALETTE, 0, 1)
        self.color_bar = add_color_bar(self, self.image.color_mapper)
        top = NOISE_EXPONENT_RANGE[1]
        self.zero_free_region = self.add_layer("varea", "x", "y1", y2=top, color=PURPLE, alpha=0.13)
        x, y = 0.97 * SMOOTHNESS_RANGE[1], 0.97 * top
        text_style = {"text_align": "right", "text_baseline": "top", "text_font_size": "12px"}
        self.figure.text([x], [y], ["η stays clear of 0"], color=PURPLE, **text_style)
        self.boundaries = _add_lines(self, BOUNDARY_STYLES)
        marker_style = {"size": 13, "fill_color": RED, "line_color": "white"}
        self.point = self.add_layer(
            "scatter", "x", "y", export_legend="this problem", **marker_style
        )

    def update(self, diagram: PhaseDiagram) -> None:
        low, high = np.nanmin(diagram.values), np.nanmax(diagram.values)
        self.image.color_mapper.update(low=round(low, 1), high=min(high, MAX_DISPLAYED_EXPONENT))
        self.image.update(diagram.values.astype(np.float32), SMOOTHNESS_RANGE, NOISE_EXPONENT_RANGE)
        betas = diagram.smoothness_values
        for name, source in self.boundaries.items():
            set_data(source, x=betas, y=diagram.boundaries[name])
        set_data(self.zero_free_region, x=betas, y1=diagram.boundaries["can_touch"])
        self.color_bar.title = QUANTITY_TITLES[diagram.quantity]

    def mark(self, rates: Rates) -> None:
        """Move the marker to the (β, γ) of `rates`."""
        set_data(self.point, x=[rates.smoothness], y=[rates.noise_exponent])

    def on_point(self, callback: Callable[[float, float], object]) -> None:
        """Call `callback(smoothness, noise_exponent)` on each click."""
        self.on_click(callback)


class ExponentsPlot(Plot):
    """The exponents against β, at the γ and d of a `Rates`."""

    def __init__(self, height: int = 190) -> None:
        ranges = {"x_range": (0, SMOOTHNESS_RANGE[1]), "y_range": (0, 1)}
        super().__init__("At this γ", "smoothness β", "exponent r", height, **ranges)
        self.betas = np.union1d(np.linspace(*SMOOTHNESS_RANGE, 60), [1])
        self.lines = _add_lines(self, EXPONENT_STYLES)
        self.current = self.add_layer(
            "vspan", "x", export_legend="this β", color=GREY, line_width=1
        )

    def update(self, rates: Rates) -> None:
        rates_by_beta = [replace(rates, smoothness=beta) for beta in self.betas.tolist()]
        top = 0.0
        for name, source in self.lines.items():
            values = np.array([getattr(entry, name) for entry in rates_by_beta])
            values[np.isinf(values)] = np.nan
            top = np.nanmax(values, initial=top)
            set_data(source, x=self.betas, y=values)
        set_range(self.figure.y_range, 0, math.ceil(2.05 * top) / 2)
        set_data(self.current, x=[rates.smoothness])
        title = f"Exponents at γ = {rates.noise_exponent:.3g} and d = {rates.dimension}"
        self.export_labels = {"title": title}


class LabelsPlot(Plot):
    """N^−r for the passive and active exponents, and the N at which each equals ε."""

    def __init__(self, height: int = 190) -> None:
        options = LOG_LOG_OPTIONS | {"y_range": (5e-7, 1)}
        super().__init__("Up to constants", "labels N", "excess risk", height, **options)
        set_log_ticks(*self.figure.axis)
        self.export_labels = {"title": "Labels needed for an excess risk of ε, up to constants"}
        self.target = self.add_layer("hspan", "y", legend="ε", color=GREY, line_dash="dashed")
        styles = {name: EXPONENT_STYLES[name][:2] for name in ("passive", "active_upper")}
        self.lines = {name: self.add_marked_line(*style) for name, style in styles.items()}

    def update(self, target: tuple[Rates, float]) -> None:
        rates, tolerance = target
        decades = 4 * math.ceil(math.log10(labels_needed(tolerance, rates.passive)) / 4 + 0.1)
        set_range(self.figure.x_range, 1, 10.0**decades)
        set_data(self.target, y=[tolerance])
        for name, source in self.lines.items():
            exponent = getattr(rates, name)
            labels = np.array([1e-3, labels_needed(tolerance, exponent), 10.0 ** (decades + 1)])
            self.update_layer(source, exponent < math.inf and {"x": labels, "y": labels**-exponent})
        self.set_caption(self.title)


type BiasAtLevel = tuple[BiasProfile, int]


class BiasPlot(Plot):
    """The bias of `RatesModel.projection` by level, between its tightest bounds."""

    def __init__(self, height: int = 380) -> None:
        y_label = "largest |η − projection|"
        super().__init__("Bias by level", "level m", y_label, height, **LOG_Y_OPTIONS)
        self.figure.xaxis.ticker.update(min_interval=1, num_minor_ticks=0)
        set_log_ticks(*self.figure.yaxis)
        self.bounds = self.add_layer("varea", "x", "y1", "y2", color=GREY, alpha=0.15)
        for column, name, color in ("y2", "upper", ORANGE), ("y1", "lower", GREEN):
            self.figure.line("x", column, source=self.bounds, color=color, line_width=2)
            self.add_legend_entry(f"{name} bound", "line", color=color)
        self.biases = self.add_marked_line("bias", BLUE)
        ring_style = {"size": 15, "fill_color": None, "line_color": BLUE}
        self.current = self.add_layer("scatter", "x", "y", export_legend="this level", **ring_style)

    def update(self, projection: BiasAtLevel) -> None:
        profile, level = projection
        levels, biases = profile.levels, profile.biases
        low, high = profile.lower_constant * profile.decay, profile.upper_constant * profile.decay
        set_range(self.figure.x_range, levels[0] - 0.3, levels[-1] + 0.3)
        set_log_range(self.figure.y_range, np.append(low, high))
        set_data(self.bounds, x=levels, y1=low, y2=high)
        set_data(self.biases, x=levels, y=biases)
        set_data(self.current, x=[level], y=[biases[level - 1]])


class ProjectionPlot(Plot):
    """η, its projection at the level of `RatesModel.projection`, and their maximum distance."""

    def __init__(self, height: int = 380) -> None:
        super().__init__("", "x", "η(x)", height, x_range=(0, 1), y_range=(-1.1, 1.1))
        self.truth = self.add_layer("line", "x", "y", legend="η", color=ORANGE)
        self.pieces = self.add_layer("line", "x", "y", legend="projection", color=BLUE)
        self.gap = self.add_layer("line", "x", "y", legend="bias", color=RED, line_width=4)

    def update(self, projection: BiasAtLevel) -> None:
        profile, level = projection
        x, eta, fit = profile.points[:, 0], profile.eta, profile.projections[level - 1]
        max_index = np.abs(fit - eta).argmax()
        indices = np.argsort(x)[:: max(1, len(x) // MAX_PLOTTED_POINTS)]
        breaks = np.flatnonzero(np.diff(np.floor(x[indices] * 2**level))) + 1
        pieces = np.insert(np.array([x[indices], fit[indices]], np.float32), breaks, np.nan, axis=1)
        set_data(self.truth, x=x[indices].astype(np.float32), y=eta[indices].astype(np.float32))
        set_data(self.pieces, x=pieces[0], y=pieces[1])
        set_data(self.gap, x=[x[max_index]] * 2, y=[eta[max_index], fit[max_index]])
        self.set_caption(f"η and its projection on {2**level} cells")

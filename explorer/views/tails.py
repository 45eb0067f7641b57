"""The histogram, tail plot and headlines of a simulated tail and its bounds."""

import math
from typing import Any

import numpy as np
from bokeh.models import Range1d
from scipy.special import erfc

from explorer.studies.concentration.tails import MAX_T, SimulatedTail, TailBound, TailCheckSet
from explorer.theory.variables import exceedance
from explorer.views import blocks
from explorer.views.blocks import Headline
from explorer.views.numbers import format_percent
from explorer.views.plot import Plot, set_data, set_range
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, PURPLE

HEIGHT = 320
BIN_COUNT, POINT_COUNT = 50, 200
T_GRID = np.linspace(0, math.sqrt(MAX_T + 1), 40) ** 2  # denser near 0, where thresholds vary as √t
GAUSSIAN_GRID = np.linspace(0, 4.5, 46)


def build_headlines(result: TailCheckSet) -> list[Headline]:
    draws, probability = result.tail.draws, format_percent(math.exp(-result.t))
    headlines = [Headline("Chance allowed, exp(−t)", probability, f"at t = {result.t:g}")]
    for check in result.checks:
        side = "above" if check.bound.is_upper else "below"
        label = f"{check.bound.name}: {side} {check.threshold:.3g}"
        note = f"of {len(draws):,} simulated samples"
        if check.threshold < 0:
            note = "a threshold below 0 says nothing"
        headlines.append(Headline(label, format_percent(check.share), note, good=check.holds))
    note = f"standard deviation {draws.std():.2g}"
    return [*headlines, Headline("Simulated mean", f"{draws.mean():.3g}", note)]


class TailBoundsPlot(Plot):
    """Base class that redraws the tail only when it changes, so the x range is constant in t."""

    def __init__(self, title: str, y: str, **options: Any) -> None:
        super().__init__(title, "", y, HEIGHT, x_range=Range1d(0, 1), **options)
        self._tail: SimulatedTail | None = None
        self._legend_names: set[str] = set()

    def update(self, result: TailCheckSet) -> None:
        tail = result.tail
        colors = {bound.name: _get_bound_color(bound) for bound in tail.bounds}
        if tail is not self._tail:
            self._tail = tail
            max_thresholds = [float(bound.threshold(MAX_T)) for bound in tail.bounds]
            x_max = 1.04 * max(tail.draws.max(), *max_thresholds)
            set_range(self.figure.x_range, -0.01 * x_max, x_max)
            self.figure.xaxis.axis_label = tail.quantity
            for name, color in colors.items():
                self.add_legend_entry(name, "line", color=color, line_dash="dashed")
            self._legend_names.update(colors)
            self.draw_tail(tail, x_max)
            self.set_caption(self.title, hidden_entries=tuple(self._legend_names - set(colors)))
        thresholds = [check.threshold for check in result.checks]
        self.mark_thresholds(thresholds, list(colors.values()), result.t)

    def draw_tail(self, tail: SimulatedTail, x_max: float) -> None:
        raise NotImplementedError

    def mark_thresholds(self, thresholds: list[float], colors: list[str], t: float) -> None:
        raise NotImplementedError


def _get_bound_color(bound: TailBound) -> str:
    if not bound.is_upper:
        return GREEN
    return ORANGE if bound.has_explicit_constants else PURPLE


class HistogramPlot(TailBoundsPlot):
    def __init__(self) -> None:
        super().__init__("Where the samples fall", "share of the samples", y_range=Range1d(0, 1))
        style = {"color": BLUE, "line_width": 0}
        self.bars = self.add_layer("quad", "left", "right", "top", bottom=0, **style)
        self.thresholds = self.add_layer("vspan", "x", "line_color", line_dash=[8, 5])

    def draw_tail(self, tail: SimulatedTail, x_max: float) -> None:
        values = np.unique(tail.draws.round(9))
        # The bin width is a multiple of the lattice spacing, which prevents aliasing.
        spacing = float(np.median(np.diff(values))) if len(values) > 1 else x_max
        width = spacing * math.ceil(max(np.ptp(values), x_max / 3) / BIN_COUNT / spacing)
        origin = values[0] - spacing / 2
        bin_indices, counts = np.unique((tail.draws - origin) // width, return_counts=True)
        centers = origin + (bin_indices + 0.5) * width
        half_width = 0.45 * min(width, x_max / BIN_COUNT)
        frequencies = counts / len(tail.draws)
        set_range(self.figure.y_range, 0, 1.1 * frequencies.max())
        set_data(self.bars, left=centers - half_width, right=centers + half_width, top=frequencies)

    def mark_thresholds(self, thresholds: list[float], colors: list[str], t: float) -> None:
        set_data(self.thresholds, x=thresholds, line_color=colors)


class TailPlot(TailBoundsPlot):
    """The empirical tail probability and its bounds, on a logarithmic axis."""

    def __init__(self, show_gaussian: bool = False) -> None:
        ranges = {"y_axis_type": "log", "y_range": (math.exp(-T_GRID[-1]), 1.3)}
        super().__init__("The tail", "chance of passing", **ranges)
        if show_gaussian:
            limit = self.add_layer("line", "x", "y", color=GREY, legend="Gaussian limit")
            set_data(limit, x=GAUSSIAN_GRID, y=erfc(GAUSSIAN_GRID / math.sqrt(2)))
        self.curve = self.add_layer("line", "x", "y", color=BLUE, line_width=3, legend="simulated")
        self.bounds = self.add_layer("multi_line", "xs", "ys", "line_color", line_dash=[8, 5])
        self.probability_line = self.add_layer(
            "hspan", "y", export_legend="exp(−t)", line_color=GREY, line_width=1
        )
        self.points = self.add_layer("scatter", "x", "y", "fill_color", size=9, line_width=0)

    def draw_tail(self, tail: SimulatedTail, x_max: float) -> None:
        x = np.linspace(0, 1.01 * tail.draws.max(), POINT_COUNT)
        probabilities = exceedance(tail.draws, x)
        if not all(bound.is_upper for bound in tail.bounds):  # two-sided: plot the smaller tail
            probabilities = np.minimum(probabilities, exceedance(-tail.draws, -x))
        set_data(self.curve, x=x, y=np.where(probabilities > 0, probabilities, np.nan))
        xs = [bound.threshold(T_GRID) for bound in tail.bounds]
        colors = [_get_bound_color(bound) for bound in tail.bounds]
        set_data(self.bounds, xs=xs, ys=[np.exp(-T_GRID)] * len(xs), line_color=colors)

    def mark_thresholds(self, thresholds: list[float], colors: list[str], t: float) -> None:
        set_data(self.probability_line, y=[math.exp(-t)])
        set_data(self.points, x=thresholds, y=[math.exp(-t)] * len(thresholds), fill_color=colors)


def draw_tail(result: TailCheckSet) -> blocks.GridLayout:
    headlines = blocks.Text(blocks.render_headlines(build_headlines(result)))
    cards = (plot.showing(result).card for plot in (HistogramPlot(), TailPlot()))
    return blocks.make_stack(headlines, blocks.make_grid(*cards))

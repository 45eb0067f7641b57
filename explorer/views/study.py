"""Views of a Monte Carlo study: mean risks, confidence intervals and fitted slopes."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from bokeh.models import ColorBar, ColumnDataSource, LinearColorMapper

from explorer.arrays import Floats
from explorer.studies.results import SLOPE_TOLERANCE, SlopeFit, StudyResult
from explorer.studies.simulation import PAGE_LEARNERS
from explorer.views.blocks import Markup, Text, escape_text, make_stack, render_table
from explorer.views.curve_styles import get_curve_style, get_curve_styles
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_log_range, set_log_ticks, set_range
from explorer.views.theme import COLOR_BAR_STYLE, GREY

METHODS = PAGE_LEARNERS  # the curves of a `StudyPlot` of learners
SLOPE_LEGEND = "the theorem's slope"
LOG_Y_OPTIONS = {"y_axis_type": "log", "x_range": (1, 10), "y_range": (0.1, 1)}
LOG_LOG_OPTIONS = LOG_Y_OPTIONS | {"x_axis_type": "log"}


class StudyPlot(Plot):
    """The mean risks of a `StudyResult` against size, on log-log axes.

    Parameters
    ----------
    names : iterable of str
        The curves to draw.
    x, y : str, optional
        The axis labels.
    height : int, default=380
        The height in pixels.
    show_slopes : bool, default=True
        Whether to draw each theoretical slope, through the curve's first mean.
    """

    def __init__(
        self,
        names: Iterable[str],
        x: str = "labels N",
        y: str = "mean excess risk",
        height: int = 380,
        show_slopes: bool = True,
    ) -> None:
        super().__init__("Means, with 95% intervals", x, y, height, **LOG_LOG_OPTIONS)
        self.means: dict[str, ColumnDataSource] = {}
        self.slopes: dict[str, ColumnDataSource] = {}
        set_log_ticks(*self.figure.axis)
        self._show_slopes = show_slopes
        self.add_curves(names)
        if show_slopes:
            self.add_legend_entry(SLOPE_LEGEND, "line", color=GREY, line_dash="dotted")

    def add_curves(self, names: Iterable[str]) -> None:
        """Add a curve for each of `names` that has none."""
        for name, (label, color) in get_curve_styles([*self.means, *names]).items():
            if name in self.means:
                continue
            means = self.add_layer("line", "x", "y", "_low", "_high", legend=label, color=color)
            self.figure.varea("x", "_low", "_high", source=means, color=color, alpha=0.16)
            self.figure.scatter("x", "y", source=means, color=color, size=7)
            self.means[name] = means
            if self._show_slopes:
                slope = self.add_layer("line", "x", "y", color=color, line_dash="dotted")
                self.slopes[name] = slope

    def update(self, result: StudyResult) -> None:
        self.draw_means(result, extra_values=np.empty(0))

    def draw_means(self, result: StudyResult, extra_values: Floats) -> None:
        """Draw `result`, on a y range that also contains `extra_values`."""
        x = np.array([min(result.sizes), max(result.sizes)], dtype=float)
        set_range(self.figure.x_range, x[0] / 1.3, x[1] * 1.3)
        floor = self.figure.y_range.start
        if len(values := np.append([row.mean for row in result.means], extra_values)):
            floor = set_log_range(self.figure.y_range, values)
        for name, source in self.means.items():
            curve = (row for row in result.means if row.curve == name)
            rows = [(row.size, row.mean, row.lower, row.upper) for row in curve]
            sizes, means, *limits = np.reshape(rows, (-1, 4)).T
            means = means.clip(floor)  # a zero risk is drawn on the axis
            low, high = np.where(np.isfinite(limits), limits, means).clip(floor / 10, 10)
            columns = {"x": sizes, "y": means, "_low": low, "_high": high}
            self.update_layer(source, len(rows) and columns)
            if name in self.slopes:
                exponent = result.exponents.get(name, math.inf)
                has_theory = len(rows) and math.isfinite(exponent)
                y = means[0] * (x / x[0]) ** -exponent if has_theory else None
                self.update_layer(self.slopes[name], has_theory and {"x": x, "y": y})
        finished_count = len(result.finished_runs)
        title = f"{finished_count:,} of {result.planned_count:,} runs, with 95% intervals"
        self.export_labels = {"title": f"Mean risk over {title}"}
        self.set_caption(title, hidden_entries=() if result.exponents else (SLOPE_LEGEND,))


def draw_study(result: StudyResult) -> Any:
    """Return the plot and the slope table of any study."""
    names = dict.fromkeys(run.curve for run in result.finished_runs)
    plot = StudyPlot(names, "size", "mean risk").showing(result)
    return make_stack(plot.card, Text(slope_table(result)))


def add_color_bar(plot: Plot, color_mapper: LinearColorMapper) -> ColorBar:
    """Add a narrow color bar that is legible in the light and the dark theme."""
    bar = ColorBar(color_mapper=color_mapper, **COLOR_BAR_STYLE)
    plot.figure.add_layout(bar, "right")
    return bar


def render_verdict(passed: bool, text: str) -> Markup:
    return Markup(f'<span class="{"good" if passed else "bad"}">{escape_text(text)}</span>')


def format_slope(value: float) -> str:
    return f"{value:.2f}".replace("-", "−") if math.isfinite(value) else "…"


def describe_verdict(result: StudyResult, fit: SlopeFit) -> str:
    """Explain `fit.verdict`. Only a decided verdict gets a check mark or a cross."""
    match fit.verdict:
        case "no theory":
            return "no slope to compare with"
        case "consistent":
            return render_verdict(True, f"within {SLOPE_TOLERANCE}")
        case "steeper":
            return render_verdict(True, "steeper")
        case "falls short":
            return render_verdict(False, f"falls short by {fit.slope - fit.theory:.2f}")
        case "budget too small" if sizes := result.find_required_sizes(fit.curve):
            if math.isinf(sizes[1]):
                return "budget too small: the rate is beyond every grid that can be built"
            start, stop = (format_number(size, 2) for size in sizes)
            return f"budget too small: N must span at least {start} to {stop}"
    if fit.upper < fit.theory:
        return f"meets the rate; undecided whether it beats it by {SLOPE_TOLERANCE}"
    if math.isfinite(fit.upper):
        return "undecided at this precision"
    return "too few errors or runs to fit a slope" if result.complete else "…"


def slope_table(result: StudyResult) -> Markup:
    """Render each curve's fitted slope, its interval and the theoretical slope as a table."""
    rows = []
    for fit in result.slope_fits:
        interval = f"{format_slope(fit.lower)} to {format_slope(fit.upper)}"
        theorem = "faster than any power" if math.isinf(fit.theory) else format_slope(fit.theory)
        theorem = "—" if math.isnan(fit.theory) else theorem
        label, verdict = get_curve_style(fit.curve)[0], describe_verdict(result, fit)
        rows.append([label, format_slope(fit.slope), interval, theorem, verdict])
    return render_table(["Curve", "Fitted slope", "95% interval", "Theorem", "Verdict"], rows)

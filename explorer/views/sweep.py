"""Views of a sweep: measured exponents against the theoretical curves."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, FixedTicker

from explorer.studies.sweep import SWEEP_SYMBOLS, SweepResult
from explorer.views.blocks import Markup, Text, make_stack, render_table
from explorer.views.curve_styles import get_curve_style, get_curve_styles
from explorer.views.plot import Plot, set_range
from explorer.views.study import METHODS, describe_verdict, format_slope
from explorer.views.theme import GREY

MAX_PLOTTED_EXPONENT = 2.5
MARKER_OFFSET = 0.008  # between methods, as a fraction of the x range, so intervals do not overlap


class SweepPlot(Plot):
    """The exponents of a `SweepResult`, for the methods `names`, against its parameter."""

    def __init__(self, names: Iterable[str] = METHODS, height: int = 320) -> None:
        super().__init__("", "", "exponent r", height, x_range=(0, 1), y_range=(0, 1))
        self.figure.xaxis.ticker = FixedTicker()
        self.estimates: dict[str, ColumnDataSource] = {}
        self.theory: dict[str, ColumnDataSource] = {}
        self.add_curves(names)
        self.add_legend_entry("theory", "line", color=GREY, line_dash="dotted")
        self.export_legend["theory"] = None

    def add_curves(self, names: Iterable[str]) -> None:
        """Add a curve for each of `names` that has none."""
        for name, (label, color) in get_curve_styles([*self.estimates, *names]).items():
            if name in self.estimates:
                continue
            dotted = {"color": color, "line_dash": "dotted"}
            legend = f"{label}, theory"
            self.theory[name] = self.add_layer("line", "x", "y", export_legend=legend, **dotted)
            columns, style = ("x", "y", "_low", "_high", "_fill"), {"color": color, "size": 9}
            source = self.add_layer("scatter", *columns, legend=label, fill_alpha="_fill", **style)
            self.figure.segment("x", "_low", "x", "_high", source=source, color=color, line_width=2)
            self.estimates[name] = source

    def update(self, result: SweepResult) -> None:
        design, grid = result.design, result.design.theory_values
        width, methods = float(np.ptp(grid)) or 1, list(design.theory_exponents)
        self.figure.xaxis.axis_label = (
            f"{design.parameter.replace('_', ' ')} {SWEEP_SYMBOLS[design.parameter]}"
        )
        self.figure.xaxis.ticker.ticks = sorted({value for _, value in design.points.values()})
        limits = [0.0]
        for name, source in self.estimates.items():
            theory = design.theory_exponents.get(name, np.full(len(grid), np.nan))
            curve = {"x": grid, "y": np.where(np.isfinite(theory), theory, np.nan)}
            self.update_layer(self.theory[name], np.isfinite(theory).any() and curve)
            rows = [row for row in result.exponent_estimates if row.method == name]
            x, y, low, high = np.reshape([row[1:5] for row in rows], (-1, 4)).T
            if rows:
                x = x + MARKER_OFFSET * width * (methods.index(name) - (len(methods) - 1) / 2)
            fill = [float(row.verdict != "budget too small") for row in rows]
            columns = {"x": x, "y": y, "_low": low, "_high": high, "_fill": fill}
            self.update_layer(source, rows and columns)
            limits += [value for value in (*theory, *y) if math.isfinite(value)]
        top = min(math.ceil(4 * max(limits) + 0.4) / 4, MAX_PLOTTED_EXPONENT)
        set_range(self.figure.x_range, grid[0] - 0.05 * width, grid[-1] + 0.05 * width)
        set_range(self.figure.y_range, math.floor(4 * min(limits)) / 4, top)
        runs = f"{len(result.finished_runs):,} of {result.planned_count:,} runs"
        self.set_caption(f"{runs}, with 95% intervals. Hollow: the budget is too small")
        self.export_labels = {"title": f"Measured exponents over {self.title}"}


def render_sweep_table(result: SweepResult) -> Markup:
    """Render each curve's measured and theoretical exponent, with the verdict."""
    rows = []
    for estimate, fit in zip(result.exponent_estimates, result.slope_fits, strict=True):
        method, value, exponent, lower, _, theory, _ = estimate
        measured = f"{format_slope(exponent)} ± {format_slope(exponent - lower)}"
        label, verdict = get_curve_style(method)[0], describe_verdict(result, fit)
        rows.append([f"{value:g}", label, measured, format_slope(theory), verdict])
    symbol = SWEEP_SYMBOLS[result.design.parameter]
    return render_table([symbol, "Learner", "Measured r", "Theorem", "Verdict"], rows)


def draw_sweep(result: SweepResult) -> Any:
    plot = SweepPlot(result.design.theory_exponents).showing(result)
    return make_stack(plot.card, Text(render_sweep_table(result)))

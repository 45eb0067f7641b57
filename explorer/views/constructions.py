"""Plots and text of a construction's sweep over N, and of several constructions side by side."""

import math
from collections.abc import Mapping
from itertools import cycle

import numpy as np
from bokeh.models import ColumnDataSource

from explorer.arrays import Floats
from explorer.studies.constructions import RateComparison, RateMeasurement
from explorer.theory.constructions import CONSTRUCTIONS
from explorer.views.blocks import Headline, Markup, escape_text, render_table
from explorer.views.formulas import render_formulas
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_log_range, set_log_ticks
from explorer.views.study import LOG_LOG_OPTIONS, render_verdict
from explorer.views.theme import BLUE, CATEGORIES, GREY, ORANGE, PURPLE, RED

RATE_INTRO = (
    "One family proves one number. A rate needs a family for every N, all in one class: no "
    "constant of the class may grow with N. Each budget here is the largest that gets its family."
)
COMPARISON_INTRO = render_formulas(
    "A bump of height a hides its sign while it gets fewer than about $1/a^2$ labels, so each "
    "construction keeps one of the lines below flat. Random labels mostly miss the bumps, which "
    "lets Audibert and Tsybakov make them high. A learner who chooses puts N/m labels on each "
    "bump: that line climbs without limit, and the learner ends up reading the signs. Bumps that "
    "hide from it must be lower, so a wrong sign costs less and the bound falls faster."
)


class BudgetPlot(Plot):
    """Positive quantities against the budget, on log-log axes."""

    def __init__(self, title: str, y: str, height: int = 280) -> None:
        super().__init__(title, "labels N", y, height, **LOG_LOG_OPTIONS)
        set_log_ticks(*self.figure.axis)

    def draw_curves(
        self, title: str, curves: Mapping[ColumnDataSource, tuple[Floats, Floats] | None]
    ) -> None:
        """Draw the finite, positive points of each (budgets, values), and fit the ranges."""
        drawn = [np.empty((2, 0))]
        for source, curve in curves.items():
            x, y = np.array(curve or ([], []), dtype=float)
            is_drawn = np.isfinite(y) & (y > 0)
            self.update_layer(source, is_drawn.any() and {"x": x[is_drawn], "y": y[is_drawn]})
            drawn.append(np.array([x[is_drawn], y[is_drawn]]))
        x, y = np.hstack(drawn)
        set_log_range(self.figure.x_range, x if len(x) else np.array([10, 10**6]))
        set_log_range(self.figure.y_range, y)
        self.set_caption(title)


class SweepBoundsPlot(BudgetPlot):
    """Both bounds of each family of `LowerBoundModel.rate`, with the fitted slope."""

    def __init__(self) -> None:
        super().__init__("", "excess risk")
        self.fit = self.add_layer("line", "x", "y", legend="fit", color=GREY, line_dash="dotted")
        self.assouad = self.add_marked_line("Assouad", RED)
        self.fano = self.add_marked_line("Fano", PURPLE)

    def update(self, rate: RateMeasurement) -> None:
        sweep, fit = rate.sweep, None
        budgets = np.asarray(sweep.budgets, dtype=float)
        if math.isfinite(sweep.exponent):
            is_positive = sweep.assouad_bounds > 0
            factors = (sweep.assouad_bounds * budgets**sweep.exponent)[is_positive]
            ends = budgets[[0, -1]] * [1 / 3, 3]
            fit = ends, np.exp(np.log(factors).mean()) * ends**-sweep.exponent
        curves = {
            self.assouad: (budgets, sweep.assouad_bounds),
            self.fano: (budgets, sweep.fano_bounds),
            self.fit: fit,
        }
        title = "Each budget's own family" if sweep.assouad_bounds.any() else "The bounds are 0"
        self.draw_curves(title, curves)


class ConstantsPlot(BudgetPlot):
    """The measured constants of the class in `LowerBoundModel.rate`, relative to their first."""

    def __init__(self) -> None:
        super().__init__("", "constant ÷ its first value")
        self.lines: dict[tuple[str, bool], ColumnDataSource] = {}  # by (name, whether it grows)
        self._colors = cycle(color for color in CATEGORIES if color != RED)

    def update(self, rate: RateMeasurement) -> None:
        sweep = rate.sweep
        curves: dict[ColumnDataSource, tuple[Floats, Floats] | None] = {}
        for name, values in sweep.constants.items():
            if (key := (name, name in sweep.growing_constants)) not in self.lines:
                style = (f"{name} grows", RED) if key[1] else (name, next(self._colors))
                self.lines[key] = self.add_marked_line(*style)
            if 0 < values[0] < math.inf:
                curves[self.lines[key]] = np.asarray(sweep.budgets), values / values[0]
        self.draw_curves("Constants of the class", dict.fromkeys(self.lines.values()) | curves)


class SignalRatioPlot(BudgetPlot):
    """For one construction of `LowerBoundModel.comparison`: a bump's labels, times a²."""

    def __init__(self, name: str) -> None:
        super().__init__("", "labels on a bump × a²", height=210)
        self.name = name
        self.lines = {
            "active": self.add_marked_line("chosen", BLUE),
            "passive": self.add_layer(
                "line", "x", "y", legend="random", color=ORANGE, line_dash="dashed"
            ),
        }

    def update(self, comparison: RateComparison) -> None:
        curves: dict[ColumnDataSource, tuple[Floats, Floats] | None]
        curves, rate = dict.fromkeys(self.lines.values()), comparison.get(self.name)
        if isinstance(rate, RateMeasurement):
            for sampling, ratios in rate.signal_ratios.items():
                curves[self.lines[sampling]] = np.asarray(rate.sweep.budgets), ratios
        self.draw_curves(CONSTRUCTIONS[self.name].title, curves)


class ComparedBoundsPlot(BudgetPlot):
    """The Assouad bounds of each construction in `LowerBoundModel.comparison`."""

    def __init__(self) -> None:
        super().__init__("", "excess risk")
        self.lines = {
            name: self.add_marked_line(construction.title, color)
            for (name, construction), color in zip(CONSTRUCTIONS.items(), cycle(CATEGORIES))
        }

    def update(self, comparison: RateComparison) -> None:
        curves: dict[ColumnDataSource, tuple[Floats, Floats] | None] = {}
        for name, source in self.lines.items():
            curves[source] = None
            if isinstance(rate := comparison.get(name), RateMeasurement):
                curves[source] = np.asarray(rate.sweep.budgets), rate.sweep.assouad_bounds
        self.draw_curves("Assouad's bound", curves)


def make_rate_headlines(rate: RateMeasurement) -> list[Headline]:
    """Return the fitted exponent of a sweep, the proved one, and the published ones."""
    sweep = rate.sweep
    progress = f"{len(sweep.budgets)} of {rate.planned_count} budgets"
    is_proved = math.isfinite(rate.proved_exponent)
    proved = Headline("Proved exponent", "…", progress)
    if rate.is_complete and is_proved:
        proved = Headline(proved.label, _format_exponent(rate.proved_exponent), "measured", True)
    elif rate.is_complete:
        proved = Headline(proved.label, "none", _describe_obstacle(rate), good=False)
    error = f"± {sweep.exponent_error:.3f}, " * math.isfinite(sweep.exponent_error) + progress
    headlines = [Headline("Fitted exponent", _format_exponent(sweep.exponent), error), proved]
    if rate.construction.get_exponent:
        published = _format_exponent(rate.published_exponent)
        return [*headlines, Headline("Published exponent", published, rate.construction.title)]
    sampling = sweep.families[0].sampling
    reference = rate.rates.active_lower if sampling == "active" else rate.rates.passive
    note = f"for a Hölder η, {sampling} sampling"
    return [*headlines, Headline("Known exponent", _format_exponent(reference), note)]


def describe_rate(rate: RateMeasurement) -> str:
    """State what a complete sweep proves."""
    note = rate.note and f" The sweep stops at a larger budget: {rate.note}"
    if not rate.is_complete:
        return "Measuring each budget's family…"
    if rate.has_one_family:
        return f"This construction proves no rate: its bumps do not change with N.{note}"
    return rate.sweep.describe() + note


def render_sweep_table(rate: RateMeasurement) -> Markup:
    """Render one row for each budget of a sweep."""
    rows = []
    for family, checks in zip(rate.sweep.families, rate.sweep.checks, strict=True):
        failed = ", ".join(name for name, check in checks.items() if not check.passed)
        numbers = family.budget, family.bump_count, family.height, family.assouad_bound
        rows.append([*map(format_number, numbers), render_verdict(not failed, failed or "all met")])
    return render_table(["Labels N", "Bumps m", "Height a", "Assouad bound", "Conditions"], rows)


def serialize_sweep(rate: RateMeasurement) -> str:
    return str(rate.table.to_csv(index=False))


def render_comparison_table(comparison: RateComparison) -> Markup:
    """Render each construction's class, and its fitted and published exponents."""
    rows = []
    for name, rate in comparison.items():
        cells = [CONSTRUCTIONS[name].title, CONSTRUCTIONS[name].description]
        if isinstance(rate, str):
            rows.append([*cells, "", "", "", escape_text(rate)])
            continue
        sweep, verdict = rate.sweep, Markup("…")
        heights = [family.height for family in sweep.families]
        if rate.is_complete:
            is_proved = math.isfinite(rate.proved_exponent)
            verdict = render_verdict(
                is_proved, "all met" if is_proved else _describe_obstacle(rate)
            )
        slope = (
            np.polyfit(np.log(sweep.budgets), np.log(heights), 1)[0] if heights[1:] else math.nan
        )
        exponents = -slope, sweep.exponent, rate.published_exponent
        rows.append([*cells, *map(_format_exponent, exponents), verdict])
    header = "Construction", "Class", "Exponent of a", "Fitted exponent", "Published", "Conditions"
    return render_table(header, rows)


def _describe_obstacle(rate: RateMeasurement) -> str:
    failures = [f"{name} fails" for name in rate.sweep.failed_conditions]
    growths = [f"{name} grows" for name in rate.sweep.growing_constants]
    if rate.has_one_family:
        return "one family for every N"
    return ", ".join(failures + growths) or "the labels reveal the signs"


def _format_exponent(value: float) -> str:
    return f"{value:.3f}".replace("-", "−") if math.isfinite(value) else "none"

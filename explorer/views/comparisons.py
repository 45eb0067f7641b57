"""Views of Lepski's choice of resolution and of the comparison of methods."""

from typing import Any

import numpy as np

from explorer.arrays import Floats
from explorer.studies.active.runs import MethodComparison
from explorer.studies.active.selection import PilotSelection
from explorer.views.blocks import Headline, Markup, render_table
from explorer.views.composed import apply_plot_style, load_holoviews
from explorer.views.curve_styles import get_curve_style, get_curve_styles
from explorer.views.numbers import format_number, format_percent
from explorer.views.theme import BLUE, GREY, ORANGE, RED

HEIGHT = 380


def level_figures(pilot: PilotSelection) -> list[Headline]:
    """Return headlines for Lepski's level, the oracle level and the pilot's size."""
    levels = f"{pilot.lepski.levels[0]} to {pilot.lepski.levels[-1]}"
    pilot_note = f"the first round, fitted at resolutions {levels}"
    return [
        Headline("Lepski's resolution m̂", str(pilot.lepski.chosen), "chosen from the labels alone"),
        Headline("The oracle's resolution m̄", str(pilot.oracle), "chosen from the true η"),
        Headline("Labels in the pilot", f"{pilot.label_count:,}", pilot_note),
    ]


def _overlay_threshold(
    pilot: PilotSelection, curves: list[Any], selected_level: int, axes: tuple[str, str]
) -> Any:
    hv, lepski = load_holoviews(), pilot.lepski
    threshold = hv.Curve((lepski.levels, lepski.thresholds), *axes, label="noise limit")
    selection = hv.VLine(selected_level).opts(color=GREY, line_dash="dotted")
    overlay = hv.Overlay([threshold.opts(color=ORANGE), *curves, selection])
    levels = [int(level) for level in lepski.levels]
    ranges = {"xlim": (levels[0] - 0.3, levels[-1] + 0.3), "ylim": (0, None), "xticks": levels}
    legend = {"location": "center", "spacing": 14, "border_line_alpha": 0}
    return apply_plot_style(overlay, HEIGHT, legend_position="bottom", legend_opts=legend, **ranges)


def _make_marked_curve(x: Any, y: Any, axes: tuple[str, str], label: str, color: str) -> list[Any]:
    hv = load_holoviews()
    return [
        hv.Curve((x, y), *axes, label=label).opts(color=color),
        hv.Scatter((x, y), *axes, label=label).opts(color=color, size=7),
    ]


def lepski_plot(pilot: PilotSelection) -> Any:
    """Plot the distances to finer fits, from the selected level and the last rejected one."""
    lepski, axes = pilot.lepski, ("finer resolution l", "largest gap between the two fits")
    row = lepski.chosen - int(lepski.levels[0])
    curves = []
    for index, outcome, color in (row - 1, "rejected", RED), (row, "accepted", BLUE):
        if index >= 0:
            label = f"m = {lepski.levels[index]}, {outcome}"
            levels, gaps = lepski.levels[index:], lepski.gaps[index, index:]
            curves += _make_marked_curve(levels, gaps, axes, label, color)
    return _overlay_threshold(pilot, curves, lepski.chosen, axes)


def oracle_plot(pilot: PilotSelection) -> Any:
    """Plot the true bias at each level against Lepski's threshold."""
    axes = ("resolution m", "largest error of the best fit")
    curves = _make_marked_curve(pilot.lepski.levels, pilot.biases, axes, "true bias", BLUE)
    return _overlay_threshold(pilot, curves, pilot.oracle, axes)


def _compute_mean_and_error(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the standard error of each column that has a finished run."""
    values = values[:, np.isfinite(values[0])]
    counts = np.isfinite(values).sum(axis=0)
    return np.nanmean(values, axis=0), np.nanstd(values, axis=0) / np.sqrt((counts - 1).clip(1))


def plot_comparison(comparison: MethodComparison) -> Any:
    hv, axes = load_holoviews(), ("labels", "mean excess risk")
    summaries = {name: _compute_mean_and_error(risks) for name, risks in comparison.risks.items()}
    means = np.concatenate([mean for mean, _ in summaries.values()])
    floor = means[means > 0].min(initial=0.1) / 3
    parts, styles = [], get_curve_styles(summaries)
    for name, (mean, error) in summaries.items():
        label, color = styles[name]
        budgets = comparison.budgets[: len(mean)]
        limits = (budgets, (mean - error).clip(floor), (mean + error).clip(floor))
        band = hv.Area(limits, axes[0], [axes[1], "upper"])
        parts.append(band.opts(color=color, alpha=0.15, line_alpha=0))
        parts += _make_marked_curve(budgets, mean.clip(floor), axes, label, color)
    ranges: dict[str, Any] = {
        "xlim": (comparison.budgets[0] / 1.2, comparison.budgets[-1] * 1.2),
        "ylim": (floor, None),
        "xticks": [(int(budget), f"{budget:,}") for budget in comparison.budgets],
    }
    return apply_plot_style(
        hv.Overlay(parts), HEIGHT, logx=True, logy=True, legend_position="bottom_left", **ranges
    )


def render_comparison_table(comparison: MethodComparison) -> Markup:
    """Render the risks and coverages at the largest budget that has a finished run."""
    *_, passive = comparison.risks.values()
    column = int(np.isfinite(passive[0]).sum()) - 1
    is_finished = np.isfinite(passive[:, column])
    passive_risk, rows = passive[is_finished, column].mean(), []
    for name, risks in comparison.risks.items():
        risk, band = risks[is_finished, column].mean(), ["", ""]
        if name in comparison.coverages:
            coverages = comparison.coverages[name][is_finished, column]
            covered_runs = f"{(coverages == 1).sum()} of {len(coverages)} runs"
            covered_runs += " (a pointwise band)" * (name in comparison.pointwise_methods)
            band = [covered_runs, format_percent(coverages.min())]
        gain = f"{format_number(passive_risk / risk, 2)}×" if risk else "no error"
        rows.append([get_curve_style(name)[0], format_number(risk, 2), gain, *band])
    header = [f"At {comparison.budgets[column]:,} labels", "Mean excess risk", "Gain over passive"]
    header += ["Band held everywhere, in every round", "Coverage, worst round of all runs"]
    return render_table(header, rows)

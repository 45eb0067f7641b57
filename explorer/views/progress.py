"""Plots of a run's excess risk, active set and band width by round."""

import math
from typing import Any

import numpy as np

from explorer.arrays import Floats
from explorer.studies.active.ensemble import RunEnsemble
from explorer.studies.active.runs import RunAtRound, SimulatedRun
from explorer.studies.rates import get_stated_rates
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_data, set_log_range, set_log_ticks, set_range
from explorer.views.study import LOG_LOG_OPTIONS, LOG_Y_OPTIONS
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, PURPLE

type Exponents = tuple[float, float]  # of the active and the passive rate
RING_STYLE = {"size": 12, "fill_color": None, "line_width": 2}
BAND_QUANTILES = 0.1, 0.9


class RiskPlot(Plot):
    """The active and passive excess risks of `ActiveModel.moment` against the label count.

    An ensemble replaces the single passive run: the thick lines are its means, and the shading
    spans its `BAND_QUANTILES`.
    """

    def __init__(self, height: int = 240) -> None:
        super().__init__("", "labels", "excess risk", height, **LOG_LOG_OPTIONS)
        set_log_ticks(*self.figure.axis)
        self.figure.axis.axis_label_standoff = 0
        colors, dotted = (BLUE, ORANGE), {"line_dash": "dotted", "line_width": 1.5}
        self.bands = [self.add_layer("varea", "x", "y1", "y2", color=c, alpha=0.2) for c in colors]
        self.slopes = [self.add_layer("line", "x", "y", color=c, **dotted) for c in colors]
        self.means = [self.add_layer("line", "x", "y", color=c, line_width=2.5) for c in colors]
        self.active = self.add_layer("line", "x", "y", color=BLUE, line_width=1)
        self.figure.scatter("x", "y", source=self.active, color=BLUE, size=4)
        self.passive = self.add_layer("line", "x", "y", color=ORANGE, line_width=1)
        self.stopping_risk = self.add_layer("line", "x", "y", color=PURPLE)
        self.tolerance = self.add_layer("hspan", "y", color=GREEN, line_dash="dashed")
        self.zero_risk = self.add_layer("scatter", "x", "y", color=GREY, size=8)
        self.current = self.add_layer(
            "scatter", "x", "y", export_legend="this round", line_color=BLUE, **RING_STYLE
        )

    def update(self, moment: RunAtRound, ensemble: RunEnsemble | None = None) -> None:
        run, index = moment
        labels = run.label_counts.astype(float)
        risks = np.array([step.excess_risk for step in run.steps])
        passive_labels, passive = np.reshape(() if ensemble else run.passive, (-1, 2)).T
        ensemble = ensemble if ensemble and ensemble.run_count else None
        samples = (ensemble.risks, ensemble.passive_risks) if ensemble else ()
        summaries = [
            np.vstack([sample.mean(axis=0), np.quantile(sample, BAND_QUANTILES, axis=0)])
            for sample in samples
        ]
        tolerance, is_bound = run.options["tolerance"], run.method.bounds_risk
        show_stopping = tolerance is not None or is_bound
        stopping = np.array([step.round.stopping_risk for step in run.steps if show_stopping])
        values = [risks, passive, stopping, [tolerance or 0], *(s[::2].ravel() for s in summaries)]
        floor = set_log_range(self.figure.y_range, np.concatenate(values))
        zero_labels = np.concatenate([labels[risks == 0], passive_labels[passive == 0]])
        if len(zero_labels):  # a log axis has no zero, so draw these below the other values
            floor /= 3
            self.figure.y_range.start = floor / 1.3
        set_data(self.zero_risk, x=zero_labels, y=np.full(len(zero_labels), floor))
        risks, passive = risks.clip(floor), passive.clip(floor)
        max_labels = labels[-1] if run.steps[-1].result.stop_reason else run.budget
        set_range(self.figure.x_range, labels[0] / 1.15, max_labels * 1.15)
        set_data(self.active, x=labels, y=risks)
        set_data(self.passive, x=passive_labels, y=passive)
        set_data(self.current, x=labels[[index]], y=risks[[index]])
        stopping = np.where(stopping < np.inf, stopping, np.nan)
        self.update_layer(self.stopping_risk, show_stopping and {"x": labels, "y": stopping})
        self.update_layer(self.tolerance, tolerance is not None and {"y": [tolerance]})

        rates, curves = _get_theoretical_rates(run), [(labels, risks), (passive_labels, passive)]
        for learner, rate in enumerate(rates):
            if ensemble:
                mean, lower, upper = summaries[learner].clip(floor)
                set_data(self.means[learner], x=labels, y=mean)
                set_data(self.bands[learner], x=labels, y1=lower, y2=upper)
                curves[learner] = labels, mean
            else:
                set_data(self.means[learner])
                set_data(self.bands[learner])
            label_range = np.array([labels[0], max_labels])
            self._draw_slope(self.slopes[learner], rate, *curves[learner], label_range)
        self._update_legend(run, ensemble, rates, len(zero_labels) > 0)

    def _update_legend(
        self, run: SimulatedRun, ensemble: RunEnsemble | None, rates: Exponents, has_zero: bool
    ) -> None:
        self.clear_legend()
        self.add_legend_entry("active", "line", color=BLUE)
        self.add_legend_entry("passive", "line", color=ORANGE)
        self.add_legend_entry("this run", "scatter", color=BLUE)
        slopes = ", ".join(f"−{format_number(rate, 2)}" for rate in rates if math.isfinite(rate))
        if slopes:
            self.add_legend_entry(f"theory {slopes}", "line", color=GREY, line_dash="dotted")
        if len(self.stopping_risk.data["x"]):
            is_bound = run.method.bounds_risk
            name = "proved bound" if is_bound else "stopping risk"
            self.add_legend_entry(name, "line", color=PURPLE)
        if run.options["tolerance"] is not None:
            self.add_legend_entry("ε", "line", color=GREEN, line_dash="dashed")
        if has_zero:
            self.add_legend_entry("zero", "scatter", color=GREY)
        summary = "this run"
        if ensemble and ensemble.run_count > 1:
            summary = f"mean and middle 80% of {ensemble.run_count} runs"
        self.set_caption(f"Excess risk: {summary}")

    def _draw_slope(self, source: Any, rate: float, x: Floats, y: Floats, x_range: Floats) -> None:
        """Draw N^−rate through the geometric mean of (x, y), since theory gives no constant."""
        line = None
        if math.isfinite(rate) and len(x):
            x_mean, y_mean = np.exp(np.log(x).mean()), np.exp(np.log(y).mean())
            line = {"x": x_range, "y": y_mean * (x_range / x_mean) ** -rate}
        self.update_layer(source, line)


def _get_theoretical_rates(run: SimulatedRun) -> Exponents:
    """Return the exponents with β capped at the degree plus one; NaN if β or γ is not stated."""
    rates = get_stated_rates(run.problem, run.baseline_degree + 1)
    return (rates.active_upper, rates.passive) if rates else (math.nan, math.nan)


class ShrinkPlot(Plot):
    """The active set's mass and the band's half-width of `ActiveModel.moment`, by round."""

    def __init__(self, height: int = 240) -> None:
        super().__init__("", "round", "", height, **LOG_Y_OPTIONS)
        self.figure.xaxis.ticker.update(min_interval=1, num_minor_ticks=0)
        set_log_ticks(*self.figure.yaxis)
        self.figure.axis.axis_label_standoff = 0
        self.export_labels = {"title": "The active set and the band", "y": "mass or half-width"}
        self.mass = self.add_marked_line("active set's mass", PURPLE, "square")
        self.width = self.add_marked_line("band's half-width", BLUE)
        self.current = self.add_layer(
            "vspan", "x", export_legend="this round", color=GREY, line_width=1
        )

    def update(self, moment: RunAtRound) -> None:
        run, index = moment
        estimates = [step.round.estimate for step in run.steps]
        masses = np.array([estimate.active_mass for estimate in estimates])
        widths = np.array([estimate.band_width for estimate in estimates]).clip(max=1e12)
        floor = set_log_range(self.figure.y_range, np.concatenate([masses, widths]))
        rounds = np.arange(1.0, len(estimates) + 1)
        set_range(self.figure.x_range, 0.6, len(rounds) + 0.4)
        set_data(self.mass, x=rounds, y=masses.clip(floor))
        set_data(self.width, x=rounds, y=widths.clip(floor))
        set_data(self.current, x=[index + 1])

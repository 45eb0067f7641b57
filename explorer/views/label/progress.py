"""How far an experiment has come, and the advice on whether to stop."""

import math
from typing import TYPE_CHECKING

import numpy as np
from bokeh.models import NumeralTickFormatter

from explorer.active import STOP_REASONS
from explorer.active.table_snapshot import ErrorHistory
from explorer.views.blocks import Headline, Markup, escape_text
from explorer.views.numbers import format_percent
from explorer.views.plot import Plot, set_data, set_log_range, set_range
from explorer.views.theme import GREEN, GREY, PURPLE
from explorer.views.wide_pool import make_error_headline

if TYPE_CHECKING:
    from explorer.experiments.status import ExperimentStatus, StoppingAdvice

type AdviceAndTolerance = tuple[StoppingAdvice, float]


class AvoidableErrorPlot(Plot):
    def __init__(self, height: int = 190) -> None:
        ranges = {"x_range": (0, 1), "y_range": (0.001, 1), "y_axis_type": "log"}
        super().__init__("Avoidable error", "labels", "error", height, **ranges)
        self.figure.yaxis.formatter = NumeralTickFormatter(format="0.[0000]%")
        self.tolerance = self.add_layer(
            "hspan", "y", legend="good enough", color=GREEN, line_dash="dashed"
        )
        self.risks = self.add_layer("line", "x", "y", legend="estimate", color=GREY)
        self.stopping_risks = self.add_marked_line("cautious", PURPLE)

    def update(self, advice_and_tolerance: AdviceAndTolerance) -> None:
        advice, tolerance = advice_and_tolerance
        status, (checked_counts, stopping_risks) = advice.status, advice.history.T
        label_counts, risks = status.snapshot.risks.T
        risks, stopping_risks = risks.clip(1e-6), stopping_risks.clip(max=1)
        set_log_range(self.figure.y_range, np.r_[risks, stopping_risks, tolerance / 2, 0.1])
        set_range(self.figure.x_range, 0, 1.02 * label_counts.max(initial=status.budget))
        set_data(self.risks, x=label_counts, y=risks)
        set_data(self.stopping_risks, x=checked_counts, y=stopping_risks)
        set_data(self.tolerance, y=[tolerance])


def describe_experiment(status: ExperimentStatus) -> Markup:
    name = f"<b>{escape_text(status.name)}</b> " if status.name else ""
    return Markup(f'{name}<span class="muted">{escape_text(status.goal)}</span>')


def make_progress_headlines(status: ExperimentStatus) -> list[Headline]:
    pending = f"{status.pending_count:,} trials await an answer" if status.pending_count > 1 else ""
    earlier = f"and {count:,} known before" if (count := status.earlier_label_count) else ""
    return [Headline("Labels", f"{status.labels_used:,} of {status.budget:,}", pending or earlier)]


def make_headlines(status: ExperimentStatus) -> list[Headline]:
    domain = "of the rows" if status.is_pool else "of the ranges"
    doubt = Headline("In doubt", format_percent(status.active_mass), domain)
    if status.is_wide:
        return [*make_progress_headlines(status), doubt]
    has_risk = math.isfinite(status.risk)
    risk = Headline(
        "Avoidable error",
        f"about {format_percent(max(status.risk, 1e-4))}" if has_risk else "unknown",
        "mistakes that more labels would cure" if has_risk else "until two outcomes are seen",
    )
    return [*make_progress_headlines(status), risk, doubt]


def make_advice_headlines(advice_and_tolerance: AdviceAndTolerance) -> list[Headline]:
    advice, tolerance = advice_and_tolerance
    domain = "the rows" if advice.status.is_pool else "the ranges"
    hidden_note = f"of {domain}: an island of another outcome"
    hidden = Headline("Could be hidden", format_percent(advice.hidden_mass), hidden_note)
    risk, stop_reason = advice.stopping_risk, advice.status.stop_reason
    return [hidden, _make_advice_headline("cautious error", risk, tolerance, stop_reason)]


def make_error_headlines(result: tuple[ErrorHistory, float, str | None]) -> list[Headline]:
    history, tolerance, stop_reason = result
    upper = history.upper[-1] if len(history.upper) else 1
    advice = _make_advice_headline("upper limit", upper, tolerance, stop_reason)
    return [make_error_headline(history), advice]


def _make_advice_headline(
    quantity: str, risk: float, tolerance: float, stop_reason: str | None
) -> Headline:
    comparison = "too few labels to judge the error"
    if risk < 1:
        relation = "below" if risk < tolerance else "not below"
        comparison = f"{quantity} {format_percent(risk)}, {relation} {format_percent(tolerance)}"
    if risk < tolerance:
        return Headline("Advice", "You can stop", comparison, True)
    if stop_reason == "budget":
        return Headline("Advice", "Budget spent", comparison)
    if stop_reason:
        return Headline("Advice", "Stop", STOP_REASONS[stop_reason])
    return Headline("Advice", "Keep going", comparison)

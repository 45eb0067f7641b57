"""A proof's steps beside the values of their two sides, and a plot of one step."""

import numpy as np
from bokeh.models import Range1d

from explorer.course.proofs.base import ProofSelection, ProofStep
from explorer.views.blocks import Markup, escape_text
from explorer.views.formulas import render_formulas
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_data, set_log_range, set_log_ticks, set_range
from explorer.views.theme import BLUE, GREY, ORANGE

# Inline, so that the steps look the same in a notebook, a report and the static site.
ROW_STYLE = (
    "display: flex; flex-wrap: wrap; align-items: center; gap: 6px 24px; padding: 10px 12px; "
    "border-top: 1px solid var(--rule)"
)


class ProofPlot(Plot):
    """Both sides of the selected step, along the proof's variable."""

    def __init__(self, height: int = 220) -> None:
        ranges = {"x_range": Range1d(0, 1), "y_range": Range1d(0.1, 1)}
        super().__init__(
            "A step of the proof", "Value", "Value", height, y_axis_type="log", **ranges
        )
        set_log_ticks(self.figure.yaxis[0])
        self.figure.xaxis.ticker.min_interval = 1
        self.bound = self.add_layer(
            "line", "x", "y", legend="proved bound", color=ORANGE, line_dash="dashed"
        )
        self.quantity = self.add_marked_line("actual value", BLUE)
        self.marker = self.add_layer("vspan", "x", color=GREY, line_dash="dotted")

    def update(self, result: ProofSelection) -> None:
        proof, step = result.proof, result.proof.steps[result.step_index]
        values, sides = np.array(proof.values), proof.sides[:, result.step_index]
        quantities, bounds = np.where(sides > 0, sides, np.nan).T
        set_data(self.quantity, x=values, y=quantities)
        set_data(self.bound, x=values, y=bounds)
        set_data(self.marker, x=[values[result.value_index]])
        set_range(self.figure.x_range, values[0] - 0.3, values[-1] + 0.3)
        set_log_range(self.figure.y_range, sides)
        self.figure.xaxis.axis_label = proof.axis_label
        self.figure.yaxis.axis_label = step.quantity.partition(",")[0]
        self.set_caption(f"Step {result.step_index + 1}. {step.title}")


def render_proof(selection: ProofSelection) -> Markup:
    """Return each step's argument, beside bars for its quantity and its bound."""
    proof, rows = selection.proof, []
    for index, step in enumerate(proof.steps):
        quantity, bound = proof.sides[selection.value_index, index]
        is_satisfied = proof.is_satisfied[selection.value_index, index]
        highlight = "; background: var(--faint)" * (index == selection.step_index)
        rows.append(
            f'<div style="{ROW_STYLE}{highlight}"><div style="flex: 2 1 380px; min-width: 0">'
            f"<b>{index + 1}. {escape_text(step.title)}.</b> {render_formulas(step.argument)}</div>"
            f'<div class="small" style="flex: 1 1 230px">'
            f"{_render_sides(step, quantity, bound, bool(is_satisfied))}</div></div>"
        )
    return Markup("".join(rows))


def _render_sides(step: ProofStep, quantity: float, bound: float, is_satisfied: bool) -> str:
    def render_bar(label: str, value: float, color: str) -> str:
        share = max(value, 0) / (max(quantity, bound) or 1)
        return (
            f'<div style="display: flex; justify-content: space-between; gap: 8px">{label}'
            f'<b style="white-space: nowrap">{format_number(value, 3)}</b></div>'
            f'<div style="height: 7px; margin-bottom: 5px; min-width: 1px; width: {share:.1%}; '
            f'background: {color}"></div>'
        )

    relation = "is at least" if step.is_lower_bound else "is at most"
    verdict = f'<span class="{"good" if is_satisfied else "bad"}">{relation}</span>'
    return render_bar(escape_text(step.quantity), quantity, BLUE) + render_bar(
        verdict, bound, ORANGE
    )

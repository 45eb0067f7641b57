"""Plots of an Orlicz norm's moment curve and of its tail bound."""

import math

import numpy as np
from bokeh.models import Range1d

from explorer.studies.concentration.orlicz import SCALES, OrliczStudy
from explorer.views.blocks import Headline
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_data, set_range
from explorer.views.tails import HEIGHT
from explorer.views.theme import BLUE, GREY, ORANGE

MAX_MOMENT = 3
MIN_PROBABILITY = 1e-6


def build_headlines(study: OrliczStudy) -> list[Headline]:
    psi_1, psi_2, psi_p = (format_number(study.norms[order], 4) for order in (1, 2, study.order))
    psi_1_bound = study.norms[2] / math.sqrt(math.log(2))  # (1.2.1)
    bound_note = f"at most ψ₂ norm / √ln 2 = {format_number(psi_1_bound, 4)}"
    bound_holds = study.norms[1] <= psi_1_bound * (1 + 1e-9)
    deviation = format_number(math.sqrt(study.variable.variance))
    max_magnitude = format_number(study.variable.bound)
    return [
        Headline(f"Norm of order p = {study.order:g}", psi_p, "where the curve crosses 1"),
        Headline("ψ₁ norm, sub-exponential", psi_1, bound_note, good=bound_holds),
        Headline("ψ₂ norm, sub-Gaussian", psi_2),
        Headline("Standard deviation", deviation, f"largest size {max_magnitude}"),
    ]


class MomentPlot(Plot):
    def __init__(self) -> None:
        ranges = {"x_range": (0, SCALES[-1]), "y_range": (0, MAX_MOMENT)}
        super().__init__("Reading off the norm", "scale C", "E ψ(|X|/C)", HEIGHT, **ranges)
        set_data(self.add_layer("hspan", "y", line_color=GREY, line_width=1), y=[1])
        self.curve = self.add_layer("line", "x", "y", color=BLUE)
        self.norm = self.add_layer("scatter", "x", "y", color=ORANGE, size=10, legend="the norm")

    def update(self, study: OrliczStudy) -> None:
        norm = study.norms[study.order]
        set_data(self.curve, x=SCALES, y=np.minimum(study.moments, 100 * MAX_MOMENT))
        self.update_layer(self.norm, {"x": [norm], "y": [1]} if norm < math.inf else None)
        infinite_title = "Infinite at every scale: the tail is too heavy for this p"
        self.set_caption("Reading off the norm" if norm < math.inf else infinite_title)


class OrliczTailPlot(Plot):
    def __init__(self) -> None:
        ranges = {"y_axis_type": "log", "x_range": Range1d(0, 1), "y_range": (MIN_PROBABILITY, 1.5)}
        super().__init__("The tail of one term", "size x", "P(|X| ≥ x)", HEIGHT, **ranges)
        self.tail = self.add_layer("line", "x", "y", color=BLUE, line_width=3, legend="exact")
        style = {"color": ORANGE, "line_dash": "dashed"}
        self.bound = self.add_layer("line", "x", "y", legend="bound from the norm", **style)

    def update(self, study: OrliczStudy) -> None:
        set_range(self.figure.x_range, 0, study.thresholds[-1])
        set_data(self.tail, x=study.thresholds, y=np.maximum(study.tail, MIN_PROBABILITY / 10))
        set_data(
            self.bound, x=study.thresholds, y=np.maximum(study.tail_bound, MIN_PROBABILITY / 10)
        )

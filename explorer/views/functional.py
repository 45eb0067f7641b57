"""Plots of the functional linear model: its inputs, its slope, and both along the penalty path."""

from typing import Any, Literal

import numpy as np
from bokeh.models import Range1d

from explorer.arrays import Floats
from explorer.studies.dictionary.functional import PENALTY_FRACTIONS, FunctionalFit, FunctionalStudy
from explorer.views.blocks import Headline
from explorer.views.formulas import render_formulas
from explorer.views.image import ImageLayer
from explorer.views.mixture import (
    PEAK_MULTIPLE,
    SeedBandPlot,
    compute_log_grid_limits,
    mask_for_log_axis,
)
from explorer.views.numbers import format_number
from explorer.views.plot import Plot, set_data, set_log_range, set_log_ticks, set_range
from explorer.views.theme import BLUE, CATEGORIES, DIVERGING, GREY, ORANGE

HEIGHT, IMAGE_HEIGHT = 265, 300
PENALTY_LABEL = "ε, share of largest"
INTRODUCTION = render_formulas(
    "Each observation is a whole curve or image X, and "
    r"$Y = \int X(t)\,λ(t)\,dt + \text{noise}$. The slope λ may "
    r"have either sign, so section 3.8 penalises least squares by $ε\|λ\|_1$ in place of the "
    "entropy. "
    "The estimate picks a few points from each spike, as their neighbours predict almost as well."
)


def build_headlines(fit: FunctionalFit) -> list[Headline]:
    support_size = f"{np.count_nonzero(fit.slope)} of {fit.slope.size}"
    return [
        Headline("Excess risk", format_number(fit.excess_risk), "the signal has variance 1"),
        Headline("Points in use", support_size, f"the truth has {np.count_nonzero(fit.truth)}"),
        Headline("Mass off the spikes", f"{fit.mass_outside:.0%}", "of the estimate's L1 norm"),
        Headline("Penalty ε", format_number(fit.penalty), f"duality gap {fit.gap:.0e}"),
    ]


def describe_separation(study: FunctionalStudy) -> str:
    separation = study.reduced_separation
    return "" if separation is None else f"The spikes only fit {separation:.2f} apart."


def _make_midpoints(size: int) -> Floats:
    return (np.arange(size) + 0.5) / size


class CurvesPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Four of the curves", "t", "X(t)", HEIGHT, x_range=(0, 1))
        self.curves = [
            self.add_layer("line", "x", "y", export_legend=f"X{subscript}", color=color)
            for subscript, color in zip("₁₂₃₄", CATEGORIES, strict=False)
        ]

    def update(self, study: FunctionalStudy) -> None:
        for source, curve in zip(self.curves, study.examples, strict=False):
            set_data(source, x=_make_midpoints(len(curve)), y=curve)


class SlopePlot(Plot):
    def __init__(self) -> None:
        super().__init__("Slope", "t", "λ(t)", HEIGHT, x_range=(0, 1), y_range=Range1d(-1, 1))
        self.truth = self.add_layer("varea", "x", "y2", y1=0, color=GREY, alpha=0.4, legend="true")
        bar_style = {"width": 0.006, "color": ORANGE}
        self.estimate = self.add_layer("vbar", "x", "top", legend="estimate", **bar_style)

    def update(self, fit: FunctionalFit) -> None:
        size = fit.truth.size
        y_limit = PEAK_MULTIPLE * size * np.abs(fit.truth).max()
        set_range(self.figure.y_range, -y_limit, y_limit)
        set_data(self.truth, x=_make_midpoints(size), y2=size * fit.truth.ravel())
        set_data(self.estimate, x=_make_midpoints(size), top=size * fit.slope.ravel())


class SignedImage(Plot):
    """An image on [0, 1] × `y_range`, with a diverging palette."""

    def __init__(self, title: str, x: str = "t₁", y: str = "t₂", **options: Any) -> None:
        defaults: dict[str, Any] = {"height": IMAGE_HEIGHT, "x_range": (0, 1), "y_range": (0, 1)}
        options = defaults | options
        super().__init__(title, x, y, **options)
        self.image = ImageLayer(self, DIVERGING, -127, 127)
        self.add_legend_entry("+", "patch", color=BLUE, alpha=0.7)
        self.add_legend_entry("−", "patch", color=ORANGE, alpha=0.7)
        self._y_range = options["y_range"]

    def set_image(self, values: Floats, reference: Floats, label: str = "mass of λ") -> None:
        """Draw `values`. The palette saturates at the maximum magnitude of `reference`."""
        limit = np.abs(reference).max()
        pixels = self.image.quantize_values(np.atleast_2d(values), label, -limit, limit)
        self.image.update(pixels, y=self._y_range)


class InputImage(SignedImage):
    def __init__(self) -> None:
        super().__init__("One of the images")

    def update(self, study: FunctionalStudy) -> None:
        self.set_image(study.examples[0], study.examples, "X(t)")


class SlopeImage(SignedImage):
    def __init__(self, field: Literal["truth", "slope"] = "slope") -> None:
        super().__init__("The true slope" if field == "truth" else "The estimate")
        self._field = field

    def update(self, fit: FunctionalFit) -> None:
        self.set_image(getattr(fit, self._field), fit.truth)


class SlopePathPlot(SignedImage):
    def __init__(self) -> None:
        title = "The estimate along the path"
        axis = {"y_axis_type": "log", "y_range": compute_log_grid_limits(PENALTY_FRACTIONS)}
        super().__init__(title, "t", PENALTY_LABEL, height=HEIGHT, **axis)
        self.marker = self.add_layer("hspan", "y", export_legend="present ε", line_color=GREY)

    def update(self, study: FunctionalStudy) -> None:
        self.set_image(np.array([fit.slope.ravel() for fit in study.path]), study.truth)

    def mark(self, penalty_fraction: float) -> None:
        set_data(self.marker, y=[penalty_fraction])


class FunctionalRiskPlot(SeedBandPlot):
    def __init__(self) -> None:
        axes = {"x_axis_type": "log", "y_axis_type": "log"}
        ranges = {"x_range": (PENALTY_FRACTIONS[0], 1), "y_range": Range1d(0.1, 1)}
        super().__init__("", PENALTY_LABEL, "excess risk", HEIGHT, **axes, **ranges)
        set_log_ticks(self.figure.yaxis)
        self.add_bands(PENALTY_FRACTIONS, ORANGE)
        self.line = self.add_layer("line", "x", "y", color=ORANGE)
        self.marker = self.add_layer(
            "vspan", "x", export_legend="present ε", line_color=GREY, line_width=1
        )

    def update(self, study: FunctionalStudy) -> None:
        self.withdraw_bands(study, "Error along the path")
        risks = mask_for_log_axis([fit.excess_risk for fit in study.path])
        set_log_range(self.figure.y_range, np.minimum(risks, 1))
        set_data(self.line, x=PENALTY_FRACTIONS, y=risks)

    def mark(self, penalty_fraction: float) -> None:
        set_data(self.marker, x=[penalty_fraction])

"""Plots of function classes, the means of their suprema, and the projection estimator's band."""

import math

import numpy as np
from bokeh.models import FixedTicker, Range1d

from explorer.arrays import Floats
from explorer.studies.concentration.chaining import ChainingResult
from explorer.studies.concentration.tails import MAX_T, ProjectionDraws, TailCheckSet
from explorer.theory.processes import DUDLEY_CONSTANT, FunctionClass
from explorer.views.blocks import Markup, render_table
from explorer.views.formulas import render_formulas
from explorer.views.plot import Plot, set_data, set_log_range, set_range
from explorer.views.theme import BLUE, CATEGORIES, GREEN, GREY, ORANGE, PURPLE, RED

HEIGHT = 230
MAX_PLOTTED_FUNCTIONS = 4

# `Inequality.statement` in TeX, by name.
STATEMENTS = {
    "Symmetrisation, lower": r"\tfrac12 E\|R_n\|_{\text{centred}} \le E\|Π_n - Π\|",
    "Symmetrisation, upper": r"E\|Π_n - Π\| \le 2E\|R_n\|",
    "Centring": r"E\|R_n\| \le E\|R_n\|_{\text{centred}} + \sup|Πf|/\sqrt{n}",
    "Contraction": r"E\|R_n\|_{φ \circ F} \le 2E\|R_n\|",
    "Dudley": rf"E(\|R_n\| \mid X) \le {DUDLEY_CONSTANT}\int\sqrt{{\ln N(ε)/n}}\,dε",
}


def _compute_step_vertices(values: Floats) -> tuple[Floats, Floats]:
    """Return the vertices (x, y) of step functions on equal cells of [0, 1]."""
    return np.linspace(0, 1, values.shape[-1] + 1).repeat(2)[1:-1], values.repeat(2, axis=-1)


class FunctionClassPlot(Plot):
    """A random subset of a function class, with a vertical offset between functions."""

    def __init__(self) -> None:
        super().__init__("The class", "x", "f(x)", HEIGHT, x_range=(0, 1))
        self.figure.yaxis.ticker = FixedTicker(ticks=[])
        self.lines = self.add_layer("multi_line", "xs", "ys", "line_color")

    def update(self, functions: FunctionClass) -> None:
        function_count = len(functions.values)
        low, high = functions.values.min(), functions.values.max()
        indices = np.random.default_rng(0).permutation(function_count)[:MAX_PLOTTED_FUNCTIONS]
        x, rows = _compute_step_vertices(functions.values[np.sort(indices)])
        offset_rows = [row - 1.3 * (high - low) * index for index, row in enumerate(rows)]
        set_data(self.lines, xs=[x] * len(rows), ys=offset_rows, line_color=CATEGORIES[: len(rows)])
        value_range = f"{low:.2g} to {high:.2g}"
        self.set_caption(
            f"The class: {len(rows)} of {function_count:,}, with values from {value_range}"
        )


def render_class_table(functions: FunctionClass) -> Markup:
    rows = {
        "functions": f"{len(functions.values):,}",
        "σ², the largest variance of f(X)": f"{functions.variance:.3g}",
        "U, the largest |f − Πf|": f"{functions.bound:.3g}",
    }
    return render_table(["The class, with X uniform on [0, 1]", "value"], rows.items())


class MeansPlot(Plot):
    """Means of suprema against n. Lines use few repetitions, and points use `repetitions`."""

    SERIES = (  # legend, color, inequality name, side
        ("Dudley", RED, "Dudley", "larger"),
        ("2 E‖Rₙ‖", ORANGE, "Symmetrisation, upper", "larger"),
        ("E‖Πₙ − Π‖", BLUE, "Symmetrisation, upper", "smaller"),
        ("½ E‖Rₙ‖ centred", GREEN, "Symmetrisation, lower", "smaller"),
        ("E‖Rₙ‖ over φ∘F", PURPLE, "Contraction", "smaller"),
    )

    def __init__(self) -> None:
        axes = {"x_axis_type": "log", "y_axis_type": "log", "y_range": Range1d(0.1, 1)}
        title = "Means against n"
        super().__init__(title, "sample size n", "mean of the supremum", 300, **axes)
        self.lines = [
            self.add_layer("line", "x", "y", color=color, legend=name)
            for name, color, *_ in self.SERIES
        ]
        self.points = self.add_layer("scatter", "x", "y", "fill_color", size=8, line_width=0)

    def _get_means(self, result: ChainingResult) -> Floats:
        means = [getattr(result.inequalities[name], side) for *_, name, side in self.SERIES]
        return np.where(np.array(means) > 0, means, np.nan)

    def update(self, results: list[ChainingResult]) -> None:
        means = np.array([self._get_means(result) for result in results])
        set_log_range(self.figure.y_range, means)
        for line, values in zip(self.lines, means.T, strict=True):
            set_data(line, x=[result.n for result in results], y=values)

    def mark(self, result: ChainingResult) -> None:
        colors = [color for _, color, *_ in self.SERIES]
        set_data(
            self.points, x=[result.n] * len(colors), y=self._get_means(result), fill_color=colors
        )


class EntropyPlot(Plot):
    def __init__(self) -> None:
        title = "Dudley's integral is this area"
        super().__init__(title, "radius ε, in the sample's distance", "√(ln N(ε))", 300)
        self.area = self.add_layer("varea", "x", "y2", y1=0, color=RED, alpha=0.45)

    def update(self, result: ChainingResult) -> None:
        heights = np.sqrt(np.log(np.arange(1, len(result.radii) + 1))).repeat(2)
        set_data(self.area, x=np.r_[1.1 * result.radii[0], result.radii.repeat(2)[:-1]], y2=heights)


def render_inequality_table(result: ChainingResult) -> Markup:
    rows = []
    for name, inequality in result.inequalities.items():
        label = Markup(f'<span class="{"good" if inequality.holds else "bad"}">{name}</span>')
        sides = f"{inequality.smaller:.3g}", f"{inequality.larger:.3g}"
        rows.append((label, render_formulas(f"${STATEMENTS[name]}$"), *sides))
    return render_table([f"Simulated at n = {result.n:,}", "claim", "left", "right"], rows)


class ProjectionDrawsPlot(Plot):
    """Repeated estimates η̂, and the band of Theorem 2.5.4 around their mean."""

    def __init__(self) -> None:
        ranges = {"x_range": (0, 1), "y_range": Range1d(-1, 1)}
        super().__init__("Twenty estimates in the band", "x", "η", 250, **ranges)
        self.band = self.add_layer("varea", "x", "y1", "y2", color=ORANGE, alpha=0.2, legend="band")
        style = {"color": BLUE, "alpha": 0.3, "line_width": 1}
        self.examples = self.add_layer("multi_line", "xs", "ys", legend="estimates η̂", **style)
        self.mean = self.add_layer("line", "x", "y", color=ORANGE, legend="their mean η̄")
        x = np.linspace(0, 1, 101)
        truth = self.add_layer("line", "x", "y", color=GREY, legend="true η")
        set_data(truth, x=x, y=ProjectionDraws.evaluate_eta(x))

    def update(self, band: tuple[ProjectionDraws, TailCheckSet]) -> None:
        projection, [check] = band[0], band[1].checks
        x, mean = _compute_step_vertices(projection.cell_means)
        examples = _compute_step_vertices(projection.examples)[1]
        y_limit = math.ceil(4 * (0.8 + check.bound.threshold(MAX_T))) / 4
        set_range(self.figure.y_range, -y_limit, y_limit)
        set_data(self.band, x=x, y1=mean - check.threshold, y2=mean + check.threshold)
        set_data(self.examples, xs=[x] * len(examples), ys=list(examples))
        set_data(self.mean, x=x, y=mean)

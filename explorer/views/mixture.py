"""Plots of a sparse mixture problem: its weights, its fit, and both along the penalty path."""

from functools import partial
from typing import Any

import numpy as np
from bokeh.models import Range1d

from explorer.arrays import Floats
from explorer.dictionary.examples import Design
from explorer.studies.dictionary.seed_band import PERCENTILES, SeedBand
from explorer.studies.dictionary.tradeoff import PENALTIES, Solutions, Tradeoff
from explorer.views.blocks import GridLayout, make_grid
from explorer.views.image import ImageLayer
from explorer.views.plot import Plot, set_data, set_range
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SEQUENTIAL

HEIGHT = 235
PEAK_MULTIPLE = 1.8  # the weight axis ends at this multiple of the true peak, for every penalty
MAX_X = 40  # truncates the Cauchy design, which has 87% of its mass below it
MIN_ERROR = 1e-7


def get_atom_positions(design: Design) -> Floats:
    """Return each atom's x coordinate. Block j occupies [j, j + 1]."""
    return np.resize(design.grid.nodes, len(design.blocks)) + design.blocks


def join_rows(rows: Floats) -> Floats:
    """Concatenate `rows` with NaN separators, which Bokeh draws as gaps."""
    return np.column_stack([rows, np.full(len(rows), np.nan)]).ravel()


class BlockPlot(Plot):
    """A plot whose horizontal axis has one unit interval per block of the dictionary."""

    def __init__(self, title: str, x: str, y: str, **options: Any) -> None:
        super().__init__(title, x, y, HEIGHT, x_range=Range1d(0, 1), **options)

    def set_block_axis(self, design: Design, input_width: float | None = None) -> None:
        """Show the inputs, `input_width` wide in each block, or by default the atoms."""
        block_count = design.blocks[-1] + 1
        set_range(self.figure.x_range, 0, (input_width or 1) * block_count)
        label = design.atom_label if input_width is None else design.input_label
        suffix = f", in each of {block_count} blocks side by side" * int(block_count > 1)
        self.figure.xaxis.axis_label = label + suffix


class WeightsPlot(BlockPlot):
    """The true, population and empirical weights, as densities."""

    def __init__(self) -> None:
        super().__init__("Mixture weights", "atom t", "density λ(t)", y_range=Range1d(0, 1))
        self.truth = self.add_layer("varea", "x", "y2", y1=0, color=GREY, alpha=0.4, legend="true")
        self.population = self.add_layer("line", "x", "y", color=BLUE, legend="population")
        self.empirical = self.add_layer("line", "x", "y", color=ORANGE, legend="empirical")

    def update(self, solutions: Solutions) -> None:
        design = solutions.problem.design
        x, truth = get_atom_positions(design), solutions.problem.truth / design.base
        self.set_block_axis(design)
        set_range(self.figure.y_range, 0, PEAK_MULTIPLE * truth.max())
        set_data(self.truth, x=x, y2=truth)
        set_data(self.population, x=x, y=solutions.population.weights / design.base)
        set_data(self.empirical, x=x, y=solutions.empirical.weights / design.base)


class FitPlot(BlockPlot):
    """E[Y | x] and both fits. Each block is averaged over the inputs of the other blocks."""

    def __init__(self) -> None:
        super().__init__("Fit", "input x", "mean of Y", y_range=Range1d(0, 1))
        point_style = {"color": GREY, "alpha": 0.6, "size": 4}
        self.data = self.add_layer("scatter", "x", "y", legend="sample means", **point_style)
        target_style = {"color": GREY, "alpha": 0.5, "line_width": 6}
        self.target = self.add_layer("line", "x", "y", legend="target", **target_style)
        self.population = self.add_layer("line", "x", "y", color=BLUE, legend="population")
        self.empirical = self.add_layer("line", "x", "y", color=ORANGE, legend="empirical")

    def update(self, solutions: Solutions) -> None:
        design, population = solutions.problem.design, solutions.problem.population
        nodes = design.marginal.nodes
        is_visible = nodes <= MAX_X
        x = join_rows(nodes[is_visible] + np.unique(design.blocks)[:, None])

        def compute_curve(values: Floats, mass: Floats | None = None) -> Floats:
            return join_rows(design.compute_conditional_means(values, mass)[:, is_visible])

        target = compute_curve(population.mean)
        data = compute_curve(solutions.sample.mean, solutions.sample.mass)
        extent = np.r_[target, np.nanpercentile(data, [5, 95]) if np.isfinite(data).any() else 0]
        low, high = np.nanmin(extent), np.nanmax(extent)
        margin = max(0.12 * (high - low), 0.02)
        self.set_block_axis(design, min(nodes[-1], MAX_X))
        set_range(self.figure.y_range, low - margin, high + margin)
        set_data(self.data, x=x, y=data)
        set_data(self.target, x=x, y=target)
        sources = self.population, self.empirical
        for source, fit in zip(sources, (solutions.population, solutions.empirical), strict=True):
            means = population.loss.compute_mean(population.values @ fit.weights)
            set_data(source, x=x, y=compute_curve(means))


class PathPlot(BlockPlot):
    """The empirical weights at every ε. Brightness is the square root of the density."""

    def __init__(self) -> None:
        title = "Empirical weights along the path (brighter is heavier)"
        self._limits = compute_log_grid_limits(PENALTIES)
        super().__init__(title, "atom t", "penalty ε", y_axis_type="log", y_range=self._limits)
        self.image = ImageLayer(self, SEQUENTIAL, 0, 255, show_grid=True)
        self.marker = self.add_layer("hspan", "y", line_color=ORANGE, legend="present ε")

    def update(self, tradeoff: Tradeoff) -> None:
        design = tradeoff.problem.design
        densities = np.array([step.empirical.weights for step in tradeoff.path]) / design.base
        max_density = PEAK_MULTIPLE * (tradeoff.problem.truth / design.base).max()
        intensities = self.image.quantize_values(densities, "density λ(t)", 0, max_density, 0.5)
        self.set_block_axis(design)
        self.image.update(intensities, x=(0, design.blocks[-1] + 1), y=self._limits)

    def mark(self, penalty: float) -> None:
        set_data(self.marker, y=[penalty])


class SeedBandPlot(Plot):
    """Error curves against `penalties`, each over the `SeedBand` of the study on show."""

    def add_bands(self, penalties: Floats, *colors: str) -> None:
        self._penalties, self._study = penalties, object()
        self.bands = [
            self.add_layer("varea", "x", "y1", "y2", color=color, alpha=0.18) for color in colors
        ]

    def withdraw_bands(self, study: object, title: str) -> None:
        """Start to show `study`, under `title`, and remove the bands of any other study."""
        if study is not self._study:
            self._study, self._base_title = study, title
            for source in self.bands:
                set_data(source)
            self.set_caption(title)

    def draw_bands(self, band: SeedBand) -> None:
        if band.source is not self._study or len(band.errors) < 3:
            return
        for source, (low, high) in zip(self.bands, band.limits.clip(MIN_ERROR / 10), strict=True):
            set_data(source, x=self._penalties, y1=low, y2=high)
        spread = f"{PERCENTILES[1] - PERCENTILES[0]}% of {len(band.errors)} other seeds"
        self.set_caption(f"{self._base_title} (shaded: {spread})")


class ErrorsPlot(SeedBandPlot):
    """The two errors against ε, and Theorem 3.5.1's bound with its exact constant."""

    def __init__(self) -> None:
        ranges = {"x_range": (PENALTIES[0], PENALTIES[-1]), "y_range": (MIN_ERROR, 2)}
        axes = {"x_axis_type": "log", "y_axis_type": "log"}
        super().__init__("Errors", "penalty ε", "excess risk", HEIGHT, **ranges, **axes)
        self.add_bands(PENALTIES, ORANGE, PURPLE)
        add_line = partial(self.add_layer, "line", "x", "y")
        self.lines = [
            add_line(legend="total", color=ORANGE, line_width=3),
            add_line(legend="random", color=PURPLE),
            add_line(legend="approx.", color=BLUE),
            add_line(legend="approx. + εK", color=GREEN, line_dash="dotted"),
            add_line(legend="its bound", color=RED, line_dash="dashed"),
        ]
        self.marker = self.add_layer(
            "vspan", "x", export_legend="present ε", line_color=GREY, line_width=1
        )

    def update(self, tradeoff: Tradeoff) -> None:
        biases = [step.approximation for step in tradeoff.path]
        bias_curves = np.transpose([(bias.excess_risk, *bias.risk_bound) for bias in biases])
        errors = np.vstack([tradeoff.errors, bias_curves])
        self.withdraw_bands(
            tradeoff, "Errors" if np.isfinite(errors[-1]).all() else "Errors, γ = ∞"
        )
        for line, values in zip(self.lines, errors, strict=True):
            set_data(line, x=PENALTIES, y=mask_for_log_axis(np.maximum(values, MIN_ERROR / 10)))

    def mark(self, penalty: float) -> None:
        set_data(self.marker, x=[penalty])


def compute_log_grid_limits(grid: Floats) -> tuple[float, float]:
    """Return the outer edges of the cells that are centered on a geometric `grid`."""
    half_step = np.sqrt(grid[1] / grid[0])
    return grid[0] / half_step, grid[-1] * half_step


def mask_for_log_axis(values: Any) -> Floats:
    """Replace non-positive and infinite values with NaN, which Bokeh does not draw."""
    array = np.asarray(values, dtype=float)
    return np.where((array > 0) & (array < np.inf), array, np.nan)


def draw_solutions(solutions: Solutions) -> GridLayout:
    return make_grid(*(plot.showing(solutions).card for plot in (WeightsPlot(), FitPlot())))


def draw_tradeoff(tradeoff: Tradeoff) -> GridLayout:
    return make_grid(*(plot.showing(tradeoff).card for plot in (PathPlot(), ErrorsPlot())))

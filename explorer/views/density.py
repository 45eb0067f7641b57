"""Plots of a density estimate, its weights and its errors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.arrays import Floats
from explorer.studies.density.simulated import (
    PENALTIES,
    SAMPLE_SIZES,
    DensitySample,
    DensitySolutions,
    ScoredDensity,
)
from explorer.views.blocks import GridLayout, make_grid
from explorer.views.plot import Plot, set_data, set_log_range, set_log_ticks, set_range
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, PURPLE

if TYPE_CHECKING:
    from explorer.dictionary import MixtureDensity

DEFAULT_HEIGHT = 235
MIN_HISTOGRAM_BINS, MAX_HISTOGRAM_BINS = 30, 90
MAX_PLOTTED_ATOMS = 600
FAMILY_COLORS = {"normal": ORANGE, "Johnson": BLUE, "two-piece": PURPLE}
ESTIMATE_STYLE = {"color": ORANGE, "line_width": 2.5}
KERNEL_STYLE = {"color": GREEN, "line_width": 1.5, "line_dash": "dashed"}


class SampleHistogramPlot(Plot):
    """A histogram of a sample. Subclasses add density curves."""

    def __init__(self, height: int) -> None:
        super().__init__("Density", "x", "density", height, x_range=(0, 1), y_range=(0, 1))
        self.figure.yaxis.formatter.power_limit_low = -7  # densities are small in large units
        style = {"color": GREY, "alpha": 0.3, "line_alpha": 0, "bottom": 0}
        self.bars = self.add_layer("quad", "left", "right", "top", legend="sample", **style)

    def update_histogram(self, points: Floats, grid: Floats, mass: float = 1) -> Floats:
        """Draw the histogram of `points`, of total `mass`, over `grid`, and return its heights."""
        bin_count = int(np.clip(2.5 * len(points) ** 0.5, MIN_HISTOGRAM_BINS, MAX_HISTOGRAM_BINS))
        edges = _compute_bin_edges(points[:5000], grid[0], grid[-1], bin_count)
        heights = mass * np.histogram(points, edges)[0] / max(len(points), 1) / np.diff(edges)
        set_range(self.figure.x_range, grid[0], grid[-1])
        set_data(self.bars, left=edges[:-1], right=edges[1:], top=heights)
        return np.asarray(heights)


def _compute_bin_edges(points: Floats, low: float, high: float, bin_count: int) -> Floats:
    """For rounded `points`, use a multiple of the rounding step as the width, to avoid aliasing."""
    values = np.unique(points)
    step = float(np.median(np.diff(values))) if len(values) > 1 else 0
    if 2 * len(values) > len(points) or not (high - low) / 1000 < step < high - low:
        return np.linspace(low, high, bin_count + 1)
    width = step * np.ceil((high - low) / bin_count / step)
    origin = values[len(values) // 2] - step / 2
    return np.arange(origin - width * np.ceil((origin - low) / width), high + width, width)


class DensityPlot(SampleHistogramPlot):
    """The sample, the true density, the kernel estimate and the solution of (3.6.3)."""

    def __init__(self, height: int = DEFAULT_HEIGHT) -> None:
        super().__init__(height)
        self.truth = self.add_layer("line", "x", "y", color=BLUE, legend="truth")
        self.kernel = self.add_layer("line", "x", "y", legend="kernel estimate", **KERNEL_STYLE)
        self.estimate = self.add_layer("line", "x", "y", legend="mixture", **ESTIMATE_STYLE)
        self._sample: DensitySample | None = None

    def update(self, result: DensitySolutions) -> None:
        self.update_curves(result.sample, result.population.atom_curves @ result.empirical.weights)

    def update_curves(self, sample: DensitySample, curve: Floats) -> None:
        x = sample.plot_grid
        set_data(self.estimate, x=x, y=curve)
        if sample is not self._sample:
            self._sample, true_curve = sample, sample.truth.pdf(x)
            self.update_histogram(sample.points, x)
            set_range(self.figure.y_range, 0, 1.35 * true_curve.max())
            set_data(self.truth, x=x, y=true_curve)
            set_data(self.kernel, x=x, y=sample.kernel_estimate.pdf(x))


class TunedPlot(DensityPlot):
    """`DensityPlot` for `MixtureDensity`, with the normal mixture that BIC selects."""

    def __init__(self, height: int = 280) -> None:
        super().__init__(height)
        style = {"color": PURPLE, "line_dash": "dotted"}
        self.bic = self.add_layer("line", "x", "y", legend="normal mixture by BIC", **style)

    def update(self, fits: tuple[ScoredDensity, ScoredDensity | None]) -> None:  # type: ignore[override]
        fit, bic_fit = fits
        self.update_curves(fit.sample, fit.curve)
        set_data(self.bic, **({"x": fit.sample.plot_grid, "y": bic_fit.curve} if bic_fit else {}))


class WeightsPlot(Plot):
    """Each atom's weight against its location, with the true support shaded."""

    def __init__(self, height: int = DEFAULT_HEIGHT) -> None:
        labels = "Mixing weights", "location θ of the atom", "weight"
        super().__init__(*labels, height, x_range=(0, 1), y_range=(0, 1))
        style = {"color": BLUE, "alpha": 0.12, "line_alpha": 0}
        self.support = self.add_layer("vstrip", "x0", "x1", legend="true support", **style)
        self.bars = self.add_layer("segment", "x0", "x1", "y1", y0=0, color=ORANGE, legend="sample")
        self.ideal = self.add_layer("line", "x", "y", color=BLUE, line_width=1, legend="population")

    def update(self, result: DensitySolutions) -> None:
        x, weights = result.population.family.locations, result.empirical.weights
        edge_indices = np.flatnonzero(np.diff(np.r_[False, result.population.support, False]))
        edges = x[0] + (x[1] - x[0]) * (edge_indices - 0.5)
        set_range(self.figure.x_range, x[0], x[-1])
        # Round up to a power of two, so that the axis rarely changes while a slider moves.
        max_weight = max(weights.max(), result.ideal.weights.max())
        set_range(self.figure.y_range, 0, 1.05 * 2 ** np.ceil(np.log2(max_weight) - 1e-9))
        set_data(self.support, x0=edges[::2], x1=edges[1::2])
        set_data(self.bars, x0=x, x1=x, y1=weights)
        set_data(self.ideal, x=x, y=result.ideal.weights)


class PenaltyCurvePlot(Plot):
    """Curves against the penalty ε."""

    def __init__(self, title: str, y_label: str, height: int, **options: Any) -> None:
        axis = {"x_axis_type": "log", "x_range": (PENALTIES[0] / 1.2, PENALTIES[-1] * 1.2)}
        super().__init__(title, "penalty ε", y_label, height, **axis, **options)
        self.marker = self.add_layer(
            "vspan", "x", export_legend="present ε", line_color=GREY, line_width=1
        )

    def mark(self, penalty: float) -> None:
        """Draw a vertical line at `penalty`."""
        set_data(self.marker, x=[max(penalty, PENALTIES[0])])


class ErrorsPlot(PenaltyCurvePlot):
    """The approximation, random and total errors against ε, and the kernel estimate's error."""

    def __init__(self, height: int = DEFAULT_HEIGHT) -> None:
        labels = "Error", "integrated squared error"
        super().__init__(*labels, height, y_axis_type="log", y_range=(1e-4, 1))
        self.kernel = self.add_layer("line", "x", "y", legend="kernel", **KERNEL_STYLE)
        self.approximation = self.add_layer("line", "x", "y", color=BLUE, legend="approximation")
        self.random = self.add_layer("line", "x", "y", color=PURPLE, legend="random")
        self.total = self.add_layer("line", "x", "y", legend="total", **ESTIMATE_STYLE)

    def update(self, path: list[DensitySolutions]) -> None:
        kernel, total = path[0].sample.kernel_error, np.array([step.error for step in path])
        min_error = set_log_range(self.figure.y_range, np.r_[kernel, total, total / 3])
        errors = [(kernel, step.approximation_error, step.random_error) for step in path]
        lines = self.kernel, self.approximation, self.random, self.total
        for line, values in zip(lines, np.c_[errors, total].T, strict=True):
            set_data(line, x=PENALTIES, y=np.maximum(values, min_error / 100))


class OutsidePlot(PenaltyCurvePlot):
    """The weight outside the true support against ε."""

    def __init__(self, height: int = DEFAULT_HEIGHT) -> None:
        title = "Mass outside the true support"
        super().__init__(title, "share of the weight", height, y_range=(-0.02, 1))
        self.ideal = self.add_layer("line", "x", "y", color=BLUE, legend="population")
        self.empirical = self.add_layer("line", "x", "y", legend="sample", **ESTIMATE_STYLE)

    def update(self, path: list[DensitySolutions]) -> None:
        compute_mass = path[0].population.compute_mass_outside
        set_data(self.ideal, x=PENALTIES, y=[compute_mass(step.ideal) for step in path])
        set_data(self.empirical, x=PENALTIES, y=[compute_mass(step.empirical) for step in path])


class SampleSizePlot(Plot):
    """The mean error against n. Its slope is about −1 if the truth is a mixture of the atoms."""

    def __init__(self, height: int = DEFAULT_HEIGHT) -> None:
        axes = {"x_axis_type": "log", "y_axis_type": "log", "y_range": (1e-4, 1)}
        super().__init__("Mean error", "sample size n", "integrated squared error", height, **axes)
        set_log_ticks(self.figure.xaxis, self.figure.yaxis)
        style = {"color": GREY, "line_dash": "dotted", "line_width": 1}
        self.reference = self.add_layer("line", "x", "y", legend="slope −1", **style)
        self.kernel = self.add_marked_line("kernel estimate", GREEN, "square")
        self.mixture = self.add_marked_line("mixture", ORANGE)

    def update(self, errors: Floats) -> None:
        set_log_range(self.figure.y_range, errors)
        set_data(self.reference, x=SAMPLE_SIZES, y=errors[0, 0] * SAMPLE_SIZES[0] / SAMPLE_SIZES)
        set_data(self.mixture, x=SAMPLE_SIZES, y=errors[:, 0])
        set_data(self.kernel, x=SAMPLE_SIZES, y=errors[:, 1])


class AtomsPlot(Plot):
    """The atoms of a one-column `MixtureDensity`, with marker areas proportional to weights."""

    def __init__(self, height: int = 190) -> None:
        labels = "Mixing weights: a marker for each atom", "location", "scale"
        super().__init__(*labels, height, y_axis_type="log", x_range=(0, 1), y_range=(0.1, 1))
        set_log_ticks(self.figure.yaxis)
        style = {"alpha": 0.45, "line_width": 0}
        self.layers = {
            family: self.add_layer("scatter", "x", "y", "size", legend=family, color=color, **style)
            for family, color in FAMILY_COLORS.items()
        }

    def update(self, fit: ScoredDensity) -> None:
        self.update_atoms(fit.estimator, fit.sample.plot_grid)

    def update_atoms(self, estimator: MixtureDensity, grid: Floats) -> None:
        indices = np.argsort(-estimator.weights_)
        indices = indices[estimator.covariances_[indices, 0, 0] > 0][:MAX_PLOTTED_ATOMS]
        weights = estimator.weights_[indices]
        scales = np.sqrt(estimator.covariances_[indices, 0, 0])
        set_range(self.figure.x_range, grid[0], grid[-1])
        set_log_range(self.figure.y_range, scales[weights > weights[0] / 300])
        locations, sizes = (
            estimator.means_[indices, 0],
            22 * np.sqrt(weights / estimator.weights_.max()),
        )
        for family, layer in self.layers.items():
            mask = estimator.families_[indices] == family
            columns = {"x": locations[mask], "y": scales[mask], "size": sizes[mask]}
            self.update_layer(layer, columns if mask.any() else None)
        self.set_caption(self.title)


def draw_density_estimate(result: DensitySolutions) -> GridLayout:
    return make_grid(*(plot().showing(result).card for plot in (DensityPlot, WeightsPlot)))

"""Plots and text for the density of one or two columns of a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from bokeh.models import FixedTicker
from bokeh.palettes import interp_palette
from scipy.ndimage import zoom

from explorer.arrays import Floats
from explorer.views.blocks import Headline, Markup, escape_text, render_table
from explorer.views.composed import Composed, apply_plot_style, load_holoviews
from explorer.views.density import (
    ESTIMATE_STYLE,
    KERNEL_STYLE,
    MIN_HISTOGRAM_BINS,
    AtomsPlot,
    SampleHistogramPlot,
)
from explorer.views.numbers import format_number
from explorer.views.plot import View, escape_axis_label, set_data, set_range
from explorer.views.theme import BLUE, COLOR_BAR_STYLE, ORANGE, PURPLE

if TYPE_CHECKING:
    from explorer.dictionary.density.strata import Stratum
    from explorer.studies.density.table import HeldOutLosses, TableDensity

MAX_PLOTTED_ROWS = 2000
MAX_LABELED_POINT_MASSES = 5
MIN_SHADED_MASS = 1e-3
LABEL_STYLE = {"text_color": PURPLE, "text_align": "center", "text_font_size": "12px"}
REGION_MASSES = np.array([0.99, 0.95, 0.8, 0.6, 0.4, 0.2])  # of the highest-density regions


class ColumnDensityPlot(SampleHistogramPlot):
    def __init__(self, height: int = 300) -> None:
        super().__init__(height)
        legend = "kernel estimate (Scott)"
        self.kernel = self.add_layer("line", "x", "y", legend=legend, **KERNEL_STYLE)
        self.estimate = self.add_layer("line", "x", "y", legend="mixture", **ESTIMATE_STYLE)
        style = {"color": PURPLE, "line_width": 3, "y0": 0}
        self.stems = self.add_layer("segment", "x0", "x1", "y1", legend="point mass", **style)
        self.labels = self.add_layer("text", "x", "y", "text", **LABEL_STYLE)

    def update(self, fit: TableDensity) -> None:
        x, column = fit.axes[0], fit.data.X[:, 0]
        points = [(part.center[0], part.mass, part.scale[0]) for part in fit.point_masses]
        locations, masses, widths = np.reshape(points, (-1, 3)).T
        # A point mass that is narrower than a bar would flatten the other bars, so it gets none.
        is_binned = ~np.isin(column, locations[widths < np.ptp(x) / MIN_HISTOGRAM_BINS])
        max_height = self.update_histogram(column[is_binned], x, is_binned.mean()).max()
        y_max = np.clip(fit.values.max(), max_height, 2 * max_height) or 1 / np.ptp(x)
        set_range(self.figure.y_range, 0, (1.15 if points else 1.08) * y_max)
        heights = masses * min(1 / widths.min(), y_max / masses.max()) if points else masses
        self.update_layer(self.stems, points and {"x0": locations, "x1": locations, "y1": heights})
        count = MAX_LABELED_POINT_MASSES
        texts = list(map(_format_mass, masses[:count]))
        set_data(self.labels, x=locations[:count], y=heights[:count], text=texts)
        self.set_caption(self.title)
        self.figure.xaxis.axis_label = escape_axis_label(fit.data.features[0])
        set_data(self.estimate, x=x, y=fit.values)
        kernel_columns = {} if fit.kernel_values is None else {"x": x, "y": fit.kernel_values}
        set_data(self.kernel, **kernel_columns)


class ColumnAtomsPlot(AtomsPlot):
    def update(self, fit: TableDensity) -> None:  # type: ignore[override]
        self.update_atoms(fit.estimator, fit.axes[0])


class JointDensityPlot(Composed):
    """The rows of a two-column `TableDensity`, over the highest-density regions of its fit."""

    def __init__(self, height: int = 480) -> None:
        def draw(fit: TableDensity) -> Any:
            rows = fit.subsample[:MAX_PLOTTED_ROWS]
            grid = fit.axes, fit.values
            return plot_joint_density(*grid, fit.point_masses, fit.data.features, rows, height)

        super().__init__(draw, "Joint density", height)


def plot_joint_density(
    axes: list[Floats],
    values: Floats,
    point_masses: list[Stratum],
    names: Sequence[str],
    rows: Floats | None = None,
    height: int = 480,
) -> Any:
    """Overlay the regions that hold `REGION_MASSES` of `values`, `rows` and `point_masses`."""
    hv, (x, y), values = load_holoviews(), axes, zoom(values, 5, order=1)
    levels = np.quantile(values, 1 - REGION_MASSES, weights=values + 1e-300, method="inverted_cdf")
    is_shaded = sum(part.mass for part in point_masses) < 1 - MIN_SHADED_MASS
    regions = (is_shaded * np.searchsorted(levels, values)).astype(np.uint8)
    labels = dict(enumerate(["100%", *(f"{mass:.0%}" for mass in REGION_MASSES)]))
    color_bar = {"major_label_overrides": labels, "ticker": FixedTicker(ticks=list(labels))}
    image = hv.Image(regions[::-1], bounds=(x[0], y[0], x[-1], y[-1]), rtol=1).opts(
        cmap=list(interp_palette([f"{ORANGE}00", f"{ORANGE}f0"], len(labels))),
        clim=(-0.5, len(labels) - 0.5),
        colorbar=True,
        clabel="share of the continuous part within the region",
        colorbar_opts=COLOR_BAR_STYLE | color_bar,
    )
    parts, lines, points = [image], [], []
    if rows is not None:
        parts.append(hv.Points(rows, label="rows").opts(color=BLUE, size=4, alpha=0.7))
    for part in point_masses:
        if part.is_continuous.any():
            ends = np.where(part.is_continuous, [[x[0], y[0]], [x[-1], y[-1]]], part.center)
            lines.append((*ends.ravel(), 1 + 10 * part.mass))
        else:
            points.append((*part.center, 6 + 30 * part.mass**0.5))
    style = {"color": PURPLE, "alpha": 0.6}
    if lines:
        segments = hv.Segments(lines, ["x", "y", "x1", "y1"], "width", label="mass on a line")
        parts.append(segments.opts(line_width="width", **style))
    if points:
        parts.append(hv.Points(points, vdims="size", label="point mass").opts(size="size", **style))
    x_label, y_label = map(escape_axis_label, names)
    limits: dict[str, Any] = {"xlim": (x[0], x[-1]), "ylim": (y[0], y[-1])}
    return apply_plot_style(hv.Overlay(parts), height, xlabel=x_label, ylabel=y_label, **limits)


def draw_table_density(fit: TableDensity) -> View:
    return (ColumnDensityPlot() if len(fit.axes) == 1 else JointDensityPlot()).showing(fit)


def make_headlines(fit: TableDensity) -> list[Headline]:
    X, estimator = fit.data.X, fit.estimator
    low, high = ([axis[end] for axis in fit.axes] for end in (0, -1))
    hidden_count = np.count_nonzero(((low > X) | (high < X)).any(axis=1))
    row_note = f"{hidden_count:,} beyond the plot" if hidden_count else "all in view"
    families = ", ".join(dict.fromkeys(estimator.families_))
    penalty_note = "by cross-validation" if estimator.penalty_ else "no continuous part to fit"
    return [
        Headline("Rows", f"{len(X):,}", row_note),
        Headline("Atoms", f"{len(estimator.weights_):,}", families),
        Headline("Penalty ε", format_number(estimator.penalty_, 2), penalty_note),
        Headline("Duality gap", f"{estimator.gap_:.0e}", "of the last solve"),
    ]


def format_notes(fit: TableDensity) -> str:
    """Return the notes of the selection, and the largest point masses."""
    descriptions = []
    for part in fit.point_masses[:MAX_LABELED_POINT_MASSES]:
        columns = zip(fit.data.features, part.center, part.is_continuous, strict=True)
        values = [f"{name} = {value:.10g}" for name, value, is_free in columns if not is_free]
        descriptions.append(f"{_format_mass(part.mass)} at {' and '.join(values)}")
    if other_count := len(fit.point_masses) - len(descriptions):
        descriptions.append(f"{other_count} more")
    summary = [f"Point masses: {'; '.join(descriptions)}."] if descriptions else []
    return " ".join([*fit.data.notes, *summary])


def _format_mass(mass: float) -> str:
    return f"{mass:.1%}"


def render_losses(held_out: HeldOutLosses) -> Markup:
    """Render each method's mean loss, and its paired difference from the first method's."""
    if held_out.error_message:
        return escape_text(held_out.error_message)
    losses, row_count = held_out.losses, held_out.losses.shape[1]
    differences = losses[1:] - losses[0]
    excess = [f"{row.mean():+.3f} ± {row.std() / row_count**0.5:.3f}" for row in differences]
    means = (f"{mean:.4g}" for mean in losses.mean(axis=1))
    rows = zip(held_out.METHOD_NAMES, means, ["", *excess], strict=True)
    return render_table([f"{row_count:,} held-out rows", "−log density", "Excess"], rows)

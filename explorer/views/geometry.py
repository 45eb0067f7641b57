"""Plots of a dictionary's geometry: alignment, spectra and complexity."""

import numpy as np
from bokeh.models import ColumnDataSource, Range1d

from explorer.arrays import Floats
from explorer.dictionary.diagnostics import Alignment
from explorer.dictionary.examples import Design
from explorer.studies.dictionary.geometry import (
    AlignmentCurve,
    AlignmentDirections,
    ProblemGeometry,
)
from explorer.views.mixture import (
    HEIGHT,
    MAX_X,
    BlockPlot,
    get_atom_positions,
    join_rows,
    mask_for_log_axis,
)
from explorer.views.plot import Plot, set_data, set_log_range, set_log_ticks, set_range
from explorer.views.theme import BLUE, GREEN, GREY, ORANGE, RED

RADIUS_COUNT = 80


def _select_values(alignments: list[Alignment], status: str, field: str = "value") -> Floats:
    """Return `field` of each of `alignments`, or NaN where its status is not `status`."""
    values = [getattr(item, field) if item.status == status else np.nan for item in alignments]
    return mask_for_log_axis(values)


class AlignmentPlot(Plot):
    """An `AlignmentCurve`, where `setting` is "sparsity" or "separation"."""

    def __init__(self, setting: str) -> None:
        self._title = f"γ by {setting}"
        axes = {"y_axis_type": "log", "x_range": Range1d(0, 1), "y_range": Range1d(1, 10)}
        super().__init__(self._title, setting, "alignment γ", HEIGHT, **axes)
        set_log_ticks(self.figure.yaxis)
        self.log_density_alignments = self.add_layer("line", "x", "y", color=BLUE, legend="log λ")
        bound_style = {"color": RED, "line_dash": "dashed"}
        self.bound = self.add_layer("line", "x", "y", legend="its Sobolev bound", **bound_style)
        self.subgradient_alignments = self.add_layer(
            "line", "x", "y", color=GREEN, legend="subgradient"
        )
        point_style = {"marker": "triangle", "color": GREY, "size": 7}
        self.lower_bounds = self.add_layer("scatter", "x", "y", legend="at least", **point_style)
        self.marker = self.add_layer(
            "vspan", "x", export_legend="present value", line_color=GREY, line_width=1
        )

    def update(self, curve: AlignmentCurve) -> None:
        x, bounds = curve.parameter_values, curve.sobolev_bounds
        layers = {
            self.log_density_alignments: _select_values(curve.log_density_alignments, "finite"),
            self.subgradient_alignments: _select_values(curve.subgradient_alignments, "finite"),
            self.lower_bounds: _select_values(
                curve.log_density_alignments, "ill-conditioned", "at_least"
            ),
        }
        for source, y in (*layers.items(), (self.bound, mask_for_log_axis(bounds))):
            set_data(source, x=x, y=y)
        set_data(self.marker, x=[curve.current_setting])
        values = np.concatenate(list(layers.values()))
        visible_bounds = bounds[bounds < 100 * np.nanmax(values, initial=0)]
        set_log_range(self.figure.y_range, np.r_[values, visible_bounds])
        set_range(self.figure.x_range, x[0] - 0.03 * np.ptp(x), x[-1] + 0.03 * np.ptp(x))
        statuses = {alignment.status for alignment in curve.log_density_alignments}
        hidden = () if np.isfinite(bounds).any() else ("its Sobolev bound",)
        if "ill-conditioned" in statuses:
            self.set_caption(f"{self._title}: lost to rounding", hidden)
        else:
            suffix = ": ∞ where not drawn" * ("infinite" in statuses)
            self.set_caption(self._title + suffix, hidden_entries=(*hidden, "at least"))


class DirectionPlot(BlockPlot):
    """The changes of weights u that attain γ, over the true weights. Each is scaled to height 1."""

    def __init__(self) -> None:
        super().__init__("", "atom t", "u(t), scaled", y_range=Range1d(-1.1, 1.1))
        truth_style = {"color": GREY, "alpha": 0.3, "legend": "true λ"}
        self.truth = self.add_layer("varea", "x", "y2", y1=0, **truth_style)
        self.lines = _add_direction_lines(self)

    def update(self, directions: AlignmentDirections) -> None:
        problem, design = directions.problem, directions.problem.design
        x, changes = get_atom_positions(design), _get_changes(directions)
        self.set_block_axis(design)
        set_data(self.truth, x=x, y2=_scale_to_unit_height(problem.truth / design.base))
        for source, change in zip(self.lines, changes, strict=True):
            set_data(source, x=x, y=_scale_to_unit_height(change / design.base))
        status = design.gram.alignment(problem.log_density).status
        outcome = {"finite": "attains γ", "infinite": "makes γ infinite"}
        self.set_caption(f"The u that {outcome.get(status, 'attains the lower bound on γ')}")


class DirectionEffectPlot(BlockPlot):
    """The change f_u of the mixture, for each u of `DirectionPlot`."""

    def __init__(self) -> None:
        title = "Its effect on the mixture"
        super().__init__(title, "input x", "change of the mixture", y_range=Range1d(-1, 1))
        self.lines = _add_direction_lines(self)

    def update(self, directions: AlignmentDirections) -> None:
        design = directions.problem.design
        nodes, limit = design.marginal.nodes, 1.0
        is_visible = nodes <= MAX_X
        x = join_rows(nodes[is_visible] + np.unique(design.blocks)[:, None])
        for source, change in zip(self.lines, _get_changes(directions), strict=True):
            effect = design.compute_conditional_means(design.values @ change)[:, is_visible]
            set_data(source, x=x, y=join_rows(effect))
            limit = max(limit, np.abs(effect).max())
        self.set_block_axis(design, min(nodes[-1], MAX_X))
        set_range(self.figure.y_range, -1.1 * limit, 1.1 * limit)


def _add_direction_lines(plot: Plot) -> list[ColumnDataSource]:
    colors = {"log λ": BLUE, "subgradient": GREEN}
    return [plot.add_layer("line", "x", "y", color=colors[name], legend=name) for name in colors]


def _get_changes(directions: AlignmentDirections) -> tuple[Floats, Floats]:
    return directions.of_log_density, directions.of_subgradient


def _scale_to_unit_height(values: Floats) -> Floats:
    return values / (float(np.abs(values).max()) or 1)


class AtomsPlot(Plot):
    """The atoms h(·, t) of a design, at t = 0.25, 0.5 and 0.75."""

    def __init__(self) -> None:
        super().__init__("Three of the atoms", "input x", "h(x, t)", HEIGHT)
        self.lines = {
            t: self.add_layer("line", "x", "y", color=color, line_width=width, legend=f"t = {t}")
            for t, color, width in [(0.25, BLUE, 5), (0.5, ORANGE, 3), (0.75, GREEN, 1.5)]
        }

    def update(self, design: Design) -> None:
        self.figure.xaxis.axis_label = design.input_label
        for t, line in self.lines.items():
            x, values = design.sample_atom(t, MAX_X)
            set_data(line, x=x, y=values)


class SpectrumPlot(Plot):
    """The positive eigenvalues of a design's Gram and covariance operators."""

    def __init__(self) -> None:
        axes = {"x_axis_type": "log", "y_axis_type": "log"}
        super().__init__("Spectrum", "rank", "eigenvalue", HEIGHT, **axes)
        set_log_ticks(self.figure.xaxis)
        self.gram = self.add_layer("scatter", "x", "y", color=BLUE, size=5, legend="Gram operator")
        legend = "covariance operator"
        self.covariance = self.add_layer("line", "x", "y", color=ORANGE, legend=legend)

    def update(self, design: Design) -> None:
        for source, operator in (self.gram, design.gram), (self.covariance, design.covariance):
            values = operator.spectrum[operator.spectrum > 0]
            set_data(source, x=np.arange(1, len(values) + 1), y=values)


class CoverPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Covering number", "radius u", "balls needed", HEIGHT, y_axis_type="log")
        set_log_ticks(self.figure.yaxis)
        self.line = self.add_layer("step", "x", "y", color=BLUE, mode="before")

    def update(self, geometry: ProblemGeometry) -> None:
        radii = geometry.cover.radii[:-1]
        set_data(self.line, x=radii, y=np.arange(1, len(radii) + 1))


class ModulusPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Continuity modulus (simulated)", "radius u", "size", HEIGHT)
        self.modulus = self.add_layer("line", "x", "y", color=BLUE, legend="wₙ(u)")
        self.omega = self.add_layer("line", "x", "y", color=GREEN, legend="√Ω(u)")

    def update(self, geometry: ProblemGeometry) -> None:
        modulus = geometry.modulus
        radii = np.linspace(0, modulus.radii[-1], RADIUS_COUNT)
        set_data(self.modulus, x=radii, y=[modulus(radius) for radius in radii])
        set_data(self.omega, x=radii, y=np.sqrt([modulus.omega(radius) for radius in radii]))

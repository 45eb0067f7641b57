"""The map and the profile of a learner's snapshot."""

from typing import Any

import numpy as np
from bokeh.models import NumeralTickFormatter

from explorer.active.snapshot import (
    MAP_TICK_COUNT,
    LearnerSnapshot,
    PredictionMap,
    ProbabilityProfile,
)
from explorer.arrays import Floats
from explorer.views.class_styles import CLASS_COLORS, CLASS_MARKERS, MAX_LEGEND_CLASSES
from explorer.views.image import ImageLayer, compute_zero_contours
from explorer.views.plot import LegendEntry, Plot, set_data
from explorer.views.theme import BLUE, GREY, RED
from explorer.views.variable_axes import (
    compute_proximity,
    describe_anchor,
    format_coordinate,
    show_variable,
)

_OPACITIES = ("0c", "12", "18", "1e", "24", "60")  # active by increasing margin, then inactive
_PENDING_STYLE: dict[str, Any] = {"fill_color": None, "line_color": GREY, "line_width": 1.5}
_NEXT_STYLE: dict[str, Any] = _PENDING_STYLE | {"line_color": RED, "line_width": 2}
_NEXT_ENTRY, _ACTIVE_ENTRY = "next trial", "pale: in doubt"
_BAND_ENTRIES = {True: "pointwise band", False: "confidence band"}  # by `has_pointwise_band`


class _SnapshotPlot(Plot):
    """The layers, axes and legend that the map and the profile share."""

    def __init__(self, height: int) -> None:
        super().__init__("", " ", "chance", height, x_range=(0, 1), y_range=(-0.07, 1.07))
        self._legend_classes: set[str] = set()

    def add_trial_layers(self) -> None:
        self.labels = self.add_layer("scatter", "x", "y", "color", "marker", "alpha", size=8)
        self.pending = self.add_layer("scatter", "x", "y", size=9, **_PENDING_STYLE)
        self.add_legend_entry(_NEXT_ENTRY, "scatter", color=RED)

    def draw_labels(self, snapshot: LearnerSnapshot, axis: int, y: Floats, alpha: Floats) -> None:
        colors, markers = (
            CLASS_COLORS[snapshot.codes].tolist(),
            CLASS_MARKERS[snapshot.codes].tolist(),
        )
        x = snapshot.points[:, axis]
        set_data(self.labels, x=x, y=y, alpha=alpha, color=colors, marker=markers)

    def update_axes(self, snapshot: LearnerSnapshot, axes: tuple[int, ...]) -> None:
        show_variable(self, "x", snapshot.units, axes[0])
        for axis in axes[1:]:
            show_variable(self, "y", snapshot.units, axis)

    def update_caption(self, title: str, snapshot: LearnerSnapshot, *hidden_entries: str) -> None:
        names = snapshot.classes if snapshot.estimate else ()
        for name, color in zip(names, CLASS_COLORS.tolist(), strict=False):
            self.add_legend_entry(name, "scatter", color=color)
        self._legend_classes.update(names)
        # A page omits these entries from the profile if the map beside it has them.
        colors = dict(zip(names, CLASS_COLORS.tolist(), strict=False))
        self.export_legend = {n: LegendEntry("scatter", {"color": c}) for n, c in colors.items()}
        hidden_entries += () if len(snapshot.pending) else (_NEXT_ENTRY,)
        self.set_caption(title, hidden_entries=(*hidden_entries, *self._legend_classes - {*names}))


class MapPlot(_SnapshotPlot):
    def __init__(self, height: int = 430) -> None:
        super().__init__(height)
        colors = CLASS_COLORS[:MAX_LEGEND_CLASSES].tolist()
        palette = [color + opacity for color in colors for opacity in _OPACITIES]
        self.image = ImageLayer(self, palette, -0.5, len(palette) - 0.5)
        self.rows = self.add_layer("scatter", "x", "y", "fill_color", size=4, line_color=None)
        self.boundary = self.add_layer("line", "x", "y", legend="boundary", color=GREY)
        self.add_trial_layers()
        self.next_trial = self.add_layer(
            "scatter", "x", "y", marker="circle_cross", size=20, **_NEXT_STYLE
        )
        self.add_legend_entry(_ACTIVE_ENTRY, "patch", color=GREY, alpha=0.1)

    def update(self, predicted: PredictionMap) -> None:
        snapshot, grid, uses_rows = predicted.snapshot, predicted.grid, predicted.uses_rows
        x_axis, y_axis = grid.axes
        self._draw_image(predicted)
        self._draw_rows(predicted)
        points, pending = snapshot.points, snapshot.pending
        proximity = np.ones(len(points)) if uses_rows else compute_proximity(grid, points)
        self.draw_labels(snapshot, x_axis, points[:, y_axis], 0.1 + 0.9 * proximity)
        set_data(self.next_trial, x=pending[:1, x_axis], y=pending[:1, y_axis])
        set_data(self.pending, x=pending[1:, x_axis], y=pending[1:, y_axis])
        self.update_axes(snapshot, grid.axes)
        if snapshot.estimate is None:
            self.update_caption(_describe_pilot(snapshot), snapshot, _ACTIVE_ENTRY)
        else:
            suffix = (
                " of rows"
                if uses_rows
                else describe_anchor(snapshot.units, grid.anchor, *grid.axes)
            )
            self.update_caption(f"Predicted outcome{suffix}", snapshot)

    def _draw_image(self, predicted: PredictionMap) -> None:
        if predicted.snapshot.estimate is None or predicted.uses_rows:
            self.image.update(None)
            set_data(self.boundary)
            return
        codes, margins, units = predicted.codes, predicted.margins, predicted.snapshot.units
        last = len(_OPACITIES) - 1
        opacities = np.where(predicted.is_active, np.minimum(margins * 2 * last, last - 1), last)
        image = (len(_OPACITIES) * codes + opacities).astype(np.uint8).reshape(MAP_TICK_COUNT, -1)
        suffixes = [", in doubt"] * last + [""]
        classes = [*predicted.snapshot.classes, *[""] * MAX_LEGEND_CLASSES][:MAX_LEGEND_CLASSES]
        self.image.name_colors(*(name + suffix for name in classes for suffix in suffixes))
        self.image.update(image, *((units.low[a], units.high[a]) for a in predicted.grid.axes))
        surfaces = (np.where(codes == code, margins, -margins) for code in np.unique(codes)[1:])
        set_data(self.boundary, **compute_zero_contours(*predicted.grid.ticks, *surfaces))

    def _draw_rows(self, predicted: PredictionMap) -> None:
        if (rows := predicted.snapshot.rows) is None:
            set_data(self.rows)
            return
        colors = np.full(len(rows), f"{GREY}66")
        if predicted.uses_rows and predicted.snapshot.estimate:
            colors = CLASS_COLORS[predicted.codes] + np.where(predicted.is_active, "48", "c0")
        x, y = rows[:, predicted.grid.axes].T.astype(np.float32)
        set_data(self.rows, x=x, y=y, fill_color=colors.tolist())


class ProfilePlot(_SnapshotPlot):
    def __init__(self, height: int = 200) -> None:
        super().__init__(height)
        self.figure.yaxis.formatter = NumeralTickFormatter(format="0%")
        self.bands = self.add_layer(
            "patches", "xs", "ys", "fill_color", alpha=0.22, line_color=None
        )
        self.level = self.add_layer("hspan", "y", color=GREY, line_width=1, line_dash="dashed")
        self.curves = self.add_layer("multi_line", "xs", "ys", "line_color")
        self.add_trial_layers()
        self.next_trial = self.add_layer("vspan", "x", color=RED, line_width=1.5)
        for entry in _BAND_ENTRIES.values():
            self.add_legend_entry(entry, "patch", color=BLUE, alpha=0.25)

    def update(self, profile: ProbabilityProfile) -> None:
        snapshot, grid, x = profile.snapshot, profile.grid, profile.grid.ticks[0]
        is_binary, curve_count = len(snapshot.classes) == 2, profile.probability.shape[1]
        colors = CLASS_COLORS[int(is_binary) :][:curve_count].tolist()
        outlines = list(np.vstack([profile.lower, profile.upper[::-1]]).T.astype(np.float32))
        set_data(self.bands, xs=[np.r_[x, x[::-1]]] * curve_count, ys=outlines, fill_color=colors)
        curves = list(profile.probability.T.astype(np.float32))
        set_data(self.curves, xs=[x] * curve_count, ys=curves, line_color=colors)
        set_data(self.level, y=[snapshot.level] * is_binary)
        y = snapshot.codes.astype(float) if is_binary else np.ones(len(snapshot.codes))
        self.draw_labels(snapshot, grid.axes[0], y, compute_proximity(grid, snapshot.points) ** 4)
        pending = snapshot.pending[grid.is_within(snapshot.pending, 1e-8), grid.axes[0]]
        set_data(self.pending, x=pending, y=np.full(len(pending), snapshot.level))
        set_data(self.next_trial, x=pending[:1])
        self.update_axes(snapshot, grid.axes)
        if snapshot.estimate is None and len(snapshot.variables) == 1:
            self.update_caption(_describe_pilot(snapshot), snapshot, *_BAND_ENTRIES.values())
        else:
            subject = f"“{snapshot.classes[1]}”" if is_binary else "each outcome"
            map_entries = (*snapshot.classes, _NEXT_ENTRY) if len(snapshot.variables) > 1 else ()
            suffix = describe_anchor(
                snapshot.units, grid.anchor, *grid.axes
            ) or _describe_crossings(profile)
            other_band = _BAND_ENTRIES[not snapshot.has_pointwise_band]
            self.update_caption(f"Chance of {subject}{suffix}", snapshot, other_band, *map_entries)


def _describe_pilot(snapshot: LearnerSnapshot) -> str:
    return "The first trial" if len(snapshot.pending) == 1 else "The first trials are spread out"


def _describe_crossings(profile: ProbabilityProfile) -> str:
    """Describe where a binary profile crosses the level, if it does so one to three times."""
    snapshot, x = profile.snapshot, profile.grid.ticks[0]
    if profile.probability.shape[1] != 1:
        return ""
    y = profile.probability[:, 0] - snapshot.level
    left = np.flatnonzero(np.diff(y >= 0))
    roots = x[left] + (x[left + 1] - x[left]) * y[left] / (y[left] - y[left + 1])
    text = " and ".join(format_coordinate(snapshot.units, 0, root) for root in roots)
    return f" is {100 * snapshot.level:g}% near {text}" if 0 < len(roots) < 4 else ""

"""Plots and headlines for a learner on a wide pool."""

from typing import Any

import numpy as np
from bokeh.models import NumeralTickFormatter

from explorer.active.table_snapshot import ErrorHistory, PoolMap, TableSnapshot
from explorer.views.blocks import Headline, make_grid, make_stack
from explorer.views.class_styles import CLASS_COLORS, CLASS_MARKERS, MAX_LEGEND_CLASSES
from explorer.views.numbers import format_percent
from explorer.views.plot import Plot, set_data, set_range
from explorer.views.theme import BLUE, GREEN, GREY, RED

_NEXT_ENTRY, _ACTIVE_ENTRY = "next trial", "outlined: in doubt"
_RING_STYLE: dict[str, Any] = {"fill_color": None, "line_color": GREY}


class PoolMapPlot(Plot):
    """Draws a `PoolMap`. With `marks_next`, the first pending row is the next trial."""

    def __init__(self, height: int = 430, marks_next: bool = True) -> None:
        labels = "first principal component", "second principal component"
        super().__init__("", *labels, height, x_range=(0, 1), y_range=(0, 1))
        self.rows = self.add_layer("scatter", "x", "y", "fill_color", size=4, line_color=None)
        self.active = self.add_layer("scatter", "x", "y", size=7, line_alpha=0.7, **_RING_STYLE)
        self.labels = self.add_layer("scatter", "x", "y", "color", "marker", size=8)
        self.pending = self.add_layer(
            "scatter", "x", "y", size=10, fill_color=None, line_color=RED, line_width=1.5
        )
        style = {"fill_color": None, "line_color": RED, "line_width": 2}
        self.next_trial = self.add_layer(
            "scatter", "x", "y", marker="circle_cross", size=20, **style
        )
        self._marks_next = marks_next

    def update(self, pool_map: PoolMap) -> None:
        points, codes = pool_map.points.astype(np.float32), pool_map.codes
        colors = np.full(len(points), f"{GREY}66") if codes is None else CLASS_COLORS[codes] + "90"
        set_data(self.rows, x=points[:, 0], y=points[:, 1], fill_color=colors.tolist())
        active = points[pool_map.is_active & (codes is not None)]
        set_data(self.active, x=active[:, 0], y=active[:, 1])
        (x, y), labeled_codes = pool_map.labeled_points.T, pool_map.labeled_codes
        colors, markers = CLASS_COLORS[labeled_codes], CLASS_MARKERS[labeled_codes]
        set_data(self.labels, x=x, y=y, color=colors.tolist(), marker=markers.tolist())
        first, others = np.split(pool_map.pending_points, [int(self._marks_next)])
        set_data(self.next_trial, x=first[:, 0], y=first[:, 1])
        set_data(self.pending, x=others[:, 0], y=others[:, 1])
        shown = np.vstack([points, pool_map.labeled_points, pool_map.pending_points])
        for axis_range, values in zip(
            (self.figure.x_range, self.figure.y_range), shown.T, strict=True
        ):
            margin = 0.04 * np.ptp(values) or 1
            set_range(axis_range, values.min() - margin, values.max() + margin)
        self._update_caption(pool_map)

    def _update_caption(self, pool_map: PoolMap) -> None:
        self.clear_legend()
        classes, title = pool_map.snapshot.classes, "The first trials are spread out"
        if len(pool_map.labeled_codes) and len(classes) <= MAX_LEGEND_CLASSES:
            for name, color in zip(classes, CLASS_COLORS.tolist(), strict=False):
                self.add_legend_entry(name, "scatter", color=color)
        if pool_map.codes is not None:
            title = "Predicted outcome of rows; large marks are labels"
            self.add_legend_entry(_ACTIVE_ENTRY, "scatter", color=GREY)
        if len(pool_map.pending_points):
            self.add_legend_entry(_NEXT_ENTRY + "s" * (not self._marks_next), "scatter", color=RED)
        self.set_caption(title)


class WeightHistoryPlot(Plot):
    """Draws the mixture's weights after each round of a `TableSnapshot`, as stacked areas."""

    def __init__(self, height: int = 190) -> None:
        ranges = {"x_range": (0, 1), "y_range": (0, 1)}
        super().__init__("Weights of the mixture", "labels", "weight", height, **ranges)
        self.figure.yaxis.formatter = NumeralTickFormatter(format="0%")
        self.areas = self.add_layer("patches", "xs", "ys", "fill_color", alpha=0.8, line_color=None)

    def update(self, snapshot: TableSnapshot) -> None:
        set_range(self.figure.x_range, 0, snapshot.budget)
        self.clear_legend()
        if not snapshot.is_informative:
            set_data(self.areas)
            self.set_caption("Weights of the mixture, once two outcomes are seen")
            return
        weights = [estimate.weights for estimate in snapshot.estimates]
        names, counts = list(weights[-1]), np.array(snapshot.label_counts, np.float32)
        # A round's weights are drawn over the labels that it added.
        x = np.repeat(np.insert(counts, 0, 0), 2)[1:-1]
        table = np.array([[0, *(row.get(name, 0) for name in names)] for row in weights])
        edges = np.repeat(table.cumsum(axis=1), 2, axis=0).T.astype(np.float32)
        colors = CLASS_COLORS[2:][: len(names)].tolist()  # not those of two classes
        outlines = list(np.hstack([edges[:-1], edges[1:, ::-1]]))
        set_data(self.areas, xs=[np.r_[x, x[::-1]]] * len(names), ys=outlines, fill_color=colors)
        for name, color in zip(names, colors, strict=True):
            self.add_legend_entry(name, "patch", color=color, alpha=0.8)
        self.set_caption("Weights of the mixture")


class EstimatedErrorPlot(Plot):
    """Draws an `ErrorHistory`, alone or in a pair with the error that is good enough."""

    def __init__(self, height: int = 190) -> None:
        ranges = {"x_range": (0, 1), "y_range": (0, 1)}
        super().__init__("Error on the rows", "labels", "error", height, **ranges)
        self.figure.yaxis.formatter = NumeralTickFormatter(format="0.[0]%")
        self.interval = self.add_layer(
            "varea", "x", "y1", "y2", legend="interval", color=BLUE, alpha=0.2
        )
        self.values = self.add_marked_line("estimate", BLUE)
        self.tolerance = self.add_layer(
            "hspan", "y", legend="good enough", color=GREEN, line_dash="dashed"
        )

    def update(self, result: ErrorHistory | tuple[ErrorHistory, float]) -> None:
        history, tolerance = result if isinstance(result, tuple) else (result, 0.0)
        set_data(self.interval, x=history.label_counts, y1=history.lower, y2=history.upper)
        set_data(self.values, x=history.label_counts, y=history.values)
        self.update_layer(self.tolerance, tolerance and {"y": [tolerance]})
        set_range(self.figure.x_range, 0, 1.02 * history.snapshot.budget)
        top = history.upper.max() if len(history.upper) else 1
        set_range(self.figure.y_range, 0, min(1, 1.08 * max(top, tolerance, 0.01)))
        self.set_caption(self.title)


def make_error_headline(history: ErrorHistory) -> Headline:
    if not len(history.values):
        return Headline("Estimated error", "unknown", "until two outcomes are seen")
    lower, upper = (format_percent(limits[-1]) for limits in (history.lower, history.upper))
    note = f"{100 * (1 - history.snapshot.alpha):g}% interval {lower} to {upper}"
    return Headline("Estimated error", format_percent(history.values[-1]), note)


def draw_table_snapshot(snapshot: TableSnapshot) -> Any:
    """Plot the map of the pool, next to the estimated error and the weights."""
    errors = EstimatedErrorPlot(160).showing(ErrorHistory.from_snapshot(snapshot))
    histories = make_stack(errors.card, WeightHistoryPlot(160).showing(snapshot).card)
    return make_grid(PoolMapPlot(380).showing(PoolMap.from_snapshot(snapshot)).card, histories)

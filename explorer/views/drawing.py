"""The draggable points of a drawn η."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bokeh.models import PointDrawTool

from explorer.arrays import Floats
from explorer.problems.drawing import format_drawing, parse_drawing
from explorer.views.plot import Plot
from explorer.views.theme import ORANGE, RED

LEGEND = "drag; click to add"


class DrawingHandles:
    """Editable points on `plot`. Each edit calls `on_edit` with the text of the new drawing."""

    def __init__(self, plot: Plot, on_edit: Callable[[str], object]) -> None:
        self._plot, self._on_edit = plot, on_edit
        self._points: Floats | None = None
        self._is_updating = False
        style = {"size": 15, "fill_color": "white", "line_color": ORANGE, "line_width": 3}
        self.source = plot.add_layer("scatter", "x", "y", legend=LEGEND, color=ORANGE, **style)
        renderer = plot.figure.renderers[-1]
        renderer.selection_glyph = renderer.glyph.clone(fill_color=RED)
        renderer.level = "overlay"  # a point on the edge of the frame is not clipped
        self._tool = PointDrawTool(renderers=[renderer])
        plot.figure.add_tools(self._tool)
        self.source.on_change("data", self._handle_edit)
        self.update(None)

    def update(self, points: Floats | None) -> None:
        """Show `points`, of shape (n_points, 2), or disable the editing if it is None."""
        self._points, self._is_updating = points, True
        try:
            # Lists, because the tool appends to the columns.
            columns = points is not None and {
                "x": points[:, 0].tolist(),
                "y": points[:, 1].tolist(),
            }
            self._plot.update_layer(self.source, columns)
        finally:
            self._is_updating = False
        self._plot.set_caption(self._plot.title)
        toolbar, tool = self._plot.figure.toolbar, None if points is None else self._tool
        toolbar.update(active_drag=tool, active_tap=tool)

    def _handle_edit(self, attr: str, old: Any, new: Any) -> None:
        if self._is_updating:
            return
        if self._points is not None:
            drawing = format_drawing(new["x"], new["y"])
            self._on_edit(drawing)
            with suppress(ValueError):
                self._points = parse_drawing(drawing)
        self.update(self._points)  # reverts an edit that was rejected or that changed nothing

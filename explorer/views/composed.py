"""HoloViews plots. HoloViews is slow to import, so it is loaded on first use."""

from collections.abc import Callable
from functools import cache
from typing import Any

import panel as pn
from bokeh.plotting import figure

from explorer.views.blocks import Card, escape_text
from explorer.views.plot import View


@cache
def load_holoviews() -> Any:
    import holoviews as hv
    import holoviews.plotting.bokeh

    hv.Store.set_current_backend("bokeh")
    hv.renderer("bokeh").webgl = False  # these plots are small, and WebGL may leave one blank
    return hv


def apply_plot_style(plot: Any, height: int = 320, **options: Any) -> Any:
    """Make the element or overlay `plot` fill its column, with unlinked axes."""
    defaults: dict[str, Any] = {"height": height, "active_tools": [], "hooks": [_style_legends]}
    defaults |= {"responsive": True, "show_grid": True, "shared_axes": False, "toolbar": None}
    return plot.opts(**(defaults | options))


def _style_legends(plot: Any, element: Any) -> None:
    """Use a gray that is legible in both themes, because legends ignore the stylesheet."""
    for legend in plot.state.legend:
        legend.update(label_text_color="#7b828c", background_fill_alpha=0)


class Composed(View):
    """A view that rebuilds a HoloViews plot for each result.

    Parameters
    ----------
    draw : callable
        Maps a result to a HoloViews element or overlay.
    title : str
        The caption.
    height : int
        Minimum height in pixels.
    """

    def __init__(self, draw: Callable[[Any], Any], title: str = "", height: int = 320) -> None:
        self.draw, self.title = draw, title
        self.container = pn.Column(sizing_mode="stretch_width", min_height=height, margin=0)
        self.card = Card(self, caption=f"<b>{escape_text(title)}</b>", body=self.container)

    def get_figure(self) -> Any:
        if not self.container.objects:
            return figure()
        return load_holoviews().render(self.container.objects[0].object, backend="bokeh")

    def update(self, result: Any) -> None:
        options = {"linked_axes": False, "sizing_mode": "stretch_width", "margin": 0}
        self.container.objects = [pn.pane.HoloViews(self.draw(result), **options)]

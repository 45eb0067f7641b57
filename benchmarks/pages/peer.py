"""The peer of a page: its plots as plain DynamicMaps, updated through Pipes under `hold`.

Run by `panel serve peer.py --args PAGE`. The nonempty layers are copied from the page at its
defaults. The slider computes nothing: it sends the same data, scaled slightly so that it differs.
"""

import sys
from functools import partial

import holoviews as hv
import numpy as np
import panel as pn
from bokeh.models import LogScale

from benchmarks.pages.custom_family import make_family
from tests.support.headless import HeadlessPage

# For each glyph: the most similar element, and the properties of the glyph that it takes.
ELEMENTS = {
    "Line": (hv.Curve, "x", "y"),
    "Step": (hv.Curve, "x", "y"),
    "Patch": (hv.Curve, "x", "y"),
    "Scatter": (hv.Scatter, "x", "y"),
    "Circle": (hv.Scatter, "x", "y"),
    "Text": (hv.Scatter, "x", "y"),
    "VArea": (partial(hv.Area, vdims=["y", "y2"]), "x", "y1", "y2"),
    "Segment": (hv.Segments, "x0", "y0", "x1", "y1"),
    "Quad": (hv.Rectangles, "left", "bottom", "right", "top"),
    "Block": (hv.Scatter, "x", "y"),
    "Rect": (hv.Scatter, "x", "y"),
    "VBar": (hv.Spikes, "x", "top"),
    "HBar": (hv.Spikes, "y", "right"),
    "HSpan": (hv.HLines, "y"),
    "VSpan": (hv.VLines, "x"),
    "VStrip": (hv.VSpans, "x0", "x1"),
    "HStrip": (hv.HSpans, "y0", "y1"),
}


def iterate_layers(figure):
    """Yield (element, columns) for each nonempty layer whose glyph has an element."""
    for renderer in figure.renderers:
        glyph, data = renderer.glyph, renderer.data_source.data
        glyph_name, row_count = type(glyph).__name__, len(next(iter(data.values()), []))
        if row_count and glyph_name == "Image":
            yield lambda columns: hv.Image(columns[0], bounds=(0, 0, 1, 1)), [data[glyph.image][0]]
        elif row_count and glyph_name in ELEMENTS:
            element, *names = ELEMENTS[glyph_name]
            specs = (getattr(glyph, name) for name in names)
            columns = [
                data[spec] if isinstance(spec, str) else np.full(row_count, spec) for spec in specs
            ]
            if all(np.asarray(column).dtype.kind in "iuf" for column in columns):
                yield element, [np.asarray(column, dtype=float) for column in columns]


def build_dynamic_map(figure):
    layers = list(iterate_layers(figure))

    def draw_layers(data):
        scale = 1 + data / 1e3
        return hv.Overlay(
            [element(tuple(scale * column for column in columns)) for element, columns in layers]
        )

    pipe = hv.streams.Pipe(data=0)
    plot = hv.DynamicMap(draw_layers, streams=[pipe]).opts(
        width=450,
        height=figure.height or 400,
        logx=isinstance(figure.x_scale, LogScale),
        logy=isinstance(figure.y_scale, LogScale),
        shared_axes=False,
        toolbar=None,
    )
    return pipe, pn.pane.HoloViews(plot, linked_axes=False)


def build_peer_app(figures):
    hv.extension("bokeh")
    hv.renderer("bokeh").webgl = False  # as on the pages; with no graphics card it is slower
    figures = [figure for figure in figures if any(iterate_layers(figure))]
    pipes, panes = zip(*map(build_dynamic_map, figures), strict=True)
    slider = pn.widgets.IntSlider(label="Step", start=0, end=100)

    @pn.io.hold()
    def send_step(event):
        for pipe in pipes:
            pipe.send(event.new)

    slider.param.watch(send_step, "value")
    return pn.Column(slider, pn.GridBox(*panes, ncols=2))


if __name__.startswith("bokeh_app"):
    if sys.argv[1] == "custom_family":
        page = HeadlessPage("lower_bound", family=make_family)
    else:
        page = HeadlessPage(sys.argv[1])
    build_peer_app(page.get_figures()).servable()

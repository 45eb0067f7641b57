"""Find every plot of the dashboard through the registries, and check its saved files."""

import asyncio
import io
import itertools
import time
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from colorspacious import cspace_convert
from matplotlib.colors import to_rgb
from pypdf import PdfReader

from explorer.models.lower_bound import CONSTRUCTIONS
from explorer.pages.registry import PAGES
from explorer.views.export import serialize_plots
from explorer.views.export.description import describe_view
from explorer.views.export.discovery import iterate_views
from explorer.views.export.patterns import add_patterns
from tests.support.headless import HeadlessPage

TIMEOUT_SECONDS = 300
# Settings that replace a tab's plots with others.
ALTERNATIVE_STATES = [
    *(("lower_bound", {"construction": name}) for name in list(CONSTRUCTIONS)[1:]),
    ("dictionary", {"tab": "table", "task": "curves"}),
    ("active", {"dimension": 2}),
    ("dictionary", {"tab": "functional", "domain": "images"}),
    ("density", {"tab": "table", "second": "sepal width (cm)"}),
]


def list_page_states():
    """Return (page name, settings) for each tab of each page."""
    states = []
    for name, entry in PAGES.items():
        parameters = entry.load_class().model_class.param
        tabs = parameters.tab.objects if "tab" in parameters else []
        states += [(name, {"tab": tab}) for tab in tabs] or [(name, {})]
    return states + ALTERNATIVE_STATES


def describe_page_plots(name, settings):
    """Open a page, and describe its plots as soon as each has data. A study stays partial."""

    async def wait_for_plots():  # in an event loop, a page computes in the background
        headless = HeadlessPage(name, 0.1, **settings)
        page, deadline = headless.page, time.monotonic() + TIMEOUT_SECONDS
        try:
            while time.monotonic() < deadline:
                page.scheduler.refresh(0.3)
                page.mark_stale_views(delay=0)
                assert not page.scheduler.errors
                states = {view.block.state for view in page.list_visible_views()}
                plots = [describe_view(view) for view in iterate_views(headless.body)]
                if not page.scheduler.is_busy or (
                    "pending" not in states and all(plot.layers for plot in plots)
                ):
                    return plots
            raise TimeoutError(f"{name} with {settings} is still computing.")
        finally:
            page.close()

    return asyncio.run(wait_for_plots())


def normalize_text(text):
    return "".join(unicodedata.normalize("NFKD", text).split())


def get_appearance(swatches):
    """Return what identifies a legend entry without hue, and its lightness on white."""
    pattern, lightness = [], 100
    for swatch in swatches:
        style = {name: swatch.get_style(name)[0] for name in swatch.properties}
        alpha = style["fill_alpha" if style.get("fill_color") else "line_alpha"]
        rgb = 1 - alpha * (1 - np.array(to_rgb(swatch.list_colors()[0])))
        lightness = min(lightness, cspace_convert(rgb, "sRGB1", "CIELab")[0])
        names = "line_dash", "marker", "hatch"
        pattern.append((swatch.kind, not style.get("fill_color"), *map(style.get, names)))
    return pattern, lightness, swatches[0].properties.get("line_width", 1)


def check_legend_in_grayscale(plot):
    appearances = {label: get_appearance(x) for label, x in add_patterns(plot).legend.items()}
    for labels in itertools.combinations(appearances, 2):
        patterns, lightness, widths = zip(*map(appearances.get, labels), strict=True)
        differs = patterns[0] != patterns[1] or np.ptp(lightness) >= 14.5
        assert differs or max(widths) >= 2 * min(widths) > 0, (plot.title, labels)


def check_saved_plot(plot):
    """Save `plot` as SVG, PDF and CSV, and assert that each file has its text or its layers."""
    texts = [plot.title, *(axis.label for axis in (plot.x, plot.y) if axis.is_visible)]
    assert all(texts) and plot.layers, texts
    texts += [*plot.legend, *(bar.scale.label for bar in plot.color_bars)]
    assert not any("click" in text.lower() for text in texts), texts

    svg = ElementTree.fromstring(serialize_plots([plot], "svg"))
    svg_text = "".join(element.text or "" for element in svg.iterfind(".//{*}text"))
    [page] = PdfReader(io.BytesIO(serialize_plots([plot], "pdf"))).pages
    for content in map(normalize_text, (svg_text, page.extract_text())):
        assert [text for text in texts if normalize_text(text) not in content] == []
    assert {font.get_object()["/Subtype"] for font in page["/Resources"]["/Font"].values()} == {
        "/Type0"
    }

    table = pd.read_csv(io.BytesIO(serialize_plots([plot], "csv")), low_memory=False)
    assert set(table["glyph"]) == {layer.glyph for layer in plot.layers}
    check_legend_in_grayscale(plot)

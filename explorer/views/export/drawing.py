"""Lay out plots as the panels of a matplotlib figure, with titles, axes, legends and color bars."""

import io
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure, SubFigure

from explorer.views.export.description import AxisDescription, ColorBarDescription, PlotDescription
from explorer.views.export.fonts import (
    measure_text,
    remove_control_characters,
    select_font_families,
    wrap_text,
)
from explorer.views.export.glyphs import draw_layer, make_swatch
from explorer.views.export.patterns import add_patterns
from explorer.views.numbers import format_number, format_power_of_ten

POINTS_PER_INCH = 72
MIN_PANEL_INCHES, MAX_FIGURE_INCHES = 1.5, 40
SWATCH_POINTS = 42  # the width of a legend's swatch, with the space around it
SETTINGS: dict[str, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "legend.columnspacing": 1.3,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.5,
    "lines.scale_dashes": False,
    "text.parse_math": False,  # a user's "$x$" is text
    "pdf.fonttype": 42,  # TrueType, because publishers refuse Type 3
    "svg.fonttype": "none",  # <text> elements instead of outlines
    "svg.hashsalt": "explorer",  # with METADATA, equal plots give equal files
    "savefig.dpi": 300,
}
METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
# matplotlib reads its settings from one global dictionary, and its fonts are not thread-safe.
_SETTINGS_LOCK = threading.Lock()


def draw_plots(
    plots: Sequence[PlotDescription], file_format: str, size: tuple[float, float] | None
) -> bytes:
    """Return the file of `plots`. The caller's matplotlib settings are ignored and unchanged."""
    column_count = min(len(plots), 2)
    row_count = math.ceil(len(plots) / column_count)
    if size is None:
        single_size = (4.4, 4.2) if plots[0].is_square else (5.2, 3.6)
        size = single_size if len(plots) == 1 else (7.2, 3.4 * row_count)
    else:
        _check_size(size, (column_count, row_count))
    defaults = {key: x for key, x in matplotlib.rcParamsDefault.items() if key != "backend"}
    with _SETTINGS_LOCK:
        families = select_font_families(text for plot in plots for text in _iterate_texts(plot))
        with matplotlib.rc_context(defaults | SETTINGS | {"font.family": families}):
            figure, file = Figure(size, layout="constrained"), io.BytesIO()
            panels = figure.subfigures(row_count, column_count, squeeze=False)
            panel_size = POINTS_PER_INCH * np.divide(size, (column_count, row_count))
            for panel, plot in zip(panels.flat, plots, strict=False):
                _draw_panel(panel, add_patterns(plot), *panel_size)
            figure.savefig(file, format=file_format, metadata=METADATA.get(file_format))
    return file.getvalue()


def _check_size(size: Any, panel_counts: tuple[int, int]) -> None:
    width, height = minima = MIN_PANEL_INCHES * np.array(panel_counts)
    is_pair = np.shape(size) == (2,) and np.asarray(size).dtype.kind in "iuf"
    if not (is_pair and (minima <= size).all() and max(size) <= MAX_FIGURE_INCHES):
        raise ValueError(
            f"size must be (width, height) in inches, from ({width:g}, {height:g}) to "
            f"({MAX_FIGURE_INCHES}, {MAX_FIGURE_INCHES}), got {size!r}."
        )


def _iterate_texts(plot: PlotDescription) -> Iterator[str]:
    yield from (plot.title, *plot.legend)
    for axis in plot.x, plot.y:
        yield axis.label
        yield from map(axis.format_tick or str, axis.ticks or ())
    for bar in plot.color_bars:
        yield from (bar.scale.label, *bar.scale.names)
    for layer in plot.layers:
        yield from map(str, layer.get_column("text") if layer.kind == "text" else ())


def _draw_panel(panel: SubFigure, plot: PlotDescription, width: float, height: float) -> None:
    """Draw `plot` on `panel`, whose `width` and `height` are in points."""
    axes = panel.add_subplot(box_aspect=1 if plot.is_square else None)
    for set_scale, axis in (axes.set_xscale, plot.x), (axes.set_yscale, plot.y):
        if axis.is_log:
            set_scale("log", nonpositive="mask")
    for layer in plot.layers:
        draw_layer(axes, plot, layer)
    axes.autoscale_view()
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits)
    _format_axis(axes.xaxis, plot.x, 0.75 * width)
    _format_axis(axes.yaxis, plot.y, 0.65 * height)
    for color_bar in plot.color_bars:
        _draw_color_bar(panel, axes, color_bar, 0.65 * height)
    title_width = width - (95 if plot.color_bars or plot.is_square else 60)
    axes.set_title(wrap_text(plot.title, title_width, SETTINGS["axes.titlesize"]))
    if plot.legend:
        _draw_legend(panel, plot, width)


def _format_axis(axis: Any, description: AxisDescription, length: float) -> None:
    axis.set_visible(description.is_visible)
    axis.set_label_text(wrap_text(description.label, length, "medium", max_line_count=3))
    axis.grid(description.has_grid)
    if description.ticks is not None:
        axis.set_major_locator(ticker.FixedLocator(description.ticks))
    elif description.is_log:
        axis.set_major_locator(_make_log_locator(*sorted(axis.get_view_interval())))
    else:
        options = {"integer": description.has_integer_ticks, "min_n_ticks": 1}
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], **options))
    axis.set_minor_locator(ticker.NullLocator())
    if format_tick := description.format_tick:
        axis.set_major_formatter(lambda tick, _: remove_control_characters(format_tick(tick)))
    elif description.is_log:
        low, high = sorted(axis.get_view_interval())
        is_decimal = low > 5e-4 and high < 2e5
        axis.set_major_formatter(
            lambda x, _: format_number(x, 6) if is_decimal else _format_power(x)
        )
    if description.tick_rotation:
        rotation = math.degrees(description.tick_rotation)
        axis.set_tick_params(labelrotation=rotation, labelrotation_mode=f"{axis.axis_name}tick")


def _make_log_locator(low: float, high: float) -> ticker.Locator:
    decade_count = math.log10(high) - math.log10(low)
    if decade_count < 0.7:  # the range may contain no multiple 1, 2 or 5 of a power of ten
        return ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
    mantissas = (1,) if decade_count > 2.5 else (1, 3) if decade_count > 1.5 else (1, 2, 5)
    return ticker.LogLocator(subs=mantissas, numticks=7)


def _format_power(tick: float) -> str:
    mantissa, _, exponent = f"{tick:.5e}".partition("e")
    return f"{float(mantissa):g}×".removeprefix("1×") + format_power_of_ten(int(exponent))


def _draw_color_bar(
    panel: SubFigure, axes: Axes, description: ColorBarDescription, length: float
) -> None:
    scale, colors = description.scale, to_rgba_array(description.palette)
    opaque = 1 - colors[:, 3:] * (1 - colors[:, :3])  # translucent cells would show their seams
    if scale.exponent != 1:
        positions = np.linspace(0, 1, 1024, endpoint=False) ** scale.exponent
        opaque = opaque[(positions * len(opaque)).astype(int)]
    limits = (-0.5, len(colors) - 0.5) if scale.names else description.limits
    mappable = ScalarMappable(Normalize(*limits), ListedColormap(opaque))
    label = wrap_text(scale.label, length, "medium", max_line_count=3)
    bar = panel.colorbar(mappable, axes.inset_axes((1.04, 0, 0.04, 1)), label=label)
    if scale.names:
        bar.set_ticks(range(len(colors)), labels=scale.names)
    else:
        bar.set_ticks(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=scale.is_integer))


def _draw_legend(panel: SubFigure, plot: PlotDescription, width: float) -> None:
    """Draw the legend below the axes, in as few rows as fit in `width` points."""
    size = SETTINGS["legend.fontsize"]
    labels = [wrap_text(label, width - 1.5 * SWATCH_POINTS, size, 2) for label in plot.legend]
    widths = [SWATCH_POINTS + measure_text(label, size) for label in labels]
    column_count = len(labels)
    while column_count > 1 and sum(map(max, np.array_split(widths, column_count))) > width:
        column_count -= 1
    column_count = math.ceil(len(labels) / math.ceil(len(labels) / column_count))
    handles = [tuple(map(make_swatch, layers)) for layers in plot.legend.values()]
    panel.legend(handles, labels, loc="outside lower center", ncols=column_count)

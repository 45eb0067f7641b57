"""Bokeh figures that are built once and updated through their data sources."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from bokeh.models import ColumnDataSource, CustomJSTicker, CustomJSTickFormatter, Range1d
from bokeh.plotting import figure

from explorer.arrays import Floats
from explorer.panel_compat import read_asset, render_mimebundle
from explorer.views.blocks import Card, escape_text
from explorer.views.theme import BLUE

LINE_GLYPHS = {"line", "step", "multi_line", "segment", "hspan", "vspan"}
LOG_AXIS_SCRIPT = read_asset(__file__, "log_axis.js")


class LegendEntry(NamedTuple):
    glyph: str
    style: Mapping[str, Any]
    source: ColumnDataSource | None = None


@dataclass(frozen=True, eq=False)
class ColorScale:
    """What the colors of a color mapper stand for, in a saved figure and its table."""

    label: str = ""  # of the color bar; there is none if the legend explains the colors
    names: Sequence[str] = ()  # of the palette's colors, if they are categories
    limits: tuple[float, float] | None = None  # the values at the palette's ends, if rescaled
    exponent: float = 1  # a color's position in the palette is this power of the value's
    values: Floats | None = None  # the image before it was quantized
    is_integer: bool = False


class View:
    """A plot and its caption, in the Panel component `card`.

    `export_labels` may replace the "title", the "x" label and the "y" label in a saved figure,
    where the page omits one for lack of space or adds an instruction to it.
    """

    card: Card
    title = ""
    export_labels: Mapping[str, str] = {}

    def get_figure(self) -> Any:
        """Return the Bokeh figure of the result on show."""
        raise NotImplementedError

    def update(self, result: Any) -> None:
        """Draw `result`."""
        raise NotImplementedError

    def showing(self, result: Any) -> Self:
        """Draw `result`, and return this view."""
        self.update(result)
        return self

    def __panel__(self) -> Card:
        return self.card

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return render_mimebundle(self.card, **options)


class Plot(View):
    """A Bokeh figure whose updates send only data, which is fast enough to follow a slider.

    Subclasses call `add_layer` in `__init__`, and `set_data` or `update_layer` in `update`. The
    title and the legend are an HTML caption, which wraps and takes no space in the canvas.

    Parameters
    ----------
    title : str
        The caption.
    x, y : str
        Axis labels.
    height : int or None
        Height in pixels, which the dashboard scales up in a tall window.
    **options
        Passed to `bokeh.plotting.figure`.
    """

    def __init__(self, title: str, x: str, y: str, height: Any = 260, **options: Any) -> None:
        defaults = {"tools": "", "toolbar_location": None, "sizing_mode": "stretch_width"}
        # Borders that fit any tick label keep the frame fixed while the ranges change.
        borders = {"min_border_left": 62, "min_border_right": 14, "min_border_top": 8}
        options = defaults | borders | options
        self.figure: Any = figure(x_axis_label=x, y_axis_label=y, height=height, **options)
        if height:  # window.css sets --plot-scale
            scaled_height = f"calc({height} * var(--plot-scale, 1px))"
            self.figure.stylesheets = [f":host {{ height: {scaled_height} !important; }}"]
        self.card = Card(self, body=self.figure)
        self.color_scales: dict[Any, ColorScale] = {}  # by color mapper
        # Entries that only a saved figure has. None omits an entry of the caption from it.
        self.export_legend: dict[str, LegendEntry | None] = {}
        self._legend: dict[str, LegendEntry] = {}
        self._caption_entries: dict[str, LegendEntry] = {}
        self._legend_labels: dict[ColumnDataSource, str] = {}
        self._empty_labels: set[str | None] = set()
        self.set_caption(title)

    def get_figure(self) -> Any:
        return self.figure

    def add_layer(
        self, glyph: str, *columns: str, legend: Any = "", export_legend: Any = "", **style: Any
    ) -> ColumnDataSource:
        """Add a glyph, such as "line" or "varea", and return its empty source.

        Columns are named as the glyph's properties: `add_layer("varea", "x", "y1", "y2")`. A name
        that starts with "_" is an extra column, for a tooltip or a color mapper.
        `export_legend` is a legend label for saved figures, where the caption has no space for it.
        """
        source = ColumnDataSource({column: [] for column in columns})
        fields = {column: column for column in columns if not column.startswith("_")}
        width = {"line_width": 2} if glyph in LINE_GLYPHS else {}
        self._add_renderer(glyph, source, **fields, **(width | style))
        if export_legend:
            self.export_legend[export_legend] = LegendEntry(glyph, style, source)
        if legend:
            self._legend_labels[source] = legend
            self._legend[legend] = LegendEntry(glyph, style, source)
            self.set_caption(self.title)
        return source

    def add_marked_line(self, legend: str, color: str, marker: str = "circle") -> ColumnDataSource:
        """Add a line with a marker at each point, and return its source, with columns x and y."""
        source = self.add_layer("line", "x", "y", legend=legend, color=color)
        self._add_renderer("scatter", source, x="x", y="y", color=color, marker=marker, size=5)
        return source

    def _add_renderer(self, glyph: str, source: ColumnDataSource, **properties: Any) -> None:
        renderer = getattr(self.figure, glyph)(source=source, **properties)
        renderer.update(nonselection_glyph=None, muted_glyph=None)  # unused, and slow to send

    def on_click(self, callback: Callable[[float, float], object]) -> None:
        """Call `callback(x, y)`, in data coordinates, on a click, double click or long press."""
        for event_name in "tap", "doubletap", "pressup":
            self.figure.on_event(event_name, lambda event: callback(event.x, event.y))

    def add_legend_entry(self, name: str, glyph: str, **style: Any) -> None:
        """Add `name` to the legend, with a swatch for `glyph` in `style`."""
        self._legend[name] = LegendEntry(glyph, style)
        self.set_caption(self.title)

    def list_legend_entries(self) -> dict[str, LegendEntry]:
        """Return the entries of a saved figure's legend, by label."""
        entries = self._caption_entries | self.export_legend
        return {label: entry for label, entry in entries.items() if entry}

    def clear_legend(self) -> None:
        self._legend.clear()

    def update_layer(self, source: ColumnDataSource, columns: Any) -> None:
        """Set the data of `source`. Falsy `columns` clear it, and omit it from later captions."""
        set_data(source, **(columns or {}))
        (self._empty_labels.discard if columns else self._empty_labels.add)(
            self._legend_labels.get(source)
        )

    def set_caption(self, title: str, hidden_entries: tuple[str, ...] = ()) -> None:
        """Set the title, and show the legend without `hidden_entries`."""
        self.title = title
        self._caption_entries = {
            name: entry
            for name, entry in self._legend.items()
            if name not in hidden_entries and name not in self._empty_labels
        }
        self.card.caption = f"<b>{escape_text(title)}</b>" + "".join(
            f'<span><i style="{_build_swatch_css(glyph, style)}"></i>{escape_text(name)}</span>'
            for name, (glyph, style, _) in self._caption_entries.items()
        )


def _build_swatch_css(glyph: str, style: Mapping[str, Any]) -> str:
    colors = (style.get(key) for key in ("color", "fill_color", "line_color"))
    color = next((color for color in colors if isinstance(color, str)), BLUE)
    if glyph in LINE_GLYPHS:
        dash = style.get("line_dash", "solid")
        return f"border-top: 2px {dash if dash in ('solid', 'dotted') else 'dashed'} {color}"
    if glyph == "scatter":
        return f"width: 8px; height: 8px; border-radius: 50%; background: {color}"
    opacity = max(style.get("fill_alpha", style.get("alpha", 1)), 0.3)
    return f"height: 10px; background: {color}; opacity: {opacity}"


def set_data(source: ColumnDataSource, **columns: Any) -> None:
    """Replace the data of `source`, unless it is unchanged. With no `columns`, clear it."""
    data = columns or {name: [] for name in source.data}
    if data.keys() != source.data.keys() or not all(
        _are_columns_equal(column, source.data[name]) for name, column in data.items()
    ):
        source.data = data


def _are_columns_equal(new: Any, old: Any) -> bool:
    if len(new) != len(old):
        return False
    if isinstance(new, list | tuple) and len(new) and np.ndim(new[0]):  # images, or lines
        return all(map(_are_columns_equal, new, old, strict=True))
    new, old = np.asarray(new), np.asarray(old)
    return bool(np.array_equal(new, old, equal_nan=new.dtype.kind == old.dtype.kind == "f"))


def set_range(axis_range: Range1d, start: float, end: float) -> None:
    axis_range.update(start=float(start), end=float(end))


def set_log_range(axis_range: Range1d, values: Any) -> float:
    """Extend `axis_range` to the powers of 10 that enclose `values`. Return the lower power."""
    values = values[np.isfinite(values) & (values > 0)]
    low, high = np.log10([values.min(), values.max()]) if len(values) else (-1, 0)
    floor = 10 ** np.floor(low - 1e-9)
    set_range(axis_range, floor / 1.15, 1.15 * 10 ** np.ceil(high - 1e-9))
    return float(floor)


def set_log_ticks(*axes: Any) -> None:
    """Give logarithmic `axes` round ticks. Bokeh's are linear for a range under two decades."""
    for axis in axes:
        axis.ticker = CustomJSTicker(major_code=f"{LOG_AXIS_SCRIPT}return computeTicks(cb_data)")
        axis.formatter = CustomJSTickFormatter(code=f"{LOG_AXIS_SCRIPT}return formatTick(tick)")


def escape_axis_label(name: str) -> str:
    r"""Break the delimiters $$, \[ and \( with U+200B, since Bokeh parses them as TeX anywhere."""
    return re.sub(r"(?<=[$\\])", "\u200b", name[:80])

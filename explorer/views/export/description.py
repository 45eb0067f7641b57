"""Copy a view's Bokeh figure into plain data, from which every file format is made."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from bokeh import models
from bokeh.core.properties import DashPattern
from bokeh.core.property.vectorization import Field, Value
from bokeh.plotting import figure as make_figure
from numpy.typing import NDArray

from explorer.arrays import Floats
from explorer.views.export.geometry import AREA_GEOMETRY, LINE_GEOMETRY
from explorer.views.plot import ColorScale, LegendEntry, Plot, View

LAYER_KINDS = {"Scatter": "marker", "Text": "text", "Image": "image"}
LAYER_KINDS |= dict.fromkeys(LINE_GEOMETRY, "line") | dict.fromkeys(AREA_GEOMETRY, "area")
CONNECTED_GLYPHS = {"Line", "Step", "VArea", "HArea", "Patch"}  # all rows form one shape
COLOR_PROPERTIES = {"line": "line_color", "text": "text_color"}


class UnsupportedModelError(NotImplementedError):
    """A Bokeh model has no translation. Omitting it would change what the figure shows."""

    def __init__(self, model: object) -> None:
        name = model if isinstance(model, str) else type(model).__name__
        super().__init__(f"Cannot export a plot that uses Bokeh's {name}.")


@dataclass(frozen=True, eq=False)
class PlotLayer:
    """A glyph whose properties are resolved: a column is an array, and a color is a string."""

    glyph: str  # the name of the Bokeh class
    properties: Mapping[str, Any]
    row_count: int = 1
    name: str = ""  # of the view's attribute that holds the data source
    label: str = ""  # of the legend entry that belongs to the data source
    color_values: Any = None  # the values that a color scale maps

    @property
    def kind(self) -> str:
        """One of "line", "area", "marker", "text" and "image"."""
        return LAYER_KINDS[self.glyph]

    @property
    def shape_count(self) -> int:
        return 1 if self.glyph in CONNECTED_GLYPHS else self.row_count

    def get_column(self, name: str) -> NDArray[Any]:
        """Return the property `name` for each row."""
        return _broadcast_value(self.properties.get(name), self.row_count)

    def get_style(self, name: str) -> NDArray[Any]:
        """Return the visual property `name` for each shape."""
        return _broadcast_value(self.properties.get(name), self.shape_count)

    def list_colors(self) -> list[str | None]:
        """Return the color that identifies each shape: its fill, or else its outline."""
        colors = self.get_style(COLOR_PROPERTIES.get(self.kind, "fill_color"))
        pairs = zip(colors.tolist(), self.get_style("line_color").tolist(), strict=True)
        return [color or outline for color, outline in pairs]

    def select_shape(self, index: int) -> PlotLayer:
        """Return a layer with the style of one shape, for a legend."""
        properties = {
            name: value[index] if isinstance(value, np.ndarray) else value
            for name, value in self.properties.items()
        }
        return PlotLayer(self.glyph, properties, label=self.label)


@dataclass(frozen=True)
class AxisDescription:
    """An axis. A limit of None fits the data, and `ticks` or `format_tick` of None is automatic."""

    label: str
    limits: tuple[float | None, float | None]
    is_log: bool
    is_visible: bool
    has_grid: bool
    ticks: tuple[float, ...] | None
    has_integer_ticks: bool
    format_tick: Callable[[float], str] | None
    tick_rotation: float  # in radians


@dataclass(frozen=True, eq=False)
class ColorBarDescription:
    scale: ColorScale
    palette: tuple[str, ...]
    limits: tuple[float, float]


@dataclass(frozen=True, eq=False)
class PlotDescription:
    """One plot. `legend` maps each label to the layers that its swatch superimposes."""

    title: str
    x: AxisDescription
    y: AxisDescription
    layers: list[PlotLayer]
    legend: dict[str, list[PlotLayer]] = field(default_factory=dict)
    color_bars: list[ColorBarDescription] = field(default_factory=list)
    is_square: bool = False

    def compute_pixel_grids(self, image: PlotLayer) -> Iterator[Floats]:
        """Yield the alternating edges and centers of the pixels of `image`, along x and along y."""
        row_count, column_count = image.properties["image"].shape
        dimensions = (self.x, "x", "dw", column_count), (self.y, "y", "dh", row_count)
        for axis, origin, extent, count in dimensions:
            start, length = (float(image.get_column(name)[0]) for name in (origin, extent))
            # Bokeh stretches an image uniformly on the screen, also along a logarithmic axis.
            make_grid: Any = np.geomspace if axis.is_log else np.linspace
            yield make_grid(start, start + length, 2 * count + 1)

    def replace_limits(self, x: tuple[float, float], y: tuple[float, float]) -> PlotDescription:
        """Return a copy with the axis limits `x` and `y`."""
        return replace(self, x=replace(self.x, limits=x), y=replace(self.y, limits=y))


def describe_view(view: View) -> PlotDescription:
    """Return a snapshot of `view`. Raise `UnsupportedModelError` rather than omit a part."""
    figure, labels = view.get_figure(), view.export_labels
    if figure.extra_x_ranges or figure.extra_y_ranges:
        raise UnsupportedModelError("extra ranges")
    scales = dict(view.color_scales) if isinstance(view, Plot) else {}
    renderers = list(figure.renderers)
    legend_renderers: dict[str, list[Any]] = {}
    for model in [*figure.center, *figure.left, *figure.right, *figure.above, *figure.below]:
        if isinstance(model, models.ColorBar):
            scales.setdefault(model.color_mapper, _describe_color_bar(model))
        elif isinstance(model, models.Legend):
            legend_renderers |= {item.label.value: item.renderers for item in model.items}
        elif not isinstance(model, models.Axis | models.Grid):
            renderers.append(model)
    names = dict(_name_sources(vars(view)))
    layers = {
        renderer: layer
        for renderer in renderers
        if renderer.visible and (layer := _describe_renderer(renderer, scales, names)).row_count
    }

    entries = view.list_legend_entries() if isinstance(view, Plot) else {}
    for label, entry in entries.items():
        owned = (r for r in layers if getattr(r, "data_source", None) is entry.source)
        legend_renderers[label] = list(owned) if entry.source else []
    legend: dict[str, list[PlotLayer]] = {}
    for label, owned_renderers in legend_renderers.items():
        if label in entries and entries[label].source is None:
            legend[label] = [_describe_swatch(entries[label], list(layers.values()))]
        for renderer in filter(layers.__contains__, owned_renderers):
            layers[renderer] = replace(layers[renderer], label=label)
            legend.setdefault(label, []).append(layers[renderer].select_shape(0))

    references = {model for renderer in layers for model in renderer.references()}
    color_bars = [
        ColorBarDescription(scale, tuple(mapper.palette), scale.limits or (mapper.low, mapper.high))
        for mapper, scale in scales.items()
        if mapper in references and scale.label
    ]
    return PlotDescription(
        labels.get("title") or view.title or (figure.title.text if figure.title else ""),
        _describe_axis(figure, "x", labels),
        _describe_axis(figure, "y", labels),
        list(layers.values()),
        legend,
        color_bars,
        is_square=figure.aspect_ratio is not None,
    )


def _name_sources(attributes: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[Any, str]]:
    """Yield each data source in `attributes` with its path, such as "means.passive"."""
    for key, value in attributes.items():
        name, value = f"{prefix}{key}", getattr(value, "source", value)
        if isinstance(value, models.ColumnDataSource) and not name.startswith("_"):
            yield value, name
        elif isinstance(value, dict):
            yield from _name_sources(value, f"{name}.")
        elif isinstance(value, list):
            yield from _name_sources(dict(enumerate(value)), f"{name}.")


def _describe_renderer(
    renderer: Any, scales: Mapping[Any, ColorScale], names: Mapping[Any, str]
) -> PlotLayer:
    if isinstance(renderer, models.Span):  # HoloViews' VLine and HLine
        return _describe_span(renderer)
    if not isinstance(renderer, models.GlyphRenderer):
        raise UnsupportedModelError(renderer)
    if not isinstance(renderer.view.filter, models.AllIndices):
        raise UnsupportedModelError(renderer.view.filter)
    layer = _describe_glyph(renderer.glyph, renderer.data_source.data, scales)
    return replace(layer, name=names.get(renderer.data_source, ""))


def _describe_glyph(
    glyph: Any, data: Mapping[str, Any], scales: Mapping[Any, ColorScale]
) -> PlotLayer:
    if (glyph_name := type(glyph).__name__) not in LAYER_KINDS:
        raise UnsupportedModelError(glyph)
    row_count = len(next(iter(data.values()), ()))
    properties: dict[str, Any] = {}
    color_values = None
    for name, spec in glyph.properties_with_values().items():
        value = spec.value if isinstance(spec, Value) else spec
        if isinstance(spec, Field) and row_count:
            value = _copy_column(data[spec.field])
        if name == "line_dash" and isinstance(value, str):
            value = DashPattern().transform(value)
        transform = glyph.color_mapper if name == "image" else getattr(spec, "transform", None)
        if isinstance(transform, models.Model) and row_count:
            values = np.asarray(value[0] if name == "image" else value, dtype=float)
            value, color_values = _apply_color_mapper(transform, values, scales.get(transform))
        if not isinstance(value, dict | set | models.Model):  # callbacks, and the color mapper
            properties[name] = tuple(value) if isinstance(value, list) else value
    if glyph_name == "Image" and row_count > 1:
        raise UnsupportedModelError("Image with several rows")
    if np.any(properties.get("angle", 0)) or properties.get("hatch_pattern"):
        raise UnsupportedModelError(f"{glyph_name} with an angle or a hatch pattern")
    return PlotLayer(glyph_name, properties, row_count, color_values=color_values)


def _copy_column(column: Any) -> NDArray[Any]:
    if not np.ndim(next(iter(column))):
        return np.array(column)
    return np.fromiter(map(np.array, column), dtype=object)  # lines of unequal lengths, or images


def _broadcast_value(value: Any, count: int) -> NDArray[Any]:
    if isinstance(value, np.ndarray):
        return value
    column = np.empty(count, dtype=object)
    column.fill(value)  # unlike np.full, this keeps a dash pattern as one element
    return column


def _apply_color_mapper(
    mapper: Any, values: Floats, scale: ColorScale | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the colors that BokehJS gives to `values`, and the data that they stand for."""
    if not isinstance(mapper, models.LinearColorMapper):
        raise UnsupportedModelError(mapper)
    low = np.nanmin(values) if mapper.low is None else mapper.low
    high = np.nanmax(values) if mapper.high is None else mapper.high
    count, fractions = len(mapper.palette), (values - low) / (high - low or 1)
    indices = (np.nan_to_num(fractions).clip(0, 1) * count).astype(int).clip(max=count - 1)
    colors = np.where(np.isnan(values), mapper.nan_color, np.array(mapper.palette)[indices])
    if scale and scale.names:
        return colors, np.array(scale.names)[indices]
    if scale and scale.values is not None:
        return colors, scale.values.reshape(values.shape)
    return colors, values


def _describe_color_bar(bar: Any) -> ColorScale:
    return ColorScale(bar.title or "value", names=list(bar.major_label_overrides.values()))


def _describe_span(span: Any) -> PlotLayer:
    glyph, axis = ("VSpan", "x") if span.dimension == "height" else ("HSpan", "y")
    style = {name: getattr(span, name) for name in ("line_color", "line_alpha", "line_width")}
    return PlotLayer(glyph, style | {axis: span.location, "line_dash": tuple(span.line_dash)})


def _describe_swatch(entry: LegendEntry, layers: list[PlotLayer]) -> PlotLayer:
    """Return the swatch of an entry with no data source, in the style of a shape of its color."""
    glyph = getattr(make_figure(), entry.glyph)(**{"line_width": 2, **entry.style}).glyph
    swatch = replace(_describe_glyph(glyph, {}, {}), row_count=1)
    [color], dash = swatch.list_colors(), swatch.properties.get("line_dash")
    for layer in layers:
        if layer.kind != swatch.kind or color not in (colors := layer.list_colors()):
            continue
        style = layer.select_shape(colors.index(color)).properties
        if swatch.kind == "marker" and "marker" not in entry.style:
            return PlotLayer(layer.glyph, {**style, "fill_alpha": 1, "line_alpha": 1})
        if (
            swatch.kind == "line"
            and entry.style.get("line_dash") == "dashed"
            and style["line_dash"]
        ):
            dash = style["line_dash"]
    return replace(swatch, properties={**swatch.properties, "line_dash": dash})


def _describe_axis(figure: Any, name: str, labels: Mapping[str, str]) -> AxisDescription:
    axis_range, axes = getattr(figure, f"{name}_range"), getattr(figure, f"{name}axis")
    if not isinstance(axis_range, models.Range1d | models.DataRange1d):
        raise UnsupportedModelError(axis_range)
    axis = axes[0] if axes else models.LinearAxis(visible=False)
    start, end = (None if np.isnan(x) else float(x) for x in (axis_range.start, axis_range.end))
    is_log = isinstance(getattr(figure, f"{name}_scale"), models.LogScale)
    orientation = axis.major_label_orientation
    return AxisDescription(
        label=labels.get(name) or (axis.axis_label or "").replace("\u200b", "").strip(),
        limits=(start, end),
        is_log=is_log,
        is_visible=axis.visible,
        has_grid=any(grid.visible for grid in getattr(figure, f"{name}grid")),
        ticks=tuple(axis.ticker.ticks) if isinstance(axis.ticker, models.FixedTicker) else None,
        has_integer_ticks=getattr(axis.ticker, "min_interval", 0) >= 1,
        format_tick=_get_tick_formatter(axis, is_log),
        tick_rotation=0 if isinstance(orientation, str) else orientation,
    )


def _get_tick_formatter(axis: Any, is_log: bool) -> Callable[[float], str] | None:
    formatter, labels = axis.formatter, dict(axis.major_label_overrides)
    if isinstance(formatter, models.CustomJSTickFormatter):
        labels |= dict(enumerate(formatter.args.get("labels", ())))
        if not (labels or is_log):  # `set_log_ticks` only changes the notation
            raise UnsupportedModelError(formatter)
    if labels:
        return lambda tick: str(labels.get(tick, f"{tick:g}"))
    if isinstance(formatter, models.NumeralTickFormatter) and formatter.format.endswith("%"):
        return lambda tick: f"{100 * tick:.6g}%".replace("-", "−")
    if isinstance(formatter, models.DatetimeTickFormatter):
        raise UnsupportedModelError(formatter)
    return None

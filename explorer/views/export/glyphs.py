"""Draw a `PlotLayer`, or its swatch in a legend, with matplotlib."""

from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgb, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Patch
from matplotlib.path import Path
from numpy.typing import NDArray

from explorer.arrays import Floats
from explorer.views.export.description import PlotDescription, PlotLayer, UnsupportedModelError
from explorer.views.export.geometry import GEOMETRY, SPAN_AXES, list_parameters

POINTS_PER_PIXEL = 0.62  # a plot 600 pixels wide becomes a figure 5.2 inches wide
MAX_SWATCH_MARKER_POINTS = 7
HATCH_SHADE = 0.75  # the brightness of hatching, relative to its fill on white
MIN_HATCHED_ALPHA = 0.02  # of an image's pixels
LINE_CAPS = {"butt": "butt", "round": "round", "square": "projecting"}
TEXT_BASELINES = {"middle": "center", "alphabetic": "baseline", "hanging": "top"}
_CIRCLE, _CROSS = Path.unit_circle(), Path([[-1, 0], [1, 0], [0, -1], [0, 1]], [1, 2, 1, 2])
MARKERS: dict[str, Any] = {
    "circle": "o",
    "square": "s",
    "triangle": "^",
    "inverted_triangle": "v",
    "diamond": "d",
    "hex": "H",
    "star": "*",
    "plus": "P",
    "cross": _CROSS,
    "x": "X",
    "circle_cross": Path.make_compound_path(_CIRCLE, _CROSS),
}


def draw_layer(axes: Axes, plot: PlotDescription, layer: PlotLayer) -> None:
    """Draw `layer` of `plot` on `axes`, above the layers that are already there."""
    zorder = 1 + plot.layers.index(layer) / len(plot.layers)  # the grid is at 0.5, the frame at 2.5
    if layer.kind == "image":
        _draw_image(axes, plot, layer, zorder)
    elif layer.kind == "text":
        _draw_text(axes, layer, zorder)
    elif layer.kind == "marker":
        _draw_markers(axes, layer, zorder)
    else:
        _draw_shapes(axes, layer, zorder)


def make_swatch(layer: PlotLayer) -> Line2D | tuple[Patch, Patch]:
    """Return a legend handle in the style of the first shape of `layer`."""
    fill, outline = tuple(_get_colors(layer, "fill")[0]), tuple(_get_colors(layer, "line")[0])
    width = _get_line_widths(layer)[0]
    if layer.kind == "line":
        color = (*outline[:3], max(outline[3], 0.4))  # overlapping faint lines look darker
        return Line2D([], [], color=color, linewidth=width, linestyle=_get_dashes(layer)[0])
    if layer.kind == "marker":
        size = POINTS_PER_PIXEL * layer.get_style("size")[0]
        size = float(np.clip(size, 4, MAX_SWATCH_MARKER_POINTS))
        style = {"markerfacecolor": fill, "markeredgecolor": outline, "markeredgewidth": width}
        marker = _get_marker(layer.get_style("marker")[0])
        return Line2D([], [], linestyle="", marker=marker, markersize=size, **style)
    patch = Patch(facecolor=fill, edgecolor=outline, linewidth=0 if fill[3] else width)
    return patch, Patch(fill=False, alpha=1, **_get_hatch_style(layer.get_style("hatch")[0], fill))


def _convert_colors(colors: NDArray[Any]) -> Floats:
    """Return RGBA values, with shape (*colors.shape, 4). None is transparent."""
    names, indices = np.unique(colors.astype(str), return_inverse=True)
    return np.asarray(to_rgba_array([name.lower() for name in names])[indices])


def _get_colors(layer: PlotLayer, prefix: str) -> Floats:
    colors = _convert_colors(layer.get_style(f"{prefix}_color"))
    colors[:, 3] *= np.nan_to_num(layer.get_style(f"{prefix}_alpha").astype(float)).clip(0, 1)
    return colors


def _get_hatch_style(hatch: str | None, fill: Any) -> dict[str, Any]:
    """Return properties that draw only `hatch`, in a shade that shows on the RGBA color `fill`."""
    color = tuple(HATCH_SHADE * (1 - fill[3] * (1 - channel)) for channel in fill[:3])
    return {"hatch": hatch, "hatchcolor": color, "facecolor": "none", "linewidth": 0}


def _get_line_widths(layer: PlotLayer) -> Floats:
    widths: Floats = np.nan_to_num(layer.get_style("line_width").astype(float))
    return POINTS_PER_PIXEL * widths


def _get_dashes(layer: PlotLayer) -> list[Any]:
    # A canvas repeats a pattern of odd length, and matplotlib needs an even one.
    dashes = [(dash or ()) * (1 + len(dash or ()) % 2) for dash in layer.get_style("line_dash")]
    return [(0, [POINTS_PER_PIXEL * x for x in dash]) if dash else "solid" for dash in dashes]


def _get_marker(name: str) -> MarkerStyle:
    if name not in MARKERS:
        raise UnsupportedModelError(f"marker {name!r}")
    return MarkerStyle(MARKERS[name])


def _draw_shapes(axes: Axes, layer: PlotLayer, zorder: float) -> None:
    shapes = GEOMETRY[layer.glyph](*map(layer.get_column, list_parameters(layer.glyph)))
    shapes = [np.where(np.isfinite(shape), shape, np.nan) for shape in shapes]
    span_axis = SPAN_AXES.get(layer.glyph)
    transforms = {"x": axes.get_yaxis_transform(), "y": axes.get_xaxis_transform()}
    options: dict[str, Any] = {"zorder": zorder}
    options["transform"] = transforms[span_axis] if span_axis else axes.transData
    axes.update_datalim(np.concatenate(shapes), span_axis != "x", span_axis != "y")
    outlines, widths = _get_colors(layer, "line"), _get_line_widths(layer)
    dashes = _get_dashes(layer)
    if layer.kind == "line":
        options |= {"capstyle": LINE_CAPS[layer.get_style("line_cap")[0] or "butt"]}
        options |= {"linestyles": dashes, "joinstyle": "round"}
        lines = LineCollection(shapes, colors=outlines, linewidths=widths, **options)
        axes.add_collection(lines, autolim=False)
        return
    fills, hatches = _get_colors(layer, "fill"), layer.get_style("hatch")
    paths = [_make_polygons(shape) for shape in shapes]
    style: dict[str, Any] = {"edgecolors": outlines, "linewidths": widths, "linestyles": dashes}
    axes.add_collection(PathCollection(paths, facecolors=fills, **style, **options), autolim=False)
    # Hatching is a separate artist, because a PDF would give it the opacity of the fill.
    for hatch in filter(None, dict.fromkeys(hatches)):
        rows = np.flatnonzero(hatches == hatch)
        style = _get_hatch_style(hatch, fills[rows[0]])
        axes.add_collection(PathCollection([paths[i] for i in rows], **style, **options), False)


def _make_polygons(vertices: Floats) -> Path:
    """Return a path with a closed polygon for each run of `vertices` that has no NaN."""
    is_finite = np.isfinite(vertices).all(axis=1)
    edges = np.flatnonzero(np.diff(is_finite, prepend=False, append=False))
    polygons = [Path(np.r_[run, run[:1]], closed=True) for run in np.split(vertices, edges)[1::2]]
    return polygons[0] if len(polygons) == 1 else Path.make_compound_path(*polygons)


def _draw_markers(axes: Axes, layer: PlotLayer, zorder: float) -> None:
    x, y, sizes = (layer.get_column(name).astype(float) for name in ("x", "y", "size"))
    fills, outlines = _get_colors(layer, "fill"), _get_colors(layer, "line")
    markers, widths = layer.get_style("marker"), _get_line_widths(layer)
    for marker in dict.fromkeys(markers):
        rows = (markers == marker) & np.isfinite(x) & np.isfinite(y)
        style: dict[str, Any] = {
            "facecolors": fills[rows],
            "edgecolors": outlines[rows],
            "zorder": zorder,
        }
        style |= {"marker": _get_marker(marker), "linewidths": widths[rows]}
        if rows.any():
            axes.scatter(x[rows], y[rows], (POINTS_PER_PIXEL * sizes[rows]) ** 2, **style)


def _draw_text(axes: Axes, layer: PlotLayer, zorder: float) -> None:
    names = "x", "y", "text", "text_align", "text_baseline", "x_offset", "y_offset"
    rows = zip(*map(layer.get_column, names), _get_colors(layer, "text"), strict=True)
    for x, y, text, align, baseline, x_offset, y_offset, color in rows:
        offset = POINTS_PER_PIXEL * x_offset, -POINTS_PER_PIXEL * y_offset
        style: dict[str, Any] = {
            "ha": align,
            "va": TEXT_BASELINES.get(baseline, baseline),
            "color": color,
        }
        style |= {"size": "small", "zorder": zorder, "clip_on": True, "in_layout": False}
        axes.annotate(str(text), (x, y), offset, textcoords="offset points", **style)


def _draw_image(axes: Axes, plot: PlotDescription, layer: PlotLayer, zorder: float) -> None:
    x, y = plot.compute_pixel_grids(layer)
    pixels = _convert_colors(layer.properties["image"])
    pixels[..., 3] *= layer.get_style("global_alpha")[0]
    axes.pcolormesh(x[::2], y[::2], pixels, rasterized=True, zorder=zorder)
    for color, hatch in layer.properties.get("hatches", {}).items():
        mask = np.asarray(np.isclose(pixels[..., :3], to_rgb(color), atol=0.01).all(axis=-1))
        mask &= pixels[..., 3] > MIN_HATCHED_ALPHA
        if hatch and mask.any():
            # With a grid point at each corner of each pixel, the contours follow the pixels' edges.
            xs, ys = (ticks[::2].repeat(2)[1:-1] for ticks in (x, y))
            heights = mask.repeat(2, axis=0).repeat(2, axis=1).astype(float)
            contours = contour_generator(xs, ys, heights, fill_type="OuterCode").filled(0.5, 2)
            paths = [Path(*polygon) for polygon in zip(*contours, strict=True)]
            style = _get_hatch_style(hatch, pixels[mask].mean(axis=0))
            axes.add_collection(PathCollection(paths, zorder=zorder, **style), autolim=False)

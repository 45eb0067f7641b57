"""The plotted data as one long table, with a row for each point, shape or pixel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from explorer.views.export.description import PlotDescription, PlotLayer
from explorer.views.export.geometry import list_parameters

POINT_PROPERTIES = {"Scatter": ("x", "y"), "Text": ("x", "y", "text")}


def tabulate_plots(plots: Sequence[PlotDescription]) -> pd.DataFrame:
    """Return the columns plot, layer, legend and glyph, and then the glyphs' coordinates."""
    tables = []
    for plot in plots:
        for index, layer in enumerate(plot.layers):
            table = pd.DataFrame(_get_coordinates(plot, layer)).infer_objects()
            labels = _find_labels(plot, layer)
            if "part" in table and len(labels) > 1:
                labels = np.array(labels)[table["part"]].tolist()
            keys: dict[str, Any] = {"plot": plot.title, "layer": layer.name or f"layer {index}"}
            keys |= {"legend": labels if len(labels) > 1 else labels[0], "glyph": layer.glyph}
            tables.append(pd.concat([pd.DataFrame(keys, index=table.index), table], axis=1))
    return pd.concat(tables, ignore_index=True)


def _get_coordinates(plot: PlotDescription, layer: PlotLayer) -> dict[str, Any]:
    columns: dict[str, Any]
    if layer.kind == "image":
        x, y = np.meshgrid(*(grid[1::2] for grid in plot.compute_pixel_grids(layer)))
        columns = {"x": x.ravel(), "y": y.ravel()}
    else:
        names = POINT_PROPERTIES.get(layer.glyph) or list_parameters(layer.glyph)
        columns = {name: layer.get_column(name) for name in names if name != "mode"}
    if "xs" in columns:
        parts = np.arange(layer.row_count).repeat([len(x) for x in columns["xs"]])
        x, y = (np.concatenate(columns[name].tolist()) for name in ("xs", "ys"))
        return {"part": parts, "x": x, "y": y}
    if isinstance(size := layer.properties.get("size"), np.ndarray):
        columns["size"] = size
    if layer.color_values is not None:
        columns["value"] = layer.color_values.ravel()
    return columns


def _find_labels(plot: PlotDescription, layer: PlotLayer) -> list[str]:
    """Return the legend label of the layer, or of each shape if the shapes differ in color."""
    colors = layer.list_colors()
    if layer.label or layer.color_values is not None:
        return [layer.label]
    own_labels = {other.label for other in plot.layers}
    labels = {
        (swatch.list_colors()[0], bool(swatch.properties.get("line_dash"))): label
        for label, [swatch, *_] in plot.legend.items()
        if label not in own_labels and (swatch.kind == layer.kind or len(set(colors)) > 1)
    }
    is_dashed = layer.get_style("line_dash").astype(bool).tolist()
    return [labels.get(key, "") for key in zip(colors, is_dashed, strict=True)]

"""Give different dashes, markers or hatching to series that differ in hue alone.

The colors of the pages must show on black and on white, so they are close in lightness, and
grayscale makes most of them alike.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import to_hex, to_rgba

from explorer.views.export.description import PlotDescription, PlotLayer
from explorer.views.theme import GREY

MIN_LIGHTNESS_GAP = 15  # in CIELAB L*, from 0 for black to 100 for white
MIN_WIDTH_RATIO = 2  # of two lines that their widths distinguish
# For each kind of layer: the property that holds the pattern, and the alternatives.
PATTERNS: dict[str, tuple[str, tuple[Any, ...]]] = {
    "line": (
        "line_dash",
        ((14, 3), (9, 2.5, 2, 2.5), (3, 2), (9, 2, 2, 2, 2, 2), (18, 3, 5, 3), (5, 2, 5, 7)),
    ),
    "marker": (
        "marker",
        ("square", "triangle", "diamond", "inverted_triangle", "plus", "star", "hex", "x"),
    ),
    "area": ("hatch", ("////", "\\\\\\\\", "....", "xxxx", "||||", "----", "++++", "oo")),
}

# The kind, the RGB color, the pattern on the screen, and whether a legend entry owns the layer.
type SeriesKey = tuple[str, str, Any, bool]


def compute_lightness(color: str, alpha: float = 1) -> float:
    """Return the CIELAB L* of `color` at opacity `alpha` on white."""
    *rgb, own_alpha = to_rgba(color)
    srgb = 1 - alpha * own_alpha * (1 - np.array(rgb))
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    luminance = float(linear @ [0.2126, 0.7152, 0.0722])
    return 116 * math.cbrt(luminance) - 16 if luminance > 0.008856 else 903.3 * luminance


def add_patterns(plot: PlotDescription) -> PlotDescription:
    """Return a copy of `plot` in which any two legend entries differ in grayscale."""
    swatches = [_select_swatch(layers) for layers in plot.legend.values()]
    used = {key[2] for layer in [*plot.layers, *swatches] for key in _list_keys(layer)}
    patterns: dict[SeriesKey, Any] = {}
    assigned: list[tuple[PlotLayer, Any]] = []
    has_image = any(layer.kind == "image" for layer in plot.layers)
    for swatch in sorted(swatches, key=_get_priority):
        [key] = _list_keys(swatch)
        if key[0] not in PATTERNS or key in patterns:
            continue
        taken = [pattern for other, pattern in assigned if _are_alike(swatch, other, has_image)]
        alternatives = (p for p in PATTERNS[key[0]][1] if p not in used and p not in taken)
        patterns[key] = next(alternatives, key[2]) if key[2] in taken else key[2]
        assigned.append((swatch, patterns[key]))
    return replace(
        plot,
        layers=_apply_patterns(plot.layers, patterns),
        legend={label: _apply_patterns(layers, patterns) for label, layers in plot.legend.items()},
    )


def _select_swatch(layers: list[PlotLayer]) -> PlotLayer:
    """Return the layer whose pattern identifies a series: its markers, if it has any."""
    return min(layers, key=lambda layer: (layer.kind != "marker", layer.kind != "line"))


def _get_alpha(swatch: PlotLayer) -> float:
    style = swatch.properties
    return float(style["fill_alpha" if style.get("fill_color") else "line_alpha"])


def _get_priority(swatch: PlotLayer) -> tuple[bool, float, float]:
    """Return a sort key: colored, opaque and wide series come first, and so keep their patterns."""
    width = swatch.properties["line_width"] if swatch.kind == "line" else 0
    return swatch.list_colors() == [GREY], -_get_alpha(swatch), -width


def _list_keys(layer: PlotLayer) -> list[SeriesKey]:
    if layer.kind not in PATTERNS:
        return [(layer.kind, "", None, False)]
    colors, patterns = layer.list_colors(), layer.get_style(PATTERNS[layer.kind][0]).tolist()
    rgb = {color: to_hex(color or "white") for color in set(colors)}
    pairs = zip(colors, patterns, strict=True)
    return [(layer.kind, rgb[color], pattern, bool(layer.label)) for color, pattern in pairs]


def _are_alike(first: PlotLayer, second: PlotLayer, has_image: bool) -> bool:
    """Return whether two swatches would look alike in grayscale, with the same pattern."""
    if first.kind != second.kind:
        return False
    widths = sorted(layer.properties.get("line_width") or 1 for layer in (first, second))
    if first.kind == "line" and widths[1] >= MIN_WIDTH_RATIO * widths[0]:
        return False
    if bool(first.properties.get("fill_color")) != bool(second.properties.get("fill_color")):
        return False
    if first.kind == "area" and has_image:  # the image may have any shade of either color
        return True
    lightness = [
        compute_lightness(layer.list_colors()[0] or "white", _get_alpha(layer))
        for layer in (first, second)
    ]
    return abs(lightness[0] - lightness[1]) < MIN_LIGHTNESS_GAP


def _apply_patterns(layers: Iterable[PlotLayer], patterns: dict[SeriesKey, Any]) -> list[PlotLayer]:
    styled = []
    for layer in layers:
        changes: dict[str, Any] = {}
        if layer.kind == "image":
            hatches = {key[1]: hatch for key, hatch in patterns.items() if key[0] == "area"}
            changes = {"hatches": hatches}
        elif layer.kind in PATTERNS and layer.color_values is None:
            values = (patterns.get(key, key[2]) for key in _list_keys(layer))
            changes = {PATTERNS[layer.kind][0]: np.fromiter(values, dtype=object)}
        styled.append(replace(layer, properties={**layer.properties, **changes}))
    return styled

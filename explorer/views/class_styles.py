"""The color and the marker of each class, by its index."""

from colorsys import hls_to_rgb

import numpy as np

from explorer.views.theme import BLUE, GREEN, ORANGE, PURPLE, RED, SKY

_CLASS_COUNT = 100
_GOLDEN_RATIO = 0.618034  # as a step in hue, it keeps consecutive colors far apart
_NAMED_COLORS = (
    *(ORANGE, BLUE, GREEN, PURPLE, RED, SKY),
    *("#999933", "#aa4499", "#44aa99", "#6a5acd", "#8c564b", "#777777"),
)
_MARKERS = "triangle", "circle", "square", "diamond", "inverted_triangle", "hex"


def _generate_color(index: int) -> str:
    channels = hls_to_rgb(index * _GOLDEN_RATIO % 1, 0.38 + 0.1 * (index % 3), 0.65)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


MAX_LEGEND_CLASSES = len(_NAMED_COLORS)
CLASS_COLORS = np.array(
    [*_NAMED_COLORS, *map(_generate_color, range(len(_NAMED_COLORS), _CLASS_COUNT))]
)
CLASS_MARKERS = np.resize(np.array(_MARKERS), _CLASS_COUNT)

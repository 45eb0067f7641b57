"""The normal hyperprior on the logarithms of the prior's parameters."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from explorer.arrays import Floats

_DECAY = 1.65  # of the logarithm of the variance, from one layer to the next
_MAX_WIDTH = 0.37  # the first layer's width in two dimensions
SPLINE_COUNTS = 6, 16  # on each axis, for the coarse and the fine additive trend (from d = 2 on)


def count_layers(label_count: int, dimension: int) -> int:
    """Return the number of kernel layers: one more per factor 2^(d+1) above 2,000 labels."""
    extra_count = np.ceil(np.log2(max(label_count / 2000, 1)) / (dimension + 1))
    return {1: 8, 2: 5}.get(dimension, 4) + int(extra_count)


@dataclass(frozen=True)
class Hyperprior:
    widths: Floats  # of the layers
    groups: Floats  # (trend functions, groups): which functions share a variance
    mean: Floats
    precision: Floats


@cache
def make_hyperprior(dimension: int, layer_count: int, patch_count: int) -> Hyperprior:
    flat_layer_count = 2 * (dimension == 1)  # d = 1 allows many crossings, so decay starts later
    parts = {  # (parameter count, trend functions per parameter, mean, independent deviation)
        "axis_scale": (dimension, 0, 0.0, 0.5),
        "layer": (layer_count, 0, *((-0.5, 1.3) if flat_layer_count else (1.0, 1.0))),
        "constant": (1, 1, 1.0, 2.5),
        "linear": (dimension, 1, 1.8, 0.7),
        "square": (dimension, 1, -1.0, 0.7),
        "radial": (1, 1, -1.0, 2.5),
        "coarse": (dimension, SPLINE_COUNTS[0], -1.7, 1.5),
        "fine": (dimension * (dimension > 1), SPLINE_COUNTS[1], -4.5, 1.5),
        "product": (int(dimension > 1), dimension * (dimension - 1) // 2, -1.5, 1.5),
        "patch": (patch_count, 1 + 2 * dimension, 0.0, 2.5),
    }
    counts, *columns = zip(*parts.values(), strict=True)
    functions, mean, deviations = (np.repeat(column, counts) for column in columns)
    index = np.concatenate([np.arange(count) for count in counts])
    masks = {name: np.repeat(list(parts), counts) == name for name in parts}
    decay_steps = np.maximum(index - flat_layer_count, 0) * masks["layer"]
    splines = masks["coarse"] | masks["fine"]
    relevance = 0.4 * masks["axis_scale"] + 1.4 * (masks["linear"] | masks["square"] | splines)
    loadings = np.array(  # common factors, scaled by their standard deviations
        [
            2.5 * ~masks["axis_scale"],  # the amplitude of f
            1.0 * decay_steps,  # the smoothness
            0.35 * masks["axis_scale"],
            0.7 * masks["layer"],
            2.5 * masks["linear"],
            2.5 * (masks["square"] | masks["product"]),
            1.5 * splines,
            *(np.sqrt((dimension - 1) / 2) * relevance * (index == j) for j in range(dimension)),
        ]
    )
    sizes = functions[functions > 0]
    return Hyperprior(
        widths=_MAX_WIDTH * np.sqrt(dimension / 2) * 0.5 ** np.arange(layer_count),
        groups=np.eye(len(sizes)).repeat(sizes, axis=0),
        mean=mean - _DECAY * decay_steps,
        precision=np.linalg.inv(np.diag(deviations**2) + loadings.T @ loadings),
    )

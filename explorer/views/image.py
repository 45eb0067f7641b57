"""Images and contour lines of values on a rectangular grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.models import LinearColorMapper
from contourpy import contour_generator
from numpy.typing import NDArray

from explorer.arrays import Floats
from explorer.views.plot import ColorScale, Plot, set_data

type AxisBounds = Sequence[float] | Floats


class ImageLayer:
    """An image on `plot` that maps [`low`, `high`] linearly to `palette`. NaN is transparent."""

    def __init__(
        self, plot: Plot, palette: Sequence[str], low: float, high: float, show_grid: bool = False
    ) -> None:
        plot.figure.grid.visible = show_grid
        self.color_mapper = LinearColorMapper(
            palette=palette, low=low, high=high, nan_color="#00000000"
        )
        self._color_scales = plot.color_scales
        columns = "image", "x", "y", "dw", "dh"
        self.source = plot.add_layer("image", *columns, color_mapper=self.color_mapper)

    def name_colors(self, *names: str, label: str = "") -> None:
        """Name each color of the palette, for a saved table and, with a `label`, a color bar."""
        self._color_scales[self.color_mapper] = ColorScale(label, names)

    def quantize_values(
        self, values: Floats, label: str, low: float, high: float, exponent: float = 1
    ) -> NDArray[Any]:
        """Return `values` as one byte per pixel for `update`, with [`low`, `high`] on the palette.

        A saved figure gets a color bar with `label`, and its table gets `values` themselves.
        """
        mapper, scale = self.color_mapper, ColorScale(label, (), (low, high), exponent, values)
        self._color_scales[mapper] = scale
        fractions = ((values - low) / (high - low)).clip(0, 1) ** exponent
        pixels = np.rint(mapper.low + fractions * (mapper.high - mapper.low))
        return np.asarray(pixels, dtype=np.int8 if mapper.low < 0 else np.uint8)

    def update(
        self, values: NDArray[Any] | None, x: AxisBounds = (0, 1), y: AxisBounds = (0, 1)
    ) -> None:
        """Draw `values`, of shape (n_y, n_x), on [x[0], x[-1]] × [y[0], y[-1]]. None clears."""
        if values is None:
            set_data(self.source)
        else:
            width, height = x[-1] - x[0], y[-1] - y[0]
            set_data(self.source, image=[values], x=[x[0]], y=[y[0]], dw=[width], dh=[height])


def compute_zero_contours(x: Floats, y: Floats, *surfaces: Floats) -> dict[str, Floats]:
    """Return the zero level sets of `surfaces` as columns "x" and "y", with NaN between lines.

    `x` and `y` are the grid's axes. Each surface is reshaped to (len(y), len(x)).
    """
    parts: list[Any] = []
    for surface in surfaces:
        for line in contour_generator(x, y, surface.reshape(len(y), len(x))).lines(0):
            parts += [np.full((1, 2), np.nan), line]
    points = np.concatenate(parts)[1:] if parts else np.empty((0, 2))
    return {"x": points[:, 0], "y": points[:, 1]}

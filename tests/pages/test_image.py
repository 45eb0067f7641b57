"""The shared image layer and contour routine."""

import numpy as np

from explorer.views.image import ImageLayer, compute_zero_contours
from explorer.views.plot import Plot


def test_image_spans_its_axes_and_none_clears_it():
    image = ImageLayer(Plot("", "x", "y"), ["black", "white"], 0, 1)
    image.update(np.zeros((2, 3)), x=np.array([1, 2, 4]), y=(-1, 1))
    assert [image.source.data[name] for name in ("x", "y", "dw", "dh")] == [[1], [-1], [3], [2]]
    image.update(None)
    assert image.source.data["image"] == []


def test_contours_of_several_surfaces_are_separated_by_nan():
    x, y = np.linspace(0, 1, 3), np.linspace(0, 1, 2)
    surface = np.tile(x, len(y))
    contours = compute_zero_contours(x, y, surface - 0.25, surface + 1, surface - 0.75)
    np.testing.assert_allclose(contours["x"], [0.25, 0.25, np.nan, 0.75, 0.75])
    assert compute_zero_contours(x, y, surface + 1)["x"].size == 0

"""The vertices of each Bokeh glyph's shapes, in data coordinates.

A function's parameters are named after the glyph's properties, and each receives one value per row.
A span's other coordinate is 0 or 1, as a fraction of the frame.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from explorer.arrays import Floats

type Geometry = Callable[..., Iterable[Floats]]

# The axis along which a glyph extends across the frame.
SPAN_AXES = {"HSpan": "x", "HStrip": "x", "VSpan": "y", "VStrip": "y"}


def _stack_vertices(xs: list[Any], ys: list[Any]) -> Floats:
    """Return an array of shape (n_shapes, n_vertices, 2), from a column for each vertex."""
    columns = np.array(np.broadcast_arrays(*xs, *ys), dtype=float)
    return np.stack([columns[: len(xs)].T, columns[len(xs) :].T], axis=-1)


def _make_rectangles(left: Any, right: Any, bottom: Any, top: Any) -> Floats:
    return _stack_vertices([left, right, right, left], [bottom, bottom, top, top])


def _make_paths(xs: Iterable[Any], ys: Iterable[Any]) -> list[Floats]:
    return [np.column_stack([x, y]).astype(float) for x, y in zip(xs, ys, strict=True)]


def _make_steps(x: Any, y: Any, mode: Any) -> list[Floats]:
    jumps = {"before": x[:-1], "after": x[1:], "center": (x[:-1] + x[1:]) / 2}[mode[0]]
    return _make_paths([np.r_[x[0], jumps.repeat(2), x[-1]]], [y.repeat(2)])


def _make_band(x: Any, y1: Any, y2: Any) -> list[Floats]:
    """Return one path that outlines each run of finite rows, with NaN between the runs."""
    rows = np.column_stack([x, y1, y2]).astype(float)
    edges = np.flatnonzero(np.diff(np.isfinite(rows).all(axis=1), prepend=False, append=False))
    parts = [np.empty((0, 2))]
    for run in np.split(rows, edges)[1::2]:
        parts += [run[:, [0, 1]], run[::-1, [0, 2]], np.full((1, 2), np.nan)]
    return [np.concatenate(parts)]


LINE_GEOMETRY: dict[str, Geometry] = {
    "Line": lambda x, y: _make_paths([x], [y]),
    "Step": _make_steps,
    "MultiLine": _make_paths,
    "Segment": lambda x0, y0, x1, y1: _stack_vertices([x0, x1], [y0, y1]),
    "HSpan": lambda y: _stack_vertices([0, 1], [y, y]),
    "VSpan": lambda x: _stack_vertices([x, x], [0, 1]),
}
AREA_GEOMETRY: dict[str, Geometry] = {
    "VArea": _make_band,
    "HArea": lambda y, x1, x2: [_make_band(y, x1, x2)[0][:, ::-1]],
    "Patch": lambda x, y: _make_paths([x], [y]),
    "Patches": _make_paths,
    "Quad": _make_rectangles,
    "Block": lambda x, y, width, height: _make_rectangles(x, x + width, y, y + height),
    "Rect": lambda x, y, width, height: _make_rectangles(
        x - width / 2, x + width / 2, y - height / 2, y + height / 2
    ),
    "VBar": lambda x, width, bottom, top: _make_rectangles(
        x - width / 2, x + width / 2, bottom, top
    ),
    "HBar": lambda y, height, left, right: _make_rectangles(
        left, right, y - height / 2, y + height / 2
    ),
    "HStrip": lambda y0, y1: _make_rectangles(0, 1, y0, y1),
    "VStrip": lambda x0, x1: _make_rectangles(x0, x1, 0, 1),
}
GEOMETRY = LINE_GEOMETRY | AREA_GEOMETRY


def list_parameters(glyph: str) -> tuple[str, ...]:
    """Return the names of the properties that define the shapes of `glyph`."""
    code = GEOMETRY[glyph].__code__
    return code.co_varnames[: code.co_argcount]

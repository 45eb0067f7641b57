"""Save plots as PDF, SVG, PNG or CSV, with no browser.

`description` copies a Bokeh figure into plain data, which `drawing` draws with matplotlib and
`table` converts to a table. Those modules are imported on first use, because matplotlib and pandas
are slow to import.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.views.export.description import PlotDescription

FORMATS = ("pdf", "svg", "png", "csv")

type FigureSize = tuple[float, float] | None


def save_figure(obj: object, path: str | os.PathLike[str], size: FigureSize = None) -> None:
    """Save the plots of `obj` as one figure, in the format that the suffix of `path` names.

    Parameters
    ----------
    obj : object
        A plot, a layout of plots, a page, a learner, a fitted estimator, a problem, a lower-bound
        family, or the result of a run or a study. Each of its plots is a panel of the figure.
    path : str or path
        Ends in .pdf, .svg or .png, or in .csv for the plotted data. The write is atomic.
    size : (float, float), optional
        The width and the height of the figure in inches. Text is 8 to 10 points at any size.

    Raises
    ------
    TypeError
        If `obj` has no view.
    ValueError
        If the suffix or `size` is invalid, or if `obj` has no data to draw.
    """
    from explorer.tables.atomic import replace_file

    suffix = Path(path).suffix
    if suffix[1:].lower() not in FORMATS:
        raise ValueError(f"path must end in .pdf, .svg, .png or .csv, got {os.fspath(path)!r}.")
    replace_file(path, render_figure(obj, suffix[1:].lower(), size))


def render_figure(obj: object, file_format: str, size: FigureSize = None) -> bytes:
    """Return the bytes that `save_figure` writes to a path that ends in `file_format`."""
    return serialize_plots(describe_plots(obj), file_format, size)


def describe_plots(obj: object) -> list[PlotDescription]:
    """Return a snapshot of each plot of `obj`, which later updates of the plot do not change."""
    from explorer.views.export.description import describe_view
    from explorer.views.export.discovery import iterate_views

    plots = [describe_view(view) for view in iterate_views(obj)]
    if not any(plot.layers for plot in plots):
        raise ValueError(
            f"This {type(obj).__name__} has no plotted data. A view needs a result: "
            "pass view.showing(result)."
        )
    return plots


def serialize_plots(
    plots: Sequence[PlotDescription], file_format: str, size: FigureSize = None
) -> bytes:
    """Return `plots` as one file. This function is thread-safe."""
    if file_format not in FORMATS:
        raise ValueError(f"file_format must be one of {FORMATS}, got {file_format!r}.")
    if file_format == "csv":
        from explorer.tables import serialize_table
        from explorer.views.export.table import tabulate_plots

        return serialize_table(tabulate_plots(plots))
    from explorer.views.export.drawing import draw_plots

    return draw_plots(plots, file_format, size)

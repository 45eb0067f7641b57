"""Find the plots of a view, a layout, a page or a result."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

import panel as pn
from panel.viewable import Viewable, Viewer

from explorer.views.blocks import Card, GridLayout
from explorer.views.composed import Composed
from explorer.views.jupyter import DRAWINGS
from explorer.views.plot import View

# As `DRAWINGS`, for the classes that keep scikit-learn's own display in a notebook.
ESTIMATOR_DRAWINGS = {
    "explorer.dictionary.estimators._StumpMixture": "explorer.views.estimators:draw_shapes",
    "explorer.dictionary.functional_lasso.FunctionalLasso": "explorer.views.estimators:draw_slope",
    "explorer.dictionary.density.estimator.MixtureDensity": (
        "explorer.views.estimators:draw_density"
    ),
}


def iterate_views(item: Any) -> Iterator[View]:
    """Yield the visible views of `item` whose results belong to its settings, in document order."""
    if isinstance(item, Viewable) and (not item.visible or item.styles.get("display") == "none"):
        return
    match item:
        case View():
            yield from iterate_views(item.card)
        case Card():
            if item.state in ("current", "partial"):
                yield item.view
        case GridLayout():
            yield from iterate_views(item.items)
        case list() | tuple() | pn.layout.ListLike():
            for child in item:
                yield from iterate_views(child)
        case Viewable():  # text or a control
            pass
        case Viewer():
            yield from iterate_views(item.__panel__())
        case _:
            if (drawing := find_drawing(item)) is None:
                raise TypeError(
                    f"Cannot draw a {type(item).__name__}. Pass a plot, a page, a learner, a "
                    "fitted estimator, a problem, a lower-bound family, or the result of a run or "
                    "a study."
                )
            yield from iterate_views(drawing)


def find_drawing(result: object) -> Any:
    """Return the view or layout that draws `result`, or None if its class has none."""
    drawings = DRAWINGS | ESTIMATOR_DRAWINGS
    for base in type(result).__mro__:
        if view_path := drawings.get(f"{base.__module__}.{base.__qualname__}"):
            return resolve_name(view_path)(result)
        if base.__module__.startswith("holoviews."):
            return Composed(lambda plot: plot).showing(result)
    return None

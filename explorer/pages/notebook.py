"""Selected controls of a model with selected views, for a notebook cell."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import param
from panel.viewable import Viewable

from explorer.models.base import Model
from explorer.pages.base import Page
from explorer.pages.components.controls import ControlHelp
from explorer.views.blocks import make_grid, make_stack
from explorer.views.plot import View

type CellView = View | Callable[[Any], object]


@dataclass(frozen=True)
class Exploration:
    """The page behind a layout of `explore`, and the settings that have a control."""

    page: Page[Any]
    settings: list[str]


EXPLORATIONS = WeakKeyDictionary[Viewable, Exploration]()  # by layout, for the course's export


def explore(model: Model, settings: Iterable[str], **views: CellView | list[CellView]) -> Viewable:
    """Return controls for some settings of a model, above views that follow its results.

    Parameters
    ----------
    model : Model
        The state that the controls change.
    settings : iterable of str
        Names of the settings that get a control.
    **views : View, callable or list of them
        Each keyword names a result or a setting. A `Plot` or a `Composed` draws its value. A
        function takes the value, and returns a string, `Markup`, a list of `Headline`, or None.

    Returns
    -------
    panel.viewable.Viewable
        A layout that displays as the value of a cell.

    Examples
    --------
    >>> from explorer.models.active import ActiveModel
    >>> from explorer.views.sections import BandPlot
    >>> layout = explore(ActiveModel(budget=200), ["budget", "round"], section=BandPlot())
    """
    settings = list(settings)
    for names, valid in (settings, model.param), (views, [*model.computed(), *model.settings()]):
        if unknown := [name for name in names if name not in valid]:
            raise ValueError(f"{type(model).__name__} has no {unknown[0]!r}: only {list(valid)}.")
    page = Page(model)
    plots, texts = [], []
    for name, group in views.items():
        for view in group if isinstance(group, list) else [group]:
            if isinstance(view, View):
                plots.append(page.plot(name, view))
            else:
                texts.append(page.text(name, partial(_render_text, view)))
    # An optional integer is a round index. Only a player can show None, which is the last round.
    integers = [name for name in settings if isinstance(model.param[name], param.Integer)]
    round_indices = [name for name in integers if model.param[name].allow_None]
    layout = make_stack(
        page.controls(*(name for name in settings if name not in round_indices), layout="row"),
        *(page.controls(name, layout="player") for name in round_indices),
        ControlHelp(min_height=34),
        make_grid(*plots, columns=min(len(plots), 2) or 1),
        *texts,
        page.status,
    )
    page.draw_initial_results()
    EXPLORATIONS[layout] = Exploration(page, settings)
    return layout


def _render_text(render: Callable[[Any], object], value: Any) -> object:
    return render(value) or ""

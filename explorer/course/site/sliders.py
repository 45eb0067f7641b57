"""The controls of a static figure, and the states that are computed for them."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import param

from explorer.models.settings import compute_slider_values, has_slider
from explorer.pages.notebook import Exploration
from explorer.views.numbers import format_number

DEFAULT_VALUE_COUNT = 6


@dataclass(frozen=True)
class Slider:
    """The `values` of the setting `name`, with the text of each. A menu has unordered values."""

    name: str
    label: str
    values: list[Any]
    texts: list[str]
    initial_index: int
    is_menu: bool


def make_sliders(
    exploration: Exploration, values_by_name: Mapping[str, Sequence[Any]] | None
) -> list[Slider]:
    """Return the sliders of a cell's metadata, or else one for the first of its settings."""
    model, settings = exploration.page.model, exploration.settings
    values_by_name = values_by_name or {
        name: _spread_values(model.param[name]) for name in settings[:1]
    }
    if unknown := [name for name in values_by_name if name not in settings]:
        raise ValueError(f"The metadata has the slider {unknown[0]!r}, but explore has {settings}.")
    return [
        _make_slider(model.param[name], list(values_by_name[name]), getattr(model, name))
        for name in settings
        if name in values_by_name
    ]


def list_slider_indices(sliders: Sequence[Slider], is_combined: bool) -> list[tuple[int, ...]]:
    """Return the initial indices, then those with one slider moved or, if `is_combined`, any."""
    initial = tuple(slider.initial_index for slider in sliders)
    combinations = itertools.product(*(range(len(slider.values)) for slider in sliders))
    max_moved_count = len(sliders) if is_combined else 1
    others = (
        indices
        for indices in combinations
        if 0 < np.count_nonzero(np.subtract(indices, initial)) <= max_moved_count
    )
    return [initial, *others]


def _spread_values(parameter: Any) -> list[Any]:
    if isinstance(parameter, param.Selector):
        return list(parameter.objects)[:DEFAULT_VALUE_COUNT]
    if isinstance(parameter, param.Boolean):
        return [False, True]
    if not has_slider(parameter):
        return []
    values = compute_slider_values(parameter)
    indices = np.linspace(0, len(values) - 1, DEFAULT_VALUE_COUNT).round().astype(int)
    return [values[index] for index in np.unique(indices)]


def _make_slider(parameter: Any, values: list[Any], initial: Any) -> Slider:
    is_menu = not isinstance(parameter, param.Number)
    if initial not in values:
        values.append(initial)
    if not is_menu:  # None is the last round
        values.sort(key=lambda value: np.inf if value is None else value)
    texts = [_format_value(parameter, value) for value in values]
    return Slider(parameter.name, parameter.label, values, texts, values.index(initial), is_menu)


def _format_value(parameter: Any, value: Any) -> str:
    if isinstance(parameter, param.Selector):
        labels = (label for label, choice in parameter.get_range().items() if choice == value)
        return str(next(labels, value))
    if isinstance(parameter, param.Number):
        return "last" if value is None else re.sub(r"\.?0*×", "×", format_number(value, 6))
    return str(value)

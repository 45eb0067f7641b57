"""Setting types, the values of their sliders, and their conversion to and from text."""

import json
import math
from collections.abc import Callable
from functools import cache
from numbers import Number
from typing import Any

import numpy as np
import param

from explorer.panel_compat import validate_value
from explorer.user_functions import get_object_name

SETTING_TYPES = (param.Number, param.Selector, param.Boolean, param.String)
MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)


class LogNumber(param.Number):  # type: ignore[type-arg]
    """A number with a logarithmic slider. To include 0, pass bounds=(0, b), softbounds=(a, b)."""


class LogInteger(param.Integer):  # type: ignore[type-arg]
    """An integer with a logarithmic slider."""


class ListedNumber(param.Number):  # type: ignore[type-arg]
    """A number whose slider has `slider_values`, or else is logarithmic if `is_log`."""

    __slots__ = ("is_log", "slider_values")

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.is_log = False
        self.slider_values: tuple[float, ...] = ()


class FilteredSelector(param.Selector):  # type: ignore[type-arg]
    """A selector whose menu has the current value, and those with `is_offered(owner, value)`."""

    __slots__ = ("is_offered",)

    def __init__(
        self, is_offered: Callable[[Any, Any], bool] = lambda *_: True, **keywords: Any
    ) -> None:
        self.is_offered = is_offered
        super().__init__(**keywords)

    def get_range(self) -> dict[str, Any]:
        owner: Any = self.owner
        if isinstance(owner, type):
            return dict(self.names)
        current = getattr(owner, str(self.name))
        choices = self.names.items()  # param's get_range requires hashable objects
        return {title: x for title, x in choices if x == current or self.is_offered(owner, x)}


class OpenSelector(FilteredSelector):
    """A selector of registered names, which adds any assigned object to its owner's choices.

    `resolve(value)` raises ValueError if the object is invalid.
    """

    __slots__ = ("resolve",)

    def __init__(self, resolve: Callable[[Any], object], **keywords: Any) -> None:
        self.resolve = resolve
        super().__init__(**keywords)

    def __set__(self, owner: Any, value: Any) -> None:
        if owner is not None and is_user_object(value):
            self.resolve(value)
            selector, key = owner.param[self.name], serialize_setting(value)
            choices = selector.names.items()
            others = {title: old for title, old in choices if serialize_setting(old) != key}
            title = f"{_get_title(value)} (yours)"
            title = f"{title} {key}" if title in others else title
            selector.objects = {title: value} | others
        super().__set__(owner, value)


def _get_title(value: Any) -> str:
    title = getattr(value, "title", "")
    return title if title and isinstance(title, str) else get_object_name(value)


def is_user_object(value: Any) -> bool:
    """Return whether `value` is an object from the user's Python, which text cannot encode."""
    return not (value is None or isinstance(value, str | Number | np.generic | list | tuple))


def make_seed_parameter(doc: str, default: int = 0) -> Any:
    """Declare a model's `seed` setting, with `doc` as the help text of its control."""
    return param.Integer(default, bounds=(0, 2**32), softbounds=(0, 50), doc=doc)


def is_setting(parameter: Any) -> bool:
    return (
        isinstance(parameter, SETTING_TYPES)
        and not isinstance(parameter, param.Event)
        and parameter.name != "name"
        and (parameter.precedence or 0) >= 0
    )


def has_slider(parameter: Any) -> bool:
    return isinstance(parameter, param.Number) and None not in parameter.get_soft_bounds()


def compute_slider_values(parameter: Any) -> tuple[float, ...]:
    """Return the values of the slider of `parameter`: its soft bounds and round values between."""
    low, high = parameter.get_soft_bounds()
    is_integer = isinstance(parameter, param.Integer)
    is_listed = isinstance(parameter, ListedNumber)
    if is_listed and parameter.slider_values:
        return tuple(parameter.slider_values)
    if isinstance(parameter, LogNumber | LogInteger) or (is_listed and parameter.is_log):
        zero = (0,) if parameter.bounds and parameter.bounds[0] == 0 else ()
        return zero + _make_log_grid(low, high, is_integer)
    if is_integer:
        return _make_linear_grid(low, high, max(parameter.step or 1, (high - low) // 1000))
    return _make_linear_grid(low, high, parameter.step or (high - low) / 100)


@cache
def _make_log_grid(low: float, high: float, is_integer: bool) -> tuple[float, ...]:
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    grid = (float(f"{mantissa}e{exponent}") for exponent in exponents for mantissa in MANTISSAS)
    values = {low, high, *(value for value in grid if low < value < high)}
    return tuple(sorted(set(map(round, values)) if is_integer else values))


@cache
def _make_linear_grid(low: float, high: float, step: float) -> tuple[float, ...]:
    step_count = math.ceil((high - low) / step - 1e-9)
    return (*(round(low + index * step, 10) for index in range(step_count)), high)


def serialize_setting(value: Any) -> str:
    if is_user_object(value):  # a URL can select it where it is a choice, but cannot make it
        return f"own:{get_object_name(value)}"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def parse_setting(parameter: Any, text: str) -> Any:
    """Return the value of `parameter` that `text` encodes. Raise ValueError if it is invalid."""
    try:
        value = _deserialize_setting(parameter, text)
        validate_value(parameter, value)
    except ValueError, KeyError, TypeError, OverflowError, RecursionError:
        raise ValueError(
            f"{parameter.label} ({parameter.name}) cannot be “{text[:40]}”: "
            f"it must be {_describe_valid_values(parameter)}."
        ) from None
    return value


def _deserialize_setting(parameter: Any, text: str) -> Any:
    if isinstance(parameter, param.Selector):
        choices = {serialize_setting(choice): choice for choice in parameter.objects}
        if isinstance(parameter, param.ListSelector):
            return [choices.get(item, item) for item in map(serialize_setting, json.loads(text))]
        if text in choices or not parameter.check_on_set:
            return choices.get(text, text)
        return {choice: choice for choice in parameter.objects}[float(text)]  # "1" selects 1.0
    if isinstance(parameter, param.Boolean):
        return {"true": True, "false": False}[text.lower()]
    if not isinstance(parameter, param.Number):
        return text
    if text == "null":
        return None
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return int(number) if isinstance(parameter, param.Integer) and number.is_integer() else number


def _describe_valid_values(parameter: Any) -> str:
    if isinstance(parameter, param.Selector):
        return "one of " + ", ".join(map(serialize_setting, list(parameter.objects)[:30]))
    if isinstance(parameter, param.Boolean):
        return "true or false"
    if isinstance(parameter, param.Number):
        bounds = zip(("from", "up to"), parameter.bounds or (None, None), strict=True)
        limits = "".join(f" {prefix} {bound:,}" for prefix, bound in bounds if bound is not None)
        return ("an integer" if isinstance(parameter, param.Integer) else "a number") + limits
    return f"a string that matches {parameter.regex!r}"

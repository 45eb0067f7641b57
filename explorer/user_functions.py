"""Checked calls of a user's functions, whose errors name the function."""

import inspect
import math
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from explorer.arrays import Floats


class UserFunctionError(ValueError):
    """A user's function raised an exception or returned an invalid value."""


def get_object_name(value: Any) -> str:
    """Return the `name` of `value`, or else the name of the function or class."""
    while isinstance(value, partial):
        value = value.func
    names = getattr(value, "name", ""), getattr(value, "__name__", ""), type(value).__name__
    return next(name for name in names if name and isinstance(name, str))


def is_same_definition(first: type, second: type) -> bool:
    """Return whether two classes come from one statement, which a cell or a script may rerun."""

    def get_path(cls: type) -> tuple[str, str]:
        # `panel serve` runs a script for each visitor, in a module with a new name.
        return re.sub(r"^bokeh_app_\w+", "bokeh_app", cls.__module__), cls.__name__

    return get_path(first) == get_path(second)


def describe_function(function: Callable[..., Any], role: str) -> str:
    """Return `role` with the name and location of `function`, such as "η (tent, app.py:7)"."""
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__qualname__", type(function).__qualname__).rpartition("<locals>.")[2]
    code = getattr(inspect.unwrap(function), "__code__", None)
    location = f", {Path(code.co_filename).name}:{code.co_firstlineno}" if code else ""
    return f"{role} ({name}{location})"


def call_user_function[Result](
    function: Callable[..., Result], role: str, *arguments: Any, **keywords: Any
) -> Result:
    """Call `function`, and chain any exception to a `UserFunctionError` that names it."""
    try:
        return function(*arguments, **keywords)
    except UserFunctionError, CancelledError:
        raise
    except Exception as error:
        message = f"{describe_function(function, role)} raised {type(error).__name__}: {error}"
        raise UserFunctionError(message) from error


@contextmanager
def attribute_user_errors(role: str) -> Iterator[None]:
    """Name the user's function, if one raises while an engine that it extends is running."""
    try:
        yield
    except UserFunctionError, CancelledError:
        raise
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        user_frames = [(frame.f_code, line) for frame, line in frames if _is_user_frame(frame)]
        if not user_frames:
            raise
        code, line = user_frames[-1]
        name = code.co_qualname.rpartition("<locals>.")[2]
        raise UserFunctionError(
            f"{role} ({name}, {Path(code.co_filename).name}:{line}) raised "
            f"{type(error).__name__}: {error}"
        ) from error


def _is_user_frame(frame: FrameType) -> bool:
    """Return whether `frame` is outside this package, the standard library and site-packages."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_installed = "site-packages" in Path(frame.f_code.co_filename).parts
    is_compiled = frame.f_code.co_filename.endswith((".pyx", ".pxi"))
    return not (is_installed or is_compiled or package in {"explorer", *sys.stdlib_module_names})


def evaluate_user_function(
    function: Callable[..., Any],
    role: str,
    points: Floats,
    *arguments: Any,
    shape: tuple[int, ...] | None = None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
) -> Floats:
    """Return `function(points, *arguments)` as a float array, or raise `UserFunctionError`.

    The values must be finite and within `bounds`. They must have `shape`, by default one value for
    each point, up to axes of length 1. `function` gets copies of the arrays, so it may modify them.
    """

    def make_error(problem: str) -> UserFunctionError:
        return UserFunctionError(f"{describe_function(function, role)} {problem}.")

    copies = (
        item.copy() if isinstance(item, np.ndarray) else item for item in (points, *arguments)
    )
    output = call_user_function(function, role, *copies)
    values = convert_to_floats(output)
    if values is None:
        raise make_error(f"must return real numbers, but returned {output!r:.60}")
    shape = (len(points),) if shape is None else shape
    if values.squeeze().shape != tuple(length for length in shape if length != 1):
        raise make_error(
            f"must return shape {shape} for {len(points)} points, but returned shape {values.shape}"
        )
    values, (low, high) = values.reshape(shape), bounds
    extremes = (values.min(), values.max()) if values.size else ()
    if not all(math.isfinite(value) and low <= value <= high for value in extremes):
        is_valid = np.isfinite(values) & (low <= values) & (values <= high)
        index = np.unravel_index(np.argmin(is_valid), shape)
        expected = f"lie in [{low:g}, {high:g}]".replace("-", "−")
        expected = "be finite" if bounds == (-math.inf, math.inf) else expected
        location = f" at {points[index[0]]}" if shape and shape[0] == len(points) else ""
        raise make_error(f"must {expected}, but returned {values[index]}{location}")
    return values


def convert_to_floats(output: Any) -> Floats | None:
    """Return `output` as a float array, or None unless it consists of real numbers."""
    try:
        values = np.asarray(output)
        if output is None or values.dtype.kind not in "biufO":
            return None
        return values.astype(float, copy=False)
    except TypeError, ValueError:
        return None

"""Check a student's answer to an exercise, and say what is wrong with it."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.user_functions import UserFunctionError, call_user_function

type Check = Callable[..., str]
type Mistakes = Mapping[str, Any]  # feedback -> the value that the mistake gives, or its function

CHECKS: dict[str, Check] = {}
STATUS_PREFIXES = {"correct": "✓ Correct", "wrong": "✗ Wrong", "not_attempted": "○ Not attempted"}


class WrongAnswerError(Exception):
    """The answer is wrong. The message is the feedback."""


class NotAttemptedError(Exception):
    """A part of the answer is still the placeholder `...`."""


@dataclass(frozen=True)
class Feedback:
    """The result of `check_answer`, which is true only for a correct answer.

    Parameters
    ----------
    exercise : str
        The exercise's number, such as "1.2".
    status : {"correct", "wrong", "not_attempted"}
        The verdict.
    message : str
        What is wrong or missing, or what a correct answer shows.
    """

    exercise: str
    status: Literal["correct", "wrong", "not_attempted"]
    message: str

    def __bool__(self) -> bool:
        return self.status == "correct"

    def __str__(self) -> str:
        return f"{STATUS_PREFIXES[self.status]} ({self.exercise}). {self.message}"

    def _ipython_display_(self) -> None:
        """Display nothing, because `check_answer` has printed the feedback."""


def check_answer(exercise: str, /, **answers: Any) -> Feedback:
    """Check an answer to an exercise, and print the feedback. A wrong answer raises nothing.

    Parameters
    ----------
    exercise : str
        The exercise's number, such as "1.2".
    **answers
        The values and functions that the exercise asks for. `...` means not attempted.

    Returns
    -------
    Feedback
        True only if the answer is correct.

    Examples
    --------
    >>> feedback = check_answer("1.1", compute_excess_risk=lambda cut: ...)
    ○ Not attempted (1.1). Replace the ... that the function returns.
    """
    check = _find_check(str(exercise))
    names = list(inspect.signature(check).parameters)
    if set(answers) != set(names):
        raise ValueError(f"Exercise {exercise} takes the keywords {names}, not {list(answers)}.")
    try:
        if missing := [name for name in names if _has_placeholder(answers[name])]:
            raise NotAttemptedError(f"Replace the ... in {' and '.join(missing)}.")
        feedback = Feedback(exercise, "correct", check(**answers))
    except NotAttemptedError as error:
        feedback = Feedback(exercise, "not_attempted", str(error))
    except (WrongAnswerError, UserFunctionError) as error:
        feedback = Feedback(exercise, "wrong", str(error))
    print(feedback)
    return feedback


def register_check(exercise: str) -> Callable[[Check], Check]:
    """Register the check of `exercise`. It takes the answers, and returns the success message."""

    def register(check: Check) -> Check:
        CHECKS[exercise] = check
        return check

    return register


def require(condition: object, message: str) -> None:
    """Report `message` as the feedback on a wrong answer, unless `condition` is true."""
    if not condition:
        raise WrongAnswerError(message)


def call_answer(function: Any, *arguments: Any) -> Any:
    """Return `function(*arguments)`. Arrays are copied, and an exception becomes feedback."""
    require(callable(function), f"Expected a function, but got {function!r:.60}.")
    copies = (deepcopy(item) if isinstance(item, np.ndarray) else item for item in arguments)
    value = call_user_function(function, "Your function", *copies)
    name = getattr(function, "__name__", "").replace("<lambda>", "") or "the function"
    if value is None:
        raise NotAttemptedError(f"Add a return statement: {name} returns None.")
    if _has_placeholder(value):
        raise NotAttemptedError(f"Replace the ... that {name} returns.")
    return value


def read_array(value: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """Return `value` as a finite float array with `shape`, ignoring axes of length 1."""
    expected = f"numbers with shape {shape}" if shape else "one number"
    try:
        array = np.asarray(value)
        is_real = array.dtype.kind in "biufO"
        array = array.astype(float) if is_real else array
    except TypeError, ValueError, OverflowError:
        is_real = False
    require(is_real, f"{name} must be {expected}, not {value!r:.60}.")
    has_shape = array.squeeze().shape == tuple(length for length in shape if length != 1)
    require(has_shape, f"{name} must be {expected}, but has shape {array.shape}.")
    require(np.isfinite(array).all(), f"{name} must be finite, but has NaN or infinity.")
    return array.reshape(shape)


def read_number(value: Any, name: str) -> float:
    """Return `value` as a finite float."""
    return float(read_array(value, name, ()))


def read_mapping(value: Any, name: str, keys: Iterable[Any]) -> dict[Any, float]:
    """Return the number that the dict or Series `value` has at each of `keys`."""
    keys = list(keys)
    has_keys = hasattr(value, "keys") and set(keys) <= set(value.keys())
    require(has_keys, f"{name} must be a dict with the keys {keys}.")
    return {key: read_number(value[key], f"{name}[{key!r}]") for key in keys}


def compare_answer(
    actual: Any,
    expected: ArrayLike,
    subject: str,
    rtol: float = 0.01,
    atol: float = 0,
    mistakes: Mistakes | None = None,
) -> None:
    """Require that `actual` is close to `expected`, without revealing `expected`.

    The feedback is the key of the first of `mistakes` that `actual` matches, or else the direction
    of the error. A value of `mistakes` may be a function, which is called only for a wrong answer.
    """
    truth = np.asarray(expected, dtype=float)
    values = read_array(actual, subject, truth.shape)
    is_close = np.isclose(values, truth, rtol, atol)
    if is_close.all():
        return
    prefix = subject if truth.ndim else f"{subject} = {values:.4g}"
    for message, mistake in {**(mistakes or {}), "Its sign is reversed.": -truth}.items():
        is_match = np.allclose(values, mistake() if callable(mistake) else mistake, rtol, atol)
        require(not is_match, f"{prefix}: {message}")
    index = np.unravel_index(np.argmin(is_close), truth.shape)
    direction = "high" if values[index] > truth[index] else "low"
    if not truth.ndim:
        raise WrongAnswerError(f"{prefix} is too {direction}.")
    raise WrongAnswerError(
        f"{subject} is wrong in {np.sum(~is_close):,} of {truth.size:,} entries. "
        f"Entry {list(map(int, index))} = {values[index]:.4g} is too {direction}."
    )


def _has_placeholder(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    is_container = isinstance(value, dict | list | tuple | set)
    return value is ... or (is_container and any(item is ... for item in items))


def _find_check(exercise: str) -> Check:
    lesson = exercise.partition(".")[0]
    module = f"explorer.course.exercises.lesson_{lesson}"
    if lesson.isdecimal() and find_spec(module):
        import_module(module)
    if exercise not in CHECKS:
        raise ValueError(f"There is no exercise {exercise!r}. Pass its number, such as '1.2'.")
    return CHECKS[exercise]

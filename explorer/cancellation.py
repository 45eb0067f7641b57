"""Cooperative cancellation of a long call, such as the `fit` of an estimator."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


def raise_if_cancelled() -> None:
    if is_cancelled.get()():
        raise CancelledError


@contextmanager
def defer_cancellation() -> Iterator[None]:
    """Disable the cancellation points in a block that must not be left half done."""
    token = is_cancelled.set(lambda: False)
    try:
        yield
    finally:
        is_cancelled.reset(token)

"""Progress reports from inside a long call, such as the `fit` of an estimator."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from explorer.cancellation import raise_if_cancelled

DISPLAY_DELAY_SECONDS = 1.0  # a shorter call shows nothing
REFRESH_SECONDS = 0.2
LOG_INTERVAL_SECONDS = 10.0  # the minimum between two lines, if stderr is not a terminal

type ProgressListener = Callable[[str, int, int | None], object]

_listener: ContextVar[ProgressListener | None] = ContextVar("progress_listener", default=None)


def report_progress(stage: str, completed: int = 0, total: int | None = None) -> None:
    """Report that `completed` of the `total` steps of `stage` are done. `total` may be unknown.

    This is also a cancellation point. `stage` is shown to the user, as in "Tuning the penalty".
    """
    raise_if_cancelled()
    if listener := _listener.get():
        listener(stage, completed, total)


@contextmanager
def listen_to_progress(listener: ProgressListener | None) -> Iterator[None]:
    """Pass the reports of this thread to `listener(stage, completed, total)`, or drop them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def describe_progress(stage: str, completed: int, total: int | None) -> str:
    """Return a report as text.

    >>> describe_progress("Tuning", 3, None), describe_progress("Binning", 3, 8)
    ('Tuning (step 3)', 'Binning (3 of 8)')
    """
    if total:
        return f"{stage} ({completed:,} of {total:,})"
    return f"{stage} (step {completed:,})" if completed else stage


@contextmanager
def show_progress(title: str = "") -> Iterator[None]:
    """Show on standard error the progress of the fits in a `with` block, once it has run for 1 s.

    A terminal or a notebook gets a progress bar, which is cleared at the end. A file or a pipe gets
    a line at intervals of at least 10 s.

    Parameters
    ----------
    title : str, optional
        Precedes the name of the fit's current stage.

    Examples
    --------
    >>> from explorer.dictionary import MixtureRegressor
    >>> with show_progress():
    ...     model = MixtureRegressor().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    """
    display = _ProgressDisplay(title)
    display.start()
    try:
        with listen_to_progress(display.set_report):
            yield
    finally:
        display.finished.set()
        display.join()


class _ProgressDisplay(threading.Thread):
    """Shows the latest report. It is a thread, so that its clock also runs during a long step."""

    def __init__(self, title: str) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self._title, self._file, self._start_time = title, sys.stderr, time.monotonic()
        self.set_report("", 0, None)

    def set_report(self, stage: str, completed: int, total: int | None) -> None:
        self._report = ": ".join(filter(None, (self._title, stage))) or "Running", completed, total

    def run(self) -> None:
        if self.finished.wait(DISPLAY_DELAY_SECONDS) or self._file is None:
            return
        is_notebook = type(self._file).__module__.startswith("ipykernel")
        self._draw_bar() if is_notebook or self._file.isatty() else self._write_lines()

    def _draw_bar(self) -> None:
        from tqdm import tqdm

        with tqdm(file=self._file, leave=False, dynamic_ncols=True, bar_format="{desc}") as bar:
            while True:
                _, bar.n, bar.total = report = self._report
                bar.bar_format = "{desc} |{bar}|" if bar.total else "{desc}"
                elapsed = tqdm.format_interval(time.monotonic() - self._start_time)
                bar.set_description_str(f"[{elapsed}] {describe_progress(*report)}")
                if self.finished.wait(REFRESH_SECONDS):
                    return

    def _write_lines(self) -> None:
        while True:
            elapsed = time.monotonic() - self._start_time
            line = f"[{elapsed:.0f} s] {describe_progress(*self._report)}"
            print(line, file=self._file, flush=True)
            if self.finished.wait(max(LOG_INTERVAL_SECONDS, elapsed / 4)):
                return

import io
import sys
import time
from concurrent.futures import CancelledError
from contextvars import copy_context

import pytest

from explorer import progress
from explorer.cancellation import is_cancelled
from explorer.progress import listen_to_progress, report_progress, show_progress


class TerminalBuffer(io.StringIO):
    def isatty(self):
        return True


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_listener_gets_only_the_reports_of_its_block():
    reports = []
    with listen_to_progress(lambda *report: reports.append(report)):
        report_progress("Binning", 1, 4)
        with listen_to_progress(None):
            report_progress("Hidden")
        report_progress("Tuning")
    report_progress("Late")
    assert reports == [("Binning", 1, 4), ("Tuning", 0, None)]


def test_report_is_a_cancellation_point():
    context = copy_context()
    context.run(is_cancelled.set, lambda: True)
    with pytest.raises(CancelledError):
        context.run(report_progress, "Tuning")


def test_short_block_shows_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "DISPLAY_DELAY_SECONDS", 600)
    with show_progress("Fitting"):
        report_progress("Tuning", 1)
    assert capsys.readouterr() == ("", "")


def test_pipe_gets_one_line_for_many_reports(monkeypatch):
    monkeypatch.setattr(progress, "DISPLAY_DELAY_SECONDS", 0.2)
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 600)
    monkeypatch.setattr(sys, "stderr", stderr := io.StringIO())
    with show_progress("Fitting"):
        wait_until(lambda: report_progress("Tuning", 7) or stderr.getvalue())
        for step in range(1000):
            report_progress("Tuning", step)
    [line] = stderr.getvalue().splitlines()
    assert " s] Fitting" in line and "\r" not in stderr.getvalue()


def test_terminal_gets_a_bar_that_is_cleared_after_an_interrupt(monkeypatch):
    monkeypatch.setattr(progress, "DISPLAY_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stderr := TerminalBuffer())
    with pytest.raises(KeyboardInterrupt), show_progress("Fitting"):
        report_progress("Binning", 2, 4)
        wait_until(lambda: "Fitting: Binning (2 of 4) |" in stderr.getvalue())
        report_progress("Tuning", 3)
        wait_until(lambda: "Fitting: Tuning (step 3)" in stderr.getvalue())
        raise KeyboardInterrupt
    assert "\n" not in stderr.getvalue() and stderr.getvalue().split("\r")[-2].isspace()

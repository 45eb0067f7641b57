"""Apply many settings to a headless page. Each case must give a plot, a message or progress."""

import asyncio
import random
import time
from dataclasses import dataclass, field

from tests.support.headless import HeadlessPage

LOAD_TIMEOUT_SECONDS = 30.0
CANCEL_TIMEOUT_SECONDS = 20.0


@dataclass
class SweepSummary:
    case_count: int = 0
    messages: set = field(default_factory=set)
    failures: list = field(default_factory=list)
    max_cancel_seconds: float = 0.0
    max_payload_bytes: int = 0


def list_boundary_cases(headless):
    """Return a case for the minimum and the maximum of each slider."""
    sliders = headless.get_slider_values().items()
    return [{name: value} for name, values in sliders for value in (values[0], values[-1])]


def list_menu_cases(headless):
    menus = headless.get_menu_choices().items()
    return [{name: choice} for name, choices in menus for choice in choices]


def list_random_cases(headless, count):
    """Return `count` cases that set every menu and slider. Sliders are biased to their bounds."""
    rng = random.Random(0)
    menus, sliders = headless.get_menu_choices().items(), headless.get_slider_values().items()
    return [
        {name: rng.choice(choices) for name, choices in menus}
        | {name: rng.choice([grid[0], grid[-1], rng.choice(grid)]) for name, grid in sliders}
        for _ in range(count)
    ]


def run_sweep(page_name, settings, list_cases, timeout=1.0):
    """Open a page with `settings`, and run each of `list_cases(headless)` for `timeout` seconds."""

    async def run_cases():  # in an event loop, a page computes in the background
        headless = HeadlessPage(page_name, LOAD_TIMEOUT_SECONDS, **settings)
        defaults, summary = headless.model.settings(), SweepSummary()
        for case in list_cases(headless):
            if failure := _run_case(headless, defaults | case, timeout, summary):
                summary.failures.append(f"{settings | case}: {failure}")
        headless.page.close()
        return summary

    return asyncio.run(run_cases())


def _run_case(headless, settings, timeout, summary):
    """Apply `settings`, cancel what runs past `timeout`, and return a failure message or None."""
    page, scheduler = headless.page, headless.page.scheduler
    scheduler.resume()
    page.apply_change(lambda: headless.model.param.update(settings))
    scheduler.refresh(timeout)
    message, is_running = page.status.notice or page.status.error, bool(page.status.task)
    payload_bytes = headless.count_payload_bytes()
    start_time = time.monotonic()
    scheduler.cancel()
    for job in scheduler.jobs.values():
        if job.is_alive():  # a deferred job may never have started
            job.join(CANCEL_TIMEOUT_SECONDS)
    cancel_seconds = time.monotonic() - start_time

    summary.case_count += 1
    summary.max_payload_bytes = max(summary.max_payload_bytes, payload_bytes)
    summary.max_cancel_seconds = max(summary.max_cancel_seconds, cancel_seconds)
    summary.messages.update(message.splitlines())
    if "Unexpected" in message:
        return message
    if cancel_seconds >= CANCEL_TIMEOUT_SECONDS:
        return "a cancelled job did not stop"
    if not (payload_bytes or message or is_running or headless.is_text_only()):
        return "no plot and no message"
    return None

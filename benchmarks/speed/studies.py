"""Study run time against a plain loop, and the latency of a page's first curve."""

import subprocess
import time
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.harness import Timing, compare_with_peer
from explorer.studies.rates import lower_bound_study, mixture_study, rate_study
from explorer.studies.runner import run_study
from tests.support.browser import BrowserTab, find_chromium, run_server

PEER_NAME = "a plain loop over the trials"
# A curve is a line of means, the only layer with a column `_low`, with at least 2 points.
HAS_CURVE_SCRIPT = """() => [...Bokeh.index.all_views()].some((view) =>
  view.model.data_source?.data._low?.length > 1 && view.plot_view.el.isConnected)"""
TABS = [("rates", "learners"), ("rates", "mixtures"), ("lower_bound", "learners")]


def run_trials_in_loop(study):
    for seed in range(study.repetitions):
        for size, curve in study.plan:
            study.trials[curve](size, seed)


def time_study(feature, study, workers=1):
    def fit_slopes():
        return run_study(study, workers).slopes

    return compare_with_peer(
        feature, f"{len(study):,} runs", fit_slopes, PEER_NAME, partial(run_trials_in_loop, study)
    )


def time_first_curves():
    """Yield the time from a tab click to the first curve, on a cold and on a warm server."""
    with run_server(stdout=subprocess.DEVNULL) as (url, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        for state in "first use", "later use":
            for name, tab in TABS:
                browser_tab = BrowserTab(browser).open(f"{url}/{name}", repetitions=2)
                start = time.perf_counter()
                browser_tab.get_control("tab").locator(f'[value="{tab}"]').click()
                browser_tab.page.wait_for_function(HAS_CURVE_SCRIPT, polling=20)
                elapsed = time.perf_counter() - start
                browser_tab.wait_until_idle()
                browser_tab.close()
                feature = f"first curve: {name}, {tab}"
                yield Timing(feature, "page", state, elapsed, None, "the goal of one second", 1.0)


def generate_timings():
    for repetitions in 2, 20:
        yield time_study("study of rates", rate_study(repetitions=repetitions))
        yield time_study("study of the lower bound", lower_bound_study(repetitions=repetitions))
        yield time_study("study of chapter III", mixture_study(repetitions=repetitions))
    yield time_study("study of rates, 2 workers", rate_study(repetitions=20), workers=2)
    yield from time_first_curves()

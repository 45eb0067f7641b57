"""Latency in Chromium: from a key press to painted plots, and from `panel serve` to the first plot.

`python -m benchmarks.pages.latency [page ...]` prints every slider of each page at its defaults.
The name "custom_family" selects the lower-bound page on a user's family with 64 bumps in d = 2.
"""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import print_table
from explorer.pages.registry import PAGES
from tests.support.browser import BrowserTab, launch_chromium, run_panel_serve, run_server

PEER_APP = Path(__file__).with_name("peer.py")
ONE_PLOT_APP = Path(__file__).with_name("one_plot.py")
CUSTOM_FAMILY_APP = Path(__file__).with_name("custom_family.py")
CUSTOM_FAMILY = CUSTOM_FAMILY_APP.stem
STEP_COUNT = 5
LONG_JOB_SECONDS = 0.5


@dataclass(frozen=True)
class SliderLatency:
    """Median seconds from the key press."""

    first_response: float  # to the first painted result or progress bar
    last_paint: float  # to the last paint, with no job running

    @property
    def seconds(self):
        """The reported latency. A long job may respond with a partial result or its progress."""
        return self.first_response if self.last_paint > LONG_JOB_SECONDS else self.last_paint


def measure_slider_latency(tab, setting):
    """Step a slider up and down, after one warm-up step. Return None if no plot is repainted."""
    slider, default = tab.get_slider(setting), tab.get_value(setting)
    keys = ["ArrowRight", "ArrowLeft"]
    if slider.evaluate("range => range.value === range.max"):
        keys.reverse()
    samples = []
    for key in keys * ((STEP_COUNT + 1) // 2):
        tab.page.evaluate("watchPlots(), resetTimers()")
        slider.press(key)
        tab.wait_until_idle()
        tab.page.evaluate("waitForPaint()")
        start, paints, progress = tab.page.evaluate("[keyTime, paintTimes, progressTime]")
        if paints:
            samples.append((min(paints[0], progress or paints[0]) - start, paints[-1] - start))
        if samples and samples[-1][1] > 2000 and key == keys[-1]:
            break
    if tab.get_value(setting) != default:  # the default is not one of the slider's values
        tab.set_value(setting, default)
    if not samples:
        return None
    columns = zip(*(samples[1:] or samples), strict=True)
    return SliderLatency(*(statistics.median(column) / 1e3 for column in columns))


def measure_peer_latency(tab):
    """Return the median seconds from a key press to the last paint of the peer app in `tab`."""
    page, samples = tab.page, []
    page.wait_for_function("hasPaintedData()")
    page.wait_for_timeout(500)
    plot_count = page.evaluate("watchPlots()")
    for _ in range(STEP_COUNT + 2):
        initial_count = page.evaluate("resetTimers(), repaintCount")
        page.locator(".noUi-handle").press("ArrowRight")
        page.wait_for_function(f"repaintCount >= {initial_count + plot_count}", polling=30)
        samples.append(page.evaluate("paintTimes.at(-1) - keyTime") / 1e3)
        page.wait_for_timeout(150)
    return statistics.median(samples[2:])


def measure_startup(browser, script):
    """Return the seconds from `panel serve script` to a painted plot, with an empty cache."""
    tab = BrowserTab(browser)
    start_time = time.perf_counter()
    with run_panel_serve(script) as url:
        tab.page.goto(url, wait_until="commit")
        tab.page.wait_for_function("hasPaintedData()", polling=20)
        seconds = time.perf_counter() - start_time
        tab.close()
    return seconds


def measure_pages(browser, page_names):
    """Yield (name, latency by setting, peer's seconds) for each page that opens with sliders."""
    with run_server(stdout=subprocess.DEVNULL) as (url, _):
        for name in page_names:
            if name == CUSTOM_FAMILY:
                with run_panel_serve(CUSTOM_FAMILY_APP) as app_url:
                    latencies = _measure_sliders(browser, app_url)
            else:
                latencies = _measure_sliders(browser, f"{url}/{name}")
            if latencies:
                yield name, latencies, _measure_peer_app(browser, name)


def _measure_sliders(browser, url):
    tab = BrowserTab(browser).open(url, plots=False)
    latencies = {key: measure_slider_latency(tab, key) for key in tab.list_sliders()}
    tab.close()
    return latencies


def _measure_peer_app(browser, page_name):
    with run_panel_serve(PEER_APP, "--args", page_name) as url:
        tab = BrowserTab(browser)
        tab.page.goto(url)
        seconds = measure_peer_latency(tab)
        tab.close()
    return seconds


def _generate_rows(browser, page_names):
    for name, latencies, peer_seconds in measure_pages(browser, page_names):
        for setting, latency in latencies.items():
            if latency is None:
                yield name, setting, "no repaint", "", 1e3 * peer_seconds, ""
            else:
                times = latency.first_response, latency.last_paint, peer_seconds
                ratio = latency.seconds / peer_seconds
                yield name, setting, *(1e3 * seconds for seconds in times), ratio


if __name__ == "__main__":
    with launch_chromium() as browser:
        header = ["Page", "Slider", "First response, ms", "Last paint, ms", "Peer, ms", "Ratio"]
        print_table(header, _generate_rows(browser, sys.argv[1:] or [*PAGES, CUSTOM_FAMILY]))

"""Each page in Chromium: its sliders against DynamicMaps, its start-up against a one-plot app."""

import compileall
import statistics

from benchmarks.harness import Timing
from benchmarks.pages.latency import CUSTOM_FAMILY, ONE_PLOT_APP, measure_pages, measure_startup
from explorer.pages.registry import PAGES
from tests.support.browser import APPS_DIRECTORY, launch_chromium


def generate_timings():
    compileall.compile_dir(APPS_DIRECTORY.parent / "explorer", quiet=1)  # as an installer does
    with launch_chromium() as browser:
        yield from _time_sliders(browser)
        yield from _time_startups(browser)


def _time_sliders(browser):
    for name, latencies, peer_seconds in measure_pages(browser, [*PAGES, CUSTOM_FAMILY]):
        times = {setting: latency.seconds for setting, latency in latencies.items() if latency}
        slowest = max(times, key=times.get)
        summary = {
            f"median slider of {len(times)}": statistics.median(times.values()),
            f"slowest slider, {slowest}": times[slowest],
        }
        if "round" in times:
            summary["round slider"] = times["round"]
        peer = "DynamicMap page, no engine", peer_seconds
        for size, seconds in summary.items():
            yield Timing(f"Key to repaint: {name}", "page", size, seconds, None, *peer)


def _time_startups(browser):
    def measure_min_startup(script):
        return min(measure_startup(browser, script) for _ in range(2))

    peer = "one Bokeh line in Panel", measure_min_startup(ONE_PLOT_APP)
    for name in PAGES:
        feature = f"`panel serve` to first plot: {name}"
        seconds = measure_min_startup(APPS_DIRECTORY / f"{name}.py")
        yield Timing(feature, "page", "defaults", seconds, None, *peer)

"""One visitor's slider beside another's heavy work, and the time for which that work outlives them.

`python -m benchmarks.pages.contention [job ...]`
"""

import argparse
import itertools
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from urllib.request import Request, urlopen

import numpy as np
import psutil

from benchmarks.harness import print_table
from benchmarks.pages.latency import measure_slider_latency
from explorer.experiments import Experiment, store_experiment
from tests.support.browser import BrowserTab, launch_chromium, run_server
from tests.support.large_files import make_table, make_workbook

TABLE_TABS = {
    "dictionary": {"tab": "table"},
    "active": {"tab": "table"},
    "density": {"tab": "table"},
    "label": {"source": "table"},
}

# Each job is a generator function of (tab, url). It prepares, yields, and then starts the work.


def open_page(name, settings, tab, url):
    yield
    tab.navigate(f"{url}/{name}", **settings)


def upload_file(name, write_file, tab, url):
    path = write_file(Path(os.environ["EXPLORER_HOME"]))
    tab.open(f"{url}/{name}", plots=False, **TABLE_TABS[name])
    yield
    tab.upload(path)


def write_workbook(directory):
    if not (path := directory / "table.xlsx").exists():
        path.write_bytes(make_workbook(250_000, 30, 8))  # about 47 MB
    return path


def write_parquet(shape, directory):
    make_table(*shape).to_parquet(path := directory / "table.parquet")
    return path


def reopen_experiment(tab, url):
    """Opening refits every round."""
    experiment = Experiment.from_ranges([(f"x{n}", 0, 1) for n in range(4)], ["a", "b"], 100_000)
    points = np.random.default_rng(0).random((20_000, 4))
    experiment.learner.tell(points, np.where(points.sum(axis=1) > 2, "a", "b"))
    experiment.learner.loop.round_ends = list(range(200, len(points), 200))
    experiment_id = store_experiment(Experiment(experiment.learner))
    yield
    tab.navigate(f"{url}/label", experiment=experiment_id)


def export_predictions(tab, url):
    table = make_table(100_000, 10)
    table["y"] = table.y.where(table.index < 100)
    experiment_id = store_experiment(Experiment.from_table(table, None, None, 200, "y")[0])
    tab.open(f"{url}/label", experiment=experiment_id)
    yield
    tab.page.get_by_role("button", name="Predictions with bands").click()


def export_figure(tab, url):
    tab.open(f"{url}/active", dimension=2)
    tab.page.locator("figcaption").first.hover()
    tab.page.get_by_title("Save or zoom").first.click()
    yield
    tab.page.get_by_role("menuitem", name="PDF").first.click()


def export_report(tab, url):
    tab.open(f"{url}/dictionary")
    yield
    tab.page.get_by_role("button", name="Export a report").click()


PAGE_JOBS = {
    "race": ("active", {"tab": "race", "problem": "wave", "budget": 10**6, "repeats": 50}),
    "run": ("active", {"method": "multiscale", "dimension": 3, "budget": 10**6}),
    "study": ("rates", {"tab": "learners", "budget": 10**6, "repetitions": 1000}),
    "cores": ("rates", {"tab": "learners", "repetitions": 1000, "all_cores": True}),
    "density": ("density", {"tab": "tuned", "n": 10**6}),
}
# These are stopped while they run.
STOPPED_JOBS = {
    **{name: partial(open_page, *job) for name, job in PAGE_JOBS.items()},
    **{f"{name}-workbook": partial(upload_file, name, write_workbook) for name in TABLE_TABS},
    "label-reopen": reopen_experiment,
}
# These run to their end, since the server also receives and draws their results.
COMPLETED_JOBS = {
    "label-wide": partial(upload_file, "label", partial(write_parquet, (500, 2000))),
    **{
        f"{name}-long": partial(upload_file, name, partial(write_parquet, (1_000_000, 10)))
        for name in TABLE_TABS
    },
    "label-export": export_predictions,
    "figure": export_figure,
    "report": export_report,
}
JOBS = STOPPED_JOBS | COMPLETED_JOBS
MAX_SAMPLE_COUNT = 3  # of a stopped job
STOP_ACTIONS = {
    "Cancel": lambda tab: tab.page.get_by_role("button", name="Cancel").click(),
    "reload": lambda tab: tab.page.goto(tab.page.url.rpartition("/")[0]),
    "close": BrowserTab.close,
}
SAMPLE_SECONDS = 0.2


def get_cpu_seconds(server):
    """Return the CPU time of each process of the server's tree."""
    seconds = {}
    for process in [server, *server.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds[process.pid] = sum(process.cpu_times()[:2])
    return seconds


def has_runnable_worker(server):
    """On a busy Linux machine, this finds work that gets little CPU time."""
    for process in server.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(psutil.Process(item.id).status() == "running" for item in process.threads()):
                return True
    return False


def measure_stop_time(server):
    """Return the seconds until the server's tree uses under a fifth of a core."""
    start_time = time.perf_counter()
    while True:
        elapsed, before = time.perf_counter() - start_time, get_cpu_seconds(server)
        time.sleep(SAMPLE_SECONDS)
        used = sum(total - before.get(pid, 0) for pid, total in get_cpu_seconds(server).items())
        if used < SAMPLE_SECONDS / 5 and not has_runnable_worker(server):
            return round(elapsed, 2)


@contextmanager
def record_stalls(url, server):
    """Yield a list of (seconds, the server's CPU seconds) for each of a series of requests."""
    stalls, is_done = [], Event()

    def send_requests():
        while not is_done.wait(0.05):
            start = time.perf_counter(), sum(server.cpu_times()[:2])
            urlopen(Request(f"{url}/static/js/bokeh.min.js", method="HEAD")).close()
            stalls.append(np.subtract((time.perf_counter(), sum(server.cpu_times()[:2])), start))

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(send_requests)
        try:
            yield stalls
        finally:
            is_done.set()
        future.result()


def measure_job(name, action, tab, url, server):
    """Return the slowest median latency beside the job, the longest stall and the time to stop."""
    busy_tab, stop_time = BrowserTab(tab.page.context.browser), ""
    steps, toast = JOBS[name](busy_tab, url), busy_tab.page.locator(".toast.task")
    next(steps)
    with record_stalls(url, server) as stalls:
        next(steps, None)
        if name != "report":
            toast.wait_for()
        latencies = [measure_slider_latency(tab, "round").last_paint]
        while toast.is_visible() and (name in COMPLETED_JOBS or len(latencies) < MAX_SAMPLE_COUNT):
            latencies.append(measure_slider_latency(tab, "round").last_paint)
    assert not busy_tab.get_message(), busy_tab.get_message()
    if toast.is_visible():
        STOP_ACTIONS[action](busy_tab)
        stop_time = measure_stop_time(server)
    busy_tab.close()
    return max(latencies), np.max(stalls, axis=0), stop_time


def _generate_rows(browser, names):
    with run_server(stdout=subprocess.DEVNULL) as (url, process):
        tab, server = BrowserTab(browser).open(f"{url}/active"), psutil.Process(process.pid)
        for page_name, settings in TABLE_TABS.items():  # their first use imports libraries
            BrowserTab(browser).open(f"{url}/{page_name}", plots=False, **settings).close()
        alone = measure_slider_latency(tab, "round").last_paint
        for name, action in zip(names, itertools.cycle(STOP_ACTIONS), strict=False):
            beside, stall, stop_time = measure_job(name, action, tab, url, server)
            stop = (action, stop_time) if stop_time != "" else ("", "")
            yield name, 1e3 * alone, 1e3 * beside, beside / alone, *(1e3 * stall).tolist(), *stop


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(JOBS))
    names = parser.parse_args().names or JOBS
    with launch_chromium() as browser, TemporaryDirectory() as os.environ["EXPLORER_HOME"]:
        header = ["Job", "Alone, ms", "Beside it, ms", "Ratio", "Longest stall, ms", "In CPU ms"]
        print_table([*header, "Stopped by", "Runs on, s"], _generate_rows(browser, names))

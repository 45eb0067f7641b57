"""The lessons: a slider in JupyterLab against DynamicMaps, and a run against an empty kernel."""

from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from benchmarks.harness import Timing, measure_seconds
from benchmarks.pages.latency import measure_peer_latency, measure_slider_latency
from tests.support.browser import BrowserTab, launch_chromium, run_jupyter_lab

ROOT = Path(__file__).parents[2]
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# By lesson, in its first interactive cell: a cheap slider, and one that recomputes everything.
SLIDERS = {3: ("round", "seed"), 5: ("penalty", "n")}
PEER_CELL = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from benchmarks.pages.peer import build_peer_app
from explorer.pages.report import iterate_report_parts

build_peer_app(part for part in iterate_report_parts(layout) if not isinstance(part, str))
"""


def generate_timings():
    yield from _time_executions()
    with (
        TemporaryDirectory() as directory,
        launch_chromium() as browser,
        run_jupyter_lab(Path(directory)) as run_notebook,
    ):
        open_notebook = partial(_open_notebook, browser, run_notebook, Path(directory))
        for lesson_number, settings in SLIDERS.items():
            yield from _time_sliders(open_notebook, lesson_number, settings)


def _time_executions():
    def measure_execution(notebook):
        return measure_seconds(NotebookClient(notebook).execute)

    baseline = new_notebook(cells=[new_code_cell("import panel")])
    peer = "a kernel that imports Panel", measure_execution(baseline)
    for lesson in LESSONS:
        seconds = measure_execution(nbformat.read(lesson, 4))
        yield Timing("Start and run a lesson", "notebook", lesson.stem, seconds, None, *peer)


def _time_sliders(open_notebook, lesson_number, settings):
    notebook = nbformat.read(LESSONS[lesson_number - 1], 4)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    last_index = next(index for index, source in enumerate(sources) if "explore(" in source)
    sources = sources[: last_index + 1]
    with open_notebook(f"lesson{lesson_number}.ipynb", sources) as tab:
        times = {setting: measure_slider_latency(tab, setting).seconds for setting in settings}

    peer_sources = [source.replace("explore(", "layout = explore(") for source in sources]
    with open_notebook(f"peer{lesson_number}.ipynb", [*peer_sources, PEER_CELL]) as tab:
        peer = "DynamicMap cell, no engine", measure_peer_latency(tab)

    for setting, seconds in times.items():
        feature = f"Key to repaint: lesson {lesson_number}"
        yield Timing(feature, "notebook", f"{setting} slider", seconds, None, *peer)


@contextmanager
def _open_notebook(browser, run_notebook, directory, filename, sources):
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = new_notebook(cells=list(map(new_code_cell, sources)), metadata=metadata)
    nbformat.write(notebook, directory / filename)
    tab = BrowserTab(browser, height=1600)
    run_notebook(tab, filename)
    for condition in "hasPaintedData()", "isKernelIdle()", "watchPlots()":
        tab.page.wait_for_function(condition)
    yield tab
    tab.shut_down_kernel()
    tab.close()

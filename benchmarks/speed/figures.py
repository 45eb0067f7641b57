"""Time `save_figure` beside plain matplotlib, and a study's plot beside its HoloViews version."""

import io
import itertools
import subprocess
import sys

import numpy as np
from bokeh.document import Document
from matplotlib.figure import Figure

from benchmarks.harness import Timing, compare_with_peer, measure_seconds
from explorer.models.active import ActiveModel
from explorer.studies.rates import rate_study
from explorer.studies.runner import run_study
from explorer.views.composed import Composed, apply_plot_style, load_holoviews
from explorer.views.export import render_figure
from explorer.views.sections import BandPlot
from explorer.views.study import StudyPlot

IMPORT_SCRIPT = """
import time, explorer.pages.rates, explorer.views.composed
start = time.perf_counter()
explorer.views.composed.load_holoviews()
print(time.perf_counter() - start)
"""


def time_band_figure(file_format):
    section = ActiveModel().section
    view, x = BandPlot().showing(section), section.grid.ticks[0]

    def draw_with_matplotlib():
        figure = Figure((5.2, 3.6), layout="constrained")
        axes = figure.add_subplot(title="The band", xlabel="x", ylabel="η(x)")
        axes.fill_between(x, section.lower, section.upper, alpha=0.3, label="band")
        axes.plot(x, np.transpose([section.truth, section.estimate]), label=["η", "estimate"])
        figure.legend(loc="outside lower center", ncols=3)
        figure.savefig(io.BytesIO(), format=file_format, dpi=300)

    def save_view():
        render_figure(view, file_format)

    feature = f"save_figure as {file_format.upper()}"
    return compare_with_peer(feature, "the band", save_view, "matplotlib", draw_with_matplotlib)


def plot_study(result):
    """Return the bands, lines and markers of `StudyPlot` as a HoloViews overlay."""
    hv, parts = load_holoviews(), []
    for name in result.exponents:
        rows = [(m.size, m.mean, m.lower, m.upper) for m in result.means if m.curve == name]
        x, y, lower, upper = np.transpose(rows)
        parts += [hv.Area((x, lower, upper), "x", ["y", "upper"]), hv.Curve((x, y), label=name)]
        parts += [hv.Scatter((x, y), label=name), hv.Curve((x, x ** -result.exponents[name]))]
    return apply_plot_style(hv.Overlay(parts), logx=True, logy=True)


def time_study_redraw():
    results = [run_study(rate_study(budgets=[64, 256], repetitions=3, seed=s)) for s in (0, 1)]
    jobs = []
    for view in StudyPlot(results[0].exponents), Composed(plot_study):
        document, stream = Document(), itertools.cycle(results)
        document.add_root(view.card.get_root(document))
        jobs.append(lambda view=view, stream=stream: view.update(next(stream)))
        jobs[-1]()
    yield compare_with_peer("Redraw a study", "2 curves", jobs[0], "HoloViews", jobs[1])
    import_seconds = float(subprocess.check_output([sys.executable, "-c", IMPORT_SCRIPT]))
    seconds = measure_seconds(lambda: StudyPlot(results[0].exponents).showing(results[0]))
    peer = "importing HoloViews"
    yield Timing("Build a study's plot", "call", "2 curves", seconds, None, peer, import_seconds)


def generate_timings():
    yield from map(time_band_figure, ("pdf", "svg", "png"))
    yield from time_study_redraw()

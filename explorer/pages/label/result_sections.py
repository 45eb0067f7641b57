"""The headlines and plots of a running experiment: one section for each kind of result."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from explorer.views import threshold, wide_pool
from explorer.views.blocks import make_grid, make_stack
from explorer.views.label import progress
from explorer.views.label.snapshot_plots import MapPlot, ProfilePlot

if TYPE_CHECKING:
    from explorer.experiments.status import ExperimentStatus
    from explorer.pages.label.page import LabelPage

type Section = tuple[list[Any], list[Any]]  # the components above and below the trial form


def select_section(status: ExperimentStatus) -> tuple[str, int]:
    """Return the key in `SECTION_BUILDERS` for `status`."""
    dimension = len(status.snapshot.variables)
    if status.is_wide:
        return "table", 0
    return ("threshold", min(dimension, 3)) if status.threshold else ("boundary", min(dimension, 2))


def _build_boundary_section(page: LabelPage, dimension: int) -> Section:
    headlines = page.add_headlines("status", progress.make_headlines)
    advice = page.add_headlines("advice_and_tolerance", progress.make_advice_headlines)
    header, has_map = make_grid(headlines, advice, columns=(1.25, 1)), dimension > 1
    profile = page.plot("profile", ProfilePlot(200 if has_map else 400))
    risks = page.plot("advice_and_tolerance", progress.AvoidableErrorPlot(190 if has_map else 400))
    if has_map:
        left, right = page.plot("map", MapPlot()), make_stack(profile, risks)
        return [header], [make_grid(left, right, columns=(1.2, 1))]
    return [header], [make_grid(profile, risks, columns=(1.8, 1))]


def _build_threshold_section(page: LabelPage, dimension: int) -> Section:
    headlines = page.add_headlines("response_curve", threshold.make_threshold_headlines)
    labels = page.add_headlines("status", progress.make_progress_headlines)
    header = make_grid(headlines, labels, columns=(3.4, 1))
    notice = page.text("response_curve", threshold.describe_threshold_notice)
    height = {1: 400, 2: 190}.get(dimension, 230)
    response = page.plot("response_curve", threshold.ResponseCurvePlot(height))
    track = page.plot("track", threshold.ThresholdTrackPlot(height))
    if dimension == 1:
        return [header], [notice, make_grid(response, track)]
    if dimension == 2:
        curve = page.plot("threshold_curve", threshold.ThresholdCurvePlot())
        return [header], [notice, make_grid(curve, make_stack(response, track))]
    surface = page.plot("threshold_surface", threshold.ThresholdSurfacePlot(height))
    curve = page.plot("threshold_curve", threshold.ThresholdCurvePlot(height))
    return [header], [notice, make_grid(surface, curve, response, track)]


def _build_table_section(page: LabelPage) -> Section:
    errors = page.add_headlines("error_advice", progress.make_error_headlines)
    header = make_grid(
        errors, page.add_headlines("status", progress.make_headlines), columns=(1.4, 1)
    )
    histories = make_stack(
        page.plot("errors_and_tolerance", wide_pool.EstimatedErrorPlot()),
        page.plot("table_snapshot", wide_pool.WeightHistoryPlot(170)),
    )
    pool_map = page.plot("pool_map", wide_pool.PoolMapPlot())
    return [header], [make_grid(pool_map, histories, columns=(1.2, 1))]


SECTION_BUILDERS: dict[tuple[str, int], Callable[[LabelPage], Section]] = {
    **{("boundary", d): partial(_build_boundary_section, dimension=d) for d in (1, 2)},
    **{("threshold", d): partial(_build_threshold_section, dimension=d) for d in (1, 2, 3)},
    ("table", 0): _build_table_section,
}

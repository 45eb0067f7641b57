"""Static notebook views of problems, runs and results."""

from typing import Any

from explorer.active import Result
from explorer.active.slices import GridSlice
from explorer.problems import Problem
from explorer.studies.active.runs import SimulatedRun
from explorer.studies.active.sections import (
    Section,
    make_problem_section,
    make_run_section,
    make_section,
)
from explorer.views.blocks import Text, make_grid, make_stack
from explorer.views.narration import narrate
from explorer.views.progress import RiskPlot
from explorer.views.sections import BandPlot, EstimateMap, LabelMap, LabelRows


def draw_problem(problem: Problem) -> Any:
    plot = BandPlot() if problem.dimension == 1 else EstimateMap()
    return plot.showing(make_problem_section(problem)).card


def draw_result(result: Result) -> Any:
    """Draw `result` on the unit cube, because it does not store the user's units."""
    if not result.rounds:
        return Text(result)
    grid = GridSlice.from_dimension(result.rounds[0].points.shape[1])
    section = make_section(result, grid)
    return make_stack(Text(result), make_grid(*_make_section_cards(section)))


def draw_run(run: SimulatedRun) -> Any:
    moment = run, len(run.steps) - 1
    section = make_run_section(*moment, GridSlice.from_dimension(run.problem.dimension), "estimate")
    plots = *_make_section_cards(section), RiskPlot().showing(moment).card
    return make_stack(Text(narrate(moment)), make_grid(*plots, columns=3))


def _make_section_cards(section: Section) -> list[Any]:
    is_line = len(section.grid.axes) == 1
    plots = (BandPlot(240), LabelRows(240)) if is_line else (EstimateMap(), LabelMap())
    return [plot.showing(section).card for plot in plots]

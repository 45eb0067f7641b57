"""An estimate evaluated on a line or a plane through the unit cube."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.active import METHODS, Result, Round
from explorer.active.layered import Layer, LayeredEstimate
from explorer.active.slices import GridSlice
from explorer.arrays import Bools, Floats, Ints
from explorer.problems import BENCHMARKS, Problem, thesis_signal
from explorer.studies.active.runs import SimulatedRun
from explorer.studies.active.thresholds import ThresholdSection, make_threshold_section
from explorer.studies.simulation import passive_fit

MAX_LABEL_COUNT, MAX_CELL_COUNT = 900, 1500


@dataclass(frozen=True, eq=False)
class Section:
    """Values at `cut.points`, on the scale of η, after the last of `rounds`."""

    grid: GridSlice
    rounds: Sequence[Round]
    round_count: int  # in the whole run
    threshold: float
    estimate: Floats
    lower: Floats
    upper: Floats
    active: Bools
    certified: bool  # the band is proved, so the class is certain outside the active set
    layer: str = "estimate"  # or "truth", "classifier" or "passive"
    truth: Floats | None = None
    signal: Floats | None = None  # f of section 2.8
    has_pointwise_band: bool = False
    thresholds: ThresholdSection | None = None

    @property
    def displayed_values(self) -> Floats:
        """The true η on the layer "truth", and otherwise the estimate."""
        return self.truth if self.layer == "truth" and self.truth is not None else self.estimate

    def sample_labels(self) -> tuple[Floats, Ints, Bools]:
        """Return the slice coordinates, round numbers and classes of labels near the slice."""
        fixed_axis_count = len(self.grid.anchor) - len(self.grid.axes)
        radius = 0.15 ** (1 / max(fixed_axis_count, 1)) / 2  # a slab of about 15% of the cube
        max_per_round = max(MAX_LABEL_COUNT // self.round_count, 1)
        parts = []
        for round_ in self.rounds:
            is_near = self.grid.is_within(round_.points[: 20 * max_per_round], radius)
            indices = np.flatnonzero(is_near)[:max_per_round]
            points, positive = (
                round_.points[indices][:, self.grid.axes],
                round_.targets[indices, -1],
            )
            parts.append((points, np.full(len(indices), round_.index + 1), positive))
        points, round_numbers, positive = map(np.concatenate, zip(*parts, strict=True))
        return points, round_numbers, positive

    def get_visible_cells(self) -> tuple[Floats, Floats]:
        """Return the corners and sides of the dyadic cells that intersect the slice."""
        corners, sides = [np.empty((0, len(self.grid.axes)))], [np.empty(0)]
        fit = self.rounds[-1].estimate if self.rounds else None
        layers: tuple[Layer, ...] = fit.layers if isinstance(fit, LayeredEstimate) else ()
        # The first layer of a level has all cells of that level.
        first_layers = {layer.function.cells.level: layer for layer in layers[::-1]}
        for level in sorted(first_layers):
            cells = first_layers[level].function.cells
            visible = cells.corners[self.grid.is_within(cells.centers, cells.side / 2)]
            if len(visible) + sum(map(len, sides)) > MAX_CELL_COUNT:
                break
            corners.append(visible[:, self.grid.axes])
            sides.append(np.full(len(visible), cells.side))
        return np.concatenate(corners), np.concatenate(sides)

    def find_last_sampled_round(self) -> Ints:
        """Return, for each grid point, the last round whose sampling region contains it."""
        points = self.grid.points
        last_round = np.ones(len(points), dtype=np.int64)
        for round_ in self.rounds[:-1]:
            last_round[round_.estimate.active(points)] = round_.index + 2
        return last_round


def make_section(result: Result, grid: GridSlice) -> Section:
    """Evaluate the last round's estimate on `grid`. With several classes, use the last class."""
    rounds, method = result.rounds, METHODS.get(result.method)
    fit, points = rounds[-1].estimate, grid.points
    probabilities = np.array([fit.probability(points), *fit.band(points)])
    estimate, lower, upper = 2 * probabilities[:, :, -1] - 1
    threshold, active = 2 * result.level - 1, fit.active(points)
    values = threshold, estimate, lower, upper, active, result.risk_is_bound
    is_pointwise = method is not None and method.has_pointwise_band
    return Section(grid, rounds, len(rounds), *values, has_pointwise_band=is_pointwise)


def make_problem_section(problem: Problem) -> Section:
    """Evaluate the true η on the central slice."""
    grid = GridSlice.from_dimension(problem.dimension)
    eta = problem.eta(grid.points)
    all_active = np.ones(len(eta), dtype=bool)
    return Section(grid, (), 0, 0.0, eta, eta, eta, all_active, False, "truth", eta)


def make_run_section(run: SimulatedRun, index: int, grid: GridSlice, layer: str) -> Section:
    """Evaluate round `index` of `run` and the true η on `grid`."""
    step, points = run.steps[index], grid.points
    section = make_section(step.result, grid)
    truth = run.problem.eta(points)
    section = replace(section, round_count=len(run.steps), layer=layer, truth=truth)
    section = replace(section, has_pointwise_band=run.method.has_pointwise_band)
    if layer == "estimate":
        arguments = run.problem, step.round.estimate, grid, step.result.level, run.options["alpha"]
        return replace(section, thresholds=make_threshold_section(*arguments))
    if layer == "passive":
        method, degree = run.baseline_method, run.baseline_degree
        fit = passive_fit(run.problem, step.round.labels_used, run.seed, method, degree)
        return replace(section, estimate=fit(points).clip(-1, 1))
    if layer == "truth" and run.problem.regression is BENCHMARKS["thesis"].regression:
        return replace(section, signal=thesis_signal(points[:, 0]))
    return section

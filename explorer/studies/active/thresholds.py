"""The estimated and the true threshold of a simulated run, on a line or a plane."""

from dataclasses import dataclass

import numpy as np

from explorer.active.slices import GridSlice
from explorer.active.threshold import ThresholdReport
from explorer.active.threshold.estimate import ThresholdEstimate
from explorer.active.units import Units
from explorer.arrays import Floats
from explorer.problems import Problem

CONTEXT_COUNT, BISECTION_COUNT = 65, 30


@dataclass(frozen=True, eq=False)
class ThresholdSection:
    """Thresholds along `axis`, at `contexts` on the slice's other axis. A line has one.

    The values are NaN if the labels contradict the direction. The limits may lie outside [0, 1].
    """

    axis: int
    contexts: Floats
    threshold: Floats
    lower: Floats
    upper: Floats
    truth: Floats  # NaN where P does not cross the level
    confidence: float


def make_threshold_section(
    problem: Problem, estimate: object, grid: GridSlice, level: float, alpha: float
) -> ThresholdSection | None:
    """Return the thresholds on `grid`, or None unless `estimate` has some along one of its axes."""
    if not isinstance(estimate, ThresholdEstimate) or estimate.axis.index not in grid.axes:
        return None
    axis, other_axes = estimate.axis.index, [a for a in grid.axes if a != estimate.axis.index]
    contexts = np.linspace(0, 1, CONTEXT_COUNT if other_axes else 1)
    points = np.tile(np.array(grid.anchor, dtype=float), (len(contexts), 1))
    points[:, other_axes] = contexts[:, None]
    report = ThresholdReport(Units.from_bounds(problem.bounds), estimate, estimate.axis)
    columns = report.compute_columns(np.delete(points, axis, axis=1))
    values = columns["threshold"], columns["lower"], columns["upper"]
    truth = find_true_thresholds(problem, points, axis, level)
    return ThresholdSection(axis, contexts, *values, truth, 1 - alpha)


def find_true_thresholds(problem: Problem, points: Floats, axis: int, level: float) -> Floats:
    """Return where P rises through `level` along `axis` from each of `points`, by bisection."""

    def is_above_level(intensities: Floats) -> Floats:
        moved = points.copy()
        moved[:, axis] = intensities
        return (problem.eta(moved) >= 2 * level - 1).astype(float)

    low, high = np.zeros(len(points)), np.ones(len(points))
    has_crossing = is_above_level(low) < is_above_level(high)
    for halving in range(1, BISECTION_COUNT + 1):
        low += 0.5**halving * (1 - is_above_level(low + 0.5**halving))
    return np.where(has_crossing, low, np.nan)

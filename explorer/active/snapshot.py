"""An immutable copy of a learner's state, and its values on slices, in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from explorer.active.labels import Label
from explorer.active.learners import Learner
from explorer.active.method import Estimate
from explorer.active.pool_learner import PoolLearner
from explorer.active.slices import GridSlice
from explorer.active.units import Units
from explorer.arrays import Bools, Floats, Ints

type Anchor = Floats | tuple[float, ...]

MAX_PLOTTED_POINTS = 1_500
MAX_PLOTTED_ROUNDS = 24
PROFILE_TICK_COUNT, MAP_TICK_COUNT = 200, 96


@dataclass(frozen=True, eq=False)
class LearnerSnapshot:
    """The data that plots need. It is independent of the learner, so any thread may read it."""

    variables: tuple[str, ...]
    units: Units
    classes: tuple[str, ...]  # of two, the positive one is last
    level: float
    estimate: Estimate | None
    points: Floats  # a subsample of the labeled points
    codes: Ints  # their indices in `classes`
    pending: Floats
    rows: Floats | None  # a subsample of the pool
    risks: Floats  # (label count, excess risk) for each round, including the open one
    has_pointwise_band: bool
    is_informative: bool  # false while the labels imply nothing, as `Learner.band` has it

    @classmethod
    def from_learner(cls, learner: Learner) -> Self:
        units, loop, classes = learner.units, learner.loop, list_class_names(learner)
        pool = learner.features if isinstance(learner, PoolLearner) else None
        sites, labels = learner.history
        labeled = np.flatnonzero([label is not None for label in labels])
        plotted, pending = _subsample_rows(labeled), loop.pending[:MAX_PLOTTED_POINTS]
        # The risk estimate is uninformative until a second class is observed.
        changes = (rank for rank, row in enumerate(labeled) if labels[row] != labels[labeled[0]])
        first_change = next(changes, math.inf)
        risks = [
            (round_.labels_used, round_.estimate.risk)
            for round_ in loop.get_rounds(include_open=True)
            if round_.labels_used > first_change
        ]
        return cls(
            tuple(units.display_names),
            units,
            tuple(map(str, classes)),
            learner.settings.level,
            loop.get_estimate(),
            sites[plotted] if pool is None else pool[sites[plotted]],
            np.array([classes.index(labels[row]) for row in plotted], dtype=int),
            units.from_cube(pending) if pool is None else pool[pending],
            None if pool is None else _subsample_rows(pool).copy(),
            np.reshape(risks, (-1, 2)),
            loop.method.has_pointwise_band,
            bool(risks) or loop.method.bounds_risk,
        )

    @property
    def center(self) -> Floats:
        if self.rows is None:
            return self.units.from_cube(np.full(self.units.dimension, 0.5))
        return np.asarray(np.median(self.rows, axis=0))

    def make_slice(self, axes: tuple[int, ...], anchor: Anchor, tick_count: int = 0) -> GridSlice:
        bounds = tuple(zip(self.units.low, self.units.high, strict=True))
        tick_count = tick_count or (PROFILE_TICK_COUNT if len(axes) == 1 else MAP_TICK_COUNT)
        return GridSlice(axes, tuple(anchor), tick_count, bounds, self.units.log_axes)

    def classify_points(self, points: Floats) -> tuple[Ints, Floats, Bools]:
        """Return each point's class code, its margin in probability, and whether it is active."""
        if self.estimate is None:
            return np.zeros(len(points), int), np.zeros(len(points)), np.ones(len(points), bool)
        scaled = self.units.to_cube(points)
        probability = self.estimate.probability(scaled)
        if probability.shape[1] == 1:
            probability = np.hstack([np.full_like(probability, self.level), probability])
        second, first = np.sort(probability, axis=1)[:, -2:].T
        is_active = self.estimate.active(scaled) | (not self.is_informative)
        return probability.argmax(axis=1), first - second, is_active


@dataclass(frozen=True, eq=False)
class ProbabilityProfile:
    """The probabilities and their band on a line, with one column per target column."""

    snapshot: LearnerSnapshot
    grid: GridSlice
    probability: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def from_snapshot(cls, snapshot: LearnerSnapshot, axis: int, anchor: Anchor) -> Self:
        grid, estimate = snapshot.make_slice((axis,), anchor), snapshot.estimate
        if estimate is None:
            return cls(snapshot, grid, *np.empty((3, PROFILE_TICK_COUNT, 0)))
        scaled = snapshot.units.to_cube(grid.points)
        lower, upper = estimate.band(scaled)
        if not snapshot.is_informative:
            lower, upper = np.zeros_like(lower), np.ones_like(upper)
        return cls(snapshot, grid, estimate.probability(scaled), lower, upper)


@dataclass(frozen=True, eq=False)
class PredictionMap:
    """The predicted classes on a plane.

    In three or more dimensions a plane misses most rows of a pool, so `points` is then a subsample
    of the rows, and `uses_rows` is true.
    """

    snapshot: LearnerSnapshot
    grid: GridSlice
    points: Floats
    uses_rows: bool
    codes: Ints
    margins: Floats
    is_active: Bools

    @classmethod
    def from_snapshot(
        cls, snapshot: LearnerSnapshot, axes: tuple[int, int], anchor: Anchor
    ) -> Self:
        grid, rows = snapshot.make_slice(axes, anchor), snapshot.rows if len(anchor) > 2 else None
        points = grid.points if rows is None else rows
        return cls(snapshot, grid, points, rows is not None, *snapshot.classify_points(points))


def list_class_names(learner: Learner) -> list[Label]:
    """Return `learner.classes`, with "other" for each of two classes that is not yet known."""
    classes: list[Label] = learner.classes.tolist()
    if len(classes) >= 2:
        return classes
    classes = [*classes, "other", "other"][:2]
    return classes[::-1] if learner.loop.encoding.target_codes == (0,) else classes


def subsample_rounds[Item](rounds: Sequence[Item]) -> list[Item]:
    """Return at most MAX_PLOTTED_ROUNDS evenly spaced items, and the last one."""
    # Each round caches its statistics, so the stride changes as rarely as possible.
    stride = 2 ** (len(rounds) // MAX_PLOTTED_ROUNDS).bit_length()
    return [*rounds[:-1:stride], *rounds[-1:]]


def _subsample_rows[Array: (Ints, Floats)](rows: Array) -> Array:
    """Return at most MAX_PLOTTED_POINTS evenly spaced rows."""
    return rows[:: max(1, math.ceil(len(rows) / MAX_PLOTTED_POINTS))]

"""A replay on a table, summarized for plotting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.active.registry import resolve_method
from explorer.active.units import Units
from explorer.arrays import Bools, Floats, Ints
from explorer.studies.active.replay import ReplayStep, replay_table_labels

if TYPE_CHECKING:
    from explorer.tables import Selection

MAX_PLOTTED_ROWS = 1200
COMPONENT_NAMES = "first principal component", "second principal component"


@dataclass(frozen=True, eq=False)
class TableRun:
    selection: Selection
    steps: tuple[ReplayStep, ...]

    @property
    def units(self) -> Units:
        return self.steps[0].learner.units

    @property
    def is_wide(self) -> bool:
        """Whether the method reads the table itself, so that `selection.X` has no columns."""
        return self.steps[0].snapshot is not None

    @property
    def axis_names(self) -> tuple[str, ...]:
        """The names of the coordinates of `locate_rows`."""
        return COMPONENT_NAMES if self.is_wide else (*self.selection.features, "row")[:2]

    def locate_rows(self, rows: Ints) -> Floats:
        """Return two coordinates for each of `rows`. Those of a wide table must be in its pool."""
        if self.is_wide:
            step = self.steps[0]
            order = np.argsort(step.pool)
            return step.learner.project_rows(order[np.searchsorted(step.pool, rows, sorter=order)])
        return np.column_stack([self.selection.X[rows, :2], self.selection.rows[rows] + 1])[:, :2]


@dataclass(frozen=True, eq=False)
class TableRound:
    """Round `index` of a run, evaluated on a subsample of the table's rows.

    `probability` is that of the positive class or, with several classes, of the predicted one.
    """

    run: TableRun
    index: int
    rows: Ints
    probability: Floats
    lower: Floats
    upper: Floats
    is_active: Bools

    @classmethod
    def from_run(cls, run: TableRun, index: int) -> TableRound:
        step = run.steps[index]
        if run.is_wide:
            sites = subsample_evenly(np.arange(len(step.pool)))
            rows, points = step.pool[sites], step.learner.loop.domain.get_points(sites)
        else:
            rows = subsample_evenly(np.arange(len(run.selection.y)))
            points = run.units.to_cube(run.selection.X[rows])
        fit = step.round.estimate
        probability = fit.probability(points)
        predicted = np.arange(len(rows)), probability.argmax(axis=1)
        lower, upper = (limit[predicted] for limit in fit.band(points))
        return cls(run, index, rows, probability[predicted], lower, upper, fit.active(points))

    @property
    def step(self) -> ReplayStep:
        return self.run.steps[self.index]

    def sample_queried_rows(self) -> tuple[Ints, Ints]:
        """Return a subsample of the rows labeled so far, and their round numbers."""
        batches = [step.rows for step in self.run.steps[: self.index + 1]]
        rounds = np.repeat(np.arange(1, len(batches) + 1), [len(rows) for rows in batches])
        return subsample_evenly(np.concatenate(batches)), subsample_evenly(rounds)


def subsample_evenly(values: Ints) -> Ints:
    count = min(len(values), MAX_PLOTTED_ROWS)
    return np.take(values, np.linspace(0, len(values) - 1, count, dtype=np.int64))


def iterate_table_run(
    table: Any, features: list[str], target: str, budget: int, seed: int, method: str
) -> Iterator[TableRun]:
    """Yield the run after each round. A method without `needs_table` gets numeric codes."""
    import pandas as pd

    from explorer.tables import get_column_type
    from explorer.tables.select import read_feature, select, select_labels

    if resolve_method(method).needs_table:
        selection = replace(select_labels(table, target), features=tuple(features))
        frame = table[features].iloc[selection.rows]
        for name in features:  # before the rows are shuffled, so that an error names the file's row
            if get_column_type(table, name) in ("number", "date"):
                read_feature(table, name)
    else:
        selection = select(table, features, target, impute=True, encode_categories=True)
        frame = pd.DataFrame(selection.X, columns=list(selection.features))
    steps: tuple[ReplayStep, ...] = ()
    for step in replay_table_labels(frame, selection.y, budget, seed, method=method):
        steps = (*steps, step)
        yield TableRun(selection, steps)

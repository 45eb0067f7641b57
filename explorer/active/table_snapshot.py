"""An immutable copy of the state of a learner on a wide pool, and the values that plots show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from explorer.active.pool_learner import PoolLearner
from explorer.active.snapshot import MAX_PLOTTED_POINTS, list_class_names, subsample_rounds
from explorer.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from explorer.active.mixture import MixtureEstimate


@dataclass(frozen=True, eq=False)
class TableSnapshot:
    """The data that plots need. It is independent of the learner, so any thread may read it."""

    variables: tuple[str, ...]
    classes: tuple[str, ...]  # of two, the positive one is last
    level: float
    alpha: float
    budget: int  # including the earlier labels
    row_count: int
    label_counts: tuple[int, ...]  # after each round, including the open one
    estimates: tuple[MixtureEstimate, ...]  # parallel to `label_counts`
    labeled_rows: Ints  # in chronological order
    codes: Ints  # their indices in `classes`
    pending: Ints
    project_rows: Callable[[Ints], Floats]

    @classmethod
    def from_learner(cls, learner: PoolLearner) -> Self:
        classes, (rows, labels) = list_class_names(learner), learner.history
        codes = {label: code for code, label in enumerate(classes)}
        labeled = np.flatnonzero([label is not None for label in labels])
        rounds = learner.loop.get_rounds(include_open=True)
        return cls(
            tuple(learner.units.display_names),
            tuple(map(str, classes)),
            learner.settings.level,
            learner.settings.alpha,
            learner.budget + len(labeled) - learner.labels_used,
            learner.row_count,
            tuple(round_.labels_used for round_ in rounds),
            tuple(cast("MixtureEstimate", round_.estimate) for round_ in rounds),
            rows[labeled].astype(np.int64),
            np.array([codes[cast(Any, labels[index])] for index in labeled], dtype=np.int64),
            learner.loop.pending.astype(np.int64),
            cast(Any, learner.loop.domain).project_rows,
        )

    def truncate(self, round_count: int) -> TableSnapshot:
        """Return the state after `round_count` rounds. The next round's rows are then pending."""
        if round_count >= len(self.estimates):
            return self
        start, end = (0, *self.label_counts)[round_count : round_count + 2]
        return replace(
            self,
            label_counts=self.label_counts[:round_count],
            estimates=self.estimates[:round_count],
            labeled_rows=self.labeled_rows[:start],
            codes=self.codes[:start],
            pending=self.labeled_rows[start:end],
        )

    @property
    def is_informative(self) -> bool:
        """Whether two classes have been observed."""
        return bool((self.codes != self.codes[:1]).any())


@dataclass(frozen=True, eq=False)
class PoolMap:
    """A sample of the pool on its first two principal components, with the predictions."""

    snapshot: TableSnapshot
    points: Floats
    codes: Ints | None  # None until two classes have been observed
    is_active: Bools
    labeled_points: Floats  # of the latest labels
    labeled_codes: Ints
    pending_points: Floats

    @classmethod
    def from_snapshot(cls, snapshot: TableSnapshot) -> Self:
        count = min(snapshot.row_count, MAX_PLOTTED_POINTS)
        rows = np.sort(np.random.default_rng(0).choice(snapshot.row_count, count, replace=False))
        codes, is_active = None, np.ones(count, dtype=bool)
        if snapshot.is_informative:
            probability, is_active = snapshot.estimates[-1].classify_rows(rows)
            is_binary = probability.shape[1] == 1
            codes = (
                (probability[:, 0] >= snapshot.level) * 1 if is_binary else probability.argmax(1)
            )
        latest = slice(-MAX_PLOTTED_POINTS, None)
        labeled, pending = snapshot.labeled_rows[latest], snapshot.pending[:MAX_PLOTTED_POINTS]
        projected = snapshot.project_rows(np.concatenate([rows, labeled, pending]))
        points, labeled_points, pending_points = np.split(projected, [count, count + len(labeled)])
        labeled_codes = snapshot.codes[latest]
        return cls(
            snapshot, points, codes, is_active, labeled_points, labeled_codes, pending_points
        )


@dataclass(frozen=True, eq=False)
class ErrorHistory:
    """The estimated error on the pool and its interval, for a subsample of the rounds."""

    snapshot: TableSnapshot
    label_counts: Floats
    values: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def from_snapshot(cls, snapshot: TableSnapshot) -> Self:
        rounds: Sequence[tuple[int, MixtureEstimate]] = subsample_rounds(
            list(zip(snapshot.label_counts, snapshot.estimates, strict=True))
        )
        first_change = np.append(snapshot.codes != snapshot.codes[:1], True).argmax()
        rows = [
            (count, estimate.error.value, estimate.error.lower, estimate.error.upper)
            for count, estimate in rounds
            if count > first_change
        ]
        return cls(snapshot, *np.reshape(rows, (-1, 4)).T)

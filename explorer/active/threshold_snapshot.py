"""An immutable copy of the state of a threshold run, and the values that plots show."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

import numpy as np
from scipy.special import betaincinv

from explorer.active.box_learner import ActiveLearner
from explorer.active.slices import GridSlice
from explorer.active.snapshot import Anchor, LearnerSnapshot, ProbabilityProfile
from explorer.active.threshold import ThresholdReport
from explorer.arrays import Bools, Floats, Ints

MAX_BIN_COUNT = 12
CURVE_TICK_COUNT, SURFACE_TICK_COUNT = 100, 40


class ThresholdValues(NamedTuple):
    """The columns of `ActiveLearner.estimate_threshold`."""

    threshold: Floats
    lower: Floats
    upper: Floats
    status: Any


@dataclass(frozen=True, eq=False)
class ThresholdSnapshot:
    """The data that plots need. It is independent of the learner, so any thread may read it."""

    base: LearnerSnapshot
    report: ThresholdReport
    alpha: float
    budget: int  # including the earlier labels
    points: Floats  # of every label, in chronological order
    is_positive: Bools
    label_counts: tuple[int, ...]  # at each fit
    estimates: tuple[Any, ...]  # parallel to `label_counts`

    @classmethod
    def from_learner(cls, learner: ActiveLearner, base: LearnerSnapshot | None = None) -> Self:
        entries, rounds = learner.loop.journal[:], learner.loop.get_rounds(include_open=True)
        is_labeled = entries.codes >= 0
        return cls(
            base or LearnerSnapshot.from_learner(learner),
            learner.threshold_report,
            learner.settings.alpha,
            learner.budget + int(is_labeled.sum()) - learner.labels_used,
            cast(Floats, entries.user_sites[is_labeled]),
            learner.loop.encoding.make_targets(entries.codes[is_labeled])[:, 0],
            tuple(round_.labels_used for round_ in rounds),
            tuple(round_.estimate for round_ in rounds),
        )

    @property
    def axis(self) -> int:
        return self.report.axis.index

    @property
    def other_axes(self) -> list[int]:
        return [axis for axis in range(self.base.units.dimension) if axis != self.axis]

    def estimate_thresholds(self, points: Anchor, fit_index: int | None = None) -> ThresholdValues:
        """Return the threshold on the line through each point, by default of the latest fit."""
        report, units = self.report, self.base.units
        if fit_index is not None:
            report = ThresholdReport(units, self.estimates[fit_index], report.axis)
        contexts = np.delete(units.to_cube(np.array(points, float, ndmin=2)), self.axis, axis=1)
        return ThresholdValues(**report.compute_columns(contexts))

    def estimate_slope(self, anchor: Anchor) -> Floats:
        """Return dP/dx at the threshold on the line through `anchor`, and its two limits."""
        at = np.array(anchor)[None, self.other_axes] if self.other_axes else None
        return np.asarray(self.report.estimate_slope(at).to_numpy(float)[0])


@dataclass(frozen=True, eq=False)
class ResponseCurve:
    """The fitted curve on the line through a point, with the answers in bins.

    With other variables, each trial is first moved by the difference between the fitted threshold
    on this line and that at its own settings. It is omitted if either is outside the range.
    """

    snapshot: ThresholdSnapshot
    profile: ProbabilityProfile
    values: ThresholdValues
    slope: Floats
    centers: Floats  # the mean setting of each bin
    counts: Ints
    positive_counts: Ints

    @classmethod
    def from_snapshot(cls, snapshot: ThresholdSnapshot, anchor: Anchor) -> Self:
        units, axis, points = snapshot.base.units, snapshot.axis, snapshot.points
        values, coordinates = snapshot.estimate_thresholds(anchor), units.to_cube(points)[:, axis]
        if snapshot.other_axes and len(points) and values.status[0] != "contradiction":
            own = snapshot.estimate_thresholds(points)
            thresholds = np.append(own.threshold, values.threshold)[:, None]
            scaled = units.to_cube(np.tile(thresholds, units.dimension))[:, axis]
            is_aligned = (own.status == "in_range") & (values.status == "in_range")
            coordinates = np.where(is_aligned, coordinates + scaled[-1] - scaled[:-1], np.nan)
        is_shown = (coordinates >= 0) & (coordinates <= 1)
        bins = _assign_bins(coordinates[is_shown])
        counts = np.bincount(bins)
        means = np.bincount(bins, coordinates[is_shown]) / counts
        centers = units.from_cube(np.tile(means[:, None], units.dimension))[:, axis]
        positive_counts = np.bincount(bins, snapshot.is_positive[is_shown]).astype(np.int64)
        profile = ProbabilityProfile.from_snapshot(snapshot.base, axis, anchor)
        slope = snapshot.estimate_slope(anchor)
        return cls(snapshot, profile, values, slope, centers, counts, positive_counts)

    def compute_bin_intervals(self) -> Floats:
        """Return the Jeffreys limits of the probability in each bin, as two rows."""
        positives, negatives = self.positive_counts, self.counts - self.positive_counts
        tail = self.snapshot.alpha / 2
        lower, upper = betaincinv(positives + 0.5, negatives + 0.5, [[tail], [1 - tail]])
        return np.array([np.where(positives, lower, 0), np.where(negatives, upper, 1)])


def _assign_bins(coordinates: Floats) -> Ints:
    """Give each distinct setting a bin if they are few, and otherwise the bins equal counts."""
    distinct, indices, counts = np.unique(coordinates, return_inverse=True, return_counts=True)
    if len(distinct) <= min(2 * MAX_BIN_COUNT, len(coordinates) / 3):
        return indices
    bin_count = min(MAX_BIN_COUNT, math.ceil(math.sqrt(len(coordinates))))
    bins = (np.cumsum(counts) - counts) * bin_count // max(1, len(coordinates))
    return np.unique(bins, return_inverse=True)[1][indices]


@dataclass(frozen=True, eq=False)
class ThresholdSlice:
    """The threshold as a curve or a surface over one or two of the other variables."""

    snapshot: ThresholdSnapshot
    grid: GridSlice
    values: ThresholdValues

    @classmethod
    def from_snapshot(
        cls, snapshot: ThresholdSnapshot, axes: tuple[int, ...], anchor: Anchor
    ) -> Self:
        tick_count = CURVE_TICK_COUNT if len(axes) == 1 else SURFACE_TICK_COUNT
        grid = snapshot.base.make_slice(axes, anchor, tick_count)
        return cls(snapshot, grid, snapshot.estimate_thresholds(grid.points))


@dataclass(frozen=True, eq=False)
class ThresholdTrack:
    """The threshold on the line through `anchor`, after each fit."""

    snapshot: ThresholdSnapshot
    anchor: tuple[float, ...]
    threshold: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def from_snapshot(cls, snapshot: ThresholdSnapshot, anchor: Anchor) -> Self:
        indices = range(len(snapshot.estimates))
        rows = [snapshot.estimate_thresholds(anchor, index)[:3] for index in indices]
        return cls(snapshot, tuple(anchor), *np.reshape(rows, (-1, 3)).T)

"""The results of a stored experiment, as functions of its status and of the plots' settings.

Those that take `file` use the fits, and so run in the process that has them.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.active.snapshot import Anchor, LearnerSnapshot, PredictionMap, ProbabilityProfile
from explorer.active.table_snapshot import ErrorHistory, PoolMap, TableSnapshot
from explorer.active.threshold_snapshot import (
    ResponseCurve,
    ThresholdSlice,
    ThresholdSnapshot,
    ThresholdTrack,
)

if TYPE_CHECKING:
    from explorer.experiments.status import ExperimentStatus, StoppingAdvice
    from explorer.models.label.cached_file import CachedExperimentFile


def open_file(experiment: str) -> CachedExperimentFile:
    from explorer.experiments import open_stored_experiment
    from explorer.models.label.cached_file import open_cached_file

    file = open_stored_experiment(experiment)
    return open_cached_file(file.path, file.name)


def load_status(file: CachedExperimentFile, revision: int, labeler: str | None) -> ExperimentStatus:
    from explorer.models.label.cached_file import omit_fits

    status: ExperimentStatus = omit_fits(file.load_status(labeler))
    return status


def _compute_from_fits[Value](
    file: CachedExperimentFile, status: ExperimentStatus, compute: Callable[[Any], Value]
) -> Value:
    """Return `compute` of `status` with its fits, and omit them from the result."""
    from explorer.models.label.cached_file import omit_fits

    value: Value = omit_fits(compute(file.restore_status(status)))
    return value


def get_anchor(
    status: ExperimentStatus[LearnerSnapshot],
    follow: bool,
    held_1: float,
    held_2: float,
    held_3: float,
    held_4: float,
    held_5: float,
    held_6: float,
) -> tuple[float, ...]:
    """Return the point that the plotted slices pass through. For a threshold it never follows."""
    snapshot, units = status.snapshot, status.snapshot.units
    if follow and not status.threshold:
        return tuple((snapshot.center if status.point is None else status.point).tolist())
    anchor = np.array([held_1, held_2, held_3, held_4, held_5, held_6])[: units.dimension]
    return tuple(anchor.clip(units.low, units.high).tolist())


def compute_profile(
    file: CachedExperimentFile, status: ExperimentStatus, across: int, anchor: Anchor
) -> ProbabilityProfile:
    axis = across % len(anchor)
    return _compute_from_fits(
        file, status, lambda full: ProbabilityProfile.from_snapshot(full.snapshot, axis, anchor)
    )


def compute_map(
    file: CachedExperimentFile, status: ExperimentStatus, across: int, up: int, anchor: Anchor
) -> PredictionMap:
    x, y = _select_axes(list(range(len(anchor))), across, up)
    return _compute_from_fits(
        file, status, lambda full: PredictionMap.from_snapshot(full.snapshot, (x, y), anchor)
    )


def _select_axes(axes: list[int], across: int, up: int) -> tuple[int, ...]:
    """Return `across` and `up` if they are distinct members of `axes`, and else other members."""
    x_axis = across if across in axes else axes[0]
    others = [axis for axis in axes if axis != x_axis]
    return x_axis, *([up] if up in others else others[:1])


def compute_advice(file: CachedExperimentFile, status: ExperimentStatus) -> StoppingAdvice:
    from explorer.experiments.status import StoppingAdvice

    return _compute_from_fits(file, status, StoppingAdvice.from_status)


def pair_with_tolerance(advice: StoppingAdvice, target: float) -> tuple[StoppingAdvice, float]:
    return advice, target / 100


def _get_threshold(status: ExperimentStatus) -> ThresholdSnapshot:
    if status.threshold is None:
        raise ValueError("This experiment has no threshold, because it has no “Known trend”.")
    return status.threshold


def compute_response_curve(
    file: CachedExperimentFile, status: ExperimentStatus, anchor: Anchor
) -> ResponseCurve:
    return _compute_from_fits(
        file, status, lambda full: ResponseCurve.from_snapshot(_get_threshold(full), anchor)
    )


def compute_track(
    file: CachedExperimentFile, status: ExperimentStatus, anchor: Anchor
) -> ThresholdTrack:
    return _compute_from_fits(
        file, status, lambda full: ThresholdTrack.from_snapshot(_get_threshold(full), anchor)
    )


def compute_threshold_curve(
    file: CachedExperimentFile, status: ExperimentStatus, across: int, anchor: Anchor
) -> ThresholdSlice:
    axes = _select_axes(_get_threshold(status).other_axes, across, across)[:1]
    return _compute_from_fits(
        file, status, lambda full: ThresholdSlice.from_snapshot(full.threshold, axes, anchor)
    )


def compute_threshold_surface(
    file: CachedExperimentFile, status: ExperimentStatus, across: int, up: int, anchor: Anchor
) -> ThresholdSlice:
    axes = _select_axes(_get_threshold(status).other_axes, across, up)
    return _compute_from_fits(
        file, status, lambda full: ThresholdSlice.from_snapshot(full.threshold, axes, anchor)
    )


def get_table_snapshot(status: ExperimentStatus[TableSnapshot]) -> TableSnapshot:
    return status.snapshot


def compute_pool_map(file: CachedExperimentFile, status: ExperimentStatus) -> PoolMap:
    return _compute_from_fits(file, status, lambda full: PoolMap.from_snapshot(full.snapshot))


def compute_error_history(file: CachedExperimentFile, status: ExperimentStatus) -> ErrorHistory:
    return _compute_from_fits(file, status, lambda full: ErrorHistory.from_snapshot(full.snapshot))


def pair_errors_with_tolerance(errors: ErrorHistory, target: float) -> tuple[ErrorHistory, float]:
    return errors, target / 100


def collect_error_advice(
    status: ExperimentStatus, errors: ErrorHistory, target: float
) -> tuple[ErrorHistory, float, str | None]:
    return errors, target / 100, status.stop_reason

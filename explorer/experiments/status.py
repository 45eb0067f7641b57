"""An immutable summary of an experiment: one labeler's trial, the progress and the risk."""

import math
import secrets
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from explorer.active import ActiveLearner, PoolLearner, Result
from explorer.active.snapshot import LearnerSnapshot, subsample_rounds
from explorer.active.table_snapshot import TableSnapshot
from explorer.active.threshold_snapshot import ThresholdSnapshot
from explorer.arrays import Floats
from explorer.cancellation import raise_if_cancelled
from explorer.experiments.description import describe_design, describe_threshold_goal
from explorer.experiments.experiment import DEFAULT_LABELER, Experiment
from explorer.experiments.labelers import Labeler
from explorer.experiments.trial_tables import describe_pool_row
from explorer.experiments.trials import Answer


@dataclass(frozen=True, eq=False)
class ExperimentStatus[Snapshot = Any]:
    snapshot: Snapshot  # a `TableSnapshot` if `is_wide`, and otherwise a `LearnerSnapshot`
    threshold: ThresholdSnapshot | None
    result: Result | None  # None in a copy without the fits
    labels_used: int
    stop_reason: str | None
    id: str | None
    name: str
    design: str
    goal: str
    is_pool: bool
    outcomes: tuple[str, ...]  # in the order declared
    earlier_label_count: int
    budget: int
    pending_count: int
    active_mass: float
    labeler: str | None
    trial: int | None  # the labeler's current trial
    point: Floats | None  # its coordinates
    details: dict[str, str]  # its cells, in a pool
    is_trial_answered: bool  # by someone else
    last_answer: Answer | None  # the labeler's
    release_notice: str
    token: str = field(default_factory=secrets.token_hex)  # identifies its copies

    @classmethod
    def from_experiment(
        cls, experiment: Experiment, labeler: str | None = DEFAULT_LABELER
    ) -> ExperimentStatus:
        """This reserves a trial for `labeler`, unless None, so `experiment` must then be saved."""
        trial = None if labeler is None else Labeler(experiment, labeler).reserve_trial()
        learner, is_pool = experiment.learner, experiment.pool is not None
        site = None if trial is None else experiment.sites[trial - 1]
        snapshot, threshold = _take_snapshots(experiment, site)
        result = learner.result
        return ExperimentStatus(
            snapshot=snapshot,
            threshold=threshold,
            result=result,
            labels_used=result.labels_used,
            stop_reason=result.stop_reason,
            id=experiment.id,
            name=experiment.name,
            design=describe_design(learner),
            goal=describe_threshold_goal(learner),
            is_pool=is_pool,
            outcomes=tuple(map(str, learner.loop.encoding.names)),
            earlier_label_count=experiment.earlier_label_count,
            budget=learner.budget,
            pending_count=len(learner.loop.pending),
            active_mass=_get_active_mass(result, snapshot),
            labeler=labeler,
            trial=trial,
            point=None if site is None else experiment.get_points(site),
            details=describe_pool_row(experiment, site) if is_pool and site is not None else {},
            is_trial_answered=trial in experiment.answers,
            last_answer=None if labeler is None else experiment.get_last_answer(labeler),
            release_notice=experiment.release_notice,
        )

    @property
    def is_wide(self) -> bool:
        return isinstance(self.snapshot, TableSnapshot)

    @property
    def can_take_over(self) -> bool:
        """Whether the run is waiting only for trials that others have reserved."""
        return self.trial is None and self.pending_count > 0 and not self.stop_reason

    @property
    def risk(self) -> float:
        """The estimated excess risk; NaN for a wide pool, and until two classes are observed."""
        risks = self.snapshot.risks if isinstance(self.snapshot, LearnerSnapshot) else np.empty(0)
        return float(risks[-1, 1]) if len(risks) else math.nan


def _get_active_mass(result: Result, snapshot: LearnerSnapshot | TableSnapshot) -> float:
    if isinstance(snapshot, LearnerSnapshot) and not len(snapshot.risks):
        return 1.0
    return result.estimate.active_mass if result.estimate and not result.has_one_class else 1.0


def _take_snapshots(
    experiment: Experiment, site: Any
) -> tuple[LearnerSnapshot | TableSnapshot, ThresholdSnapshot | None]:
    """Return the snapshots that apply to the learner, with `site` as the first pending one."""
    learner = experiment.learner
    if isinstance(learner, PoolLearner) and learner.table is not None:
        table = TableSnapshot.from_learner(learner)
        rows = (
            table.pending if site is None else np.append(site, table.pending[table.pending != site])
        )
        return replace(table, pending=rows), None
    snapshot = LearnerSnapshot.from_learner(learner)
    if site is not None:
        point = experiment.get_points(site)
        others = snapshot.pending[~np.isclose(snapshot.pending, point, 1e-12, 0).all(axis=1)]
        snapshot = replace(snapshot, pending=np.vstack([point, others]))
    if isinstance(learner, ActiveLearner) and experiment.has_threshold:
        return snapshot, ThresholdSnapshot.from_learner(learner, snapshot)
    return snapshot, None


@dataclass(frozen=True, eq=False)
class StoppingAdvice:
    """The quantities of the stopping rule, which are slower to compute than the next trial."""

    status: ExperimentStatus
    stopping_risk: float
    hidden_mass: float
    history: Floats  # (label count, stopping risk), for a subsample of the rounds

    @classmethod
    def from_status(cls, status: ExperimentStatus) -> Self:
        result = status.result
        assert result, "status has no fits"
        history = {}
        for past in subsample_rounds(result.rounds):
            raise_if_cancelled()
            history[past.labels_used] = past.stopping_risk
        if result.latest_round:
            history[result.latest_round.labels_used] = result.stopping_risk
        finite = [item for item in history.items() if math.isfinite(item[1])]
        return cls(status, result.stopping_risk, result.hidden_mass, np.reshape(finite, (-1, 2)))

"""An experiment's file as pages use it: each process keeps one copy of the experiment and its fits.

The fits can be as large as the table, so they stay in the process that made them. A page gets
results without them, and `CachedExperimentFile.restore_status` gives them to a later computation.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from explorer.active import Result
from explorer.active.snapshot import LearnerSnapshot
from explorer.active.table_snapshot import TableSnapshot
from explorer.active.threshold_snapshot import ThresholdSnapshot
from explorer.cancellation import defer_cancellation
from explorer.experiments import Experiment, ExperimentFile
from explorer.experiments.status import ExperimentStatus
from explorer.models.base import WorkerAffinity

MAX_LOCAL_FILE_BYTES = 2_000_000  # a larger experiment is opened in a worker
MAX_WORKER_FILE_COUNT = 8

_open_files: WeakValueDictionary[Path, CachedExperimentFile] = WeakValueDictionary()


class CachedExperimentFile(ExperimentFile):
    """It is pickled as its path, which another process resolves to its own instance."""

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path, name)
        self._statuses: dict[str | None, ExperimentStatus] = {}  # the latest of each labeler

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_in_worker, (self.path, self.name)

    def get_worker_affinity(self, is_large: bool = False) -> WorkerAffinity:
        with suppress(OSError):  # reported when the file is opened
            is_large = is_large or self.path.stat().st_size > MAX_LOCAL_FILE_BYTES
        return WorkerAffinity(str(self.path), is_large)

    def inspect[Value](self, function: Callable[[Experiment], Value]) -> Value:
        """Return `function(experiment)`, which must leave it valid at each cancellation point."""
        # An exception in the block would discard the cached fits.
        with self.editing() as experiment, suppress(CancelledError):
            return function(experiment)
        raise CancelledError

    def load_status(self, labeler: str | None) -> ExperimentStatus:
        """Reserve a trial for `labeler`, and return the status with its fits."""

        def take_status(experiment: Experiment) -> ExperimentStatus:
            fit_rounds(experiment)
            with defer_cancellation():
                status = ExperimentStatus.from_experiment(experiment, labeler)
            self._statuses[labeler] = status
            return status

        return self.inspect(take_status)

    def restore_status(self, status: ExperimentStatus) -> ExperimentStatus:
        """Return `status` with its fits, or the current status if this process lacks them."""
        cached = self._statuses.get(status.labeler)
        if cached is None or cached.token != status.token:
            cached = replace(self.load_status(status.labeler), token=status.token)
            self._statuses[status.labeler] = cached
        return cached

    def _load(self) -> Experiment:
        self._statuses = {}  # they refer to the previous copy of the table
        return super()._load()


def fit_rounds(experiment: Experiment) -> None:
    """Compute the missing fits, with progress reports. This changes nothing that is saved."""
    experiment.learner.loop.get_rounds(include_open=True)


def open_cached_file(path: Path, name: str) -> CachedExperimentFile:
    """Return the instance that this process's sessions share, so that none refits for another."""
    return _open_files.setdefault(path, CachedExperimentFile(path, name))


@lru_cache(MAX_WORKER_FILE_COUNT)  # a worker has no session that would refer to the file
def _open_in_worker(path: Path, name: str) -> CachedExperimentFile:
    return open_cached_file(path, name)


@dataclass(frozen=True)
class OmittedFit:
    """Replaces an estimate. A plot needs only its existence, and the weights of a mixture."""

    weights: dict[str, float] | None = None


def omit_fits(value: Any) -> Any:
    """Return a copy of a status, a snapshot or a plot's values, without the estimates in it."""
    changes: dict[str, Any] = {}
    match value:
        case Result():
            return None
        case LearnerSnapshot():
            changes = {"estimate": value.estimate and OmittedFit()}
        case TableSnapshot():
            estimates = tuple(OmittedFit(estimate.weights) for estimate in value.estimates)
            changes = {"estimates": estimates, "project_rows": None}
        case ThresholdSnapshot():
            changes = {
                "base": omit_fits(value.base),
                "report": replace(value.report, estimate=None),
                "estimates": (OmittedFit(),) * len(value.estimates),
            }
        case _ if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            copies = {name: omit_fits(member) for name, member in members.items()}
            changes = {name: copy for name, copy in copies.items() if copy is not members[name]}
    return replace(value, **changes) if changes else value

"""The operations of one person, identified by a labeler id, on an experiment that others share."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.experiments.experiment import BATCH_SUFFIX, Experiment
from explorer.experiments.trials import Answer


@dataclass(frozen=True)
class Labeler:
    """A person whose current trial changes only through their own actions."""

    experiment: Experiment
    id: str

    @property
    def reserved_trials(self) -> list[int]:
        """The current trial, followed by those that an undo has deferred."""
        return self.experiment.reservations.get(self.id, [])

    def reserve_trial(self) -> int | None:
        """Return the current trial. If there is none, reserve one that nobody else has."""
        return next(iter(self.reserved_trials or self.experiment.ask(1, labeler=self.id)), None)

    def reserve_batch(self, max_count: int) -> list[int]:
        """Return trials to run offline. The current trial is included only if they run out."""
        trials = self.experiment.ask(max_count, labeler=self.id + BATCH_SUFFIX)
        pending = self.experiment.pending_trials
        return [*trials, *(trial for trial in self.reserved_trials if trial in pending)][:max_count]

    def take_over_trial(self) -> None:
        """Reserve the oldest pending trial. Whoever else has reserved it keeps it too."""
        if not self.reserved_trials:
            self.experiment.reservations[self.id] = sorted(self.experiment.pending_trials)[:1]

    def release_finished_trials(self) -> None:
        """Release the trials that others have answered, or all trials if the run has stopped."""
        pending = [] if self.experiment.learner.done else self.experiment.pending_trials
        self.experiment.release_trials(self.id, set(self.reserved_trials) - set(pending))

    def submit_answer(self, trial: int, label: object, point: Floats | None) -> None:
        """Record an answer. In a box, a second run of an answered trial becomes a new trial.

        A browser sends an unacknowledged answer again, so this is idempotent.
        """
        experiment = self.experiment
        previous, parsed = experiment.answers.get(trial), experiment.parse_label(label)
        if previous is None or previous.label is None:
            experiment.answer(trial, label, point, labeler=self.id)
        elif parsed is None:
            pass  # a skip does not remove a label
        elif experiment.pool is not None or point is None:
            experiment.answer(trial, label, labeler=self.id)  # raises if the labels differ
        elif trial in self.reserved_trials or not self._has_answered(point, parsed):
            experiment.check_bounds(point)
            experiment.tell([Answer(None, point, parsed)], labeler=self.id)
        experiment.release_trials(self.id, {trial})

    def undo_answer(self, trial: int) -> None:
        """Undo the answer to `trial`, which must be this labeler's latest."""
        last = self.experiment.get_last_answer(self.id)
        if last is None or last.trial != trial:
            raise ValueError("Another tab has changed the answers, so nothing was undone.")
        self.experiment.undo(self.id)

    def _has_answered(self, point: Floats, label: object) -> bool:
        experiment = self.experiment
        return any(
            labeler == self.id and recorded == label and np.array_equal(site, point)
            for labeler, site, recorded in zip(
                experiment.labelers, *experiment.learner.history, strict=True
            )
        )

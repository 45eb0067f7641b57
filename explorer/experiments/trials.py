"""Trial numbers: the site of each trial, and the trial of each query and answer."""

from collections import defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from explorer.active.journal import JournalEntries
from explorer.active.labels import Label
from explorer.active.matching import UNMATCHED, match_points
from explorer.active.method import Sites
from explorer.active.units import Units
from explorer.experiments.names import SKIP


class Answer(NamedTuple):
    """The label of one trial."""

    trial: int | None  # None for an unqueried site, which `Experiment.tell` numbers
    site: Any  # a point in the user's units, or a row index of the pool
    label: Label | None  # None for a skipped trial

    @property
    def label_text(self) -> str:
        return SKIP if self.label is None else str(self.label)


def is_new_answer(answer: Answer, answers: Mapping[int, Answer]) -> bool:
    """Return whether `answer` is absent from `answers`. Raise if it conflicts with a label."""
    previous = answers.get(answer.trial or 0)
    if previous and previous.label not in (None, answer.label):
        raise ValueError(
            f"Trial {answer.trial} already has the label {previous.label!r}, which is kept. "
            "To change it, use undo or correct."
        )
    return not previous or previous.label != answer.label


class TrialIndex:
    """Numbers sites from 1. A row of a pool has one trial, and a point in a box any number.

    `units` are those of a box, or None for a pool. `sites[n - 1]` is the site of trial n.
    """

    def __init__(self, units: Units | None, sites: Any = ()) -> None:
        self._units = units
        self._trials_by_key: dict[Hashable, list[int]] = defaultdict(list)
        self.sites = self.parse_sites(())
        self.add_trials(self.parse_sites(sites))

    def parse_sites(self, where: Any) -> Sites:
        if self._units:
            return self._units.parse_points(where)
        return np.array(where, dtype=np.int64).reshape(-1)

    def add_trials(self, sites: Sites) -> list[int]:
        """Return a new trial for each site."""
        trials = list(range(len(self.sites) + 1, len(self.sites) + len(sites) + 1))
        for key, trial in zip(self._make_keys(sites), trials, strict=True):
            self._trials_by_key[key].append(trial)
        if len(sites):
            self.sites = np.concatenate([self.sites, sites])
        return trials

    def assign_trials(self, sites: Sites, answered: Container[int]) -> list[int]:
        """Return a trial for each site: in a pool that row's, and in a box an unanswered one."""
        trials: list[int] = []
        assigned: set[int] = set()
        new_indices: list[int] = []
        for index, key in enumerate(self._make_keys(sites)):
            candidates = self._trials_by_key[key]
            unanswered = (n for n in candidates if n not in answered and n not in assigned)
            trial = next(unanswered if self._units else iter(candidates), None)
            if trial is None:
                new_indices.append(index)
                candidates.append(trial := len(self.sites) + len(new_indices))
            assigned.add(trial)
            trials.append(trial)
        if new_indices:
            self.sites = np.concatenate([self.sites, sites[new_indices]])
        return trials

    def number_entries(self, entries: JournalEntries, unavailable: Sequence[int]) -> list[int]:
        """Return a trial for each of `entries`, which come from `Learner.tell`."""
        if not self._units:
            return self.assign_trials(entries.user_sites, ())
        candidates = np.setdiff1d(np.arange(len(self.sites)) + 1, unavailable)
        queries = self._units.to_cube(self.sites[candidates.astype(int) - 1])
        # The learner has already accepted these answers, so the tolerance is loose.
        matches = np.full(len(entries.sites), UNMATCHED)
        matches[entries.is_queried] = match_points(entries.sites[entries.is_queried], queries, 0.5)
        new_trials = iter(self.add_trials(entries.user_sites[matches == UNMATCHED]))
        return [
            next(new_trials) if match == UNMATCHED else int(candidates[match]) for match in matches
        ]

    def _make_keys(self, sites: Sites) -> list[Hashable]:
        if not self._units:
            return list(sites.tolist())
        # `undo` can change a point by a floating-point rounding error.
        return list(map(tuple, self._units.to_cube(sites).round(9).tolist()))

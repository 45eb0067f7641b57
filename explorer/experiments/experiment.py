"""A learner with numbered trials, so that each answer is attributed and recorded exactly once."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Self

import numpy as np
import pandas as pd

from explorer.active import ActiveLearner, Learner, PoolLearner, storage
from explorer.active.labels import MISSING, Label
from explorer.active.loop import check_integer
from explorer.active.matching import ROUNDING_TOLERANCE, UNMATCHED
from explorer.active.method import Sites
from explorer.arrays import Floats
from explorer.experiments import creation, names
from explorer.experiments.names import EXPERIMENT_ID, LABEL, ROW, SKIP
from explorer.experiments.source_table import SourceTable
from explorer.experiments.trial_tables import make_trial_table
from explorer.experiments.trials import Answer, TrialIndex, is_new_answer
from explorer.tables import find_column, has_column
from explorer.tables.layout import format_count

MAX_BATCH_SIZE = 10_000
DEFAULT_LABELER = ""  # the command and Python
BATCH_SUFFIX = "/batch"  # of the labeler id under which a page reserves a batch
_STATE_KEYS = {"id", "title", "trials", "answered", "labelers", "reservations", "imports"}


class Experiment:
    """Trials in a box or among the rows of a table, numbered from 1 in the order of the queries.

    Use `from_ranges` or `from_table` to create one, and `ExperimentFile` to store it.

    Parameters
    ----------
    learner : Learner
    table : SourceTable, optional
        The user's table that a pool was selected from.
    state : mapping, optional
        The result of `serialize_state`. Queries and answers that it lacks are numbered here.

    Attributes
    ----------
    variables : list of str
    pool : ndarray of shape (n_rows, n_features), or None for a box
        For a wide pool it has no columns, and `wide_pool` has the values.
    wide_pool : DataFrame or None
    sites : ndarray
        The site of trial n at index n − 1: a point in the user's units, or a row index.
    answered : list of int
        The trial of each entry of `learner.history`.
    labelers : list of str
        Who gave each entry of `learner.history`: "" for the command and Python.
    reservations : dict of str to list of int
        The trials that each labeler has been given and has not answered.
    imports : list of list of int
        For each batch with unnumbered rows, the trials that those rows became.
    id : str or None
        Identifies the experiment in its batches. It is assigned when the experiment is stored.
    name : str
        What the user calls the experiment, or "". Use `rename` to set it.

    Examples
    --------
    >>> experiment = Experiment.from_ranges([("dose", 0, 10)], ["fail", "pass"], budget=20)
    >>> experiment.ask(2)
    [1, 2]
    >>> experiment.answer(2, "pass")
    >>> experiment.pending_trials
    [1]
    """

    _cached_count: int

    def __init__(
        self,
        learner: Learner,
        table: SourceTable | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        self.learner, state = learner, state or {}
        self.pool = learner.features if isinstance(learner, PoolLearner) else None
        self.wide_pool = learner.table if isinstance(learner, PoolLearner) else None
        self.variables = learner.units.display_names
        names.check_variables(self.variables)
        row_count = 0 if self.pool is None else len(self.pool)
        self.table = table or SourceTable.from_details({ROW: range(1, row_count + 1)})
        self.id: str | None = state.get("id")
        self.reservations: dict[str, list[int]] = dict(state.get("reservations", {}))
        self.imports: list[list[int]] = list(state.get("imports", ()))
        self.release_notice = ""
        self._clear_answer_cache()
        self.rename(state.get("title", ""))
        units = learner.units if self.pool is None else None
        self._index = TrialIndex(units, state.get("trials", ()))
        entry_count = len(learner.loop.journal)
        labelers = storage.resize_list(state.get("labelers", []), entry_count)
        self.labelers: list[str] = [labeler or DEFAULT_LABELER for labeler in labelers]
        answered, trial_count = state.get("answered", [None] * entry_count), len(self.sites)
        self.answered: list[int] = [trial for trial in answered if trial is not None]
        entries, unavailable = learner.loop.journal[len(self.answered) :], self.answered
        self.answered += self._index.number_entries(entries, unavailable + self.pending_trials)
        self._reserve_trials(DEFAULT_LABELER, [n for n in self.pending_trials if n > trial_count])

    @classmethod
    def from_ranges(
        cls,
        variables: Iterable[creation.VariableRange],
        labels: Sequence[str],
        budget: int,
        **settings: Any,
    ) -> Self:
        """Create an experiment whose trials are points in a box.

        Parameters
        ----------
        variables : iterable of (name, low, high)
        labels : sequence of str
            The outcomes. Of two, the second is the positive class.
        budget : int
        **settings
            Passed to `ActiveLearner`.

        Returns
        -------
        Experiment
        """
        return cls(creation.make_box_learner(variables, labels, budget, **settings))

    @classmethod
    def from_table(
        cls,
        table: pd.DataFrame,
        features: Sequence[str] | None,
        labels: Sequence[str] | None,
        budget: int,
        known: str | None = None,
        *,
        keep_cells: bool = True,
        **settings: Any,
    ) -> tuple[Self, tuple[str, ...]]:
        """Create an experiment whose trials are rows of a table.

        Parameters
        ----------
        table : DataFrame
        features : sequence of str or None
            The variables. None selects every column that varies, except identifiers.
        labels : sequence of str or None
            The outcomes. None selects the values of the column `known`, or else "no" and "yes".
        budget : int
        known : str, optional
            A column of existing labels, which spend no budget. The default is "label", if present.
        keep_cells : bool, default True
            Whether batches and predictions repeat the table's row numbers and other columns.
        **settings
            Passed to `PoolLearner`.

        Returns
        -------
        experiment : Experiment
        notes : tuple of str
            Messages for the user about omitted rows and columns.
        """
        if known is None and has_column(table, LABEL):
            known = LABEL
        known = known and find_column(table, known)
        arguments = table, features, labels, budget, known
        learner, rows, notes = creation.make_pool_learner(*arguments, **settings)
        experiment = cls(
            learner, SourceTable.from_frame(table, rows, known) if keep_cells else None
        )
        if not known:
            return experiment, notes
        encoding = learner.loop.encoding
        answers = creation.read_known_answers(encoding, table, known, rows)
        experiment.tell(answers, earlier=True, labeler=storage.TABLE_LABELER)
        note = f"Column {known!r} gave {format_count(len(answers), 'label')}."
        omitted_rows = np.setdiff1d(np.arange(len(table)), rows, assume_unique=True)
        if count := len(creation.find_labeled_cells(encoding, table, known, omitted_rows)[0]):
            note += (
                f" The fit does not use the {format_count(count, 'label')} of the rows left out."
            )
        return experiment, (*notes, note)

    @classmethod
    def from_dict(cls, saved: storage.SavedState, source: str) -> Self:
        """Restore an experiment from a parsed file. Error messages refer to it as `source`."""
        learner: Learner = Learner.from_dict(saved, source)
        names.check_variables(learner.units.display_names)  # a reserved name is not corruption
        extra_keys = learner.extra_keys
        state = {key: extra_keys.pop(key) for key in _STATE_KEYS & extra_keys.keys()}
        with storage.report_corruption(source):
            table = SourceTable(**extra_keys.pop("table")) if "table" in extra_keys else None
            if "details" in extra_keys:
                table = SourceTable.from_details(extra_keys.pop("details"))
            if "answered" in saved and len(saved["answered"]) != len(saved["told"]):
                raise ValueError("'answered' and 'told' differ in length")
            experiment = cls(learner, table, state)
            for trials in experiment.answered, *experiment.reservations.values():
                for trial in trials:
                    experiment.check_trial(trial)
            experiment.get_points(experiment.sites)  # raises for an index outside the pool
            if experiment.pool is not None:
                experiment.table.check_shape(len(experiment.pool))
        experiment.release_notice = storage.describe_release_change(saved)
        return experiment

    def serialize_state(self) -> storage.SavedState:
        """Return the keys that a saved experiment adds to its learner's, except "table"."""
        return {
            "id": self.id,
            "title": self.name,
            "trials": self.sites,
            "answered": self.answered,
            "labelers": self.labelers,
            "reservations": {name: trials for name, trials in self.reservations.items() if trials},
            "imports": self.imports,
        }

    def rename(self, name: str) -> None:
        """Set `name`, which has at most 80 characters."""
        self.name = names.check_experiment_name(name)

    @property
    def has_threshold(self) -> bool:
        return isinstance(self.learner, ActiveLearner) and self.learner.threshold_axis is not None

    @property
    def sites(self) -> Sites:
        return self._index.sites

    @property
    def pending_trials(self) -> list[int]:
        """The trials that have been asked and not answered, parallel to `learner.outstanding`."""
        pending = self.learner.loop.pending
        sites = self.learner.units.from_cube(pending) if self.pool is None else pending
        return self._index.assign_trials(sites, self.answers)

    @property
    def answers(self) -> Mapping[int, Answer]:
        """The latest answer to each answered trial, in chronological order."""
        if trials := self.answered[self._cached_count :]:
            loop = self.learner.loop
            entries = loop.journal[self._cached_count : len(self.answered)]
            sites, labels = entries.user_sites.copy(), loop.encoding.decode(entries.codes)
            for trial, site, label in zip(trials, sites, labels, strict=True):
                self._answers.pop(trial, None)
                self._answers[trial] = Answer(trial, site, label)
            self._cached_count = len(self.answered)
        return self._answers

    @property
    def earlier_label_count(self) -> int:
        """The number of labels that were not charged to the budget."""
        label_count = np.count_nonzero(self.learner.loop.journal[:].codes != MISSING)
        return int(label_count) - self.learner.labels_used

    def ask(
        self, max_count: int | None = None, *, fresh: bool = False, labeler: str = DEFAULT_LABELER
    ) -> list[int]:
        """Return the trials to run next. Pending trials come first, so a retry loses none.

        Parameters
        ----------
        max_count : int, optional
            The default is all pending trials or, if there are none, the next round.
        fresh : bool, default False
            Whether to exclude the pending trials.
        labeler : str, default ""
            Who the trials are reserved for. Trials that others have reserved are excluded, except
            that the default labeler receives them if the run cannot continue otherwise.

        Returns
        -------
        list of int
            Trial numbers. The list is empty when the run has stopped.
        """
        if max_count is not None:
            check_integer("The number of trials", max_count, 1, MAX_BATCH_SIZE)
        all_pending = self.pending_trials
        pending = [] if fresh or self.learner.done else all_pending
        excluded = self.find_foreign_trials(labeler)
        trials = [trial for trial in pending if trial not in excluded][:max_count]
        if not trials or max_count not in (None, len(trials)):
            self.learner.loop.ask(max_count and max_count - len(trials))
            trials += self.pending_trials[len(all_pending) :]
        self._reserve_trials(labeler, trials)
        return trials or (pending[:max_count] if labeler == DEFAULT_LABELER else [])

    def find_foreign_trials(self, labeler: str = DEFAULT_LABELER) -> set[int]:
        """Return the trials that others have reserved and `labeler` has not."""
        reserved = {trial for trials in self.reservations.values() for trial in trials}
        return reserved - set(self.reservations.get(labeler, ()))

    def release_trials(self, labeler: str, trials: Set[int]) -> None:
        reserved = self.reservations.get(labeler, [])
        self.reservations[labeler] = [trial for trial in reserved if trial not in trials]

    def answer(
        self,
        trial: int,
        label: object,
        point: Floats | None = None,
        *,
        labeler: str = DEFAULT_LABELER,
    ) -> None:
        """Record the label of a trial. Repeating the same answer has no effect.

        Parameters
        ----------
        trial : int
        label : str, number or bool
            One of the outcomes, or "skip".
        point : ndarray of shape (n_features,), optional
            Where the trial was run, if that differs from the query.
        labeler : str, default ""
            Who gives the answer, and may undo it.

        Raises
        ------
        ValueError
            If the trial already has another label, or a label at another point.
        """
        self.check_trial(trial)
        parsed, answers = self.parse_label(label), self.answers
        site = self.sites[trial - 1]
        if point is not None and parsed is not None:
            if self.pool is not None:
                raise ValueError("point must be None, because a table's row has fixed values.")
            site = self._index.parse_sites(point)[0]
            self.check_bounds(site)
        if is_new_answer(answer := Answer(trial, site, parsed), answers):
            self.tell([answer], labeler=labeler)
        elif point is not None and not np.array_equal(site, answers[trial].site):
            raise ValueError(f"Trial {trial} already has a label, at other settings.")

    def tell(
        self, answers: Sequence[Answer], earlier: bool = False, labeler: str = DEFAULT_LABELER
    ) -> list[int]:
        """Pass validated `answers` to the learner, atomically, and return their trials."""
        if not answers:
            return []
        loop, pending = self.learner.loop, {n: index for index, n in enumerate(self.pending_trials)}
        matches = np.array([pending.pop(answer.trial or 0, UNMATCHED) for answer in answers])
        user_sites = sites = self._index.parse_sites([answer.site for answer in answers])
        if self.pool is None:
            sites = self.learner.units.to_cube(user_sites)
            if loop.method.has_strict_rounds:  # it accepts a rounded query, but no other point
                queried = np.flatnonzero(matches != UNMATCHED)
                offsets = np.abs(sites[queried] - loop.pending[matches[queried]])
                matches[queried[offsets.max(axis=1) > ROUNDING_TOLERANCE]] = UNMATCHED
        labels = [answer.label for answer in answers]
        loop.tell(user_sites, sites, labels, earlier, matches=matches)
        new_sites, index = user_sites[[not answer.trial for answer in answers]], self._index
        new_trials = iter(
            index.add_trials(new_sites) if self.pool is None else index.assign_trials(new_sites, ())
        )
        trials = [answer.trial or next(new_trials) for answer in answers]
        self.answered += trials
        self.labelers += [labeler] * len(trials)
        for name in list(self.reservations):
            # A trial that is on another person's screen stays there until they respond.
            if name in (labeler, DEFAULT_LABELER) or name.endswith(BATCH_SUFFIX):
                self.release_trials(name, set(trials))
        return trials

    def get_last_answer(self, labeler: str = DEFAULT_LABELER) -> Answer | None:
        """Return the latest answer of `labeler` that nobody has superseded."""
        superseded = set()
        for trial, name in zip(reversed(self.answered), reversed(self.labelers), strict=True):
            if name == labeler and trial not in superseded:
                return self.answers[trial]
            superseded.add(trial)
        return None

    def undo(self, labeler: str = DEFAULT_LABELER) -> Answer:
        """Remove and return the last answer of `labeler`. A queried trial is pending again."""
        last = self.get_last_answer(labeler)
        if last is None or last.trial is None:
            suffix = " Labels from the table or from other people are kept." * bool(self.answered)
            raise ValueError(f"There is no answer to undo.{suffix}")
        for index in reversed(range(len(self.answered))):
            if (self.answered[index], self.labelers[index]) == (last.trial, labeler):
                self._remove_entry(index)
        if last.trial in self.pending_trials:
            self.release_trials(labeler, {last.trial})
            self.reservations[labeler].insert(0, last.trial)
        return last

    def correct(self, trial: int, label: object, *, labeler: str = DEFAULT_LABELER) -> None:
        """Replace the label of `trial` with `label`, and keep all later answers."""
        self.check_trial(trial)
        parsed = self.parse_label(label)
        if trial not in self.answers or self.answers[trial].label is None:
            self.answer(trial, label, labeler=labeler)
            return
        if parsed is None:
            raise ValueError(f"Trial {trial} has a label, which can be changed but not removed.")
        saved = self.learner.to_dict()
        saved["labels"][len(self.answered) - 1 - self.answered[::-1].index(trial)] = parsed
        self._replace_learner(saved)

    def extend(self, label_count: int) -> None:
        """Add `label_count` labels to the budget."""
        check_integer("The new budget", self.learner.budget + label_count, 1, creation.MAX_BUDGET)
        self.learner.extend(label_count)

    def make_batch(self, trials: Sequence[int]) -> pd.DataFrame:
        """Return `trials` as a table with the experiment's id and an empty label column."""
        table = make_trial_table(self, trials, self.sites[np.array(trials, dtype=int) - 1], None)
        if self.id:
            table.insert(table.shape[1] - 1, EXPERIMENT_ID, self.id)
        return table

    def history(self) -> pd.DataFrame:
        """Return all answers, in the format of a batch."""
        answers = self.answers
        labels = [SKIP if answer.label is None else answer.label for answer in answers.values()]
        sites = self._index.parse_sites([answer.site for answer in answers.values()])
        return make_trial_table(self, list(answers), sites, labels)

    def get_points(self, sites: Sites) -> Floats:
        return sites if self.pool is None else self.pool[sites]

    def check_trial(self, trial: float) -> None:
        if not (1 <= trial <= len(self.sites) and trial % 1 == 0):
            raise ValueError(f"There is no trial {trial:g}; {len(self.sites):,} have been asked.")

    def check_bounds(self, point: Floats) -> None:
        lows, highs = self.learner.units.low, self.learner.units.high
        for name, value, low, high in zip(self.variables, point, lows, highs, strict=True):
            if not low <= value <= high:
                raise ValueError(f"{name!r} is {value:g}, outside {low:g} to {high:g}.")

    def parse_label(self, value: object) -> Label | None:
        """Return the class that `value` denotes, or None for a skip."""
        return names.parse_label(self.learner.loop.encoding, value)

    def is_unlabeled(self, cell: str) -> bool:
        return names.is_unlabeled(self.learner.loop.encoding, cell)

    def denotes_label(self, cell: object, label: Label | None) -> bool:
        try:
            return cell == label or (cell != "" and self.parse_label(cell) == label)
        except ValueError:
            return False

    def _reserve_trials(self, labeler: str, trials: list[int]) -> None:
        reserved = self.reservations.get(labeler, [])
        self.reservations[labeler] = list(dict.fromkeys(reserved + trials))

    def _replace_learner(self, saved: storage.SavedState) -> None:
        self.learner = Learner.from_dict(saved, estimator=self.learner.estimator)
        self._clear_answer_cache()

    def _clear_answer_cache(self) -> None:
        self._answers: dict[int, Answer] = {}
        self._cached_count = 0  # of the entries that `_answers` reflects

    def _remove_entry(self, index: int) -> None:
        """Remove entry `index` of the journal, and make its query, if any, pending again."""
        query, loop = self.sites[[self.answered[index] - 1]], self.learner.loop
        query = self.learner.units.to_cube(query) if self.pool is None else query
        was_queried, pending = loop.journal[index:].is_queried[0], loop.pending
        if index == len(self.answered) - 1:
            loop.undo()
            self._clear_answer_cache()
        else:
            self._replace_learner(storage.remove_answer(self.learner.to_dict(), index))
        del self.answered[index], self.labelers[index]
        self.learner.loop.pending = np.concatenate([query, pending]) if was_queried else pending

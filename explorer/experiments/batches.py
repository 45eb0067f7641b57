"""Atomic import of a batch: a table of trials with a label column."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explorer.active.labels import Label
from explorer.active.matching import ROUNDING_TOLERANCE, UNMATCHED, match_points
from explorer.active.units import Units
from explorer.arrays import Bools, Floats, Ints
from explorer.experiments.experiment import DEFAULT_LABELER, Experiment
from explorer.experiments.names import EXPERIMENT_ID, LABEL, ROW, TRIAL, read_label_cells
from explorer.experiments.trial_tables import get_details, round_points
from explorer.experiments.trials import Answer, is_new_answer
from explorer.label_keys import make_label_key
from explorer.problems.marginal import MAX_DIMENSION
from explorer.tables import describe_row, find_column, has_column, read_number_column, read_table
from explorer.tables.columns import format_names
from explorer.tables.layout import format_count
from explorer.tables.values import AmbiguousDecimalError

type ObservationKey = tuple[Label | None, ...]  # the label and the rounded point

MIN_FOREIGN_ROW_COUNT = 3  # of a batch without an id, to attribute it to another experiment
_PRINT_TOLERANCE = 1e-6  # as a fraction of a variable's range
_ROUNDING_STEPS = 10.0 ** np.arange(-15, 16)[:, None]
# Row categories, worded to follow a row count in the report.
_UNLABELED = "had no label yet"
_MODIFIED = "had other settings than were asked, and went in as given"
_REPEATED = "had been recorded before"
_REPLICATED = "repeated an earlier point and label, as a replicate"


def read_batch(
    experiment: Experiment, source: Path | bytes, name: str | None = None, **options: Any
) -> pd.DataFrame:
    """Call `read_table`, and resolve an ambiguous decimal separator by matching the trials."""
    try:
        return read_table(source, name, **options)
    except AmbiguousDecimalError:
        candidates = []
        for decimal in ".,":
            with suppress(ValueError):
                options["decimal"] = decimal
                table = read_table(source, name, **options)
                batch = ParsedBatch(experiment, table).collect_answers()
                candidates.append((int(batch.find_distant_values().sum()), table))
        tables_by_distant_count = dict(candidates)
        is_tie = len(tables_by_distant_count) < len(candidates)
        if not candidates or (is_tie and experiment.wide_pool is None):  # its values are not used
            raise
        return tables_by_distant_count[min(tables_by_distant_count)]


def record_batch(
    experiment: Experiment,
    table: pd.DataFrame,
    earlier: bool = False,
    *,
    column: str = LABEL,
    replicates: bool = False,
    labeler: str = DEFAULT_LABELER,
) -> list[str]:
    """Record the labels of a batch: all of them or, if any row is invalid, none.

    Parameters
    ----------
    experiment : Experiment
    table : DataFrame
        A row identifies its trial by the column "trial", or else by "row" in a pool and by the
        variables in a box. A trial that was run at another point is recorded at that point.
        Recording a table again adds only the rows that have been added to it.
    earlier : bool, default False
        Whether this is existing data, which spends no budget and whose trial numbers are ignored.
    column : str, default "label"
        The column with the labels.
    replicates : bool, default False
        Whether unnumbered rows are new runs even if they equal recorded answers.
    labeler : str, default ""
        Who gives the answers, and may undo them.

    Returns
    -------
    list of str
        A report for the user.
    """
    batch = ParsedBatch(experiment, table, earlier, column)
    if not len(batch.labeled_rows):
        raise ValueError(f"Column {column!r} is empty. Fill it in, and save the file first.")
    batch.collect_answers(replicates)
    trials = experiment.tell(batch.new_answers, earlier, labeler)
    if batch.unnumbered_indices:
        imported = {*batch.repeated_trials, *(trials[i] for i in batch.unnumbered_indices)}
        others = [old for old in experiment.imports if not imported.issuperset(old)]
        experiment.imports = [*others, sorted(imported)]
    label_count = sum(answer.label is not None for answer in batch.new_answers)
    ignored = format_names(batch.extra_columns, 8)
    return [
        *table.attrs.get("notes", ()),
        f"Recorded {format_count(label_count, 'label')}.",
        *(f"{format_count(count, 'row')} {text}." for text, count in (+batch.row_counts).items()),
        *([f"Columns that were not recorded: {ignored}."] if ignored else []),
    ]


def _select_compared_columns(experiment: Experiment) -> tuple[list[str], Units, Floats | None]:
    """Return the names, ranges and pool of the variables by which a batch's rows are checked."""
    if (pool := experiment.wide_pool) is None:
        return experiment.variables, experiment.learner.units, experiment.pool
    axes = [axis for axis, dtype in enumerate(pool.dtypes) if dtype.kind in "iuf"][:MAX_DIMENSION]
    values = pool.iloc[:, axes].to_numpy(float, na_value=np.nan)
    units = Units(np.fmin.reduce(values), np.fmax.reduce(values), None)
    return [experiment.variables[axis] for axis in axes], units, values


class ParsedBatch:
    """The answers that `table` would add to `experiment`, which is not modified."""

    def __init__(
        self,
        experiment: Experiment,
        table: pd.DataFrame,
        earlier: bool = False,
        column: str = LABEL,
    ) -> None:
        self.experiment, self.answers, self.table = experiment, dict(experiment.answers), table
        self.is_earlier = earlier
        self.variables, self.units, self.pool = _select_compared_columns(experiment)
        self.cells = read_label_cells(table, column).to_numpy(object)
        is_unlabeled = cache(experiment.is_unlabeled)
        self.labeled_rows = np.flatnonzero([not is_unlabeled(cell) for cell in self.cells])
        self.trials, self.row_numbers, *columns = (
            read_number_column(table, name)
            if has_column(table, name) and not (earlier and name == TRIAL)
            else np.full(len(table), np.nan)
            for name in [TRIAL, ROW, *self.variables]
        )
        self.points = np.reshape(columns, (len(columns), len(table))).T
        self.numbered_rows = np.flatnonzero(np.isin(self.trials - 1, range(len(experiment.sites))))
        trial_indices = self.trials[self.numbered_rows].astype(int) - 1
        self.queries = self._get_points(experiment.sites[trial_indices])
        expected = [TRIAL, EXPERIMENT_ID, LABEL, column, *experiment.variables]
        expected += [] if experiment.pool is None else [*get_details(experiment, [])]
        present = {
            find_column(table, name)
            for name in expected
            if name in table or has_column(table, name)
        }
        self.extra_columns = [n for n in table.columns if n not in present and table[n].count()]
        self.row_counts = Counter({_UNLABELED: len(table) - len(self.labeled_rows)})
        self.new_answers: list[Answer] = []
        self.unnumbered_indices: list[int] = []  # into `new_answers`; only in a box
        self.repeated_trials: list[int] = []  # that unnumbered rows were recorded as before

    @classmethod
    def has_unrecorded_input(cls, experiment: Experiment, table: pd.DataFrame) -> bool:
        """Return whether `table` has a new answer, or any edit in an unanswered row."""
        batch = cls(experiment, table)
        if len(batch.labeled_rows) and batch.collect_answers().new_answers:
            return True
        is_open = ~np.isin(batch.trials, list(batch.answers))
        is_open[batch.labeled_rows] = False
        if table[batch.extra_columns][is_open].count().any():
            return True
        if batch._find_foreign_ids():
            return False
        rows = batch.numbered_rows[is_open[batch.numbered_rows]]
        if experiment.pool is not None:
            details = get_details(experiment, experiment.sites[batch.trials[rows].astype(int) - 1])
            for name in details.keys() & set(table.columns):
                cells = read_label_cells(table, name).iloc[rows].tolist()
                if cells != [str(cell).strip() for cell in details[name]]:
                    return True
        is_edited = ~batch._is_equal(batch.points[batch.numbered_rows], batch.queries).all(axis=1)
        return bool(is_open[batch.numbered_rows[is_edited]].any())

    def collect_answers(self, replicates: bool = False) -> ParsedBatch:
        """Fill in `new_answers` and `row_counts`. Raise ValueError if the batch is invalid."""
        if not self.is_earlier:
            self._check_origin()
            if self.experiment.wide_pool is None:
                self._check_renamed_variables()
        experiment, parse_label = self.experiment, cache(self.experiment.parse_label)
        unnumbered: dict[int, Answer] = {}
        if experiment.pool is not None:
            self.trial_by_site = {site: n for n, site in enumerate(experiment.sites.tolist(), 1)}
            row_numbers = experiment.table.get_row_numbers(range(len(experiment.pool)))
            self.site_by_row_number = {float(n): site for site, n in enumerate(row_numbers)}
        for index in self.labeled_rows.tolist():
            with self._locate_error(index):
                label, point, trial = parse_label(self.cells[index]), self.points[index], None
                if not np.isnan(self.trials[index]):
                    experiment.check_trial(self.trials[index])
                    trial = int(self.trials[index])
                if experiment.pool is not None:
                    self._add_pool_row(trial, self.row_numbers[index], point, label)
                elif trial:
                    self._add_numbered_point(trial, point, label)
                else:
                    for name in np.array(experiment.variables)[np.isnan(point)].tolist():
                        raise ValueError(f"A label needs a value for {name!r}, or a trial number.")
                    experiment.check_bounds(point)
                    unnumbered[index] = Answer(None, point, label)
        if unnumbered:
            self._add_unnumbered_points(unnumbered, replicates)
        return self

    def find_distant_values(self) -> Bools:
        """Return which values of the numbered rows are neither near their query nor it rounded."""
        points = self.points[self.numbered_rows]
        tolerances = ROUNDING_TOLERANCE * self.units.compute_local_ranges(self.queries)
        is_distant: Bools = np.abs(points - self.queries) > tolerances
        for index in np.flatnonzero(is_distant.any(axis=1)):
            is_distant[index] &= ~self._is_rounded(points[index], self.queries[index])
        return is_distant

    def _get_points(self, sites: Any) -> Any:
        return sites if self.pool is None else self.pool[sites]

    @contextmanager
    def _locate_error(self, index: int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            location = describe_row(self.table, index)
            raise ValueError(f"In {location}: {error} Nothing was recorded.") from None

    def _read_ids(self) -> set[str]:
        if not has_column(self.table, EXPERIMENT_ID):
            return set()
        return set(map(make_label_key, read_label_cells(self.table, EXPERIMENT_ID).unique())) - {""}

    def _find_foreign_ids(self) -> list[str]:
        return sorted(self._read_ids() - {self.experiment.id})

    def _check_origin(self) -> None:
        own_id = self.experiment.id
        if foreign_ids := self._find_foreign_ids():
            raise ValueError(
                f"This batch is from another experiment: its {EXPERIMENT_ID} is "
                f"{foreign_ids[0]!r}, not {own_id!r}. Nothing was recorded."
            )
        if self._read_ids() or len(self.numbered_rows) < MIN_FOREIGN_ROW_COUNT:
            return
        is_distant = self.find_distant_values().all(axis=1)
        for index in np.flatnonzero(is_distant):  # a recorded edit is no evidence
            row = self.numbered_rows[index]
            if previous := self.answers.get(int(self.trials[row])):
                recorded = self._get_points(previous.site)
                is_distant[index] = not self._is_rounded(self.points[row], recorded).all()
        if is_distant.mean() > 0.5 and self.experiment.pool is None:
            remedy = f" If not, add a column {EXPERIMENT_ID!r} with the value {own_id}."
            raise ValueError(
                "Most rows have none of the settings of their trial. Is the file from another "
                f"experiment?{remedy if own_id else ''} Nothing was recorded."
            )

    def _check_renamed_variables(self) -> None:
        """Raise ValueError if an extra column may hold the settings of a missing variable."""
        rows, numbers = self.numbered_rows, {}
        for name in self.extra_columns if len(rows) else ():
            with suppress(ValueError):
                numbers[name] = read_number_column(self.table, name)[rows]
        missing = {}
        for axis, name in enumerate(self.experiment.variables):
            if len(rows) and np.isnan(self.points[rows, axis]).all():
                tolerances = _PRINT_TOLERANCE * self.units.compute_local_ranges(self.queries)
                for other, values in numbers.items():
                    if (np.abs(values - self.queries[:, axis]) <= tolerances[:, axis]).all():
                        del numbers[other]  # renamed but not edited, so nothing is lost
                        break
                else:
                    missing[axis] = name
        for axis, name in missing.items():
            low, high = self.units.low[axis], self.units.high[axis]
            for other in self.extra_columns:
                values = numbers.get(other, np.array([np.inf]))
                is_in_range = not ((values < low) | (values > high)).any()
                words = set(re.findall(r"[^\W_]+", str(other).casefold()))
                has_similar_name = make_label_key(name) in words
                if (
                    has_similar_name
                    or is_in_range
                    or (other in numbers and len(numbers) >= len(missing))
                ):
                    raise ValueError(
                        f"The batch has no values for {name!r}, but has a column {other!r}. Name "
                        f"that column {name!r} if it holds the settings, and otherwise remove it. "
                        "Or is the file from another experiment? Nothing was recorded."
                    )

    def _add_numbered_point(self, trial: int, point: Floats, label: Label | None) -> None:
        site, previous = self.experiment.sites[trial - 1], self.answers.get(trial)
        if label is not None:
            # A value that rounding moved out of bounds is replaced by the queried value.
            is_outside = (point < self.units.low) | (point > self.units.high)
            uses_query = self._is_equal(point, site)
            if is_outside.any():
                uses_query |= is_outside & self._is_rounded(point, site)
            given, site = point, np.where(uses_query, site, point)
            if previous and previous.label is not None:
                is_same = self._is_rounded(given, previous.site)
                is_same |= uses_query & self._is_rounded(previous.site, site)
                if not is_same.all():
                    raise ValueError(
                        f"Trial {trial} already has a label, at other settings. If this is another "
                        "run, leave its trial number empty."
                    )
            else:
                self.experiment.check_bounds(site)
                self.row_counts[_MODIFIED] += not uses_query.all()
        self._add_answer(Answer(trial, site, label))

    def _add_unnumbered_points(self, rows: dict[int, Answer], replicates: bool) -> None:
        """Add the `rows`, by table index, that an earlier version of this table did not contain."""
        keys = dict(zip(rows, self._make_keys(list(rows.values())), strict=True))
        recorded = dict(zip(self.answers, self._make_keys([*self.answers.values()]), strict=True))
        counts, repeated_trials = Counter(keys.values()), set[int]()
        for imported in () if replicates else self.experiment.imports:
            trials = [trial for trial in imported if trial in recorded]
            if Counter(recorded[trial] for trial in trials) <= counts:
                repeated_trials.update(trials)
        self.repeated_trials = sorted(repeated_trials)
        repeat_counts = Counter(recorded[trial] for trial in repeated_trials)
        other_keys = {key for trial, key in recorded.items() if trial not in repeated_trials}
        for index, key in keys.items():
            if repeat_counts[key]:
                repeat_counts[key] -= 1
                self.row_counts[_REPEATED] += 1
                del rows[index]
        recorded_keys, matches = set(recorded.values()), self._match_pending(np.array([*rows], int))
        for (index, answer), trial in zip(rows.items(), matches, strict=True):
            if keys[index] in other_keys and not (trial or replicates):
                with self._locate_error(index):
                    raise ValueError(
                        "An answer with these settings and this label is already recorded. Remove "
                        "the rows that were told before. To record new runs that repeat old ones, "
                        "append them to the file that was told, or use `tell --replicates`."
                    )
            self.row_counts[_REPLICATED] += keys[index] in recorded_keys
            self.unnumbered_indices.append(len(self.new_answers))
            self._add_answer(answer._replace(trial=trial))

    def _match_pending(self, rows: Ints) -> list[int | None]:
        """Return the pending trial at the point of each of the unnumbered `rows`, or None."""
        pending = [] if self.is_earlier else self.experiment.pending_trials
        pending = [trial for trial in pending if trial not in self.answers]
        queries = self.experiment.sites[np.array(pending, dtype=int) - 1]
        matches = match_points(self.units.to_cube(self.points[rows]), self.units.to_cube(queries))
        return [None if match == UNMATCHED else pending[match] for match in matches]

    def _add_pool_row(
        self, trial: int | None, row_number: float, point: Floats, label: Label | None
    ) -> None:
        if not trial and np.isnan(row_number):
            raise ValueError(f"A label needs a number in column {TRIAL!r} or {ROW!r}.")
        site: Any = self.site_by_row_number.get(row_number)
        if trial and (np.isnan(row_number) or site == self.experiment.sites[trial - 1]):
            site = int(self.experiment.sites[trial - 1])
        elif trial:
            site = None
        if site is None or not self._is_rounded(point, self._get_points(site)).all():
            raise ValueError(
                "The values are not those of this row of the experiment. Is the file from "
                "another experiment, or was one column sorted without the others?"
            )
        if trial := self.trial_by_site.get(site):
            self._add_answer(Answer(trial, site, label))
        elif (placeholder := -1 - site) not in self.answers:  # `tell` assigns its number
            self.answers[placeholder] = Answer(None, site, label)
            self._add_answer(self.answers[placeholder])
        elif self.answers[placeholder].label != label:
            raise ValueError("This row is given twice, with different labels.")

    def _add_answer(self, answer: Answer) -> None:
        if not is_new_answer(answer, self.answers):
            self.row_counts[_REPEATED] += 1
            return
        if answer.trial:
            self.answers[answer.trial] = answer
        self.new_answers.append(answer)
        self.row_counts["skipped a trial"] += answer.label is None

    def _is_equal(self, values: Floats, exact: Floats) -> Bools:
        """Return which `values` are NaN, or equal `exact` to the precision of a batch."""
        tolerances = _PRINT_TOLERANCE * self.units.compute_local_ranges(exact)
        is_equal: Bools = ~(np.abs(values - exact) > tolerances)
        return is_equal

    def _is_rounded(self, values: Floats, exact: Floats) -> Bools:
        """Return which `values` are NaN, or are `exact` rounded to some power of ten."""
        if (is_equal := self._is_equal(values, exact)).all():
            return is_equal
        steps = _ROUNDING_STEPS
        is_multiple = np.isclose(np.round(values / steps) * steps, values, rtol=1e-12, atol=0)
        tolerances = steps / 2 + _PRINT_TOLERANCE * self.units.compute_local_ranges(exact)
        is_rounded = is_multiple & (np.abs(values - exact) <= tolerances)
        is_rounded &= np.maximum(np.abs(values), 1) >= steps
        return np.asarray(is_equal | is_rounded.any(axis=0))

    def _make_keys(self, answers: list[Answer]) -> list[ObservationKey]:
        points = np.reshape([answer.site for answer in answers], (-1, self.units.dimension))
        rounded = round_points(self.units, points).tolist()
        return [(answer.label, *point) for answer, point in zip(answers, rounded, strict=True)]

"""The learner of a new experiment, from the user's ranges or table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from explorer.active import ActiveLearner, PoolLearner
from explorer.active.labels import Label, LabelEncoding
from explorer.active.loop import check_integer
from explorer.arrays import Ints
from explorer.experiments import names
from explorer.experiments.features import (
    are_features_narrow,
    describe_omitted_columns,
    is_narrow_method,
    list_default_features,
    read_wide_pool,
)
from explorer.experiments.trials import Answer
from explorer.tables import describe_row, find_column, select

MAX_BUDGET = 100_000
MAX_POOL_SIZE = 1_000_000
MAX_POOL_BYTES = 300_000_000  # saving and loading take over ten times as much
WIDE_METHOD = "mixture"

type VariableRange = tuple[str, float, float]


def make_box_learner(
    variables: Iterable[VariableRange], labels: Sequence[str], budget: int, **settings: Any
) -> ActiveLearner:
    bounds = [(names.normalize_name(name), (low, high)) for name, low, high in variables]
    names.check_variables([name for name, _ in bounds])
    return ActiveLearner(dict(bounds), **_make_arguments(labels, budget), **settings)


def check_pool_size(table: pd.DataFrame) -> None:
    if len(table) > MAX_POOL_SIZE:
        raise ValueError(f"An experiment can have {MAX_POOL_SIZE:,} rows, not {len(table):,}.")
    if (byte_count := table.memory_usage(index=False, deep=True).sum()) > MAX_POOL_BYTES:
        raise ValueError(
            f"An experiment's table can take {MAX_POOL_BYTES:,} bytes in memory, not "
            f"{byte_count:,}. Remove the columns that you do not need."
        )


def make_pool_learner(
    table: pd.DataFrame,
    features: Sequence[str] | None,
    labels: Sequence[str] | None,
    budget: int,
    known: str | None,
    **settings: Any,
) -> tuple[PoolLearner, Ints, tuple[str, ...]]:
    """Return the learner, the index in `table` of each row of its pool, and notes for the user."""
    check_pool_size(table)
    if not features and is_narrow_method(settings.get("method")):
        unreserved = [name for name in table if name != known and not names.is_reserved(name)]
        features = select(table[unreserved]).features
    columns = [*dict.fromkeys(find_column(table, name) for name in features or ())]
    columns = columns or list_default_features(table, known)
    if not columns:
        raise ValueError("The table has no column that varies, other than identifiers and labels.")
    if known in columns:
        raise ValueError(f"Column {known!r} cannot be both a variable and the known labels.")
    labels = labels or names.infer_outcomes(table, known) or names.DEFAULT_OUTCOMES
    notes = [] if features else describe_omitted_columns(table, columns, known)
    arguments, method = _make_arguments(labels, budget) | settings, settings.get("method")
    if is_narrow_method(method) or are_features_narrow(table, columns):
        selection = select(table, columns)
        pool = pd.DataFrame(selection.X, columns=list(selection.features))
        if (learner := PoolLearner(pool, **arguments)).table is None:
            return learner, selection.rows, (*selection.notes, *notes)
    arguments["method"] = method or WIDE_METHOD
    learner = PoolLearner(read_wide_pool(table, columns), **arguments)
    return learner, np.arange(len(table)), (*table.attrs.get("notes", ()), *notes, *learner.notes)


def find_labeled_cells(
    encoding: LabelEncoding, table: pd.DataFrame, column: str, rows: Ints
) -> tuple[Ints, list[str]]:
    """Return the indices in `rows` of those that have a label in `column`, and its text."""
    cells = names.read_label_cells(table, column).iloc[rows]
    is_labeled = ~cells.isin([c for c in cells.unique() if names.is_unlabeled(encoding, c)])
    return np.flatnonzero(is_labeled), cells[is_labeled].tolist()


def read_known_answers(
    encoding: LabelEncoding, table: pd.DataFrame, column: str, pool_rows: Ints
) -> list[Answer]:
    """Return an answer for each row of the pool that has a label in `column`."""
    answers: list[Answer] = []
    labels_by_cell: dict[str, Label | None] = {}
    for row, cell in zip(*find_labeled_cells(encoding, table, column, pool_rows), strict=True):
        try:
            if cell not in labels_by_cell:
                labels_by_cell[cell] = names.parse_label(encoding, cell)
            answers.append(Answer(None, row, labels_by_cell[cell]))
        except ValueError as error:
            location = describe_row(table, pool_rows[row])
            raise ValueError(f"In {location}, column {column!r}: {error}") from None
    return answers


def _make_arguments(labels: Sequence[str], budget: int) -> dict[str, Any]:
    classes = names.check_outcomes(labels)
    budget = check_integer("The budget", budget, 1, MAX_BUDGET)
    positive = classes[1] if len(classes) == 2 else None
    return {"budget": budget, "classes": classes, "positive": positive}

"""The ranges and outcomes that a table of trials from elsewhere implies."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from explorer.experiments.creation import VariableRange
from explorer.experiments.names import LABEL, infer_outcomes, is_reserved
from explorer.label_keys import make_label_key
from explorer.problems.marginal import MAX_DIMENSION
from explorer.tables import find_column, has_column, read_number_column
from explorer.tables.column_types import is_numeric_column

# These sort before their opposites, and are the positive outcome all the same.
_POSITIVE_WORDS = {"correct", "detected", "hit", "right", "broken", "dead", "died", "heard", "seen"}
_OUTCOME_NAMES = {"outcome", "response", "result", "answer", "resp", *_POSITIVE_WORDS}


def find_outcome_column(table: pd.DataFrame, excluded: Sequence[str] = ()) -> str:
    """Return the column "label", or else the last one with a fitting name, two values or words."""
    if has_column(table, LABEL):
        return find_column(table, LABEL)
    excluded_keys = set(map(make_label_key, excluded))
    ranks: dict[str, tuple[bool, bool, bool]] = {}
    for name in table.columns[::-1]:
        key, count = make_label_key(name), len(infer_outcomes(table, name))
        rank = key in _OUTCOME_NAMES, count == 2, table[name].dtype.kind == "O"
        if count and any(rank) and key not in excluded_keys:
            ranks[str(name)] = rank
    if not ranks:
        raise ValueError(f"No column holds outcomes. Name the column of outcomes {LABEL!r}.")
    return max(ranks, key=ranks.__getitem__)


def infer_trial_outcomes(table: pd.DataFrame, column: str) -> list[str]:
    """Return the outcomes in `column` as `infer_outcomes` does, with a word for success last."""
    outcomes = infer_outcomes(table, column)
    if len(outcomes) == 2:
        outcomes.sort(key=lambda outcome: make_label_key(outcome) in _POSITIVE_WORDS)
    return outcomes


def infer_ranges(
    table: pd.DataFrame, column: str, features: Sequence[str] = ()
) -> list[VariableRange]:
    """Return the range of each of `features`, by default of the first numeric columns."""
    outcome_name = find_column(table, column)
    names = (name for name in table.columns if name != outcome_name and not is_reserved(name))
    numeric = list(islice(filter(partial(is_numeric_column, table), names), MAX_DIMENSION))
    if not (features := [find_column(table, name) for name in features] or numeric):
        raise ValueError("This table has no column of settings, which are numbers that vary.")
    columns = {name: read_number_column(table, name) for name in features}
    return [(name, float(np.nanmin(x)), float(np.nanmax(x))) for name, x in columns.items()]

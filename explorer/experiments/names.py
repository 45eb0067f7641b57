"""The names that batches reserve, and the user's variable names and labels."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import pandas as pd

from explorer.active.labels import Label, LabelEncoding
from explorer.label_keys import make_label_key
from explorer.tables import find_column, get_cell_text
from explorer.tables.select import MAX_CLASSES
from explorer.tables.values import is_missing, is_number

RESERVED_COLUMNS = TRIAL, ROW, EXPERIMENT_ID, LABEL = "trial", "row", "explorer_id", "label"
SKIP = "skip"
SKIP_KEYS = (SKIP, "skipped")
DEFAULT_OUTCOMES = ("no", "yes")
MAX_NAME_LENGTH = 80
MAX_LISTED_CLASSES = 12  # in an error message


def is_reserved(name: object) -> bool:
    return make_label_key(name) in RESERVED_COLUMNS


def normalize_name(name: str) -> str:
    return " ".join(name.split())


def check_experiment_name(name: str) -> str:
    """Validate `name`, and return it on one line."""
    if len(name := normalize_name(name)) > MAX_NAME_LENGTH:
        raise ValueError(
            f"The experiment's name has {len(name):,} characters; the limit is {MAX_NAME_LENGTH}."
        )
    return name


def infer_outcomes(table: pd.DataFrame, column: str | None) -> list[str]:
    """Return the sorted distinct labels of `column`, or [] unless there are 2 to MAX_CLASSES."""
    if not column:
        return []
    if table[find_column(table, column)].iloc[:10_000].nunique() > 10 * MAX_CLASSES:
        return []  # without converting a long column to text
    counts = read_label_cells(table, column).value_counts()
    spellings: dict[str, str] = {}  # the most frequent one of each label key
    # If no cell is empty, a word such as "NA" is what marks the unlabeled rows.
    words = {"none", "nil", *(["-"] if "+" in counts else [])}
    for cell in filter(None, counts.index[: 100 * MAX_CLASSES]):
        if "" in counts or cell.lower() in words or not is_missing(cell):
            key = make_label_key(cell)
            spellings.setdefault(key, key if key.lstrip("-").isdigit() else cell)
    names = sorted(name for key, name in spellings.items() if key not in SKIP_KEYS)
    if all(isinstance(_parse_number(name), float) for name in names):
        names.sort(key=_parse_number)
    return names if 2 <= len(names) <= MAX_CLASSES else []


def read_label_cells(table: pd.DataFrame, column: str) -> pd.Series:
    """Return the text of `column` as the file spelled it, with "" for an empty cell."""
    return get_cell_text(table, find_column(table, column)).fillna("")


def parse_label(encoding: LabelEncoding, value: object) -> Label | None:
    """Return the class that `value` denotes, or None for a skip."""
    key, text = make_label_key(value), str(value).strip()
    if matches := _find_classes(encoding, text):
        if len(matches) > 1:
            raise ValueError(f"The label {text!r} could be {' or '.join(map(repr, matches))}.")
        return matches[0]
    if key in SKIP_KEYS:
        return None
    if encoding.is_closed or not text:
        listed = list(map(str, encoding.names))
        if len(listed) > MAX_LISTED_CLASSES:
            closest = ", ".join(map(repr, get_close_matches(text[:60], listed, cutoff=0)))
            raise ValueError(
                f"The label {text[:60]!r} is none of the {len(listed)} outcomes. The closest are "
                f"{closest}."
            )
        choices = ", ".join(map(repr, [*encoding.names, SKIP]))
        raise ValueError(f"The label {text[:60]!r} is not one of {choices}.")
    if key in ("true", "false"):
        return key == "true"
    return pd.to_numeric(pd.Series([text])).tolist()[0] if is_number(text) else text


def is_unlabeled(encoding: LabelEncoding, cell: str) -> bool:
    """Return whether `cell` is empty, or is a word for a missing value that names no class."""
    return is_missing(cell) and not _find_classes(encoding, cell)


def _find_classes(encoding: LabelEncoding, text: str) -> list[Label]:
    """Return the classes that match `text` by the strictest comparison that matches any."""
    names = encoding.names
    return (
        [name for name in names if str(name) == text]
        or [name for name in names if make_label_key(name) == make_label_key(text)]
        # A spreadsheet may have saved "01" as 1, or "0.5" as 0,50.
        or [name for name in names if _parse_number(name) == _parse_number(text)]
    )


def _parse_number(label: Label) -> Any:
    """Return `label` as a float, or unchanged if it is not a number."""
    with suppress(ValueError):
        return float(label.replace(",", ".") if isinstance(label, str) else label)
    return label


def check_outcomes(labels: Sequence[str]) -> list[str]:
    """Validate `labels`, and return them without surrounding whitespace."""
    names = [str(label).strip() for label in labels]
    if len(names) < 2:
        raise ValueError("An experiment needs at least two labels, such as no and yes.")
    _check_names("label", names, names, SKIP_KEYS)
    return names


def check_variables(names: list[str]) -> None:
    _check_names("variable", names, list(map(make_label_key, names)), RESERVED_COLUMNS)


def _check_names(kind: str, names: list[str], keys: list[str], reserved: tuple[str, ...]) -> None:
    counts = Counter(keys)
    for name, key in zip(names, keys, strict=True):
        if not key:
            raise ValueError(f"Each {kind} needs a name.")
        if counts[key] > 1:
            raise ValueError(f"Two {kind}s are called {name!r}.")
        if make_label_key(name) in reserved:
            raise ValueError(f"A {kind} cannot be called {name!r}, which batches use. Rename it.")

"""The mapping between the user's labels and integer class codes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Bools, Ints
from explorer.label_keys import make_label_key

type Label = bool | int | float | str
type LabelsLike = ArrayLike | Sequence[Label | None]
MISSING = -1
MAX_CLASSES = 12
_MAX_SPARSE_CODES = 4  # more undeclared integer classes must span at most `max_classes`
_MISSING_STRINGS = {"nan", "<NA>"}  # NaN and pandas.NA after a cast to str
_TRUTH_VALUES = {"yes": 1, "true": 1, "positive": 1, "no": 0, "false": 0, "negative": 0}


@dataclass(frozen=True)
class LabelEncoding:
    """The classes in order of first occurrence. Strings with equal label keys are one class."""

    names: tuple[Label, ...] = ()
    positive: Label | None = None
    is_closed: bool = False  # labels that are not in `names` are rejected
    max_classes: int = MAX_CLASSES

    @classmethod
    def from_classes(
        cls, names: Iterable[Label] | None, positive: Label | None, max_classes: int = MAX_CLASSES
    ) -> LabelEncoding:
        """Return the initial encoding for a learner's `classes` and `positive` arguments."""
        encoding = cls(positive=_to_label(positive), max_classes=max_classes)
        if names is None:
            return encoding.encode([positive], verbatim=True)[0]
        declared: list[Label] = []
        for name in dict.fromkeys(map(_to_label, np.ravel(np.asarray(list(names), dtype=object)))):
            if name is not None:  # declared classes are distinct even if only their case differs
                encoding._check_new_class(name, declared)
                declared.append(name)
        encoding = replace(encoding, names=tuple(declared))
        if positive is not None and _find_code(encoding.names, positive) is None:
            raise ValueError(f"positive={positive!r} is not one of the classes {encoding.names}.")
        return replace(encoding, is_closed=True)

    def encode(self, labels: LabelsLike, verbatim: bool = False) -> tuple[LabelEncoding, Ints]:
        """Return the encoding with any new classes added, and each label's code or MISSING.

        `verbatim` is for `positive` and saved files. Strings are then equal only up to case
        and repeated whitespace, and "nan" and any numbers are valid classes.
        """
        values = np.ravel(np.asarray(labels, dtype=None if hasattr(labels, "dtype") else object))
        names = list(self.names)

        @cache
        def assign_code(label: Label | None) -> int:
            code = MISSING if label is None else _find_code(names, label, not verbatim)
            if code is None and label in _MISSING_STRINGS and not verbatim:
                return MISSING
            if label is not None and code is None:
                self._check_new_class(label, names)
                names.append(label)
                if not verbatim:
                    _check_discrete(names, self.max_classes)
            return len(names) - 1 if code is None else code

        if values.dtype.kind in "biuf":  # one vectorized pass per class
            codes = np.full(len(values), MISSING)
            is_remaining = values == values
            while is_remaining.any():
                value = values[np.argmax(is_remaining)]
                is_equal = values == value
                codes += is_equal * (assign_code(_to_label(value)) - MISSING)
                is_remaining &= ~is_equal
        else:
            codes = np.fromiter(map(assign_code, map(_to_label, values)), np.int64, len(values))
        return replace(self, names=tuple(names)), codes

    def decode(self, codes: Ints) -> list[Label | None]:
        return list(np.array([*self.names, None], dtype=object)[codes])

    @property
    def sorted_codes(self) -> list[int]:
        """The class codes sorted by name, with the `positive` class last."""
        positive = None if self.positive is None else _find_code(self.names, self.positive)
        codes = range(len(self.names))
        return sorted(codes, key=lambda code: (code == positive, _fold_case(self.names[code])))

    @property
    def target_codes(self) -> tuple[int, ...]:
        """The class code of each target column; MISSING for an unobserved positive class."""
        if len(self.names) > 2:
            return tuple(self.sorted_codes)
        if len(self.names) == 1 and self.positive is None:
            key = _make_key(self.names[0])
            is_positive = (_TRUTH_VALUES.get(key, 1) if isinstance(key, str) else key) > 0
            return (0 if is_positive else MISSING,)
        return tuple(self.sorted_codes[-1:]) or (MISSING,)

    @property
    def is_positive_ambiguous(self) -> bool:
        keys = {make_label_key(name) for name in self.names if isinstance(name, str)}
        return self.positive is None and not keys <= _TRUTH_VALUES.keys()

    def make_targets(self, codes: Ints) -> Bools:
        return np.stack([codes == code for code in self.target_codes], axis=1)

    def _check_new_class(self, label: Label, names: list[Label]) -> None:
        classes = ", ".join(map(repr, names))
        if self.is_closed:
            raise ValueError(f"The label {label!r} is not one of the classes {classes}.")
        if names and isinstance(label, str) != isinstance(names[0], str):
            raise ValueError(f"The labels mix text and numbers: {label!r} and {classes}.")
        if self.positive is not None and len(names) == 2:
            raise ValueError(f"positive= allows two classes, but got {label!r} after {classes}.")
        if len(names) == self.max_classes:
            raise ValueError(f"There are more than {len(names)} distinct labels, the class limit.")


def _check_discrete(names: list[Label], max_span: int) -> None:
    """Raise ValueError if `names` look like measurements. Two values are always classes."""
    try:
        values = np.array(names, dtype=float)
    except ValueError:
        return
    is_sparse = len(values) > _MAX_SPARSE_CODES and np.ptp(values) > max_span
    if len(values) > 2 and (is_sparse or (values % 1).any()):
        raise ValueError(
            f"The labels {', '.join(map(repr, names))} look like measurements, not classes. "
            "Compare them with a threshold, or list the classes in classes=."
        )


def _to_label(value: object) -> Label | None:
    """Convert `value` to a Python scalar, or to None if it is missing."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool | int | float):
        if math.isinf(value):
            raise ValueError("A label cannot be infinite.")
        return None if math.isnan(value) else value
    if value is None or type(value).__name__ == "NAType":
        return None
    raise ValueError(f"A label must be a number, a boolean or a string, not {value!r}.")


def _find_code(names: Sequence[Label], label: Label, merge_variants: bool = True) -> int | None:
    if label in names:
        return names.index(label)
    for normalize in (_fold_case, _make_key) if merge_variants else (_fold_case,):
        if (key := normalize(label)) in (keys := list(map(normalize, names))):
            if keys.count(key) > 1:
                matches = [name for name in names if normalize(name) == key]
                raise ValueError(f"The label {label!r} could be any of the classes {matches}.")
            return keys.index(key)
    return None


def _make_key(label: Label) -> Label:
    return make_label_key(label) if isinstance(label, str) else label  # True == 1 == 1.0


def _fold_case(label: Label) -> Any:
    """Return the sort key, which selects the default positive class and so must stay fixed."""
    return " ".join(label.split()).casefold() if isinstance(label, str) else label

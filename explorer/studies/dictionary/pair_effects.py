"""The joint effect of two features, as a labeled grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from explorer.arrays import Floats, Ints
from explorer.dictionary.additive.columns import MISSING_CATEGORY


@dataclass(frozen=True)
class PairAxis:
    name: str
    labels: list[str]  # of the cells
    is_ordered: bool


@dataclass(frozen=True, eq=False)
class PairShape:
    """What two features add to the score together, beyond their own shapes."""

    first: PairAxis
    second: PairAxis
    importance: float  # the effect's share of the score's variance
    effects: Floats  # shape (n_first, n_second); NaN in a cell without training rows
    counts: Floats  # of training rows, in the same shape
    output_index: int  # of the output on which the pair has the largest effect


def build_pair_shape(names: Sequence[str], importance: float, table: pd.DataFrame) -> PairShape:
    """Arrange `table`, a value of `pair_shapes_`, without the values that no row is nearest to."""
    table = table[table.iloc[:, 2] > 0]  # by position, since a class may be named "count"
    counts, effects = table.iloc[:, 2].to_numpy(float), table.iloc[:, 3:].to_numpy(float)
    output_index = int((counts @ (effects / (np.abs(effects).max() or 1)) ** 2).argmax())
    first, rows = _build_axis(names[0], table.iloc[:, 0])
    second, columns = _build_axis(names[1], table.iloc[:, 1])
    shape = len(first.labels), len(second.labels)
    effect_grid, count_grid = np.full(shape, np.nan), np.zeros(shape)
    effect_grid[rows, columns], count_grid[rows, columns] = effects[:, output_index], counts
    return PairShape(first, second, importance, effect_grid, count_grid, output_index)


def _build_axis(name: str, values: pd.Series) -> tuple[PairAxis, Ints]:
    """Return the axis of the sorted `values`, with NaN last, and the index of each value on it."""
    codes, distinct = pd.factorize(values, sort=True)
    is_ordered, is_missing = values.dtype.kind in "iufmM", codes < 0
    labels = _format_values(distinct) if is_ordered else list(map(str, distinct))
    axis = PairAxis(name, labels + [MISSING_CATEGORY] * bool(is_missing.any()), is_ordered)
    return axis, np.where(is_missing, len(distinct), codes)


def _format_values(values: pd.Index) -> list[str]:
    """Return the shortest usual notation that tells the distinct `values` apart."""
    if isinstance(values, pd.DatetimeIndex):
        # The year or the day is omitted only if it is constant.
        year = "%y-" * (values.year.nunique() > 1)
        day = f"{year}%m-%d " * (len(set(values.date)) > 1)
        formats = "%Y-%m", "%Y-%m-%d", f"{year}%m-%d %H:%M", f"{day}%H:%M:%S"
        notations = [list(values.strftime(pattern)) for pattern in formats]
    else:
        unit = " d" * isinstance(values, pd.TimedeltaIndex)
        numbers = pd.TimedeltaIndex(values).total_seconds() / 86_400 if unit else values
        notations = [
            [f"{number:.{_count_digits(number, digits)}g}{unit}" for number in map(float, numbers)]
            for digits in range(2, 13)
        ]
    return next((labels for labels in notations if len(set(labels)) == len(labels)), notations[-1])


def _count_digits(number: float, min_count: int) -> int:
    """Return enough significant digits to write a number below a million without an exponent."""
    return max(min_count, len(f"{abs(number):.0f}")) if abs(number) < 1e6 else min_count

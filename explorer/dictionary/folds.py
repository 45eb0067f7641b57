"""Groups of duplicate rows, and cross-validation folds that keep each group together."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator, GroupKFold, KFold, check_cv
from sklearn.utils import check_random_state

from explorer.arrays import Floats, Ints
from explorer.dictionary.frequencies import MAX_COUNT, MAX_SMALLEST_COUNT, find_smallest_counts

type FoldWeights = tuple[Floats, Floats]  # each row's training and validation weight
type CrossValidation = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None
type RandomStateLike = int | np.random.RandomState | None

FOLD_COUNT = 5
MIN_VALIDATION_SCORES = 4000  # a large table reaches this with a subset of its folds
MIN_CONTINUOUS_VALUES = 20  # distinct values from which a numeric column can identify rows
MAX_COMBINATIONS_PER_ROW = 10  # up to this ratio, equal rows are expected by chance
MAX_CONFLICT_FRACTION = 0.1  # of repeated feature vectors whose rows may differ in y
MAX_SMALL_TABLE_ROWS = 30  # an aggregated table this small has too few rows to hold any out
MAX_SCREENED_COLUMNS = 20
NO_GROUP = -1


def group_duplicate_rows(X: pd.DataFrame | ArrayLike, y: ArrayLike) -> Ints:
    """Assign one group to the duplicates of each row, so that a split can keep them together.

    Rows with equal features and equal y are duplicates. They count as independent observations
    instead where such rows occur by chance: if equal features often differ in a discrete y, or
    if the features have so few combinations that rows must repeat, as in a contingency table.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_features)
        Features, which may include text and missing values.
    y : array-like of shape (n_samples,)
        Targets or class labels, matched to `X` by position.

    Returns
    -------
    ndarray of shape (n_samples,)
        Group indices from 0, in order of first appearance. A row without duplicates is a group
        of size one.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((30, 2))[[*range(30), 4, 7]]
    >>> group_duplicate_rows(X, X.sum(axis=1))[-4:]
    array([28, 29,  4,  7])
    """
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X))
    return _renumber_groups(_find_duplicate_groups(table, np.asarray(y)))


def _find_duplicate_groups(table: pd.DataFrame, y: np.ndarray) -> Ints:
    """Return each row's group, or NO_GROUP where equal rows are independent observations."""
    if _has_distinct_rows(table):
        return np.full(len(table), NO_GROUP)
    groups, distinct_rows = pd.factorize(_hash_rows(table))
    is_consistent = pd.Series(y).groupby(groups).nunique().to_numpy() == 1
    repeated_count = int(np.count_nonzero(np.bincount(groups) > 1))
    max_conflicts = MAX_CONFLICT_FRACTION * max(repeated_count, len(distinct_rows) / 2)
    has_conflicts = np.count_nonzero(~is_consistent) > max_conflicts
    is_independent = has_conflicts or _has_low_cardinality(table, len(distinct_rows))
    groups, is_duplicate = np.asarray(groups), is_consistent[groups] & (not is_independent)
    if is_consistent.all():
        return np.where(is_duplicate, groups, NO_GROUP)
    pairs = pd.DataFrame({"features": groups, "y": y})
    pair_groups = pd.factorize(_hash_rows(pairs))[0]
    if not is_independent:
        return np.asarray(pair_groups)
    # A continuous y identifies a row, except at a frequent value such as 0.
    if _is_continuous(pairs["y"], pairs["y"].nunique()):
        is_specific = pairs.groupby("y")["features"].transform("nunique").to_numpy() == 1
        is_duplicate = is_specific & (np.bincount(pair_groups)[pair_groups] <= len(y) / 20)
    return np.where(is_duplicate, pair_groups, NO_GROUP)


def _has_distinct_rows(table: pd.DataFrame) -> bool:
    """Return True if the first numeric columns already distinguish all rows, which is fast."""
    hashes = np.zeros(len(table), np.uint64)
    for _, column in islice(table.items(), MAX_SCREENED_COLUMNS):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            hashes = pd.util.hash_array(hashes) ^ pd.util.hash_array(column.to_numpy())
    return len(pd.unique(hashes)) == len(table)


def _hash_rows(values: pd.DataFrame | pd.Series) -> pd.Series:
    return pd.util.hash_pandas_object(values, index=False, categorize=False)


def _has_low_cardinality(table: pd.DataFrame, distinct_row_count: int) -> bool:
    combination_count, max_combinations = 1, MAX_COMBINATIONS_PER_ROW * distinct_row_count
    for _, column in table.items():
        value_count = _hash_rows(column).nunique()
        combination_count *= value_count
        if combination_count > max_combinations or _is_continuous(column, value_count):
            return False
    return True


def _is_continuous(column: pd.Series, value_count: int) -> bool:
    """Return whether `column` is numeric, except for repeated integers: they may be codes."""
    column = column.infer_objects()
    if column.dtype.kind not in "iufmM" or value_count < MIN_CONTINUOUS_VALUES:
        return False
    rarely_repeats = len(column) <= MAX_COMBINATIONS_PER_ROW * value_count
    return rarely_repeats or (column.dtype.kind == "f" and bool((column % 1).any()))


def _infer_counts(table: pd.DataFrame, y: np.ndarray, weights: Floats) -> Floats:
    """Return the observations in each row, which depend only on the ratios of `weights`.

    A row is one observation, unless the table is aggregated: it has discrete features, and lists
    each combination either once for each outcome or, in a small table of categories, once.
    """
    ones = np.ones(len(y))
    if not np.ptp(weights):
        return ones
    cells, outcomes = pd.factorize(_hash_rows(table))[0], pd.factorize(y)[0]
    is_repeated = pd.DataFrame({"cell": cells, "outcome": outcomes}).duplicated().any()
    if is_repeated or not _has_low_cardinality(table, int(cells.max()) + 1):
        return ones
    is_mixed, is_small = np.bincount(cells)[cells] > 1, len(y) <= MAX_SMALL_TABLE_ROWS
    if is_mixed.any():
        has_discrete_outcome = outcomes.max() < min(MIN_CONTINUOUS_VALUES, len(y) / 2)
        is_aggregated = has_discrete_outcome and weights @ is_mixed >= weights.sum() / 2
    else:
        is_aggregated = is_small and all(dtype.kind == "O" for dtype in table.dtypes)
    if not is_aggregated:
        return ones
    counts = find_smallest_counts(weights)
    ratios = weights / max(weights.min(), weights.max() / MAX_COUNT)
    # Round counts have a common factor, so a small or complete table is taken as a large sample.
    if is_small or (counts is None and is_mixed.all()):
        return np.round(MAX_SMALLEST_COUNT * ratios)
    return np.round(ratios) if counts is None else counts


def _renumber_groups(groups: Ints) -> Ints:
    """Number groups from 0 in order of appearance, with a singleton for each NO_GROUP row."""
    singletons = -1 - np.arange(len(groups))
    return np.asarray(pd.factorize(np.where(groups == NO_GROUP, singletons, groups))[0])


def make_folds(
    cv: CrossValidation,
    table: pd.DataFrame,
    y: np.ndarray,
    groups: ArrayLike | None,
    random_state: RandomStateLike,
    stratify: bool = False,
) -> list[FoldWeights]:
    """Return the folds of scikit-learn's `check_cv`, except for an integer or None as `cv`.

    Those keep `groups` together, which default to the duplicate rows. Without either, None gives
    shuffled folds.
    """
    if isinstance(cv, Integral | None):
        if groups is None:
            duplicates = group_duplicate_rows(table, y)
            groups = duplicates if (cv or 2) <= duplicates.max() + 1 < len(y) else None
        if groups is not None:
            cv = GroupKFold(cv or max(2, min(FOLD_COUNT, len(np.unique(groups)))))
        elif cv is None:
            cv = KFold(max(2, min(FOLD_COUNT, len(y))), shuffle=True, random_state=random_state)

    def count_rows(rows: Ints) -> Floats:
        return np.bincount(np.arange(len(y))[rows], minlength=len(y)).astype(float)

    splits = check_cv(cv, y, classifier=stratify).split(table, y, groups)
    return [(count_rows(train), count_rows(validation)) for train, validation in splits]


def make_shuffled_folds(
    table: pd.DataFrame,
    y: np.ndarray,
    weights: Floats,
    class_count: int,
    random_state: RandomStateLike,
) -> list[FoldWeights]:
    """Return shuffled folds, stratified if `class_count` > 0."""
    rows, rng = np.flatnonzero(weights), check_random_state(random_state)
    used_table = table if len(rows) == len(y) else table.iloc[rows]
    duplicate_groups = _find_duplicate_groups(used_table, y[rows])
    groups = _renumber_groups(duplicate_groups)
    first_rows = rows[np.unique(groups, return_index=True)[1]]
    order = rng.permutation(len(first_rows))
    if class_count:
        order = order[np.argsort(y[first_rows[order]], kind="stable")]
    fractions = np.zeros((len(y), FOLD_COUNT))
    fractions[rows, np.argsort(order)[groups] % FOLD_COUNT] = 1
    counts = _infer_counts(used_table, y[rows], weights[rows])
    is_pooled = (duplicate_groups == NO_GROUP) & (counts > 1)  # split among the folds
    fold_counts = np.random.default_rng(rng.randint(2**31)).multinomial(
        counts[is_pooled].astype(int), [1 / FOLD_COUNT] * FOLD_COUNT
    )
    fractions[rows[is_pooled]] = fold_counts / counts[is_pooled, None]
    score_count = len(first_rows) * max(class_count - 1, 1)
    fold_count = math.ceil(MIN_VALIDATION_SCORES * FOLD_COUNT / score_count)
    return [(1 - validation, validation) for validation in fractions.T[:fold_count]]


def apply_sample_weights(folds: list[FoldWeights], weights: Floats) -> list[FoldWeights]:
    """Multiply each fold by `weights`, and drop folds without training or validation weight."""
    weighted = [(train * weights, validation * weights) for train, validation in folds]
    return [fold for fold in weighted if fold[0].any() and fold[1].any()]


def exclude_unseen_classes(folds: Sequence[FoldWeights], signs: Floats) -> list[FoldWeights]:
    """Set the validation weight to 0 where a row's class has no training row in that fold.

    The loss of such a row is unbounded for every model. `folds` is unchanged if no validation row
    would remain, or if `signs` is not a ±1 encoding of classes.
    """
    if not (np.abs(signs) == 1).all():
        return list(folds)
    classes = (signs > 0).argmax(axis=1) + (signs > 0).any(axis=1)
    masked = [
        (train, validation * (np.bincount(classes, train)[classes] > 0))
        for train, validation in folds
    ]
    return masked if any(validation.any() for _, validation in masked) else list(folds)

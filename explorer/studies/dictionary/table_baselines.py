"""The linear and the boosted baseline of a table fit, from scikit-learn."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.preprocessing import OneHotEncoder

from explorer.arrays import Bools, Floats, Ints
from explorer.dictionary.folds import FOLD_COUNT, MIN_VALIDATION_SCORES
from explorer.dictionary.outliers import compute_mean_and_scale
from explorer.progress import report_progress
from explorer.studies.dictionary.table_comparison import compute_row_losses
from explorer.studies.dictionary.table_fit import TableDataset, split_groups
from explorer.threads import limit_blas_threads

MAX_BOOSTING_ROUNDS = 1000
MIN_GAIN_PER_TREE = 5e-5  # as a fraction of the validation loss, over the last 10 rounds
MAX_BOOSTING_CATEGORIES = 255  # scikit-learn's limit; rarer categories are merged
VALIDATION_FRACTION = 0.1
MAX_L1_ROWS_PER_COLUMN = 30  # a longer table gains little from the L1 penalty
MAX_STALLED_STEPS = 2  # along a path of penalties
RELATIVE_TOLERANCE = 2e-4  # of the validation loss


@dataclass(frozen=True, eq=False)
class BaselineTask:
    """A dataset as arrays: the training rows, followed by the test rows."""

    X: Floats  # NaN if missing; categories are numbered by decreasing training frequency
    is_categorical: Bools
    y: Floats | Ints  # of the training rows; classes are numbered from 0
    class_count: int  # 0 for regression
    groups: Ints  # of the training rows, from 0; duplicate rows share one
    seed: int

    @classmethod
    def from_dataset(cls, dataset: TableDataset, seed: int, outliers: Sequence[int] = ()) -> Self:
        """Convert `dataset`, without the training rows `outliers` of `TableFit.outliers`."""
        train = np.delete(dataset.train_indices, list(outliers))
        table = dataset.X.iloc[np.r_[train, dataset.test_indices]]
        is_categorical = np.array([dtype.kind == "O" for dtype in table.dtypes])
        is_numeric = np.array([dtype.kind == "f" for dtype in table.dtypes])
        X = np.empty(table.shape)
        X[:, is_numeric] = table.loc[:, is_numeric]
        for index in np.flatnonzero(~is_numeric).tolist():
            X[:, index] = _encode_column(table.iloc[:, index], len(train))
        training = X[: len(train)]
        is_constant = ((training == training[0]) | np.isnan(training[0]) & np.isnan(training)).all(
            0
        )
        groups = pd.factorize(dataset.groups[train])[0]
        y, class_count = dataset.encode_target(train), len(dataset.classes)
        return cls(X[:, ~is_constant], is_categorical[~is_constant], y, class_count, groups, seed)

    @property
    def size(self) -> int:
        """The number of cells times the number of outputs, to which the cost is proportional."""
        return self.X.size * max(self.class_count - 1, 1)


def _encode_column(column: pd.Series, train_count: int) -> Floats:
    """Return dates as seconds, and categories as codes, of which the largest is for unseen ones."""
    if column.dtype.kind == "M":
        return np.asarray((column - column.min()).dt.total_seconds())
    categories = column.iloc[:train_count].value_counts().index
    codes = categories.get_indexer(pd.Index(column)) % (len(categories) + 1)
    return np.where(column.isna(), np.nan, codes)


def predict_baselines(task: BaselineTask) -> dict[str, Floats]:
    """Return each baseline's test predictions: values, or probabilities with a column per class.

    There are none if every feature, or the target, is constant on the training rows.
    """
    if not (task.X.size and np.ptp(task.y)):
        return {}
    y, center, scale = task.y, 0.0, 1.0
    if not task.class_count:  # scikit-learn's tolerances are absolute
        center, scale = compute_mean_and_scale(y.astype(float), np.full(len(y), 1 / len(y)))
        y = (y - center) / scale
    with limit_blas_threads(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # validation judges each candidate
        warnings.filterwarnings("ignore", "The number of unique classes")
        predictions = {"linear": _predict_linear(task, y), "boosting": _predict_boosted(task, y)}
    return {name: center + scale * values for name, values in predictions.items()}


def _predict_with(model: Any, X: Any, class_count: int) -> Floats:
    if not class_count:
        return np.asarray(model.predict(X), dtype=float)
    probabilities = np.zeros((X.shape[0], class_count))  # a rare class may have no training row
    probabilities[:, model.classes_] = model.predict_proba(X)
    return probabilities


class _BoostingMonitor:
    """Extends the stopping test, since the estimators have no callback and no relative `tol`."""

    n_trees_per_iteration_: int

    def _should_stop(self, scores: list[float]) -> bool:
        report_progress("Fitting the boosted baseline", len(scores))
        # A round costs a tree per class, so with many classes it must gain more.
        self.tol = MIN_GAIN_PER_TREE * self.n_trees_per_iteration_ * abs(scores[-1])
        return bool(super()._should_stop(scores))  # type: ignore[misc]


class _BoostedClassifier(_BoostingMonitor, HistGradientBoostingClassifier):  # type: ignore[misc]
    pass


class _BoostedRegressor(_BoostingMonitor, HistGradientBoostingRegressor):  # type: ignore[misc]
    pass


def _predict_boosted(task: BaselineTask, y: Floats | Ints) -> Floats:
    report_progress("Fitting the boosted baseline")
    X = np.minimum(task.X, np.where(task.is_categorical, MAX_BOOSTING_CATEGORIES - 1, np.inf))
    # scikit-learn's own validation split fails on rare classes, and separates duplicate rows.
    labels = y if task.class_count else None
    train, validation = split_groups(task.groups, VALIDATION_FRACTION, task.seed, labels)
    validation = validation[np.isin(y[validation], y[train])] if task.class_count else validation
    if not len(validation) or not np.ptp(y[train]):  # the table is too small to stop early
        train = validation = np.arange(len(y))
    is_used = ~np.isnan(X[train]).all(axis=0)
    X = X[:, is_used]
    model = (_BoostedClassifier if task.class_count else _BoostedRegressor)(
        max_iter=MAX_BOOSTING_ROUNDS,
        min_samples_leaf=int(np.clip(len(train) // 10, 1, 20)),  # the default of 20, if it fits
        l2_regularization=1.0 if task.class_count else 0.0,  # without it, rare classes diverge
        categorical_features=task.is_categorical[is_used],
        early_stopping=True,
        random_state=task.seed % 2**32,
    )
    model.fit(X[train], y[train], X_val=X[validation], y_val=y[validation])
    return _predict_with(model, X[len(y) :], task.class_count)


def _build_design_matrix(task: BaselineTask) -> Any:
    """Standardize numbers, impute their means, and add indicators of NaN and of each category."""
    numbers, train_count = task.X[:, ~task.is_categorical], len(task.y)
    is_missing = np.isnan(numbers)
    numbers = numbers / np.fmax(np.nanmax(np.abs(numbers[:train_count]), axis=0), 1e-300)
    numbers -= np.nanmean(numbers[:train_count], axis=0)
    numbers[is_missing] = 0
    scales = numbers[:train_count].std(axis=0)
    numbers /= np.where(scales > 0, scales, 1)
    design = np.hstack([numbers, is_missing[:, is_missing[:train_count].any(axis=0)]])
    if not task.is_categorical.any():
        return design
    codes = task.X[:, task.is_categorical]
    indicators = OneHotEncoder(handle_unknown="ignore").fit(codes[:train_count]).transform(codes)
    if indicators.shape[1] <= 3 * task.X.shape[1]:
        return np.hstack([design, indicators.toarray()])
    return sparse.hstack([sparse.csr_array(design), indicators], format="csr")


def _list_linear_paths(task: BaselineTask, X: Any, y: Floats | Ints) -> list[tuple[Any, Floats]]:
    """Return a model with an L2 and one with an L1 penalty, each with its decreasing `alpha`s."""
    row_count, column_count = X.shape
    l2_model = LogisticRegression(max_iter=300, warm_start=True) if task.class_count else Ridge()
    l2_path = l2_model, 10 * column_count * 10 ** -np.arange(0, 8, 0.5)
    if row_count > MAX_L1_ROWS_PER_COLUMN * column_count:
        return [l2_path]
    # Above the largest correlation with the residuals of a constant, every L1 coefficient is 0.
    targets = np.eye(task.class_count)[y.astype(int)] if task.class_count else y
    correlations = X.T @ (targets - targets.mean(axis=0))
    penalties = max(np.abs(correlations).max(), 1e-9) * 0.6 ** np.arange(1, 20)
    if not task.class_count:
        return [l2_path, (Lasso(tol=1e-3, warm_start=True), penalties / row_count)]
    options = {"solver": "newton-cd", "tol": 1e-3, "max_iter": 20, "warm_start": True}
    return [l2_path, (LogisticRegression(l1_ratio=1, **options), penalties)]


def _predict_linear(task: BaselineTask, y: Floats | Ints) -> Floats:
    """Fit the ridge, lasso or logistic regression with the lowest cross-validated loss."""
    design = _build_design_matrix(task)
    X, folds = design[: len(y)], _make_folds(task)

    def compute_fold_loss(model: Any, train: Ints, validation: Ints) -> float:
        predicted = _predict_with(model.fit(X[train], y[train]), X[validation], task.class_count)
        return float(compute_row_losses(predicted, y[validation]).sum())

    results: list[tuple[float, Any]] = []
    for template, penalties in _list_linear_paths(task, X, y):
        fold_models, best_loss, stalled_count = [clone(template) for _ in folds], np.inf, 0
        for penalty in penalties:
            report_progress("Tuning the linear baseline", len(results))
            loss = sum(
                compute_fold_loss(model.set_params(alpha=penalty), *fold)
                for model, fold in zip(fold_models, folds, strict=True)
            )
            results.append((loss, clone(template).set_params(alpha=penalty)))
            stalled_count = 0 if loss < (1 - RELATIVE_TOLERANCE) * best_loss else stalled_count + 1
            best_loss = min(best_loss, loss)
            if stalled_count == MAX_STALLED_STEPS:
                break
    _, model = min(results, key=lambda result: result[0])
    return _predict_with(model.fit(X, y), design[len(y) :], task.class_count)


def _make_folds(task: BaselineTask) -> list[tuple[Ints, Ints]]:
    """Return stratified training and validation indices. A long table needs only some folds."""
    first_rows = np.unique(task.groups, return_index=True)[1]
    order = np.random.default_rng(task.seed).permutation(len(first_rows))
    if task.class_count:
        order = order[np.argsort(task.y[first_rows[order]], kind="stable")]
    fold_indices = np.argsort(order)[task.groups] % FOLD_COUNT
    score_count = len(first_rows) * max(task.class_count - 1, 1)
    folds = []
    for index in range(min(-(-MIN_VALIDATION_SCORES * FOLD_COUNT // score_count), FOLD_COUNT)):
        train, validation = np.flatnonzero(fold_indices != index), fold_indices == index
        if task.class_count:  # a class with no training row would have an infinite loss
            validation &= np.isin(task.y, task.y[train])
        if validation.any() and len(np.unique(task.y[train])) > 1:
            folds.append((train, np.flatnonzero(validation)))
    return folds

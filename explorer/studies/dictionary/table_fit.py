"""Fit a table and score the fit on held-out rows, for the dictionary page and `explorer fit`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from explorer import tables
from explorer.arrays import Floats, Ints
from explorer.dictionary import (
    FunctionalLasso,
    MixtureClassifier,
    MixtureRegressor,
    group_duplicate_rows,
)
from explorer.dictionary.additive.fold_fits import MIN_OBSERVATIONS
from explorer.dictionary.outliers import find_gross_outliers
from explorer.tables.features import read_matching_features

# Limits that keep the page interactive. `explorer fit` does not apply them.
MIN_PAGE_ROWS, MAX_PAGE_ROWS, MAX_PAGE_CELLS, MAX_PAGE_CLASSES = 20, 20_000, 500_000, 20
MIN_GROUP_COUNT, MAX_GROUP_FRACTION, MIN_GROUPS_PER_CATEGORY = 20, 0.1, 3


@dataclass(frozen=True)
class TableDataset:
    """The features and target of a table's labeled rows, and their train/test split."""

    table: pd.DataFrame  # with every row and column
    X: pd.DataFrame
    y: NDArray[Any]
    target: str
    classes: tuple[Any, ...]  # sorted; empty for regression
    is_functional: bool  # whether the columns of X are samples of one curve
    row_indices: Ints  # of X's rows in the table
    train_indices: Ints  # into X
    test_indices: Ints
    groups: Ints  # of X's rows; the split keeps each group together
    notes: tuple[str, ...]

    def split(self, test_fraction: float, seed: int) -> Self:
        """Return a copy with `test_fraction` of the rows, and of each class, held out."""
        groups = _group_rows(self.X, self.y)
        train, test = split_groups(groups, test_fraction, seed, self.y if self.classes else None)
        return replace(self, train_indices=train, test_indices=test, groups=groups)

    @property
    def target_unit(self) -> float:
        """A power of 2 near the largest numeric target, in which squared errors stay finite."""
        return math.ldexp(0.5, math.frexp(np.abs(self.y).max())[1])

    def encode_target(self, indices: Ints) -> Floats | Ints:
        """Return the target of the rows `indices`, with the sorted classes numbered from 0."""
        y: Floats | Ints = np.unique(self.y, return_inverse=True)[1] if self.classes else self.y
        return y[indices]

    def make_estimator(self, seed: int, max_order: int | None = None) -> Any:
        """Return an unfitted estimator that selects its penalty by cross-validation."""
        if self.is_functional:
            return FunctionalLasso(random_state=seed)
        estimator_class = MixtureClassifier if self.classes else MixtureRegressor
        return estimator_class(max_order=max_order, random_state=seed)

    def compute_error(self, predicted: Any, indices: Ints) -> float:
        """Return the misclassification rate or the RMSE of `predicted` on the rows `indices`."""
        if self.classes:
            return float(np.mean(predicted != self.y[indices]))
        unit = self.target_unit
        return unit * math.sqrt(np.mean((predicted / unit - self.y[indices] / unit) ** 2))

    def describe_rows(self, indices: Ints) -> str:
        """Name the first few of X's rows `indices` by their numbers in the file."""
        rows = np.sort(self.row_indices[indices])
        names = ", ".join(tables.describe_row(self.table, row) for row in rows[:5])
        return names + ", …" * (len(rows) > 5)

    def describe_outliers(self, estimator: Any, fitted_indices: Ints) -> list[str]:
        """Return notes on the outliers that `estimator` found in the rows `fitted_indices`."""
        notes = []
        if len(outliers := getattr(estimator, "outlier_indices_", ())):
            names = self.describe_rows(fitted_indices[outliers])
            notes.append(f"Not fitted, for a gross outlier in {self.target!r}: {names}.")
        if getattr(estimator, "loss_", "") == "huber":
            notes.append("The errors have heavy tails on both sides, so the Huber loss is used.")
        return notes

    def read_features(self, table: pd.DataFrame) -> tuple[Ints, pd.DataFrame]:
        """Return the indices and features of the rows of `table` that can be predicted.

        A row is omitted if each feature is an unseen category, or is missing but never was in X.
        """
        X = read_matching_features(table, self.table, self.X)
        is_known = X.notna().to_numpy(copy=True)
        is_known_missing = ~is_known & self.X.isna().any().to_numpy()
        for index, dtype in enumerate(self.X.dtypes):
            if dtype.kind == "O":
                is_known[:, index] = X.iloc[:, index].isin(self.X.iloc[:, index])
        is_predictable = (is_known | is_known_missing).any(axis=1)
        if not is_predictable.any():
            raise ValueError("No row to predict has a known value for any feature.")
        X = X[is_predictable]
        return np.flatnonzero(is_predictable), _fill_curves(X) if self.is_functional else X


def _fill_curves(X: pd.DataFrame) -> pd.DataFrame:
    """Interpolate the missing values of each row between its neighboring columns."""
    return X.interpolate(axis="columns", limit_direction="both") if X.isna().any(axis=None) else X


def select_dataset(
    table: pd.DataFrame,
    target: str,
    features: Sequence[str] | None = None,
    task: str = "auto",
    left_out: Sequence[str] = (),
) -> TableDataset:
    """Select the rows that have a `target`, all as training rows.

    Features may contain text, dates and missing values. The default `features` are all other
    columns except identifiers and `left_out`. `task` is "numbers", "classes", "curves"
    (`FunctionalLasso`) or "auto".
    """
    target = tables.find_column(table, target)
    excluded = {tables.find_column(table, name) for name in left_out} - {target}
    X = tables.read_features(table.drop(columns=list(excluded)), target, features)
    feature_notes = X.attrs.pop("notes")
    task = _infer_task(table, target) if task == "auto" else task
    if task == "curves":
        X = _fill_curves(X[tables.list_numeric_columns(X)])
    if X.empty or len(X) < 2:
        shape_message = f"A fit needs 2 rows and 1 feature; the features have shape {X.shape}."
        raise ValueError(" ".join([shape_message, *feature_notes]))
    # Any feature is accepted, so validate the target alone, with a placeholder feature.
    has_features = X.notna().all(axis="columns").to_numpy() | (task != "curves")
    placeholder = {f"features of {target}": np.where(has_features, np.arange(len(X)), np.nan)}
    kind: Literal["classes", "numbers"] = "classes" if task == "classes" else "numbers"
    selection = tables.select(table[[target]].assign(**placeholder), [*placeholder], target, kind)
    rows, y, classes = selection.rows, selection.y, selection.classes
    if classes and y.dtype.kind == "f":
        y = y.astype(str)  # scikit-learn rejects class labels such as 0.5
    split = np.arange(len(rows)), np.arange(0), np.arange(len(rows))
    notes = (*selection.notes, *feature_notes)
    return TableDataset(
        table, X.iloc[rows], y, target, classes, task == "curves", rows, *split, notes
    )


def _infer_task(table: pd.DataFrame, target: str) -> str:
    column_type = tables.get_column_type(table, target)
    if column_type == "date":
        raise ValueError(
            f"Column {target!r} has dates. Predict another column, or set its type to number, "
            "for days since 1970."
        )
    if column_type == "number" or (column_type == "identifier" and table[target].dtype.kind != "O"):
        values = pd.Series(tables.read_number_column(table, target))
        return "numbers" if values.nunique() > 2 else "classes"
    return "classes"


def _group_rows(X: pd.DataFrame, y: NDArray[Any]) -> Ints:
    """Group the rows with equal features, or only the duplicates among them.

    The first is stricter. It needs many small groups, and each category in several of them.
    """
    groups = pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    sizes = np.bincount(groups)
    category_counts = X.loc[:, [dtype.kind == "O" for dtype in X.dtypes]].nunique().tolist()
    min_count = max(MIN_GROUP_COUNT, MIN_GROUPS_PER_CATEGORY * max(category_counts, default=0))
    if len(sizes) >= min_count and sizes.max() <= MAX_GROUP_FRACTION * len(X):
        return groups
    return group_duplicate_rows(X, y)


def split_indices(
    X: pd.DataFrame | Floats, y: NDArray[Any], test_fraction: float, seed: int, stratify: bool
) -> tuple[Ints, Ints]:
    """Return shuffled training and test indices. Duplicate rows are in the same part.

    With `stratify`, each class is split separately, and keeps at least one training row.
    """
    return split_groups(
        _group_rows(pd.DataFrame(X), y), test_fraction, seed, y if stratify else None
    )


def split_groups(
    groups: Ints, test_fraction: float, seed: int, labels: NDArray[Any] | None = None
) -> tuple[Ints, Ints]:
    """Hold out `test_fraction` of the groups 0, 1, …, stratified by each one's first label."""
    if not 0 < test_fraction < 1:
        raise ValueError(f"test_fraction must be in (0, 1), not {test_fraction}.")
    rng = np.random.default_rng(seed)
    _, first_rows = np.unique(groups, return_index=True)
    strata = np.zeros(len(first_rows)) if labels is None else labels[first_rows]
    by_stratum = pd.Series(rng.permutation(len(strata))).groupby(strata)
    sizes = by_stratum.transform("size").to_numpy()
    test_counts = np.clip(np.round(test_fraction * sizes), 1, sizes - 1)
    is_test = (by_stratum.rank().to_numpy() <= test_counts)[groups]
    return rng.permutation(np.flatnonzero(~is_test)), rng.permutation(np.flatnonzero(is_test))


def select_page_dataset(
    table: pd.DataFrame, target: str, left_out: Sequence[str], task: str, held_out: float, seed: int
) -> TableDataset:
    """Select and split within the page's limits. An empty `target` means the last column."""
    target = tables.find_column(table, target) if target else str(table.columns[-1])
    dataset = select_dataset(table, target, task=task, left_out=left_out)
    row_count, class_count = len(dataset.X), len(dataset.classes)
    if class_count > MAX_PAGE_CLASSES:
        raise ValueError(
            f"Column {target!r} has {class_count} classes; this page takes {MAX_PAGE_CLASSES}."
        )
    if row_count < MIN_PAGE_ROWS:
        raise ValueError(f"{row_count} rows have a {target!r}; this page needs {MIN_PAGE_ROWS}.")
    dataset = dataset.split(held_out, seed)
    train, test, notes = dataset.train_indices, dataset.test_indices, dataset.notes
    limit = max(min(MAX_PAGE_ROWS, MAX_PAGE_CELLS // dataset.X.shape[1]), MIN_PAGE_ROWS)
    if max(len(train), len(test)) > limit:
        notes += (f"To stay quick, at most {limit:,} random rows are fitted, and as many judged.",)
    return replace(dataset, train_indices=train[:limit], test_indices=test[:limit], notes=notes)


@dataclass(frozen=True)
class TableFit:
    """An estimator fitted to a dataset's training rows, and its results on the test rows.

    Attributes
    ----------
    dataset : TableDataset
        The features, the target and the split.
    estimator : MixtureRegressor, MixtureClassifier or FunctionalLasso
        The fitted estimator.
    actual, predicted : ndarray of shape (n_test,)
        The targets of the test rows, and their predictions.
    probabilities : ndarray of shape (n_test, n_classes)
        The probability of each of the dataset's classes, in sorted order.
    confidence : ndarray of shape (n_test,)
        For classification only, the probability of each predicted class.
    error : float
        The misclassification rate or the RMSE on the test rows.
    constant_error : float
        The same error for the training rows' majority class or mean, without their gross outliers.
    """

    dataset: TableDataset
    estimator: Any
    predicted: NDArray[Any]
    probabilities: Floats

    @property
    def actual(self) -> NDArray[Any]:
        y_test: NDArray[Any] = self.dataset.y[self.dataset.test_indices]
        return y_test

    @property
    def confidence(self) -> Floats:
        return np.asarray(self.probabilities.max(axis=1))

    @property
    def error(self) -> float:
        return self.dataset.compute_error(self.predicted, self.dataset.test_indices)

    @property
    def constant_error(self) -> float:
        y_train = pd.Series(self.dataset.y[self.fitted_indices])
        constant = y_train.mode()[0] if self.dataset.classes else y_train.mean()
        return self.dataset.compute_error(constant, self.dataset.test_indices)

    @property
    def has_products(self) -> bool:
        """Whether the fit has products of stumps, and so is not additive."""
        return not self.dataset.is_functional and self.estimator.has_interactions_

    @property
    def can_test_products(self) -> bool:
        """Whether enough rows and non-constant features were fitted to search for products."""
        return len(self.fitted_indices) >= MIN_OBSERVATIONS and len(self.estimator.shapes_) > 1

    @property
    def outliers(self) -> tuple[int, ...]:
        """The gross outliers that the fit excluded, as indices into the training rows."""
        return tuple(map(int, getattr(self.estimator, "outlier_indices_", ())))

    @property
    def fitted_indices(self) -> Ints:
        """The training rows without `outliers`, as indices into the dataset's X."""
        return np.delete(self.dataset.train_indices, list(self.outliers))

    def describe_outliers(self) -> list[str]:
        """Return notes on the outliers among the training rows and among the test rows."""
        dataset, y = self.dataset, self.actual
        notes = dataset.describe_outliers(self.estimator, dataset.train_indices)
        if dataset.classes:
            return notes
        is_outlier = find_gross_outliers(y, y - self.predicted, np.full(len(y), 1 / len(y)))
        if is_outlier.any():
            names = dataset.describe_rows(dataset.test_indices[is_outlier])
            notes.append(
                f"The scores are dominated by a gross outlier in {dataset.target!r}: {names}."
            )
        return notes

    def weights(self) -> pd.DataFrame:
        """Return each feature's effect at each knot or category, and the intercept.

        With products of stumps, each pair's effects follow, with the columns "second value" and
        "rows", and the effects only approximate the score. A `FunctionalLasso` has one coefficient
        per feature instead.
        """
        estimator = self.estimator
        if self.dataset.is_functional:
            features = [*self.dataset.X.columns, "(intercept)"]
            coefficients = [*estimator.coef_, estimator.intercept_]
            return pd.DataFrame({"feature": features, "coefficient": coefficients})
        columns = ["value", "effect"]
        if len(self.dataset.classes) > 2:
            columns[1:] = (f"effect on {label}" for label in estimator.classes_)
        intercept = pd.DataFrame([[None, *np.atleast_1d(estimator.intercept_)]])
        shapes = [*estimator.shapes_.items(), ("(intercept)", intercept)]
        frames = [shape.set_axis(columns, axis=1).assign(feature=name) for name, shape in shapes]
        pair_columns = ["value", "second value", "rows", *columns[1:]]
        for (first, second), shape in estimator.pair_shapes_.items():
            frames.append(
                shape.set_axis(pair_columns, axis=1).assign(feature=f"{first} × {second}")
            )
        extra_columns = ["second value", "rows"] * (len(frames) > len(shapes))
        return pd.concat(frames, ignore_index=True)[["feature", *columns, *extra_columns]]

    def predictions(self) -> pd.DataFrame:
        """Return the table with each row's 1-based number, role, target and prediction."""
        dataset, rows = self.dataset, self.dataset.row_indices
        roles = np.full(len(dataset.table), "no target", dtype=object)
        roles[rows] = "unused"
        roles[rows[dataset.train_indices]], roles[rows[dataset.test_indices]] = "fitted", "held out"
        indices = np.arange(len(roles))
        table = tables.append_results(dataset.table, indices, {"row": indices + 1, "role": roles})
        table = tables.append_results(table, rows, {"actual": dataset.y})
        indices, X = dataset.read_features(dataset.table)
        return tables.append_results(
            table, indices, predict_rows(dataset, self.estimator, X, "predicted")
        )


def predict_rows(
    dataset: TableDataset, estimator: Any, X: pd.DataFrame, name: str = "prediction"
) -> dict[str, NDArray[Any]]:
    """Return the column `name` of predictions, and for classification P(label) for each class."""
    if not dataset.classes:
        return {name: estimator.predict(X)}
    probabilities = estimator.predict_proba(X)
    labels = estimator.classes_.astype(np.array(dataset.classes).dtype)
    columns = {f"P({label})": column for label, column in zip(labels, probabilities.T, strict=True)}
    return {name: labels[probabilities.argmax(axis=1)]} | columns


def predict_after_refit(
    dataset: TableDataset, estimator: Any, penalty_factor: float
) -> pd.DataFrame:
    """Fit every labeled row, and return the table with the columns that `explorer fit` appends."""
    estimator.fit(dataset.X, dataset.y)
    if penalty_factor != 1 and estimator.penalty_:
        estimator = scale_penalty(estimator, penalty_factor).fit(dataset.X, dataset.y)
    indices, X = dataset.read_features(dataset.table)
    return tables.append_results(dataset.table, indices, predict_rows(dataset, estimator, X))


def fit_dataset(dataset: TableDataset, estimator: Any) -> TableFit:
    """Fit `estimator` to the training rows, and predict the test rows."""
    estimator.fit(dataset.X.iloc[dataset.train_indices], dataset.y[dataset.train_indices])
    X_test = dataset.X.iloc[dataset.test_indices]
    probabilities = np.zeros((len(X_test), len(dataset.classes)))
    if not dataset.classes:
        return TableFit(dataset, estimator, estimator.predict(X_test), probabilities)
    labels = np.unique(dataset.y)  # a rare one may have no training row
    probabilities[:, np.searchsorted(labels, estimator.classes_)] = estimator.predict_proba(X_test)
    return TableFit(dataset, estimator, labels[probabilities.argmax(axis=1)], probabilities)


def refit_with_penalty(tuned_fit: TableFit, penalty_factor: float) -> TableFit:
    """Refit at `penalty_factor` times the cross-validated penalty."""
    dataset, tuned = tuned_fit.dataset, tuned_fit.estimator
    if penalty_factor == 1 or not tuned.penalty_:
        return tuned_fit
    return fit_dataset(dataset, scale_penalty(tuned, penalty_factor))


def scale_penalty(tuned: Any, penalty_factor: float) -> Any:
    """Return an unfitted copy of `tuned`, with its selected penalty times `penalty_factor`."""
    radius = {} if isinstance(tuned, FunctionalLasso) else {"radius": tuned.radius_}
    return clone(tuned).set_params(penalty=penalty_factor * tuned.penalty_, **radius)

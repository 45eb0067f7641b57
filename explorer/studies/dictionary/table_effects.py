"""Diagnostics of a table fit: the effects of features and pairs, and the penalty path."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from explorer.arrays import Floats
from explorer.studies.dictionary.pair_effects import PairShape, build_pair_shape
from explorer.studies.dictionary.table_fit import (
    TableFit,
    fit_dataset,
    refit_with_penalty,
    scale_penalty,
)

PENALTY_FACTORS = np.logspace(2, -2, 13)  # multiples of the cross-validated penalty
MAX_SHAPES, MAX_PAIRS, MAX_CATEGORIES = 6, 4, 8
YEAR = pd.Timedelta(days=365.2425)


@dataclass(frozen=True, eq=False)
class FeatureShape:
    """One feature's main effect on the score."""

    name: str
    importance: float  # the effect's fraction of the sum of all effects' standard deviations
    values: Floats  # the knots, or indices into `categories`
    effects: Floats  # shape (n_values, n_outputs)
    categories: list[str]  # those with the largest effects; empty for a numeric feature
    missing_effects: Floats  # one per output; empty unless a training value was NaN


@dataclass(frozen=True, eq=False)
class FeatureEffects:
    shapes: list[FeatureShape]
    output_classes: list[str]  # the positive class of each output; empty for regression
    feature_count: int
    pairs: list[PairShape] = field(default_factory=list)
    pair_count: int = 0
    unexplained_share: float = 0.0  # of the score's variance, by all shapes and pairs


def compute_effects(
    fit: TableFit, ranking_fit: TableFit | None = None, first_feature: str = ""
) -> FeatureEffects:
    """Return the shapes of `first_feature` and of the most important features in `ranking_fit`."""
    names = list(fit.dataset.X.columns)
    if fit.dataset.is_functional:
        return FeatureEffects([], [], len(names))
    ranking_estimator = (ranking_fit or fit).estimator
    return select_effects(fit.estimator, names, ranking_estimator, first_feature)


def select_effects(
    estimator: Any,
    names: list[Any],
    ranking_estimator: Any = None,
    first_feature: str = "",
    format_name: Callable[[Any], str] = str,
) -> FeatureEffects:
    """Return `compute_effects` of a fitted stump mixture, whose features are `names`."""
    ranking = np.argsort(-(ranking_estimator or estimator).feature_importances_, kind="stable")
    tables, importances = estimator.shapes_, estimator.feature_importances_
    indices = [index for index in ranking if names[index] in tables]
    indices.sort(key=lambda index: names[index] != first_feature)
    shapes = [
        _build_shape(format_name(names[index]), float(importances[index]), tables[names[index]])
        for index in indices[:MAX_SHAPES]
    ]
    classes = [str(label) for label in getattr(estimator, "classes_", ())]
    pair_tables, pair_importances = estimator.pair_shapes_, estimator.pair_importances_
    keys = sorted(pair_tables, key=lambda key: first_feature not in key)[:MAX_PAIRS]
    pairs = [
        build_pair_shape(tuple(map(format_name, key)), pair_importances[key], pair_tables[key])
        for key in keys
    ]
    outputs, share = classes if len(classes) > 2 else classes[1:], estimator.unexplained_share_
    return FeatureEffects(shapes, outputs, len(names), pairs, len(pair_tables), share)


def _build_shape(name: str, importance: float, table: pd.DataFrame) -> FeatureShape:
    values, effects = table.iloc[:, 0], table.iloc[:, 1:].to_numpy(dtype=float)
    if values.dtype.kind == "M":  # dates are plotted in years, and durations in days
        values = 1970 + (values - pd.Timestamp(0, tz=values.dt.tz)) / YEAR
    elif values.dtype.kind == "m":
        values = values.dt.total_seconds() / 86_400
    if pd.api.types.is_numeric_dtype(values):
        is_missing = values.isna().to_numpy()
        knots, missing_effects = values.dropna().to_numpy(), effects[is_missing].ravel()
        return FeatureShape(name, importance, knots, effects[~is_missing], [], missing_effects)
    indices = np.sort(np.argsort(-np.abs(effects).max(axis=1))[:MAX_CATEGORIES])
    categories = [str(value) for value in values.iloc[indices]]
    positions = np.arange(len(indices), dtype=float)
    return FeatureShape(name, importance, positions, effects[indices], categories, np.empty(0))


class PenaltyStep(NamedTuple):
    penalty_factor: float
    train_error: float
    test_error: float
    product_error: float = np.nan  # the test error of the tuned fit, if it has products of stumps


def evaluate_penalty(tuned_fit: TableFit, penalty_factor: float) -> PenaltyStep:
    """Score the fit at a multiple of the tuned penalty, which has no products even at 1."""
    fit, dataset, product_error = tuned_fit, tuned_fit.dataset, np.nan
    if penalty_factor == 1 and tuned_fit.has_products:
        fit, product_error = fit_dataset(dataset, scale_penalty(fit.estimator, 1)), fit.error
    else:
        fit = refit_with_penalty(tuned_fit, penalty_factor)
    predicted = fit.estimator.predict(dataset.X.iloc[dataset.train_indices])
    train_error = dataset.compute_error(predicted, dataset.train_indices)
    return PenaltyStep(penalty_factor, train_error, fit.error, product_error)

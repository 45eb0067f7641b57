"""A user's scikit-learn classifier in place of the mixture."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from explorer.active.mixture.metrics import DEFAULT_METRIC, Metric
from explorer.active.mixture.space import EmbeddedRows
from explorer.arrays import Floats, Ints, Singles
from explorer.user_functions import UserFunctionError, call_user_function

type Labels = NDArray[Any]

_CHECK_ROW_COUNT, _MAX_CHECK_CLASS_COUNT = 100, 10
_FOLD_COUNT = 5
_MIN_PROBABILITY = 0.01  # keeps the logarithm of a forest's zero votes finite
_SCORE_SCALE = 0.2  # brings log-probabilities to the scale of the mixture's scores


class UserEstimator:
    """An unfitted clone of `estimator`, with every `random_state` that is None set from `seed`."""

    def __init__(self, estimator: Any, has_names: bool, seed: int) -> None:
        from sklearn.base import clone, is_classifier
        from sklearn.compose import ColumnTransformer
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
        from sklearn.utils import get_tags

        is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not (is_instance and is_classifier(estimator)):
            raise ValueError(
                "estimator must be a scikit-learn classifier or a pipeline that ends in one, such "
                f"as LogisticRegression(), not {estimator!r:.80}."
            )
        self.template, self.has_names = clone(estimator), has_names
        self.name = type(estimator).__name__
        self.needs_positive_values = get_tags(estimator).input_tags.positive_only
        parameters = self.template.get_params(deep=True)
        parts = [self.template, *parameters.values()]
        self.reads_table = any(isinstance(part, Pipeline | ColumnTransformer) for part in parts)
        unseeded = [key for key, value in parameters.items() if value is None]
        unseeded = [key for key in unseeded if key.rpartition("__")[2] == "random_state"]
        self.template.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        for part in parts:  # the first few labeled rows never contain every category
            if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
                part.set_params(handle_unknown="ignore")
            if isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
                part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)

    def check_fit(self, cells: pd.DataFrame, rows: EmbeddedRows) -> None:
        """Raise ValueError, before any label is spent, if the estimator cannot read the table."""
        inputs, errors = self.select_inputs(rows, cells), []
        sample = _take_rows(inputs, np.arange(_CHECK_ROW_COUNT) % len(rows))
        # The classes are unknown yet, and parameters such as `priors` depend on them.
        keys = [key for key in self.template.get_params() if key.endswith("class_weight")]
        for class_count in range(2, _MAX_CHECK_CLASS_COUNT + 1):
            labels = np.arange(class_count)
            try:
                with warnings.catch_warnings(action="ignore"):
                    y = np.resize(labels, _CHECK_ROW_COUNT)
                    _compute_scores(
                        self._fit_clone(sample, y, **dict.fromkeys(keys)), inputs, labels
                    )
                return
            except UserFunctionError as error:
                errors.append(error)
        raise errors[0]

    def select_inputs(self, rows: EmbeddedRows, cells: pd.DataFrame | None) -> Any:
        if self.reads_table and cells is not None:
            return cells if self.has_names else cells.to_numpy()
        values = rows.get_view("ranks" if self.needs_positive_values else "values")
        return values.astype(float)

    def fit(
        self,
        previous: Any,
        rows: EmbeddedRows,
        cells: pd.DataFrame | None,
        codes: Ints,
        labels: Labels,
    ) -> EstimatorModel:
        """Fit a clone to `labels[codes]`. New rows get their held-out scores from `previous`."""
        inputs = self.select_inputs(rows, cells)
        fitted = self._fit_clone(inputs, labels[codes])
        _compute_scores(
            fitted, _take_rows(inputs, np.arange(1)), labels
        )  # raises if it cannot predict
        known = previous.held_out_scores if isinstance(previous, EstimatorModel) else None
        if known is None or 2 * len(known) < len(codes) or known.shape[1] != len(labels):
            return EstimatorModel(self, fitted, labels, self._cross_validate(inputs, codes, labels))
        new_inputs = _take_rows(inputs, np.arange(len(known), len(codes)))
        scores = _compute_scores(previous.fitted, new_inputs, labels)
        return EstimatorModel(self, fitted, labels, np.vstack([known, scores], dtype=np.float32))

    def _fit_clone(self, inputs: Any, y: Labels, **parameters: Any) -> Any:
        from sklearn.base import clone

        fitted = clone(self.template).set_params(**parameters)
        call_user_function(fitted.fit, "estimator", inputs, y)
        return fitted

    def _cross_validate(self, inputs: Any, codes: Ints, labels: Labels) -> Singles:
        scores = np.zeros((len(codes), len(labels)), np.float32)
        folds = np.argsort(np.argsort(codes, kind="stable")) % _FOLD_COUNT
        for fold in np.unique(folds):
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            with suppress(UserFunctionError):  # a fold can be too small; its scores stay equal
                fitted = self._fit_clone(_take_rows(inputs, train), labels[codes[train]])
                scores[test] = _compute_scores(fitted, _take_rows(inputs, test), labels)
        return scores


@dataclass(frozen=True, eq=False)
class EstimatorModel:
    """A fitted clone. Its scores have one column for each of `labels`."""

    estimator: UserEstimator
    fitted: Any
    labels: Labels
    held_out_scores: Singles

    @property
    def weights(self) -> dict[str, float]:
        return {self.estimator.name: 1.0}

    @property
    def leading_metrics(self) -> list[tuple[float, Metric]]:
        return [(1.0, DEFAULT_METRIC)]

    def compute_scores(self, rows: EmbeddedRows, cells: pd.DataFrame | None) -> Floats:
        inputs = self.estimator.select_inputs(rows, cells)
        return _compute_scores(self.fitted, inputs, self.labels)


def _take_rows(inputs: Any, indices: Ints) -> Any:
    return inputs.iloc[indices] if isinstance(inputs, pd.DataFrame) else inputs[indices]


def _compute_scores(fitted: Any, inputs: Any, labels: Labels) -> Floats:
    """Return one score per class, from the most informative method that `fitted` has."""
    if hasattr(fitted, "predict_proba"):
        probability = call_user_function(fitted.predict_proba, "estimator", inputs)
        known = _SCORE_SCALE * np.log(np.nan_to_num(probability) + _MIN_PROBABILITY)
    elif hasattr(fitted, "decision_function") and not _has_pairwise_scores(fitted):
        known = call_user_function(fitted.decision_function, "estimator", inputs) / 2
        known = np.column_stack([-known, known]) if known.ndim == 1 else known
    else:
        predicted = call_user_function(fitted.predict, "estimator", inputs)
        known = (np.reshape(predicted, (-1, 1)) == fitted.classes_) / 2
    scores: Floats = np.tile(known.min(axis=1, keepdims=True), len(labels)).astype(float)
    scores[:, (np.asarray(fitted.classes_)[:, None] == labels).argmax(axis=1)] = known
    return scores


def _has_pairwise_scores(fitted: Any) -> bool:
    shapes = [value for key, value in fitted.get_params().items() if key.endswith("function_shape")]
    return len(fitted.classes_) > 2 and "ovo" in shapes

"""Entropy-penalized mixtures of decision stumps as scikit-learn estimators."""

import warnings
from collections.abc import Hashable
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from explorer.arrays import Floats
from explorer.dictionary import outliers
from explorer.dictionary.additive.model import AdditiveFit, fit_additive_model
from explorer.dictionary.additive.table_losses import (
    TableLoss,
    expand_columnwise,
    expand_huber,
    expand_softmax,
)
from explorer.dictionary.folds import (
    CrossValidation,
    FoldWeights,
    RandomStateLike,
    make_folds,
    make_shuffled_folds,
)
from explorer.dictionary.interactions.effects import ScoreEffects
from explorer.dictionary.losses import LOSSES
from explorer.dictionary.table_model import TableModel
from explorer.dictionary.validation import check_finite_array, normalize_weights
from explorer.threads import limit_blas_threads

type FeatureTable = pd.DataFrame | ArrayLike
type ScaledFit = tuple[AdditiveFit, float, float]  # with the center and the scale of y

HEAVY_TAIL_RATIO = 4  # of the standard deviation of y to its winsorized one


class _StumpMixture(BaseEstimator):  # type: ignore[misc]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "penalty": [Interval(Real, 0, None, closed="left"), None],
        "radius": [Interval(Real, 0, None, closed="neither"), None],
        "max_order": [Interval(Integral, 1, None, closed="left"), None],
        "max_cells": [Interval(Integral, 2, None, closed="left")],
        "cv": ["cv_object"],
        "random_state": ["random_state"],
    }
    model_: TableModel

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @limit_blas_threads()
    def fit(
        self,
        X: FeatureTable,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, cross-validating whichever of `penalty` and `radius` is None.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Features, which may include text, dates and missing values.
        y : array-like of shape (n_samples,)
            Targets or class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Relative weight of each row. Their scale does not affect the fit.
        groups : array-like of shape (n_samples,), optional
            Rows of one group stay in one fold. By default, duplicate rows form the groups.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        table, y = self._validate_table(X, reset=True), np.asarray(column_or_1d(y, warn=True))
        check_consistent_length(table, y)
        if np.any(pd.isna(y)):
            raise ValueError("y has missing values (NaN). Drop those rows.")
        weights = normalize_weights(sample_weight, len(table), "sample_weight")
        y = self._validate_target(y, weights)
        if self.penalty is not None and self.radius is not None:
            folds = []
        elif self.cv is None and groups is None:
            class_count = len(self.classes_) if is_classifier(self) else 0
            folds = make_shuffled_folds(table, y, weights, class_count, self.random_state)
        else:
            folds = make_folds(self.cv, table, y, groups, self.random_state, is_classifier(self))
        self._fit_target(table, y, weights, folds)
        return self

    def _validate_table(self, X: FeatureTable, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            if isinstance(X, list):  # NumPy would cast the numbers in a row with text to strings
                X = np.array(X, dtype=object)
            values = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            values = values.astype(object) if values.dtype.kind in "SU" else values
            table = pd.DataFrame(values, copy=False)
        elif X.empty:
            raise ValueError(f"X has shape {X.shape}, but needs at least one row and one column.")
        else:
            table = X
        validate_data(self, X, skip_check_array=True, reset=reset)
        return table

    def _fit_additive(
        self,
        table: pd.DataFrame,
        y: Floats,
        loss: TableLoss,
        weights: Floats,
        folds: list[FoldWeights],
    ) -> AdditiveFit:
        return fit_additive_model(
            table, y, loss, weights, folds, self.radius, self.penalty, self.max_cells
        )

    def _complete_fit(self, fit: AdditiveFit) -> None:
        """Add products of stumps to `fit` if validation supports them, and set the attributes."""
        self.penalty_, self.radius_, self.gap_ = fit.penalty, fit.radius, fit.gap
        self.cv_results_ = pd.DataFrame(fit.history, columns=["radius", "penalty", "loss", "folds"])
        self.model_ = TableModel(fit.model, None, ScoreEffects(fit.model, fit.variances))
        self.cv_loss_ = fit.cv_loss
        if self.max_order != 1 and fit.fold_fits and fit.fold_fits.can_test_interactions:
            from explorer.dictionary.interactions.fit import fit_products  # imports LightGBM

            seed = check_random_state(self.random_state).randint(2**30)
            if result := fit_products(fit, fit.fold_fits, self.max_order, seed):
                self.model_, self.cv_loss_ = result
        self.has_interactions_ = self.model_.products is not None
        self.unexplained_share_ = self.model_.effects.unexplained_share
        self.feature_importances_ = self.model_.effects.compute_importances()

    def _compute_scores(self, X: FeatureTable) -> Floats:
        check_is_fitted(self)
        return self.model_.compute_scores(self._validate_table(X, reset=False))

    @property
    def shapes_(self) -> dict[Hashable, pd.DataFrame]:
        """Each feature's centered effect on the score, in the columns `value` and `effect`.

        With more than two classes, one column per class replaces `effect`.
        """
        check_is_fitted(self)
        return self.model_.effects.shapes.tabulate_shapes(self._get_output_names())

    @property
    def pair_shapes_(self) -> dict[tuple[Hashable, ...], pd.DataFrame]:
        """Each pair's further effect on a grid, in `first`, `second`, `count` and `effect`."""
        keys, output_names = self.pair_importances_.index, self._get_output_names()
        tables = (pair.tabulate_effects(output_names) for pair in self.model_.effects.pairs)
        return dict(zip(keys, tables, strict=True))

    @property
    def pair_importances_(self) -> pd.Series:
        """The variance of each pair's effect, as a share of the score's, in decreasing order."""
        check_is_fitted(self)
        names, pairs = self.model_.effects.shapes.column_names, self.model_.effects.pairs
        keys = [tuple(names[index] for index in pair.column_indices) for pair in pairs]
        index = pd.MultiIndex.from_tuples(keys, names=["first", "second"])
        return pd.Series([pair.variance for pair in pairs], index, dtype=float)

    def _get_output_names(self) -> list[Hashable]:
        return list(self.classes_) if len(self.model_.effects.shapes.intercept) > 1 else ["effect"]


class MixtureRegressor(RegressorMixin, _StumpMixture):  # type: ignore[misc]
    """Regression by an entropy-penalized mixture of decision stumps and of their products.

    The additive fit minimizes, over the intercept c and mixtures f_λ of stumps of both signs::

        mean (y − c − radius · f_λ)² + penalty · KL(λ ‖ μ)

    y is standardized first, so `penalty` and `radius` are dimensionless.

    Parameters
    ----------
    penalty : float, optional
        Coefficient of the divergence. Cross-validated if None. A small penalty / radius gives a
        few sharp steps, and a large one gives smooth shapes.
    radius : float, optional
        Scale of the mixture. Cross-validated if None.
    loss : {"auto", "squared", "huber"}, default="auto"
        "auto" estimates the conditional mean by the squared loss, also for a skewed y. With a
        warning, it excludes isolated gross outliers, or uses "huber" for symmetric heavy tails.
    max_order : int, optional
        Maximum number of stumps in a product: 1 gives an additive model, and 2 adds pairs. Products
        are kept only if cross-validation supports them, so there are none if both `penalty` and
        `radius` are given.
    max_cells : int, default=256
        Approximate maximum number of thresholds or categories per column.
    cv : int, cross-validation splitter or iterable of splits, optional
        By default five shuffled folds, of which a large table uses a subset.
    random_state : int, RandomState or None, default=0
        Seed of the default folds and of the search for products.

    Attributes
    ----------
    shapes_ : dict of DataFrame
        Centered effect of each non-constant feature, in the columns `value` and `effect`.
    intercept_ : float
        Constant that is added to the effects.
    has_interactions_ : bool
        Whether products were kept. If not, the intercept and the shapes sum to the score exactly.
    pair_shapes_ : dict of DataFrame
        Further effect of up to eight pairs of features, strongest first. A row is a cell of a grid,
        with the features' values `first` and `second`, its `count` of rows, and the effect.
    pair_importances_ : Series
        Variance of each pair's effect, as a share of the score's on the training rows.
    unexplained_share_ : float
        Share of that variance that neither the shapes nor the pairs describe.
    feature_importances_ : ndarray of shape (n_features,)
        Standard deviation of each feature's effect, with half the variance of each of its pairs,
        normalized to sum to 1.
    penalty_, radius_ : float
        Hyperparameters of the additive fit.
    loss_ : {"squared", "huber"}
        Loss of the fit.
    outlier_indices_ : ndarray of shape (n_outliers,)
        Rows that `loss="auto"` excluded as gross outliers.
    gap_ : float
        Duality gap of the additive fit.
    cv_loss_ : float
        Validation loss of the selected model, or NaN if nothing was cross-validated.
    cv_results_ : DataFrame
        `radius`, `penalty`, `loss` and the number of `folds` of each additive candidate.
    n_features_in_ : int
        Number of features in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Feature names in `fit`, if they were all strings.

    See Also
    --------
    MixtureClassifier : The same model for class labels.

    Notes
    -----
    - Text and categories get an atom for each common value; rare and unseen values share a neutral
      effect. At `predict`, 1, 1.0 and "1" are one category, and "North " matches "north" unless
      that is ambiguous.
    - Missing values have their own effect. If a column had none in training, its median is used.
    - Dates and durations are ordered in any storage, including ISO 8601 text. A date without a time
      zone is compared with a zoned one by local time.
    - Thresholds follow ranks and fall between distinct values, so units, origins and far values of
      X do not matter. With more than 39 columns, a numeric one gets 10,000 / n_features thresholds,
      or twice the root of its distinct values if that is more.
    - Copies of a row stay in one default fold, unless they can occur by chance: if rows with equal
      X often differ in a discrete y, or X has few values. See `group_duplicate_rows`.
    - `sample_weight` is relative. For a contingency table, the smallest integer counts with these
      ratios are split among the default folds; a table of at most 30 rows gives its own
      frequencies.
    - Cross-validation uses as few folds as hold out 4,000 scores, and ignores gains below one row's
      loss. It skips a row whose class has no training row in that fold.
    - Tuning merges neighboring bins where that adds under about 2% to the loss. If both
      hyperparameters are tuned, a candidate fixes penalty / radius and the multiplier of Σλ = 1,
      and `cv_results_` lists the radius that results. The final fit uses every bin, and stops at a
      duality gap of 1e-4 of the validation loss; without tuning it stops at 1e-9.
    - A penalty of 0 is solved at 1e-8, and `gap_` allows for that.
    - With loss="auto", gross outliers are k ≤ 5 rows that are 10·k times as far out as any other,
      or up to √n nearly equal ones that are 50 times as far, across a gap too wide for the tail.
      The tails are heavy if two thirds of the squared error lie beyond the τ with τ² = √n · mean
      min(r², τ²) and the largest residuals have balanced signs; a smooth Huber loss at τ is then
      used.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 3))
    >>> MixtureRegressor().fit(X, X[:, 1] ** 2).feature_importances_.argmax().item()
    1
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_StumpMixture._parameter_constraints,
        "loss": [StrOptions({"auto", "squared", "huber"})],
    }

    def __init__(
        self,
        penalty: float | None = None,
        radius: float | None = None,
        *,
        loss: Literal["auto", "squared", "huber"] = "auto",
        max_order: int | None = None,
        max_cells: int = 256,
        cv: CrossValidation = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        self.penalty, self.radius, self.loss, self.max_order = penalty, radius, loss, max_order
        self.max_cells, self.cv, self.random_state = max_cells, cv, random_state

    def _validate_target(self, y: np.ndarray, weights: Floats) -> Floats:
        return check_finite_array(y, "y", 1)

    def _fit_target(
        self, table: pd.DataFrame, y: Floats, weights: Floats, folds: list[FoldWeights]
    ) -> None:
        fit, center, scale = self._fit_robustly(table, y, weights, folds)
        self._complete_fit(fit)
        self.model_ = self.model_.rescale_output(center, scale)
        self.cv_loss_ *= scale * scale
        self.cv_results_["loss"] *= scale * scale
        self.intercept_ = float(self.model_.effects.shapes.intercept[0])

    def _fit_robustly(
        self, table: pd.DataFrame, y: Floats, weights: Floats, folds: list[FoldWeights]
    ) -> ScaledFit:
        """Select the loss and the outliers, and return the additive fit with them."""
        self.outlier_indices_ = np.empty(0, dtype=int)
        moments = outliers.compute_mean_and_scale(y, weights)
        robust_moments = outliers.compute_winsorized_mean_and_scale(y, weights)
        robust_scale, limit = robust_moments[1], outliers.MAX_STANDARDIZED_VALUE

        def fit_with_threshold(threshold: float | None, weights: Floats) -> ScaledFit:
            """Fit with the Huber loss, or the squared loss for None."""
            center, scale = robust_moments
            if not (threshold and scale):
                center, scale = outliers.compute_mean_and_scale(y, weights)
            scale = scale or 1.0
            squared_loss = partial(expand_columnwise, LOSSES["squared"])
            loss = partial(expand_huber, threshold) if threshold else squared_loss
            standardized = np.clip((y - center) / scale, -limit, limit)[:, None]
            self.loss_ = "huber" if threshold else "squared"
            return self._fit_additive(table, standardized, loss, weights, folds), center, scale

        # Extreme values of y may be signal, so the outlier tests use the residuals of a first fit.
        is_heavy_tailed = self.loss == "auto" and moments[1] > HEAVY_TAIL_RATIO * robust_scale > 0
        is_huber = is_heavy_tailed or self.loss == "huber"
        first_fit = fit, center, scale = fit_with_threshold(1.0 if is_huber else None, weights)
        if self.loss != "auto" or not robust_scale or robust_moments == moments:
            return first_fit
        predictions = center + scale * fit.scores[:, 0]
        advice = "To use the squared loss on every row, pass loss='squared'."
        is_outlier = outliers.find_gross_outliers(y, y - predictions, weights)
        if is_outlier.any():
            self.outlier_indices_ = np.flatnonzero(is_outlier)
            outliers.warn_of_outliers(y, self.outlier_indices_, advice, stacklevel=5)
            weights = weights * ~is_outlier / (weights @ ~is_outlier)
            robust_moments = outliers.compute_winsorized_mean_and_scale(y, weights)
            robust_scale = robust_moments[1] or robust_scale
        residuals = (y - predictions) / robust_scale
        threshold = outliers.find_huber_threshold(residuals, weights)
        if threshold and outliers.has_symmetric_tails(residuals, predictions, weights):
            message = f"y has outliers on both sides, so the Huber loss is used. {advice}"
            warnings.warn(message, stacklevel=5)
            return fit_with_threshold(threshold, weights)
        if is_heavy_tailed or is_outlier.any():
            return fit_with_threshold(None, weights)
        return first_fit

    def predict(self, X: FeatureTable) -> Floats:
        """Return the predicted target of each row of `X`, with shape (n_samples,)."""
        return self._compute_scores(X)[:, 0]


class MixtureClassifier(ClassifierMixin, _StumpMixture):  # type: ignore[misc]
    """Classification by an entropy-penalized mixture of decision stumps and of their products.

    The additive fit minimizes, over the intercept c and mixtures f_λ of stumps of both signs::

        mean loss(y, c + radius · f_λ) + penalty · KL(λ ‖ μ)

    Parameters
    ----------
    penalty : float, optional
        Coefficient of the divergence. Cross-validated if None.
    radius : float, optional
        Scale of the mixture. Cross-validated if None.
    loss : {"logit", "exponential"}, default="logit"
        With more than two classes, "logit" is multinomial and "exponential" is one-vs-rest.
    max_order : int, optional
        Maximum number of stumps in a product: 1 gives an additive model, and 2 adds pairs. Products
        are kept only if cross-validation supports them, so there are none if both `penalty` and
        `radius` are given.
    max_cells : int, default=256
        Approximate maximum number of thresholds or categories per column.
    cv : int, cross-validation splitter or iterable of splits, optional
        By default five shuffled, stratified folds, of which a large table uses a subset.
    random_state : int, RandomState or None, default=0
        Seed of the default folds and of the search for products.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Sorted class labels.
    shapes_ : dict of DataFrame
        Centered effect of each non-constant feature on the score, in the columns `value` and
        `effect`. With more than two classes, one column per class replaces `effect`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        Constants that are added to the effects.
    has_interactions_ : bool
        Whether products were kept. If not, the intercept and the shapes sum to the score exactly.
    pair_shapes_ : dict of DataFrame
        Further effect of up to eight pairs of features, strongest first. A row is a cell of a grid,
        with the features' values `first` and `second`, its `count` of rows, and the effect.
    pair_importances_ : Series
        Variance of each pair's effect, as a share of the score's on the training rows.
    unexplained_share_ : float
        Share of that variance that neither the shapes nor the pairs describe.
    feature_importances_ : ndarray of shape (n_features,)
        Standard deviation of each feature's effect, with half the variance of each of its pairs,
        normalized to sum to 1.
    penalty_, radius_ : float
        Hyperparameters of the additive fit.
    gap_ : float
        Duality gap of the additive fit.
    cv_loss_ : float
        Validation loss (in bits for "logit"), or NaN if nothing was cross-validated.
    cv_results_ : DataFrame
        `radius`, `penalty`, `loss` and the number of `folds` of each additive candidate.
    n_features_in_ : int
        Number of features in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Feature names in `fit`, if they were all strings.

    See Also
    --------
    MixtureRegressor : The same model for real targets.

    Notes
    -----
    Columns, weights and folds are treated as in `MixtureRegressor`.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> model = MixtureClassifier().fit(X, np.where(X[:, 0] > 0.5, "high", "low"))
    >>> model.predict([[0.9, 0.5], [0.1, 0.5]]).tolist()
    ['high', 'low']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_StumpMixture._parameter_constraints,
        "loss": [StrOptions({"logit", "exponential"})],
    }

    def __init__(
        self,
        penalty: float | None = None,
        radius: float | None = None,
        *,
        loss: Literal["logit", "exponential"] = "logit",
        max_order: int | None = None,
        max_cells: int = 256,
        cv: CrossValidation = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        self.penalty, self.radius, self.loss, self.max_order = penalty, radius, loss, max_order
        self.max_cells, self.cv, self.random_state = max_cells, cv, random_state

    def _validate_target(self, y: np.ndarray, weights: Floats) -> np.ndarray:
        check_classification_targets(y)
        self.classes_ = np.unique(y[weights > 0])
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}; at least two are needed.")
        return y

    def _fit_target(
        self, table: pd.DataFrame, y: np.ndarray, weights: Floats, folds: list[FoldWeights]
    ) -> None:
        is_multiclass = len(self.classes_) > 2
        signs = np.where(y[:, None] == self.classes_[0 if is_multiclass else 1 :], 1.0, -1.0)
        is_softmax = is_multiclass and self.loss == "logit"
        loss = expand_softmax if is_softmax else partial(expand_columnwise, LOSSES[self.loss])
        self._complete_fit(self._fit_additive(table, signs, loss, weights, folds))
        self.intercept_ = self.model_.effects.shapes.intercept

    def decision_function(self, X: FeatureTable) -> Floats:
        """Return scores of shape (n_samples, n_classes), or (n_samples,) for two classes."""
        scores = self._compute_scores(X)
        return scores if scores.shape[1] > 1 else scores[:, 0]

    def predict_log_proba(self, X: FeatureTable) -> Floats:
        """Return log-probabilities of shape (n_samples, n_classes), ordered as `classes_`."""
        logits = self._compute_scores(X)
        if logits.shape[1] == 1:
            logits = np.hstack([-logits, logits]) / (2 if self.loss == "logit" else 1)
        elif self.loss == "exponential":
            logits = log_expit(2 * logits)
        return np.asarray(log_softmax(logits, axis=1))

    def predict_proba(self, X: FeatureTable) -> Floats:
        """Return probabilities of shape (n_samples, n_classes), ordered as `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: FeatureTable) -> np.ndarray:
        """Return the most probable class of each row of `X`, with shape (n_samples,)."""
        class_indices = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

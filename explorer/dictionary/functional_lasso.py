"""The functional linear model (3.8.2) as a scikit-learn estimator."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from explorer.arrays import Bools, Floats
from explorer.dictionary import outliers
from explorer.dictionary.folds import (
    CrossValidation,
    FoldWeights,
    RandomStateLike,
    apply_sample_weights,
    make_folds,
)
from explorer.dictionary.solvers.functional import Lasso
from explorer.dictionary.validation import normalize_weights
from explorer.threads import limit_blas_threads

MAX_CUMULATIVE_EXCESS = 1.5  # of consecutive validation losses, relative to the minimum


class FunctionalLasso(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression on curves or images with an L1 penalty.

    The objective, over the intercept c and the coefficient function λ, is::

        mean (y − c − ∫X(t)λ(t)dμ)² + penalty · ‖λ‖₁

    Parameters
    ----------
    penalty : float, optional
        Coefficient of the L1 norm, in the units of X times those of y. Cross-validated if None.
    cv : int, cross-validation splitter or iterable of splits, optional
        By default five shuffled folds.
    random_state : int, RandomState or None, default=0
        Seed of the default folds.

    Attributes
    ----------
    coef_ : ndarray of shape X.shape[1:]
        The masses λ(t)·μ(t).
    intercept_ : float
        The constant c.
    penalty_, gap_ : float
        Penalty and duality gap of the fit.
    cv_loss_ : float
        Validation mean squared error at `penalty_`, or NaN if `penalty` was given.
    penalties_ : ndarray of shape (n_penalties,)
        Decreasing penalties, which end at `penalty` or where cross-validation stopped early.
    coef_path_ : ndarray of shape (n_penalties, *X.shape[1:])
        `coef_` at each penalty.
    cv_loss_path_ : ndarray of shape (n_penalties,)
        `cv_loss_` at each penalty.
    outlier_indices_ : ndarray of shape (n_outliers,)
        Rows that were excluded, with a warning, because their y is a gross outlier.
    n_features_in_ : int
        `X.shape[1]` in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names in `fit`, if they were all strings.

    See Also
    --------
    functional_path : The whole path, down to nearly least squares.

    Notes
    -----
    Neighboring samples of a curve are nearly collinear, which stalls coordinate descent, so each
    penalty is solved exactly on a working set. Each gap is at most 1e-9 of the variance of y, or
    1e-5 where collinearity leaves that much rounding; otherwise `ConvergenceError` is raised.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 50)).cumsum(axis=1)
    >>> FunctionalLasso().fit(X, X[:, 20]).coef_.argmax().item()
    20
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "penalty": [Interval(Real, 0, None, closed="neither"), None],
        "cv": ["cv_object"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        penalty: float | None = None,
        *,
        cv: CrossValidation = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        self.penalty, self.cv, self.random_state = penalty, cv, random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @limit_blas_threads()
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, cross-validating `penalty` if it is None.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_points) or (n_samples, height, width)
            Curves or images on a common grid.
        y : array-like of shape (n_samples,)
            Targets.
        sample_weight : array-like of shape (n_samples,), optional
            Weight of each sample.
        groups : array-like of shape (n_samples,), optional
            Samples of one group stay in one fold. By default, duplicate samples form the groups.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._validate_params()
        curves, target = validate_data(self, X, y, allow_nd=True, y_numeric=True, dtype=float)
        X, y = np.asarray(curves.reshape(len(curves), -1)), np.asarray(target, dtype=float)
        weights = normalize_weights(sample_weight, len(y), "sample_weight")
        folds = []
        if self.penalty is None:
            folds = make_folds(self.cv, pd.DataFrame(X, copy=False), y, groups, self.random_state)

        def fit_without(is_excluded: Bools) -> Floats:
            """Fit the other rows, and return every row's residual."""
            self._fit_path(X, y, np.where(is_excluded, 0, weights), folds, curves.shape[1:])
            return np.asarray(y - self.intercept_ - X @ self.coef_.ravel())

        # Extreme values of y may be signal, so the residuals of a fit without them decide.
        is_extreme = outliers.find_gross_outliers(y, y, weights)
        residuals = fit_without(is_extreme)
        is_outlier = outliers.find_gross_outliers(y, residuals, weights)
        if (is_outlier != is_extreme).any():
            fit_without(is_outlier)
        self.outlier_indices_ = np.flatnonzero(is_outlier)
        if is_outlier.any():
            advice = "functional_path fits every row."
            outliers.warn_of_outliers(y, self.outlier_indices_, advice, stacklevel=3)
        return self

    def _fit_path(
        self,
        X: Floats,
        y: Floats,
        weights: Floats,
        folds: list[FoldWeights],
        shape: tuple[int, ...],
    ) -> None:
        rows = slice(None) if weights.all() else weights > 0
        lasso = Lasso(X[rows], y[rows], weights[rows])
        penalties = lasso.compute_default_penalties()
        if self.penalty is None:
            folds = apply_sample_weights(folds, weights)
            self.cv_loss_path_ = _cross_validate_path(X, y, folds, penalties)
            penalties, best = penalties[: len(self.cv_loss_path_)], int(self.cv_loss_path_.argmin())
        else:
            penalties = np.append(penalties[penalties > self.penalty], self.penalty)
            self.cv_loss_path_, best = np.full(len(penalties), np.nan), -1
        path = lasso.solve_path(penalties, shape)
        self.penalties_, self.coef_path_ = path.penalties, path.coefficients
        self.coef_, self.intercept_ = path.coefficients[best], float(path.intercepts[best])
        self.penalty_, self.gap_ = float(penalties[best]), float(path.gaps[best])
        self.cv_loss_ = float(self.cv_loss_path_[best])

    def predict(self, X: ArrayLike) -> Floats:
        """Return the predicted target of each curve or image in `X`, with shape (n_samples,)."""
        check_is_fitted(self)
        curves = validate_data(self, X, allow_nd=True, dtype=float, reset=False)
        if curves.shape[1:] != self.coef_.shape:
            raise ValueError(f"X[i] must have shape {self.coef_.shape}, not {curves.shape[1:]}.")
        return np.asarray(curves.reshape(len(curves), -1) @ self.coef_.ravel() + self.intercept_)


def _cross_validate_path(
    X: Floats, y: Floats, folds: list[FoldWeights], penalties: Floats
) -> Floats:
    """Return the validation mean squared error at each penalty, stopping early on overfitting."""
    if not folds:
        raise ValueError("No fold has training and validation rows. Pass penalty.")

    def select_rows(weights: Floats) -> tuple[Floats, Floats, Floats]:
        return X[weights > 0], y[weights > 0], weights[weights > 0]

    problems = [
        (Lasso(*select_rows(train)), *select_rows(validation)) for train, validation in folds
    ]
    total_weight = sum(weights.sum() for *_, weights in problems)
    losses, cumulative_excess = list[float](), 0.0
    for penalty in penalties:
        total = 0.0
        for lasso, validation_X, validation_y, weights in problems:
            coefficients, intercept, _ = lasso.solve(penalty)
            total += float(weights @ (validation_y - intercept - validation_X @ coefficients) ** 2)
        losses.append(total / total_weight)
        excess = losses[-1] / min(losses) - 1 if min(losses) else 0.0
        cumulative_excess = cumulative_excess + min(excess, 0.25) if excess > 0.05 else 0.0
        if cumulative_excess > MAX_CUMULATIVE_EXCESS:
            break
    return np.array(losses)

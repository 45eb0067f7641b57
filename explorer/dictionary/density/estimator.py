"""`MixtureDensity`: a cross-validated density estimator with scikit-learn's interface."""

import json
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from explorer.arrays import Floats, Seed
from explorer.dictionary.density.serialization import decode_value, encode_value
from explorer.dictionary.density.strata import StratifiedDistribution
from explorer.dictionary.density.strata_fit import StrataFitter
from explorer.dictionary.density.support import BoxSupport
from explorer.threads import limit_blas_threads

JSON_VERSION = 1

type DensityBounds = Sequence[float | None] | Sequence[Sequence[float | None]] | Floats


class MixtureDensity(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Minimize ‖f_λ‖² − 2·P_n f_λ + penalty·KL(λ ‖ μ) over mixtures of parametric densities.

    This is problem (3.6.3) for one or two features. Cross-validated pilot fits determine the
    atoms, the base measure μ and the measure that defines the norm. Point masses are estimated
    by their frequencies, and columns of non-negative integers are treated as counts.

    Parameters
    ----------
    bounds : (low, high), or a sequence of one such pair per feature, optional
        The support. A bound that is None or infinite leaves that side unbounded.
    penalty : float, optional
        The dimensionless penalty ε ≥ 0. Selected by cross-validation by default.
    max_components : int, default=40
        The maximum number of components of a normal pilot mixture.
    random_state : int, Generator or None, default=0
        The seed of the cross-validation splits, and the default seed of `sample`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_atoms,)
        The weights λ, which sum to 1.
    families_ : ndarray of shape (n_atoms,)
        "normal", "Johnson", "two-piece" or "point mass".
    means_ : ndarray of shape (n_atoms, n_features)
        Each normal atom's mean before reflection at `bounds`, and each other atom's median.
    covariances_ : ndarray of shape (n_atoms, n_features, n_features)
        For a non-normal atom, the variance of the normal with the same interquartile range.
    distribution_ : StratifiedDistribution
        The exact parameters, which `to_json` saves.
    penalty_ : float
        The penalty of the largest continuous part.
    gap_ : float
        The largest duality gap of the final solves.

    Notes
    -----
    - A rounded value stands for the interval that rounds to it.
    - A value far more frequent than its neighbors is a point mass (up to 200, or 10 in each of two
      columns): `cdf` jumps there, and `score_samples` spreads it over the spacing of the data. With
      two columns, a value repeated in one is a line with its own density. At most 10 distinct
      values, each in 10 rows or more, give point masses only.
    - For counts, `sample` returns integers and the density at k approximates P(k); at a bound, k
      has half an interval and twice the height. If a goodness-of-fit test rejects the smooth
      density, the frequent values become point masses.
    - Copies of continuous rows are one observation, weighted by their count. Integer weights act as
      copies, and others are relative. Proportions on distinct rows are a frequency table with the
      smallest counts that give them, or on an even grid with no such counts, 10,000 observations.
    - A Student tail with the mass of half a row keeps the log-density of an outlier finite.
    - A feature narrower than about 1e-6 of the data's spread is widened to that size.
    - A constant column, collinear columns, NaN and rows outside `bounds` raise ValueError.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 1))
    >>> MixtureDensity().fit(X).cdf([[0.0]]).round(1)
    array([0.5])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "bounds": ["array-like", None],
        "penalty": [Interval(Real, 0, None, closed="left"), None],
        "max_components": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state", np.random.Generator],
    }

    def __init__(
        self,
        bounds: DensityBounds | None = None,
        penalty: float | None = None,
        max_components: int = 40,
        random_state: Seed | None = 0,
    ) -> None:
        self.bounds = bounds
        self.penalty = penalty
        self.max_components = max_components
        self.random_state = random_state

    @limit_blas_threads()
    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the density.

        Parameters
        ----------
        X : array-like of shape (n_samples, 1) or (n_samples, 2)
            Finite values within `bounds`.
        y : object
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Counts if all are integers. Otherwise relative weights, or the proportions of a
            frequency table if the rows are distinct.

        Returns
        -------
        self
        """
        self._validate_params()
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if rows.shape[1] > 2:
            raise ValueError(f"MixtureDensity takes one or two columns, not {rows.shape[1]}.")
        weights = _check_sample_weight(sample_weight, rows, ensure_non_negative=True)
        if not weights.any():
            raise ValueError("sample_weight must contain at least one weight that is not zero.")
        rows, weights = rows[weights > 0], weights[weights > 0]
        names = getattr(self, "feature_names_in_", range(rows.shape[1]))
        for name, column in zip(names, rows.T, strict=True):
            if not np.ptp(column):
                raise ValueError(f"Column {name} is constant, so its density is undefined.")
        rng = np.random.default_rng(self.random_state)
        fitter = StrataFitter(self.penalty, self.max_components, rng)
        self._set_distribution(fitter.fit(rows, weights, _check_bounds(self.bounds, rows)))
        self.penalty_ = fitter.mixtures[0].penalty if fitter.mixtures else self.penalty or 0.0
        self.gap_ = max((mixture.gap for mixture in fitter.mixtures), default=0.0)
        return self

    def _set_distribution(self, distribution: StratifiedDistribution) -> None:
        self.distribution_ = distribution
        atoms = zip(*(stratum.list_atoms() for stratum in distribution.strata), strict=True)
        self.weights_, self.families_, self.means_, self.covariances_ = map(np.concatenate, atoms)

    def to_json(self) -> str:
        """Return the fitted distribution as JSON, from which `from_json` rebuilds it exactly."""
        check_is_fitted(self)
        return json.dumps(
            {
                "version": JSON_VERSION,
                "features": list(getattr(self, "feature_names_in_", [])),
                "penalty": self.penalty_,
                "gap": self.gap_,
                "distribution": encode_value(self.distribution_),
            }
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Rebuild a fitted estimator.

        Parameters
        ----------
        text : str or bytes
            The result of `to_json`, or the density page's model file.

        Returns
        -------
        MixtureDensity
            An estimator with the same `score_samples`, `cdf` and `sample`.
        """
        try:
            document = json.loads(text)
            if document["version"] != JSON_VERSION:
                raise ValueError(f"its version is {document['version']!r}, not {JSON_VERSION}")
            distribution = decode_value(document["distribution"])
            estimator = cls(np.c_[distribution.bounds.low, distribution.bounds.high])
            estimator._set_distribution(distribution)
            estimator.n_features_in_ = len(distribution.is_count)
            estimator.penalty_, estimator.gap_ = float(document["penalty"]), float(document["gap"])
            if document["features"]:
                estimator.feature_names_in_ = np.array(document["features"], dtype=object)
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise ValueError(f"text is not a result of to_json: {error!r}") from None
        return estimator

    def _validate_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "weights_")
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the log density of each row of `X`, which is −∞ outside the support.

        A point mass is spread over the data's resolution, so the density integrates to 1.
        """
        rows = self._validate_rows(X)
        return self.distribution_.log_pdf(rows)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the mean of `score_samples(X)`, weighted by `sample_weight`. `y` is ignored."""
        log_densities = self.score_samples(X)
        weights = _check_sample_weight(sample_weight, log_densities)
        return float(np.average(log_densities[weights > 0], weights=weights[weights > 0]))

    def cdf(self, X: ArrayLike) -> Floats:
        """Return P(value ≤ x) for each x in `X`, of shape (n_samples,) or (n_samples, 1)."""
        points = self._validate_rows(X if np.ndim(X) == 2 else np.reshape(X, (-1, 1)))
        if points.shape[1] != 1:
            raise ValueError(f"cdf requires a density of one column, not {points.shape[1]}.")
        return self.distribution_.cdf(points)

    def sample(self, n_samples: int = 1, random_state: Seed | None = None) -> Floats:
        """Draw from the fitted density.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.
        random_state : int or Generator, optional
            The default is the estimator's `random_state`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        check_is_fitted(self, "weights_")
        if n_samples < 1:
            raise ValueError(f"n_samples must be at least 1, not {n_samples}.")
        rng = np.random.default_rng(self.random_state if random_state is None else random_state)
        return self.distribution_.sample(n_samples, rng)


def _check_bounds(bounds: DensityBounds | None, rows: Floats) -> BoxSupport:
    dimension = rows.shape[1]
    pairs = np.array([[None, None]] * dimension if bounds is None else bounds, float, ndmin=2)
    if pairs.shape != (dimension, 2):
        raise ValueError(f"bounds must have a (low, high) pair for each of {dimension} columns.")
    low, high = np.where(np.isnan(pairs), [-np.inf, np.inf], pairs).T
    if not (low < high).all():
        raise ValueError(f"Each lower bound must be below its upper bound, but {bounds=}.")
    if outside_count := np.count_nonzero(~BoxSupport(low, high).contains(rows)):
        raise ValueError(f"{outside_count} of the {len(rows)} rows lie outside the bounds.")
    return BoxSupport(low, high)

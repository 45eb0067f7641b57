"""The fitted model of a run, as a scikit-learn classifier that does not contain the pool."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from explorer.active.labels import LabelEncoding, LabelsLike
from explorer.active.method import LabeledData, MethodConfig
from explorer.active.mixture.estimate import MixtureEstimate
from explorer.active.mixture.method import TableMixture
from explorer.active.mixture.pool import TablePool, compute_table_scores
from explorer.arrays import Floats


class TableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The classifier of `method="mixture"`. `PoolLearner.model` returns a fitted instance.

    Parameters
    ----------
    estimator : scikit-learn classifier, optional
        Replaces the built-in mixture, as in `PoolLearner`.
    level : float, default 0.5
        With two classes, the probability from which the last one is predicted.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    estimator_ : scikit-learn classifier or None
        The fitted clone of `estimator`.
    """

    def __init__(self, estimator: Any = None, level: float = 0.5) -> None:
        self.estimator, self.level = estimator, level

    def fit(self, X: Any, y: LabelsLike) -> Self:
        """Fit to the table `X`. Rows whose label in `y` is None or NaN count as unlabeled."""
        pool = TablePool(X, self.estimator)
        encoding, codes = LabelEncoding(max_classes=TableMixture.max_classes).encode(y)
        if len(codes) != len(pool.points) or len(encoding.names) < 2:
            raise ValueError("y needs one label for each row of X, and at least two classes.")
        classes = tuple(encoding.names[code] for code in encoding.sorted_codes)
        targets = encoding.make_targets(codes[codes >= 0])
        data = LabeledData(pool.points[codes >= 0], targets, 0, classes)
        estimate = TableMixture(pool, MethodConfig(len(data), self.level, 0.05)).update(None, data)
        return self._set_fit(estimate, np.array(classes))

    @classmethod
    def from_estimate(cls, estimate: MixtureEstimate, classes: NDArray[Any]) -> Self:
        """Return the classifier that predicts as `estimate` does, with the labels `classes`."""
        template = estimate.pool.estimator.template if estimate.pool.estimator else None
        return cls(template, estimate.predictor.config.level)._set_fit(estimate, classes)

    def _set_fit(self, estimate: MixtureEstimate, classes: NDArray[Any]) -> Self:
        self._encoder, self._space = estimate.pool.encoder, estimate.pool.space
        self._predictor, self.classes_ = estimate.predictor, classes
        self.estimator_ = getattr(estimate.predictor.model, "fitted", None)
        self.n_features_in_ = len(self._encoder.names)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return the calibrated probabilities for the rows of `X`, in the order of `classes_`."""
        check_is_fitted(self)
        scores = compute_table_scores(self._predictor.model, self._encoder, self._space, X)
        return self._predictor.compute_probability(scores)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class of each row of `X`."""
        probability = self.predict_proba(X)
        return np.asarray(self.classes_[self._predictor.predict_columns(probability)])

"""The dictionary: each atom is a kernel ridge classifier in its own metric."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from explorer.active.mixture.kernels import KernelRidge
from explorer.active.mixture.space import EmbeddedRows, View
from explorer.arrays import Floats, Ints, Singles

_MAX_COLUMN_COUNT = 96  # of a `ColumnMetric`; a wider table is screened in every round
_KEPT_COLUMN_COUNT = 32  # the columns with the largest scales are exempt from screening
_LOG_SCALE_DEVIATION = 1.5  # of the prior
_MAX_LOG_SCALE = 7.0
_LOG_RIDGE_RANGE = -6.0, 2.0
_MAX_EFFECTIVE_CLASS_COUNT = 3  # the columns of one-hot targets are far from independent
_VALUE_SCALE = 0.3  # makes a standard score comparable with a rank
_FREQUENCIES = np.arange(1, 5, dtype=np.float32)[:, None]
_WHITENING_SHRINKAGE = 0.02


@dataclass(frozen=True, eq=False)
class Metric:
    """Euclidean distance in one view, and the kernel and the ridge that go with it."""

    name: str
    view: View
    scale: float
    ridge: float
    is_rough: bool = False

    is_supervised = False  # it depends on the labels, so leave-one-out scores are optimistic

    def transform(self, rows: EmbeddedRows) -> Singles:
        return rows.get_view(self.view) * self.scale

    def adapt(self, rows: EmbeddedRows, targets: Floats, step_count: int) -> Self:
        """Return the metric for these labeled rows."""
        return self

    def fit(self, rows: EmbeddedRows, targets: Floats) -> KernelRidge:
        return KernelRidge(self.transform(rows).astype(float), targets, self.is_rough, self.ridge)

    def improve(self, fit: KernelRidge) -> Self:
        """Return the metric from which the next round starts."""
        return self


@dataclass(frozen=True, eq=False)
class WhitenedMetric(Metric):
    """The Mahalanobis distance of the covariance within classes, as in discriminant analysis."""

    matrix: Singles | None = None

    is_supervised = True

    def transform(self, rows: EmbeddedRows) -> Singles:
        return np.asarray(rows.get_view(self.view) @ np.asarray(self.matrix))

    def adapt(self, rows: EmbeddedRows, targets: Floats, step_count: int) -> Self:
        points = rows.get_view(self.view)
        residuals = points - targets @ (targets.T @ points / targets.sum(0).clip(min=1)[:, None])
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(points))
        matrix = axes / np.sqrt(variances.clip(0) + _WHITENING_SHRINKAGE * variances.mean() + 1e-9)
        # The floor keeps distances within single precision when all labeled rows are equal.
        spread = 2 * (points @ matrix).var(axis=0).sum() + 1e-5 / (variances.mean() + 1e-9)
        return replace(self, matrix=(matrix * self.scale / np.sqrt(spread)).astype(np.float32))


@dataclass(frozen=True, eq=False)
class ColumnMetric(Metric):
    """A scale for each column, by gradient steps on the marginal likelihood.

    With `has_cosines`, a column has two scales: one for its value, and one for the terms
    cos(πk·rank)/k, whose squared distances sum to about the absolute difference of the ranks. That
    kernel behaves like a forest of random trees, and still needs only a matrix product.
    """

    has_cosines: bool = False
    is_learned: bool = True  # otherwise all scales are equal
    columns: Ints | None = None
    log_scales: Floats | None = None  # (1 or 2, n_columns), of the squared scales
    prior_ridge: float = 0.0
    normalizer: float = 1.0

    is_supervised = True

    def transform(self, rows: EmbeddedRows) -> Singles:
        ranks = rows.get_view("ranks", self.columns)
        scales = (np.exp(np.asarray(self.log_scales) / 2) * self.normalizer).astype(np.float32)
        if not self.has_cosines:
            return np.asarray((ranks - 0.5) * scales[0])
        terms = np.empty((len(ranks), len(_FREQUENCIES) + 1, ranks.shape[1]), np.float32)
        terms[:, 0] = rows.get_view("values", self.columns) * (_VALUE_SCALE * scales[0])
        terms[:, 1:] = np.cos(ranks[:, None] * (np.pi * _FREQUENCIES)) * (scales[1] / _FREQUENCIES)
        return terms.reshape(len(ranks), terms.shape[1] * terms.shape[2])

    def adapt(self, rows: EmbeddedRows, targets: Floats, step_count: int) -> Self:
        columns = self._screen_columns(rows.get_view("ranks"), targets)
        log_scales = np.zeros((1 + self.has_cosines, len(columns)))
        unscaled = replace(self, columns=columns, log_scales=log_scales.copy(), normalizer=1.0)
        if self.columns is not None and self.log_scales is not None:
            log_scales += np.median(self.log_scales, axis=1, keepdims=True)
            _, new, old = np.intersect1d(columns, self.columns, return_indices=True)
            log_scales[:, new] = self.log_scales[:, old]
        spread = 2 * unscaled.transform(rows).var(axis=0).sum() + 1e-3
        normalizer, prior_ridge = self.scale / float(spread) ** 0.5, self.prior_ridge or self.ridge
        metric = replace(
            unscaled, log_scales=log_scales, normalizer=normalizer, prior_ridge=prior_ridge
        )
        for _ in range(step_count if self.is_learned else 0):
            metric = metric.improve(metric.fit(rows, targets))
        return metric

    def improve(self, fit: KernelRidge) -> Self:
        """Take one step in each log parameter, scaled by an estimate of its curvature."""
        if not self.is_learned or self.log_scales is None:
            return self
        terms = np.array(fit.compute_gradient_terms())
        terms *= np.clip(fit.targets.shape[1] - 1, 1, _MAX_EFFECTIVE_CLASS_COUNT)
        by_term = terms[:, :-1].reshape(2, -1, self.log_scales.shape[1])
        starts = np.arange(len(self.log_scales))  # the cosines share a scale
        gain, cost = np.add.reduceat(by_term, starts, axis=1)
        precision, mean = _LOG_SCALE_DEVIATION**-2, self.log_scales.mean()
        gradient = gain - cost - precision * (self.log_scales - mean) - mean / gain.size
        steps = gradient / ((np.abs(gain) + np.abs(cost)) / 2 + precision)
        log_scales = np.minimum(self.log_scales + steps.clip(-1, 1), _MAX_LOG_SCALE)
        gain, cost = terms[:, -1]
        step = (gain - cost - np.log(self.ridge / self.prior_ridge)) / ((gain + cost) / 2 + 1)
        log_ridge = np.clip(np.log(self.ridge) + np.clip(step, -1, 1), *_LOG_RIDGE_RANGE)
        return replace(self, log_scales=log_scales, ridge=float(np.exp(log_ridge)))

    def _screen_columns(self, ranks: Singles, targets: Floats) -> Ints:
        """Return the sorted columns with the largest scales or the largest F statistics."""
        if ranks.shape[1] <= _MAX_COLUMN_COUNT:
            return np.arange(ranks.shape[1])
        centered = ranks - ranks.mean(axis=0)
        sums = targets.T.astype(np.float32) @ centered
        between = (sums**2 / targets.sum(axis=0).clip(min=1)[:, None]).sum(axis=0)
        relevance = between / ((centered**2).sum(axis=0) + 1e-9)
        if self.is_learned and self.columns is not None and self.log_scales is not None:
            order = np.argsort(-self.log_scales.max(axis=0))
            relevance[self.columns[order[:_KEPT_COLUMN_COUNT]]] = np.inf
        return np.sort(np.argsort(-relevance, kind="stable")[:_MAX_COLUMN_COUNT])


DEFAULT_METRIC = Metric("Ranks", "reduced_ranks", 0.5, 0.01, is_rough=True)
METRICS = (
    Metric("Nearly linear", "reduced_values", 0.25, 0.03),
    Metric("Standard scores", "reduced_values", 1.0, 0.03),
    DEFAULT_METRIC,
    Metric("Neighbor graph", "graph", 0.75, 0.1),
    WhitenedMetric("Discriminant", "reduced_values", 0.4, 0.01),
    ColumnMetric("Nearly additive", "ranks", 0.32, 0.2, has_cosines=True, is_learned=False),
    ColumnMetric("Selected columns", "ranks", 0.7, 0.1, has_cosines=True),
    ColumnMetric("Selected columns, sharp", "ranks", 0.5, 0.06, is_rough=True),
)

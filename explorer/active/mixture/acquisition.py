"""Selection of the rows of a round from its candidates."""

from collections.abc import Sequence

import numpy as np

from explorer.active.distances import compute_squared_distances
from explorer.active.mixture.kernels import compute_kernel, invert_cholesky
from explorer.active.mixture.metrics import Metric
from explorer.active.mixture.space import EmbeddedRows
from explorer.arrays import Floats, Ints, Singles

SHORTLIST_SIZE = 150  # the smallest margins, from which up to GROUP_SIZE rows are selected
GROUP_SIZE = 40
_MARGIN_SCALE = 0.1  # a row's importance is exp(−margin / this)
_LLOYD_STEP_COUNT = 5


def select_distant(points: Singles, queried: Singles, count: int, rng: np.random.Generator) -> Ints:
    """Return rows far from `queried` and each other: by k-means++ and the farthest, in turn."""
    distances = np.ones(len(points))
    if len(queried):
        distances = compute_squared_distances(points, queried).min(axis=1).astype(float) + 1e-9
    selected = np.empty(min(count, len(points)), np.int64)
    for index in range(len(selected)):
        is_farthest = len(queried) and (len(queried) + index) % 2
        keys = distances if is_farthest else distances / rng.exponential(size=len(points))
        selected[index] = row = keys.argmax()
        new_distances = compute_squared_distances(points, points[[row]])[:, 0] + 1e-9
        distances = np.minimum(distances, new_distances, dtype=float)
        distances[selected[: index + 1]] = 0
    return selected


def select_medoids(points: Singles, count: int, rng: np.random.Generator) -> Ints:
    """Return the rows nearest to `count` k-means centers, in a spread-out order."""
    centers = points[select_distant(points, points[:0], count, rng)]
    for _ in range(_LLOYD_STEP_COUNT):
        nearest = compute_squared_distances(points, centers).argmin(axis=1)
        members = (nearest == np.arange(len(centers))[:, None]).astype(np.float32)
        centers = (members @ points + 1e-3 * centers) / (members.sum(axis=1, keepdims=True) + 1e-3)
    rows = compute_squared_distances(points, centers).argmin(axis=0)
    return np.asarray(rows[np.sort(np.unique(rows, return_index=True)[1])])


def select_informative(
    metrics: Sequence[tuple[float, Metric]],
    shortlist: EmbeddedRows,
    margins: Floats,
    queried: EmbeddedRows,
    count: int,
) -> Ints:
    """Return the rows of `shortlist` that most reduce the variance at its small margins.

    The covariance is that of Gaussian processes in `metrics`, given labels at `queried` and at the
    rows selected before. So a batch is spread out, and typical rows are preferred to outliers.
    """
    covariance, noise = np.zeros((len(margins), len(margins))), 0.0
    for weight, metric in metrics:
        points, known = (metric.transform(rows).astype(float) for rows in (shortlist, queried))
        factor = invert_cholesky(compute_kernel(known, known, metric.is_rough), metric.ridge)
        explained = factor @ compute_kernel(known, points, metric.is_rough)
        prior = compute_kernel(points, points, metric.is_rough)
        covariance += weight * (prior - explained.T @ explained)
        noise += weight * metric.ridge
    importance = np.exp((margins.min() - margins) / _MARGIN_SCALE)
    selected = np.empty(min(count, len(margins)), np.int64)
    for index in range(len(selected)):
        variances = covariance.diagonal().clip(min=1e-9)
        gains = importance * (covariance**2 @ (importance / np.sqrt(variances)))
        gains /= variances + noise
        gains[selected[:index]] = -np.inf
        selected[index] = row = gains.argmax()
        covariance -= np.outer(covariance[row], covariance[row] / (variances[row] + noise))
    return selected

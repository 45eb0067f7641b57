"""Centered random variables, their Orlicz norms and their simulated sums (section 1.2)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Seed
from explorer.tails import check_positive


def orlicz_moment(
    values: ArrayLike, scale: float, order: float = 1, weights: ArrayLike | None = None
) -> float:
    """Return E ψ(|X|/scale), for ψ(x) = exp(x^order) − 1 and a discrete variable X.

    Parameters
    ----------
    values : array_like
        The values of X.
    scale : float
        The positive divisor of |X|.
    order : float, default 1
        The exponent in ψ, at least 1.
    weights : array_like, optional
        As in `orlicz_norm`.

    Returns
    -------
    float
        The moment, which is infinite if it overflows.
    """
    check_positive(scale=scale)
    magnitudes, log_probabilities = _check_distribution(values, order, weights)
    with np.errstate(over="ignore"):
        return float(np.exp((magnitudes / scale) ** order + log_probabilities).sum() - 1)


def orlicz_norm(values: ArrayLike, order: float = 1, weights: ArrayLike | None = None) -> float:
    """Return inf{C > 0 : E ψ(|X|/C) ≤ 1}, for ψ(x) = exp(x^order) − 1 (Definition 1.1).

    Parameters
    ----------
    values : array_like
        The values of the discrete variable X.
    order : float, default 1
        At least 1. Order 1 is the sub-exponential norm, and order 2 the sub-Gaussian norm.
    weights : array_like, optional
        The unnormalized probability of each value. The default is uniform.

    Returns
    -------
    float
        The norm.

    Examples
    --------
    >>> round(orlicz_norm([-1, 1], order=2), 3)
    1.201
    """
    magnitudes, log_probabilities = _check_distribution(values, order, weights)
    if not (max_magnitude := float(magnitudes.max())):
        return 0.0
    powers = (magnitudes / max_magnitude) ** order
    # The log-moment is convex in u = scale^(−order), so Newton's method converges monotonically
    # from the smallest u at which a single value contributes 2 to the mean.
    u, step = 1 / float((powers / (math.log(2) - log_probabilities)).max()), math.inf
    while step > 1e-13 * u:
        terms = np.exp(u * powers + log_probabilities)
        step = math.log(terms.sum() / 2) / float(np.average(powers, weights=terms))
        u -= step
    return max_magnitude * math.pow(u, -1 / order)


def _check_distribution(
    values: ArrayLike, order: float, weights: ArrayLike | None
) -> tuple[Floats, Floats]:
    """Return the absolute values that have positive weight, and their log-probabilities."""
    magnitudes = np.abs(np.asarray(values, dtype=float))
    if magnitudes.size == 0 or not np.isfinite(magnitudes).all():
        raise ValueError("values must be non-empty and finite.")
    if not 1 <= order < math.inf:
        raise ValueError(f"order must be finite, and at least 1 for ψ to be convex, not {order}.")
    masses = np.ones_like(magnitudes) if weights is None else np.asarray(weights, dtype=float)
    if masses.shape != magnitudes.shape or masses.min() < 0 or not 0 < masses.sum() < math.inf:
        raise ValueError("weights must have the shape of values, be ≥ 0 and have a finite sum > 0.")
    return magnitudes[masses > 0], np.log(masses[masses > 0]) - math.log(masses.sum())


@dataclass(frozen=True, eq=False)
class RandomVariable:
    """A centered distribution, represented by its atoms or by a fine quadrature rule.

    Attributes
    ----------
    values, weights : ndarray
        The atoms or quadrature nodes, and their unnormalized probabilities.
    sum_sampler : callable
        `sum_sampler(rng, n, size)` returns `size` sums of `n` independent copies.
    tail_order : float
        The tail decays like exp(−x^tail_order). It is infinite for a bounded variable.
    variance : float
        Var X.
    bound : float
        sup |X|, which is infinite for an unbounded variable.
    """

    values: Floats
    weights: Floats
    sum_sampler: Callable[[np.random.Generator, int, int], Floats]
    tail_order: float = math.inf

    @property
    def variance(self) -> float:
        return float(np.average(self.values**2, weights=self.weights))

    @property
    def bound(self) -> float:
        return float(np.abs(self.values).max()) if math.isinf(self.tail_order) else math.inf

    def orlicz_norm(self, order: float) -> float:
        """Return the Orlicz norm, which is infinite if `order` exceeds `tail_order`."""
        if order > self.tail_order:
            return math.inf
        return orlicz_norm(self.values, order, self.weights)

    def orlicz_moment(self, scale: float, order: float) -> float:
        """Return E ψ(|X|/scale), which is infinite if `order` exceeds `tail_order`."""
        if order > self.tail_order:
            return math.inf
        return orlicz_moment(self.values, scale, order, self.weights)

    def compute_tail(self, thresholds: ArrayLike) -> Floats:
        """Return P(|X| ≥ threshold) for each of `thresholds`."""
        is_in_tail = np.abs(self.values) >= np.asarray(thresholds)[..., None]
        return np.asarray(is_in_tail @ self.weights / self.weights.sum())

    def sums(self, n: int, repetitions: int, seed: Seed) -> Floats:
        """Simulate `repetitions` sums of `n` independent copies, in time independent of `n`."""
        check_positive(n=n, repetitions=repetitions)
        return self.sum_sampler(np.random.default_rng(seed), n, repetitions)


def _make_centered_bernoulli(probability: float, scale: float = 1) -> RandomVariable:
    return RandomVariable(
        scale * np.array([-probability, 1 - probability]),
        np.array([1 - probability, probability]),
        lambda rng, n, size: scale * (rng.binomial(n, probability, size) - n * probability),
    )


def _sample_normal_sums(rng: np.random.Generator, n: int, size: int) -> Floats:
    return rng.normal(0, math.sqrt(n), size)


def _sample_laplace_sums(rng: np.random.Generator, n: int, size: int) -> Floats:
    return rng.gamma(n, 1, size) - rng.gamma(n, 1, size)


_NODES = (np.arange(3000) + 0.5) / 100  # midpoints on (0, 30); symmetric variables store only |X|

VARIABLES = {
    "Fair signs": _make_centered_bernoulli(0.5, scale=2),
    "Rare event": _make_centered_bernoulli(0.02),
    "Gaussian": RandomVariable(_NODES, np.exp(-(_NODES**2) / 2), _sample_normal_sums, tail_order=2),
    "Laplace": RandomVariable(_NODES, np.exp(-_NODES), _sample_laplace_sums, tail_order=1),
    "Centred exponential": RandomVariable(
        _NODES - 1, np.exp(-_NODES), lambda rng, n, size: rng.gamma(n, 1, size) - n, tail_order=1
    ),
}


def exceedance(samples: ArrayLike, thresholds: ArrayLike) -> Floats:
    """Return the empirical tail probability of `samples` at each threshold.

    Parameters
    ----------
    samples : array_like
        The observations, with no NaN.
    thresholds : array_like
        The points at which the tail is evaluated.

    Returns
    -------
    ndarray
        The fraction of `samples` at or above each threshold.

    Examples
    --------
    >>> exceedance([1, 2, 3, 4], [2, 5]).tolist()
    [0.75, 0.0]
    """
    sorted_samples = np.sort(np.asarray(samples, dtype=float), axis=None)
    if not sorted_samples.size or np.isnan(sorted_samples[-1]):
        raise ValueError("samples must be non-empty and contain no NaN.")
    below_counts = np.searchsorted(sorted_samples, np.asarray(thresholds, dtype=float))
    return np.asarray((sorted_samples.size - below_counts) / sorted_samples.size)

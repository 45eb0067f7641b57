"""The sup-norm deviation of the projection estimator (2.5.2) from its mean (Theorem 2.5.4)."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Seed
from explorer.tails import bernstein_deviation, check_positive


def supnorm_threshold(
    t: ArrayLike, n: int, cell_count: int, degree: int = 0, dimension: int = 1
) -> Floats:
    """Return the value that sup |η̂ − Eη̂| exceeds with probability at most e^(−t).

    The theorem's two constants are derived for a uniform design and the Legendre basis.

    Parameters
    ----------
    t : array_like
        The negative logarithm of the probability.
    n : int
        The sample size.
    cell_count : int
        The number of equal cubes that partition the domain.
    degree : int, default 0
        The maximum total degree of the basis.
    dimension : int, default 1
        The dimension of the domain.

    Returns
    -------
    ndarray
        The threshold, with the shape of `t`.
    """
    check_positive(n=n, cell_count=cell_count, dimension=dimension)
    if degree < 0:
        raise ValueError(f"degree must be non-negative, not {degree}.")
    sup_norms = [
        math.sqrt(cell_count * math.prod(2 * power + 1 for power in powers))
        for powers in itertools.product(range(degree + 1), repeat=dimension)
        if sum(powers) <= degree
    ]
    # Each term Y·φ(X) has second moment 1, and |E Y·φ(X)| ≤ 1/√cell_count.
    term_bound = max(sup_norms) + 1 / math.sqrt(cell_count)
    union_bound_t = np.asarray(t) + math.log(cell_count * len(sup_norms))
    return sum(sup_norms) * bernstein_deviation(union_bound_t, variance=n, bound=term_bound) / n


def projection_draws(cell_means: ArrayLike, n: int, repetitions: int, seed: Seed) -> Floats:
    """Simulate the projection estimator η̂ of degree 0.

    Parameters
    ----------
    cell_means : array_like of shape (n_cells,)
        The mean of η on each of the equal cells, in [−1, 1].
    n : int
        The sample size.
    repetitions : int
        The number of independent samples.
    seed : int, Generator or SeedSequence
        The source of randomness.

    Returns
    -------
    ndarray of shape (repetitions, n_cells)
        η̂ on each cell, for each sample.
    """
    means = np.asarray(cell_means, dtype=float)
    if means.ndim != 1 or not means.size or not np.all(np.abs(means) <= 1):
        raise ValueError("cell_means must be a non-empty 1-D array with values in [−1, 1].")
    check_positive(n=n, repetitions=repetitions)
    probabilities = np.concatenate([1 + means, 1 - means]) / (2 * len(means))
    label_counts = np.random.default_rng(seed).multinomial(n, probabilities, repetitions)
    positive_counts, negative_counts = np.hsplit(label_counts, 2)
    return np.asarray((positive_counts - negative_counts) * len(means) / n)


def supnorm_errors(cell_means: ArrayLike, n: int, repetitions: int, seed: Seed) -> Floats:
    """Simulate sup |η̂ − Eη̂| for the projection estimator of degree 0.

    Parameters
    ----------
    cell_means : array_like of shape (n_cells,)
        As in `projection_draws`.
    n : int
        The sample size.
    repetitions : int
        The number of independent samples.
    seed : int, Generator or SeedSequence
        The source of randomness.

    Returns
    -------
    ndarray of shape (repetitions,)
        The error for each sample.
    """
    estimates = projection_draws(cell_means, n, repetitions, seed)
    return np.asarray(np.abs(estimates - np.asarray(cell_means)).max(axis=1))

"""Numerical estimates of β, γ and the Hölder constant of a known η."""

import numpy as np

from explorer.problems.marginal import make_kronecker_points
from explorer.problems.problem import Problem


def fitted_noise_exponent(problem: Problem, nodes: int = 2**14) -> float:
    """Estimate γ of (2.2.1): the slope of log Π(|η| ≤ t) on log t, for masses of 0.2% to 40%.

    Parameters
    ----------
    problem : Problem
        Supplies η and Π.
    nodes : int, default=16384
        The number of quadrature points.

    Returns
    -------
    float
        The fitted γ: 0 if η vanishes on a set of positive mass, and infinite if |η| is constant.
    """
    masses = np.geomspace(0.002, 0.4, 16)
    quantiles = np.quantile(np.abs(problem.quadrature(nodes)[1]), masses)
    if quantiles[0] == 0:
        return 0.0
    if quantiles[0] == quantiles[-1]:
        return np.inf
    return float(1 / np.polyfit(np.log(masses), np.log(quantiles), 1)[0])


def fitted_smoothness(problem: Problem) -> float:
    """Estimate β from the decay of the largest fourth difference of η along the last axis.

    Parameters
    ----------
    problem : Problem
        Supplies η.

    Returns
    -------
    float
        The fitted β, clipped to [0, 4].
    """
    line = np.tile(make_kronecker_points(1, problem.dimension), (2**13, 1))
    line[:, -1] = np.linspace(0, 1, len(line))
    eta = problem.eta(line)
    steps = 2 ** np.arange(1, 8)
    maxima = []
    for step in steps:
        difference = eta
        for _ in range(4):
            difference = difference[step:] - difference[:-step]
        maxima.append(np.abs(difference).max())
    if min(maxima) < 1e-13:
        return 4.0
    return float(np.clip(np.polyfit(np.log(steps), np.log(maxima), 1)[0], 0, 4))


def holder_constant(problem: Problem, smoothness: float, pairs: int = 2**15) -> float:
    """Return the maximum of |η(x) − η(x′)| / ‖x − x′‖∞^β over a fixed set of pairs.

    Parameters
    ----------
    problem : Problem
        Supplies η.
    smoothness : float
        The exponent β, at most 1.
    pairs : int, default=32768
        The number of pairs, at distances from 2⁻¹⁴ to 1.

    Returns
    -------
    float
        A lower bound on the Hölder constant B.
    """
    dimension = problem.dimension
    uniform = make_kronecker_points(pairs, 2 * dimension + 1)
    first, direction, scale = uniform[:, :dimension], uniform[:, dimension:-1], uniform[:, -1:]
    second = np.clip(first + np.sign(direction - 0.5) * 2 ** (-14 * scale), 0, 1)
    distance = np.abs(first - second).max(axis=1).clip(1e-300)
    return float((np.abs(problem.eta(first) - problem.eta(second)) / distance**smoothness).max())

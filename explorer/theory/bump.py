"""The smooth step u of (2.6.3), and the Hölder normalization of its bump function."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats

PLATEAU_END = 2.0**-5  # u(x) = 1 for x ≤ 2^−v, with v = 5
MAX_SMOOTHNESS = 3
_INTERVAL_COUNT = 4096
_KNOT_SPACING = (0.5 - PLATEAU_END) / _INTERVAL_COUNT


def smooth_step(x: ArrayLike) -> Floats:
    """Evaluate the infinitely smooth step function u of (2.6.3).

    Parameters
    ----------
    x : array_like
        Arguments of u, of any shape.

    Returns
    -------
    ndarray
        u(x), which decreases from 1 at x ≤ 1/32 to 0 at x ≥ 1/2.
    """
    position = (np.minimum(np.maximum(x, PLATEAU_END), 0.5) - PLATEAU_END) / _KNOT_SPACING
    index = np.fmax(position, 0).astype(np.intp)  # 0 for NaN
    fraction = position - index
    constant, linear, quadratic, cubic = (row.take(index) for row in _compute_step_coefficients())
    values = constant + fraction * (linear + fraction * (quadratic + fraction * cubic))
    return np.asarray(np.maximum(values, 0))


def compute_holder_factor(smoothness: float, dimension: int) -> float:
    """Return C such that x ↦ C·u(‖x‖₂) is β-Hölder with constant 1 in the sup norm.

    The Taylor remainder of degree k is bounded by 2·b_k·h^k and by b_(k+1)·h^(k+1)/(k+1), where
    b_k = max |u^(k)|. A weighted geometric mean of the two bounds has the exponent β.
    """
    degree = get_taylor_degree(smoothness)
    fraction = smoothness - degree
    lower_order = (2 * compute_max_derivative(degree)) ** (1 - fraction)
    higher_order = (compute_max_derivative(degree + 1) / (degree + 1)) ** fraction
    return float(1 / (dimension ** (smoothness / 2) * lower_order * higher_order))


def get_taylor_degree(smoothness: float) -> int:
    """Return ⌈β⌉ − 1, the degree of the Taylor polynomial in Definition 2.1."""
    return math.ceil(smoothness) - 1


@cache
def compute_max_derivative(order: int) -> float:
    """Return b_k = max |u^(k)| for k = `order`."""
    if order == 0:
        return 1.0
    x = np.linspace(PLATEAU_END, 0.5, 8 * _INTERVAL_COUNT + 1)
    derivative = _evaluate_kernel(x) / _compute_tail_integrals()[0]
    for _ in range(order - 1):
        derivative = np.gradient(derivative, x[1] - x[0])
    return float(np.abs(derivative).max())


def _evaluate_kernel(t: Floats) -> Floats:
    """Return U(t) of (2.6.3)."""
    return np.asarray(np.exp(-1 / np.maximum((0.5 - t) * (t - PLATEAU_END), 1e-9)))


@cache
def _compute_tail_integrals() -> Floats:
    """Return ∫U from each knot to 1/2, summed from the right to preserve relative accuracy."""
    nodes, weights = np.polynomial.legendre.leggauss(5)
    points = PLATEAU_END + _KNOT_SPACING * (np.arange(_INTERVAL_COUNT)[:, None] + (nodes + 1) / 2)
    integrals = _evaluate_kernel(points) @ weights * _KNOT_SPACING / 2
    return np.append(np.cumsum(integrals[::-1])[::-1], 0)


@cache
def _compute_step_coefficients() -> Floats:
    """Return the cubic Hermite interpolant of u, by power and knot, in units of the knot spacing.

    `scipy.interpolate` would add 0.16 s to the start-up of a page, and a search for each knot.
    """
    knots, tails = np.linspace(PLATEAU_END, 0.5, _INTERVAL_COUNT + 1), _compute_tail_integrals()
    values, slopes = tails / tails[0], -_evaluate_kernel(knots) / tails[0] * _KNOT_SPACING
    increments, next_slopes = np.diff(values, append=0), np.append(slopes[1:], 0)
    cubic = slopes + next_slopes - 2 * increments
    return np.array([values, slopes, increments - slopes - cubic, cubic])

"""Fixed test problems: the model of section 2.8, and others with varied boundaries."""

import numpy as np
from scipy.special import erf

from explorer.arrays import Floats
from explorer.problems.marginal import Marginal
from explorer.problems.problem import Problem


def thesis_signal(x: Floats) -> Floats:
    """Return f of section 2.8, where Y = sign(f(X) + noise) and the noise has variance 0.2.

    Parameters
    ----------
    x : ndarray
        Points of [0, 1].

    Returns
    -------
    ndarray
        f(x) = x·(1 + sin(5/x))·sin(4πx), with the shape of `x`.
    """
    return np.asarray(x * (1 + np.sin(5 / np.maximum(x, 1e-300))) * np.sin(4 * np.pi * x))


def _evaluate_thesis(x: Floats) -> Floats:
    return np.asarray(erf(thesis_signal(x[:, 0]) / np.sqrt(0.4)))


def _evaluate_crossings(x: Floats) -> Floats:
    return 0.8 * np.sin(5 * np.pi * x[:, 0] ** 1.5 + 0.7)


def _evaluate_wave(x: Floats) -> Floats:
    return 0.9 * np.tanh(5 * (x[:, 1] - 0.5 - 0.22 * np.sin(2.6 * np.pi * x[:, 0] + 0.4)))


def _compute_signed_distance(x: Floats, center: tuple[float, ...], radius: float) -> Floats:
    return np.asarray(radius - np.linalg.norm(x - center, axis=1))


def _evaluate_islands(x: Floats) -> Floats:
    discs = [((0.27, 0.3), 0.17), ((0.7, 0.66), 0.2), ((0.78, 0.2), 0.08)]
    distance = np.max([_compute_signed_distance(x, *disc) for disc in discs], axis=0)
    return np.asarray(0.8 * np.tanh(12 * distance))


def _evaluate_rough(x: Floats) -> Floats:
    series = sum(2 ** (-0.6 * k) * np.sin(2**k * 2.3 * np.pi * x[:, 0] + k**2) for k in range(7))
    t = x[:, 1] - 0.47 - 0.11 * series
    return np.asarray(0.9 * np.sign(t) * np.minimum(1, np.abs(2.5 * t) ** 0.6))


def _evaluate_ball(x: Floats) -> Floats:
    return 0.9 * np.tanh(7 * _compute_signed_distance(x, (0.45, 0.55, 0.4), 0.38))


def _evaluate_discrimination(x: Floats) -> Floats:
    context, intensity = 2 * x.T - 1
    threshold = 0.1 + 0.8 * context**2 * (1 - 0.2 * context) ** 2
    return np.asarray(erf(np.sqrt(2) * (1 + intensity) / threshold))


def _evaluate_spike(x: Floats) -> Floats:
    spike = np.exp(-(((x[:, 0] - 0.22) / 0.0015) ** 2))
    return np.asarray(0.85 * np.tanh(8 * (x[:, 0] - 0.6)) + 1.7 * spike)


_LINE, _SQUARE, _CUBE = map(Marginal.uniform, (1, 2, 3))

BENCHMARKS = {
    problem.name: problem
    for problem in [
        Problem("thesis", _evaluate_thesis, _LINE, 1, 0.5, "Section 2.8"),  # any γ below ½
        Problem("crossings", _evaluate_crossings, _LINE, 1.5, 1, "Crossings"),
        Problem("wave", _evaluate_wave, _SQUARE, np.inf, 1, "Wave"),
        Problem("islands", _evaluate_islands, _SQUARE, 1, 1, "Islands"),
        Problem("rough", _evaluate_rough, _SQUARE, 0.36, 1 / 0.6, "Rough coast"),
        Problem("ball", _evaluate_ball, _CUBE, 1, 1, "Ball"),
    ]
}

# Letham et al. (2022), scaled from [−1, 1]² to the unit square. Intended for level 0.75.
DISCRIMINATION = Problem(
    "discrimination",
    _evaluate_discrimination,
    _SQUARE,
    np.inf,
    1,
    "Discrimination",
    increasing_in=1,
    guess_rate=0.5,
)

# Smooth at the scales that the labels resolve, with a spike below them. Assumption 2.2 holds only
# with a tiny B₂, and no band that adapts to the visible smoothness contains the spike.
SPIKE = Problem("spike", _evaluate_spike, _LINE, np.inf, 1, "Hidden spike")

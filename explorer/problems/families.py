"""Problems with a given smoothness β, noise exponent γ and dimension d."""

from functools import partial

import numpy as np

from explorer.arrays import Floats, Seed
from explorer.problems.marginal import Marginal
from explorer.problems.problem import Problem
from explorer.problems.region import ReachableRegion
from explorer.problems.registry import FamilyMember, ProblemFamily, register_problem

_CANTOR_AMPLITUDE = 0.9
_BASE_FREQUENCY = 3 * np.pi
_FREQUENCY_RATIO = 2.1  # not 2, which would align the waves with the dyadic cells
_WAVE_COUNT = 12  # to a wavelength of 1e-4
_WAVE_AMPLITUDE = 0.6  # relative to the base wave
_GAIN = 2.6  # the sum of the amplitudes after scaling
_MIN_SCALE = 0.75  # of the base wave, so that η stays visible when βγ is small

_CROSSING_REGION = ReachableRegion(
    1,
    True,
    "η crosses zero like distance^(1/γ), which is only 1/γ-smooth unless γ = 1, so this family "
    "needs βγ ≤ 1 or γ = 1.",
)
# Above 0.9, each generation of gaps is over 1,000 times shorter than the last.
_CANTOR_REGION = ReachableRegion(
    0.9, False, "The Cantor set has dimension 1 − βγ, so this family needs βγ ≤ 0.9."
)


def weierstrass(
    smoothness: float, noise_exponent: float, marginal: Marginal, seed: Seed
) -> FamilyMember:
    """Build η = 0.95·sign(g)·|tanh g|^(1/γ), where g is a Weierstrass series of exponent βγ.

    η is as rough as β allows on its zero set, so β, γ and d all set the difficulty.

    Parameters
    ----------
    smoothness, noise_exponent : float
        The exponents β and γ. The family needs βγ ≤ 1 or γ = 1.
    marginal : Marginal
        The distribution Π, which also sets the dimension.
    seed : int or numpy.random.Generator
        Draws the phases and directions of the waves.

    Returns
    -------
    FamilyMember
        The problem with the nearest attainable exponents.

    Notes
    -----
    g is a base wave plus 12 waves whose frequencies grow by 2.1 and whose amplitudes fall by
    2.1^(−βγ). For γ < 1 each wave is damped away from the zeros of g, which keeps η β-Hölder;
    `fitted_smoothness` then reads up to about 0.3 low, because the damping takes full effect only
    at fine scales. At integer β the Hölder constant grows with the number of waves.
    """
    beta, gamma = _CROSSING_REGION.find_nearest(smoothness, noise_exponent)
    rng = np.random.default_rng(seed)
    phases = rng.uniform(0, 2 * np.pi, _WAVE_COUNT)
    # The last axis has the dominant wave, whose zeros this phase keeps away from the faces.
    last_phase = np.pi * (rng.integers(2) + rng.uniform(0.35, 0.65))
    base_phases = np.append(rng.uniform(0, 2 * np.pi, marginal.dimension - 1), last_phase)
    directions = rng.choice([-1.0, 1.0], (_WAVE_COUNT, marginal.dimension))
    eta = partial(_evaluate_weierstrass, beta, gamma, base_phases, phases, directions)
    note = _CROSSING_REGION.describe_substitution(smoothness, noise_exponent)
    return FamilyMember(Problem("weierstrass", eta, marginal, beta, gamma), note)


def power(smoothness: float, noise_exponent: float, marginal: Marginal, seed: Seed) -> FamilyMember:
    """Build η = sign(t)·|t|^(1/γ) across one curved boundary t = 0, times a β-smooth factor.

    Parameters
    ----------
    smoothness, noise_exponent : float
        The exponents β and γ. The family needs βγ ≤ 1 or γ = 1.
    marginal : Marginal
        The distribution Π, which also sets the dimension.
    seed : int or numpy.random.Generator
        Draws the phases of the boundary and of the factor.

    Returns
    -------
    FamilyMember
        The problem with the nearest attainable exponents.
    """
    beta, gamma = _CROSSING_REGION.find_nearest(smoothness, noise_exponent)
    phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 14)
    eta = partial(_evaluate_power, beta, gamma, phases)
    note = _CROSSING_REGION.describe_substitution(smoothness, noise_exponent)
    return FamilyMember(Problem("power", eta, marginal, beta, gamma), note)


def cantor(
    smoothness: float, noise_exponent: float, marginal: Marginal, seed: Seed
) -> FamilyMember:
    """Build signed bumps on the gaps of a Cantor set of dimension 1 − βγ.

    Parameters
    ----------
    smoothness, noise_exponent : float
        The exponents β and γ. The family needs βγ ≤ 0.9.
    marginal : Marginal
        The distribution Π, which also sets the dimension.
    seed : int or numpy.random.Generator
        Draws the shift of the set and the signs of the bumps.

    Returns
    -------
    FamilyMember
        The problem with the nearest attainable exponents.
    """
    beta, gamma = _CANTOR_REGION.find_nearest(smoothness, noise_exponent)
    rng = np.random.default_rng(seed)
    eta = partial(_evaluate_cantor, beta, gamma, rng.random(), rng.choice([-1.0, 1.0], 1021))
    note = _CANTOR_REGION.describe_substitution(smoothness, noise_exponent)
    generation_depth = 1 / (1 - beta * gamma)  # in halvings of the cell side
    return FamilyMember(Problem("cantor", eta, marginal, beta, gamma), note, generation_depth)


register_problem(ProblemFamily("weierstrass", "Waves", weierstrass, region=_CROSSING_REGION))
register_problem(ProblemFamily("power", "One boundary", power, region=_CROSSING_REGION))
register_problem(ProblemFamily("cantor", "Cantor set", cantor, region=_CANTOR_REGION))


def _build_smooth_wave(seed: Seed) -> FamilyMember:
    eta = partial(_evaluate_smooth_wave, np.random.default_rng(seed).uniform(0, 2 * np.pi))
    return FamilyMember(Problem("wave", eta, Marginal.uniform(1)))


def _evaluate_smooth_wave(phase: float, x: Floats) -> Floats:
    return 0.9 * np.sin(7 * x[:, 0] + phase)


# It states no exponents, so any β can be claimed for it: the counterexample to Assumption 2.2.
SMOOTH_WAVE = ProblemFamily("wave", "One smooth wave", _build_smooth_wave, dimension=1)


def _evaluate_weierstrass(
    beta: float, gamma: float, base_phases: Floats, phases: Floats, directions: Floats, x: Floats
) -> Floats:
    dimension = x.shape[1]
    angles = _BASE_FREQUENCY / np.sqrt(dimension) * x
    # Unequal weights keep the saddle points off the zero set, where they would lower γ.
    weights = np.append(np.full(dimension - 1, 0.6) / np.sqrt(dimension - 1), 1)
    series = np.sin(angles + base_phases) @ weights
    frequencies = _FREQUENCY_RATIO ** np.arange(1, _WAVE_COUNT + 1)
    scales = frequencies ** -(beta * gamma)
    # Single precision is much faster, but would add roughness to a smooth η.
    dtype = np.float32 if beta <= 1 else np.float64
    wave_vectors = frequencies[:, None] * directions / np.sqrt(dimension)
    for scale, vector, phase in zip(scales, wave_vectors, phases, strict=True):
        wave = _WAVE_AMPLITUDE * np.sin(angles.dot(vector) + phase, dtype=dtype)
        series += scale * (_damp_wave(wave, series / scale, gamma) if gamma < 1 else wave)
    series *= max(_GAIN / (np.linalg.norm(weights) + _WAVE_AMPLITUDE * scales.sum()), _MIN_SCALE)
    return np.asarray(0.95 * np.sign(series) * np.tanh(np.abs(series)) ** (1 / gamma))


def _damp_wave(wave: Floats, series: Floats, gamma: float) -> Floats:
    """Damp `wave` where |`series`| is large, so that |g|^(1/γ) is β-Hölder away from its zeros too.

    The second term is the drift that keeps the density of g flat near 0, and so preserves γ.
    """
    exponent = 1 - 1 / gamma
    width_squared = max(1, -exponent)  # keeps the damping nearly constant over one step
    base = 1 + series**2 / width_squared
    damped = wave * base ** (exponent / 2)
    return np.asarray(damped + damped**2 * exponent * series / (width_squared * base))


def _warp_last_coordinate(x: Floats, phase: float) -> Floats:
    """Return the last coordinate, shifted by a sinusoid of the others."""
    if x.shape[1] == 1:
        return x[:, 0]
    return np.asarray(x[:, -1] - 0.15 * np.sin(7 * x[:, :-1] + phase).mean(axis=1))


def _evaluate_power(beta: float, gamma: float, phases: Floats, x: Floats) -> Floats:
    t = (_warp_last_coordinate(x, phases[0]) - 0.5 - 0.08 * np.cos(phases[1])) / 0.73  # |t| ≤ 1
    scales = 2.6 ** np.arange(len(phases) - 2)  # Weierstrass's function, to wavelength 2e-5
    angle = 9 * x.mean(axis=1)
    series = sum(s**-beta * np.sin(s * angle + p) for s, p in zip(scales, phases[2:], strict=True))
    factor = 0.75 + 0.25 * series / (scales**-beta).sum()
    return np.asarray(np.sign(t) * np.abs(t) ** (1 / gamma) * factor)


def _evaluate_cantor(beta: float, gamma: float, shift: float, signs: Floats, x: Floats) -> Floats:
    ratio = 2 ** (-1 / (1 - beta * gamma))  # the relative length of an interval's two children
    position = (_warp_last_coordinate(x, 2 * np.pi * shift) + shift) % 1  # off the dyadic grid
    eta, amplitudes = np.zeros(len(x)), _CANTOR_AMPLITUDE * signs
    remaining, gap_index, length = np.arange(len(x)), np.ones(len(x), dtype=np.int64), 1.0
    while len(remaining) and length > 1e-12:
        offset = (position - ratio) / (1 - 2 * ratio)
        in_gap = (offset > 0) & (offset < 1)
        bump = (length * np.sin(np.pi * offset[in_gap])) ** beta
        eta[remaining[in_gap]] = amplitudes[gap_index[in_gap] % len(signs)] * bump
        remaining, position, is_right = remaining[~in_gap], position[~in_gap], offset[~in_gap] >= 1
        position = (position - is_right * (1 - ratio)) / ratio
        gap_index, length = 2 * gap_index[~in_gap] + is_right, length * ratio
    eta[remaining] = amplitudes[gap_index % len(signs)] * length**beta
    return eta

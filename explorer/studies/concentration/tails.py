"""Simulated tails, compared with the bounds of section 1.2 and Theorem 2.5.4."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import bdtrc

from explorer import theory
from explorer.arrays import Floats
from explorer.theory import FunctionClass

MAX_T = 8.0
SIGNIFICANCE_LEVEL = 1e-3  # the probability of rejecting a bound that holds with equality


@dataclass(frozen=True)
class TailBound:
    """The statement that a draw violates `threshold(t)` with probability at most e^(−t)."""

    name: str
    threshold: Callable[..., Floats]
    is_upper: bool = True
    has_explicit_constants: bool = True


@dataclass(frozen=True)
class TailCheck:
    """A binomial test of a tail bound at one t.

    Attributes
    ----------
    bound : TailBound
        The bound that is tested.
    threshold : float
        Its threshold at t.
    share : float
        The fraction of the draws that violate the threshold.
    holds : bool
        Whether `share` is at most e^(−t), up to sampling error.
    """

    bound: TailBound
    threshold: float
    share: float
    holds: bool


@dataclass(frozen=True, eq=False)
class SimulatedTail:
    """Draws of a non-negative quantity, and the bounds that apply to it."""

    quantity: str
    draws: Floats
    bounds: tuple[TailBound, ...]

    def check_bounds(self, t: float) -> TailCheckSet:
        checks = []
        for bound in self.bounds:
            threshold = float(bound.threshold(t))
            violations = self.draws > threshold if bound.is_upper else self.draws < threshold
            p_value = bdtrc(violations.sum() - 1, len(violations), math.exp(-t))
            holds = bool(p_value > SIGNIFICANCE_LEVEL)
            checks.append(TailCheck(bound, threshold, float(violations.mean()), holds))
        return TailCheckSet(self, t, tuple(checks))


@dataclass(frozen=True, eq=False)
class TailCheckSet:
    """The tests of all the bounds of `tail` at one t."""

    tail: SimulatedTail
    t: float
    checks: tuple[TailCheck, ...]


def build_sum_tail(variable: str, n: int, sums: Floats, sum_constant: float) -> SimulatedTail:
    """Apply Theorem 1.2.2, and 1.2.1 if the terms are bounded, to the standardized `sums`."""
    term = theory.VARIABLES[variable]
    scale = math.sqrt(n * term.variance)
    norm = term.orlicz_norm(1) / scale
    bernstein = partial(theory.bernstein_deviation, variance=1, bound=term.bound / scale)
    subexponential = partial(theory.subexponential_deviation, n=n, norm=norm, constant=sum_constant)
    bounds = [TailBound("Bernstein", bernstein)] if term.bound < math.inf else []
    bounds.append(TailBound("Sub-exponential", subexponential, has_explicit_constants=False))
    return SimulatedTail("|sum|, in standard deviations", np.abs(sums) / scale, tuple(bounds))


def simulate_supremum_tail(
    functions: FunctionClass, n: int, repetitions: int, seed: int
) -> SimulatedTail:
    """Apply Theorems 1.2.3 and 1.2.4 to √n·Z, with the sample mean as EZ."""
    suprema, scale = theory.empirical_suprema(functions, n, repetitions, seed), math.sqrt(n)
    constants = n, float(suprema.mean()), functions.variance, functions.bound
    upper = TailBound("Bousquet", lambda t: scale * theory.bousquet_threshold(t, *constants))
    lower = TailBound(
        "Klein–Rio", lambda t: scale * theory.klein_rio_threshold(t, *constants), is_upper=False
    )
    return SimulatedTail("√n · Z", scale * suprema, (upper, lower))


def build_unbounded_tail(
    functions: FunctionClass, n: int, multiplier_suprema: Floats, adamczak_constant: float
) -> SimulatedTail:
    """Apply Theorem 1.2.5 to √n·Z, with the sample mean as EZ."""
    mean, scale = float(multiplier_suprema.mean()), math.sqrt(n)
    constants = n, mean, *theory.multiplier_constants(functions, n), adamczak_constant

    def make_bound(name: str, is_upper: bool) -> TailBound:
        def compute_threshold(t: Floats) -> Floats:
            return scale * theory.adamczak_thresholds(t, *constants)[is_upper]

        return TailBound(name, compute_threshold, is_upper, has_explicit_constants=False)

    bounds = make_bound("Adamczak, upper", True), make_bound("Adamczak, lower", False)
    return SimulatedTail("√n · Z", scale * multiplier_suprema, bounds)


@dataclass(frozen=True, eq=False)
class ProjectionDraws:
    """Repeated draws of the estimator (2.5.2) of degree 0, for η(x) = 0.8·sin(2πx + 1)."""

    cell_means: Floats  # η̄ = Eη̂
    examples: Floats  # 20 draws of η̂
    tail: SimulatedTail

    @staticmethod
    def evaluate_eta(x: Floats) -> Floats:
        return 0.8 * np.sin(2 * np.pi * x + 1)


def simulate_projection(n: int, level: int, repetitions: int, seed: int) -> ProjectionDraws:
    """Apply Theorem 2.5.4 on the 2^`level` dyadic cells of [0, 1]."""
    cell_count = 2**level
    midpoints = (np.arange(cell_count) + 0.5) / cell_count
    cell_means = ProjectionDraws.evaluate_eta(midpoints) * np.sinc(1 / cell_count)
    errors = theory.supnorm_errors(cell_means, n, repetitions, seed)
    bound = TailBound("Theorem 2.5.4", lambda t: theory.supnorm_threshold(t, n, cell_count))
    tail = SimulatedTail("largest error over x", errors, (bound,))
    return ProjectionDraws(cell_means, theory.projection_draws(cell_means, n, 20, seed), tail)

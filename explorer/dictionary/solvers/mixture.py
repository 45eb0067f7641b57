"""The result of a solve, log-weight arithmetic, and the stopping criterion on the duality gap."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.solvers.risks import Expansion

EPSILON = float(np.finfo(float).eps)
TOLERANCE = 1e-9
MAX_STALLED_STEPS = 20  # after which a gap above TOLERANCE may be attributed to rounding
MAX_RELATIVE_GAP = 1e-7  # of the variation of the risk, for a gap attributed to rounding
LOG_ZERO = -1e30  # absorbs every step, so an atom without base mass never gains weight
MIN_EXPONENT = -250.0  # smaller exponents would lead to slow subnormal products


@dataclass(frozen=True)
class Mixture:
    """A solution of  min risk(λ) + penalty · KL(λ ‖ base)  over the simplex.

    Attributes
    ----------
    weights : ndarray of shape (n_atoms,)
        Masses λ that sum to 1. The thesis's density is `weights / base`.
    log_weights : ndarray of shape (n_atoms,)
        log λ, which stays finite where `weights` underflows.
    base : ndarray of shape (n_atoms,)
        The normalized base measure.
    penalty, risk, divergence : float
        ε, risk(λ) and KL(λ ‖ base).
    gradient : ndarray of shape (n_atoms,)
        Gradient of the risk at λ.
    gap : float
        Duality gap, which bounds the excess of `objective` over its minimum.
    steps : int
        Number of Newton steps.
    """

    weights: Floats
    log_weights: Floats
    base: Floats
    penalty: float
    risk: float
    divergence: float
    gradient: Floats
    gap: float
    steps: int

    @property
    def objective(self) -> float:
        """risk + penalty · divergence."""
        return self.risk + self.penalty * self.divergence


class ConvergenceError(RuntimeError):
    """The solver stopped before reaching its tolerance.

    Attributes
    ----------
    mixture : Mixture or None
        The last iterate, with its duality gap.
    """

    def __init__(self, message: str, mixture: Mixture | None = None) -> None:
        super().__init__(message)
        self.mixture = mixture


def compute_floored_log(masses: Floats) -> Floats:
    return np.log(masses, where=masses > 0, out=np.full(len(masses), LOG_ZERO))


def compute_floored_exp(exponents: Floats) -> Floats:
    return np.exp(np.maximum(exponents, MIN_EXPONENT))


def normalize_log_weights(log_weights: Floats) -> Floats:
    """Return the log-softmax, without the subnormal numbers that SciPy's would compute."""
    shifted = log_weights - float(log_weights.max())
    return shifted - float(np.log(compute_floored_exp(shifted).sum()))


class StoppingCriterion:
    """A test of the duality gap that adapts to the units of the data.

    The tolerance shrinks for a problem of scale below 0.01. In units so large that it cannot be
    reached, a gap that has stalled at the level of rounding error is accepted, provided that it is
    negligible beside the variation of the risk over the simplex.
    """

    def __init__(self, tolerance: float, expansion: Expansion, weights: Floats) -> None:
        scale = abs(expansion.value)
        if scale < 0.01:
            scale += float(weights @ expansion.hessian.diagonal)
        self.tolerance = tolerance * min(1.0, 100 * scale)
        self._min_gap, self._stalled_steps = np.inf, 0

    def is_met(self, gap: float, expansion: Expansion, weights: Floats) -> bool:
        if gap <= self.tolerance:
            return True
        self._stalled_steps = 0 if gap < self._min_gap / 2 else self._stalled_steps + 1
        self._min_gap = min(self._min_gap, gap)
        if self._stalled_steps < (3 if gap <= TOLERANCE else MAX_STALLED_STEPS):
            return False
        curvature = float(weights @ expansion.hessian.diagonal)
        if not gap <= 100 * EPSILON * (expansion.magnitude + curvature):
            return False
        # An offset that all atoms share increases the rounding error, but not these differences.
        slopes = np.abs(expansion.gradient - weights @ expansion.gradient)
        variation = np.median(slopes + expansion.hessian.compute_vertex_curvatures(weights))
        return bool(gap <= MAX_RELATIVE_GAP * variation)

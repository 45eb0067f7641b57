"""Convergence rates. An exponent r denotes an excess risk of order N^(−r)."""

import math
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats

FAST_RATE_THRESHOLD = 0.5  # a rate is fast if its exponent is larger
STUMP_EXPONENT = 2 / 3  # Corollary 3.7.3


@dataclass(frozen=True)
class Rates:
    """The rate exponents of chapter II.

    All rates hold up to constants, and the active upper bounds up to logarithmic factors.

    Parameters
    ----------
    smoothness : float
        The Hölder exponent β of the regression function η.
    noise_exponent : float
        Tsybakov's noise exponent γ.
    dimension : int, default=1
        The number of features d.

    Examples
    --------
    >>> rates = Rates(smoothness=1, noise_exponent=1, dimension=2)
    >>> rates.passive, round(rates.active_upper, 3)
    (0.5, 0.667)
    """

    smoothness: float
    noise_exponent: float
    dimension: int = 1

    def __post_init__(self) -> None:
        for name in ("smoothness", "noise_exponent"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be positive and finite, not {getattr(self, name)}.")
        if not (self.dimension >= 1 and float(self.dimension).is_integer()):
            raise ValueError(f"dimension must be a positive integer, not {self.dimension}.")

    @property
    def passive(self) -> float:
        """β(1+γ)/(2β+d), attained by passive plug-in classifiers (section 2.2)."""
        return self._compute_exponent(self.dimension)

    @property
    def active_lower(self) -> float:
        """β(1+γ)/(2β+d−βγ), the minimax lower bound (Theorem 2.6.1). NaN if βγ > d."""
        if not self.lower_bound_proved:
            return math.nan
        return self._compute_exponent(self.dimension - self.smoothness * self.noise_exponent)

    @property
    def active_upper(self) -> float:
        """β(1+γ)/(2β+d−min(β,1)γ), attained by Algorithms 1 and 2 (Theorems 2.6.2 and 2.6.3).

        Infinite where η stays away from zero: the risk then falls faster than any power.
        """
        return (
            self._compute_exponent(self.dimension - self._dimension_reduction)
            if self.can_touch
            else math.inf
        )

    @property
    def gap(self) -> float:
        """`active_lower` − `active_upper`, which is zero for β ≤ 1."""
        return self.active_lower - self.active_upper

    @property
    def speedup(self) -> float:
        """`active_upper` / `passive`: N active labels match N^speedup passive labels."""
        return self.active_upper / self.passive

    @property
    def castro_nowak(self) -> float:
        """β(1+γ)/(2β+γ(d−1)), for the class in which the decision boundary is β-Hölder."""
        return self._compute_exponent(self.noise_exponent * (self.dimension - 1))

    @property
    def hybrid(self) -> float:
        """The exponent of piecewise constant fits in all rounds but the last (section 2.9)."""
        first_order_denominator = 2 * min(self.smoothness, 1) + self.dimension
        return self.active_upper * first_order_denominator / (2 * self.smoothness + self.dimension)

    @property
    def can_cross(self) -> bool:
        """Whether η can change sign inside the support: min(β,1)·γ ≤ 1."""
        return _is_within_limit(self._dimension_reduction, 1)

    @property
    def can_touch(self) -> bool:
        """Whether η can reach zero on the support: min(β,1)·γ ≤ d."""
        return _is_within_limit(self._dimension_reduction, self.dimension)

    @property
    def lower_bound_proved(self) -> bool:
        """Whether Theorem 2.6.1 applies: βγ ≤ d."""
        return _is_within_limit(self.smoothness * self.noise_exponent, self.dimension)

    @property
    def passive_is_fast(self) -> bool:
        """Whether `passive` exceeds 1/2."""
        return not _is_within_limit(self.passive, FAST_RATE_THRESHOLD)

    @property
    def active_is_fast(self) -> bool:
        """Whether `active_upper` exceeds 1/2."""
        return not _is_within_limit(self.active_upper, FAST_RATE_THRESHOLD)

    @property
    def _dimension_reduction(self) -> float:
        return min(self.smoothness, 1) * self.noise_exponent

    def _compute_exponent(self, effective_dimension: float) -> float:
        """Return the passive exponent in `effective_dimension` dimensions."""
        numerator = self.smoothness * (1 + self.noise_exponent)
        return numerator / (2 * self.smoothness + effective_dimension)


def compute_region_boundaries(smoothness: Floats, dimension: int) -> dict[str, Floats]:
    """Return, for each Boolean property of `Rates`, the γ at which it changes for each β."""
    capped = np.minimum(smoothness, 1)
    return {
        "active_is_fast": dimension / (2 * smoothness + capped),
        "passive_is_fast": dimension / (2 * smoothness),
        "lower_bound_proved": dimension / smoothness,
        "can_cross": 1 / capped,
        "can_touch": dimension / capped,
    }


def labels_needed(excess_risk: float, exponent: float) -> float:
    """Solve N^(−exponent) = excess_risk for N.

    Parameters
    ----------
    excess_risk : float
        The target excess risk, in (0, 1).
    exponent : float
        A positive rate exponent, such as `Rates.passive`.

    Returns
    -------
    float
        The label budget N, up to a constant factor. Infinite on overflow.

    Examples
    --------
    >>> labels_needed(0.01, 0.5)
    10000.0
    """
    if not 0 < excess_risk < 1:
        raise ValueError(f"excess_risk must lie strictly between 0 and 1, not {excess_risk}.")
    if not exponent > 0:
        raise ValueError(f"exponent must be positive, not {exponent}.")
    try:
        return math.pow(excess_risk, -1 / exponent)
    except OverflowError:
        return math.inf


def get_density_exponent(smoothness: float) -> float:
    """Return the rate exponent for mixtures of a kernel (Corollaries 3.7.4 and 3.7.5).

    Parameters
    ----------
    smoothness : float
        The Hölder exponent β of the kernel.

    Returns
    -------
    float
        (1+2β)/(2+2β).
    """
    if not smoothness > 0:
        raise ValueError(f"smoothness must be positive, not {smoothness}.")
    return 1 - 1 / (2 + 2 * smoothness)


def _is_within_limit(value: float, limit: float) -> bool:
    """Return `value` ≤ `limit`, with a relative tolerance for rounding."""
    return value <= limit * (1 + 1e-12)

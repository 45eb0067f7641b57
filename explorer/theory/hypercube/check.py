"""The result of testing one condition of a lower-bound proof."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np

from explorer.arrays import Floats, Ints

MAX_RELATIVE_ERROR = 0.1  # of a measurement that is within its error of the limit


@dataclass(frozen=True, eq=False)
class Witness:
    """Where a condition is closest to failing, or fails.

    Parameters
    ----------
    description : str
        One sentence with the location and the values.
    points : ndarray of shape (n_points, dimension)
        The location, such as the pair of points that violates the Hölder condition.
    values : ndarray of shape (n_points,)
        The tested function at `points`: η, a density or a divergence.
    signs : ndarray of shape (bump_count,), optional
        The member on which the condition was measured.
    bumps : tuple of int, optional
        The indices of the bumps concerned.
    threshold : float, optional
        The t of the low-noise condition.
    """

    description: str
    points: Floats
    values: Floats
    signs: Ints | None = None
    bumps: tuple[int, ...] = ()
    threshold: float | None = None


@dataclass(frozen=True, eq=False)
class ConditionCheck:
    """The result of testing one condition: `measured` `relation` `limit`.

    Parameters
    ----------
    name : str
        The key in `checklist`.
    quantity : str
        The label of the measured quantity.
    measured : float
        Its value on the family.
    relation : {"≤", "≥", ">", "="}
        The required relation to `limit`.
    limit : float
        The value that the proof requires. If it is infinite, `measured` must be finite.
    cause : str
        The explanation to display if the check fails.
    x, curve : ndarray, optional
        The curve from which `measured` is derived.
    tolerance : float, default=1e-9
        The relative tolerance of the comparison.
    limit_exponent : float, default=0
        The limit on `curve` is limit·x^limit_exponent.
    error : float, default=0
        The quadrature error of `measured`, which adds to the tolerance.
    is_resolved : bool, default=True
        False if the measurement could not resolve the family. The check then does not pass.
    witness : Witness, optional
        Where `measured` is attained.
    is_class_constant : bool, default=False
        Whether `measured` is a constant of the class, which must not grow with the budget.
    required_by : tuple of str, default=("Fano", "Assouad")
        The bounds that need this condition.
    requirement : str, optional
        The condition in words.
    axes : tuple of str, optional
        The x label, y label, x axis type and y axis type of `curve`.
    """

    name: str
    quantity: str
    measured: float
    relation: Literal["≤", "≥", ">", "="]
    limit: float
    cause: str
    x: Floats = field(default_factory=lambda: np.zeros(0))
    curve: Floats = field(default_factory=lambda: np.zeros(0))
    tolerance: float = 1e-9
    limit_exponent: float = 0
    _: KW_ONLY
    error: float = 0
    is_resolved: bool = True
    witness: Witness | None = None
    is_class_constant: bool = False
    required_by: tuple[str, ...] = ("Fano", "Assouad")
    requirement: str = ""
    axes: tuple[str, str, str, str] = ("", "", "linear", "linear")

    @property
    def limit_curve(self) -> Floats:
        return self.limit * self.x**self.limit_exponent

    @property
    def passed(self) -> bool:
        if not (self.is_resolved and math.isfinite(self.measured)):
            return False
        margin = self.tolerance * abs(self.limit) + self.error if self.limit < math.inf else 0
        not_above, not_below = (
            self.measured <= self.limit + margin,
            self.measured >= self.limit - margin,
        )
        results = {"≤": not_above, "≥": not_below, "=": not_above and not_below}
        return bool((results | {">": self.measured > self.limit})[self.relation])


def format_point(point: Floats, digit_count: int = 6) -> str:
    return "(" + ", ".join(f"{coordinate:.{digit_count}g}" for coordinate in point) + ")"

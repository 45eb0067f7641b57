"""Assumption 2.2: the projection bias decays like 2^(−βm), and no faster."""

from dataclasses import dataclass

import numpy as np

from explorer.active.projection import project_true_eta
from explorer.arrays import Floats, Ints
from explorer.problems import Problem

POINTS_PER_CELL = 32  # at the finest level
DECAY_TOLERANCE = 0.2  # on the exponent, which is fitted to few levels


@dataclass(frozen=True, eq=False)
class BiasProfile:
    """The projections η̄_m of η, and the tightest constants B₂ and B₁ of Assumption 2.2.

    Such constants exist for any finite set of levels. The assumption requires B₁/B₂ to stay
    bounded as levels are added, so `holds` tests the decay exponent of the bias.

    Attributes
    ----------
    smoothness : float
        The effective smoothness, min(β, degree + 1).
    levels : ndarray of shape (n_levels,)
        The levels m.
    points : ndarray of shape (n_points, dimension)
        The quadrature nodes.
    eta : ndarray of shape (n_points,)
        η at `points`.
    projections : ndarray of shape (n_levels, n_points)
        η̄_m at `points`.
    """

    smoothness: float
    levels: Ints
    points: Floats
    eta: Floats
    projections: Floats

    @property
    def biases(self) -> Floats:
        """‖η − η̄_m‖∞."""
        return np.asarray(np.abs(self.projections - self.eta).max(axis=1))

    @property
    def decay(self) -> Floats:
        """2^(−βm)."""
        return np.asarray(np.exp2(-self.smoothness * self.levels))

    @property
    def lower_constant(self) -> float:
        return float(np.min(self.biases / self.decay))

    @property
    def upper_constant(self) -> float:
        return float(np.max(self.biases / self.decay))

    @property
    def is_exact(self) -> bool:
        """Whether η is a piecewise polynomial, the first case of the assumption."""
        return bool(self.biases[-1] < 1e-12)

    @property
    def exponent(self) -> float:
        """The least-squares s in bias ∝ 2^(−sm), excluding the coarsest quarter of the levels."""
        if self.is_exact:
            return np.inf
        start = len(self.levels) // 4
        return float(-np.polyfit(self.levels[start:], np.log2(self.biases[start:]), 1)[0])

    @property
    def holds(self) -> bool:
        """Whether the fit is exact or the bias decays no faster than 2^(−(β+0.2)m)."""
        return self.is_exact or self.exponent <= self.smoothness + DECAY_TOLERANCE


def bias_profile(
    problem: Problem, smoothness: float, degree: int = 0, node_count: int = 2**13
) -> BiasProfile:
    """Compute the projection bias at every level that has at least 32 nodes per cell.

    Parameters
    ----------
    problem : Problem
        The problem whose η is projected.
    smoothness : float
        The nominal Hölder exponent β.
    degree : int, default=0
        The polynomial degree on each cell.
    node_count : int, default=8192
        The number of quadrature nodes.

    Returns
    -------
    BiasProfile
        The projections and their biases.
    """
    levels = np.arange(1, int(np.log2(node_count / POINTS_PER_CELL)) // problem.dimension + 1)
    if len(levels) < 2:
        raise ValueError(f"{node_count=} is too small for dimension={problem.dimension}.")
    projections = np.array(
        [project_true_eta(problem, degree, int(level), node_count) for level in levels]
    )
    return BiasProfile(
        min(smoothness, degree + 1), levels, *problem.quadrature(node_count), projections
    )

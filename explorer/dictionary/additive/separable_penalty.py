"""The entropy penalty as a sum of convex functions of single coefficients.

The optimal weights of an atom's two signs satisfy λ⁺λ⁻ ∝ μ². If that factor is fixed in place of
the radius, the constraint Σλ = 1 disappears, and one coefficient β replaces both weights.
"""

from dataclasses import dataclass, replace

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.solvers.mixture import compute_floored_log

MIN_WIDTH = 1e-100  # of an atom without base mass


@dataclass(frozen=True)
class PenaltyExpansion:
    value: float
    gradient: Floats
    variances: Floats  # the reciprocals of the second derivatives


@dataclass(frozen=True)
class SeparablePenalty:
    """strength · Σ (β asinh(β/b) − √(β² + b²) + b), where b is `width` times an atom's base mass.

    It is quadratic for |β| ≪ b and nearly linear for |β| ≫ b. Its minimizer also solves the
    mixture problem at radius = Σ √(β² + b²) / 2 and penalty = 2 · radius · strength, where the
    weights are proportional to μ·exp(±tilt), with tilt = asinh(β/b).
    """

    strength: float
    width: float

    def compute_widths(self, masses: Floats) -> Floats:
        return self.width * masses + MIN_WIDTH

    def compute_expansion(self, coefficients: Floats, masses: Floats) -> PenaltyExpansion:
        widths, squares = self.compute_widths(masses), coefficients**2
        norms = np.sqrt(squares + widths**2)
        excesses = squares / (norms + widths)  # norms − widths, without cancellation
        tilts = np.copysign(np.log1p((np.abs(coefficients) + excesses) / widths), coefficients)
        value = self.strength * float(np.vdot(coefficients, tilts) - excesses.sum())
        return PenaltyExpansion(value, self.strength * tilts, norms / self.strength)

    def compute_radius(self, coefficients: Floats, masses: Floats) -> float:
        return float(np.sqrt(coefficients**2 + (self.width * masses) ** 2).sum()) / 2

    def compute_log_weights(self, coefficients: Floats, masses: Floats) -> Floats:
        """Return the mixture's log-weights up to a constant, indexed by sign, output and atom."""
        tilts = np.arcsinh(coefficients / self.compute_widths(masses))
        return (compute_floored_log(masses) + np.array([tilts, -tilts])).ravel()

    def compute_mean_tilt(self, magnitudes: Floats, masses: Floats) -> float:
        """Return the mean tilt weighted by the `magnitudes` |β|, which grows with the sparsity."""
        weights = magnitudes + MIN_WIDTH**2
        tilts = np.arcsinh(weights / self.compute_widths(masses))
        return float(np.vdot(weights, tilts) / weights.sum())

    def relax(self, factor: float) -> SeparablePenalty:
        """Return a weaker penalty of similar sparsity."""
        return SeparablePenalty(self.strength / factor, self.width * factor)

    def change_mean_tilt(
        self, magnitudes: Floats, masses: Floats, mean_tilt: float
    ) -> SeparablePenalty:
        """Return a penalty with about `mean_tilt` and the same slope along `magnitudes`."""
        tilt = self.compute_mean_tilt(magnitudes, masses)
        slope, penalty = self.strength * tilt, self
        for _ in range(3):
            penalty = replace(self, width=penalty.width * np.sinh(tilt) / np.sinh(mean_tilt))
            tilt = penalty.compute_mean_tilt(magnitudes, masses)
        # Two digits keep the solver's rounding errors out of the hyperparameters.
        return SeparablePenalty(float(f"{slope / tilt:.2g}"), float(f"{penalty.width:.2g}"))

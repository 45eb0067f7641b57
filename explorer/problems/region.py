"""The pairs of smoothness β and noise exponent γ that a family of problems can have."""

import math
from dataclasses import dataclass

_RELATIVE_TOLERANCE = 1e-9  # absorbs the rounding of slider steps


@dataclass(frozen=True)
class ReachableRegion:
    """The set βγ ≤ `max_product`, and optionally the line γ = 1.

    Attributes
    ----------
    max_product : float
        The largest βγ.
    includes_unit_noise_exponent : bool
        Whether γ = 1 is reachable with every β.
    reason : str
        One sentence that explains the region's edge.
    scales_with_dimension : bool
        Whether the largest βγ in dimension d is d·`max_product`. See `ProblemFamily.get_region`.

    Examples
    --------
    >>> from explorer.problems import PROBLEMS
    >>> region = PROBLEMS["weierstrass"].region
    >>> region.contains(2, 1), region.contains(1, 4), region.find_nearest(1, 4)
    (True, False, (0.5, 2.0))
    """

    max_product: float
    includes_unit_noise_exponent: bool
    reason: str
    scales_with_dimension: bool = False

    def contains(self, smoothness: float, noise_exponent: float) -> bool:
        """Return whether the family has a member with exactly these exponents."""
        if self.includes_unit_noise_exponent and abs(noise_exponent - 1) <= _RELATIVE_TOLERANCE:
            return True
        return smoothness * noise_exponent <= self.max_product * (1 + _RELATIVE_TOLERANCE)

    def find_nearest(self, smoothness: float, noise_exponent: float) -> tuple[float, float]:
        """Return the nearest (β, γ) of the region, on logarithmic axes."""
        if not (0 < smoothness < math.inf and 0 < noise_exponent < math.inf):
            raise ValueError(
                "smoothness and noise_exponent must be positive and finite, "
                f"not {smoothness} and {noise_exponent}."
            )
        if self.contains(smoothness, noise_exponent):
            return smoothness, noise_exponent
        scale = math.sqrt(self.max_product / (smoothness * noise_exponent))
        is_line_nearer = abs(math.log(noise_exponent)) <= -math.sqrt(2) * math.log(scale)
        if self.includes_unit_noise_exponent and smoothness > 1 and is_line_nearer:
            return smoothness, 1.0
        return smoothness * scale, noise_exponent * scale

    def describe_substitution(self, smoothness: float, noise_exponent: float) -> str:
        """Return why these exponents are replaced, and by which; empty inside the region."""
        if self.contains(smoothness, noise_exponent):
            return ""
        reason = self.reason
        if min(smoothness, 1) * noise_exponent > 1:
            reason = "No η can cross zero inside the support when min(β, 1)·γ > 1."
        beta, gamma = self.find_nearest(smoothness, noise_exponent)
        return f"{reason} Shown instead: β = {beta:.2f}, γ = {gamma:.2f}."

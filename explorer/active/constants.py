"""The constants and schedules of Algorithms 1 and 2: as printed, and calibrated."""

import math
from dataclasses import dataclass, fields

from explorer.active.polynomials import Basis


@dataclass(frozen=True)
class PluginConstants:
    """The constants of both variants. `band_scale` is D, `min_regularity` ν and `lepski` K₁·t."""

    band_scale: float = 1.0
    min_regularity: float = 1.0
    lepski: float = 1.0
    cover: float = 1.0  # the maximum ratio of a cover's mass to the exact active set's

    def __post_init__(self) -> None:
        for field in fields(self):
            if not 0 < getattr(self, field.name) < math.inf:
                raise ValueError(f"{field.name} must be positive and finite.")


@dataclass(frozen=True)
class PrintedConstants(PluginConstants):
    """The thesis's formulas with every unnamed constant equal to 1. The band always contains 0."""

    def get_pilot_size(self, budget: int, degree: int) -> int:
        return 2 * max(2, math.floor(budget ** (1 / (2 * degree + 2)) + 1e-9))

    def get_max_coefficients_per_label(self, label_count: int) -> float:
        return 1 / math.log(max(label_count, 3)) ** 4  # (2.5.3)

    def get_lepski_constant(self, basis: Basis) -> float:
        return self.lepski


@dataclass(frozen=True)
class CalibratedConstants(PluginConstants):
    """One set of constants for all problems. docs/methods.md describes the calibration."""

    lepski: float = 1.15
    cover: float = 1.05
    pilot_exponent: float = 0.7  # the pilot size is N̄ to this power
    labels_per_coefficient: float = 8.0  # in place of ln⁴N in (2.5.3)
    noise_weight: float = 0.6  # multiplies the band's normal quantile
    jump_weight: float = 1.0  # multiplies the bias that second differences indicate
    charge: float = 1.6  # the penalty per coefficient in Mallows' C_p
    growth: float = 1.6  # the ratio of the label counts after successive rounds

    def get_pilot_size(self, budget: int, degree: int) -> int:
        return math.ceil(math.pow(budget, self.pilot_exponent))

    def get_max_coefficients_per_label(self, label_count: int) -> float:
        return 1 / self.labels_per_coefficient

    def get_lepski_constant(self, basis: Basis) -> float:
        # The maximum of 2^(dl) errors grows like √(dl), and each is attained at a corner.
        corner_factor = 1.2 if basis.degree else 1  # allows for the 2^d corners of each cell
        return corner_factor * self.lepski * math.sqrt(basis.dimension * (basis.maxima**2).sum())

    def get_round_size(self, label_count: int, max_count: int) -> int:
        size = max(8, max_count // 40, math.ceil((self.growth - 1) * label_count))
        return max_count if max_count < 1.5 * size else size


CONSTANTS: dict[str, type[CalibratedConstants] | type[PrintedConstants]] = {
    "calibrated": CalibratedConstants,
    "printed": PrintedConstants,
}

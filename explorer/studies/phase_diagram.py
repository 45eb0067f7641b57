"""The exponents of chapter II over the plane of (β, γ)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from explorer.arrays import Floats
from explorer.theory.rates import Rates, compute_region_boundaries

SMOOTHNESS_RANGE = (0.2, 4.0)
NOISE_EXPONENT_RANGE = (0.1, 8.0)
PIXELS_PER_SIDE = 96
QUANTITY_TITLES = {
    "speedup": "Active exponent / passive",
    "passive": "Passive exponent",
    "active_upper": "Active exponent",
    "active_lower": "Unbeatable exponent",
    "gap": "Gap: unbeatable − active",
    "castro_nowak": "Castro–Nowak exponent",
    "hybrid": "Hybrid exponent",
}


@dataclass(frozen=True, eq=False)
class PhaseDiagram:
    """A property of `Rates` on a log-log grid, with one row per γ. NaN where it is not finite."""

    quantity: str
    values: Floats
    smoothness_values: Floats
    boundaries: dict[str, Floats]  # γ at each of `smoothness_values`, by property of `Rates`


@lru_cache(maxsize=64)
def compute_phase_diagram(dimension: int, quantity: str) -> PhaseDiagram:
    betas, gammas = (
        np.geomspace(*bounds, 2 * PIXELS_PER_SIDE + 1)[1::2].tolist()
        for bounds in (SMOOTHNESS_RANGE, NOISE_EXPONENT_RANGE)
    )
    values = np.array(
        [[getattr(Rates(beta, gamma, dimension), quantity) for beta in betas] for gamma in gammas]
    )
    boundary_betas = np.union1d(np.geomspace(*SMOOTHNESS_RANGE, 24), [1])
    finite_values = np.where(np.isfinite(values), values, np.nan)
    return PhaseDiagram(
        quantity,
        finite_values,
        boundary_betas,
        compute_region_boundaries(boundary_betas, dimension),
    )

"""Assouad's and Fano's lower bounds, for bumps with disjoint supports and of any size."""

import math
from typing import Literal

import numpy as np

from explorer.arrays import Floats
from explorer.theory.hypercube.measurements import BumpMeasurements

type Sampling = Literal["active", "passive"]
MAX_FANO_RATIO = 1 / 8  # of α, in Theorem 1.2.9


def compute_assouad_bound(
    bumps: BumpMeasurements, budget: float, sampling: Sampling
) -> tuple[float, float]:
    """Return ½·Σ w_j·(1 − TV_j) less its quadrature error, and that error.

    w_j is the risk of bump j, and TV_j ≤ √(KL_j/2) the total variation between its two signs.
    """

    def compute_factors(divergences: Floats) -> Floats:
        if sampling == "passive":
            variations = np.sqrt(float(budget) * divergences / 2).clip(max=1)
        else:
            variations = _allocate_labels(bumps.risks, divergences, budget / bumps.multiplicity)
        return bumps.multiplicity * (1 - variations) / 2

    factors = compute_factors(bumps.divergences)
    estimate = float(factors @ bumps.risks)
    if bumps.divergence_errors.any():
        factors = compute_factors(bumps.divergences + bumps.divergence_errors)
    bound = max(float(factors @ bumps.risks - np.linalg.norm(factors * bumps.risk_errors)), 0.0)
    return bound, estimate - bound


def compute_fano_bound(
    bumps: BumpMeasurements, budget: float, sampling: Sampling
) -> tuple[float, float]:
    """Return τ·W/2 less its quadrature error, and that error.

    W is the risk of the m/8 cheapest bumps, by which any two codewords differ at least.
    """
    bump_count = len(bumps.risks) * bumps.multiplicity
    order = np.argsort(bumps.risks)
    remaining = get_min_distance(bump_count) - bumps.multiplicity * np.arange(len(order))
    counts = remaining.clip(0, bumps.multiplicity)
    risk = float(counts @ bumps.risks[order])
    min_risk = max(risk - float(np.linalg.norm(counts * bumps.risk_errors[order])), 0.0)
    divergence, error = combine_divergences(bumps, sampling)
    estimate = compute_fano_probability(budget * divergence, bump_count) * risk / 2
    bound = compute_fano_probability(budget * (divergence + error), bump_count) * min_risk / 2
    return bound, estimate - bound


def combine_divergences(bumps: BumpMeasurements, sampling: Sampling) -> tuple[float, float]:
    """Return the largest KL divergence of one label between two members, and its error."""
    if sampling == "passive":
        error = float(np.linalg.norm(bumps.divergence_errors))
        return bumps.multiplicity * float(bumps.divergences.sum()), bumps.multiplicity * error
    divergence = float(bumps.divergences.max())
    upper_bound = float((bumps.divergences + bumps.divergence_errors).max())
    return divergence, upper_bound - divergence if divergence < math.inf else 0.0


def get_min_distance(bump_count: int) -> float:
    """Return the Hamming distance between the codewords of Proposition 1.2.10."""
    return max(bump_count / 8, 1)


def get_log_hypotheses(bump_count: int) -> float:
    """Return ln M for M = 2^(m/8) codewords besides σ₀. From 2 to 8 bumps, M = 2."""
    return get_min_distance(bump_count) * math.log(2) if bump_count > 1 else 0.0


def compute_fano_probability(total_divergence: float, bump_count: int) -> float:
    """Return τ of Theorem 1.2.9, or 0 unless α = `total_divergence`/ln M is below 1/8."""
    log_count = get_log_hypotheses(bump_count)
    if not total_divergence < MAX_FANO_RATIO * log_count:
        return 0.0
    ratio = total_divergence / log_count
    return (1 - 2 * ratio - math.sqrt(2 * ratio / log_count)) / (1 + math.exp(-log_count / 2))


def _allocate_labels(risks: Floats, divergences: Floats, budget: float) -> Floats:
    """Return each TV_j under the allocation of `budget` labels that is best for the learner.

    It maximizes Σ w_j·TV_j subject to TV_j ≤ 1 and Σ 2·TV_j²/KL_j ≤ `budget`, so that
    TV_j = min(1, θ·w_j·KL_j). The cost is a minimum of functions linear in θ², one for each number
    of bumps with TV_j = 1, so θ² is the largest of their roots.
    """
    variations = np.ones(len(risks))
    rows = np.flatnonzero((risks > 0) & (divergences > 0) & (divergences < np.inf))
    if not len(rows):
        return variations
    rows = rows[np.argsort(-risks[rows] * divergences[rows])]
    risks, divergences = risks[rows] / risks[rows].max(), divergences[rows]
    saturated_costs = np.append(0, np.cumsum(1 / divergences[:-1]))
    slopes = np.cumsum((risks**2 * divergences)[::-1])[::-1]
    with np.errstate(over="ignore"):
        multiplier = math.sqrt(np.max((budget / 2 - saturated_costs) / slopes.clip(1e-300)))
    variations[rows] = (multiplier * risks * divergences).clip(max=1)
    return variations

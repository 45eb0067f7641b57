"""The upper bound (Theorem 2.6.2), for Algorithm 1 on a line with a known Hölder bound."""

import math

import numpy as np
import param

from explorer.arrays import Floats
from explorer.course.proofs.base import (
    ALPHA,
    Proof,
    ProofModel,
    ProofStep,
    compute_cell_errors,
    compute_cell_means,
    select_step,
)
from explorer.models.base import Computed

ROUNDS = range(1, 13)
CROSSING = 1 / 3  # never an edge of a dyadic cell
NOISE_CONSTANT = 2 * (1 - CROSSING)  # K
STEPS = (
    ProofStep(
        "The band holds on the active set",
        "Largest error on the active set",
        r"Round $k$ uses cells of side $2^{-k}$. Put $\delta_k = 2B\,2^{-\beta k}$, twice the "
        r"bias. Buy $n_k = \lceil 8L_k/\delta_k^2 \rceil$ labels in each active cell, with "
        r"$L_k = \ln(2^{k+1} k(k+1)/\alpha)$. By Hoeffding's inequality and a union bound, with "
        r"probability $1 - \alpha$ in all rounds at once (2.6.7), "
        r"$$\|\hat\eta_k - \eta\|_{\infty, A_k} \le \delta_k .$$"
        r"The other steps assume this event, and need no more chance.",
    ),
    ProofStep(
        "Only small values stay active",
        "Largest |η| on the next active set",
        r"A cell stays active if $|\hat\eta_k| \le \delta_k$. The others have the right sign for "
        r"good. By step 1, $$|\eta| \le 2\delta_k \quad \text{on } A_{k+1} .$$",
    ),
    ProofStep(
        "So the active set is small",
        "Mass of the next active set",
        r"This is the low-noise condition, and the second line of (2.6.7): "
        r"$$\Pi(A_{k+1}) \le K\,(2\delta_k)^\gamma .$$",
    ),
    ProofStep(
        "So the labels are few",
        "Labels so far",
        r"Round $j$ pays for $2^j\,\Pi(A_j)$ cells. With step 3, "
        r"$$N \le \sum_{j \le k} n_j\,2^j \min\{1, K(2\delta_{j-1})^\gamma\} .$$"
        r"The terms grow geometrically, so the last decides: "
        r"$N \lesssim L_k\,\delta_k^{\gamma - 2 - 1/\beta}$, as in (2.6.8).",
    ),
    ProofStep(
        "And the risk is small",
        "Excess risk",
        r"A wrong sign needs $|\eta| \le \delta_k$. By Proposition 2.3.1, as in (2.6.9), "
        r"$$\mathcal{E} \le K\,\delta_k^{1+\gamma} .$$"
        r"Solve step 4 for $\delta_k$, and this is the active rate "
        r"$(N/L_k)^{-\beta(1+\gamma)/(2\beta + 1 - \beta\gamma)}$.",
    ),
)


def evaluate_upper_bound_proof(noise_exponent: float, seed: int) -> Proof:
    """Run the algorithm once, on the η of `compute_cell_means` with the power 1/γ."""
    rng, power = np.random.default_rng(seed), 1 / noise_exponent
    smoothness = min(power, 1)
    holder_constant = max(power, 2 ** (1 - power)) / (1 - CROSSING) ** smoothness
    is_active, estimates = np.ones(1, dtype=bool), np.zeros(1)
    label_count, max_label_count, max_mass, sides = 0.0, 0.0, 1.0, []
    for level in ROUNDS:
        is_active, estimates = is_active.repeat(2), estimates.repeat(2)
        edge_values, means = compute_cell_means(level, CROSSING, power)
        width = 2 * holder_constant * 2 ** (-smoothness * level)
        logarithm = math.log(2 ** (level + 1) * level * (level + 1) / ALPHA)
        labels_per_cell = math.ceil(8 * logarithm / width**2)
        positive_counts = rng.binomial(labels_per_cell, (1 + means[is_active]) / 2)
        estimates[is_active] = 2 * positive_counts / labels_per_cell - 1
        error = compute_cell_errors(edge_values, estimates)[is_active].max(initial=0)
        label_count += labels_per_cell * is_active.sum()
        max_label_count += labels_per_cell * 2**level * min(max_mass, 1)

        is_active &= np.abs(estimates) <= width
        magnitudes = compute_cell_errors(edge_values, np.zeros_like(means))
        max_mass = NOISE_CONSTANT * (2 * width) ** noise_exponent
        risk = _compute_excess_risk(edge_values, estimates, noise_exponent)
        sides.append(
            [
                (error, width),
                (magnitudes[is_active].max(initial=0), 2 * width),
                (is_active.mean(), max_mass),
                (label_count, max_label_count),
                (risk, NOISE_CONSTANT * width ** (1 + noise_exponent)),
            ]
        )
    return Proof(STEPS, "Round k", ROUNDS, np.array(sides))


def _compute_excess_risk(edge_values: Floats, estimates: Floats, noise_exponent: float) -> float:
    """Integrate |η| exactly over the points at which `estimates` has the other sign."""
    factor = (1 - CROSSING) * noise_exponent / (1 + noise_exponent)
    positive, negative = (
        np.abs(np.diff(np.maximum(sign * edge_values, 0) ** (1 + noise_exponent)))
        for sign in (1, -1)
    )
    return factor * float(np.where(estimates >= 0, negative, positive).sum())


class UpperBoundProofModel(ProofModel):
    """The proof of the upper bound, on one run with an η that crosses zero at x = 1/3."""

    round = param.Integer(
        8,
        bounds=(ROUNDS[0], ROUNDS[-1]),
        label="Round k",
        doc="Each round halves the cells of the active set, and labels them afresh.",
    )
    noise_exponent = param.Number(
        1,
        bounds=(0.5, 2),
        step=0.25,
        label="Noise exponent γ",
        doc="η is a power 1/γ of the distance to its crossing, so β = min(1, 1/γ).",
    )

    proof = Computed(evaluate_upper_bound_proof)
    selection = Computed(lambda proof, round, step: select_step(proof, round, step))

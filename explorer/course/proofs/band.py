"""The confidence band (Theorems 2.5.4 and 2.5.6), for piecewise constant fits on a line."""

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
from explorer.models.settings import LogInteger

LEVELS = range(1, 9)
HOLDER_CONSTANT = 2  # of sign(t)·|t|^β with t = 2x − 1
SAMPLE_COUNT = 400
STEPS = (
    ProofStep(
        "The bias",
        "Largest bias",
        r"$\bar\eta_m$ is the mean of $\eta$ over a cell of side $2^{-m}$, on which $\eta$ "
        r"varies by at most $B\,2^{-\beta m}$. So (Corollary 2.5.3) "
        r"$$\|\bar\eta_m - \eta\|_\infty \le B\,2^{-\beta m} .$$",
    ),
    ProofStep(
        "The noise in one cell",
        "Noise in one cell, 95% quantile",
        r"On a cell $R$, the estimate (2.5.2) is the mean of $n$ independent terms "
        r"$2^m Y_i \mathbf{1}\{X_i \in R\}$. Each has a variance of at most $2^m$, and is within "
        r"$2^m + 1$ of its mean. By Bernstein's inequality, with probability $1 - 2e^{-u}$ the "
        r"noise is at most $$r(u) = \sqrt{\frac{2^{m+1} u}{n}} + \frac{(2^m + 1)\,u}{3n} .$$"
        r"Take $u = \ln(2/\alpha)$.",
    ),
    ProofStep(
        "The noise in all cells",
        "Largest noise, 95% quantile",
        r"Give each of the $2^m$ cells an equal share of $\alpha$. This union bound is "
        r"Theorem 2.5.4, and it is where the factor $m$ comes from. With probability $1 - \alpha$, "
        r"$$\|\hat\eta_m - \bar\eta_m\|_\infty \le r_m = r\big(\ln(2^{m+1}/\alpha)\big) .$$",
    ),
    ProofStep(
        "The bias, from the labels",
        "Largest bias",
        r"Step 1 needs $\beta$ and $B$. Under Assumption 2.2, the bias $b_m$ at least halves by "
        r"resolution $l = m + k$, once $2^{\beta k} \ge 2B_1/B_2$. The triangle inequality of "
        r"(2.5.10) gives $b_m \le \|\hat\eta_l - \hat\eta_m\|_\infty + r_m + r_l + b_m/2$. So with "
        r"probability $1 - 2\alpha$, "
        r"$$b_m \le 2\,\big(\|\hat\eta_l - \hat\eta_m\|_\infty + r_m + r_l\big) .$$"
        r"Lepski's rule keeps this very gap below a multiple of the noise. The bound shown is the "
        r"10% quantile.",
    ),
    ProofStep(
        "The band",
        "Largest error, 95% quantile",
        r"Add the bias to the noise. With probability $1 - \alpha$, "
        r"$$\|\hat\eta_m - \eta\|_\infty \le B\,2^{-\beta m} + r_m .$$"
        r"If $B$ is unknown, step 4 takes the place of the first term.",
    ),
)


def evaluate_band_proof(n: int, smoothness: float, seed: int) -> Proof:
    rng = np.random.default_rng(seed)
    sides = [_evaluate_level(level, n, smoothness, rng) for level in LEVELS]
    return Proof(STEPS, "Resolution m", LEVELS, np.array(sides))


def _evaluate_level(
    level: int, n: int, smoothness: float, rng: np.random.Generator
) -> list[tuple[float, float]]:
    fine_level = level + math.ceil(1 / smoothness)  # B₁ = B₂, because η is self-similar
    edge_values, means = compute_cell_means(level, 0.5, smoothness)
    fine_estimates = _simulate_estimates(compute_cell_means(fine_level, 0.5, smoothness)[1], n, rng)
    fine_estimates = fine_estimates.reshape(SAMPLE_COUNT, len(means), -1)
    estimates = fine_estimates.mean(axis=2)
    noise = np.abs(estimates - means)
    gaps = np.abs(fine_estimates - estimates[..., None]).max(axis=(1, 2))
    errors = compute_cell_errors(edge_values, estimates).max(axis=1)
    bias = compute_cell_errors(edge_values, means).max()
    max_bias = HOLDER_CONSTANT * 2 ** (-smoothness * level)
    radius, fine_radius = (_compute_radius(m, n, ALPHA / 2**m) for m in (level, fine_level))
    return [
        (bias, max_bias),
        (np.quantile(noise[:, len(means) // 2], 1 - ALPHA), _compute_radius(level, n, ALPHA)),
        (np.quantile(noise.max(axis=1), 1 - ALPHA), radius),
        (bias, 2 * (np.quantile(gaps, 2 * ALPHA) + radius + fine_radius)),
        (np.quantile(errors, 1 - ALPHA), max_bias + radius),
    ]


def _simulate_estimates(means: Floats, n: int, rng: np.random.Generator) -> Floats:
    """Return the estimator (2.5.2) on each cell, with one row for each sample of size `n`."""
    counts = rng.multinomial(n, np.full(len(means), 1 / len(means)), SAMPLE_COUNT)
    label_sums = 2 * rng.binomial(counts, (1 + means) / 2) - counts
    return np.asarray(label_sums * len(means) / n)


def _compute_radius(level: int, n: int, failure_probability: float) -> float:
    exponent, cell_count = math.log(2 / failure_probability), 1 << level
    return math.sqrt(2 * cell_count * exponent / n) + (cell_count + 1) * exponent / (3 * n)


class BandProofModel(ProofModel):
    """The proof of the band, for η = sign(t)·|t|^β with t = 2x − 1, on 400 simulated samples."""

    level = param.Integer(
        5,
        bounds=(LEVELS[0], LEVELS[-1]),
        label="Resolution m",
        doc="The line is cut into 2^m cells. Finer cells have less bias and more noise.",
    )
    n = LogInteger(
        10_000, bounds=(1000, 10**6), label="Labels n", doc="The size of each simulated sample."
    )
    smoothness = param.Number(
        0.7, bounds=(0.5, 1), step=0.1, label="Smoothness β", doc="The Hölder exponent of η."
    )

    proof = Computed(evaluate_band_proof)
    selection = Computed(lambda proof, level, step: select_step(proof, level, step))

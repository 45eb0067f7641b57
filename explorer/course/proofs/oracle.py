"""The oracle inequality (Theorem 3.6.1), for a sparse mixture of Laplace densities."""

import math

import numpy as np
import param

from explorer.arrays import Floats
from explorer.course.proofs.base import Proof, ProofModel, ProofStep, select_step
from explorer.dictionary import alignment
from explorer.models.base import Computed
from explorer.problems.densities import sparse_mixture
from explorer.studies.density.simulated import DensityPopulation

SIZE_EXPONENTS = range(7, 15)
SAMPLE_COUNT = 8
KERNEL, WIDTH = "laplace", 0.25  # for the normal kernel, γ(w) is too large to compute
STEPS = (
    ProofStep(
        "The estimate is optimal",
        "Error + Δ²",
        r"Moving $\hat\lambda$ towards $\bar\lambda$ cannot lower the objective (3.6.5). Write "
        r"$g = f_{\hat\lambda} - f_{\bar\lambda}$ and $\Delta = \|g\|$, and let $\xi(g)$ be the "
        r"sample mean of $g$ less its expectation. By (3.6.9), "
        r"$$\|f_{\hat\lambda} - f_*\|^2 + \Delta^2 \le \|f_{\bar\lambda} - f_*\|^2 + 2\xi(g) .$$",
    ),
    ProofStep(
        "Stray weight shows in w",
        "Stray weight S",
        r"Let $S = \hat\lambda(|w| < \tfrac12)$ be the weight far from the oracle's support. Both "
        r"sets of weights sum to 1, and $w = 1$ under $\bar\lambda$, so "
        r"$\langle w, \bar\lambda - \hat\lambda\rangle = \int (1 - w)\,\hat\lambda$. Thus (3.6.7) "
        r"$$S \le 2\,\langle w, \bar\lambda - \hat\lambda\rangle .$$",
    ),
    ProofStep(
        "Alignment turns weight into distance",
        "⟨w, λ̄ − λ̂⟩",
        r"This is the definition of $\gamma$, as in (3.6.11): "
        r"$$\langle w, \bar\lambda - \hat\lambda\rangle \le \gamma(w)\,\Delta .$$"
        r"With step 2, for every $\varepsilon$, $\tfrac{\varepsilon}{2} S \le "
        r"\varepsilon\gamma\Delta \le \tfrac12\Delta^2 + \tfrac12\varepsilon^2\gamma^2$.",
    ),
    ProofStep(
        "The noise has three parts",
        "Noise 2ξ(g)",
        r"Split each atom into its projection on the span $L$ of the oracle's $d$ atoms, and a "
        r"remainder (3.6.12). Let $Z$ be the largest $\xi$ of a unit function in $L$. Let $R$ be "
        r"the largest $|\xi|$ of a remainder near the support, and $\varepsilon/8$ that of one far "
        r"from it. Then $$2\xi(g) \le 2Z\Delta + 2R + \tfrac{\varepsilon}{4} S .$$"
        r"Here these are measured. The thesis bounds them by chaining (3.6.17): $Z^2$ is of order "
        r"$d/n$, $\varepsilon$ of order $1/\sqrt n$, and $R$ is smaller the better $L$ fits.",
    ),
    ProofStep(
        "Add them up",
        "Error + εS/4",
        r"Add step 3 to step 1, and use step 4 with $2Z\Delta \le \tfrac12\Delta^2 + 2Z^2$. "
        r"$\Delta$ cancels, which leaves the theorem: "
        r"$$\begin{aligned}&\|f_{\hat\lambda} - f_*\|^2 + \tfrac{\varepsilon}{4} S \\ &\quad \le "
        r"\|f_{\bar\lambda} - f_*\|^2 + \tfrac12\varepsilon^2\gamma^2 + 2Z^2 + 2R ."
        r"\end{aligned}$$",
    ),
)


class OracleComparison:
    """The steps for one true density. The oracle has the true weights, on their nearest atoms."""

    def __init__(self, sparsity: int) -> None:
        self.population = population = DensityPopulation(
            sparse_mixture(sparsity, WIDTH, kernel=KERNEL), KERNEL, WIDTH
        )
        self.gram, spikes = population.family.gram, population.spike_indices
        self.oracle = np.bincount(spikes, population.truth.weights, len(self.gram))
        self.alignment = alignment(population.subgradient, self.gram)
        # Column j has the coefficients of atom j's projection on L.
        self.projections = np.linalg.solve(self.gram[np.ix_(spikes, spikes)], self.gram[spikes])

    def evaluate_sample(self, points: Floats) -> list[tuple[float, float]]:
        """Return both sides of each step. They hold for every sample."""
        population, spikes = self.population, self.population.spike_indices
        sample_means = population.family.means(points)
        estimate, noise = population.solve(sample_means, 0), sample_means - population.means
        error = population.compute_error(estimate)
        difference = estimate.weights - self.oracle
        regret = difference @ (self.gram @ (estimate.weights + self.oracle) - 2 * population.means)
        oracle_error = error - regret
        distance = math.sqrt(max(difference @ self.gram @ difference, 0))
        stray_weight = population.compute_mass_outside(estimate)
        moved_weight = -population.subgradient @ difference

        spike_gram = self.gram[np.ix_(spikes, spikes)]
        span_noise = math.sqrt(noise[spikes] @ np.linalg.solve(spike_gram, noise[spikes]))
        remainders = np.abs(noise - noise[spikes] @ self.projections)
        near_noise = remainders[population.support].max()
        penalty = 8 * remainders[~population.support].max(initial=0)
        stray_term, noise_term = penalty * stray_weight / 4, 2 * noise @ difference
        random_error = 2 * span_noise**2 + 2 * near_noise
        return [
            (error + distance**2, oracle_error + noise_term),
            (stray_weight, 2 * moved_weight),
            (moved_weight, self.alignment * distance),
            (noise_term, 2 * span_noise * distance + 2 * near_noise + stray_term),
            (error + stray_term, oracle_error + (penalty * self.alignment) ** 2 / 2 + random_error),
        ]


def evaluate_oracle_proof(sparsity: int, seed: int) -> Proof:
    """Return the mean of each side over `SAMPLE_COUNT` samples of each size."""
    comparison, rng = OracleComparison(sparsity), np.random.default_rng(seed)
    draw_sample = comparison.population.truth.sample
    sides = [
        [comparison.evaluate_sample(draw_sample(2**exponent, rng)) for _ in range(SAMPLE_COUNT)]
        for exponent in SIZE_EXPONENTS
    ]
    return Proof(STEPS, "log₂ of the sample size n", SIZE_EXPONENTS, np.mean(sides, axis=1))


class OracleProofModel(ProofModel):
    """The proof of the oracle inequality, averaged over eight samples of each size."""

    size_exponent = param.Integer(
        10,
        bounds=(SIZE_EXPONENTS[0], SIZE_EXPONENTS[-1]),
        label="log₂ of the sample size n",
        doc="Each step doubles the sample.",
    )
    sparsity = param.Integer(
        3, bounds=(1, 5), label="Sparsity d", doc="The number of spikes in the true mixture."
    )

    proof = Computed(evaluate_oracle_proof)
    selection = Computed(lambda proof, size_exponent, step: select_step(proof, size_exponent, step))

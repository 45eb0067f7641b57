"""The lower bound (Theorem 2.6.1), on the family with d = 1, β = 1 and γ = 1/2."""

import numpy as np
import param

from explorer.arrays import Floats, Ints
from explorer.course.proofs.base import Proof, ProofModel, ProofStep, select_step
from explorer.models.base import Computed
from explorer.theory import LowerBoundFamily, gilbert_varshamov

BUDGET_EXPONENTS = range(3, 8)  # m ≤ 48, for which `gilbert_varshamov` builds the whole code
RUN_COUNT = 400  # for each codeword
STEPS = (
    ProofStep(
        "One label says little",
        "Divergence of a label on a bump",
        r"Two members differ only on the bumps, where their coins have biases of at most "
        r"$\pm a$. So wherever a label is asked, "
        r"$$\mathrm{KL} \le 2a\operatorname{artanh} a \approx 2a^2 .$$",
    ),
    ProofStep(
        "So do all of them",
        "Divergence of N labels on bumps",
        r"The learner's own rule cancels in the likelihood ratio, so the divergences of its $N$ "
        r"labels add up (2.6.5). The grid is chosen just so fine that "
        r"$$N \cdot \mathrm{KL} \le \alpha \ln M, \qquad \alpha \le 1/16 .$$",
    ),
    ProofStep(
        "Many members are far apart",
        "Least distance between codewords",
        r"Pick strings of signs one by one, and discard any that is near an earlier one. That "
        r"yields $M \ge 2^{m/8}$ strings besides $(1, \dots, 1)$ (Proposition 1.2.10), with "
        r"$$\#\{i : \sigma_i \ne \sigma'_i\} \ge m/8 .$$",
        is_lower_bound=True,
    ),
    ProofStep(
        "No learner can tell which it faces",
        "Chance of naming the wrong codeword",
        r"By step 2 and Fano's lemma (Theorem 1.2.9), on some member any learner names the wrong "
        r"codeword with a probability of at least "
        r"$$\tau = \frac{1 - 2\alpha - \sqrt{2\alpha/\ln M}}{1 + 1/\sqrt M} .$$"
        r"The simulated learner knows the code, shares its labels among the bumps, and names the "
        r"likeliest codeword.",
        is_lower_bound=True,
    ),
    ProofStep(
        "A wrong codeword is costly",
        "Excess risk on the worst member",
        r"By step 3, a classifier that is nearest to a wrong codeword errs on at least $m/16$ "
        r"bumps' worth of mass, $q^{-d}$ each. There $|\eta| \ge a\,u$, where $u \approx 1$ is the "
        r"bump's least height on its ring. So "
        r"$$\mathbb{E}\,\mathcal{E} \ge \tau \cdot a\,u \cdot \frac{m}{16\,q^d} .$$",
        is_lower_bound=True,
    ),
)


def evaluate_lower_bound_proof(seed: int) -> Proof:
    rng = np.random.default_rng(seed)
    sides = [_evaluate_budget(10**exponent, rng) for exponent in BUDGET_EXPONENTS]
    return Proof(STEPS, "log₁₀ of the budget N", BUDGET_EXPONENTS, np.array(sides))


def _evaluate_budget(budget: int, rng: np.random.Generator) -> list[tuple[float, float]]:
    family = LowerBoundFamily.for_budget(budget, dimension=1, smoothness=1, noise_exponent=0.5)
    bias = family.bump_risk * family.cells_per_side  # the mean of |η| on a bump, under Π
    divergence = bias * (np.log1p(bias) - np.log1p(-bias))
    code = gilbert_varshamov(family.bumps, rng)
    codewords = code.get_prefixes(family.bumps)
    wrong_counts = np.array(
        [_decode_runs(word, codewords, bias, budget, rng) for word in codewords]
    )
    return [
        (divergence, family.label_divergence),
        (budget * divergence, family.log_hypotheses / 16),
        (code.min_distance, family.bumps / 8),
        ((wrong_counts > 0).mean(axis=1).max(), family.fano_probability),
        (wrong_counts.mean(axis=1).max() * family.bump_risk, family.fano_bound),
    ]


def _decode_runs(
    truth: Ints, codewords: Ints, bias: float, budget: int, rng: np.random.Generator
) -> Floats:
    """Return the number of wrong signs in the likeliest codeword, for each of `RUN_COUNT` runs."""
    label_count = budget // len(truth)
    positive_counts = rng.binomial(label_count, (1 + bias * truth) / 2, (RUN_COUNT, len(truth)))
    scores = (2 * positive_counts - label_count) @ codewords.T
    ties = rng.random(scores.shape)  # the scores are integers
    return np.asarray((codewords[(scores + ties).argmax(axis=1)] != truth).sum(axis=1), dtype=float)


class LowerBoundProofModel(ProofModel):
    """The proof of the lower bound, beside a learner that decodes by maximum likelihood."""

    budget_exponent = param.Integer(
        5,
        bounds=(BUDGET_EXPONENTS[0], BUDGET_EXPONENTS[-1]),
        label="log₁₀ of the budget N",
        doc="A larger budget meets a family with more and lower bumps.",
    )

    proof = Computed(evaluate_lower_bound_proof)
    selection = Computed(
        lambda proof, budget_exponent, step: select_step(proof, budget_exponent, step)
    )

"""Checks for lesson 5: entropy-penalized mixtures."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax

from explorer.course.checking import (
    call_answer,
    compare_answer,
    read_array,
    read_mapping,
    read_number,
    register_check,
    require,
)
from explorer.dictionary import solve_mixture
from explorer.models.mixture import MixtureModel

PENALTIES = 1e-6, 1e-3
SAMPLE_SIZES = 50, 500, 5000, 50_000


@register_check("5.1")
def check_exponential_form(recover_weights: Any) -> str:
    rng = np.random.default_rng(0)
    x = rng.random(200)
    y = 0.5 * (x <= 0.3) + 0.5 * (x <= 0.7) + rng.normal(0, 0.1, 200)
    atoms = (x[:, None] <= np.linspace(0, 1, 50)).astype(float)
    for penalty in 0.03, 0.003:
        expected = solve_mixture(atoms, y, penalty, tolerance=1e-12).weights
        residuals = y - atoms @ expected
        value = call_answer(recover_weights, atoms, residuals, penalty)
        weights = read_array(value, "The result of recover_weights", expected.shape)
        require(
            abs(weights.sum() - 1) < 1e-6,
            f"The weights sum to {weights.sum():.4g}. ∝ means that you must normalize them.",
        )
        logarithms = np.log(expected)
        mistakes = {
            "The exponent lacks the factor 2 from the square's slope.": softmax(logarithms / 2),
            "The exponent has the wrong sign.": softmax(-logarithms),
            "The exponent sums over the sample. Take the mean.": softmax(logarithms * len(y)),
            "The exponent is not divided by the penalty.": softmax(logarithms * penalty),
        }
        compare_answer(weights, expected, "The result of recover_weights", 0.01, 1e-4, mistakes)
    return f"Your weights are within {np.abs(weights - expected).max():.0e} of the solver's."


@register_check("5.2")
def check_penalty_slope(slope: Any) -> str:
    slope = read_number(slope, "slope")
    penalties = [_find_best_penalty(sample_size) for sample_size in SAMPLE_SIZES]
    expected = np.polyfit(np.log(SAMPLE_SIZES), np.log(penalties), 1)[0]
    mistakes = {"That is near the theorems' power, which need not be best. Measure it.": -0.5}
    compare_answer(slope, expected, "slope", 0, 0.1, mistakes)
    return f"The median best penalty falls from {penalties[0]:.1e} to {penalties[-1]:.1e}."


@cache
def _find_best_penalty(sample_size: int) -> float:
    models = (MixtureModel(n=sample_size, seed=seed) for seed in range(5))
    return float(np.median([model.tradeoff.best_penalty for model in models]))


@register_check("5.3")
def check_misplaced_weight(risks: Any, misplaced: Any) -> str:
    risks = read_mapping(risks, "risks", PENALTIES)
    misplaced = read_mapping(misplaced, "misplaced", PENALTIES)
    for penalty in PENALTIES:
        fits = [MixtureModel(penalty=penalty, seed=seed).solutions for seed in range(5)]
        truth, population = fits[0].problem.truth, fits[0].population.weights
        run_risks = [fit.random.excess_risk for fit in fits]
        shares = [np.abs(fit.empirical.weights - truth).sum() / 2 for fit in fits]
        one_run = "That is the value for one sample. Average the seeds 0 to 4."
        endless_data = "That is the value for the population solution. Use the empirical one."
        mistakes = {one_run: run_risks[0], endless_data: fits[0].approximation.excess_risk}
        compare_answer(risks[penalty], np.mean(run_risks), f"risks[{penalty:g}]", 0.03, 0, mistakes)
        mistakes = {
            "That counts each unit of weight twice: where it is, and where it belongs.": (
                2 * np.mean(shares)
            ),
            one_run: shares[0],
            endless_data: np.abs(population - truth).sum() / 2,
        }
        subject = f"misplaced[{penalty:g}]"
        compare_answer(misplaced[penalty], np.mean(shares), subject, 0.03, 0, mistakes)
    risk_ratio, weight_ratio = (each[1e-3] / each[1e-6] for each in (risks, misplaced))
    return (
        f"The penalty cuts the risk by {1 - risk_ratio:.0%}, and the misplaced weight by "
        f"{1 - weight_ratio:.0%}."
    )

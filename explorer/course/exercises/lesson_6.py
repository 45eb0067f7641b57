"""Checks for lesson 6: alignment and sparsity."""

from functools import partial
from typing import Any

import numpy as np

from explorer.arrays import Floats
from explorer.course.checking import call_answer, compare_answer, register_check
from explorer.dictionary import alignment, solve_mixture

ATOM_COUNTS = 11, 101, 1001
SQUARED_MESSAGE = "That is γ², not γ."


@register_check("6.1")
def check_pair_alignment(compute_alignment: Any) -> str:
    for rho in 0.9, 0, 0.999:
        gram = np.array([[1, rho], [rho, 1]])
        gamma = alignment([1, 0], gram)
        mistakes = {
            SQUARED_MESSAGE: gamma**2,
            "That allows any move u. The weights sum to 1, so u must sum to 0.": (
                np.sqrt(np.linalg.inv(gram)[0, 0])
            ),
            "That is the norm of f_u for ⟨w, u⟩ = 1. γ fixes the norm instead.": 1 / gamma,
        }
        actual = call_answer(compute_alignment, rho)
        compare_answer(actual, gamma, f"compute_alignment({rho})", mistakes=mistakes)
    return f"At ρ = {rho} γ is already {gamma:.0f}: the data hardly tell the two atoms apart."


@register_check("6.2")
def check_step_alignment(make_gram: Any, compute_sine_alignment: Any) -> str:
    t = np.linspace(0, 1, 201)
    atoms = _evaluate_steps((np.arange(2000) + 0.5) / 2000, len(t))  # exact for these steps
    gram = atoms.T @ atoms / len(atoms)
    mistakes = {
        "That is for the steps 1{x > t}.": (1 - atoms).T @ (1 - atoms) / len(atoms),
        "That is the covariance. The inner product does not subtract the means.": (
            gram - np.outer(t, t)
        ),
        "That multiplies the means. Take the mean of the product.": np.outer(t, t),
        "That is the mass where either step is 1, not where both are.": t[:, None] + t - gram,
    }
    compare_answer(call_answer(make_gram, t), gram, "make_gram(t)", 0, 0.005, mistakes)
    for frequency in 4, 1, 9:
        gamma = alignment(np.sin(frequency * np.pi * t), gram)
        mistakes = {
            SQUARED_MESSAGE: gamma**2,
            "That is the maximum of |w′|, not its root mean square.": frequency * np.pi,
            "That is the norm of w, not of its derivative.": np.sqrt(0.5),
        }
        actual = call_answer(compute_sine_alignment, frequency)
        compare_answer(actual, gamma, f"compute_sine_alignment({frequency})", 0.02, 0, mistakes)
    return "The faster the weights oscillate, the more they cancel in the mixture."


@register_check("6.3")
def check_dictionary_size(fit_steps: Any) -> str:
    grid, risks = np.linspace(0, 1, 2001), np.zeros((len(ATOM_COUNTS), 5))
    for index, seed in np.ndindex(risks.shape):
        rng, atom_count = np.random.default_rng(seed), ATOM_COUNTS[index]
        x = rng.random(200)
        y = (x <= 0.5) + rng.normal(0, 0.3, 200)
        actual = call_answer(fit_steps, x, y, atom_count)
        atoms = _evaluate_steps(x, atom_count)
        weights = _fit_weights(atoms, y, 1e-3)
        mistakes = {
            "That fits the steps 1{x > t}.": partial(_fit_weights, 1 - atoms, y, 1e-3),
            "That fit has no penalty.": partial(_fit_weights, atoms, y, 0),
        }
        compare_answer(actual, weights, f"fit_steps(x, y, {atom_count})", 0.02, 1e-3, mistakes)
        errors = _evaluate_steps(grid, atom_count) @ weights - (grid <= 0.5)
        risks[index, seed] = np.mean(errors**2)
    pairs = zip(risks.mean(axis=1), ATOM_COUNTS, strict=True)
    summary = ", ".join(f"{risk:.4f} with {atom_count:,} atoms" for risk, atom_count in pairs)
    return f"Over five samples, the mean excess risk is {summary}."


def _fit_weights(atoms: Floats, y: Floats, penalty: float) -> Floats:
    return solve_mixture(atoms, y, penalty).weights


def _evaluate_steps(x: Floats, atom_count: int) -> Floats:
    return (x[:, None] <= np.linspace(0, 1, atom_count)).astype(float)

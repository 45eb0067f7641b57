"""Checks for lesson 7: density estimation."""

from functools import cache
from typing import Any

import numpy as np
from scipy.stats import norm

from explorer.arrays import Floats
from explorer.course.checking import call_answer, compare_answer, read_mapping, register_check
from explorer.dictionary import solve_quadratic
from explorer.models.density import DensityModel

LOCATIONS = np.linspace(-4, 4, 161)
SAMPLE_SIZES = 300, 3000, 30_000


def _draw_sample() -> Floats:
    rng = np.random.default_rng(0)
    return np.asarray(rng.choice([-1, 2], 2000, p=[0.7, 0.3]) + rng.normal(0, 0.5, 2000))


def _evaluate_atoms(x: Floats, width: float) -> Floats:
    return np.asarray(norm.pdf(x[:, None] - LOCATIONS, scale=width))


def _integrate_gram(width: float) -> Floats:
    nodes, step = np.linspace(-10, 10, 1001, retstep=True)
    atoms = _evaluate_atoms(nodes, width)
    return np.asarray(atoms.T @ atoms * step)


@register_check("7.1")
def check_quadratic_form(make_gram: Any, compute_means: Any) -> str:
    sample, width = _draw_sample(), 0.5
    gram, means = _integrate_gram(width), _evaluate_atoms(sample, width).mean(axis=0)
    mistakes = {
        "That is one atom's value. Integrate the product of two.": _evaluate_atoms(
            LOCATIONS, width
        ),
        "That adds the two widths. In a convolution the variances add.": (
            _evaluate_atoms(LOCATIONS, 2 * width)
        ),
    }
    actual = call_answer(make_gram, LOCATIONS, width)
    compare_answer(actual, gram, "The result of make_gram", 0.01, 1e-3, mistakes)
    mistakes = {
        "That is the sum over the sample, not the mean.": len(sample) * means,
        "The factor 2 is already in the objective.": 2 * means,
    }
    actual = call_answer(compute_means, sample, LOCATIONS, width)
    compare_answer(actual, means, "The result of compute_means", 0.01, 1e-3, mistakes)
    weights = solve_quadratic(gram, means, penalty=0).weights
    left, right = (weights[np.abs(LOCATIONS - center) < width].sum() for center in (-1, 2))
    return (
        f"On a sample with weight 0.7 at −1 and 0.3 at 2, the solution has {left:.2f} and "
        f"{right:.2f} near them, and only {np.sum(weights > 0.01)} of {len(weights)} weights "
        "exceed 0.01."
    )


@register_check("7.2")
def check_error_slopes(slopes: Any) -> str:
    for width, slope in read_mapping(slopes, "slopes", (0.25, 0.5)).items():
        mistakes = {
            "That is near the kernel estimate's slope. Measure the mixture's.": -0.8,
            "That is near the slope of the error's square root.": _fit_error_slope(0.25) / 2,
            "That is the other width's slope.": _fit_error_slope(0.75 - width),
        }
        compare_answer(slope, _fit_error_slope(width), f"slopes[{width}]", 0, 0.12, mistakes)
    return "More data reduce only the random error, and not the error of the oracle."


@cache
def _fit_error_slope(width: float) -> float:
    model, errors = DensityModel(penalty=0, spike_width=0.25, width=width), np.zeros((3, 10))
    for index, seed in np.ndindex(errors.shape):
        model.param.update(n=SAMPLE_SIZES[index], seed=seed)
        errors[index, seed] = model.estimate.error
    return float(np.polyfit(np.log(SAMPLE_SIZES), np.log(errors.mean(axis=1)), 1)[0])


@register_check("7.3")
def check_held_out_score(score_width: Any) -> str:
    halves, scores = _draw_sample().reshape(2, -1), []
    for width in 0.05, 0.5, 1:
        actual = call_answer(score_width, *halves, LOCATIONS, width)
        gram = _integrate_gram(width)
        fitted, held_out = (_evaluate_atoms(half, width).mean(axis=0) for half in halves)
        weights = solve_quadratic(gram, fitted, penalty=0).weights
        squared_norm = weights @ gram @ weights
        mistakes = {
            "That scores the fitted points, which favor narrow atoms.": (
                squared_norm - 2 * fitted @ weights
            ),
            "The mean over the points lacks its factor 2.": squared_norm - held_out @ weights,
            "The term ‖f‖² is missing.": -2 * held_out @ weights,
        }
        score = squared_norm - 2 * held_out @ weights
        compare_answer(actual, score, f"The score of width {width}", 0, 3e-4, mistakes)
        scores.append(f"{score:.4f} at width {width}")
    return f"The sample's true width is 0.5. Its scores are {', '.join(scores)}."

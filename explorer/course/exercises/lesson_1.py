"""Checks for lesson 1: plug-in classifiers and the noise condition."""

from typing import Any

import numpy as np

from explorer.course.checking import call_answer, compare_answer, register_check, require
from explorer.problems import Marginal, Problem
from explorer.theory import Rates

LINE = Problem("line", lambda x: 2 * x[:, 0] - 1, Marginal.uniform(1))


@register_check("1.1")
def check_excess_risk(compute_excess_risk: Any) -> str:
    points, eta = LINE.quadrature()
    for cut in 0.7, 0.2, 0.95:
        is_wrong = (points[:, 0] >= cut) != (eta >= 0)
        risk = np.mean(np.abs(eta) * is_wrong)
        mistakes = {
            "That is the whole error rate. Subtract the errors that sign η makes too.": (
                risk + LINE.bayes_risk
            ),
            "That is the mass with the wrong sign. Weight each point by its cost.": is_wrong.mean(),
            "A wrong sign costs the gap between the two labels' chances, not half of it.": risk / 2,
        }
        actual = call_answer(compute_excess_risk, cut)
        compare_answer(actual, risk, f"compute_excess_risk({cut})", 0.02, 0.004, mistakes)
    return "Mistakes near the boundary are cheap, so the risk grows slowly as the cut moves."


@register_check("1.2")
def check_shift_risk(compute_shift_risk: Any) -> str:
    t = np.linspace(-1, 1, 400_000)
    for delta, gamma in (0.1, 1), (0.1, 2), (0.3, 0.5):
        eta = np.sign(t) * np.abs(t) ** (1 / gamma)
        is_wrong = (eta + delta >= 0) != (eta >= 0)
        risk = np.mean(np.abs(eta) * is_wrong)
        mistakes = {
            "That is the upper bound, which charges δ at every point with |η| ≤ δ.": (
                delta ** (1 + gamma)
            ),
            "That is twice the risk. On which side of the crossing does the sign change?": 2 * risk,
            "That is the mass with the wrong sign. Weight each point by its cost.": is_wrong.mean(),
        }
        actual = call_answer(compute_shift_risk, delta, gamma)
        subject = f"compute_shift_risk({delta}, {gamma})"
        compare_answer(actual, risk, subject, 0.03, mistakes=mistakes)
    return "The risk has the same power of δ as the bound, so that power cannot be improved."


@register_check("1.3")
def check_exponent_limit(compute_max_noise_exponent: Any, fast_dimensions: Any) -> str:
    for beta in 0.5, 0.25, 1:
        # The steepest crossing is |η| = r^β at distance r, where the strip has a mass of order r.
        distance = 0.01
        gamma = np.log(distance) / np.log(distance**beta)
        mistakes = {
            "A rougher η can leave zero faster, so the limit rises as β falls.": beta,
            "That is the limit for a line only. A rougher η can leave zero faster.": 1,
        }
        actual = call_answer(compute_max_noise_exponent, beta)
        compare_answer(actual, gamma, f"compute_max_noise_exponent({beta})", mistakes=mistakes)
    is_list = isinstance(fast_dimensions, list | tuple | set | range | np.ndarray)
    is_valid = is_list and all(isinstance(d, int | np.integer) and d > 0 for d in fast_dimensions)
    require(is_valid, "fast_dimensions must be a list of positive integers.")
    for dimension in sorted({*fast_dimensions, *range(1, 10)}):
        rates = Rates(1, 1, int(dimension))
        require(
            rates.passive_is_fast or dimension not in fast_dimensions,
            f"At d = {dimension} the exponent is at most {rates.passive:.2f}, and a fast rate "
            "needs strictly more than 1/2.",
        )
        require(
            dimension in fast_dimensions or not rates.passive_is_fast,
            "fast_dimensions lacks a dimension. Solve β(1 + γ)/(2β + d) > 1/2 for d.",
        )
    return "Passive learning is rarely fast when η crosses zero. Lesson 3 chooses the points."

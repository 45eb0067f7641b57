"""Checks for lesson 4: the lower bound."""

import math
from typing import Any

import numpy as np
from scipy.special import rel_entr
from scipy.stats import binom

from explorer.course.checking import call_answer, compare_answer, register_check
from explorer.theory import LowerBoundFamily, Rates


@register_check("4.1")
def check_majority_error(compute_error_probability: Any) -> str:
    for bias, toss_count in (0.05, 401), (0.05, 41), (0.005, 160_001):
        probability = binom.cdf(toss_count // 2, toss_count, (1 + bias) / 2)
        mistakes = {
            "That is the chance that the majority is right.": 1 - probability,
            "The coin shows +1 with probability (1 + a)/2, not 1/2 + a.": (
                binom.cdf(toss_count // 2, toss_count, 0.5 + bias)
            ),
            "That counts both tails. Only one gives the wrong sign.": 2 * probability,
            "That is Hoeffding's bound, not the chance.": math.exp(-toss_count * bias**2 / 2),
        }
        actual = call_answer(compute_error_probability, bias, toss_count)
        subject = f"compute_error_probability({bias}, {toss_count})"
        compare_answer(actual, probability, subject, 0.05, mistakes=mistakes)
    return "Now try a coin with a tenth of the bias, and a hundred times the tosses."


@register_check("4.2")
def check_label_information(compute_divergence: Any, compute_passive_exponent: Any) -> str:
    for bias in 0.5, 0.01:
        coin = np.array([1 + bias, 1 - bias]) / 2
        divergence = rel_entr(coin, coin[::-1]).sum()
        mistakes = {
            "That is only the leading term for a small bias. Sum over both labels.": 2 * bias**2,
            "That is in bits. Use the natural logarithm.": divergence / math.log(2),
            "That compares with a fair coin, not with bias −a.": rel_entr(coin, 0.5).sum(),
        }
        actual = call_answer(compute_divergence, bias)
        compare_answer(actual, divergence, f"compute_divergence({bias})", mistakes=mistakes)
    for beta, gamma, dimension in (1, 1, 2), (0.5, 2, 3):
        rates, power = Rates(beta, gamma, dimension), beta * (1 + gamma)  # the risk is q^−power
        mistakes = {
            "That is for a learner that puts all N labels on the bumps.": rates.active_lower
            / power,
            "That is the exponent of the risk, not of q.": rates.passive,
        }
        actual = call_answer(compute_passive_exponent, beta, gamma, dimension)
        subject = f"compute_passive_exponent({beta}, {gamma}, {dimension})"
        compare_answer(actual, rates.passive / power, subject, mistakes=mistakes)
    return "Put that q into the risk q^(−β(1+γ)), and compare with the rate of lesson 1."


@register_check("4.3")
def check_staircase(slope: Any, step_ratio: Any) -> str:
    budgets = np.geomspace(1e3, 1e10, 30).astype(int).tolist()
    families = [LowerBoundFamily.for_budget(budget, dimension=2) for budget in budgets]
    expected = np.polyfit(np.log(budgets), np.log([each.assouad_bound for each in families]), 1)[0]
    mistakes = {
        "That is the slope on a line. Pass dimension=2.": -Rates(1, 1, 1).active_lower,
        "That is the slope of a passive learner.": -Rates(1, 1, 2).passive,
    }
    compare_answer(slope, expected, "slope", 0, 0.04, mistakes)
    coarse = families[len(families) // 2]
    fine = LowerBoundFamily.for_budget(coarse.max_budget + 1, dimension=2)
    mistakes = {
        "That is the factor by which q grows at a step, not N.": (
            fine.cells_per_side / coarse.cells_per_side
        ),
        "That is the factor by which the bound falls at a step. How much must N grow?": (
            coarse.bump_risk * coarse.bumps / (fine.bump_risk * fine.bumps)
        ),
    }
    compare_answer(step_ratio, fine.max_budget / coarse.max_budget, "step_ratio", 0.1, 0, mistakes)
    theory = -Rates(1, 1, 2).active_lower
    return f"The theorem's slope is {theory:.3f}, and the fit gives {expected:.3f}."

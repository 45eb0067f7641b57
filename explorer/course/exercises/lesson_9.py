"""Checks for lesson 9: checking a lower-bound construction."""

from typing import Any

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.course.checking import (
    call_answer,
    compare_answer,
    read_number,
    register_check,
    require,
)
from explorer.problems import Marginal
from explorer.theory import CustomFamily, Rates

MAX_SIDE = 2000


def make_pyramids(side: int, row_count: int, budget: int = 1) -> CustomFamily:
    """Return the lesson's family, for passive sampling."""

    def eta(points: Floats, signs: Ints) -> Floats:
        cells = np.minimum(points * side, side - 1).astype(int)
        pyramid = (0.5 - np.abs(points * side - cells - 0.5).max(axis=1)) / side
        bumps = signs.take(cells @ [1, side], mode="clip") * pyramid
        return np.where(cells[:, 1] < row_count, bumps, points[:, 1] - row_count / side)

    return CustomFamily(eta, Marginal.uniform(2), side * row_count, budget, sampling="passive")


@register_check("9.1")
def check_noise_constant(compute_noise_constant: Any) -> str:
    points = Marginal.uniform(2).get_nodes(400_000)
    for side, row_count in (10, 3), (20, 1), (12, 6):
        threshold = 0.005 / side
        is_small = np.abs(make_pyramids(side, row_count).eta(points)) <= threshold
        constant = is_small.mean() / threshold
        mistakes = {
            "That counts the pyramids only. The ramp starts from zero too.": constant - 1,
            "That counts one side of each cell. A pyramid is low along all four.": row_count + 1,
        }
        actual = call_answer(compute_noise_constant, side, row_count)
        subject = f"compute_noise_constant({side}, {row_count})"
        compare_answer(actual, constant, subject, rtol=0, atol=0.5, mistakes=mistakes)
    return "K counts the rows and not q, so the number of rows must stay bounded as N grows."


@register_check("9.2")
def check_passive_side(select_side: Any) -> str:
    for budget in 10**3, 10**5, 10**7:
        subject = f"select_side({budget})"
        side = read_number(call_answer(select_side, budget), subject)
        is_valid = side.is_integer() and 2 <= side <= MAX_SIDE
        require(is_valid, f"{subject} = {side:g} must be an integer from 2 to {MAX_SIDE:,}.")
        ratio = make_pyramids(int(side), 1, budget).fano_ratio
        measurement = f"{subject} = {side:g} gives α = {ratio:.2g}"
        require(ratio <= 1 / 8, f"{measurement}: the grid is too coarse to hide the signs.")
        require(
            ratio >= 1 / 32,
            f"{measurement}: the grid is finer than it need be. Most random labels miss the row.",
        )
    return "With q of order N^(1/4) the bound is N^(−1/2): Audibert and Tsybakov's passive rate."


@register_check("9.3")
def check_rough_exponents(row_exponent: Any, rate_exponent: Any) -> str:
    rates = Rates(smoothness=0.5, noise_exponent=1, dimension=2)
    bump_exponent = rates.dimension - rates.smoothness * rates.noise_exponent
    mistakes = {"That is the power for all the bumps. Each row holds q of them.": bump_exponent}
    compare_answer(row_exponent, bump_exponent - 1, "row_exponent", mistakes=mistakes)
    mistakes = {"That is the passive rate. Chosen labels all hit the bumps.": rates.passive}
    compare_answer(rate_exponent, rates.active_lower, "rate_exponent", mistakes=mistakes)
    return "Higher bumps leave less mass near zero, so more of them fit and the rate is slower."

"""The boundary fragments of Castro and Nowak (2008), for active learning.

In their class Π is uniform, the Bayes boundary is the graph x_d = g(x₁, …, x_(d−1)) of a β-Hölder
function, and |η| is comparable to |x_d − g|^(1/γ). η itself may jump. The m = q^(d−1) bumps of g
have height h = C·q^−β, so each needs about h^(−2/γ) labels. Hence q ∝ N^(γ/(2β+γ(d−1))), and the
risk is about h^(1+1/γ).
"""

import math
from functools import partial

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.problems import Marginal
from explorer.theory import (
    ConditionCheck,
    CustomFamily,
    Witness,
    check_holder_function,
    compute_holder_factor,
    smooth_step,
)

MIN_HEIGHT = 1e-11  # of a bump at x_d = 1/2, in double precision


def make_castro_nowak_family(
    budget: int, dimension: int = 2, smoothness: float = 1, noise_exponent: float = 1
) -> CustomFamily:
    """Build the family that `budget` active labels cannot distinguish.

    Parameters
    ----------
    budget, dimension, smoothness, noise_exponent : int or float
        N, d, the Hölder exponent β of the boundary, and γ. Their κ is 1 + 1/γ.

    Returns
    -------
    CustomFamily
        The boundary has bumps around x_d = 1/2. For d = 1 it is a threshold, and m = 1.
    """
    axis_count, power = dimension - 1, 1 / noise_exponent
    scale = compute_holder_factor(smoothness, max(axis_count, 1))
    # q is the first integer with room for 8 bumps and with Fano's α ≤ 1/16.
    max_difference = max(2, 3**power - 1) * scale**power  # of η between members, at q = 1
    information = 64 / math.log(2) * max_difference**2 * budget
    required_side = information ** (1 / (2 * smoothness * power + axis_count))
    side = math.ceil(max(required_side, 8 ** (1 / max(axis_count, 1))))
    height, marginal = scale * side**-smoothness, Marginal.uniform(dimension)
    if height < MIN_HEIGHT:
        raise ValueError(f"h = {height:.1e} is too low to resolve. Lower the budget or γ.")

    def boundary(points: Floats, signs: Ints) -> Floats:
        cells = np.clip(points * side, 0, side - 1).astype(int)
        profile = smooth_step(np.linalg.norm(points * side - cells - 0.5, axis=1))
        return np.asarray(0.5 + height * signs[cells @ side ** np.arange(axis_count)] * profile)

    def eta(points: Floats, signs: Ints) -> Floats:
        # The members agree beyond 2h, or labels far from the boundary would reveal the signs.
        is_near = np.abs(points[:, -1] - 0.5) <= 2 * height
        distance = points[:, -1] - np.where(is_near, boundary(points[:, :-1], signs), 0.5)
        return np.asarray(np.sign(distance) * np.abs(distance) ** power)

    def check_boundary(family: CustomFamily) -> ConditionCheck:
        graph = partial(boundary, signs=family.random_signs(0))
        return check_holder_function(graph, axis_count, smoothness, 1, 1 / side, "Hölder boundary")

    def check_growth(family: CustomFamily) -> ConditionCheck:
        signs, points = family.random_signs(0), marginal.get_nodes(20_000).copy()
        distances = np.geomspace(height / 100, 0.5, 100)
        offsets = np.outer(distances, np.resize([1, -1], 200)).ravel()
        graph = boundary(points[:, :-1], signs)
        points[:, -1] = np.clip(graph + offsets, 0, 1)
        expected = np.sign(offsets) * np.abs(points[:, -1] - graph) ** power
        values = family.eta(points, signs)
        ratios = np.maximum(values / expected, 1e-300)  # a wrong sign fails too
        factors = np.maximum(ratios, 1 / ratios)
        worst, cause = [factors.argmax()], "η does not grow like this power of the distance."
        return ConditionCheck(
            *("Low noise", "c", float(factors.max()), "≤", 2**power, cause),
            *(distances, factors.reshape(100, -1).max(axis=1)),
            witness=Witness("The factor is largest here.", points[worst], values[worst], signs),
            is_class_constant=True,
            requirement="η is within a factor c of sign(x_d − g)·|x_d − g|^(1/γ)",
            axes=("|x_d − g|", "factor", "log", "linear"),
        )

    conditions = {"Hölder": None, "Low noise": check_growth}
    return CustomFamily(
        *(eta, marginal, side**axis_count, budget, smoothness, noise_exponent),
        name="Castro and Nowak",
        density_bound=1,
        conditions=conditions | ({"Hölder boundary": check_boundary} if axis_count else {}),
    )

"""Checks for lesson 2: confidence bands and Lepski's method."""

from collections import Counter
from functools import cache, partial
from typing import Any

import numpy as np

from explorer.active.selection import LepskiComparison
from explorer.arrays import Floats
from explorer.course.checking import (
    call_answer,
    compare_answer,
    read_mapping,
    read_number,
    register_check,
    require,
)
from explorer.models.active import ActiveModel
from explorer.problems import BENCHMARKS, Marginal, Problem
from explorer.studies.simulation import final_risk, learn

BAND_SCALES = 0.25, 1, 4


@register_check("2.1")
def check_lepski_rule(choose_level: Any) -> str:
    # In this comparison the next level accepts the coarsest, and only the finest contradicts it.
    gaps = np.zeros((4, 4))
    gaps[0, 3] = 1
    _check_chosen_level(choose_level, LepskiComparison(np.arange(2, 6), gaps, np.full(4, 0.5)))
    offsets = Counter[int]()
    for seed in range(20):
        pilot = ActiveModel(problem="crossings", degree=0, budget=10_000, seed=seed).pilot
        _check_chosen_level(choose_level, pilot.lepski)
        offsets[pilot.lepski.chosen - pilot.oracle] += 1
    counts = ", ".join(f"{offset} in {count}" for offset, count in offsets.most_common())
    return f"Of 20 pilots, your level minus the oracle's is {counts}."


def _check_chosen_level(choose_level: Any, lepski: LepskiComparison) -> None:
    levels = lepski.levels.tolist()
    value = call_answer(choose_level, lepski.levels, lepski.gaps, lepski.thresholds)
    level = read_number(value, "The result of choose_level")
    prefix = f"For levels={levels}, choose_level returned {level:g}"
    require(level in levels, f"{prefix}. Return an element of levels, not its index.")
    is_contradiction = lepski.gaps[levels.index(level)] > lepski.thresholds
    require(
        not is_contradiction.any(),
        f"{prefix}, but its gap to level {levels[is_contradiction.argmax()]} exceeds that level's "
        "threshold. Every finer level must accept it.",
    )
    require(level == lepski.chosen, f"{prefix}, but a coarser level has no contradiction either.")


@register_check("2.2")
def check_hidden_feature(eta: Any) -> str:
    call_answer(eta, np.linspace(0, 1, 5)[:, None])
    problem = Problem("answer", eta, Marginal.uniform(1))
    points, truth = problem.quadrature()
    minority_mass = min(np.mean(truth > 0), np.mean(truth < 0))
    require(minority_mass > 0, f"η must change sign, but has one sign at {len(truth):,} points.")
    learner = learn(problem, 2000, seed=0, method="plugin", degree=0)
    lower, upper = (2 * np.ravel(limit) - 1 for limit in learner.band(points))
    is_missed = ((lower > 0) & (truth < 0)) | ((upper < 0) & (truth > 0))
    require(
        is_missed.any(),
        "The band never settles on a wrong sign. The rarer sign of η covers "
        f"{minority_mass:.1%} of the line, where about {2000 * minority_mass:.0f} of 2,000 random "
        "points fall. How many labels does it take to notice a feature?",
    )
    index = np.argmax(np.abs(truth) * is_missed)
    return (
        f"η({points[index, 0]:.4f}) = {truth[index]:.2f}, but the band there is "
        f"[{lower[index]:.2f}, {upper[index]:.2f}]. The excess risk is "
        f"{problem.excess_risk(learner.predict):.4f}."
    )


@register_check("2.3")
def check_band_scale_risks(risks: Any) -> str:
    actual = read_mapping(risks, "risks", BAND_SCALES)
    for scale in BAND_SCALES:
        runs = _simulate_risks(scale, degree=0)
        mistakes = {
            "That is the risk of one run. Average the seeds 0 to 9.": runs[0],
            "That is the sum over the seeds, not the mean.": runs.sum(),
            "That is the risk at degree 1. Pass degree=0.": partial(_compute_mean_risk, scale, 1),
        }
        compare_answer(actual[scale], runs.mean(), f"risks[{scale}]", 0.03, mistakes=mistakes)
    narrow, wide = actual[0.25] / actual[1], actual[4] / actual[1]
    return f"The narrow band multiplies the risk by {narrow:.1f}, and the wide one by {wide:.1f}."


@cache
def _simulate_risks(band_scale: float, degree: int) -> Floats:
    simulate = partial(final_risk, BENCHMARKS["crossings"], "plugin", 4000)
    return np.array([simulate(seed, degree=degree, band_scale=band_scale) for seed in range(10)])


def _compute_mean_risk(band_scale: float, degree: int) -> float:
    return float(_simulate_risks(band_scale, degree).mean())

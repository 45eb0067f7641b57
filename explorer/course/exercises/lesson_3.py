"""Checks for lesson 3: the active algorithms."""

from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from explorer.active import ActiveLearner
from explorer.arrays import Floats
from explorer.course.checking import (
    call_answer,
    compare_answer,
    read_mapping,
    register_check,
    require,
)
from explorer.course.exercises.lesson_1 import LINE
from explorer.models.active import ActiveModel
from explorer.models.rates import RatesModel
from explorer.problems import BENCHMARKS, Marginal, Problem
from explorer.studies.simulation import final_risk
from explorer.studies.user_learners import UserLearner
from explorer.theory import Rates

CURVES = "passive", "plugin"
RANKED_METHODS = "multiscale", "passive", "plugin"
RACE_BUDGET, RACE_RUN_COUNT, MAX_RISK_RATIO = 1000, 100, 0.6


@register_check("3.1")
def check_printed_width(find_min_half_width: Any) -> str:
    for budget in 1000, 20_000:
        actual = call_answer(find_min_half_width, budget)
        widths = _list_half_widths(budget, "printed")
        calibrated_widths = _list_half_widths(budget, "calibrated")
        mistakes = {
            'That is the calibrated band. Pass constants="printed".': min(calibrated_widths),
            "That is the widest round's δ, not the narrowest's.": max(widths),
        }
        compare_answer(actual, min(widths), f"find_min_half_width({budget})", mistakes=mistakes)
    return f"At {budget:,} labels δ is still {min(widths):.0f}. Compare that with the range of η."


def _list_half_widths(budget: int, constants: str) -> list[float]:
    run = ActiveModel(problem="crossings", degree=0, constants=constants, budget=budget).run
    return [step.round.estimate.band_width for step in run.steps]


@register_check("3.2")
def check_slopes(theory: Any, fitted: Any) -> str:
    theory, fitted = read_mapping(theory, "theory", CURVES), read_mapping(fitted, "fitted", CURVES)
    rates = Rates(0.7, 1, 1)
    slopes = dict(zip(CURVES, (-rates.passive, -rates.active_upper), strict=True))
    for curve, other in CURVES, CURVES[::-1]:
        mistakes = {
            "That is the other learner's slope. Which has βγ in its denominator?": slopes[other],
            "That is the slope of δ. The excess risk is a power of δ.": slopes[curve] / 2,
        }
        compare_answer(theory[curve], slopes[curve], f"theory[{curve!r}]", 0, 0.011, mistakes)
    table = _fit_slopes()
    for curve in CURVES:
        mistakes = {"That is the formula's slope, not the fitted one.": slopes[curve]}
        compare_answer(fitted[curve], table.slope[curve], f"fitted[{curve!r}]", 0, 0.011, mistakes)
    intervals = (f"{table.lower[curve]:.2f} to {table.upper[curve]:.2f}" for curve in CURVES)
    return f"The runs fix the slopes only to the 95% intervals {' and '.join(intervals)}."


@cache
def _fit_slopes() -> Any:
    model = RatesModel(smoothness=0.7, noise_exponent=1, dimension=1)
    return model.learning.slopes.set_index("curve")


@register_check("3.3")
def check_ranking(ranking: Any) -> str:
    is_list = isinstance(ranking, list | tuple)
    require(
        is_list and sorted(map(str, ranking)) == sorted(RANKED_METHODS),
        f"ranking must list each of {', '.join(map(repr, sorted(RANKED_METHODS)))} once.",
    )
    risks = [_compute_wave_risk(method) for method in ranking]
    require(risks != sorted(risks, reverse=True), "The order is reversed: lowest risk first.")
    for first, second in pairwise(ranking):
        require(
            _compute_wave_risk(first) < _compute_wave_risk(second),
            f"{first!r} is ahead of {second!r}, but its mean risk over seeds 0 to 3 is higher.",
        )
    return f"The mean excess risks are {', '.join(f'{risk:.4f}' for risk in risks)}."


@cache
def _compute_wave_risk(method: str) -> float:
    return float(np.mean([final_risk(BENCHMARKS["wave"], method, 500, seed) for seed in range(4)]))


@register_check("3.4")
def check_certificate(learner: Any, true_risk: Any) -> str:
    require(isinstance(learner, ActiveLearner), "learner must be an ActiveLearner.")
    settings, result = learner.settings, learner.result
    require(settings.method == "certified", f"The method {settings.method!r} proves no bound.")
    require(tuple(settings.options["holder"]) == (1, 2), "Pass the true bound, holder=(1, 2).")
    require(settings.tolerance == 0.02, f"tolerance must be 0.02, not {settings.tolerance}.")
    require(learner.done, "The learner has not finished. Label its queries until it is done.")
    require(
        result.risk <= 0.02,
        f"The learner stopped after {learner.labels_used:,} labels, having proved only "
        f"{result.risk:.3f}. Give it a larger budget, and labels from η(x) = 2x − 1.",
    )
    expected = LINE.excess_risk(learner.predict)
    mistakes = {"That is the proved bound. Compute the risk from the true η.": result.risk}
    compare_answer(true_risk, expected, "true_risk", 0.05, 1e-6, mistakes)
    return f"{learner.labels_used:,} labels proved {result.risk:.3f} and achieved {expected:.5f}."


@register_check("3.5")
def check_own_learner(make_learner: Any) -> str:
    instance = call_answer(make_learner, [(0.0, 1.0)], RACE_BUDGET, 0)
    require(hasattr(instance, "ask"), f"The learner {instance!r:.60} has no method ask.")
    call_answer(instance.ask)  # detects the placeholder
    learner, risks = UserLearner("yours", make_learner), []
    for seed, crossing in enumerate(np.random.default_rng(0).uniform(0.1, 0.9, RACE_RUN_COUNT)):
        problem = Problem("ramp", partial(_evaluate_ramp, crossing), Marginal.uniform(1))
        baseline_risk = _simulate_passive_cut(problem, seed)
        risks.append((learner.simulate_risk(problem, RACE_BUDGET, seed), baseline_risk))
    risk, baseline_risk = np.mean(risks, axis=0)
    summary = (
        f"Over {RACE_RUN_COUNT} problems your mean excess risk is {risk:.2g}, which is "
        f"{risk / baseline_risk:.2f} times that of uniform sampling."
    )
    worst_share = np.sort(np.array(risks)[:, 0])[-5:].sum() / max(risk * RACE_RUN_COUNT, 1e-300)
    advice = (
        "Five runs cause most of it: they commit to a wrong cut before the labels justify it."
        if worst_share > 0.5
        else "The labels are too spread out: those far from the cut hardly move it."
    )
    require(risk <= MAX_RISK_RATIO * baseline_risk, f"{summary} {advice}")
    return summary


def _evaluate_ramp(crossing: float, points: Floats) -> Floats:
    return np.clip(4 * (points[:, 0] - crossing), -0.8, 0.8)


def _simulate_passive_cut(problem: Problem, seed: int) -> float:
    """Return the excess risk of the cut with the fewest errors on a sample from Π."""
    points, labels = problem.sample(RACE_BUDGET, seed)
    order = np.argsort(points[:, 0])
    cut = points[order[np.cumsum(labels[order]).argmin()], 0]
    return problem.excess_risk(lambda x: x[:, 0] > cut)

"""Simulated runs of a learner on a problem with a known regression function."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explorer.active import GENERAL_METHODS, ActiveLearner, Learner, Method, Result, Round
from explorer.active.domains import Box
from explorer.active.method import MAX_BUDGET, Estimate
from explorer.active.passive import fit_passive_plugin, fit_wavelet_threshold
from explorer.active.polynomials import MAX_DEGREE
from explorer.active.projection import projection_bias
from explorer.active.selection import LepskiComparison
from explorer.arrays import Bools, Floats
from explorer.cancellation import raise_if_cancelled
from explorer.problems import Marginal, Problem, holder_constant
from explorer.problems.problem import DEFAULT_NODE_COUNT
from explorer.user_functions import attribute_user_errors


@dataclass(frozen=True)
class PassiveMethod:
    """A method of `passive_fit`, with the traits of `Method` that studies and menus read."""

    name: str
    title: str
    page_settings: tuple[str, ...] = ()
    max_smoothness: float = math.inf
    needs_holder_bound: bool = False
    max_budget: int = MAX_BUDGET
    max_study_budget: int | None = None


type MethodTraits = type[Method] | PassiveMethod

PASSIVE_METHODS = {
    "passive": PassiveMethod("passive", "Passive plug-in", ("degree",), MAX_DEGREE + 1),
    "wavelet": PassiveMethod("wavelet", "Wavelet threshold"),
}
# These are live views, so they include methods that are registered later.
_ACTIVE_METHODS: Any = GENERAL_METHODS  # ChainMap's type requires a mutable mapping
LEARNERS: Mapping[str, MethodTraits] = ChainMap[str, Any](_ACTIVE_METHODS, PASSIVE_METHODS)
PAGE_LEARNERS: Mapping[str, MethodTraits] = ChainMap[str, Any](
    _ACTIVE_METHODS, {"passive": PASSIVE_METHODS["passive"]}
)


@dataclass(frozen=True)
class SimulationStep:
    """A round, evaluated against the true η."""

    round: Round
    excess_risk: float
    coverage: float  # the fraction of the whole cube on which the round's band contains η
    result: Result  # after this round


def run_learner(learner: Learner, oracle: Callable[[Any], Any]) -> Iterator[Round]:
    """Label every query of `learner` with `oracle`, and yield each finished round."""
    with attribute_user_errors("The method"):
        while not learner.done:
            raise_if_cancelled()
            queries = learner.ask()
            learner.tell(queries, oracle(queries))
            yield learner.rounds[-1]


def learn(problem: Problem, budget: int, seed: int, **settings: Any) -> ActiveLearner:
    """Run an `ActiveLearner` to completion on simulated labels.

    Parameters
    ----------
    problem : Problem
        The source of the labels.
    budget : int
        The maximum number of labels.
    seed : int
        The seed of the learner and of the labels.
    **settings
        Keywords of `ActiveLearner`, such as `method`.

    Returns
    -------
    ActiveLearner
        The finished learner.

    Examples
    --------
    >>> from explorer.problems import BENCHMARKS
    >>> learn(BENCHMARKS["crossings"], 200, seed=0, method="plugin").labels_used
    200
    """
    learner, rounds = _start_learner(problem, budget, seed, settings)
    for _ in rounds:
        pass
    return learner


def simulate_rounds(
    problem: Problem, budget: int, seed: int, node_count: int = 2**14, **settings: Any
) -> Iterator[SimulationStep]:
    """Yield each round of the run of `learn`, evaluated on `node_count` quadrature nodes."""
    learner, rounds = _start_learner(problem, budget, seed, settings)
    level = learner.settings.level
    is_uniform = problem.marginal.regularity == (1, 1)
    cube = problem if is_uniform else replace(problem, marginal=Marginal.uniform(problem.dimension))
    points, eta = cube.quadrature(node_count)
    truth = (1 + eta[:, None]) / 2
    for finished_round in rounds:
        estimate = finished_round.estimate
        lower, upper = estimate.band(points)
        coverage = float(np.mean((lower <= truth) & (truth <= upper)))
        risk = problem.excess_risk(_make_classifier(estimate, level), level, node_count)
        yield SimulationStep(finished_round, risk, coverage, learner.result)


def passive_fit(
    problem: Problem, budget: int, seed: int, method: str = "passive", degree: int = 1
) -> Callable[[Floats], Floats]:
    """Estimate η from labels at points drawn from the marginal Π.

    Parameters
    ----------
    problem : Problem
        The source of the sample.
    budget : int
        The sample size.
    seed : int
        The seed of the sample.
    method : {"passive", "wavelet"}, default="passive"
        The piecewise polynomial plug-in estimator, or the wavelet estimator of Figure 5.
    degree : int, default=1
        The polynomial degree of "passive".

    Returns
    -------
    callable
        Maps points of shape (n_points, dimension) to η̂.
    """
    points, labels = problem.sample(budget, make_label_rng(seed))
    if method == "wavelet":
        return fit_wavelet_threshold(points, labels)
    return fit_passive_plugin(Box(problem.marginal), points, labels, degree)


def final_risk(
    problem: Problem,
    method: str | type[Method],
    budget: int,
    seed: int,
    level: float = 0.5,
    node_count: int = DEFAULT_NODE_COUNT,
    **options: Any,
) -> float:
    """Run a learner on `problem` and return the excess risk of its final classifier.

    Parameters
    ----------
    problem : Problem
        The source of the labels.
    method : str or subclass of Method
        An active method, or "passive" or "wavelet".
    budget : int
        The maximum number of labels.
    seed : int
        The seed of the learner and of the labels.
    level : float, default=0.5
        The probability at which the classes are separated.
    node_count : int, optional
        The number of quadrature nodes for the risk.
    **options
        Keywords of `ActiveLearner`, or of `passive_fit` for a passive method.

    Returns
    -------
    float
        The excess risk.
    """
    if isinstance(method, str) and method in PASSIVE_METHODS:
        eta = passive_fit(problem, budget, seed, method, **options)
        return problem.excess_risk(lambda points: eta(points) >= 2 * level - 1, level, node_count)
    learner = learn(problem, budget, seed, method=method, level=level, **options)
    return problem.excess_risk(
        _make_classifier(learner.rounds[-1].estimate, level), level, node_count
    )


def oracle_level(
    problem: Problem, degree: int, lepski: LepskiComparison, node_count: int = 2**14
) -> int:
    """Return m̄ of (2.5.5), the first level whose true bias is within Lepski's threshold.

    Parameters
    ----------
    problem : Problem
        The problem whose η is projected.
    degree : int
        The polynomial degree on each cell.
    lepski : LepskiComparison
        The candidate levels and their thresholds.
    node_count : int, default=16384
        The number of quadrature nodes for the bias.

    Returns
    -------
    int
        The oracle level, or the finest candidate if none qualifies.
    """
    for level, threshold in zip(lepski.levels, lepski.thresholds, strict=True):
        if projection_bias(problem, degree, level, node_count) <= threshold:
            break
    return int(level)


def estimate_holder_bound(problem: Problem, factor: float) -> tuple[float, float]:
    """Return (β, B) for `holder=`: β ≤ 1, and `factor` times the sampled Hölder constant."""
    smoothness = min(problem.smoothness or 1, 1)
    return smoothness, factor * max(holder_constant(problem, smoothness), 1e-6)  # η may be constant


def _start_learner(
    problem: Problem, budget: int, seed: int, settings: dict[str, Any]
) -> tuple[ActiveLearner, Iterator[Round]]:
    learner = ActiveLearner(
        problem.bounds, budget, seed, marginal=problem.marginal, positive=1, **settings
    )
    rng = make_label_rng(seed)
    return learner, run_learner(learner, lambda points: problem.label(points, rng))


def make_label_rng(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed).spawn(1)[0]  # independent of the learner's generators


def _make_classifier(estimate: Estimate, level: float) -> Callable[[Floats], Bools]:
    return lambda points: estimate.probability(points) >= level

"""Studies that test the convergence rates and the lower bound by simulation."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from explorer.active.polynomials import MAX_DEGREE
from explorer.problems import PROBLEMS, FamilyMember, Marginal, Problem, ProblemFamily
from explorer.problems.marginal import check_dimension
from explorer.problems.registry import ProblemSource, resolve_family
from explorer.studies.results import (
    AsymptoticRange,
    StudyResult,
    StudyRun,
    get_t_quantile,
    make_data_frame,
)
from explorer.studies.runner import Study
from explorer.studies.simulation import (
    LEARNERS,
    PASSIVE_METHODS,
    MethodTraits,
    estimate_holder_bound,
    final_risk,
)
from explorer.studies.user_learners import LearnerFactory, UserLearner, check_learners
from explorer.theory import HypercubeFamily, LowerBoundFamily, Rates
from explorer.theory.bump import get_taylor_degree
from explorer.theory.lower_bound import list_asymptotic_budgets

if TYPE_CHECKING:
    import pandas as pd

MAJORITY_VOTE = "majority vote"  # an oracle learner that is given the bump locations
DEFAULT_DEGREE = 1  # for a problem that states no smoothness
MIN_REFINEMENT_COUNT = 2  # the halvings of the cell side that a fitted slope must span


class BoundComparison(NamedTuple):
    """A learner's mean risk as a multiple of the Assouad bound."""

    curve: str
    size: int
    bound: float
    ratio: float
    error: float  # the standard error of `ratio`
    below: bool  # by more than sampling error


@dataclass(frozen=True)
class LowerBoundResult(StudyResult):
    """A `StudyResult` with each budget's family, for comparison with the Assouad bound."""

    families: Mapping[int, HypercubeFamily]  # by budget

    @cached_property
    def standings(self) -> pd.DataFrame:
        """One row per learner and budget: curve, size, bound, ratio, error, below."""
        return make_data_frame(self.comparisons, BoundComparison._fields)

    @cached_property
    def comparisons(self) -> list[BoundComparison]:
        """The rows of `standings`. `below` is a one-sided test at a family-wise level of 0.1%."""
        rows = []
        for curve, size, run_count, mean, error, *_ in self.means:
            bound, bump_count = self.families[size].assouad_bound, self.families[size].bump_count
            # With few runs `error` can be 0, so use at least that of a Bernoulli(1/2) per bump.
            adjusted_error = max(error, bound / math.sqrt(run_count * bump_count))
            margin = get_t_quantile(run_count, 1 - 1e-3 / len(self.means)) * adjusted_error
            below = mean + margin < bound
            rows.append(BoundComparison(curve, size, bound, mean / bound, error / bound, below))
        return rows


@dataclass(frozen=True, kw_only=True)
class LowerBoundStudy(Study):
    families: Mapping[int, HypercubeFamily]

    def make_result(self, runs: Sequence[StudyRun]) -> LowerBoundResult:
        return LowerBoundResult(**vars(super().make_result(runs)), families=self.families)


def make_geometric_sizes(min_size: int, max_size: int, count: int = 6) -> list[int]:
    """Return up to `count` distinct integers in geometric progression, including both ends."""
    if not 1 <= min_size <= max_size or count < 1:
        raise ValueError(f"Expected 1 ≤ {min_size=} ≤ {max_size=} and {count=} ≥ 1.")
    return sorted({round(size) for size in np.geomspace(min_size, max_size, count).tolist()})


def get_study_families() -> dict[str, ProblemFamily]:
    """Return the registered families that take a smoothness and a marginal, but no budget."""
    return {
        name: family
        for name, family in PROBLEMS.items()
        if {"smoothness", "marginal"} <= family.parameters and "budget" not in family.parameters
    }


def resolve_study_family(family: ProblemSource) -> ProblemFamily:
    """Return the family of a `Problem`, a `ProblemFamily`, or a name of `get_study_families`."""
    if isinstance(family, str) and family not in (families := get_study_families()):
        raise ValueError(f"family must be one of {', '.join(families)}, not {family!r}.")
    resolved = resolve_family(family)
    if "budget" in resolved.parameters:
        raise ValueError(f"Family {resolved.name!r} depends on the budget, so it has no one rate.")
    return resolved


def get_stated_rates(problem: Problem, max_smoothness: float = MAX_DEGREE + 1) -> Rates | None:
    """Return the rates at the problem's own exponents, or None unless it states both.

    β is capped at `max_smoothness`, the most that a learner can use.
    """
    beta, gamma = problem.smoothness, problem.noise_exponent
    if not (beta and gamma and min(beta, max_smoothness) < math.inf and gamma < math.inf):
        return None
    return Rates(min(beta, max_smoothness), gamma, problem.dimension)


@lru_cache(maxsize=8)  # a sweep alternates between its members
def get_uniform_member(
    family: ProblemFamily, smoothness: float, noise_exponent: float, dimension: int, seed: int
) -> FamilyMember:
    """Return the member of `family` whose marginal is uniform."""
    exponents = {"smoothness": smoothness, "noise_exponent": noise_exponent}
    marginal = Marginal.uniform(dimension)
    return family.make_member(**exponents, dimension=dimension, marginal=marginal, seed=seed)


def rate_study(
    smoothness: float = 1,
    noise_exponent: float = 0.5,
    dimension: int = 1,
    family: ProblemSource = "cantor",
    methods: Sequence[str] = ("passive", "plugin"),
    budgets: Sequence[int] = (2**10, 2**12, 2**14, 2**16),
    repetitions: int = 20,
    seed: int = 0,
    degree: int | None = None,
    *,
    problem: Problem | None = None,
    learners: Mapping[str, LearnerFactory] | None = None,
) -> Study:
    """Define a study of excess risk against budget, on a new problem in each repetition.

    If `family` has no member with the given exponents, the nearest is used. `Study.note` reports
    this, and the theoretical slopes are those of the substitute.

    Parameters
    ----------
    smoothness : float, default=1
        The Hölder exponent β.
    noise_exponent : float, default=0.5
        Tsybakov's noise exponent γ.
    dimension : int, default=1
        The number of features d.
    family : str or ProblemFamily, default="cantor"
        A problem family, such as "weierstrass", "cantor" or "power".
    methods : sequence of str, default=("passive", "plugin")
        Registered methods, "passive" or "wavelet".
    budgets : sequence of int, default=(1024, 4096, 16384, 65536)
        The label budgets.
    repetitions : int, default=20
        The number of runs for each method and budget.
    seed : int, default=0
        The seed of the study.
    degree : int, optional
        The polynomial degree of the methods that take one. The default is ⌈β⌉ − 1, or 1 if the
        problem states no β.
    problem : Problem, optional
        One problem for all repetitions, in place of the first four arguments. There is a
        theoretical slope only if it states `smoothness` and `noise_exponent`.
    learners : mapping of str to callable, optional
        Further curves, by name. Each function takes (bounds, budget, seed), and returns an object
        with `ask`, `tell`, `done` and `predict`.

    Returns
    -------
    Study
        The input of `run_study`.

    Examples
    --------
    >>> rate_study(smoothness=1, noise_exponent=0.5).exponents
    {'passive': 0.5, 'plugin': 0.6}
    """
    learners = learners or {}
    check_learners(learners)
    check_dimension(dimension)
    if degree not in (None, *range(MAX_DEGREE + 1)):
        raise ValueError(f"degree must be from 0 to {MAX_DEGREE}, not {degree}.")
    resolved = resolve_study_family(family if problem is None else problem)
    parameters = smoothness, noise_exponent, resolved.dimension or dimension
    get_member = partial(get_uniform_member, resolved, *parameters)
    member = get_member(0)
    _check_methods(methods, LEARNERS, member.problem.dimension, budgets)
    refinement_count = max(MIN_REFINEMENT_COUNT, member.scale_period)
    trials, exponents, ranges = {}, {}, {}
    for name in *methods, *learners:
        # Trials hold the method itself, because worker processes lack later registrations.
        learner = UserLearner(name, learners[name]) if name in learners else LEARNERS[name]
        trials[name] = partial(_run_rate_trial, get_member, learner, degree)
        if rates := get_stated_rates(member.problem, _get_max_smoothness(name, degree)):
            exponents[name] = compute_rate_exponent(name, rates, degree)
            # Halving the cell side divides the risk by 2^(β(1+γ)).
            log_risk_ratio = refinement_count * rates.smoothness * (1 + rates.noise_exponent)
            ranges[name] = AsymptoticRange(1, 2 ** (log_risk_ratio / exponents[name]))
    note = member.note
    if not get_stated_rates(member.problem):
        note = f"“{resolved.title}” does not state a β and a finite γ, so no theory is drawn."
    return Study(trials, budgets, repetitions, seed, exponents, note, asymptotic_ranges=ranges)


def compute_rate_exponent(method: str, rates: Rates, degree: int | None) -> float:
    """Return the theorems' exponent for `method`, at the smoothness that it can use."""
    rates = replace(rates, smoothness=min(rates.smoothness, _get_max_smoothness(method, degree)))
    return rates.passive if method in PASSIVE_METHODS else rates.active_upper


def _get_max_smoothness(method: str, degree: int | None) -> float:
    if (traits := LEARNERS.get(method)) is None:  # a user's learner
        return math.inf
    if degree is not None and "degree" in traits.page_settings:
        return degree + 1
    return traits.max_smoothness


def lower_bound_study(
    smoothness: float = 1,
    noise_exponent: float = 1,
    dimension: int = 1,
    methods: Sequence[str] = (MAJORITY_VOTE, "passive", "plugin"),
    budgets: Sequence[int] = (10**2, 10**3, 10**4),
    repetitions: int = 20,
    seed: int = 0,
) -> LowerBoundStudy:
    """Define a study of the mean excess risk over random σ, on each budget's own family.

    Parameters
    ----------
    smoothness, noise_exponent, dimension : int or float, default=1
        β, γ and d, as in `LowerBoundFamily.for_budget`.
    methods : sequence of str, default=("majority vote", "passive", "plugin")
        Those of `rate_study`, or "majority vote", which is given the bump locations.
    budgets : sequence of int, default=(100, 1000, 10000)
        The label budgets.
    repetitions : int, default=20
        The number of runs for each method and budget.
    seed : int, default=0
        The seed of the study.

    Returns
    -------
    LowerBoundStudy
        The input of `run_study`, whose result also has `standings`.
    """
    _check_methods(methods, (MAJORITY_VOTE, *LEARNERS), dimension, budgets)
    parameters = dimension, smoothness, noise_exponent
    families = {budget: _get_lower_bound_family(budget, *parameters) for budget in budgets}
    if set(methods) != {MAJORITY_VOTE}:  # reject an oversized member before the first run
        for family in families.values():
            family.member(family.random_signs(0))
    run_trial = partial(_run_lower_bound_trial, parameters)
    trials = {name: partial(run_trial, LEARNERS.get(name)) for name in methods}
    exponents = {MAJORITY_VOTE: Rates(smoothness, noise_exponent, dimension).active_lower}
    grid_budgets = list_asymptotic_budgets(*parameters, MIN_REFINEMENT_COUNT + 1)
    min_ratio = grid_budgets[-1] / grid_budgets[0] if len(grid_budgets) > 1 else math.inf
    ranges = {MAJORITY_VOTE: AsymptoticRange(min(grid_budgets, default=math.inf), min_ratio)}
    return LowerBoundStudy(
        trials, budgets, repetitions, seed, exponents, asymptotic_ranges=ranges, families=families
    )


def mixture_study(
    corollaries: Sequence[str] = ("3.7.3", "3.7.4", "3.7.5"),
    sparsity: int = 2,
    smoothness: float = 1,
    sizes: Sequence[int] = (10**2, 10**3, 10**4, 10**5),
    repetitions: int = 20,
    seed: int = 0,
) -> Study:
    """Define a study of the error of sparse mixtures against the sample size (chapter III).

    Parameters
    ----------
    corollaries : sequence of str, default=("3.7.3", "3.7.4", "3.7.5")
        The corollaries to test, with one curve each.
    sparsity : int, default=2
        The number of dictionary blocks in the true mixture.
    smoothness : float, default=1
        The Hölder exponent β of the kernel.
    sizes : sequence of int, default=(100, 1000, 10000, 100000)
        The sample sizes.
    repetitions : int, default=20
        The number of runs for each corollary and size.
    seed : int, default=0
        The seed of the study.

    Returns
    -------
    Study
        The input of `run_study`.
    """
    # Deferred, because it imports the solvers.
    from explorer.theory.mixture_rates import MixtureStudy, simulate_mixture_error

    cases = {f"Corollary {name}": MixtureStudy(name, sparsity, smoothness) for name in corollaries}
    trials = {name: partial(simulate_mixture_error, case) for name, case in cases.items()}
    exponents = {name: case.exponent for name, case in cases.items()}
    return Study(trials, sizes, repetitions, seed, exponents)


def simulate_majority_vote(family: LowerBoundFamily, seed: int) -> float:
    """Return the risk of a majority vote of ⌊N/m⌋ labels per bump. It does not depend on σ."""
    rng, label_count = np.random.default_rng(seed), int(family.budget // family.bumps)
    mean_height = family.bump_risk / family.support.cell_mass
    correct_counts = rng.binomial(label_count, (1 + mean_height) / 2, family.bumps)
    tie_break = rng.choice([-0.5, 0.5], family.bumps)
    return family.bump_risk * int(np.count_nonzero(2 * correct_counts + tie_break < label_count))


def _check_methods(
    methods: Sequence[str], choices: Collection[str], dimension: int, budgets: Sequence[int]
) -> None:
    check_dimension(dimension)
    for method in methods:
        if method not in choices:
            raise ValueError(f"method must be one of {', '.join(choices)}, not {method!r}.")
        if method in LEARNERS and max(budgets, default=0) > (limit := LEARNERS[method].max_budget):
            raise ValueError(
                f"With method={method!r}, budgets must be at most {limit:,}, not {max(budgets):,}."
            )
    if "wavelet" in methods and dimension > 1:
        raise ValueError(f"method 'wavelet' requires dimension=1, not {dimension}.")


_get_lower_bound_family = lru_cache(maxsize=8)(LowerBoundFamily.for_budget)


def _run_rate_trial(
    get_member: Callable[[int], FamilyMember],
    method: MethodTraits | UserLearner,
    degree: int | None,
    budget: int,
    seed: int,
) -> float:
    return simulate_risk(get_member(seed).problem, method, budget, seed + 1, degree)


def _run_lower_bound_trial(
    parameters: tuple[int, float, float], method: MethodTraits | None, budget: int, seed: int
) -> float:
    """Return the risk of `method` on a random member, or that of majority vote if it is None."""
    family = _get_lower_bound_family(budget, *parameters)
    if method is None:
        return simulate_majority_vote(family, seed)
    # A learner that shared the seed of σ would be correlated with the signs.
    return simulate_risk(family.member(family.random_signs(seed)), method, budget, seed + 1)


def simulate_risk(
    problem: Problem,
    method: MethodTraits | UserLearner,
    budget: int,
    seed: int,
    degree: int | None = None,
) -> float:
    """Return the excess risk of `method`, with the degree and Hölder bound that `problem` needs."""
    if isinstance(method, UserLearner):
        return method.simulate_risk(problem, budget, seed)
    options: dict[str, Any] = {}
    if "degree" in method.page_settings:
        beta = problem.smoothness
        default = get_taylor_degree(min(beta, MAX_DEGREE + 1)) if beta else DEFAULT_DEGREE
        options["degree"] = default if degree is None else degree
    if method.needs_holder_bound:
        options["holder"] = estimate_holder_bound(problem, 1.1)  # a sampled maximum is biased low
    return final_risk(
        problem, method if isinstance(method, type) else method.name, budget, seed, **options
    )

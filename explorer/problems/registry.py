"""The registry of problems, from which pages, studies and commands build their menus."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from explorer.problems.marginal import MAX_DIMENSION, Marginal
from explorer.problems.problem import Problem
from explorer.problems.region import ReachableRegion
from explorer.user_functions import UserFunctionError, attribute_user_errors, describe_function


@dataclass(frozen=True)
class FamilyMember:
    """The problem nearest to the requested exponents.

    Attributes
    ----------
    problem : Problem
        The problem that was built.
    note : str
        Why its exponents differ from the requested ones; empty if they do not.
    scale_period : float
        The number of halvings of the cell side after which η repeats itself, or 0. A fitted rate
        must span one period.
    """

    problem: Problem
    note: str = ""
    scale_period: float = 0


@dataclass(frozen=True)
class ProblemFamily:
    """A registered source of problems.

    Attributes
    ----------
    name : str
        The key in `PROBLEMS`, in URLs and in command options.
    title : str
        The text in menus.
    build : callable
        Returns a `FamilyMember`. Its parameters are some of `smoothness`, `noise_exponent`,
        `dimension`, `marginal`, `budget`, `seed` and `drawing`.
    dimension : int or None
        The number of variables, or None if the caller chooses it.
    region : ReachableRegion or None
        The exponents (β, γ) that `build` attains exactly, or None if they are not stated.
    max_dimension : int
        The largest number of variables that the caller may choose.
    increasing_in, guess_rate : int or float, optional
        As in `Problem`, for every member.
    """

    name: str
    title: str
    build: Callable[..., FamilyMember]
    dimension: int | None = None
    region: ReachableRegion | None = None
    max_dimension: int = MAX_DIMENSION
    increasing_in: int | None = None
    guess_rate: float | None = None

    @cached_property
    def parameters(self) -> frozenset[str]:
        """The settings on which the members depend."""
        return frozenset(inspect.signature(self.build).parameters)

    def make_member(self, **settings: object) -> FamilyMember:
        """Call `build` with those of `settings` that it takes."""
        with attribute_user_errors(f"Family {self.name!r}"):
            member = self.build(**{key: settings[key] for key in self.parameters & settings.keys()})
        if not isinstance(member, FamilyMember):
            function = describe_function(self.build, f"Family {self.name!r}")
            raise UserFunctionError(f"{function} must return a FamilyMember, not {member!r:.60}.")
        return member

    def get_region(self, dimension: int) -> ReachableRegion | None:
        """Return the exponents (β, γ) that the family attains with `dimension` variables."""
        region = self.region
        if region is None or not region.scales_with_dimension:
            return region
        max_product = dimension * region.max_product
        return replace(region, max_product=max_product, scales_with_dimension=False)


type ProblemSource = str | Problem | ProblemFamily
PROBLEMS: dict[str, ProblemFamily] = {}


def register_problem(problem: Problem | ProblemFamily) -> None:
    """Add a problem, or a family of problems, to the menus of models made afterwards.

    Parameters
    ----------
    problem : Problem or ProblemFamily
        A single `Problem` is listed under its title. If its marginal is uniform, the page offers
        other marginals too.
    """
    family = resolve_family(problem)
    if isinstance(problem, Problem) and problem.marginal.regularity == (1, 1):
        family = replace(family, build=partial(_reweight_problem, problem))
    PROBLEMS[family.name] = family


def resolve_family(problem: ProblemSource) -> ProblemFamily:
    """Return the family of a registered name, or the family whose only member is a `Problem`."""
    if isinstance(problem, ProblemFamily):
        return problem
    if isinstance(problem, Problem):
        build = partial(_make_fixed_member, problem)
        return ProblemFamily(
            problem.name,
            problem.title or problem.name,
            build,
            problem.dimension,
            increasing_in=problem.increasing_in,
            guess_rate=problem.guess_rate,
        )
    if isinstance(problem, str) and problem in PROBLEMS:
        return PROBLEMS[problem]
    raise ValueError(
        f"Expected a Problem, a ProblemFamily or one of {', '.join(PROBLEMS)}, not {problem!r:.60}."
    )


def _make_fixed_member(problem: Problem) -> FamilyMember:
    return FamilyMember(problem)


def _reweight_problem(problem: Problem, marginal: Marginal) -> FamilyMember:
    return FamilyMember(replace(problem, marginal=marginal))

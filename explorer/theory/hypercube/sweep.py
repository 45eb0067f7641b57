"""The exponent that a construction proves, fitted over budgets."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Floats
from explorer.theory.conditions import checklist
from explorer.theory.hypercube.check import ConditionCheck
from explorer.theory.hypercube.family import HypercubeFamily, validate_budget
from explorer.user_functions import UserFunctionError, call_user_function, describe_function

DEFAULT_BUDGETS = tuple(round(10 ** (step / 2)) for step in range(4, 13))
MIN_GROWTH_FACTOR, MIN_GROWTH_EXPONENT = 1.1, 0.01
_MIN_FIT_POINTS = 3


@dataclass(frozen=True, eq=False)
class BudgetSweep:
    """The bounds and the checklist of a construction at increasing budgets.

    Parameters
    ----------
    families : tuple of HypercubeFamily
        The family for each budget.
    checks : tuple of dict
        The `checklist` of each.
    """

    families: tuple[HypercubeFamily, ...]
    checks: tuple[dict[str, ConditionCheck], ...]

    @cached_property
    def budgets(self) -> Floats:
        """The budget N of each family."""
        return np.array([family.budget for family in self.families], dtype=float)

    @cached_property
    def assouad_bounds(self) -> Floats:
        """Assouad's bound at each budget."""
        return np.array([family.assouad_bound for family in self.families])

    @cached_property
    def fano_bounds(self) -> Floats:
        """Fano's bound at each budget."""
        return np.array([family.fano_bound for family in self.families])

    @property
    def exponent(self) -> float:
        """r in the fit c·N^−r of Assouad's bound, or NaN unless every bound is positive."""
        return -_fit_slope(self.budgets, self.assouad_bounds)[0]

    @property
    def exponent_error(self) -> float:
        """The standard error of `exponent`, which is large if the bound falls in steps."""
        return _fit_slope(self.budgets, self.assouad_bounds)[1]

    @cached_property
    def constants(self) -> dict[str, Floats]:
        """The measured constants of the class at each budget, by the name of their check."""
        return self._collect_constants(lambda check: check.measured)

    @property
    def growth_exponents(self) -> dict[str, float]:
        """s in the fit c·N^s of each constant."""
        return {
            name: _fit_slope(self.budgets, values)[0] for name, values in self.constants.items()
        }

    @property
    def growing_constants(self) -> list[str]:
        """The checks whose constant grows with N, so that no one class holds every family."""
        errors = self._collect_constants(lambda check: check.error)
        constants = self.constants.items()
        return [
            name for name, values in constants if _is_growing(self.budgets, values, errors[name])
        ]

    @property
    def failed_conditions(self) -> list[str]:
        """The checks that do not pass at some budget."""
        return list({check.name: None for check in self._list_failures()})

    @property
    def proved_exponent(self) -> float:
        """`exponent`, or NaN if a constant grows or a condition of Assouad's bound fails."""
        return math.nan if self._list_obstacles() else self.exponent

    def describe(self) -> str:
        """State the exponent that the construction proves, or why it proves none."""
        if obstacles := self._list_obstacles():
            return f"This construction proves no rate: {'; '.join(obstacles)}."
        if math.isnan(self.exponent):
            return f"An exponent needs at least {_MIN_FIT_POINTS} budgets."
        return (
            f"For N = {self.budgets[0]:,.0f} to {self.budgets[-1]:,.0f}, Assouad's bound is "
            f"c·N^−r, r = {self.exponent:.3f} ± {self.exponent_error:.3f}. No constant grows."
        )

    def _collect_constants(self, get_value: Callable[[ConditionCheck], float]) -> dict[str, Floats]:
        values: dict[str, Floats] = {}
        for index, checks in enumerate(self.checks):
            for name, check in checks.items():
                if check.is_class_constant:
                    row = values.setdefault(name, np.full(len(self.checks), np.nan))
                    row[index] = get_value(check)
        return values

    def _list_failures(self) -> list[ConditionCheck]:
        return [check for checks in self.checks for check in checks.values() if not check.passed]

    def _list_obstacles(self) -> list[str]:
        growth = self.growth_exponents
        obstacles = [
            f"the constant of {name} grows like N^{growth[name]:.2f}"
            for name in self.growing_constants
        ]
        failures: dict[str, str] = {}
        for budget, checks in zip(self.budgets, self.checks, strict=True):
            for name, check in checks.items():
                if not check.passed and "Assouad" in check.required_by:
                    outcome = "fails" if check.is_resolved else "is unresolved"
                    failures.setdefault(name, f"{name} {outcome} at N = {budget:,.0f}")
        obstacles += failures.values()
        if not self.assouad_bounds.all():
            budget = self.budgets[self.assouad_bounds.argmin()]
            obstacles.append(f"Assouad's bound is 0 at N = {budget:,.0f}")
        elif _is_growing(self.budgets, self._total_variations):
            obstacles.append(
                "the labels tell more about each sign as N grows, so the bound will reach 0"
            )
        return obstacles

    @property
    def _total_variations(self) -> Floats:
        """The mean total variation between the signs of a bump. At 1 the bound is 0."""
        guessing_risks = np.array(
            [family.bump_risk * family.bump_count / 2 for family in self.families]
        )
        errors = np.array([family.assouad_error for family in self.families])
        return np.asarray(1 - (self.assouad_bounds + errors) / guessing_risks)


def iterate_sweep(
    make_family: Callable[[int], HypercubeFamily], budgets: Iterable[int] = DEFAULT_BUDGETS
) -> Iterator[BudgetSweep]:
    """Yield the partial result of `sweep_budgets` after each budget.

    Parameters
    ----------
    make_family, budgets : callable and iterable of int
        As in `sweep_budgets`.

    Yields
    ------
    BudgetSweep
        The sweep over the budgets so far.
    """
    sweep, sorted_budgets = BudgetSweep((), ()), sorted(set(budgets))
    for budget in sorted_budgets:
        validate_budget(budget)
    for budget in map(int, sorted_budgets):
        family: object = call_user_function(make_family, "make_family", budget)
        if not isinstance(family, HypercubeFamily) or family.budget != budget:
            found = (
                f"budget={family.budget}"
                if isinstance(family, HypercubeFamily)
                else f"{family!r:.60}"
            )
            raise UserFunctionError(
                f"{describe_function(make_family, 'make_family')} must return a family with "
                f"budget={budget}, but returned {found}."
            )
        sweep = BudgetSweep((*sweep.families, family), (*sweep.checks, checklist(family)))
        yield sweep


def sweep_budgets(
    make_family: Callable[[int], HypercubeFamily], budgets: Iterable[int] = DEFAULT_BUDGETS
) -> BudgetSweep:
    """Check a construction at each budget, and fit the exponent of its lower bound.

    Parameters
    ----------
    make_family : callable
        Maps a budget N to the family that is built against it.
    budgets : iterable of int, optional
        At least 3 budgets. The default is 9 from 100 to 1,000,000.

    Returns
    -------
    BudgetSweep
        The bounds, the fitted exponent and the constants that grow with N.
    """
    distinct = set(budgets)
    if len(distinct) < _MIN_FIT_POINTS:
        raise ValueError(
            f"budgets must have at least {_MIN_FIT_POINTS} distinct values, not {len(distinct)}."
        )
    *_, sweep = iterate_sweep(make_family, distinct)
    return sweep


def _fit_slope(budgets: Floats, values: Floats) -> tuple[float, float]:
    """Return the least-squares slope on logarithmic axes, and its standard error."""
    if len(values) < _MIN_FIT_POINTS or not np.all((values > 0) & (values < np.inf)):
        return math.nan, math.nan
    (slope, _), covariance = np.polyfit(np.log(budgets), np.log(values), 1, cov=True)
    return float(slope), math.sqrt(covariance[0, 0])


def _is_growing(budgets: Floats, values: Floats, errors: Floats | float = 0.0) -> bool:
    """Whether `values` rise with the budget by more than their `errors`, and do not level off."""
    slope, slope_error = _fit_slope(budgets, values)
    if not slope > 2 * slope_error:
        return False
    half = (len(values) - 1) // 2
    late_slope = np.polyfit(np.log(budgets[half:]), np.log(values[half:]), 1)[0]
    rise = (values - errors)[half:].max() / (values + errors)[0]
    return bool(rise > MIN_GROWTH_FACTOR and late_slope > max(slope / 4, MIN_GROWTH_EXPONENT))

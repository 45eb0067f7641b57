"""Rates, the lower-bound family, oracle inequalities and empirical processes."""

from explorer.tails import (
    adamczak_thresholds,
    bernstein_deviation,
    bernstein_tail,
    bousquet_threshold,
    klein_rio_threshold,
    orlicz_tail,
    subexponential_deviation,
    subexponential_tail,
)
from explorer.theory.bump import compute_holder_factor, smooth_step
from explorer.theory.codes import gilbert_varshamov
from explorer.theory.conditions import checklist
from explorer.theory.hypercube.check import ConditionCheck, Witness
from explorer.theory.hypercube.custom import CustomFamily
from explorer.theory.hypercube.family import HypercubeFamily
from explorer.theory.hypercube.holder import check_holder_function
from explorer.theory.hypercube.noise import check_low_noise
from explorer.theory.hypercube.regularity import check_strong_density
from explorer.theory.hypercube.sweep import BudgetSweep, iterate_sweep, sweep_budgets
from explorer.theory.lower_bound import LowerBoundFamily
from explorer.theory.processes import (
    FUNCTION_CLASSES,
    FunctionClass,
    dudley_bound,
    empirical_suprema,
    entropy_integral,
    function_class,
    multiplier_constants,
    multiplier_suprema,
    rademacher_inequalities,
)
from explorer.theory.rates import Rates, labels_needed
from explorer.theory.supnorm import projection_draws, supnorm_errors, supnorm_threshold
from explorer.theory.variables import VARIABLES, exceedance, orlicz_moment, orlicz_norm

__all__ = [
    "FUNCTION_CLASSES",
    "VARIABLES",
    "BudgetSweep",
    "ConditionCheck",
    "CustomFamily",
    "FunctionClass",
    "HypercubeFamily",
    "LowerBoundFamily",
    "Rates",
    "Witness",
    "adamczak_thresholds",
    "bernstein_deviation",
    "bernstein_tail",
    "bousquet_threshold",
    "check_holder_function",
    "check_low_noise",
    "check_strong_density",
    "checklist",
    "compute_holder_factor",
    "dudley_bound",
    "empirical_suprema",
    "entropy_integral",
    "exceedance",
    "function_class",
    "gilbert_varshamov",
    "iterate_sweep",
    "klein_rio_threshold",
    "labels_needed",
    "multiplier_constants",
    "multiplier_suprema",
    "orlicz_moment",
    "orlicz_norm",
    "orlicz_tail",
    "projection_draws",
    "rademacher_inequalities",
    "smooth_step",
    "subexponential_deviation",
    "subexponential_tail",
    "supnorm_errors",
    "supnorm_threshold",
    "sweep_budgets",
]

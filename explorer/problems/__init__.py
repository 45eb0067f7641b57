"""Distributions whose truth is known."""

from explorer.problems.catalog import BENCHMARKS, DISCRIMINATION, SPIKE, thesis_signal
from explorer.problems.drawing import DRAWN_FAMILY
from explorer.problems.exponents import fitted_noise_exponent, fitted_smoothness, holder_constant
from explorer.problems.families import cantor, power, weierstrass
from explorer.problems.marginal import MARGINALS, Marginal
from explorer.problems.problem import Problem
from explorer.problems.region import ReachableRegion
from explorer.problems.registry import PROBLEMS, FamilyMember, ProblemFamily, register_problem

__all__ = [
    "BENCHMARKS",
    "DISCRIMINATION",
    "MARGINALS",
    "PROBLEMS",
    "SPIKE",
    "FamilyMember",
    "Marginal",
    "Problem",
    "ProblemFamily",
    "ReachableRegion",
    "cantor",
    "fitted_noise_exponent",
    "fitted_smoothness",
    "holder_constant",
    "power",
    "register_problem",
    "thesis_signal",
    "weierstrass",
]

for _problem in *BENCHMARKS.values(), DISCRIMINATION, SPIKE:
    register_problem(_problem)
register_problem(DRAWN_FAMILY)

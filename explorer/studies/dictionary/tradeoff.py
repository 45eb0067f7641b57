"""The population and empirical solutions of a sparse mixture problem along the penalty path."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary import Mixture
from explorer.dictionary.discrete_distribution import DiscreteDistribution
from explorer.dictionary.spikes import SparseProblem
from explorer.theory.oracle import Approximation, RandomError, approximation, random_error

PENALTIES = np.logspace(-6, 0, 25)
TOLERANCE = 1e-12  # well below the minimum of Theorem 3.5.1's bound on this path, 1e-9


@dataclass(frozen=True)
class Solutions:
    """The solutions of problems (3.3.1) and (3.3.2) at one penalty ε.

    Attributes
    ----------
    problem : SparseProblem
        The true distribution.
    sample : DiscreteDistribution
        The empirical distribution.
    population, empirical : Mixture
        The solution for each of the two.
    approximation : Approximation
        The population solution, compared with the true weights.
    random : RandomError
        The empirical solution, compared with the population solution.
    """

    problem: SparseProblem
    sample: DiscreteDistribution
    population: Mixture
    empirical: Mixture
    approximation: Approximation
    random: RandomError


class Tradeoff:
    """The trade-off between approximation error and random error on one sample.

    Parameters
    ----------
    problem : SparseProblem
        The distribution to sample.
    n, seed : int
        The sample size and the random seed.

    Attributes
    ----------
    path : list of Solutions
        The solutions at 25 penalties from 1e-6 to 1.
    best_penalty : float
        The penalty on the path that minimizes the empirical solution's excess risk.
    """

    def __init__(self, problem: SparseProblem, n: int, seed: int) -> None:
        self.problem, self.sample = problem, problem.sample(n, seed)
        fits = self.sample.path(PENALTIES, tolerance=TOLERANCE)
        pairs = zip(_solve_population_path(problem), fits, strict=True)
        self.path = [self._build_solutions(*population, fit) for population, fit in pairs]

    def solve(self, penalty: float) -> Solutions:
        """Solve both problems at `penalty` > 0, warm-started from the nearest point of `path`."""
        nearest, problem = self.path[np.abs(PENALTIES - penalty).argmin()], self.problem
        fit = problem.population.solve(penalty, nearest.population, TOLERANCE)
        empirical = self.sample.solve(penalty, nearest.empirical, TOLERANCE)
        bias = approximation(problem.population, problem.truth, fit)
        return self._build_solutions(fit, bias, empirical)

    @property
    def best_penalty(self) -> float:
        return float(PENALTIES[np.argmin([step.random.excess_risk for step in self.path])])

    @property
    def errors(self) -> Floats:
        """The excess risk and the random error along the path, with shape (2, n_penalties)."""
        risks = [step.random.excess_risk for step in self.path]
        distances = [step.approximation.curvature * step.random.distance for step in self.path]
        return np.array([risks, distances])

    def _build_solutions(self, fit: Mixture, bias: Approximation, empirical: Mixture) -> Solutions:
        random = random_error(self.problem.population, fit, empirical)
        return Solutions(self.problem, self.sample, fit, empirical, bias, random)


@lru_cache(maxsize=32)
def _solve_population_path(problem: SparseProblem) -> list[tuple[Mixture, Approximation]]:
    fits = problem.population.path(PENALTIES, tolerance=TOLERANCE)
    return [(fit, approximation(problem.population, problem.truth, fit)) for fit in fits]

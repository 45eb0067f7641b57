"""Density estimation on samples of a known density: (3.6.2), (3.6.3) and `MixtureDensity`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import explorer.dictionary
from explorer.arrays import Bools, Floats, Seed
from explorer.dictionary import LocationFamily, Mixture, quadratic_path, solve_quadratic
from explorer.dictionary.diagnostics import mass_outside, subgradient
from explorer.problems.densities import SPARSE_MIXTURE_NAME, KnownDensity
from explorer.studies.density.baselines import KernelEstimate, fit_oracle_kernel_estimate
from explorer.theory.oracle import DensityOracle, density_oracle

PENALTIES = np.geomspace(1e-6, 1, 13)
MIN_ATOMS, MAX_ATOMS = 100, 400
PLOT_POINT_COUNT = 600
SUPPORT_MASS = 0.99
SAMPLE_SIZES = np.array([30, 100, 300, 1000, 3000, 10_000, 30_000])
REPETITION_COUNT = 12
MAX_BIC_SAMPLE_SIZE = 20_000  # the search is slow, and cannot be cancelled


@dataclass(frozen=True, eq=False)
class DensitySample:
    """Observations of `truth`, with the oracle-bandwidth kernel estimate as a baseline."""

    truth: KnownDensity
    points: Floats
    plot_grid: Floats
    kernel_estimate: KernelEstimate
    kernel_error: float


def draw_sample(truth: KnownDensity, n: int, seed: Seed) -> DensitySample:
    points = truth.sample(n, seed)
    estimate = fit_oracle_kernel_estimate(points, truth)
    plot_grid = np.linspace(*truth.plot_range, PLOT_POINT_COUNT)
    return DensitySample(truth, points, plot_grid, estimate, truth.squared_error(estimate.pdf))


class DensityPopulation:
    """A location family on `truth.plot_range`, and the quantities that depend on no sample."""

    def __init__(self, truth: KnownDensity, kernel: str, width: float) -> None:
        low, high = truth.plot_range
        atom_count = int(np.clip(4 * (high - low) / width, MIN_ATOMS, MAX_ATOMS))
        self.truth, self.width = truth, width
        self.family = LocationFamily.line(width, low, high, kernel, atom_count)
        nodes, node_weights, density = truth.quadrature
        masses = node_weights * density
        self.means = self.family.means(nodes, masses) * masses.sum()
        self._squared_norm = float(masses @ density)
        self.atom_curves = self.family.values(np.linspace(low, high, PLOT_POINT_COUNT))
        self.is_sparse = truth.name == SPARSE_MIXTURE_NAME
        # The support is H(w̄) for a sparse truth, and otherwise the highest-density region.
        locations = self.family.locations
        if self.is_sparse:
            offsets = locations[:, None] - truth.compute_quantiles(0.5)
            self.spike_indices = np.abs(offsets).argmin(axis=0)
            distances = np.abs(locations[:, None] - locations[self.spike_indices]).min(axis=1)
            radius = max(2 * width, 5 * (locations[1] - locations[0]))
            self.subgradient = subgradient(distances, radius)
            self.support: Bools = self.subgradient >= 0.5
        else:
            level = np.quantile(density, 1 - SUPPORT_MASS, weights=masses, method="inverted_cdf")
            self.support = truth.pdf(locations) >= level

    def compute_error(self, mixture: Mixture) -> float:
        """Return ‖f_λ − f*‖²."""
        risk = mixture.weights @ (self.family.gram @ mixture.weights - 2 * self.means)
        return max(float(risk) + self._squared_norm, 0)

    def compute_mass_outside(self, mixture: Mixture) -> float:
        return mass_outside(mixture.weights, self.support)

    def solve(self, means: Floats, penalty: float) -> Mixture:
        return solve_quadratic(self.family.gram, means, penalty, self.family.base)

    def solve_path(self, means: Floats) -> list[Mixture]:
        return quadratic_path(self.family.gram, means, PENALTIES, self.family.base)

    @cached_property
    def ideal_path(self) -> list[Mixture]:
        return self.solve_path(self.means)


@dataclass(frozen=True, eq=False)
class DensitySolutions:
    """The solutions of (3.6.3), `empirical`, and of (3.6.2), `ideal`, at one penalty."""

    sample: DensitySample
    population: DensityPopulation
    empirical: Mixture
    ideal: Mixture

    @property
    def error(self) -> float:
        return self.population.compute_error(self.empirical)

    @property
    def approximation_error(self) -> float:
        return self.population.compute_error(self.ideal)

    @property
    def random_error(self) -> float:
        difference = self.empirical.weights - self.ideal.weights
        return max(float(difference @ self.population.family.gram @ difference), 0)


class EmpiricalDensityProblem:
    """Problem (3.6.3), which depends on `sample` only through the atoms' sample means."""

    def __init__(self, sample: DensitySample, population: DensityPopulation) -> None:
        self.sample, self.population = sample, population
        self.means = population.family.means(sample.points)


def solve_penalized(problem: EmpiricalDensityProblem, penalty: float) -> DensitySolutions:
    population = problem.population
    mixtures = (population.solve(means, penalty) for means in (problem.means, population.means))
    return DensitySolutions(problem.sample, population, *mixtures)


def solve_unpenalized(problem: EmpiricalDensityProblem) -> DensitySolutions:
    return solve_penalized(problem, 0)


def solve_penalty_path(problem: EmpiricalDensityProblem) -> list[DensitySolutions]:
    """Return the solutions at each of `PENALTIES`."""
    population = problem.population
    pairs = zip(population.solve_path(problem.means), population.ideal_path, strict=True)
    return [DensitySolutions(problem.sample, population, *pair) for pair in pairs]


def evaluate_oracle(problem: EmpiricalDensityProblem) -> tuple[DensityOracle | None]:
    """Evaluate Theorem 3.6.1 with the true weights, on their nearest atoms, as the oracle.

    The tuple distinguishes a truth that is not sparse from a result that is not yet computed.
    """
    population = problem.population
    if not population.is_sparse:
        return (None,)
    gram, means = population.family.gram, population.means
    oracle = np.bincount(population.spike_indices, population.truth.weights, len(means))
    estimate = population.solve(problem.means, 0).weights
    return (density_oracle(gram, means, problem.means, estimate, oracle, population.subgradient),)


def generate_mean_errors(population: DensityPopulation, seed: int) -> Iterator[Floats]:
    """After each repetition, yield the mean errors, with one row for each of `SAMPLE_SIZES`.

    The columns are the unpenalized mixture and the kernel estimate.
    """
    totals = np.zeros((len(SAMPLE_SIZES), 2))
    for count, child_seed in enumerate(np.random.SeedSequence(seed).spawn(REPETITION_COUNT), 1):
        for row, sample_size in zip(totals, SAMPLE_SIZES.tolist(), strict=True):
            sample = draw_sample(population.truth, sample_size, child_seed)
            mixture = population.solve(population.family.means(sample.points), 0)
            row += population.compute_error(mixture), sample.kernel_error
        yield totals / count


class ScoredDensity:
    """A fitted scikit-learn density estimator, its curve on `sample.plot_grid` and its error."""

    def __init__(self, sample: DensitySample, estimator: Any) -> None:
        self.sample, self.estimator = sample, estimator
        self.curve = self.pdf(sample.plot_grid)
        self.error = sample.truth.squared_error(self.pdf)

    def pdf(self, x: Floats) -> Floats:
        return np.asarray(np.exp(self.estimator.score_samples(x[:, None])))


def fit_mixture_density(sample: DensitySample) -> ScoredDensity:
    # The attribute is lazy: it imports scikit-learn on first use.
    return ScoredDensity(sample, explorer.dictionary.MixtureDensity().fit(sample.points[:, None]))

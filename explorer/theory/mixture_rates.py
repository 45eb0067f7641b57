"""Simulations that satisfy the assumptions of Corollaries 3.7.3 to 3.7.5, for their rates in n."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from explorer.arrays import Floats, Seed
from explorer.dictionary import solve_quadratic
from explorer.dictionary.spikes import SparseProblem
from explorer.theory.rates import STUMP_EXPONENT, get_density_exponent

COROLLARIES = {
    "3.7.3": "Stumps in several coordinates",
    "3.7.4": "Density: kernels with disjoint supports",
    "3.7.5": "Density: shifts of one kernel",
}
BLOCK_COUNT = 4
PENALTY_CONSTANT = 0.03  # D, which the thesis does not specify
SHIFTS_PER_BLOCK = 48  # they span an interval of length 1
KERNEL_RADII = (6, 18, 9, 12)  # the half-width of each block's kernel, in shifts
CELLS_PER_SHIFT = 4
CELLS_PER_BLOCK = SHIFTS_PER_BLOCK * CELLS_PER_SHIFT


@dataclass(frozen=True)
class MixtureStudy:
    """A corollary, with d = `sparsity` of 4 blocks nonzero; β = `smoothness` is for densities."""

    corollary: str = "3.7.3"
    sparsity: int = 2
    smoothness: float = 1.0

    def __post_init__(self) -> None:
        if self.corollary not in COROLLARIES:
            raise ValueError(f"corollary must be one of {', '.join(COROLLARIES)}.")
        if self.sparsity not in range(1, BLOCK_COUNT + 1):
            raise ValueError(f"sparsity must be from 1 to {BLOCK_COUNT}, not {self.sparsity}.")
        if not 0 < self.smoothness < math.inf:
            raise ValueError(f"smoothness must be positive and finite, not {self.smoothness}.")

    @property
    def title(self) -> str:
        return f"Corollary {self.corollary}. {COROLLARIES[self.corollary]}"

    @property
    def exponent(self) -> float:
        """The error is O(n^(−exponent)), up to logarithmic factors."""
        is_density = self.corollary != "3.7.3"
        return get_density_exponent(self.smoothness) if is_density else STUMP_EXPONENT


def simulate_mixture_error(study: MixtureStudy, n: int, seed: Seed) -> float:
    """Return the excess risk (stumps) or integrated squared error (densities) for one sample."""
    if n < 1:
        raise ValueError(f"n must be at least 1, not {n}.")
    if study.corollary == "3.7.3":
        problem = _build_stump_problem(study.sparsity)
        penalty = PENALTY_CONSTANT * max(1, math.log(study.sparsity))
        fit = problem.sample(n, seed).solve(penalty * math.sqrt(math.log(BLOCK_COUNT) / n))
        return problem.population.excess_risk(fit.weights)
    atoms, gram, truth = _build_density_problem(study)
    counts = np.random.default_rng(seed).multinomial(n, atoms @ truth)
    error = solve_quadratic(gram, CELLS_PER_BLOCK * (counts / n) @ atoms, 0.0).weights - truth
    return float(error @ gram @ error)


@lru_cache(maxsize=BLOCK_COUNT)
def _build_stump_problem(sparsity: int) -> SparseProblem:
    return SparseProblem("stumps", noise=0.5, sparsity=sparsity, width=0.6, blocks=BLOCK_COUNT)


@lru_cache(maxsize=8)
def _build_density_problem(study: MixtureStudy) -> tuple[Floats, Floats, Floats]:
    """Return each atom's probability of each cell of x, the Gram matrix, and the true weights."""
    smoothness = study.smoothness
    if study.corollary == "3.7.4":
        blocks = (_build_shifted_kernels(SHIFTS_PER_BLOCK, r, smoothness) for r in KERNEL_RADII)
        atoms = block_diag(*blocks)
    else:
        atoms = _build_shifted_kernels(SHIFTS_PER_BLOCK * BLOCK_COUNT, KERNEL_RADII[-1], smoothness)
    angles = 2 * np.pi * (np.arange(SHIFTS_PER_BLOCK) + 0.5) / SHIFTS_PER_BLOCK
    spike = np.maximum(-np.cos(angles), 0) ** 2
    truth = np.kron(np.arange(BLOCK_COUNT) < study.sparsity, spike)
    return atoms, CELLS_PER_BLOCK * atoms.T @ atoms, truth / truth.sum()


def _build_shifted_kernels(shift_count: int, radius: int, smoothness: float) -> Floats:
    """Return shifts of the kernel (1 − u²)^β, which is β-Hölder at its edges."""
    cell_count = (shift_count + 2 * radius) * CELLS_PER_SHIFT
    x = (np.arange(cell_count) + 0.5) / CELLS_PER_SHIFT - radius
    kernel = np.maximum(1 - ((x[:, None] - np.arange(shift_count)) / radius) ** 2, 0) ** smoothness
    return np.asarray(kernel / kernel.sum(axis=0))

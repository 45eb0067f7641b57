"""Random instances of Theorem 3.5.1."""

import numpy as np

from explorer.dictionary.discrete_distribution import DiscreteDistribution
from explorer.theory.oracle import approximation


def make_random_comparison(seed, log_penalty, loss="squared"):
    """Evaluate Theorem 3.5.1 for a random dictionary, distribution, base measure and oracle."""
    rng = np.random.default_rng(seed)
    atom_count = rng.integers(2, 12)
    values, mean = rng.uniform(-1, 1, (20, atom_count)), rng.uniform(-0.9, 0.9, 20)
    mass, base = rng.uniform(size=20), rng.uniform(0.2, 1, atom_count)
    population = DiscreteDistribution(values, mean, mass, loss, base=base)
    fit = population.solve(10**log_penalty, tolerance=1e-22)
    return approximation(population, rng.dirichlet(np.full(atom_count, 2)), fit)

"""Problems and baselines that the active learners' tests and benchmarks share."""

from functools import cache, partial

import numpy as np

from explorer.problems import MARGINALS, Problem
from explorer.problems.dyadic import encode_cells
from explorer.studies.simulation import final_risk


def _evaluate_cones(smoothness, constant, centers, heights, x):
    distances = np.abs(x[:, None] - centers).max(axis=2)
    return (heights - constant * distances**smoothness).max(axis=1).clip(-1, 1)


def make_cone_problem(dimension, seed):
    """Return a maximum of cones h − B·‖x − c‖^β, and the Hölder bound (β, B) that it attains."""
    rng = np.random.default_rng(seed)
    holder = rng.choice([0.5, 0.75, 1]), rng.uniform(1, 4)
    count = rng.integers(1, 4)
    centers, heights = rng.random((count, dimension)), rng.uniform(0.3, 1, count)
    eta = partial(_evaluate_cones, *holder, centers, heights)
    return Problem("cones", eta, MARGINALS[rng.choice(list(MARGINALS))](dimension)), holder


@cache
def measure_histogram_risk(problem, budget, seed_count):
    """Return the mean excess risk of a passive histogram classifier at its best dyadic level."""

    def compute_risk(points, labels, level):
        votes = np.bincount(encode_cells(points, level), labels, 2 ** (level * problem.dimension))
        return problem.excess_risk(lambda x: votes[encode_cells(x, level)] >= 0)

    samples = [problem.sample(budget, seed) for seed in range(seed_count)]
    levels = range(1, 14 // problem.dimension + 1)
    return min(np.mean([compute_risk(*sample, level) for sample in samples]) for level in levels)


def measure_plugin_risk(problem, budget, seed_count, **options):
    seeds = range(seed_count)
    return np.mean([final_risk(problem, "plugin", budget, seed, **options) for seed in seeds])

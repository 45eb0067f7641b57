"""Random Hölder problems, and the coverage of the plug-in band on them."""

import numpy as np

from explorer.problems import MARGINALS, PROBLEMS, Problem
from explorer.problems.marginal import make_kronecker_points
from explorer.studies.simulation import learn


def _sample_direction(dimension, rng):
    vector = rng.normal(size=dimension)
    return vector / np.linalg.norm(vector)


def _sample_log_uniform(low, high, rng):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _make_field(dimension, rng):
    """Return a smooth random function with variance 1, and its typical frequency."""
    frequency = rng.uniform(3, 25 if dimension == 1 else 12)
    vectors = frequency * rng.normal(size=(dimension, 8)) / np.sqrt(dimension)
    phases = rng.uniform(0, 2 * np.pi, 8)
    return lambda x: np.cos(x @ vectors + phases, dtype=np.float32).sum(axis=1) / 2, frequency


def _make_smooth(dimension, rng):
    (field, _), gain = _make_field(dimension, rng), rng.uniform(0.3, 1.5)
    return lambda x: 0.9 * np.tanh(gain * field(x))


def _make_steep(dimension, rng):
    field, frequency = _make_field(dimension, rng)
    slope, height = _sample_log_uniform(10, 80, rng), rng.uniform(0.6, 1)
    return lambda x: height * np.tanh(slope / frequency * field(x))


def _make_rough(dimension, rng):
    scales = rng.uniform(1.9, 2.6) ** np.arange(12)
    amplitudes = scales ** -rng.choice([0.3, 0.3, 0.4, 0.5, 0.7])
    amplitudes *= rng.uniform(0.4, 1) / np.sqrt(amplitudes @ amplitudes * dimension / 2)
    phases = rng.uniform(0, 2 * np.pi, (12, dimension))
    terms = list(zip(amplitudes, rng.uniform(4, 8) * scales, phases, strict=True))
    return lambda x: (
        0.95
        * np.tanh(sum(a * np.sin(f * x + p, dtype=np.float32).sum(axis=1) for a, f, p in terms))
    )


def _make_cusp(dimension, rng):
    """A cusp at a point or along a hyperplane."""
    center, sign = rng.uniform(0.1, 0.9, dimension), rng.choice([-1, 1])
    axes = np.eye(dimension) if rng.random() < 0.5 else _sample_direction(dimension, rng)[:, None]
    smoothness = rng.choice([0.3, 0.5, 0.7, 1])
    height, constant = rng.uniform(0.1, 0.9), rng.uniform(0.6, 1.4)
    return lambda x: (
        sign
        * np.maximum(
            height - constant * np.linalg.norm((x - center) @ axes, axis=1) ** smoothness, -0.95
        )
    )


def _make_island(dimension, rng):
    """A plane boundary, and far from it a ball of 1% to 10% of the cube."""
    normal = _sample_direction(dimension, rng)
    centers = rng.uniform(0.1, 0.9, (6, dimension))
    center = centers[(centers @ normal).argmin()]
    distances = np.linalg.norm(make_kronecker_points(4096, dimension) - center, axis=1)
    radius = np.quantile(distances, _sample_log_uniform(0.01, 0.1, rng))
    offset, height = rng.uniform(0, 0.2), rng.uniform(0.6, 0.95)
    slope = _sample_log_uniform(8, 100, rng)

    def evaluate_eta(x):
        island = slope * (radius - np.linalg.norm(x - center, axis=1))
        return height * np.tanh(np.maximum(6 * ((x - 0.5) @ normal - offset), island))

    return evaluate_eta


_GENERATORS = {
    "smooth": _make_smooth,
    "rough": _make_rough,
    "steep": _make_steep,
    "cusp": _make_cusp,
    "island": _make_island,
}
PROBLEM_KINDS = [*_GENERATORS, "power", "cantor", "weierstrass"]


def generate_holder_problem(kind, dimension, seed):
    """Return a problem of one of `PROBLEM_KINDS`; half of them have a non-uniform marginal."""
    rng = np.random.default_rng([seed, dimension, PROBLEM_KINDS.index(kind)])
    marginal = MARGINALS[rng.choice(["uniform", *MARGINALS])](dimension)
    if kind in _GENERATORS:
        return Problem(kind, _GENERATORS[kind](dimension, rng), marginal)
    exponents = rng.choice([0.3, 0.5, 0.7, 1, 2]), rng.choice([0.5, 1, 1, 2])
    return PROBLEMS[kind].build(*exponents, marginal, seed).problem


def is_eta_covered(problem, learner, node_count=2**14):
    """Return whether every round's band contains η at `node_count` points of the whole cube."""
    points, eta = problem.quadrature(node_count)
    probability = (1 + eta[:, None]) / 2
    bands = (record.estimate.band(points) for record in learner.rounds)
    return all(((lower <= probability) & (probability <= upper)).all() for lower, upper in bands)


def run_plugin(problem, budget, seed, **options):
    return learn(problem, budget, seed, method="plugin", **options)

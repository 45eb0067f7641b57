"""Time the simulations of chapter I against sampling every point of every sample."""

from functools import partial

import numpy as np
import scipy

from benchmarks.harness import compare_with_peer
from explorer import theory

REPETITIONS = 1000
FUNCTIONS = theory.FUNCTION_CLASSES["Intervals"]


def time_simulations(n):
    def sample_points():
        rng = np.random.default_rng(0)
        for _ in range(REPETITIONS):
            rng.random(n)

    simulators = {
        "sums": theory.VARIABLES["Laplace"].sums,
        "suprema": partial(theory.empirical_suprema, FUNCTIONS),
        "suprema of an unbounded class": partial(theory.multiplier_suprema, FUNCTIONS),
        "symmetrisation and contraction": partial(theory.rademacher_inequalities, FUNCTIONS),
        "Dudley's bound": partial(theory.dudley_bound, FUNCTIONS),
        "sup-norm errors": partial(theory.supnorm_errors, np.linspace(-0.8, 0.8, 16)),
    }
    for name, simulate in simulators.items():
        feature, run = f"{name}, {REPETITIONS:,} samples", partial(simulate, n, REPETITIONS, 0)
        yield compare_with_peer(feature, f"n = {n:,}", run, "drawing the points", sample_points)


def time_orlicz_norm(value_count):
    values = np.random.default_rng(0).normal(size=value_count)

    def find_norm_by_brentq():
        return scipy.optimize.brentq(
            lambda scale: np.exp(np.abs(values) / scale).mean() - 2, 0.1, 9
        )

    job = partial(theory.orlicz_norm, values)
    return compare_with_peer(
        "Orlicz norm", f"{value_count:,} values", job, "SciPy's brentq", find_norm_by_brentq
    )


def generate_timings():
    for n in 1000, 10_000:
        yield from time_simulations(n)
    yield from map(time_orlicz_norm, (100_000, 1_000_000))

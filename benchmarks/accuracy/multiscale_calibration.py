"""Calibration of the multiscale method: its band, risk estimate and island detection."""

import numpy as np

from benchmarks.accuracy.multiscale import FIRST_HELD_OUT_SEED, NODE_COUNT, get_problem
from benchmarks.harness import print_table
from explorer.problems import BENCHMARKS, Marginal, Problem
from explorer.studies.simulation import learn

BOUNDARY_MARGIN = 0.2  # a point is near the boundary where |η| is below this
GENERATED = range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 44)


def measure_calibration(title, runs, budget):
    near, overall, ratios = [], [], []
    for name, seed in runs:
        learner = learn(get_problem(name), budget, seed)
        points, eta = get_problem(name).quadrature(2**12)
        lower, upper = learner.band(points)
        covered = (2 * lower - 1 <= eta) & (eta <= 2 * upper - 1)
        if (np.abs(eta) < BOUNDARY_MARGIN).any():  # a step has no such point
            near.append(covered[np.abs(eta) < BOUNDARY_MARGIN].mean())
        overall.append(covered.mean())
        risk = get_problem(name).excess_risk(learner.predict, nodes=NODE_COUNT)
        ratios.append(learner.result.risk / max(risk, 1e-9))
    return title, budget, float(np.mean(near)), float(np.mean(overall)), float(np.median(ratios))


def measure_island_detection(mass, budget, runs=20):
    """A straight boundary, and a disc of this mass somewhere on its negative side."""
    missed, hidden_masses = [], []
    for seed in range(runs):
        center = np.random.default_rng(seed).uniform([0.1, 0.1], [0.9, 0.4])

        def eta(x, center=center):
            depth = np.sqrt(mass / np.pi) - np.linalg.norm(x - center, axis=1)
            return 0.9 * np.tanh(np.maximum(8 * (x[:, 1] - 0.6 - 0.1 * x[:, 0]), 40 * depth))

        learner = learn(Problem("island", eta, Marginal.uniform(2)), budget, seed)
        hidden_masses.append(learner.result.hidden_mass)
        if learner.predict(center)[0] < 0:
            missed.append((learner.in_doubt(center)[0], hidden_masses[-1] >= mass))
    counts = np.reshape(missed, (-1, 2)).sum(axis=0, dtype=int)
    return f"{mass:.1%}", budget, len(missed), *counts, f"{np.median(hidden_masses):.1%}"


if __name__ == "__main__":
    groups = {name: [(name, seed) for seed in range(10)] for name in BENCHMARKS}
    groups["generated"] = [(name, 0) for name in GENERATED]
    print_table(
        ["Problem", "Labels", "Covered near the boundary", "Covered anywhere", "Estimate / risk"],
        (
            measure_calibration(title, runs, n)
            for n in (200, 1000)
            for title, runs in groups.items()
        ),
    )
    print()
    cases = [(0.03, 200), (0.01, 200), (0.03, 1000), (0.01, 1000), (0.003, 1000), (0.003, 5000)]
    print_table(
        ["Island", "Labels", "Missed", "Of those, in doubt", "Within hidden_mass", "Median of it"],
        (measure_island_detection(*case) for case in cases),
    )

"""How often a run that stops on `tolerance` has a true excess risk above it."""

import argparse
from itertools import product

import numpy as np

from benchmarks.generated import generate_island_problem, generate_problem, generate_rough_problem
from benchmarks.harness import print_table
from explorer.active import PoolLearner
from explorer.studies.simulation import learn, run_learner

BUDGET, POOL_SIZE, NODE_COUNT = 5000, 20_000, 2**14
FIRST_HELD_OUT_SEED = 2000  # the rule's constants were chosen on seeds below 1,000
GENERATORS = {
    "shapes": generate_problem,
    "islands": generate_island_problem,
    "rough": generate_rough_problem,
}


def run_to_stop(family, seed, **settings):
    """Return the result of one run and its true excess risk."""
    if family != "pools":
        problem = GENERATORS[family](seed)
        learner = learn(problem, BUDGET, seed, **settings)
        return learner.result, problem.excess_risk(learner.predict, nodes=NODE_COUNT)
    problem = (generate_problem if seed // 6 % 2 else generate_island_problem)(seed)
    rng = np.random.default_rng([5, seed])
    points = rng.beta(*rng.uniform(0.7, 2, (2, problem.dimension)), (POOL_SIZE, problem.dimension))
    eta, table = problem.eta(points), np.exp(3 * points)  # skewed columns
    labels = 2 * rng.random(POOL_SIZE) - 1 < eta
    learner = PoolLearner(table, BUDGET, seed, **settings)
    list(run_learner(learner, labels.__getitem__))
    return learner.result, np.mean(np.abs(eta) * (learner.predict(table) != (eta >= 0)))


def measure_stopping(family, tolerance, seeds, method):
    runs = (run_to_stop(family, seed, tolerance=tolerance, method=method) for seed in seeds)
    stops = [(run.labels_used, risk) for run, risk in runs if run.stop_reason == "tolerance"]
    labels, risks = np.transpose(stops or [(np.nan, np.nan)])
    ratios = risks / tolerance
    counts = len(seeds), len(stops), np.sum(labels < BUDGET), np.sum(ratios > 1)
    return family, tolerance, *counts, np.median(labels), np.median(ratios), ratios.max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", default=[*GENERATORS, "pools"])
    parser.add_argument("--tolerances", nargs="+", type=float, default=[0.03, 0.01, 0.003])
    parser.add_argument("--runs", type=int, default=24)
    parser.add_argument("--first-seed", type=int, default=FIRST_HELD_OUT_SEED)
    parser.add_argument("--method", default="multiscale")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    counts = ["Runs", "Stopped on ε", "Stopped early", "Above ε"]
    print_table(
        ["Problems", "ε", *counts, "Median labels", "Median risk / ε", "Largest risk / ε"],
        (
            measure_stopping(family, tolerance, seeds, options.method)
            for tolerance, family in product(options.tolerances, options.families)
        ),
    )

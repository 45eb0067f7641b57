"""The multiscale method beside its peers. Name some of SECTIONS to run only those."""

import sys
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import gmean

from benchmarks.generated import generate_pool, generate_problem
from benchmarks.harness import get_data_path, print_table
from benchmarks.information_limit import SENSITIVITIES, compute_information_limit
from benchmarks.peers import PEERS, QuasiRandom, Straddle, run_in_box, run_in_pool
from explorer.active import PoolLearner
from explorer.active.multiscale.estimate import LatentPosterior
from explorer.problems import BENCHMARKS, DISCRIMINATION
from explorer.studies.simulation import learn, run_learner

NODE_COUNT = 2**14
FIXED_SEED_COUNTS = {200: 20, 1000: 12}  # of the peers, by budget
FIRST_HELD_OUT_SEED = (
    1000  # the method's constants were fitted on generated problems below this seed
)


@cache
def get_problem(name):
    return BENCHMARKS[name] if name in BENCHMARKS else generate_problem(name)


@cache
def load_pool(name):
    """Distinct rows, scaled to the unit cube, and their labels."""
    if isinstance(name, int):
        return generate_pool(name)
    rows = pd.read_csv(get_data_path(f"{name}.csv")).drop_duplicates()
    X, y = rows.iloc[:, :-1].to_numpy(float), rows.iloc[:, -1].to_numpy()
    return (X - X.min(axis=0)) / np.ptp(X, axis=0), y == y.max()


@cache
def measure_box_risk(learner, name, budget, seed):
    if learner == "multiscale":
        classify = learn(get_problem(name), budget, seed).predict
    else:
        classify = run_in_box(PEERS[learner](seed), get_problem(name), budget)
    return get_problem(name).excess_risk(classify, nodes=NODE_COUNT)


def measure_pool_error(learner, name, budget, seed):
    X, y = load_pool(name)
    pool, test = np.split(np.random.default_rng(seed).permutation(len(X)), [int(0.7 * len(X))])
    if learner == "multiscale":
        multiscale = PoolLearner(X[pool], budget, seed)
        list(run_learner(multiscale, lambda rows: y[pool[rows]]))
        classify = multiscale.predict
    else:
        classify = run_in_pool(PEERS[learner](seed, pool=True), X[pool], y[pool], budget)
    return float(np.mean(classify(X[test[:10_000]]) != y[test[:10_000]]))


def compare_learners(measure, cases, seeds):
    """Each learner's mean for each (name, budget), and our ratio to the best peer's.

    The multiscale method is faster, so it runs three times the peers' seeds.
    """
    ratios = []
    for name, budget in cases:
        peers = [
            float(np.mean([measure(peer, name, budget, seed) for seed in range(seeds[budget])]))
            for peer in PEERS
        ]
        runs = range(3 * seeds[budget])
        multiscale = float(np.mean([measure("multiscale", name, budget, seed) for seed in runs]))
        ratios.append(multiscale / min(peers))
        yield describe_case(measure, name), budget, *peers, multiscale, ratios[-1]
    yield "geometric mean", *[""] * (len(PEERS) + 2), float(gmean(ratios))


def describe_case(measure, name):
    if isinstance(name, str):
        return name
    if measure is measure_pool_error:
        X, y = load_pool(name)
        return f"d={X.shape[1]}, {y.mean():.0%} positive"
    return f"d={get_problem(name).dimension} {get_problem(name).name}"


def print_comparison(measure, names, seeds):
    cases = [(name, budget) for budget in seeds for name in names]
    print_table(
        ["Problem", "Labels", *PEERS, "multiscale", "Ratio"],
        compare_learners(measure, cases, seeds),
    )


def print_fixed_problems():
    print_comparison(measure_box_risk, BENCHMARKS, FIXED_SEED_COUNTS)


def print_information_limits():
    def generate_rows():
        for name, sensitivity in SENSITIVITIES.items():
            constant, parameter_count = compute_information_limit(BENCHMARKS[name], sensitivity)
            for budget, seed_count in FIXED_SEED_COUNTS.items():
                seeds, limit = range(3 * seed_count), constant / budget
                risk = np.mean([measure_box_risk("multiscale", name, budget, s) for s in seeds])
                yield name, parameter_count, budget, limit, risk, risk / limit

    header = ["Problem", "Parameters", "Labels", "Limit", "multiscale", "Over the limit"]
    print_table(header, generate_rows())


def print_generated_problems():
    print_comparison(
        measure_box_risk, range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 13), {200: 6, 1000: 3}
    )


def print_pools():
    print_comparison(measure_pool_error, ["skin", "occupancy"], {200: 10})
    print()
    print_comparison(
        measure_pool_error, range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + 10), {200: 2}
    )


def print_level_sets(seeds=8):
    """The share of the square on the wrong side of level 0.75: true, and as the model expects."""
    points, eta = DISCRIMINATION.quadrature(2**12)

    def compute_error_fractions(
        above,
    ):  # the model's probability that each point is above the level
        return np.mean((above > 0.5) != (eta > 0.5)), np.minimum(above, 1 - above).mean()

    def run_peer(kind, budget, seed):
        model = kind(seed, level=0.75)
        run_in_box(model, DISCRIMINATION, budget)
        return compute_error_fractions(model.predict_probability_above(points))

    def run_multiscale(budget, seed):
        estimate = learn(DISCRIMINATION, budget, seed, level=0.75).rounds[-1].estimate
        posterior = LatentPosterior.from_points(estimate.functions, estimate.space.warp(points))
        return compute_error_fractions(
            ndtr((posterior.mean - posterior.threshold) / np.sqrt(posterior.variance))[0]
        )

    def measure_row(budget):
        runs = partial(run_peer, QuasiRandom), partial(run_peer, Straddle), run_multiscale
        means = np.array([[run(budget, seed) for seed in range(seeds)] for run in runs]).mean(
            axis=1
        )
        return budget, *means.T.ravel().tolist()

    names = ["quasi-random", "straddle", "multiscale"]
    header = ["Labels", *names, *(f"{name}, expected" for name in names)]
    print_table(header, map(measure_row, (125, 250, 500)))


SECTIONS = {
    "fixed": print_fixed_problems,
    "limit": print_information_limits,
    "generated": print_generated_problems,
    "pools": print_pools,
    "level": print_level_sets,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or SECTIONS:
        print(f"\n{name}\n")
        SECTIONS[name]()

"""The plug-in method: its band's coverage, its risk and rates, and its risk estimate.

`python -m benchmarks.accuracy.plugin coverage risk` prints only the named tables.
"""

import itertools
import sys

import numpy as np
from scipy.stats import gmean

from benchmarks.generated import generate_problem
from benchmarks.harness import print_table
from explorer.problems import BENCHMARKS, SPIKE, Marginal, weierstrass
from explorer.studies.simulation import final_risk
from explorer.theory import Rates
from tests.support.active import measure_histogram_risk, measure_plugin_risk
from tests.support.plugin import (
    PROBLEM_KINDS,
    generate_holder_problem,
    is_eta_covered,
    run_plugin,
)

RISK_OFFSET = 2e-5  # added to both risks in a geometric mean, where one may be exactly zero
FIRST_SEED = 2000  # the constants were calibrated on seeds below 1,100
RATE_BUDGETS = [2_000, 8_000, 32_000, 128_000]


def make_waves(count, smoothness=1, noise_exponent=1, dimension=1):
    """Return `count` pairs of a seed and its `weierstrass` problem."""
    marginal = Marginal.uniform(dimension)
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    return [(s, weierstrass(smoothness, noise_exponent, marginal, s).problem) for s in seeds]


def measure_risks(problems, method, budget, **options):
    return np.array([final_risk(p, method, budget, seed, **options) for seed, p in problems])


def iterate_coverage_rows():
    """Each problem is run at every budget, with the degree given by its seed."""
    budgets = [1000, 10_000, 100_000]
    for dimension, kind in itertools.product([1, 2, 3], PROBLEM_KINDS):
        seeds = range(FIRST_SEED, FIRST_SEED + {1: 24, 2: 8, 3: 4}[dimension])
        covered, widths, masses = np.zeros((3, len(seeds), len(budgets)))
        for row, seed in enumerate(seeds):
            problem = generate_holder_problem(kind, dimension, seed)
            for column, budget in enumerate(budgets):
                learner = run_plugin(problem, budget, seed, degree=seed % 4)
                estimate = learner.rounds[-1].estimate
                covered[row, column] = is_eta_covered(problem, learner, 2**16)
                widths[row, column], masses[row, column] = estimate.band_width, estimate.active_mass
        counts = covered.sum(axis=0).astype(int)
        yield dimension, kind, len(seeds), *counts, widths[:, -1].mean(), masses[:, -1].mean()


def iterate_setting_rows():
    seeds = range(FIRST_SEED, FIRST_SEED + 40)
    groups = [make_waves(40), make_waves(40, smoothness=0.3), [(seed, SPIKE) for seed in seeds]]
    for options in [{}, {"alpha": 0.001}, {"alpha": 0.5}, {"band_scale": 0.7}, {"band_scale": 0.5}]:
        runs = [[(p, run_plugin(p, 20_000, s, **options)) for s, p in group] for group in groups]
        estimates = [learner.rounds[-1].estimate for _, learner in runs[0]]
        yield (
            str(options),
            *(sum(is_eta_covered(*run) for run in group) for group in runs),
            np.mean([estimate.band_width for estimate in estimates]),
            np.mean([estimate.active_mass for estimate in estimates]),
        )


def measure_risk_ratios(problem, seed_count, offset=0):
    """Return each allocation's risk at 10⁵ labels over that of the best passive histogram."""
    passive = measure_histogram_risk(problem, 10**5, seed_count) + offset
    return [
        (measure_plugin_risk(problem, 10**5, seed_count, allocation=allocation) + offset) / passive
        for allocation in ("weighted", "uniform")
    ]


def iterate_risk_rows():
    names = ["crossings", "wave", "islands", "rough"]
    ratios = [measure_risk_ratios(BENCHMARKS[name], 10) for name in names]
    yield from ((name, *row) for name, row in zip(names, ratios, strict=True))
    yield "geometric mean", *gmean(ratios)
    problems = map(generate_problem, range(FIRST_SEED, FIRST_SEED + 44))
    ratios = [measure_risk_ratios(p, 3, RISK_OFFSET) for p in problems if p.dimension <= 2]
    yield f"{len(ratios)} generated problems", *gmean(ratios)


def iterate_family_rows():
    settings = [(0.3, 1), (0.5, 1), (1, 1), (2, 1), (1, 2), (1, 3), (1, 6)]
    for smoothness, dimension in settings:
        problems = make_waves(48 if dimension == 1 else 12, smoothness, dimension=dimension)
        active, passive = (measure_risks(problems, name, 20_000) for name in ("plugin", "passive"))
        win_count = f"{np.sum(active < passive)} of {len(problems)}"
        yield smoothness, dimension, active.mean(), passive.mean(), win_count


def iterate_rate_rows():
    exponents = [(1, 1), (0.5, 1), (0.3, 1), (1, 0.5), (0.5, 0.5)]
    for dimension, (smoothness, noise_exponent) in itertools.product([1, 2], exponents):
        problems = make_waves(24 if dimension == 1 else 8, smoothness, noise_exponent, dimension)
        rates, row = Rates(smoothness, noise_exponent, dimension), []
        for method, expected in ("plugin", rates.active_upper), ("passive", rates.passive):
            risks = [measure_risks(problems, method, n, degree=0).mean() for n in RATE_BUDGETS]
            row += [-np.polyfit(np.log(RATE_BUDGETS), np.log(risks), 1)[0], expected]
        yield smoothness, noise_exponent, dimension, *row


def iterate_stopping_rows():
    seeds = range(FIRST_SEED, FIRST_SEED + 3)
    problems = [
        (seed, generate_holder_problem(kind, dimension, seed))
        for kind, dimension, seed in itertools.product(PROBLEM_KINDS, [1, 2, 3], seeds)
    ]
    for budget, tolerance in [(500, 0.05), (5000, 0.01), (50_000, 0.003)]:
        runs = ((p, run_plugin(p, budget, seed, tolerance=tolerance)) for seed, p in problems)
        risks = [
            problem.excess_risk(learner.predict) / tolerance
            for problem, learner in runs
            if learner.result.stop_reason == "tolerance"
        ]
        yield budget, tolerance, len(problems), len(risks), sum(risk > 1 for risk in risks)


TABLES = {
    "coverage": (
        ["d", "Kind", "Runs", "Held, 1e3", "1e4", "1e5", "Half-width, 1e5", "Active mass, 1e5"],
        iterate_coverage_rows,
    ),
    "settings": (
        ["Options", "Held of 40, β=1", "β=0.3", "spike", "Half-width, β=1", "Active mass, β=1"],
        iterate_setting_rows,
    ),
    "risk": (["Problem", "Weighted ÷ histogram", "Uniform ÷ histogram"], iterate_risk_rows),
    "family": (["β", "d", "plugin", "passive", "plugin wins"], iterate_family_rows),
    "rates": (["β", "γ", "d", "plugin", "Theory", "passive", "Theory"], iterate_rate_rows),
    "stopping": (["Budget", "Tolerance", "Runs", "Stopped", "Above it"], iterate_stopping_rows),
}

if __name__ == "__main__":
    for table_name in sys.argv[1:] or TABLES:
        header, iterate_rows = TABLES[table_name]
        print_table(header, iterate_rows())

"""The measured lower bounds against closed forms, the Bayes rule, planted flaws and learners."""

from dataclasses import replace

import numpy as np

from benchmarks.harness import print_table
from explorer.studies.rates import MAJORITY_VOTE, lower_bound_study
from explorer.studies.runner import run_study
from explorer.theory import LowerBoundFamily, checklist
from tests.support.hypercubes import RandomConstruction, list_planted_flaws
from tests.support.lower_bound import (
    REFERENCE_VALUES,
    compute_closed_forms,
    measure_family,
    rewrite_as_custom,
)

LEARNERS = ("passive", "plugin", "certified")
BUDGETS = (30, 300, 3000)


def iterate_reference_rows():
    for case, (expected_grid, expected) in REFERENCE_VALUES.items():
        grid, values = measure_family(*case)
        max_error = np.abs(np.divide(values, expected) - 1).max()
        yield case, grid, grid == expected_grid, f"{max_error:.2%}"


def iterate_closed_form_rows():
    """Yield the measurements of the thesis's family, as a `CustomFamily`, over its closed forms."""
    for dimension in 1, 2, 3:
        thesis = LowerBoundFamily.for_budget(10_000, dimension)
        expected = compute_closed_forms(thesis)
        for marginal in "Marginal", "density":
            family = rewrite_as_custom(thesis, as_density=marginal == "density")
            errors = (
                abs(family.label_divergence / expected.divergence - 1),
                np.abs(family.measurements.risks / expected.bump_risk - 1).max(),
            )
            ratios = (
                family.assouad_bound / expected.assouad_bound,
                family.fano_bound / expected.fano_bound,
            )
            yield (
                dimension,
                marginal,
                *(f"{error:.3%}" for error in errors),
                *(f"{ratio:.6f}" for ratio in ratios),
            )


def iterate_bayes_rows(construction_count=200):
    """Yield the larger bound over the simulated Bayes risk, on random constructions."""
    results = {"active": [], "passive": []}
    for seed in range(1000, 1000 + construction_count):
        construction = RandomConstruction.draw(seed)
        family = construction.family
        bound = max(family.assouad_bound, family.fano_bound)
        results[family.sampling].append((bound, *construction.simulate_bayes_risk(400)))
    for sampling, rows in results.items():
        bounds, risks, errors = np.transpose(rows)
        ratios = bounds[risks > 0] / risks[risks > 0]
        above_count = np.count_nonzero(bounds > risks + 3 * errors)
        yield sampling, len(rows), np.median(ratios), f"{ratios.max():.4f}", above_count


def iterate_flaw_rows(seed_count=10):
    def list_failures(family, seed):
        checks = checklist(replace(family, seed=seed), seed=seed)
        return [name for name, check in checks.items() if not check.passed]

    for flaw, (name, flawed, repaired) in list_planted_flaws().items():
        seeds = range(seed_count)
        caught_count = sum(list_failures(flawed, seed) == [name] for seed in seeds)
        yield flaw, name, caught_count, sum(not list_failures(repaired, seed) for seed in seeds)


def iterate_learner_rows():
    """Yield each learner's minimum ratio of mean risk to the Assouad bound over `BUDGETS`."""
    for dimension, beta, gamma in [(1, 1, 1), (1, 0.5, 1), (2, 1, 1), (2, 2, 0.5), (3, 1, 1)]:
        cells, below_count = [], 0
        for methods, repetitions in [([MAJORITY_VOTE], 4000), (LEARNERS, 20)]:
            study = lower_bound_study(beta, gamma, dimension, methods, BUDGETS, repetitions)
            standings = run_study(study).standings
            below_count += standings.below.sum()
            minima = standings.loc[standings.groupby("curve", sort=False).ratio.idxmin()]
            cells += [f"{row.ratio:.3g} ± {row.error:.2g}" for row in minima.itertuples()]
        yield (dimension, beta, gamma), *cells, below_count


if __name__ == "__main__":
    print_table(
        ["d, β, γ, N", "q, m", "exact", "largest error of the rest"], iterate_reference_rows()
    )
    print()
    print_table(
        ["d", "marginal", "KL error", "largest risk error", "Assouad ratio", "Fano ratio"],
        iterate_closed_form_rows(),
    )
    print()
    print_table(
        ["sampling", "constructions", "median ratio", "largest ratio", "above the risk"],
        iterate_bayes_rows(),
    )
    print()
    print_table(["flaw", "line", "only that line fails", "repair passes"], iterate_flaw_rows())
    print()
    print_table(
        ["d, β, γ", MAJORITY_VOTE, *LEARNERS, "means below the bound"], iterate_learner_rows()
    )

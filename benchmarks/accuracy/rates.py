"""Fitted exponents of risk against budget or sample size, beside the theorems'."""

from benchmarks.harness import print_table
from explorer.studies.rates import mixture_study
from explorer.studies.runner import run_study
from explorer.studies.sweep import sweep_study

# (β, γ, d): the points of the three default sweeps with β ≤ 1, γ ≤ 1 and d ≤ 2, then corners.
CASES = [
    *((beta, 0.5, 1) for beta in (0.3, 0.5, 0.7, 1)),
    *((1, gamma, 1) for gamma in (0.3, 0.7, 1)),
    (1, 0.5, 2),
    (0.3, 0.3, 1),
    (0.3, 0.3, 2),
    (1, 0.3, 2),
    (1, 1, 2),
]


def format_cells(row):
    measured = f"{-row.slope:.2f} ± {row.upper - row.slope:.2f}"
    return measured + f" ({row.verdict})" * (row.verdict != "consistent"), f"{-row.theory:.2f}"


def iterate_learner_rows():
    for beta, gamma, dimension in CASES:
        result = run_study(sweep_study(noise_exponent=gamma, dimension=dimension, values=[beta]))
        passive, plugin = result.slope_fits
        error = max(abs(fit.slope - fit.theory) for fit in result.slope_fits)
        yield beta, gamma, dimension, *format_cells(passive), *format_cells(plugin), f"{error:.2f}"


def iterate_mixture_rows():
    for row in run_study(mixture_study(repetitions=40)).slope_fits:
        yield row.curve, *format_cells(row)


if __name__ == "__main__":
    columns = ["passive", "theory", "plugin", "theory", "larger difference"]
    print_table(["β", "γ", "d", *columns], iterate_learner_rows())
    print()
    print_table(["curve", "exponent", "theory"], iterate_mixture_rows())

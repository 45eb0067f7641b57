"""Compare simulations with each bound of chapter I that has explicit constants."""

import math
from collections import defaultdict

import numpy as np

from explorer import theory

T_GRID = np.array([0.1, 0.5, 1, 2, 4, 6])


def compute_bound_ratios(sample_sizes, repetitions):
    """Return simulated value / bound for each case, by bound. A ratio above 1 is a violation."""
    ratios = defaultdict(list)

    def add_tail_ratios(name, samples, thresholds):
        ratios[name].extend(theory.exceedance(samples, thresholds) / np.exp(-T_GRID))

    for seed, n in enumerate(sample_sizes):
        for variable in theory.VARIABLES.values():
            sums = np.abs(variable.sums(n, repetitions, seed))
            thresholds = theory.subexponential_deviation(T_GRID, n, variable.orlicz_norm(1), 1 / 6)
            add_tail_ratios("Sub-exponential, c = 1/6", sums, thresholds)
            if math.isfinite(variable.bound):
                thresholds = theory.bernstein_deviation(
                    T_GRID, n * variable.variance, variable.bound
                )
                add_tail_ratios("Bernstein", sums, thresholds)
        for functions in theory.FUNCTION_CLASSES.values():
            suprema = theory.empirical_suprema(functions, n, repetitions, seed)
            constants = n, suprema.mean(), functions.variance, functions.bound
            add_tail_ratios("Bousquet", suprema, theory.bousquet_threshold(T_GRID, *constants))
            add_tail_ratios("Klein–Rio", -suprema, -theory.klein_rio_threshold(T_GRID, *constants))
            inequalities = theory.rademacher_inequalities(functions, n, repetitions, seed)
            dudley, _ = theory.dudley_bound(functions, n, repetitions, seed)
            for inequality in [*inequalities, dudley]:
                ratio = inequality.smaller / inequality.larger if inequality.smaller else 0
                ratios[inequality.name].append(ratio)
        for cell_count in (1, 4, 32):
            errors = theory.supnorm_errors(np.linspace(0, 0.9, cell_count), n, repetitions, seed)
            add_tail_ratios("Sup-norm", errors, theory.supnorm_threshold(T_GRID, n, cell_count))
    return ratios

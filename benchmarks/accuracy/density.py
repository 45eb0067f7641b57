"""Integrated squared error of `MixtureDensity` against its baselines, at n = 1,000.

Run with `python -m benchmarks.accuracy.density`.
"""

import numpy as np
from scipy.stats import gaussian_kde, gmean

from benchmarks.harness import print_table
from explorer.dictionary import MixtureDensity
from explorer.problems.densities import IRREGULAR, MARRON_WAND, mixture
from explorer.studies.density.baselines import fit_bic_mixture
from tests.support.density import compute_min_kernel_mise

SAMPLE_SIZE, REPETITION_COUNT = 1000, 20
# Defined after the estimator's constants were tuned. None equals a single atom.
HELD_OUT_DENSITIES = {
    density.name: density
    for density in (
        mixture("Inverse gamma", family="invgamma", shape=[3]),
        mixture("Beta(1.5, 8)", family="beta", shape=[1.5, 8]),
        mixture("F(6, 9)", family="f", shape=[6, 9]),
        mixture("Moyal", family="moyal"),
        mixture("Half-Cauchy", family="halfcauchy"),
        mixture("Burr", family="burr12", shape=[2, 1.5]),
        mixture("Two Gumbels", [3, 2], [0, 5], [1, 0.5], family="gumbel_r"),
        mixture("Two skewed cusps", 1, [0, 3], [1, 0.4], "laplace_asymmetric", [0.6]),
        mixture("Cusp on a cusp", [3, 1], 0, [1, 0.08], family="laplace"),
        mixture("Two heavy tails", [2, 1], [0, 3], [1, 0.3], family="t", shape=[1.5]),
    )
}


def compute_mean_errors(truth):
    """Return the mean ISE of `MixtureDensity`, the BIC mixture and SciPy's kernel estimate."""

    def compute_error(fit):
        return truth.squared_error(lambda x: np.exp(fit.score_samples(x[:, None])))

    samples = (
        truth.sample(SAMPLE_SIZE, [seed, *truth.name.encode()]) for seed in range(REPETITION_COUNT)
    )
    errors = [
        (
            compute_error(MixtureDensity().fit(x[:, None])),
            compute_error(fit_bic_mixture(x[:, None])),
            truth.squared_error(gaussian_kde(x)),
        )
        for x in samples
    ]
    return np.mean(errors, axis=0)


def print_report(densities, baselines, get_baseline_errors):
    rows = []
    for name, truth in densities.items():
        mixture_error, *other_errors = compute_mean_errors(truth)
        rows.append(
            [
                name,
                mixture_error,
                *(
                    mixture_error / baseline
                    for baseline in get_baseline_errors(truth, *other_errors)
                ),
            ]
        )
    rows.append(["Geometric mean", *gmean([row[1:] for row in rows])])
    print_table(["Density", "ISE", *(f"÷ {baseline}" for baseline in baselines)], rows)


if __name__ == "__main__":
    print_report(
        MARRON_WAND,
        ["best-bandwidth kernel", "BIC mixture"],
        lambda truth, bic, _: (compute_min_kernel_mise(truth, SAMPLE_SIZE), bic),
    )
    for densities in (IRREGULAR, HELD_OUT_DENSITIES):
        print()
        print_report(
            densities,
            ["BIC mixture", "SciPy's kernel", "the better"],
            lambda _, bic, kernel: (bic, kernel, min(bic, kernel)),
        )

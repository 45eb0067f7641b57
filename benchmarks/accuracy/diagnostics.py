"""The alignment coefficient against its closed forms, and Theorem 3.5.1 on random problems."""

import numpy as np
from scipy.linalg import circulant

from benchmarks.harness import print_table
from explorer.dictionary.diagnostics import alignment, covariance_matrix, gram_matrix
from tests.support.oracle import make_random_comparison

INTERVAL_COUNTS = (16, 64, 256)


def compute_relative_errors(interval_count):
    """Return the relative error of γ² for each dictionary on a grid of `interval_count` cells."""
    t = np.linspace(0, 1, interval_count + 1)
    x, torus = (t[1:] + t[:-1]) / 2, t[:-1]
    stumps = np.where(x[:, None] <= t, 1.0, -1.0)
    cauchy = (np.exp(-abs(t[:, None] - t)) + np.exp(-(t[:, None] + t))) / 2
    cases = {
        "steps": (1 + t**2, np.minimum.outer(t, t), 4 / 3),
        "stumps": (1 + t**2, gram_matrix(stumps), 1 / 3),
        "stumps, p = ½ + t": (1 + t**2, gram_matrix(stumps, 0.5 + x), np.log(3) / 4),
        "stumps, variance version": (
            1 + np.sin(np.pi * t),
            covariance_matrix(stumps),
            np.pi**2 / 8,
        ),
        "torus": (
            np.cos(2 * np.pi * torus),
            circulant(1 / 3 - torus * (1 - torus) / 2),
            2 * np.pi**2,
        ),
        "Fourier": (t**2, cauchy, 74 / 45),
    }
    return {
        name: abs(alignment(w, gram) ** 2 / exact - 1) for name, (w, gram, exact) in cases.items()
    }


if __name__ == "__main__":
    errors = [compute_relative_errors(interval_count) for interval_count in INTERVAL_COUNTS]
    rows = ([name, *(f"{column[name]:.0e}" for column in errors)] for name in errors[0])
    print_table(["relative error of γ²", *(f"{size} intervals" for size in INTERVAL_COUNTS)], rows)
    results = [
        make_random_comparison(seed, log_penalty)
        for seed, log_penalty in enumerate(np.linspace(-3, 1, 1000))
    ]
    print(
        "\nIdentity, largest error:",
        max(abs(np.subtract(*result.optimality)) for result in results),
    )
    for bound in "risk_bound", "distance_bound":
        print(
            bound,
            "largest left / right:",
            max(np.divide(*getattr(result, bound)) for result in results),
        )

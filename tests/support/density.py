"""Reference errors for density estimation, shared by tests and benchmarks."""

import numpy as np


def compute_min_kernel_mise(truth, sample_size):
    """Return the exact MISE of the optimal kernel estimate of the normal mixture `truth`."""
    variances = truth.scales[:, None] ** 2 + truth.scales**2
    distances = truth.locations[:, None] - truth.locations
    bandwidths = np.geomspace(0.005, 1, 2000)

    def compute_inner_product(convolution_count):
        total_variances = variances + convolution_count * bandwidths[:, None, None] ** 2
        values = np.exp(-(distances**2) / (2 * total_variances))
        return values / np.sqrt(2 * np.pi * total_variances) @ truth.weights @ truth.weights

    truth_norm, cross_term, smoothed_norm = map(compute_inner_product, range(3))
    variance = 1 / (2 * np.sqrt(np.pi) * sample_size * bandwidths) - smoothed_norm / sample_size
    return np.min(variance + smoothed_norm - 2 * cross_term + truth_norm)

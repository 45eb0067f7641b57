"""Gaussian kernels in single precision, which is three times as fast."""

import numpy as np

from explorer.arrays import Floats, Singles


def evaluate_rbf(squares: Singles, width: float, out: Singles | None = None) -> Singles:
    """Return exp(−squares / (2·width²)), clipped to avoid slow subnormal numbers."""
    exponent: Singles = np.multiply(squares, np.float32(-0.5 / width**2), out=out)
    exponent.clip(-28, 1, out=exponent)
    return np.exp(exponent, out=exponent)


def evaluate_dyadic_rbfs(squares: Singles, widths: Floats) -> Singles:
    """Return `evaluate_rbf` for each of `widths`, which halve: (n_widths, *squares.shape).

    Halving the width raises the kernel to the fourth power, which is faster than an exponential.
    It also multiplies the rounding error by 4, so every fourth kernel is evaluated directly.
    """
    layers = np.empty((len(widths), *squares.shape), np.float32)
    for index, layer in enumerate(layers):
        if index % 4:
            layers[index - 1].clip(1e-3, 2, out=layer)
            layer *= layer
            layer *= layer
        else:
            evaluate_rbf(squares, widths[index], layer)
    return layers


def sum_layers(weights: Singles, layers: Singles) -> Singles:
    return np.reshape(weights @ layers.reshape(len(layers), -1), layers.shape[1:])

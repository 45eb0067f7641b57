"""Pairwise squared distances, as one matrix product: |x|² + |y|² − 2x·y."""

import numpy as np

from explorer.arrays import Floats, Singles


def compute_squared_distances[Array: (Floats, Singles)](first: Array, second: Array) -> Singles:
    """Return shape (n_first, n_second) in float32. Inputs in float64 limit the cancellation."""
    squares: Singles = multiply_augmented(first, second, 1).astype(np.float32, copy=False)
    return squares.clip(0, np.inf, out=squares)


def multiply_augmented[Array: (Floats, Singles)](first: Array, second: Array, sign: int) -> Array:
    """Return `sign` times the squared distances, in the inputs' precision and without clipping."""
    left, right = (np.ones((len(x), x.shape[1] + 2), x.dtype) for x in (first, second))
    left[:, 2:], left[:, 0] = first, np.einsum("ij,ij->i", first, first)
    right[:, 2:], right[:, 1] = -2 * second, np.einsum("ij,ij->i", second, second)
    product: Array = left @ (sign * right).T
    return product

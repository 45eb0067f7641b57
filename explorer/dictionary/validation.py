"""Validation of array arguments."""

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats


def check_finite_array(values: ArrayLike, name: str, *allowed_ndims: int) -> Floats:
    """Return `values` as a non-empty, finite float array whose ndim is in `allowed_ndims`."""
    try:
        array = np.asarray(values, dtype=float)
    except ValueError as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if array.ndim not in allowed_ndims or not array.size:
        ndims = " or ".join(map(str, allowed_ndims))
        raise ValueError(f"{name} must be non-empty with {ndims} axes, not of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def check_vector(values: ArrayLike, size: int, name: str) -> Floats:
    """Return `values` as a finite float array of shape (size,)."""
    vector = check_finite_array(values, name, 1)
    if len(vector) != size:
        raise ValueError(f"{name} has {len(vector)} entries; expected {size}.")
    return vector


def normalize_weights(weights: ArrayLike | None, size: int, name: str) -> Floats:
    """Return `weights` scaled to sum to 1, or uniform weights for None."""
    if weights is None:
        return np.full(size, 1 / size)
    vector = check_vector(weights, size, name)
    if vector.min() < 0 or not vector.any():
        raise ValueError(f"{name} must be non-negative and not all zero.")
    vector = vector / vector.max()  # makes equal weights exactly 1, whatever their scale
    return vector / float(vector.sum())

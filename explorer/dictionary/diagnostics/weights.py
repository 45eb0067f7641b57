"""Comparisons of mixture weights, and subgradients of their L1 norm."""

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats


def check_weights(weights: ArrayLike, reference: ArrayLike) -> Floats:
    """Return `weights` as a point of the simplex with the shape of `reference`."""
    vector = np.asarray(weights, dtype=float)
    if vector.ndim != 1 or vector.shape != np.shape(reference):
        raise ValueError(f"weights has shape {vector.shape}; expected {np.shape(reference)}, 1-D.")
    if not (np.all(vector >= 0) and abs(vector.sum() - 1) < 1e-6):
        raise ValueError("weights must be non-negative and sum to 1.")
    return vector


def symmetrised_kl(first: ArrayLike, second: ArrayLike, *, log: bool = False) -> float:
    """Compute K(λ₁, λ₂) = Σ (λ₁ − λ₂) log(λ₁/λ₂) of section 3.4.7.

    Parameters
    ----------
    first, second : array-like of shape (n_atoms,)
        Weights that sum to 1.
    log : bool, default=False
        Whether the arguments are log-weights, which do not underflow at a small penalty.

    Returns
    -------
    float
        The divergence, which is infinite if the supports differ.
    """
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    weights = [np.exp(first), np.exp(second)] if log else [first, second]
    difference = check_weights(weights[0], second) - check_weights(weights[1], first)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratio = first - second if log else np.log(first) - np.log(second)
        return float(np.sum(np.abs(difference * log_ratio), where=difference != 0))


def mass_outside(weights: ArrayLike, inside: ArrayLike) -> float:
    """Compute Λ(H ∖ H′), the total weight outside a set H′ of atoms.

    Parameters
    ----------
    weights : array-like of shape (n_atoms,)
        Weights that sum to 1.
    inside : array-like of bool of shape (n_atoms,)
        Mask of H′.

    Returns
    -------
    float
    """
    mask = np.asarray(inside)
    if mask.dtype != bool:
        raise ValueError(f"inside must have dtype bool, not {mask.dtype}.")
    return float(check_weights(weights, mask)[~mask].sum())


def subgradient(distance: ArrayLike, margin: float) -> Floats:
    """Compute a smooth w ∈ ∂‖λ‖₁ (3.6.4), which is 1 on the support of λ and decays as cos².

    Parameters
    ----------
    distance : array-like
        Distance from each atom to the support.
    margin : float
        Distance at which w reaches 0. H(w) = {w ≥ ½} extends the support by half of it.

    Returns
    -------
    ndarray with the shape of `distance`
    """
    distances = np.asarray(distance, dtype=float)
    if not (margin > 0 and np.all(distances >= 0)):
        raise ValueError("margin must be positive, and distance non-negative.")
    profile = np.cos(np.pi / 2 * np.minimum(distances / margin, 1)) ** 2
    return np.asarray(np.where(distances < margin, profile, 0.0))

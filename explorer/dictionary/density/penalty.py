"""Cross-validation of the penalty ε of the least-squares problem in `adaptive`."""

import numpy as np
from scipy.special import softmax

from explorer.arrays import Floats
from explorer.dictionary.density.binning import BinnedFolds

PENALTIES = np.array([4, 1, 0.25, 0.0625])
CONJUGATE_GRADIENT_ITERATIONS = 5


def cross_validate_penalty(folds: BinnedFolds, bases: Floats, designs: Floats) -> float:
    """Average log ε by held-out likelihood, which has a lower variance than the maximizer.

    `bases` has shape (n_folds, n_atoms), and `designs` has shape (n_folds, n_atoms, n_bins).
    """
    densities = approximate_weights(folds, bases, designs) @ designs + folds.tail_density
    scores = list(map(folds.compute_score, densities.swapaxes(0, 1)))
    return float(np.exp(softmax(scores) @ np.log(PENALTIES)))


def approximate_weights(folds: BinnedFolds, bases: Floats, designs: Floats) -> Floats:
    """Return λ for each fold and each of `PENALTIES`, by one Newton step from the base measure.

    For λ = μ·(1 + u), the divergence is μ·u²/2 to second order, so u solves a ridge regression.
    Conjugate gradients in the inner product of L2(μ) solve all of these at once.
    """
    bases, masses = bases[:, None], folds.train_masses[:, None]
    mixtures = bases @ designs
    references = mixtures + folds.tail_density
    bin_weights = 2 * masses / (masses.sum(axis=-1, keepdims=True) * references**2)

    def compute_inner_product(left: Floats, right: Floats) -> Floats:
        return np.asarray(np.vecdot(bases * left, right)[..., None] + 1e-30)

    def correlate_with_atoms(values: Floats) -> Floats:
        correlations = (bin_weights * values) @ designs.mT
        return np.asarray(correlations - np.vecdot(correlations, bases)[..., None])

    directions = residuals = correlate_with_atoms(2 * references - mixtures)
    changes, norms = np.zeros(1), compute_inner_product(residuals, residuals)
    for _ in range(CONJUGATE_GRADIENT_ITERATIONS):
        products = correlate_with_atoms((bases * directions) @ designs)
        products = products + PENALTIES[:, None] * directions
        steps = norms / compute_inner_product(directions, products)
        changes, residuals = changes + steps * directions, residuals - steps * products
        previous_norms, norms = norms, compute_inner_product(residuals, residuals)
        directions = residuals + norms / previous_norms * directions
    weights = bases * (np.exp(np.minimum(changes, 0)) + np.maximum(changes, 0))  # stays positive
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

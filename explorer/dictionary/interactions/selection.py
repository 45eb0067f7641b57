"""The entropy-penalized mixture of the additive fit and the searches, on their validation rows."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.fold_fits import FoldFits
from explorer.dictionary.solvers.risks import DenseHessian, Expansion
from explorer.dictionary.solvers.solve import minimize_along_path

MIN_RELATIVE_GAIN = 0.005  # in validation loss, beyond one standard error, to keep the products
SELECTION_COST = 12  # rows' losses; the same rows also chose the rounds and the weights
MIN_WEIGHT = 0.03  # below it, a search is not worth its time in prediction
BLOCK_COUNT = 50  # of validation rows, whose spread gives the standard error


@dataclass(frozen=True)
class _CandidateRisk:
    fits: FoldFits
    candidates: Floats  # shape (n_candidates, n_validation_rows, n_outputs)

    def compute_expansion(self, weights: Floats) -> Expansion:
        loss = self.fits.expand_validation_loss(np.tensordot(weights, self.candidates, 1))
        flat = self.candidates.reshape(len(weights), -1)
        products = np.array([loss.apply_hessian(scores).ravel() for scores in self.candidates])
        hessian = DenseHessian(flat @ products.T)
        return Expansion(loss.value, flat @ loss.gradient.ravel(), hessian, loss.value)


def select_mixture(fits: FoldFits, candidates: Floats) -> tuple[Floats, float] | None:
    """Return the weights and the loss of the mixture, or None unless it beats candidate 0."""
    validation_share = min(1.0, sum(validation.sum() for _, validation in fits.folds))
    validation_count = validation_share * fits.observation_count
    min_loss = min(fits.expand_validation_loss(scores).value for scores in candidates)
    # This is ε = 1/n in units of the loss, whatever the noise level.
    penalty = max(min_loss, 1e-6) / validation_count
    risk, base = _CandidateRisk(fits, candidates), np.full(len(candidates), 1 / len(candidates))
    [mixture] = minimize_along_path(risk, base, [penalty], np.log(base), penalty / 100)
    weights = np.where(mixture.weights < MIN_WEIGHT, 0, mixture.weights)
    weights /= weights.sum()
    scores = np.tensordot(weights, candidates, 1)
    loss = fits.expand_validation_loss(scores).value
    min_gain = max(MIN_RELATIVE_GAIN, SELECTION_COST / validation_count) * loss
    return (weights, loss) if _bound_gain(fits, candidates[0], scores) > min_gain else None


def _bound_gain(fits: FoldFits, old_scores: Floats, new_scores: Floats) -> float:
    """Return the decrease in the validation loss, less its standard error."""
    y, weights, gains = fits.validation_y, fits.validation_weights, []
    for first in range(min(BLOCK_COUNT, len(y))):
        rows = slice(first, None, BLOCK_COUNT)
        old, new = (fits.loss(y[rows], s[rows], weights[rows]) for s in (old_scores, new_scores))
        gains.append(old.value - new.value)
    return float(np.sum(gains) - np.std(gains) * len(gains) ** 0.5)

"""The description of a fitted score by an effect for each column and for the strongest pairs."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.fold_fits import FoldFits
from explorer.dictionary.additive.separable_penalty import SeparablePenalty
from explorer.dictionary.additive.stacked_problem import StackedProblem
from explorer.dictionary.additive.table_losses import expand_columnwise
from explorer.dictionary.additive.terms import AdditiveModel
from explorer.dictionary.additive.tuning import INITIAL_STRENGTH, INITIAL_WIDTH
from explorer.dictionary.interactions.pairs import PairEffect, fit_pair_effects
from explorer.dictionary.losses import LOSSES

MAX_SMOOTHING = 10.0  # relative to the penalty from which tuning starts
PROJECTION_TOLERANCE = 1e-3  # relative to the objective


@dataclass(frozen=True)
class ScoreEffects:
    """The score is `shapes` + `pairs`, up to `unexplained_share` of its variance."""

    shapes: AdditiveModel
    shape_variances: Floats  # of each column, in the units of the pairs' variances
    pairs: list[PairEffect] = field(default_factory=list)
    unexplained_share: float = 0.0

    def compute_importances(self) -> Floats:
        """Return each column's standard deviation, with half of each pair's variance, over all."""
        variances = self.shape_variances.copy()
        for pair in self.pairs:
            variances[list(pair.column_indices)] += pair.variance / 2
        return np.asarray(np.sqrt(variances) / (np.sqrt(variances).sum() or 1))

    def rescale_output(self, center: float, scale: float) -> ScoreEffects:
        pairs = [replace(pair, effects=scale * pair.effects) for pair in self.pairs]
        return replace(self, shapes=self.shapes.rescale_output(center, scale), pairs=pairs)


def decompose_score(
    fits: FoldFits, additive_share: float, product_scores: Floats, columns: list[int]
) -> ScoreEffects:
    """Describe `additive_share` of the additive fit plus `product_scores`; pair `columns`."""
    binned, weights = fits.binned, fits.binned.row_weights
    scores = fits.shrink_scores(-1, additive_share) + product_scores
    target, smoothing = product_scores, 1.0
    # The second pass frees the shapes of what they share with a pair by chance.
    for _ in range(2):
        coefficients = additive_share * fits.coefficients + _project_scores(fits, target, smoothing)
        remainder = scores - binned.stumps.compute_scores(coefficients)
        intercept = weights @ remainder
        pairs, residuals, pair_scores = fit_pair_effects(binned, columns, remainder - intercept)
        target, unexplained = product_scores - pair_scores, _compute_variance(residuals, weights)
        noise_share = unexplained / (_compute_variance(target, weights) or 1)
        smoothing = float(np.clip(MAX_SMOOTHING * noise_share, 1, MAX_SMOOTHING))
    shapes, variances = binned.build_model(coefficients, intercept)
    total = _compute_variance(scores, weights)
    pairs = [replace(pair, variance=pair.variance / total) for pair in pairs]
    return ScoreEffects(shapes, variances / total, pairs, unexplained / total)


def _compute_variance(scores: Floats, row_weights: Floats) -> float:
    return float((row_weights @ (scores - row_weights @ scores) ** 2).sum())


def _project_scores(fits: FoldFits, scores: Floats, smoothing: float) -> Floats:
    """Return the coefficients of a penalized additive least-squares fit to `scores`."""
    stumps, weights = fits.binned.stumps, fits.binned.row_weights
    scale = _compute_variance(scores, weights) ** 0.5 or 1.0
    strength = smoothing * INITIAL_STRENGTH / fits.observation_count**0.5
    penalty = SeparablePenalty(strength, INITIAL_WIDTH)
    loss = partial(expand_columnwise, LOSSES["squared"])
    problem = StackedProblem(stumps, scores / scale, loss, weights[None], penalty)
    start = problem.make_fit(np.zeros_like(fits.coefficients), weights @ scores / scale)
    return np.asarray(scale * problem.minimize_objective(start, PROJECTION_TOLERANCE).coefficients)

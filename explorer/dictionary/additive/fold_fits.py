"""The additive fits of cross-validation, from which the search for interactions starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.binned_table import BinnedTable
from explorer.dictionary.additive.table_losses import ScoreExpansion, TableLoss
from explorer.dictionary.folds import FoldWeights

MIN_OBSERVATIONS = 40  # for the standard error of a validation loss to be reliable
MAX_OBSERVATIONS_PER_ROW = 20  # on average, so that one tiny weight does not inflate the count


@dataclass(frozen=True)
class FoldFits:
    binned: BinnedTable
    y: Floats
    loss: TableLoss
    folds: list[FoldWeights]
    scores: list[Floats]  # on all rows, of each fold's fit and then of the fit on all rows
    coefficients: Floats  # of the fit on all rows

    @cached_property
    def mean_score(self) -> Floats:
        return np.asarray(self.binned.row_weights @ self.scores[-1])

    @cached_property
    def mean_curvature(self) -> float:
        """The second derivative of the loss at the mean score, averaged over rows and outputs."""
        constant = np.broadcast_to(self.mean_score, self.y.shape)
        expansion = self.loss(self.y, constant, self.binned.row_weights)
        return float(expansion.hessian_diagonal.sum(axis=0).mean())

    @cached_property
    def observation_count(self) -> float:
        """A row with k times the smallest weight counts as k rows."""
        weights = np.array(self.folds)
        min_weight = weights[weights > 0].min()
        return float(min(round(1 / min_weight), MAX_OBSERVATIONS_PER_ROW * len(self.y)))

    @property
    def can_test_interactions(self) -> bool:
        column_count = len(set(self.binned.column_indices))
        return column_count > 1 and self.observation_count >= MIN_OBSERVATIONS

    @cached_property
    def validation_y(self) -> Floats:
        return self.stack_validation_rows([self.y] * len(self.folds))

    @cached_property
    def validation_weights(self) -> Floats:
        weights = self.stack_validation_rows([validation for _, validation in self.folds])
        return np.asarray(weights / weights.sum())

    def shrink_scores(self, index: int, share: float) -> Floats:
        """Return `scores[index]` with only `share` of its deviation from the mean score."""
        return self.mean_score + share * (self.scores[index] - self.mean_score)

    def stack_validation_rows(self, fold_values: Sequence[Floats]) -> Floats:
        """Concatenate the validation rows of each fold's values, and ignore any further values."""
        pairs = zip(fold_values, self.folds, strict=False)
        return np.concatenate([values[validation > 0] for values, (_, validation) in pairs])

    def expand_validation_loss(self, stacked_scores: Floats) -> ScoreExpansion:
        return self.loss(self.validation_y, stacked_scores, self.validation_weights)

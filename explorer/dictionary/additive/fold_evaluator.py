"""The validation loss of an additive model's hyperparameters, on all folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.risk import AdditiveRisk
from explorer.dictionary.additive.separable_penalty import SeparablePenalty
from explorer.dictionary.additive.stacked_problem import StackedProblem, get_loss_scale
from explorer.dictionary.additive.stumps import TableStumps
from explorer.dictionary.additive.table_losses import TableLoss
from explorer.dictionary.folds import FoldWeights, exclude_unseen_classes
from explorer.dictionary.solvers.solve import minimize_along_path
from explorer.progress import report_progress

type TuningRecord = tuple[float, float, float, int]  # radius, penalty, loss and fold count

RELATIVE_TOLERANCE = 1e-3  # of the loss; smaller improvements are ignored
MAX_BATCH_SIZE = 500_000  # scores and coefficients of the folds that are solved together


@dataclass(frozen=True)
class FoldModels:
    """A fold's scores are stumps.compute_scores(coefficients[:, fold]) + intercepts[:, fold]."""

    stumps: TableStumps
    coefficients: Floats  # shape (n_outputs, n_folds, n_atoms)
    intercepts: Floats  # shape (n_outputs, n_folds)

    def compute_scores(self) -> list[Floats]:
        """Return each fold's scores on all rows."""
        pairs = zip(self.coefficients.swapaxes(0, 1), self.intercepts.T, strict=True)
        return [self.stumps.compute_scores(values) + intercept for values, intercept in pairs]

    def change_atoms(
        self, stumps: TableStumps, coefficients: Floats, weights: Floats
    ) -> FoldModels:
        """Return models with `coefficients` on `stumps`, and the same mean scores."""
        old_means = self.coefficients @ self.stumps.apply_scores_adjoint(weights[:, None])[0]
        new_means = coefficients @ stumps.apply_scores_adjoint(weights[:, None])[0]
        return FoldModels(stumps, coefficients, self.intercepts + old_means - new_means)


@dataclass(frozen=True)
class TuningCandidate:
    radius: float
    penalty: float
    loss: float
    min_improvement: float  # that a more flexible candidate needs to replace this one
    is_overfitted: bool  # whether shrinking the scores reduces the validation loss
    models: FoldModels


@dataclass(frozen=True)
class SeparableCandidate(TuningCandidate):
    """Its radius and penalty are the means of those that `separable` implies in the folds."""

    separable: SeparablePenalty


class FoldEvaluator:
    """Evaluates candidates on the folds of one table, and records each in `history`."""

    def __init__(self, y: Floats, loss: TableLoss, folds: Sequence[FoldWeights]) -> None:
        self.y, self.loss, self.history = y, loss, list[TuningRecord]()
        self._max_iteration_count = 0
        self._training_weights = np.array([train for train, _ in folds])
        weights = np.array([validation for _, validation in exclude_unseen_classes(folds, y)])
        self._is_classification = bool((np.abs(y) == 1).all())
        min_weight = min(values[values > 0].min() for fold in folds for values in fold)
        self._validation_count = weights.sum() / min_weight  # a row of weight k counts as k rows
        self._is_validation = weights > 0
        self._validation_y = np.asfortranarray(y[np.nonzero(weights)[1]])
        self._validation_weights = weights[self._is_validation] / weights.sum()

    def evaluate_mixture(self, radius: float, penalty: float, start: FoldModels) -> TuningCandidate:
        """Solve one fold after another, at exactly `radius` and `penalty`."""
        stumps, scores = start.stumps, []
        models = FoldModels(stumps, start.coefficients.copy(), start.intercepts.copy())
        min_loss = min((record[2] for record in self.history), default=0.1)
        tolerance = RELATIVE_TOLERANCE * get_loss_scale(min_loss)
        for fold, weights in enumerate(self._training_weights):
            rows = np.flatnonzero(weights)
            subset = stumps.select_rows(rows)
            risk = AdditiveRisk(subset, self.y[rows], self.loss, weights[rows], radius)
            log_weights = risk.compute_log_weights(start.coefficients[:, fold])
            [mixture] = minimize_along_path(risk, risk.base, [penalty], log_weights, tolerance)
            models.coefficients[:, fold] = risk.compute_coefficients(mixture.weights)
            models.intercepts[:, fold] = risk.intercept
            fold_scores = stumps.compute_scores(models.coefficients[:, fold]) + risk.intercept
            scores.append(fold_scores[self._is_validation[fold]])
        return self._record_candidate(radius, penalty, models, scores)

    def evaluate_separable(
        self, penalty: SeparablePenalty, start: FoldModels
    ) -> SeparableCandidate:
        """Solve batches of folds at once."""
        stumps, scores = start.stumps, []
        models = FoldModels(stumps, start.coefficients.copy(), start.intercepts.copy())
        output_count, fold_count, atom_count = models.coefficients.shape
        batch_size = max(1, MAX_BATCH_SIZE // (output_count * (len(self.y) + atom_count)))
        for first in range(0, fold_count, batch_size):
            batch = slice(first, first + batch_size)
            weights = self._training_weights[batch]
            problem = StackedProblem(stumps, self.y, self.loss, weights, penalty)
            problem.max_iteration_count = self._max_iteration_count
            coefficients, intercepts = models.coefficients[:, batch], models.intercepts[:, batch]
            fit = problem.make_fit(coefficients.reshape(-1, atom_count), intercepts.ravel())
            fit = problem.minimize_objective(fit, RELATIVE_TOLERANCE)
            self._max_iteration_count = problem.max_iteration_count
            coefficients[:] = fit.coefficients.reshape(coefficients.shape)
            intercepts[:] = fit.intercepts.reshape(intercepts.shape)
            scores.append(fit.scores[self._is_validation[batch].ravel()])
        radius = penalty.compute_radius(models.coefficients, problem.masses) / fold_count
        candidate = self._record_candidate(radius, 2 * radius * penalty.strength, models, scores)
        return SeparableCandidate(**vars(candidate), separable=penalty)

    def _record_candidate(
        self, radius: float, penalty: float, models: FoldModels, validation_scores: list[Floats]
    ) -> TuningCandidate:
        scores, weights = np.concatenate(validation_scores), self._validation_weights
        loss = self.loss(self._validation_y, scores, weights)
        self.history.append((radius, penalty, loss.value, len(self._training_weights)))
        report_progress("Tuning the additive model", len(self.history))
        scale = get_loss_scale(loss.value)
        row_loss = (1 if self._is_classification else scale) / self._validation_count
        improvement = max(RELATIVE_TOLERANCE * scale, row_loss)
        is_overfitted = bool((loss.gradient * (scores - weights @ scores)).sum() > 0)
        return TuningCandidate(radius, penalty, loss.value, improvement, is_overfitted, models)

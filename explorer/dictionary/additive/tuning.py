"""The search for the radius and the penalty of an additive model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.fold_evaluator import (
    FoldEvaluator,
    FoldModels,
    SeparableCandidate,
    TuningCandidate,
    TuningRecord,
)
from explorer.dictionary.additive.line_search import search_line
from explorer.dictionary.additive.merging import MergedStumps
from explorer.dictionary.additive.risk import AdditiveRisk
from explorer.dictionary.additive.separable_penalty import SeparablePenalty
from explorer.dictionary.additive.stacked_problem import (
    LINEAR_TILT,
    MIN_LOSS,
    StackedFit,
    StackedProblem,
    get_loss_scale,
)
from explorer.dictionary.additive.stumps import TableStumps
from explorer.dictionary.additive.table_losses import TableLoss, fit_intercept
from explorer.dictionary.folds import FoldWeights
from explorer.progress import report_progress

INITIAL_RADIUS, INITIAL_PENALTY_RATIO = 32.0, 0.01  # if the other hyperparameter is given
INITIAL_WIDTH, INITIAL_STRENGTH = 32.0, 0.0625  # the strength is divided by √(distinct rows)
MIN_STEP_COUNT, ROWS_PER_STEP = 16, 64  # of each column, before any bin is split again
MAX_MERGING_ERROR = 0.015  # relative to the validation loss
SPARSER_FACTOR, SMOOTHER_FACTOR = 2.5, 0.3  # of the mean tilt
QUADRATIC_TILT, MAX_MEAN_TILT = 0.6, 30.0  # there the penalty is nearly ridge and nearly lasso
MIN_STRENGTH = 1e-7  # below it the fit is as good as unpenalized, whatever its sparsity
MIN_GAIN_TO_RETUNE = 5  # relative to the smallest improvement that counts
RELATIVE_GAP = 1e-4  # of the loss; a tenth of the smallest improvement that counts


@dataclass(frozen=True)
class TuningResult:
    best: TuningCandidate
    history: list[TuningRecord]
    log_weights: Floats  # a warm start for the fit on all rows

    @property
    def max_gap(self) -> float:
        """The duality gap that suffices for the fit on all rows."""
        return RELATIVE_GAP * get_loss_scale(self.best.loss)


def tune_hyperparameters(
    stumps: TableStumps,
    y: Floats,
    loss: TableLoss,
    row_weights: Floats,
    folds: Sequence[FoldWeights],
    radius: float | None,
    penalty: float | None,
) -> TuningResult:
    """Search over whichever of `radius` and `penalty` is None. `row_weights` sum to 1."""
    evaluator = FoldEvaluator(y, loss, folds)
    intercept = fit_intercept(loss, y, 0 * y, row_weights, 0 * y[0])[0]

    def make_constant_models(atoms: TableStumps) -> FoldModels:
        coefficients = np.zeros((y.shape[1], len(folds), len(atoms.masses)))
        return FoldModels(atoms, coefficients, intercept[:, None].repeat(len(folds), axis=1))

    if radius is None and penalty is None:
        row_count = stumps.count_distinct_rows()
        step_count = max(MIN_STEP_COUNT, row_count // ROWS_PER_STEP)
        merged = MergedStumps.from_quantiles(stumps, row_weights, step_count)
        initial = SeparablePenalty(INITIAL_STRENGTH / row_count**0.5, INITIAL_WIDTH)
        initial = initial.relax(y.shape[1] ** 0.5)  # the outputs share the base mass
        start = evaluator.evaluate_separable(initial, make_constant_models(merged.stumps))
        return _SeparableSearch(evaluator, row_weights, merged, start).find_best()

    def evaluate_position(position: float, start: FoldModels) -> TuningCandidate:
        initial_radius = max(2.0, penalty / INITIAL_PENALTY_RATIO) if penalty else INITIAL_RADIUS
        new_radius = radius or initial_radius * 2**position
        new_penalty = penalty or new_radius * INITIAL_PENALTY_RATIO / 2**position
        return evaluator.evaluate_mixture(new_radius, new_penalty, start)

    best = search_line(evaluate_position, evaluate_position(0, make_constant_models(stumps)), 2.0)
    risk = AdditiveRisk(stumps, y, loss, row_weights, best.radius)
    log_weights = risk.compute_log_weights(best.models.coefficients.mean(axis=1))
    return TuningResult(best, evaluator.history, log_weights)


@dataclass
class _SeparableSearch:
    """A search over the amount of regularization and then the sparsity, on merged bins."""

    evaluator: FoldEvaluator
    row_weights: Floats
    merged: MergedStumps
    best: SeparableCandidate

    def find_best(self) -> TuningResult:
        self._split_bins()
        self._search_amount(1.0)
        while self._split_bins():
            self._search_amount(1.0)
        if not self._search_sparsity(SPARSER_FACTOR):
            self._search_sparsity(SMOOTHER_FACTOR)
        return self._fit_all_rows()

    def _search_amount(self, step_size: float) -> None:
        center = self.best.separable

        def evaluate_position(position: float, start: FoldModels) -> SeparableCandidate:
            return self.evaluator.evaluate_separable(center.relax(2**position), start)

        self.best = search_line(evaluate_position, self.best, step_size)

    def _search_sparsity(self, factor: float) -> bool:
        """Multiply the mean tilt by `factor` while that helps, and return whether it did."""
        start, masses = self.best, self.merged.stumps.normalize_masses(self.evaluator.y.shape[1])
        while (best := self.best).loss > MIN_LOSS:
            magnitudes = np.abs(best.models.coefficients).mean(axis=1)
            tilt = best.separable.compute_mean_tilt(magnitudes, masses)
            if not (tilt < MAX_MEAN_TILT / factor if factor > 1 else tilt > QUADRATIC_TILT):
                break
            new_tilt = factor * (max(tilt, LINEAR_TILT) if factor > 1 else tilt)
            penalty = best.separable.change_mean_tilt(magnitudes, masses, new_tilt)
            if penalty.strength < MIN_STRENGTH:
                break
            candidate = self.evaluator.evaluate_separable(penalty, best.models)
            gain = (best.loss - candidate.loss) / best.min_improvement
            self.best = candidate if gain > 0 else best
            if gain < 1:
                break
            if gain > MIN_GAIN_TO_RETUNE:
                self._search_amount(0.5 if factor > 1 else 1.0)
        return self.best is not start

    def _split_bins(self) -> bool:
        """Restore the bins whose merging adds to the loss, and return whether the loss changed."""
        initial_loss = self.best.loss
        while self.merged.stumps is not self.merged.original:
            models, max_error = self.best.models, MAX_MERGING_ERROR * max(self.best.loss, MIN_LOSS)
            fit = self._average_models(models)[1]
            refined = self.merged.split_bins(
                fit.coefficients, fit.loss, self.row_weights, max_error
            )
            if not refined:
                break
            spread = self.merged.spread_coefficients(models.coefficients)
            gathered = refined.gather_coefficients(spread)
            models = models.change_atoms(refined.stumps, gathered, self.row_weights)
            self.merged = refined
            self.best = self.evaluator.evaluate_separable(self.best.separable, models)
        return abs(self.best.loss - initial_loss) > 2 * MAX_MERGING_ERROR * initial_loss

    def _average_models(self, models: FoldModels) -> tuple[StackedProblem, StackedFit]:
        """Return the problem on all rows, and the mean of `models` as a fit to it."""
        y, loss, weights = self.evaluator.y, self.evaluator.loss, self.row_weights[None]
        problem = StackedProblem(models.stumps, y, loss, weights, self.best.separable)
        return problem, problem.make_fit(models.coefficients.mean(1), models.intercepts.mean(1))

    def _fit_all_rows(self) -> TuningResult:
        """Solve on all rows and bins, which determines the radius and the penalty."""
        report_progress("Fitting the additive model")
        best, stumps, separable = self.best, self.merged.original, self.best.separable
        spread = self.merged.spread_coefficients(best.models.coefficients)
        models = best.models.change_atoms(stumps, spread, self.row_weights)
        problem, fit = self._average_models(models)
        fit = problem.minimize_gap(fit, RELATIVE_GAP * get_loss_scale(best.loss) / 2)
        radius = separable.compute_radius(fit.coefficients, problem.masses)
        if stumps.is_tiny:  # three digits do not depend on the solver's rounding errors
            radius = float(f"{radius:.3g}")
        penalty = 2 * radius * separable.strength
        history = [
            (radius, penalty, *record[2:]) if record[:2] == (best.radius, best.penalty) else record
            for record in self.evaluator.history
        ]
        log_weights = separable.compute_log_weights(fit.coefficients, problem.masses)
        best = replace(best, radius=radius, penalty=penalty, models=models)
        return TuningResult(best, history, log_weights)

"""One round's fit to a table."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from explorer.active.method import PoolError
from explorer.active.mixture.pool_error import combine_errors, estimate_error_rate, mix_with_chance
from explorer.active.mixture.predictor import Predictor
from explorer.active.mixture.reliability import Reliability
from explorer.arrays import Bools, Floats, Ints
from explorer.threads import limit_blas_threads

if TYPE_CHECKING:
    from explorer.active.mixture.pool import TablePool

CHUNK_ROW_COUNT = 4096  # bounds the memory of a prediction
_MIN_MODEL_SHARE = 0.2  # a fit without skill on new rows still recalls the labeled ones


@dataclass(frozen=True, eq=False)
class MixtureEstimate:
    """The `Estimate` of `method="mixture"`. It has an `error`, and its `risk` is NaN."""

    pool: TablePool
    nominal_predictor: Predictor  # calibrated on the held-out scores alone
    reliability: Reliability
    rows: Ints  # the labeled rows
    codes: Ints  # their classes, as the model numbers them

    resolution = 0
    risk = math.nan

    @cached_property
    def predictor(self) -> Predictor:
        """`nominal_predictor`, averaged over the hypotheses of `reliability`."""
        model_share = max(self.reliability.mean, _MIN_MODEL_SHARE)
        return replace(self.nominal_predictor, model_share=model_share)

    @property
    def weights(self) -> dict[str, float]:
        """The mixture's weight of each atom."""
        weights, estimator = self.predictor.model.weights, self.pool.estimator
        if estimator is None:
            return weights
        share = weights.get(estimator.name, 0.0)  # 0 in a round with too few labels for it
        return {estimator.name: share, "Built-in mixture": 1 - share}

    @property
    def error(self) -> PoolError:
        """The share of the pool's rows that are misclassified, with its interval."""
        return self._summary[0]

    @property
    def active_mass(self) -> float:
        return self._summary[1]

    @property
    def band_width(self) -> float:
        return self._summary[2]

    @limit_blas_threads()
    def compute_scores(self, rows: Ints) -> Floats:
        """Return the model's scores for the pool's `rows`."""
        model, pool = self.predictor.model, self.pool
        chunks = (rows[start:][:CHUNK_ROW_COUNT] for start in range(0, len(rows), CHUNK_ROW_COUNT))
        scores = [model.compute_scores(pool.embed_rows(c), pool.select_cells(c)) for c in chunks]
        return np.vstack([model.held_out_scores[:0], *scores])

    def classify_rows(self, rows: Ints) -> tuple[Floats, Bools]:
        """Return `probability` and `active` for the pool's `rows`, which are positions."""
        predictor = self.predictor
        probability = predictor.compute_probability(self.compute_scores(np.asarray(rows, int)))
        return predictor.select_targets(probability), predictor.find_active(probability)

    def probability(self, points: Floats) -> Floats:
        return self.classify_rows(self.pool.get_rows(points))[0]

    def active(self, points: Floats) -> Bools:
        return self.classify_rows(self.pool.get_rows(points))[1]

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        lower, upper = self.predictor.compute_band(self.compute_scores(self.pool.get_rows(points)))
        return self.predictor.select_targets(lower), self.predictor.select_targets(upper)

    @cached_property
    def _summary(self) -> tuple[PoolError, float, float]:
        predictor, sample = self.predictor, self.pool.reference_rows
        scores = self.compute_scores(sample)
        is_active = predictor.find_active(predictor.compute_probability(scores))
        lower, upper = predictor.compute_band(scores[is_active])
        width = float((upper - lower).mean()) if is_active.any() else 0.0
        error = self._estimate_error(scores[~np.isin(sample, self.rows)])
        return error, float(is_active.mean()), width

    def _estimate_error(self, unlabeled_scores: Floats) -> PoolError:
        predictor, row_count = self.predictor, len(self.pool.points)
        labels = predictor.classes[self.codes]
        wrong_count = np.count_nonzero(
            predictor.predict_with_error_chances(self.compute_scores(self.rows))[0] != labels
        )
        if not len(unlabeled_scores):  # every reference row is labeled
            others = np.setdiff1d(np.concatenate(self.pool.blocks), self.rows, assume_unique=True)
            unlabeled_scores = self.compute_scores(others[:CHUNK_ROW_COUNT])
        rates = 0.5 / (len(self.rows) + 1), 0.0, 1.0  # with one class, the limits claim nothing
        if len(unlabeled_scores) and len(predictor.classes) > 1:
            rates = self._estimate_unlabeled_rates(unlabeled_scores)
        return combine_errors(int(wrong_count), rates, row_count - len(self.rows), row_count)

    def _estimate_unlabeled_rates(self, scores: Floats) -> tuple[float, float, float]:
        nominal, alpha = self.nominal_predictor, self.predictor.config.alpha
        held_out_scores = nominal.model.held_out_scores.astype(float)
        predicted, chances = nominal.predict_with_error_chances(held_out_scores)
        is_wrong = predicted != nominal.classes[self.codes]
        pool_chances = nominal.predict_with_error_chances(scores)[1]
        value, lower, upper = estimate_error_rate(chances, is_wrong, pool_chances, alpha)
        # The only label of a class is always wrong when it is held out, however distinct the class.
        lower = max(0, lower - np.count_nonzero(np.bincount(self.codes) == 1) / len(self.codes))
        frequencies = np.zeros(nominal.class_count)
        frequencies[nominal.classes] = nominal.frequencies
        chance_rate = 1 - frequencies[self.predictor.predict_with_error_chances(scores)[0]].mean()
        rates = value, float(lower), upper
        value, lower, upper = mix_with_chance(
            rates, chance_rate, len(self.codes), self.reliability, alpha
        )
        # A copy of a labeled row may share its label, and is then easier than any held-out row.
        is_copy = np.isin(self.pool.reference.hashes, self.pool.embed_rows(self.rows).hashes)
        is_copy = is_copy[~np.isin(self.pool.reference_rows, self.rows)]
        return value, lower * (1 - np.count_nonzero(is_copy) / max(1, len(is_copy))), upper

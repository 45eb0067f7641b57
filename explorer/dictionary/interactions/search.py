"""The greedy search for products of stumps: Newton boosting from each fold's additive fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.fold_fits import FoldFits
from explorer.dictionary.folds import FOLD_COUNT
from explorer.dictionary.interactions.products import Booster, Dataset, make_executor
from explorer.progress import report_progress

ROUNDS_PER_STEP, MAX_STEPS = 5, 200
RELATIVE_TOLERANCE = 3e-3  # of the validation loss, for each step of the last quarter
MAX_WINDOWS_BEHIND = 3  # a search that needs longer to reach the best loss is stopped
ACCELERATION, MAX_RATE_FACTOR = 0.02, 2.4  # a long search means little noise, so its steps grow
MAX_TOTAL_BINS = 100_000  # bounds the histograms of a wide table
COMMON_PARAMETERS = {
    "objective": "none",
    "learning_rate": 0.25,
    "max_delta_step": 4,  # a Newton step overshoots where a class is rare
    "min_data_in_leaf": 0,  # leaves are limited by their curvature, which respects sample weights
    "min_data_in_bin": 1,
    "min_data_per_group": 5,
    "cat_smooth": 1,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class SearchStrategy:
    additive_share: float  # of the additive score that the search starts from
    leaf_factor: float  # leaves of a tree, over the fourth root of the row count
    parameters: dict[str, Any]  # curvatures are in units of one row's


def _list_strategies(fits: FoldFits) -> list[SearchStrategy]:
    # An additive fit that is far better on its training rows hides the signal from the search.
    training_loss = fits.loss(fits.y, fits.scores[-1], fits.binned.row_weights).value
    validation_loss = fits.expand_validation_loss(fits.stack_validation_rows(fits.scores)).value
    share = float(np.clip(training_loss / (validation_loss + 1e-12), 0.3, 0.9))
    # The best thresholds find sharp rules, and add little noise to a nearly additive model.
    best = {"min_sum_hessian_in_leaf": 5, "lambda_l2": 2, "max_cat_to_onehot": 2**16}
    # Random thresholds average to smooth surfaces, which can replace most of the additive model.
    random = {"min_sum_hessian_in_leaf": 1, "lambda_l2": 1, "extra_trees": True}
    return [SearchStrategy(share, 2.7, best), SearchStrategy(0.4, 3.4, random)]


class FoldSearch:
    """One booster. It sees all rows, but those outside its training set have weight zero."""

    def __init__(self, fits: FoldFits, booster: Booster, weights: Floats, start: Floats) -> None:
        self.fits, self.booster, self.weights, self.start = fits, booster, weights, start
        self.product_scores, self.round_count = np.zeros_like(start), 0

    def _compute_derivatives(self, scores: Floats, _: Dataset) -> tuple[Floats, Floats]:
        scores = self.start + scores.reshape(self.start.shape)
        expansion = self.fits.loss(self.fits.y, scores, self.weights)
        self.round_count += 1
        gradient = min(1 + ACCELERATION * self.round_count, MAX_RATE_FACTOR) * expansion.gradient
        return gradient.squeeze(), np.maximum(expansion.hessian_diagonal, 0).squeeze()

    def _store_scores(self, scores: Floats, _: Dataset) -> tuple[str, float, bool]:
        self.product_scores = scores.reshape(self.start.shape).copy(order="F")
        return "", 0.0, False

    def run_step(self) -> None:
        for _ in range(ROUNDS_PER_STEP):
            self.booster.update(fobj=self._compute_derivatives)
        self.booster.eval_train(self._store_scores)  # the public access to the training scores

    def release_booster(self) -> Booster:
        """Return the trees, without the training rows and the histograms."""
        return Booster(model_str=self.booster.model_to_string())


class StrategySearch:
    """The boosters of one strategy, which stop together when their validation loss levels off."""

    def __init__(
        self, fits: FoldFits, strategy: SearchStrategy, dataset: Dataset, seed: int
    ) -> None:
        self.fits, self.strategy, self.dataset, self.seed = fits, strategy, dataset, seed
        self.folds = [self._make_fold(k, train) for k, (train, _) in enumerate(fits.folds)]
        self.losses = list[float]()

    def _make_fold(self, index: int, weights: Floats) -> FoldSearch:
        fits, strategy = self.fits, self.strategy
        parameters = (self.dataset.params or {}) | strategy.parameters | {"seed": self.seed + index}
        parameters["num_leaves"] = int(strategy.leaf_factor * fits.observation_count**0.25)
        start = np.asfortranarray(fits.shrink_scores(index, strategy.additive_share))
        weights = weights * fits.observation_count / fits.mean_curvature
        return FoldSearch(fits, Booster(parameters, self.dataset), weights, start)

    def add_all_rows(self) -> None:
        self.folds.append(self._make_fold(len(self.folds), self.fits.binned.row_weights))

    def compute_validation_scores(self) -> Floats:
        return self.fits.stack_validation_rows([f.start + f.product_scores for f in self.folds])

    def is_converged(self, best_loss: float) -> bool:
        window = 1 + len(self.losses) // 4
        if len(self.losses) <= window:
            return False
        gain, deficit = self.losses[-1 - window] - self.losses[-1], self.losses[-1] - best_loss
        return gain <= max(RELATIVE_TOLERANCE * window * best_loss, deficit / MAX_WINDOWS_BEHIND)


def search_products(fits: FoldFits, max_order: int | None, seed: int) -> list[StrategySearch]:
    """Run every strategy on every fold until it converges."""
    dataset = _make_dataset(fits, max_order)
    searches = active = [StrategySearch(fits, s, dataset, seed) for s in _list_strategies(fits)]
    with make_executor() as executor:
        for step in range(MAX_STEPS):
            report_progress("Searching for interactions", step * ROUNDS_PER_STEP)
            list(executor.map(FoldSearch.run_step, [f for search in active for f in search.folds]))
            for search in active:
                scores = search.compute_validation_scores()
                search.losses.append(fits.expand_validation_loss(scores).value)
            best_loss = min(search.losses[-1] for search in searches)
            if not (active := [search for search in active if not search.is_converged(best_loss)]):
                break
    return searches


def extend_to_all_rows(fits: FoldFits, searches: list[StrategySearch]) -> None:
    """Repeat each search on all rows, unless its folds are many and train on every row."""
    if len(fits.folds) >= FOLD_COUNT and np.all(sum(train for train, _ in fits.folds)):
        return
    for search in searches:
        search.add_all_rows()
    step_count = max(len(search.losses) for search in searches)
    with make_executor() as executor:
        for step in range(step_count):
            report_progress("Fitting the interactions", step, step_count)
            folds = [search.folds[-1] for search in searches if step < len(search.losses)]
            list(executor.map(FoldSearch.run_step, folds))


def _make_dataset(fits: FoldFits, max_order: int | None) -> Dataset:
    """Return the bin indices, with the parameters that all boosters share."""
    binned, (row_count, output_count) = fits.binned, fits.y.shape
    max_bins = MAX_TOTAL_BINS // len(binned.bins)
    parameters = {"num_class": output_count, "max_depth": max_order or -1}
    return Dataset(
        np.array(binned.codes, np.float32).T,
        np.zeros(row_count),
        categorical_feature=[k for k, bins in enumerate(binned.bins) if not bins.is_ordered],
        params=COMMON_PARAMETERS | parameters | {"max_bin": int(np.clip(max_bins, 15, 255))},
    ).construct()

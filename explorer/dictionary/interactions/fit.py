"""The second stage of a fit: search for products, keep them if validated, and describe them."""

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.additive.fold_fits import FoldFits
from explorer.dictionary.additive.model import AdditiveFit
from explorer.dictionary.interactions.effects import decompose_score
from explorer.dictionary.interactions.products import ProductSum
from explorer.dictionary.interactions.search import FoldSearch, extend_to_all_rows, search_products
from explorer.dictionary.interactions.selection import select_mixture
from explorer.dictionary.table_model import TableModel
from explorer.progress import report_progress

MAX_PAIRED_COLUMNS = 12


def fit_products(
    fit: AdditiveFit, fits: FoldFits, max_order: int | None, seed: int
) -> tuple[TableModel, float] | None:
    """Return the model with products and its validation loss, or None if they do not help."""
    searches, binned = search_products(fits, max_order, seed), fits.binned
    candidates = [fits.stack_validation_rows(fits.scores)]
    candidates += [search.compute_validation_scores() for search in searches]
    if not (selection := select_mixture(fits, np.array(candidates))):
        return None
    weights, cv_loss = selection
    share = float(weights @ [1, *(search.strategy.additive_share for search in searches)])
    kept = [pair for pair in zip(searches, weights[1:], strict=True) if pair[1]]
    extend_to_all_rows(fits, [search for search, _ in kept])
    report_progress("Describing the interactions")
    folds = [fold for search, _ in kept for fold in search.folds]
    fold_weights = np.array([weight / len(s.folds) for s, weight in kept for _ in s.folds])
    product_scores = np.tensordot(fold_weights, [fold.product_scores for fold in folds], 1)
    columns = _select_columns(fits, folds, fold_weights)
    effects = decompose_score(fits, share, product_scores, columns)
    boosters = [fold.release_booster() for fold in folds]
    products = ProductSum(binned.column_indices, binned.bins, boosters, fold_weights)
    additive = fit.model.rescale_output((1 - share) * fit.model.intercept, share)
    return TableModel(additive, products, effects), cv_loss


def _select_columns(fits: FoldFits, folds: list[FoldSearch], fold_weights: Floats) -> list[int]:
    """Return the columns whose stumps reduced the training loss most, in the table's order."""
    gains = fold_weights @ np.array([fold.booster.feature_importance("gain") for fold in folds])
    column_gains = np.bincount(fits.binned.column_indices, gains)
    best = np.argsort(-column_gains, kind="stable")[:MAX_PAIRED_COLUMNS]
    return sorted(best[column_gains[best] > 0].tolist())

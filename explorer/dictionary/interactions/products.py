"""A sum of products of stumps, stored as LightGBM's trees: each leaf is one product."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

from explorer.arrays import Floats
from explorer.dictionary.additive.binning import FeatureBins

try:
    from lightgbm import Booster, Dataset
except OSError as error:
    raise OSError(
        "The search for interactions needs the OpenMP runtime. Run `brew install libomp` on macOS "
        "or `apt install libgomp1` on Linux, or fit an additive model with max_order=1."
    ) from error

__all__ = ["Booster", "Dataset", "ProductSum", "make_executor"]


def _silence_lightgbm() -> None:
    """LightGBM's log level is thread-local, and is set by any call that takes parameters."""
    Dataset(np.eye(2), params={"verbose": -1, "num_threads": 1}).construct()


def make_executor() -> ThreadPoolExecutor:
    """Return as many threads as scikit-learn would use. Each runs one booster at a time."""
    return ThreadPoolExecutor(_openmp_effective_n_threads(), initializer=_silence_lightgbm)


@dataclass(frozen=True)
class ProductSum:
    """Σ weight · booster, on the bin indices of a table."""

    column_indices: Sequence[int]  # of each binning
    bins: Sequence[FeatureBins]
    boosters: list[Booster]
    weights: Floats

    def rescale_output(self, scale: float) -> ProductSum:
        return replace(self, weights=scale * self.weights)

    def compute_scores(self, table: pd.DataFrame) -> Floats:
        codes = np.empty((len(table), len(self.bins)), np.float32)
        for k, (index, bins) in enumerate(zip(self.column_indices, self.bins, strict=True)):
            bin_indices = np.arange(len(bins.masses), dtype=float)[:, None]
            codes[:, k] = bins.evaluate_effects(table.iloc[:, index], bin_indices)[:, 0].round()

        def evaluate_booster(booster: Booster, weight: float) -> Floats:
            scores = np.asarray(booster.predict(codes, raw_score=True, num_threads=1))
            return weight * scores.reshape(len(codes), -1)

        with make_executor() as executor:
            return np.asarray(sum(executor.map(evaluate_booster, self.boosters, self.weights)))

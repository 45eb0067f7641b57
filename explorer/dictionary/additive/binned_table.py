"""The binned training rows, and the conversion of coefficients to an additive model on them."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from joblib import cpu_count

from explorer.arrays import Floats
from explorer.dictionary.additive.binning import BinCodes, FeatureBins, bin_column
from explorer.dictionary.additive.stumps import TableStumps
from explorer.dictionary.additive.terms import AdditiveModel, AdditiveTerm
from explorer.progress import report_progress

TOTAL_BIN_BUDGET = 10_000  # divided among the columns
MAX_SERIAL_ROWS = 20_000  # the columns of a longer table are binned in parallel


@dataclass(frozen=True)
class BinnedTable:
    column_names: list[Hashable]
    row_weights: Floats  # positive, with sum 1
    column_indices: Sequence[int]  # of each binning; ordered binnings are first
    bins: Sequence[FeatureBins]
    codes: Sequence[BinCodes]

    @classmethod
    def from_table(cls, table: pd.DataFrame, row_weights: Floats, max_cells: int) -> BinnedTable:
        budget = TOTAL_BIN_BUDGET // table.shape[1]
        task = partial(bin_column, row_weights=row_weights, max_cells=max_cells, bin_budget=budget)
        columns, binnings = (column for _, column in table.items()), []
        is_parallel = len(table) > MAX_SERIAL_ROWS
        with ThreadPoolExecutor(min(cpu_count(), 8) if is_parallel else 1) as executor:
            results = (
                executor.map(task, columns, buffersize=16) if is_parallel else map(task, columns)
            )
            for index, result in enumerate(results):
                report_progress("Binning the columns", index + 1, table.shape[1])
                binnings += [(index, *binning) for binning in result]
        binnings.sort(key=lambda binning: not binning[1].is_ordered)
        indices, bins, codes = zip(*binnings, strict=True) if binnings else ((), (), ())
        return cls(list(table.columns), row_weights, indices, bins, codes)

    @cached_property
    def stumps(self) -> TableStumps:
        return TableStumps(self.bins, self.codes)

    def build_model(self, coefficients: Floats, intercept: Floats) -> tuple[AdditiveModel, Floats]:
        """Return the model with centered terms, and the variance of each column's effect."""
        stumps, terms, variances = self.stumps, [], np.zeros(len(self.column_names))
        bin_values = np.split(stumps.compute_bin_values(coefficients).T, stumps.starts[1:])
        bin_weights = np.split(stumps.sum_by_bin(self.row_weights), stumps.starts[1:])
        for k, column_index in enumerate(self.column_indices):
            mean = bin_weights[k] @ bin_values[k]
            intercept = intercept + mean
            terms.append(AdditiveTerm(column_index, self.bins[k], bin_values[k] - mean))
            variances[column_index] += (bin_weights[k] @ terms[k].effects ** 2).sum()
        return AdditiveModel(self.column_names, terms, intercept), variances

"""An additive model: an intercept and one function of each binning."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

import numpy as np
import pandas as pd

from explorer.arrays import Floats
from explorer.dictionary.additive.binning import FeatureBins


@dataclass(frozen=True)
class AdditiveTerm:
    column_index: int
    bins: FeatureBins
    effects: Floats  # shape (n_bins, n_outputs)


@dataclass(frozen=True)
class AdditiveModel:
    """intercept + Σ terms, where each term has mean zero on the training rows."""

    column_names: list[Hashable]
    terms: list[AdditiveTerm]
    intercept: Floats

    def compute_scores(self, table: pd.DataFrame) -> Floats:
        scores = np.tile(self.intercept, (len(table), 1))
        for term in self.terms:
            scores += term.bins.evaluate_effects(table.iloc[:, term.column_index], term.effects)
        return scores

    def rescale_output(self, center: float | Floats, scale: float) -> AdditiveModel:
        terms = [replace(term, effects=scale * term.effects) for term in self.terms]
        return AdditiveModel(self.column_names, terms, center + scale * self.intercept)

    def tabulate_shapes(self, output_names: Sequence[Hashable]) -> dict[Hashable, pd.DataFrame]:
        """Return the effect of each non-constant column at its knots."""
        shapes, get_index = {}, attrgetter("column_index")
        for index, (*terms,) in groupby(sorted(self.terms, key=get_index), get_index):
            knots = terms[0].bins.list_knots()
            if len(terms) > 1:  # the extra row is for a missing value
                knots = knots.reindex(range(len(knots) + 1))
            effects = [term.bins.evaluate_effects(knots, term.effects) for term in terms]
            shape = pd.DataFrame(np.sum(effects, axis=0), columns=list(output_names))
            shape.insert(0, "value", knots, allow_duplicates=True)
            shapes[self.column_names[index]] = shape
        return shapes

"""A fitted score on a table: how it is evaluated, and how it is described to a user."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from explorer.arrays import Floats
from explorer.dictionary.additive.terms import AdditiveModel
from explorer.dictionary.interactions.effects import ScoreEffects

if TYPE_CHECKING:
    from explorer.dictionary.interactions.products import ProductSum


@dataclass(frozen=True)
class TableModel:
    """The score is `additive` + `products`."""

    additive: AdditiveModel
    products: ProductSum | None
    effects: ScoreEffects

    def compute_scores(self, table: pd.DataFrame) -> Floats:
        scores = self.additive.compute_scores(table)
        return scores + self.products.compute_scores(table) if self.products else scores

    def rescale_output(self, center: float, scale: float) -> TableModel:
        return TableModel(
            self.additive.rescale_output(center, scale),
            self.products and self.products.rescale_output(scale),
            self.effects.rescale_output(center, scale),
        )

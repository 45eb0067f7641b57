"""An estimate that each round overwrites on its active set alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.active.polynomials import PiecewisePolynomial, take_rows
from explorer.arrays import Bools, Floats
from explorer.problems.dyadic import DyadicCells, encode_cells


@dataclass(frozen=True)
class Layer:
    """One round's η̂, with the band [η̂ − lower_margins, η̂ + upper_margins] on each cell."""

    function: PiecewisePolynomial
    lower_margins: Floats
    upper_margins: Floats


@dataclass(frozen=True, eq=False)
class LayeredEstimate:
    layers: tuple[Layer, ...]
    active_cells: DyadicCells
    active_mass: float
    band_width: float

    @property
    def resolution(self) -> int:
        return self.layers[-1].function.cells.level

    def evaluate_eta(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Return η̂ and the band's lower and upper limits, before clipping to [−1, 1]."""
        return evaluate_layers(self.layers, points)

    def probability(self, points: Floats) -> Floats:
        return _convert_to_probability(self.evaluate_eta(points)[0])

    def band(self, points: Floats) -> tuple[Floats, Floats]:
        _, lower, upper = self.evaluate_eta(points)
        return _convert_to_probability(lower), _convert_to_probability(upper)

    def active(self, points: Floats) -> Bools:
        return self.active_cells.find_points(points) >= 0


def evaluate_layers(layers: Sequence[Layer], points: Floats) -> tuple[Floats, Floats, Floats]:
    """Evaluate the latest layer that covers each point. Where none does, return η̂ = 0 ± 1."""
    eta = np.zeros(len(points))
    lower_margins = np.ones(len(points))
    upper_margins = np.ones(len(points))
    max_level = max(layer.function.cells.level for layer in layers)
    codes, remaining = encode_cells(points, max_level), np.arange(len(points))
    for layer in reversed(layers):
        cells = layer.function.cells
        cell = cells.find_codes(codes[remaining] >> cells.dimension * (max_level - cells.level))
        covered = cell >= 0
        rows, cell, remaining = remaining[covered], cell[covered], remaining[~covered]
        eta[rows] = layer.function.evaluate(cell, take_rows(points, rows))
        lower_margins[rows] = layer.lower_margins[cell]
        upper_margins[rows] = layer.upper_margins[cell]
    return eta, eta - lower_margins, eta + upper_margins


def _convert_to_probability(eta: Floats) -> Floats:
    return np.asarray((1 + eta.clip(-1, 1)[:, None]) / 2)

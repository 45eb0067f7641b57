"""Data-driven selection of the resolution level (section 2.5.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.active.constants import CalibratedConstants, PrintedConstants
from explorer.active.domains import Box, Pool
from explorer.active.polynomials import Basis
from explorer.active.projection import Projection, ladder
from explorer.arrays import Floats, Ints, Numbers
from explorer.problems.dyadic import DyadicCells


@dataclass(frozen=True)
class LepskiComparison:
    """The comparison (2.5.4): m̂ is the coarsest level that no finer one contradicts."""

    levels: Ints
    gaps: Floats  # gaps[i, j] = ‖η̂_j − η̂_i‖∞ for j > i, and 0 elsewhere
    thresholds: Floats  # K₁·t·√(2^(dl)·l/N) at each level l

    @property
    def chosen(self) -> int:
        return int(self.levels[np.argmax((self.gaps <= self.thresholds).all(axis=1))])


def lepski(fits: Sequence[Projection], points: Floats, constant: float) -> LepskiComparison:
    """Compare fits of increasing level at the sample `points`. `constant` is K₁·t.

    Differences in a cell are rescaled from its label count to N·2^(−dl), so that one constant
    applies to every Π.
    """
    levels = np.array([fit.level for fit in fits])
    uniform_counts = max(len(points), 1) * 0.5 ** (points.shape[1] * levels)
    values = np.empty((len(fits), len(points)))
    gaps = np.zeros((len(fits), len(fits)))
    for index, fit in enumerate(fits):
        cell = fit.function.cells.find_points(points)
        values[index] = fit.function.evaluate(cell, points)
        weights = np.sqrt(fit.counts[cell] / uniform_counts[index])
        differences = np.abs(values[:index] - values[index]) * weights
        gaps[:index, index] = differences.max(axis=1, initial=0)
    return LepskiComparison(levels, gaps, constant * np.sqrt(levels.clip(1) / uniform_counts))


def compare_pilot_levels(
    domain: Box | Pool,
    basis: Basis,
    points: Floats,
    labels: Numbers,
    constants: CalibratedConstants | PrintedConstants,
    min_level: int = 0,
) -> LepskiComparison:
    """Apply `lepski` to the projections of a sample from Π, at the levels that (2.5.3) allows."""
    grid = DyadicCells.make_grid(domain.dimension, min_level)
    max_ratio = constants.get_max_coefficients_per_label(len(labels))
    fits = ladder(domain, grid[domain.compute_mass(grid) > 0], basis, points, labels, max_ratio)
    return lepski(list(fits), points, constants.get_lepski_constant(basis))

"""Algorithms 1 and 2 as printed, with every unnamed constant equal to 1."""

import math
from dataclasses import dataclass

import numpy as np

from explorer.active.constants import PrintedConstants
from explorer.active.cover import regular_cover
from explorer.active.domains import Box, Pool
from explorer.active.layered import Layer, LayeredEstimate
from explorer.active.method import LabeledData, MethodConfig, Sites
from explorer.active.polynomials import Basis
from explorer.active.projection import ladder
from explorer.active.selection import LepskiComparison, compare_pilot_levels
from explorer.problems.dyadic import DyadicCells

_SUB_LEVEL_COUNT = 4  # a polynomial's active set is resolved this many levels below the fit
_MAX_EXPONENT = 600  # of math.exp, which overflows above 709


@dataclass(frozen=True, eq=False)
class PrintedEstimate(LayeredEstimate):
    lepski: LepskiComparison  # the pilot's
    levels: tuple[int, ...]  # m_0, …, m_k
    density: float  # N_k: the labels used by this round's fit, per unit of Π

    @property
    def resolution(self) -> int:
        return self.levels[-1]

    @property
    def risk(self) -> float:
        """The bound that the band implies: an error on the active set costs at most δ."""
        return min(1.0, self.band_width) * self.active_mass


@dataclass(frozen=True)
class PrintedAlgorithm:
    """Fit each round's labels alone, with the half-width δ_k of the theorems."""

    domain: Box | Pool
    config: MethodConfig
    basis: Basis
    constants: PrintedConstants

    def update(self, previous: PrintedEstimate | None, data: LabeledData) -> PrintedEstimate:
        points, labels = data.points, data.signs
        levels: tuple[int, ...]
        if previous is None:
            # One half selects and the other fits, and m_0 ≥ 1 because τ_1 divides by it.
            start = len(labels) // 2
            comparison = compare_pilot_levels(
                self.domain, self.basis, points[:start], labels[:start], self.constants, 1
            )
            region = DyadicCells.make_grid(self.domain.dimension, comparison.chosen)
            region = region[self.domain.compute_mass(region) > 0]
            levels, density = (region.level,), float(len(labels) - start)
        elif len(previous.active_cells):
            start, comparison, region = data.round_start, previous.lepski, previous.active_cells
            levels = (*previous.levels, region.level)
            density = (len(labels) - start) / previous.active_mass
        else:
            return previous
        fit = next(ladder(self.domain, region, self.basis, points[start:], labels[start:], 0))
        half_width, has_labels = self._compute_half_width(levels, density), fit.counts > 0
        # Line 17 of Algorithm 1, or 18 of Algorithm 2.
        extrapolated = fit.level**2 // levels[-2] if self.basis.degree and previous else 0
        active = regular_cover(
            self.domain,
            fit.function,
            np.where(has_labels, half_width, np.inf),  # a cell with no label stays active
            self.config.threshold,
            min_level=max(fit.level + 1, extrapolated),
            max_level=fit.level + (_SUB_LEVEL_COUNT if self.basis.degree else 0),
            max_mass_ratio=max(1, self.constants.cover * math.log(self.config.budget)),
        )
        widths = np.full(np.count_nonzero(has_labels), half_width)
        layers = previous.layers if previous else ()
        return PrintedEstimate(
            layers=(*layers, Layer(fit.function[has_labels], widths, widths)),
            active_cells=active,
            active_mass=float(self.domain.compute_mass(active).sum()),
            band_width=half_width,
            lepski=comparison,
            levels=levels,
            density=density,
        )

    def propose(
        self, estimate: PrintedEstimate, queried: Sites, max_count: int, rng: np.random.Generator
    ) -> Sites:
        cells = estimate.active_cells
        log_density = math.log(max(estimate.density, 2)) * cells.level / estimate.resolution
        density = math.exp(min(log_density, _MAX_EXPONENT))  # N_(k−1)^τ
        count = max(1, min(max_count, math.floor(density * estimate.active_mass + 1e-6)))
        return self.domain.sample_cells(cells, count, queried, rng)

    def _compute_half_width(self, levels: tuple[int, ...], density: float) -> float:
        dimension = self.domain.dimension
        omega = 2 + dimension / (2 * self.constants.min_regularity)
        exponent = omega * levels[-1] / levels[0]
        log_factor = exponent * math.log(math.log(self.config.budget / self.config.alpha))
        noise = math.sqrt(2 ** (dimension * levels[-1]) / max(density, 1))
        return self.constants.band_scale * math.exp(min(log_factor, _MAX_EXPONENT)) * noise

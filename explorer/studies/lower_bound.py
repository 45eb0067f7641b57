"""Plot data of a lower-bound family: a planar slice of a member, and the bounds by budget."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.theory import ConditionCheck, HypercubeFamily, LowerBoundFamily
from explorer.theory.conditions import checklist, list_proved_bounds
from explorer.theory.lower_bound import select_family
from explorer.theory.support import INNER_RADIUS, OUTER_RADIUS, make_lattice

MAX_DETAIL_CELLS = (32, 12, 12)  # per side of the detail view, for d = 1, 2, 3
MAX_LINE_CELLS = 64
PIXELS_PER_SIDE = 160
CURVE_BUDGETS = tuple(round(10 ** (step / 8)) for step in range(8, 65))
MAX_CURVE_BUMPS = 2**13  # finer grids are too slow to build interactively


@dataclass(frozen=True, eq=False)
class FamilySlice:
    """P_σ on the (x₁, x₂) plane through the cell centers of one layer in x₃.

    Lengths are in cells. For d = 1 the values are constant in x₂.
    """

    family: LowerBoundFamily
    signs: Ints
    layer: int = 0

    @cached_property
    def overview_cell_count(self) -> int:
        """The side of a window that contains S, the gap and part of A₀."""
        side = self.family.cells_per_side
        return side if self._count_cells_to_far_set(3) > side else self._count_cells_to_far_set(2)

    @cached_property
    def detail_cell_count(self) -> int:
        """The side of a window that resolves individual bumps."""
        width = int(self.family.support.cells.max()) + 2
        return min(width, MAX_DETAIL_CELLS[self.family.dimension - 1], self.family.cells_per_side)

    @property
    def x_range(self) -> tuple[float, float]:
        """The extent of the detail window along either axis."""
        return 0, self.detail_cell_count / self.family.cells_per_side

    y_range = x_range

    @cached_property
    def line(self) -> Floats:
        """Points along x₁ through the first row of bumps, 32 per cell."""
        cell_count = min(self._count_cells_to_far_set(1.4), self.family.cells_per_side)
        cell_count = cell_count if cell_count <= MAX_LINE_CELLS else self.detail_cell_count
        x = (np.arange(32 * cell_count) + 0.5) / 32
        return self._embed_points(np.column_stack([x, np.full_like(x, 0.5)]))

    def compute_region_image(self) -> Ints:
        """Return an image of the overview window: 1 on S, 2 on A₀ and 0 in the gap."""
        support, side = self.family.support, min(self.overview_cell_count, PIXELS_PER_SIDE)
        points = self._make_square_grid(self.overview_cell_count, side)
        regions: Ints = (support.find_bump_index(points) >= 0) + 2 * support.is_in_far_set(points)
        return regions.reshape(-1, side)

    def compute_eta_image(self) -> Floats:
        """Return an image of η_σ/a in the detail window."""
        side = PIXELS_PER_SIDE if self.family.dimension > 1 else 4 * PIXELS_PER_SIDE
        points = self._make_square_grid(self.detail_cell_count, side)
        return self.compute_scaled_eta(points).reshape(-1, side)

    def compute_outlines(self) -> dict[str, Floats]:
        """Return the centers and sides of the edges of the annuli in the detail window."""
        centers = self._make_square_grid(self.detail_cell_count, self.detail_cell_count)
        centers = np.tile(centers[self.family.support.find_bump_index(centers) >= 0], (2, 1))
        widths = np.repeat([2 * INNER_RADIUS, 2 * OUTER_RADIUS], len(centers) // 2)
        widths /= self.family.cells_per_side
        if self.family.dimension == 1:
            y, heights = np.outer([1 / 2, 1 / 8], np.full(len(centers), self.x_range[1]))
        else:
            y, heights = centers[:, 1], widths
        return {"x": centers[:, 0], "y": y, "width": widths, "height": heights}

    def compute_scaled_eta(self, points: Floats) -> Floats:
        """Return η_σ/a at `points`."""
        return self.family.eta(points, self.signs) / self.family.height

    def find_bump_index(self, x: float, y: float | None = None) -> int:
        """Return the index of the bump at (x, y), or −1. If `y` is None, the point is on `line`."""
        side = self.family.cells_per_side
        position = np.array([[x * side, 0.5 if y is None else y * side]])
        if position.min() < 0 or position[0, 0] >= side:
            return -1
        return int(self.family.support.find_bump_index(self._embed_points(position))[0])

    def _count_cells_to_far_set(self, factor: float) -> int:
        """Return `factor` times the distance from the origin to A₀, in cells."""
        support = self.family.support
        return math.ceil(factor * (support.radius + support.gap_width) * support.cells_per_side)

    def _make_square_grid(self, cell_count: int, pixel_count: int) -> Floats:
        plane = make_lattice(pixel_count, min(self.family.dimension, 2))[:, ::-1]
        return self._embed_points((plane + 0.5) * cell_count / pixel_count)

    def _embed_points(self, plane: Floats) -> Floats:
        positions = np.column_stack([plane, np.full(len(plane), self.layer + 0.5)])
        return np.asarray(positions[:, : self.family.dimension] / self.family.cells_per_side)


@dataclass(frozen=True, eq=False)
class BoundCurves:
    """The Fano and Assouad bounds by budget, for the parameters of `family`. NaN if unproved."""

    family: HypercubeFamily
    budgets: Ints
    fano: Floats
    assouad: Floats
    fixed_grid: bool


def compute_bound_curves(
    family: HypercubeFamily,
    fixed_grid: bool = False,
    checks: dict[str, ConditionCheck] | None = None,
) -> BoundCurves:
    """Evaluate the bounds on each budget's own grid, or on that of `family` if `fixed_grid`.

    `checks` defaults to `checklist(family)`. The grid is also fixed where Theorem 2.6.1 does not
    vouch for the other grids.
    """
    proved_bounds = list_proved_bounds(checks or checklist(family))
    fixed_grid |= not (isinstance(family, LowerBoundFamily) and family.is_theorem_applicable)
    if fixed_grid:
        families = dict.fromkeys((*CURVE_BUDGETS, family.budget), family)
    else:
        assert isinstance(family, LowerBoundFamily)
        families = dict(_iterate_grids(family))
    budgets = sorted(families)
    fano, assouad = np.array([families[budget].compute_bounds(budget) for budget in budgets]).T
    for name, values in {"Fano": fano, "Assouad": assouad}.items():
        if name not in proved_bounds:
            values[:] = np.nan
    return BoundCurves(family, np.array(budgets), fano, assouad, fixed_grid)


def _iterate_grids(family: LowerBoundFamily) -> Iterator[tuple[int, LowerBoundFamily]]:
    """Yield (budget, the theorem's family for it) at both ends of each grid's range of budgets.

    The bounds hardly vary in between, so only `family.budget` is added.
    """
    parameters = family.dimension, family.smoothness, family.noise_exponent, family.holder_bound
    start, side, max_budget = (
        min(CURVE_BUDGETS[0], family.budget),
        2,
        max(CURVE_BUDGETS[-1], family.budget),
    )
    with suppress(ValueError):  # the next grid is too fine to build
        while start <= max_budget:
            selected = select_family(start, *parameters, min_side=side)
            end = min(selected.max_budget, max_budget)
            for budget in {start, end, min(max(family.budget, start), end)}:
                yield budget, selected
            if end >= family.budget and selected.bumps > MAX_CURVE_BUMPS:
                break
            start, side = end + 1, 2 * selected.cells_per_side

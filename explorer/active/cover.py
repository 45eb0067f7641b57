"""The regular approximation of the active set (Algorithm 2, line 18)."""

import numpy as np

from explorer.active.domains import Box, Pool
from explorer.active.polynomials import PiecewisePolynomial
from explorer.arrays import Floats
from explorer.problems.dyadic import DyadicCells, get_max_level

_MAX_SUB_CUBES = 4096


def regular_cover(
    domain: Box | Pool,
    function: PiecewisePolynomial,
    widths: Floats,
    threshold: float,
    min_level: int,
    max_level: int,
    max_mass_ratio: float,
) -> DyadicCells:
    """Return dyadic cells that contain every point where `function` ± `widths` meets `threshold`.

    Their level is the first in [`min_level`, `max_level`] at which their mass is at most
    `max_mass_ratio` times that of the set. Bounds on sub-cubes approximate the exact level sets.
    """
    child_count = 2**domain.dimension
    fit_level = function.cells.level
    max_level = min(max(min_level, max_level), get_max_level(domain.dimension))
    while True:
        mass = domain.compute_mass(function.cells)
        crossing = (function.compute_min_distance(threshold) <= widths) & (mass > 0)
        function, widths = function[crossing], widths[crossing]
        if function.cells.level >= max_level or len(widths) * child_count > _MAX_SUB_CUBES:
            break
        function, widths = function.split(), np.repeat(widths, child_count)

    sub_cubes, exact_mass = function.cells, mass[crossing].sum()
    for level in range(max(fit_level, min_level), sub_cubes.level):
        cover = sub_cubes.coarsen(level)
        if domain.compute_mass(cover).sum() <= max_mass_ratio * exact_mass:
            return cover
    return sub_cubes

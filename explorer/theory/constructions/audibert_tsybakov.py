"""The hypercube of Audibert and Tsybakov (2007), for labels at points drawn from Π.

A bump of height a = C·q^−β has mass q^−d, so it receives N·q^−d labels and needs about 1/a². Hence
q ∝ N^(1/(2β+d)). The noise condition allows m ∝ q^(d−βγ) bumps, and the risk is about a·m·q^−d.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.problems import Marginal
from explorer.theory import (
    ConditionCheck,
    CustomFamily,
    check_low_noise,
    check_strong_density,
    compute_holder_factor,
    smooth_step,
)

MAX_BUMP_COUNT = 2**16  # of a CustomFamily


def make_audibert_tsybakov_family(
    budget: int, dimension: int = 2, smoothness: float = 1, noise_exponent: float = 1
) -> CustomFamily:
    """Build the family that `budget` passive labels cannot distinguish. It needs βγ ≤ d.

    Parameters
    ----------
    budget, dimension, smoothness, noise_exponent : int or float
        N, d, β and γ.

    Returns
    -------
    CustomFamily
        Outside the bumps η = 0, which their noise condition on Π(0 < |η| ≤ t) allows.
    """
    scale = compute_holder_factor(smoothness, 1) / (2 * dimension) ** smoothness
    # q is the first power of two with room for 8 bumps and with Fano's α ≤ 1/16.
    min_level = math.ceil(3 / dimension)
    required_level = math.log2(256 / math.log(2) * scale**2 * budget) / (2 * smoothness + dimension)
    level = max(min_level, math.ceil(required_level))
    side, count_exponent = 2**level, dimension - smoothness * noise_exponent
    bump_count = max(8, int(8 * 2 ** ((level - min_level) * count_exponent)))
    if bump_count > MAX_BUMP_COUNT:
        raise ValueError(
            f"m = {bump_count:,} is too many bumps. Lower the budget, or raise β or γ."
        )
    block_level = math.ceil(math.log2(bump_count) / dimension)
    block = (2**block_level,) * dimension  # the cells at the origin, of which m have a bump

    def eta(points: Floats, signs: Ints) -> Floats:
        cells = (points * side).astype(int)
        indices = np.ravel_multi_index(tuple(cells.T), block, mode="clip")
        has_bump = (cells.max(axis=1) < block[0]) & (indices < bump_count)
        profile = smooth_step(2 * np.abs(points * side - cells - 0.5) - 0.5).prod(axis=1)
        heights = has_bump * signs.take(indices, mode="clip") * scale * side**-smoothness
        return np.asarray(heights * profile)

    # Π is uniform, except that a bump's cell has its mass on the plateau, of side 1/(2q).
    orthants, block_cells = (np.argwhere(np.ones(shape)) for shape in ((2,) * dimension, block))
    plateaus = block_cells[:bump_count, None] + 0.25 + orthants / 4
    parts = [  # of (corners, level, density)
        (plateaus.reshape(-1, dimension) / side, level + 2, 2**dimension),
        (block_cells[bump_count:] / side, level, 1),
        *((orthants[1:] / 2**shell, shell, 1) for shell in range(1, level - block_level + 1)),
    ]
    corners, levels, densities = zip(*parts, strict=True)
    cube_levels, cube_densities = np.repeat([levels, densities], list(map(len, corners)), axis=1)
    masses = cube_densities * 0.5 ** (dimension * cube_levels)
    marginal = Marginal(np.vstack(corners), cube_levels, masses)

    def check_support(family: CustomFamily) -> ConditionCheck:
        # c₀ is held to one limit at every N. Its sampled value is too noisy to test for growth.
        return replace(check_strong_density(family, 8.0**-dimension), is_class_constant=False)

    return CustomFamily(
        *(eta, marginal, bump_count, budget, smoothness, noise_exponent),
        sampling="passive",
        name="Audibert and Tsybakov",
        noise_bound=8 * 2 ** (-min_level * count_exponent) / scale**noise_exponent,
        density_bound=2**dimension,
        conditions={
            "Low noise": partial(check_low_noise, include_zero=False),
            "Regular support": check_support,
        },
    )

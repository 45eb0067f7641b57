"""The hypercube of Theorem 2.6.1, as a construction whose rate starts on its first grid."""

from dataclasses import replace

from explorer.theory import LowerBoundFamily


def make_thesis_family(
    budget: int, dimension: int = 2, smoothness: float = 1, noise_exponent: float = 1
) -> LowerBoundFamily:
    """Build the family that `budget` active labels cannot distinguish. It needs βγ ≤ d.

    The proof takes m = c·q^(d−βγ) for a constant c. `LowerBoundFamily.for_budget` has c = 1, and
    holds m at 8 until that is exceeded, which can take more than 10²⁰ labels. Where it would do so,
    this function selects the c that gives m = 8 on the coarsest grid.

    Parameters
    ----------
    budget, dimension, smoothness, noise_exponent : int or float
        N, d, β and γ.

    Returns
    -------
    LowerBoundFamily
        The family on the first grid with Fano's α ≤ 1/16.
    """
    family = LowerBoundFamily.for_budget(1, dimension, smoothness, noise_exponent)
    first_side, exponent = family.cells_per_side, dimension - smoothness * noise_exponent
    while budget > family.max_budget:
        side = 2 * family.cells_per_side
        bump_count = max(side**exponent, 8 * (side / first_side) ** exponent)
        family = replace(family, cells_per_side=side, bumps=int(bump_count * (1 + 1e-12)))
    return replace(family, budget=budget)

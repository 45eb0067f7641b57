"""L2 density estimation over a location family: problems (3.6.2) and (3.6.3)."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from explorer.arrays import Floats
from explorer.dictionary.location import LocationFamily
from explorer.dictionary.solvers.mixture import Mixture
from explorer.dictionary.solvers.solve import solve_quadratic
from explorer.problems.densities import KnownDensity


@dataclass(frozen=True)
class DensityFit:
    """A fitted density f_λ.

    Attributes
    ----------
    family : LocationFamily
        The atoms.
    mixture : Mixture
        The weights λ, the duality gap and the risk ‖f_λ‖² − 2·Pf_λ.
    """

    family: LocationFamily
    mixture: Mixture

    def pdf(self, x: ArrayLike) -> Floats:
        """Return f_λ at each value of `x`."""
        return self.family.mix(self.mixture.weights, x)


def estimate_density(
    family: LocationFamily,
    sample: ArrayLike,
    penalty: float = 0.0,
    sample_weight: ArrayLike | None = None,
    start: Mixture | None = None,
) -> DensityFit:
    """Minimize ‖f_λ‖² − 2·P_n f_λ + penalty·KL(λ ‖ μ) over the simplex: problem (3.6.3).

    Parameters
    ----------
    family : LocationFamily
        The atoms and the base measure μ.
    sample : array-like of shape (n_samples,)
        The observations that define P_n.
    penalty : float
        ε ≥ 0. The default, 0, gives the estimator of Theorem 3.6.1.
    sample_weight : array-like of shape (n_samples,), optional
        The relative weight of each observation.
    start : Mixture, optional
        A previous solution to warm-start from.

    Returns
    -------
    DensityFit

    Examples
    --------
    >>> family = LocationFamily.line(scale=0.1, low=0, high=1, size=3)
    >>> estimate_density(family, [0.0, 1.0, 1.0, 1.0]).mixture.weights.round(2).tolist()
    [0.15, 0.0, 0.85]
    """
    means = family.means(sample, sample_weight)
    mixture = solve_quadratic(family.gram, means, penalty, family.base, start=start)
    return DensityFit(family, mixture)


def population_density(
    family: LocationFamily, truth: KnownDensity, penalty: float = 0.0, start: Mixture | None = None
) -> DensityFit:
    """Minimize ‖f_λ − f*‖² + penalty·KL(λ ‖ μ) over the simplex: problem (3.6.2).

    Parameters
    ----------
    family : LocationFamily
        The atoms and the base measure μ.
    truth : KnownDensity
        The density f*, which is integrated by quadrature.
    penalty : float
        ε ≥ 0.
    start : Mixture, optional
        A previous solution to warm-start from.

    Returns
    -------
    DensityFit
    """
    nodes, node_weights, density = truth.quadrature
    return estimate_density(family, nodes, penalty, node_weights * density, start)

"""Problem (3.6.3) over atoms of many locations, scales and shapes, with a learned base measure.

Let f₀ be the mixture under the base measure. The norm is that of L2(dx/f₀), which is
dimensionless and weights each point by its inverse noise variance. Up to a constant,
‖f‖² − 2·P_n(f/f₀) is estimated by P_n(f/f₀ − 2)²: squared loss with atoms h/f₀ and response 2.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from explorer.arrays import Floats
from explorer.dictionary.density.binning import BinnedFolds, bin_sample
from explorer.dictionary.density.bounded import (
    AtomGroup,
    BoundedDensity,
    concatenate_weights,
    reweight_atoms,
)
from explorer.dictionary.density.normal import NormalMixture
from explorer.dictionary.density.penalty import cross_validate_penalty
from explorer.dictionary.density.pilot import PilotMixture, PilotSearch, fit_pilots
from explorer.dictionary.density.support import BoxSupport
from explorer.dictionary.solvers.mixture import TOLERANCE, Mixture
from explorer.dictionary.solvers.solve import solve_mixture

LOCATION_VARIANCE_FRACTION = 0.55  # of a normal component, which its atoms' locations carry
NODES_PER_AXIS = {1: 9, 2: 5}
MAX_SUBDIVIDED_COMPONENTS = 2  # in two dimensions
WIDE_ATOM_SCALE = 1.7  # relative to a bivariate component
WIDE_ATOM_WEIGHT = 0.6  # divided by √n
PILOT_TEMPERATURE = 3  # of the softmax over the pilots' scores, in nats
MIN_RELATIVE_PILOT_WEIGHT = 0.15
MIN_NORMAL_PILOT_MASS = 8  # in observations; covers new points beyond a shaped atom's sharp edge
MIN_REFERENCE_RATIO = 0.01  # of f₀ to the mixture under the base measure
REFERENCE_TOLERANCE = 1e-4  # the duality gap of the solve that only determines f₀


def fit_adaptive_density(
    points: Floats,
    weights: Floats,
    frequencies: Floats,
    support: BoxSupport,
    penalty: float | None,
    search: PilotSearch,
    rng: np.random.Generator,
) -> tuple[BoundedDensity, Mixture]:
    """Fit standardized `points`. If `penalty` is None, select it by cross-validation."""
    bins = bin_sample(points, weights, frequencies, len(support.reflections))
    folds, size = BinnedFolds(bins, support, rng), bins.effective_size
    fold_groups = _make_fold_atoms(fit_pilots(folds, search, rng), size)
    bases = concatenate_weights(fold_groups)
    designs = np.hstack([group.evaluate_bins(folds.reflected_moments) for group in fold_groups])
    if penalty is None:
        penalty = cross_validate_penalty(folds, bases, designs)
    base, design = bases.ravel() / len(bases), np.concatenate(designs)
    base_density = base @ design

    def solve(density: Floats, tolerance: float, start: Mixture | None = None) -> Mixture:
        # Without the floor, h/f₀ can be 1e30 at an outlier whose atom has lost its weight.
        reference = np.maximum(density, MIN_REFERENCE_RATIO * base_density) + folds.tail_density
        return solve_mixture(
            (design / reference).T,
            np.full(len(reference), 2.0),
            penalty,
            sample_weight=bins.masses,
            base=base,
            start=start,
            tolerance=tolerance,
        )

    first = solve(base_density, REFERENCE_TOLERANCE)
    mixture = solve(first.weights @ design, TOLERANCE, first)  # `first` may be far from the base
    groups = [group[fold] for fold in range(len(bases)) for group in fold_groups]
    groups = reweight_atoms(groups, mixture.weights, min_weight=1e-4 / size)
    return BoundedDensity(groups, support, tail_mass=0.5 / (size + 1)), mixture


def _make_fold_atoms(pilots: list[PilotMixture], sample_size: float) -> list[AtomGroup]:
    """Return the atoms of the best pilot of each family, with folds on the first axis.

    The weights of a pilot's atoms sum to a softmax of its score.
    """
    ranked_pilots = sorted(pilots, key=lambda pilot: pilot.score)
    best_pilots = {type(pilot.fold_mixtures): pilot for pilot in ranked_pilots}.values()
    weights = softmax([pilot.score / PILOT_TEMPERATURE for pilot in best_pilots])
    weights[weights < MIN_RELATIVE_PILOT_WEIGHT * weights.max()] = 0
    groups: list[AtomGroup] = []
    for pilot, weight in zip(best_pilots, weights, strict=True):
        atoms = pilot.fold_mixtures
        if isinstance(atoms, NormalMixture):
            weight = max(weight, MIN_NORMAL_PILOT_MASS / (sample_size + 100))
            groups += _make_normal_atoms(
                replace(atoms, weights=weight * atoms.weights), sample_size
            )
        elif weight:
            groups.append(replace(atoms, weights=weight * atoms.weights))
    total_weight = concatenate_weights(groups)[0].sum()
    return [replace(group, weights=group.weights / total_weight) for group in groups]


def _make_normal_atoms(mixture: NormalMixture, sample_size: float) -> list[NormalMixture]:
    """Return narrower atoms, which can change a component's shape, and in two dimensions wider."""
    _, component_count, dimension = mixture.means.shape
    narrow = mixture
    # Many bivariate components already have a flexible shape, and subdividing them is slow.
    if dimension == 1 or component_count <= MAX_SUBDIVIDED_COMPONENTS:
        narrow = mixture.subdivide_components(LOCATION_VARIANCE_FRACTION, NODES_PER_AXIS[dimension])
    if dimension == 1:
        return [narrow]
    wide_weights = WIDE_ATOM_WEIGHT / np.sqrt(sample_size) * mixture.weights
    wide_factors = WIDE_ATOM_SCALE * mixture.cholesky_factors
    return [narrow, NormalMixture(wide_weights, mixture.means, wide_factors)]

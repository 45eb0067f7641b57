"""The diagnostics of a sparse mixture problem, and the terms of the bounds that they enter."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary import diagnostics
from explorer.dictionary.diagnostics import Alignment, cover, mass_outside
from explorer.dictionary.spikes import SparseProblem
from explorer.studies.dictionary.tradeoff import Solutions
from explorer.theory import corollaries
from explorer.theory.corollaries import BoundTerms

SPARSITIES = range(1, 9)
SEPARATION_COUNT = 16
SUBSPACE_DIMENSIONS = 1, 2, 4, 8, 16, 32  # the candidates for L in Corollary 3.5.6


@dataclass(frozen=True)
class AlignmentCurve:
    """Both alignment coefficients and the Sobolev bound, as one parameter of the spikes varies."""

    parameter_values: Floats
    current_setting: float
    log_density_alignments: list[Alignment]
    subgradient_alignments: list[Alignment]
    sobolev_bounds: Floats


def sweep_sparsity(problem: SparseProblem) -> AlignmentCurve:
    return _sweep_parameter(_reset_loss(problem), "sparsity", tuple(SPARSITIES), problem.sparsity)


def sweep_separation(problem: SparseProblem) -> AlignmentCurve:
    max_separation = replace(problem, separation=1).actual_separation
    values = tuple(np.linspace(0, max_separation, SEPARATION_COUNT))
    return _sweep_parameter(_reset_loss(problem), "separation", values, problem.actual_separation)


def _reset_loss(problem: SparseProblem) -> SparseProblem:
    """Normalize the cache key: alignment depends on neither the loss nor the noise."""
    return replace(problem, loss="squared", noise=0.0)


@lru_cache(maxsize=32)
def _sweep_parameter(
    problem: SparseProblem, name: str, values: tuple[Any, ...], current_value: float
) -> AlignmentCurve:
    variants, gram = [replace(problem, **{name: value}) for value in values], problem.design.gram
    return AlignmentCurve(
        np.array(values, dtype=float),
        current_value,
        [gram.alignment(variant.log_density) for variant in variants],
        [gram.alignment(variant.subgradient) for variant in variants],
        np.array([variant.sobolev_bound for variant in variants]),
    )


@dataclass(frozen=True, eq=False)
class AlignmentDirections:
    """The u that attains γ(w), as signed masses, for w = log λ and for the subgradient."""

    problem: SparseProblem
    of_log_density: Floats
    of_subgradient: Floats


def find_alignment_directions(problem: SparseProblem) -> AlignmentDirections:
    maximizers = map(problem.design.gram.find_maximizer, (problem.log_density, problem.subgradient))
    return AlignmentDirections(problem, *maximizers)


@dataclass(frozen=True)
class ProblemGeometry:
    """The inputs of the oracle inequalities that depend on the problem and n, but not on ε."""

    n: int
    cover: diagnostics.Cover
    modulus: diagnostics.Modulus
    blocks: diagnostics.BlockGeometry  # of the blocks J that contain a spike
    subspace: diagnostics.Subspace  # the L that minimizes the bound of Corollary 3.5.6


def compute_geometry(problem: SparseProblem, n: int, seed: int) -> ProblemGeometry:
    design, support = problem.design, np.flatnonzero(problem.support)
    atoms, gram = design.values, design.gram.matrix
    full_cover, outside = cover(gram), mass_outside(problem.truth, problem.support)
    # As section 3.5.2 suggests, L is spanned by the centers of a cover of H′.
    centers = support[cover(gram[np.ix_(support, support)]).centers]
    subspaces = (
        diagnostics.subspace(atoms[:, support], atoms[:, centers[:dimension]], design.mass)
        for dimension in SUBSPACE_DIMENSIONS
    )

    def compute_bound(subspace: diagnostics.Subspace) -> float:
        oracle = {"oracle_risk": 0.0, "alignment": 0.0, "outside": outside}
        return corollaries.prediction_terms(n, 0, subspace, full_cover.entropy, **oracle).total

    return ProblemGeometry(
        n,
        full_cover,
        diagnostics.continuity_modulus(atoms, n, seed, design.mass, repeats=40),
        diagnostics.block_geometry(design.covariance.matrix, design.blocks, design.blocks[support]),
        min((subspace for subspace in subspaces if subspace.dimension), key=compute_bound),
    )


def compute_prediction_terms(
    geometry: ProblemGeometry, solutions: Solutions
) -> tuple[BoundTerms, float]:
    """Return Corollary 3.5.6 with the true weights as its oracle, and the risk that it bounds."""
    problem, approximation = solutions.problem, solutions.approximation
    terms = corollaries.prediction_terms(
        geometry.n,
        approximation.penalty,
        geometry.subspace,
        geometry.cover.entropy,
        oracle_risk=approximation.oracle_risk,
        alignment=approximation.alignment,
        outside=mass_outside(problem.truth, problem.support),
    )
    return terms, solutions.random.excess_risk


def compute_random_error_terms(
    geometry: ProblemGeometry, solutions: Solutions
) -> tuple[BoundTerms, float]:
    """Return Theorem 3.5.2, and the value of Δ² + εK that it bounds."""
    fit, random = solutions.population, solutions.random
    outside = mass_outside(fit.weights, solutions.problem.support)
    terms = corollaries.random_error_terms(geometry.n, geometry.subspace, geometry.modulus, outside)
    return terms, random.distance + fit.penalty * random.divergence


def compute_stump_terms(problem: SparseProblem, n: int) -> BoundTerms | None:
    """Return Corollary 3.7.3 with the true weights as its oracle, or None unless for stumps."""
    if problem.dictionary != "stumps":
        return None
    log_densities = problem.log_density.reshape(problem.blocks, -1)
    spacing = 1 / problem.design.cells
    return corollaries.stump_terms(
        n,
        min(problem.sparsity, problem.blocks),
        problem.blocks,
        oracle_risk=problem.population.excess_risk(problem.truth),
        sobolev_norm=max(diagnostics.sobolev_norm(w, spacing) for w in log_densities),
        background_mass=problem.background / problem.blocks,
    )

"""The projection estimator (2.5.2)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from explorer.active.domains import Box, Pool
from explorer.active.polynomials import Basis, PiecewisePolynomial
from explorer.active.tally import Tally
from explorer.arrays import Floats, Ints, Numbers
from explorer.problems import Problem
from explorer.problems.dyadic import DyadicCells, encode_cells, get_max_level

_BLOCK_SIZE = 2**16  # cells whose masses are computed at once: in d = 6 a split makes 2^24


@dataclass(frozen=True)
class Projection:
    """η̂ on some cells, with the label and coefficient counts of each cell."""

    function: PiecewisePolynomial
    counts: Ints
    coefficient_counts: Ints
    explained_sum_of_squares: float  # Σ over cells of labels × ‖η̂‖²

    @property
    def level(self) -> int:
        return self.function.cells.level

    def compute_mallows_cp(self) -> float:
        """Return C_p, which estimates labels × ‖η̂ − η‖² up to a constant."""
        return float(2 * self.coefficient_counts.sum() - self.explained_sum_of_squares)


def project(
    cells: DyadicCells,
    basis: Basis,
    points: Floats,
    labels: Numbers,
    sampling_domain: Box | None = None,
) -> Projection:
    """Fit Σ_j mean(Y·φ_j(X))·φ_j in each cell, for a basis φ orthonormal under Π(· | cell).

    Π is that of `sampling_domain`. If that is None, Π is the empirical distribution of `points`,
    and the fit is least squares. Points outside `cells` are ignored. A cell with too few labels or
    distinct points uses a lower degree.
    """
    tally = Tally.from_labels(cells, basis, points, labels, with_products=not sampling_domain)
    counts = tally.counts
    moments = tally.sums.T / counts.clip(1)[:, None]
    if tally.products is not None:
        gram = tally.products / counts.clip(1)[:, None, None]
    elif sampling_domain and basis.degree:
        gram = sampling_domain.compute_gram(cells, basis)
    else:
        gram = np.ones((1, 1, 1))
    sizes = counts.clip(max=1)
    for size in basis.sizes[1:]:
        independent = np.linalg.eigvalsh(gram[:, :size, :size])[:, 0] > 1e-10
        sizes[independent & (counts >= 2 * size)] = size
    # With G = LLᵀ, L⁻¹φ is orthonormal and the sum above has coefficients G⁻¹·moments.
    coefficients = np.zeros_like(moments)
    for size in basis.sizes:
        mask = sizes == size
        if mask.any():
            inverse = np.linalg.inv((gram if len(gram) == 1 else gram[mask])[:, :size, :size])
            coefficients[mask, :size] = np.einsum("...ij,...j", inverse, moments[mask, :size])
    explained = float(counts @ (coefficients * moments).sum(axis=1))
    return Projection(PiecewisePolynomial(cells, basis, coefficients), counts, sizes, explained)


def ladder(
    domain: Box | Pool,
    region: DyadicCells,
    basis: Basis,
    points: Floats,
    labels: Numbers,
    max_coefficients_per_label: float,
) -> Iterator[Projection]:
    """Yield the fits to the labels in `region`, at its level and then at each finer level.

    As in J(N) of (2.5.3), the levels end before dim F_m exceeds `max_coefficients_per_label` times
    the label count.
    """
    cells = region
    sampling_domain = domain if isinstance(domain, Box) and not domain.choices else None
    while True:
        fit = project(cells, basis, points, labels, sampling_domain)
        yield fit
        max_coefficients = max_coefficients_per_label * fit.counts.sum()
        if cells.level == get_max_level(domain.dimension) or len(cells) > max_coefficients:
            return
        children = cells.split()
        blocks = (children[i : i + _BLOCK_SIZE] for i in range(0, len(children), _BLOCK_SIZE))
        mass = np.concatenate([domain.compute_mass(block) for block in blocks])
        # The effective cell count discounts low-mass cells, so outliers do not limit the level.
        if len(basis) * mass.sum() ** 2 / (mass**2).sum() > max_coefficients:
            return
        cells = children[mass > 0]


def project_true_eta(problem: Problem, degree: int, level: int, nodes: int = 2**14) -> Floats:
    """Return η̄_m, the projection of the true η, at the points of `problem.quadrature(nodes)`."""
    points, eta = problem.quadrature(nodes)
    codes, cell = np.unique(encode_cells(points, level), return_inverse=True)
    cells, basis = DyadicCells(problem.dimension, level, codes), Basis(problem.dimension, degree)
    return project(cells, basis, points, eta).function.evaluate(cell, points)


def projection_bias(problem: Problem, degree: int, level: int, nodes: int = 2**14) -> float:
    """Return ‖η − η̄_m‖∞, the bias of Assumption 2.2, computed on `nodes` quadrature points."""
    eta = problem.quadrature(nodes)[1]
    return float(np.abs(project_true_eta(problem, degree, level, nodes) - eta).max())

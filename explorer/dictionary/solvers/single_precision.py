"""A float32 approximation of the squared loss on a tall matrix, which gives a fast warm start.

The gap is quadratic in the error of the gradient, so the approximate solution usually meets the
exact problem's stopping criterion, or does so after one more step.
"""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Floats
from explorer.dictionary.atoms import Matrix
from explorer.dictionary.losses import is_squared_loss
from explorer.dictionary.solvers.risks import EmpiricalRisk, QuadraticRisk, Risk

MIN_MATRIX_SIZE = 10**5
MAX_ATOMS = 600  # beyond this, products with the matrix cost less than its Gram matrix
TALL_ASPECT_RATIO = 4  # from which products miss the CPU cache, so MAX_ATOMS is doubled
CHUNK_SIZE = 160_000  # values centered at once, which fit in the CPU cache
MIN_RELATIVE_PENALTY = 2e-5  # of the Gram diagonal, which dominates its rounding error


@dataclass(frozen=True)
class SinglePrecisionProblem:
    risk: QuadraticRisk
    min_penalty: float


def make_single_precision_problem(risk: Risk) -> SinglePrecisionProblem | None:
    """Return a float32 approximation of `risk` up to an additive constant.

    Return None unless `risk` is a squared loss on a large dense matrix.
    """
    if not (isinstance(risk, EmpiricalRisk) and is_squared_loss(risk.loss)):
        return None
    matrix = risk.dictionary
    point_count, atom_count = matrix.shape
    max_atoms = MAX_ATOMS * (2 if point_count >= TALL_ASPECT_RATIO * atom_count else 1)
    is_faster = MIN_MATRIX_SIZE / point_count <= atom_count <= min(max_atoms, point_count)
    if not (is_faster and isinstance(matrix, Matrix)):
        return None
    # On the simplex, subtracting one function from y and from every atom preserves the risk.
    center = matrix.mix(matrix.base)
    with np.errstate(all="ignore"):  # extreme units fail the range test below
        gram = _compute_float32_gram(matrix.values, center, risk.masses)
    if not 1e-12 < (scale := float(gram.diagonal().max())) < 1e12:
        return None
    linear = matrix.correlate(risk.masses * (risk.y - center))
    approximation = QuadraticRisk(gram, linear - matrix.base @ linear, np.float32)
    return SinglePrecisionProblem(approximation, MIN_RELATIVE_PENALTY * scale)


def _compute_float32_gram(values: Floats, center: Floats, masses: Floats) -> Floats:
    point_count, atom_count = values.shape
    row_scales, step = np.sqrt(masses / masses.max()).astype(np.float32), CHUNK_SIZE // atom_count
    gram, buffer = np.zeros((atom_count, atom_count)), np.empty(values[:step].shape, np.float32)
    for start in range(0, point_count, step):
        rows, chunk = slice(start, start + step), buffer[: point_count - start]
        np.subtract(values[rows], center[rows, None], out=chunk)
        if row_scales[rows].min() < 1:
            chunk *= row_scales[rows, None]
        gram += chunk.T @ chunk
    gram *= masses.max()
    return gram

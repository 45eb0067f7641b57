"""An orthonormal series for the threshold surface, and the hierarchical prior of its coefficients.

The terms are grouped by the variables that they depend on. Each group has its own unknown spectrum
of variances, so a variable can be irrelevant, linear, quadratic, smooth or rough.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from explorer.arrays import Floats, Ints

_GRID_SIZE = 257
_MAX_DEGREE = 27
# By the number of variables: the largest product of (1 + degree) over a term's variables.
_MAX_TERM_COSTS = {1: _MAX_DEGREE + 1, 2: 12, 3: 8, 4: 7, 5: 6}
# A spectrum has the standard deviations amplitude · degree^−decay, which vanish beyond a cutoff.
_AMPLITUDES = np.array([0.002, 0.012, 0.03, 0.06, 0.12, 0.24])
_MAIN_AMPLITUDE_PROBABILITIES = np.array([0.12, 0.08, 0.2, 0.3, 0.22, 0.08])
_INTERACTION_AMPLITUDE_PROBABILITIES = np.array([0.7, 0.14, 0.09, 0.05, 0.015, 0.005])
_CONSTANT_DEVIATIONS = np.array([0.25, 0.25, 0.25, 0.25, 0.25, 0.8])
# With several variables, the trials rarely reveal detail, so the prior must allow for more of it.
_SHAPES = np.array(
    [  # decay, cutoff, probability with one variable, probability with several
        (0.5, 1.3, 0.1, 0.08),
        (0.3, 2.2, 0.6, 0.3),
        (0.7, 3.3, 0.05, 0.08),
        (0.7, 5, 0.05, 0.1),
        (1, 7.5, 0.07, 0.14),
        (0.7, 12, 0.02, 0.06),
        (2.5, np.inf, 0.04, 0.06),
        (1.6, np.inf, 0.04, 0.09),
        (1, np.inf, 0.03, 0.09),
    ]
)


@dataclass(frozen=True, eq=False)
class SeriesPrior:
    """A mixture of centered normal distributions with diagonal covariance, for each group."""

    degrees: Ints  # (n_terms, n_variables); the constant is first
    membership: Floats  # (n_terms, n_groups), 0 or 1
    variances: Floats  # (n_spectra, n_terms)
    log_probabilities: Floats  # (n_spectra, n_groups)

    def evaluate_basis(self, contexts: Floats) -> Floats:
        """Return the terms' values, with shape (n_contexts, n_terms)."""
        table, positions = _get_basis_table(), contexts * (_GRID_SIZE - 1)
        cells = np.minimum(positions.astype(int), _GRID_SIZE - 2)
        features = np.ones((len(contexts), len(self.degrees)))
        for cell, fraction, degrees in zip(
            cells.T, (positions - cells).T, self.degrees.T, strict=True
        ):
            columns = table[:, degrees]
            features *= columns[cell] + fraction[:, None] * np.diff(columns, axis=0)[cell]
        return features

    def compute_tilted_moments(
        self, precisions: Floats, shifts: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Multiply the prior by exp(shift·c − precision·c²/2) for each coefficient c.

        Return the log of the integral, the means and the variances, for each row of the arguments.
        """
        shrinkage = 1 / (1 + self.variances * precisions[:, None])
        variances = self.variances * shrinkage
        log_terms = np.log(shrinkage) + variances * shifts[:, None] ** 2
        log_joint = 0.5 * log_terms @ self.membership + self.log_probabilities
        peaks = log_joint.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(log_joint - peaks, -50))
        totals = weights.sum(axis=1, keepdims=True)
        weighted = (weights / totals) @ self.membership.T * variances
        first, second = weighted.sum(axis=1), (weighted * variances).sum(axis=1)
        log_integrals = (peaks + np.log(totals)).sum(axis=(1, 2))
        return log_integrals, shifts * first, first + shifts**2 * (second - first**2)


@cache
def get_series_prior(variable_count: int) -> SeriesPrior:
    max_cost = _MAX_TERM_COSTS[variable_count]
    degrees = np.indices([max_cost] * variable_count).reshape(variable_count, -1).T
    degrees = degrees[(degrees + 1).prod(axis=1) <= max_cost]
    supports, groups = np.unique(degrees > 0, axis=0, return_inverse=True)
    ranks = np.maximum(degrees, 1).prod(axis=1)
    variances, probabilities = [], []
    shapes = _SHAPES[:, [0, 1, 2 if variable_count == 1 else 3]]
    for index, (decay, cutoff, probability) in product(range(len(_AMPLITUDES)), shapes):
        deviations = _AMPLITUDES[index] * ranks**-decay / np.sqrt(1 + (ranks / cutoff) ** 16)
        deviations[0] = _CONSTANT_DEVIATIONS[index]
        variances.append(deviations**2 + 1e-9)
        interaction = _INTERACTION_AMPLITUDE_PROBABILITIES[index]
        if index:  # the expected number of strong interactions is proportional to the dimension
            interaction /= max(1, variable_count - 1)
        main = _MAIN_AMPLITUDE_PROBABILITIES[index]
        probabilities.append(probability * np.where(supports.sum(axis=1) > 1, interaction, main))
    log_probabilities = np.log(probabilities / np.sum(probabilities, axis=0))
    return SeriesPrior(
        degrees, np.eye(len(supports))[groups], np.array(variances), log_probabilities
    )


@cache
def _get_basis_table() -> Floats:
    """Return Legendre polynomials up to degree 2, then the smoothest functions orthogonal to them.

    Those minimize the third derivative. Unlike polynomials, they are as fine inside as at the ends.
    """
    grid = np.linspace(-1, 1, _GRID_SIZE)
    singular_vectors = np.linalg.svd(np.diff(np.eye(_GRID_SIZE), 3, axis=0), full_matrices=False)[2]
    functions = np.column_stack([np.vander(grid, 3, increasing=True), singular_vectors[::-1].T])
    table = np.linalg.qr(functions[:, : _MAX_DEGREE + 1]).Q
    return np.asarray(table * np.sign(table[-1]) * np.sqrt(_GRID_SIZE))

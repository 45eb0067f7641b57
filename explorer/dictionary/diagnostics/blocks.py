"""The correlation between the blocks of a dictionary (section 3.7.1)."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from explorer.arrays import Floats, Ints
from explorer.dictionary.diagnostics.operators import GramOperator

RANK_TOLERANCE = 1e-10  # relative variance; whitening amplifies rounding error by its inverse
SINGULARITY_TOLERANCE = 1e-6


@dataclass(frozen=True)
class BlockGeometry:
    """The constants of a set J of blocks. Uncorrelated blocks have β₂ = κ = 1 and ρ = 0.

    Attributes
    ----------
    inflation : float
        β₂(J), the smallest constant with Σ_J σ²(f_j) ≤ β₂² σ²(Σ f_j).
    least_eigenvalue : float
        κ(J), the minimum eigenvalue of the correlation matrix of one function from each block.
    correlation : float
        ρ(J), the canonical correlation between J and the other blocks.
    """

    inflation: float
    min_eigenvalue: float
    correlation: float
    _gram: Floats = field(repr=False)
    _block_atoms: tuple[Ints, ...] = field(repr=False)

    @property
    def inflation_bound(self) -> float:
        """(κ(1 − ρ²))^−½, which is at least β₂."""
        return _compute_inverse_sqrt(self.min_eigenvalue * (1 - self.correlation**2))

    def alignment_bound(self, w: ArrayLike) -> float:
        """Return β₂ (Σ_J ‖K_j^{−½} w_j‖²)^½ ≥ γ(w), for a `w` that is 0 outside J.

        This is the outer bound of Propositions 3.7.1 and 3.7.2.
        """
        direction = np.asarray(w, dtype=float)
        if direction.shape != self._gram.shape[:1]:
            raise ValueError(f"w must have shape {self._gram.shape[:1]}, not {direction.shape}.")
        if np.delete(direction, np.concatenate(self._block_atoms)).any():
            raise ValueError("w must be 0 outside the selected blocks.")
        norms = []
        for atoms in self._block_atoms:
            # An extra zero atom with w = 0 removes the constraint ⟨u, 1⟩ = 0, so γ = ‖K^{−½}w‖.
            operator = GramOperator(np.pad(self._gram[np.ix_(atoms, atoms)], (0, 1)))
            norms.append(operator.alignment(np.append(direction[atoms], 0)).value)
        return self.inflation * math.hypot(*norms) if any(norms) else 0.0


def _compute_inverse_sqrt(value: float) -> float:
    return 1 / math.sqrt(value) if value > SINGULARITY_TOLERANCE else math.inf


def _compute_whitening(gram: Floats) -> Floats:
    """Return the coefficients, in columns, of an orthonormal basis of the atoms' span."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_nonzero = eigenvalues > RANK_TOLERANCE * eigenvalues.max(initial=0)
    return np.asarray(eigenvectors[:, is_nonzero] / np.sqrt(eigenvalues[is_nonzero]))


def block_geometry(gram: ArrayLike, blocks: ArrayLike, selected: ArrayLike) -> BlockGeometry:
    """Compute β₂(J), κ(J) and ρ(J) for a set J of blocks.

    Parameters
    ----------
    gram : array-like of shape (n_atoms, n_atoms)
        The covariance matrix for prediction, or the Gram matrix for densities (3.7.2).
    blocks : array-like of shape (n_atoms,)
        Block label of each atom.
    selected : array-like
        The labels in J.

    Returns
    -------
    BlockGeometry
    """
    matrix, labels = GramOperator(gram).matrix, np.asarray(blocks)
    if labels.shape != matrix.shape[:1]:
        raise ValueError(f"blocks must have shape {matrix.shape[:1]}, not {labels.shape}.")
    block_atoms = tuple(np.flatnonzero(labels == label) for label in np.unique(selected))
    if not block_atoms or not all(map(len, block_atoms)):
        raise ValueError("selected must list one or more of the labels in blocks.")
    inside, outside = np.concatenate(block_atoms), np.flatnonzero(~np.isin(labels, selected))
    basis = block_diag(*(_compute_whitening(matrix[np.ix_(atoms, atoms)]) for atoms in block_atoms))
    if not basis.size:
        raise ValueError("All atoms of the selected blocks have norm 0.")
    outside_basis = _compute_whitening(matrix[np.ix_(outside, outside)])
    within = basis.T @ matrix[np.ix_(inside, inside)] @ basis
    between = basis.T @ matrix[np.ix_(inside, outside)] @ outside_basis
    # The Schur complement is the residual covariance after regression on the other blocks.
    inflation = _compute_inverse_sqrt(np.linalg.eigvalsh(within - between @ between.T)[0])
    correlations = np.linalg.svdvals(_compute_whitening(within).T @ between)
    min_eigenvalue = max(float(np.linalg.eigvalsh(within)[0]), 0.0)
    correlation = min(float(correlations.max(initial=0)), 1.0)
    return BlockGeometry(inflation, min_eigenvalue, correlation, matrix, block_atoms)

"""The Gram and covariance operators of a dictionary, and the alignment coefficient (3.5.1)."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning

from explorer.arrays import Floats
from explorer.dictionary.validation import check_finite_array, check_vector, normalize_weights

MAX_ATOMS = 5000  # an eigendecomposition takes cubic time
MAX_RELATIVE_ERROR = 0.01  # of γ² from rounding, for the status "finite"
MIN_SPECTRAL_GAP = 1e6  # in rounding errors; below such a gap, eigenvalues are exact zeros


def check_values_and_mass(values: ArrayLike, mass: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return the matrix h_j(x_i) and the probability of each row."""
    matrix = check_finite_array(values, "values", 2)
    return matrix, normalize_weights(mass, len(matrix), "mass")


def gram_matrix(values: ArrayLike, mass: ArrayLike | None = None) -> Floats:
    """Compute the Gram matrix K_jk = Π(h_j h_k).

    Parameters
    ----------
    values : array-like of shape (n_points, n_atoms)
        The matrix h_j(x_i).
    mass : array-like of shape (n_points,), optional
        The mass of Π at each point. Uniform by default.

    Returns
    -------
    ndarray of shape (n_atoms, n_atoms)
    """
    matrix, masses = check_values_and_mass(values, mass)
    scaled = matrix * np.sqrt(masses)[:, None]
    return np.asarray(scaled.T @ scaled)


def covariance_matrix(values: ArrayLike, mass: ArrayLike | None = None) -> Floats:
    """Compute K̄_jk = Π(h_j h_k) − Π(h_j) Π(h_k), whose alignment coefficient is γ̄.

    Parameters
    ----------
    values, mass
        See `gram_matrix`.

    Returns
    -------
    ndarray of shape (n_atoms, n_atoms)
    """
    matrix, masses = check_values_and_mass(values, mass)
    return gram_matrix(matrix - masses @ matrix, masses)


@dataclass(frozen=True)
class Alignment:
    """The alignment coefficient γ(w) with its numerical status.

    Attributes
    ----------
    value : float
        γ(w), which is unreliable if `status` is "ill-conditioned".
    at_least : float
        A lower bound on γ(w) that allows for rounding error, for every `status`.
    status : {"finite", "infinite", "ill-conditioned"}
        "finite" means that rounding cannot change γ² by more than 1%.
    """

    value: float
    at_least: float
    status: Literal["finite", "infinite", "ill-conditioned"]

    def __str__(self) -> str:
        if self.status == "ill-conditioned":
            return f"≥ {self.at_least:.2g} (lost to rounding)"
        return "∞" if self.status == "infinite" else f"{self.value:.3g}"


class GramOperator:
    """A Gram or covariance matrix with a cached eigendecomposition.

    Parameters
    ----------
    gram : array-like of shape (n_atoms, n_atoms)
        ⟨h_j, h_k⟩, without quadrature weights, for at most 5,000 atoms.
    base : array-like of shape (n_atoms,), optional
        The measure μ of each atom, which affects `spectrum` but not `alignment`. By default it is
        uniform with total mass 1.

    Attributes
    ----------
    matrix : ndarray of shape (n_atoms, n_atoms)
        `gram` as an array.
    rounding_error : float
        Bound on the rounding error of its eigenvalues.
    """

    def __init__(self, gram: ArrayLike, base: ArrayLike | None = None) -> None:
        self.matrix = matrix = check_finite_array(gram, "gram", 2)
        size = len(matrix)
        if matrix.shape != (size, size):
            raise ValueError(f"gram must be a square matrix, not of shape {matrix.shape}.")
        if size > MAX_ATOMS:
            raise ValueError(f"gram has {size} atoms; the limit is {MAX_ATOMS}.")
        self._scale = float(np.abs(matrix).max()) or 1.0
        if np.abs(matrix - matrix.T).max() > 1e-8 * self._scale:
            raise ValueError("gram must be symmetric.")
        self.base = np.full(size, 1 / size) if base is None else np.asarray(base, dtype=float)
        if self.base.shape != (size,) or not np.all(self.base >= 0):
            raise ValueError(f"base must be non-negative with shape ({size},).")
        self.rounding_error = 8 * size * float(np.finfo(float).eps) * self._scale

    @cached_property
    def spectrum(self) -> Floats:
        """The eigenvalues on L₂(μ) in decreasing order, with 0 for those below rounding error."""
        sqrt_base = np.sqrt(self.base)
        eigenvalues = np.linalg.eigvalsh(sqrt_base[:, None] * self.matrix * sqrt_base)[::-1]
        return np.where(eigenvalues > self.rounding_error * self.base.max(), eigenvalues, 0.0)

    @cached_property
    def _centered_eigenpairs(self) -> tuple[Floats, Floats]:
        """The eigenpairs of PKP, where P subtracts the mean, because γ requires ⟨u, 1⟩ = 0."""
        means = self.matrix.mean(axis=0)
        values, vectors = np.linalg.eigh(self.matrix - means - means[:, None] + means.mean())
        if values[0] < -1e-8 * self._scale * len(values):
            raise ValueError(f"gram has the negative eigenvalue {values[0]:.3g}.")
        return np.maximum(values, 0), vectors

    def alignment(self, w: ArrayLike) -> Alignment:
        """Compute γ(w) = sup{⟨w, u⟩ : ‖f_u‖ = 1, ⟨u, 1⟩ = 0}, that is γ² = wᵀ(PKP)⁺w, or ∞.

        Parameters
        ----------
        w : array-like of shape (n_atoms,)
            The direction.

        Returns
        -------
        Alignment
        """
        direction = np.asarray(w, dtype=float)
        if direction.shape != self.base.shape:
            raise ValueError(f"w must have shape {self.base.shape}, not {direction.shape}.")
        if np.isnan(direction).any():
            raise ValueError("w contains NaN.")
        if np.isinf(direction).any():  # the logarithm of a zero weight
            return Alignment(math.inf, math.inf, "infinite")
        if np.ptp(direction) == 0:
            return Alignment(0.0, 0.0, "finite")
        eigenvalues, eigenvectors = self._centered_eigenpairs
        shifted = direction - direction[0]  # exact for a large offset, unlike subtracting the mean
        scale = float(np.abs(shifted).max())
        energy = (eigenvectors.T @ (shifted - shifted.mean()) / scale) ** 2
        is_resolved = eigenvalues > self.rounding_error
        squared_value = float(np.sum(energy[is_resolved] / eigenvalues[is_resolved]))
        value, max_error = scale * math.sqrt(squared_value), MAX_RELATIVE_ERROR * squared_value
        # The same sum with each eigenvalue increased by its rounding error is a lower bound.
        lower_terms = energy / (eigenvalues + self.rounding_error)
        at_least = scale * math.sqrt(lower_terms.sum())
        unresolved_sum = lower_terms[~is_resolved].sum()
        if unresolved_sum + squared_value - lower_terms[is_resolved].sum() <= max_error:
            return Alignment(value, at_least, "finite")
        norms = self.matrix.diagonal()  # a relatively tiny atom does not give an exact zero
        min_nonzero = np.r_[eigenvalues[is_resolved], norms[norms > 0]].min(initial=math.inf)
        if min_nonzero > MIN_SPECTRAL_GAP * self.rounding_error:
            return Alignment(math.inf, at_least, "infinite")
        value = math.inf if unresolved_sum > max_error else value
        return Alignment(value, at_least, "ill-conditioned")

    def find_maximizer(self, w: ArrayLike) -> Floats:
        """Find the change of weights u that attains the supremum in `alignment`.

        Parameters
        ----------
        w : array-like of shape (n_atoms,)
            The direction, which must be finite.

        Returns
        -------
        ndarray of shape (n_atoms,)
            Signed masses that sum to 0, for the status of `alignment(w)`:

            - "finite": ‖f_u‖ = 1 and ⟨w, u⟩ = γ(w). For a constant `w`, u = 0.
            - "ill-conditioned": ‖f_u‖ ≤ 1 up to rounding error, and ⟨w, u⟩ = `at_least`.
            - "infinite": f_u = 0 and ⟨w, u⟩ > 0, scaled so that Σ|u| = 1.
        """
        direction = check_vector(w, len(self.base), "w")
        if np.ptp(direction) == 0:
            return np.zeros(len(direction))
        result, (eigenvalues, eigenvectors) = self.alignment(direction), self._centered_eigenpairs
        shifted = (direction - direction[0]) / np.ptp(direction)
        coordinates = eigenvectors.T @ (shifted - shifted.mean())
        is_resolved = eigenvalues > self.rounding_error
        if result.status == "infinite":
            coefficients = np.where(is_resolved, 0, coordinates)
        elif result.status == "finite":
            coefficients = coordinates / np.where(is_resolved, eigenvalues, np.inf)
        else:
            coefficients = coordinates / (eigenvalues + self.rounding_error)
        change = eigenvectors @ coefficients
        change -= change.mean()
        norm = math.sqrt(coefficients @ coordinates)
        return np.asarray(change / (np.abs(change).sum() if result.status == "infinite" else norm))


def alignment(w: ArrayLike, gram: ArrayLike) -> float:
    """Compute the alignment coefficient γ(w) = sup{⟨w, u⟩ : ‖f_u‖ = 1, ⟨u, 1⟩ = 0}.

    Parameters
    ----------
    w : array-like of shape (n_atoms,)
        The direction, usually log λ or a subgradient of ‖λ‖₁.
    gram : array-like of shape (n_atoms, n_atoms)
        ⟨h_j, h_k⟩, or the covariance matrix for the variance version γ̄.

    Returns
    -------
    float
        γ(w). It is infinite if a change of weights changes ⟨w, λ⟩ but not the mixture.

    Warns
    -----
    LinAlgWarning
        If rounding error determines the result. The message gives a lower bound.

    Examples
    --------
    >>> round(alignment([1, 0, 0, 0], np.eye(4)) ** 2, 12)
    0.75
    """
    result = GramOperator(gram).alignment(w)
    if result.status == "ill-conditioned":
        message = f"gram is too ill-conditioned to resolve γ(w), but γ(w) ≥ {result.at_least:.3g}."
        warnings.warn(message, LinAlgWarning, stacklevel=2)
    return result.value

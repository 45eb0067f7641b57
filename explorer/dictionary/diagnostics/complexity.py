"""Covering numbers, subspace approximation and the continuity modulus (sections 3.4, 3.5.2)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth

from explorer.arrays import Floats, Ints, Seed
from explorer.dictionary.diagnostics.operators import (
    GramOperator,
    check_values_and_mass,
    gram_matrix,
)


def _compute_distances(gram: ArrayLike) -> Floats:
    operator = GramOperator(gram)
    squared_norms = np.diag(operator.matrix)
    squares = squared_norms[:, None] + squared_norms - 2 * operator.matrix
    return np.sqrt(np.where(squares > operator.rounding_error, squares, 0.0))


@dataclass(frozen=True)
class Cover:
    """Nested covers of a dictionary.

    Attributes
    ----------
    centres : ndarray of int
        Atom indices in the order of selection.
    radii : ndarray of float
        Balls of radius `radii[k − 1]` around the first k centers cover the dictionary.
    """

    centers: Ints
    radii: Floats

    def number(self, radius: float) -> int:
        """Return the size of the cover at `radius` u, which is between N(u) and N(u/2)."""
        if not radius >= 0:
            raise ValueError(f"radius must be non-negative, not {radius}.")
        return int(np.count_nonzero(self.radii > radius)) + 1

    def entropy(self, radius: float) -> float:
        """Return a T(u) ≥ log N(u/2) for assumption (3.4.5), with envelope 1."""
        return math.log(self.number(radius / 2))


def cover(gram: ArrayLike) -> Cover:
    """Compute covers at every radius by farthest-first traversal.

    Parameters
    ----------
    gram : array-like of shape (n_atoms, n_atoms)
        ⟨h_j, h_k⟩.

    Returns
    -------
    Cover
    """
    distances = _compute_distances(gram)
    centers = [int(distances.max(axis=0).argmin())]
    min_distances = distances[centers[0]]
    radii = [min_distances.max()]
    while radii[-1] > 0:
        centers.append(int(min_distances.argmax()))
        min_distances = np.minimum(min_distances, distances[centers[-1]])
        radii.append(min_distances.max())
    return Cover(np.array(centers), np.array(radii))


@dataclass(frozen=True)
class Subspace:
    """The constants of a subspace L that approximates the atoms of H′.

    Attributes
    ----------
    dimension : int
        The dimension d of L.
    residual : float
        ρ(H′; L), the maximum distance from an atom of H′ to L.
    envelope : float
        U(L) = 1 + sup{|g(x)| : g ∈ L, ‖g‖ ≤ 1}, which is at least 1 + √d.
    """

    dimension: int
    residual: float
    envelope: float


def subspace(values: ArrayLike, spanning: ArrayLike, mass: ArrayLike | None = None) -> Subspace:
    """Compute ρ(H′; L) and U(L).

    Parameters
    ----------
    values : array-like of shape (n_points, n_atoms)
        The atoms of H′ at the points x_i.
    spanning : array-like of shape (n_points, n_functions)
        Functions that span L, at the same points.
    mass : array-like of shape (n_points,), optional
        The mass of Π at each point. Uniform by default.

    Returns
    -------
    Subspace
    """
    atoms, masses = check_values_and_mass(values, mass)
    functions, _ = check_values_and_mass(spanning, masses)
    has_mass = masses > 0
    sqrt_masses = np.sqrt(masses[has_mass])[:, None]
    basis = orth(sqrt_masses * functions[has_mass], rcond=1e-10)
    scaled = sqrt_masses * atoms[has_mass]
    residual = np.linalg.norm(scaled - basis @ (basis.T @ scaled), axis=0).max()
    envelope = 1 + np.linalg.norm(basis / sqrt_masses, axis=1).max()
    return Subspace(basis.shape[1], float(residual), float(envelope))


@dataclass(frozen=True)
class Modulus:
    """The continuity modulus w_n of (3.4.4), as a callable step function.

    Attributes
    ----------
    radii, values : ndarray
        The function equals `values[i]` from `radii[i]` to the next radius.
    """

    radii: Floats
    values: Floats

    def __call__(self, radius: float) -> float:
        return float(self.values[self.radii <= radius].max(initial=0))

    def omega(self, radius: float) -> float:
        """Return Ω(δ) = (∫ w_n(u)/u² du)², from δ = `radius` to √(2·diameter), with K = 1."""
        upper_limit = math.sqrt(2 * self.radii.max(initial=0))
        edges = np.clip(np.append(self.radii, np.inf), min(radius, upper_limit), upper_limit)
        return float(self.values @ -np.diff(1 / edges)) ** 2 if upper_limit else 0.0

    def local(self, radius: float, dimension: int) -> float:
        """Return Q(s) = s √Ω(s/√d) ∨ w_n(s/√d), for s = `radius` and d = `dimension`."""
        scaled_radius = radius / math.sqrt(dimension)
        return max(radius * math.sqrt(self.omega(scaled_radius)), self(scaled_radius))


def continuity_modulus(
    values: ArrayLike, n: int, seed: Seed, mass: ArrayLike | None = None, repeats: int = 100
) -> Modulus:
    """Estimate w_n(u) = √n E sup{|G_n(h − g)| : ‖h − g‖ ≤ u} by simulation.

    Parameters
    ----------
    values : array-like of shape (n_points, n_atoms)
        The matrix h_j(x_i).
    n : int
        Number of points and Gaussian multipliers in each repeat.
    seed : int, Generator or SeedSequence
        Seed of the simulation.
    mass : array-like of shape (n_points,), optional
        The mass of Π at each point. Uniform by default.
    repeats : int, default=100
        Number of simulations. The relative error is about 0.5/√repeats.

    Returns
    -------
    Modulus
    """
    atoms, masses = check_values_and_mass(values, mass)
    if n < 1 or repeats < 1:
        raise ValueError(f"n and repeats must be at least 1; got {n=}, {repeats=}.")
    distances = _compute_distances(gram_matrix(atoms, masses))
    first, second = np.nonzero(np.triu(distances))
    order = np.argsort(distances[first, second])
    first, second = first[order], second[order]
    rng = np.random.default_rng(seed)
    # The multipliers of k draws at one point sum to a Gaussian of variance k.
    multipliers = np.sqrt(rng.multinomial(n, masses, repeats) / n)
    multipliers *= rng.standard_normal(multipliers.shape)
    totals = np.zeros(len(order))
    for process in multipliers @ atoms:
        totals += np.maximum.accumulate(np.abs(process[first] - process[second]))
    return Modulus(distances[first, second], totals / repeats)

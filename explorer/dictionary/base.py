"""The dictionary interface: atoms h_t evaluated at points, with a base measure μ on t."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints
from explorer.dictionary.validation import check_finite_array, normalize_weights

type AtomIndex = Ints | slice
ALL_ATOMS = slice(None)
# The unit of cost is one element read by a matrix-vector product.
MATMUL_SPEEDUP = 25  # per operation of a matrix-matrix product


def infer_range(points: Floats) -> tuple[float, float]:
    """Return [0, 1], as in the thesis, if it contains `points`, and otherwise their range."""
    low, high = float(points.min()), float(points.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    return (low, high) if low < high else (min(low, 0.0), max(high, 1.0))


@dataclass(frozen=True)
class Grid:
    """A quadrature rule for the base measure μ.

    Parameters
    ----------
    nodes : ndarray of shape (n_nodes,) or (n_nodes, n_dimensions)
        Values of the atom parameter t.
    masses : ndarray of shape (n_nodes,)
        Quadrature weight of each node.
    """

    nodes: Floats
    masses: Floats

    @classmethod
    def uniform(cls, size: int, low: float = 0.0, high: float = 1.0) -> Grid:
        """Return the trapezoid rule with `size` nodes on [low, high].

        It converges at second order in cases where the midpoint rule does not.
        """
        if size < 2 or not low < high:
            raise ValueError(f"Grid requires size ≥ 2 and low < high; got {size}, {low}, {high}.")
        masses = np.full(size, 1 / (size - 1))
        masses[[0, -1]] /= 2
        return cls(np.linspace(low, high, size), masses)

    @classmethod
    def between(
        cls, points: ArrayLike, low: float | None = None, high: float | None = None
    ) -> Grid:
        """Return one node per interval between consecutive `points` within [low, high].

        The rule is exact for steps and stumps, which are constant in t on each interval.
        """
        x = check_finite_array(points, "points", 1, 2).ravel()
        low = infer_range(x)[0] if low is None else low
        high = infer_range(x)[1] if high is None else high
        if not low < high:
            raise ValueError(f"Grid requires low < high; got {low=}, {high=}.")
        edges = np.unique(np.r_[low, high, np.clip(x, low, high)])
        return cls((edges[1:] + edges[:-1]) / 2, np.diff(edges) / (high - low))


class Dictionary(ABC):
    """The matrix H[i, j] = h_j(x_i) as a linear operator, which need not store it.

    A subclass implements `columns` and `at`, and may override the products for speed.

    Parameters
    ----------
    point_count : int
        Number of points x_i.
    coordinates : ndarray of shape (n_atoms,) or (n_atoms, n_dimensions)
        Parameter t of each atom, for plots.
    base : array-like of shape (n_atoms,), optional
        Base measure μ, which is normalized. Uniform by default.
    blocks : ndarray of shape (n_atoms,), optional
        Block index of each atom (section 3.7.1). One block by default.

    Attributes
    ----------
    shape : tuple of int
        (n_points, n_atoms).
    points : ndarray or None
        The points x, if the subclass keeps them.
    """

    points: Floats | None = None

    def __init__(
        self,
        point_count: int,
        coordinates: Floats,
        base: ArrayLike | None = None,
        blocks: Ints | None = None,
    ) -> None:
        atom_count = len(coordinates)
        self.shape = (point_count, atom_count)
        self.coordinates = coordinates
        self.base = normalize_weights(base, atom_count, "base")
        self.blocks = np.zeros(atom_count, dtype=np.int64) if blocks is None else blocks

    @abstractmethod
    def columns(self, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        """Return H[:, atoms]."""

    @abstractmethod
    def at(self, points: ArrayLike) -> Dictionary:
        """Return the same atoms evaluated at `points`."""

    def mix(self, weights: Floats) -> Floats:
        """Return f_λ = Σ_j λ_j h_j at each point, for λ = `weights`."""
        return np.asarray(self.columns() @ weights)

    def correlate(self, residual: Floats) -> Floats:
        """Return Σ_i residual_i h_j(x_i) for each atom, which is the adjoint of `mix`."""
        return np.asarray(residual @ self.columns())

    def gram(self, point_weights: Floats | None = None, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        """Return Σ_i w_i h_j(x_i) h_k(x_i) for j, k in `atoms`; w defaults to 1/n_points."""
        values = self.columns(atoms)
        if point_weights is None:
            return np.asarray(values.T @ values / len(values))
        if not np.ptp(point_weights):  # avoids a copy of the values
            return np.asarray(values.T @ values * float(point_weights[0]))
        scaled = values * np.sqrt(point_weights)[:, None]
        return np.asarray(scaled.T @ scaled)

    def compute_squared_norms(self, point_weights: Floats) -> Floats:
        """Return the diagonal of `gram(point_weights)`."""
        values = self.columns()
        if np.ptp(point_weights):
            return np.asarray(np.einsum("i,ij,ij->j", point_weights, values, values))
        return np.asarray(np.einsum("ij,ij->j", values, values) * point_weights[0])

    @property
    def product_cost(self) -> float:
        """Approximate number of elements that `mix` reads, for the choice of linear solver."""
        return self.shape[0] * self.shape[1]

    def estimate_gram_cost(self, atom_count: int) -> float:
        """Return the cost of `gram` on `atom_count` atoms, in the units of `product_cost`."""
        return self.shape[0] * atom_count * (10 + atom_count / MATMUL_SPEEDUP)

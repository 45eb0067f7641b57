"""The smooth term of each objective: its value, gradient and Hessian."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from explorer.arrays import Floats, Ints
from explorer.dictionary.base import ALL_ATOMS, Dictionary
from explorer.dictionary.losses import Loss, is_squared_loss

type LinearMap = Callable[[Floats], Floats]


class Hessian(ABC):
    """A Hessian as a linear operator. Costs are in the units of `Dictionary.product_cost`."""

    diagonal: Floats
    product_cost: float

    @abstractmethod
    def multiply_vector(self, vector: Floats) -> Floats: ...

    def compute_vertex_curvatures(self, weights: Floats) -> Floats:
        """Return the curvature along the segment from `weights` to each vertex of the simplex."""
        product = self.multiply_vector(weights)
        return self.diagonal - 2 * product + float(weights @ product)

    def estimate_block_cost(self, atom_count: int) -> float:
        """Return the cost of `compute_block`, which is infinite if it is not implemented."""
        return np.inf

    def compute_block(self, atoms: Ints) -> Floats:
        """Return the principal submatrix on `atoms` as a new array."""
        raise NotImplementedError(f"{type(self).__name__} supports only matrix-vector products.")

    def make_preconditioner(self, variances: Floats) -> LinearMap | None:
        """Return an approximation of (Hessian + diag(1/variances))⁻¹, or None if there is none."""
        return None


@dataclass(frozen=True)
class Expansion:
    """The second-order expansion of a risk at some weights."""

    value: float
    gradient: Floats
    hessian: Hessian
    magnitude: float  # of the terms summed in `value`, which sets its rounding error


class Risk(Protocol):
    def compute_expansion(self, weights: Floats) -> Expansion: ...


class DenseHessian(Hessian):
    """A stored matrix. Blocks are only factorized, so `block_dtype` may have lower precision."""

    def __init__(self, matrix: Floats, block_dtype: type = float) -> None:
        self.matrix, self.diagonal, self.product_cost = matrix, matrix.diagonal(), matrix.size
        self._cast_matrix: Floats = matrix.astype(block_dtype, copy=False)

    def multiply_vector(self, vector: Floats) -> Floats:
        return np.asarray(self.matrix @ vector)

    def estimate_block_cost(self, atom_count: int) -> float:
        return 10 * atom_count**2

    def compute_block(self, atoms: Ints) -> Floats:
        if len(atoms) == len(self.matrix):
            return self._cast_matrix.copy()
        return self._cast_matrix.take(atoms, axis=0).take(atoms, axis=1)


class ImplicitHessian(Hessian):
    """Hᵀ diag(point_weights) H. If `is_constant`, it is cached once a large block is requested."""

    def __init__(self, dictionary: Dictionary, point_weights: Floats, is_constant: bool) -> None:
        self.dictionary, self.point_weights = dictionary, point_weights
        self.is_constant, self.product_cost = is_constant, 2 * dictionary.product_cost
        self._cache: DenseHessian | None = None

    @cached_property
    def diagonal(self) -> Floats:  # type: ignore[override]
        return self.dictionary.compute_squared_norms(self.point_weights)

    def multiply_vector(self, vector: Floats) -> Floats:
        if self._cache and self._cache.product_cost == self.product_cost:
            return self._cache.multiply_vector(vector)
        return self.dictionary.correlate(self.point_weights * self.dictionary.mix(vector))

    def estimate_block_cost(self, atom_count: int) -> float:
        if self._cache:
            return self._cache.estimate_block_cost(atom_count)
        return self.dictionary.estimate_gram_cost(atom_count)

    def compute_block(self, atoms: Ints) -> Floats:
        atom_count = self.dictionary.shape[1]
        if self.is_constant and not self._cache and len(atoms) > 0.6 * atom_count:
            self._cache = DenseHessian(self.dictionary.gram(self.point_weights))
            self.product_cost = min(self.product_cost, self._cache.product_cost)
        if self._cache:
            return self._cache.compute_block(atoms)
        index = ALL_ATOMS if len(atoms) == atom_count else atoms
        return self.dictionary.gram(self.point_weights, index)


class QuadraticRisk:
    """λᵀGλ − 2bᵀλ"""

    def __init__(self, gram: Floats, linear: Floats, block_dtype: type = float) -> None:
        self.linear, self.hessian = linear, DenseHessian(gram + gram.T, block_dtype)

    def compute_expansion(self, weights: Floats) -> Expansion:
        product = self.hessian.multiply_vector(weights)
        quadratic_term, linear_term = float(weights @ product) / 2, 2 * float(weights @ self.linear)
        value, magnitude = quadratic_term - linear_term, abs(quadratic_term) + abs(linear_term)
        return Expansion(value, product - 2 * self.linear, self.hessian, magnitude)


class EmpiricalRisk:
    """Σ_i w_i ℓ(y_i, f_λ(x_i)), where w is `masses`."""

    def __init__(self, dictionary: Dictionary, y: Floats, loss: Loss, masses: Floats) -> None:
        self.dictionary, self.y, self.loss, self.masses = dictionary, y, loss, masses
        is_constant = is_squared_loss(loss)
        self._hessian = ImplicitHessian(dictionary, 2 * masses, True) if is_constant else None

    def compute_expansion(self, weights: Floats) -> Expansion:
        scores = self.dictionary.mix(weights)
        value = float(self.masses @ self.loss.compute_value(self.y, scores))
        derivatives = self.masses * self.loss.compute_derivative(self.y, scores)
        hessian = self._hessian or ImplicitHessian(
            self.dictionary, self.masses * self.loss.compute_curvature(self.y, scores), False
        )
        magnitude = abs(value) + float(np.abs(derivatives) @ np.abs(scores))
        return Expansion(value, self.dictionary.correlate(derivatives), hessian, magnitude)

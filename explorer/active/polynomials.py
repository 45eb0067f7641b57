"""Piecewise polynomials on dyadic cells: the classes F_m^r of (2.3.1)."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from explorer.arrays import Bools, Floats, Ints
from explorer.problems.dyadic import DyadicCells

MAX_DEGREE = 3
_BLOCK_SIZE = 2**15


@dataclass(frozen=True)
class Basis:
    """Products of Legendre polynomials of total degree ≤ `degree`, in order of degree.

    They are orthonormal on the unit cube, to which each cell is scaled.
    """

    dimension: int
    degree: int

    def __len__(self) -> int:
        return len(self.exponents)

    @property
    def exponents(self) -> Ints:
        return _list_exponents(self.dimension, self.degree)

    @property
    def sizes(self) -> Ints:
        """The number of functions of degree at most 0, 1, …"""
        return np.cumsum(np.bincount(self.exponents.sum(axis=1)))

    @property
    def maxima(self) -> Floats:
        return np.asarray(np.sqrt(2 * self.exponents + 1).prod(axis=1))

    def __call__(self, local: Floats) -> Floats:
        """Evaluate at points of the unit cube, with shape (n_functions, n_points)."""
        values = np.ones((len(self), len(local)))
        for axis, exponents in enumerate(self.exponents.T):
            factors = _evaluate_legendre(local[:, axis], self.degree)
            for function in np.flatnonzero(exponents):
                values[function] *= factors[exponents[function]]
        return values

    def evaluate_in_cells(
        self, cells: DyadicCells, points: Floats
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield the row indices, cell indices and basis values of the points inside `cells`.

        Blocks that fit in the CPU cache halve the time.
        """
        for start in range(0, len(points), _BLOCK_SIZE):
            block = points[start : start + _BLOCK_SIZE]
            cell = cells.find_points(block)
            rows = np.flatnonzero(cell >= 0)
            cell = cell[rows]
            values = np.ones((1, 1))
            if self.degree:
                values = self(convert_to_local(cells, cell, take_rows(block, rows)))
            yield start + rows, cell, values

    def compute_restrictions(self, corners: Floats, sides: Floats) -> Floats:
        """Return, for each sub-cube, the matrix that maps coefficients to that sub-cube's basis."""
        nodes, weights = _get_gauss_rule(self.degree)
        inner = _evaluate_legendre(nodes, self.degree) * weights
        matrices = np.ones((len(corners), len(self), len(self)))
        for axis, exponents in enumerate(self.exponents.T):
            outer = _evaluate_legendre(corners[:, axis, None] + sides[:, None] * nodes, self.degree)
            matrices *= np.einsum("icq,jq->cij", outer, inner)[:, exponents[:, None], exponents]
        return matrices


@cache
def _list_exponents(dimension: int, degree: int) -> Ints:
    powers = itertools.product(range(degree + 1), repeat=dimension)
    return np.array(sorted((power for power in powers if sum(power) <= degree), key=sum))


@cache
def _get_gauss_rule(degree: int) -> tuple[Floats, Floats]:
    nodes, weights = legendre.leggauss(degree + 1)
    return (nodes + 1) / 2, weights / 2


def _evaluate_legendre(x: Floats, degree: int) -> Floats:
    """Evaluate the basis orthonormal on [0, 1]. NumPy's `legvander` takes three times as long."""
    values, t = np.empty((degree + 1, *x.shape)), 2 * x - 1
    values[0] = 1
    for n in range(1, degree + 1):
        np.multiply(t, math.sqrt(4 * n * n - 1) / n, out=values[n])
        if n > 1:
            values[n] *= values[n - 1]
            values[n] -= (n - 1) / n * math.sqrt((2 * n + 1) / (2 * n - 3)) * values[n - 2]
    return values


@cache
def get_split_matrix(basis: Basis) -> Floats:
    children = DyadicCells.make_grid(basis.dimension, 1)
    sides = np.full(len(children), 0.5)
    return np.hstack(list(basis.compute_restrictions(children.corners, sides)))


def take_rows(points: Floats, rows: Ints) -> Floats:
    """Return `points[rows]`, gathered by column, which is several times faster for few columns."""
    columns = np.empty((points.shape[1], len(rows)))
    for column, out in zip(points.T, columns, strict=True):
        column.take(rows, out=out, mode="clip")  # the default mode would buffer the output
    return columns.T


def convert_to_local(cells: DyadicCells, cell: Ints, points: Floats) -> Floats:
    """Scale each point from the cell that contains it to the unit cube."""
    return (points - take_rows(cells.corners, cell)) / cells.side


@dataclass(frozen=True, eq=False)
class PiecewisePolynomial:
    """One polynomial per cell."""

    cells: DyadicCells
    basis: Basis
    coefficients: Floats  # (cells, functions)

    def __getitem__(self, mask: Bools) -> PiecewisePolynomial:
        return PiecewisePolynomial(self.cells[mask], self.basis, self.coefficients[mask])

    def evaluate(self, cell: Ints, points: Floats) -> Floats:
        coefficients = self.coefficients.take(cell, axis=0)
        if not self.basis.degree:
            return coefficients[:, 0]
        functions = self.basis(convert_to_local(self.cells, cell, points))
        return np.asarray(np.einsum("pf,fp->p", coefficients, functions))

    def split(self) -> PiecewisePolynomial:
        """Return the same function on cells one level finer."""
        matrix = get_split_matrix(self.basis)
        coefficients = (self.coefficients @ matrix).reshape(-1, len(self.basis))
        return PiecewisePolynomial(self.cells.split(), self.basis, coefficients)

    def compute_min_distance(self, value: float) -> Floats:
        """Return a lower bound on |polynomial − value| in each cell, exact up to degree 1."""
        variation = np.abs(self.coefficients[:, 1:]) @ self.basis.maxima[1:]
        return np.asarray(np.abs(self.coefficients[:, 0] - value) - variation)

"""Dictionaries that are stored as a matrix, and unions of dictionaries."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from explorer.arrays import Floats, Ints
from explorer.dictionary.base import ALL_ATOMS, AtomIndex, Dictionary, Grid
from explorer.dictionary.validation import check_finite_array
from explorer.user_functions import evaluate_user_function

type AtomFunction = Callable[[Floats, Floats], ArrayLike]


class Matrix(Dictionary):
    """A finite dictionary, such as the predictions of models to aggregate.

    Parameters
    ----------
    values : array-like of shape (n_points, n_atoms)
        The matrix H[i, j] = h_j(x_i).
    base : array-like of shape (n_atoms,), optional
        Base measure. Uniform by default.
    """

    def __init__(self, values: ArrayLike, base: ArrayLike | None = None) -> None:
        self.values = check_finite_array(values, "dictionary", 2)
        point_count, atom_count = self.values.shape
        super().__init__(point_count, np.arange(float(atom_count)), base)

    def columns(self, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        return self.values[:, atoms]

    def at(self, points: ArrayLike) -> Dictionary:
        """Return the dictionary whose matrix is `points`, with the same base measure."""
        return Matrix(points, self.base)


class RepeatedRows(Dictionary):
    """The matrix `values[rows]`, whose products cost no more than those of `values`."""

    def __init__(self, values: Floats, rows: Ints) -> None:
        self._matrix, self._rows = Matrix(values), rows
        super().__init__(len(rows), self._matrix.coordinates)

    def columns(self, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        return self._matrix.columns(atoms)[self._rows]

    def at(self, points: ArrayLike) -> Dictionary:
        return self._matrix.at(points)

    def mix(self, weights: Floats) -> Floats:
        return self._matrix.mix(weights)[self._rows]

    def correlate(self, residual: Floats) -> Floats:
        return self._matrix.correlate(self._sum_by_row(residual))

    def gram(self, point_weights: Floats | None = None, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        if point_weights is None:
            point_weights = np.full(len(self._rows), 1 / len(self._rows))
        return self._matrix.gram(self._sum_by_row(point_weights), atoms)

    def compute_squared_norms(self, point_weights: Floats) -> Floats:
        return self._matrix.compute_squared_norms(self._sum_by_row(point_weights))

    @property
    def product_cost(self) -> float:
        return self._matrix.product_cost + len(self._rows)

    def estimate_gram_cost(self, atom_count: int) -> float:
        return self._matrix.estimate_gram_cost(atom_count) + len(self._rows)

    def _sum_by_row(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._rows, values, self._matrix.shape[0]), dtype=float)


class Parametric(Matrix):
    """The atoms h(x, t) of a user-defined family, for t on a grid.

    Parameters
    ----------
    family : callable
        h(x, t), called once with points along axis 0 and parameters along axis 1.
        Multivariate points or parameters have their coordinates on a last axis.
    points : array-like of shape (n_points,) or (n_points, n_features)
        The points x.
    grid : Grid or int, default=129
        Quadrature rule for t, or a number of equally spaced nodes on [0, 1].

    Examples
    --------
    >>> Parametric(lambda x, t: x * t, [1, 2], grid=3).columns()
    array([[0. , 0.5, 1. ],
           [0. , 1. , 2. ]])
    """

    def __init__(self, family: AtomFunction, points: ArrayLike, grid: Grid | int = 129) -> None:
        self.family, self.grid = family, grid if isinstance(grid, Grid) else Grid.uniform(grid)
        x, nodes = check_finite_array(points, "points", 1, 2), np.asarray(self.grid.nodes)
        shape = len(x), len(nodes)
        values = evaluate_user_function(family, "The atom", x[:, None], nodes[None], shape=shape)
        super().__init__(values, self.grid.masses)
        self.points, self.coordinates = x, nodes

    def at(self, points: ArrayLike) -> Dictionary:
        return Parametric(self.family, points, self.grid)


class Fourier(Parametric):
    """The atoms cos⟨t, x⟩ of section 3.7.3.

    Parameters
    ----------
    points : array-like of shape (n_points,) or (n_points, n_features)
        The points x.
    grid : Grid or int, default=129
        Frequencies t, or a number of equally spaced ones on [0, 1]. t and −t give the same atom.
    """

    def __init__(self, points: ArrayLike, grid: Grid | int = 129) -> None:
        super().__init__(_evaluate_cosines, points, grid)


def _evaluate_cosines(x: Floats, t: Floats) -> Floats:
    points, frequencies = x.reshape(len(x), -1), t.reshape(t.shape[1], -1)
    if points.shape[1] != frequencies.shape[1]:
        raise ValueError(f"points has {points.shape[1]} coordinates, and grid.nodes must match.")
    return np.asarray(np.cos(points @ frequencies.T))


class Union(Dictionary):
    """The concatenation of dictionaries (section 3.7.1), with equal base mass on each.

    Parameters
    ----------
    parts : sequence of Dictionary
        Dictionaries on the same points.
    """

    def __init__(self, parts: Sequence[Dictionary]) -> None:
        if len({part.shape[0] for part in parts}) != 1:
            raise ValueError("parts must contain at least one dictionary, all on the same points.")
        self.parts, self.points = tuple(parts), parts[0].points
        self._offsets = np.cumsum([0] + [part.shape[1] for part in parts[:-1]])
        block_offsets = np.cumsum([0] + [part.blocks.max() + 1 for part in parts[:-1]])
        super().__init__(
            parts[0].shape[0],
            np.concatenate([part.coordinates.reshape(part.shape[1], -1)[:, 0] for part in parts]),
            np.concatenate([part.base for part in parts]),
            np.concatenate([part.blocks + block_offsets[k] for k, part in enumerate(parts)]),
        )

    def columns(self, atoms: AtomIndex = ALL_ATOMS) -> Floats:
        indices = np.arange(self.shape[1])[atoms]
        values = np.empty((self.shape[0], len(indices)))
        for part, offset in zip(self.parts, self._offsets, strict=True):
            is_in_part = (offset <= indices) & (indices < offset + part.shape[1])
            values[:, is_in_part] = part.columns(indices[is_in_part] - offset)
        return values

    def at(self, points: ArrayLike) -> Dictionary:
        return Union([part.at(points) for part in self.parts])

    def mix(self, weights: Floats) -> Floats:
        pairs = zip(self.parts, np.split(weights, self._offsets[1:]), strict=True)
        return np.asarray(sum(part.mix(part_weights) for part, part_weights in pairs))

    def correlate(self, residual: Floats) -> Floats:
        return np.concatenate([part.correlate(residual) for part in self.parts])

    def compute_squared_norms(self, point_weights: Floats) -> Floats:
        return np.concatenate([part.compute_squared_norms(point_weights) for part in self.parts])

    @property
    def product_cost(self) -> float:
        return sum(part.product_cost for part in self.parts)

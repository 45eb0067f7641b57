"""Least-squares polynomials on a dyadic tree, averaged over its prunings by Mallows' C_p."""

import math
from dataclasses import dataclass

import numpy as np

from explorer.active.constants import CalibratedConstants
from explorer.active.layered import Layer
from explorer.active.polynomials import Basis, PiecewisePolynomial, get_split_matrix
from explorer.active.tally import add_products
from explorer.arrays import Floats, Ints, Numbers
from explorer.problems.dyadic import DyadicCells, EncodedPoints

_BLOCK_SIZE = 2**17
_RIDGE = 0.5  # in labels: shrinks a cell's fit toward its parent's
_TEMPERATURE = 4.0  # a pruning has weight exp(−C_p / temperature) times its prior
_SPLIT_PRIOR = 1 / 3


class DyadicTree:
    """The cells with enough labels to be fitted, numbered level by level as nodes.

    A cell is split if its children have `min_count` labels each, on average over the labels, or
    if it has a label and is coarser than `min_level`.
    """

    def __init__(
        self, points: EncodedPoints, min_level: int, max_level: int, min_count: float
    ) -> None:
        dimension = points.dimension
        self.child_count = 2**dimension
        counts = np.bincount(points.get_codes(max_level), None, self.child_count**max_level)
        cumulative_counts = np.concatenate([[0], np.cumsum(counts)])
        self.cells = [DyadicCells.make_grid(dimension)]
        self.nodes = [slice(0, 1)]  # of each level
        self.splits: list[tuple[Ints, slice]] = []  # the parents and children below each level
        self._leaves = np.zeros(1, np.int64)  # of each cell of the finest level
        for level in range(max_level):
            cells, nodes = self.cells[-1], self.nodes[-1]
            stride = self.child_count ** (max_level - level - 1)
            ends = cells.codes[:, None] * self.child_count + np.arange(self.child_count + 1)
            counts = np.diff(cumulative_counts[ends * stride])
            is_split = np.vecdot(counts, counts - min_count * (level >= min_level)) > 0
            if not is_split.any():
                break
            children = cells[is_split].split()
            self.cells.append(children)
            self.nodes.append(slice(nodes.stop, nodes.stop + len(children)))
            self.splits.append((nodes.start + np.flatnonzero(is_split), self.nodes[-1]))
            self._leaves = self._leaves.repeat(self.child_count)
            self._leaves[children.codes] = nodes.stop + np.arange(len(children))
        self._scales = np.repeat(2.0 ** np.arange(len(self.cells)), [*map(len, self.cells)])

    def __len__(self) -> int:
        return len(self._scales)

    def locate_points(self, points: EncodedPoints) -> tuple[Ints, Floats]:
        """Return each point's leaf, and its coordinates with that leaf scaled to the unit cube."""
        leaves = self._leaves[points.get_codes(len(self.splits))]
        local = np.minimum(points.coordinates.T, np.nextafter(1, 0), order="C")
        local *= self._scales[leaves]
        local -= np.floor(local)
        return leaves, local.T


@dataclass(frozen=True, eq=False)
class TreeFit:
    """η̂ on each node of `tree`, with its standard error and the node's weight in the average."""

    tree: DyadicTree
    basis: Basis
    coefficients: Floats
    errors: Floats
    weights: Floats

    def evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        """Return η̂ and its standard error."""
        leaves, local = self.tree.locate_points(EncodedPoints.encode(points, len(self.tree.splits)))
        eta = np.einsum("pf,fp->p", self.coefficients.take(leaves, axis=0), self.basis(local))
        return eta, self.errors[leaves]

    def make_layers(self) -> tuple[Layer, ...]:
        """Return, level by level, the cells that have more than half of the weight."""
        layers = []
        for cells, nodes in zip(self.tree.cells, self.tree.nodes, strict=True):
            mask = self.weights[nodes] > 0.5
            if mask.any():
                function = PiecewisePolynomial(cells, self.basis, self.coefficients[nodes])
                layers.append(Layer(function[mask], *[self.errors[nodes][mask]] * 2))
        return tuple(layers)


def fit_tree(
    basis: Basis,
    points: EncodedPoints,
    labels: Numbers,
    min_level: int,
    max_level: int,
    constants: CalibratedConstants,
) -> TreeFit:
    """Average the least-squares fits on all dyadic partitions from `min_level` to `max_level`."""
    size = len(basis)
    tree = DyadicTree(points, min_level, max_level, constants.labels_per_coefficient * size)
    split_matrix = get_split_matrix(basis)
    gram, sums = _compute_moments(tree, basis, points, labels)

    inverse = np.linalg.inv(gram + _RIDGE * np.eye(size))
    fits = np.matvec(inverse, sums)
    increments = np.zeros_like(fits)  # a node's fit minus its parent's
    for parents, children in tree.splits:
        inherited = (fits[parents] @ split_matrix).reshape(-1, size)
        fits[children] += _RIDGE * np.matvec(inverse[children], inherited)
        increments[children] = fits[children] - inherited

    degrees_of_freedom = size - _RIDGE * np.linalg.trace(inverse)
    explained = np.vecdot(2 * sums - np.matvec(gram, fits), fits)
    scores = (explained - constants.charge * degrees_of_freedom) / _TEMPERATURE
    weights = np.ones(len(tree))  # the probability of a node, given its parent
    for parents, children in reversed(tree.splits[min_level:]):
        split_scores = scores[children].reshape(len(parents), -1).sum(axis=1)
        split_scores += math.log(_SPLIT_PRIOR)
        scores[parents] = np.logaddexp(scores[parents] + math.log(1 - _SPLIT_PRIOR), split_scores)
        weights[children] = np.exp(split_scores - scores[parents]).repeat(tree.child_count)

    variances = size / (gram[:, 0, 0] + 1)
    for parents, children in tree.splits:
        weights[children] *= weights[parents].repeat(tree.child_count)
        weight, increment = weights[children], increments[children]
        inherited = (fits[parents] @ split_matrix).reshape(-1, size)
        fits[children] = inherited + weight[:, None] * increment
        # The variance within the prunings, plus that between them.
        unsplit = variances[parents].repeat(tree.child_count)
        unsplit += weight * np.vecdot(increment, increment)
        variances[children] = weight * variances[children] + (1 - weight) * unsplit
    return TreeFit(tree, basis, fits, np.sqrt(variances), weights)


def _compute_moments(
    tree: DyadicTree, basis: Basis, points: EncodedPoints, labels: Numbers
) -> tuple[Floats, Floats]:
    """Return Σ φ(X)·φ(X)ᵀ and Σ Y·φ(X) for every node."""
    size = len(basis)
    gram, sums = np.zeros((len(tree), size, size)), np.zeros((len(tree), size))
    for start in range(0, len(labels), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        leaves, local = tree.locate_points(points[block])
        values = basis(local)
        add_products(gram, leaves, values)
        for total, terms in zip(sums.T, values * labels[block], strict=True):
            total += np.bincount(leaves, terms, len(tree))
    split_matrix = get_split_matrix(basis)
    child_matrices = split_matrix.reshape(size, -1, size).swapaxes(0, 1)
    for parents, children in reversed(tree.splits):
        sums[parents] = sums[children].reshape(len(parents), -1) @ split_matrix.T
        products = gram[children].reshape(len(parents), -1, size, size) @ child_matrices.mT
        gram[parents] = split_matrix @ products.reshape(len(parents), -1, size)
    return gram, sums

"""A spectral embedding of the nearest-neighbor graph of the unlabeled rows."""

import numpy as np

from explorer.active.distances import compute_squared_distances
from explorer.arrays import Ints, Singles

_NEIGHBOR_COUNT = 9  # a row of the graph is one of its own neighbors
_EIGENVECTOR_COUNT = 48
_FILTER_COUNT, _FILTER_DEGREE, _FILTER_CUTOFF = 3, 8, 0.8
_SPECTRAL_SHIFT = 0.02  # eigenvector k is weighted by (1 − λ_k + shift)^(−½)
_CHUNK_ROW_COUNT = 1024


class NeighborGraph:
    """Coordinates in which rows that a chain of near neighbors connects are close."""

    def __init__(self, nodes: Singles) -> None:
        from scipy.sparse import csr_array

        self.nodes = nodes
        indices, weights = self._find_neighbors(nodes)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        edges = csr_array((weights.ravel(), indices.ravel(), starts), (len(nodes), len(nodes)))
        adjacency = edges + edges.T
        scales = adjacency.sum(axis=1) ** -0.5
        adjacency = (adjacency * scales[:, None] * scales).tocsr()
        # Subspace iteration with Chebyshev filters. Unlike Lanczos iteration, it has a fixed cost
        # and finds the repeated eigenvalue of a disconnected graph.
        shape = len(nodes), min(_EIGENVECTOR_COUNT, len(nodes))
        basis = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
        step = adjacency * np.float32(2 / _FILTER_CUTOFF)
        for _ in range(_FILTER_COUNT):
            previous, current = basis, step @ basis / 2
            for _ in range(_FILTER_DEGREE):
                previous, current = current, step @ current - previous
            basis = np.linalg.qr(current)[0]
        eigenvalues, rotation = np.linalg.eigh(basis.T @ (adjacency @ basis))
        gaps = 1 + _SPECTRAL_SHIFT - eigenvalues.clip(max=1)
        self.eigenvectors = basis @ rotation / np.sqrt(gaps)
        self.node_coordinates = self._interpolate(indices, weights)

    def embed(self, points: Singles) -> Singles:
        return self._interpolate(*self._find_neighbors(points))

    def _interpolate(self, indices: Ints, weights: Singles) -> Singles:
        coordinates = np.vecmat(weights, self.eigenvectors[indices])
        norms = np.linalg.norm(coordinates, axis=1, keepdims=True)
        return np.asarray(coordinates / (norms + 1e-12))

    def _find_neighbors(self, points: Singles) -> tuple[Ints, Singles]:
        count = min(_NEIGHBOR_COUNT, len(self.nodes))
        indices = np.empty((len(points), count), np.int64)
        nearest = np.empty((len(points), count), np.float32)
        for start in range(0, len(points), _CHUNK_ROW_COUNT):
            rows = slice(start, start + _CHUNK_ROW_COUNT)
            distances = compute_squared_distances(points[rows], self.nodes)
            indices[rows] = np.argpartition(distances, count - 1, axis=1)[:, :count]
            nearest[rows] = np.take_along_axis(distances, indices[rows], axis=1)
        return indices, np.exp(-2 * nearest / (nearest.max(axis=1, keepdims=True) + 1e-4))

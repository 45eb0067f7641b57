"""Representations of the rows that are learned from the unlabeled pool."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from explorer.active.mixture.graph import NeighborGraph
from explorer.arrays import Ints, Singles

type View = Literal["values", "ranks", "reduced_values", "reduced_ranks", "graph"]

_MAX_REDUCED_WIDTH = 256  # wider rows are projected on this many principal components
_KNOT_COUNT = 256


class FeatureSpace:
    """The views of a row, fitted to a sample from `TableEncoder.encode`.

    "values" are the encoded columns, centered. "ranks" are the mean of each value's rank and of
    its position in its column's range, in [0, 1]: robust to skew, with the tails still apart. The
    reduced views have at most 256 columns and a mean squared distance of 1. "graph" is the
    `NeighborGraph` of the reduced ranks.
    """

    def __init__(self, center: Singles) -> None:
        self.center = center

    @classmethod
    def embed_sample(cls, values: Singles) -> EmbeddedRows:
        """Fit a space to `values`, and return them in it."""
        space = cls(values.mean(axis=0))
        sample = space.embed(values)
        space._fit_views(sample.views)
        return sample

    def _fit_views(self, sample: RowViews) -> None:
        self.knots = [_fit_rank_knots(column) for column in np.sort(sample.values.T)]
        self.value_reduction = _Reduction(sample.values)
        self.rank_reduction = _Reduction(sample.ranks)
        self.graph = NeighborGraph(sample.reduced_ranks)
        sample.graph = self.graph.node_coordinates

    def embed(self, values: Singles) -> EmbeddedRows:
        return EmbeddedRows(RowViews(self, values), slice(None))


class RowViews:
    """Each view of some rows, computed on first use."""

    def __init__(self, space: FeatureSpace, values: Singles) -> None:
        self.space, self.values = space, values - space.center

    @cached_property
    def ranks(self) -> Singles:
        ranks = np.empty(self.values.shape[::-1], np.float32)
        for index, column in enumerate(np.ascontiguousarray(self.values.T)):
            ranks[index] = np.interp(column, *self.space.knots[index])
        return np.ascontiguousarray(ranks.T)

    @cached_property
    def reduced_values(self) -> Singles:
        return self.space.value_reduction.transform(self.values)

    @cached_property
    def reduced_ranks(self) -> Singles:
        return self.space.rank_reduction.transform(self.ranks)

    @cached_property
    def graph(self) -> Singles:
        return self.space.graph.embed(self.reduced_ranks)

    @cached_property
    def hashes(self) -> Ints:
        """Equal for equal rows."""
        factors = np.random.default_rng(0).integers(2**62, size=self.values.shape[1])
        return np.asarray(np.einsum("ij,j->i", self.values.view(np.int32), factors, dtype=np.int64))


@dataclass(frozen=True, eq=False)
class EmbeddedRows:
    """A selection from `RowViews`, which copies only the views and columns that are read."""

    views: RowViews
    rows: Ints | slice

    def __len__(self) -> int:
        return len(self.views.values[self.rows, :0])

    def take(self, rows: Ints | slice) -> EmbeddedRows:
        return EmbeddedRows(self.views, np.arange(len(self.views.values))[self.rows][rows])

    def get_view(self, name: View, columns: Ints | None = None) -> Singles:
        view: Singles = getattr(self.views, name)[self.rows]
        return view if columns is None or len(columns) == view.shape[1] else view[:, columns]

    @property
    def hashes(self) -> Ints:
        return self.views.hashes[self.rows]


class _Reduction:
    """Centering, projection of wide rows on their principal components, and scaling."""

    def __init__(self, sample: Singles) -> None:
        self.center, self.axes, self.scale = sample.mean(axis=0), None, 1.0
        if sample.shape[1] > _MAX_REDUCED_WIDTH:
            self.axes = find_principal_axes(sample - self.center, _MAX_REDUCED_WIDTH)
        self.scale = float(2 * self.transform(sample).var(axis=0).sum() + 1e-12) ** -0.5

    def transform(self, points: Singles) -> Singles:
        centered = points - self.center
        return np.asarray((centered if self.axes is None else centered @ self.axes) * self.scale)


def find_principal_axes(centered: Singles, count: int) -> Singles:
    """Return up to `count` leading right singular vectors, as columns, by a randomized SVD."""
    shape = len(centered), min(count + 16, *centered.shape)
    basis = centered.T @ np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(2):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    scores = centered @ basis
    return np.asarray(basis @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count])


def _fit_rank_knots(column: Singles) -> tuple[Singles, Singles]:
    """Return the knots of the map to "ranks", for a sorted `column`."""
    knots = np.unique(column[np.linspace(0, len(column) - 1, _KNOT_COUNT).astype(np.int64)])
    ends = column.searchsorted(knots, "right")
    knots = np.union1d(knots, column[ends[ends < len(column)]][:1])  # a gap after the minimum
    ranks = (column.searchsorted(knots) + column.searchsorted(knots, "right")) / (2 * len(column))
    low, high = column[len(column) // 500], column[-1 - len(column) // 500]
    positions = ((knots - low) / (high - low if high > low else np.inf)).clip(0, 1)
    return knots, ((ranks + positions) / 2).astype(np.float32)
